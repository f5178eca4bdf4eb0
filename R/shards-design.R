# Designs from shards. The dual solution of the relaxation on a pool tells each shard which of its
# rows could help, and once the pool has those it proves a bound for all the rows.

# The most passes of one refinement. Only ties among very many rows come near it.
most_passes <- 30
# A pass is not worth making for less than this in log value, 0.01%, nor for less than this share of
# the gap between a design and its bound, nor once that gap is below 0.05%. But a bound always comes
# within 0.05% of its pool's.
bound_slack <- 1e-4
gap_share <- 0.05
most_slack <- 5e-4
# A design this near its bound, in log value, has few runs that the relaxation does not favor. One
# that is further off is shown to the shards, which may hold good swaps for it.
polish_gap <- 0.02
# Rows that a pass collects beyond a design's own, to give its search room.
spare_rows <- 1000

# nolint start: object_name_linter, object_length_linter.
#' @export
open_pool.detpick_shards <- function(x, k, spec, control) {
  given <- spec[intersect(names(spec), coreset_arguments)]
  settings <- coreset_settings(c(given, k = k, purpose = "design"))
  # The first pass cannot place rows or groups that are given by position.
  survey <- survey_shards(x, settings, NULL, control, seed = !has_positions(spec))
  # A bad prior is better refused before the long passes.
  prior_rows(spec$prior, survey$encoding$model$columns)
  surveyed_pool(survey) %||% first_pool(survey, spec$keep, control)
}
# nolint end

#' A piece whose matrix holds the rows of the information: features times their quality
#' @param piece A list from `encode_piece()`, with a linear or cosine kernel.
#' @noRd
as_candidates <- function(piece) {
  if (piece$kernel == "cosine" || !is.null(piece$quality)) {
    piece$matrix <- piece$matrix * call_core(core_row_scale, piece)
  }
  piece
}

#' Solve on a growing pool until no shard can improve the result or its certificate
#' @param pose A function of a pool and, later, of the first problem's encoding, which gives the
#'   design problem on that pool.
#' @inheritParams solve_pool
#' @return A list of the last `pool`, its `problem`, and `found`, whose bound holds for all rows.
#' @noRd
refine_over_shards <- function(pool, pose, solve, tolerance, control) {
  state <- list(pool = pool, problem = pose(pool), bound = -Inf)
  if (has_every_row(pool)) {
    return(c(state, list(found = solve(state$problem))))
  }
  slack <- min(tolerance / 4, bound_slack)
  near <- allowed_shortfall(0, tolerance)
  for (pass in 0:(most_passes + 1)) {
    dual <- call_core(core_relaxed_dual, state$problem, slack / 2)
    if (length(dual$gradient) == 0 && isTRUE(state$pool$rough)) {
      pool <- first_pool(pool$survey, NULL, control)
      return(refine_over_shards(pool, pose, solve, tolerance, control))
    }
    state <- assess_pool(state, dual, pass, control)
    found <- NULL
    if (state$last || state$shortfall <= near) {
      found <- solve(with_start(state))
      found$rows <- state$pool$rows[found$rows]
      if (is_final(found, state, tolerance)) break
    }
    state <- consult_shards(state, dual, found, pose, control)
  }
  c(state[c("pool", "problem")], list(found = final_result(found, state)))
}

#' How far a refinement has come
#' @param state A list: `pool`; its `problem`; `bound`, the log of the best bound over all rows; and
#'   `seen`, the best result that the shards have seen, with positions in the stacked shards.
#' @param dual A list from `core_relaxed_dual()`, for that problem.
#' @param pass A count of the passes so far.
#' @inheritParams map_shards
#' @return The state, with the bound's `shortfall` from the pool's own, and the flags `late` and
#'   `last`: there is no time, or no time or use, for another pass.
#' @noRd
assess_pool <- function(state, dual, pass, control) {
  if (!is.null(state$pool$screen)) {
    state$bound <- max(state$bound, core_dual_bound(state$problem, dual, state$pool$screen))
  }
  state$shortfall <- if (length(dual$gradient) > 0) dual$log_bound - state$bound else 0
  state$late <- pass > 0 && past_time_limit(control)
  state$last <- state$late || pass >= most_passes || pass > 0 && !state$pool$grew
  state
}

#' One pass: the shards see a dual solution and perhaps a result, and their answers join the pool
#' @inheritParams assess_pool
#' @inheritParams is_final
#' @inheritParams refine_over_shards
#' @return The next state.
#' @noRd
consult_shards <- function(state, dual, found, pose, control) {
  pool <- state$pool
  problem <- state$problem
  slope <- if (!is.null(found)) design_slope(found, pool, problem)
  # A design's encoding may have moved its columns' origins.
  design <- pool$survey$settings$purpose == "design"
  encoding <- if (design) list(model = problem$encoding) else pool$encoding
  pool <- grow_pool(pool, slope_questions(list(dual, slope), problem), encoding, control)
  problem <- suppressWarnings(pose(pool, problem$encoding), classes = "detpick_dropped_columns")
  # The rows that stayed behind are inside an ellipsoid, which bounds their part in later duals.
  spans <- ncol(dual$gradient) == length(problem$basis$kept)
  pool$screen <- if (spans) list(points = problem$matrix %*% dual$gradient, rest = pool$rest[[1]])
  if (is_open_ended(problem) && length(slope$variance) > 0) {
    points <- problem$targets %||% problem$matrix
    found$log_value <- log(max(call_core(core_row_scores, points, slope$variance)))
  }
  list(
    pool = pool, problem = problem, seen = better_of(found, state$seen),
    bound = max(state$bound, core_dual_bound(problem, dual, NULL))
  )
}

#' The best result, with positions in the pool and the bound over all rows
#' @inheritParams is_final
#' @noRd
final_result <- function(found, state) {
  bound <- state$bound
  found <- if (is_open_ended(state$problem)) state$seen else better_of(found, state$seen)
  found$rows <- match(found$rows, state$pool$rows)
  # Runs that are only being scored may lie outside the candidates, and beat the bound.
  found$log_bound <- if (is.null(found$runs)) min(bound, found$log_value) else bound
  proved <- found$log_value - bound <= 1e-5
  if (found$stopped == "optimal" && !proved) found$stopped <- "searched"
  if (state$late && !proved) found$stopped <- "time_limit"
  found
}

#' How far a bound may fall short of its pool's own, in log value
#' @param gap A number, the result's distance from that bound.
#' @inheritParams solve_pool
#' @noRd
allowed_shortfall <- function(gap, tolerance) {
  if (!is.null(tolerance)) {
    return(tolerance / 4)
  }
  if (gap <= most_slack) most_slack else max(bound_slack, gap_share * gap)
}

#' Would it be wasted to show a result to the shards?
#' @param found A list from the solver, with positions in the stacked shards.
#' @inheritParams assess_pool
#' @inheritParams solve_pool
#' @noRd
is_final <- function(found, state, tolerance) {
  gap <- found$log_value - state$bound
  small <- allowed_shortfall(gap, tolerance)
  gained <- isTRUE(state$seen$log_value - found$log_value > small)
  stalled <- !is.null(state$seen) & (state$last | !gained)
  good <- !is_open_ended(state$problem) & any(state$last, !is.null(tolerance), gap <= polish_gap)
  (state$last | state$shortfall <= small) & (stalled | good)
}

#' The problem, whose search starts from the exact design that the shards have seen, if any
#' @inheritParams assess_pool
#' @noRd
with_start <- function(state) {
  problem <- state$problem
  if (length(state$seen$rows) == problem$k && length(state$seen$weights) == 0) {
    problem$start <- match(state$seen$rows, state$pool$rows)
    for (row in problem$keep) problem$start <- problem$start[-match(row, problem$start)]
  }
  problem
}

#' The better of two results
#' @param found,seen Lists from the solver, or `NULL`.
#' @noRd
better_of <- function(found, seen) {
  if (is.null(found) || isTRUE(seen$log_value < found$log_value)) seen else found
}

#' Is it G without a target, whose value on a pool is too low until every shard has seen the design?
#' @inheritParams slope_questions
#' @noRd
is_open_ended <- function(problem) problem$criterion == "G" && is.null(problem$spec$target)

#' The factors that give a row's `gradient` and prediction `variance` under a result
#' @inheritParams is_final
#' @inheritParams grow_pool
#' @noRd
design_slope <- function(found, pool, problem) {
  runs <- found$runs %||% problem$matrix[match(found$rows, pool$rows), , drop = FALSE]
  if (length(found$weights) > 0) runs <- runs * sqrt(found$weights)
  # The runs include the kept rows.
  call_core(core_design_slope, replace(problem, "fixed", list(problem$background)), runs)
}

#' The questions for `grow_pool()` that find the steepest rows, and for G the least certain ones
#' @param slopes A list of lists as from `design_slope()`, or `NULL`s.
#' @param problem A list from `pool_problem()`.
#' @noRd
slope_questions <- function(slopes, problem) {
  factors <- function(name) Filter(length, lapply(slopes, `[[`, name))
  count <- 2 * problem$k + 20 * ncol(problem$matrix) + spare_rows
  steep <- lapply(factors("gradient"), function(factor) {
    floor <- core_gradient_floor(problem, factor, count)
    list(score = row_gradients, factor = factor, floor = floor, count = count)
  })
  c(steep, lapply(if (is_open_ended(problem)) factors("variance"), function(factor) {
    count <- 10 + nrow(factor)
    list(score = row_variances, factor = factor, floor = 0, count = count, unlimited = TRUE)
  }))
}

#' The scores of those questions
#' @param piece A list from `encode_piece()`.
#' @param question A list with the `factor`.
#' @noRd
row_gradients <- function(piece, question) {
  call_core(core_row_scores, as_candidates(piece)$matrix, question$factor)
}

#' @rdname row_gradients
#' @noRd
row_variances <- function(piece, question) call_core(core_row_scores, piece$points, question$factor)
