test_that("selections under quotas match enumeration", {
  pick <- function(...) pick_diverse(..., kernel = "linear")
  expect_near_optimal(vapply(1:150, enumerated_gap, 0, pick, above_rank = FALSE))
  expect_near_optimal(vapply(1:60, enumerated_gap, 0, pick, above_rank = TRUE))
})

test_that("a precomputed kernel under quotas matches enumeration", {
  pick <- function(x, k, ...) pick_diverse(tcrossprod(x), k, kernel = "precomputed", ...)
  expect_near_optimal(vapply(201:290, enumerated_gap, 0, pick, above_rank = FALSE))
})

test_that("greedy makes plain greedy's picks, whatever it speculates", {
  withr::local_seed(1)
  n <- 4000
  x <- matrix(rnorm(n * 40), n) %*% diag(1 / sqrt(1:40))
  tables <- list(
    heavy = x * exp(rnorm(n) / 2), even = x / sqrt(rowSums(x^2)) * runif(n, 1, 1.001),
    tied = x / sqrt(rowSums(x^2)) * replace(rep(1, n), 99, 1.01),
    copies = x[sample(60, n, TRUE), ] + 1e-4 * x
  )
  on_each_vector_path(function() {
    for (x in tables) {
      expected <- plain_greedy(rowSums(x^2), function(i) x %*% x[i, ], 35)
      expect_identical(pick_diverse(x, 35, method = "greedy")$rows, expected)
    }
  })
})

test_that("greedy is exact for RBF with quality, ridge, keep and quotas", {
  withr::local_seed(2)
  n <- 5000
  x <- matrix(runif(n * 3), n)
  quality <- runif(n, 1, 1.2)
  group <- ceiling(8 * x[, 1]^2)
  column <- function(i) {
    quality * quality[[i]] * (exp(-colSums((t(x) - x[i, ])^2) / 0.18) + 0.01 * (seq_len(n) == i))
  }
  open <- function(rows) tabulate(group[rows], 8)[group] < 5 & !seq_len(n) %in% rows
  picked <- pick_diverse(
    x, 40,
    kernel = "rbf", bandwidth = 0.3, quality = quality, ridge = 0.01, keep = c(7, 3),
    quotas = quota(group, exactly = 5), method = "greedy"
  )
  expect_identical(picked$rows, plain_greedy(1.01 * quality^2, column, 40, c(7, 3), open))
  kernel <- sapply(picked$rows, column)[picked$rows, ]
  expect_equal(picked$gains, 2 * log(diag(chol(kernel))))
  expect_equal(picked$value, log_det(kernel))
})

test_that("greedy is exact far above the dimension of features with a ridge", {
  withr::local_seed(6)
  n <- 3000
  x <- matrix(rnorm(n * 6), n)
  quality <- runif(n, 1, 1.1)
  column <- function(i) quality * quality[[i]] * (x %*% x[i, ] + 0.1 * (seq_len(n) == i))
  expected <- plain_greedy(quality^2 * (rowSums(x^2) + 0.1), column, 90)
  picked <- pick_diverse(x, 90, quality = quality, ridge = 0.1, method = "greedy")
  expect_identical(picked$rows, expected)
  expect_equal(picked$value, log_det(sapply(expected, column)[expected, ]))
})

test_that("permuted rows and added copies change no pick", {
  withr::local_seed(8)
  x <- matrix(rnorm(1500 * 8), 1500)
  quality <- runif(1500, 1, 2)
  from <- sample(c(1:1500, sample(1500, 700)))
  for (kernel in c("linear", "cosine", "rbf")) {
    pick <- function(rows) {
      picked <- pick_diverse(
        x[rows, ], 7,
        kernel = kernel, bandwidth = if (kernel == "rbf") 2, quality = quality[rows],
        quotas = quota(rows %% 4, at_most = 2), method = "greedy"
      )
      rows[picked$rows]
    }
    expect_identical(pick(from), pick(1:1500))
  }
})

test_that("no single swap improves a result that says so", {
  withr::local_seed(3)
  x <- matrix(rnorm(3000 * 12), 3000)
  group <- sample(4, 3000, TRUE)
  for (k in c(1, 8, 12)) {
    picked <- pick_diverse(x, k)
    expect_identical(picked$stopped, "local_optimum")
    cross <- x %*% t(x[picked$rows, , drop = FALSE])
    expect_lt(max(swap_ratios(rowSums(x^2), cross, picked$rows)), 1 + 1e-8)
    expect_gte(picked$value, pick_diverse(x, k, method = "greedy")$value)
  }
  # No row is too short to matter here, so the pass reads the table in place.
  unit <- x / sqrt(rowSums(x^2))
  for (k in c(8, 12)) {
    rows <- pick_diverse(x, k, kernel = "cosine")$rows
    expect_lt(max(swap_ratios(rep(1, 3000), unit %*% t(unit[rows, ]), rows)), 1 + 1e-8)
  }
  rows <- pick_diverse(x, 8, quotas = quota(group, exactly = 2))$rows
  ratios <- swap_ratios(rowSums(x^2), x %*% t(x[rows, ]), rows)
  expect_lt(max(ratios[outer(group, group[rows], "==")]), 1 + 1e-8)
})

test_that("a cycle of swaps escapes where single swaps are stuck", {
  # Each group has two axes. Greedy takes the first, and no group can change its axis alone.
  d <- 6
  x <- rbind(diag(2^-(1:d)), 0.9 * 2^-c(1, 1:(d - 1)) * diag(d)[c(d, 1:(d - 1)), ])
  quotas <- quota(c(1:d, 1:d), exactly = 1)
  no_restarts <- pick_control(effort = 0)
  expect_setequal(pick_diverse(x, d, quotas = quotas, control = no_restarts)$rows, d + 1:d)
  expect_identical(pick_diverse(x, d, quotas = quotas, method = "greedy")$rows, 1:d)
})

test_that("greedy is nonsingular under quotas that trap it, for features and kernels", {
  x <- rbind(c(9, 0), c(0, 1), c(1, 0))
  quotas <- quota(c("a", "a", "b"), exactly = 1)
  for (kernel in c("linear", "cosine", "rbf")) {
    if (kernel == "rbf") x[1, ] <- x[3, ]
    picked <- pick_diverse(x, 2, kernel = kernel, quotas = quotas, method = "greedy")
    expect_setequal(picked$rows, 2:3)
  }
})

test_that("more effort is never worse, and threads change nothing", {
  withr::local_seed(4)
  x <- matrix(runif(6000 * 4), 6000)
  run <- function(...) {
    withr::with_seed(1, pick_diverse(x, 25, kernel = "rbf", control = pick_control(...)))
  }
  values <- vapply(c(0, 0.3, 1, 4, 10), function(effort) run(effort = effort)$value, 0)
  expect_gte(min(diff(values)), -1e-10)
  expect_gt(values[[5]], values[[1]])
  expect_identical(run(threads = 1), run(threads = 2))
  hurried <- run(time_limit = 0)
  expect_identical(hurried$stopped, "time_limit")
  expect_length(unique(hurried$rows), 25)
})
