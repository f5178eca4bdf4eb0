test_that("k can change, rows can repeat, and a model can shrink or have a prior", {
  x <- square_grid()
  retry <- refused(pick_design(x, 2), "Use `k = 3` or more")
  expect_best(retry(k = 3), x)
  expect_best(retry(model = ~a), x, ~a)
  expect_best(retry(prior = 1), x, prior = 1)
  expect_refusal(retry(k = 4, blocks = c(1, 1, 2)), "after the first takes a run.*k = 5")
  expect_valued(retry(k = 5, blocks = c(1, 2, 2)), ~ a + b, ratio = Inf)

  few <- x[1:4, ]
  retry <- refused(pick_design(few, 6), "Ask for at most 4")
  expect_best(retry(k = 4), few)
  expect_best(retry(replace = TRUE), few, replace = TRUE)
  expect_refusal(retry(blocks = c(3, 3), replace = FALSE), 'replace = "blocks"')
  expect_valued(retry(blocks = c(3, 3), replace = "blocks"), ~ a + b, ratio = Inf)
})

test_that("blocks can be written as suggested", {
  x <- square_grid()
  retry <- refused(pick_design(x, 24, blocks = 4), "rep.6, 4.")
  expect_valued(retry(blocks = rep(6, 4)), ~ a + b, ratio = Inf)
  expect_refusal(retry(blocks = list(12, c(8, 4), c(4, 4, 4)), k = 12), "c.4, 4, 4.")
  expect_valued(retry(blocks = c(4, 4, 4), k = 12), ~ a + b, ratio = Inf)
  expect_refusal(retry(k = NULL, blocks = c(4, 4), budget = 9, cost = 1), "their sum as `k`")

  retry <- refused(pick_design(x, 32, blocks = list(rep(2, 16), rep(4, 8))), "outer sizes first")
  nested <- list(rep(4, 8), rep(2, 16))
  expect_equal(as.vector(table(as.data.frame(retry(blocks = nested))$.block)), rep(4, 8))
  expect_refusal(retry(blocks = nested, hard_to_change = "a"), 'list."a", "b".')
  for (hard in list(list("a", "b"), list("a", NULL))) {
    runs <- as.data.frame(retry(blocks = nested, hard_to_change = hard, replace = TRUE))
    expect_equal(nrow(unique(runs[c(".block", "a")])), 8)
  }
  expect_refusal(retry(blocks = nested, variance_ratio = Inf), "subblocks' sizes alone")
  expect_valued(retry(blocks = nested[[2]], variance_ratio = Inf), ~ a + b, ratio = Inf)

  retry <- refused(pick_design(x, 6, blocks = c(3, 3), keep = 5), "as `existing`, or require rows")
  center <- quota(seq_len(9) == 5, at_least = c(`TRUE` = 1))
  expect_true(5 %in% retry(keep = NULL, quotas = center)$rows)
  beside <- retry(keep = NULL, existing = x[c(1, 9), ])
  expect_lt(beside$value, retry(keep = NULL)$value)
})

test_that("split plots can change their sizes, their ratio or their terms", {
  x <- square_grid()
  retry <- refused(pick_design(x, 6, blocks = c(3, 3), hard_to_change = "z"), "columns are a, b")
  expect_valued(retry(hard_to_change = "a"), ~ a + b, ratio = 1)

  retry <- refused(pick_design(x, 8, blocks = c(4, 4), hard_to_change = "a"), "Use smaller whole")
  expect_valued(retry(blocks = c(3, 3, 2)), ~ a + b, ratio = 1)
  expect_valued(retry(replace = TRUE), ~ a + b, ratio = 1)
  expect_refusal(retry(replace = TRUE, variance_ratio = Inf), "finite `variance_ratio`")
  curved <- ~ a + I(a^2) + b
  expect_refusal(retry(replace = TRUE, model = curved), "at least 3 whole plots, or fewer terms")
  expect_valued(retry(model = curved, blocks = c(3, 3, 2)), curved, ratio = 1)

  retry <- refused(
    pick_design(x, 8, blocks = rep(2, 4), hard_to_change = "a", replace = FALSE),
    "more or larger blocks.*once in each block"
  )
  expect_valued(retry(replace = "blocks"), ~ a + b, ratio = 1)
  expect_valued(retry(blocks = c(3, 3, 2)), ~ a + b, ratio = 1)
})

test_that("costs and budgets can be mended as suggested", {
  x <- data.frame(a = 0:4)
  retry <- refused(pick_design(x, cost = ~a, budget = 5), "Leave such rows out")
  paid <- x[-1, , drop = FALSE]
  expect_identical(retry(x = paid)$data$a, c(1L, 4L))
  beside <- retry(x = paid, existing = x[1, , drop = FALSE])
  expect_equal(beside$value, d_of(cbind(1, c(0, 1, 4))))

  retry <- refused(pick_design(paid, cost = ~a, budget = 2), "Raise it, or use a smaller model")
  expect_identical(retry(budget = 3)$rows, 1:2)
  expect_identical(retry(model = ~ 0 + a)$rows, 2L)
  expect_identical(retry(prior = 1)$rows, 2L)

  retry <- refused(pick_design(x, cost = 1, budget = 1e9, replace = TRUE), "part of the budget")
  expect_identical(retry(budget = 10)$rows, rep(c(1L, 5L), each = 5))
})

test_that("quotas can be loosened, or met by another k, a smaller model or a prior", {
  x <- data.frame(a = c(1, 2, 4, 8), g = c("u", "u", "v", "v"), h = c("y", "z", "y", "z"))
  none <- quota(~g, at_most = c(v = 0))
  retry <- refused(pick_design(x, 2, ~g, quotas = none), "Loosen them, remove terms")
  expect_best(retry(quotas = quota(~g, at_most = 1)), x, ~g)
  expect_best(retry(model = ~a), x[1:2, ], ~a)
  expect_equal(retry(prior = 1)$value, d_of(rbind(diag(2), cbind(1, c(0, 0)))))

  retry <- refused(pick_design(x, 2, ~g, quotas = none, cost = 1, budget = 9), "Loosen the limits")
  expect_best(retry(quotas = NULL), x, ~g)
  expect_best(retry(model = ~a), x[1:2, ], ~a)
  expect_identical(retry(prior = 1)$rows, 1:2)

  retry <- refused(pick_design(x, 3, ~a, quotas = quota(~g, at_most = 1)), "Change `k` or the")
  expect_identical(retry(k = 2)$rows, c(1L, 4L))
  expect_best(retry(quotas = quota(~g, at_most = 2)), x, ~a)
  expect_refusal(retry(quotas = quota(~g, at_most = c(w = 1))), "groups are u, v")
  expect_identical(retry(quotas = quota(~g, at_most = c(v = 1)))$rows, c(1L, 2L, 4L))
  retry <- refused(design_weights(x, 1, ~a, quotas = quota(~g, exactly = 1)), "total of the weig")
  expect_equal(retry(k = 2)$value, d_of(cbind(1, c(1, 8))), tolerance = 1e-5)

  margins <- list(quota(~g, at_least = c(u = 2)), quota(~h, at_least = c(y = 2)))
  retry <- refused(pick_design(x, 2, ~a, quotas = margins), "Loosen one of these quotas, or change")
  expect_identical(retry(k = 3)$rows, 1:3)
  expect_identical(retry(quotas = margins[1])$rows, 1:2)
  x$i <- c("p", "q", "q", "p")
  thrice <- lapply(c(~g, ~h, ~i), quota, exactly = 1)
  expect_refusal(retry(quotas = thrice), "Only fractions of rows could")
  expect_equal(design_weights(x, 2, ~a, quotas = thrice)$weights, rep(0.5, 4), tolerance = 1e-6)
})

test_that("groups can be fewer, more, repeated, or counted whole", {
  x <- data.frame(school = rep(c("p", "q", "r"), each = 2), a = c(1, 2, 3, 4, 5, 9), side = 1:2)
  retry <- refused(pick_design(x, 4, ~a, group = ~school), "Ask for at most 3")
  expect_best(retry(k = 3), x, ~a)
  expect_equal(retry(replace = TRUE)$value, d_of(cbind(1, rep(c(1, 2, 5, 9), 2))))
  expect_refusal(retry(k = 2, quotas = quota(~side, at_most = 1)), "counts whole groups")
  expect_identical(retry(k = 2, quotas = quota(~school, at_most = c(p = 0)))$rows, 3:6)

  retry <- refused(pick_design(x, 1, ~ a + school, group = ~school), "Use a larger `k`")
  expect_best(retry(k = 3), x, ~ a + school)
  expect_identical(retry(model = ~a)$rows, 5:6)
  expect_valued(retry(prior = 1), ~ a + factor(school, c("p", "q", "r")), prior = 1)
})

test_that("a draw that loses a parameter can be left out, met by candidates, or by a prior", {
  x <- data.frame(dose = 1:4)
  draws <- cbind(top = 1, knee = c(2.5, 2.5, 9))
  model <- ~ top * pmin(dose, knee)
  retry <- refused(pick_design(x, 2, model, coefficients = draws), "such draws", expect_cause)
  gradient <- function(dose, knee) cbind(pmin(dose, knee), dose > knee)
  expect_equal(retry(coefficients = draws[1:2, ])$value, d_of(gradient(2:3, 2.5)), tolerance = 1e-6)
  value <- function(design, prior) {
    at <- function(knee) d_of(rbind(prior, gradient(design$data$dose, knee)))
    exp(mean(log(sapply(draws[, "knee"], at))))
  }
  wider <- retry(x = data.frame(dose = c(1:4, 10)))
  expect_equal(wider$value, value(wider, NULL), tolerance = 1e-6)
  expect_equal(retry(prior = 1)$value, value(retry(prior = 1), diag(2)), tolerance = 1e-6)
})

test_that("where no proof is offered, the efficiency is still a bound", {
  x <- square_grid()
  prove <- pick_control(prove = TRUE)
  retry <- refused(pick_design(x, 5, criterion = "G", control = prove), "still bounds")
  plain <- retry(control = NULL)
  best <- best_by_enumeration(model.matrix(~., x), 5, "G")
  expect_lte(plain$efficiency, best / plain$value + 1e-9)
  expect_best(retry(criterion = "A"), x, criterion = "A")

  # On a sphere every row ties, and k rows can have at most k / 4 in each direction.
  withr::local_seed(1)
  sphere <- matrix(rnorm(12e4), ncol = 4)
  sphere <- sphere / sqrt(rowSums(sphere^2))
  retry <- refused(pick_design(sphere, 4001, control = prove), "Leave out `prove`")
  expect_equal(retry(control = NULL)$value, 4 / 4001, tolerance = 1e-5)
})

test_that("screening designs take the criteria, units and regions suggested", {
  x <- cube_grid(c(-1, 1), 3)
  retry <- refused(pick_design(x, 8, ~ .^2, criterion = "alias"), "terms of higher order")
  expect_identical(retry(potential = ~ a:b:c)$value, 0)
  expect_best(retry(criterion = "D"), x, ~ .^2)

  curve <- ~ a + I(a^2)
  wide <- data.frame(a = 1e3 + seq(-1, 1, 0.5))
  retry <- refused(pick_design(wide, 4, curve, criterion = "A", replicates = 1), "coded = TRUE")
  expect_equal(retry(coded = TRUE)$rows, c(1, 3, 3, 5))
  ranged <- retry(x = design_region(a = range(wide$a)))
  expect_equal(sort(as.data.frame(ranged)$a), wide$a[c(1, 3, 3, 5)])

  clipped <- square_grid()[-9, ]
  retry <- refused(
    pick_design(clipped, 8, blocks = rep(2, 4), hard_to_change = "a", center_points = 1),
    "exclusions with its `where`"
  )
  plots <- retry(x = design_region(a = -1:1, b = -1:1, where = ~ a + b < 2))
  expect_valued(plots, ~ a + b, ratio = 1)
  expect_true(with(as.data.frame(plots), any(a == 0 & b == 0) && all(a + b < 2)))
})

test_that("runs of one's own can be scored and mapped", {
  x <- square_grid()
  runs <- x[c(1, 3, 8), ]
  unscaled <- solve(crossprod(model.matrix(~., runs)))
  expect_refusal(design_variance(runs), "pick_design.runs, nrow.runs., model.")
  expect_equal(as.vector(design_variance(pick_design(runs, nrow(runs)), x[5, ])), unscaled[[1]])

  many <- pick_design(data.frame(a = seq(-1, 1, length.out = 2e5)), 2)
  retry <- refused(design_variance(many), "as `newdata`")
  expect_equal(as.vector(retry(newdata = data.frame(a = 0))), 0.5)

  cells <- expand.grid(g = c("u", "v", "w"), h = c("y", "z"))
  expect_refusal(suppressWarnings(score_design(cells, cells[-6, ], ~ g * h)), "Add those runs")
  expect_equal(score_design(cells, cells, ~ g * h)$value[[1]], d_of(model.matrix(~ g * h, cells)))
})

test_that("power can be had with other strata, families, effects or runs", {
  runs <- rbind(cube_grid(c(-1, 1), 2), cube_grid(c(-1, 1), 2))
  plain <- rep(f_power(8, 1, 5), 2)
  powers <- function(power) tail(power$power, 2)
  retry <- refused(design_power(runs, effect = 2, coefficients = c(0, 1, 1)), "not both")
  expect_equal(powers(retry(effect = NULL)), plain)
  expect_equal(powers(retry(coefficients = NULL)), plain)
  expect_refusal(design_power(runs, coded = TRUE), "Give both")
  expect_equal(powers(retry(effect = NULL, coded = TRUE)), plain)

  blocked <- transform(runs, .block = rep(1:2, each = 4))
  retry <- refused(design_power(runs, ~ a + b + (1 | day)), "Name the column of blocks")
  random <- retry(design = blocked, model = ~ a + b, variance_ratio = 1)
  expect_equal(powers(random), rep(f_power(8, 1, 4), 2))

  retry <- refused(design_power(runs[1:4, ], ~ a * b), "Use more runs or a smaller")
  expect_equal(powers(retry(design = runs)), rep(f_power(8, 1, 4), 2))
  expect_equal(powers(retry(model = ~ a + b)), rep(f_power(4, 1, 1), 2))

  weights <- design_weights(runs, 8)
  expect_refusal(design_power(weights), "Choose whole runs")
  expect_equal(powers(design_power(pick_design(runs, 8))), plain)

  # With no effect, a test's power is its size.
  withr::local_seed(1)
  large <- blocked[rep(1:8, 25), ]
  expect_size <- function(power) expect_rates(powers(power), c(0.05, 0.05), 1000)
  null <- c(1, 0, 0)
  retry <- refused(
    design_power(large, family = poisson(), coefficients = null, variance_ratio = 1),
    "variance_ratio = Inf"
  )
  expect_size(retry(variance_ratio = Inf))
  retry <- refused(design_power(large[1:2], family = quasipoisson()), "families are.*poisson")
  expect_size(retry(family = poisson(), coefficients = null))
  retry <- refused(design_power(large[1:2], family = Gamma(), effect = 5), "smaller `effect`")
  expect_size(retry(effect = NULL, coefficients = null))
  expect_gt(min(powers(retry(effect = 0.8))), 0.9)
  expect_gt(min(powers(retry(baseline = 0.1))), 0.5)
})

test_that("fits take the response, the counts and the smaller model suggested", {
  design <- pick_design(square_grid(), 8, blocks = c(4, 4), variance_ratio = 1)
  runs <- transform(as.data.frame(design), y = c(1, 4, 2, 8, 5, 7, 3, 9))
  retry <- refused(design_fit(design, runs, "yield"), "Its columns are.*y")
  lme <- nlme::lme(y ~ a + b, runs, ~ 1 | .block)
  expect_equal(fitted(retry(response = "y")), fitted(lme), tolerance = 1e-5, ignore_attr = TRUE)
  expect_refusal(retry(response = "y", model = ~ a + b + I(a^3)), "smaller `model`")

  design <- pick_design(square_grid(), 8)
  runs <- transform(as.data.frame(design), y = c(1, 4, 2, 8, 5, 7, 3, 9))
  shares <- transform(runs, y = y / 10)
  retry <- refused(design_fit(design, shares, "y", family = binomial()), "counts, not proportions")
  expect_equal(
    fitted(retry(data = runs, trials = 10)), fitted(glm(cbind(y, 10 - y) ~ a + b, binomial, runs))
  )
})

test_that("plots and budgets take the arguments suggested", {
  withr::local_pdf(NULL)
  rows <- cbind(1, 1:3)
  design <- pick_design(rows, 2)
  expect_refusal(plot(design, "profile"), 'type = "variance"')
  expect_refusal(plot(design, which = "variance"), "plot.detpick_design")
  expect_identical(plot(design, type = "variance"), design)
  expect_equal(as.vector(design_variance(design)), c(1, 0.5, 1))

  x <- cube_grid(c(-1, 1), 3)
  full <- pick_design(x, 8, ~ .^2)
  expect_refusal(plot(alias(full), "alias"), "Name some in `omitted`")
  third <- alias(full, ~ .^3)
  expect_identical(plot(third, "alias"), third)
  expect_equal(as.vector(third$alias), rep(0, 7))

  retry <- refused(design_budget(x, c(8, 12), blocks = c(4, 4)), "Give `block_size`")
  expect_equal(retry(blocks = NULL, block_size = 4)$value, c(1 / 8, 1 / 12))
})
