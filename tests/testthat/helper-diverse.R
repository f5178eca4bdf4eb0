# The log determinant of some rows of features: of XX' up to their dimension, and then of X'X.
log_volume <- function(x) {
  if (row_rank(x) < min(dim(x))) -Inf else 2 * sum(log(svd(x, 0, 0)$d))
}

log_det <- function(kernel) determinant(as.matrix(kernel))$modulus[[1]]

rbf_matrix <- function(x, bandwidth) exp(-as.matrix(stats::dist(x))^2 / (2 * bandwidth^2))

# Textbook greedy, one column of the kernel per pick. `allowed(rows)` says which rows may be next.
plain_greedy <- function(diagonal, column, k, keep = NULL, allowed = function(rows) TRUE) {
  factor <- matrix(0, length(diagonal), k)
  rows <- integer()
  for (step in seq_len(k)) {
    row <- if (step <= length(keep)) keep[[step]] else which.max(diagonal * allowed(rows))
    factor[, step] <- (column(row) - factor %*% factor[row, ]) / sqrt(diagonal[[row]])
    diagonal <- diagonal - factor[, step]^2
    rows <- c(rows, as.integer(row))
  }
  rows
}

# The factor by which each swap of a row into a slot multiplies the determinant.
swap_ratios <- function(diagonal, cross, rows) {
  inverse <- solve(cross[rows, , drop = FALSE])
  coefficients <- cross %*% inverse
  coefficients^2 + outer(diagonal - rowSums(coefficients * cross), diag(inverse))
}

# Solves one random problem under quotas, with k rows of d features, and compares with enumeration.
# Gives how far the log determinant is below the best, or NA where every selection is singular.
enumerated_gap <- function(seed, pick, above_rank, n = 11) {
  withr::local_seed(seed)
  d <- sample(2:5, 1)
  k <- if (above_rank) d + sample(0:2, 1) else max(2, d - sample(c(0, 0, 1, 2), 1))
  x <- awkward_rows(n, d, awkward_kinds[[seed %% length(awkward_kinds) + 1]])
  problem <- random_quotas(n, k)
  keep <- if (seed %% 5 == 0) problem$subsets[1, 1]
  subsets <- subsets_with(problem$subsets, keep)
  values <- apply(subsets, 2, function(rows) log_volume(x[rows, , drop = FALSE]))
  rows <- tryCatch(
    pick(x, k, quotas = problem$quotas, keep = keep)$rows,
    detpick_error = function(error) NULL
  )
  if (is.null(rows)) {
    return(if (max(values) == -Inf) NA else Inf)
  }
  meets <- length(rows) == k && !anyDuplicated(rows) && ncol(subsets_with(subsets, rows)) == 1
  if (meets && max(values) > -Inf) max(values) - log_volume(x[rows, , drop = FALSE]) else Inf
}

# The same for one row from each of five groups, among sparse rows on very different scales.
one_per_group_gap <- function(seed, pick) {
  withr::local_seed(seed)
  x <- matrix(rnorm(75), 15) * (runif(75) < sample(c(0.2, 0.35, 0.6), 1))
  x <- x * 10^if (seed %% 3 == 0) runif(75, -2, 2) else runif(15, -3, 3)
  group <- rep(1:5, each = 3)
  values <- apply(expand.grid(split(1:15, group)), 1, function(rows) log_volume(x[rows, ]))
  if (max(values) == -Inf) {
    return(NA)
  }
  rows <- withr::with_seed(1, pick(x, 5, quotas = quota(group, exactly = 1))$rows)
  if (setequal(group[rows], 1:5)) max(values) - log_det(x[rows, ]) * 2 else Inf
}

expect_near_optimal <- function(gaps) {
  testthat::expect_gt(mean(!is.na(gaps)), 0.6)
  testthat::expect_gte(mean(gaps < 1e-6, na.rm = TRUE), 0.95)
  testthat::expect_identical(which(gaps > log(2)), integer())
}
