# Power by term, and what each number of runs buys.

usual_power <- 0.8 # what studies are conventionally planned for

#' @rdname design_power
#' @param x A result of `design_power()`.
#' @export
plot.detpick_power <- function(x, ...) {
  if (is.null(x$term) || is.null(x$power)) {
    refuse("{.arg x} must keep its columns {.field term} and {.field power}.")
  }
  effects <- unique(signif(x$effect[!is.na(x$effect)], 3))
  caption <- c(
    paste0(
      "Tests at level ", attr(x, "alpha") %||% "alpha",
      if (length(effects) == 1) paste(", for an effect of", effects),
      ". Dashed: ", usual_power, ". Orange terms fall short of it."
    ),
    if (!is.null(x$std_error)) "Whiskers: two Monte Carlo standard errors."
  )
  old <- open_figure(1, caption)
  on.exit(graphics::par(old))
  figure <- graphics::par("fin")
  longest <- max(graphics::strwidth(x$term, "inches"))
  size <- min(0.9, (figure[[2]] - 0.8) / nrow(x) / graphics::par("csi"), figure[[1]] / 2 / longest)
  graphics::par(mai = c(0.7, size * longest + 0.25, 0.05, 0.6))
  rows <- rev(seq_len(nrow(x)))
  heights <- c(0.5, nrow(x) + 0.5)
  plot(0:1, heights, type = "n", xaxs = "i", yaxt = "n", xlab = "Power", ylab = "")
  colours <- ifelse(x$power < usual_power, "#E69F00", design_colour)
  graphics::rect(0, rows - 0.35, x$power, rows + 0.35, col = colours, border = NA)
  if (!is.null(x$std_error)) {
    graphics::segments(x$power - 2 * x$std_error, rows, x$power + 2 * x$std_error, rows)
  }
  graphics::abline(v = usual_power, lty = 2)
  graphics::mtext(x$term, 2, 0.4, at = rows, las = 1, cex = size)
  figures <- ifelse(is.na(x$power), "no test", sprintf("%.2f", x$power))
  graphics::mtext(figures, 4, 0.3, at = rows, las = 1, cex = size)
  label_figure("Power to detect each term", caption, ...)
  invisible(x)
}

#' @rdname design_budget
#' @export
plot.detpick_budget <- function(x, ...) {
  bounded <- !all(is.na(x$bound))
  scales <- !all(is.na(x$per_run))
  unit <- attr(x, "unit") %||% "run"
  caption <- strwrap(width = 100, c(
    paste(attr(x, "criterion"), if (scales) sprintf("Efficiency is information per %s.", unit)),
    if (bounded) "Dashed: a proven bound, which no design of that size can beat.",
    if (!is.null(x$power)) weakest_caption(x, unit)
  ))
  old <- open_figure(1 + scales + !is.null(x$power), caption)
  on.exit(graphics::par(old))
  runs <- list(name = if (unit == "run") "Runs" else "Groups", limits = range(x$k))
  runs$ticks <- if (nrow(x) <= 6) x$k else unique(round(pretty(x$k)))
  panel <- function(name, values, reach, bound = NA * values) {
    open_panel(runs, list(name = name, limits = range(values, reach, bound, finite = TRUE)))
    graphics::grid(NA, NULL, lty = 1, col = "grey92")
    graphics::lines(x$k, bound, lty = 2)
    graphics::lines(x$k, values, type = "o", pch = 16, col = design_colour)
  }
  panel("Criterion (lower is better)", x$value, 0, x$bound)
  if (scales) panel("Efficiency (best size = 1)", x$per_run, 0.95, x$per_run / x$efficiency)
  if (!is.null(x$power)) {
    panel("Power of the weakest term", x$power, 0:1)
    graphics::abline(h = usual_power, col = "#D55E00")
  }
  label_figure(sprintf("What each number of %ss buys", unit), caption, ...)
  invisible(x)
}

#' Which size first has enough power, and which term holds the sizes back
#' @param budget A result of [design_budget()].
#' @param unit A string, what its sizes count.
#' @noRd
weakest_caption <- function(budget, unit) {
  enough <- which(budget$power >= usual_power)
  at <- c(enough, rev(which(!is.na(budget$power))), NA)[[1]]
  size <- if (!is.na(at)) counted(budget$k[[at]], unit)
  paste0(
    "Orange: power ", usual_power,
    if (length(enough) > 0) paste(", first reached with", size) else ", which no size reaches", ".",
    if (!is.na(at) && !is.null(budget$weakest)) {
      paste0(" With ", size, " the weakest term is ", budget$weakest[[at]], ".")
    }
  )
}
