indicators <- function(group) outer(group, unique(group), "==") + 0

random_strata <- function(n) {
  block <- sample(4, n, TRUE)
  read_strata(data.frame(.block = block, .subblock = sample(3, n, TRUE)), rexp(2))
}

test_that("decorrelated rows have the information of generalized least squares", {
  withr::local_seed(1)
  for (trial in 1:10) {
    strata <- random_strata(25)
    x <- cbind(1, matrix(rnorm(75), 25))
    z <- lapply(strata$groups, indicators)
    inner <- diag(25) + strata$ratios[[2]] * tcrossprod(z[[2]])
    whole <- inner + strata$ratios[[1]] * tcrossprod(z[[1]])
    expect_equal(crossprod(decorrelate(x, strata)), crossprod(x, solve(whole, x)))
    strata$ratios[[1]] <- Inf
    both <- crossprod(cbind(x[, -1], z[[1]]), solve(inner, cbind(x[, -1], z[[1]])))
    expect_equal(solve(crossprod(decorrelate(x[, -1], strata))), solve(both)[1:3, 1:3])
    expect_equal(decorrelate(x, strata)[, 1], numeric(25))
  }
})

test_that("degrees of freedom are differences of ranks, for any layout", {
  withr::local_seed(2)
  for (trial in 1:30) {
    strata <- random_strata(sample(12:30, 1))
    n <- length(strata$groups[[1]])
    treatment <- combination_numbers(list(t = sample(sample(3:25, 1), n, TRUE)))
    x <- cbind(1, rnorm(n)[treatment], rnorm(n)[strata$groups[[sample(2, 1)]]])
    expected <- function(x) {
      ranks <- vapply(strata$groups, function(group) qr(cbind(indicators(group), x))$rank, 0)
      unname(diff(c(qr(x)$rank, ranks, n)))
    }
    expect_equal(error_strata(x, strata)$error_df, expected(x))
    expect_equal(pure_error_df(treatment, strata), expected(indicators(treatment)))
  }
})

test_that("a split-split plot has the strata and the power of aov() with Error()", {
  withr::local_seed(3)
  runs <- split_split_plot()
  power <- design_power(runs, ~ a * b * c, variance_ratio = c(2, 0.5), effect = 1.5)
  between <- paste("between", c("blocks", "subblocks"))
  expect_equal(power$stratum[1:4], c(between, "within subblocks", between[[2]]))
  expect_equal(power$error_df, c(4, 4, 8, 4, 8, 8, 8))
  expect_equal(power$power[1:3], f_power(24 * 0.75^2 / c(1 + 1 + 8, 1 + 1, 1), 1, c(4, 4, 8)))
  noise <- function(group, variance) {
    matrix(rnorm(nlevels(group) * 600, sd = sqrt(variance)), ncol = 600)[group, ]
  }
  y <- with(runs, 1.5 * ((a == 20) + (b == "y") + (c == 3)) + noise(.block, 2)) +
    noise(runs$.subblock, 0.5) + rnorm(24 * 600)
  strata <- suppressWarnings(summary(aov(y ~ a * b * c + Error(.block / .subblock), runs)))
  rates <- vapply(strata, function(tables) {
    mean(vapply(tables, function(table) table[["Pr(>F)"]][[1]], 0) < 0.05)
  }, 0)
  expect_rates(rates, power$power[1:3], 600)
})

test_that("subblocks may be numbered within blocks, and are random where they hold a factor", {
  runs <- split_split_plot()
  expected <- design_power(runs, variance_ratio = c(1, 1))
  expect_equal(design_power(transform(runs, .subblock = gl(2, 2))), expected)
  expect_equal(design_power(runs, ~ b + c), design_power(runs, ~ b + c, variance_ratio = c(Inf, 1)))
  expect_equal(design_power(runs, ~c)$error_df, 11)
})
