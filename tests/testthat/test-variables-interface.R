patients <- withr::with_seed(1, {
  data <- data.frame(
    age = rnorm(90, 50, 10), dose = runif(90), site = rep(c("north", "south", "{west}"), 30),
    smoker = runif(90) < 0.4, seen = as.Date("2020-01-01") + sample(90)
  )
  data$`âge copy` <- data$age + rnorm(90, sd = 2)
  data$y <- 0.2 * data$age + 2 * (data$site == "south") + rnorm(90)
  data
})
numbers <- as.matrix(mtcars[-1])

test_that("every way of giving the data has one answer", {
  pip <- pick_variables(numbers, mtcars$mpg)$pip
  expect_named(pip, colnames(numbers))
  expect_equal(pick_variables(mtcars[-1], mtcars[1])$pip, pip)
  expect_equal(pick_variables(mpg ~ ., mtcars)$pip, pip)
  expect_equal(pick_variables(data = mtcars, formula = mpg ~ .)$pip, pip)
  expect_equal(pick_variables(mtcars, mpg ~ .)$pip, pip)
  expect_equal(pick_variables(mtcars, formula = mpg ~ .)$pip, pip)
  expect_equal(pick_variables(I(2 * mpg) ~ ., as.matrix(mtcars))$pip, pip)
  expect_equal(with(mtcars, pick_variables(mpg ~ wt))$pip[[1]], 1, tolerance = 1e-5)
  skip_if_not_installed("Matrix")
  expect_equal(pick_variables(Matrix::Matrix(numbers, sparse = TRUE), mtcars$mpg)$pip, pip)
})

test_that("a formula can have more columns than terms() takes", {
  set.seed(2)
  data <- as.data.frame(matrix(rnorm(40 * 25000), 40))
  data$y <- 3 * data$V24000 + rnorm(40)
  expect_identical(pick_variables(y ~ . - V1, data)$selected, "V24000")
})

test_that("a tall data frame, which is read in place, gives the matrix's fit", {
  set.seed(5)
  x <- cbind(a = rnorm(5000, 1e3), b = rpois(5000, 3), c = rnorm(5000), d = runif(5000))
  y <- drop(x %*% c(1, 0.05, 0, 0.1)) + rnorm(5000)
  data <- transform(data.frame(y, x, id = "text"), b = as.integer(b))
  fit <- pick_variables(y ~ . - id, data, always = "a")
  expect_equal(coef(fit), coef(pick_variables(x, y, always = "a")))
  expect_equal(predict(fit, data), fitted(fit))
  expect_equal(coef(emvs(data[2:5], y)), coef(emvs(x, y)))
  certain <- pick_variables(y ~ a + c, data, always = "c", slab_scale = 1e6)
  expect_equal(coef(certain), coef(lm(y ~ a + c, data)), tolerance = 1e-6)
  data$c[4321] <- NA
  expect_refusal(pick_variables(y ~ . - id, data), "Column c .* row 4321")
})

test_that("a constant predictor gets zero and a message", {
  x <- cbind(numbers[, 1:3], flat = 7, numbers[, 4:10])
  expect_message(fit <- pick_variables(x, mtcars$mpg), "flat", class = "detpick_constant_column")
  expect_identical(c(fit$pip[[4]], coef(fit)[["flat"]]), c(0, 0))
  expect_equal(fit$pip[-4], pick_variables(numbers, mtcars$mpg)$pip)
  expect_refusal(pick_variables(x[, 4], mtcars$mpg), "nothing to choose")
})

test_that("missing values are named, or skipped on request", {
  data <- patients
  data$y[c(3, 8)] <- NA
  expect_refusal(pick_variables(y ~ ., data), "response y .* rows 3, 8")
  data$dose[20] <- Inf
  fit <- pick_variables(y ~ ., data, na_action = "omit")
  expect_equal(coef(fit), coef(pick_variables(y ~ ., data[-c(3, 8, 20), ])))
  expect_identical(which(is.na(augment(fit, data)$.resid)), c(3L, 8L, 20L))
  expect_identical(nobs(fit), 87L)
  expect_named(residuals(fit), as.character(setdiff(1:90, c(3, 8, 20))))
  expect_output(print(fit), "3 of the rows")
})

test_that("a covariate that must stay keeps its copy out", {
  fit <- pick_variables(y ~ ., patients, always = "age")
  expect_identical(fit$selected, c("age", "site"))
  expect_equal(pick_variables(y ~ ., patients, always = 1)$pip, fit$pip)
  quoted <- setNames(patients, replace(names(patients), 1, "a`{ge}"))
  expect_identical(pick_variables(y ~ .^2, quoted, always = "a`{ge}")$pip[[1]], 1)
  doubled <- transform(patients, months = 12 * age)
  expect_message(pick_variables(y ~ ., doubled, always = "age"), "months")
  expect_refusal(pick_variables(y ~ ., doubled, always = ~ age + months), "months")
  expect_refusal(pick_variables(y ~ ., patients, always = "weight"), "weight")
})

test_that("a factor is one term, and predictions use its training levels", {
  fit <- pick_variables(y ~ age + site * smoker + poly(dose, 2), patients)
  expect_named(fit$pip, c("age", "site", "smoker", "poly(dose, 2)", "site:smoker"))
  expect_named(coef(fit), names(coef(lm(y ~ age + site * smoker + poly(dose, 2), patients))))
  south <- patients$site == "south"
  expect_equal(predict(fit, patients[south, ]), fitted(fit)[south])
  expect_refusal(predict(fit, transform(patients, site = "east")), "east")
  expect_equal(fitted(fit) + residuals(fit), patients$y)
})

test_that("a factor with an empty cell loses only the aliased column", {
  data <- warpbreaks[!(warpbreaks$wool == "B" & warpbreaks$tension == "H"), ]
  fit <- pick_variables(breaks ~ wool:tension, data, slab = "g")
  cells <- pick_variables(breaks ~ interaction(wool, tension), data, slab = "g")
  expect_equal(fitted(fit), fitted(cells))
})

test_that("bad input is refused by name", {
  y <- mtcars$mpg
  expect_refusal(pick_variables(numbers, factor(y > 20)), "must be numeric, not factor")
  expect_refusal(pick_variables(smoker ~ ., patients), "smoker must be numeric")
  expect_refusal(pick_variables(numbers, y[-1]), "31 values, but there are 32")
  expect_refusal(pick_variables(numbers), "`y` is missing")
  expect_refusal(pick_variables(numbers, rep(0.1, 32)), "constant")
  expect_refusal(pick_variables(numbers[1:2, ], y[1:2]), "At least 3")
  expect_refusal(pick_variables(numbers, y, slabscale = 1), "slab_scale")
  expect_refusal(pick_variables(numbers, y, size_prior = c(1, 0)), "size_prior")
  expect_refusal(pick_variables(numbers, y, size_prior = c(1e-300, 1e300)), "size_prior")
  expect_refusal(pick_variables(y ~ numbers), "numbers would enter or leave as a whole")
  expect_refusal(pick_variables(mtcars, "mpg"), "1 value, but there are 32")
  expect_refusal(pick_variables(numbers, y, members = 1000), "at most 200")
  expect_refusal(pick_variables(~wt, mtcars), "must have a response")
  expect_refusal(pick_variables(kpl ~ wt, mtcars), "kpl")
  expect_refusal(pick_variables(mpg ~ wt - 1, mtcars), "intercept")
  expect_refusal(pick_variables(mpg ~ wt + offset(hp), mtcars), "Offsets")
  expect_refusal(pick_variables(mpg ~ .^2, mtcars, method = "enumerate"), "At most 22")
  expect_refusal(credible_sets(lm(mpg ~ wt, mtcars)), "pick_variables")
})

test_that("a time limit returns an answer and says so", {
  set.seed(3)
  x <- correlated_blocks(100, 50, 10, 0.9)
  y <- x[, 5] + rnorm(100)
  fit <- suppressWarnings(pick_variables(x, y, control = pick_control(time_limit = 0)))
  expect_identical(fit$stopped, "time limit")
  expect_false(fit$converged)
  expect_true(all(is.finite(c(fit$pip, coef(fit)))))
  expect_output(print(fit), "time limit")
})

test_that("results print, tidy, plot and survive saving", {
  fit <- pick_variables(y ~ ., patients)
  expect_identical(unserialize(serialize(fit, NULL)), fit)
  expect_lte(length(capture.output(print(fit))), 24)
  expect_output(print(summary(fit)), "site{west}", fixed = TRUE)
  expect_identical(tidy(fit, conf.int = TRUE)$term, names(coef(fit)))
  expect_equal(glance(fit)$r.squared, 1 - var(residuals(fit)) / var(patients$y))
  expect_identical(as.data.frame(fit)$pip, unname(fit$pip))
  expect_equal(augment(fit, newdata = patients[1:2, ])$.fitted, fitted(fit)[1:2])

  withr::local_pdf(NULL)
  before <- par("mar")
  set.seed(4)
  empty <- pick_variables(matrix(rnorm(4000), 50), rnorm(50))
  expect_identical(nrow(credible_sets(empty)), 0L)
  expect_output(print(summary(empty)), "(none)", fixed = TRUE)
  for (result in list(fit, empty)) {
    plot(result, main = "Title")
    plot(result, type = "models")
  }
  expect_identical(par("mar"), before)
})
