quadratic <- ~ temp * time + I(temp^2) + I(time^2)

test_that("a summary's variances are those of the whole region", {
  withr::local_seed(1)
  box <- design_region(temp = c(150, 200), time = c(10, 30))
  cut <- design_region(temp = c(150, 200), time = c(10, 30), where = ~ temp + 2 * time <= 240)
  middles <- (1:300 - 0.5) / 300
  cells <- expand.grid(temp = 150 + 50 * middles, time = 10 + 20 * middles)
  edges <- expand.grid(temp = seq(150, 200, 0.25), time = seq(10, 30, 0.125))
  for (region in list(box, cut)) {
    for (blocks in list(NULL, c(4, 4))) {
      design <- pick_design(region, 8, quadratic, criterion = "I", blocks = blocks)
      inside <- function(points) design_variance(design, points[region_contains(region, points), ])
      found <- summary(design)$variance
      expect_equal(found[["mean"]], design$value, tolerance = 1e-6)
      expect_equal(found[["mean"]], mean(inside(cells)), tolerance = 3e-3)
      expect_equal(found[["median"]], median(inside(cells)), tolerance = 0.01)
      expect_equal(found[["largest"]], max(inside(edges)), tolerance = 2e-3)
      expect_equal(mean(design_variance(design)), design$value, tolerance = 0.01)
    }
  }
})

test_that("the search for the largest variance finds it among too many corners to list", {
  withr::local_seed(2)
  region <- do.call(design_region, setNames(rep(list(c(-1, 1)), 16), letters[1:16]))
  design <- pick_design(region, 19, ~.)
  corners <- cbind(1, as.matrix(expand.grid(rep(list(c(-1, 1)), 16))))
  inverse <- solve(crossprod(model.matrix(~., design$data)))
  expect_equal(summary(design)$variance[["largest"]], max(rowSums(corners %*% inverse * corners)))
})

test_that("power, budgets and fits take a region's effects across its ranges", {
  withr::local_seed(3)
  region <- design_region(temp = c(150, 200), time = c(10, 30), kind = c("a", "b"))
  design <- pick_design(region, 8, ~ temp * time + kind)
  expect_equal(design_power(design)$power, rep(f_power(8, 1, 3), 4))
  expect_equal(summary(design)$d_efficiency, 100)
  expect_equal(dim(alias(design)$alias), c(5, 2))
  budget <- design_budget(region, c(8, 16), ~ temp * time + kind, effect = 2)
  expect_equal(budget$power, f_power(c(8, 16), 1, c(3, 11)))
  sheet <- transform(run_sheet(design), y = 0.1 * temp + 0.2 * time)
  expect_equal(unname(coef(design_fit(design, sheet, "y"))), c(21.5, 2.5, 2, 0, 0))
  design <- pick_design(region, 10, quadratic, criterion = "I")
  coded <- transform(design$data, temp = temp / 25 - 7, time = time / 10 - 2)
  variance <- unname(diag(solve(crossprod(model.matrix(quadratic, coded)))))[-1]
  expect_equal(design_power(design)$power, f_power(c(1, 1, 4, 4, 1) / variance, 1, 4))
})

test_that("designs and weights on regions are printed and drawn", {
  withr::local_seed(4)
  withr::local_pdf(NULL)
  quick <- pick_control(effort = 0.05)
  pick <- function(...) pick_design(..., control = quick)
  cut <- design_region(temp = c(150, 200), time = c(10, 30), where = ~ temp + 2 * time <= 240)
  blend <- design_region(a = c(0.2, 0.7), b = c(0.1, 0.6), c = c(0, 0.4), mixture = letters[1:3])
  mixed <- design_region(a = c(0, 1), b = c(1, 2, 4), c = c("u", "v"), d = c(FALSE, TRUE))
  designs <- list(
    pick(cut, 8, quadratic), design_weights(cut, model = quadratic, tolerance = 0.01),
    pick(blend, 8, ~ 0 + (a + b + c)^2),
    pick(design_region(x = c(0, 1)), 5, ~ poly(x, 3, raw = TRUE)),
    pick(mixed, 8, ~ a + c), pick(mixed, 8, ~., criterion = "I"),
    pick(mixed, 16, ~., blocks = list(rep(4, 4), rep(2, 8)), hard_to_change = list("a", "c"))
  )
  for (design in designs) {
    for (type in c("runs", "variance", "profile", "fds")) expect_silent(plot(design, type))
    expect_output(print(summary(design)), "in a region of.*over\\s+the\\s+region")
  }
  expect_output(print(designs[[7]]), "4 whole plots of 4, holding a.*8\\s+subplots\\s+of\\s+2")
  expect_equal(design_power(designs[[7]])$error_df, c(2, 6, 3, 6))
  expect_refusal(plot(designs[[1]], "profile", at = list(temp = 200, time = 30)), "outside")
})
