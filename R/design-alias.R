#' The correlation and alias structure of a design
#'
#' Shows which effects the runs can tell apart, and how terms left out of the model would bias those
#' in it. The model is in the coded units of [design_power()], in which a balanced design
#' shows no correlation. Existing runs, blocks and a family's weights count, and a prior does not.
#'
#' @inheritParams design_power
#' @param object A result of [pick_design()] or [design_weights()], or a data frame or matrix with
#'   one row per run. Columns `.block` and `.subblock` define blocks.
#' @param omitted A one-sided formula of terms that may be active but will not be fitted. By default
#'   the design's `potential` terms. Without those, the two-factor interactions that the model
#'   lacks, if all its two-factor interactions have at most 1,000 columns (fewer beyond 20,000
#'   runs).
#' @param family,coefficients A [stats::family()] and guessed coefficients, which give each run its
#'   weight in a generalized linear model. By default the design's own.
#' @param x A result of `alias()`.
#' @param type A string, the matrix to draw: `"correlation"` or `"alias"`.
#' @param ... For `plot()`, arguments of [title()]. Otherwise empty.
#' @return A list of class `detpick_alias` with two matrices:
#'   * `correlation`: between the model's columns, followed by the omitted ones. It is `NA` for a
#'     column that does not vary.
#'   * `alias`: one row per column of the model and one column per omitted column. An omitted
#'     coefficient of 1 adds this much to the estimate. Rows that the runs cannot estimate are `NA`.
#' @examples
#' cube <- expand.grid(a = c(-1, 1), b = c(-1, 1), c = c(-1, 1), d = c(-1, 1), e = c(-1, 1))
#' structure <- alias(pick_design(cube, 12))
#' structure
#' plot(structure)
#'
#' # A half fraction that was made elsewhere
#' alias(subset(cube, a * b * c == 1), ~ a + b + c + d + e)
#' @importFrom stats alias
#' @export
alias.detpick_design <- function(object, omitted = NULL, ..., model = NULL, variance_ratio = NULL,
                                 family = NULL, coefficients = NULL, coded = NULL) {
  check_no_dots(...)
  experiment <- as_experiment(object, model, variance_ratio)
  alias_structure(experiment, omitted, run_whitener(experiment, family, coefficients, coded))
}

#' @rdname alias.detpick_design
#' @export
alias.detpick_weights <- alias.detpick_design

#' @rdname alias.detpick_design
#' @export
alias.data.frame <- function(object, model = NULL, ...) {
  alias.detpick_design(object, ..., model = model)
}

#' @rdname alias.detpick_design
#' @export
alias.matrix <- alias.data.frame

#' @rdname alias.detpick_design
#' @export
alias.detpick_selection <- alias.data.frame

#' The result of `alias()`
#' @param experiment A list from `as_experiment()`.
#' @param omitted A formula, or `NULL`.
#' @param whiten A function from `run_whitener()`.
#' @noRd
alias_structure <- function(experiment, omitted, whiten) {
  coded <- experiment$coded
  extra <- omitted_columns(experiment, omitted %||% potential_terms(experiment))
  fitted <- whiten(coded$matrix)
  extra <- whiten(extra)
  information <- factor_rows(fitted)
  kept <- information$basis$kept
  bias <- matrix(NA_real_, ncol(fitted), ncol(extra))
  dimnames(bias) <- list(colnames(fitted), colnames(extra))
  orthonormal <- fitted[, kept, drop = FALSE] %*% information$root
  bias[kept, ] <- information$root %*% crossprod(orthonormal, extra)
  bias[kept[rowSums(information$basis$tied) > 0], ] <- NA
  both <- cbind(fitted[, tested_columns(coded), drop = FALSE], extra)
  new_result(list(
    correlation = without_noise(column_correlation(both, whiten(matrix(1, nrow(both))))),
    alias = without_noise(bias)
  ), "detpick_alias")
}

#' @rdname alias.detpick_design
#' @export
print.detpick_alias <- function(x, ...) {
  print_fields("Correlation and aliasing, in coded units", alias_lines(x))
  shown <- x$alias[rownames(x$alias) != "(Intercept)", , drop = FALSE]
  chains <- vapply(seq_len(nrow(shown)), function(i) {
    sizes <- abs(shown[i, ])
    at <- order(-round(sizes, 8))[seq_len(sum(sizes >= 0.005, na.rm = TRUE))]
    first_few(sprintf("%+.2f %s", shown[i, at], colnames(shown)[at]), 4)
  }, "")
  chains <- utils::head(stats::setNames(chains, rownames(shown))[nzchar(chains)], 15)
  if (length(chains) > 0) print_fields("\nEach estimate also picks up", chains)
  invisible(x)
}

#' @rdname alias.detpick_design
#' @export
plot.detpick_alias <- function(x, type = c("correlation", "alias"), ...) {
  type <- check_choice(type, c("correlation", "alias"))
  if (type == "correlation") {
    extra <- ncol(x$alias)
    draw_matrix(x$correlation, extra, list(
      main = "Correlation between coded columns",
      sub = if (extra > 0) "Columns beyond the black lines are not in the model"
    ), ...)
  } else if (ncol(x$alias) == 0) {
    refuse("The model omits no terms to draw. Name some in {.arg omitted}, such as {.code ~ .^3}.")
  } else {
    draw_matrix(x$alias, 0, list(
      main = "Bias from terms left out of the model",
      sub = "Bias in the row's estimate per unit of the column's coefficient"
    ), ...)
  }
  invisible(x)
}

#' The coded columns of the terms that the model leaves out
#' @inheritParams alias_structure
#' @noRd
omitted_columns <- function(experiment, omitted) {
  coded <- experiment$coded
  encoding <- coded$encoding
  none <- coded$matrix[, 0, drop = FALSE]
  if (is.null(omitted)) {
    return(none)
  }
  if (!rlang::is_formula(omitted, lhs = FALSE)) {
    refuse("{.arg omitted} must be a one-sided formula, such as {.code ~ a:b}.")
  }
  intercept <- as.double(has_intercept(encoding))
  whole <- sum_call(list(call("(", encoding$terms[[2]]), call("(", omitted[[2]]), intercept))
  whole <- rlang::new_formula(NULL, whole, environment(omitted))
  known <- attr(encoding$terms, "term.labels")
  if (!"." %in% all.vars(whole) && all(labels(stats::terms(whole)) %in% known)) {
    return(none)
  }
  whole <- coded_model(experiment, whole)
  whole$matrix[, whole$encoding$assign %in% which(!whole$encoding$labels %in% known), drop = FALSE]
}

#' The terms to check by default: those that the design guards against, or else the interactions
#' @inheritParams alias_structure
#' @noRd
potential_terms <- function(experiment) {
  design <- experiment$design
  guarded <- experiment$is_own && design$criterion == "alias" && is.data.frame(design$candidates)
  design$spec[["potential"]] %||% if (guarded) {
    second_order_terms(design$encoding, design$candidates)
  } else {
    two_factor_interactions(experiment)
  }
}

#' A formula with all two-factor interactions, or `NULL` if there are none or too many to show
#' @inheritParams alias_structure
#' @noRd
two_factor_interactions <- function(experiment) {
  # Then their correlations take at most 8 MB, and their columns 160 MB.
  most_columns <- min(1000, 2e7 / nrow(experiment$runs))
  encoding <- experiment$coded$encoding
  # The columns of a model matrix may be interactions already.
  if (isTRUE(experiment$design$encoding$as_is) && experiment$is_own) {
    return(NULL)
  }
  variables <- model_expressions(encoding)
  # Each column takes part as it first appears, so log(x) does and I(x^2) after x does not.
  uses <- lapply(variables, function(variable) intersect(all.vars(variable), encoding$variables))
  taken <- which(lengths(uses) == 1 & !duplicated(uses))
  widths <- vapply(experiment$coded$frame[taken], function(values) {
    if (is_categorical(values)) length(unique(values)) - 1 else NCOL(values)
  }, 0)
  if (length(taken) > 1 && (sum(widths)^2 - sum(widths^2)) / 2 <= most_columns) {
    mains <- call("(", sum_call(variables[taken]))
    pairs <- call("^", mains, 2)
    # In a mixture model, a process variable's products with the components hold its main effect.
    if (length(encoding$mixture) > 0) pairs <- call("-", pairs, mains)
    rlang::new_formula(NULL, pairs, environment(experiment$model))
  }
}

#' The names and calls that make the columns of a model frame
#' @param encoding An encoding.
#' @noRd
model_expressions <- function(encoding) as.list(attr(encoding$terms, "variables"))[-1]

#' The call that adds up some expressions
#' @param parts A list of names, calls and numbers.
#' @noRd
sum_call <- function(parts) Reduce(function(a, b) call("+", a, b), parts)

#' The correlation between columns, once the constant is projected out
#' @param rows A matrix.
#' @param constant A one-column matrix: ones, weighted like `rows`. It is zero under fixed blocks.
#' @noRd
column_correlation <- function(rows, constant) {
  check_size(ncol(rows), ncol(rows), "The correlation matrix")
  along <- if (any(constant != 0)) drop(crossprod(constant, rows))^2 / sum(constant^2) else 0
  products <- crossprod(residual_columns(rows, constant))
  after <- diag(products)
  products / tcrossprod(ifelse(after > 1e-24 * along, sqrt(after), NA))
}

#' What is left of some columns when another is projected out
#' @inheritParams column_correlation
#' @noRd
residual_columns <- function(rows, constant) {
  if (any(constant != 0)) rows - constant %*% crossprod(constant, rows) / sum(constant^2) else rows
}

#' Make round-off exactly zero
#' @param values A matrix of numbers of about size one.
#' @noRd
without_noise <- function(values) replace(values, which(abs(values) < 1e-12), 0)

#' The worst correlation and the worst bias, as labelled lines
#' @param structure A result of `alias()`.
#' @noRd
alias_lines <- function(structure) {
  worst <- function(values, template, none) {
    if (!any(abs(values) >= 5e-4, na.rm = TRUE)) {
      return(none)
    }
    at <- arrayInd(which.max(abs(values)), dim(values))
    sprintf(template, abs(values[at]), rownames(values)[at[[1]]], colnames(values)[at[[2]]])
  }
  extra <- ncol(structure$alias)
  own <- seq_len(ncol(structure$correlation) - extra)
  correlation <- structure$correlation[own, own, drop = FALSE]
  bias <- structure$alias[rownames(structure$alias) != "(Intercept)", , drop = FALSE]
  c(
    Correlation = worst(
      correlation * upper.tri(correlation), "at most %.3f in size, between %s and %s",
      "none between the model's columns"
    ),
    Aliasing = if (extra > 0) {
      paste0(
        worst(bias, "at most %.3f in size, of %s with %s", "none"),
        " (", counted(extra, "omitted column"), " checked)"
      )
    }
  )
}
