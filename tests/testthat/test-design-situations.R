# Situations that trouble users of other design software.

test_that("rare rows that the model needs are always found", {
  for (seed in 1:10) {
    set.seed(seed)
    x <- cbind(1, matrix(rnorm(600), 200), diag(200)[, 1:6])
    expect_true(all(1:6 %in% pick_design(x, 10)$rows))
  }
  data <- data.frame(level = c(rep("common", 2e4), paste0("rare", 1:30)), x = rnorm(20030))
  expect_true(all(20001:20030 %in% pick_design(data, 33)$rows))
})

test_that("an aliased term is named, unless a prior or the target makes it harmless", {
  grid <- expand.grid(temp = c(20, 40), time = 1:3)
  model <- ~ temp + I(temp^2) + time
  expect_refusal(pick_design(grid, 3, model), "I\\(temp\\^2\\) is aliased with .*temp")
  expect_length(pick_design(grid, 4, model, prior = 1)$rows, 4)
  expect_equal(pick_design(grid, 2, model, criterion = "C", target = c(time = 1))$value, 1 / 2)
  expect_refusal(
    pick_design(grid, 5, model, criterion = "C", target = c(temp = 1)), "not estimable"
  )
  expect_refusal(pick_design(cbind(a = 1:5, b = 0), 3), "b is zero")
})

test_that("a term that loses only some columns drops them with a warning", {
  grid <- expand.grid(a = factor(1:3), b = factor(1:3))[-9, ]
  expect_warning(design <- pick_design(grid, 8, ~ a * b), "a3:b3", class = "detpick_warning")
  expect_equal(design$value, det(crossprod(model.matrix(~ a * b, grid)[, -9]))^(-1 / 8))
})

test_that("repeats are made when allowed, and recommended when not", {
  doses <- data.frame(dose = seq(0, 8, 0.5))
  model <- ~ dose + I(dose^2)
  design <- pick_design(doses, 12, model, replace = TRUE)
  expect_equal(as.data.frame(design)$dose, rep(c(0, 4, 8), each = 4))
  expect_output(print(design), "Repeats +allowed")
  expect_output(print(design), "it is optimal")
  distinct <- pick_design(doses, 12, model)
  expect_output(print(distinct), "not allowed; replace = TRUE would be at least [0-9]+% better")
  expect_lte(distinct$gain_from_repeats, distinct$value / design$value - 1 + 1e-9)
})

test_that("equal blocks hold distinct runs, optimized together", {
  set.seed(1)
  grid <- expand.grid(a = factor(1:3), b = factor(1:2), c = factor(1:2))
  design <- pick_design(grid, 24, blocks = rep(6, 4))
  runs <- as.data.frame(design)
  expect_equal(as.vector(table(runs$.block)), rep(6, 4))
  expect_false(anyDuplicated(runs[c(".row", ".block")]) > 0)
  expect_gt(design$efficiency, 0.99999)
})

test_that("earlier runs off the grid count in the criterion", {
  grid <- cube_grid(-1:1, 2)
  old <- data.frame(b = c(0.3, -0.8, 0.5), a = c(-0.9, 0.2, 0.7), y = NA)
  design <- pick_design(grid, 5, quadratic_model(2), existing = old)
  fixed <- crossprod(model.matrix(quadratic_model(2), old))
  x <- model.matrix(quadratic_model(2), grid)
  expect_equal(design$value, best_by_enumeration(x, 5, "D", fixed))
})

test_that("with banned combinations, D and I do not depend on the contrasts", {
  set.seed(2)
  grid <- expand.grid(a = factor(1:8), b = factor(1:8), c = factor(1:6), d = factor(1:2))
  grid <- grid[!(grid$a == 1 & grid$b == 2 & grid$c %in% 1:3) & runif(768) < 0.95, ]
  for (criterion in c("D", "I")) {
    quick <- pick_control(effort = 0)
    design <- pick_design(grid, 600, ~ .^2, criterion = criterion, control = quick)
    recoded <- score_design(design, grid, coded = TRUE, criterion = criterion, replace = FALSE)
    expect_equal(recoded$efficiency, design$efficiency, tolerance = 1e-3)
  }
})

test_that("a grid of 390,625 rows gives a nearly orthogonal design", {
  skip_on_cran()
  set.seed(3)
  expect_gte(pick_design(cube_grid(factor(1:5), 8), 400)$efficiency, 0.9995)
})

test_that("the diamonds example reaches its efficiency", {
  skip_if_not_installed("ggplot2")
  set.seed(4)
  design <- pick_design(ggplot2::diamonds, 60, ~ log(carat) + cut + color + clarity + depth + table)
  expect_gte(design$efficiency, 0.985)
  expect_lte(length(capture.output(print(design))), 24)
})

test_that("a seed fixes the rows at any number of threads, and more effort never hurts", {
  set.seed(5)
  x <- cbind(1, matrix(rnorm(3e4 * 7), ncol = 7))
  run <- function(criterion, ...) {
    set.seed(6)
    pick_design(x, 11, criterion = criterion, control = pick_control(...))
  }
  for (criterion in c("D", "A", "G")) {
    expect_identical(run(criterion, threads = 1)$rows, run(criterion, threads = 2)$rows)
    values <- vapply(c(0, 0.5, 1, 3), function(effort) run(criterion, effort = effort)$value, 0)
    expect_true(all(diff(values) <= 0))
  }
})

test_that("choosing from stock returns the original rows, and survives saving", {
  set.seed(7)
  stock <- data.frame(
    id = paste0("lot", 1:150), purity = runif(150), made = as.Date("2020-01-01") + 1:150,
    supplier = sample(c("x", "y", "z"), 150, TRUE)
  )
  expect_refusal(pick_design(stock, 8), "id looks like an id")
  design <- pick_design(stock, 8, ~ . - id)
  chosen <- cbind(stock[design$rows, ], .row = design$rows)
  expect_equal(as.data.frame(design), chosen, ignore_attr = TRUE)
  expect_identical(sum(augment(design, stock)$.picked), 8L)
  path <- withr::local_tempfile()
  saveRDS(design, path)
  expect_identical(capture.output(print(readRDS(path))), capture.output(print(design)))
  expect_identical(readRDS(path)$format_version, 2L)
})

test_that("units and origins change nothing that is free of them", {
  line <- seq(0, 60, 5)
  cubic <- ~ t + I(t^2) + I(t^3)
  reference <- pick_design(data.frame(t = line), 4, cubic, criterion = "V")
  for (t in list(line * 1e-40, line * 1e40, line + 2000, line + 1.7e9)) {
    design <- pick_design(data.frame(t = t), 4, cubic, criterion = "V")
    expect_equal(design$value, reference$value, tolerance = 1e-7)
  }
  by_d <- function(t) pick_design(data.frame(t = t), 6, cubic)$value
  expect_equal(by_d(line + 1.7e9), by_d(line))
  expect_equal(by_d(line * 1e30), by_d(line) * 1e-90)
  # Without its linear term the model does depend on the origin.
  shifted <- pick_design(data.frame(t = line + 1e7), 2, ~ I(t^2))
  expect_equal(shifted$value, 1 / ((1e7 + 60)^2 - 1e14))
})

test_that("a sparse matrix, and duplicated or permuted rows, give the same value", {
  skip_if_not_installed("Matrix")
  set.seed(8)
  x <- matrix(rnorm(120) * (runif(120) < 0.6), 30)
  value <- pick_design(x, 6, replace = TRUE)$value
  expect_equal(pick_design(Matrix::Matrix(x, sparse = TRUE), 6, replace = TRUE)$value, value)
  expect_equal(pick_design(x[sample(rep(1:30, 2000)), ], 6)$value, value)
})

test_that("at the time limit the best design so far comes back, and says so", {
  set.seed(9)
  x <- matrix(rnorm(2000 * 10), ncol = 10)
  design <- pick_design(x, 15, control = pick_control(effort = 1e6, time_limit = 0))
  expect_equal(design$value, criterion_value(crossprod(x[design$rows, ]), "D"))
  expect_lte(design$bound, pick_design(x, 15)$value)
  expect_output(print(design), "time limit")
})

test_that("bad arguments are refused by name", {
  grid <- cube_grid(-1:1, 2)
  expect_refusal(pick_design(grid, 5, quadratic_model(2)), "too few runs.*k = 6")
  expect_refusal(pick_design(grid, 10), "only 9 usable rows.*replace = TRUE")
  expect_refusal(pick_design(grid, 4, critrion = "A"), "critrion.*Did you mean `criterion`")
  expect_refusal(pick_design(grid, 4.5), "`k` must be a whole number")
  expect_refusal(pick_design(grid), "`k` is missing")
  expect_refusal(pick_design(grid, 4, y ~ a), "one-sided")
  expect_refusal(pick_design(grid, 4, ~ a + z), "z, which is not a column")
  expect_refusal(pick_design(grid, 4, criterion = "C"), "needs a `target`")
  expect_refusal(pick_design(grid, 4, target = 1:3), "does not use `target`")
  expect_refusal(pick_design(grid, 4, prior = c(1, 2)), "model has 3 columns")
  expect_refusal(pick_design(grid, 4, prior = -1), "smallest eigenvalue is -1")
  expect_refusal(pick_design(grid, 4, keep = 12), "from 1 to 9, not 12")
  expect_refusal(pick_design(grid, 3, keep = 1:3), "k = 4")
  expect_refusal(pick_design(grid, 4, existing = data.frame(a = 1)), "lacks the column b")
  expect_refusal(pick_design(grid, 6, blocks = c(3, 4)), "add up to 7, but `k` is 6")
  expect_refusal(
    pick_design(grid, 6, ~ a + I(a^2) + b, blocks = c(3, 3), hard_to_change = "a"),
    "2 whole plots, which is too few for the 3 parameters"
  )
  expect_refusal(
    pick_design(grid, 4, family = poisson(), coefficients = 1:2), "must have 3 numbers.*has 2"
  )
  expect_refusal(
    pick_design(grid, 4, family = Gamma(), coefficients = c(0.5, 1, 0)),
    "impossible mean.*rows 1, 4"
  )
})

test_that("omitted rows are counted, and positions refer to the input", {
  data <- data.frame(x = c(5, NA, 1, 3, Inf, 9))
  expect_refusal(pick_design(data, 2), "x.*rows 2, 5")
  design <- pick_design(data, 3, na_action = "omit", keep = 4)
  expect_identical(design$rows, c(3L, 4L, 6L))
  expect_output(print(design), "2 rows with missing values")
  expect_refusal(pick_design(data, 3, na_action = "omit", keep = 2), "row 2, which has missing")
})
