#' The power to detect each term
#'
#' The chance that the usual test of each term, given all the others, rejects at level `alpha`.
#'
#' @param design A result of [pick_design()], or a data frame or matrix with one row per run. A
#'   column `.block` defines blocks or whole plots, and `.subblock` the subplots within them. A
#'   design's `existing` runs count, and its `prior` does not. The rows of a `group` are taken to be
#'   independent.
#' @param model A one-sided formula: the model to be fitted. By default the design's own, or `~ .`.
#' @param ... For `plot()`, arguments of [title()]. Otherwise empty: options are given by name.
#' @param effect A number: the change in the response across a term's range, in units of the error's
#'   standard deviation. In a generalized linear model, the change in the linear predictor.
#' @param alpha A number between 0 and 1, the level of the tests.
#' @param variance_ratio A number, the variance of the block effects over that of the errors, or
#'   `Inf` for fixed blocks. With subblocks, one number for each stratum, outermost first. By
#'   default the design's own. For a data frame the default is 1 if some variable never changes
#'   within a block, as in a split plot, and otherwise `Inf`.
#' @param family A binomial, Poisson, gamma or Gaussian [stats::family()] with one of R's named
#'   links. By default the design's own.
#' @param coefficients A numeric vector, in place of `effect`: the true coefficients, intercept
#'   included, in the units that [pick_design()] used for this design. In a linear model the error's
#'   standard deviation is 1. If neither is given, a design made for guessed coefficients is judged
#'   at that guess. Of [draws][uncertain_coefficients], the one nearest to their mean is used.
#' @param coded A flag: are `coefficients` in coded units, or in those that [lm()] would report? By
#'   default as for the design, and `TRUE` for a table of runs.
#' @param baseline A number: the mean response around which `effect` acts in a generalized linear
#'   model, where any `offset()` is zero. By default that of the design's guess, or else 0.5 for a
#'   binomial and 1 otherwise.
#' @param trials A whole number, the binomial trials in each run.
#' @param dispersion A number: the squared coefficient of variation of a gamma response, or the
#'   variance of a Gaussian one whose link is not the identity.
#' @param simulations A whole number of simulated experiments. [set.seed()] fixes them.
#' @param control A list from [pick_control()]. At the time limit, fewer simulations are used.
#'
#' @section Effects:
#' In coded units each number spans \eqn{[-1, 1]}, after any transformation such as `log()` and
#' before powers and products. The span is that of the region or the candidates if the design was
#' made with `coded = TRUE`, and otherwise that of the runs. Factors get Helmert contrasts with a
#' mean square of one, so two levels are -1 and 1. The components of a mixture stay as they are. In
#' any other model that does not span the constant, a number is only divided by its largest size.
#'
#' | Term | Its range | `effect` means |
#' |---|---|---|
#' | `x`, `x:z`, a factor of two levels | -1 to 1 | a coefficient of `effect / 2` |
#' | `I(x^2)`, with runs at the center | 0 to 1 | a coefficient of `effect` |
#' | A factor of more levels | its levels | two levels differ by `effect` |
#' | An interaction with factors | its cells | two interaction effects differ by `effect` |
#' | `x:z` in a mixture model | 0 to 1/4 | the even blend is `effect` from linear blending |
#'
#' A term with several columns can span `effect` in many ways. The one that is hardest to detect is
#' used, so in a linear model every other has at least this power.
#'
#' @section Linear models:
#' Power comes from the noncentral F distribution, and is exact without blocks, with fixed blocks
#' and in balanced split plots. With random blocks the estimates are those of generalized least
#' squares. A term that differences within blocks can estimate is tested against the error within
#' blocks, and any other against the error between blocks. Subblocks add a stratum between the two.
#' In an unbalanced design this is an approximation, since the analysis must estimate the variance
#' ratio. With blocks of two or three runs, tests with Satterthwaite's degrees of freedom can have
#' more power than is shown.
#'
#' @section Generalized linear models:
#' Responses are simulated, and each term gets the test of [drop1()]: the likelihood-ratio test, or
#' the F test where the dispersion is estimated. Unlike Wald's test, it stays valid as a comparison
#' of fits when the responses are separated. With few runs it rejects more often than `alpha`, and
#' `effect = 0` shows how often. `effect` is given to one term at a time, with the others at zero.
#' Blocks must be fixed.
#'
#' @return A data frame with one row per term: `term`, `power`, `effect` (the change across its
#'   range) and `df`. Linear models add `error_df`, and with blocks `stratum`. Simulations add
#'   `std_error`, the Monte Carlo standard error of `power`. A term that cannot be tested has power
#'   `NA`, and a warning says why. `plot()` draws the power of each term.
#' @seealso [design_fit()] makes these tests once the responses are in, and [design_budget()]
#'   compares numbers of runs.
#' @examples
#' grid <- expand.grid(temp = c(20, 30, 40), time = 1:3, catalyst = c("a", "b", "c"))
#' power <- design_power(pick_design(grid, 18, ~ catalyst + temp * time))
#' power
#' plot(power)
#'
#' # Temperature is harder to detect when it is set once per whole plot
#' design_power(
#'   pick_design(grid, 18, ~ catalyst + temp * time, blocks = rep(3, 6), hard_to_change = "temp")
#' )
#'
#' # Ten seeds in each dish, of which about 30% germinate
#' design_power(grid, ~ temp + time, family = binomial(), trials = 10, baseline = 0.3, effect = 1)
#' @export
design_power <- function(design, model = NULL, ..., effect = 2, alpha = 0.05, variance_ratio = NULL,
                         family = NULL, coefficients = NULL, coded = NULL, baseline = NULL,
                         trials = 1, dispersion = 1, simulations = 1000, control = pick_control()) {
  check_no_dots(...)
  control <- start_control(control)
  check_whole_runs(design)
  if (!missing(effect) && !is.null(coefficients)) {
    refuse("Give {.arg effect} or {.arg coefficients}, not both.")
  }
  alpha <- check_number(alpha, 0, 1, exclusive = TRUE)
  experiment <- as_experiment(design, model, variance_ratio)
  response <- response_model(
    response_family(family, experiment), experiment, baseline,
    check_count(trials), check_number(dispersion, 0, exclusive = TRUE)
  )
  predictor <- run_predictor(coefficients, experiment, coded)
  # A design's guess is on the scale of its link, which says nothing about a linear model.
  truth <- if (missing(effect) && !is.null(coefficients %||% response)) predictor
  tests <- term_tests(experiment, needs_error = !isTRUE(response$known_scale))
  tests <- set_effects(tests, experiment$coded, abs(check_number(effect)), truth)
  table <- if (is.null(response)) {
    linear_power(tests, alpha)
  } else {
    response$centre <- baseline_predictor(response$family, baseline, predictor)
    simulated_power(tests, response, truth, alpha, check_count(simulations), control)
  }
  columns <- c("term", "power", "effect", "df", "std_error")
  if (is.null(response)) columns <- c(columns, "error_df", "stratum")
  table <- new_frame(table[intersect(columns, names(table))])
  structure(table, class = c("detpick_power", "data.frame"), alpha = alpha)
}

#' Power from the noncentral F distribution
#' @param tests A list from `set_effects()`.
#' @param alpha A number, the level.
#' @noRd
linear_power <- function(tests, alpha) {
  table <- tests$table
  at <- which(table$testable)
  df <- table$df[at]
  error_df <- table$error_df[at]
  critical <- stats::qf(alpha, df, error_df, lower.tail = FALSE)
  # pf() does not converge for a noncentrality of millions, where the power is as good as one.
  power <- 1 - stats::pf(critical, df, error_df, ncp = pmin(table$noncentrality[at], 1e6))
  c(table, list(power = replace(rep(NA_real_, length(table$term)), at, power)))
}
