# The general search on a region, for any criterion, model and constraint: rounds of the solvers for
# tables, each on the pool and on the points around the result so far.

# A region with no more settings than this is one table, and needs no rounds.
whole_table <- 6000
# The first round's pool has about twice this many points, and a later one this many neighbors.
round_points <- c(first = 750, later = 4000)
# The rounds end when one gains less than this share, or at effort 1 after this many.
round_gain <- 1e-5
most_rounds <- 15
# With this many runs per parameter, an exact design holds the points of the optimal weights.
support_runs <- 100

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
      i = "That takes criterion D, A or I, and terms that are products of functions of one factor."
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
  points <- level_points(space$region, found$levels)
  repeated <- region_problem(space, problem$k, spec, control, points)
  found$levels <- found$levels[solve_design(repeated, "exchange", control)$rows, , drop = FALSE]
  found
}

#' The levels of a quick D-optimal design, or `NULL` if coordinate exchange cannot give one
#' @inheritParams search_levels
#' @inheritParams call_core
#' @noRd
start_levels <- function(problem, search, control, random = TRUE) {
  if (is.null(search) || problem$k < runs_needed(problem) || any(search$locked > 0)) {
    return(NULL)
  }
  control$effort <- control$effort / 4
  call_core(
    core_coordinate_exchange, search, list(), -Inf,
    control = control, random = random
  )$designs[1][[1]]
}

#' The levels of the center points, which take the categories in turn
#' @inheritParams region_space
#' @noRd
center_runs <- function(region, spec) {
  count <- spec$center_points %||% 0
  if (count == 0) {
    return(matrix(0L, 0, length(region$factors)))
  }
  choices <- Map(
    function(level, size) if (level > 0) level else seq_len(size),
    center_levels(region), level_counts(region)
  )
  levels <- feasible_levels(region, some_combinations(choices, 2000))
  levels[rep_len(seq_len(nrow(levels)), count), , drop = FALSE]
}

#' The rounds themselves
#' @inheritParams refine_design
#' @param start An integer matrix, the levels of a design, or `NULL`.
#' @noRd
design_rounds <- function(space, problem, start, method, control) {
  region <- space$region
  first <- first_table(space, problem$spec)
  space <- first$space
  center <- center_runs(region, problem$spec)
  rounds <- if (method == "exchange") ceiling(most_rounds * max(control$effort, 0.3)) else 1
  best <- list(levels = start, log_value = Inf)
  next_round <- round_progress(control)
  for (round in seq_len(rounds)) {
    next_round()
    others <- if (any(round == 1, first$whole)) first$levels else space$levels
    near <- if (!first$whole) near_levels(region, best$levels, round)
    levels <- vctrs::vec_unique(rbind(center, best$levels, near, others))
    found <- solve_round(space, problem, levels, center, best$levels, method, control)
    space$targets <- rbind(space$targets, found$peaks)
    gain <- max((best$log_value - found$log_value)[!first$whole], found$missed)
    if (found$log_value < best$log_value) best <- found
    if (found$stopped == "time_limit" || gain < round_gain) break
    if (round == 1) control$effort <- control$effort / 4
  }
  # What is optimal on a table need not be so between its points.
  finite <- length(factors_of_kind(region, "continuous")) == 0
  optimal <- found$stopped == "optimal"
  list(
    levels = best$levels, stopped = if (optimal) "searched" else found$stopped,
    proved = all(optimal, finite, first$whole, nrow(center) == 0)
  )
}

#' A function to call at each round. It shows progress where no single round lasts long enough to.
#' @inheritParams design_rounds
#' @param frame The environment whose end closes the bar.
#' @noRd
round_progress <- function(control, frame = parent.frame()) {
  bar <- if (control$progress) cli::cli_progress_bar("Refining the points", .envir = frame)
  function() if (control$progress) cli::cli_progress_update(id = bar, .envir = frame)
}

#' The first round's table
#' @inheritParams working_weight
#' @return A list: its `levels`; a flag, whether they are the `whole` region; and the `space`, which
#'   for G has them as its `targets`.
#' @noRd
first_table <- function(space, spec) {
  region <- space$region
  whole <- all_levels(region, whole_table)
  levels <- whole %||% with_plot_mates(
    region, rbind(space$levels, spread_levels(region, round_points[["first"]])), spec$hard_to_change
  )
  if (predicts_region(spec, "G")) {
    space$targets <- encode_rows(space$encoding, level_points(region, levels), "x")
  }
  list(levels = levels, whole = !is.null(whole), space = space)
}

#' The neighbors of a design's runs that one round tries, or `NULL` before there is a design
#' @inheritParams neighbor_levels
#' @noRd
near_levels <- function(region, levels, round) {
  if (!is.null(levels)) {
    neighbor_levels(region, vctrs::vec_unique(levels), round_points[["later"]], round)
  }
}

#' One search on a table of levels
#' @inheritParams design_rounds
#' @inheritParams level_points
#' @param center An integer matrix, the levels of the runs that must be among those chosen.
#' @return As `solve_design()`, with the `levels`. For G the value is over the whole region, the
#'   model rows where the variance `peaks` are added, and `missed` says how far off the table was.
#' @noRd
solve_round <- function(space, problem, levels, center, start, method, control) {
  spec <- problem$spec
  spec$keep <- vctrs::vec_match(center, levels)
  table <- region_problem(space, problem$k, spec, control, level_points(space$region, levels))
  if (!is.null(start)) {
    rows <- vctrs::vec_match(start, levels)
    for (row in spec$keep) rows <- rows[-match(row, rows)]
    table$start <- rows
  }
  found <- solve_design(table, method, control)
  found[c("levels", "missed")] <- list(levels[found$rows, , drop = FALSE], 0)
  if (predicts_region(spec, "G")) {
    design <- design_of_runs(problem, list(), level_points(space$region, found$levels), space)
    worst <- largest_variance(space, design, control)
    found$peaks <- encode_rows(space$encoding, worst$points, "x")
    found$missed <- (log(worst$value) - found$log_value) / 10
    found$log_value <- log(worst$value)
  }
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
  first <- first_table(space, spec)
  space <- first$space
  worst <- predicts_region(spec, "G")
  solve_on <- function(levels) {
    levels <- vctrs::vec_unique(levels)
    points <- level_points(region, levels)
    if (worst) space$targets <- rbind(space$targets, encode_rows(space$encoding, points, "x"))
    problem <- region_problem(space, k, spec, control, points, fractional = TRUE)
    found <- solve_weights(problem, tolerance / 4, control)
    support <- levels[found$rows, , drop = FALSE]
    list(problem = problem, points = points, found = found, support = support)
  }
  solved <- solve_on((if (!first$whole) likely_support(space, spec, control)) %||% first$levels)
  next_round <- round_progress(control)
  for (round in seq_len(3 * most_rounds * !first$whole)) {
    next_round()
    before <- solved$found$log_value
    if (any(before - log_bound <= tolerance / 2, time_is_up(control), na.rm = TRUE)) break
    near <- near_levels(region, solved$support, round)
    solved <- solve_on(rbind(solved$support, near, space$levels))
    if (abs(before - solved$found$log_value) < tolerance / 50) break
  }
  solved <- with_merged_support(solved, region, tolerance, solve_on)
  if (worst) {
    peaks <- largest_variance(space, region_weights(solved, tolerance), control)
    solved$found$log_value <- log(peaks$value)
    if (!peaks$proved) log_bound <- NA_real_
  }
  solved$found$log_bound <- min(log_bound, solved$found$log_value)
  solved
}

#' The levels of an exact design with so many runs that it is nearly the optimal weights, or `NULL`
#'
#' With many interactions a pool misses most of their points, and each round that adds some is slow.
#' @inheritParams refine_weights
#' @noRd
likely_support <- function(space, spec, control) {
  k <- support_runs * length(space$encoding$columns)
  interacting <- any(attr(space$encoding$terms, "order") > 1)
  if (k < 2 * round_points[["first"]] || !interacting || !is.null(spec$quotas)) {
    return(NULL)
  }
  problem <- region_problem(space, k, spec, control)
  start_levels(problem, coordinate_search(space, problem), control, random = FALSE)
}

#' The result of [design_weights()] from the last round. It has converged only if that is proved.
#' @param solved A list from `refine_weights()`.
#' @inheritParams find_weights
#' @noRd
region_weights <- function(solved, tolerance) {
  found <- solved$found
  if (is.na(found$log_bound)) found$log_bound <- -Inf
  weights <- new_weights(solved$problem, found, solved$points, tolerance)
  if (is.na(solved$found$log_bound)) weights[c("bound", "efficiency")] <- NA_real_
  if (weights$stopped == "round_off") weights$stopped <- "searched"
  weights$data <- new_frame(.subset(weights$data, names(weights$data) != ".row"))
  weights$weights <- weights$data$.weight
  weights
}

#' Replace points that only straddle one optimum by their mean, if that costs nothing
#' @param solved A list as from `refine_weights()`, with the levels of its `support`.
#' @inheritParams mixture_text
#' @inheritParams find_weights
#' @param solve_on A function of levels that gives such a list.
#' @noRd
with_merged_support <- function(solved, region, tolerance, solve_on) {
  support <- solved$support
  continuous <- names(region$factors) %in% factors_of_kind(region, "continuous")
  reach <- ifelse(continuous, level_counts(region) / 100, 0.5)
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
