#' Choose variables for a regression
#'
#' With correlated predictors, many models fit about equally well. `pick_variables()` gives each
#' variable its posterior probability of being in the model, lists the best models, and averages
#' coefficients and predictions over them. The response may be continuous, binary or a count, or
#' known only through [summary_statistics()]. It needs no tuning.
#'
#' @section The prior:
#' The intercept, the terms in `always` and \eqn{\log \sigma} have flat priors. Every other term is
#' left out, or its coefficients have a normal prior, the slab.
#'
#' * `slab = "independent"`: a coefficient has variance \eqn{\sigma^2 v_1}, on columns scaled to a
#'   standard deviation of 1 after `always` is projected out. Models have at most
#'   \eqn{\max(n, 64)} columns.
#' * `slab = "g"`: Zellner's prior, with covariance \eqn{g \sigma^2 (X'X)^{-1}}. A model whose
#'   columns are collinear has probability 0.
#'
#' No fixed scale suits both weak effects and an almost exact fit. By default the result is averaged
#' over a grid of \eqn{g}, or of \eqn{g = (n - 1) v_1}: 16, 32, ..., 1024, and then steps of 4 up to
#' \eqn{\min(2^{40}, 10^{15} / n)}. The prior density of \eqn{\log g} is proportional to
#' \eqn{(1 + g / n)^{-1/2}}.
#'
#' Terms are included at a rate that has the beta prior `size_prior`. A model's prior probability is
#' then multiplied by each of its terms' `prior_weights`, over the candidates' mean. A factor, or
#' any term of several columns, enters or leaves as a whole and counts once. Its columns are made
#' orthogonal first, so its contrasts do not matter. With `heredity`, a model that has an
#' interaction without the terms that it contains has probability 0, and an interaction's slab is on
#' what those terms leave of it. Reference levels and origins then do not matter either.
#'
#' @section Outliers:
#' Under normal errors, columns that single out one row can explain its outlier, and are reported as
#' discoveries. `errors = "auto"` uses t errors if the best model's residuals favour them by a log
#' likelihood ratio of 4, which normal data do about once in 500. Their scale and degrees of
#' freedom, from 1 to 30, are fixed at the best model's estimates, and \eqn{\sigma^2} in the slab is
#' one over their Fisher information.
#'
#' No t distribution fits a response that has one value, such as 0, in over 15% of the rows.
#' Residuals are then clipped at \eqn{\sqrt{1.5 \log n}} standard deviations, and taken as normal.
#' For counts, `family = poisson()` is the better model.
#'
#' Coefficients and predictions are of the mean under skewed errors too. The residuals are regressed
#' on the fitted values, and that line is added to the fit as far as it exceeds its standard errors.
#' If the spread grows with the mean, the response's logarithm will usually fit better still.
#'
#' @section Binary responses and counts:
#' These have a logistic or a log-linear regression. For counts, `errors = "auto"` uses the negative
#' binomial distribution if it beats the Poisson by a log likelihood ratio of 2, with its dispersion
#' fixed at the best model's estimate.
#'
#' A `slab_scale` that is given for the independent slab is the variance of a coefficient on the
#' link scale. Otherwise \eqn{\sigma^2} in the slab is one over the information in a row at the mean
#' response: \eqn{\bar y (1 - \bar y)} or \eqn{\bar y}, or less with overdispersion. For a binary
#' response the grid ends at \eqn{16 n}, and in both families each term in `always` has a normal
#' prior with a standard deviation of 10 per standard deviation. So separation gives finite results.
#'
#' @section The computation:
#' A search adds, drops and swaps terms, and tries correlated pairs, whose opposite effects can hide
#' each other. It ends with an ensemble of good models that differ from each other, the `members`.
#' They maximize their total score plus \eqn{\log \det L}, where \eqn{L_{kl} = \exp(-d_{kl} / 4)}
#' and \eqn{d_{kl}} counts the terms in which two members differ.
#'
#' Probabilities come from all models, not from the members alone. Every model is enumerated if
#' there are at most 16 terms (20 if `slab_scale` is given, and about 10 without normal errors).
#' Otherwise ten Markov chains start from the members. They stop when the largest Monte Carlo
#' standard error is 0.015, or when a budget of work is spent. They go on toward 0.002 while that is
#' cheap, or if `method = "chains"` is asked for with at most 22 terms. `effort` in [pick_control()]
#' multiplies the budget and divides that error by its square root. There is a warning if the error
#' ends above 0.05. Chains cannot report a region that neither they nor the search reached. An
#' enumeration that reaches `time_limit` gives way to a short run of the chains.
#'
#' Without normal errors, a model's likelihood is integrated by Laplace's approximation. With many
#' thousands of rows and no rare columns, one expansion at the best model serves for all models.
#'
#' @param x A numeric matrix or a data frame of predictors, without the response. Or
#'   [summary_statistics()].
#' @param y The response: a vector of numbers, or of two categories. As in [glm()], the second
#'   category or the larger number is the event.
#' @param formula A formula such as `y ~ .`. It may have an `offset()`.
#' @param data A data frame with the formula's variables.
#' @param ... Must be empty. Give the options below by name.
#' @param family `gaussian()`, `binomial()` or `poisson()`, with its default link. `NULL` means
#'   binomial for a response with two values, and otherwise Gaussian.
#' @param errors `"auto"` allows for heavy tails, or for overdispersed counts, when the data call
#'   for it, and otherwise gives exactly the result of `"normal"`. `"t"` always allows for them.
#' @param weights A number of at least 0 for each row, as in [lm()] and [glm()]. It may be a column
#'   of `data`. For `binomial()`, the response may be the share of successes in this many trials.
#' @param offset A numeric vector, a known part of each row's linear predictor.
#' @param prior_weights A number of at least 0 for each term, in order or by name: its relative
#'   prior odds of inclusion. 0 keeps a term out.
#' @param heredity A flag: may an interaction enter only with the terms that it contains?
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
#' * `pip`: each term's posterior inclusion probability, named and in input order. Identical columns
#'   have equal ones.
#' * `pip_error`: their Monte Carlo standard errors, which are 0 after enumeration.
#' * `selected`: the names of the terms with a probability above 0.5.
#' * `models`: a data frame of the best models found. `score` is the log of a model's prior
#'   probability times its Bayes factor against the empty model. `weight` is its share among the
#'   rows, and `probability` its share among all models. Chains estimate that, and give `NA` when
#'   they rarely visit these models. `variables` is a list of names, without those in `always`.
#' * `members`: the ensemble's distinct members, in the same form.
#' * `family`: its name. `errors`: `"t"` if heavy tails or overdispersion were allowed for, and
#'   otherwise `"normal"`. With t errors, `df` has their degrees of freedom (`NA` if residuals were
#'   clipped) and `outliers` the positions of the outlying rows, worst first. With overdispersion, a
#'   count of mean \eqn{\mu} has variance \eqn{\mu + \mu^2 /} `theta`.
#' * `slab_scale`: the value given, or its posterior median. `sigma`: the posterior median of
#'   \eqn{\sigma}, or the scale of t errors.
#' * `method` and `converged`: how the probabilities were computed, and whether they reached their
#'   accuracy. `stopped` is `"optimal"` after enumeration, and for chains `"converged"`,
#'   `"searched"` if their budget ran out, or `"time_limit"`.
#'
#' @seealso [credible_sets()], [predict.detpick_variables()], [plot.detpick_variables()], and
#'   `vignette("variable-selection")`. For genetic data, `vignette("fine-mapping")`.
#' @references Ročková, V., Moran, G. and George, E. (2016). Determinantal regularization for
#'   ensemble variable selection. *AISTATS*, PMLR 51.
#' @examples
#' fit <- pick_variables(mpg ~ ., mtcars)
#' fit
#' coef(fit)
#'
#' # A binary response, and counts with an exposure
#' pick_variables(case ~ age + parity + induced + spontaneous, infert)
#' ships <- data.frame(months = rep(c(10, 50), 30), age = 1:60, size = sin(1:60))
#' ships$faults <- rpois(60, ships$months * exp(ships$age / 30 - 3))
#' pick_variables(faults ~ age + size + offset(log(months)), ships, family = poisson())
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
pick_variables.default <- function(x, y, ..., family = NULL, errors = c("auto", "normal", "t"),
                                   weights = NULL, offset = NULL, prior_weights = NULL,
                                   heredity = TRUE, always = NULL, slab = c("independent", "g"),
                                   slab_scale = NULL, size_prior = NULL, members = 10,
                                   method = c("auto", "enumerate", "chains"), na_action = "fail",
                                   control = pick_control()) {
  check_no_dots(...)
  control <- start_control(control)
  options <- selection_options(environment())
  call <- match.call()
  if (!missing(y) && inherits(y, "formula")) {
    names(call)[match(c("x", "y"), names(call))] <- c("data", "formula")
    if (!is.null(offset)) refuse("With a formula, put {.code offset()} in it.")
    input <- formula_input(y, x, rlang::enquo(weights), na_action)
  } else {
    input <- regression_input(as_table(x), y, na_action, weights = weights, offset = offset)
  }
  new_variables(fit_variables(input, options, control), call)
}

#' @rdname pick_variables
#' @export
pick_variables.formula <- function(formula, data = NULL, ..., family = NULL,
                                   errors = c("auto", "normal", "t"), weights = NULL,
                                   prior_weights = NULL, heredity = TRUE, always = NULL,
                                   slab = c("independent", "g"), slab_scale = NULL,
                                   size_prior = NULL, members = 10,
                                   method = c("auto", "enumerate", "chains"), na_action = "fail",
                                   control = pick_control()) {
  check_no_dots(...)
  control <- start_control(control)
  options <- selection_options(environment())
  input <- formula_input(formula, data, rlang::enquo(weights), na_action)
  new_variables(fit_variables(input, options, control), match.call())
}

#' @rdname pick_variables
#' @export
pick_variables.detpick_summary_statistics <- function(x, ..., errors = c("auto", "normal"), # nolint
                                                      prior_weights = NULL, always = NULL,
                                                      slab = c("independent", "g"),
                                                      slab_scale = NULL, size_prior = NULL,
                                                      members = 10,
                                                      method = c("auto", "enumerate", "chains"),
                                                      control = pick_control()) {
  check_no_dots(...)
  control <- start_control(control)
  errors <- check_choice(errors, c("auto", "normal"))
  options <- selection_options(list2env(list(family = NULL, heredity = FALSE), environment()))
  new_variables(fit_summaries(x, options, control), match.call())
}

#' Class the fields of a fit, with the call that `update()` repeats
#' @param fields A named list.
#' @param call The method's matched call.
#' @noRd
new_variables <- function(fields, call) {
  fields$call <- saved_call(call, "pick_variables")
  new_result(fields, c("detpick_variables", "detpick_regression"))
}

#' Check the options, under the names that the core reads. A scale of 0 is adapted.
#' @param given The environment of a `pick_variables()` method.
#' @noRd
selection_options <- function(given) {
  methods <- c("auto", "enumerate", "chains")
  slab <- check_choice(given$slab, c("independent", "g"), "slab")
  scale <- given$slab_scale
  c(size_shapes(given$size_prior), list(
    family = check_family_name(given$family),
    errors = check_choice(given$errors, c("auto", "normal", "t"), "errors"),
    prior_weights = given$prior_weights, heredity = check_flag(given$heredity, "heredity"),
    always = given$always, slab = slab, zellner = slab == "g",
    scale = if (is.null(scale)) 0 else check_number(scale, 1e-12, 1e12, arg = "slab_scale"),
    members = check_members(given$members),
    averaging = match(check_choice(given$method, methods, "method"), methods) - 1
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
