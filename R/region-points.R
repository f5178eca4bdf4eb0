# Which points lie in a region, and uniform samples of them. These do not use R's random numbers.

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
