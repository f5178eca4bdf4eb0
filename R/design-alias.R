#' The correlation and alias structure of a design
#'
#' Shows which effects the runs can tell apart, and how terms left out of the model would bias those
#' in it. Numbers are coded to \eqn{[-1, 1]} as in [design_power()]. Factors get Helmert contrasts
#' with a mean square of one, so that a balanced design shows no correlation. Existing runs, blocks
#' and a family's weights count, and a prior does not.
#'
#' @param object A result of [pick_design()] or [design_weights()].
#' @param omitted A one-sided formula of terms that may be active but will not be fitted. By
#'   default the two-factor interactions that the model lacks, if it has at most 30 variables.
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
#' @importFrom stats alias
#' @export
alias.detpick_design <- function(object, omitted = NULL, ...) {
  check_no_dots(...)
  experiment <- as_experiment(object)
  coded <- coded_model(experiment$runs, experiment$model, orthogonal = TRUE)
  extra <- omitted_columns(coded, experiment, omitted, isTRUE(object$encoding$as_is))
  weight <- experiment$weight
  predictor <- guessed_predictor(object, experiment$runs)
  if (!is.null(predictor)) {
    family <- object$spec$family
    weight <- weight * family$mu.eta(predictor)^2 / family$variance(family$linkinv(predictor))
  }
  whiten <- function(rows) {
    decorrelate(rows * sqrt(weight), experiment$block, experiment$variance_ratio)
  }
  fitted <- whiten(coded$matrix)
  basis <- independent_columns(fitted)
  kept <- basis$kept
  bias <- matrix(NA_real_, ncol(fitted), ncol(extra))
  dimnames(bias) <- list(colnames(fitted), colnames(extra))
  bias[kept, ] <- qr.coef(qr(fitted[, kept, drop = FALSE], tol = 0), whiten(extra))
  bias[kept[rowSums(basis$tied) > 0], ] <- NA
  both <- cbind(coded$matrix[, tested_columns(coded), drop = FALSE], extra)
  new_result(list(
    correlation = without_noise(column_correlation(whiten(both), whiten(matrix(1, nrow(both))))),
    alias = without_noise(bias)
  ), "detpick_alias")
}

#' @rdname alias.detpick_design
#' @export
alias.detpick_weights <- alias.detpick_design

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
#' @inheritParams block_variance_ratio
#' @param omitted The user's formula, or `NULL`.
#' @param as_is A flag: is the model a matrix, whose columns may be interactions already?
#' @noRd
omitted_columns <- function(coded, experiment, omitted, as_is) {
  encoding <- coded$encoding
  none <- coded$matrix[, 0, drop = FALSE]
  add <- function(parts) Reduce(function(a, b) call("+", a, b), parts)
  if (is.null(omitted)) {
    if (as_is || !length(encoding$variables) %in% 2:30) {
      return(none)
    }
    variables <- as.list(attr(encoding$terms, "variables"))[-1]
    if (is.null(encoding$terms)) variables <- lapply(encoding$variables, as.name)
    # Each column takes part as it first appears, so log(x) does and I(x^2) after x does not.
    uses <- lapply(variables, all.vars)
    variables <- variables[lengths(uses) == 1 & !duplicated(uses)]
    omitted <- rlang::new_formula(NULL, call("^", call("(", add(c(1, variables))), 2))
    environment(omitted) <- environment(experiment$model)
  }
  read_formula(omitted, experiment$runs, "design")
  own <- encoding$terms[[2]] %||% add(lapply(encoding$variables, as.name))
  whole <- call("+", call("+", call("(", own), call("(", omitted[[2]])), as.double(coded$centred))
  whole <- rlang::new_formula(NULL, whole, environment(omitted))
  whole <- coded_model(experiment$runs, whole, orthogonal = TRUE)
  known <- attr(stats::terms(rlang::new_formula(NULL, own)), "term.labels")
  whole$matrix[, whole$encoding$assign %in% which(!whole$encoding$labels %in% known), drop = FALSE]
}

#' The correlation between columns, once the constant is projected out
#' @param rows A matrix.
#' @param constant A one-column matrix: ones, weighted like `rows`. It is zero under fixed blocks.
#' @noRd
column_correlation <- function(rows, constant) {
  check_size(ncol(rows), ncol(rows), "The correlation matrix")
  before <- colSums(rows^2)
  if (any(constant != 0)) rows <- rows - constant %*% crossprod(constant, rows) / sum(constant^2)
  after <- colSums(rows^2)
  crossprod(rows) / tcrossprod(ifelse(after > 1e-24 * before, sqrt(after), NA))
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
