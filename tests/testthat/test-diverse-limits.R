test_that("diverse rows and samples meet quotas that cross, whenever any rows do", {
  optimal <- logical()
  for (seed in 1:40) {
    withr::local_seed(seed)
    n <- 11
    k <- sample(3:5, 1)
    x <- matrix(rnorm(n * 6), n)
    example <- tabulate(sample(n, k), n)
    quotas <- replicate(sample(2:3, 1), random_margin(n, example, slip = 0.2), simplify = FALSE)
    counts <- all_counts(n, k, FALSE)
    counts <- counts[, within_limits(counts, quotas), drop = FALSE]
    if (ncol(counts) == 0) {
      expect_error(pick_diverse(x, k, quotas = quotas), class = "detpick_quota_error")
      expect_error(pick_sample(x, k, quotas = quotas), class = "detpick_quota_error")
      next
    }
    volume <- function(rows) det(tcrossprod(x[rows, ]))
    rows <- pick_diverse(x, k, kernel = "linear", quotas = quotas)$rows
    optimal <- c(optimal, volume(rows) >= max(apply(counts > 0, 2, volume)) * (1 - 1e-8))
    others <- list(
      pick_diverse(x, k, quotas = quotas, method = "greedy")$rows,
      pick_diverse(x[, 1:2], k, kernel = "linear", quotas = quotas)$rows,
      pick_sample(x[, 1:2], k, quotas = quotas)$rows
    )
    for (picked in c(list(rows), others)) {
      expect_length(unique(picked), k)
      expect_true(within_limits(tabulate(picked, n), quotas), label = seed)
    }
  }
  expect_gt(length(optimal), 25)
  expect_gte(mean(optimal), 0.95)
})
