# From the arguments of the design functions to the list that the engine reads.

design_criteria <- c("D", "A", "C", "V", "I", "E", "G", "T")

#' Encode the candidates and everything that the criterion depends on
#'
#' @param x A data frame or a matrix of doubles, from `as_table()`.
#' @param k An integer, the number of runs, `keep` included.
#' @param spec A list of the user's arguments, by name: `model`, `criterion`, `prior`, `target`,
#'   `replace`, `quotas`, `keep`, `existing`, `coded`, `na_action`, `family`, `coefficients`,
#'   `blocks`, `variance_ratio` and `hard_to_change`. Absent ones take their defaults.
#' @param control A [pick_control()] list.
#' @param fractional A flag: is it for weights, and not for whole runs?
#' @param built An optional result of `model_matrix()`, in place of encoding `x`.
#' @return A list. The engine reads `matrix` (the candidates), `fixed` (rows that count in any
#'   design: the prior's, `existing` and `keep`), `basis`, `criterion`, `targets` (one per row, or
#'   `NULL` for the candidates), `target_scale`, `picks`, `quotas`, `replace`, `excluded` and
#'   `blocks`. `rows` holds the input positions of the candidates, or `NULL` if none was omitted.
#' @noRd
design_problem <- function(x, k, spec, control, fractional = FALSE, built = NULL) {
  spec <- check_design_spec(spec)
  recentre <- is.null(built)
  built <- built %||% design_matrix(x, spec)
  encoding <- built$encoding
  spec$replace <- spec$replace %||% if (isTRUE(k > nrow(built$matrix))) "blocks" else FALSE
  repeats <- isTRUE(spec$replace)
  keep <- check_positions(spec$keep, nrow(x), repeats = repeats, arg = "keep")
  check_run_count(k, keep, spec)
  kept <- among_used_rows(keep, built$rows, "keep")
  blocks <- check_blocks(spec, x, k, built$rows)
  candidates <- weighted_rows(built, spec, "x")
  existing <- if (NROW(spec$existing) > 0) {
    encode_runs(encoding, runs_table(spec$existing), spec, "existing")
  }
  problem <- list(
    matrix = candidates, rows = built$rows, encoding = encoding, spec = spec, k = k, keep = keep,
    criterion = spec$criterion, picks = max(k - length(keep), 0L), replace = repeats,
    blocks = blocks, quotas = NULL,
    background = unname(rbind(
      prior_rows(spec$prior, encoding$columns), as_own_block(existing, blocks)
    ))
  )
  problem <- absorb_constant(problem, control)
  problem$fixed <- rbind(problem$background, unname(candidates[kept, , drop = FALSE]))
  leaders <- 2 * ncol(candidates) + if (repeats) 0 else 2 * problem$picks
  problem$basis <- call_core(
    core_column_basis, candidates, problem$fixed, min(leaders, nrow(candidates)),
    control = control
  )
  centred <- if (recentre) centred_model(x, built, problem)
  if (!is.null(centred)) {
    return(design_problem(x, k, spec, control, fractional, centred))
  }
  problem <- set_targets(problem, built$matrix)
  check_aliasing(problem, x)
  problem <- constrain(problem, x, fractional)
  problem$draws <- problems_of_draws(problem, built, kept)
  problem
}

#' Add the limits on a problem's runs, or say why they cannot be met
#' @param problem A list with `spec`, `k` (`NULL` if a budget decides it), `keep`, `rows`,
#'   `replace`, `blocks`, and a `matrix` with one row per candidate.
#' @inheritParams design_problem
#' @return It, with `k`, `picks`, `budget`, `excluded` and `quotas`.
#' @noRd
constrain <- function(problem, x, fractional) {
  spec <- problem$spec
  kept <- among_used_rows(problem$keep, problem$rows, "keep")
  budget <- check_budget(spec, x, problem[["k"]], problem$rows, kept, fractional)
  if (isFALSE(budget$free)) problem$spec$sized <- TRUE
  k <- problem[["k"]] %||% budget$k
  exact <- !fractional && is.null(problem$blocks)
  excluded <- c(if (!problem$replace) kept, if (exact) unaffordable_rows(budget))
  problem[c("k", "picks", "budget", "excluded")] <- list(k, k - length(kept), budget, excluded)
  check_supply(problem)
  problem["quotas"] <- list(resolve_quotas(
    spec$quotas, x, k, problem$rows, problem$keep, !isFALSE(spec$replace), fractional, budget
  ))
  problem
}

#' `model_matrix()` for the arguments of a design
#' @inheritParams design_problem
#' @noRd
design_matrix <- function(x, spec) {
  formula <- read_nonlinear(spec$model, spec$coefficients, x)
  coding <- if (spec$coded && is.null(formula)) "coded" else "default"
  built <- model_matrix(x, spec$model, spec$na_action, coding, formula = formula)
  if (!is.null(formula) && is.null(spec$prior)) check_identified(built)
  built
}

#' Refuse a `k` that `keep` exceeds, or none where `blocks` need it
#' @param keep An integer vector.
#' @inheritParams design_problem
#' @noRd
check_run_count <- function(k, keep, spec) {
  if (isTRUE(length(keep) > k)) refuse("{.arg keep} has {length(keep)} rows, but {.arg k} is {k}.")
  if (is.null(k) && !is.null(spec$blocks)) {
    refuse("{.arg blocks} fix the number of runs, so give their sum as {.arg k}.")
  }
}

#' Check the arguments that need no data, and fill in defaults
#' @inheritParams design_problem
#' @noRd
check_design_spec <- function(spec) {
  spec$criterion <- check_choice(spec$criterion %||% "D", design_criteria, arg = "criterion")
  spec["replace"] <- list(check_replace(spec$replace, !is.null(spec$blocks)))
  spec$coded <- check_flag(spec$coded %||% FALSE, arg = "coded")
  spec$na_action <- spec$na_action %||% "fail"
  spec
}

#' Check `replace`. With blocks its default depends on the data, and stays `NULL`.
#' @param replace The value given.
#' @param blocked A flag.
#' @noRd
check_replace <- function(replace, blocked) {
  if (is.character(replace) && !identical(replace, "blocks")) {
    refuse("{.arg replace} must be {.code TRUE}, {.code FALSE} or {.val blocks}.")
  }
  if (blocked && (is.null(replace) || is.character(replace))) {
    return(replace)
  }
  if (is.character(replace)) {
    refuse('{.code replace = "blocks"} needs {.arg blocks}, the block sizes.')
  }
  check_flag(replace %||% FALSE, arg = "replace")
}

#' Runs given as a table, or as an earlier selection
#' @param runs A data frame, a matrix or a selection.
#' @noRd
runs_table <- function(runs) {
  if (!inherits(runs, "detpick_selection")) {
    return(runs)
  }
  new_frame(.subset(runs$data, !names(runs$data) %in% c(".row", stratum_columns, ".shard")))
}

#' The rank of a small matrix, free of its columns' units
#' @param rows A matrix of doubles.
#' @noRd
rank_of <- function(rows) {
  if (min(dim(rows)) == 0) 0L else length(call_core(core_column_basis, rows, NULL, 0L)$kept)
}

#' The fewest runs, `keep` included, that can estimate every parameter
#' @param problem A list from `design_problem()`.
#' @noRd
runs_needed <- function(problem) {
  # Only a search can tell how many groups it takes.
  if (!is.null(problem[["group"]])) {
    return(0)
  }
  nuisance <- if (has_fixed_blocks(problem$blocks)) length(problem$blocks$sizes) else 0
  length(problem$basis$kept) - rank_of(problem$fixed) + length(problem$keep) + nuisance
}

#' Refuse more runs than there are rows to make them from
#' @inheritParams runs_needed
#' @noRd
check_supply <- function(problem) {
  n <- nrow(problem$matrix)
  reuse <- isTRUE(problem$blocks$reuse)
  wanted <- if (reuse) max(problem$blocks$sizes) else problem$k
  if (problem$replace || wanted <= n) {
    return(invisible())
  }
  what <- if (reuse) "A block has {wanted} runs" else "{.arg k} is {wanted}"
  refuse(c(
    paste0(what, ", but {.arg x} has only {n} usable row{?s}."),
    i = "Ask for at most {n}, or allow repeats with {.code replace = TRUE}.",
    i = if (!reuse && max(problem$blocks$sizes %||% Inf) <= n) {
      '{.code replace = "blocks"} allows a row once in each block.'
    }
  ), "detpick_k_too_large")
}

#' The error for a design that cannot estimate its model
#' @inheritParams runs_needed
#' @noRd
refuse_too_few_runs <- function(problem) {
  refuse_within_limits(problem)
  refuse(c(
    "{.arg k} is {problem$k}, which is too few runs for a model with
     {length(problem$basis$kept)} parameter{?s}.",
    i = if (has_fixed_blocks(problem$blocks)) "Each fixed block after the first takes a run too.",
    i = "Use {.code k = {runs_needed(problem)}} or more, a smaller model, or a {.arg prior}."
  ), "detpick_k_too_small")
}
