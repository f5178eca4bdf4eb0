split_plot <- function() {
  runs <- expand.grid(b = c("x", "y", "z"), a = c(10, 20), copy = 1:3)
  runs$.block <- factor(rep(1:6, each = 3))
  runs
}

test_that("one factor has the power of the t test or of the analysis of variance", {
  groups <- data.frame(g = rep(c("a", "b"), 7))
  expect_equal(
    design_power(groups, effect = 1.3, alpha = 0.1)$power,
    power.t.test(7, 1.3, sig.level = 0.1, strict = TRUE)$power,
    tolerance = 1e-7
  )
  expect_equal(
    design_power(data.frame(g = rep(letters[1:4], 5)))$power,
    power.anova.test(4, 5, between.var = var(c(-1, 0, 0, 1)), within.var = 1)$power
  )
  expect_equal(design_power(groups, effect = 0)$power, 0.05)
})

test_that("an effect is the change across a term's range, whatever the units", {
  grid <- expand.grid(a = -1:1, b = -1:1, copy = 1:2)
  model <- ~ a * b + I(a^2)
  power <- design_power(grid, model)
  expect_equal(power$term, c("a", "b", "I(a^2)", "a:b"))
  expect_equal(power$power, f_power(c(12, 12, 4 * 4, 8), 1, 13))
  expect_equal(design_power(transform(grid, a = 2020 + a, b = 1e-9 * b), model), power)
  logs <- design_power(transform(grid, a = 10^a), ~ log(a) * b + I(log(a)^2))
  expect_equal(logs$power, power$power)
  expect_equal(design_power(model.matrix(model, grid))$power, power$power)
  # Axial points stretch the range, so that the corners reach only a quarter of the product's.
  star <- rbind(grid[1:2], data.frame(a = c(-2, 2, 0, 0), b = c(0, 0, -2, 2)))
  expect_equal(design_power(star, ~ a * b)$power[[3]], f_power(8 / 16, 1, 18))
})

test_that("no pattern of a factor's levels is harder to detect than the one used", {
  withr::local_seed(1)
  runs <- data.frame(g = rep(letters[1:4], c(2, 3, 5, 8)), x = rnorm(18))
  least <- design_power(runs)$power[[1]]
  powers <- replicate(40, {
    means <- rnorm(4)
    means <- 2 * (means - mean(means)) / diff(range(means))
    truth <- c(means[1], means[-1] - means[1], 0)
    design_power(runs, coefficients = truth, coded = FALSE)$power[[1]]
  })
  expect_gte(min(powers), least)
  expect_lt(min(powers), least + 0.05)
})

test_that("power agrees with simulated lm() fits, with and without fixed blocks", {
  withr::local_seed(2)
  runs <- data.frame(x = c(-1, 1, runif(18, -1, 1)), z = rep(c(-1, 1), 10), .block = gl(4, 5))
  for (blocked in c(FALSE, TRUE)) {
    y <- with(runs, 0.75 * (x + z + x * z) + 3 * blocked * unclass(.block)) +
      matrix(rnorm(20 * 4000), 20)
    fit <- if (blocked) lm(y ~ .block + x * z, runs) else lm(y ~ x * z, runs)
    variances <- outer(diag(chol2inv(qr.R(fit$qr))), colSums(resid(fit)^2) / fit$df.residual)
    rates <- rowMeans(abs(coef(fit)) / sqrt(variances) > qt(0.975, fit$df.residual))
    power <- design_power(runs[seq_len(2 + blocked)], ~ x * z, effect = 1.5)
    expect_equal(power$error_df, rep(fit$df.residual, 3))
    expect_rates(rates[power$term], power$power, 4000)
  }
})

test_that("a split plot has the strata and the power of aov() with Error()", {
  withr::local_seed(3)
  runs <- split_plot()
  power <- design_power(runs, ~ a * b, variance_ratio = 2)
  expect_equal(power$stratum, c("between blocks", "within blocks", "within blocks"))
  expect_equal(power$power[1:2], f_power(c(18 / (1 + 3 * 2), 12), 1:2, c(4, 8)))
  mean <- (runs$a - 15) / 5 + c(-1, 0, 1)[runs$b]
  y <- mean + matrix(rnorm(6 * 1000, sd = sqrt(2)), 6)[runs$.block, ] + rnorm(18 * 1000)
  strata <- summary(aov(y ~ factor(a) * b + Error(.block), runs))
  rates <- vapply(strata, function(tables) {
    mean(vapply(tables, function(table) table[["Pr(>F)"]][[1]], 0) < 0.05)
  }, 0)
  expect_rates(rates, power$power[1:2], 1000)
  expect_equal(design_power(runs, ~ a * b), design_power(runs, ~ a * b, variance_ratio = 1))
  expect_equal(design_power(run_sheet(runs), ~ a * b, variance_ratio = 2), power)
})

test_that("random blocks recover the information between blocks", {
  runs <- data.frame(g = c(combn(letters[1:4], 2)), .block = rep(1:6, each = 2))
  # A difference in this balanced incomplete block design has variance 2k / (lambda t) = 1.
  expect_equal(design_power(runs)$power, f_power(4, 3, 3))
  x <- model.matrix(~g, runs)
  covariance <- solve(t(x) %*% solve(diag(12) + 0.5 * outer(runs$.block, runs$.block, "=="), x))
  expect_equal(design_power(runs, variance_ratio = 0.5)$power, f_power(4 / covariance[2, 2], 3, 3))
})

test_that("a design brings its model, blocks and existing runs", {
  withr::local_seed(4)
  grid <- expand.grid(a = 1:3, b = 1:3, g = c("u", "v"))
  model <- ~ a * b + g
  design <- pick_design(
    grid, 12, model,
    blocks = rep(2, 6), hard_to_change = "a", variance_ratio = 3
  )
  expect_equal(design_power(design), design_power(design$data, model, variance_ratio = 3))
  earlier <- data.frame(a = c(1.5, 2.5), b = 2, g = "v")
  design <- pick_design(grid, 8, model, existing = earlier)
  expect_equal(design_power(design), design_power(rbind(design$data[1:3], earlier), model))
})

test_that("a mixture's blending terms are measured at the even blend", {
  blends <- data.frame(a = c(1, 0, 0.5), b = c(0, 1, 0.5))[rep(1:3, 3), ]
  expect_equal(design_power(blends, ~ 0 + a * b)$power[[3]], f_power(4 / (1.5 / 3), 1, 6))
})

test_that("a mixture's process variables are coded, and its components are not", {
  withr::local_seed(9)
  blends <- subset(expand.grid(a = 0:2 / 2, b = 0:2 / 2), a + b <= 1)
  runs <- merge(transform(blends, c = 1 - a - b), data.frame(temp = c(150, 175, 200)))
  model <- ~ 0 + (a + b + c)^2 + (a + b + c):temp + I(temp^2)
  power <- design_power(runs, model)
  y <- 2 * ((runs$temp - 175) / 25)^2 + matrix(rnorm(18 * 2000), 18)
  fits <- summary(lm(update(model, y ~ .), runs))
  rate <- mean(vapply(fits, function(fit) coef(fit)["I(temp^2)", 4] < 0.05, NA))
  expect_equal(power$power[power$term == "I(temp^2)"], f_power(4 * 4, 1, 8))
  expect_rates(rate, f_power(4 * 4, 1, 8), 2000)
  expect_equal(design_power(transform(runs, temp = (temp - 175) / 25), model), power)
  expect_equal(design_power(pick_design(runs, 18, model, coded = TRUE)), power)
})

test_that("coefficients are read in the units that the design was made in", {
  doses <- data.frame(dose = 0:10)
  for (coded in c(FALSE, TRUE)) {
    guess <- if (coded) c(0, 2.5) else c(-2.5, 0.5)
    design <- pick_design(
      doses, 24,
      family = binomial(), coefficients = guess, coded = coded, replace = TRUE
    )
    power <- function(...) withr::with_seed(1, design_power(design, ..., simulations = 200))
    expect_equal(power(coefficients = guess), power())
    expect_equal(power(~dose, coefficients = guess)$power, power()$power)
    expect_equal(power(coefficients = c(-2.5, 0.5), coded = FALSE), power())
    expect_gt(power()$power, 0.85)
  }
  # The solver moves the origin of these years, and the coefficients must not follow.
  design <- pick_design(data.frame(year = 2000:2030), 8, ~ year + I(year^2) + I(year^3))
  curve <- c(-2015^3, 3 * 2015^2, -3 * 2015, 1) / 15^3
  expect_equal(
    design_power(design, coefficients = curve)$power,
    design_power(design, coefficients = c(0, 0, 0, 1), coded = TRUE)$power,
    tolerance = 1e-6
  )
})

test_that("a design in coded units has its effects across the candidates' range", {
  runs <- data.frame(x = c(0, 2, 2, 8, 8, 10))
  design <- pick_design(runs, 4, keep = 2:5, coded = TRUE)
  expect_equal(design_power(design)$power, f_power(4 * 0.6^2, 1, 2))
  expect_equal(design_power(design, coefficients = 0:1), design_power(design))
  expect_equal(design_power(pick_design(runs, 4, keep = 2:5))$power, f_power(4, 1, 2))
})

test_that("an offset multiplies the counts, and with them the power", {
  runs <- data.frame(x = c(-1, 1), t = rep(50, 8))
  power <- function(...) {
    withr::with_seed(1, design_power(runs, ..., family = poisson(), simulations = 300))
  }
  expect_equal(power(~ x + offset(log(t)), effect = 0.2), power(~x, effect = 0.2, baseline = 50))
  runs$t <- c(1, 1, 100, 100)
  y <- withr::with_seed(1, matrix(rpois(8 * 300, runs$t * exp(0.1 * runs$x)), 8))
  falls <- apply(y, 2, function(y) {
    fit <- glm(y ~ x + offset(log(t)), poisson, runs)
    fit$null.deviance - fit$deviance
  })
  found <- power(~ x + offset(log(t)), coefficients = c(0, 0.1))
  expect_equal(found$power, mean(falls > qchisq(0.95, 1)))
  expect_equal(found$effect, 0.2)
  expect_equal(design_power(runs, ~ x + offset(t)), design_power(runs, ~x))
})

test_that("terms keep what they learned from the candidates", {
  withr::local_seed(10)
  x <- data.frame(a = rexp(40), b = rnorm(40))
  stored <- transform(x, r = rank(a), high = b > quantile(b, 0.8))
  stored$basis <- unclass(splines::ns(x$a, 3))
  pairs <- list(
    list(~ rank(a) + b, ~ r + b),
    list(~ splines::ns(a, 3) + I(b > quantile(b, 0.8)), ~ basis + high)
  )
  for (pair in pairs) {
    design <- pick_design(x, 10, pair[[1]])
    runs <- stored[design$rows, ]
    expect_equal(design_power(design)$power, design_power(runs, pair[[2]])$power)
    expect_equal(summary(design)$coded$vif, design_summary(runs, pair[[2]])$coded$vif)
    correlation <- function(...) unname(alias(..., omitted = ~1)$correlation)
    expect_equal(correlation(design), correlation(runs, pair[[2]]))
  }
  design <- pick_design(x, 10, ~ rank(a) + b)
  expect_refusal(design_variance(design, data.frame(a = 0.123, b = 0)), "rank\\(a\\)")
  expect_refusal(design_fit(design, transform(design$data, y = b), "y"), "rank\\(a\\)")
})

test_that("existing runs in other units of time count in the candidates' units", {
  minutes <- function(x) data.frame(wait = as.difftime(x, units = "mins"))
  hours <- data.frame(wait = as.difftime(c(0.5, 2), units = "hours"))
  design <- pick_design(minutes(c(10, 20, 60)), 3, existing = hours)
  expect_equal(design_power(design), design_power(minutes(c(10, 20, 60, 30, 120))))
})

test_that("terms that cannot be tested are named", {
  cube <- expand.grid(a = c(-1, 1), b = c(-1, 1), c = c(-1, 1))
  expect_error(design_power(cube, ~ .^3), "No degrees of freedom", class = "detpick_untestable")
  cube$d <- cube$a * cube$b
  expect_warning(power <- design_power(cube, ~ . + a:b), "aliased.*d, a:b")
  expect_equal(is.na(power$power), c(FALSE, FALSE, FALSE, TRUE, TRUE))
  expect_warning(power <- design_power(split_plot()[1:6, ], ~ a + b), "error of: a")
  expect_equal(is.na(power$power), c(TRUE, FALSE))
  expect_warning(design_power(split_plot(), ~ a + b, variance_ratio = Inf), "the blocks: a")
})

test_that("the core's deviances are those of glm.fit() for every family and link", {
  withr::local_seed(5)
  rows <- cbind(1, matrix(runif(120, -1, 1), 40))
  families <- list(
    binomial(), binomial("probit"), binomial("cloglog"), binomial("cauchit"), poisson(),
    poisson("sqrt"), poisson("identity"), Gamma(), Gamma("log"), gaussian("log")
  )
  for (family in families) {
    centre <- family$linkfun(if (family$family == "binomial") 0.4 else 12)
    start <- centre * c(1, 0.2, -0.1, 0)
    predictor <- drop(rows %*% start)
    trials <- if (family$family == "poisson") 1 else 5
    response <- list(family = family, precision = trials, offset = 0)
    y <- draw_responses(response, predictor, 5)
    expected <- apply(y, 2, function(column) {
      glm.fit(rows, column, rep(response$precision, 40), start, family = family)$deviance
    })
    found <- call_core(core_glm_deviances, glm_model(rows, response, predictor), y, NULL)
    expect_equal(found, expected, tolerance = 1e-6)
  }
})

test_that("the core refuses responses, starts and thresholds of the wrong length", {
  model <- glm_model(cbind(1, 1:4), list(family = poisson(), precision = 1, offset = 0), numeric(4))
  deviances <- function(...) call_core(core_glm_deviances, ...)
  expect_refusal(deviances(model, matrix(1, 3, 2), NULL), "responses")
  expect_refusal(deviances(model, matrix(1, 4, 2), 1), "thresholds")
  expect_refusal(deviances(replace(model, "start", 0), matrix(1, 4, 2), NULL), "start")
})

test_that("simulated power matches enumeration, even when most samples are separated", {
  withr::local_seed(6)
  counts <- expand.grid(low = 0:6, high = 0:6)
  best <- function(hits, n) dbinom(hits, n, hits / n, log = TRUE) - lchoose(n, hits)
  statistic <- with(counts, 2 * (best(low, 6) + best(high, 6) - best(low + high, 12)))
  rejects <- statistic > qchisq(0.95, 1)
  runs <- data.frame(x = rep(0:1, 6))
  for (effect in c(0, 2, 5)) {
    chance <- dbinom(counts$low, 6, plogis(-effect / 2)) *
      dbinom(counts$high, 6, plogis(effect / 2))
    power <- design_power(runs, family = binomial(), effect = effect, simulations = 5000)
    expect_rates(power$power, sum(chance[rejects]), 5000)
    expect_equal(power$std_error, sqrt(power$power * (1 - power$power) / 5000))
    pooled <- design_power(data.frame(x = 0:1), family = "binomial", trials = 6, effect = effect)
    expect_rates(pooled$power, sum(chance[rejects]), 1000)
  }
})

test_that("each simulated experiment gets the verdict of drop1()", {
  runs <- expand.grid(x = -1:1, g = c("a", "b", "c"), .block = c("p", "q"))
  truth <- c(0.5, 0.8, 0.7, -0.3)
  predictor <- drop(model.matrix(~ x + g, runs) %*% truth)
  for (family in list(binomial(), poisson(), Gamma("log"))) {
    y <- withr::with_seed(7, draw_responses(list(family = family, precision = 1), predictor, 40))
    verdicts <- apply(y, 2, function(y) {
      test <- if (family$family == "Gamma") "F" else "LRT"
      table <- suppressWarnings(drop1(glm(y ~ .block + x + g, family, runs), test = test))
      table[c("x", "g"), ncol(table)] < 0.05
    })
    power <- withr::with_seed(
      7, design_power(runs, family = family, coefficients = truth, coded = FALSE, simulations = 40)
    )
    expect_equal(power$power, rowMeans(verdicts))
  }
})

test_that("a locally optimal design is judged at its guess, on any number of threads", {
  doses <- data.frame(dose = 0:10)
  design <- pick_design(doses, 30, family = poisson(), coefficients = c(-1, 0.2), replace = TRUE)
  powers <- lapply(1:2, function(threads) {
    withr::with_seed(8, design_power(design, control = pick_control(threads = threads)))
  })
  expect_identical(powers[[1]], powers[[2]])
  expect_equal(powers[[1]]$effect, 0.2 * diff(range(design$data$dose)))
  expect_equal(design_power(design, effect = 0.5)$effect, 0.5)
  expect_message(
    design_power(design, simulations = 1e6, control = pick_control(time_limit = 0)), "time limit"
  )
})
