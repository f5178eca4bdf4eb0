# Designs from shards. The dual solution of the relaxation on a pool tells each shard which of its
# rows could help, and once the pool has those it proves a bound for all the rows.

# The most passes of one refinement. Only ties among very many rows come near it.
most_passes <- 30
# How far, in log value, a design's bound may fall short of its pool's: 0.01% of efficiency.
bound_slack <- 1e-4
# A design this near its bound, in log value, has few runs that the relaxation does not favor. One
# that is further off is shown to the shards, which may hold good swaps for it.
polish_gap <- 0.02

# nolint start: object_name_linter, object_length_linter.
#' @export
open_pool.detpick_shards <- function(x, k, spec, control) {
  given <- spec[intersect(names(spec), coreset_arguments)]
  survey <- survey_shards(x, coreset_settings(c(given, k = k, purpose = "design")), NULL, control)
  # A bad prior is better refused before the long passes.
  prior_rows(spec$prior, survey$encoding$model$columns)
  first_pool(survey, spec$keep, control)
}
# nolint end

#' The first pool: a coreset of one layer from each shard, and its rows of highest leverage
#' @param keep The argument as given.
#' @inheritParams visit_shards
#' @return An extract with the fields of a coreset that `pool_problem()` reads, and `survey`.
#' @noRd
first_pool <- function(survey, keep, control) {
  n <- sum(survey$sizes + 0)
  k <- survey$settings$k
  keep <- shard_positions(keep, survey, survey$settings$replace)
  parts <- visit_shards(
    survey, seed_shard,
    encoding = survey$encoding, wanted = c(keep, spread_rows(n, 2000)),
    share = 4 * k / sum(survey$usable + 0), stage = "Reducing shards", control = control
  )
  survey$usable <- vapply(parts, function(part) part$used %||% 0L, 0L)
  c(stack_extracts(parts, survey$settings$quotas), survey_origin(survey), list(
    encoding = survey$encoding,
    moments = stack_moments(lapply(parts, `[[`, "moments"), survey$encoding$model)
  ))
}

#' A shard's part of the first pool
#' @inheritParams measure_shard
#' @param share A number: the part of its rows that a shard sends, unless quotas need more.
#' @noRd
seed_shard <- function(x, settings, before, encoding, wanted, share) {
  control <- current_control()
  piece <- as_candidates(encode_piece(x, settings, encoding))
  piece <- steady_piece(x, piece, settings)
  d <- ncol(piece$matrix)
  # The layer need only span, since later passes bring the rows that are better.
  settings$zeta <- 1e6
  plain <- replace(piece, c("kernel", "quality"), list("linear", NULL))
  layer <- peel_layers(plain, settings, list(size = d, spanner = FALSE, single = TRUE), control)
  whitening <- call_core(core_rough_whitening, piece$matrix)
  leverage <- call_core(core_row_scores, piece$matrix, whitening)
  # Together the leaders hold k rows that meet the quotas, if the shards do.
  count <- min(ceiling(share * nrow(piece$matrix)), 2 * settings$k) + 10 * d
  leaders <- core_leading_rows(leverage, 0, piece_tree(piece, settings), count)
  moments <- if (settings$purpose == "design") piece_moments(x, piece, control)
  at <- c(layer$rows, leaders, used_positions(c(wanted - before, moments$rows), piece))
  extract <- shard_extract(x, piece, settings, at, before)
  c(extract, list(moments = moments, used = nrow(piece$matrix)))
}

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
  problem <- pose(pool)
  if (has_every_row(pool)) {
    return(list(pool = pool, problem = problem, found = solve(problem)))
  }
  slack <- min(tolerance / 4, bound_slack)
  bound <- -Inf
  # The best result that every shard has seen, with positions in the stacked shards.
  seen <- NULL
  for (pass in 0:(most_passes + 1)) {
    dual <- call_core(core_relaxed_dual, problem, slack / 2)
    late <- pass > 0 && past_time_limit(control)
    last <- late || pass >= most_passes || pass > 0 && !pool$grew
    found <- NULL
    if (last || dual_bound(dual, problem) - bound <= slack || length(dual$gradient) == 0) {
      found <- solve(problem)
      found$rows <- pool$rows[found$rows]
      if (is_final(found, seen, bound, problem, tolerance, last)) break
    }
    slope <- if (!is.null(found)) design_slope(found, pool, problem)
    # A design's encoding may have moved its columns' origins.
    design <- pool$survey$settings$purpose == "design"
    encoding <- if (design) list(model = problem$encoding) else pool$encoding
    pool <- grow_pool(pool, slope_questions(list(dual, slope), problem), encoding, control)
    problem <- suppressWarnings(pose(pool, problem$encoding), classes = "detpick_dropped_columns")
    bound <- max(bound, dual_bound(dual, problem))
    if (is_open_ended(problem) && length(slope$variance) > 0) {
      points <- problem$targets %||% problem$matrix
      found$log_value <- log(max(call_core(core_row_scores, points, slope$variance)))
    }
    seen <- better_of(found, seen)
  }
  found <- if (is_open_ended(problem)) seen else better_of(found, seen)
  found$rows <- match(found$rows, pool$rows)
  # Runs that are only being scored may lie outside the candidates, and beat the bound.
  found$log_bound <- if (is.null(found$runs)) min(bound, found$log_value) else bound
  proved <- found$log_value - bound <= 1e-5
  if (found$stopped == "optimal" && !proved) found$stopped <- "searched"
  if (late && !proved) found$stopped <- "time_limit"
  list(pool = pool, problem = problem, found = found)
}

#' Would it be wasted to show a result to the shards?
#' @param found,seen Lists from the solver: the newest result, and the best that the shards have
#'   seen, or `NULL`.
#' @param bound A number, the log of the bound over all rows.
#' @param last A flag: is there no time or use for another pass?
#' @inheritParams slope_questions
#' @inheritParams solve_pool
#' @noRd
is_final <- function(found, seen, bound, problem, tolerance, last) {
  gap <- found$log_value - bound
  small <- if (is.null(tolerance)) max(bound_slack, polish_gap * gap) else tolerance / 4
  stalled <- !is.null(seen) && (last || !isTRUE(seen$log_value - found$log_value > small))
  stalled || !is_open_ended(problem) && (last || !is.null(tolerance) || gap <= polish_gap)
}

#' The better of two results, either of which may be `NULL`
#' @inheritParams is_final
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
  count <- 2 * problem$k + 20 * ncol(problem$matrix)
  steep <- lapply(factors("gradient"), function(factor) {
    gradients <- call_core(core_row_scores, problem$matrix, factor)
    # Rows below the steepest selection cannot change the bound. Those just below help a search.
    near <- -sort(-gradients)[[min(count, length(gradients))]]
    floor <- min(near, core_steepest_gradients(problem, gradients))
    list(score = row_gradients, factor = factor, floor = floor * (1 - 1e-9), count = count)
  })
  c(steep, lapply(if (is_open_ended(problem)) factors("variance"), function(factor) {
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

#' The log of the bound that a dual solution proves, once the pool has every shard's steepest rows
#' @param dual A list from `core_relaxed_dual()`.
#' @inheritParams slope_questions
#' @noRd
dual_bound <- function(dual, problem) {
  if (length(dual$gradient) == 0) {
    return(-Inf)
  }
  gradients <- call_core(core_row_scores, problem$matrix, dual$gradient)
  total <- dual$from_fixed + sum(core_steepest_gradients(problem, gradients))
  dual$intercept - dual$power * log(total)
}
