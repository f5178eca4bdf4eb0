# The default plot of a design: its runs among the candidates, for each pair of variables.

#' Draw the runs
#' @inheritParams plot_profile
#' @noRd
plot_runs <- function(design, shown, ...) {
  tables <- list(
    candidates = variable_table(design, space_backdrop(design)),
    runs = variable_table(design, own_runs(design))
  )
  earlier <- earlier_runs(design)
  if (!is.null(earlier)) tables$existing <- variable_table(design, earlier)
  axes <- lapply(shown, variable_axis, tables = tables)
  weight <- if (inherits(design, "detpick_weights")) design$data$.weight
  block <- own_strata(design)$groups$.block
  unit <- if (length(design$blocks$hard_to_change[[1]]) > 0) "Whole plot" else "Block"
  caption <- c(
    strwrap(paste(runs_caption(length(axes), weight, block, unit), others_caption(design)), 90),
    attr(shown, "note")
  )
  blended <- is_mixture(design, axes)
  old <- open_figure(if (blended) 1 else max(choose(length(axes), 2), 1), caption)
  on.exit(graphics::par(old))
  if (length(axes) == 1) {
    draw_one_variable(axes[[1]], weight, block, unit)
  } else if (blended) {
    spots <- Map(open_triangle(axes), axes[[2]]$at, axes[[3]]$at)
    draw_runs(lapply(spots, `[[`, "x"), lapply(spots, `[[`, "y"), weight, block)
  } else {
    for (pair in utils::combn(axes, 2, simplify = FALSE)) {
      open_panel(pair[[1]], pair[[2]])
      draw_runs(pair[[1]]$at, pair[[2]]$at, weight, block)
    }
  }
  main <- if (is.null(weight)) count_runs(design) else "Weights"
  label_figure(sprintf("%s chosen by the %s criterion", main, design$criterion), caption, ...)
}

#' What the marks mean
#' @param count A count of variables.
#' @param weight A numeric vector for weights, or else `NULL`.
#' @param block An integer vector for blocks, or else `NULL`.
#' @param unit A string, what a block is called.
#' @noRd
runs_caption <- function(count, weight, block, unit) {
  if (count == 1 && is.null(block)) {
    paste("Blue: the chosen", if (is.null(weight)) "runs." else "weights.")
  } else if (!is.null(weight)) {
    "Blue: weights, in proportion to area."
  } else if (is.null(block) || count == 1) {
    "Blue: runs, with a count where they overlap."
  } else {
    sprintf("Discs: runs, numbered by %s and clustered where they overlap.", tolower(unit))
  }
}

#' What the marks behind the runs mean
#' @inheritParams plotted_variables
#' @noRd
others_caption <- function(design) {
  paste0(
    "Grey: ", space_noun(design), ".",
    if (!is.null(earlier_runs(design))) " Crosses: existing runs."
  )
}

#' Are these the three components of a mixture?
#' @inheritParams plotted_variables
#' @param axes A list of results of `variable_axis()`.
#' @noRd
is_mixture <- function(design, axes) {
  length(axes) == 3 && setequal(space_mixture(design), vapply(axes, `[[`, "", "name"))
}

#' Start a panel with the smallest triangle of blends that holds all the points
#' @inheritParams is_mixture
#' @return A function from the second and third shares to a list of the panel's `x` and `y`.
#' @noRd
open_triangle <- function(axes) {
  least <- vapply(axes, function(axis) min(unlist(axis$at)), 0)
  side <- sum(vapply(axes, function(axis) axis$at$runs[[1]], 0) - least)
  height <- sqrt(3) / 2
  plot(
    c(-0.1, 1.1), c(-0.1, height + 0.1),
    type = "n", asp = 1, axes = FALSE, xlab = "", ylab = ""
  )
  graphics::polygon(c(0, 1, 0.5), c(0, 0, height), border = "grey40")
  names <- vapply(axes, `[[`, "", "name")
  corners <- vapply(1:3, function(j) {
    paste(names, zapsmall(signif(least + side * (1:3 == j), 3)), collapse = "\n")
  }, "")
  graphics::text(
    c(0, 1, 0.5), c(0.03, 0.03, height), corners,
    pos = c(2, 4, 4), offset = 1.6, cex = 0.85, xpd = NA
  )
  function(second, third) {
    across <- (second - least[[2]]) / side
    up <- (third - least[[3]]) / side
    # The corner of a cell can stick out beyond the third side.
    excess <- pmax(across + up - 1, 0) / 2
    list(x = across + up / 2 - 1.5 * excess, y = (up - excess) * height)
  }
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
      at = list(candidates = grid$block, runs = block, existing = 0.5 + 0 * axis$at$existing)
    )
    open_panel(axis, up)
    return(draw_runs(axis$at, up$at, NULL, NULL))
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

#' The candidates, the runs and any existing runs, in an open panel
#' @param x,y Lists with the positions of each of those three.
#' @inheritParams runs_caption
#' @noRd
draw_runs <- function(x, y, weight, block) {
  candidates <- coinciding(x$candidates, y$candidates)
  if (length(candidates$x) > 2000) {
    graphics::points(candidates$x, candidates$y, pch = 15, cex = 1.3, col = "grey90")
  } else {
    graphics::points(candidates$x, candidates$y, pch = 16, cex = 0.6, col = "grey70")
  }
  spots <- overlapping(x$runs, y$runs, weight)
  if (!is.null(block)) {
    draw_block_discs(spots, block)
  } else {
    sparse <- length(spots$x) <= 20
    crowded <- length(spots$x) > 60
    labelled <- if (is.null(weight)) spots$total > 1 else rep_len(sparse, length(spots$x))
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
  graphics::points(as.double(x$existing), as.double(y$existing), pch = 4, lwd = 2)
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

#' As `coinciding()`, but for points whose marks would hide each other in the open panel
#' @inheritParams coinciding
#' @noRd
overlapping <- function(x, y, weight) {
  spots <- coinciding(x, y, weight)
  if (!length(spots$x) %in% 2:300) {
    return(spots)
  }
  inches <- cbind(spots$x / graphics::xinch(), spots$y / graphics::yinch())
  cluster <- stats::cutree(stats::hclust(stats::dist(inches)), h = 0.08)[spots$place]
  coinciding(stats::ave(x, cluster), stats::ave(y, cluster), weight)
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
  # A disc is 0.17 inches wide. It shrinks to keep clusters apart, and within a fifth of the panel.
  on_page <- cbind(spots$x / graphics::xinch(), spots$y / graphics::yinch())
  gap <- min(stats::dist(utils::head(on_page, 500), "maximum"), Inf)
  inches <- min(0.17, max(gap / max(width), 0.125), min(graphics::par("pin")) / 5 / max(width))
  x <- spots$x[place] + graphics::xinch(inches) * (rank %% width - (width - 1) / 2)
  y <- spots$y[place] - graphics::yinch(inches) * (rank %/% width - (height - 1) / 2)
  size <- inches / graphics::par("cin")[[2]] / graphics::par("cex")
  colours <- grDevices::hcl.colors(max(block), "Set 2")[block]
  graphics::points(x, y, pch = 16, cex = 2.6 * size, col = colours, xpd = NA)
  graphics::text(x, y, block, cex = 0.85 * size, xpd = NA)
}
