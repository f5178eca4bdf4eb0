# The points around given ones in a region, and a climb through them.

#' The changes of level that lead from any point to its neighbors, one in each row
#'
#' They are of one factor, or of two that a mixture or a condition ties together, by strides from
#' one level to the whole range.
#' @inheritParams mixture_text
#' @return An integer matrix.
#' @noRd
region_moves <- function(region) {
  counts <- level_counts(region)
  strides <- function(j, base) {
    dense <- counts[[j]] <= 8 || region$factors[[j]]$kind == "categorical"
    sizes <- if (dense) seq_len(counts[[j]] - 1) else base^(0:ceiling(log(counts[[j]], base)))
    c(-sizes, sizes)
  }
  move <- function(at, changes) {
    moves <- matrix(0L, nrow(changes), length(counts))
    moves[, at] <- as.integer(changes)
    moves
  }
  grains <- factor_grains(region)
  trade <- function(pair) move(pair, strides(pair[[1]], 2) %o% (grains[rev(pair)] * c(1, -1)))
  pairs <- function(at) if (length(at) > 1) utils::combn(at, 2, simplify = FALSE)
  tied <- unique(unlist(lapply(region$where, function(condition) {
    pairs(intersect(factors_in(condition[[2]], names(counts)), which(grains == 0)))
  }), recursive = FALSE))
  do.call(rbind, c(
    lapply(which(grains == 0), function(j) move(j, cbind(strides(j, 2)))),
    lapply(pairs(which(grains > 0)), trade),
    lapply(tied, function(pair) move(pair, level_grid(lapply(pair, strides, 2 + length(tied)))))
  ))
}

#' The levels around some points
#' @inheritParams level_points
#' @param most A count. If there are more, a quasi-random share of them is taken.
#' @param round A count that changes that share.
#' @return An integer matrix, with an attribute `from`: the row of `levels` that each came from.
#' @noRd
neighbor_levels <- function(region, levels, most, round = 0) {
  moves <- region_moves(region)
  count <- nrow(levels) * nrow(moves)
  at <- seq_len(min(count, most)) - 1
  if (count > most) at <- floor(count * drop(unit_points(round * most + at, 1)))
  from <- at %/% nrow(moves) + 1
  moved <- levels[from, , drop = FALSE]
  moves <- moves[at %% nrow(moves) + 1, , drop = FALSE]
  # A stride that would leave the box stops at its wall.
  room <- ifelse(moves > 0, rep(level_counts(region), each = nrow(moved)) - moved, moved - 1)
  share <- Reduce(pmin, asplit(ifelse(moves == 0, 1, room / abs(moves)), 2), 1)
  moved <- moved + as.integer(round(moves * as.vector(share)))
  inside <- which(share > 0 & levels_inside(region, moved))
  structure(moved[inside, , drop = FALSE], from = from[inside])
}

#' The local maxima that steps to neighbors reach from the highest of some points
#' @inheritParams level_points
#' @param height A function of a data frame of points, which gives one number for each.
#' @param count A count of starting points.
#' @return A list of `levels` and their `heights`.
#' @noRd
climb_region <- function(region, levels, height, count = 16) {
  heights <- height(level_points(region, levels))
  best <- utils::head(order(heights, decreasing = TRUE), count)
  levels <- levels[best, , drop = FALSE]
  heights <- heights[best]
  rising <- seq_along(best)
  for (round in seq_len(10 + 3 * ncol(levels))) {
    moved <- neighbor_levels(region, levels[rising, , drop = FALSE], 20000, round)
    if (nrow(moved) == 0) break
    from <- rising[attr(moved, "from")]
    reached <- height(level_points(region, moved))
    up <- order(reached, decreasing = TRUE)
    up <- up[!duplicated(from[up]) & reached[up] > heights[from[up]] * (1 + 1e-9)]
    rising <- from[up]
    if (length(rising) == 0) break
    levels[rising, ] <- moved[up, ]
    heights[rising] <- reached[up]
  }
  list(levels = levels, heights = heights)
}
