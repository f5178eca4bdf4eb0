#' The continuous spike-and-slab posterior and its derivatives
#'
#' The model is \eqn{y \sim N(X\beta, \sigma^2 I)}, with independent coefficients
#' \eqn{\beta_j / \sigma \sim \theta N(0, v_1) + (1 - \theta) N(0, v_0)}. `x` and `y` are used as
#' given, with no intercept, centring or scaling.
#'
#' @section The correction to the published Hessian:
#' Take \eqn{\sigma = 1} and \eqn{c = 1/v_0 - 1/v_1}. Let \eqn{p_j} be the probability of the slab
#' given \eqn{\beta_j}, and \eqn{D} the diagonal matrix of \eqn{1/v_0 - c p_j}. The log posterior
#' has the gradient \eqn{X'y - (X'X + D)\beta}, and so the Hessian
#' \deqn{-X'X - D + c^2 \mathrm{diag}(\beta_j^2 p_j (1 - p_j)).}
#'
#' Theorem 1 in the supplement to Ročková, Moran and George (2016) gives another matrix:
#' \deqn{-X'X - D + c \, \mathrm{diag}(2 \beta_j p_j' + \beta_j^2 p_j'' / 2).}
#' Its proof writes the gradient as an average over the inclusion indicators, which is right, and
#' then moves the derivative outside that average, although the weights \eqn{p_j} depend on
#' \eqn{\beta}. The result is the Hessian of a surrogate,
#' \eqn{-\|y - X\beta\|^2 / 2 - \beta' D(\beta) \beta / 2}. The two agree where every \eqn{\beta_j}
#' is 0 or far inside the slab. They differ near the spike's edge, where the published matrix need
#' not be negative definite at a true mode.
#'
#' @param x A numeric matrix, or a data frame of numeric columns.
#' @param y A numeric vector, the response.
#' @param beta A numeric vector with one coefficient for each column of `x`.
#' @param v0,v1 Positive numbers with `v0 <= v1`, the variances of the spike and the slab.
#' @param theta A number between 0 and 1, the prior probability of the slab.
#' @param sigma A positive number, the errors' standard deviation.
#' @param type `"exact"` for the log posterior, or `"surrogate"` for the function whose Hessian was
#'   published.
#' @return A number, a vector and a matrix. The exact log posterior is the log of the joint density
#'   of `y` and `beta`, with all its constants.
#' @inherit pick_variables references
#' @seealso [drevs()], which finds this posterior's modes.
#' @examples
#' x <- scale(as.matrix(stackloss[1:3]))
#' y <- drop(scale(stackloss$stack.loss))
#' beta <- c(0.8, 0.4, 0)
#' spike_slab_log_posterior(x, y, beta, v0 = 0.1, v1 = 100, theta = 0.5)
#' spike_slab_gradient(x, y, beta, v0 = 0.1, v1 = 100, theta = 0.5)
#' diag(spike_slab_hessian(x, y, beta, v0 = 0.1, v1 = 100, theta = 0.5))
#' diag(spike_slab_hessian(x, y, beta, v0 = 0.1, v1 = 100, theta = 0.5, type = "surrogate"))
#' @export
spike_slab_log_posterior <- function(x, y, beta, v0, v1, theta, sigma = 1,
                                     type = c("exact", "surrogate")) {
  spike_slab_derivative(0L, x, y, beta, v0, v1, theta, sigma, type)
}

#' @rdname spike_slab_log_posterior
#' @export
spike_slab_gradient <- function(x, y, beta, v0, v1, theta, sigma = 1,
                                type = c("exact", "surrogate")) {
  spike_slab_derivative(1L, x, y, beta, v0, v1, theta, sigma, type)
}

#' @rdname spike_slab_log_posterior
#' @export
spike_slab_hessian <- function(x, y, beta, v0, v1, theta, sigma = 1,
                               type = c("exact", "surrogate")) {
  spike_slab_derivative(2L, x, y, beta, v0, v1, theta, sigma, type)
}

#' Check the arguments and compute one derivative
#' @param order An integer: 0 for the value, 1 for the gradient and 2 for the Hessian.
#' @inheritParams spike_slab_log_posterior
#' @noRd
spike_slab_derivative <- function(order, x, y, beta, v0, v1, theta, sigma, type) {
  absent <- c(beta = missing(beta), v0 = missing(v0), v1 = missing(v1), theta = missing(theta))
  if (any(absent)) refuse("{.arg {names(which(absent))}} {?is/are} missing.")
  x <- as_table(x)
  if (is.data.frame(x)) x <- as_table(as.matrix(x))
  incomplete_rows(x, "never")
  y <- numeric_response(check_response(y, nrow(x)))
  incomplete_rows(list(y = y), "never", "y")
  if (!is.numeric(beta) || length(beta) != ncol(x) || !all(is.finite(beta))) {
    refuse("{.arg beta} must be {ncol(x)} finite number{?s}, not {describe_value(beta)}.")
  }
  options <- list(
    v0 = check_number(v0, 0, exclusive = TRUE), v1 = check_number(v1, v0),
    theta = check_number(theta, 0, 1, exclusive = TRUE),
    sigma = check_number(sigma, 0, exclusive = TRUE),
    surrogate = check_choice(type, c("exact", "surrogate")) == "surrogate"
  )
  if (order == 2) check_size(ncol(x), ncol(x), "The Hessian")
  out <- call_core(core_spike_slab, x, y, as.double(beta), options, order)
  if (order < 2) {
    return(stats::setNames(drop(out), if (order == 1) colnames(x)))
  }
  if (!is.null(colnames(x))) dimnames(out) <- list(colnames(x), colnames(x))
  out
}
