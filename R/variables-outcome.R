# The response and its distribution.

# In the order of the core's `Distribution`.
distributions <- c("normal", "t", "binomial", "poisson", "negative binomial")

#' The name of a family that `pick_variables()` supports, or `NULL` if none was given
#' @param family The value given: a family, its function or its name.
#' @noRd
check_family_name <- function(family) {
  links <- c(gaussian = "identity", binomial = "logit", poisson = "log")
  if (is.null(family) || (rlang::is_string(family) && family %in% names(links))) {
    return(family)
  }
  if (is.function(family)) family <- tryCatch(family(), error = function(cause) family)
  known <- inherits(family, "family")
  if (!known || !identical(unname(links[family$family]), family$link)) {
    if (known) family <- paste(family$family, "with the", family$link, "link")
    refuse(c(
      "{.arg family} must be {.code gaussian()}, {.code binomial()} or {.code poisson()} with its
       default link, not {if (known) family else describe_value(family)}.",
      i = "{.code poisson()} allows for overdispersion, and {.code gaussian()} for heavy tails."
    ))
  }
  family$family
}

#' Check that a response is one plain vector
#' @param y The value given.
#' @param n A count, the number of rows.
#' @param label A string, what to call it.
#' @return Numbers, durations, or a vector of categories.
#' @noRd
check_response <- function(y, n, label = "y") {
  if (missing(y)) refuse("{.arg y} is missing. It must be a vector, the response.")
  if (is.data.frame(y) && ncol(y) == 1) y <- y[[1]]
  if (inherits(y, "Surv")) {
    refuse("The response {.field {label}} holds survival times, which are not supported.")
  }
  if (any(!is.atomic(y), is.null(y), NCOL(y) != 1, inherits(y, c("Date", "POSIXt")))) {
    refuse(c(
      "The response {.field {label}} must be one vector of numbers or of two categories, not
       {describe_value(y)}.",
      i = if (NCOL(y) == 2) {
        "For successes and failures, give the share of successes, with the trials as {.arg weights}
         and {.code family = binomial()}."
      }
    ))
  }
  y <- plain_column(y, label)
  if (length(y) != n) {
    refuse("The response {.field {label}} has {length(y)} value{?s}, but there are {n} rows.")
  }
  dim(y) <- NULL
  y
}

#' A response as doubles, for a method that has normal errors
#' @param y A vector from `check_response()`.
#' @inheritParams check_response
#' @noRd
numeric_response <- function(y, label = "y") {
  if (is_categorical(y)) {
    refuse(c(
      "The response {.field {label}} must be numeric, not {class(y)[[1]]}.",
      i = "{.fn pick_variables} takes two categories, with {.code family = NULL}."
    ), "detpick_categorical_response")
  }
  as.double(y)
}

#' Settle a response's family, and put it as numbers
#' @param input A list from `regression_input()`.
#' @param family A string from `check_family_name()`, or `NULL`.
#' @return A list: `family`, `y`, and for a binary response its two `levels`, the event last.
#' @noRd
read_outcome <- function(input, family) {
  y <- input$y
  label <- input$response
  if (is.character(y) || is.factor(y)) check_labels(y, label, FALSE)
  # Most responses show a third value at once.
  levels <- if (is_categorical(y) || length(unique(utils::head(y, 50))) <= 2) sort(unique(y))
  family <- family %||% if (length(levels) == 2 || is_categorical(y)) "binomial" else "gaussian"
  if (family == "binomial") {
    return(c(list(family = family), binary_outcome(input, levels)))
  }
  y <- numeric_response(y, label)
  if (family == "poisson") check_outcome(y >= 0 & is_integral(y), input, "whole numbers from 0 up")
  list(family = family, y = y, binary = length(levels) == 2)
}

#' A binomial response as `y`, from 0 to 1, with its `levels` if it has two
#' @inheritParams read_outcome
#' @param levels The response's sorted values, or `NULL` if they are over two numbers.
#' @noRd
binary_outcome <- function(input, levels) {
  y <- input$y
  if (is_categorical(y) && length(levels) > 2) {
    refuse(c(
      "The response {.field {input$response}} has {length(levels)} categories, and at most two
       are supported.",
      i = "They are {first_few(levels)}. Compare one with the rest, or keep the rows of two."
    ), "detpick_categorical_response")
  }
  shares <- !is.null(input$weights) && is.numeric(y) && all(y >= 0 & y <= 1)
  if (length(levels) %in% 1:2 && !shares) {
    return(list(y = as.double(y != levels[[1]]), levels = as.vector(levels)))
  }
  y <- as.double(y)
  check_outcome(
    y %in% 0:1 | (y > 0 & y < 1 & is_integral(y * (input$weights %||% 1))), input,
    "two values, or shares of the trials in `weights`"
  )
  list(y = y)
}

#' Are these whole numbers, up to rounding?
#' @param x A numeric vector.
#' @noRd
is_integral <- function(x) abs(x - round(x)) < 1e-3

#' Refuse a response that its family cannot have
#' @param valid A logical vector, one for each row used.
#' @inheritParams read_outcome
#' @param needed A string, what the family takes.
#' @noRd
check_outcome <- function(valid, input, needed) {
  if (all(valid)) {
    return(invisible())
  }
  first <- which.min(valid)
  row <- input$rows[first] %||% first
  refuse(
    "For this {.arg family} the response {.field {input$response}} must hold {needed}, but row
     {row} has {format(input$y[[first]])}.",
    rows = row
  )
}

#' The outcome as the core reads it
#' @param outcome A list from `read_outcome()`.
#' @param errors A string: "auto", "normal" or "t".
#' @param y A numeric vector, the response less any offset that is not passed on.
#' @param weights,offset Numeric vectors or `NULL`.
#' @noRd
core_outcome <- function(outcome, errors, y, weights, offset) {
  if (outcome$family == "binomial" && errors == "t") {
    refuse("A binary response has no tails to model. Leave {.arg errors} out.")
  }
  two_valued <- outcome$family == "gaussian" && outcome$binary
  plain <- errors == "normal" || (errors == "auto" && two_valued)
  distribution <- switch(outcome$family,
    gaussian = if (plain) "normal" else "t",
    binomial = "binomial",
    poisson = if (plain) "poisson" else "negative binomial"
  )
  list(
    distribution = match(distribution, distributions) - 1L,
    tested = errors == "auto" && distribution %in% c("t", "negative binomial"),
    weights = weights, offset = offset,
    tied = if (distribution == "t") tied_share(y) else 0
  )
}

#' About what share of the rows have the commonest value, beyond the first of them
#' @param y A numeric vector.
#' @noRd
tied_share <- function(y) {
  y <- y[spread_rows(length(y), 2000)]
  (max(tabulate(match(y, y))) - 1) / length(y)
}

#' From the linear predictor to the mean response
#' @param fit A result, or a list with its `family`.
#' @param link A numeric vector or matrix.
#' @noRd
inverse_link <- function(fit, link) {
  switch(fit$family %||% "gaussian",
    gaussian = link,
    binomial = stats::plogis(link),
    poisson = exp(link)
  )
}

#' Move a fit from the centre of t errors to their mean
#'
#' Skewed errors move the intercept. If their spread grows with the fitted value, as it does for
#' prices and concentrations, they also stretch the slopes. Each move is shrunk by its standard
#' error, so that a wild value or two do not change every prediction.
#' @param fit A list from `posterior_fields()`.
#' @param fitted,residuals Numeric vectors. `fitted` has no offset.
#' @param weights A numeric vector or `NULL`.
#' @return A list of the new `coefficients` and `draws`.
#' @noRd
move_to_mean <- function(fit, fitted, residuals, weights) {
  weights <- prop.table(weights %||% rep(1, length(residuals)))
  draws <- fit$draws
  noise <- stats::qnorm(even_shares(length(draws$sigma)))
  shrunk <- function(move, error) move * max(0, 1 - (error / move)^4, na.rm = TRUE)
  shift <- sum(weights * residuals)
  error <- norm(cbind(weights * (residuals - shift)), "F")

  centre <- sum(weights * fitted)
  spread <- centred_length(fitted, weights)
  scores <- (fitted - centre) / spread
  slope <- sum(weights * scores * residuals)
  # This is the jackknife's standard error, which a wild row with a high leverage cannot hide from.
  left_out <- (residuals - shift - slope * scores) / (1 - weights * (1 + scores^2))
  slope_error <- norm(cbind(weights * scores * left_out), "F")
  stretch <- if (any(fit$pip > 0.5)) shrunk(slope, 2 * slope_error) / spread else 0
  if (!is.finite(stretch)) stretch <- 0
  stretches <- 1 + stretch + if (stretch != 0) rev(noise) * slope_error / spread else 0 * noise

  # The draws vary as the centre does already.
  known <- draws$sigma[[1]] / sqrt(length(residuals)) / error
  draws$mean_noise <- error * sqrt(max(0, 1 - known^2, na.rm = TRUE)) * noise
  shift <- shrunk(shift, 1.5 * error)
  draws$intercept <- draws$intercept + (stretches - 1) * (draws$intercept - centre) + shift +
    draws$mean_noise
  draws$value <- draws$value * stretches[draws$draw]
  coefficients <- (1 + stretch) * fit$coefficients
  coefficients[[1]] <- coefficients[[1]] - stretch * centre + shift
  list(coefficients = coefficients, draws = draws)
}

#' Evenly spread probabilities, in an order that is unrelated to the draws' own
#' @param count A count.
#' @noRd
even_shares <- function(count) (rank((seq_len(count) * (sqrt(5) - 1) / 2) %% 1) - 0.5) / count

#' Which residuals would normal errors give in under one data set of twenty? Worst first.
#' @param residuals A numeric vector, with equal variances.
#' @param scale A number, the scale of the t errors.
#' @noRd
outlying_rows <- function(residuals, scale) {
  distances <- abs(residuals - stats::median(residuals))
  scale <- max(stats::mad(residuals), scale)
  far <- which(distances > scale * stats::qnorm(1 - 0.025 / length(residuals)))
  far[order(-distances[far])]
}
