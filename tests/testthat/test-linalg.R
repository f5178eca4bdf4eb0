test_that("products and factorizations match R's on every vector path and ragged shape", {
  set.seed(1)
  shapes <- list(
    c(1, 1, 1), c(13, 5, 3), c(61, 9, 6), c(97, 33, 6), c(5000, 50, 9), c(700, 270, 5)
  )
  on_each_vector_path(function() {
    for (shape in shapes) {
      a <- matrix(rnorm(shape[1] * shape[2]), shape[1])
      b <- matrix(rnorm(shape[2] * shape[3]), shape[2])
      got <- call_core(core_linalg, a, b)
      expect_equal(got$product, a %*% b)
      expect_equal(got$cross, crossprod(a, a %*% b))
      expect_equal(got$norms, rowSums((a %*% b)^2))
      expect_equal(got$leverage, rowSums(qr.Q(qr(a))^2))
      expect_equal(got$cholesky, t(chol(crossprod(a))))
      expect_equal(got$singular_values, svd(b)$d)
      expect_equal(got$back, drop(crossprod(a, a %*% b[, 1])))
    }
  })
})

test_that("the portable path can be forced", {
  withr::defer(core_limit_lanes(8))
  core_limit_lanes(2)
  expect_identical(core_vector_path(), "portable")
})

test_that("sums do not depend on the number of threads", {
  set.seed(2)
  a <- matrix(rnorm(2e5 * 7), ncol = 7)
  run <- function(threads) {
    call_core(core_linalg, a, diag(7), control = pick_control(threads = threads))
  }
  expect_identical(run(1), run(2))
})
