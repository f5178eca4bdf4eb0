#' Choose variables for a linear regression
#'
#' With correlated predictors, many models fit about equally well. `pick_variables()` finds a
#' diverse ensemble of the best ones, gives each variable its posterior probability of being in the
#' model, and averages coefficients and predictions over models. It needs no tuning.
#'
#' @section The model:
#' The response is linear in the included terms, with normal errors. The intercept, the terms in
#' `always` and \eqn{\log \sigma} have flat priors. Every other term is left out or has a normal
#' prior, the slab. Terms are included at a rate that has a beta prior.
#'
#' * `slab = "independent"`: a coefficient has variance \eqn{\sigma^2 v_1}, on columns scaled to a
#'   standard deviation of 1 after `always` is projected out. Models have at most
#'   \eqn{\max(n, 64)} columns.
#' * `slab = "g"`: Zellner's prior, with covariance \eqn{g \sigma^2 (X'X)^{-1}}. A model whose
#'   columns are collinear has probability 0.
#'
#' A factor, or any term of several columns, enters or leaves as a whole and counts once toward a
#' model's size. Its columns are made orthogonal first, so its contrasts do not matter. An
#' interaction may enter without its main effects: put those in `always` to prevent that.
#'
#' No fixed scale suits both weak effects and an almost exact fit. By default the result is averaged
#' over a grid of \eqn{g}, or of \eqn{g = (n - 1) v_1}: 16, 32, ..., 1024, and then steps of 4 up to
#' \eqn{\min(2^{40}, 10^{15} / n)}. The prior density of \eqn{\log g} is proportional to
#' \eqn{(1 + g / n)^{-1/2}}.
#'
#' @section The computation:
#' The search adds, drops and swaps terms. It also tries correlated pairs, whose opposite effects
#' can hide each other. The ensemble then maximizes its members' total score plus \eqn{\log \det L},
#' where \eqn{L_{kl} = \exp(-d_{kl} / 4)} and \eqn{d_{kl}} counts the terms in which two members
#' differ.
#'
#' Probabilities come from all models, not from the members alone. With at most 16 terms, or 20 if
#' `slab_scale` is given, every model is enumerated. Otherwise ten Markov chains start from the
#' members. They stop when the largest Monte Carlo standard error is 0.015, or when a budget of work
#' is spent. They go on toward 0.002 while that is cheap, and reach it when `method = "chains"` is
#' asked for with at most 22 terms. `effort` in [pick_control()] multiplies the budget and
#' divides that error by its square root. There is a warning if the error ends above 0.05. Chains
#' cannot report a region that neither they nor the search reached. `time_limit` does not cut an
#' enumeration short, and a model of hundreds of terms can take a few seconds more to score.
#'
#' @param x A numeric matrix or a data frame of predictors, without the response.
#' @param y A numeric vector, the response.
#' @param formula A formula such as `y ~ .`.
#' @param data A data frame with the formula's variables.
#' @param ... Must be empty. Give the options below by name.
#' @param always Terms that are in every model: their names or positions, or a one-sided formula.
#' @param slab `"independent"` or `"g"`: the prior of the included coefficients.
#' @param slab_scale A positive number, \eqn{v_1} or \eqn{g}. `NULL` adapts it to the data.
#' @param size_prior Two positive numbers, the shapes of the beta prior on the inclusion rate.
#'   `NULL` means `c(1, p)` for `p` candidate terms, which expects a small model. `c(1, 1)` makes
#'   all sizes equally likely.
#' @param members A whole number from 1 to 200, the size of the ensemble.
#' @param method How to compute the probabilities: `"auto"`, `"enumerate"` (at most 22 terms) or
#'   `"chains"`.
#' @param na_action `"fail"` refuses rows with missing or infinite values, and `"omit"` skips them.
#' @param control Settings from [pick_control()].
#'
#' @return A list of class `detpick_variables`:
#' * `pip`: each term's posterior inclusion probability, named and in input order.
#' * `pip_error`: their Monte Carlo standard errors, which are 0 after enumeration.
#' * `selected`: the names of the terms with a probability above 0.5.
#' * `models`: a data frame of the best models found. `score` is the log of a model's prior
#'   probability times its Bayes factor against the empty model. `weight` is its share among the
#'   rows, and `probability` its share among all models. Chains estimate that, and give `NA` when
#'   they rarely visit these models. `variables` is a list of names, without those in `always`.
#' * `members`: the ensemble's distinct members, in the same form.
#' * `slab_scale`: the value given, or its posterior median. `sigma`: the posterior median of
#'   \eqn{\sigma}.
#' * `method`, `converged` and `stopped`: how the probabilities were computed, whether they reached
#'   their accuracy, and why the work ended.
#'
#' @seealso [credible_sets()], [predict.detpick_variables()], [plot.detpick_variables()], and
#'   `vignette("variable-selection")`.
#' @references Ročková, V., Moran, G. and George, E. (2016). Determinantal regularization for
#'   ensemble variable selection. *AISTATS*, PMLR 51.
#' @examples
#' fit <- pick_variables(mpg ~ ., mtcars)
#' fit
#' coef(fit)
#'
#' # More columns than rows
#' set.seed(1)
#' x <- matrix(rnorm(80 * 500), 80)
#' y <- 2 * x[, 7] - x[, 300] + rnorm(80)
#' pick_variables(x, y)$selected
#' @export
pick_variables <- function(x, ...) {
  # With `data |> pick_variables(formula = y ~ .)` or named arguments, the formula is not first.
  named <- match("formula", ...names())
  UseMethod("pick_variables", if (!is.na(named)) ...elt(named) else if (!missing(x)) x)
}

#' @rdname pick_variables
#' @export
pick_variables.default <- function(x, y, ..., always = NULL, slab = c("independent", "g"),
                                   slab_scale = NULL, size_prior = NULL, members = 10,
                                   method = c("auto", "enumerate", "chains"), na_action = "fail",
                                   control = pick_control()) {
  check_no_dots(...)
  control <- start_control(control)
  options <- selection_options(slab, slab_scale, size_prior, members, method)
  input <- if (!missing(y) && inherits(y, "formula")) {
    formula_input(y, x, na_action)
  } else {
    regression_input(as_table(x), y, na_action = na_action)
  }
  fit_variables(input, always, options, control)
}

#' @rdname pick_variables
#' @export
pick_variables.formula <- function(formula, data = NULL, ..., always = NULL,
                                   slab = c("independent", "g"), slab_scale = NULL,
                                   size_prior = NULL, members = 10,
                                   method = c("auto", "enumerate", "chains"), na_action = "fail",
                                   control = pick_control()) {
  check_no_dots(...)
  control <- start_control(control)
  options <- selection_options(slab, slab_scale, size_prior, members, method)
  fit_variables(formula_input(formula, data, na_action), always, options, control)
}

#' `regression_input()` for a formula and its data
#' @inheritParams pick_variables
#' @noRd
formula_input <- function(formula, data, na_action) {
  if (!inherits(formula, "formula")) {
    refuse("{.arg formula} must be a formula, not {describe_value(formula)}.")
  }
  parts <- split_formula(formula, data)
  only <- if (is.name(formula[[3]])) parts$x[[as.character(formula[[3]])]]
  if (NCOL(only) > 1) {
    refuse(c(
      "The matrix {.field {as.character(formula[[3]])}} would enter or leave as a whole.",
      i = "To choose among its columns, use {.code pick_variables(x, y)}."
    ))
  }
  regression_input(parts$x, parts$y, parts$model, na_action, parts$response, "data")
}

#' Check the options, and put them as the core reads them. A scale of 0 is adapted.
#' @inheritParams pick_variables
#' @noRd
selection_options <- function(slab, slab_scale, size_prior, members, method) {
  slab <- check_choice(slab, c("independent", "g"))
  method <- check_choice(method, c("auto", "enumerate", "chains"))
  if (!is.null(slab_scale)) slab_scale <- check_number(slab_scale, 1e-12, 1e12)
  most_enumerated <- c(auto = if (is.null(slab_scale)) 16 else 20, enumerate = 22, chains = 0)
  c(size_shapes(size_prior), list(
    slab = slab, zellner = slab == "g", scale = slab_scale %||% 0, members = check_members(members),
    most_enumerated = most_enumerated[[method]],
    most_terms = if (method == "enumerate") most_enumerated[[method]] else Inf
  ))
}

#' Check the beta prior's shapes. A `shape_out` of 0 stands for the number of terms.
#' @param size_prior The value given.
#' @noRd
size_shapes <- function(size_prior) {
  valid <- is.numeric(size_prior) && length(size_prior) == 2 &&
    all(!is.na(size_prior) & size_prior >= 1e-12 & size_prior <= 1e12)
  if (!is.null(size_prior) && !valid) {
    refuse("{.arg size_prior} must be two positive numbers, each from 1e-12 to 1e12.")
  }
  list(shape_in = size_prior[1] %||% 1, shape_out = size_prior[2] %||% 0)
}

#' Check the size of an ensemble
#' @param members The value given.
#' @noRd
check_members <- function(members) {
  members <- check_count(members)
  if (members > 200) refuse("{.arg members} must be at most 200, not {members}.")
  members
}

#' The positions among `labels` of the terms in `always`
#' @param always The value given.
#' @param labels A character vector of term labels.
#' @noRd
always_terms <- function(always, labels) {
  if (inherits(always, "formula")) {
    always <- attr(stats::terms(always, allowDotAsName = TRUE), "term.labels")
  }
  if (is.null(always) || (is.numeric(always) && all(always %in% seq_along(labels)))) {
    return(unique(as.integer(always)))
  }
  if (!is.character(always)) {
    refuse("{.arg always} must hold names, or positions from 1 to {length(labels)}.")
  }
  unquote <- function(names) gsub("[`\\\\]", "", names)
  found <- match(always, labels)
  found[is.na(found)] <- match(unquote(always[is.na(found)]), unquote(labels))
  if (anyNA(found)) {
    refuse(c(
      "{.arg always} names {.field {always[is.na(found)]}}, which {?is/are} not in the model.",
      i = "Its terms are {first_few(labels, 10)}."
    ))
  }
  unique(found)
}

#' Run the core, and name what it returns
#' @param input A list from `regression_input()`.
#' @param always The value given.
#' @param options A list from `selection_options()`.
#' @param control A started [pick_control()] list.
#' @noRd
fit_variables <- function(input, always, options, control) {
  labels <- input$encoding$labels
  assign <- input$encoding$assign
  always <- always_terms(always, labels)
  widest <- max(tabulate(assign))
  check_size(widest, widest, "The correlations within the widest term")
  covariates <- which(assign %in% always)
  check_enough_rows(length(input$y), length(covariates))
  # The core's columns have unit length, where v1 refers to a standard deviation of 1.
  per_unit <- if (options$zellner) 1 else length(input$y) - 1
  options$scale <- options$scale * per_unit
  core <- call_core(
    core_pick_variables, input$matrix, input$y, replace(assign, covariates, 0L), covariates,
    options,
    control = control, random = TRUE
  )
  heads <- core$columns$heads
  check_candidates(core$columns, input$encoding$columns, length(always) > 0)
  if (length(heads) > options$most_terms) {
    refuse(c(
      "At most {options$most_terms} terms can be enumerated, but there are {length(heads)}.",
      i = "Use {.code method = \"chains\"}."
    ), "detpick_too_large")
  }
  notify_constant(labels[-c(always, assign[heads])], length(always) > 0)
  by_term <- function(values, fixed_value) {
    out <- stats::setNames(numeric(length(labels)), labels)
    replace(replace(out, assign[heads], pmin(values[heads], 1)), always, fixed_value)
  }
  pip <- by_term(core$inclusion, 1)
  coefficients <- name_coefficients(core$mean, input$encoding, covariates)
  fitted <- linear_predictor(input$matrix, coefficients, assign, control)
  fields <- list(
    pip = pip, pip_error = by_term(core$error, 0), selected = labels[pip > 0.5],
    always = labels[always], coefficients = coefficients,
    fitted = fitted, residuals = input$y - fitted, sigma = stats::median(core$draws$sigma),
    slab = options$slab,
    slab_scale = core$scales[[which.max(cumsum(core$by_level) >= 0.5)]] / per_unit,
    slab_adapted = options$scale == 0, draws = gather_draws(core$draws, covariates),
    plausible = list(terms = assign[core$plausible], correlations = core$correlations),
    n = input$n, rows = input$rows, encoding = input$encoding
  )
  new_result(
    c(fields, model_tables(core, labels, assign), chain_report(core)),
    c("detpick_variables", "detpick_regression")
  )
}

#' The core's coefficients as one named vector, with the intercept first
#' @param fit A list of the `fixed` coefficients and each column's `slopes`.
#' @param encoding The model matrix's encoding.
#' @param covariates An integer vector, the columns of `always`.
#' @noRd
name_coefficients <- function(fit, encoding, covariates = integer()) {
  slopes <- stats::setNames(replace(fit$slopes, covariates, fit$fixed[-1]), encoding$columns)
  c("(Intercept)" = fit$fixed[[1]], slopes[encoding$assign > 0])
}

#' Posterior draws: each one's `intercept` and `sigma`, and the `draw`, `column` and `value` of each
#' coefficient that is not zero
#' @param draws The core's list of draws.
#' @inheritParams name_coefficients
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
  stopped <- if (converged) "converged" else if (core$timed_out) "time limit" else "budget"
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
