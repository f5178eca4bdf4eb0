# Beyond enumeration, draws are held against inclusion probabilities from base R's eigen().
true_inclusion <- function(kernel, k) {
  parts <- eigen(kernel, symmetric = TRUE)
  odds <- pmax(parts$values, 0) / parts$values[[k]]
  polynomial <- function(odds, degree) {
    include <- function(e, odd) e + c(0, e[-length(e)]) * odd
    Reduce(include, odds, c(1, numeric(degree)))[[degree + 1]]
  }
  chance <- vapply(seq_along(odds), function(j) odds[[j]] * polynomial(odds[-j], k - 1), 0)
  drop(parts$vectors^2 %*% chance) / polynomial(odds, k)
}

# Rows repel, so counts vary less than independent ones, for which this statistic is about one.
expect_inclusion <- function(draws, chance) {
  counts <- tabulate(unlist(draws), length(chance))
  variance <- length(draws) * chance * (1 - chance)
  testthat::expect_lt(mean((counts - length(draws) * chance)^2 / (variance + 1e-3)), 1.4)
}

test_that("all routes agree with the spectrum on a kernel of 260 rows", {
  set.seed(1)
  x <- matrix(rnorm(260 * 4), 260)
  kernel <- rbf_kernel(x, 1.5)
  process <- dpp(x, kernel = "rbf", bandwidth = 1.5)
  chance <- true_inclusion(kernel, 12)
  expect_equal(dpp_inclusion(process, 12), chance)
  given <- check_given(process, 12, NULL, NULL)
  for (route in c("dense", "intermediate")) {
    expect_inclusion(draw_by(route, process, given, 600L), chance)
  }
  marginal <- diag(kernel %*% solve(kernel + diag(260)))
  expect_equal(dpp_inclusion(process), marginal)
  expect_equal(dpp_inclusion(dpp(kernel * 1e-14, kernel = "precomputed")) * 1e14, rep(1, 260))
  expect_inclusion(simulate(process, 600), marginal)
  expect_equal(
    dpp_log_prob(process, 1:9),
    c(determinant(kernel[1:9, 1:9])$modulus - determinant(kernel + diag(260))$modulus)
  )
})

test_that("the k-DPP works at k = 150, at any scale", {
  set.seed(2)
  x <- matrix(rnorm(240 * 200), 240)
  chance <- true_inclusion(tcrossprod(x), 150)
  for (scale in c(1e-12, 1, 1e12)) {
    stored <- dpp(tcrossprod(x) * scale, kernel = "precomputed")
    for (process in list(dpp(x * sqrt(scale)), stored)) {
      expect_equal(dpp_inclusion(process, 150), chance)
      expect_inclusion(simulate(process, 40, k = 150), chance)
    }
  }
  given <- check_given(stored, 150, NULL, NULL)
  expect_inclusion(draw_by("dense", stored, given, 5L), chance)
})

test_that("a kernel of low rank is found to be so, and a ridge lifts the limit", {
  x <- seq(0, 1, length.out = 150)
  process <- dpp(exp(-outer(x, x, "-")^2 / 0.1), kernel = "precomputed")
  expect_length(dpp_sample(process, 8), 8)
  expect_refusal(dpp_sample(process, 60), "rank is 18.*ridge")

  set.seed(3)
  x <- matrix(runif(250))
  for (ridge in c(0, 1e-3)) {
    process <- dpp(x, kernel = "rbf", bandwidth = 0.3, ridge = ridge)
    k <- if (ridge > 0) 30 else 5
    chance <- true_inclusion(rbf_kernel(x, 0.3) + diag(ridge, 250), k)
    expect_equal(dpp_inclusion(process, k), chance, tolerance = 1e-6)
  }
  expect_refusal(dpp_sample(dpp(runif(30000), kernel = "rbf"), 100), "numerical rank is")
})

test_that("a kernel that does not fit is sampled at a fixed size, and the rest is refused", {
  set.seed(4)
  withr::local_options(detpick.max_bytes = 1e7)
  process <- dpp(matrix(runif(20000 * 5), ncol = 5), kernel = "rbf", bandwidth = 0.3)
  rows <- dpp_sample(process, 20, keep = 7, drop = 8:10000)
  expect_identical(c(length(unique(rows)), sum(rows %in% 7:10000), rows[rows == 7]), c(20L, 1L, 7L))
  expect_refusal(dpp_sample(process), "Without k.*max_bytes")
  expect_refusal(dpp_inclusion(process, 20), "eigenvalues.*max_bytes")
  expect_refusal(dpp_log_prob(process, 1:20, 20), "eigenvalues.*max_bytes")
})

test_that("isolated rows that the landmarks miss are still drawn", {
  set.seed(5)
  x <- rbind(matrix(runif(2 * 20000), ncol = 2), cbind(10 * 1:3, -9))
  process <- dpp(x, kernel = "rbf", bandwidth = 0.7)
  draws <- draw_by("intermediate", process, check_given(process, 16, NULL, NULL), 100L)
  share <- mean(tabulate(unlist(draws))[20001:20003]) / 100
  expect_equal(share, mean(dpp_inclusion(process, 16)[20001:20003]), tolerance = 0.3)
})

test_that("a seed fixes the draws, whatever the number of threads", {
  set.seed(6)
  x <- matrix(rnorm(12000 * 20), ncol = 20)
  draws <- function(threads) {
    withr::local_options(detpick.threads = threads)
    processes <- list(
      dpp(x), dpp_regularized(x, 1, 0.001), dpp(x[, 1:4], kernel = "rbf"),
      dpp(x[1:400, ], kernel = "rbf")
    )
    lapply(processes, simulate, 5, seed = 1, k = 15)
  }
  expect_identical(draws(1), draws(2))
})

test_that("a large marginal kernel keeps its law, with or without an eigenvalue of one", {
  set.seed(7)
  vectors <- qr.Q(qr(matrix(rnorm(510 * 150), 510)))
  for (top in c(0.9, 1)) {
    kernel <- vectors %*% (c(top, runif(149, 0, 0.5)) * t(vectors))
    process <- dpp(kernel, kernel = "marginal")
    expect_identical(is.null(process$decomposition), top < 1)
    expect_equal(dpp_inclusion(process), diag(kernel))
    expect_inclusion(simulate(process, 200), diag(kernel))
    expect_equal(dpp_log_prob(process, 1:30), log(marginal_weight(kernel)(1:30)))
    expect_equal(
      dpp_inclusion(process, drop = 1)[-1], (diag(kernel) + kernel[, 1]^2 / (1 - kernel[1, 1]))[-1]
    )
    expect_refusal(dpp_sample(process, 151), "rank is 150")
    expect_output(print(process), "marginal")
  }
  expect_refusal(dpp(1.01 * kernel, kernel = "marginal"), "largest of `x` is 1.01")
})
