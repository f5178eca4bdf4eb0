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
  caption <- c(titles$sub, sprintf(
    "White: 0. Darkest blue: %.3g. Darkest red: %.3g.%s", limit, -limit,
    if (anyNA(values)) " Grey: not estimable." else ""
  ))
  old <- open_figure(1, caption)
  on.exit(graphics::par(old))
  labels <- lapply(dimnames(values), strtrim, 24)
  pitch <- min(graphics::par("fin") / rev(dim(values)))
  size <- max(min(0.9, 0.6 * pitch / graphics::par("csi")), 0.45)
  room <- vapply(labels, function(names) max(graphics::strwidth(names, "inches", size)), 0)
  graphics::par(mai = c(pmin(rev(room) + 0.2, rev(graphics::par("fin")) / 3), 0.05, 0.2))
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
    graphics::axis(side, seq_along(text), text, las = 2, tick = FALSE, cex.axis = size, line = -0.4)
  }
  if (extra > 0) graphics::abline(v = ncol(values) - extra + 0.5, h = extra + 0.5)
  at <- which(abs(cells) >= 0.005, arr.ind = TRUE)
  fit <- min(0.8, 0.9 / graphics::strwidth("-0.88"))
  if (nrow(at) > 0 && fit >= 0.45 && nrow(values) <= 25) {
    ink <- ifelse(abs(cells[at]) > 0.6 * limit, "white", "black")
    graphics::text(at, labels = round(cells[at], 2), cex = fit, col = ink)
  }
  label_figure(titles$main, caption, ...)
}
