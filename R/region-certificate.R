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
  bounds <- c(symmetric$log_bound, if (!is.null(cover)) covered_bound(space, problem, cover, gap, control))
  if (any(is.finite(bounds))) max(bounds) else NA_real_
}

#' The bound from a cover of the region
#' @inheritParams region_bound
#' @param cover A list from `region_cover()`.
#' @noRd
covered_bound <- function(space, problem, cover, gap, control) {
  spec <- replace(problem$spec, "replace", TRUE)
  finite <- length(cover$free) == 0
  points <- if (finite) cover$nodes else space$points
  nodes <- if (!finite) encode_rows(space$encoding, cover$nodes, "x")
  if (predicts_region(spec, "G")) {
    # Any of the region's points will do as targets: the worst of them is no worse than the worst.
    inside <- if (finite) points else level_points(space$region, spread_levels(space$region, 500))
    space$targets <- encode_rows(space$encoding, inside, "x")
  }
  names <- names(points)
  counted <- unique(unlist(lapply(check_quotas(spec$quotas), quota_variables, names)))
  best <- -Inf
  for (round in seq_len(bound_rounds)) {
    table <- region_problem(space, problem$k, spec, control, points, fractional = TRUE)
    dual <- call_core(core_relaxed_dual, table, if (finite) min(gap, optimal_gap) / 4 else gap / 4, control = control)
    if (length(dual$gradient) == 0) {
      break
    }
    if (finite) {
      return(dual$log_bound)
    }
    # Quotas weigh each of their cells by its own largest gradient.
    largest <- function(at) {
      cell <- combination_numbers(vctrs::vec_rbind(points[counted], at[counted]), nrow(points) + nrow(at))
      own <- seq_len(nrow(points))
      tapply(dual_gradients(table$matrix, dual$gradient), factor(cell[own], seq_len(max(cell))), max)[cell[-own]]
    }
    scale <- if (length(counted) > 0) largest(cover$nodes) else max(dual_gradients(table$matrix, dual$gradient))
    scale <- pmax(replace(scale, is.na(scale), min(scale, na.rm = TRUE)), 1e-12 * max(scale, na.rm = TRUE))
    peaks <- maximize_on_cover(cover, dual_gradients(nodes, dual$gradient) / as.vector(scale), 1, gap / 4, control)
    best <- max(best, dual$log_bound - dual$power * log(max(peaks$bound, 1)))
    if (dual$log_value - best <= gap || nrow(peaks$points) == 0 || time_is_up(control)) break
    points <- vctrs::vec_rbind(points, peaks$points)
  }
  best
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
      return(list(value = floor * max(peaks$bound, 1), proved = TRUE, points = vctrs::vec_rbind(peaks$points, take_rows(space$points, 1L))))
    }
  }
  peaks <- climb_region(region, spread_levels(region, 2000), variance)
  list(value = max(peaks$heights), proved = FALSE, points = level_points(region, peaks$levels))
}
