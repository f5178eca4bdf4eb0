# The fraction-of-design-space plot.

#' The prediction variances of a design and of those that it is compared with
#' @inheritParams variable_table
#' @param compare `NULL`, a design, a table of runs, or a list of those.
#' @param points A data frame or a matrix, or `NULL` for the design's own space.
#' @return A named list of results of `variance_over()`, this design's first.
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
    if (inherits(one, "detpick_weights")) paste("total weight", one$k) else count_runs(one)
  }, "")
  space <- if (is.null(points)) design else list(candidates = points)
  stats::setNames(lapply(designs, variance_over, space), paste0(labels, ", ", sizes))
}

#' A design's model, prior and existing runs, with other runs in place of its own
#' @inheritParams variable_table
#' @param runs A data frame or a matrix.
#' @noRd
with_other_runs <- function(design, runs) {
  runs <- take_rows(runs, seq_len(nrow(runs)))
  needed <- stratum_columns[seq_along(design$blocks$variance_ratio)]
  if (!identical(intersect(stratum_columns, names(runs)), needed)) {
    refuse("{.arg compare} must have a column {.field .block} exactly when {.arg x} has blocks, and
            likewise {.field .subblock}.")
  }
  encode_rows(design$encoding, without_tags(runs), "compare")
  design$data <- runs
  structure(design, class = "detpick_design")
}

#' The fraction-of-design-space plot
#' @inheritParams compared_variances
#' @param ... Arguments of [title()].
#' @noRd
plot_fraction <- function(design, compare, points, ...) {
  figures <- compared_variances(design, compare, points)
  variances <- lapply(figures, `[[`, "values")
  check_some_finite(variances[[1]])
  over <- if (is.null(points)) space_noun(design, TRUE) else counted(nrow(points), "point")
  caption <- c(
    sprintf("Over %s, in units of the error variance. Low and flat is best.", over),
    inestimable_note(Reduce(`+`, variances))
  )
  # The curves end at the extremes, which a sample of a region misses.
  variances <- lapply(figures, function(one) c(one$least, one$values, one$largest))
  whole <- if (is.null(points) && on_region(design)) "region" else "points"
  old <- open_figure(1, caption)
  on.exit(graphics::par(old))
  top <- range(variances, finite = TRUE)[[2]] * (1 + 0.08 * length(variances))
  open_panel(
    list(name = paste("Fraction of the", whole, "with at most this variance"), limits = 0:1),
    list(name = "Prediction variance", limits = c(0, top))
  )
  graphics::grid(lty = 1, col = "grey92")
  colours <- c(design_colour, "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "black")
  for (i in seq_along(variances)) {
    sorted <- sort(variances[[i]])
    count <- length(sorted) - 2
    at <- unique(ceiling(seq(1, count, length.out = 2000)))
    graphics::lines(
      c(0, at, count) / count, sorted[c(0, at, count + 1) + 1],
      type = "S", lwd = 2, col = colours[[i]]
    )
  }
  labels <- sprintf(
    "%s: mean %.3g, largest %.3g",
    names(figures), vapply(figures, `[[`, 0, "mean"), vapply(figures, `[[`, 0, "largest")
  )
  graphics::legend("topleft", labels, col = colours, lwd = 2, bty = "n", cex = 0.85)
  label_figure("Fraction of design space", caption, ...)
}
