designs <- assorted_designs()

# Every string that some plotting code writes on the page.
drawn_text <- function(code) {
  file <- withr::local_tempfile(fileext = ".pdf")
  withr::with_pdf(file, code, compress = FALSE, useKerning = FALSE)
  lines <- grep("\\) Tj$", readLines(file, warn = FALSE), value = TRUE, useBytes = TRUE)
  gsub("\\\\", "", sub("^[^(]*\\((.*)\\) Tj$", "\\1", iconv(lines, "latin1", "UTF-8")))
}

test_that("every view draws every kind of design, and restores the graphical parameters", {
  withr::local_pdf(NULL)
  settings <- c("mfrow", "cex", "mar", "oma", "mgp")
  before <- par(settings)
  for (design in designs) {
    for (type in c("runs", "variance", "fds", "correlation")) {
      expect_identical(expect_silent(plot(design, type)), design)
    }
    if (!is.matrix(design$candidates)) expect_silent(plot(design, "profile"))
    expect_equal(par(settings), before)
  }
})

test_that("plots say what they show", {
  text <- drawn_text(plot(designs$split))
  expect_true(all(c("temp", "time", "kind", "18 runs chosen by the D criterion") %in% text))
  expect_match(text, "numbered by whole plot", all = FALSE)
  expect_match(drawn_text(plot(designs$existing)), "Crosses: existing runs", all = FALSE)
  expect_match(drawn_text(plot(designs$matrix)), "4 of 6 variables", all = FALSE)
  expect_match(drawn_text(plot(designs$singular, "fds")), "Not drawn: 39 points", all = FALSE)
  expect_true("temp:kind1" %in% drawn_text(plot(designs$split, "alias")))
  expect_true(all(c("a 1", "b 1", "c 1") %in% drawn_text(plot(designs$mixture))))
  expect_match(drawn_text(plot(designs$repeats, "variance")), "Darker is less", all = FALSE)
  text <- drawn_text(plot(designs$split, variables = c("kind", "time"), main = "Oven"))
  expect_equal(c("Oven", "temp") %in% text, c(TRUE, FALSE))
})

test_that("names and levels are drawn as text", {
  for (type in c("runs", "variance")) {
    expect_true(all(c("a {b}", "%s day", "{x}") %in% drawn_text(plot(designs$odd, type))))
  }
})

test_that("other designs and plain runs are compared on the same points", {
  design <- designs$repeats
  factorial <- expand.grid(temp = c(20, 30, 40), time = c(1, 3, 5))
  variance <- score_design(factorial, design$candidates, design$spec$model, criterion = c("V", "G"))
  text <- drawn_text(plot(design, "fds", compare = list(Factorial = factorial, designs$existing)))
  expected <- do.call(sprintf, c(
    "Factorial, 9 runs: mean %.3g, largest %.3g", as.list(variance$value)
  ))
  expect_true(expected %in% text)
  expect_match(text, "^D criterion, 5 runs", all = FALSE)
  text <- drawn_text(plot(designs$fixed, "fds", compare = run_sheet(designs$fixed)))
  figures <- sub(".*: ", "", grep(": mean", text, value = TRUE))
  expect_equal(figures[[2]], figures[[1]])
})

test_that("a budget is drawn with and without bounds", {
  withr::local_seed(1)
  grid <- expand.grid(a = -1:1, b = -1:1)
  text <- drawn_text(plot(design_budget(grid, 3:6, effect = 2)))
  expect_match(text, "proven bound", all = FALSE)
  expect_true("Power of the weakest term" %in% text)
  split <- design_budget(grid, c(6, 8), block_size = 2, hard_to_change = "a", replace = TRUE)
  expect_false(any(grepl("proven bound|Power", drawn_text(plot(split)))))
})

test_that("a budget's plot marks the usual power, and names the weakest term", {
  withr::local_seed(1)
  line <- data.frame(x = -1:1)
  expect_warning(budget <- design_budget(line, 2:14, ~ x + I(x^2), replace = TRUE, effect = 3))
  enough <- budget$k[which(budget$power >= 0.8)[[1]]]
  text <- paste(drawn_text(plot(budget)), collapse = " ")
  expect_match(text, paste("power 0.8, first reached with", enough, "runs"))
  expect_match(text, paste("the weakest term is", budget$weakest[budget$k == enough]), fixed = TRUE)
})

test_that("the plot of power shows every term's", {
  power <- design_power(designs$split)
  expect_true(all(c(power$term, sprintf("%.2f", power$power)) %in% drawn_text(plot(power))))
  runs <- data.frame(a = c(-1, 1), b = c(-1, 1), c = rep(c(-1, 1), each = 4))
  expect_warning(power <- design_power(runs, family = "poisson", simulations = 20), "aliased")
  expect_true("no test" %in% drawn_text(plot(power)))
})

test_that("the correlation map has a color bar and all its labels, however many and long", {
  withr::local_seed(1)
  runs <- as.data.frame(matrix(sample(c(-1, 1), 13 * 40, TRUE), 40))
  names(runs)[[1]] <- "temperature_of_the_first_oven"
  structure <- alias(runs)
  text <- drawn_text(plot(structure))
  expect_equal(as.vector(table(text)[colnames(structure$correlation)]), rep(2, 91))
  expect_true(all(c("-1", "-0.5", "0", "0.5", "1") %in% text))
})

test_that("a profile moves one variable, or trades one component against the others", {
  design <- designs$repeats
  settings <- space_settings(design, 5)
  points <- points_along(design, profile_centre(design, settings, list(time = 2)), settings)
  expect_equal(points$temp, c(seq(20, 40, 5), rep(30, 5)))
  expect_equal(points$time, c(rep(2, 5), 1:5))
  text <- drawn_text(plot(designs$split, "profile", at = list(kind = "b")))
  expect_match(text, "temp = 30, time = 3, kind = b", all = FALSE)
  stepped <- pick_design(data.frame(dose = c(1, 2, 8)), 3, ~ factor(dose))
  expect_equal(space_settings(stepped, 50)$dose, c(1, 2, 8))
  design <- designs$mixture
  settings <- space_settings(design, 5)
  centre <- profile_centre(design, settings, list(a = 0.5, b = 0.1, c = 0.4))
  points <- points_along(design, centre, settings["a"])
  expect_equal(c(points), list(a = 0:4 / 4, b = 4:0 / 20, c = 4:0 / 5))
})
