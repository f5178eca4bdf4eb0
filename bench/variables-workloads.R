# Simulated regressions for bench/variables.R. Each function returns `x`, `y` and `beta`.

# Blocks of columns with correlation rho^|i - j|, or with rho between all of them.
correlated_columns <- function(n, p, rho, width = p, equal = FALSE) {
  x <- matrix(rnorm(n * p), n)
  for (first in seq(1, p, by = width)) {
    block <- first:min(first + width - 1, p)
    if (equal) {
      x[, block] <- sqrt(1 - rho) * x[, block] + sqrt(rho) * rnorm(n)
    } else {
      for (j in block[-1]) x[, j] <- rho * x[, j - 1] + sqrt(1 - rho^2) * x[, j]
    }
  }
  x
}

# `count` blocks of ten at random, and `each` random places in every one of them.
places_in_blocks <- function(p, count, each = rep(1, count)) {
  blocks <- sample(p / 10, count)
  unlist(Map(function(block, size) 10 * (block - 1) + sample(10, size), blocks, each))
}

random_signs <- function(count) sample(c(-1, 1), count, replace = TRUE)

# With `explained`, the noise is set so that the signals explain that share of the variance.
with_signals <- function(x, places, effects, sigma = 1, explained = NULL) {
  signal <- drop(x[, places, drop = FALSE] %*% effects)
  if (!is.null(explained)) sigma <- sd(signal) * sqrt(1 / explained - 1)
  beta <- replace(numeric(ncol(x)), places, effects)
  list(x = x, y = signal + sigma * rnorm(nrow(x)), beta = beta)
}

genotypes <- function() {
  utils::data("N3finemapping", package = "susieR", envir = environment())
  get("N3finemapping")$X
}

block_workload <- function(n, p, count, size, equal = FALSE) {
  x <- correlated_columns(n, p, 0.9, 10, equal)
  with_signals(x, places_in_blocks(p, count), size * random_signs(count))
}

pair_workload <- function(equal = FALSE) {
  x <- correlated_columns(200, 2000, 0.9, 10, equal)
  with_signals(x, places_in_blocks(2000, 5, c(2, 2, 2, 1, 1)), c(rep(c(1.5, -1.5), 3), 0.5, 0.5))
}

# Normal effects at random places.
scattered_workload <- function(x, count, explained) {
  with_signals(x, sample(ncol(x), count), rnorm(count), explained = explained)
}

main_workloads <- list(
  W1 = function() with_signals(correlated_columns(100, 1000, 0.6), sample(1000, 3), 3:1, sqrt(3)),
  W2 = function() block_workload(200, 2000, 10, 0.5, equal = TRUE),
  W2x = function() pair_workload(equal = TRUE),
  W3 = function() scattered_workload(genotypes(), 3, 0.2),
  W4 = function() block_workload(1000, 10000, 20, 0.25, equal = TRUE)
)

other_workloads <- list(
  "W1, adjacent signals" = function() {
    with_signals(correlated_columns(100, 1000, 0.6), 1:3, 3:1, sqrt(3))
  },
  "W2, AR blocks" = function() block_workload(200, 2000, 10, 0.5),
  "W2x, AR blocks" = function() pair_workload(),
  "50 x 16, rho 0.99" = function() {
    with_signals(correlated_columns(50, 16, 0.99, 4), c(1, 3, 14, 16), rep(1, 4))
  },
  "100 x 20" = function() scattered_workload(correlated_columns(100, 20, 0.8), 4, 0.5),
  "100 x 50" = function() scattered_workload(correlated_columns(100, 50, 0.8), 5, 0.6),
  "500 x 300" = function() scattered_workload(correlated_columns(500, 300, 0.95), 6, 0.4),
  "200 x 1000, no signal" = function() with_signals(correlated_columns(200, 1000, 0.5), 1, 0),
  "300 x 1000, all rho 0.7" = function() {
    scattered_workload(correlated_columns(300, 1000, 0.7, equal = TRUE), 5, 0.7)
  },
  "500 x 1000, 50 signals" = function() {
    scattered_workload(correlated_columns(500, 1000, 0.5), 50, 0.9)
  },
  "genotypes, 1 signal" = function() scattered_workload(genotypes(), 1, 0.05),
  "genotypes, 8 signals" = function() scattered_workload(genotypes(), 8, 0.5),
  "60 x 20000" = function() scattered_workload(correlated_columns(60, 20000, 0.7), 3, 0.8),
  "20000 x 500" = function() scattered_workload(correlated_columns(20000, 500, 0.9), 8, 0.05)
)
