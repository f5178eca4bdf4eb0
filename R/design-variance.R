# The variance of predictions and coefficients under a design or weights.

#' The variance function of a design
#'
#' How precisely the design would predict the mean response, before any data are collected.
#'
#' @param design A result of [pick_design()] or [design_weights()].
#' @param newdata A data frame or matrix of points. By default the candidates, if there are at most
#'   2,000 and none was omitted: a result does not store more. For a design from a
#'   [design_region()], by default 10,000 points spread evenly over it, whose quantiles are those of
#'   the whole region.
#' @return A numeric vector: \eqn{x' M^{-1} x} for each point, in units of the error variance. The
#'   prior, existing runs and blocks all count. With a `family` it is the variance of the linear
#'   predictor, and with fixed blocks that of a prediction for the average run's block. It is `Inf`
#'   where the design cannot estimate the mean, and `NA` for a point with missing values.
#' @seealso [plot.detpick_design()] draws it, and [design_summary()] gives its mean and its
#'   largest value.
#' @examples
#' design <- pick_design(data.frame(x = seq(-1, 1, 0.1)), 6, ~ x + I(x^2), replace = TRUE)
#' design_variance(design, data.frame(x = c(0, 0.5, 1, 2)))
#' @export
design_variance <- function(design, newdata = NULL) {
  if (missing(design) || !is_design_result(design)) {
    refuse(c(
      "{.arg design} must come from {.fn pick_design} or {.fn design_weights}.",
      i = "For runs of your own, use {.code pick_design(runs, nrow(runs), model)}."
    ))
  }
  if (is.null(newdata) && !on_region(design) && NROW(design$candidates) != design$n) {
    refuse(c(
      "The result stores only {format_count(NROW(design$candidates))} of its
       {format_count(design$n)} candidates.",
      i = "Give the candidates, or other points, as {.arg newdata}."
    ))
  }
  points <- as_table(runs_table(newdata %||% space_points(design)), "newdata")
  used <- if (is.matrix(points)) points else points_in_model(points, design$encoding)
  incomplete <- incomplete_rows(used, "omit")
  if (length(incomplete) == 0) {
    return(prediction_variance(design, points))
  }
  variance <- rep(NA_real_, nrow(points))
  if (length(incomplete) < nrow(points)) {
    variance[-incomplete] <- prediction_variance(design, slice_table(points, -incomplete))
  }
  variance
}

#' The columns of a data frame that a model uses
#' @param points A data frame.
#' @param encoding An encoding from `model_matrix()`.
#' @noRd
points_in_model <- function(points, encoding) {
  new_frame(.subset(points, names(points) %in% encoding$variables), nrow(points))
}

#' Factor the information of a design or of weights
#' @param design A result of [pick_design()] or [design_weights()].
#' @return A list: `columns` (those that blocks do not absorb), and their `basis` and `root`. Fixed
#'   blocks add `runs` (their number), `centre` (the average run) and `constant` (the combination of
#'   columns that is 1).
#' @noRd
factor_information <- function(design) {
  spec <- design$spec
  encoding <- design$encoding
  runs <- encode_runs(encoding, own_runs(design), spec, "design")
  earlier <- earlier_runs(design)
  existing <- if (!is.null(earlier)) encode_runs(encoding, earlier, spec, "existing")
  rows <- rbind(runs * sqrt(own_weights(design)), existing)
  rows <- decorrelate(rows, own_strata(design, NROW(earlier)))
  rows <- rbind(rows, prior_rows(spec$prior, encoding$columns))
  absorbed <- design[["absorbed"]]
  columns <- setdiff(seq_len(ncol(rows)), absorbed)
  information <- c(factor_rows(rows[, columns, drop = FALSE]), list(columns = columns))
  if (length(absorbed) > 0) {
    constant <- qr.coef(qr(runs), rep(1, nrow(runs)))
    information[c("centre", "runs", "constant")] <-
      list(colMeans(runs), nrow(runs), replace(constant, is.na(constant), 0))
  }
  information
}

#' Factor the information in some rows
#' @param rows A matrix.
#' @return A list: `basis`, from `independent_columns()`, and `root`. The products of its rows are
#'   the covariances of the kept columns' coefficients.
#' @noRd
factor_rows <- function(rows) {
  basis <- independent_columns(rows)
  root <- diag(length(basis$kept))
  if (length(root) > 0) root <- backsolve(qr.R(qr(rows[, basis$kept, drop = FALSE], tol = 0)), root)
  list(basis = basis, root = root)
}

#' The variance of combinations of the coefficients, infinite for those that are not estimable
#' @param information A list from `factor_information()`.
#' @param rows A matrix with one combination of `information$columns` per row.
#' @noRd
combination_variance <- function(information, rows) {
  basis <- information$basis
  if (length(basis$aliased) == 0) {
    return(rowSums((rows %*% information$root)^2))
  }
  variance <- rowSums((rows[, basis$kept, drop = FALSE] %*% information$root)^2)
  # A combination is estimable if it is orthogonal to all that the runs leave undetermined.
  undetermined <- qr.Q(qr(rbind(-scaled_relations(basis), diag(length(basis$aliased))), tol = 0))
  scaled <- sweep(rows, 2, basis$scale, "/")[, c(basis$kept, basis$aliased), drop = FALSE]
  replace(variance, rowSums((scaled %*% undetermined)^2) > 1e-16 * rowSums(scaled^2), Inf)
}

#' The variance of the predicted mean at complete points
#' @inheritParams factor_information
#' @param points A data frame or a matrix.
#' @param information A list from `factor_information()`.
#' @noRd
prediction_variance <- function(design, points, information = factor_information(design)) {
  # A model that is only an intercept has stored no columns.
  if (ncol(points) == 0) points <- new_frame(list(.row = seq_len(nrow(points))))
  rows <- encode_rows(design$encoding, points, "newdata")
  if (is.null(information$centre)) {
    return(unname(combination_variance(information, rows)))
  }
  # The mean of all runs is independent of the differences within blocks.
  rows <- sweep(rows, 2, information$centre)[, information$columns, drop = FALSE]
  unname(combination_variance(information, rows)) + 1 / information$runs
}

#' The mean prediction variance over a region in which every prediction is estimable
#' @inheritParams combination_variance
#' @param moments A matrix, the mean over the region of each product of two model columns.
#' @noRd
mean_variance <- function(information, moments) {
  kept <- information$columns[information$basis$kept]
  covariance <- tcrossprod(information$root)
  if (is.null(information$centre)) {
    return(sum(covariance * moments[kept, kept]))
  }
  # A row times `constant` is 1, so subtracting the centre is a linear map of the row.
  shift <- diag(nrow(moments)) - outer(information$constant, information$centre)
  sum(covariance * crossprod(shift, moments %*% shift)[kept, kept]) + 1 / information$runs
}
