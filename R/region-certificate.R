# The certificate over a region. A dual solution on a table bounds every design whose points have no
# larger gradient than the table's, so what must be proved is a gradient's maximum over the region.

# The most rounds in which the points of largest gradient join the table.
bound_rounds <- 12

#' The log of a value that no design in the region can go below, or `NA`
#' @inheritParams region_score
#' @param gap A number: how close to the best such bound is close enough.
#' @noRd
region_bound <- function(space, problem, control, gap = 1e-4) {
  if (length(problem$blocks$plots) > 0) {
    return(NA_real_)
  }
  symmetric <- symmetric_bound(space, problem)
  if (isTRUE(symmetric$gap <= gap)) {
    return(symmetric$log_bound)
  }
  cover <- region_cover(space, problem$spec)
  covered <- if (!is.null(cover)) covered_bound(space, problem, cover, gap, control)
  bounds <- c(symmetric$log_bound, covered)
  if (any(is.finite(bounds))) max(bounds) else NA_real_
}

#' The bound from a cover of the region
#' @inheritParams region_bound
#' @param cover A list from `region_cover()`.
#' @noRd
covered_bound <- function(space, problem, cover, gap, control) {
  spec <- replace(problem$spec, "replace", TRUE)
  finite <- length(cover$free) == 0
  if (predicts_region(spec, "G")) {
    # Any of the region's points will do as targets: the worst of them is no worse than the worst.
    inside <- if (finite) cover$nodes else region_extremes(space$region)
    space$targets <- encode_rows(space$encoding, inside, "x")
  }
  table_of <- function(points) {
    region_problem(space, problem$k, spec, control, points, fractional = TRUE)
  }
  if (!finite) {
    return(subdivided_bound(space, table_of, cover, gap, control))
  }
  table <- table_of(cover$nodes)
  relax <- if (is.null(table$blocks)) core_design_weights else core_relaxed_dual
  call_core(relax, table, optimal_gap / 4, control = control)$log_bound
}

#' The bound from a cover with free factors, by rounds that add the points of largest gradient
#' @inheritParams covered_bound
#' @param table_of A function that gives the design problem on a data frame of points.
#' @noRd
subdivided_bound <- function(space, table_of, cover, gap, control) {
  nodes <- encode_rows(space$encoding, cover$nodes, "x")
  more <- spread_levels(space$region, 100 * length(cover$free))
  points <- vctrs::vec_rbind(space$points, level_points(space$region, more))
  best <- -Inf
  for (round in seq_len(bound_rounds)) {
    table <- table_of(points)
    dual <- call_core(core_relaxed_dual, table, gap / 4, control = control)
    if (length(dual$gradient) == 0) break
    counted <- counted_columns(table$spec, names(points))
    own <- dual_gradients(table$matrix, dual$gradient)
    largest <- largest_in_cell(own, points[counted], cover$nodes[counted])
    ratios <- dual_gradients(nodes, dual$gradient) / largest
    peaks <- maximize_on_cover(cover, ratios, 1, gap / 4, control, "early")
    # Once the subdivision limits the bound and the table does not, the work goes there.
    last <- peaks$bound - 1 > 10 * (peaks$attained - 1) | round == bound_rounds
    loose <- last & peaks$bound > 1 + 10 * gap
    if (loose) peaks <- maximize_on_cover(cover, ratios, 1, gap, control)
    best <- max(best, dual$log_bound - dual$power * log(max(peaks$bound, 1)))
    if (any(last, dual$log_value - best <= gap, nrow(peaks$points) == 0, time_is_up(control))) break
    points <- vctrs::vec_rbind(points, peaks$points)
  }
  best
}

#' For each node, the table's largest gradient in the node's cell of the quotas
#'
#' Under quotas, the bound weighs each cell by its own largest gradient. A cell without a row is
#' compared with the smallest gradient of all.
#' @param gradients A numeric vector, one per row of the table.
#' @param table,nodes Data frames of the quotas' factors, which may have no column.
#' @noRd
largest_in_cell <- function(gradients, table, nodes) {
  if (ncol(table) == 0) {
    return(max(gradients))
  }
  descending <- order(gradients, decreasing = TRUE)
  largest <- gradients[descending][vctrs::vec_match(nodes, take_rows(table, descending))]
  pmax(replace(largest, is.na(largest), min(gradients)), .Machine$double.xmin^0.25)
}

#' Has the time limit passed?
#' @param control A list from `start_control()`.
#' @noRd
time_is_up <- function(control) proc.time()[["elapsed"]] - control$started >= control$time_limit

#' The rate at which more weight on each row would lower the loss
#' @param rows A matrix of model rows.
#' @param factor A matrix from the dual solution. With blocks its last row is for their indicator.
#' @noRd
dual_gradients <- function(rows, factor) {
  if (nrow(factor) > ncol(rows)) rows <- cbind(rows, 1)
  rowSums((rows %*% factor)^2)
}

#' A design's largest prediction variance in a region
#' @inheritParams region_bound
#' @param design A design or weights.
#' @return A list: `value`; a flag, `proved`; and some `points` of the region where it peaks.
#' @noRd
largest_variance <- function(space, design, control) {
  region <- space$region
  information <- factor_information(design)
  variance <- function(points) prediction_variance(design, points, information)
  cover <- region_cover(space, list(quotas = NULL))
  if (isTRUE(cover$exact)) {
    values <- variance(cover$nodes)
    if (length(cover$free) == 0) {
      top <- utils::head(order(values, decreasing = TRUE), 50)
      return(list(value = max(values), proved = TRUE, points = take_rows(cover$nodes, top)))
    }
    floor <- max(variance(space$points))
    peaks <- maximize_on_cover(cover, values / floor, 1, optimal_gap / 10, control)
    # A subdivision that was cut short leaves a bound, which is not the value.
    if (peaks$bound <= max(peaks$attained, 1) * (1 + 1e-4)) {
      points <- vctrs::vec_rbind(peaks$points, take_rows(space$points, 1L))
      return(list(value = floor * max(peaks$bound, 1), proved = TRUE, points = points))
    }
  }
  peaks <- climb_region(region, spread_levels(region, 2000), variance)
  list(value = max(peaks$heights), proved = FALSE, points = level_points(region, peaks$levels))
}
