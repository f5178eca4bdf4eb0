# What each criterion measures the variance of, and whether the candidates can estimate it.

#' Add `targets` and `target_scale` to a design problem
#' @param problem A list from `design_problem()`, with its basis.
#' @param points A matrix: the candidates before any weighting by a family.
#' @noRd
set_targets <- function(problem, points) {
  criterion <- problem$criterion
  target <- problem$spec$target
  if (!is.null(target) && !criterion %in% c("C", "V", "I", "G")) {
    refuse(c(
      "Criterion {.val {criterion}} does not use {.arg target}.",
      i = "Use {.val C} for combinations of coefficients, or {.val V} or {.val G} for predictions."
    ))
  }
  targets <- switch(criterion,
    D = NULL,
    C = combination_rows(target, problem$encoding$columns),
    V = ,
    I = ,
    G = prediction_rows(target, problem, points),
    diag(ncol(points))[parameter_columns(problem), , drop = FALSE]
  )
  if (!is.null(target) && all(targets == 0)) refuse("{.arg target} is all zero.")
  problem["targets"] <- list(targets)
  problem$target_scale <- switch(criterion,
    V = ,
    I = 1 / nrow(targets %||% points),
    T = nrow(targets),
    1
  )
  problem
}

#' The columns whose coefficients the design estimates
#' @inheritParams set_targets
#' @noRd
parameter_columns <- function(problem) setdiff(problem$basis$kept, problem$blocks$absorbed)

#' The C criterion's combinations, one per row
#' @param target A numeric vector, or a matrix with one combination per column.
#' @param columns A character vector, the model's column names.
#' @noRd
combination_rows <- function(target, columns) {
  if (inherits(target, "Matrix")) target <- as.matrix(target)
  if (!is.numeric(target) || !all(is.finite(target)) || length(target) == 0) {
    refuse(c(
      "Criterion {.val C} needs a {.arg target} of finite numbers, not {describe_value(target)}.",
      i = "Give one number for each of the model's columns: {first_few(columns, 10)}."
    ))
  }
  target <- as.matrix(target)
  given <- rownames(target)
  at <- match_columns(given, columns)
  if (all(length(at) > 0, !anyNA(at), !anyDuplicated(at), !anyDuplicated(columns))) {
    # Named coefficients may leave out those that are zero.
    rows <- matrix(0, ncol(target), length(columns))
    rows[, at] <- t(target)
    return(rows)
  }
  if (nrow(target) != length(columns)) {
    refuse(c(
      "Each combination in {.arg target} has {nrow(target)} number{?s}, but the model has
       {length(columns)} column{?s}.",
      i = "They are {first_few(columns, 10)}."
    ))
  }
  unname(t(target[column_order(given, columns, "target"), , drop = FALSE])) + 0
}

#' The V and G criteria's prediction points, or `NULL` if they are the engine's candidates
#' @inheritParams set_targets
#' @param target `NULL`, a table of points, or a numeric vector for one point.
#' @noRd
prediction_rows <- function(target, problem, points) {
  if (is.null(target)) {
    return(if (!is.null(problem$spec$family)) points)
  }
  if (is.numeric(target) && is.null(dim(target)) && length(problem$encoding$variables) > 1) {
    target <- t(target)
  }
  encode_rows(problem$encoding, runs_table(target), "target")
}

#' Refuse a model that no design could estimate, and warn of columns that are dropped
#' @inheritParams set_targets
#' @param x The user's table.
#' @noRd
check_aliasing <- function(problem, x) {
  basis <- problem$basis
  encoding <- problem$encoding
  has_target <- !is.null(problem$spec$target)
  harmless <- length(basis$aliased) == 0 || has_target && is_estimable(problem$targets, basis) ||
    is_mixture_aliasing(encoding, x, problem$rows, basis$aliased) && !has_target
  if (!harmless) {
    lost <- which(!encoding$assign[basis$aliased] %in% encoding$assign[basis$kept])
    if (length(lost) > 0 || has_target) refuse_aliased(problem, c(lost, 1L)[[1]])
    caution(c(
      "The candidates cannot estimate {length(basis$aliased)} column{?s} of the model, so
       {?it is/they are} dropped: {first_few(encoding$columns[basis$aliased], 8)}.",
      i = "This happens when some combinations of levels never occur."
    ), "detpick_dropped_columns")
  }
  if (length(parameter_columns(problem)) == 0) {
    refuse("The model has no parameters apart from the blocks.")
  }
}

#' Do the targets obey the relations that hold among the candidates' columns?
#' @param targets A matrix with one target per row.
#' @param basis A list from `core_column_basis()`.
#' @noRd
is_estimable <- function(targets, basis) {
  scaled <- sweep(targets, 2, basis$scale, "/")
  relations <- scaled_relations(basis)
  implied <- scaled[, basis$kept, drop = FALSE] %*% relations
  residual <- scaled[, basis$aliased, drop = FALSE] - implied
  all(abs(residual) <= 1e-8 * outer(rowSums(abs(scaled)), 1 + colSums(abs(relations))))
}

#' How each aliased column follows from the kept ones, with all columns at unit size
#' @inheritParams is_estimable
#' @noRd
scaled_relations <- function(basis) {
  sweep(basis$relations * basis$scale[basis$kept], 2, basis$scale[basis$aliased], "/")
}

#' Name an aliased term and the terms that determine it
#' @inheritParams set_targets
#' @param which An integer: which of the aliased columns.
#' @noRd
refuse_aliased <- function(problem, which) {
  basis <- problem$basis
  encoding <- problem$encoding
  term_of <- c("(Intercept)", encoding$labels)[encoding$assign + 1]
  others <- unique(term_of[basis$kept[abs(scaled_relations(basis)[, which]) > 1e-7]])
  refuse(c(
    if (length(others) == 0) {
      "The term {.field {term_of[basis$aliased[which]]}} is zero in every candidate."
    } else {
      "The term {.field {term_of[basis$aliased[which]]}} is aliased with
       {.field {utils::head(others, 10)}}: no choice of these rows can tell them apart."
    },
    x = if (!is.null(problem$spec$target)) "{.arg target} is not estimable without it.",
    i = "Remove it, add candidates that separate it, or cover it with a {.arg prior}."
  ), "detpick_aliased")
}
