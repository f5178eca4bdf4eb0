# The prediction variance: against each variable, or as a map.

#' The variance function against each variable
#' @inheritParams variable_table
#' @param points A data frame or a matrix, or `NULL` for the design's own space.
#' @param shown An integer vector from `plotted_variables()`.
#' @param ... Arguments of [title()].
#' @noRd
plot_variance <- function(design, points, shown, ...) {
  noun <- if (is.null(points)) space_noun(design) else "the points"
  points <- points %||% space_backdrop(design)
  information <- factor_information(design)
  variance <- check_some_finite(prediction_variance(design, points, information))
  runs <- own_runs(design)
  at_runs <- prediction_variance(design, runs, information)
  tables <- list(points = variable_table(design, points), runs = variable_table(design, runs))
  axes <- lapply(shown, variable_axis, tables = tables)
  complete <- length(shown) == length(tables$points) && all(is.finite(variance))
  blended <- complete && is_mixture(design, axes) && is_fine_grid(axes[-1])
  mapped <- blended || complete && is_fine_grid(axes)
  caption <- c(
    paste(
      "Blue: the chosen runs.",
      if (mapped) "Darker is less precise." else paste0("Grey: ", noun, "."),
      "In units of the error variance."
    ),
    inestimable_note(variance), attr(shown, "note")
  )
  old <- open_figure(if (mapped) 1 else length(shown), caption)
  on.exit(graphics::par(old))
  if (mapped) {
    draw_variance_map(axes, variance)
  } else {
    for (axis in axes) draw_variance_cloud(axis, variance, at_runs, complete && length(axes) == 1)
  }
  label_figure("Prediction variance", caption, ...)
}

#' Refuse to draw variances that are all infinite
#' @param variance A numeric vector.
#' @noRd
check_some_finite <- function(variance) {
  if (!any(is.finite(variance))) {
    refuse("The design cannot estimate the mean at any of these points.")
  }
  variance
}

#' Are the points a grid of two numbers, perhaps with holes, on which contours can be drawn?
#' @param axes A list of results of `variable_axis()`.
#' @noRd
is_fine_grid <- function(axes) {
  counts <- vapply(axes, function(axis) length(grid_lines(axis)) * !axis$categorical, 0)
  length(axes) == 2 && min(counts) >= 5 && prod(counts) <= 3 * length(axes[[1]]$at$points)
}

#' The distinct values of a variable at the points, whatever their round-off
#' @param axis A list from `variable_axis()`.
#' @noRd
grid_lines <- function(axis) {
  values <- sort(unique(axis$at$points))
  values[c(TRUE, diff(values) > 1e-9 * diff(range(values)))]
}

#' The variance over a grid of two numbers or of three shares, as shades with values or contours
#' @inheritParams is_fine_grid
#' @inheritParams check_some_finite
#' @noRd
draw_variance_map <- function(axes, variance) {
  place <- if (length(axes) == 3) {
    open_triangle(axes)
  } else {
    open_panel(axes[[1]], axes[[2]])
    function(first, second) list(x = first, y = second)
  }
  pair <- utils::tail(axes, 2)
  lines <- lapply(pair, grid_lines)
  at <- Map(function(axis, values) findInterval(axis$at$points, values), pair, lines)
  cells <- matrix(NA_real_, length(lines[[1]]), length(lines[[2]]))
  cells[do.call(cbind, at)] <- variance
  shade_cells(lines, at, variance, place)
  if (max(dim(cells)) > 9) {
    draw_contours(grDevices::contourLines(lines[[1]], lines[[2]], cells, nlevels = 6), place)
  } else {
    spots <- place(pair[[1]]$at$points, pair[[2]]$at$points)
    graphics::text(spots, labels = signif(variance, 2), pos = 1, offset = 0.35, cex = 0.7)
  }
  runs <- place(pair[[1]]$at$runs, pair[[2]]$at$runs)
  graphics::points(runs, pch = 16, cex = 1.3, col = design_colour)
}

#' Fill the cell around each point of a grid
#' @param lines A list of two numeric vectors from `grid_lines()`.
#' @param at A list of two integer vectors: each point's lines.
#' @inheritParams check_some_finite
#' @param place A function from the grid's two coordinates to a list of the panel's `x` and `y`.
#' @noRd
shade_cells <- function(lines, at, variance, place) {
  corner <- function(j, steps) {
    values <- lines[[j]]
    edges <- (c(values[[1]], values) + c(values, values[[length(values)]])) / 2
    edges[outer(c(steps, NA), at[[j]], "+")]
  }
  shades <- grDevices::colorRampPalette(c("#FFF7E6", "#F08A3C"))(40)[cut(variance, 40)]
  outline <- place(corner(1, c(0, 1, 1, 0)), corner(2, c(0, 0, 1, 1)))
  graphics::polygon(outline, col = shades, border = shades)
}

#' Draw contours, each with its level halfway along it if there is room
#' @param contours A list from [grDevices::contourLines()].
#' @inheritParams shade_cells
#' @noRd
draw_contours <- function(contours, place) {
  taken <- complex()
  paths <- lapply(contours, function(contour) place(contour$x, contour$y))
  for (path in paths) graphics::lines(path, col = "grey45")
  for (i in seq_along(paths)) {
    middle <- lapply(paths[[i]], function(values) values[[ceiling(length(values) / 2)]])
    inches <- complex(real = middle$x / graphics::xinch(), imaginary = middle$y / graphics::yinch())
    if (length(paths[[i]]$x) > 6 && all(Mod(taken - inches) > 0.35)) {
      graphics::points(middle, pch = 15, cex = 1.8, col = "#FFF7E6")
      graphics::text(middle, labels = signif(contours[[i]]$level, 3), cex = 0.7)
      taken <- c(taken, inches)
    }
  }
}

#' The variance against one variable
#' @param across A list from `variable_axis()`.
#' @inheritParams check_some_finite
#' @param at_runs A numeric vector, the variance at the runs.
#' @param alone A flag: does the variance depend on nothing else, so that it is a curve?
#' @noRd
draw_variance_cloud <- function(across, variance, at_runs, alone) {
  open_panel(across, list(name = "Variance", limits = range(0, variance, at_runs, finite = TRUE)))
  along <- order(across$at$points)
  is_curve <- alone && !across$categorical && length(unique(across$at$points)) > 12
  graphics::points(
    across$at$points[along], variance[along],
    type = if (is_curve) "l" else "p", pch = 16, cex = if (length(along) > 500) 0.4 else 0.7,
    lwd = 2, col = "grey60"
  )
  graphics::points(across$at$runs, at_runs, pch = 16, cex = 1.1, col = design_colour)
}

#' A caption's line about points whose mean cannot be estimated, or `NULL`
#' @inheritParams check_some_finite
#' @noRd
inestimable_note <- function(variance) {
  lost <- sum(!is.finite(variance))
  if (lost > 0) paste("Not drawn:", counted(lost, "point"), "where the mean cannot be estimated.")
}
