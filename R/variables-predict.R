#' Coefficients and predictions averaged over models
#'
#' @description
#' Coefficients are posterior means over every model, in the data's own units. A term that is
#' probably absent has a coefficient near 0. The methods work as those of [lm()] and [glm()] do.
#'
#' Intervals are quantiles of 2,000 to 4,000 posterior draws that are stored in the fit, so they
#' include the uncertainty about which variables matter. At `level = 0.95` an end has a sampling
#' error of about 2% of the interval's width. The default prior expects few effects, so an interval
#' for the mean is somewhat too narrow when there are real effects too small to detect. With t
#' errors, a prediction interval takes its shape from the residuals, so it follows their skew.
#'
#' A fit keeps the columns that it used if they have at most 500,000 values. A larger one needs
#' `newdata` for intervals, and `augment()` gives its predictors only if it is given `data`. A fit
#' to [summary_statistics()] has no fitted values, and with `beta` and `se` it predicts a score
#' whose intercept is 0.
#'
#' @param object,x A result of [pick_variables()]. Those of [drevs()], [npvs()] and [emvs()] have
#'   these methods too, without intervals.
#' @param newdata A data frame or matrix with the predictors. Columns are matched by name where both
#'   sides have names, and factors keep the levels that they had in the fit. The default is the rows
#'   of the fit.
#' @param ... For `update()`, the arguments to change. Otherwise it must be empty.
#' @param type,type.predict `"link"` for the linear predictor, or `"response"` for the probability
#'   or mean count that it gives. They are the same for a Gaussian response. `"terms"` gives each
#'   term's part of the linear predictor, centred. Residuals have only the type `"response"`.
#' @param interval `"none"`, `"confidence"` for the mean response, or `"prediction"` for a new
#'   observation. For a binary response or counts, `"prediction"` is on the response's scale.
#' @param level,conf.level A number between 0 and 1, the interval's probability.
#' @param weights,offset Numeric vectors for the rows of `newdata`: their weights in a Gaussian
#'   prediction interval, 1 by default, and their offsets if the fit was given `offset`.
#' @param parm Names or positions of coefficients. The default is all of them.
#' @param conf.int A flag: add the coefficients' intervals?
#' @param data The table that the model was fitted to.
#' @param formula. Changes to the formula, as for [update.formula()].
#' @param evaluate A flag: fit the model, or only return the call?
#' @return
#' * `coef()`: a named vector, with the intercept first. `confint()`: a matrix of intervals.
#' * `fitted()` and `residuals()`: one value for each row used, on the response's scale. After
#'   `na_action = "omit"`, they are named by the rows' positions in the input.
#' * `nobs()`: the number of rows used. `sigma()`: the fit's `sigma`.
#' * `predict()`: a vector, or with an interval a matrix with columns `fit`, `lwr` and `upr`.
#' * `tidy()`: a data frame with one row for each coefficient: `term`, `estimate`, `std.error` (the
#'   posterior standard deviation) and `pip`.
#' * `glance()`: a data frame of one row that describes the fit.
#' * `augment()`: the table with `.fitted`; with `.resid`, on the response's scale, if it has the
#'   response; and with `.lower` and `.upper` for an interval. Omitted rows of `data` get `NA`.
#' @examples
#' fit <- pick_variables(Fertility ~ ., swiss)
#' predict(fit, swiss[1:3, ], interval = "prediction")
#' confint(fit)
#' glance(fit)
#' head(augment(fit))
#' update(fit, . ~ . - Education)
#'
#' gearbox <- pick_variables(am ~ wt + hp + qsec, mtcars)
#' predict(gearbox, mtcars[1:3, ], type = "response", interval = "confidence")
#' @export
predict.detpick_variables <- function(object, newdata = NULL, ...,
                                      type = c("link", "response", "terms"),
                                      interval = c("none", "confidence", "prediction"),
                                      level = 0.95, weights = NULL, offset = NULL) {
  check_no_dots(...)
  type <- check_choice(type, c("link", "response", "terms"))
  interval <- check_choice(interval, c("none", "confidence", "prediction"))
  level <- check_number(level, 0, 1, exclusive = TRUE)
  if (interval != "none" && any(type == "terms", is.null(object$draws))) {
    refuse("Intervals need a fit of {.fn pick_variables}, and a {.arg type} other than \"terms\".")
  }
  if (type == "terms") {
    return(predict_terms(object, newdata))
  }
  if (is.null(newdata)) {
    if (interval == "none") {
      return(fitted_on_scale(object, type))
    }
    newdata <- kept_rows(object, "An interval needs `newdata`.")
    weights <- weights %||% object$weights
    offset <- offset %||% object$offset
  }
  rows <- encode_new_rows(object, newdata, offset)
  link <- linear_predictor(rows$matrix, object$coefficients, object$encoding$assign) + rows$offset
  if (interval == "none") {
    return(on_scale(object, link, type))
  }
  shares <- (1 + c(-1, 1) * level) / 2
  values <- switch(interval,
    confidence = on_scale(object, cbind(link, link_quantiles(object, rows, shares)), type),
    prediction = prediction_interval(object, rows, link, shares, weights)
  )
  structure(values, dimnames = list(NULL, c("fit", "lwr", "upr")))
}

#' @export
predict.detpick_modes <- predict.detpick_variables

#' Values of the linear predictor, on the scale that `type` names
#' @inheritParams kept_rows
#' @param link A numeric vector or matrix.
#' @param type A string, "link" or "response".
#' @noRd
on_scale <- function(fit, link, type) if (type == "response") inverse_link(fit, link) else link

#' @rdname on_scale
#' @noRd
fitted_on_scale <- function(fit, type) {
  named_rows(fit, if (type == "link") fit$link %||% fit$fitted else fit$fitted)
}

#' The mean response, with the quantiles of a new one
#' @inheritParams link_quantiles
#' @inheritParams on_scale
#' @param weights The new rows' weights as given, or `NULL`.
#' @noRd
prediction_interval <- function(fit, rows, link, shares, weights) {
  if (!is.null(fit$link)) {
    return(cbind(inverse_link(fit, link), count_quantiles(fit, rows, shares)))
  }
  weights <- check_weights(weights %||% 1)
  if (length(weights) != 1) absent_rows(weights, length(link), "`weights`", "never")
  cbind(link, link_quantiles(fit, rows, shares, 1 / sqrt(weights)))
}

#' The rows that a fit kept, or an error
#' @param fit A result.
#' @param need A string, the error's first line.
#' @noRd
kept_rows <- function(fit, need) {
  fit[["data"]] %||% refuse(c("{need}", i = "This fit does not keep its predictors."))
}

#' The model matrix and the offset of new rows
#' @inheritParams kept_rows
#' @inheritParams predict.detpick_variables
#' @noRd
encode_new_rows <- function(fit, newdata, offset) {
  if (isTRUE(fit$summaries$standardized)) {
    refuse(c(
      "A fit to z scores does not know the variants' units, so it cannot predict.",
      i = "Give {.arg beta} and {.arg se} to {.fn summary_statistics}."
    ))
  }
  if (is.null(offset) != is.null(fit$offset)) {
    refuse("Give {.arg offset} if the fit was given one, and only then.")
  }
  rows <- encode_table(fit$encoding, newdata, "never", "newdata", in_place = TRUE)
  if (!is.null(offset)) {
    rows$offset <- check_offset(offset)
    if (length(offset) == 1) rows$offset <- rep(rows$offset, nrow(rows$matrix))
    absent_rows(rows$offset, nrow(rows$matrix), "`offset`", "never")
  }
  list(matrix = rows$matrix, offset = rows$offset %||% 0)
}

#' Each term's part of the linear predictor, centred on the rows of the fit
#' @inheritParams encode_new_rows
#' @noRd
predict_terms <- function(fit, newdata) {
  assign <- fit$encoding$assign
  parts <- function(x) {
    x <- encode_rows(fit$encoding, x, "newdata")[, assign > 0, drop = FALSE]
    unname(t(rowsum(t(x) * fit$coefficients[-1], assign[assign > 0])))
  }
  own <- parts(kept_rows(fit, "Terms are centred on the rows of the fit."))
  centres <- colMeans(own)
  structure(
    sweep(if (is.null(newdata)) own else parts(newdata), 2, centres),
    dimnames = list(NULL, fit$encoding$labels), constant = fit$coefficients[[1]] + sum(centres)
  )
}

#' Posterior quantiles of the linear predictor, with a column for each share
#' @inheritParams kept_rows
#' @param rows A list from `encode_new_rows()`.
#' @param shares An increasing numeric vector of probabilities.
#' @param spreads A numeric vector: the multiple of a new error that each row gets.
#' @noRd
link_quantiles <- function(fit, rows, shares, spreads = 0) {
  chances <- even_shares(length(fit$draws$sigma))
  errors <- fit$draws$sigma * stats::qnorm(chances)
  if (!is.null(fit$df) && any(spreads > 0)) {
    # A new response lies around the errors' centre, wherever their mean is.
    fit$draws$intercept <- fit$draws$intercept - fit$draws$mean_noise
    weights <- fit$weights %||% 1
    standardized <- (fit$residuals * sqrt(weights))[weights > 0]
    errors <- stats::quantile(standardized, chances, names = FALSE, type = 6)
  }
  # A row of weight 0 has no bounds.
  spreads <- rep_len(pmin(spreads, 1e100), nrow(rows$matrix))
  call_core(core_draw_quantiles, rows$matrix, fit$draws, errors, spreads, shares) + rows$offset
}

#' Quantiles of a new count or binary response
#' @inheritParams link_quantiles
#' @noRd
count_quantiles <- function(fit, rows, shares) {
  # The response's distribution is a mixture over its mean, which twelve quantiles stand for.
  nodes <- seq(-2.75, 2.75, 0.5)
  means <- inverse_link(fit, link_quantiles(fit, rows, stats::pnorm(nodes)))
  weights <- prop.table(stats::dnorm(nodes))
  if (fit$family == "binomial") {
    return(outer(1 - drop(means %*% weights), shares, "<") + 0)
  }
  size <- fit$theta %||% Inf
  means <- pmin(means, 1e12)
  do.call(cbind, lapply(shares, function(share) {
    low <- stats::qnbinom(share, size, mu = means[, 1])
    high <- stats::qnbinom(share, size, mu = means[, length(nodes)])
    while (any(low < high)) {
      middle <- (low + high) %/% 2
      below <- matrix(stats::pnbinom(middle, size, mu = means), length(low)) %*% weights < share
      low[below] <- pmin(middle + 1, high)[below]
      high[!below] <- middle[!below]
    }
    low
  }))
}

#' A model matrix times coefficients whose first is the intercept
#' @param x A model matrix or a data frame of its columns, with or without the intercept's.
#' @param coefficients A numeric vector.
#' @param assign An integer vector, each column's term.
#' @noRd
linear_predictor <- function(x, coefficients, assign) {
  slopes <- replace(numeric(length(assign)), assign > 0, coefficients[-1])
  coefficients[[1]] + call_core(core_linear_predictor, x, slopes)
}
