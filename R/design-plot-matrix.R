# The correlation and alias matrices as pictures.

#' A matrix as coloured cells, blue for positive and red for negative
#' @param values A matrix with row and column names.
#' @param extra A count: how many of the last rows and columns to rule off.
#' @param titles A list with `main` and `sub`.
#' @param ... Arguments of [title()].
#' @noRd
draw_matrix <- function(values, extra, titles, ...) {
  if (length(values) == 0) refuse("The model has no columns to compare.")
  limit <- max(1, abs(values), na.rm = TRUE)
  caption <- c(titles$sub, if (anyNA(values)) "Grey: not estimable.")
  old <- open_figure(1, caption)
  on.exit(graphics::par(old))
  labels <- dimnames(values)
  size <- fit_matrix_labels(labels)
  cells <- t(values[rev(seq_len(nrow(values))), , drop = FALSE])
  edges <- lapply(dim(cells), function(count) 0:count + 0.5)
  shades <- grDevices::colorRampPalette(c("#B2182B", "white", "#2166AC"))(101)
  graphics::image(
    edges[[1]], edges[[2]], replace(cells / limit, is.na(cells), 2),
    col = c(shades, "grey75"), breaks = c(seq(-1.001, 1.001, length.out = 102), 3),
    axes = FALSE, xlab = "", ylab = ""
  )
  graphics::box(col = "grey40")
  for (side in 1:2) {
    text <- if (side == 1) labels[[2]] else rev(labels[[1]])
    # Unlike axis(), mtext() never leaves a label out.
    graphics::mtext(text, side, 0.3, at = seq_along(text), las = 2, cex = size)
  }
  draw_colour_bar(shades, limit)
  if (extra > 0) graphics::abline(v = ncol(values) - extra + 0.5, h = extra + 0.5)
  at <- which(abs(cells) >= 0.005, arr.ind = TRUE)
  fit <- min(0.8, 0.9 / graphics::strwidth("-0.88"))
  if (nrow(at) > 0 && fit >= 0.45 && nrow(values) <= 25) {
    ink <- ifelse(abs(cells[at]) > 0.6 * limit, "white", "black")
    graphics::text(at, labels = round(cells[at], 2), cex = fit, col = ink)
  }
  label_figure(titles$main, caption, ...)
}

#' Set margins for all of a matrix's labels and a colour bar, and return the labels' size
#' @param labels A list of two character vectors: the names of the rows and of the columns.
#' @noRd
fit_matrix_labels <- function(labels) {
  figure <- rev(graphics::par("fin"))
  longest <- vapply(labels, function(names) max(graphics::strwidth(names, "inches")), 0)
  margins <- c(0.2, 1) # inches that the labels cannot use, up and across
  # At each size, the other side's labels and a line for each of this side's must fit.
  needed <- rev(longest) + lengths(labels) * 0.85 * graphics::par("csi")
  size <- min(0.9, (figure - margins) / needed, 0.4 * figure / rev(longest))
  graphics::par(mai = c(size * rev(longest) + 0.15, 0.05, 0.85))
  size
}

#' A scale of colours in the right margin
#' @param shades A character vector of colours, from `-limit` to `limit`.
#' @param limit A number.
#' @noRd
draw_colour_bar <- function(shades, limit) {
  corners <- graphics::par("usr")
  across <- corners[[2]] + graphics::xinch(c(0.15, 0.33))
  height <- function(share) corners[[3]] + share * (corners[[4]] - corners[[3]])
  edges <- height(0:length(shades) / length(shades))
  graphics::rect(
    across[[1]], edges[-length(edges)], across[[2]], edges[-1],
    col = shades, border = shades, xpd = NA
  )
  graphics::rect(across[[1]], height(0), across[[2]], height(1), border = "grey40", xpd = NA)
  graphics::text(
    across[[2]], height(0:4 / 4), signif(limit * (-2:2) / 2, 2),
    pos = 4, offset = 0.3, cex = 0.8, xpd = NA
  )
}
