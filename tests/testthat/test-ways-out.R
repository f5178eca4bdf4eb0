# Each test provokes an error, follows what it suggests, and checks the result against base R.

d_of <- function(rows) det(crossprod(rows))^(-1 / ncol(rows))

test_that("dates as text can be converted, or kept as labels", {
  x <- data.frame(day = format(as.Date("2020-01-01") + 0:11))
  expect_refusal(pick_design(x, 2, ~day), "as.Date")
  expect_identical(pick_design(transform(x, day = as.Date(day)), 2, ~day)$rows, c(1L, 12L))
  expect_identical(pick_design(x, 12, ~ factor(day))$rows, 1:12)

  x$day <- as.Date(x$day)
  first <- data.frame(day = "2020-01-01")
  expect_refusal(pick_design(x, 1, ~day, existing = first), "Convert it to the same")
  first$day <- as.Date(first$day)
  expect_identical(pick_design(x, 1, ~day, existing = first)$rows, 12L)
})

test_that("64-bit integers that doubles cannot hold can be labels, or be shifted", {
  skip_if_not_installed("bit64")
  x <- data.frame(id = bit64::as.integer64("9007199254740992") + c(0L, 1L, 1L, 4L))
  expect_refusal(pick_design(x, 2, ~id), "subtract their minimum")
  shifted <- pick_design(data.frame(id = x$id - min(x$id)), 2, ~id)
  expect_equal(shifted$value, d_of(cbind(1, c(0, 4))))
  labelled <- pick_design(data.frame(id = as.character(x$id)), 3, ~ factor(id))
  expect_identical(sort(labelled$data$id), as.character(unique(x$id)))
})

test_that("a nonlinear model can be applied by row, lose rows, or have a coefficient fixed", {
  x <- data.frame(dose = 0:20)
  guess <- c(top = 1, half = 5)
  plain <- pick_design(x, 2, ~ top * dose / (half + dose), coefficients = guess)
  curve <- function(dose, top, half) {
    for (i in 1) share <- dose / (half + dose)
    top * share
  }
  expect_refusal(pick_design(x, 2, ~ curve(dose, top, half), coefficients = guess), "mapply")
  by_row <- pick_design(x, 2, ~ mapply(curve, dose, top, half), coefficients = guess)
  expect_equal(by_row[c("rows", "value")], plain[c("rows", "value")], tolerance = 1e-6)

  inverse <- ~ top + half / dose
  expect_refusal(pick_design(x, 2, inverse, coefficients = guess), "Leave such rows out")
  positive <- pick_design(x[-1, , drop = FALSE], 2, inverse, coefficients = guess)
  expect_equal(positive$value, d_of(cbind(1, 1 / c(1, 20))))

  twice <- ~ pmax(top * half, 0) * dose
  expect_refusal(pick_design(x, 2, twice, coefficients = guess), "Fix it in")
  expect_identical(pick_design(x, 1, ~ pmax(top * 5, 0) * dose, coefficients = guess[1])$rows, 21L)
  with_prior <- pick_design(x, 1, twice, coefficients = guess, prior = 1)
  expect_equal(with_prior$value, d_of(rbind(diag(2), 20 * c(5, 1))), tolerance = 1e-6)
})

test_that("distances become rows by cmdscale()", {
  expect_refusal(pick_design(dist(trees), 4), "cmdscale")
  expect_equal(
    pick_design(as.data.frame(cmdscale(dist(trees), 3)), 4)$value,
    min(combn(31, 4, function(rows) 1 / sqrt(abs(det(cbind(1, as.matrix(trees)[rows, ]))))))
  )
})

test_that("the limit on size can be raised, and a random method exchanged", {
  x <- data.frame(a = 1:200)
  within <- function(bytes) withr::with_options(list(detpick.max_bytes = bytes), pick_design(x, 2))
  expect_refusal(within(100), "detpick.max_bytes")
  expect_identical(within(1e6)$rows, c(1L, 200L))
  expect_refusal(pick_design(x, 4, replace = TRUE, method = "dpp"), 'method = "exchange"')
  repeated <- pick_design(x, 4, replace = TRUE, method = "exchange")
  expect_identical(repeated$rows, c(1L, 1L, 200L, 200L))
})

test_that("probabilities can be capped, and scores taken off a log scale", {
  x <- cbind(1, 1:5)
  p <- c(2, 0.5, 0.5, 0.5, 0.5)
  expect_refusal(dpp_regularized(x, 0, p), "pmin")
  expect_equal(dpp_inclusion(dpp_regularized(x, 0, pmin(p, 1)))[[1]], 1)

  score <- c(-1, 0, 2)
  expect_refusal(pick_diverse(diag(3), 2, quality = score), "exp.score")
  expect_equal(pick_diverse(diag(3), 2, quality = exp(score))$value, 2 * (0 + 2))
})

test_that("shards take crossing quotas as one on their combinations", {
  skip_if_not_installed("future.apply")
  x <- expand.grid(a = 1:5, site = c("p", "q"), year = c("y", "z"))
  parts <- shards(list(x[1:10, ], x[11:20, ]))
  margins <- list(quota(~site, exactly = 4), quota(~year, exactly = 4))
  expect_refusal(pick_design(parts, 8, ~a, quotas = margins), "site:year")
  design <- pick_design(parts, 8, ~a, quotas = quota(~ site:year, exactly = 2))
  expect_equal(design$value, d_of(cbind(1, rep(c(1, 5), 4))))
})

test_that("a function of one value serves other rows and regions through sapply()", {
  square <- function(value) {
    for (i in 1) value <- value^2
    value
  }
  best <- d_of(cbind(1, 0:1))
  region <- design_region(x = c(0, 1))
  expect_refusal(pick_design(region, 2, ~ square(x)), "sapply")
  expect_equal(pick_design(region, 2, ~ sapply(x, square), coded = FALSE)$value, best)

  x <- data.frame(x = 0:4 / 4)
  other <- data.frame(x = 2)
  expect_refusal(design_variance(pick_design(x, 2, ~ square(x)), other), "sapply")
  variance <- design_variance(pick_design(x, 2, ~ sapply(x, square)), other)
  expect_equal(as.vector(variance), 3^2 + 4^2)
})

test_that("a nonlinear design has standard errors, and nls() fits it", {
  guess <- c(top = 1, half = 5)
  design <- pick_design(data.frame(dose = 1:20), 4, ~ top * dose / (half + dose),
    coefficients = guess
  )
  expect_refusal(design_power(design), "nls")
  runs <- as.data.frame(design)
  runs$y <- runs$dose / (5 + runs$dose) + c(1, -1, 1, -1) * 1e-6
  fit <- nls(y ~ top * dose / (half + dose), runs, guess)
  expected <- sqrt(diag(summary(fit)$cov.unscaled))
  expect_equal(summary(design)$coefficients$std_error, unname(expected), tolerance = 1e-3)
})
