runs <- expand.grid(b = c("x", "y", "z"), a = c(10, 20), copy = 1:3)[1:2]
plots <- transform(runs, .block = gl(6, 3))
grid <- expand.grid(temp = c(20, 30, 40), time = 1:3)
design <- pick_design(grid, 9, ~ temp * time)
sheet <- transform(cbind(.run = 1:9, grid), y = temp / 10 + .run %% 2, text = c("1.5", "2,5", "3"))

test_that("power, aliasing and summaries refuse bad input by name", {
  expect_refusals(
    design_power(),
    design_power(runs, alpha = 5),
    design_power(runs, efect = 1),
    design_power(runs, y ~ a),
    design_power(runs, ~ a + (1 | b)),
    design_power(runs, ~ a + Error(b)),
    design_power(design_weights(runs)),
    design_power(tidy(design_weights(runs))),
    design_power(runs, ~1),
    design_power(runs[1:6, ], ~ a * b),
    design_power(runs, variance_ratio = 1),
    design_power(plots, variance_ratio = c(1, 1)),
    design_power(split_split_plot(), variance_ratio = 1:3),
    design_power(split_split_plot()[-4]),
    design_power(runs, coefficients = 1:2),
    design_power(runs, coefficients = 1:4, effect = 1),
    design_power(runs, coded = FALSE),
    design_power(runs, trials = 3),
    design_power(runs, family = quasipoisson()),
    design_power(runs, family = Gamma(), effect = 5),
    design_power(runs, family = binomial(), baseline = 30),
    design_power(plots, family = binomial()),
    design_power(transform(runs, a = replace(a, 2, NA))),
    alias(runs, omitted = "a:b"),
    alias(design, ~ temp:speed),
    design_summary(transform(runs, .weight = -1)),
    design_variance(runs),
    design_variance(design, grid[1]),
    run_sheet(data.frame(x = 1:2, .block = c(1, NA))),
    design_budget(grid),
    design_budget(grid, 1:2),
    design_budget(grid, 4:8, blocks = 4),
    design_budget(grid, 4:8, block_size = 1:3),
    design_budget(grid, 4:5, critrion = "A")
  )
})

test_that("design_fit() refuses bad input by name", {
  expect_refusals(
    design_fit(design, sheet),
    design_fit(design, sheet, "yield"),
    design_fit(design, sheet, "temp"),
    design_fit(design, sheet, "text"),
    design_fit(design, sheet[-2], "y"),
    design_fit(design, sheet, "y", trials = 4),
    design_fit(design, transform(sheet, y = y / 10), "y", family = binomial(), trials = 10),
    design_fit(design, sheet, "y", formula = ~temp),
    design_fit(plots, transform(runs, y = 1:18), "y"),
    design_fit(plots, transform(plots, y = 1:18), "y", family = poisson()),
    design_fit(runs, transform(runs, y = 1:18, b = toupper(b)), "y")
  )
})

test_that("plots refuse bad input by name", {
  withr::local_pdf(NULL)
  singular <- pick_design(grid, 2, ~ temp + time, criterion = "C", target = c(0, 1, 0))
  expect_refusals(
    plot(design, "fdz"),
    plot(design, which = "fds"),
    plot(design, variables = "pressure"),
    plot(design, compare = design),
    plot(design, "fds", compare = grid[1]),
    plot(design, "fds", compare = transform(grid, .block = time)),
    plot(design, "profile", at = list(tmp = 1)),
    plot(design, "profile", at = list(temp = "hot")),
    plot(pick_design(diag(3), 3), "profile"),
    plot(design, "alias"),
    plot(singular, "fds", newdata = data.frame(temp = 30, time = 1.5)),
    plot(design_power(design)["power"])
  )
})

test_that("each way out that these messages suggest gives a right result", {
  withr::local_seed(1)
  withr::local_pdf(NULL)
  expect_equal(design_power(plots, variance_ratio = 1)$power[[2]], f_power(18 / 4, 1, 4))
  expect_equal(design_power(runs[1:6, ], ~ a + b)$power[[1]], f_power(6, 1, 2))
  expect_equal(design_power(runs, family = Gamma(), effect = 0.5, simulations = 20)$df, 2:1)
  fixed <- design_power(plots, ~b, family = poisson(), variance_ratio = Inf, effect = 0)
  expect_lt(abs(fixed$power - 0.05), 0.04)
  expect_equal(design_variance(pick_design(runs, nrow(runs), ~ a + b)), rep(4 / 18, 18))
  blocked <- pick_design(grid, 6, blocks = c(3, 3))
  expect_equal(design_budget(grid, 6, block_size = 3)$value, blocked$value)
  cube <- pick_design(expand.grid(a = 0:1, b = 0:1, c = 0:1), 8, ~ .^2)
  expect_silent(plot(cube, "alias", omitted = ~ .^3))
  expect_silent(plot(pick_design(diag(3), 3), "variance"))
  expect_equal(
    fitted(design_fit(design, transform(sheet, n = 10), "y", family = binomial(), trials = "n")),
    fitted(glm(cbind(y, 10 - y) ~ temp * time, binomial, sheet))
  )
})
