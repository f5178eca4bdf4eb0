# The default plot of a design: its runs among the candidates, for each pair of variables.

#' Draw the runs
#' @inheritParams plot_variance
#' @noRd
plot_runs <- function(design, shown, ...) {
  tables <- list(
    candidates = variable_table(design, design$candidates),
    runs = variable_table(design, without_tags(design$data))
  )
  if (NROW(design$spec$existing) > 0) {
    tables$existing <- variable_table(design, as_table(runs_table(design$spec$existing)))
  }
  axes <- lapply(shown, variable_axis, tables = tables)
  weight <- if (inherits(design, "detpick_weights")) design$data$.weight
  block <- if (!is.null(design$blocks)) block_numbers(design$data)
  unit <- if (length(design$blocks$hard_to_change) > 0) "Whole plot" else "Block"
  caption <- c(runs_caption(length(axes), weight, block, unit, tables), attr(shown, "note"))
  old <- open_figure(max(choose(length(axes), 2), 1), caption)
  on.exit(graphics::par(old))
  if (length(axes) == 1) {
    draw_one_variable(axes[[1]], weight, block, unit)
  } else {
    for (pair in utils::combn(axes, 2, simplify = FALSE)) draw_pair(pair[[1]], pair[[2]], weight, block)
  }
  main <- if (is.null(weight)) counted(design$k, "run") else "Weights"
  label_figure(sprintf("%s chosen by the %s criterion", main, design$criterion), caption, ...)
}

#' What the marks mean
#' @param count A count of variables.
#' @param weight A numeric vector for weights, or else `NULL`.
#' @param block An integer vector for blocks, or else `NULL`.
#' @param unit A string, what a block is called.
#' @param tables A named list of results of `variable_table()`.
#' @noRd
runs_caption <- function(count, weight, block, unit, tables) {
  marks <- if (count == 1 && is.null(block)) {
    paste("Blue: the chosen", if (is.null(weight)) "runs." else "weights.")
  } else if (!is.null(weight)) {
    "Blue: weights, in proportion to area."
  } else if (is.null(block) || count == 1) {
    "Blue: runs, with a count where they coincide."
  } else {
    sprintf("Discs: runs, numbered by %s and clustered where they coincide.", tolower(unit))
  }
  paste(c(marks, "Grey: candidates.", if (!is.null(tables$existing)) "Crosses: existing runs."), collapse = " ")
}

#' One variable: a spike for each value, or a row for each block
#' @param axis A list from `variable_axis()`.
#' @inheritParams runs_caption
#' @noRd
draw_one_variable <- function(axis, weight, block, unit) {
  if (!is.null(block)) {
    rows <- seq_len(max(block))
    grid <- expand.grid(at = unique(axis$at$candidates), block = rows)
    axis$at$candidates <- grid$at
    up <- list(
      name = unit, limits = c(0.5, max(block) + 0.5), ticks = rows,
      at = list(candidates = grid$block, runs = block, existing = rep(0.5, length(axis$at$existing)))
    )
    return(draw_pair(axis, up, NULL, NULL))
  }
  spots <- coinciding(axis$at$runs, 0, weight)
  top <- max(spots$total)
  open_panel(axis, list(
    name = if (is.null(weight)) "Runs" else "Weight", limits = c(0, 1.08 * top),
    ticks = if (is.null(weight)) unique(round(pretty(c(0, top))))
  ))
  graphics::points(axis$at$candidates, 0 * axis$at$candidates, pch = 16, cex = 0.6, col = "grey70")
  graphics::segments(spots$x, 0, spots$x, spots$total, lwd = 2, col = design_colour)
  graphics::points(spots$x, spots$total, pch = 16, cex = 1.3, col = design_colour)
  graphics::points(as.double(axis$at$existing), 0 * axis$at$existing, pch = 4, lwd = 2)
}

#' Two variables
#' @param across,up Lists from `variable_axis()`.
#' @inheritParams runs_caption
#' @noRd
draw_pair <- function(across, up, weight, block) {
  open_panel(across, up)
  candidates <- coinciding(across$at$candidates, up$at$candidates)
  graphics::points(candidates$x, candidates$y, pch = 16, cex = 0.6, col = "grey75")
  spots <- coinciding(across$at$runs, up$at$runs, weight)
  if (!is.null(block)) {
    draw_block_discs(spots, block)
  } else {
    crowded <- length(spots$x) > 60
    labelled <- if (is.null(weight)) spots$total > 1 else rep(length(spots$x) <= 20, length(spots$x))
    size <- if (is.null(weight)) {
      ifelse(labelled, 1.6 + 0.7 * nchar(spots$total), if (crowded) 0.9 else 1.4)
    } else {
      pmax(3 * sqrt(spots$total / max(spots$total)), 0.5)
    }
    graphics::points(spots$x, spots$y, pch = 21, cex = size, bg = design_colour, col = "white")
    labels <- ifelse(labelled, signif(spots$total, if (is.null(weight)) 9 else 2), "")
    if (is.null(weight)) {
      graphics::text(spots$x, spots$y, labels, col = "white", cex = 0.75, font = 2)
    } else {
      graphics::text(spots$x, spots$y, labels, pos = 1, offset = 0.7, cex = 0.8, xpd = NA)
    }
  }
  graphics::points(as.double(across$at$existing), as.double(up$at$existing), pch = 4, lwd = 2)
}

#' Merge points that coincide
#' @param x,y Numeric vectors.
#' @param weight A numeric vector, or `NULL` to count.
#' @return A list: `x`, `y` and `total` for each place, and `place` for each point.
#' @noRd
coinciding <- function(x, y, weight = NULL) {
  points <- complex(real = x, imaginary = y)
  places <- unique(points)
  place <- match(points, places)
  total <- drop(rowsum(weight %||% rep(1, length(place)), place))
  list(x = Re(places), y = Im(places), total = total, place = place)
}

#' One numbered disc per run, with those that coincide packed in a small square
#' @param spots A list from `coinciding()`.
#' @param block An integer vector.
#' @noRd
draw_block_discs <- function(spots, block) {
  place <- spots$place
  rank <- stats::ave(block, place, FUN = function(own) rank(own, ties.method = "first")) - 1
  width <- ceiling(sqrt(spots$total))[place]
  height <- ceiling(spots$total[place] / width)
  # A disc is 0.17 inches wide, or less if a cluster would then take a fifth of the panel.
  inches <- min(0.17, min(graphics::par("pin")) / 5 / max(width))
  x <- spots$x[place] + graphics::xinch(inches) * (rank %% width - (width - 1) / 2)
  y <- spots$y[place] - graphics::yinch(inches) * (rank %/% width - (height - 1) / 2)
  size <- inches / graphics::par("cin")[[2]] / graphics::par("cex")
  colours <- grDevices::hcl.colors(max(block), "Set 2")[block]
  graphics::points(x, y, pch = 16, cex = 2.6 * size, col = colours, xpd = NA)
  graphics::text(x, y, block, cex = 0.85 * size, xpd = NA)
}
