methods <- c("dpp", "dpp_uniform", "uniform", "predictive_length")
set.seed(1)
x <- cbind(1, matrix(rnorm(9 * 2), 9))

test_that("values are true, and certificates hold against the enumerated optimum", {
  set.seed(2)
  existing <- matrix(rnorm(3), 1)
  target <- c(0, 1, -1)
  value <- function(rows, criterion) {
    inverse <- solve(crossprod(rbind(x[rows, ], existing)) + diag(0.1, 3))
    switch(criterion,
      A = sum(diag(inverse)),
      C = drop(target %*% inverse %*% target),
      D = det(inverse)^(1 / 3),
      V = mean(rowSums(x %*% inverse * x))
    )
  }
  for (criterion in c("A", "C", "D", "V")) {
    best <- min(combn(2:9, 3, function(rows) value(c(1, rows), criterion)))
    for (method in methods) {
      design <- pick_design(
        x, 4,
        criterion = criterion, prior = 0.1, target = if (criterion == "C") target, keep = 1,
        existing = existing, method = method
      )
      expect_identical(c(design$rows[[1]], length(unique(design$rows))), c(1L, 4L))
      expect_equal(design$value, value(design$rows, criterion))
      expect_lte(design$efficiency, best / design$value + 1e-9)
    }
  }
  expect_output(print(design), "random draw")
})

test_that("each method draws from its stated law", {
  set.seed(3)
  control <- pick_control()
  problem <- design_problem(x, 4L, list(prior = 0.5), control)
  repeated <- function(draw) replicate(1500, sort(draw()), simplify = FALSE)
  expect_frequencies(
    dpp_picks(problem, 1:9, 4L, control, count = 1500L),
    enumerate_law(9, regularized_weight(x, diag(0.5, 3), rep(0.5, 9)), 4)
  )
  weights <- c(1, 1, 0.5, 0.5, 0.2, 0.2, 0.2, 0.2, 0.2)
  law_at <- function(t, k = NULL) {
    enumerate_law(9, regularized_weight(x, diag(0.5, 3), t * weights), k)
  }
  t <- uniroot(function(t) sum(law_inclusion(law_at(t))) - 4, c(0.01, 1))$root
  expect_frequencies(dpp_picks(problem, 1:9, 4L, control, weights, 1500L), law_at(t, 4))

  bare <- design_problem(x, 3L, list(), control)
  volume <- enumerate_law(9, function(set) det(x[set, ])^2 * prod(weights[set]), 3)
  expect_frequencies(dpp_picks(bare, 1:9, 3L, control, weights, 1500L), volume)

  problem$picks <- 1L
  lengths <- sqrt(rowSums(x^2))
  for (method in c("uniform", "predictive_length")) {
    law <- enumerate_law(9, function(row) if (method == "uniform") 1 else lengths[[row]], 1)
    expect_frequencies(repeated(function() independent_picks(problem, 1:9, method, control)), law)
  }
})

test_that("no method returns a singular design", {
  set.seed(4)
  rare <- cbind(1, matrix(rnorm(600), 200), diag(200)[, 1:6])
  for (method in methods) {
    for (k in c(10, 14)) expect_true(all(1:6 %in% pick_design(rare, k, method = method)$rows))
    expect_identical(pick_design(x, 9, method = method)$rows, 1:9)
    expect_identical(pick_design(x, 3, keep = 1:3, method = method)$rows, 1:3)
    expect_length(pick_design(x, 1, prior = 1e-4, method = method)$rows, 1)
    slope <- pick_design(x, 3, criterion = "C", target = x[2, ], method = method)
    expect_true(is.finite(slope$value))
  }
})

test_that("what the methods cannot honour is refused", {
  expect_refusal(pick_design(x, 4, method = "dpp", replace = TRUE), "replace = TRUE")
  expect_refusal(pick_design(x, 4, method = "uniform", criterion = "E"), "criterion")
  expect_refusal(
    pick_design(x, 4, method = "dpp", quotas = quota(rep(1:3, 3), at_most = 2)), "quotas"
  )
  expect_refusal(pick_design(x, 2, method = "dpp_uniform"), "too few runs")
})
