# Each design must come within 0.2% of the best that is published.

test_that("small quadratic designs reach Borkowski's (2003)", {
  set.seed(1)
  for (case in list(c(6, 42.3123), c(7, 45.0294), c(8, 45.6158))) {
    design <- pick_design(cube(2), case[[1]], quadratic(2))
    expect_equal(100 / (case[[1]] * design$value), case[[2]], tolerance = 0.002)
  }
  for (case in list(c(10, 26.8743), c(14, 31.0559))) {
    values <- replicate(8, pick_design(cube(3), case[[1]], quadratic(3), criterion = "A")$value)
    expect_gte(1000 / (case[[1]] * max(values)), 0.998 * case[[2]])
  }
})

test_that("a split plot reaches the best I value of multiDoE", {
  set.seed(1)
  design <- pick_design(cube(6), 48, quadratic(6),
    criterion = "I", blocks = rep(4, 12), hard_to_change = c("x1", "x2", "x3")
  )
  expect_lte(design$value, 1.002 * 0.82284)
  runs <- as.data.frame(design)
  expect_equal(nrow(unique(runs[c("x1", "x2", "x3", ".block")])), 12)
  rows <- model.matrix(quadratic(6), runs[1:6])
  covariance <- solve(crossprod(rows, solve(diag(48) + diag(12) %x% matrix(1, 4, 4), rows)))
  # Two points of weight 5/18 and the center give the means over a range exactly, to degree five.
  nodes <- setNames(expand.grid(rep(list(c(-1, 0, 1) * sqrt(0.6)), 6)), names(runs)[1:6])
  weights <- apply(ifelse(nodes == 0, 8, 5) / 18, 1, prod)
  points <- model.matrix(quadratic(6), nodes)
  expect_equal(design$value, sum(weights * rowSums(points %*% covariance * points)))
})

test_that("a split-split plot reaches the published determinant", {
  set.seed(1)
  design <- pick_design(cube(6), 32, ~ .^2,
    blocks = list(rep(4, 8), rep(2, 16)), hard_to_change = list(c("x1", "x2"), "x3")
  )
  runs <- as.data.frame(design)
  expect_equal(nrow(unique(runs[c("x1", "x2", ".block")])), 8)
  expect_equal(nrow(unique(runs[c("x3", ".subblock")])), 16)
  rows <- model.matrix(~ .^2, runs[1:6])
  same <- function(group) outer(group, group, "==")
  covariance <- diag(32) + same(runs$.block) + same(runs$.subblock)
  expect_equal(design$value, det(crossprod(rows, solve(covariance, rows)))^(-1 / 22))
  expect_lte(design$value, 1.002 * 4.80132e26^(-1 / 22))
})
