test_that("designs under budgets and crossing quotas agree with enumeration", {
  optimal <- logical()
  for (seed in 1:80) {
    problem <- random_limited_design(seed, slip = if (seed %% 4 == 0) 0.7 else 0)
    arguments <- problem$arguments
    if (!is.finite(problem$best)) {
      text <- refusal_text(do.call(pick_design, arguments))
      # Only what enumeration confirms may be called impossible.
      if (grepl("cannot be met", text)) expect_false(problem$feasible)
      next
    }
    design <- do.call(pick_design, arguments)
    counts <- tabulate(design$rows, 9)
    expect_true(problem$allows(counts) && (arguments$replace || max(counts) == 1), label = seed)
    expect_equal(design$value, problem$value(counts), tolerance = 1e-6)
    expect_lte(design$bound, problem$best * (1 + 1e-6))
    optimal <- c(optimal, design$value <= problem$best * (1 + 1e-6))

    if (arguments$criterion %in% c("D", "A", "C", "V")) {
      proof <- do.call(pick_design, c(arguments, list(control = pick_control(prove = TRUE))))
      expect_identical(proof$stopped, "optimal")
      expect_equal(proof$value, problem$best, tolerance = 1e-5)
    }
    if (is.null(arguments$keep)) {
      weights <- do.call(design_weights, arguments)
      expect_true(problem$allows(weights$weights), label = seed)
      expect_lte(weights$bound, problem$best * (1 + 1e-6))
      expect_gt(weights$efficiency, 1 - 1e-5)
    }
  }
  expect_gt(length(optimal), 50)
  expect_gte(mean(optimal), 0.95)
})

doses <- data.frame(dose = seq(0, 10, 0.5), site = rep(c("a", "b", "c"), 7))
curve <- ~ dose + I(dose^2)

test_that("without k, D-optimal weights spend equally on as many points as there are parameters", {
  ends <- data.frame(x = c(-1, 0, 1), price = c(1, 2, 5))
  weights <- design_weights(ends, model = ~ x + I(x^2), cost = ~price, budget = 30, replace = TRUE)
  expect_equal(weights$weights, c(10, 5, 2), tolerance = 1e-5)
  expect_equal(c(weights$k, weights$cost), c(17, 30), tolerance = 1e-5)
  design <- pick_design(ends, model = ~ x + I(x^2), cost = "price", budget = 30, replace = TRUE)
  expect_identical(tabulate(design$rows), c(10L, 5L, 2L))
  expect_identical(design$stopped, "optimal")
  expect_output(print(design), "17 runs.*Cost +30 of a budget of 30")
})

test_that("equal costs give the design of as many runs as they buy", {
  design <- pick_design(doses, model = curve, cost = 0.1, budget = 0.7)
  plain <- pick_design(doses, 7, curve)
  expect_identical(design$k, 7L)
  expect_equal(design[c("value", "bound")], plain[c("value", "bound")], tolerance = 1e-4)
})

test_that("kept rows are paid for, omitted rows need no cost, and existing runs are free", {
  gaps <- transform(doses, price = replace(2 + dose, 2, NA), dose = replace(dose, 2, NA))
  design <- pick_design(
    gaps, model = curve, cost = ~price, budget = 30, keep = 21, existing = doses[20:21, ],
    na_action = "omit"
  )
  expect_true(21 %in% design$rows)
  expect_equal(design$cost, sum(gaps$price[design$rows]))
  expect_lte(design$cost, 30)
  expect_identical(pick_design(doses, 1, ~1, cost = 3, budget = 3, keep = 4)$rows, 4L)
})

test_that("a budget holds in greedy designs, in blocks, for groups and under draws", {
  price <- 2 + doses$dose
  limited <- function(...) pick_design(doses, ..., cost = price, budget = 60)
  designs <- list(
    limited(model = curve, method = "greedy"), limited(12, curve, method = "greedy"),
    limited(12, curve, blocks = c(6, 6)), limited(model = curve, group = rep(1:7, each = 3)),
    limited(model = ~dose, family = binomial(), coefficients = rbind(c(-2, 0.5), c(-4, 0.6)))
  )
  for (design in designs) {
    expect_equal(design$cost, sum(price[design$rows]))
    expect_lte(design$cost, 60)
    expect_identical(design$k, length(design$rows))
    expect_gt(design$efficiency, 0.5)
  }
})

test_that("score_design() compares with the best use of the budget", {
  for (k in list(NULL, 20)) {
    settings <- list(model = curve, cost = ~ 2 + dose, budget = 120, replace = TRUE)
    design <- do.call(pick_design, c(list(doses), k, settings))
    expect_equal(score_design(design, doses)$efficiency[[1]], design$efficiency, tolerance = 1e-3)
  }
  ends <- data.frame(x = c(-1, 0, 1), price = c(1, 2, 5))
  score <- score_design(rep(1:3, 3), ends, ~ x + I(x^2), cost = ~price, budget = 30)
  expect_equal(score$efficiency[[1]], (27 / 100)^(1 / 3), tolerance = 1e-4)
})

test_that("margins hold on a table too large for one linear program", {
  withr::local_seed(1)
  n <- 6000
  x <- cbind(1, matrix(rnorm(3 * n), n))
  by <- list(site = sample(10, n, TRUE), year = sample(6, n, TRUE), crew = sample(3, n, TRUE))
  quotas <- Map(function(groups, each) quota(groups, exactly = each), by, c(3, 5, 10))
  cost <- runif(n, 1, 10) + by$site
  design <- pick_design(x, 30, quotas = quotas, cost = cost, budget = 250)
  weights <- design_weights(x, 30, quotas = quotas, cost = cost, budget = 250)
  for (counts in list(tabulate(design$rows, n), weights$weights)) {
    margins <- unlist(lapply(by, rowsum, x = counts))
    expect_equal(margins, rep(c(3, 5, 10), c(10, 6, 3)), ignore_attr = TRUE)
    expect_lte(sum(cost * counts), 250 + 1e-8)
  }
  expect_gt(design$efficiency, 0.95)
  expect_lte(design$bound, weights$value)
})

test_that("the amount that an error names is a budget that works", {
  for (k in list(NULL, 5)) {
    attempt <- function(budget) {
      twins <- doses[c(1, 1, 1, 1, 1, 7:21), ]
      do.call(pick_design, c(list(twins), k, model = curve, cost = ~ 2 + dose, budget = budget))
    }
    needed <- expect_error(attempt(11), class = "detpick_budget_error")$needed
    expect_equal(needed, 2 + 5 + 5.5 + if (is.null(k)) 0 else 4)
    expect_equal(attempt(needed)$cost, needed)
  }
})

test_that("errors name the cause", {
  crossed <- data.frame(site = c("a", "a", "b", "b", "c", "c"), year = c(1, 1, 1, 1, 1, 2), x = 1:6)
  margins <- list(quota(~site, at_least = c(a = 1, b = 1), at_most = 2), quota(~year, at_most = 1))
  # Each pair of margins can be met, and all three by halves of rows.
  odd <- data.frame(a = c(1, 1, 2, 2), b = c(1, 2, 1, 2), c = c(1, 2, 2, 1), x = 1:4)
  thrice <- lapply(c("a", "b", "c"), quota, exactly = 1)
  expect_equal(design_weights(odd, 2, ~x, quotas = thrice)$weights, rep(0.5, 4))
  expect_refusals(
    pick_design(crossed, 2, ~x, quotas = margins),
    design_weights(crossed, 2, ~x, quotas = margins),
    pick_design(odd, 2, ~x, quotas = thrice),
    pick_design(doses, model = curve, cost = ~ 2 + dose, budget = 7),
    pick_design(doses, model = curve, cost = ~ 2 + dose, budget = 1),
    pick_design(doses, 6, curve, cost = ~ 2 + dose, budget = 15),
    pick_design(doses, model = curve, cost = 5, budget = 25, quotas = quota(~site, at_least = 2)),
    pick_design(doses, model = curve, cost = ~ 2 + dose, budget = 20, keep = 20:21),
    pick_design(doses, model = curve, cost = ~dose, budget = 20),
    pick_design(doses, model = curve, cost = c(NA, -1, 1:19), budget = 20),
    pick_design(doses, model = curve, cost = ~site, budget = 20),
    pick_design(doses, model = curve, cost = ~price, budget = 20),
    pick_design(doses, model = curve, cost = "price", budget = 20),
    pick_design(doses, model = curve, cost = 1:2, budget = 20),
    pick_design(doses, model = curve, cost = 1, budget = -1),
    pick_design(doses, model = curve, cost = 1e-9, budget = 1, replace = TRUE),
    pick_design(doses, model = curve, budget = 20),
    pick_design(doses, 5, curve, cost = 1),
    pick_design(doses, model = curve, cost = 1, budget = 6, blocks = c(3, 3)),
    pick_design(doses, model = curve, cost = 1, budget = 6, method = "dpp")
  )
})

test_that("coresets and shards refuse budgets and quotas that cross", {
  field <- transform(doses, year = rep(1:7, each = 3))
  margins <- list(quota(~site, at_most = 2), quota(~year, at_most = 2))
  expect_refusal(
    coreset(field, 6, model = curve, quotas = margins), "do not cover quotas that cross"
  )
  # Within each piece these are nested.
  pieces <- shards(split(field, field$site))
  expect_refusal(pick_design(pieces, 6, curve, quotas = margins), "do not cover quotas that cross")
  expect_refusal(
    pick_design(pieces, model = curve, cost = 1, budget = 6), "cover `cost` and `budget`"
  )
})

test_that("the search changes the counts of cells under exact margins", {
  withr::local_seed(2)
  x <- matrix(rnorm(36 * 3), 36)
  layout <- expand.grid(site = 1:6, year = 1:6)
  # One row per site and per year is a permutation, which no single exchange can leave.
  orders <- as.matrix(expand.grid(rep(list(1:6), 6)))
  orders <- orders[rowSums(2^orders) == 126 & rowSums(orders) == 21, ]
  best <- min(apply(orders, 1, function(site) criterion_value(crossprod(x[site + 6 * 0:5, ]), "A")))
  margins <- lapply(layout, quota, exactly = 1)
  expect_equal(pick_design(x, 6, criterion = "A", quotas = margins)$value, best)
})

test_that("a greedy design under a tight budget counts the cheap rows that it has used up", {
  for (seed in 1:20) {
    set.seed(seed)
    x <- cbind(1, rnorm(30), rnorm(30))
    price <- 1 + rowSums(x^2) + round(runif(30))
    cheapest <- order(price)[1:10]
    budget <- 1.15 * sum(price[cheapest])
    design <- pick_design(x, 10, cost = price, budget = budget, method = "greedy")
    expect_lte(design$cost, budget)
    expect_lt(design$value, det(crossprod(x[cheapest, ]))^(-1 / 3))
  }
})

test_that("weights meet their tolerance when a row's price follows its information", {
  set.seed(1)
  x <- cbind(1, matrix(rnorm(2e4 * 14), ncol = 14))
  weights <- design_weights(x, cost = rowSums(x^2), budget = 900)
  expect_gte(weights$efficiency, 1 - 1e-6)
  # The trace of the information is the money spent, which bounds its determinant.
  expect_gte(weights$value, 15 / 900)
  expect_equal(weights$value, det(crossprod(x * sqrt(weights$weights)))^(-1 / 15))
})
