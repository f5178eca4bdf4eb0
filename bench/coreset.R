# coreset() against peeling with full passes in base R, and what a coreset loses.
source("bench/common.R")

# Each layer is greedy, then swaps, with one pass over the remaining rows for each pick or swap.
peel_by_full_passes <- function(x, layers, zeta = 1.1) {
  left <- seq_len(nrow(x))
  d <- ncol(x)
  lengths <- rowSums(x^2)
  for (layer in seq_len(layers)) {
    residuals <- lengths
    axes <- matrix(0, d, 0)
    rows <- integer()
    for (step in seq_len(d)) {
      rows[[step]] <- which.max(residuals)
      axis <- x[rows[[step]], ] - axes %*% crossprod(axes, x[rows[[step]], ])
      axes <- cbind(axes, axis / sqrt(sum(axis^2)))
      residuals <- residuals - drop(x %*% axes[, step])^2
    }
    repeat {
      ratios <- abs(x %*% solve(x[rows, ]))
      best <- which.max(ratios)
      if (ratios[[best]]^2 <= zeta) break
      rows[[(best - 1) %/% nrow(x) + 1]] <- (best - 1) %% nrow(x) + 1
    }
    x[rows, ] <- 0
    lengths[rows] <- 0
    left[rows] <- 0L
  }
  which(left == 0)
}

normal_rows <- function(n, d) {
  set.seed(1)
  matrix(rnorm(n * d), n)
}

compare <- function(label, x, k) {
  ours <- time_median(function() coreset(x, k)$rows)
  plain <- time_median(function() peel_by_full_passes(x, k), times = 1)
  value <- function(rows) {
    set.seed(1)
    pick_design(x[rows, ], k)$value
  }
  whole <- value(seq_len(nrow(x)))
  report(label,
    seconds = ours$seconds, full_passes = plain$seconds, ratio = plain$seconds / ours$seconds,
    rows = length(ours$value), quality = whole / value(ours$value),
    full_passes_quality = whole / value(plain$value)
  )
}

# First, because later calls reuse freed memory and would seem to need none.
if (wanted("memory")) {
  x <- normal_rows(1e6, 10)
  report("1e6 x 10, 20 layers", input_MB = 80, extra_MB = peak_memory(function() coreset(x, 20)))
}

if (wanted("target")) {
  compare("1e6 x 10, 20 layers", normal_rows(1e6, 10), 20)
  compare("the same with an intercept", cbind(1, normal_rows(1e6, 10)), 20)
}

if (wanted("shapes")) {
  x <- normal_rows(1e5, 10)
  compare("1e5 x 10, 20 layers", x, 20)
  compare("1e5 x 10, unit length", x / sqrt(rowSums(x^2)), 20)
  compare("1e5 x 10, ill-conditioned", x %*% chol(0.9999^abs(outer(1:10, 1:10, "-"))), 20)
  compare("3^10 grid, ties", cbind(1, as.matrix(expand.grid(rep(list(-1:1), 10)))), 20)
  compare("2e4 x 50, 60 layers", normal_rows(2e4, 50), 60)
}

if (wanted("interfaces")) {
  frame <- as.data.frame(normal_rows(1e6, 10))
  x <- cbind(1, as.matrix(frame))
  site <- rep_len(1:10, 1e6)
  calls <- list(
    `matrix` = function() coreset(x, 20),
    `two threads` = function() coreset(x, 20, control = pick_control(threads = 2)),
    `data frame` = function() coreset(frame, 20),
    `spanners` = function() coreset(x, 20, criterion = "A"),
    `ten quota groups` = function() coreset(x, 20, quotas = quota(site, exactly = 2)),
    `RBF kernel` = function() coreset(x, 20, kernel = "rbf", bandwidth = 3)
  )
  for (name in names(calls)) {
    timed <- time_median(calls[[name]], budget = 1)
    report(paste("1e6 x 11,", name), seconds = timed$seconds, rows = length(timed$value$rows))
  }
}
