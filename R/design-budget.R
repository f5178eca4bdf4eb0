#' What each number of runs would buy
#'
#' Finds a design of each size, for choosing a budget.
#'
#' @inheritParams pick_design
#' @param k An integer vector of numbers of runs.
#' @param ... For `design_budget()`, other arguments of [pick_design()], by name. For `plot()`,
#'   arguments of [title()].
#' @param block_size A whole number of runs per block or whole plot, in place of `blocks`. A last
#'   block takes any remainder.
#' @param effect,alpha Numbers, as for [design_power()]. Give `effect` to compare the sizes' power.
#' @param control A list from [pick_control()]. Its time limit covers all the designs. The default
#'   search is short, so [pick_design()] may do a little better at the size that you settle on.
#' @return A data frame of class `detpick_budget`, with one row per size: `k`; the `value`, `bound`
#'   and `efficiency` of [pick_design()]; and `per_run`, the information per run (one over `k` times
#'   `value`) as a share of the best in the table. Sizes at which `per_run` peaks suit the model.
#'   With `effect` there is also `power`: that of the weakest term, or `NA` if one cannot be tested.
#' @examples
#' grid <- expand.grid(a = -1:1, b = -1:1)
#' budget <- design_budget(grid, 6:16, ~ a * b + I(a^2) + I(b^2), replace = TRUE, effect = 3)
#' budget
#' plot(budget)
#' @export
design_budget <- function(x, k, model = NULL, ..., block_size = NULL, effect = NULL, alpha = 0.05,
                          control = pick_control(effort = 0.2)) {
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
    power <- if (!is.null(effect)) least_power(design, effect, alpha, control)
    list(
      figures = c(unlist(design[c("value", "bound", "efficiency")]), power = power),
      label = sprintf("The %s criterion is the %s.", design$criterion, value_meaning(design))
    )
  })
  table <- data.frame(k = k, do.call(rbind, lapply(designs, `[[`, "figures")))
  table$per_run <- min(k * table$value) / (k * table$value)
  structure(table, class = c("detpick_budget", "data.frame"), criterion = designs[[1]]$label)
}

#' The power of a design's weakest term, or `NA` if some term cannot be tested
#' @inheritParams design_power
#' @noRd
least_power <- function(design, effect, alpha, control) {
  tryCatch(
    min(design_power(design, effect = effect, alpha = alpha, control = control)$power),
    detpick_untestable = function(cause) NA_real_
  )
}

#' @rdname design_budget
#' @export
plot.detpick_budget <- function(x, ...) {
  caption <- c(
    attr(x, "criterion"), "Efficiency is the information per run.",
    if (!anyNA(x$bound)) "Dashed: a proven bound, which no design of that size can beat."
  )
  old <- open_figure(2 + !is.null(x$power), caption)
  on.exit(graphics::par(old))
  ticks <- if (nrow(x) <= 6) x$k else unique(round(pretty(x$k)))
  runs <- list(name = "Runs", limits = range(x$k), ticks = ticks)
  panel <- function(name, values, limits, bound = NA * values) {
    open_panel(runs, list(name = name, limits = limits))
    graphics::grid(NA, NULL, lty = 1, col = "grey92")
    graphics::lines(x$k, bound, lty = 2)
    graphics::lines(x$k, values, type = "o", pch = 16, col = design_colour)
  }
  panel("Criterion (lower is better)", x$value, c(0, max(x$value)), x$bound)
  most <- x$per_run / x$efficiency
  panel("Efficiency (best size = 1)", x$per_run, range(x$per_run, most, 0.95, na.rm = TRUE), most)
  if (!is.null(x$power)) panel("Power of the weakest term", x$power, 0:1)
  label_figure("What each number of runs buys", caption, ...)
  invisible(x)
}
