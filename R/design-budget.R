#' What each number of runs would buy
#'
#' Finds a design of each size, for choosing a budget.
#'
#' @inheritParams pick_design
#' @param k An integer vector of numbers of runs.
#' @param ... For `design_budget()`, other arguments of [pick_design()], by name. For `plot()`,
#'   graphical parameters.
#' @param block_size A whole number of runs per block or whole plot, in place of `blocks`. A last
#'   block takes any remainder.
#' @param control A list from [pick_control()]. Its time limit covers all the designs.
#' @return A data frame of class `detpick_budget`, with one row per size: `k`; the `value`, `bound`
#'   and `efficiency` of [pick_design()]; and `per_run`, the information per run (one over `k` times
#'   `value`) as a share of the best in the table. Sizes at which `per_run` peaks suit the model.
#' @examples
#' grid <- expand.grid(a = -1:1, b = -1:1)
#' budget <- design_budget(grid, 6:16, ~ a * b + I(a^2) + I(b^2), replace = TRUE)
#' budget
#' plot(budget)
#' @export
design_budget <- function(x, k, model = NULL, ..., block_size = NULL, control = pick_control()) {
  control <- start_control(control)
  if (missing(k) || !is.numeric(k) || length(k) == 0) {
    refuse("{.arg k} must hold the numbers of runs to compare, such as {.code 10:20}.")
  }
  k <- sort(unique(vapply(k, check_count, 0L, arg = "k")))
  if ("blocks" %in% ...names()) {
    refuse("{.arg blocks} fits only one {.arg k}. Give {.arg block_size} in its place.")
  }
  size <- if (!is.null(block_size)) check_count(block_size)
  designs <- lapply(k, function(runs) {
    blocks <- if (!is.null(size)) tabulate((seq_len(runs) - 1) %/% size + 1)
    design <- pick_design(x, runs, model, ..., blocks = blocks, control = control)
    list(
      figures = c(design$value, design$bound, design$efficiency),
      label = paste0(design$criterion, ": ", value_meaning(design))
    )
  })
  figures <- vapply(designs, `[[`, numeric(3), "figures")
  cost <- k * figures[1, ]
  table <- new_frame(list(
    k = k, value = figures[1, ], bound = figures[2, ], efficiency = figures[3, ],
    per_run = min(cost) / cost
  ))
  structure(table, class = c("detpick_budget", "data.frame"), criterion = designs[[1]]$label)
}

#' @rdname design_budget
#' @export
plot.detpick_budget <- function(x, ...) {
  old <- graphics::par(mfrow = c(1, 2), mar = c(4.1, 4.1, 3.1, 1.1))
  on.exit(graphics::par(old))
  panel <- function(columns, labels, titles, limits, corner) {
    shown <- !vapply(x[columns], anyNA, NA)
    plot_with(c(list(
      x = x$k, y = x[[columns[[1]]]], type = "o", pch = 16, col = design_colour, xlab = "Runs",
      ylim = limits, xaxt = "n"
    ), titles), ...)
    graphics::axis(1, if (nrow(x) <= 12) x$k else unique(round(pretty(x$k))))
    graphics::lines(x$k, x[[columns[[2]]]], lty = 2)
    graphics::legend(
      corner, labels[shown],
      lty = 1:2, pch = c(16, NA), col = c(design_colour, "black"), bty = "n", cex = 0.8
    )
  }
  panel(
    c("value", "bound"), c("Design found", "No design is lower"),
    list(main = "Lower is better", ylab = attr(x, "criterion") %||% "Value"),
    c(0, max(x$value)), "bottomleft"
  )
  lowest <- min(x$per_run, x$efficiency, 0.99, na.rm = TRUE)
  panel(
    c("per_run", "efficiency"), c("Per run, against the best size", "Proven, against this size's best"),
    list(main = "Efficiency", ylab = "Share of the best"), c(lowest - (1 - lowest) / 4, 1), "bottomright"
  )
  invisible(x)
}
