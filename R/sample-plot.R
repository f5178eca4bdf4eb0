#' Compare a sample with its table
#'
#' @param x A result of [pick_sample()].
#' @param which One or both of `"map"`, the picks among the table's rows on their first two
#'   principal components, and `"balance"`, how far each model column's mean in the sample is from
#'   the table's, beside the range that holds 95% of random samples. A sample may lean toward rare
#'   levels and long tails on purpose, since a fit needs them.
#' @param ... Graphical parameters for [plot()].
#' @return `x`, invisibly.
#' @examples
#' set.seed(1)
#' plot(pick_sample(quakes, 50))
#' @export
plot.detpick_sample <- function(x, which = c("map", "balance"), ...) {
  plot_panels(x, which, list(map = plot_sample_map, balance = plot_sample_balance), ...)
}

#' What a result keeps of the table, for its summary and plots
#' @param built A list from `model_matrix()`.
#' @param picks An integer vector of positions among its rows.
#' @inheritParams sample_table
#' @return A list: `balance`, a data frame with a row per model column, and `landmarks`, as from
#'   `map_landmarks()`.
#' @noRd
sample_profile <- function(built, picks, typical) {
  x <- built$matrix
  table <- if (is.null(typical)) x else x[typical, , drop = FALSE]
  scaling <- learn_scaling(table, built$encoding)
  used <- scaling$columns
  moments <- function(rows) call_core(core_column_moments, rows)[, used, drop = FALSE]
  whole <- moments(table)
  own <- moments(x[picks, , drop = FALSE])
  shown <- x[landmark_rows(typical %||% seq_len(nrow(x)), picks, length(used)), , drop = FALSE]
  if (length(used) > 2) {
    shown <- core_standardize(shown, used, scaling$centres, scaling$scales)
  } else {
    shown <- shown[, used, drop = FALSE]
    colnames(shown) <- built$encoding$columns[used]
  }
  list(
    balance = new_frame(list(
      column = built$encoding$columns[used], table_mean = whole[1, ], sample_mean = own[1, ],
      table_sd = whole[2, ], sample_sd = own[2, ]
    )),
    landmarks = shown
  )
}

#' The panels of the plot
#' @inheritParams plot.detpick_sample
#' @noRd
plot_sample_map <- function(x, ...) plot_map(x, x$profile$landmarks, numbered = FALSE, ...)

#' @rdname plot_sample_map
#' @noRd
plot_sample_balance <- function(x, ...) {
  most <- 25 # labels that fit a panel
  balance <- x$profile$balance
  shifts <- (balance$sample_mean - balance$table_mean) /
    pmax(balance$table_sd, .Machine$double.xmin)
  shown <- rev(sort(utils::head(order(-abs(shifts)), most)))
  labels <- abbreviate(balance$column[shown], 20, method = "both.sides")
  chance <- stats::qnorm(0.975) * sqrt((1 - x$k / (x$n - x$omitted)) / x$k)
  margins <- graphics::par("mai")
  margins[[2]] <- max(graphics::strwidth(labels, "inches", cex = 0.75)) + 0.3
  old <- graphics::par(mai = margins)
  on.exit(graphics::par(old))
  plot_with(list(
    x = shifts[shown], y = seq_along(shown), type = "n", yaxt = "n", ylab = "",
    xlim = c(-1.1, 1.1) * max(abs(shifts), chance), ylim = c(0.5, length(shown) + 0.5),
    xlab = "Shift of the mean, in SDs", main = "Balance"
  ), ...)
  graphics::rect(-chance, -most, chance, 2 * most, col = "grey90", border = NA)
  graphics::abline(v = 0, col = "grey50")
  graphics::points(shifts[shown], seq_along(shown), pch = 16, col = "#0072B2")
  graphics::axis(2, seq_along(shown), labels, las = 1, cex.axis = 0.75, gap.axis = -1)
  graphics::box()
  key <- c("Grey holds 95% of random samples", if (length(shifts) > most) paste("Worst", most))
  graphics::mtext(paste(key, collapse = ". "), line = 0.4, cex = 0.8)
}
