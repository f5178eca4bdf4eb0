# The prediction variance: against each variable, and as a fraction of the design space.

#' The variance function against each variable
#' @inheritParams variable_table
#' @param variance A numeric vector, one per point.
#' @param shown An integer vector from `plotted_variables()`.
#' @param ... Arguments of [title()].
#' @noRd
plot_variance <- function(design, points, variance, shown, ...) {
  runs <- own_runs(design)
  at_runs <- prediction_variance(design, runs)
  tables <- list(points = variable_table(design, points), runs = variable_table(design, runs))
  axes <- lapply(shown, variable_axis, tables = tables)
  complete <- length(shown) == length(tables$points) && all(is.finite(variance))
  mapped <- complete && is_fine_grid(axes)
  caption <- c(
    paste(
      "Blue: the chosen runs.", if (mapped) "Darker is less precise." else "Grey: all points.",
      "In units of the error variance."
    ),
    inestimable_note(variance), attr(shown, "note")
  )
  old <- open_figure(if (mapped) 1 else length(shown), caption)
  on.exit(graphics::par(old))
  if (mapped) {
    draw_variance_map(axes[[1]], axes[[2]], variance)
  } else {
    for (axis in axes) draw_variance_profile(axis, variance, at_runs, complete && length(axes) == 1)
  }
  label_figure("Prediction variance", caption, ...)
}

#' Are the points a grid of two numbers, perhaps with holes, on which contours can be drawn?
#' @param axes A list of results of `variable_axis()`.
#' @noRd
is_fine_grid <- function(axes) {
  counts <- vapply(axes, function(axis) length(unique(axis$at$points)) * !axis$categorical, 0)
  length(axes) == 2 && min(counts) >= 5 && prod(counts) <= 3 * length(axes[[1]]$at$points)
}

#' The variance over a grid, as shades with their values or with contours
#' @param across,up Lists from `variable_axis()`.
#' @inheritParams plot_variance
#' @noRd
draw_variance_map <- function(across, up, variance) {
  x <- sort(unique(across$at$points))
  y <- sort(unique(up$at$points))
  cells <- matrix(NA_real_, length(x), length(y))
  cells[cbind(match(across$at$points, x), match(up$at$points, y))] <- variance
  open_panel(across, up)
  shades <- grDevices::colorRampPalette(c("#FFF7E6", "#F08A3C"))(40)
  graphics::image(x, y, cells, col = shades, add = TRUE)
  graphics::points(across$at$runs, up$at$runs, pch = 16, cex = 1.3, col = design_colour)
  if (max(dim(cells)) > 9) {
    graphics::contour(x, y, cells, nlevels = 6, method = "edge", labcex = 0.9, add = TRUE)
  } else {
    at <- which(!is.na(cells), arr.ind = TRUE)
    graphics::text(x[at[, 1]], y[at[, 2]], signif(cells[at], 2), pos = 1, offset = 0.35, cex = 0.7)
  }
  graphics::box(col = "grey40")
}

#' The variance against one variable
#' @inheritParams draw_variance_map
#' @param at_runs A numeric vector, the variance at the runs.
#' @param alone A flag: does the variance depend on nothing else, so that it is a curve?
#' @noRd
draw_variance_profile <- function(across, variance, at_runs, alone) {
  open_panel(across, list(name = "Variance", limits = range(0, variance, at_runs, finite = TRUE)))
  along <- order(across$at$points)
  is_curve <- alone && !across$categorical && length(unique(across$at$points)) > 12
  graphics::points(
    across$at$points[along], variance[along],
    type = if (is_curve) "l" else "p", pch = 16, cex = 0.7, lwd = 2, col = "grey55"
  )
  graphics::points(across$at$runs, at_runs, pch = 16, cex = 1.1, col = design_colour)
}

#' The prediction variances of a design and of those that it is compared with
#' @inheritParams variable_table
#' @param compare `NULL`, a design, a table of runs, or a list of those.
#' @return A named list of numeric vectors, this design's first.
#' @noRd
compared_variances <- function(design, compare, points) {
  if (is.object(compare) || is.atomic(compare) && !is.null(compare)) compare <- list(compare)
  if (length(compare) > 6) refuse("{.arg compare} can hold at most 6 designs.")
  designs <- c(list(design), lapply(compare, function(other) {
    if (is_design_result(other)) other else with_other_runs(design, as_table(other, "compare"))
  }))
  made <- c(TRUE, vapply(compare, is_design_result, NA))
  labels <- ifelse(made, paste(vapply(designs, `[[`, "", "criterion"), "criterion"), "Given runs")
  given <- c("", rlang::names2(compare))
  labels <- ifelse(nzchar(given), given, labels)
  sizes <- vapply(designs, function(one) {
    if (inherits(one, "detpick_weights")) paste("total weight", one$k) else counted(one$k, "run")
  }, "")
  stats::setNames(lapply(designs, prediction_variance, points), paste0(labels, ", ", sizes))
}

#' A design's model, prior and existing runs, with other runs in place of its own
#' @inheritParams variable_table
#' @param runs A data frame or a matrix.
#' @noRd
with_other_runs <- function(design, runs) {
  runs <- take_rows(runs, seq_len(nrow(runs)))
  if (is.null(design$blocks) != is.null(runs[[".block"]])) {
    refuse("{.arg compare} must have a column {.field .block} exactly when {.arg x} has blocks.")
  }
  encode_rows(design$encoding, without_tags(runs), "compare")
  design[c("data", "k")] <- list(runs, nrow(runs))
  structure(design, class = "detpick_design")
}

#' The fraction-of-design-space plot
#' @param variances A list from `compared_variances()`.
#' @param noun A string, what to call a point.
#' @param ... Arguments of [title()].
#' @noRd
plot_fraction <- function(variances, noun, ...) {
  caption <- c(
    sprintf(
      "Over %s, in units of the error variance. Low and flat is best.",
      counted(length(variances[[1]]), noun)
    ),
    inestimable_note(Reduce(`+`, variances))
  )
  old <- open_figure(1, caption)
  on.exit(graphics::par(old))
  top <- range(variances, finite = TRUE)[[2]] * (1 + 0.08 * length(variances))
  open_panel(
    list(name = "Fraction of the points with at most this variance", limits = 0:1),
    list(name = "Prediction variance", limits = c(0, top))
  )
  graphics::grid(lty = 1, col = "grey92")
  colours <- c(design_colour, "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "black")
  for (i in seq_along(variances)) {
    sorted <- sort(variances[[i]])
    at <- unique(ceiling(seq(1, length(sorted), length.out = 2000)))
    graphics::lines(
      c(0, at) / length(sorted), sorted[c(1, at)],
      type = "S", lwd = 2, col = colours[[i]]
    )
  }
  labels <- sprintf(
    "%s: mean %.3g, largest %.3g",
    names(variances), vapply(variances, mean, 0), vapply(variances, max, 0)
  )
  graphics::legend("topleft", labels, col = colours, lwd = 2, bty = "n", cex = 0.85)
  label_figure("Fraction of design space", caption, ...)
}

#' A caption's line about points whose mean cannot be estimated, or `NULL`
#' @inheritParams plot_variance
#' @noRd
inestimable_note <- function(variance) {
  lost <- sum(!is.finite(variance))
  if (lost > 0) paste("Not drawn:", counted(lost, "point"), "where the mean cannot be estimated.")
}
