test_that("a run sheet holds every run once, with each block in one piece", {
  withr::local_seed(1)
  grid <- expand.grid(temp = c(20, 40), time = 1:4, day = as.Date("2024-01-01"))
  design <- pick_design(grid, 12, ~ temp * time, blocks = c(2, 3, 3, 4), hard_to_change = "temp")
  sheet <- run_sheet(design)
  expect_named(sheet, c(".run", ".block", "temp", "time", "day", ".row"))
  expect_equal(sheet$.run, 1:12)
  expect_length(rle(as.integer(sheet$.block))$values, 4)
  restored <- sheet[order(sheet$.block, sheet$.row), names(design$data)]
  expect_equal(restored, design$data, ignore_attr = "row.names")
  expect_named(run_sheet(sheet), names(sheet))
  expect_identical(withr::with_seed(2, run_sheet(design)), withr::with_seed(2, run_sheet(design)))
})

test_that("every order that respects the blocks is equally likely", {
  withr::local_seed(3)
  runs <- data.frame(id = 1:4, .block = c("a", "b", "a", "b"))
  orders <- table(replicate(800, paste(run_sheet(runs)$id, collapse = "")))
  expect_length(orders, 8)
  expect_gt(chisq.test(orders)$p.value, 0.001)
})

test_that("run sheets come from matrices and single runs, and not from weights", {
  expect_setequal(run_sheet(diag(3))$V1, c(0, 1))
  expect_equal(run_sheet(data.frame(x = 5)), data.frame(.run = 1L, x = 5))
  sheet <- run_sheet(mtcars)
  expect_equal(sheet[-1], mtcars[rownames(sheet), ])
  expect_error(run_sheet(design_weights(diag(3))), "weights, not runs")
  expect_error(run_sheet(data.frame(x = 1:2, .block = c(1, NA))), ".block.*row 2")
})

test_that("subplots stay together within their whole plots, in every possible order", {
  withr::local_seed(4)
  runs <- data.frame(id = 1:5, .subblock = c(1, 2, 1, 1, 1), .block = c("a", "a", "a", "b", "b"))
  expect_named(run_sheet(runs), c(".run", ".block", ".subblock", "id"))
  orders <- table(replicate(640, paste(run_sheet(runs)$id, collapse = "")))
  expect_length(orders, 16)
  expect_match(names(orders), "13|31")
  expect_gt(chisq.test(orders)$p.value, 0.001)
})
