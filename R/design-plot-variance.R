# The prediction variance: against each variable, and as a fraction of the design space.

#' The variance function against each variable
#' @inheritParams variable_table
#' @param variance A numeric vector, one per point.
#' @param shown An integer vector from `plotted_variables()`.
#' @param ... Arguments of [title()].
#' @noRd
plot_variance <- function(design, points, variance, shown, ...) {
  runs <- without_tags(design$data)
  at_runs <- prediction_variance(design, runs)
  tables <- list(points = variable_table(design, points), runs = variable_table(design, runs))
  caption <- c(
    "Blue: the chosen runs. Grey: other points. In units of the error variance.",
    inestimable_note(variance), attr(shown, "note")
  )
  old <- open_figure(length(shown), caption)
  on.exit(graphics::par(old))
  up <- list(name = "Variance of the prediction", limits = range(0, variance, at_runs, finite = TRUE))
  for (j in shown) {
    across <- variable_axis(tables, j)
    open_panel(across, up)
    along <- order(across$at$points)
    is_curve <- length(shown) == 1 && length(along) > 12 && !anyDuplicated(across$at$points) &&
      length(tables$points) == 1
    graphics::points(
      across$at$points[along], variance[along],
      type = if (is_curve && all(is.finite(variance))) "l" else "p",
      pch = 16, cex = 0.6, lwd = 2, col = "grey60"
    )
    graphics::points(across$at$runs, at_runs, pch = 16, cex = 1.1, col = design_colour)
  }
  label_figure("Prediction variance", caption, ...)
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
  sizes <- vapply(designs, function(one) counted(one$k, "run"), "")
  stats::setNames(lapply(designs, prediction_variance, points), paste0(labels, ", ", sizes))
}

#' A design's model, prior and existing runs, with other runs in place of its own
#' @inheritParams variable_table
#' @param runs A data frame or a matrix.
#' @noRd
with_other_runs <- function(design, runs) {
  runs <- take_rows(runs, seq_len(nrow(runs)))
  if (is.null(design$blocks) != is.null(runs[[".block"]])) {
    refuse("Runs in {.arg compare} need a column {.field .block} if, and only if, {.arg x} has blocks.")
  }
  encode_rows(design$encoding, without_tags(runs), "compare")
  design[c("data", "k")] <- list(runs, nrow(runs))
  structure(design, class = "detpick_design")
}

#' The fraction-of-design-space plot
#' @param variances A list from `compared_variances()`.
#' @param ... Arguments of [title()].
#' @noRd
plot_fraction <- function(variances, ...) {
  caption <- c(
    sprintf(
      "Over %s. A low, flat curve predicts well everywhere.", counted(length(variances[[1]]), "point")
    ),
    inestimable_note(Reduce(`+`, variances))
  )
  old <- open_figure(1, caption)
  on.exit(graphics::par(old))
  top <- range(variances, finite = TRUE)[[2]] * (1 + 0.08 * length(variances))
  open_panel(
    list(name = "Fraction of the points with at most this variance", limits = 0:1),
    list(name = "Prediction variance / error variance", limits = c(0, top))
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
