# Mixtures: columns that add up to one total, and so stand in for the intercept.

#' Do the components of a mixture stand in for the intercept, as in a Scheffe model?
#' @inheritParams model_calls
#' @noRd
spans_mixture <- function(encoding) {
  length(encoding$mixture) > 0 && !has_intercept(encoding) &&
    all(encoding$mixture %in% main_effects(encoding))
}

#' The names of the quantities that are made of mixture components alone
#' @inheritParams model_calls
#' @noRd
mixture_quantities <- function(encoding) {
  found <- character()
  for (call in if (length(encoding$mixture) > 0) natural_calls(encoding)) {
    map_quantities(call, encoding = encoding, function(code) {
      if (all(intersect(all.vars(code), encoding$variables) %in% encoding$mixture)) {
        found <<- c(found, quantity_name(code, encoding))
      }
      code
    })
  }
  found
}

#' The columns that add up to one total in every row, or `NULL`
#'
#' Typed proportions such as 0.33 miss their total, so the sum may vary by 2.5% of it.
#' @param data A data frame of columns with no missing value.
#' @noRd
find_mixture <- function(data) {
  shares <- Filter(function(x) is.numeric(x) && is.null(dim(x)), data)
  shares <- Filter(function(x) min(x) >= 0 && min(x) < max(x), shares)
  if (length(shares) < 2) {
    return(NULL)
  }
  shares <- do.call(cbind, shares)
  some <- shares[spread_rows(nrow(shares), 2000), , drop = FALSE]
  # Each component's coefficient is one over the total, and any other column's is zero.
  weights <- qr.coef(qr(some), rep(1, nrow(some)))
  weights[is.na(weights)] <- 0
  largest <- weights[[which.max(weights * colMeans(some))]]
  parts <- shares[, abs(weights - largest) < 0.2 * largest, drop = FALSE]
  if (ncol(parts) < 2) {
    return(NULL)
  }
  total <- range(rowSums(parts))
  widest <- max(apply(parts, 2, function(part) diff(range(part))))
  if (diff(total) <= 0.025 * total[[2]] && diff(total) <= 0.1 * widest) colnames(parts)
}

#' Is a model's aliasing all explained by a mixture? An intercept beside one is refused.
#'
#' Without an intercept R gives the first factor an indicator for every level. In a mixture one of
#' them is redundant, and [lm()] drops it too.
#' @inheritParams model_calls
#' @param x The user's table.
#' @param rows An integer vector of the positions in use, or `NULL` for all.
#' @param aliased An integer vector, the aliased columns of the model matrix.
#' @noRd
is_mixture_aliasing <- function(encoding, x, rows, aliased) {
  if (isTRUE(encoding$as_is)) {
    return(FALSE)
  }
  data <- model_columns(encoding, slice_table(x, rows %||% seq_len(nrow(x))))
  encoding$mixture <- mixture <- encoding$mixture %||% find_mixture(data)
  if (length(mixture) == 0 || !all(mixture %in% main_effects(encoding))) {
    return(FALSE)
  }
  if (has_intercept(encoding)) {
    refuse(c(
      "{.field {mixture}} add up to the same total in every row, so they are aliased with the
       intercept.",
      i = "For a mixture, leave the intercept out: start the model with {.code ~ 0 +}."
    ), "detpick_aliased")
  }
  first <- model_frame(encoding, take_rows(data, 1L), "x")
  needed <- length(matrix_columns(replace(encoding, "coding", "coded"), first, "x")$columns)
  length(aliased) == length(encoding$columns) - needed
}
