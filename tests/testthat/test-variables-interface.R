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
  expect_refusal(pick_variables(mpg ~ .^2, mtcars, method = "enumerate"), "At most 22")
  expect_refusal(credible_sets(lm(mpg ~ wt, mtcars)), "pick_variables")
})

test_that("errors name their cause", {
  y <- mtcars$mpg
  times <- structure(cbind(time = y, status = mtcars$am), class = "Surv")
  fit <- pick_variables(numbers, y)
  expect_refusals(
    pick_variables(numbers, times),
    pick_variables(cbind(am, vs) ~ wt, mtcars),
    pick_variables(seen ~ age, patients),
    pick_variables(site ~ age, patients),
    pick_variables(smoker ~ age, patients, family = gaussian()),
    pick_variables(smoker ~ age, patients, errors = "t"),
    pick_variables(numbers, y, family = binomial()),
    pick_variables(numbers, y, family = poisson()),
    pick_variables(numbers, y, family = binomial("probit")),
    pick_variables(numbers, y, family = quasipoisson),
    pick_variables(numbers, y, weights = -y),
    pick_variables(numbers, y, weights = 1:3),
    pick_variables(numbers, y, weights = replace(y, 4, NA)),
    pick_variables(numbers, y, prior_weights = 1:3),
    pick_variables(mpg ~ wt + hp, mtcars, prior_weights = c(wt = 1, power = 2)),
    pick_variables(cor(numbers), 1:10),
    drevs(numbers, y > 20),
    confint(fit, "weight"),
    formula(fit),
    predict(fit, numbers, offset = y)
  )
})

test_that("the bindings refuse inputs whose lengths disagree", {
  outcome <- list(distribution = 0, tested = FALSE, weights = NULL, offset = NULL, tied = 0)
  pick <- function(x, y, assign) call_core(core_pick_variables, x, y, outcome, assign, 1L, list())
  expect_refusal(pick(numbers, mtcars$mpg[-1], 1:10), "response")
  expect_refusal(pick(numbers, mtcars$mpg, 1:9), "terms")
  expect_refusal(pick(list(mtcars$wt, 1), mtcars$mpg, 1:2), "column")
  expect_refusal(call_core(core_linear_predictor, numbers, 1), "coefficients")
})

test_that("the methods of lm() work", {
  fit <- pick_variables(log(mpg) ~ ., mtcars)
  reference <- confint(lm(mpg ~ ., mtcars), level = 0.9)
  expect_identical(dimnames(confint(fit, level = 0.9)), dimnames(reference))
  expect_identical(confint(fit, "wt"), confint(fit)["wt", , drop = FALSE])
  expect_identical(update(fit, . ~ . - wt)$pip, pick_variables(log(mpg) ~ . - wt, mtcars)$pip)
  expect_identical(nobs(update(fit, data = mtcars[1:20, ], slab = "g")), 20L)
  piped <- pick_variables(mtcars, mpg ~ wt * hp)
  expect_named(update(piped, ~ . + am)$pip, c("wt", "hp", "am", "wt:hp"))
  expect_identical(update(emvs(numbers, mtcars$mpg), theta = 0.5)$theta, 0.5)
  expect_identical(predict(fit, type = "response"), fitted(fit))
  parts <- predict(fit, mtcars[1:3, ], type = "terms")
  expect_equal(rowSums(parts) + attr(parts, "constant"), fitted(fit)[1:3])

  own <- augment(fit, interval = "prediction")
  expect_named(own, c("log(mpg)", names(mtcars)[-1], ".fitted", ".lower", ".upper", ".resid"))
  expect_identical(rownames(own), rownames(mtcars))
  expect_equal(own$.resid, log(mtcars$mpg) - own$.fitted)
  expect_equal(augment(fit, mtcars, interval = "prediction")[12:15], own[12:15])
  expect_equal(augment(fit, newdata = mtcars[3:5, ])$.resid, own$.resid[3:5])
  expect_null(augment(fit, newdata = mtcars[-1])$.resid)
})

test_that("a saved fit holds nothing of its caller's", {
  make <- function() {
    large <- runif(1e6)
    do.call(pick_variables, list(log(mpg) ~ wt * hp, mtcars, family = gaussian()))
  }
  expect_lt(length(serialize(make(), NULL)), 1e6)
})

test_that("a time limit cuts an enumeration short", {
  set.seed(6)
  x <- matrix(rnorm(60 * 22), 60)
  for (y in list(x[, 1] + rnorm(60), x[, 1] + rnorm(60) > 0)) {
    hurried <- pick_control(time_limit = 0.05)
    fit <- suppressWarnings(
      pick_variables(x, y, size_prior = c(50, 50), method = "enumerate", control = hurried)
    )
    expect_identical(fit$stopped, "time_limit")
    expect_identical(which.max(fit$pip), c(V1 = 1L))
  }
})

test_that("a time limit returns an answer and says so", {
  set.seed(3)
  x <- correlated_blocks(100, 50, 10, 0.9)
  y <- x[, 5] + rnorm(100)
  fit <- suppressWarnings(pick_variables(x, y, control = pick_control(time_limit = 0)))
  expect_identical(fit$stopped, "time_limit")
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
