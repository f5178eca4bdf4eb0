test_that("weights meet the equivalence theorem, under priors and caps", {
  set.seed(1)
  x <- cbind(1, matrix(rnorm(3000 * 4), ncol = 4))
  prior <- tcrossprod(rnorm(5))
  for (criterion in c("D", "A", "V")) {
    for (replace in c(FALSE, TRUE)) {
      found <- design_weights(x, 40, criterion = criterion, prior = prior, replace = replace)
      information <- prior + crossprod(x * sqrt(found$weights))
      inverse <- solve(information)
      middle <- switch(criterion,
        D = information,
        A = diag(5),
        V = crossprod(x)
      )
      gradient <- rowSums((x %*% inverse %*% middle %*% inverse) * x)
      best <- if (replace) 40 * max(gradient) else sum(sort(gradient, TRUE)[1:40])
      expect_equal(sum(found$weights * gradient), best, tolerance = 1e-4)
      expect_equal(found$value, criterion_value(information, criterion, x))
      expect_equal(sum(found$weights), 40)
      expect_gte(found$efficiency, 1 - 1e-6)
      if (!replace) expect_lte(max(found$weights), 1)
    }
  }
})

test_that("maxima, singular optima and fine grids reach the tolerance", {
  set.seed(2)
  x <- matrix(rnorm(1500 * 4), ncol = 4)
  for (criterion in c("E", "G", "T", "C")) {
    target <- if (criterion == "C") c(1, 0, 2, 0)
    found <- design_weights(x, 6, criterion = criterion, prior = c(3, 0, 0, 0), target = target)
    information <- diag(c(3, 0, 0, 0)) + crossprod(x * sqrt(found$weights))
    expect_equal(found$value, criterion_value(information, criterion, rbind(target) %||% x))
    expect_gte(found$efficiency, 1 - 1e-6)
  }
  line <- data.frame(x = seq(-1, 1, length.out = 10001))
  for (criterion in c("D", "A", "I")) {
    found <- design_weights(line, model = ~ poly(x, 9, raw = TRUE), criterion = criterion)
    expect_gte(found$efficiency, 1 - 1e-6)
    expect_lte(sum(found$weights > 0), 19)
  }
  inside <- design_weights(line, model = ~ x + I(x^2), criterion = "C", target = 0.3^(0:2))
  expect_equal(inside$value, 1, tolerance = 1e-6)
  expect_gte(inside$efficiency, 1 - 1e-6)
})

test_that("weights keep the input's positions, and tidy", {
  data <- data.frame(x = c(NA, -1, 0, 1), note = letters[1:4])
  found <- design_weights(data, 2, ~x, na_action = "omit")
  expect_equal(found$weights, c(0, 1, 0, 1))
  expect_identical(tidy(found)$note, c("b", "d"))
  expect_equal(augment(found, data)$.weight, found$weights)
  expect_identical(glance(found)$candidates, 3L)
  expect_output(print(found), "1 row with missing values")
})

test_that("a design is scored against the best weights", {
  grid <- cube_grid(-1:1, 2)
  scores <- score_design(grid, grid, quadratic_model(2))
  x <- model.matrix(quadratic_model(2), grid)
  expect_named(scores, c("criterion", "value", "efficiency"))
  expect_equal(round(scores$efficiency[scores$criterion == "D"], 3), 0.974)
  expect_equal(scores$value, vapply(c("D", "A", "V"), function(criterion) {
    criterion_value(crossprod(x), criterion, x)
  }, 0, USE.NAMES = FALSE))
  expect_equal(score_design(1:9, x), scores, tolerance = 1e-5)
  expect_equal(score_design(grid, grid, quadratic_model(2), replace = FALSE)$efficiency, c(1, 1, 1))
  singular <- score_design(grid[rep(1:3, 3), ], grid, quadratic_model(2), criterion = "D")
  expect_identical(c(singular$value, singular$efficiency), c(Inf, 0))
})

test_that("scoring a result of pick_design() reuses its settings", {
  set.seed(3)
  grid <- cube_grid(c(10, 20, 30), 2)
  for (extra in list(list(prior = 0.2, coded = TRUE), list(blocks = c(4, 4), variance_ratio = 3))) {
    design <- do.call(pick_design, c(list(grid, 8, quadratic_model(2), criterion = "A"), extra))
    scores <- score_design(design, grid, replace = FALSE)
    expect_equal(scores$value[scores$criterion == "A"], design$value)
    expect_equal(scores$efficiency[scores$criterion == "A"], design$efficiency, tolerance = 5e-3)
  }
})
