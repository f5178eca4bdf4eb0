#' Plot a design
#'
#' @param x A result of [pick_design()] or [design_weights()].
#' @param type A string, the view:
#'   * `"runs"`: the chosen runs among the candidates or in their region, with their repeats, blocks
#'     or weights. Three shares with a constant sum are drawn in the triangle of a mixture.
#'   * `"variance"`: the [variance function][design_variance] against each variable, or as a map
#'     over two numbers or the three components of a mixture.
#'   * `"profile"`: the variance along each variable, with the others held at one point. A mixture's
#'     other components keep their proportions.
#'   * `"fds"`: the fraction of the design space in which the variance is below each value. A low,
#'     flat curve predicts well everywhere.
#'   * `"correlation"`, `"alias"`: the two matrices of [alias()][alias.detpick_design].
#' @param variables A character vector of the model's variables to draw. `"runs"` and `"variance"`
#'   take up to six, by default the first four. `"profile"` takes up to twelve.
#' @param newdata A data frame or matrix of points for `"variance"` and `"fds"`, such as a finer
#'   grid. By default the whole region, the candidates, an evenly spread 2,000 of them, or a
#'   coreset's rows.
#' @param at For `"profile"`, a named list of the settings at which variables are held. By default
#'   the center, and each category's first level.
#' @param compare For `"fds"`, other designs to draw: a design, a data frame of runs to judge under
#'   the model of `x`, or a list of up to six of those, whose names go in the legend.
#' @param omitted A one-sided formula, as for [alias()][alias.detpick_design].
#' @param ... Arguments of [title()], such as `main`.
#' @return `x`, invisibly.
#' @examples
#' grid <- expand.grid(temp = seq(20, 40, 2), time = 1:9)
#' design <- pick_design(grid, 14, ~ temp * time + I(temp^2) + I(time^2), replace = TRUE)
#' plot(design)
#' plot(design, "variance")
#' plot(design, "profile", at = list(time = 9))
#' factorial <- expand.grid(temp = c(20, 30, 40), time = c(1, 5, 9))
#' plot(design, "fds", compare = list(Factorial = factorial))
#' plot(design, "correlation")
#' @export
plot.detpick_design <- function(x, type = "runs", ..., variables = NULL, newdata = NULL, at = NULL,
                                compare = NULL, omitted = NULL) {
  type <- check_choice(type, names(view_options))
  given <- names(Filter(Negate(is.null), mget(unique(unlist(view_options)))))
  unused <- setdiff(given, view_options[[type]])
  if (length(unused) > 0) {
    refuse("{.arg {unused}} {?does/do} not apply to {.code type = \"{type}\"}.")
  }
  points <- if (!is.null(newdata)) as_table(newdata, "newdata")
  switch(type,
    runs = plot_runs(x, plotted_variables(x, variables), ...),
    variance = plot_variance(x, points, plotted_variables(x, variables), ...),
    profile = plot_profile(x, plotted_variables(x, variables, 12), at, ...),
    fds = plot_fraction(x, compare, points, ...),
    plot(alias(x, omitted), type, ...)
  )
  invisible(x)
}

view_options <- list(
  runs = "variables", variance = c("variables", "newdata"), profile = c("variables", "at"),
  fds = c("newdata", "compare"), correlation = "omitted", alias = "omitted"
)

#' @rdname plot.detpick_design
#' @export
plot.detpick_weights <- plot.detpick_design

design_colour <- "#0072B2"

#' The positions, among the model's variables, of those to draw
#' @param design A result of [pick_design()] or [design_weights()].
#' @param variables The user's value, or `NULL`.
#' @param most A count, how many to draw by default.
#' @return An integer vector, with a `note` for the caption if some variables are left out.
#' @noRd
plotted_variables <- function(design, variables, most = 4) {
  known <- design$encoding$variables
  if (!is.null(variables)) {
    if (!length(variables) %in% seq_len(max(most, 6)) || !all(variables %in% known)) {
      refuse("{.arg variables} must name 1 to {max(most, 6)} of these: {first_few(known, 10)}.")
    }
    return(match(variables, known))
  }
  if (length(known) == 0) refuse("The model has no variables to draw.")
  table <- variable_table(design, design$candidates)
  varying <- which(vapply(table, function(column) any(column != column[[1]]), NA))
  structure(
    if (length(varying) == 0) 1L else utils::head(unname(varying), most),
    note = if (length(varying) > most) {
      paste(most, "of", length(varying), "variables are shown. Choose others with 'variables'.")
    }
  )
}

#' The model's variables in a table of points, as a list of vectors
#' @inheritParams plotted_variables
#' @param points A data frame or a matrix.
#' @noRd
variable_table <- function(design, points) {
  encoding <- design$encoding
  columns <- as.list(take_rows(model_columns(encoding, points, "newdata"), seq_len(nrow(points))))
  columns <- lapply(columns, function(column) if (is.matrix(column)) column[, 1] else column)
  stats::setNames(columns, encoding$variables)
}

#' Put one variable of several tables on a common axis
#' @param tables A named list of results of `variable_table()`.
#' @param j An integer, the variable's position.
#' @return A list: `at` (a numeric vector for each table), `limits`, `name`, `categorical`, `ticks`
#'   and `labels`.
#' @noRd
variable_axis <- function(tables, j) {
  columns <- lapply(tables, .subset2, j)
  axis <- list(name = names(tables[[1]])[[j]], categorical = is_categorical(columns[[1]]))
  if (axis$categorical) {
    levels <- unique(unlist(lapply(columns, used_levels)))
    return(c(axis, list(
      at = lapply(columns, function(column) match(as.character(column), levels)),
      limits = c(0.5, length(levels) + 0.5), ticks = seq_along(levels), labels = levels
    )))
  }
  at <- lapply(columns, as.double)
  values <- do.call(c, unname(columns[1:2]))
  ticks <- sort(vctrs::vec_unique(values))
  if (length(ticks) > 5) ticks <- pretty(values)
  c(axis, list(
    at = at, limits = grDevices::extendrange(unlist(at), f = 0.09), ticks = as.double(ticks),
    labels = attr(ticks, "labels") %||% format(ticks, digits = 4, trim = TRUE)
  ))
}

#' Start an empty panel
#' @param across,up Lists from `variable_axis()`. Without `ticks` they get R's own.
#' @noRd
open_panel <- function(across, up) {
  up$ticks <- up$ticks %||% pretty(up$limits)
  up$labels <- up$labels %||% format(up$ticks, trim = TRUE)
  panel <- graphics::par("fin") / graphics::par("csi")
  lines_for <- function(labels) max(graphics::strwidth(labels, "inches")) / graphics::par("csi")
  left <- min(lines_for(up$labels), panel[[1]] / 3) + 1.2
  # A number left out can be guessed and a level cannot, so levels that would collide stand on end.
  on_end <- isTRUE(across$categorical) &&
    (lines_for(across$labels) + 0.5) * length(across$labels) > panel[[1]] - left - 2.2
  below <- if (on_end) min(lines_for(across$labels), panel[[2]] / 3) + 1 else 2.1
  graphics::par(mar = c(below + 1.2, left + 1.4, 0.6, 0.8))
  plot(across$limits, up$limits, type = "n", axes = FALSE, ann = FALSE)
  graphics::title(xlab = across$name, line = below)
  graphics::title(ylab = up$name, line = left)
  graphics::box(col = "grey40")
  graphics::axis(1, across$ticks, across$labels %||% TRUE, las = 1 + on_end, gap.axis = 0.25)
  graphics::axis(2, up$ticks, up$labels, las = 1)
}

#' Lay out panels with room for a title above and a caption below
#' @param count A count of panels.
#' @param caption A character vector of lines.
#' @return The graphical parameters to restore.
#' @noRd
open_figure <- function(count, caption) {
  old <- graphics::par(c("mfrow", "cex", "mar", "oma", "mgp"))
  size <- graphics::par("din")
  sides <- pmin(size[[1]] / seq_len(count), (size[[2]] - 0.8) / ceiling(count / seq_len(count)))
  columns <- which.max(sides)
  graphics::par(
    mfrow = c(ceiling(count / columns), columns), mar = rep(0.6, 4), mgp = c(2.1, 0.7, 0),
    oma = c(length(caption) + 0.6, 0, 2.4, 0), cex = if (count == 1) 1 else 0.8
  )
  old
}

#' Write a figure's title and caption
#' @param heading A string.
#' @inheritParams open_figure
#' @param ... Arguments of [title()], whose `main` overrides `heading`.
#' @noRd
label_figure <- function(heading, caption, ...) {
  known <- names(c(formals(graphics::title), graphics::par()))
  unknown <- setdiff(rlang::names2(list(...)), known)
  if (length(unknown) > 0) {
    refuse(c("Unknown argument{?s} {.arg {unknown}}.", i = "See {.code ?plot.detpick_design}."))
  }
  defaults <- list(main = heading, outer = TRUE, line = 0.6)
  do.call(graphics::title, utils::modifyList(defaults, list(...)), quote = TRUE)
  caption <- c(caption, "")
  room <- 0.96 * graphics::par("din")[[1]] / max(graphics::strwidth(caption, "inches"))
  graphics::mtext(
    caption, 1, seq_along(caption) - 0.8,
    outer = TRUE, cex = min(0.8, room * graphics::par("cex")), col = "grey25"
  )
}
