# The points at which a region's designs usually lie: corners, edges and evenly spaced levels.

#' Some of a factor's levels, at about equal distances from end to end
#' @param settings A sorted numeric vector.
#' @param count A count.
#' @noRd
even_levels <- function(settings, count) {
  n <- length(settings)
  if (n <= count) {
    return(seq_len(n))
  }
  wanted <- seq.int(settings[[1]], settings[[n]], length.out = count)
  at <- findInterval(wanted, (settings[-1] + settings[-n]) / 2) + 1L
  if (anyDuplicated(at)) as.integer(round(seq.int(1, n, length.out = count))) else at
}

#' All combinations of some levels, or a quasi-random `most` of them
#' @inheritParams level_grid
#' @inheritParams all_levels
#' @noRd
some_combinations <- function(levels, most) {
  if (prod(lengths(levels)) <= most) {
    return(level_grid(levels))
  }
  unit <- unit_points(seq_len(most), length(levels))
  picked <- Map(function(own, j) own[floor(unit[, j] * length(own)) + 1], levels, seq_along(levels))
  matrix(unlist(picked, use.names = FALSE), most)
}

#' The levels of a region's vertices, and of the middles of its edges and faces
#'
#' A condition cuts some of them off. Those are moved to where it does.
#' @inheritParams all_levels
#' @param inner An integer matrix, the levels of some points in the region.
#' @noRd
extreme_levels <- function(region, most, inner) {
  levels <- do.call(rbind, lapply(2:3, function(count) {
    some_combinations(marked_levels(region, count), most %/% 2)
  }))
  if (!is.null(region$mixture)) levels <- with_extreme_blends(region, levels, most)
  outside <- which(!levels_inside(region, levels))
  anchors <- rep_len(seq_len(nrow(inner)), length(outside))
  from <- level_points(region, inner[anchors, , drop = FALSE])
  to <- level_points(region, levels[outside, , drop = FALSE])
  numeric <- factors_of_kind(region, c("continuous", "discrete"))
  for (halving in seq_len(if (length(outside) > 0) 8 else 0)) {
    middle <- to
    middle[numeric] <- Map(function(a, b) (a + b) / 2, from[numeric], to[numeric])
    at <- nearest_levels(region, middle)
    inside <- levels_inside(region, at)
    levels[outside[inside], ] <- at[inside, ]
    from[numeric] <- Map(ifelse, list(inside), middle[numeric], from[numeric])
    to[numeric] <- Map(ifelse, list(inside), to[numeric], middle[numeric])
  }
  feasible_levels(region, levels)
}

#' For each factor, `count` evenly spaced levels, or all its categories
#' @inheritParams mixture_text
#' @param count A count.
#' @noRd
marked_levels <- function(region, count) {
  lapply(region$factors, function(factor) {
    settings <- factor$settings
    if (factor$kind == "categorical") seq_along(settings) else even_levels(settings, count)
  })
}

#' Cross the process variables' levels with a mixture's vertices, and with means of two and three
#' @inheritParams level_points
#' @inheritParams all_levels
#' @noRd
with_extreme_blends <- function(region, levels, most) {
  bounds <- mixture_bounds(region)
  q <- ncol(bounds)
  # Filling the components in any order, each as far as it goes, ends at a vertex.
  vertices <- unique(t(apply(unit_points(seq_len(min(40 * q, most)), q), 1, function(keys) {
    order <- order(keys)
    filled <- pmin(cumsum((bounds[2, ] - bounds[1, ])[order]), region$total - sum(bounds[1, ]))
    round(bounds[1, ] + diff(c(0, filled))[order(order)], 12)
  })))
  means <- lapply(2:3, function(size) {
    sets <- some_combinations(rep(list(seq_len(nrow(vertices))), size), most %/% 4)
    sets <- sets[rowSums(sets[, -1, drop = FALSE] == sets[, -size]) == 0, , drop = FALSE]
    Reduce(`+`, lapply(seq_len(size), function(j) vertices[sets[, j], , drop = FALSE])) / size
  })
  blends <- rbind(vertices, colMeans(vertices), means[[1]], means[[2]])
  blends <- vctrs::vec_unique(round(blends, 12))
  levels[, factor_grains(region) > 0] <- 1L
  levels <- vctrs::vec_unique(levels)
  pairs <- some_combinations(list(seq_len(nrow(levels)), seq_len(nrow(blends))), most)
  points <- level_points(region, levels[pairs[, 1], , drop = FALSE])
  points[region$mixture] <- lapply(seq_len(q), function(j) blends[pairs[, 2], j])
  nearest_levels(region, points)
}

#' The levels of about `count` uniform points and as many extreme ones, or of all if they are few
#' @inheritParams mixture_text
#' @param count A count.
#' @noRd
spread_levels <- function(region, count) {
  all_levels(region, 2 * count) %||% {
    inner <- nearest_levels(region, region_sample(region, count, dialled = TRUE))
    vctrs::vec_unique(rbind(extreme_levels(region, count, inner), inner))
  }
}

#' The points of a region at which a prediction variance is likely to be largest
#' @inheritParams mixture_text
#' @noRd
region_extremes <- function(region) {
  inner <- nearest_levels(region, region_sample(region, 200, dialled = TRUE))
  level_points(region, rbind(extreme_levels(region, 4000, inner), inner[1, ]))
}
