# Algebraic designs as starts for a search, on a region or on a table that is a grid. The criterion
# decides whether they are kept.

# Choosing an array's columns looks at every pair of runs, so larger designs go without.
most_array_runs <- 256
# How many versions of an array are looked for in a grid that lacks some rows.
array_rotations <- 64
# A table is a grid if none of its columns has more values than this.
most_grid_levels <- 32

#' Orthogonal arrays that fit a problem, as levels
#' @inheritParams region_score
#' @param search A list with the `lattice`'s `coarse` levels, and optionally what is `locked`.
#' @return A list of integer matrices.
#' @noRd
array_starts <- function(space, problem, search) {
  coarse <- search$lattice$coarse
  used <- which(names(space$region$factors) %in% space$encoding$variables & lengths(coarse) > 1)
  free <- if (is.null(search$locked)) seq_len(problem$k) else which(rowSums(search$locked) == 0)
  sizes <- problem$blocks$sizes
  suitable <- c(
    length(used) > 1, is.null(space$region$mixture), length(problem$blocks$plots) == 0,
    length(free) %in% 4:most_array_runs, length(unique(sizes)) <= 1,
    !is_response_surface(space$encoding)
  )
  if (!all(suitable)) {
    return(list())
  }
  blocks <- if (length(sizes) > 1) length(sizes)
  counts <- c(lengths(coarse)[used], blocks)
  # An array with a run or two more or less is still nearly the best for two levels.
  runs <- if (all(counts == 2) && is.null(blocks)) 4 * ((length(free) + 1) %/% 4) else length(free)
  array <- best_array(runs, counts)
  if (is.null(array)) {
    return(list())
  }
  if (!is.null(blocks)) array <- array[order(array[, ncol(array)]), ]
  levels <- matrix(vapply(coarse, `[[`, 0L, 1), problem$k, length(coarse), byrow = TRUE)
  for (j in seq_along(used)) {
    levels[free, used[[j]]] <- coarse[[used[[j]]]][rep_len(array[, j], length(free))]
  }
  list(levels)
}

#' Has a model both interactions and powers? No array of strength two is good for that.
#' @param encoding An encoding.
#' @noRd
is_response_surface <- function(encoding) {
  any(attr(encoding$terms, "order") > 1) && "^" %in% all.names(attr(encoding$terms, "variables"))
}

#' The rows of a grid that form an orthogonal array, or `NULL`
#'
#' If the grid lacks some, the array's levels are rotated, which keeps all its properties.
#' @param space A list from `table_grid()`, with the `encoding`.
#' @inheritParams check_runs_suffice
#' @noRd
array_rows <- function(space, problem) {
  coarse <- coarse_levels(space$region, space$encoding)
  levels <- array_starts(space, problem, list(lattice = list(coarse = coarse)))[1][[1]]
  chance <- (nrow(space$levels) / prod(level_counts(space$region)))^problem$k
  attempts <- if (chance > 1 / array_rotations) array_rotations else 1
  for (attempt in seq_len(attempts * !is.null(levels))) {
    rows <- grid_rows(space, levels, problem)
    if (!is.null(rows)) {
      return(rows)
    }
    turns <- floor(unit_points(attempt, length(coarse)) * lengths(coarse))
    for (j in seq_along(coarse)) {
      own <- coarse[[j]]
      levels[, j] <- own[(match(levels[, j], own) + turns[[j]]) %% length(own) + 1]
    }
  }
}

#' A definitive screening design as levels, or `NULL`: a conference matrix, its negative, and the
#' center (Jones and Nachtsheim, 2011). A factor with two levels takes one of them in place of 0.
#' @inheritParams array_starts
#' @param used An integer vector, the positions of the model's factors.
#' @noRd
definitive_start <- function(space, problem, used) {
  marks <- marked_levels(space$region, 3)
  numeric <- unlist(factor_field(space$region, "kind")) != "categorical"
  centers <- max(problem$spec$center_points %||% 0, 1)
  order <- 2 * ((problem$k - centers) %/% 4)
  fits <- order >= max(length(used), 4) && all(numeric[used] | lengths(marks)[used] == 2)
  conference <- if (fits) conference_matrix(order)
  if (is.null(conference)) {
    return(NULL)
  }
  # Mirror images are adjacent, so that blocks of even size keep them together.
  half <- rbind(conference, matrix(0, problem$k, order))
  at <- rep(seq_len(problem$k), each = 2)[seq_len(problem$k)]
  side <- rep_len(c(1, -1), problem$k)
  levels <- matrix(1L, problem$k, length(marks))
  for (j in seq_along(used)) {
    own <- marks[[used[[j]]]]
    signs <- half[at, j]
    if (length(own) == 2) signs[signs == 0] <- 1
    levels[, used[[j]]] <- own[c(1, 2, length(own))[side * signs + 2]]
  }
  levels
}

#' For each factor, the level that lies opposite each level
#' @inheritParams mixture_text
#' @noRd
mirror_levels <- function(region) {
  lapply(unname(region$factors), function(factor) {
    settings <- factor$settings
    if (factor$kind == "categorical") {
      return(if (length(settings) == 2) 2:1 else seq_along(settings))
    }
    n <- length(settings)
    findInterval(sum(range(settings)) - settings, (settings[-1] + settings[-n]) / 2) + 1L
  })
}

#' A table's rows as levels of a region, or `NULL` if it is no grid
#' @param x The user's table.
#' @param names A character vector of its columns.
#' @param rows An integer vector of the positions in use, or `NULL` for all.
#' @return A list of the `region`, and the rows' `points` and `levels`.
#' @noRd
table_grid <- function(x, names, rows) {
  rows <- rows %||% seq_len(nrow(x))
  column_at <- function(j, rows) {
    if (is.matrix(x)) unname(x[rows, j]) else vctrs::vec_slice(.subset2(x, j), rows)
  }
  few <- function(column) {
    plain <- is.null(dim(column)) & (rlang::is_bare_numeric(column) | is_categorical(column))
    plain && !anyNA(column) && vctrs::vec_unique_count(column) <= most_grid_levels
  }
  at <- match(names, column_names(x))
  # Most tables show in a few rows of their first column that they are no grid.
  some <- rows[spread_rows(length(rows), 100)]
  refuted <- Position(function(j) !few(column_at(j, some)), at, nomatch = 0)
  if (any(refuted > 0, length(at) == 0, anyDuplicated(names) > 0)) {
    return(NULL)
  }
  points <- new_frame(stats::setNames(lapply(at, column_at, rows), names), length(rows))
  if (!all(vapply(points, few, NA))) {
    return(NULL)
  }
  factors <- lapply(points, function(column) {
    values <- sort(unique(column))
    kind <- if (is.numeric(column)) "discrete" else "categorical"
    list(kind = kind, values = values, settings = values)
  })
  levels <- Map(function(column, factor) vctrs::vec_match(column, factor$values), points, factors)
  list(region = list(factors = factors), points = points, levels = do.call(cbind, unname(levels)))
}

#' The rows of a grid at some levels, or `NULL` if it lacks one
#' @param grid A list from `table_grid()`.
#' @inheritParams level_points
#' @inheritParams check_runs_suffice
#' @noRd
grid_rows <- function(grid, levels, problem) {
  # Each row of the table is looked up among the few runs.
  wanted <- vctrs::vec_match(levels, levels)
  keys <- vctrs::vec_match(grid$levels, levels)
  rows <- match(wanted, keys)
  scope <- repeat_scope(problem)
  # Where a row may not repeat, another with the same settings stands in.
  for (i in if (length(scope) > 0 && !anyNA(rows)) which(duplicated(cbind(scope, rows)))) {
    rows[[i]] <- setdiff(which(keys == wanted[[i]]), rows[scope == scope[[i]]])[1]
  }
  if (!anyNA(rows)) rows
}
