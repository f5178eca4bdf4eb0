# Designs from shards: solve on a pool of rows, let the shards add what would help, and repeat.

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
  c(stack_extracts(parts, survey$settings$quotas), list(
    encoding = survey$encoding,
    moments = stack_moments(lapply(parts, `[[`, "moments"), survey$encoding$model),
    sizes = survey$sizes, n = whole_number(n), sharded = TRUE, survey = survey,
    omitted = whole_number(n - sum(unlist(lapply(parts, `[[`, "used")) + 0))
  ))
}

#' A shard's part of the first pool
#' @inheritParams measure_shard
#' @param share A number: the part of its rows that a shard sends, unless quotas need more.
#' @noRd
seed_shard <- function(x, settings, before, encoding, wanted, share) {
  control <- pick_control(progress = FALSE)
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

#' As `take_extract()`, with positions in the stacked shards
#' @inheritParams take_extract
#' @param before A count of the rows in earlier shards.
#' @noRd
shard_extract <- function(x, piece, settings, at, before) {
  extract <- take_extract(x, piece, settings, as.integer(unique(at)))
  extract$rows <- extract$rows + before
  extract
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
  state <- list(pool = pool, problem = pose(pool), bound = -Inf)
  found <- solve(state$problem)
  if (length(pool$rows) == pool$n - pool$omitted) {
    return(c(state, list(found = found)))
  }
  for (round in 1:30) {
    state <- consult_shards(state, found, pose, negligible_gap(found, tolerance) / 2, control)
    found <- state$found
    if (!state$grew || found$log_value - state$bound <= (tolerance %||% 1e-5)) break
    if (past_time_limit(control)) {
      state$found$stopped <- found$stopped <- "time_limit"
      break
    }
    found <- solve(state$problem)
    if (is_settled(found, state, tolerance)) break
  }
  if (is_open_ended(state$problem)) found <- state$found
  state$found <- with_bound(better_of(found, state), state$bound)
  state
}

#' One pass: the shards see a result, and their answers join the pool
#' @param state A list: `pool`, its `problem`, `bound` (the log of the best bound over all rows) and
#'   `found` (the best result that the shards have seen).
#' @inheritParams refine_over_shards
#' @inheritParams ask_shards
#' @return The next state, with the flag `grew`.
#' @noRd
consult_shards <- function(state, found, pose, gap, control) {
  old <- state$pool
  asked <- ask_shards(old, state$problem, found, gap, control)
  pool <- replace(old, names(asked$extract), asked$extract)
  problem <- suppressWarnings(
    pose(pool, state$problem$encoding),
    classes = "detpick_dropped_columns"
  )
  if (is_open_ended(problem)) found$log_value <- worst_variance(found, asked$slope, problem)
  found <- better_of(found, state)
  found$rows <- match(old$rows[found$rows], pool$rows)
  list(
    pool = pool, problem = problem, found = found, grew = length(pool$rows) > length(old$rows),
    bound = max(state$bound, dual_bound(asked$dual, problem))
  )
}

#' A result, unless the state already has a better one
#' @inheritParams consult_shards
#' @noRd
better_of <- function(found, state) {
  if (isTRUE(state$found$log_value < found$log_value)) state$found else found
}

#' Is it G without a target, whose value on a pool is too low until every shard has seen the design?
#' @inheritParams ask_shards
#' @noRd
is_open_ended <- function(problem) problem$criterion == "G" && is.null(problem$spec$target)

#' A result with the bound over all rows in place of its pool's
#' @inheritParams ask_shards
#' @param bound A number, the log of that bound.
#' @noRd
with_bound <- function(found, bound) {
  # Runs that are only being scored may lie outside the candidates, and beat the bound.
  found$log_bound <- if (is.null(found$runs)) min(bound, found$log_value) else bound
  if (found$stopped == "optimal" && found$log_value - bound > 1e-5) found$stopped <- "searched"
  found
}

#' Has the time limit passed?
#' @inheritParams map_shards
#' @noRd
past_time_limit <- function(control) {
  proc.time()[["elapsed"]] - control$started >= control$time_limit
}

#' A gap between logs that is small beside what the result's certificate leaves open
#' @inheritParams ask_shards
#' @inheritParams solve_pool
#' @noRd
negligible_gap <- function(found, tolerance) {
  tolerance %||% max(1e-5, 0.02 * (found$log_value - found$log_bound))
}

#' Would another pass be wasted? Weights go on until they meet their tolerance.
#' @inheritParams consult_shards
#' @inheritParams solve_pool
#' @noRd
is_settled <- function(found, state, tolerance) {
  if (!is.null(tolerance) && is.null(found$runs)) {
    return(FALSE)
  }
  slack <- negligible_gap(found, tolerance)
  gain <- state$found$log_value - found$log_value
  found$log_bound - state$bound <= slack && gain <= max(slack, 1e-4)
}

#' Send the shards the slopes at the relaxed optimum and at a design, and collect their best rows
#' @inheritParams solve_pool
#' @param problem A list from `pool_problem()`.
#' @param found A list from the solver.
#' @param gap A number, the accuracy of the relaxed optimum.
#' @return A list: `extract`, the pool's rows and the new ones; `dual`; and the design's `slope`.
#' @noRd
ask_shards <- function(pool, problem, found, gap, control) {
  dual <- call_core(core_relaxed_dual, problem, gap, control = control)
  runs <- found$runs %||% problem$matrix[found$rows, , drop = FALSE]
  if (length(found$weights) > 0) runs <- runs * sqrt(found$weights)
  # The runs include the kept rows.
  alone <- replace(problem, "fixed", list(problem$background))
  slope <- call_core(core_design_slope, alone, runs, control = control)
  count <- 2 * problem$k + 20 * ncol(runs)
  questions <- lapply(Filter(length, list(dual$gradient, slope$gradient)), function(factor) {
    gradients <- call_core(core_row_scores, problem$matrix, factor, control = control)
    # Rows below the steepest selection cannot change the bound. Those just below help a search.
    near <- -sort(-gradients)[[min(count, length(gradients))]]
    floor <- min(near, core_steepest_gradients(problem, gradients))
    list(factor = factor, floor = floor * (1 - 1e-9))
  })
  design <- pool$survey$settings$purpose == "design"
  # A design's encoding may have moved its columns' origins.
  encoding <- if (design) list(model = problem$encoding) else pool$encoding
  parts <- visit_shards(
    pool$survey, answer_slopes,
    encoding = encoding, questions = questions, count = count,
    variances = if (is_open_ended(problem)) Filter(length, list(dual$variance, slope$variance)),
    stage = "Refining over shards", control = control
  )
  extract <- stack_extracts(c(list(pool), parts), pool$survey$settings$quotas)
  list(extract = extract, dual = dual, slope = slope)
}

#' A shard's rows with the largest gradients
#' @inheritParams reduce_shard
#' @param questions A list of lists. A row's gradient is the squared length of the row times
#'   `factor`, and rows below `floor` are not wanted.
#' @param count A count, the most rows for one question.
#' @param variances A list of such factors for prediction variances, which quotas do not limit.
#' @noRd
answer_slopes <- function(x, settings, before, encoding, questions, count, variances) {
  piece <- as_candidates(encode_piece(x, settings, encoding))
  tree <- piece_tree(piece, settings, ceiling(count / settings$k))
  steep <- lapply(questions, function(question) {
    gradients <- call_core(core_row_scores, piece$matrix, question$factor)
    core_leading_rows(gradients, question$floor, tree, count)
  })
  uncertain <- lapply(variances, function(factor) {
    core_leading_rows(call_core(core_row_scores, piece$points, factor), 0, NULL, ncol(factor) + 10)
  })
  shard_extract(x, piece, settings, unlist(c(steep, uncertain)), before)
}

#' The log of the bound that a dual solution proves, once the pool has every shard's steepest rows
#' @param dual A list from `core_relaxed_dual()`.
#' @inheritParams ask_shards
#' @noRd
dual_bound <- function(dual, problem) {
  if (length(dual$gradient) == 0) {
    return(-Inf)
  }
  gradients <- call_core(core_row_scores, problem$matrix, dual$gradient)
  total <- dual$from_fixed + sum(core_steepest_gradients(problem, gradients))
  dual$intercept - dual$power * log(total)
}

#' The log of a design's largest prediction variance, once the pool has every shard's worst rows
#' @param slope A list from `core_design_slope()`.
#' @inheritParams ask_shards
#' @noRd
worst_variance <- function(found, slope, problem) {
  if (length(slope$variance) == 0) {
    return(found$log_value)
  }
  log(max(call_core(core_row_scores, problem$targets %||% problem$matrix, slope$variance)))
}
