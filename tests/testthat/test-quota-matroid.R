test_that("quotas are refused exactly when no selection meets them", {
  withr::local_seed(1)
  refused <- vapply(1:120, function(i) {
    problem <- random_quotas(9, 4, slip = 0.15)
    keep <- sample(9, sample(0:2, 1))
    subsets <- subsets_with(problem$subsets, keep)
    x <- matrix(rnorm(18), 9)
    tree <- tryCatch(
      resolve_quotas(problem$quotas, x, 4, keep = keep),
      detpick_quota_error = conditionMessage
    )
    expect_identical(is.character(tree), ncol(subsets) == 0)
    if (is.character(tree)) {
      expect_match(tree, "\"[a-fNSW]\"")
      return(TRUE)
    }
    scores <- rnorm(9)
    best <- call_core(core_quota_selections, x, tree, 0, replace(scores, keep, -Inf))$best
    expect_setequal(c(keep, best), subsets[, which.max(colSums(matrix(scores[subsets], 4)))])
    FALSE
  }, NA)
  expect_gt(min(table(refused)), 20)
})

test_that("matroid intersection reaches the largest rank that the quotas allow", {
  withr::local_seed(2)
  for (kind in rep(awkward_kinds, 25)) {
    k <- sample(3:5, 1)
    x <- awkward_rows(10, sample(3:5, 1), kind) * 10^runif(10, -150, 150)
    problem <- random_quotas(10, k)
    tree <- resolve_quotas(problem$quotas, x, k)
    rows <- call_core(core_quota_selections, x, tree, k, rnorm(10))$independent
    x <- x / pmax(apply(abs(x), 1, max), 1e-300)
    largest <- max(apply(problem$subsets, 2, function(s) row_rank(x[s, , drop = FALSE])))
    expect_length(rows, largest)
    if (largest > 0) expect_equal(row_rank(x[rows, , drop = FALSE]), largest)
    expect_gt(ncol(subsets_with(problem$subsets, rows)), 0)
  }
})

test_that("an augmenting path may pass through every group of a tall table", {
  # Group g holds axes g and g + 1 and prefers g + 1. The last group holds only the last axis.
  d <- 12
  group <- rep(c(1:(d - 1), 1:d), 200)
  axis <- rep(c(2:d, 1:d), 200)
  x <- diag(d)[axis, ]
  tree <- resolve_quotas(quota(group, exactly = 1), x, d)
  rows <- call_core(core_quota_selections, x, tree, d, 0.5 * axis - group)$independent
  expect_setequal(axis[rows], 1:d)
  expect_setequal(group[rows], 1:d)
})
