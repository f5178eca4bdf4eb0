# Plots of inclusion probabilities and of models.

#' Call a plotting function with defaults that the user's graphical parameters override
#' @param draw A function.
#' @param defaults A named list of its arguments.
#' @param ... The user's parameters.
#' @noRd
draw_with_defaults <- function(draw, defaults, ...) {
  do.call(draw, utils::modifyList(defaults, list(...)), quote = TRUE)
}

#' Widen the left margin for labels, and narrow the top one
#' @param labels A character vector.
#' @return The old parameters, to restore.
#' @noRd
fit_left_margin <- function(labels) {
  inches <- min(max(graphics::strwidth(labels, "inches")) + 0.4, graphics::par("fin")[[1]] / 2)
  graphics::par(mar = replace(graphics::par("mar"), 2:3, c(inches / graphics::par("csi"), 2.6)))
}

#' Label every row on the left, in a size that fits. `axis()` would leave some out.
#' @param at A numeric vector of heights.
#' @param labels A character vector.
#' @noRd
label_rows <- function(at, labels) {
  size <- min(0.9, 1.1 * graphics::par("pin")[[2]] / length(labels) / graphics::par("csi"))
  graphics::mtext(labels, 2, 0.5, at = at, las = 1, cex = size * graphics::par("cex"))
}

#' Join the labels of points that are too close to be labelled apart
#' @param at A numeric vector of positions along one axis.
#' @param labels A character vector.
#' @param gap A number, the least distance between two labels.
#' @return A list of `at`, `labels`, and `group`, each point's label.
#' @noRd
join_close_labels <- function(at, labels, gap) {
  group <- cumsum(diff(c(-Inf, sort(at))) > gap)[rank(at, ties.method = "first")]
  list(
    at = tapply(at, group, mean), labels = tapply(labels, group, first_few, 2), group = group
  )
}

#' Plot inclusion probabilities: named bars if they are few, or else points by position
#' @param pip A named numeric vector.
#' @param sets An integer vector: each term's credible set, or 0.
#' @param ... Graphical parameters.
#' @noRd
plot_inclusion <- function(pip, sets = integer(length(pip)), ...) {
  if (length(pip) <= 30) {
    old <- fit_left_margin(names(pip))
    on.exit(graphics::par(old))
    heights <- draw_with_defaults(graphics::barplot, list(
      height = unname(rev(pip)), horiz = TRUE, xlim = c(0, 1), xlab = "Inclusion probability",
      col = ifelse(rev(pip) > 0.5, "steelblue4", "grey70"), border = NA
    ), ...)
    label_rows(heights, rev(names(pip)))
    graphics::abline(v = 0.5, lty = 3)
    return(invisible())
  }
  colours <- c("grey60", grDevices::hcl.colors(max(sets, 1), "Dark 3"))
  draw_with_defaults(graphics::plot, list(
    x = seq_along(pip), y = unname(pip), ylim = c(0, 1.1), pch = 16, las = 1,
    xlab = if (any(sets > 0)) "Term (one colour for each 95% credible set)" else "Term",
    ylab = "Inclusion probability", col = colours[sets + 1], cex = ifelse(sets > 0, 1, 0.6)
  ), ...)
  graphics::abline(h = 0.5, lty = 3)
  # A peak is a likely term, or the likeliest of a credible set.
  ranked <- order(-pip)
  leads <- sets[ranked] > 0 & !duplicated(sets[ranked])
  named <- utils::head(ranked[pip[ranked] > 0.5 | leads | seq_along(pip) == 1], 15)
  if (length(named) > 0) {
    joined <- join_close_labels(named, names(pip)[named], length(pip) / 15)
    tops <- tapply(pip[named], joined$group, max)
    graphics::text(joined$at, tops, joined$labels, pos = 3, cex = 0.7, xpd = TRUE)
  }
}

#' Plot which terms each model has
#' @param models A data frame from `model_table()`.
#' @param ... Graphical parameters.
#' @noRd
plot_models <- function(models, ...) {
  models <- utils::head(models, 20)
  weights <- tapply(rep(models$weight, models$size), as.character(unlist(models$variables)), sum)
  shown <- rev(utils::head(names(sort(-weights)), 40)) %||% "(none)"
  has <- do.call(rbind, lapply(models$variables, function(variables) shown %in% variables))
  known <- !is.null(models$probability) && !anyNA(models$probability)
  old <- fit_left_margin(shown)
  on.exit(graphics::par(old))
  draw_with_defaults(graphics::image, list(
    x = 0:nrow(has) + 0.5, y = 0:ncol(has) + 0.5, z = has + 0, zlim = 0:1, axes = FALSE,
    col = c("grey95", "steelblue4"), ylab = "",
    xlab = paste("Models, best first, with their", if (known) "probabilities" else "weights")
  ), ...)
  graphics::abline(v = 0:nrow(has) + 0.5, h = 0:ncol(has) + 0.5, col = "white")
  weight_labels <- formatC(if (known) models$probability else models$weight, 2, format = "f")
  graphics::axis(1, seq_len(nrow(has)), weight_labels, tick = FALSE, las = 2, cex.axis = 0.8)
  label_rows(seq_along(shown), shown)
}
