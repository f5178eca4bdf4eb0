criteria <- c("D", "A", "C", "V", "E", "G", "T")

test_that("designs under quotas match enumeration, and their certificates hold", {
  for (criterion in criteria) {
    for (seed in 1:16 + 100 * match(criterion, criteria)) {
      problem <- random_quota_design(seed, criterion)
      best <- min(problem$values[colSums(problem$counts[problem$keep, , drop = FALSE] == 0) == 0])
      pick <- function(method) {
        options <- list(keep = problem$keep, method = method)
        withr::with_seed(1, do.call(pick_design, c(problem$arguments, options)))
      }
      if (best == Inf) {
        expect_error(pick("exchange"), class = "detpick_error")
        next
      }
      for (design in lapply(c("greedy", "exchange"), pick)) {
        counts <- tabulate(design$rows, nrow(problem$counts))
        expect_true(any(colSums(problem$counts != counts) == 0) && all(counts[problem$keep] > 0))
        expect_equal(design$value, problem$value(counts), tolerance = 1e-5)
        expect_lte(design$efficiency, best / design$value * (1 + 1e-6))
      }
      expect_equal(design$value, best, tolerance = 1e-5)
    }
  }
})

test_that("weights meet the quotas, and no mixture of allowed designs beats their bound", {
  withr::local_seed(1)
  for (criterion in setdiff(criteria, "T")) {
    for (seed in 1:8 + 100 * match(criterion, criteria)) {
      problem <- random_quota_design(seed, criterion)
      solve <- function() do.call(design_weights, problem$arguments)
      if (problem$value(rowMeans(problem$counts)) == Inf) {
        expect_error(solve(), class = "detpick_error")
        next
      }
      found <- solve()
      expect_true(meets_quotas(found$weights, problem$quotas))
      expect_equal(found$value, problem$value(found$weights), tolerance = 1e-5)
      expect_gte(found$efficiency, 1 - 1e-6)
      corners <- problem$counts[, sample(ncol(problem$counts), 30, TRUE)]
      nearby <- apply(0.99 * found$weights + 0.01 * corners, 2, problem$value)
      expect_lte(found$bound, min(nearby, problem$values) * (1 + 1e-7))
    }
  }
})

test_that("a group that the other quotas crowd out gets no weight at all", {
  problem <- random_quota_design(339, "E")
  shut_out <- rowSums(problem$counts) == 0
  expect_identical(do.call(design_weights, problem$arguments)$weights[shut_out], c(0, 0))
})

test_that("T-optimal weights are the allowed design of largest trace, singular or not", {
  for (seed in 1:8) {
    problem <- random_quota_design(seed, "T")
    x <- problem$arguments[[1]]
    trace <- max(crossprod(problem$counts, rowSums(x^2))) + sum(diag(problem$arguments$prior))
    found <- do.call(design_weights, problem$arguments)
    expect_true(meets_quotas(found$weights, problem$quotas))
    expect_equal(found$value, ncol(x) / trace, tolerance = 1e-6)
  }
})

test_that("a design's bound is that of the weights under the same quotas, among many rows", {
  withr::local_seed(2)
  site <- sample(20, 6000, TRUE)
  x <- cbind(1, matrix(rnorm(6000 * 3), 6000) * site)
  quotas <- quota(site, exactly = 2)
  found <- design_weights(x, 40, quotas = quotas)
  # The equivalence theorem: no two rows per site have a larger sum of leverages than d.
  leverage <- rowSums(x %*% solve(crossprod(x * sqrt(found$weights))) * x)
  expect_equal(sum(tapply(leverage, site, function(g) sum(-sort(-g)[1:2]))), 4, tolerance = 1e-5)
  design <- pick_design(x, 40, quotas = quotas)
  expect_identical(tabulate(site[design$rows]), rep(2L, 20))
  expect_lte(design$bound, found$value)
  expect_gt(design$efficiency, 0.99)
  expect_gt(design$bound, 1.2 * pick_design(x, 40)$value)
})

test_that("the only rows that span the model are found among many, for every criterion", {
  withr::local_seed(3)
  site <- rep(1:10, 300)
  x <- cbind(matrix(rnorm(3000 * 3), 3000), 0, 0)
  # Row 1 is the better source of column 4, but its site must supply column 5.
  x[cbind(c(1, 2, 11), c(4, 4, 5))] <- c(1, 0.01, 1)
  for (criterion in setdiff(criteria, "C")) {
    for (method in c("exchange", "greedy")) {
      quotas <- quota(site, at_most = 1)
      design <- pick_design(x, 6, criterion = criterion, quotas = quotas, method = method)
      expect_true(all(c(2, 11) %in% design$rows) && !anyDuplicated(site[design$rows]))
    }
  }
})

test_that("sparse rows of very different lengths trap neither search", {
  for (pick in list(pick_design, pick_diverse)) {
    gaps <- vapply(c(498, 604, 729, 1699, 1:9), one_per_group_gap, 0, pick)
    expect_gt(sum(!is.na(gaps)), 8)
    expect_lt(max(gaps, na.rm = TRUE), 1e-6)
  }
})
