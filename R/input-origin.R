# Powers of a quantity far from zero, such as a year or a timestamp, lose their curvature to
# round-off before a solver sees them. Where the formula's structure shows that moving the origin
# only recombines the model's columns, with determinant one, the origin is moved.

#' The model matrix with distant quantities centered, or `NULL` if that is needless or not exact
#' @param x The user's table.
#' @param built A list from `model_matrix()`.
#' @param problem A list from `design_problem()`, with its basis.
#' @noRd
centred_model <- function(x, built, problem) {
  spec <- problem$spec
  encoding <- built$encoding
  doubtful <- length(problem$basis$aliased) > 0 || problem$basis$noise > 1e-11
  origin_free <- problem$criterion %in% c("D", "V", "I", "G") &&
    is.null(c(spec$prior, spec$family, encoding$ranges, encoding$units, encoding$nonlinear))
  if (!doubtful || !origin_free || is.null(encoding$terms)) {
    return(NULL)
  }
  data <- model_columns(encoding, x)
  if (!is.null(built$rows)) data <- take_rows(data, built$rows)
  encoding$calls <- encoding[["calls"]] %||% model_calls(encoding)
  ranges <- lapply(quantity_values(encoding, data), numeric_range)
  distant <- names(Filter(function(ends) abs(mean(ends)) > 3 * diff(ends), ranges))
  distant <- Filter(function(name) has_lower_powers(encoding, name), distant)
  if (length(distant) == 0) {
    return(NULL)
  }
  # A round origin reads well in a summary, and one inside the range keeps the most digits.
  encoding$origins <- vapply(ranges[distant], function(ends) {
    round(mean(ends), min(max(0, ceiling(-log10(diff(ends)))), 300))
  }, 0)
  built$encoding <- with_units(encoding, lapply(encoding$origins, c, 1))
  built$matrix <- encode_rows(built$encoding, data, "x")
  built
}

#' The monomials that a variable's columns are multiples of
#' @inheritParams map_quantities
#' @return A list of character vectors: a monomial's quantities, each as often as its power.
#' @noRd
monomials <- function(code, encoding) {
  at <- power_arguments(code, encoding)
  if (is.null(at)) {
    return(list(quantity_name(code, encoding)))
  }
  parts <- lapply(as.list(code)[at], monomials, encoding)
  constant <- function(code) eval(code, environment(encoding$terms))
  if (any(lengths(parts) > 1) && !head_name(code) %in% c("I", "(")) {
    # Products of matrices are taken cell by cell, which is not modeled here.
    return(list(NA_character_))
  }
  switch(head_name(code),
    "^" = list(rep(parts[[1]][[1]], constant(code[[3]]))),
    poly = ,
    polym = {
      degree <- constant(poly_degree(code, at))
      powers <- as.matrix(expand.grid(rep(list(0:degree), length(parts))))
      powers <- powers[rowSums(powers) %in% seq_len(degree), , drop = FALSE]
      apply(powers, 1, function(times) unlist(rep(parts, times)), simplify = FALSE)
    },
    Reduce(multiply_monomials, parts)
  )
}

#' The code of the degree in a call to [poly()]
#' @param call A call.
#' @param at An integer vector, the positions of its variables.
#' @noRd
poly_degree <- function(call, at) {
  unnamed <- setdiff(which(rlang::names2(as.list(call)) == "")[-1], at)
  call[["degree"]] %||% if (length(unnamed) > 0) call[[unnamed[[1]]]] else 1
}

#' Every product of one monomial from each of two lists
#' @param left,right Lists as from `monomials()`.
#' @noRd
multiply_monomials <- function(left, right) {
  unlist(lapply(right, function(b) lapply(left, function(a) c(a, b))), recursive = FALSE)
}

#' Does the model span, with each of its monomials, the one with a power less of a quantity?
#' @inheritParams model_calls
#' @param name A string, the quantity's name.
#' @noRd
has_lower_powers <- function(encoding, name) {
  factors <- attr(encoding$terms, "factors")
  texts <- names(model_calls(encoding))[seq_len(nrow(factors))]
  categorical <- texts %in% names(encoding$levels)
  calls <- natural_calls(encoding)
  parts <- lapply(texts, function(text) {
    free <- text %in% setdiff(names(calls), names(encoding$levels))
    if (free) monomials(calls[[text]], encoding) else list(text)
  })
  # Without an intercept, R gives the first factor an indicator for every level.
  first <- which(factors > 0 & categorical)
  if (!has_intercept(encoding) && length(first) > 0) factors[[first[[1]]]] <- 2
  span <- if (has_intercept(encoding)) list(character())
  for (j in seq_len(ncol(factors))) {
    own <- parts
    # Indicators span the constant as well as the contrasts.
    full <- categorical & factors[, j] == 2
    own[full] <- lapply(own[full], c, list(character()))
    span <- c(span, Reduce(multiply_monomials, own[factors[, j] > 0]))
  }
  span <- lapply(span, function(monomial) {
    sort(enc2utf8(unname(monomial)), na.last = TRUE, method = "radix")
  })
  lower <- lapply(Filter(function(m) name %in% m, span), function(m) m[-match(name, m)])
  !anyNA(unlist(span)) && all(vctrs::vec_in(lower, span))
}

#' Each model column's highest power of each numeric column, or `NULL` if it is no polynomial
#'
#' For the columns of a `poly()` term it is the degree of the whole term.
#' @inheritParams model_calls
#' @return A matrix with a row for each model column.
#' @noRd
column_powers <- function(encoding) {
  kinds <- vapply(encoding$types, `[[`, "", "kind")
  inputs <- setdiff(encoding$variables, names(kinds)[kinds %in% c("labels", "logical values")])
  calls <- if (is.null(encoding$terms)) rlang::syms(encoding$variables) else natural_calls(encoding)
  factors <- attr(encoding$terms, "factors") %||% diag(length(calls))
  if (!is.null(c(encoding$bound, encoding$nonlinear)) || length(factors) == 0) {
    return(NULL)
  }
  degrees <- matrix(unlist(lapply(calls, degree_in, inputs, encoding)), ncol = length(calls))
  powers <- rbind(0, t(degrees %*% (factors > 0)))[encoding$assign + 1, , drop = FALSE]
  if (!anyNA(powers)) structure(powers, dimnames = list(encoding$columns, inputs))
}

#' An upper bound on the degree of some code in each input, or `NA` if it is no polynomial
#' @inheritParams map_quantities
#' @param inputs A character vector of numeric columns.
#' @noRd
degree_in <- function(code, inputs, encoding) {
  if (!is.call(code) || !any(all.vars(code) %in% inputs)) {
    return(as.double(inputs %in% all.vars(code)))
  }
  parts <- lapply(as.list(code)[-1], degree_in, inputs, encoding)
  fixed <- function(i) identical(sum(parts[[i]]), 0)
  constant <- function(code) tryCatch(eval(code, environment(encoding$terms)), error = identity)
  times <- function(power) if (is_degree(power)) power * Reduce(pmax, parts) else NA * parts[[1]]
  switch(head_name(code),
    "(" = ,
    "+" = ,
    "-" = ,
    I = ,
    as.numeric = ,
    as.double = ,
    scale = ,
    cbind = times(1),
    "*" = parts[[1]] + parts[[2]],
    "/" = times(if (fixed(2)) 1),
    "^" = times(if (fixed(2)) constant(code[[3]])),
    poly = ,
    polym = times(constant(poly_degree(code, 1 + which(!vapply(seq_along(parts), fixed, NA))))),
    times(NULL)
  )
}
