# The RBF kernel by which pick_diverse() spreads rows.

# A ridge that lets copies be picked, but only after every row that differs by more than round-off.
copy_ridge <- 1e-10

#' How many rows stand for a table when its bandwidth is chosen
#' @param k A count of picks.
#' @noRd
bandwidth_rows <- function(k) max(4000, 5 * k)

#' The default bandwidth
#'
#' For `k` picks it is a third of the smallest gap of Kennard and Stone's `k` rows. Neighbouring
#' picks then have a similarity of about 0.01, and the closest pairs decide the determinant. At a
#' half, the picks' own smallest gap was up to 13% less.
#' @param x A matrix of doubles, a sparse matrix or a `dist` object.
#' @param k A count. `NULL`, for a process, gives `median_bandwidth()`.
#' @param control A [pick_control()] list.
#' @noRd
default_bandwidth <- function(x, k = NULL, control = current_control()) {
  if (is.null(k)) {
    return(median_bandwidth(x))
  }
  rows <- spread_rows(feature_count(x), bandwidth_rows(k))
  unit <- if (is_compact(x)) 0 else max(abs(x[rows, ]))
  if (unit == 0) unit <- 1
  features <- list(matrix = x, kernel = "rbf", bandwidth = unit, ridge = 0, quality = NULL)
  gap <- call_core(core_farthest_first_gap, features, rows, max(k, 2), control = control)
  if (gap > 0 && is.finite(gap)) unit * gap / 3 else unit
}

#' Half the median distance between distinct rows
#' @param x A matrix of doubles.
#' @noRd
median_bandwidth <- function(x) {
  count <- 200
  # Evenly spaced ranks of a mixture of the columns, so that the rows' order does not matter.
  if (nrow(x) > count) {
    ranked <- order(x %*% sin(seq_len(ncol(x))), method = "radix")
    x <- x[ranked[round(seq(1, nrow(x), length.out = count))], , drop = FALSE]
  }
  unit <- max(abs(x), .Machine$double.xmin)
  distances <- stats::dist(x / unit)
  if (any(distances > 0)) unit * stats::median(distances[distances > 0]) / 2 else 1
}

#' Rows scaled to length one. Zero rows stay zero.
#' @param x A matrix of doubles or a sparse matrix.
#' @noRd
unit_rows <- function(x) {
  x * call_core(core_row_scale, list(matrix = x, kernel = "cosine", ridge = 0, quality = NULL))
}

#' The features with which more rows than their rank are spread
#' @param features A list from `kernel_features()`, linear or cosine.
#' @inheritParams default_bandwidth
#' @noRd
spread_features <- function(features, k, control) {
  directions <- features$kernel == "cosine"
  if (directions) features$matrix <- unit_rows(features$matrix)
  settings <- list(
    kernel = "rbf", bandwidth = default_bandwidth(features$matrix, k, control), ridge = copy_ridge
  )
  features[names(settings)] <- features$encoding[names(settings)] <- settings
  features$encoding$directions <- directions
  features
}

#' The encoding of shards' features, changed to spread the rows if `k` is above their rank
#' @param encoding The `encoding` of a list from `kernel_features()`.
#' @param sample A matrix, the features of some rows that show every level.
#' @inheritParams default_bandwidth
#' @noRd
spread_if_needed <- function(encoding, sample, k, control) {
  if (k <= length(call_core(core_column_basis, sample, NULL, 0L, control = control)$kept)) {
    return(encoding)
  }
  features <- list(matrix = sample, kernel = encoding$kernel, encoding = encoding)
  spread_features(features, k, control)$encoding
}

#' Say how a problem's rows are to be spread where its kernel has too low a rank
#' @param problem A list from `diverse_problem()`.
#' @param spread A flag: did the user leave that to us?
#' @param bandwidth The argument as given.
#' @noRd
with_spreading <- function(problem, spread, bandwidth) {
  problem$spread <- spread
  if (is_distances(problem$features$matrix) && is.null(bandwidth)) {
    problem$narrowings <- 4
    if (spread) problem$features$ridge <- max(problem$features$ridge, copy_ridge)
  }
  problem
}
