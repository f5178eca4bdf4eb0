# The share of `count` simulated experiments in which each term is significant.
rejection_rates <- function(count, simulate, p_values) {
  rowMeans(replicate(count, p_values(simulate())) < 0.05)
}

through_csv <- function(sheet) {
  file <- withr::local_tempfile(fileext = ".csv")
  write.csv(sheet, file, row.names = FALSE)
  read.csv(file, check.names = FALSE)
}

test_that("a fit has coded coefficients, and predicts from settings in their own units", {
  withr::local_seed(1)
  kind <- factor(c("low", "mid", "high"), c("low", "mid", "high"))
  grid <- expand.grid(`dose (mg)` = c(1, 10, 100), temp = c(150, 175, 200), kind = kind, lot = 1:2)
  model <- ~ log(`dose (mg)`) * temp + I(temp^2) + kind + factor(lot)
  design <- pick_design(grid, 18, model)
  sheet <- through_csv(run_sheet(design))
  sheet$y <- rnorm(18)
  fit <- design_fit(design, sheet, "y")
  plain <- lm(update(model, y ~ .), sheet)
  expect_equal(class(fit), "lm")
  expect_equal(predict(fit, grid, se.fit = TRUE), predict(plain, grid, se.fit = TRUE))
  coded <- summary(design)$coded
  expect_equal(diag(summary(fit)$cov.unscaled), setNames(coded$std_error^2, coded$term))
  expect_equal(coef(fit)[["I(temp^2)"]], 25^2 * coef(plain)[["I(temp^2)"]])
  smaller <- update(fit, . ~ . - kind)
  plain <- update(plain, . ~ . - kind)
  expect_equal(fitted(smaller), fitted(plain))
  expect_equal(names(coef(step(fit, k = 1e3, trace = 0))), "(Intercept)")
  expect_equal(coef(smaller)[["I(temp^2)"]], 25^2 * coef(plain)[["I(temp^2)"]])
})

test_that("lm() fits reject at the stated power, with fixed blocks and a mixture", {
  withr::local_seed(2)
  blends <- transform(expand.grid(a = 0:2 / 2, temp = c(150, 175, 200), g = c("u", "v")), b = 1 - a)
  model <- ~ 0 + a * b + g + (a + b):temp + I(temp^2)
  runs <- transform(blends, .block = sample(gl(2, 9)))
  truth <- c(1, 2, 0.6, 1.2, 5, 0.9, -0.5)
  power <- suppressWarnings(design_power(runs, model, coefficients = truth))[-(1:2), ]
  x <- with(runs, cbind(a, b, 2 * (g == "v") - 1, t = (temp - 175) / 25))
  mean <- cbind(x[, 1:3], x[, 4]^2, x[, 1] * cbind(x[, 2], x[, 4]), x[, 2] * x[, 4]) %*% truth
  rates <- rejection_rates(
    200, function() transform(runs, y = drop(mean) + 3 * unclass(.block) + rnorm(18)),
    function(sheet) drop1(design_fit(runs, sheet, "y", model), ~., test = "F")[power$term, "Pr(>F)"]
  )
  expect_rates(rates, power$power, 200)
})

test_that("glm() fits reject at the stated power, with an offset and with trials", {
  withr::local_seed(3)
  grid <- expand.grid(dose = 0:4, g = c("u", "v"), t = c(5, 20))
  design <- pick_design(
    grid, 12, ~ dose + g + offset(log(t)),
    family = poisson(), coefficients = c(-1, 0.15, 0.3), replace = TRUE
  )
  sheet <- run_sheet(design)
  p_values <- function(fit) drop1(fit, ~., test = "LRT")[-1, "Pr(>Chi)"]
  rates <- rejection_rates(
    150, function() transform(sheet, y = rpois(12, t * exp(0.15 * dose + 0.3 * (g == "v") - 1))),
    function(sheet) p_values(design_fit(design, sheet, "y"))
  )
  expect_rates(rates, design_power(design, simulations = 4000)$power, 150)
  runs <- grid[1:10, 1:2]
  rates <- rejection_rates(
    150, function() transform(runs, y = rbinom(10, 8, plogis(0.4 * (dose - 2)))),
    function(sheet) p_values(design_fit(sheet, sheet, "y", family = "binomial", trials = 8))
  )
  power <- design_power(
    runs,
    family = "binomial", trials = 8, coefficients = c(0, 0.8, 0), simulations = 4000
  )
  expect_rates(rates, power$power, 150)
})

test_that("lme() fits of a split-split plot reject at the stated power", {
  skip_if_not_installed("nlme")
  withr::local_seed(4)
  runs <- split_split_plot()
  simulate <- function() {
    signal <- with(runs, 4 * (a == 20) + 2 * (b == "y") + 0.8 * (c == 3))
    transform(runs, y = signal + rnorm(6, sd = sqrt(2))[.block] + rnorm(12)[.subblock] + rnorm(24))
  }
  power <- design_power(runs, ~ a + b + c, variance_ratio = c(2, 1), coefficients = c(0, 2, 1, 0.4))
  tests <- function(sheet) anova(design_fit(runs, sheet, "y", ~ a + b + c), type = "marginal")[-1, ]
  sheet <- simulate()
  expect_equal(tests(sheet)$denDF, power$error_df)
  fit <- design_fit(runs, sheet, "y", ~ a + b + c)
  expect_equal(nlme::fixef(update(fit, method = "ML")), nlme::fixef(fit))
  expect_equal(nlme::fixef(update(fit, . ~ . - c)), nlme::fixef(fit)[1:3])
  expect_equal(predict(fit, sheet), fitted(fit), ignore_attr = TRUE)
  expect_rates(rejection_rates(100, simulate, function(y) tests(y)$`p-value`), power$power, 100)
})

test_that("a split plot's fit has the tests of aov(), whatever its names and constants", {
  skip_if_not_installed("nlme")
  withr::local_seed(5)
  grid <- expand.grid(`oven {temp}` = c(160, 180, 200), flour = c("rye", "oat"), eggs = 1:2)
  square <- 2
  model <- ~ `oven {temp}` * flour + I(`oven {temp}`^square) + factor(eggs)
  design <- pick_design(grid, 24, model, blocks = rep(4, 6), hard_to_change = "oven {temp}")
  sheet <- run_sheet(design)
  sheet$y <- 3 * rnorm(6)[sheet$.block] + rnorm(24)
  fit <- design_fit(design, through_csv(sheet), "y")
  expect_s3_class(fit, "lme")
  sheet$t <- sheet$`oven {temp}`
  strata <- summary(aov(y ~ t * flour + I(t^2) + eggs + Error(.block), sheet))
  expected <- c(strata[[1]][[1]][2, "Pr(>F)"], strata[[2]][[1]][1:3, "Pr(>F)"])
  found <- anova(fit, type = "marginal")$`p-value`[c(4, 3, 5, 6)]
  expect_equal(found, expected, tolerance = 1e-3)
  expect_equal(c(predict(fit, data.frame(sheet), level = 0)), c(fitted(fit, 0)), ignore_attr = TRUE)
})

test_that("a term that varies within whole plots but is not estimable there is tested between", {
  skip_if_not_installed("nlme")
  withr::local_seed(6)
  runs <- data.frame(a = c(0, 1), .block = gl(8, 2))
  runs$b <- runs$a + c(0, 1, 3, 4, 0, 2, 2, 5)[runs$.block]
  fit <- design_fit(runs, transform(runs, y = rnorm(16)), "y", variance_ratio = 1)
  expect_equal(anova(fit)$denDF[-1], design_power(runs, variance_ratio = 1)$error_df)
  expect_equal(anova(fit)$denDF[-1], c(6, 6))
})

test_that("lost runs can be left out, and other columns of the sheet do not matter", {
  withr::local_seed(7)
  stock <- data.frame(id = letters[1:12], x = 1:12, g = c("u", "v", "w"))
  design <- pick_design(stock, 9, ~ (. - id)^2, quotas = quota(~g, exactly = 3))
  sheet <- transform(run_sheet(design), id = NULL, note = NA, y = replace(rnorm(9), 2, NA))
  expect_refusal(design_fit(design, sheet, "y"), "row 2.*na_action")
  expect_message(fit <- design_fit(design, sheet, "y", na_action = "omit"), "leaves 8")
  expect_equal(fitted(fit), fitted(lm(y ~ x * g, sheet)))
  sheet$y <- rnorm(9)
  expect_length(coef(design_fit(design, sheet[sheet$g != "v", ], "y")), 4)
})

test_that("a sheet whose names read.csv() has changed gives the same fit", {
  design <- pick_design(design_region(`flow rate` = c(1, 5), `2nd coat` = c("no", "yes")), 8)
  sheet <- run_sheet(design)
  sheet$y <- seq_len(8)
  file <- withr::local_tempfile()
  utils::write.csv(sheet, file, row.names = FALSE)
  expect_equal(
    coef(design_fit(design, utils::read.csv(file), "y")), coef(design_fit(design, sheet, "y"))
  )
})
