# Plots of inclusion probabilities and of models.

#' Call a plotting function with defaults that the user's graphical parameters override
#' @param draw A function.
#' @param defaults A named list of its arguments.
#' @param ... The user's parameters.
#' @noRd
draw_with_defaults <- function(draw, defaults, ...) {
  do.call(draw, utils::modifyList(defaults, list(...)), quote = TRUE)
}

#' Widen the left margin for labels
#' @param labels A character vector.
#' @return The old parameters, to restore.
#' @noRd
fit_left_margin <- function(labels) {
  inches <- min(max(graphics::strwidth(labels, "inches")) + 0.4, graphics::par("fin")[[1]] / 2)
  graphics::par(mar = replace(graphics::par("mar"), 2, inches / graphics::par("csi")))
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
    draw_with_defaults(graphics::barplot, list(
      height = rev(pip), horiz = TRUE, las = 1, xlim = c(0, 1), xlab = "Inclusion probability",
      col = ifelse(rev(pip) > 0.5, "steelblue4", "grey70"), border = NA
    ), ...)
    graphics::abline(v = 0.5, lty = 3)
    return(invisible())
  }
  colours <- c("grey60", grDevices::hcl.colors(max(sets, 1), "Dark 3"))
  draw_with_defaults(graphics::plot, list(
    x = seq_along(pip), y = unname(pip), ylim = c(0, 1.05), pch = 16, las = 1, xlab = "Term",
    ylab = "Inclusion probability", col = colours[sets + 1], cex = ifelse(sets > 0, 1, 0.6)
  ), ...)
  graphics::abline(h = 0.5, lty = 3)
  named <- utils::head(order(-pip), min(sum(pip > 0.5), 15))
  if (length(named) > 0) graphics::text(named, pip[named], names(pip)[named], pos = 3, cex = 0.7)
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
  old <- fit_left_margin(shown)
  on.exit(graphics::par(old))
  draw_with_defaults(graphics::image, list(
    x = 0:nrow(has) + 0.5, y = 0:ncol(has) + 0.5, z = has + 0, zlim = 0:1, axes = FALSE,
    col = c("grey95", "steelblue4"), xlab = "Models, best first, with their weights", ylab = ""
  ), ...)
  graphics::abline(v = 0:nrow(has) + 0.5, h = 0:ncol(has) + 0.5, col = "white")
  weight_labels <- formatC(models$weight, 2, format = "f")
  graphics::axis(1, seq_len(nrow(has)), weight_labels, tick = FALSE, las = 2, cex.axis = 0.8)
  graphics::axis(2, seq_along(shown), shown, tick = FALSE, las = 1, cex.axis = 0.8)
}
