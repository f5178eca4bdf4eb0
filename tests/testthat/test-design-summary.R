quadratic <- ~ a * b + I(a^2) + I(b^2)

test_that("a summary has the D-efficiency of the coded runs, in any units", {
  grid <- expand.grid(a = c(150, 175, 200), b = c(0.1, 0.2, 0.3))
  expect_equal(design_summary(grid, quadratic)$d_efficiency, 100 * 5184^(1 / 6) / 9)
  full <- design_summary(expand.grid(u = c("low", "high"), v = letters[1:3], w = c(2, 7)), ~ .^2)
  expect_equal(full$d_efficiency, 100)
  expect_equal(full$coded$std_error, rep(sqrt(1 / 12), 10))
  expect_equal(full$coded$vif, c(NA, rep(1, 9)))
})

test_that("standard errors, inflation and lack of fit are those of lm(), with and without blocks", {
  withr::local_seed(1)
  runs <- data.frame(a = sample(-1:1, 24, TRUE), b = sample(c(-1, 0.3, 1), 24, TRUE))
  for (blocked in c(FALSE, TRUE)) {
    if (blocked) runs$.block <- gl(4, 6)
    found <- design_summary(transform(runs, a = 50 + 10 * a), quadratic)
    x <- model.matrix(quadratic, runs)[, -1]
    base <- model.matrix(if (blocked) ~.block else ~1, runs)
    y <- rnorm(24)
    fit <- lm(y ~ 0 + x + base)
    coded <- found$coded[found$coded$term != "(Intercept)", ]
    expect_equal(coded$std_error^2, unname(diag(summary(fit)$cov.unscaled))[1:5])
    explained <- vapply(1:5, function(j) summary(lm(x[, j] ~ x[, -j] + base))$r.squared, 0)
    expect_equal(coded$vif, 1 / (1 - explained))
    test <- anova(fit, lm(y ~ base + interaction(runs$a, runs$b)))
    expect_equal(c(found$df$error, found$df$pure_error), test$Res.Df)
    expect_equal(found$df$lack_of_fit, test$Df[[2]])
  }
})

test_that("a design and its run sheet have one summary", {
  parts <- c("d_efficiency", "coded", "df", "alias")
  for (design in assorted_designs()[c("repeats", "fixed", "split", "years", "mixture")]) {
    sheet <- transform(run_sheet(design), yield = NA)
    expect_equal(design_summary(sheet, design$spec$model)[parts], summary(design)[parts])
  }
})

test_that("each stratum has its own pure error", {
  found <- design_summary(split_split_plot(), ~ a + b + c)
  expect_equal(found$df$error, c(4, 5, 11))
  expect_equal(found$df$pure_error, c(4, 4, 8))
  expect_output(print(found), "5\\s+between\\s+subblocks")
})

test_that("runs that cannot estimate a coefficient say so", {
  found <- design_summary(data.frame(a = c(-1, 1), b = c(-1, 1), c = rep(c(-1, 1), each = 2)))
  expect_equal(found$coded$std_error, c(0.5, Inf, Inf, 0.5))
  expect_equal(found$coded$vif, c(NA, Inf, Inf, 1))
  expect_equal(found$d_efficiency, 0)
})
