#' Coefficients and predictions averaged over models
#'
#' @description
#' All are posterior means over every model, in the data's own units. A term that is probably absent
#' has a coefficient near 0.
#'
#' Intervals are quantiles of 2,000 to 4,000 posterior draws that are stored in the fit, so they
#' include the uncertainty about which variables matter. At `level = 0.95` an end has a sampling
#' error of about 2% of the interval's width. The default prior expects few effects, so an interval
#' for the mean is somewhat too narrow when there are real effects too small to detect.
#'
#' @param object,x A result of [pick_variables()]. `coef()`, `fitted()`, `residuals()` and
#'   `augment()` also take one of [drevs()], [npvs()] or [emvs()].
#' @param newdata A data frame or matrix with the predictors. Columns are matched by name where both
#'   sides have names, and factors keep the levels that they had in the fit. Without it, `predict()`
#'   gives the fitted values.
#' @param ... Must be empty.
#' @param interval `"none"`, `"confidence"` for the mean response, or `"prediction"` for a new
#'   observation. An interval needs `newdata`.
#' @param level,conf.level A number between 0 and 1, the interval's probability.
#' @param conf.int A flag: add the coefficients' intervals?
#' @param data The table that the model was fitted to.
#' @return
#' * `coef()`: a named vector, with the intercept first.
#' * `fitted()` and `residuals()`: one value for each row used. After `na_action = "omit"`, they are
#'   named by the rows' positions in the input.
#' * `nobs()`: the number of rows used. `sigma()`: the posterior median of \eqn{\sigma}.
#' * `predict()`: a vector, or with an interval a matrix with columns `fit`, `lwr` and `upr`.
#' * `tidy()`: a data frame with one row for each coefficient: `term`, `estimate`, `std.error` (the
#'   posterior standard deviation) and `pip`.
#' * `glance()`: a data frame of one row that describes the fit.
#' * `augment()`: `data` with `.fitted` and `.resid`, which are `NA` in omitted rows, or `newdata`
#'   with `.fitted`.
#' @examples
#' fit <- pick_variables(Fertility ~ ., swiss)
#' predict(fit, swiss[1:3, ], interval = "prediction")
#' tidy(fit, conf.int = TRUE)
#' glance(fit)
#' head(augment(fit, swiss))
#' @export
predict.detpick_variables <- function(object, newdata = NULL, ...,
                                      interval = c("none", "confidence", "prediction"),
                                      level = 0.95) {
  check_no_dots(...)
  interval <- check_choice(interval, c("none", "confidence", "prediction"))
  level <- check_number(level, 0, 1, exclusive = TRUE)
  if (is.null(newdata)) {
    if (interval != "none") {
      refuse(c("An interval needs {.arg newdata}.", i = "The fit does not store its predictors."))
    }
    return(stats::fitted(object))
  }
  x <- encode_rows(object$encoding, newdata, "newdata")
  means <- linear_predictor(x, object$coefficients, object$encoding$assign)
  if (interval == "none") {
    return(means)
  }
  draws <- object$draws
  offsets <- draws$intercept
  if (interval == "prediction") {
    # Evenly spread normal quantiles, in an order that is unrelated to the draws' own.
    spread <- rank((seq_along(offsets) * (sqrt(5) - 1) / 2) %% 1)
    offsets <- offsets + draws$sigma * stats::qnorm((spread - 0.5) / length(offsets))
  }
  ends <- call_core(
    core_draw_intervals, x, draws$draw, draws$column, draws$value, offsets, (1 - level) / 2
  )
  cbind(fit = means, lwr = ends[, 1], upr = ends[, 2])
}

#' @rdname predict.detpick_variables
#' @export
coef.detpick_regression <- function(object, ...) object$coefficients

#' @rdname predict.detpick_variables
#' @export
fitted.detpick_regression <- function(object, ...) stats::setNames(object$fitted, object$rows)

#' @rdname predict.detpick_variables
#' @export
residuals.detpick_regression <- function(object, ...) stats::setNames(object$residuals, object$rows)

#' @rdname predict.detpick_variables
#' @importFrom stats nobs
#' @export
nobs.detpick_regression <- function(object, ...) length(object$fitted)

#' @rdname predict.detpick_variables
#' @importFrom stats sigma
#' @export
sigma.detpick_variables <- function(object, ...) object$sigma

#' @rdname predict.detpick_variables
#' @export
tidy.detpick_variables <- function(x, ..., conf.int = FALSE, conf.level = 0.95) { # nolint
  check_no_dots(...)
  tail <- (1 - check_number(conf.level, 0, 1, exclusive = TRUE)) / 2
  assign <- x$encoding$assign
  count <- length(x$draws$sigma)
  nonzero <- c(
    list(x$draws$intercept),
    unname(split(x$draws$value, factor(x$draws$column, which(assign > 0))))
  )
  over_draws <- function(summarize, ...) {
    drawn <- lengths(nonzero) > 0
    replace(numeric(length(nonzero)), drawn, vapply(nonzero[drawn], function(values) {
      summarize(c(values, numeric(count - length(values))), ...)
    }, 0))
  }
  columns <- list(
    term = names(x$coefficients), estimate = unname(x$coefficients),
    std.error = over_draws(centred_length) / sqrt(count - 1),
    pip = c(1, unname(x$pip[assign]))
  )
  if (check_flag(conf.int)) {
    columns$conf.low <- over_draws(stats::quantile, tail)
    columns$conf.high <- over_draws(stats::quantile, 1 - tail)
  }
  new_frame(columns)
}

#' @rdname predict.detpick_variables
#' @export
glance.detpick_variables <- function(x, ...) {
  check_no_dots(...)
  unexplained <- centred_length(x$residuals) / centred_length(x$fitted + x$residuals)
  new_frame(list(
    nobs = length(x$fitted), terms = length(x$pip), selected = length(x$selected),
    expected_size = sum(x$pip), r.squared = 1 - unexplained^2, sigma = x$sigma,
    slab_scale = x$slab_scale, method = x$method, pip_error = max(x$pip_error),
    converged = x$converged
  ))
}

#' @rdname predict.detpick_variables
#' @export
augment.detpick_regression <- function(x, data, ..., newdata = NULL) {
  check_no_dots(...)
  if (!is.null(newdata)) {
    means <- stats::predict(x, newdata)
    return(add_column(newdata, length(means), ".fitted", means))
  }
  in_place <- function(values) replace(rep(NA_real_, x$n), x$rows %||% TRUE, values)
  data <- add_column(data, x$n, ".fitted", in_place(x$fitted))
  add_column(data, x$n, ".resid", in_place(x$residuals))
}

#' The length of a centred vector, without overflow in any units
#' @param values A numeric vector.
#' @noRd
centred_length <- function(values) norm(cbind(values - mean(values)), "F")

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
