# Runs the core for pick_variables(), and names what it returns.

#' `pick_variables()` on rows
#' @param input A list from `regression_input()`.
#' @param options A list from `selection_options()`.
#' @param control A started [pick_control()] list.
#' @return The result's fields.
#' @noRd
fit_variables <- function(input, options, control) {
  encoding <- input$encoding
  roles <- term_roles(encoding, options)
  widest <- max(tabulate(encoding$assign))
  check_size(widest, widest, "The correlations within the widest term")
  outcome <- read_outcome(input, options$family)
  gaussian <- outcome$family == "gaussian"
  offset <- input$offset %||% 0
  # As in lm(), a row of weight 0 gets a fitted value and has no say.
  counted <- if (any(input$weights == 0)) which(input$weights > 0)
  used <- function(values) if (is.null(counted)) values else values[counted]
  x <- if (is.null(counted)) input$matrix else slice_table(input$matrix, counted)
  y <- used(if (gaussian && !is.null(input$offset)) outcome$y - offset else outcome$y)
  weights <- used(input$weights)
  check_enough_rows(length(y), length(roles$covariates))
  centring <- centre_interactions(x, encoding$assign, roles, weights)
  core <- call_core(
    core_pick_variables, centring$matrix, y,
    core_outcome(outcome, options$errors, y, weights, if (!gaussian) used(input$offset)),
    roles$assign, roles$covariates, core_options(options, roles, length(y)),
    control = control, random = TRUE
  )
  fit <- posterior_fields(core, encoding, roles, options, length(y), centring)

  link <- linear_predictor(input$matrix, fit$coefficients, encoding$assign) + offset
  distribution <- distributions[[core$distribution + 1]]
  if (distribution == "t") {
    residuals <- used(outcome$y - link)
    moved <- move_to_mean(fit, used(link - offset), residuals, weights)
    fit[c("coefficients", "draws")] <- moved
    link <- linear_predictor(input$matrix, fit$coefficients, encoding$assign) + offset
    positions <- used(input$rows %||% seq_along(link))
    fit$outliers <- positions[outlying_rows(residuals * sqrt(weights %||% 1), fit$sigma)]
    fit$df <- if (is.nan(core$shape)) NA_real_ else core$shape
  }
  if (distribution == "negative binomial") fit$theta <- core$shape
  if (!gaussian) fit$sigma <- NA_real_
  fitted <- inverse_link(outcome, link)
  c(fit, list(
    family = outcome$family, errors = if (is.null(c(fit$df, fit$theta))) "normal" else "t",
    levels = outcome$levels, fitted = fitted, residuals = outcome$y - fitted,
    link = if (!gaussian) link, weights = input$weights, offset = input$given_offset
  ), input_fields(input))
}

#' The options as the core reads them
#' @inheritParams fit_variables
#' @param roles A list from `term_roles()`.
#' @param n A count of rows.
#' @noRd
core_options <- function(options, roles, n) {
  options$scale <- options$scale * slab_unit(options, n)
  c(options, list(odds = roles$odds, margins = as.list(roles$margins)))
}

#' The core's g for a `slab_scale` of 1. Its columns have unit length, and v1's unit variance.
#' @inheritParams core_options
#' @noRd
slab_unit <- function(options, n) if (options$zellner) 1 else n - 1

#' The fields of a result that do not need the rows
#' @param core The list from `core_pick_variables()` or `core_pick_variants()`.
#' @param encoding The model matrix's encoding.
#' @inheritParams core_options
#' @param centring An optional list from `centre_interactions()`.
#' @noRd
posterior_fields <- function(core, encoding, roles, options, n, centring = NULL) {
  labels <- encoding$labels
  assign <- encoding$assign
  heads <- core$columns$heads
  check_candidates(core$columns, encoding$columns, length(roles$always) > 0)
  if (is.null(core$inclusion)) {
    refuse(c(
      "At most 22 terms can be enumerated, but there are {length(heads)}.",
      i = "Use {.code method = \"chains\"}."
    ), "detpick_too_large")
  }
  notify_constant(
    labels[-c(roles$always, roles$excluded, assign[heads])], length(roles$always) > 0
  )
  by_term <- function(values, fixed_value) {
    out <- stats::setNames(numeric(length(labels)), labels)
    replace(replace(out, assign[heads], pmin(values[heads], 1)), roles$always, fixed_value)
  }
  pip <- by_term(core$inclusion, 1)
  slopes <- replace(core$mean$slopes, roles$covariates, core$mean$fixed[-1])
  draws <- gather_draws(core$draws, roles$covariates)
  if (length(centring$column) > 0) {
    draws <- restore_margins(draws, centring)
    entries <- list(draw = rep(1, length(slopes)), column = seq_along(slopes), value = slopes)
    slopes <- restore_margins(entries, centring)$value
  }
  first_copy <- replace(seq_along(labels), assign[heads], assign[core$first_copy[heads]])
  fields <- list(
    pip = pip, pip_error = by_term(core$error, 0), selected = labels[pip > 0.5],
    always = labels[roles$always],
    coefficients = name_coefficients(core$mean$fixed[[1]], slopes, encoding),
    sigma = stats::median(draws$sigma), slab = options$slab,
    slab_scale = core$scales[[which.max(cumsum(core$by_level) >= 0.5)]] / slab_unit(options, n),
    slab_adapted = options$scale == 0, draws = draws,
    plausible = list(
      terms = assign[core$plausible], correlations = core$correlations, first_copy = first_copy
    ),
    encoding = encoding
  )
  c(fields, model_tables(core, labels, assign), chain_report(core))
}

#' Coefficients as one named vector, with the intercept first
#' @param intercept A number.
#' @param slopes A numeric vector, with a value for each column of the model matrix.
#' @inheritParams posterior_fields
#' @noRd
name_coefficients <- function(intercept, slopes, encoding) {
  c("(Intercept)" = intercept, stats::setNames(slopes, encoding$columns)[encoding$assign > 0])
}

#' Posterior draws: each one's `intercept` and `sigma`, and the `draw`, `column` and `value` of each
#' coefficient that is not zero
#' @param draws The core's list of draws.
#' @param covariates An integer vector, the columns of `always`.
#' @noRd
gather_draws <- function(draws, covariates) {
  count <- length(draws$sigma)
  list(
    intercept = draws$fixed[, 1], sigma = draws$sigma,
    draw = c(draws$draw, rep(seq_len(count), length(covariates))),
    column = c(draws$column, rep(covariates, each = count)),
    value = c(draws$value, draws$fixed[, -1])
  )
}

#' The best models and the ensemble's members, with their probabilities
#' @param core The list from `core_pick_variables()`.
#' @param labels,assign The encoding's term labels, and each column's term.
#' @noRd
model_tables <- function(core, labels, assign) {
  log_total <- core$log_total
  if (!core$enumerated) {
    # The listed models' total score, over their share of the draws, estimates the total of all.
    scores <- core$models$scores
    visits <- sum(core$models$visits)
    listed <- max(scores) + log(sum(exp(scores - max(scores))))
    known <- visits >= 40 && core$sweeps >= 10
    log_total <- if (known) listed - log(visits / length(core$draws$sigma)) else NA_real_
  }
  lapply(core[c("models", "members")], function(models) {
    terms <- lapply(models$heads, function(heads) assign[heads])
    model_table(terms, labels, models$scores, probability = pmin(exp(models$scores - log_total), 1))
  })
}

#' How the probabilities were computed, with a warning if the chains disagree
#' @param core The list from `core_pick_variables()`.
#' @noRd
chain_report <- function(core) {
  error <- max(core$error)
  converged <- core$enumerated || (!core$timed_out && error <= core$tolerance)
  stopped <- if (converged) "converged" else if (core$timed_out) "time_limit" else "searched"
  if (core$enumerated) stopped <- "optimal"
  if (error > 0.05) {
    caution(c(
      "The chains disagree: a probability has a Monte Carlo error of {signif(error, 2)}.",
      i = "Raise {.arg {if (core$timed_out) 'time_limit' else 'effort'}} in {.fn pick_control}."
    ), "detpick_not_converged")
  }
  list(
    method = if (core$enumerated) "enumeration" else "chains", sweeps = core$sweeps,
    converged = converged, stopped = stopped
  )
}
