# The points that a design's predictions are judged over: a whole region, or stored candidates.

#' Was the design made from a [design_region()]?
#' @param design A result of [pick_design()] or [design_weights()].
#' @noRd
on_region <- function(design) !is.null(design[["region"]])

#' Points that stand for the space, each with the same weight
#' @inheritParams on_region
#' @noRd
space_points <- function(design) {
  count <- 10000 # a quantile's rank is then right to about half a percent
  if (on_region(design)) region_sample(design$region, count) else design$candidates
}

#' What `space_points()` stands for, in words
#' @inheritParams on_region
#' @param count A flag: say how many they are?
#' @noRd
space_noun <- function(design, count = FALSE) {
  if (on_region(design)) {
    return("the region")
  }
  noun <- if (NROW(design$candidates) == design$n - design$omitted) {
    "candidate"
  } else if (any(grepl("coreset", design$compared_with))) {
    "coreset row" # These are extreme rows, and not a sample.
  } else {
    "sampled candidate"
  }
  if (count) counted(NROW(design$candidates), noun) else paste0(noun, "s")
}

#' The settings along each variable at which the variance is drawn or searched
#' @inheritParams on_region
#' @param count A count of settings along a continuous range.
#' @return A named list of vectors.
#' @noRd
space_settings <- function(design, count) {
  between <- function(values) seq(min(values), max(values), length.out = count)
  if (on_region(design)) {
    return(lapply(design$region$factors, function(factor) {
      if (factor$kind == "continuous") between(factor$values) else factor$values
    }))
  }
  encoding <- design$encoding
  # A number that the model reads as a category, as in factor(dose), has no values in between.
  expressions <- model_expressions(encoding)
  labels <- vapply(expressions, code_text, "")
  stepped <- unlist(lapply(expressions[labels %in% names(encoding$levels)], all.vars))
  table <- variable_table(design, design$candidates)
  Map(function(column, name) {
    values <- sort(vctrs::vec_unique(column))
    if (is.numeric(column) && !is.object(column) && !name %in% stepped) between(values) else values
  }, table, names(table))
}

#' The names of a mixture's components, or `NULL`
#' @inheritParams on_region
#' @noRd
space_mixture <- function(design) {
  if (on_region(design)) {
    return(design$region$mixture)
  }
  find_mixture(new_frame(variable_table(design, design$candidates)))
}

#' Which points lie in the region, or within the range of the candidates
#' @inheritParams on_region
#' @param points A data frame.
#' @noRd
space_contains <- function(design, points) {
  if (on_region(design)) {
    return(region_contains(design$region, points))
  }
  inside <- lapply(space_mixture(design), function(name) {
    ends <- range(variable_table(design, design$candidates)[[name]])
    abs(points[[name]] - mean(ends)) <= diff(ends) / 2 * (1 + 1e-9)
  })
  Reduce(`&`, inside, rep(TRUE, nrow(points)))
}

#' The points to draw a space by: its candidates, or enough of a region's to fill it
#' @inheritParams on_region
#' @noRd
space_backdrop <- function(design) {
  if (!on_region(design)) {
    return(design$candidates)
  }
  space_grid(design) %||% vctrs::vec_rbind(design$candidates, region_sample(design$region, 3000))
}

#' A fine grid over a region with at most two free factors, or else `NULL`
#' @inheritParams on_region
#' @noRd
space_grid <- function(design) {
  region <- design$region
  mixture <- region$mixture
  free <- setdiff(names(region$factors), mixture[1])
  if (!length(free) %in% 1:2) {
    return(NULL)
  }
  settings <- space_settings(design, 81)
  if (length(mixture) > 0) {
    # With equal steps from the lower bounds, the grid's diagonals follow the triangle's third side.
    least <- vapply(settings[mixture], min, 0)
    settings[mixture] <- lapply(least, `+`, 0:90 / 90 * (region$total - sum(least)))
  }
  grid <- expand.grid(settings[free], KEEP.OUT.ATTRS = FALSE, stringsAsFactors = FALSE)
  if (length(mixture) > 0) grid[[mixture[[1]]]] <- region$total - rowSums(grid[mixture[-1]])
  inside <- which(region_contains(region, grid))
  # A thin region can slip between the lines.
  if (length(inside) > nrow(grid) / 50) take_rows(grid, inside)
}

#' The points that differ from some given ones in one variable
#'
#' When that is a mixture's component, the others keep their proportions: Cox's direction.
#' @inheritParams on_region
#' @param from A data frame of points.
#' @param settings A list from `space_settings()`.
#' @return A data frame, with attributes `from` and `along`: each point's row and variable.
#' @noRd
points_along <- function(design, from, settings) {
  along <- rep(rep(seq_along(settings), lengths(settings)), nrow(from))
  origin <- rep(seq_len(nrow(from)), each = sum(lengths(settings)))
  points <- as.list(take_rows(from, origin))
  mixture <- space_mixture(design)
  for (j in seq_along(settings)) {
    name <- names(settings)[[j]]
    at <- which(along == j)
    values <- rep(settings[[j]], nrow(from))
    if (name %in% mixture) {
      others <- setdiff(mixture, name)
      rest <- Reduce(`+`, lapply(points[others], `[`, at))
      left <- rest + points[[name]][at] - values
      for (other in others) {
        share <- ifelse(rest > 0, points[[other]][at] / rest, 1 / length(others))
        points[[other]][at] <- left * share
      }
    }
    points[[name]][at] <- if (is.factor(values)) as.character(values) else values
  }
  structure(new_frame(points), from = origin, along = along)
}

#' A design's prediction variance over a space
#' @inheritParams on_region
#' @param space The design whose region or candidates to use.
#' @param information A list from `factor_information()`.
#' @return A list: `values` (at `space_points()`), `least`, `median`, `mean` and `largest`.
#' @noRd
variance_over <- function(design, space = design, information = factor_information(design)) {
  variance <- function(points) prediction_variance(design, points, information)
  values <- variance(space_points(space))
  figures <- list(
    values = values, least = min(values), median = stats::median(values), mean = mean(values),
    largest = max(values)
  )
  if (on_region(space) && is.finite(figures$largest)) {
    starts <- vctrs::vec_rbind(region_extremes(space$region), space$candidates)
    at_starts <- variance(starts)
    figures$least <- min(figures$least, at_starts)
    figures$largest <- max(figures$largest, climb(space, variance, starts, at_starts))
    figures$mean <- mean_variance(information, region_moments(space$region, design$encoding))
  }
  figures
}

#' The highest value that changing one variable at a time reaches from the best starting points
#' @inheritParams variance_over
#' @param height A function of a data frame, which gives one number per row.
#' @param starts A data frame of points.
#' @param heights A numeric vector, their heights.
#' @noRd
climb <- function(space, height, starts, heights) {
  best <- utils::head(order(heights, decreasing = TRUE), 8)
  points <- take_rows(starts, best)
  heights <- heights[best]
  highest <- heights[[1]]
  settings <- space_settings(space, 21)
  for (step in seq_len(3 * length(settings))) {
    moves <- points_along(space, points, settings)
    inside <- which(space_contains(space, moves))
    if (length(inside) == 0) break
    reached <- height(take_rows(moves, inside))
    origin <- attr(moves, "from")[inside]
    rising <- which(reached > heights[origin] * (1 + 1e-9))
    rising <- rising[order(reached[rising], decreasing = TRUE)]
    rising <- rising[!duplicated(origin[rising])]
    if (length(rising) == 0) break
    points <- take_rows(moves, inside[rising])
    heights <- reached[rising]
    highest <- max(highest, heights)
  }
  highest
}
