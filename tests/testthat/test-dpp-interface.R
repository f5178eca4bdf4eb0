test_that("bad kernels and probabilities are refused with their cause", {
  bad <- matrix(c(1, .95, .1, .95, 1, .95, .1, .95, 1), 3)
  for (kernel in c("precomputed", "marginal")) {
    expect_refusal(dpp(bad, kernel = kernel), "smallest eigenvalue is -0.294")
  }
  expect_refusal(dpp(diag(2, 3), kernel = "marginal"), "largest of `x` is 2")
  expect_refusal(dpp(diag(3), kernel = "marginal", ridge = 1), "do not apply")
  expect_refusal(dpp(trees, kernel = "precomputed"), "square")
  expect_refusal(dpp(trees, kernal = "rbf"), "Did you mean `kernel`")
  expect_refusal(dpp(airquality), "Ozone.*rows 5, 10")
  expect_refusal(dpp_regularized(trees, 1, c(rep(0.5, 30), 1.2)), "is 1.2 in row 31")
  expect_refusal(dpp_regularized(trees, 1, -0.1), "between 0 and 1")
  expect_refusal(dpp_regularized(trees, 1, NA_real_), "between 0 and 1")
  expect_refusal(dpp_regularized(trees, -1, 0.5), "not positive semidefinite")
  expect_refusal(dpp_regularized(transform(trees, twice = 2 * Girth), 0, 0.5), "column twice")
  expect_refusal(dpp_sample(trees), "must come from")
})

test_that("conditions of probability zero are refused", {
  x <- rbind(c(1, 0, 0), c(2, 0, 0), c(0, 1, 0), c(0, 1, 1), 0)
  kernel <- tcrossprod(x)
  lazy <- dpp(kernel, kernel = "precomputed")
  lazy$decomposition <- NULL
  projection <- dpp(tcrossprod(qr.Q(qr(x))), kernel = "marginal")
  for (process in list(dpp(x), dpp(kernel, kernel = "precomputed"), lazy, projection)) {
    expect_refusal(dpp_sample(process, 4), "rank is 3")
    expect_refusal(dpp_sample(process, keep = 1:2), "probability zero")
    expect_refusal(dpp_sample(process, 2, keep = 1:2), "probability zero")
    expect_refusal(dpp_inclusion(process, keep = 5), "probability zero")
    expect_refusal(dpp_sample(process, 3, drop = 4), "probability zero")
    expect_refusal(dpp_sample(process, keep = 1, drop = 1), "in both")
    expect_refusal(dpp_sample(process, 1, keep = 2:3), "has 2 rows")
    expect_identical(dpp_log_prob(process, list(1:2, 5, 1:4)), rep(-Inf, 3))
  }
  expect_refusal(dpp_sample(projection, 2), "at least 3")
  expect_refusal(dpp_sample(dpp(x), 6), "only 5 rows")
  regularized <- dpp_regularized(x, 0, c(1, 0.5, 0.5, 0.5, 0))
  expect_refusal(dpp_sample(regularized, keep = 5), "in no draw")
  expect_refusal(dpp_sample(regularized, drop = 1), "in every draw")
  expect_refusal(dpp_sample(regularized, drop = 4), "do not determine")
  expect_refusal(dpp_sample(regularized, 2), "3 to 4 rows")
})

test_that("empty and full draws work", {
  for (kernel in c("linear", "cosine", "precomputed", "marginal")) {
    nothing <- dpp(matrix(0, 3, 3), kernel = kernel)
    expect_identical(dpp_sample(nothing), integer())
    expect_identical(dpp_inclusion(nothing), numeric(3))
    expect_identical(dpp_log_prob(nothing, integer()), 0)
  }
  set.seed(1)
  processes <- list(
    dpp(trees), dpp(trees, ridge = 1), dpp(trees, kernel = "rbf"), dpp_regularized(trees, 1, 0.2),
    dpp(matrix(rnorm(900), 300), kernel = "rbf")
  )
  for (process in processes) {
    expect_identical(dpp_sample(process, 0), integer())
    expect_identical(dpp_sample(process, 2, keep = c(9, 4)), c(4L, 9L))
    expect_identical(dpp_sample(process, drop = seq_len(process$n)), integer())
  }
  expect_identical(dpp_sample(dpp(5), 1), 1L)
  expect_identical(dpp_sample(dpp_regularized(trees, 0, 1)), 1:31)
  expect_identical(dpp_sample(dpp_regularized(trees, 1, 0)), integer())
})

test_that("a data frame's law is free of units and reference levels", {
  other <- transform(iris, Sepal.Length = 1e6 + 25.4 * Sepal.Length)
  other$Species <- relevel(other$Species, "virginica")
  for (kernel in c("linear", "cosine", "rbf")) {
    expect_equal(
      dpp_inclusion(dpp(other, kernel = kernel), 4), dpp_inclusion(dpp(iris, kernel = kernel), 4)
    )
  }
  expect_equal(dpp_inclusion(dpp(trees), 2), dpp_inclusion(dpp(scale(trees)), 2))
  expect_equal(dpp_inclusion(dpp(cbind(trees, flat = 0.1)), 3), dpp_inclusion(dpp(trees), 3))
})

test_that("omitted rows are never drawn, and positions refer to the input", {
  complete <- which(complete.cases(airquality))
  pairs <- list(
    list(dpp(airquality, na_action = "omit"), dpp(airquality[complete, ])),
    list(
      dpp_regularized(airquality, 1, 0.1, na_action = "omit"),
      dpp_regularized(airquality[complete, ], 1, 0.1)
    )
  )
  for (pair in pairs) {
    expect_identical(
      simulate(pair[[1]], 1, 1, k = 5, keep = 7, drop = 4:6)[[1]],
      complete[simulate(pair[[2]], 1, 1, k = 5, keep = 5, drop = 4)[[1]]]
    )
    padded <- replace(numeric(153), complete, dpp_inclusion(pair[[2]]))
    expect_equal(dpp_inclusion(pair[[1]]), padded)
    expect_identical(dpp_log_prob(pair[[1]], 5), -Inf)
    expect_output(print(pair[[1]]), "42 rows with missing values")
  }
})

test_that("results print, tidy, plot and survive being saved", {
  set.seed(2)
  processes <- list(
    dpp(iris), dpp(faithful, kernel = "rbf"), dpp(cor(mtcars), kernel = "precomputed"),
    dpp_regularized(trees, 1, 0.1), dpp(1:9, ridge = 1)
  )
  withr::local_pdf(NULL)
  for (process in processes) {
    before <- .Random.seed
    draws <- simulate(process, 7, seed = 3, k = 4)
    expect_identical(.Random.seed, before)
    expect_identical(simulate(unserialize(serialize(process, NULL)), 7, seed = 3, k = 4), draws)
    long <- data.frame(.draw = rep(1:7, each = 4), .row = unlist(draws))
    expect_identical(as.data.frame(draws), long)
    expect_output(print(draws), "7 exact draws of 4")
    expect_output(print(process), "every draw is exact")
    expect_output(print(summary(process, k = 4)), "fixed at 4")
    expect_equal(sum(tidy(process)$.inclusion), glance(process)$expected_size)
    expect_length(plot(process, k = 4, main = "Mine"), 4)
  }
  expect_equal(sum(augment(processes[[1]], iris, k = 2)$.inclusion), 2)
})
