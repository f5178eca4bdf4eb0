test_that("diverse subsets take a smaller k, other scores, or a ridge", {
  x <- rbind(diag(3), c(1, 0, 0))
  gram <- tcrossprod(x)
  ridged <- gram + diag(0.01, 4)
  expect_volume(refused(pick_diverse(diag(3), 4), "Ask for at most 3")(k = 3), diag(3))

  retry <- refused(pick_diverse(x, 3, quality = c(1, 1, 0, 0)), "Lower `k`, or raise those")
  expect_identical(sort(retry(k = 2)$rows), 1:2)
  expect_identical(sort(retry(quality = c(1, 1, 0.1, 0.1))$rows), 1:3)
  expect_refusal(retry(k = 2, quality = c(NA, 1, 1, 0)), "omit")
  expect_identical(sort(retry(k = 2, quality = c(NA, 1, 1, 0), na_action = "omit")$rows), 2:3)

  retry <- refused(pick_diverse(x, 3, keep = c(1, 4)), "With a small `ridge`")
  expect_volume(retry(ridge = 0.01), ridged)
  twins <- quota(c(1, 2, 3, 1), at_least = c(`1` = 2))
  expect_refusal(retry(keep = NULL, quotas = twins), "With a small `ridge`")
  expect_volume(retry(keep = NULL, quotas = twins, ridge = 0.01), ridged)
  crossing <- list(twins, quota(c(1, 1, 2, 2), at_most = 2))
  expect_refusal(retry(keep = NULL, quotas = crossing), "With a small `ridge`")
  expect_volume(retry(keep = NULL, quotas = crossing, ridge = 0.01), ridged)

  twice <- rbind(x, x)
  no_third <- quota(rep(1:4, 2), at_most = c(`3` = 0))
  retry <- refused(pick_diverse(twice, 4, kernel = "linear", quotas = no_third), "small `ridge`")
  expect_false(any(retry(ridge = 0.01)$rows %in% c(3, 7)))

  retry <- refused(pick_diverse(x, 3, kernel = "rbf", bandwidth = 1e9), "smaller `bandwidth`")
  expect_volume(retry(bandwidth = 1), rbf_matrix(x, 1))
  expect_equal(retry(k = 1)$value, 0)
  expect_volume(retry(ridge = 0.01), rbf_matrix(x, 1e9) + diag(0.01, 4))
})

test_that("groups of rows take a smaller k, or a ridge", {
  x <- diag(3)[c(1, 1, 2, 2, 3, 3), ]
  pairs <- rep(1:3, each = 2)
  retry <- refused(pick_diverse(x, 4, kernel = "rbf", bandwidth = 1, group = pairs), "at most 3")
  expect_refusal(retry(k = 3), "With a small `ridge`")
  expect_volume(retry(k = 3, ridge = 0.01), rbf_matrix(x, 1) + diag(0.01, 6))
})

test_that("distances and sparse rows are taken as suggested", {
  line <- dist(c(0, 1, 5))
  retry <- refused(pick_diverse(line, 2, kernel = "precomputed"), "Leave `kernel` out")
  expect_identical(sort(retry(kernel = NULL)$rows), c(1L, 3L))
  skip_if_not_installed("Matrix")
  sparse <- Matrix::sparseMatrix(1:3, 1:3, x = c(NA, 1, 2))
  expect_identical(sort(refused(pick_diverse(sparse, 2), "omit")(na_action = "omit")$rows), 2:3)
})

test_that("a kernel can be one of similarities, and a draw can have more time or fewer rows", {
  retry <- refused(dpp(diag(2, 3), kernel = "marginal"), 'kernel = "precomputed"')
  expect_equal(unname(dpp_inclusion(retry(kernel = "precomputed"))), rep(2 / 3, 3))
  expect_refusal(dpp_regularized(diag(3), 1, c(2, 2, 1)), "also outside in row 2")
  expect_equal(unname(dpp_inclusion(dpp_regularized(diag(3), 1, pmin(c(2, 2, 1), 1)))), rep(1, 3))

  withr::local_seed(1)
  x <- matrix(rnorm(2200 * 8), 2200)
  process <- function(rows) dpp(x[rows, ], kernel = "rbf", bandwidth = 1)
  brief <- pick_control(time_limit = 1e-3)
  large <- process(1:2200)
  retry <- refused(
    dpp_inclusion(large, 5, control = pick_control(time_limit = 0.2)), "set a longer `time_limit`"
  )
  expect_equal(sum(retry(control = pick_control(time_limit = 600))), 5)
  expect_equal(sum(retry(object = process(1:8), control = pick_control(time_limit = 5))), 5)
  expect_volume(pick_diverse(x, 5, kernel = "rbf", bandwidth = 1), rbf_matrix(x, 1))

  retry <- refused(simulate(process(1:50), 1e5, k = 10, control = brief), "Raise `time_limit`")
  expect_equal(lengths(retry(nsim = 2, control = pick_control(time_limit = 600))), c(10, 10))
})
