blends <- local({
  x <- expand.grid(a = 0:4 / 4, b = 0:4 / 4, temp = c(150, 175, 200), g = c("u", "v"))
  x$c <- 1 - x$a - x$b
  x[x$c >= 0, ]
})

test_that("what is coded is each quantity that the formula multiplies", {
  x <- expand.grid(dose = c(1, 10, 100), temp = c(150, 170, 200))
  model <- ~ log(dose) + I(log(dose)^2) + I(temp / 10) + I(temp > 160)
  coded <- model_matrix(x, model, coding = "coded")
  level <- log10(x$dose) - 1
  expected <- cbind(1, level, level^2, (x$temp - 175) / 25, sign(x$temp - 160))
  expect_equal(coded$matrix, expected, ignore_attr = TRUE)
  # Centering would put an intercept into this model.
  expect_equal(model_matrix(x, ~ 0 + temp, coding = "coded")$matrix[, 1], x$temp / 200)
})

test_that("coded contrasts favor no level", {
  x <- data.frame(g = letters[1:4])
  set.seed(1)
  design <- pick_design(x, 24, criterion = "A", coded = TRUE, replace = TRUE)
  expect_equal(tabulate(design$rows), rep(6, 4))
})

test_that("mixture components stay as they are, and process variables are coded", {
  model <- ~ 0 + (a + b + c)^2 + (a + b + c):temp + I(temp^2)
  expected <- model.matrix(model, transform(blends, temp = (temp - 175) / 25))
  expect_equal(model_matrix(blends, model, coding = "coded")$matrix, expected, ignore_attr = TRUE)
  typed <- rbind(blends, data.frame(a = 0.33, b = 0.33, c = 0.33, temp = 150, g = "u"))
  expect_setequal(model_matrix(typed, model, coding = "coded")$encoding$mixture, c("a", "b", "c"))
  set.seed(1)
  whole <- pick_design(blends, 12, model, coded = TRUE, criterion = "A")
  pieces <- pick_design(shards(split(blends, blends$a)), 12, model, coded = TRUE, criterion = "A")
  expect_equal(pieces$value, whole$value, tolerance = 0.01)
})

test_that("a Scheffe model gives a design, or advice that does", {
  expect_refusal(pick_design(blends, 8, ~ (a + b + c)^2), "start the model with `~ 0 \\+`")
  for (coded in c(FALSE, TRUE)) {
    for (model in c(~ 0 + (a + b + c)^2, ~ 0 + a + b + c + g, ~ 0 + (a + b + c) * g - g)) {
      design <- expect_silent(pick_design(blends, 12, model, coded = coded))
      expect_length(design$parameters, qr(model.matrix(model, blends))$rank)
    }
  }
})

test_that("a design is scored under its own settings", {
  set.seed(1)
  x <- data.frame(a = rnorm(40), b = rnorm(40), g = rep(c("u", "v"), c(36, 4)), h = 1:2)
  settings <- list(
    list(), list(replace = TRUE), list(quotas = quota(~g, exactly = 4)), list(keep = c(7, 3)),
    list(quotas = quota(x$g, exactly = 4)), list(criterion = "A", coded = TRUE, prior = 1),
    list(blocks = c(4, 4)), list(blocks = rep(2, 4), hard_to_change = "h")
  )
  for (setting in settings) {
    design <- do.call(pick_design, c(list(x, 8, ~ a + b + h), setting))
    score <- score_design(design, x)[1, ]
    expect_equal(score$value, design$value)
    expect_equal(score$efficiency, design$efficiency, tolerance = 1e-3)
  }
  design <- pick_design(x, 8, ~ a + b)
  expect_lt(score_design(design, x, replace = TRUE)$efficiency[[1]], design$efficiency - 0.05)
})
