# The methods that lm() has, and broom's.

#' @rdname predict.detpick_variables
#' @export
coef.detpick_regression <- function(object, ...) object$coefficients

#' @rdname predict.detpick_variables
#' @export
fitted.detpick_regression <- function(object, ...) named_rows(object, object$fitted)

#' @rdname predict.detpick_variables
#' @export
residuals.detpick_regression <- function(object, ..., type = "response") {
  check_no_dots(...)
  check_choice(type, "response")
  named_rows(object, object$residuals)
}

#' One value for each row of a fit, named by position if some were omitted
#' @param fit A result.
#' @param values A numeric vector.
#' @noRd
named_rows <- function(fit, values) {
  if (!is.null(fit$summaries)) refuse("A fit to summary statistics has no rows.")
  stats::setNames(values, fit$rows)
}

#' @rdname predict.detpick_variables
#' @importFrom stats nobs
#' @export
nobs.detpick_regression <- function(object, ...) {
  if (is.null(object$summaries)) length(object$fitted) - sum(object$weights == 0) else object$n
}

#' @rdname predict.detpick_variables
#' @importFrom stats sigma
#' @export
sigma.detpick_variables <- function(object, ...) object$sigma

#' @rdname predict.detpick_variables
#' @importFrom stats confint
#' @export
confint.detpick_variables <- function(object, parm, level = 0.95, ...) {
  check_no_dots(...)
  names <- names(object$coefficients)
  at <- if (missing(parm)) seq_along(names) else parm
  if (is.character(at)) at <- match_terms(at, names, "parm")
  if (!is.numeric(at) || !all(at %in% seq_along(names))) {
    refuse("{.arg parm} must hold names, or positions from 1 to {length(names)}.")
  }
  shares <- (1 + c(-1, 1) * check_number(level, 0, 1, exclusive = TRUE)) / 2
  ends <- over_draws(object, function(values) stats::quantile(values, shares, names = FALSE), at, 2)
  percents <- format(100 * shares, trim = TRUE, scientific = FALSE, digits = 3)
  structure(ends, dimnames = list(names[at], paste(percents, "%")))
}

#' Summarize the posterior draws of some coefficients, with a row for each
#' @param fit A result of `pick_variables()`.
#' @param summarize A function of one coefficient's draws, which gives zeros if they are all 0.
#' @param at An integer vector of positions in `coef(fit)`.
#' @param width A count, how many numbers `summarize` gives.
#' @noRd
over_draws <- function(fit, summarize, at = seq_along(fit$coefficients), width = 1) {
  count <- length(fit$draws$sigma)
  slopes <- split(fit$draws$value, factor(fit$draws$column, which(fit$encoding$assign > 0)))
  nonzero <- c(list(fit$draws$intercept), unname(slopes))[at]
  drawn <- lengths(nonzero) > 0
  out <- matrix(0, width, length(at))
  out[, drawn] <- vapply(nonzero[drawn], function(values) {
    summarize(c(values, numeric(count - length(values))))
  }, numeric(width))
  t(out)
}

#' The length of a centred vector, without overflow in any units
#' @param values A numeric vector.
#' @param weights A numeric vector, one number or one for each value.
#' @noRd
centred_length <- function(values, weights = 1) {
  norm(cbind(sqrt(weights) * (values - mean(weights * values) / mean(weights))), "F")
}

#' @rdname predict.detpick_variables
#' @export
tidy.detpick_variables <- function(x, ..., conf.int = FALSE, conf.level = 0.95) { # nolint
  check_no_dots(...)
  level <- check_number(conf.level, 0, 1, exclusive = TRUE)
  columns <- list(
    term = names(x$coefficients), estimate = unname(x$coefficients),
    std.error = over_draws(x, centred_length)[, 1] / sqrt(length(x$draws$sigma) - 1),
    pip = c(1, unname(x$pip[x$encoding$assign]))
  )
  if (check_flag(conf.int)) {
    ends <- unname(stats::confint(x, level = level))
    columns <- c(columns, list(conf.low = ends[, 1], conf.high = ends[, 2]))
  }
  new_frame(columns)
}

#' @rdname predict.detpick_variables
#' @export
glance.detpick_variables <- function(x, ...) {
  check_no_dots(...)
  weights <- x$weights %||% 1
  unexplained <- if (is.null(x$summaries)) {
    centred_length(x$residuals, weights) / centred_length(x$fitted + x$residuals, weights)
  }
  new_frame(list(
    nobs = stats::nobs(x), terms = length(x$pip), selected = length(x$selected),
    expected_size = sum(x$pip), r.squared = 1 - (unexplained %||% NA)^2, sigma = x$sigma,
    slab_scale = x$slab_scale, method = x$method, pip_error = max(x$pip_error),
    converged = x$converged, family = x$family %||% "gaussian", errors = x$errors %||% "normal"
  ))
}

#' @rdname predict.detpick_variables
#' @export
augment.detpick_regression <- function(x, data = NULL, ..., newdata = NULL,
                                       type.predict = c("link", "response"), # nolint
                                       interval = c("none", "confidence", "prediction"),
                                       conf.level = 0.95, offset = NULL) { # nolint
  check_no_dots(...)
  type <- check_choice(type.predict, c("link", "response"))
  interval <- check_choice(interval, c("none", "confidence", "prediction"))
  level <- check_number(conf.level, 0, 1, exclusive = TRUE)
  predicted <- function(rows, ...) {
    values <- cbind(stats::predict(x, rows, type = type, interval = interval, level = level, ...))
    names <- c(".fitted", ".lower", ".upper")[seq_len(ncol(values))]
    stats::setNames(split(as.vector(values), col(values)), names)
  }
  as_frame <- function(table, arg) take_rows(as_table(table, arg), seq_len(NROW(table)))
  if (!is.null(newdata)) {
    table <- as_frame(newdata, "newdata")
    observed <- new_response(x, table)
    means <- if (!is.null(observed)) stats::predict(x, newdata, type = "response", offset = offset)
    residuals <- if (!is.null(observed)) list(.resid = observed - means)
    return(with_columns(table, c(predicted(newdata, offset = offset), residuals)))
  }
  residuals <- list(.resid = unname(stats::residuals(x)))
  if (is.null(data)) {
    response <- list(x[["y"]] %||% (x$fitted + x$residuals))
    names(response) <- x[["response"]] %||% "y"
    kept <- if (!is.null(x[["data"]])) as_frame(x[["data"]], "data")
    table <- new_frame(c(response, kept), length(x$fitted), row_names(kept))
    return(with_columns(table, c(predicted(NULL), residuals)))
  }
  table <- as_frame(data, "data")
  if (nrow(table) != x$n) {
    refuse("{.arg data} has {nrow(table)} row{?s}, but the result was computed from {x$n}.")
  }
  rows <- x$rows %||% seq_len(x$n)
  used <- if (interval != "none") slice_table(as_table(data, "data"), rows)
  columns <- c(predicted(used, weights = x$weights, offset = x$offset), residuals)
  with_columns(table, lapply(columns, function(values) replace(rep(NA_real_, x$n), rows, values)))
}

#' The response in new rows, on the scale of the fitted values, or `NULL` if they lack it
#' @param fit A result.
#' @param table A data frame.
#' @noRd
new_response <- function(fit, table) {
  code <- fit$response_call[[2]]
  if (!any(all.vars(code) %in% names(table))) {
    return(NULL)
  }
  y <- evaluate_in(code, table, environment(fit$response_call), paste("The response", fit$response))
  y <- check_response(y, nrow(table), fit$response)
  if (inherits(y, "difftime")) units(y) <- units(fit$y)
  if (is.null(fit$levels)) {
    return(numeric_response(y, fit$response))
  }
  match(as.vector(y), fit$levels) - 1
}

#' @rdname predict.detpick_variables
#' @importFrom stats formula
#' @export
formula.detpick_variables <- function(x, ...) {
  if (is.null(x$response_call)) refuse("The fit was not made from a formula.")
  add <- function(left, right) call("+", left, right)
  terms <- x$encoding$terms[[2]] %||% Reduce(add, lapply(x$encoding$labels, as.name))
  rlang::new_formula(x$response_call[[2]], terms, parent.frame())
}

#' @rdname predict.detpick_variables
#' @importFrom stats update
#' @export
update.detpick_regression <- function(object, formula., ..., evaluate = TRUE) { # nolint
  call <- object$call %||% refuse("The fit does not record a call that can be repeated.")
  if (!missing(formula.)) {
    call$formula <- as.call(as.list(stats::update(formula.detpick_variables(object), formula.)))
  }
  changes <- match.call(expand.dots = FALSE)$...
  if (!all(nzchar(rlang::names2(changes)))) refuse("Give the arguments to change by name.")
  call <- as.call(utils::modifyList(as.list(call), as.list(changes), keep.null = TRUE))
  if (check_flag(evaluate)) eval(call, parent.frame()) else call
}
