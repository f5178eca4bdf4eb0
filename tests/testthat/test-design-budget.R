test_that("a budget holds the known optimum of each size", {
  withr::local_seed(2)
  grid <- expand.grid(a = -1:1, b = -1:1)
  budget <- design_budget(grid, c(9, 6:8), ~ a * b + I(a^2) + I(b^2), replace = TRUE)
  expect_equal(budget$k, 6:9)
  expect_equal(budget$value^-6, c(256, 960, 2304, 5184))
  expect_equal(budget$per_run, budget$efficiency / max(budget$efficiency), tolerance = 1e-3)
  powered <- design_budget(data.frame(g = c("a", "b")), c(2, 10), replace = TRUE, effect = 1)
  expect_equal(powered$power, c(NA, power.t.test(5, 1, strict = TRUE)$power), tolerance = 1e-7)
  blocked <- design_budget(grid, 7:8, block_size = 3)
  expect_equal(blocked$value[[2]], pick_design(grid, 8, blocks = c(3, 3, 2))$value)
})

test_that("a size without a design leaves a gap, and the others their figures", {
  withr::local_seed(1)
  grid <- expand.grid(a = -1:1, b = -1:1)
  expect_warning(
    budget <- design_budget(grid, c(2, 4, 9, 10), ~ a * b, effect = 2), "no design with .* 2, 10",
    class = "detpick_impossible_size"
  )
  expect_equal(budget$value, c(NA, 1 / 4, (9 * 6 * 6 * 4)^(-1 / 4), NA))
  expect_equal(budget$per_run[[2]], 1)
  expect_equal(budget$weakest, c(NA, NA, "a:b", NA))
  expect_equal(budget$power[[3]], f_power(4, 1, 5))
})

test_that("the time limit is shared, so that every size still gets a design", {
  grid <- expand.grid(a = -2:2, b = -2:2, c = -2:2)
  control <- pick_control(effort = 1e4, time_limit = 0.2)
  model <- ~ poly(a, b, c, degree = 2)
  expect_message(budget <- design_budget(grid, 11:13, model, control = control), "time limit")
  expect_equal(is.finite(budget$value) & budget$value >= budget$bound, rep(TRUE, 3))
})

test_that("a budget of money shows what each size costs, and which it cannot pay for", {
  withr::local_seed(1)
  x <- data.frame(dose = 0:4, price = c(1, 1, 1, 1, 3))
  expect_warning(
    budget <- design_budget(x, c(2, 4, 7), ~dose, replace = TRUE, cost = ~price, budget = 6),
    class = "detpick_impossible_size"
  )
  expect_equal(budget$cost, c(4, 6, NA))
  expect_equal(budget$value^-2, c(16, 4 * 25 - 7^2, NA))
})

test_that("two block sizes give subplots within whole plots", {
  expect_equal(block_sizes(11, c(4, 2)), list(c(4, 4, 3), c(2, 2, 2, 2, 2, 1)))
})
