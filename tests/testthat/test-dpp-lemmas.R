# Lemmas 7 to 10 of the supplement to Derezinski, Liang and Mahoney (2020), on the package's own
# probabilities of all 64 subsets.
set.seed(1)
x <- matrix(rnorm(6 * 2), 6)
sets <- enumerate_law(6, length)$sets
cases <- list(
  list(prior = diag(c(0.5, 2)), p = runif(6)),
  list(prior = tcrossprod(c(1, -1)), p = c(1, 0, runif(4))),
  list(prior = matrix(0, 2, 2), p = runif(6))
)
cases <- lapply(cases, function(case) {
  case$process <- dpp_regularized(x, case$prior, case$p)
  case$prob <- exp(dpp_log_prob(case$process, sets))
  case$z <- case$prior + crossprod(x * sqrt(case$p))
  case$k <- (x * sqrt(case$p)) %*% solve(case$z, t(x * sqrt(case$p)))
  case
})
containing <- function(prob) {
  vapply(sets, function(inner) sum(prob[vapply(sets, function(set) all(inner %in% set), NA)]), 0)
}
union_kernel <- function(k, p) diag(p) + k * tcrossprod(sqrt(1 - p))

test_that("Lemma 7: a regularized DPP has a marginal kernel", {
  for (case in cases) {
    kernel <- union_kernel(case$k, case$p)
    expect_equal(containing(case$prob), vapply(sets, minor_weight(kernel), 0))
    expect_equal(exp(dpp_log_prob(dpp(kernel, kernel = "marginal"), sets)), case$prob)
  }
})

test_that("Lemma 8: the union of a DPP and independent picks is a DPP", {
  code <- vapply(sets, function(set) sum(2^(set - 1)), 0)
  for (case in cases) {
    prob <- function(kernel) exp(dpp_log_prob(dpp(kernel, kernel = "marginal"), sets))
    pairs <- outer(prob(case$k), prob(diag(case$p)))
    union <- rowsum(c(pairs), c(outer(code, code, bitwOr)))[code + 1]
    expect_equal(union, prob(union_kernel(case$k, case$p)))
  }
})

test_that("Lemma 9: the expected size is at most the effective dimension plus sum(p)", {
  for (case in cases) {
    size <- sum(case$prob * lengths(sets))
    dimension <- effective_dimension(x * sqrt(case$p), case$prior)
    expect_equal(sum(dpp_inclusion(case$process)), size)
    expect_equal(dimension, sum(diag(case$k)))
    expect_lte(size, dimension + sum(case$p))
  }
})

test_that("Lemma 10: the expected inverse information is at most the inverse of Z", {
  for (case in cases) {
    possible <- case$prob > 0
    inverses <- lapply(sets[possible], function(set) {
      solve(crossprod(x[set, , drop = FALSE]) + case$prior)
    })
    gap <- solve(case$z) - Reduce(`+`, Map(`*`, inverses, case$prob[possible]))
    expect_gte(min(eigen(gap)$values), -1e-10)
    expect_lte(sum(vapply(inverses, det, 0) * case$prob[possible]), 1 / det(case$z) + 1e-10)
    if (det(case$prior) > 0) expect_equal(gap, matrix(0, 2, 2))
  }
})

test_that("effective dimensions match their formulas", {
  sigma <- crossprod(x)
  prior <- cases[[1]]$prior
  formula <- function(k) sum(diag(sigma %*% solve(6 / k * prior + sigma)))
  expect_equal(effective_dimension(x, prior), formula(6))
  expect_equal(effective_dimension(x, prior, k = c(1, 2.5)), c(formula(1), formula(2.5)))
  expect_equal(effective_dimension(cbind(x, x[, 1], 0), 0), 2)
  units <- c(1e-9, 1e9)
  expect_equal(effective_dimension(x %*% diag(units), diag(prior) * units^2), formula(6))
  expect_equal(effective_dimension(trees, NULL, model = ~ Girth + Height), 3)
  expect_equal(effective_dimension(t(x), 1), sum(1 - 1 / (1 + svd(x)$d^2)))
  # The supplement's approximately low-rank example: "about 55".
  spiked <- diag(sqrt(0.99 * 10 * (1:100 <= 10) + 0.01))
  expect_equal(effective_dimension(spiked, 0.01), 45 + 10 * 9.91 / 9.92)
  expect_refusal(effective_dimension(x, 1, k = 0), "positive numbers")
})

test_that("a coreset or shards have the effective dimension of all their rows", {
  model <- ~ Wind + Ozone + factor(Month)
  dimension <- function(x, ...) effective_dimension(x, 3, k = c(5, 50), ...)
  whole <- dimension(airquality, model, na_action = "omit")
  months <- shards(split(airquality, airquality$Month))
  expect_equal(dimension(months, model, na_action = "omit"), whole)
  expect_equal(dimension(coreset(airquality, 8, model, na_action = "omit")), whole)
  expect_refusal(dimension(coreset(trees, 4), ~Girth), "not built for this `model`")
  expect_refusal(dimension(coreset(trees, 2, purpose = "diverse")), "purpose")
})
