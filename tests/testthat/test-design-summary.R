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

test_that("the vignette's translations give the figures of skpr 1.9.2", {
  x <- expand.grid(a = c(10, 20, 30), b = 1:3, g = c("u", "v", "w"), h = c("p", "q"))
  region <- design_region(a = c(10, 30), b = c(1, 3), g = c("u", "v", "w"), h = c("p", "q"))
  runs <- x[c(20, 35, 25, 46, 30, 8, 53, 1, 18, 38, 21, 11, 54, 43), ]
  f <- ~ a * b + g + h + I(a^2)
  found <- design_summary(runs, f)
  figures <- c(
    found$d_efficiency, 100 / (14 * mean(found$coded$std_error^2)),
    score_design(runs, region, f, criterion = "I")$value
  )
  expect_equal(figures, c(71.965, 56.43739, 0.4183333), tolerance = 1e-6)
  power <- function(terms, ...) with(design_power(runs, f, ...), power[match(terms, term)])
  expect_equal(
    c(power(c("a", "b", "h", "a:b"), effect = 2), power("I(a^2)", effect = 1)),
    c(0.6568759, 0.867192, 0.867192, 0.6568759, 0.3369908),
    tolerance = 1e-6
  )
  expect_equal(
    power(c("b", "g", "I(a^2)"), coefficients = c(0, 1, -0.5, 0.8, -0.3, 0.6, 1.5, 0.7)),
    c(0.3448534, 0.5355303, 0.6295236),
    tolerance = 1e-6
  )
  withr::local_seed(1)
  cube <- expand.grid(a = c(-1, 1), b = c(-1, 1), c = c(-1, 1))[rep(1:8, 5), ]
  l <- qlogis(c(0.3, 0.8))
  found <- design_power(cube, family = binomial(), coefficients = c(mean(l), rep(diff(l) / 2, 3)))
  # Its 2,000 simulations gave 0.833, 0.824 and 0.827.
  expect_rates(found$power, 0.828, 1000)
})

test_that("a screening design's summary checks the terms that the design guards against", {
  withr::local_seed(1)
  region <- design_region(a = c(0, 1), b = c(0, 1), c = c(0, 1))
  design <- pick_design(region, 5, criterion = "alias")
  bias <- summary(design)$alias$alias[-1, ]
  expect_equal(ncol(bias), 6)
  expect_equal(sum(bias^2), design$value)
  expect_equal(colnames(alias(pick_design(region, 6, potential = ~ a:b))$alias), "a:b")
})

test_that("groups, draws and nonlinear models have the figures of their runs", {
  withr::local_seed(2)
  withr::local_pdf(NULL)
  x <- data.frame(dose = c(1:12, 20, 40, 80), school = rep(letters[1:5], 3))
  draws <- cbind(c(-2, -1, 0), c(0.05, 0.1, 0.15))
  designs <- list(
    pick_design(x, 2, ~dose, group = ~school),
    pick_design(x, 8, ~dose, family = binomial(), coefficients = draws),
    pick_design(x, 6, ~ top * dose / (half + dose), coefficients = c(top = 1, half = 5))
  )
  for (design in designs) {
    for (type in c("runs", "variance", "profile", "fds")) expect_silent(plot(design, type))
    expect_equal(sort(run_sheet(design)$.row), sort(design$rows))
    expect_equal(
      design_power(design, ~dose, family = "gaussian"), design_power(design$data, ~dose)
    )
  }
  budget <- design_budget(x, 2:3, ~dose, group = ~school, effect = 2)
  expect_equal(budget$power[[1]], design_power(designs[[1]])$power)
  power <- function(...) withr::with_seed(1, design_power(..., simulations = 100))
  expect_equal(
    power(designs[[2]]),
    power(designs[[2]]$data, ~dose, family = "binomial", coefficients = draws[2, ], coded = FALSE)
  )
  expect_output(print(summary(designs[[2]])), "central\\s+draw")
  runs <- designs[[3]]$data
  gradient <- with(runs, cbind(dose / (5 + dose), -dose / (5 + dose)^2))
  expect_equal(summary(designs[[3]])$coefficients$std_error^2, diag(solve(crossprod(gradient))))
  expect_refusal(design_power(designs[[3]]), "nonlinear")
  expect_refusal(plot(designs[[3]], "correlation"), "nonlinear")
})
