# Points of a region: spread uniformly, at its extremes, or around given ones. None of them uses R's
# random numbers.

# A region that holds less than this share of its box is walked in, and not sampled by rejection.
thin_share <- 0.03
# Rejection gives up after this many points.
most_rejections <- 3e5

#' Which points lie in a region
#' @inheritParams mixture_text
#' @param data A data frame with the region's factors.
#' @noRd
region_contains <- function(region, data) {
  inside <- rep(TRUE, nrow(data))
  for (name in names(region$factors)) {
    values <- region$factors[[name]]$values
    inside <- inside & if (region$factors[[name]]$kind == "continuous") {
      abs(data[[name]] - mean(values)) <= diff(values) / 2 * (1 + 1e-9) + 1e-15 * abs(mean(values))
    } else {
      data[[name]] %in% values
    }
  }
  if (!is.null(region$mixture)) {
    inside <- inside & abs(Reduce(`+`, data[region$mixture]) / region$total - 1) <= 1e-9
  }
  inside <- inside %in% TRUE
  replace(inside, inside, meets_conditions(region$where, take_rows(data, which(inside))))
}

#' Which rows of levels are settings that lie in a region
#' @inheritParams level_points
#' @noRd
levels_inside <- function(region, levels) {
  inside <- colSums(t(levels) < 1 | t(levels) > level_counts(region)) == 0 &
    missing_grains(region, levels) == 0
  if (length(region$where) == 0) {
    return(inside)
  }
  points <- level_points(region, levels[inside, , drop = FALSE])
  replace(inside, inside, meets_conditions(region$where, points))
}

#' The distinct rows of levels that lie in a region
#' @inheritParams level_points
#' @noRd
feasible_levels <- function(region, levels) {
  levels <- vctrs::vec_unique(levels)
  levels[levels_inside(region, levels), , drop = FALSE]
}

#' Quasi-random points of the unit cube: multiples of the primes' square roots
#' @param at An integer vector of positions in the sequence.
#' @param dimensions A count.
#' @noRd
unit_points <- function(at, dimensions) {
  numbers <- seq(2, 30 + dimensions * (2 * log(dimensions) + 2))
  for (divisor in 2:sqrt(max(numbers))) {
    numbers <- numbers[numbers == divisor | numbers %% divisor != 0]
  }
  points <- outer(at, sqrt(numbers[seq_len(dimensions)]))
  points - floor(points)
}

#' Uniform points of a region's box, with a mixture's components above their lower bounds
#' @inheritParams mixture_text
#' @inheritParams unit_points
#' @noRd
box_points <- function(region, at) {
  unit <- unit_points(at, length(region$factors))
  points <- Map(function(factor, j) {
    values <- factor$values
    if (factor$kind == "continuous") {
      return(values[[1]] + diff(values) * unit[, j])
    }
    values[floor(unit[, j] * length(values)) + 1]
  }, region$factors, seq_along(region$factors))
  q <- length(region$mixture)
  points[region$mixture] <- lapply(seq_len(q), function(i) {
    1 - unit[, match(region$mixture[[i]], names(points))]^(1 / (q - i))
  })
  new_frame(shares_to_blends(region, points), length(at))
}

#' Turn each component's share of what the earlier ones leave into its amount
#' @inheritParams mixture_text
#' @param points A list of columns.
#' @noRd
shares_to_blends <- function(region, points) {
  least <- if (!is.null(region$mixture)) mixture_bounds(region)[1, ]
  left <- region$total - sum(least)
  for (name in region$mixture) {
    share <- points[[name]]
    points[[name]] <- least[[name]] + left * share
    left <- left * (1 - share)
  }
  points
}

#' The bounds that a mixture's components can reach, with one component in each column
#' @inheritParams mixture_text
#' @noRd
mixture_bounds <- function(region) {
  implied_bounds(vapply(region$factors[region$mixture], `[[`, c(0, 0), "values"), region$total)
}

#' Fixed points spread uniformly over a region
#' @inheritParams mixture_text
#' @param n A count.
#' @param dialled A flag: must they be at the factors' settings?
#' @return A data frame of `n` rows, or of none if no point was found.
#' @noRd
region_sample <- function(region, n, dialled = FALSE) {
  draw <- function(at) {
    points <- box_points(region, at)
    if (dialled) points <- level_points(region, nearest_levels(region, points))
    inside <- if (is_constrained(region)) which(region_contains(region, points))
    if (is.null(inside)) points else take_rows(points, inside)
  }
  if (!is_constrained(region)) {
    return(draw(seq_len(n)))
  }
  tried <- max(min(n, 2000), 256)
  points <- draw(seq_len(tried))
  if (nrow(points) < min(n, thin_share * tried)) {
    walked <- walk_levels(region, n)
    if (nrow(walked) > 0) {
      return(level_points(region, walked))
    }
  }
  points <- with_more_draws(points, tried, n, draw)
  if (nrow(points) > 0) {
    return(take_rows(points, rep_len(seq_len(nrow(points)), n)))
  }
  if (dialled) points else region_sample(region, n, dialled = TRUE)
}

#' Continue a rejection sample until it has `n` points, or that seems hopeless
#' @param points A data frame, the points accepted so far.
#' @param tried,n Counts.
#' @param draw A function of positions in the sequence, which gives the accepted points.
#' @noRd
with_more_draws <- function(points, tried, n, draw) {
  while (nrow(points) < n && tried < max(most_rejections, n / thin_share)) {
    more <- min(1.1 * (n - nrow(points)) * tried / (nrow(points) + 1) + 64, 4 * tried) %/% 1
    points <- vctrs::vec_rbind(points, draw(tried + seq_len(more)))
    tried <- tried + more
  }
  points
}

#' Is a region less than its box?
#' @inheritParams mixture_text
#' @noRd
is_constrained <- function(region) length(region$where) > 0 || !is.null(region$mixture)

#' A region as the core reads it
#' @inheritParams mixture_text
#' @param conditions A list from `compile_conditions()`, without `NULL`.
#' @param coarse A list with some levels of each factor.
#' @noRd
core_lattice <- function(region, conditions, coarse = rep(list(1L), length(region$factors))) {
  list(
    sizes = level_counts(region), grains = factor_grains(region), coarse = unname(coarse),
    ordered = unlist(factor_field(region, "kind")) != "categorical", conditions = conditions,
    total = missing_grains(region, matrix(1L, 1, length(region$factors)))
  )
}

#' Up to `n` rows of levels from random walks in a region
#' @inheritParams region_sample
#' @noRd
walk_levels <- function(region, n) {
  conditions <- Filter(Negate(is.null), compile_conditions(region))
  levels <- call_core(core_walk_region, core_lattice(region, conditions), n)
  inside <- which(levels_inside(region, levels))
  levels[rep_len(inside, if (length(inside) > 0) n else 0), , drop = FALSE]
}

#' All the settings that lie in a region, as levels, or `NULL` if there may be more than `most`
#' @inheritParams mixture_text
#' @param most A count.
#' @noRd
all_levels <- function(region, most) {
  levels <- lapply(level_counts(region), seq_len)
  # The last component of a mixture follows from the others.
  last <- match(utils::tail(region$mixture, 1), names(levels))
  levels[last] <- list(1L)
  if (prod(lengths(levels)) > most) {
    return(NULL)
  }
  levels <- level_grid(levels)
  if (length(last) > 0) {
    steps <- missing_grains(region, levels) %/% factor_grains(region)[last]
    levels[, last] <- 1L + as.integer(steps)
  }
  levels[levels_inside(region, levels), , drop = FALSE]
}

#' Refuse a region without a point, and name the conditions that conflict
#' @inheritParams mixture_text
#' @noRd
check_not_empty <- function(region) {
  has_point <- function(region) {
    NROW(all_levels(region, 2000) %||% region_sample(region, 1, dialled = TRUE)) > 0
  }
  if (!is_constrained(region) || has_point(region)) {
    return(invisible())
  }
  for (i in rev(seq_along(region$where))) {
    fewer <- region
    fewer$where[[i]] <- NULL
    if (!has_point(fewer)) region <- fewer
  }
  if (length(region$where) == 0) {
    steps <- unlist(factor_field(region, "step")[region$mixture])
    refuse_uneven_total(region$mixture, steps, region$total)
  }
  refuse(c(
    "The region is empty: no setting within the ranges was found where
     {.code {conditions_text(region$where)}}.",
    i = if (!is.null(region$mixture)) "The mixture also requires {.code {mixture_text(region)}}.",
    i = "Loosen {cli::qty(length(region$where))}{?that condition/one of those conditions}, or widen
         the ranges."
  ), "detpick_empty_region")
}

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

#' The changes of level that lead from any point to its neighbors, one in each row
#'
#' They are of one factor, or of two that a mixture or a condition ties together, by strides from
#' one level to the whole range.
#' @inheritParams mixture_text
#' @return An integer matrix.
#' @noRd
region_moves <- function(region) {
  counts <- level_counts(region)
  strides <- function(j, base) {
    dense <- counts[[j]] <= 8 || region$factors[[j]]$kind == "categorical"
    sizes <- if (dense) seq_len(counts[[j]] - 1) else base^(0:ceiling(log(counts[[j]], base)))
    c(-sizes, sizes)
  }
  move <- function(at, changes) {
    moves <- matrix(0L, nrow(changes), length(counts))
    moves[, at] <- as.integer(changes)
    moves
  }
  grains <- factor_grains(region)
  trade <- function(pair) move(pair, strides(pair[[1]], 2) %o% (grains[rev(pair)] * c(1, -1)))
  pairs <- function(at) if (length(at) > 1) utils::combn(at, 2, simplify = FALSE)
  tied <- unique(unlist(lapply(region$where, function(condition) {
    pairs(intersect(factors_in(condition[[2]], names(counts)), which(grains == 0)))
  }), recursive = FALSE))
  do.call(rbind, c(
    lapply(which(grains == 0), function(j) move(j, cbind(strides(j, 2)))),
    lapply(pairs(which(grains > 0)), trade),
    lapply(tied, function(pair) move(pair, level_grid(lapply(pair, strides, 2 + length(tied)))))
  ))
}

#' The levels around some points
#' @inheritParams level_points
#' @param most A count. If there are more, a quasi-random share of them is taken.
#' @param round A count that changes that share.
#' @return An integer matrix, with an attribute `from`: the row of `levels` that each came from.
#' @noRd
neighbor_levels <- function(region, levels, most, round = 0) {
  moves <- region_moves(region)
  count <- nrow(levels) * nrow(moves)
  at <- seq_len(min(count, most)) - 1
  if (count > most) at <- floor(count * drop(unit_points(round * most + at, 1)))
  from <- at %/% nrow(moves) + 1
  moved <- levels[from, , drop = FALSE]
  moves <- moves[at %% nrow(moves) + 1, , drop = FALSE]
  # A stride that would leave the box stops at its wall.
  room <- ifelse(moves > 0, rep(level_counts(region), each = nrow(moved)) - moved, moved - 1)
  share <- Reduce(pmin, asplit(ifelse(moves == 0, 1, room / abs(moves)), 2), 1)
  moved <- moved + as.integer(round(moves * as.vector(share)))
  inside <- which(share > 0 & levels_inside(region, moved))
  structure(moved[inside, , drop = FALSE], from = from[inside])
}

#' The local maxima that steps to neighbors reach from the highest of some points
#' @inheritParams level_points
#' @param height A function of a data frame of points, which gives one number for each.
#' @param count A count of starting points.
#' @return A list of `levels` and their `heights`.
#' @noRd
climb_region <- function(region, levels, height, count = 16) {
  heights <- height(level_points(region, levels))
  best <- utils::head(order(heights, decreasing = TRUE), count)
  levels <- levels[best, , drop = FALSE]
  heights <- heights[best]
  rising <- seq_along(best)
  for (round in seq_len(10 + 3 * ncol(levels))) {
    moved <- neighbor_levels(region, levels[rising, , drop = FALSE], 20000, round)
    if (nrow(moved) == 0) break
    from <- rising[attr(moved, "from")]
    reached <- height(level_points(region, moved))
    up <- order(reached, decreasing = TRUE)
    up <- up[!duplicated(from[up]) & reached[up] > heights[from[up]] * (1 + 1e-9)]
    rising <- from[up]
    if (length(rising) == 0) break
    levels[rising, ] <- moved[up, ]
    heights[rising] <- reached[up]
  }
  list(levels = levels, heights = heights)
}
