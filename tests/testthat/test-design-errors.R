grid <- cube_grid(-1:1, 3)
nested <- list(c(4, 4, 4), rep(2, 6))

test_that("the design engine's refusals name their cause", {
  expect_refusals(
    pick_design(grid, 3),
    pick_design(grid, 28),
    pick_design(grid, 5, keep = 1:6),
    pick_design(grid, 5, target = 1:4),
    pick_design(grid, 5, criterion = "C", target = 1:3),
    pick_design(grid, 5, criterion = "C", target = rep(0, 4)),
    pick_design(grid, 6, replace = "blocks"),
    pick_design(grid, 6, variance_ratio = 1),
    pick_design(grid, 6, blocks = c(3, 4)),
    pick_design(grid, 6, blocks = c(3, 3), keep = 1),
    pick_design(grid, 6, blocks = c(3, 3), replace = "block"),
    pick_design(grid, 30, blocks = c(15, 15), replace = FALSE),
    pick_design(grid, 30, blocks = c(28, 2)),
    pick_design(grid, 12, blocks = c(nested, list(rep(1, 12)))),
    pick_design(grid, 12, blocks = rev(nested)),
    pick_design(grid, 12, blocks = nested, hard_to_change = "a"),
    pick_design(grid, 12, blocks = nested, variance_ratio = c(Inf, 1)),
    pick_design(grid, 12, blocks = c(6, 6), hard_to_change = "z"),
    pick_design(grid, 12, blocks = c(6, 6), hard_to_change = "a", variance_ratio = Inf),
    pick_design(grid, 12, blocks = c(6, 6), hard_to_change = c("a", "b")),
    pick_design(grid, 12, blocks = c(10, 2), hard_to_change = "a"),
    pick_design(
      grid, 12, ~ a * b + I(a^2) * I(b^2),
      blocks = nested, hard_to_change = list("a", "b")
    ),
    pick_design(grid, 26, blocks = rep(2, 13), hard_to_change = "a"),
    pick_design(grid, 6, criterion = "G", control = pick_control(prove = TRUE)),
    pick_design(grid, 6, blocks = c(3, 3), control = pick_control(prove = TRUE)),
    pick_design(grid, 6, method = "greedy", control = pick_control(prove = TRUE))
  )
})

test_that("the ways out that they suggest lead to designs", {
  runs <- function(...) length(pick_design(grid, ...)$rows)
  expect_identical(runs(4), 4L)
  expect_identical(runs(3, prior = 1), 3L)
  expect_identical(runs(28, replace = TRUE), 28L)
  expect_identical(runs(30, blocks = c(15, 15), replace = "blocks"), 30L)
  expect_identical(runs(30, blocks = c(28, 2), replace = TRUE), 30L)
  expect_identical(runs(12, blocks = nested, hard_to_change = list("a", NULL)), 12L)
  expect_identical(runs(12, blocks = nested[[2]], variance_ratio = Inf), 12L)
  expect_identical(runs(12, blocks = c(6, 6), hard_to_change = "a", variance_ratio = 1), 12L)
  expect_identical(runs(9, blocks = c(3, 3, 3), hard_to_change = c("a", "b")), 9L)
  expect_identical(runs(12, blocks = c(10, 2), hard_to_change = "a", replace = TRUE), 12L)
  expect_identical(runs(26, blocks = rep(2, 13), hard_to_change = "a", replace = "blocks"), 26L)
})
