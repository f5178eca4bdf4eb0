# The general search on a region, for any criterion, model and constraint: rounds of the solvers for
# tables, each on the pool and on the points around the result so far.

# A region with no more settings than this is one table, and needs no rounds.
whole_table <- 6000
# The first round's pool has about twice this many points, and a later one this many neighbors.
round_points <- c(first = 750, later = 4000)
# The rounds end when one gains less than this share, or at effort 1 after this many.
round_gain <- 1e-5
most_rounds <- 15

#' An exact design by rounds of the search on tables
#' @inheritParams search_levels
#' @inheritParams find_design
#' @return A list of `levels` and `stopped`.
#' @noRd
refine_design <- function(space, problem, search, method, control) {
  spec <- problem$spec
  if (!is.null(problem$blocks) && max(spec$center_points, spec$replicates, 0) > 0) {
    refuse(c(
      "With blocks, {.arg center_points} and {.arg replicates} need coordinate exchange.",
      i = "That takes the D, A or I criterion, and terms that are products of functions of one factor."
    ))
  }
  wanted <- spec$replicates %||% 0
  found <- design_rounds(space, problem, start_levels(problem, search, control), method, control)
  if (count_repeats(found$levels) >= wanted) {
    return(found)
  }
  # The repeats are chosen among the runs of a smaller design.
  wanted <- wanted - count_repeats(center_runs(space$region, spec))
  if (problem$k - spec$replicates < runs_needed(problem)) refuse_replicates(problem)
  smaller <- region_problem(space, problem$k - wanted, replace(spec, "quotas", list(NULL)), control)
  found <- design_rounds(space, smaller, NULL, method, control)
  spec$keep <- seq_len(smaller$k)
  repeated <- region_problem(space, problem$k, spec, control, level_points(space$region, found$levels))
  found$levels <- found$levels[solve_design(repeated, "exchange", control)$rows, , drop = FALSE]
  found
}

#' The levels of a quick D-optimal design, or `NULL` if coordinate exchange cannot give one
#' @inheritParams search_levels
#' @noRd
start_levels <- function(problem, search, control) {
  if (is.null(search) || problem$k < runs_needed(problem) || any(search$locked > 0)) {
    return(NULL)
  }
  control$effort <- control$effort / 4
  found <- call_core(core_coordinate_exchange, search, list(), -Inf, control = control, random = TRUE)
  if (length(found$designs) > 0) found$designs[[1]]
}

#' The levels of the center points, which take the categories in turn
#' @inheritParams region_space
#' @noRd
center_runs <- function(region, spec) {
  count <- spec$center_points %||% 0
  if (count == 0) {
    return(matrix(0L, 0, length(region$factors)))
  }
  choices <- Map(function(level, size) if (level > 0) level else seq_len(size), center_levels(region), level_counts(region))
  levels <- feasible_levels(region, some_combinations(choices, 2000))
  levels[rep_len(seq_len(nrow(levels)), count), , drop = FALSE]
}

#' The rounds themselves
#' @inheritParams refine_design
#' @param start An integer matrix, the levels of a design, or `NULL`.
#' @noRd
design_rounds <- function(space, problem, start, method, control) {
  region <- space$region
  spec <- problem$spec
  center <- center_runs(region, spec)
  whole <- all_levels(region, whole_table)
  pool <- whole %||% with_plot_mates(
    region, rbind(space$levels, spread_levels(region, round_points[["first"]])), spec$hard_to_change
  )
  worst <- predicts_region(spec, "G")
  if (worst) space$targets <- encode_rows(space$encoding, level_points(region, pool), "x")
  best <- list(levels = start, log_value = Inf)
  for (round in seq_len(ceiling(most_rounds * max(control$effort, 0.2)))) {
    near <- if (is.null(whole) && !is.null(best$levels)) {
      neighbor_levels(region, vctrs::vec_unique(best$levels), round_points[["later"]], round)
    }
    levels <- vctrs::vec_unique(rbind(center, best$levels, near, if (round == 1) pool else space$levels))
    found <- solve_round(space, problem$k, spec, levels, center, best$levels, method, control)
    if (worst) {
      design <- design_of_runs(problem, list(), level_points(region, found$levels), space)
      peaks <- largest_variance(space, design, control)
      space$targets <- rbind(space$targets, encode_rows(space$encoding, peaks$points, "x"))
      missed <- log(peaks$value) - found$log_value
      found$log_value <- log(peaks$value)
    }
    gain <- max(best$log_value - found$log_value, if (worst) missed / 10)
    if (found$log_value < best$log_value) best <- found
    if (found$stopped == "time_limit") best$stopped <- "time_limit"
    last <- method != "exchange" || best$stopped == "time_limit" || (!is.null(whole) && !worst)
    if (last || gain < round_gain) break
    if (round == 1) control$effort <- control$effort / 4
  }
  # What is optimal on a table need not be so on the region.
  list(levels = best$levels, stopped = if (best$stopped == "optimal") "searched" else best$stopped)
}

#' One search on a table of levels
#' @inheritParams design_rounds
#' @inheritParams design_problem
#' @inheritParams level_points
#' @param center An integer matrix, the levels of the runs that must be among those chosen.
#' @noRd
solve_round <- function(space, k, spec, levels, center, start, method, control) {
  spec$keep <- vctrs::vec_match(center, levels)
  problem <- region_problem(space, k, spec, control, level_points(space$region, levels))
  if (!is.null(start)) {
    rows <- vctrs::vec_match(start, levels)
    for (row in spec$keep) rows <- rows[-match(row, rows)]
    problem$start <- rows
  }
  found <- solve_design(problem, method, control)
  found$levels <- levels[found$rows, , drop = FALSE]
  found
}

#' Optimal weights, by rounds that add the points where more weight would help most
#' @inheritParams region_problem
#' @inheritParams find_weights
#' @return A list: the last `problem`, its `points`, and what was `found` on them.
#' @noRd
refine_weights <- function(space, k, spec, tolerance, control) {
  region <- space$region
  problem <- region_problem(space, k, spec, control, fractional = TRUE)
  log_bound <- region_bound(space, problem, control, tolerance / 4)
  whole <- all_levels(region, whole_table)
  pool <- whole %||% rbind(space$levels, spread_levels(region, round_points[["first"]]))
  worst <- predicts_region(spec, "G")
  if (worst) space$targets <- encode_rows(space$encoding, level_points(region, pool), "x")
  solve_on <- function(levels) {
    levels <- vctrs::vec_unique(levels)
    points <- level_points(region, levels)
    problem <- region_problem(space, k, spec, control, points, fractional = TRUE)
    found <- solve_weights(problem, tolerance / 4, control)
    list(problem = problem, points = points, found = found, support = levels[found$rows, , drop = FALSE])
  }
  solved <- solve_on(pool)
  for (round in seq_len(if (is.null(whole)) 3 * most_rounds else 0)) {
    before <- solved$found$log_value
    if (!worst && isTRUE(before - log_bound <= tolerance / 2) || solved$found$stopped == "time_limit") break
    near <- neighbor_levels(region, solved$support, round_points[["later"]], round)
    if (worst) space$targets <- rbind(space$targets, encode_rows(space$encoding, level_points(region, near), "x"))
    solved <- solve_on(rbind(solved$support, near, space$levels))
    if (abs(before - solved$found$log_value) < tolerance / 50) break
  }
  solved <- with_merged_support(solved, region, tolerance, solve_on)
  if (worst) {
    weights <- new_weights(solved$problem, solved$found, solved$points, tolerance)
    peaks <- largest_variance(space, weights, control)
    solved$found$log_value <- log(peaks$value)
    if (!peaks$proved) log_bound <- NA_real_
  }
  solved$found$log_bound <- min(log_bound, solved$found$log_value)
  solved
}

#' Replace points that only straddle one optimum by their mean, if that costs nothing
#' @param solved A list as from `refine_weights()`, with the levels of its `support`.
#' @inheritParams mixture_text
#' @inheritParams find_weights
#' @param solve_on A function of levels that gives such a list.
#' @noRd
with_merged_support <- function(solved, region, tolerance, solve_on) {
  support <- solved$support
  reach <- ifelse(names(region$factors) %in% factors_of_kind(region, "continuous"), level_counts(region) / 100, 0.5)
  near <- as.matrix(stats::dist(support / rep(reach, each = nrow(support)), "maximum")) < 1
  cluster <- max.col(near, "first")
  if (!anyDuplicated(cluster)) {
    return(solved)
  }
  weights <- solved$found$weights
  means <- round(rowsum(weights * support, cluster) / drop(rowsum(weights, cluster)))
  levels <- nearest_levels(region, level_points(region, means))
  merged <- tryCatch(
    solve_on(feasible_levels(region, levels)),
    detpick_error = function(cause) solved, detpick_warning = function(cause) solved
  )
  if (merged$found$log_value <= solved$found$log_value + tolerance / 4) merged else solved
}
