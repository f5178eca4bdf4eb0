set.seed(1)
x <- matrix(rnorm(7 * 4), 7)
q <- runif(7, 0.5, 1.5)

test_that("linear and cosine kernels follow their law", {
  set.seed(2)
  on_each_vector_path(function() expect_every_condition(dpp(x), minor_weight(tcrossprod(x))))
  cosine <- cov2cor(tcrossprod(x)) * tcrossprod(q)
  expect_every_condition(dpp(x, kernel = "cosine", quality = q), minor_weight(cosine))
})

test_that("dependent, wide and badly scaled features follow their law", {
  set.seed(3)
  dependent <- cbind(x, x[, 1] - x[, 2], 0)
  expect_every_condition(dpp(dependent), minor_weight(tcrossprod(dependent)))
  wide <- matrix(rnorm(7 * 12), 7) / 3
  expect_every_condition(dpp(wide, quality = q), minor_weight(tcrossprod(wide * q)))
  wide[7, ] <- wide[1, ]
  expect_law(dpp(wide), minor_weight(tcrossprod(wide)), 6)
  # At k = d the law is free of the columns' units, and of origins beside a constant.
  line <- cbind(1, x[, 1:3])
  expect_law(dpp(line %*% diag(10^c(-90, 0, 9, 200))), minor_weight(tcrossprod(line)), 4)
  expect_law(dpp(cbind(1, x[, 1:3] + 1e5)), minor_weight(tcrossprod(line)), 4)
})

test_that("proposals by length, by leverage and from formed rows follow the law", {
  set.seed(4)
  for (stretch in c(1, 40)) {
    tall <- matrix(rnorm(26 * 3), 26) %*% diag(c(1, 1, stretch)) * exp(rnorm(26) / 2)
    process <- dpp(tall)
    expect_identical(all(process$decomposition$basis$reach == 1), stretch > 1)
    for (limit in c(4e9, 100)) {
      withr::with_options(list(detpick.max_bytes = limit), {
        for (keep in list(NULL, 4L)) {
          draws <- draw_rows(process, 20000L, check_given(process, 2, keep, NULL), pick_control())
          expect_frequencies(draws, enumerate_law(26, minor_weight(tcrossprod(tall)), 2, keep))
        }
      })
    }
  }
})

test_that("RBF, precomputed and ridge kernels follow their law", {
  set.seed(5)
  kernel <- rbf_kernel(x, 2)
  expect_every_condition(dpp(x, kernel = "rbf", bandwidth = 2), minor_weight(kernel))
  expect_every_condition(
    dpp(kernel, kernel = "precomputed", quality = q, ridge = 0.2),
    minor_weight((kernel + diag(0.2, 7)) * tcrossprod(q))
  )
  ridged <- (tcrossprod(x[, 1:2]) + diag(0.3, 7)) * tcrossprod(q)
  expect_every_condition(dpp(x[, 1:2], quality = q, ridge = 0.3), minor_weight(ridged), 5)
})

test_that("marginal kernels follow their law, with eigenvalues of 0 and 1 too", {
  set.seed(6)
  vectors <- qr.Q(qr(matrix(rnorm(49), 7)))
  for (values in list(runif(7), c(1, 1, 0.6, 0.3, 0.1, 0, 0), rep(1:0, 3:4))) {
    kernel <- vectors %*% (values * t(vectors))
    expect_every_condition(dpp(kernel, kernel = "marginal"), marginal_weight(kernel))
  }
})

test_that("the Cholesky and spectral routes follow the law", {
  set.seed(7)
  process <- dpp(x, kernel = "rbf", bandwidth = 2, quality = q, ridge = 0.05)
  weight <- minor_weight((rbf_kernel(x, 2) + diag(0.05, 7)) * tcrossprod(q))
  for (case in list(list(), list(k = 3), list(k = 7), list(k = 4, keep = 2, drop = 5))) {
    given <- check_given(process, case[["k"]], case$keep, case$drop)
    law <- enumerate_law(7, weight, case[["k"]], case$keep, case$drop)
    expect_frequencies(draw_by("dense", process, given, 10000L), law)
    expect_frequencies(draw_by("spectral", process, given, 5000L), law)
  }
  process$decomposition <- NULL
  expect_every_condition(process, weight)
})

test_that("the intermediate route follows the law, however poor its landmarks", {
  set.seed(8)
  points <- matrix(runif(30 * 2), 30)
  quality <- exp(rnorm(30) / 3)
  kernel <- rbf_kernel(points, 0.5) * tcrossprod(quality)
  check <- function(n, k, shape, keep = NULL, drop = NULL, ridge = 0) {
    rows <- seq_len(n)
    process <- dpp(
      points[rows, ],
      kernel = "rbf", bandwidth = 0.5, quality = quality[rows], ridge = ridge
    )
    given <- check_given(process, k, keep, drop)
    draws <- draw_by("intermediate", process, given, 10000L, shape)
    weight <- minor_weight(kernel + diag(ridge * quality^2))
    expect_frequencies(draws, enumerate_law(n, weight, k, keep, drop))
  }
  check(8, 3, c(2, 4))
  check(8, 3, NULL)
  check(9, 4, c(3, 6), keep = 2, drop = 7, ridge = 0.1)
  # Pools of this size are mostly accepted, which takes the Bernoulli factory's walk.
  check(30, 2, c(3, 60), ridge = 0.2)
})

test_that("regularized DPPs follow their law, for any prior and for p of 0 and 1", {
  set.seed(9)
  z <- x[, 1:3]
  for (prior in list(diag(0.5, 3), tcrossprod(c(1, 2, 0)), matrix(0, 3, 3))) {
    for (p in list(runif(7), c(1, 0.5, 0.5, 0, 0.2, 0.9, 0.01))) {
      expect_every_condition(dpp_regularized(z, prior, p), regularized_weight(z, prior, p), 4)
    }
  }
  # The least and the greatest size, far from the expected one
  expect_law(dpp_regularized(z, 0, 0.99), regularized_weight(z, 0, rep(0.99, 7)), 3)
  expect_law(dpp_regularized(z, 1, 1e-6), regularized_weight(z, diag(3), rep(1e-6, 7)), 7)
  expect_law(dpp_regularized(z, 1e-6, 0.5), regularized_weight(z, diag(1e-6, 3), rep(0.5, 7)), 1)
})

test_that("a k-DPP's law does not change with the kernel's scale", {
  set.seed(10)
  kernel <- rbf_kernel(x, 2)
  for (scale in c(1e-12, 1e12)) {
    process <- dpp(kernel * scale, kernel = "precomputed")
    expect_law(process, minor_weight(kernel), 3)
    expect_law(dpp(x * sqrt(scale)), minor_weight(tcrossprod(x)), 3)
    for (route in c("dense", "intermediate")) {
      draws <- draw_by(route, process, check_given(process, 3, NULL, NULL), 4000L)
      expect_frequencies(draws, enumerate_law(7, minor_weight(kernel), 3))
    }
  }
})

test_that("round-off never adds to the rank of a small kernel", {
  set.seed(11)
  for (case in 1:300) {
    x <- matrix(sample(-1:2, 6 * 4, TRUE), 6)
    expect_identical(known_rank(dpp(tcrossprod(x), kernel = "precomputed")), qr(x)$rank)
  }
})

test_that("random processes under random conditions have the enumerated probabilities", {
  set.seed(12)
  for (case in 1:60) {
    z <- matrix(rnorm(6 * sample(2:8, 1)), 6)
    quality <- exp(rnorm(6) * sample(c(0, 1, 3), 1))
    ridge <- sample(c(0, 0.1), 1)
    kind <- sample(c("linear", "cosine", "rbf"), 1)
    process <- dpp(z, kernel = kind, quality = quality, ridge = ridge)
    similarity <- switch(kind,
      linear = tcrossprod(z),
      cosine = cov2cor(tcrossprod(z)),
      rbf = rbf_kernel(z, process$bandwidth)
    )
    if (kind == "rbf" && case %% 2 == 0) process["decomposition"] <- list(NULL)
    rank <- qr(similarity + diag(ridge, 6))$rank
    weight <- function(set) {
      minor_weight(similarity + diag(ridge, 6))(set) * prod(quality[set]^2) * (length(set) <= rank)
    }
    rows <- sample(6, 2)
    k <- if (runif(1) < 0.7) sample(min(rank, 5), 1)
    keep <- if (runif(1) < 0.5) rows[[1]]
    drop <- if (runif(1) < 0.5) rows[[2]]
    law <- enumerate_law(6, weight, k, keep, drop)
    expect_equal(dpp_inclusion(process, k, keep, drop), law_inclusion(law), tolerance = 1e-6)
    expect_equal(exp(dpp_log_prob(process, law$sets, k, keep, drop)), law$prob, tolerance = 1e-6)
  }
})
