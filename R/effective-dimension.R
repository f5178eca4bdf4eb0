#' The effective dimension of a Bayesian linear model
#'
#' Counts the parameters that the data, and not the prior, determine. With \eqn{\Sigma = X'X} and
#' prior precision \eqn{A}, the full effective dimension is \eqn{tr(\Sigma (A + \Sigma)^{-1})}. The
#' scaled one puts \eqn{(n/k) A} for \eqn{A}, and is what a typical \eqn{k} of the \eqn{n} rows
#' determine. A good design needs a few times that many runs, which can be far fewer than there are
#' parameters. With a number for `prior`, the full one is the degrees of freedom of ridge regression
#' with that penalty.
#'
#' @inheritParams dpp_regularized
#' @param x A data frame or a numeric matrix, encoded as for [pick_design()]. Also [shards()], or a
#'   design [coreset()], which stands for all the rows that it was built from.
#' @param prior The prior precision \eqn{A}, which is the error variance times the coefficients'
#'   inverse prior covariance: a number (times the identity), a numeric vector (the
#'   diagonal) or a positive semidefinite matrix. With 0 or `NULL` the result is the rank.
#' @param k `NULL` for the full effective dimension, or positive numbers of runs for the scaled one.
#' @param na_action A string. `"fail"` refuses rows with a missing or infinite value, and `"omit"`
#'   skips them.
#' @return A number, or one for each `k`.
#' @inherit dpp_regularized references
#' @examples
#' effective_dimension(scale(mtcars), prior = 5)
#' effective_dimension(scale(mtcars), prior = 5, k = c(2, 8, 32))
#' @export
effective_dimension <- function(x, prior, k = NULL, model = NULL, ..., na_action = "fail",
                                control = pick_control()) {
  check_no_dots(...)
  control <- start_control(control)
  if (missing(prior)) refuse("{.arg prior} is missing. Use 0 for none.")
  if (!is.null(k) && !(is.numeric(k) && all(is.finite(k) & k > 0))) {
    refuse("{.arg k} must hold positive numbers, not {describe_value(k)}.")
  }
  whole <- if (in_pieces(x)) {
    pieces_information(x, model, na_action, control)
  } else {
    table_information(x, model, na_action)
  }
  prior <- prior_rows(prior, whole$columns)
  shares <- as.double(k %||% whole$n) / whole$n
  call_dpp(core_effective_dimensions, whole$rows, prior, shares, control = control)
}

#' The information in a table
#' @inheritParams effective_dimension
#' @return A list: `rows` with the model matrix's cross product, its `columns`, and its `n`.
#' @noRd
table_information <- function(x, model, na_action) {
  built <- model_matrix(as_table(x), model, na_action)
  x <- built$matrix
  check_size(ncol(x), ncol(x), "The information matrix")
  list(rows = x, columns = built$encoding$columns, n = nrow(x))
}

#' As `table_information()`, for all the data behind a coreset or shards
#' @inheritParams effective_dimension
#' @noRd
pieces_information <- function(x, model, na_action, control) {
  if (inherits(x, "detpick_shards")) {
    x <- coreset(x, 1, model, prior = 1, na_action = na_action, control = control)
  }
  check_covered(x, "design", 1, list(model = model), "model")
  encoding <- x$encoding$model
  rows <- unname(moment_rows(x$moments, encoding))
  list(rows = rows, columns = encoding$columns, n = x$n - x$omitted)
}
