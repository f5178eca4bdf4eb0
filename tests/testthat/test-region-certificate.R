# No weights on a dense grid of the region may beat the bound, and good ones must come near it.
expect_bound_meets_grid <- function(region, grid, k, model, ..., slack = 0.01) {
  set.seed(1)
  design <- pick_design(region, k, model, ..., coded = FALSE, control = quick)
  best <- design_weights(grid, k, model, ..., replace = TRUE, tolerance = 1e-5)$value
  expect_lte(design$bound, best * (1 + 1e-9))
  expect_gte(design$bound, best * (1 - slack))
}

test_that("the bound for a few continuous factors agrees with dense grids", {
  line <- data.frame(x1 = -500:500 / 500)
  expect_bound_meets_grid(cube(1), line, 7, ~ poly(x1, 5, raw = TRUE), criterion = "A")
  square <- expand.grid(x1 = -40:40 / 40, x2 = -40:40 / 40)
  cubic <- ~ polym(x1, x2, degree = 3, raw = TRUE)
  expect_bound_meets_grid(cube(2), square, 12, cubic)
  expect_bound_meets_grid(cube(2), square, 5, cubic, existing = square[1:9 * 700, ], prior = 0.1)
  for (where in list(~ x1 + x2 <= 0.5, ~ x1^2 + x2^2 <= 1, ~ x1 <= 0 | x2 <= x1 * x1 - 0.5)) {
    inside <- square[eval(where[[2]], square), ]
    expect_bound_meets_grid(cube(2, where = where), inside, 8, quadratic(2), slack = 0.03)
  }
  solid <- expand.grid(x1 = -10:10 / 10, x2 = -10:10 / 10, x3 = -10:10 / 10)
  cut <- ~ x1 + x2 + x3 <= 1.001
  expect_bound_meets_grid(cube(3, where = cut), solid[eval(cut[[2]], solid), ], 14, quadratic(3))
})

test_that("it holds with categories, quotas and mixtures", {
  region <- design_region(x = c(0, 2), g = c("u", "v"), where = ~ g == "u" | x <= 1.5)
  grid <- subset(expand.grid(x = 0:200 / 100, g = c("u", "v")), g == "u" | x <= 1.5)
  model <- ~ g * x + I(x^2) + I(x^3)
  expect_bound_meets_grid(region, grid, 12, model)
  expect_bound_meets_grid(region, grid, 12, model, quotas = quota(~g, exactly = c(u = 2)))

  blend <- design_region(a = c(0.1, 0.6), b = c(0.1, 0.7), c = c(0, 0.5), mixture = letters[1:3])
  grid <- expand.grid(a = 10:60, b = 10:70)
  grid <- subset(transform(grid, c = 100 - a - b), c >= 0 & c <= 50) / 100
  expect_bound_meets_grid(blend, grid, 9, ~ 0 + (a + b + c)^3)
})

test_that("the bound by symmetry agrees with the three-level grid", {
  region <- do.call(design_region, setNames(rep(list(c(1, 5)), 5), paste0("x", 1:5)))
  grid <- setNames(expand.grid(rep(list(c(1, 3, 5)), 5)), paste0("x", 1:5))
  for (criterion in c("D", "A")) {
    for (model in list(~., ~ .^2, quadratic(5), ~ . + x1:x2 + I(x1^2) + I(x3^2))) {
      slack <- if (criterion == "D") 0.01 else 0.9
      expect_bound_meets_grid(region, grid, 24, model, criterion = criterion, slack = slack)
    }
  }
  expect_bound_meets_grid(cube(5), (grid - 3) / 2, 24, quadratic(5), criterion = "A", slack = 1e-3)
  expect_bound_meets_grid(cube(5), (grid - 3) / 2, 9, quadratic(5), prior = 1:21, slack = 0.1)
})

test_that("the bound by symmetry is sharp in many factors", {
  # A symmetric design's determinant depends only on the means of a square and of a product of two.
  m <- 20
  log_determinant <- function(means) {
    one <- means[[1]]
    two <- means[[2]]
    factors <- c(one, two, one - two, one + (m - 1) * two - m * one^2)
    if (all(factors > 0)) sum(c(m, choose(m, 2), m - 1, 1) * log(factors)) else -Inf
  }
  found <- optim(c(0.9, 0.81), log_determinant, control = list(fnscale = -1, reltol = 1e-15))
  best <- exp(found$value / 231)
  design <- pick_design(cube(m), 280, quadratic(m), control = pick_control(time_limit = 0))
  expect_equal(1 / (280 * design$bound), best, tolerance = 1e-6)
})

test_that("with blocks it is the table's bound", {
  grid <- expand.grid(x1 = -1:1, x2 = -1:1)
  for (ratio in c(1, Inf)) {
    for (criterion in c("D", "A")) {
      bound <- function(x) {
        pick_design(x, 12, quadratic(2),
          blocks = c(3, 4, 5), variance_ratio = ratio, criterion = criterion, replace = TRUE,
          control = quick
        )$bound
      }
      expect_equal(bound(cube(2)), bound(grid), tolerance = 5e-3)
    }
  }
})

test_that("a coarse step does not raise the bound, and no proof gives NA", {
  bound <- function(...) pick_design(cube(1, ...), 4, ~ poly(x1, 3, raw = TRUE))$bound
  expect_equal(bound(step = 0.5), bound(), tolerance = 1e-3)
  efficiency <- function(...) pick_design(..., control = quick)$efficiency
  expect_identical(efficiency(cube(1), 4, ~ x1 + exp(x1)), NA_real_)
  expect_identical(efficiency(cube(1), 4, family = binomial(), coefficients = c(0, 3)), NA_real_)
  expect_identical(efficiency(cube(2), 8, blocks = rep(2, 4), hard_to_change = "x1"), NA_real_)
})

test_that("weights find the known optima off any grid", {
  cubic <- design_weights(cube(1), model = ~ poly(x1, 3))
  expect_equal(sort(cubic$data$x1), c(-1, -1, 1, 1) / sqrt(c(1, 5, 5, 1)), tolerance = 1e-3)
  expect_equal(cubic$weights, rep(0.25, 4), tolerance = 1e-3)
  expect_equal(cubic$stopped, "converged")
  logistic <- design_weights(cube(1), family = binomial(), coefficients = c(0, 3))
  expect_equal(sort(logistic$data$x1), c(-1.5434, 1.5434) / 3, tolerance = 2e-3)
  # Kiefer and Wolfowitz: the least largest variance is the number of parameters.
  worst <- design_weights(cube(2), model = quadratic(2), criterion = "G")
  expect_equal(worst$value, 6, tolerance = 1e-3)
})

test_that("no weights beat the bound on random cut regions, for any criterion", {
  set.seed(1)
  square <- expand.grid(x1 = -25:25 / 25, x2 = -25:25 / 25)
  terms <- c("x1:x2", "I(x1^2)", "I(x2^2)", "I(x1^3)", "I(x1^2 * x2)", "I((x1 + x2)^4)")
  for (criterion in c("D", "A", "E", "T", "V", "G")) {
    cut <- rnorm(3)
    where <- ~ cut[[1]] * x1 + cut[[2]] * x2 + cut[[3]] * x1 * x2 <= 0.4
    grid <- square[eval(where[[2]], square), ]
    model <- reformulate(c("x1", "x2", sample(terms, 3)))
    target <- if (criterion %in% c("V", "G")) grid[sample(nrow(grid), 30), ]
    expect_bound_meets_grid(cube(2, where = where), grid, 8, model,
      criterion = criterion, target = target, slack = 0.15
    )
  }
})

test_that("weights in many factors meet the bound, and leave R's random numbers alone", {
  set.seed(1)
  seed <- .Random.seed
  expect_equal(design_weights(cube(7), model = quadratic(7))$stopped, "converged")
  expect_identical(.Random.seed, seed)
})
