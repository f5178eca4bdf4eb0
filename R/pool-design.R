# The design verbs on a coreset or on shards. Both come down to a "pool": an extract that knows the
# encoding, the sizes and the moments of the data that it stands for.

#' Is this a coreset or shards?
#' @param x The value given, which may be missing.
#' @noRd
in_pieces <- function(x) !missing(x) && inherits(x, c("detpick_coreset", "detpick_shards"))

# nolint start: object_name_linter, object_length_linter.
#' @export
find_design.detpick_coreset <- function(x, k, spec, method, control) {
  if (inherits(x, "detpick_shards") && !method %in% c("exchange", "greedy")) {
    refuse("Method {.val {method}} draws from one table, so it is not offered for shards.")
  }
  spec <- pool_spec(spec, control)
  solved <- solve_pool(open_pool(x, k, spec, control), k, spec, control, function(problem) {
    check_size(k, ncol(problem$matrix), "The design's model matrix")
    replace(solve_design(problem, method, control), "weights", NULL)
  })
  design <- new_design(solved$problem, solved$found, solved$pool$table, method)
  restore_origin(with_own_spec(design, spec, x), solved$pool, control)
}

#' @export
find_weights.detpick_coreset <- function(x, k, spec, tolerance, control) {
  spec <- pool_spec(spec, control)
  pool <- open_pool(x, k, spec, control)
  check_size(pool$n, 1, "The vector of weights")
  solve <- function(problem) solve_weights(problem, tolerance / 2, control)
  solved <- solve_pool(pool, k, spec, control, solve, TRUE, -log1p(-tolerance))
  result <- new_weights(solved$problem, solved$found, solved$pool$table, tolerance)
  result$weights <- replace(numeric(pool$n), solved$pool$rows, result$weights)
  restore_origin(with_own_spec(result, spec, x), solved$pool, control)
}

#' @export
run_scorer.detpick_coreset <- function(x, runs, spec, control) {
  # The pool must serve every criterion, and V asks the most of it.
  widest <- replace(spec, c("criterion", "target"), list("V", NULL))
  pool <- open_pool(x, nrow(runs), pool_spec(widest, control), control)
  function(spec) {
    solve <- function(problem) score_runs(runs, problem, control)
    solved <- solve_pool(pool, nrow(runs), pool_spec(spec, control), control, solve, FALSE, 1e-5)
    pool <<- solved$pool
    solved$found
  }
}

#' @export
find_design.detpick_shards <- find_design.detpick_coreset

#' @export
find_weights.detpick_shards <- find_weights.detpick_coreset

#' @export
run_scorer.detpick_shards <- run_scorer.detpick_coreset
# nolint end

#' The arguments that were given, or an error for one that no pool covers
#' @inheritParams find_design
#' @noRd
pool_spec <- function(spec, control) {
  spec <- Filter(Negate(is.null), spec)
  for (name in c("center_points", "replicates")) if (isTRUE(spec[[name]] == 0)) spec[[name]] <- NULL
  unknown <- setdiff(names(spec), c(coreset_arguments, "keep", "existing"))
  check_pieces_cover(c(sprintf("`%s`", unknown), if (isTRUE(control$prove)) "`prove = TRUE`"))
  spec
}

#' A result that remembers the user's `keep` and quotas, in place of those for the pool's rows
#' @param result A design or weights.
#' @inheritParams find_design
#' @noRd
with_own_spec <- function(result, spec, x) {
  # A coreset has not kept the groups that were given as a vector.
  quotas <- Filter(function(quota) !identical(quota$by, NA), x$settings$quotas)
  quotas <- portable_quotas(spec$quotas %||% quotas, names(result$data))
  result$spec[c("keep", "quotas")] <- list(spec$keep, quotas)
  result
}

#' Does a design refer to rows by position, and are its runs at their positions in these pieces?
#' @param design A result of [pick_design()].
#' @param x A coreset or shards. Shards are read twice to find out.
#' @noRd
is_own_pieces <- function(design, x) {
  if (!has_positions(design$spec) || !has_row_order(x)) {
    return(FALSE)
  }
  if (inherits(x, "detpick_shards")) {
    settings <- coreset_settings(c(design$spec[c("model", "na_action")], k = design$k))
    survey <- survey_shards(x, settings, NULL, current_control())
    inside <- design$rows[design$rows <= sum(survey$sizes + 0)]
    x <- first_pool(survey, unique(inside), current_control())
  }
  at <- match(design$rows, x$rows)
  runs <- design$data[intersect(design$encoding$variables, column_names(x$table))]
  isTRUE(x$n == design$n) && !anyNA(at) &&
    identical(match_rows(take_rows(x$table, at), runs), match_rows(runs, runs))
}

#' Do some arguments of a design give rows or groups by position?
#' @inheritParams find_design
#' @noRd
has_positions <- function(spec) {
  length(spec$keep) > 0 ||
    any(vapply(check_quotas(spec$quotas), function(quota) is_per_row(quota$by), NA))
}

#' Refuse what neither coresets nor shards cover
#' @param what A character vector of such requests, in words. It may be empty.
#' @noRd
check_pieces_cover <- function(what) {
  if (length(what) > 0) {
    refuse(c(
      "Coresets and shards do not cover {what}.",
      i = "Give a table in memory. {.fn as.data.frame} of a {.fn coreset} is a small one, but has no
           guarantee for this."
    ), "detpick_not_covered")
  }
}

#' The pool to start from
#' @inheritParams find_design
#' @noRd
open_pool <- function(x, k, spec, control) UseMethod("open_pool")

#' Solve a design problem on a pool
#' @param pool A coreset, or a list from `first_pool()`.
#' @param solve A function of a design problem, which returns a list like `solve_design()`'s. It may
#'   have `weights` for its rows, or the model rows `runs` in their place.
#' @param fractional A flag: is it for weights?
#' @param tolerance `NULL`, or a number: the gap between logs to which a bound must be known.
#' @inheritParams find_design
#' @return A list of `pool`, `problem` and `found`, whose rows are positions in the pool.
#' @noRd
solve_pool <- function(pool, k, spec, control, solve, fractional = FALSE, tolerance = NULL) {
  spec <- if (is.null(pool$survey)) covered_spec(pool, k, spec) else check_design_spec(spec)
  pose <- function(pool, encoding = NULL) pool_problem(pool, k, spec, control, fractional, encoding)
  if (!is.null(pool$survey)) {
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
  check_nested(problem$quotas$crossing)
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
  if (anyNA(at) && !is.null(pool$survey)) among_used_rows(keep, pool$rows, "keep")
  if (anyNA(at)) {
    refuse(c(
      "{.arg keep} names row {first_few(keep[is.na(at)])}, which is not in the coreset.",
      i = if (pool$settings$purpose == "design") "Give such runs as {.arg existing}."
    ), "detpick_not_covered")
  }
  at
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
  if (is.null(pool$survey)) result$compared_with <- pool_comparison(pool)
  result
}

#' What a result was compared with, if that was only a pool's rows
#' @inheritParams solve_pool
#' @noRd
pool_comparison <- function(pool) {
  paste("the best from the coreset's", counted(length(pool$rows), "row"), "only")
}
