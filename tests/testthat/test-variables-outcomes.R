test_that("each family agrees with importance sampling, by enumeration and by chains", {
  set.seed(1)
  x <- scale(correlated_blocks(120, 1, 4, 0.7))
  link <- drop(x %*% c(0.6, 0, -0.3, 0))
  exposure <- log(runif(120, 0.5, 2))
  odds <- c(1, 4, 0.5, 2)
  agrees <- function(y, log_likelihood, variance = function(fit) 0.5, ...) {
    fit <- pick_variables(x, y, slab_scale = 0.5, prior_weights = odds, ...)
    truth <- sampled_posterior(x, function(eta) log_likelihood(eta, fit), variance(fit), odds)
    expect_identical(fit$method, "enumeration")
    expect_within(fit$pip, truth$pip, 0.02)
    expect_within(coef(fit)[-1], truth$slopes, 0.03)
    chains <- pick_variables(x, y, slab_scale = 0.5, prior_weights = odds, method = "chains", ...)
    expect_within(chains$pip, fit$pip, 0.01)
    expect_within(coef(chains), coef(fit), 0.02)
  }
  y <- rbinom(120, 1, plogis(link - 1))
  agrees(y, function(eta, fit) dbinom(y, 1, plogis(eta), log = TRUE))
  y <- rpois(120, exp(link / 2 + exposure))
  agrees(
    y, function(eta, fit) dpois(y, exp(eta + exposure), log = TRUE),
    family = poisson(), offset = exposure, errors = "normal"
  )
  y <- rnbinom(120, 1.5, mu = exp(link + 1))
  agrees(y, function(eta, fit) dnbinom(y, fit$theta, mu = exp(eta), log = TRUE), family = poisson)
  y <- link + rt(120, 2)
  agrees(
    y, function(eta, fit) dt((y - eta) / fit$sigma, fit$df, log = TRUE),
    function(fit) 0.5 * fit$sigma^2 * (fit$df + 3) / (fit$df + 1)
  )
})

test_that("weights are lm()'s and glm()'s", {
  set.seed(2)
  data <- data.frame(correlated_blocks(40, 1, 4, 0.6), f = gl(4, 10))
  w <- rexp(40)
  data$y <- data$X1 + rnorm(40) / sqrt(w)
  blocks <- c(as.list(data[1:4]), list(model.matrix(~f, data)[, -1]))
  # A weighted regression is a plain one of the rows times the weights' roots.
  left <- function(x) qr.Q(qr(sqrt(w)), complete = TRUE)[, -1] |> crossprod(sqrt(w) * x)
  lifted <- function(x) qr.Q(qr(rep(1, 40)), complete = TRUE)[, -1] %*% left(x)
  truth <- brute_posterior(lapply(blocks, lifted), drop(lifted(data$y)), 39)
  fit <- pick_variables(y ~ ., data, weights = w, slab_scale = 1, errors = "normal")
  expect_equal(unname(fit$pip), truth$pip)
  data$y <- data$y + 3 * data$X1
  own <- cbind(data, count = w)
  sure <- pick_variables(y ~ X1 + X2, own, weights = count, always = "X2", slab_scale = 1e6)
  expect_equal(coef(sure), coef(lm(y ~ X1 + X2, data, weights = w)), tolerance = 0.01)

  times <- rep(0:3, 10)
  data$y <- rbinom(40, 1, plogis(2 * data$X1))
  weighted <- pick_variables(y ~ ., data, weights = times)
  repeated <- pick_variables(y ~ ., data[rep(1:40, times), ], slab_scale = 1)
  expect_within(update(weighted, slab_scale = 1)$pip, repeated$pip, 0.005)
  expect_identical(c(nobs(weighted), length(fitted(weighted))), c(30L, 40L))

  data$y <- rbinom(40, 20, plogis(data$X1)) / 20
  shares <- pick_variables(y ~ X1, data, family = binomial(), weights = rep(20, 40))
  expect_within(coef(shares), coef(glm(y ~ X1, binomial(), data, weights = rep(20, 40))), 0.02)
})

test_that("normal and Poisson data get exactly the plain result", {
  set.seed(3)
  x <- correlated_blocks(200, 5, 10, 0.8)
  responses <- list(gaussian = x[, 3] + rnorm(200), poisson = rpois(200, exp(x[, 3] / 2)))
  for (family in names(responses)) {
    fits <- lapply(c("auto", "normal"), function(errors) {
      withr::with_seed(1, pick_variables(x, responses[[family]], family = family, errors = errors))
    })
    expect_identical(fits[[1]], fits[[2]])
  }
})

test_that("credible sets hold true effects under every kind of noise", {
  set.seed(4)
  x <- linked_genotypes(400, 20)
  outcomes <- list(
    t2 = function(signal) pick_variables(x, 0.5 * signal + rt(400, 2)),
    lognormal = function(signal) pick_variables(x, 0.3 * signal + rlnorm(400)),
    rare = function(signal) pick_variables(x, rbinom(400, 1, plogis(signal - 3.5))),
    counts = function(signal) {
      pick_variables(x, rnbinom(400, 1, mu = exp(0.4 * signal + 1)), family = poisson())
    }
  )
  for (fit_to in outcomes) {
    expect_lte(sum(replicate(5, count_sets(fit_to(0))[["all"]])), 1)
    counts <- rowSums(replicate(8, {
      effects <- sample(200, 2)
      count_sets(fit_to(rowSums(scale(x[, effects]))), effects)
    }))
    expect_gte(counts[["true"]], 7)
    expect_gte(counts[["true"]], counts[["all"]] - 1)
  }
})

test_that("a rare variant with a large effect is found, and outliers are named", {
  set.seed(5)
  x <- cbind(rare = rep(1:0, c(8, 492)), matrix(rnorm(500 * 40), 500))
  noise <- rnorm(500)
  for (effect in c(8, 200)) {
    clean <- pick_variables(x, effect * x[, 1] + noise)
    expect_identical(c(clean$selected, clean$errors), c("rare", "normal"))
    spoiled <- pick_variables(x, effect * x[, 1] + x[, 2] + replace(noise, c(77, 300), c(40, -1e6)))
    expect_identical(spoiled$selected, c("rare", "V2"))
    expect_within(coef(spoiled)[1:3], c(0, effect, 1), 1)
    expect_identical(spoiled$outliers[1:2], c(300L, 77L))
    expect_output(print(spoiled), "Outlying rows +300, 77")
  }
})

test_that("t errors survive many ties, and an exact fit of all but one row", {
  set.seed(10)
  x <- matrix(rnorm(400 * 30), 400)
  counts <- rnbinom(400, 0.7, mu = exp(0.5 * x[, 1] + 0.5 * x[, 2]))
  censored <- pmax(0, x[, 1] + x[, 2] + rnorm(400) - 1.5)
  for (y in list(counts, censored, replace(x[, 1] + x[, 2], 3, 50))) {
    expect_identical(pick_variables(x, y)$selected, c("V1", "V2"))
  }
})

test_that("predictions are of the mean under skewed errors, in any units", {
  set.seed(6)
  x <- matrix(runif(6000 * 5, -2, 2), 6000)
  y <- x[, 1] + rlnorm(6000)
  # The larger fit has enough rows to score every model by one expansion.
  for (rows in list(1:600, 1:6000)) {
    fit <- pick_variables(x[rows, ], y[rows])
    expect_identical(c(fit$selected, fit$errors), c("V1", "t"))
    expect_within(coef(fit)[1:2], c(exp(0.5), 1), 8 / sqrt(length(rows)))
    ends <- predict(fit, x, interval = "prediction", level = 0.8)
    expect_within(c(mean(y < ends[, "lwr"]), mean(y > ends[, "upr"])), 0.1, 0.03)
  }
  moved <- pick_variables(1e-50 * x[1:600, ], 1e100 * (y[1:600] + 1e4))
  expect_equal(moved$pip, pick_variables(x[1:600, ], y[1:600])$pip, tolerance = 1e-4)
})

test_that("with one certain model and many rows, estimates and intervals are glm()'s", {
  set.seed(7)
  for (n in c(1000, 12000)) {
    data <- data.frame(a = runif(n, 49, 51), b = runif(n, -1, 1), f = gl(2, 1, n))
    data$t <- runif(n, 1, 3)
    link <- data$a - 50 + data$b + 0.5 * (data$f == 2)
    data$yes <- factor(runif(n) < plogis(link), labels = c("no", "yes"))
    data$count <- rpois(n, data$t * exp(link))
    formulas <- list(binomial = yes ~ a + b + f, poisson = count ~ a + b + f + offset(log(t)))
    for (family in names(formulas)) {
      formula <- formulas[[family]]
      fit <- pick_variables(formula, data, family = family, always = ~ a + f, errors = "normal")
      reference <- glm(formula, family, data)
      errors <- sqrt(diag(vcov(reference)))
      expect_within((confint(fit) - confint.default(reference)) / errors, 0, 0.35)
      for (type in c("link", "response")) {
        theirs <- unname(predict(reference, type = type))
        expect_equal(predict(fit, data, type = type), theirs, tolerance = 0.03)
        expect_equal(predict(fit, type = type), predict(fit, data, type = type))
      }
    }
  }
  ends <- predict(fit, data[1:50, ], interval = "prediction")
  expect_within(ends[, -1], outer(ends[, 1], c(0.025, 0.975), function(m, p) qpois(p, m)), 1.5)
})

test_that("separation gives finite results, and every method works", {
  set.seed(8)
  withr::local_pdf(NULL)
  for (p in c(4, 60)) {
    x <- matrix(rnorm(80 * p), 80)
    x[, 2] <- x[, 1]
    fits <- list(
      pick_variables(x, x[, 1] > 0), pick_variables(x[, -2], 1 + (x[, 1] > 0), always = 1),
      pick_variables(cbind(x[, 1] > 0, x[, -2:-1]), rpois(80, 9 * (x[, 1] > 0)), family = "poisson")
    )
    expect_identical(credible_sets(fits[[1]])$position, 1:2)
    for (fit in fits) {
      expect_gt(fit$pip[[1]], 0.49)
      expect_true(all(is.finite(c(confint(fit), unlist(augment(fit, interval = "prediction"))))))
      expect_output(print(summary(fit)), "link")
      expect_silent(plot(fit))
    }
  }
})

test_that("chains for a binary response repeat at any number of threads", {
  set.seed(9)
  x <- correlated_blocks(150, 50, 10, 0.9)
  y <- x[, 5] - x[, 105] + rlogis(150) > 0
  fits <- lapply(1:2, function(threads) {
    withr::with_seed(1, pick_variables(x, y, control = pick_control(threads = threads)))
  })
  expect_identical(fits[[1]], fits[[2]])
})
