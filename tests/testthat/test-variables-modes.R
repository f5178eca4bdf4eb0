central_differences <- function(f, at, step = 1e-5) {
  sapply(seq_along(at), function(j) {
    move <- replace(0 * at, j, step)
    (f(at + move) - f(at - move)) / (2 * step)
  })
}

slab_probability <- function(eta, v0, v1, theta) {
  plogis(qlogis(theta) + dnorm(eta, 0, sqrt(v1), TRUE) - dnorm(eta, 0, sqrt(v0), TRUE))
}

# Textbook EM with direct solves, on standardized x and centred y.
plain_em <- function(x, y, beta, v0, v1, theta, sigma = NULL) {
  scale <- sigma %||% attr(beta, "sigma") %||%
    sqrt((sum((y - x %*% beta)^2) + sum(beta^2) / v1) / (length(y) - 1))
  for (iteration in 1:2000) {
    p <- slab_probability(beta / scale, v0, v1, theta)
    precision <- p / v1 + (1 - p) / v0
    before <- beta
    beta <- drop(solve(crossprod(x) + diag(precision), crossprod(x, y)))
    scale <- sigma %||% sqrt((sum((y - x %*% beta)^2) + sum(precision * beta^2)) / (length(y) - 1))
    if (max(abs(beta - before)) < 1e-10) break
  }
  structure(unname(beta), sigma = scale)
}

test_that("the log posterior is the joint density, and derivatives match finite differences", {
  data <- paper_data(1)
  set.seed(1)
  for (sigma in c(1, 0.6)) {
    beta <- rnorm(16)
    at <- function(f, type) function(beta) f(data$x, data$y, beta, 0.1, 100, 0.3, sigma, type)
    prior <- 0.3 * dnorm(beta, 0, 10 * sigma) + 0.7 * dnorm(beta, 0, sqrt(0.1) * sigma)
    expect_equal(
      at(spike_slab_log_posterior, "exact")(beta),
      sum(dnorm(data$y, data$x %*% beta, sigma, log = TRUE), log(prior))
    )
    for (type in c("exact", "surrogate")) {
      gradient <- at(spike_slab_gradient, type)
      value <- at(spike_slab_log_posterior, type)
      expect_within(gradient(beta), central_differences(value, beta), 1e-5)
      expect_within(at(spike_slab_hessian, type)(beta), central_differences(gradient, beta), 1e-5)
    }
  }
})

test_that("the surrogate's Hessian is the published formula, and far coefficients stay finite", {
  data <- paper_data(2)
  beta <- seq(-2, 2, length.out = 16)
  p <- function(beta) slab_probability(beta, 0.1, 100, 0.5)
  first <- (p(beta + 1e-4) - p(beta - 1e-4)) / 2e-4
  second <- (p(beta + 1e-4) - 2 * p(beta) + p(beta - 1e-4)) / 1e-8
  published <- -crossprod(data$x) - diag(p(beta) / 100 + (1 - p(beta)) / 0.1) -
    (1 / 100 - 1 / 0.1) * diag(2 * beta * first + beta^2 * second / 2)
  hessian <- function(beta, type) spike_slab_hessian(data$x, data$y, beta, 0.1, 100, 0.5, 1, type)
  expect_within(hessian(beta, "surrogate"), published, 1e-4)
  expect_gt(max(abs(hessian(beta, "exact") - published)), 10)
  expect_equal(hessian(1e6 * beta, "exact"), -crossprod(data$x) - diag(16) / 100)
  expect_true(is.finite(spike_slab_log_posterior(data$x, data$y, 1e6 * beta, 1e-8, 1, 0.5)))
})

test_that("emvs() follows textbook EM with each M-step", {
  for (shape in list(c(50, 4), c(40, 40), c(200, 36))) {
    data <- paper_data(3, shape[[1]], shape[[2]])
    ladder <- c(0.05, 0.01)
    for (sigma in list(NULL, 1.2)) {
      beta <- withr::with_seed(1, rnorm(ncol(data$x), sd = 0.2))
      fit <- emvs(data$x, data$y, ladder, 10, 0.1, sigma, start = beta, tolerance = 1e-9)
      expect_true(fit$converged)
      for (rung in 1:2) {
        beta <- plain_em(data$x, data$y, beta, ladder[[rung]], 10, 0.1, sigma)
        expect_within(fit$beta[-1, rung], beta, 1e-6)
      }
    }
  }
})

test_that("with lambda = 0, drevs() is independent EM runs", {
  data <- paper_data(4)
  starts <- withr::with_seed(1, matrix(rnorm(16 * 5), 16))
  fit <- drevs(data$x, data$y, 5, 0, 0.1, 100, 0.5, sigma = 1, start = starts)
  for (k in 1:5) {
    alone <- emvs(data$x, data$y, 0.1, 100, 0.5, sigma = 1, start = starts[, k])
    expect_identical(fit$beta[-1, k], alone$beta[-1, 1])
    expect_within(fit$beta[-1, k], plain_em(data$x, data$y, starts[, k], 0.1, 100, 0.5, 1), 1e-3)
  }
})

test_that("the DREVS objective never falls, and ends flat at the stated function", {
  cases <- expand.grid(
    kernel = c("inclusion", "coefficient"), known = c(TRUE, FALSE), blocks = c(4, 35),
    stringsAsFactors = FALSE
  )
  for (i in seq_len(nrow(cases))) {
    data <- paper_data(i, 40, cases$blocks[[i]])
    y <- data$y / sd(data$y)
    set.seed(i)
    fit <- drevs(
      data$x, y, 4, 3, c(0.2, 0.05), 5,
      sigma = if (cases$known[[i]]) 0.3, kernel = cases$kernel[[i]], tolerance = 1e-7,
      max_iterations = 1e4
    )
    expect_true(fit$converged)
    rises <- unlist(tapply(fit$trace$objective, fit$trace$v0, diff))
    expect_gte(min(rises), -1e-9)

    tau <- 1 / fit$members$sigma
    objective <- function(eta) {
      features <- eta
      if (cases$kernel[[i]] == "inclusion") features <- slab_probability(eta, 0.05, 5, 0.25)
      similarity <- exp(-as.matrix(dist(t(features)))^2 / 4)
      39 * sum(log(tau)) - sum((outer(y, tau) - data$x %*% eta)^2) / 2 +
        sum(log(0.25 * dnorm(eta, 0, sqrt(5)) + 0.75 * dnorm(eta, 0, sqrt(0.05)))) +
        3 * log(det(similarity + diag(1e-6, 4)))
    }
    eta <- sweep(fit$beta[-1, ], 2, tau, "*")
    expect_equal(glance(fit)$objective, objective(eta))
    expect_within(central_differences(objective, eta), 0, 0.01)
  }
})

test_that("npvs() ends flat in its objective, with the trace held fixed", {
  data <- paper_data(5)
  y <- data$y / sd(data$y)
  for (hessian in c("expected", "exact", "surrogate")) {
    set.seed(1)
    fit <- npvs(data$x, y, 3, 0.1, 100, 0.5, sigma = 0.25, hessian = hessian, tolerance = 1e-10)
    expect_true(fit$converged)
    mu <- 4 * fit$beta[-1, ]
    traces <- apply(mu, 2, function(beta) {
      if (hessian != "expected") {
        return(sum(diag(spike_slab_hessian(data$x, y, beta, 0.1, 100, 0.5, type = hessian))))
      }
      -sum(49 + 10 - 9.99 * slab_probability(beta, 0.1, 100, 0.5))
    })
    objective <- function(point) {
      mu <- matrix(point[1:48], 16)
      variance <- exp(point[49:51])
      both <- outer(variance, variance, "+")
      overlap <- rowMeans(exp(-as.matrix(dist(t(mu)))^2 / (2 * both)) / (2 * pi * both)^8)
      joint <- apply(mu, 2, function(beta) {
        spike_slab_log_posterior(data$x, 4 * y, beta, 0.1, 100, 0.5)
      })
      mean(joint + variance * traces / 2 - log(overlap)) + 25 * log(2 * pi) + 49 * log(4)
    }
    point <- c(mu, log(fit$members$variance))
    expect_equal(glance(fit)$objective, objective(point))
    expect_within(central_differences(objective, point), 0, 1e-3)
  }
})

test_that("models carry their exact scores, and repulsion finds more of the posterior", {
  mass <- sapply(1:8, function(seed) {
    data <- paper_data(seed)
    exact <- pick_variables(data$x, data$y, slab_scale = 1)$models
    set.seed(seed)
    vapply(0:1, function(lambda) {
      models <- drevs(data$x, data$y, lambda = lambda, v1 = 1)$models
      shared <- intersect(models$model, exact$model)
      expect_equal(
        models$score[match(shared, models$model)], exact$score[match(shared, exact$model)]
      )
      sum(exp(models$score - exact$score[[1]])) * exact$probability[[1]]
    }, 0)
  })
  expect_gt(mean(mass[2, ]), 2 * mean(mass[1, ]))
})

test_that("defaults are right from no signal to an almost exact fit, in any units", {
  set.seed(6)
  for (p in c(10, 100, 600)) {
    x <- matrix(rnorm(100 * p), 100)
    noise <- rnorm(100)
    for (method in list(emvs, drevs, npvs)) {
      expect_length(method(x, noise)$selected, 0)
      for (size in c(0.1, 1e-3)) {
        y <- 10 * x[, 1] + 0.3 * x[, 2] + size * noise
        fit <- method(1e-8 * x + 1, 1e8 * y)
        expect_identical(fit$selected, c("V1", "V2"))
        expect_within(coef(fit)[2:3] / 1e16, c(10, 0.3), size)
      }
    }
  }
})

test_that("bad input is refused, and limits are reported", {
  x <- as.matrix(mtcars[-1])
  y <- mtcars$mpg
  expect_refusal(drevs(x, y, v0 = 2, v1 = 1), "`v1` must be one number above 2")
  expect_refusal(emvs(x, y, v0 = c(1, -1)), "`v0`")
  expect_refusal(npvs(x, y, theta = 1), "`theta`")
  expect_refusal(drevs(x, y, start = 1:3), "length 10")
  expect_refusal(drevs(x, y, lamda = 1), "lambda")
  expect_refusal(emvs(x, factor(y)), "must be numeric")
  expect_refusal(spike_slab_gradient(x, y, 1:3, 0.1, 1, 0.5), "`beta` must be 10")
  expect_refusal(spike_slab_hessian(x, y, 1:10, 0.1), "`v1` and `theta` are missing")
  expect_warning(fit <- drevs(x, y, max_iterations = 2), class = "detpick_not_converged")
  expect_false(fit$converged)
  expect_identical(npvs(x, y, control = pick_control(time_limit = 0))$stopped, "time_limit")
  padded <- cbind(flat = 7, x, twin = x[, "wt"])
  expect_message(fit <- emvs(padded, y), "flat")
  expect_identical(coef(fit)[["flat"]], 0)
  expect_within(fitted(fit), fitted(emvs(x, y)), 0.1)
  fit <- emvs(padded[, -1], y, start = "ridge")
  expect_equal(coef(fit)[["twin"]], coef(fit)[["wt"]], tolerance = 1e-4)
})

test_that("results print, predict, tidy and plot", {
  withr::local_pdf(NULL)
  set.seed(7)
  for (method in list(emvs, drevs, npvs)) {
    fit <- method(iris[-1], iris$Sepal.Length)
    expect_output(print(fit), "Petal.Length")
    expect_equal(predict(fit, iris[1:5, ]), fitted(fit)[1:5])
    expect_identical(tidy(fit)$term, names(coef(lm(Sepal.Length ~ ., iris))))
    expect_equal(augment(fit, iris)$.resid, residuals(fit))
    expect_identical(sum(as.data.frame(fit)$members), nrow(summary(fit)))
    for (type in c("models", "coefficients", "objective")) expect_invisible(plot(fit, type))
  }
})
