# Runs the engine on a design problem, and turns its answer into a result.

design_methods <- c("exchange", "greedy", "dpp", "dpp_uniform", "uniform", "predictive_length")

#' Find an exact design
#' @param problem A list from `design_problem()`.
#' @param method A string, one of `design_methods`.
#' @param control A [pick_control()] list.
#' @return A list: `rows` (input positions, `keep` included, sorted within each block),
#'   `log_value`, `log_bound`, `log_value_with_repeats` and `stopped`.
#' @noRd
solve_design <- function(problem, method, control) {
  check_split_plots(problem)
  # A few targets can be estimable from fewer runs than there are parameters.
  searchable <- !is.null(problem$spec$target) && is.null(problem$blocks)
  if (!searchable && problem$k < runs_needed(problem)) refuse_too_few_runs(problem)
  if (isTRUE(control$prove)) check_provable(problem, method)
  found <- if (method %in% c("exchange", "greedy")) {
    solver <- if (isTRUE(control$prove)) "proof" else method
    call_core(core_exact_design, problem, solver, control = control, random = method != "greedy")
  } else {
    random_design(problem, method, control)
  }
  if (found$stopped == "inestimable") refuse_inestimable(problem)
  found <- settle_budget(found, problem)
  if (!is.null(problem[["group"]])) found$rows <- rows_of_groups(problem$group, found$rows)
  rows <- c(problem$keep, problem$rows[found$rows] %||% found$rows)
  sizes <- problem$blocks$sizes
  found$rows <- if (is.null(sizes)) sort(rows) else rows[order(rep(seq_along(sizes), sizes), rows)]
  found
}

#' Refuse to prove what branch and bound does not cover
#' @inheritParams solve_design
#' @noRd
check_provable <- function(problem, method) {
  obstacle <- if (!problem$criterion %in% c("D", "A", "C", "V", "I")) {
    "criterion {.val {problem$criterion}}"
  } else if (!is.null(problem$blocks)) {
    "{.arg blocks}"
  } else if (method != "exchange") {
    "method {.val {method}}"
  }
  if (!is.null(obstacle)) {
    refuse(c(
      paste0("No proof is offered with ", obstacle, "."),
      i = "Proofs cover the exchange method for D, A, C and V without blocks. Without
           {.code prove = TRUE}, {.code $efficiency} still bounds how far the design is from the
           best."
    ), "detpick_no_proof")
  }
}

#' The error for a search that ended without a design that estimates the model
#' @inheritParams solve_design
#' @param fractional A flag: was the search for weights, which need no least number of runs?
#' @noRd
refuse_inestimable <- function(problem, fractional = FALSE) {
  if (!fractional && problem$k < runs_needed(problem)) refuse_too_few_runs(problem)
  refuse_within_limits(problem, fractional)
  if (!is.null(problem[["group"]])) {
    refuse(c(
      "No choice of {problem$k} group{?s} was found that can estimate the model.",
      i = "Use a larger {.arg k}, looser quotas, a smaller model, or a {.arg prior}."
    ), "detpick_k_too_small")
  }
  if (!is.null(problem$quotas) && is.null(problem$blocks)) {
    refuse(c(
      "No design that meets the quotas can estimate the model.",
      i = "The quotas are: {problem$quotas$description}.",
      i = "Loosen them, remove terms that depend on the groups they limit, or give a {.arg prior}."
    ), "detpick_quota_error")
  }
  refuse(c(
    "No design was found that can estimate the model.",
    x = if (is.null(problem$blocks)) "The candidates are singular to working precision.",
    i = if (!is.null(problem$blocks)) {
      "Use more or larger blocks, looser quotas, fewer terms, or a {.arg prior}."
    },
    i = if (isFALSE(problem$spec$replace) && !is.null(problem$blocks)) {
      'Each row may be used once. {.code replace = "blocks"} allows it once in each block.'
    }
  ))
}

#' The fields that exact designs and weights share
#' @inheritParams solve_design
#' @param found A list from the engine.
#' @param x The user's table.
#' @noRd
design_fields <- function(problem, found, x) {
  # The bound ignores that a whole plot has one setting, and is then too loose to mean anything.
  log_bound <- if (length(problem$blocks$plots) > 0) NA_real_ else found$log_bound
  spec <- problem$spec
  given <- lengths(spec) > 0
  spec[given] <- lapply(spec[given], portable_formula, column_names(x))
  # A family's functions can hold on to the environment of the call that made it.
  if (!is.null(spec$family)) spec$family <- portable_function(check_family(spec$family))
  spec["quotas"] <- list(portable_quotas(spec$quotas, column_names(x)))
  list(
    value = exp(found$log_value), efficiency = exp(log_bound - found$log_value),
    bound = exp(log_bound), criterion = problem$criterion, k = found[["k"]] %||% problem$k,
    stopped = found$stopped, cost = found$cost, budget = problem$budget$total,
    parameters = problem$encoding$columns[parameter_columns(problem)],
    omitted = nrow(x) - nrow(problem$matrix), quotas = problem$quotas$description, spec = spec,
    encoding = problem$encoding, candidates = candidate_sample(x, problem)
  )
}

#' Some of the candidates, for plots: all of them up to 2,000
#' @inheritParams design_fields
#' @noRd
candidate_sample <- function(x, problem) {
  at <- spread_rows(nrow(problem$matrix), 2000)
  at <- problem$rows[at] %||% at
  slice_table(if (is.matrix(x)) x else points_in_model(x, problem$encoding), at)
}

#' Make the result of [pick_design()]
#' @inheritParams design_fields
#' @param method A string, one of `design_methods`.
#' @noRd
new_design <- function(problem, found, x, method) {
  blocks <- problem$blocks[c("sizes", "variance_ratio", "hard_to_change")]
  strata <- problem$blocks$strata
  if (length(strata) > 1) blocks$sizes <- strata
  tags <- list(.row = found$rows)
  tags[stratum_columns[seq_along(strata)]] <- lapply(strata, function(sizes) {
    factor(rep(seq_along(sizes), sizes))
  })
  fields <- c(design_fields(problem, found, x), list(
    method = method, blocks = blocks,
    gain_from_repeats = max(expm1(found$log_value - found$log_value_with_repeats), 0),
    absorbed = problem$blocks$absorbed
  ))
  new_selection(x, found$rows, fields, "detpick_design", tags)
}
