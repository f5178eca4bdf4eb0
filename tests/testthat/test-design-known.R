# Published optima and textbook results.

test_that("the largest determinants of plus-minus one matrices are found (OEIS A003433)", {
  largest <- c(48, 160, 576, 4096, 14336, 73728, 327680, 2985984)
  set.seed(1)
  for (order in 5:12) {
    x <- cbind(1, as.matrix(cube_grid(c(-1, 1), order - 1)))
    expect_equal(abs(det(x[pick_design(x, order)$rows, ])), largest[[order - 4]])
  }
})

test_that("D-optimal weights for a cubic sit at the roots of a Legendre derivative", {
  line <- data.frame(x = sort(c(seq(-1, 1, 0.01), c(-1, 1) / sqrt(5))))
  weights <- design_weights(line, model = ~ x + I(x^2) + I(x^3))
  expect_equal(as.data.frame(weights)$x, c(-1, -0.447214, 0.447214, 1), tolerance = 1e-6)
  expect_equal(as.data.frame(weights)$.weight, rep(1 / 4, 4), tolerance = 1e-6)
  expect_equal(weights$value^-4, 0.00512, tolerance = 1e-7)
})

test_that("D-optimal weights for a full quadratic are the published ones, on few rows", {
  square <- design_weights(cube_grid(-1:1, 2), model = quadratic_model(2))
  zeros <- rowSums(cube_grid(-1:1, 2) == 0)
  expect_equal(round(square$weights, 5), c(0.14579, 0.08016, 0.09619)[zeros + 1])
  for (factors in 2:4) {
    weights <- design_weights(cube_grid(-1:1, factors), model = quadratic_model(factors))
    published <- c(0.4745938, 0.4744782, 0.4885696)[[factors - 1]]
    expect_equal(1 / weights$value, published, tolerance = 1e-6)
    expect_gte(weights$efficiency, 1 - 1e-6)
    expect_equal(sum(weights$weights), 1)
  }
  # The information has 50 distinct moments on this grid.
  expect_lte(sum(weights$weights > 0), 50)
})

test_that("exact quadratic designs match enumeration and AlgDesign's best", {
  set.seed(2)
  for (k in 6:9) {
    design <- pick_design(cube_grid(-1:1, 2), k, quadratic_model(2), replace = TRUE)
    expect_equal(design$value^-6, c(256, 960, 2304, 5184)[[k - 5]])
  }
  grid <- cube_grid(-2:2, 3)
  expect_gte(1 / pick_design(grid, 15, quadratic_model(3))$value / 15, 3.675919 - 1e-6)
  expect_lte(15 * pick_design(grid, 15, quadratic_model(3), criterion = "I")$value, 8.096772 + 1e-6)
})

test_that("G-optimal weights are D-optimal, with a largest variance of d (Kiefer and Wolfowitz)", {
  grid <- cube_grid(seq(-1, 1, 0.5), 2)
  by_g <- design_weights(grid, model = quadratic_model(2), criterion = "G")
  by_d <- design_weights(grid, model = quadratic_model(2))
  expect_equal(by_g$value, 6, tolerance = 1e-6)
  expect_equal(by_g$weights, by_d$weights, tolerance = 1e-4)
  expect_gte(by_g$efficiency, 1 - 1e-6)
})

test_that("E-optimal polynomial weights sit at Chebyshev points (Pukelsheim and Studden)", {
  line <- data.frame(x = seq(-1, 1, 0.05))
  quadratic <- design_weights(line, model = ~ x + I(x^2), criterion = "E")
  expect_equal(as.data.frame(quadratic)$.weight, c(1, 3, 1) / 5, tolerance = 1e-3)
  expect_equal(quadratic$value, 5, tolerance = 1e-6)
  cubic <- design_weights(line, model = ~ x + I(x^2) + I(x^3), criterion = "E")
  expect_equal(as.data.frame(cubic)$x, c(-1, -0.5, 0.5, 1))
  expect_equal(cubic$value, 25, tolerance = 1e-6)
  expect_gte(cubic$efficiency, 1 - 1e-6)
})

test_that("the C-optimal weights for extrapolation are Hoel and Levine's", {
  line <- data.frame(x = seq(-1, 1, 0.02))
  weights <- design_weights(line, model = ~ x + I(x^2), criterion = "C", target = c(1, 2, 4))
  expect_equal(as.data.frame(weights)$.weight, c(1, 3, 3) / 7, tolerance = 1e-4)
  expect_equal(weights$value, 49, tolerance = 1e-6)
})

test_that("the logistic design puts half the runs where the response is 17.6% and 82.4%", {
  doses <- data.frame(dose = seq(-5, 5, 0.0025))
  design <- pick_design(
    doses, 10, ~dose,
    family = binomial, coefficients = c(1, 2), replace = TRUE
  )
  response <- plogis(1 + 2 * as.data.frame(design)$dose)
  expect_equal(response, rep(c(0.176, 0.824), each = 5), tolerance = 2e-3)
})

test_that("balanced incomplete block designs are found where they exist", {
  set.seed(3)
  for (plan in list(c(7, 7, 3), c(6, 10, 3), c(9, 12, 3), c(13, 13, 4), c(11, 11, 5))) {
    design <- pick_design(
      data.frame(treatment = factor(seq_len(plan[[1]]))), plan[[2]] * plan[[3]],
      blocks = rep(plan[[3]], plan[[2]])
    )
    meetings <- crossprod(table(design$data$.block, design$data$treatment))
    expect_length(unique(meetings[upper.tri(meetings)]), 1)
  }
})
