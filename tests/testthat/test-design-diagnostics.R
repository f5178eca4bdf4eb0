designs <- assorted_designs()

test_that("the variance function is the squared standard error that lm() gives", {
  design <- designs$repeats
  runs <- transform(as.data.frame(design), y = seq_along(temp))
  fit <- lm(update(design$spec$model, y ~ .), runs)
  points <- data.frame(temp = c(20, 27.5, 60), time = c(1, 2.2, 0))
  expected <- predict(fit, points, se.fit = TRUE, scale = 1)$se.fit^2
  expect_equal(design_variance(design, points), unname(expected))
  expect_equal(summary(design)$coefficients$std_error^2, unname(diag(summary(fit)$cov.unscaled)))
  expect_equal(sum(design_variance(design, design)), 6)
})

test_that("the variance function's mean is the engine's V criterion, for every kind of design", {
  for (name in grep("weights|singular", names(designs), value = TRUE, invert = TRUE)) {
    design <- designs[[name]]
    score <- score_design(design, design$candidates, criterion = "V")
    expect_equal(mean(design_variance(design)), score$value, tolerance = 1e-7, label = name)
  }
})

test_that("the variance of D-optimal weights peaks at the number of parameters, on their support", {
  variance <- design_variance(designs$weights)
  expect_equal(max(variance), 6, tolerance = 1e-5)
  expect_equal(range(variance[designs$weights$weights > 0]), c(6, 6), tolerance = 1e-4)
})

test_that("a split plot's standard errors are those of generalized least squares", {
  runs <- as.data.frame(designs$split)
  x <- model.matrix(~ temp * time + kind, runs)
  covariance <- solve(t(x) %*% solve(diag(18) + outer(runs$.block, runs$.block, "=="), x))
  expect_equal(summary(designs$split)$coefficients$std_error^2, unname(diag(covariance)))
})

test_that("fixed blocks take the intercept, and leave the standard errors of lm()", {
  runs <- transform(as.data.frame(designs$fixed), y = seq_along(temp))
  fit <- lm(y ~ .block + temp * time + I(temp^2) + I(time^2), runs)
  table <- summary(designs$fixed)$coefficients
  expect_equal(nrow(table), 5)
  expect_equal(table$std_error^2, unname(diag(summary(fit)$cov.unscaled)[table$term]))
})

test_that("what a singular design cannot estimate has an infinite variance", {
  expect_equal(design_variance(designs$singular, data.frame(x = c(-1, 0, 1))), c(0.5, Inf, 0.5))
  expect_equal(summary(designs$singular)$coefficients$std_error, c(Inf, 0.5, Inf))
})

test_that("the variance function keeps positions, and names what it cannot use", {
  design <- designs$repeats
  points <- data.frame(temp = c(20, NA, 30), time = 1, note = NA)
  expect_equal(is.na(design_variance(design, points)), c(FALSE, TRUE, FALSE))
  expect_equal(design_variance(design, points[2, ]), NA_real_)
  expect_error(design_variance(design, points[1]), "lacks the column.*time")
  expect_error(design_variance(points), "must come from", class = "detpick_error")
  many <- data.frame(x = seq(0, 1, length.out = 3000))
  expect_error(design_variance(design_weights(many)), "2,000 of its\\s+3,000")
  expect_length(design_variance(design_weights(many), many), 3000)
})

test_that("a half fraction has the textbook alias chains", {
  half <- transform(expand.grid(a = c(0, 4), b = c(-1, 1)), c = -b * (a - 2) / 2)
  structure <- alias(pick_design(half, 4))
  expected <- rbind(0, c(0, 0, -1), c(0, -1, 0), c(-1, 0, 0))
  expect_equal(unname(structure$alias), expected)
  expect_equal(colnames(structure$alias), c("a:b", "a:c", "b:c"))
  expect_equal(structure$correlation["a", c("b", "b:c")], c(b = 0, "b:c" = -1))
  expect_output(print(structure), "a +-1.00 b:c")
  expect_equal(alias(pick_design(half, 4), ~ a:b:c)$alias[[1]], -1)
})

test_that("a Plackett-Burman design aliases each main effect with a third of other interactions", {
  first <- c(1, 1, -1, 1, 1, 1, -1, -1, -1, 1, -1)
  runs <- as.data.frame(rbind(outer(0:10, 0:10, function(i, j) first[(j - i) %% 11 + 1]), -1))
  bias <- abs(alias(pick_design(runs, 12))$alias[-1, ])
  expect_equal(dim(bias), c(11, 55))
  expect_equal(unname(rowSums(abs(bias - 1 / 3) < 1e-9)), rep(45, 11))
  expect_equal(unname(rowSums(bias == 0)), rep(10, 11))
})

test_that("the alias matrix is the bias of lm(), with and without fixed blocks", {
  withr::local_seed(1)
  runs <- data.frame(a = c(-1, 1, runif(10, -1, 1)), b = c(1, -1, runif(10, -1, 1)))
  for (blocks in list(NULL, c(6, 6))) {
    design <- pick_design(runs, 12, blocks = blocks, quotas = quota(1:12, at_most = 1))
    data <- as.data.frame(design)
    fit <- lm(y ~ . - .row, transform(data, y = a * b))
    expect_equal(alias(design)$alias[c("a", "b"), "a:b"], coef(fit)[c("a", "b")])
  }
  correlation <- alias(pick_design(runs, 12), ~ I(a^2))$correlation
  expect_equal(unname(correlation), unname(cor(cbind(runs, runs$a^2))))
})

test_that("a full factorial shows no correlation, whatever its numbers of levels", {
  grid <- expand.grid(u = c("low", "high"), v = letters[1:3], w = ordered(LETTERS[1:4]))
  expect_equal(unname(alias(pick_design(grid, 24))$correlation), diag(17))
})

test_that("coefficients that the runs cannot separate have no bias to report", {
  runs <- data.frame(a = c(-1, 1, -1, 1), b = c(-1, 1, -1, 1), c = c(-1, -1, 1, 1))
  bias <- alias(pick_design(runs, 4, prior = 1))$alias
  expect_equal(bias[, "a:b"], c("(Intercept)" = 1, a = NA, b = NA, c = 0))
})

test_that("a term of the model is never listed as omitted", {
  grid <- expand.grid(a = 1:3, b = 1:3, c = 1:2)
  expect_equal(colnames(alias(pick_design(grid, 18, ~ b:a + a + b + c))$alias), c("b:c", "a:c"))
  expect_equal(ncol(alias(designs$repeats)$alias), 0)
  expect_equal(ncol(alias(designs$mixture)$alias), 0)
  expect_error(alias(designs$repeats, ~ temp:pressure), "pressure", class = "detpick_error")
})

test_that("alias() takes whatever design_power() takes", {
  runs <- run_sheet(designs$split)
  model <- designs$split$spec$model
  expect_equal(alias(runs, model), alias(designs$split))
  expect_equal(alias(runs, model, omitted = ~ I(temp^2)), alias(designs$split, ~ I(temp^2)))
  expect_equal(alias(designs$split, model = ~ temp + time), alias(runs, ~ temp + time))
  expect_equal(alias(runs, model, variance_ratio = 0), alias(runs[-2], model))
  half <- cbind(a = c(-1, 1, -1, 1), b = c(-1, -1, 1, 1), c = c(1, -1, -1, 1))
  expect_equal(alias(half, ~ a + b + c)$alias["a", "b:c"], 1)
  expect_equal(dim(alias(pick_diverse(trees, 8))$alias), c(4, 3))
  weights <- designs$weights
  expect_equal(alias(tidy(weights), weights$spec$model), alias(weights))
  runs <- as.data.frame(designs$family)
  expect_equal(
    alias(runs, ~x, omitted = ~ I(x^2), family = binomial(), coefficients = 0:1, coded = FALSE),
    alias(designs$family, ~ I(x^2))
  )
})

test_that("columns that came with the candidates are not mistaken for the design's own", {
  withr::local_seed(3)
  grid <- expand.grid(a = -1:1, b = -1:1, .block = c("p", "q"))
  design <- pick_design(grid, 8, ~ a + b)
  expect_equal(design_power(design), design_power(design$data[1:2]))
  expect_length(summary(design)$alias$alias, 3)
  expect_equal(design_power(pick_design(grid, 8))$term, c("a", "b", ".block"))
  stock <- data.frame(id = letters[1:9], grid[1:9, 1:2])
  design <- pick_design(stock, 4, ~ . - id, existing = data.frame(a = 0.5, b = 0))
  expect_equal(design_power(design)$error_df, c(2, 2))
  expect_equal(summary(pick_design(stock, 4, ~1))$coefficients$std_error, 0.5)
})

test_that("a summary says which points its variances are over", {
  withr::local_seed(4)
  x <- data.frame(a = runif(2500), b = runif(2500))
  expect_output(print(summary(design_weights(x))), "2,000 sampled\\s+candidates")
  design <- pick_design(coreset(x, 4, criterion = "V"), 4, criterion = "V")
  expect_output(print(summary(design)), "coreset\\s+rows:")
  expect_equal(mean(design_variance(design, x)), design$value)
})

test_that("every kind of design has a summary that survives saving", {
  for (name in names(designs)) {
    brief <- summary(designs[[name]])
    expect_identical(summary(unserialize(serialize(designs[[name]], NULL))), brief)
    lines <- capture.output(print(brief))
    expect_match(lines, "Standard errors", all = FALSE)
    expect_lt(length(lines), 30)
  }
  expect_output(print(summary(designs$odd)), "a {b}", fixed = TRUE)
})

test_that("a process variable's main effect is not omitted from a mixture model that spans it", {
  region <- design_region(a = 0:1, b = 0:1, temp = c(150, 200), mixture = c("a", "b"))
  design <- pick_design(region, 8, ~ 0 + a + b + (a + b):temp, control = quick)
  expect_equal(colnames(alias(design)$alias), "a:b")
})
