# The design functions on a coreset or on shards. Both come down to a "pool": an extract that knows
# the encoding, the sizes and the moments of the data that it stands for.

#' Is this a coreset or shards?
#' @param x The value given, which may be missing.
#' @noRd
in_pieces <- function(x) !missing(x) && inherits(x, c("detpick_coreset", "detpick_shards"))

#' [pick_design()] on a coreset or shards
#' @param x A coreset or shards.
#' @param k An integer.
#' @param spec A named list of the design arguments that were given.
#' @inheritParams solve_design
#' @noRd
design_from_pieces <- function(x, k, spec, method, control) {
  if (inherits(x, "detpick_shards") && !method %in% c("exchange", "greedy")) {
    refuse("Method {.val {method}} draws from one table, so it is not offered for shards.")
  }
  solved <- solve_pool(open_pool(x, k, spec, control), k, spec, control, function(problem) {
    check_size(k, ncol(problem$matrix), "The design's model matrix")
    found <- solve_design(problem, method, control)
    found$weights <- NULL
    found
  })
  pool <- solved$pool
  design <- new_design(solved$problem, solved$found, pool$table, method)
  design <- restore_origin(design, pool, control)
  design$spec["keep"] <- list(spec$keep)
  design
}

#' [design_weights()] on a coreset or shards
#' @inheritParams design_from_pieces
#' @param tolerance A number.
#' @noRd
weights_from_pieces <- function(x, k, spec, tolerance, control) {
  pool <- open_pool(x, k, spec, control)
  check_size(pool$n, 1, "The vector of weights")
  solve <- function(problem) solve_weights(problem, tolerance / 2, control)
  solved <- solve_pool(pool, k, spec, control, solve, TRUE, -log1p(-tolerance))
  pool <- solved$pool
  result <- new_weights(solved$problem, solved$found, pool$table, tolerance)
  result$weights <- replace(numeric(pool$n), pool$rows, result$weights)
  restore_origin(result, pool, control)
}

#' A function that scores some runs against a coreset or shards, under each criterion's arguments
#' @param runs A data frame or a matrix.
#' @inheritParams design_from_pieces
#' @noRd
pieces_scorer <- function(runs, x, spec, control) {
  pool <- open_pool(x, nrow(runs), spec, control)
  function(spec) {
    solve <- function(problem) score_runs(runs, problem, control)
    solved <- solve_pool(pool, nrow(runs), spec, control, solve, tolerance = 1e-5)
    pool <<- solved$pool
    solved$found
  }
}

#' Those of some default criteria that the candidates cover
#' @param x A table, a coreset or shards.
#' @param criteria A character vector.
#' @noRd
covered_criteria <- function(x, criteria) {
  if (inherits(x, "detpick_coreset") && x$settings$criterion == "D") "D" else criteria
}

#' The pool to start from
#' @inheritParams design_from_pieces
#' @noRd
open_pool <- function(x, k, spec, control) {
  if (length(c(spec$blocks, spec$hard_to_change, spec$variance_ratio)) > 0) {
    refuse(c(
      "Blocked designs are not covered by coresets or shards.",
      i = "To block the rows of a coreset, without its guarantee, give {.code as.data.frame(x)}."
    ), "detpick_not_covered")
  }
  if (inherits(x, "detpick_coreset")) {
    return(x)
  }
  given <- spec[intersect(names(spec), coreset_arguments)]
  survey <- survey_shards(x, coreset_settings(c(given, k = k, purpose = "design")), NULL, control)
  # A bad prior is better refused before the long passes.
  prior_rows(spec$prior, survey$encoding$model$columns)
  first_pool(survey, spec$keep, control)
}

#' Solve a design problem on a pool
#' @param pool A coreset, or a list from `first_pool()`.
#' @param solve A function of a design problem, which returns a list like `solve_design()`'s. It may
#'   have `weights` for its rows, or the model rows `runs` in their place.
#' @param fractional A flag: is it for weights?
#' @param tolerance `NULL`, or a number: the gap between logs to which a bound must be known.
#' @inheritParams design_from_pieces
#' @return A list of `pool`, `problem` and `found`, whose rows are positions in the pool.
#' @noRd
solve_pool <- function(pool, k, spec, control, solve, fractional = FALSE, tolerance = NULL) {
  if (inherits(pool, "detpick_coreset")) spec <- covered_spec(pool, k, spec)
  spec <- check_design_spec(spec)
  pose <- function(pool, encoding = NULL) pool_problem(pool, k, spec, control, fractional, encoding)
  if (!inherits(pool, "detpick_coreset")) {
    return(refine_over_shards(pool, pose, solve, tolerance, control))
  }
  problem <- pose(pool)
  list(pool = pool, problem = problem, found = solve(problem))
}

#' The design problem on a pool's rows
#' @inheritParams solve_pool
#' @param encoding `NULL`, or that of an earlier problem on part of the same pool.
#' @noRd
pool_problem <- function(pool, k, spec, control, fractional, encoding) {
  x <- pool$table
  built <- encode_table(encoding %||% pool$encoding$model, x, "never")
  if (is.null(encoding)) built <- steady_model(x, built, spec)
  quotas <- extract_settings(pool, list(quotas = check_quotas(spec$quotas)))$quotas
  spec["quotas"] <- list(if (length(quotas) > 0) quotas)
  spec["keep"] <- list(pool_positions(spec$keep, pool, spec$replace))
  # Quotas can bar a level altogether, and its column must then not pass for an aliased one.
  unaided <- length(spec$quotas) > 0 && length(c(spec$prior, spec$target, spec$existing)) == 0
  if (unaided && rank_of(built$matrix) < NROW(pool$moments$mix)) {
    refuse(c(
      "No design that meets the quotas can estimate the model.",
      i = "Loosen them, remove terms that depend on the groups they bar, or give a {.arg prior}."
    ), "detpick_quota_error")
  }
  problem <- design_problem(x, k, spec, control, fractional, built)
  if (problem$criterion %in% c("V", "I") && is.null(spec$target)) {
    problem$targets <- moment_rows(pool$moments, built$encoding)
    problem$target_scale <- 1 / (pool$n - pool$omitted)
  }
  problem
}

#' Translate `keep` to positions in a pool
#' @param keep The argument as given.
#' @inheritParams solve_pool
#' @param repeats A flag: may a row be kept twice?
#' @noRd
pool_positions <- function(keep, pool, repeats = FALSE) {
  keep <- check_positions(keep, pool$n, repeats, arg = "keep")
  at <- match(keep, pool$rows)
  if (anyNA(at) && !inherits(pool, "detpick_coreset")) among_used_rows(keep, pool$rows, "keep")
  if (anyNA(at)) {
    refuse(c(
      "{.arg keep} names row {first_few(keep[is.na(at)])}, which is not in the coreset.",
      i = if (pool$settings$purpose == "design") "Give such runs as {.arg existing}."
    ), "detpick_not_covered")
  }
  at
}

#' The arguments of a design from a coreset, or an error if it does not cover them
#' @param coreset A coreset.
#' @inheritParams design_from_pieces
#' @noRd
covered_spec <- function(coreset, k, spec) {
  settings <- coreset$settings
  spec <- Filter(Negate(is.null), spec)
  fixed <- c("model", "quotas", "coded", "family", "coefficients")
  check_covered(coreset, "design", k, spec, fixed)
  own_target <- is.null(first_difference(spec, settings, intersect("criterion", names(spec))))
  defaults <- setdiff(c("criterion", "replace", "prior", if (own_target) "target"), names(spec))
  spec[c(fixed, defaults)] <- settings[c(fixed, defaults)]
  spec <- check_design_spec(spec)
  if (spec$criterion != "D" && settings$criterion == "D") {
    letter <- spec$criterion
    refuse_uncovered(paste("criterion", letter), paste0("criterion = \"", letter, "\""))
  }
  if (settings$replace && !spec$replace && k > 1) {
    refuse_uncovered("designs without repeats", "replace = FALSE")
  }
  if (coreset$independent) check_unaided(coreset, spec)
  if (spec$criterion == "G" && is.null(spec$target)) {
    refuse(c(
      "Criterion {.val G} on a coreset needs a {.arg target}: the rows to predict were not kept.",
      i = "Give the prediction points, or use {.fn shards}, which looks at every row."
    ), "detpick_not_covered")
  }
  spec
}

#' Refuse what a coreset of independent rows cannot serve: a prior, or more parameters than `k`
#' @inheritParams covered_spec
#' @noRd
check_unaided <- function(coreset, spec) {
  if (!is.null(spec$prior) || NROW(spec$existing) > 0) {
    refuse_uncovered("a prior or existing runs, since it has only one layer", "prior = 0")
  }
  parameters <- NROW(coreset$moments$mix)
  if (coreset$k < parameters) {
    refuse(c(
      "The coreset's {.arg k} is {coreset$k}, too few runs for {parameters} parameters.",
      i = "Build it with {.code k = {parameters}} or more, a smaller model, or a {.arg prior}."
    ), "detpick_k_too_small")
  }
}

#' Refuse a purpose, a `k` or settings that a coreset was not built for
#' @inheritParams covered_spec
#' @param purpose A string.
#' @param given A named list of arguments.
#' @param fixed A character vector of those that must be the coreset's own.
#' @noRd
check_covered <- function(coreset, purpose, k, given, fixed) {
  if (coreset$settings$purpose != purpose) {
    what <- if (purpose == "design") "designs" else "diverse subsets"
    refuse_uncovered(what, paste0("purpose = \"", purpose, "\""))
  }
  if (k > coreset$k) {
    refuse(c(
      "{.arg k} is {k}, but the coreset was built for at most {coreset$k}.",
      i = "Ask for at most {coreset$k}, or build it again with {.code k = {k}}."
    ), c("detpick_not_covered", "detpick_k_too_large"))
  }
  check_same_settings(given, coreset, fixed, "x")
  agrees <- function(value, kept) {
    !is_per_row(value) || length(value) == coreset$n &&
      identical(as.character(value[coreset$rows]), as.character(kept))
  }
  groups <- lapply(check_quotas(given$quotas), `[[`, "by")
  if (!all(unlist(Map(agrees, groups, coreset$groups[seq_along(groups)])))) {
    refuse_other_setting("quotas", "x")
  }
  if (!agrees(given$quality, coreset$scores)) refuse_other_setting("quality", "x")
  if (length(coreset$rows) == 0) refuse("The coreset has no rows that may be picked.")
}

#' The error for a request that a coreset does not cover
#' @param what A string, the request in words.
#' @param argument A string, the code that would cover it.
#' @noRd
refuse_uncovered <- function(what, argument) {
  refuse(c(
    "The coreset does not cover {what}.",
    i = "Build it again with {.code {argument}}."
  ), "detpick_not_covered")
}

#' Make a result from a pool's rows refer to the data that the pool stands for
#' @param result A design, weights or a diverse subset.
#' @inheritParams solve_pool
#' @noRd
restore_origin <- function(result, pool, control) {
  at <- result$data$.row
  rows <- whole_number(pool$rows[at])
  if (!is.null(result[["rows"]])) result$rows <- rows
  chosen <- subset_extract(pool, at)
  if (!is.null(pool$survey)) {
    chosen$table <- whole_rows(chosen, pool$survey, control)
    pool$sizes <- shard_sizes(pool$survey)
  }
  data <- tag_rows(take_rows(chosen$table, seq_along(at)), rows, pool)
  data$.weight <- result$data[[".weight"]]
  result[c("data", "n", "omitted")] <- list(data, pool$n, pool$omitted)
  if (inherits(pool, "detpick_coreset")) {
    result$compared_with <- paste(
      "the best from the coreset's", counted(length(pool$rows), "row"), "only"
    )
  }
  result
}
