#' Randomized designs
#'
#' Four `method`s of [pick_design()] draw a design at random in place of searching for one. The
#' search gives better designs, so use these when the rows must be a random sample, or as baselines.
#' Each comes with the same efficiency certificate.
#'
#' * `"dpp"` finds the optimal weights \eqn{w}, as [design_weights()] does, and draws from the
#'   [regularized DPP][dpp_regularized] with \eqn{p = t w}, given that it has `k` rows. The factor
#'   \eqn{t} makes the expected size `k`. With no prior and as many runs as parameters, this is
#'   volume sampling.
#' * `"dpp_uniform"` does the same with equal weights.
#' * `"uniform"` is a simple random sample.
#' * `"predictive_length"` draws rows one by one, in proportion to their length in the model matrix.
#'
#' They take the criteria A, C, D and V, and `prior`, `keep` and `existing`. They refuse `replace`,
#' `quotas` and `blocks`.
#'
#' @section Redraws:
#' The DPP methods give no probability to a design that cannot estimate the model. The other two
#' draw again when they meet one. If 100 draws in a row fail, as when a factor level is rare, they
#' take the fewest rows that estimate the model by volume sampling, and draw only the rest.
#'
#' `"dpp"` also checks its value against the weights' value. With \eqn{e} the effective dimension at
#' \eqn{w} and \eqn{k \ge 4e}, it draws again, up to 100 times, while their ratio exceeds
#' \eqn{1 + 8e/k + 8\sqrt{\log(k/e)/k}}. This is a check that the code makes. The proven statement
#' is `$efficiency`.
#'
#' @inherit dpp_regularized references
#' @seealso `vignette("design-paper", package = "detpick")` compares the methods.
#' @examples
#' for (method in c("exchange", "dpp", "dpp_uniform", "uniform")) {
#'   design <- pick_design(quakes, 20, ~ lat + long + depth, method = method)
#'   cat(method, round(design$efficiency, 3), "\n")
#' }
#' @name randomized_designs
NULL

most_redraws <- 100

#' Draw a design
#' @param problem A list from `design_problem()`.
#' @param method A string, one of the four above.
#' @param control A [pick_control()] list.
#' @return A list like that of `core_exact_design()`.
#' @noRd
random_design <- function(problem, method, control) {
  check_random_method(problem, method)
  if (problem$k < runs_needed(problem)) refuse_too_few_runs(problem)
  if (problem$picks == 0) {
    return(call_core(core_exact_design, problem, TRUE, control = control))
  }
  relaxed <- call_core(core_design_weights, problem, 1e-5, control = control)
  if (relaxed$stopped == "inestimable") refuse_inestimable(problem)
  open <- which(!seq_len(nrow(problem$matrix)) %in% problem$excluded)
  sampler <- switch(method,
    dpp = weighted_dpp_sampler(problem, relaxed, control),
    dpp_uniform = list(draw = dpp_sampler(design_process(problem, open), problem$picks, control)),
    list(draw = function() independent_picks(problem, open, method, control))
  )
  found <- list(log_value = Inf, log_value_with_repeats = Inf, stopped = "random")
  for (attempt in seq_len(most_redraws)) {
    rows <- sampler$draw()
    runs <- problem$matrix[rows, , drop = FALSE]
    log_value <- call_core(core_runs_value, problem, runs, control = control)
    if (log_value < found$log_value) found[c("rows", "log_value")] <- list(rows, log_value)
    if (log_value < (sampler$log_ceiling %||% Inf)) break
  }
  if (found$log_value == Inf) refuse_inestimable(problem)
  c(found, list(log_bound = min(relaxed$log_bound, found$log_value)))
}

#' Refuse what the randomized methods cannot honour
#' @inheritParams random_design
#' @noRd
check_random_method <- function(problem, method) {
  given <- c(
    `replace = TRUE` = problem$replace, quotas = !is.null(problem$spec$quotas),
    blocks = !is.null(problem$blocks)
  )
  criterion <- problem$criterion
  given[[paste0("criterion = \"", criterion, "\"")]] <- criterion %in% c("E", "G", "T")
  if (any(given)) {
    refuse(c(
      "Method {.val {method}} does not work with {.code {names(given)[given]}}.",
      i = "Use {.code method = \"exchange\"}."
    ))
  }
}

#' The regularized process on some candidates, in well-conditioned columns
#' @inheritParams random_design
#' @param rows An integer vector of candidates.
#' @noRd
design_process <- function(problem, rows) {
  x <- problem$matrix
  if (length(rows) < nrow(x)) x <- x[rows, , drop = FALSE]
  # Weights for a few targets need not span the model, so these rows get a basis of their own.
  basis <- call_core(core_column_basis, x, problem$fixed, 0L)
  whiten <- matrix(0, ncol(x), length(basis$kept))
  whiten[basis$kept, ] <- backsolve(basis$factor, diag(length(basis$kept)))
  list(
    x = call_core(core_transformed_rows, list(x = x, scale = NULL), whiten), scale = NULL,
    prior = problem$fixed %*% whiten, rows = rows
  )
}

#' A function that draws `size` candidates from a regularized DPP with p = t * weights
#' @inheritParams random_design
#' @param process A list from `design_process()`.
#' @param size An integer.
#' @param weights `NULL` for equal ones, or a double vector, at most one each.
#' @noRd
dpp_sampler <- function(process, size, control, weights = NULL) {
  n <- nrow(process$x)
  if (size == 0 || size == n) {
    return(function() process$rows[seq_len(size)])
  }
  fewest <- size_range(process, numeric(n))[[1]]
  start <- if (is.null(weights)) stats::qlogis(max(size - fewest, 0.2) / n) else 0
  logit_at <- function(shift) {
    stats::qlogis(stats::plogis(min(start + shift, 30)) * (weights %||% rep(1, n)))
  }
  state <- if (size == fewest) {
    regularized_state(process, logit_at(-20))
  } else {
    # Equal weights give one law at a fixed size whatever t is, so there t need only be near.
    state_of_size(process, logit_at, size, c(fewest, n), strict = !is.null(weights))
  }
  if (!is.null(state$aliased)) state <- state_of_size(process, logit_at, size, c(fewest, n))
  function() process$rows[draw_regularized(state, size, 1L, control)[[1]]]
}

#' The sampler of method "dpp", and the log value above which it draws again
#' @inheritParams random_design
#' @param relaxed A list from `core_design_weights()`.
#' @noRd
weighted_dpp_sampler <- function(problem, relaxed, control) {
  k <- problem$picks
  process <- design_process(problem, relaxed$rows)
  weights <- pmin(relaxed$weights, 1)
  dimension <- dimension_at(1, information_rows(process$x * sqrt(weights)), process$prior)
  slack <- if (k >= 4 * dimension) 8 * dimension / k + 8 * sqrt(log(k / dimension) / k) else Inf
  list(
    draw = dpp_sampler(process, k, control, weights),
    log_ceiling = relaxed$log_value + log1p(slack)
  )
}

#' Candidates drawn without replacement that, with the fixed rows, estimate the model
#' @inheritParams random_design
#' @param open An integer vector, the candidates that may be picked.
#' @noRd
independent_picks <- function(problem, open, method, control) {
  x <- problem$matrix
  weights <- if (method == "predictive_length") sqrt(rowSums((x / max(problem$basis$scale))^2))
  draw <- function(among, size) {
    if (is.null(weights)) {
      return(among[sample.int(length(among), size)])
    }
    among[order(stats::rexp(length(among)) / weights[among])[seq_len(size)]]
  }
  for (attempt in seq_len(most_redraws)) {
    rows <- draw(open, problem$picks)
    rank <- rank_of(rbind(unname(x[rows, , drop = FALSE]), problem$fixed))
    if (rank >= length(problem$basis$kept)) {
      return(rows)
    }
  }
  needed <- runs_needed(problem) - length(problem$keep)
  spanning <- dpp_sampler(design_process(problem, open), needed, control)()
  c(spanning, draw(setdiff(open, spanning), problem$picks - needed))
}
