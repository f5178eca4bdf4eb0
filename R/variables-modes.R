#' Modes of the spike-and-slab posterior: EMVS, NPVS and DREVS
#'
#' @description
#' The methods of Ročková, Moran and George (2016), for the posterior of
#' [spike_slab_log_posterior()]. To choose variables, prefer [pick_variables()], which finds better
#' models and gives calibrated probabilities.
#'
#' * `emvs()` climbs to one mode by EM, for each value of `v0` in turn.
#' * `npvs()` fits an equal mixture of normal distributions to the posterior. The mixture's entropy
#'   keeps its members apart.
#' * `drevs()` runs an ensemble of EM climbs that a determinant keeps apart.
#'
#' @details
#' Columns are centred and scaled to a standard deviation of 1, and `v0`, `v1` and `start_sd` refer
#' to their coefficients divided by \eqn{\sigma}. Each column of a factor is a variable of its own.
#' A member's model is the columns whose probability of the slab is above 0.5.
#'
#' `drevs()` maximizes the sum of the members' log posteriors plus
#' \eqn{\lambda \log \det(L + 10^{-6} I)}, with \eqn{L_{kl} = \exp(-\|f_k - f_l\|^2 / 4)}. The
#' vector \eqn{f_k} is a member's probabilities of the slab, or its coefficients over \eqn{\sigma}.
#' The objective never falls while `v0` stays the same. With `lambda = 0` the members are
#' independent runs of `emvs()`. The paper weighs \eqn{\lambda} against the members' mean, so its
#' \eqn{\lambda} is `lambda / members`.
#'
#' `npvs()` maximizes the mean over members of
#' \eqn{\log \pi(y, \mu_k) + s_k^2 \mathrm{tr}(H_k) / 2 - \log h_k},
#' where \eqn{h_k} is the mean over \eqn{l} of
#' \eqn{N(\mu_k; \mu_l, (s_k^2 + s_l^2) I)}. Each member takes an E-step and then L-BFGS steps with
#' the trace held fixed, so this objective can fall a little. The exact and published traces can be
#' positive, so \eqn{s_k^2} is capped at the larger of `v0` and \eqn{2 / (n - 1)}. With over 128
#' columns, \eqn{\mu_k} moves only along the line to its M-step's solution, which is far quicker.
#'
#' All three store a square matrix whose side is the smaller of the numbers of rows and columns.
#'
#' @param x A numeric matrix or a data frame of predictors.
#' @param y A numeric vector, the response.
#' @param members A whole number from 1 to 200, the size of the ensemble.
#' @param lambda A number of at least 0, the weight of the repulsion.
#' @param v0 The spike's variance: one positive number, or a ladder of them, where each fit starts
#'   from the one before. `NULL` means \eqn{2 / n}, and for `emvs()` nine steps between
#'   \eqn{1 / (2n)} and \eqn{8 / n}: upward from `start = "search"`, and otherwise downward.
#' @param v1 The slab's variance, a number above `v0`. `NULL` takes it from the best model of a
#'   quick search, and at least 1.
#' @param theta A number between 0 and 1, the prior probability of the slab.
#' @param sigma The errors' standard deviation in the units of `y`, or `NULL` if it is unknown. Each
#'   member of `drevs()` and `emvs()` then estimates its own, and `npvs()` takes it from the quick
#'   search.
#' @param kernel `"inclusion"` or `"coefficient"`: in what the members should differ.
#' @param start Where the climbs begin. `"ridge"` is the paper's ridge solution, with penalty
#'   \eqn{(v_0 + v_1) / (2 v_0 v_1)}. `"search"` lowers that penalty to \eqn{1 / v_1} on the quick
#'   search's best model, and finds far better modes when there are many columns. Or give `"zero"`,
#'   or coefficients in the data's units without the intercept: a vector, or a matrix with one
#'   column for each member.
#' @param ... Must be empty. Give the options below by name.
#' @param start_sd The standard deviation of the noise that is added to each start. `NULL` means
#'   \eqn{0.1 / \sqrt{n}}, or none if there is one member or if each has its own start.
#' @param hessian The matrix \eqn{H_k}: `"expected"` for \eqn{-X'X - D}, or `"exact"` or
#'   `"surrogate"` as in [spike_slab_hessian()].
#' @param size_prior The prior on a model's size in its score, as for [pick_variables()].
#' @param tolerance A positive number. A fit has converged when no standardized coefficient changes
#'   by more than this, relatively where it is above 1. `npvs()` also stops when its objective
#'   changes by less, for every 128 columns.
#' @param max_iterations A whole number, the limit for each value of `v0`. Reaching it gives a
#'   warning.
#' @inheritParams pick_variables
#'
#' @return A list of class `detpick_modes`, with [methods][plot.detpick_modes]. For `emvs()`, the
#'   "members" are the fits at each `v0`.
#' * `models`: a data frame of the members' distinct models, best first. `score` is the exact log
#'   posterior that `pick_variables(slab_scale = v1)` gives that model, with a point-mass spike and
#'   \eqn{\sigma} unknown. `weight` is its share among the rows, which is no probability:
#'   models that no member found may hold nearly all of that. `members` counts who found it.
#' * `selected`: the variables of the best model.
#' * `beta`, `inclusion`: matrices with one column for each member: its coefficients in the data's
#'   units with the intercept first, and its probabilities of the slab.
#' * `members`: a data frame of each member's `v0`, `sigma`, `size` and `score`, and for `npvs()`
#'   its `variance` \eqn{s_k^2}.
#' * `trace`: a data frame of the `objective` at each `v0` and `iteration`.
#' * `converged`, `iterations` and `stopped`: whether every fit converged, the number of iterations
#'   in all, and why they ended: `"converged"`, `"searched"` at `max_iterations`, or `"time_limit"`.
#' @inherit pick_variables references
#' @seealso `vignette("ensemble-paper")`
#' @examples
#' x <- as.matrix(mtcars[-1])
#' set.seed(1)
#' drevs(x, mtcars$mpg)
#' npvs(x, mtcars$mpg, members = 4)$models[1:4]
#' plot(emvs(x, mtcars$mpg))
#' @export
drevs <- function(x, y, members = 10, lambda = 1, v0 = NULL, v1 = NULL, theta = 0.25, sigma = NULL,
                  kernel = c("inclusion", "coefficient"), start = "search", ..., start_sd = NULL,
                  size_prior = NULL, tolerance = 1e-5, max_iterations = 2000, na_action = "fail",
                  control = pick_control()) {
  check_no_dots(...)
  kernel <- check_choice(kernel, c("inclusion", "coefficient"))
  fit_modes("drevs", match.call(), x, y, na_action, control, list(
    members = check_members(members), lambda = check_number(lambda, 0), v0 = v0, v1 = v1,
    theta = theta, sigma = sigma, coefficient_kernel = kernel == "coefficient", start = start,
    start_sd = start_sd, size_prior = size_prior, tolerance = tolerance,
    max_iterations = max_iterations
  ))
}

#' @rdname drevs
#' @export
npvs <- function(x, y, members = 10, v0 = NULL, v1 = NULL, theta = 0.25, start = "search", ...,
                 sigma = NULL, hessian = c("expected", "exact", "surrogate"), start_sd = NULL,
                 size_prior = NULL, tolerance = 1e-5, max_iterations = 2000, na_action = "fail",
                 control = pick_control()) {
  check_no_dots(...)
  hessian <- check_choice(hessian, c("expected", "exact", "surrogate"))
  fit_modes("npvs", match.call(), x, y, na_action, control, list(
    members = check_members(members), v0 = v0, v1 = v1, theta = theta, sigma = sigma,
    hessian = match(hessian, c("exact", "surrogate", "expected")) - 1, start = start,
    start_sd = start_sd, size_prior = size_prior, tolerance = tolerance,
    max_iterations = max_iterations
  ))
}

#' @rdname drevs
#' @export
emvs <- function(x, y, v0 = NULL, v1 = NULL, theta = 0.25, sigma = NULL, ..., start = "search",
                 size_prior = NULL, tolerance = 1e-5, max_iterations = 2000, na_action = "fail",
                 control = pick_control()) {
  check_no_dots(...)
  fit_modes("emvs", match.call(), x, y, na_action, control, list(
    members = 1L, v0 = v0, v1 = v1, theta = theta, sigma = sigma, start = start,
    size_prior = size_prior, tolerance = tolerance, max_iterations = max_iterations
  ))
}

#' Check the options that the three methods share, and put them as the core reads them
#' @param given A named list of the arguments.
#' @param method A string, the function's name.
#' @param input A list from `regression_input()`.
#' @noRd
mode_options <- function(given, method, input) {
  n <- length(input$y)
  searched <- identical(given[["start"]], "search")
  steps <- if (method == "emvs") 2^sort(-2:6 / 2, decreasing = !searched) else 2
  v0 <- given[["v0"]] %||% (steps / n)
  if (!is.numeric(v0) || length(v0) == 0 || !all(is.finite(v0) & v0 > 0)) {
    refuse("{.arg v0} must be one or more positive numbers, not {describe_value(v0)}.")
  }
  optional <- function(name, above) {
    if (is.null(given[[name]])) 0 else check_number(given[[name]], above, Inf, TRUE, arg = name)
  }
  start <- starting_coefficients(given[["start"]], input$encoding$assign, given$members)
  start_sd <- given[["start_sd"]] %||% if (NCOL(start) == given$members) 0 else 0.1 / sqrt(n)
  c(size_shapes(given$size_prior), list(
    v0 = as.double(v0), v1 = optional("v1", max(v0)),
    theta = check_number(given$theta, 0, 1, exclusive = TRUE, arg = "theta"),
    sigma = optional("sigma", 0), members = given$members,
    start = start, start_sd = check_number(start_sd, 0),
    tolerance = check_number(given$tolerance, 0, exclusive = TRUE, arg = "tolerance"),
    max_iterations = check_count(given$max_iterations, arg = "max_iterations"),
    keep_path = method == "emvs", lambda = given$lambda %||% 0, hessian = given$hessian %||% -1,
    coefficient_kernel = isTRUE(given$coefficient_kernel), searched_start = searched
  ))
}

#' The start as a matrix with one row per column of the model matrix, or `NULL` for the ridge
#' @param start The value given.
#' @param assign An integer vector, each column's term.
#' @param members A count.
#' @noRd
starting_coefficients <- function(start, assign, members) {
  if (is.character(start)) {
    start <- check_choice(start, c("search", "ridge", "zero"))
    return(if (start == "zero") matrix(0, length(assign)))
  }
  p <- sum(assign > 0)
  fits <- is.numeric(start) && NROW(start) == p && length(start) %in% (p * c(1, members))
  if (!fits || !all(is.finite(start))) {
    refuse(c(
      "{.arg start} must be \"search\", \"ridge\", \"zero\", or finite coefficients without the
       intercept.",
      i = "Give a vector of length {p}, or a {p} by {members} matrix."
    ))
  }
  out <- matrix(0, length(assign), length(start) / p)
  out[assign > 0, ] <- start
  out
}

#' Run one of the three methods, and name what it returns
#' @param call The matched call.
#' @inheritParams mode_options
#' @inheritParams drevs
#' @noRd
fit_modes <- function(method, call, x, y, na_action, control, given) {
  control <- start_control(control)
  input <- regression_input(as_table(x), y, na_action)
  y <- numeric_response(input$y)
  check_enough_rows(length(input$y))
  options <- mode_options(given, method, input)
  check_size(min(dim(input$matrix)), min(dim(input$matrix)), "The matrix of cross products")
  labels <- input$encoding$columns
  used <- input$encoding$assign > 0
  core <- call_core(
    core_find_modes, input$matrix, y, seq_along(used) * used, options,
    control = control, random = options$start_sd > 0
  )
  check_candidates(core$columns, labels)
  notify_constant(labels[used & core$scales == 0])

  by_member <- function(name) do.call(cbind, lapply(core$modes, `[[`, name))
  beta <- do.call(cbind, lapply(core$modes, function(mode) {
    name_coefficients(mode$fixed, mode$slopes, input$encoding)
  }))
  inclusion <- by_member("inclusion")[used, , drop = FALSE]
  rownames(inclusion) <- labels[used]
  steps <- lengths(core$objectives)
  ladder <- options$v0[seq_along(steps)]
  terms <- core$models$heads
  scores <- core$models$scores
  members <- list(
    v0 = if (method == "emvs") ladder else rep(ladder[[length(ladder)]], length(terms)),
    sigma = drop(by_member("sigma")), size = lengths(terms), score = scores
  )
  if (method == "npvs") members$variance <- drop(by_member("variance"))

  same <- match(terms, terms)
  first <- unique(same)
  models <- model_table(terms[first], labels, scores[first], members = tabulate(same)[first])
  # The path's best fit stands for it. An ensemble's members share their model's weight.
  weights <- shares_of(scores - log(tabulate(same)[same]))
  if (method == "emvs") weights <- as.double(seq_along(scores) == which.max(scores))
  coefficients <- drop(beta %*% weights)
  fitted <- linear_predictor(input$matrix, coefficients, input$encoding$assign)
  fields <- list(
    method = method, models = models, selected = models$variables[[1]], beta = beta,
    inclusion = inclusion, members = new_frame(c(members, list(weight = weights))),
    trace = new_frame(list(
      v0 = rep(ladder, steps), iteration = sequence(steps) - 1L, objective = unlist(core$objectives)
    )),
    v1 = core$v1, theta = options$theta, lambda = given$lambda, coefficients = coefficients,
    fitted = fitted, residuals = y - fitted, encoding = input$encoding, scales = core$scales[used],
    call = saved_call(call, method)
  )
  new_result(
    c(fields, input_fields(input), mode_report(core)), c("detpick_modes", "detpick_regression")
  )
}

#' Whether the fits converged, with a warning if they ran out of iterations
#' @param core The list from `core_find_modes()`.
#' @noRd
mode_report <- function(core) {
  converged <- all(core$converged == 1)
  stopped <- if (converged) "converged" else if (core$timed_out) "time_limit" else "searched"
  if (stopped == "searched") {
    caution(
      c("The fit did not converge.", i = "Raise {.arg max_iterations}."), "detpick_not_converged"
    )
  }
  list(converged = converged, iterations = sum(lengths(core$objectives) - 1L), stopped = stopped)
}
