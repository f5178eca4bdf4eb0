# From the core's standardized coefficients to the user's units.

#' The posterior mean and draws of the coefficients, in the user's units
#'
#' Given the rest, the coefficients of the intercept and `always` are normal around least squares.
#' @param core The list from `core_pick_variables()`.
#' @param fixed A list from `fixed_part()`.
#' @param encoding The model matrix's encoding.
#' @return A list: `coefficients`, and `draws`, which has `intercept` and `sigma` for each draw, and
#'   `draw`, `column` and `value` for each coefficient that is not zero.
#' @noRd
average_coefficients <- function(core, fixed, encoding) {
  units <- user_units(core, fixed)
  loadings <- rbind(core$columns$means, core$columns$loadings)
  slopes <- core$mean * units
  fixed_mean <- fixed$solver %*% (fixed$loadings - loadings %*% slopes)
  slopes[fixed$columns] <- fixed_mean[-1]
  coefficients <- stats::setNames(slopes, encoding$columns)[encoding$assign > 0]

  draws <- core$draws
  count <- length(draws$sigma)
  sigma <- draws$sigma * fixed$length
  value <- draws$value * units[draws$column]
  noise <- matrix(stats::rnorm(count * nrow(loadings)), count) * sigma
  noise[, 1] <- noise[, 1] / sqrt(length(fixed$y))
  used <- which(tabulate(draws$draw, count) > 0)
  noise[used, ] <- noise[used, ] -
    rowsum(t(loadings[, draws$column, drop = FALSE]) * value, draws$draw, reorder = FALSE)
  fixed_draws <- tcrossprod(noise + rep(fixed$loadings, each = count), fixed$solver)
  list(
    coefficients = c("(Intercept)" = fixed_mean[[1]], coefficients),
    draws = list(
      intercept = fixed_draws[, 1], sigma = sigma,
      draw = c(draws$draw, rep(seq_len(count), length(fixed$columns))),
      column = c(draws$column, rep(fixed$columns, each = count)),
      value = c(value, fixed_draws[, -1])
    )
  )
}

#' What turns each of the core's coefficients into the user's units: 0 for an unused column
#' @inheritParams average_coefficients
#' @noRd
user_units <- function(core, fixed) {
  fixed$length / replace(core$columns$lengths, core$columns$lengths == 0, Inf)
}

#' A model matrix times coefficients whose first is the intercept
#' @param x A model matrix or a data frame of its columns, with or without the intercept's.
#' @param coefficients A numeric vector.
#' @param assign An integer vector, each column's term.
#' @param control A [pick_control()] list.
#' @noRd
linear_predictor <- function(x, coefficients, assign, control = pick_control()) {
  slopes <- replace(numeric(length(assign)), assign > 0, coefficients[-1])
  coefficients[[1]] + call_core(core_linear_predictor, x, slopes, control = control)
}
