#' Randomized designs
#'
#' Four `method`s of [pick_design()] draw a design at random in place of searching for one. The
#' search gives better designs, so use these when the rows must be a random sample, or as baselines.
#' Each comes with the same efficiency certificate.
#'
#' * `"dpp"` finds the optimal weights \eqn{w}, as [design_weights()] does, and draws from the
#'   [regularized DPP][dpp_regularized] with \eqn{p = t w}, given that it has `k` rows. The factor
#'   \eqn{t} makes the expected size `k`. With no prior and as many runs as parameters, this is
#'   volume sampling: a design's chance is in proportion to its determinant and its weights.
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
    return(call_core(core_exact_design, problem, "greedy", control = control))
  }
  relaxed <- call_core(core_design_weights, problem, 1e-5, control = control)
  if (relaxed$stopped == "inestimable") refuse_inestimable(problem)
  open <- which(!seq_len(nrow(problem$matrix)) %in% problem$excluded)
  sampler <- switch(method,
    dpp = weighted_dpp_sampler(problem, relaxed, control),
    dpp_uniform = list(draw = function() dpp_picks(problem, open, problem$picks, control)[[1]]),
    list(draw = function() independent_picks(problem, open, method, control))
  )
  found <- list(log_value = Inf, log_value_with_repeats = Inf, stopped = "random")
  for (attempt in seq_len(most_redraws)) {
    rows <- sampler$draw()
    runs <- problem$matrix[rows, , drop = FALSE]
    log_value <- call_core(core_runs_value, problem, runs, control = control)
    if (log_value < found$log_value) found[c("rows", "log_value")] <- list(rows, log_value)
    late <- proc.time()[["elapsed"]] - control$started > control$time_limit
    if (log_value < if (isTRUE(late)) Inf else sampler$log_ceiling %||% Inf) break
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
    blocks = !is.null(problem$blocks), group = !is.null(problem[["group"]]),
    `draws of coefficients` = !is.null(problem[["draws"]]), budget = !is.null(problem$budget)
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

#' Draws of `size` candidates from a regularized DPP with p = t * weights
#' @inheritParams random_design
#' @param rows An integer vector of candidates.
#' @param size,count Integers: the rows in a draw, and the number of draws.
#' @param weights `NULL` for equal ones, or a double vector, at most one each.
#' @noRd
dpp_picks <- function(problem, rows, size, control, weights = NULL, count = 1L) {
  x <- problem$matrix
  if (length(rows) < nrow(x)) x <- x[rows, , drop = FALSE]
  control$time_limit <- Inf # one valid design is always finished
  draws <- call_dpp(
    core_dpp_designs, x, problem$fixed, weights, size, count,
    control = control, random = TRUE
  )
  lapply(draws, function(draw) rows[draw])
}

#' The sampler of method "dpp", and the log value above which it draws again
#' @inheritParams random_design
#' @param relaxed A list from `core_design_weights()`.
#' @noRd
weighted_dpp_sampler <- function(problem, relaxed, control) {
  k <- problem$picks
  weights <- pmin(relaxed$weights, 1)
  runs <- problem$matrix[relaxed$rows, , drop = FALSE] * sqrt(weights)
  dimension <- call_core(core_effective_dimensions, runs, problem$fixed, 1, control = control)
  slack <- if (k >= 4 * dimension) 8 * dimension / k + 8 * sqrt(log(k / dimension) / k) else Inf
  list(
    draw = function() dpp_picks(problem, relaxed$rows, k, control, weights)[[1]],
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
  spanning <- dpp_picks(problem, open, needed, control)[[1]]
  c(spanning, draw(setdiff(open, spanning), problem$picks - needed))
}
