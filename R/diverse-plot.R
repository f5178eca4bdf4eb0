#' Plot a diverse subset
#'
#' @param x A result of [pick_diverse()].
#' @param which One or both of `"map"`, the picks among a sample of the other rows on their first
#'   two principal components, and `"gains"`, what each pick adds to the log determinant. Gains that
#'   fall far below the first mean that those picks are near-copies of earlier ones.
#' @param ... Graphical parameters for [plot()].
#' @return `x`, invisibly.
#' @examples
#' plot(pick_diverse(faithful, 15, kernel = "rbf"))
#' @export
plot.detpick_diverse <- function(x, which = c("map", "gains"), ...) {
  plot_panels(x, which, list(map = plot_diverse_map, gains = plot_diverse_gains), ...)
}

#' Draw some of a result's panels side by side
#' @param panels A named list of functions of `x` and `...`.
#' @inheritParams plot.detpick_diverse
#' @noRd
plot_panels <- function(x, which, panels, ...) {
  which <- vapply(as.list(which), check_choice, "", names(panels), arg = "which")
  if (length(which) > 1) {
    old <- graphics::par(mfrow = c(1, length(which)))
    on.exit(graphics::par(old))
  }
  for (panel in panels[which]) panel(x, ...)
  invisible(x)
}

#' The picks, and then as many other rows as a result can carry for its map
#' @param rows,picks Integer vectors of positions.
#' @param columns A count, the numbers kept for each row.
#' @noRd
landmark_rows <- function(rows, picks, columns) {
  count <- min(2000, max(30, 20000 %/% columns))
  c(picks, setdiff(rows[spread_rows(length(rows), count)], picks))
}

#' The features of the picks, and below them those of a sample of the other rows
#'
#' Without dense features, those are the similarities to the first picks.
#' @param features A list from `kernel_features()`.
#' @param picks An integer vector of positions among its rows.
#' @noRd
map_landmarks <- function(features, picks) {
  x <- features$matrix
  rows <- seq_len(feature_count(x))
  if (is_compact(x) || features$kernel == "precomputed") {
    first <- utils::head(picks, 50)
    # The search's own bandwidth would show each pick as unlike everything.
    wide <- features$bandwidth * length(picks)
    features[c("bandwidth", "ridge", "quality")] <- list(wide, 0, NULL)
    return(call_core(core_kernel_block, features, landmark_rows(rows, picks, length(first)), first))
  }
  points <- x[landmark_rows(rows, picks, ncol(x)), , drop = FALSE]
  encoding <- features$encoding
  if (!is.null(encoding$scaling) && features$kernel != "tanimoto") {
    colnames(points) <- paste(encoding$model$columns[encoding$scaling$columns], "(standardized)")
  }
  points
}

#' The panels of the plot
#' @inheritParams plot.detpick_diverse
#' @noRd
plot_diverse_map <- function(x, ...) {
  points <- x$landmarks
  if (x$kernel == "cosine" && ncol(points) > 2) {
    points <- points / max(abs(points), .Machine$double.xmin)
    points <- points / pmax(sqrt(rowSums(points^2)), 1e-300)
  }
  plot_map(x, points, numbered = x$k <= 30, ...)
}

#' Plot the picks among other rows
#' @param x A selection with `k`, `kept`, `n` and `omitted`.
#' @param points A numeric matrix, the picks' features above those of other rows.
#' @param numbered A flag: label the picks in order?
#' @param ... Graphical parameters.
#' @noRd
plot_map <- function(x, points, numbered, ...) {
  labels <- c(colnames(points) %||% paste("Feature", seq_len(ncol(points))), "")
  if (ncol(points) > 2) {
    labels <- paste("Component", 1:2)
    points <- stats::prcomp(points / max(abs(points), .Machine$double.xmin), rank. = 2)$x
  }
  points <- cbind(points, 0)[, 1:2, drop = FALSE]
  picks <- points[seq_len(x$k), , drop = FALSE]
  plot_with(list(
    x = points, pch = 16, cex = 0.5, col = "grey75", xlab = labels[[1]], ylab = labels[[2]],
    main = "Picks and other rows"
  ), ...)
  key <- c(
    if (numbered) "Numbered in order", if (x$kept > 0) "Triangles are kept",
    if (nrow(points) < x$n - x$omitted) "Grey is a sample"
  )
  graphics::mtext(paste(key, collapse = ". "), line = 0.4, cex = 0.8)
  graphics::points(picks, pch = pick_symbols(x), col = "#0072B2", cex = if (x$k > 100) 0.7 else 1.2)
  if (numbered) graphics::text(picks, labels = seq_len(x$k), pos = 3, cex = 0.7, xpd = NA)
}

#' @rdname plot_diverse_map
#' @noRd
plot_diverse_gains <- function(x, ...) {
  plot_with(list(
    x = seq_len(x$k), y = x$gains, type = "b", pch = pick_symbols(x), col = "#0072B2",
    xlab = "Pick", ylab = "Gain in log determinant", main = "What each pick adds"
  ), ...)
  if (x$rank < x$k) graphics::abline(v = x$rank + 0.5, lty = 3)
}

#' Triangles for kept rows, and discs for the others
#' @inheritParams plot.detpick_diverse
#' @noRd
pick_symbols <- function(x) ifelse(seq_len(x$k) <= x$kept, 17, 16)

#' Call `plot()` with defaults that the user's parameters override
#' @param defaults A named list.
#' @param ... Graphical parameters.
#' @noRd
plot_with <- function(defaults, ...) do.call(plot, utils::modifyList(defaults, list(...)))
