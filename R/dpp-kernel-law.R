# The law of a large RBF or precomputed kernel. Each request takes the cheapest exact route: a
# Cholesky factor ("dense"), pools of rows ("intermediate"), or the eigendecomposition ("spectral").
# The first two decline what they cannot do accurately, and the third explains any refusal.

#' The law of a kernel that has not been decomposed
#' @inheritParams spectral_law
#' @noRd
kernel_law <- function(features, given) {
  open <- setdiff(seq_len(nrow(features$matrix)), c(given$keep, given$drop))
  whole <- NULL
  spectral <- function() {
    whole <<- whole %||% decomposed_law(decompose_kernel(features, given$drop), given, features)
  }
  dense <- function(inclusion) {
    if (is.null(given$k) && fits_whole(length(open))) {
      call_core(core_dense_summary, features, given, inclusion)
    }
  }
  log_total <- NULL
  list(
    draw = function(count) draw_kernel(features, given, count) %||% spectral()$draw(count),
    inclusion = function() {
      chances <- dense(TRUE)$inclusion
      if (is.null(chances)) {
        return(spectral()$inclusion())
      }
      replace(numeric(nrow(features$matrix)), open, chances)
    },
    log_prob = function(rows) {
      log_total <<- log_total %||%
        ((dense(FALSE)$log_total %||% NA) + log_block(features, given$keep))
      if (is.na(log_total)) spectral()$log_prob(rows) else log_block(features, rows) - log_total
    }
  )
}

#' The law of a decomposition whose dropped rows are already zero
#' @param decomposition A list from `decompose_kernel()`.
#' @inheritParams spectral_law
#' @noRd
decomposed_law <- function(decomposition, given, features) {
  if (is.null(decomposition$prior)) {
    return(spectral_law(decomposition, given, features))
  }
  regularized_law(decomposition, given)
}

#' Is a square matrix of this size within the limit?
#' @param n A count.
#' @noRd
fits_whole <- function(n) 8 * as.double(n)^2 <= max_bytes()

#' The log determinant of a block of the kernel, from its entries
#' @inheritParams spectral_law
#' @param rows An integer vector.
#' @noRd
log_block <- function(features, rows) {
  if (length(rows) == 0) {
    return(0)
  }
  block <- call_core(core_kernel_block, features, rows, rows)
  lengths <- sqrt(diag(block))
  if (!all(lengths > 0)) {
    return(-Inf)
  }
  root <- suppressWarnings(chol(block / tcrossprod(lengths), pivot = TRUE))
  if (attr(root, "rank") < length(rows)) -Inf else 2 * sum(log(diag(root)) + log(lengths))
}

#' The landmarks and the pool size for intermediate sampling
#'
#' A pool of q rows is accepted with probability near exp(-k^2 / 2q), and costs q^3 / 3.
#' @param k An integer.
#' @noRd
pool_shape <- function(k) c(landmarks = 6 * k + 20, pool = ceiling(max(k^2 / 5, 8 * k)))

#' The rough cost of each route in nanoseconds, cheapest first, without those that do not fit
#' @param n,k,count Numbers: open rows, rows to draw (or `NULL`), and draws.
#' @param d A number, the work in one entry of the kernel.
#' @noRd
route_costs <- function(n, k, count, d) {
  entry <- 2 + 0.15 * d
  thinning <- function(n, k) 0.04 * n * k^2 + 4 * n + 0.03 * k^4 + 3000 * k
  factoring <- function(n) 0.007 * n^3 + entry * n^2
  spectral <- function(k) 0.1 * n^3 + 50 * n^2 + count * (n * (k + 10) + 0.4 * k^3)
  if (is.null(k)) {
    # The size is not known beforehand, so this supposes a twentieth of the rows.
    costs <- c(dense = factoring(n) + count * thinning(n, n / 20), spectral = spectral(n / 20))
  } else {
    m <- pool_shape(k)[["landmarks"]]
    q <- pool_shape(k)[["pool"]]
    tries <- 2 * sqrt(k)
    pools <- exp(k^2 / (2 * q) + 0.5 + k / 80) * (factoring(q) + 1e5)
    costs <- c(
      dense = factoring(n) + 0.7 * n * k^2 + (count * tries + 3) * thinning(n, k),
      spectral = spectral(k),
      intermediate = if (q < n / 2 && fits_whole(max(q, sqrt(8 * (q + m) * m)))) {
        n * m * (0.025 * m + entry) + m^2 * (0.3 * q + 2 * m) +
          count * (pools + 2 * tries * thinning(q, k))
      }
    )
  }
  sort(costs[names(costs) == "intermediate" | fits_whole(n)])
}

#' Draw without the eigendecomposition of the whole kernel
#' @inheritParams spectral_law
#' @param count An integer, the number of draws.
#' @return A list of draws, or `NULL` to leave them to the spectral route.
#' @noRd
draw_kernel <- function(features, given, count) {
  n <- nrow(features$matrix) - length(given$keep) - length(given$drop)
  k <- given$size
  if (identical(k, 0L)) {
    return(if (log_block(features, given$keep) > -Inf) rep(list(sort(given$keep)), count))
  }
  costs <- route_costs(n, k, count, if (is_stored(features)) 10 else ncol(features$matrix))
  # Where the rank is low, as for points in a plane, a few columns hold the whole kernel.
  if (min(costs, Inf) > 4e4 * n + 2e8) {
    low <- decompose_kernel(features, given$drop, low_rank_only = TRUE)
    if (!is.null(low)) {
      return(decomposed_law(low, given, features)$draw(count))
    }
  }
  for (route in names(costs)[cumsum(names(costs) == "spectral") == 0]) {
    draws <- draw_by(route, features, given, count)
    if (!is.null(draws)) {
      return(draws)
    }
  }
  if (is.null(k)) check_whole_kernel(n, "Without k, a draw needs the whole kernel")
  NULL
}

#' Draw by one route
#' @inheritParams draw_kernel
#' @param route A string, "dense" or "intermediate".
#' @param shape A numeric vector from `pool_shape()`.
#' @noRd
draw_by <- function(route, features, given, count, shape = pool_shape(given$size)) {
  if (route == "dense") {
    return(call_core(core_sample_dense, features, given, count, random = TRUE))
  }
  call_core(core_sample_intermediate, features, given, count, shape[[1]], shape[[2]], random = TRUE)
}
