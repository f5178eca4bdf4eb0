# The prediction variance along each variable, through one point.

#' Draw the profiles
#' @inheritParams plotted_variables
#' @param shown An integer vector from `plotted_variables()`.
#' @param at The user's value, or `NULL`.
#' @param ... Arguments of [title()].
#' @noRd
plot_profile <- function(design, shown, at, ...) {
  used <- points_in_model(design$data, design$encoding)
  if (isTRUE(design$encoding$as_is) || any(vapply(used, is.matrix, NA))) {
    refuse(c(
      "The columns of a matrix need not be free to vary one at a time, so they have no profile.",
      i = "Use {.code type = \"variance\"}."
    ))
  }
  settings <- space_settings(design, 101)
  centre <- profile_centre(design, settings, at)
  names <- design$encoding$variables[shown]
  points <- points_along(design, centre, settings[names])
  inside <- space_contains(design, points)
  information <- factor_information(design)
  variance <- rep(NA_real_, nrow(points))
  variance[inside] <- prediction_variance(design, take_rows(points, which(inside)), information)
  up <- list(name = "Variance", limits = range(0, check_some_finite(variance), finite = TRUE))
  at_centre <- prediction_variance(design, centre, information)
  held <- paste(names(centre), vapply(centre, format, "", digits = 4), sep = " = ")
  caption <- c(
    strwrap(paste0("Each variable moves from the dot: ", first_few(held, 12), "."), 100),
    if (length(space_mixture(design)) > 0) "The other components keep their proportions.",
    paste("In units of the error variance.", if (!all(inside)) "Curves end at the constraints."),
    inestimable_note(variance[inside]), attr(shown, "note")
  )
  old <- open_figure(length(shown), caption)
  on.exit(graphics::par(old))
  for (j in seq_along(shown)) {
    axis <- variable_axis(list(settings[names], centre[names]), j)
    open_panel(axis, up)
    graphics::grid(NA, NULL, lty = 1, col = "grey92")
    stepped <- axis$categorical || length(axis$at[[1]]) < 20
    graphics::lines(
      axis$at[[1]], variance[attr(points, "along") == j],
      type = if (stepped) "p" else "l", pch = 16, cex = 1.5, lwd = 2, col = design_colour
    )
    graphics::points(axis$at[[2]], at_centre, pch = 21, bg = "#D55E00", col = "white", cex = 1.3)
  }
  label_figure("Prediction variance profile", caption, ...)
}

#' The point that the profiles pass through, as a data frame with one row
#' @inheritParams plot_profile
#' @param settings A list from `space_settings()`.
#' @noRd
profile_centre <- function(design, settings, at) {
  at <- as.list(at)
  if (!all(rlang::names2(at) %in% names(settings)) || any(lengths(at) != 1)) {
    refuse("{.arg at} must be a named list with one setting each for some of these:
            {first_few(names(settings), 10)}.")
  }
  centre <- lapply(settings, function(values) {
    values[if (is_categorical(values)) 1 else ceiling(length(values) / 2)]
  })
  points <- take_rows(design$candidates, seq_len(NROW(design$candidates)))
  mixture <- space_mixture(design)
  centre[mixture] <- lapply(points[mixture], mean)
  centre <- new_frame(centre, 1L)
  if (!space_contains(design, centre)) centre <- nearest_point(points[names(settings)], centre)
  for (name in names(at)) {
    if (is_categorical(at[[name]]) != is_categorical(centre[[name]])) {
      refuse("{.field {name}} in {.arg at} must be a setting such as {.val {centre[[name]]}}.")
    }
    if (is.factor(centre[[name]])) centre[[name]] <- as.character(centre[[name]])
    # Components that are not given make up the rest.
    centre <- points_along(design, centre, at[name])
  }
  if (all(mixture %in% names(at))) centre[mixture] <- at[mixture]
  if (!isTRUE(space_contains(design, centre))) refuse("{.arg at} lies outside the design's space.")
  centre
}

#' The row that is nearest to a point, with every variable on the same scale
#' @param points A data frame.
#' @param point A data frame with one row and the same columns.
#' @noRd
nearest_point <- function(points, point) {
  distances <- Map(function(column, value) {
    if (is_categorical(column)) {
      return(as.character(column) != as.character(value))
    }
    ((column - value) / max(diff(range(column)), .Machine$double.xmin))^2
  }, points, point)
  take_rows(points, which.min(Reduce(`+`, distances)))
}
