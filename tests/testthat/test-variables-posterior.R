test_that("the cement data give BAS's probabilities", {
  skip_if_not_installed("MASS")
  fit <- pick_variables(y ~ ., MASS::cement, slab = "g", slab_scale = 13, size_prior = c(1, 1))
  expect_within(fit$pip, c(0.9019245, 0.6895830, 0.4652762, 0.6329266), 1e-7)
  expect_identical(fit$selected, c("x1", "x2", "x4"))
  expect_equal(sum(fit$models$probability), 1)
})

test_that("enumeration matches brute force, with factors and covariates", {
  set.seed(1)
  data <- data.frame(correlated_blocks(30, 2, 2, 0.9), f = gl(3, 10), g = gl(5, 1, 30))
  data$age <- rnorm(30)
  data$y <- data$X1 + data$age + (data$f == 2) + rnorm(30)
  blocks <- c(as.list(data[1:4]), list(model.matrix(~f, data)[, -1], model.matrix(~g, data)[, -1]))
  for (slab in c("independent", "g")) {
    truth <- brute_posterior(blocks, data$y, 29, 1, slab == "g", data$age, c(2, 3))
    fit <- pick_variables(
      y ~ ., data,
      always = "age", slab = slab, slab_scale = if (slab == "g") 29 else 1, size_prior = c(2, 3)
    )
    expect_equal(unname(fit$pip), c(truth$pip, 1))
    expect_equal(fit$models$score, sort(truth$scores, decreasing = TRUE)[1:20])
    expect_equal(fitted(fit), truth$fitted)
  }
})

test_that("the default slab averages over the documented grid", {
  set.seed(2)
  x <- correlated_blocks(20, 1, 5, 0.7)
  y <- x[, 2] + rnorm(20)
  scales <- c(2^(4:9), 4^(5:20))
  weights <- ifelse(scales < 1024, 1, 2) / sqrt(1 + scales / 20)
  truth <- brute_posterior(columns_as_blocks(x), y, scales, weights / sum(weights))
  fit <- pick_variables(x, y)
  expect_equal(unname(fit$pip), truth$pip, tolerance = 1e-6)
  expect_equal(fit$models$score, sort(truth$scores, decreasing = TRUE)[1:20], tolerance = 1e-6)
  expect_equal(fitted(fit), truth$fitted, tolerance = 1e-6)
})

test_that("the members hold the best models' mass", {
  set.seed(3)
  found <- replicate(40, {
    x <- correlated_blocks(50, 4, 4, 0.99)
    y <- drop(x[, c(1, 3, 14, 16)] %*% rep(1, 4)) + rnorm(50)
    best <- pick_variables(x, y)$models[1:10, ]
    members <- pick_variables(x, y, method = "chains", control = pick_control(0.01))$members
    c(sum(exp(members$score)) / sum(exp(best$score)), best$model[[1]] %in% members$model)
  })
  expect_gte(mean(found[1, ]), 0.9)
  expect_gte(mean(found[2, ]), 0.95)
})

test_that("chains are within 0.01 of enumeration, on each vector path", {
  on_each_vector_path(function() {
    set.seed(4)
    for (case in 1:4) {
      data <- data.frame(correlated_blocks(50, 3, 4, c(0.99, 0.9)[case %% 2 + 1]), f = gl(5, 10))
      data$y <- data$X1 + data$X5 - data$X6 + 0.4 * data$X12 + (data$f == 2) + rnorm(50)
      slab <- if (case > 2) "g" else "independent"
      exact <- pick_variables(y ~ ., data, slab = slab)
      sampled <- pick_variables(y ~ ., data, slab = slab, method = "chains")
      expect_true(sampled$converged)
      expect_within(sampled$pip, exact$pip, 0.01)
      expect_within(fitted(sampled), fitted(exact), 0.05)
      expect_within(sampled$models$probability[[1]], exact$models$probability[[1]], 0.04)
    }
  })
})

test_that("chains score wide factors as enumeration does, in small models and large ones", {
  set.seed(13)
  data <- data.frame(matrix(rnorm(120 * 10), 120), f = gl(12, 10), g = gl(3, 1, 120))
  data$half <- gl(2, 60) # nested in f
  for (effects in list(c(1, rep(0, 9)), rep(1, 10))) {
    data$y <- drop(as.matrix(data[1:10]) %*% effects) + 0.5 * rnorm(12)[data$f] +
      0.4 * (data$g == 2) + rnorm(120)
    for (slab in c("independent", "g")) {
      fit <- function(method) pick_variables(y ~ ., data, slab = slab, method = method)$pip
      expect_within(fit("chains"), fit("enumerate"), 0.01)
    }
  }
})

test_that("hundreds of copies of a column make one credible set", {
  set.seed(14)
  x <- matrix(rnorm(100 * 3), 100)[, rep(1:3, 300)]
  sets <- credible_sets(pick_variables(x, x[, 1] + x[, 2] + rnorm(100)))
  expect_setequal(tapply(sets$position %% 3, sets$set, mean), 1:2)
  expect_gt(min(table(sets$set)), 250)
})

test_that("permuting rows and columns permutes the probabilities", {
  set.seed(15)
  x <- correlated_blocks(40, 3, 4, 0.9)
  y <- x[, 2] - x[, 7] + rnorm(40)
  rows <- sample(40)
  columns <- sample(12)
  shuffled <- pick_variables(x[rows, columns], y[rows])
  expect_equal(unname(shuffled$pip), unname(pick_variables(x, y)$pip[columns]))
})

test_that("chains on random pools match a sum over all small models", {
  set.seed(5)
  x <- correlated_blocks(60, 100, 6, 0.8)
  y <- 0.7 * x[, 3] + rnorm(60)
  # This size prior leaves almost no mass on more than two terms, and those have closed forms.
  shapes <- c(1, 20000)
  r <- drop(cor(x, y))
  rho <- cor(x)
  mass <- function(k, explained) {
    exp(lbeta(shapes[1] + k, shapes[2] + 600 - k) + (59 - k) / 2 * log(61) -
      59 / 2 * log(1 + 60 * (1 - explained)))
  }
  diag(rho) <- 0
  pairs <- mass(2, (outer(r^2, r^2, "+") - 2 * rho * outer(r, r)) / (1 - rho^2) * (1 - diag(600)))
  diag(pairs) <- 0
  truth <- (mass(1, r^2) + rowSums(pairs)) / (mass(0, 0) + sum(mass(1, r^2)) + sum(pairs) / 2)
  fit <- pick_variables(
    x, y,
    slab = "g", slab_scale = 60, size_prior = shapes, control = pick_control(effort = 20)
  )
  expect_within(fit$pip, truth, 0.01)
  expect_equal(sum(fit$pip[truth < 0.001]), sum(truth[truth < 0.001]), tolerance = 0.1)
})

test_that("the reported error is the spread between seeds", {
  set.seed(6)
  x <- correlated_blocks(80, 50, 10, 0.9)
  y <- drop(x[, c(5, 105, 305)] %*% c(0.8, -0.6, 0.5)) + rnorm(80)
  fits <- replicate(15, pick_variables(x, y), simplify = FALSE)
  spread <- apply(sapply(fits, `[[`, "pip"), 1, var)
  reported <- rowMeans(sapply(fits, `[[`, "pip_error")^2)
  expect_within(log(sum(spread) / sum(reported)) / 2, 0, log(1.6))
})

test_that("opposite-signed pairs are found, among few columns and among many", {
  for (p in c(300, 4000)) {
    set.seed(p)
    x <- correlated_blocks(200, p / 10, 10, 0.9)
    y <- drop(x[, c(4, 5, 204, 205)] %*% c(2, -2, 2, -2)) + rnorm(200)
    shuffled <- sample(p)
    fit <- pick_variables(x[, shuffled], y)
    expect_setequal(shuffled[fit$pip > 0.5], c(4, 5, 204, 205))
  }
})

test_that("defaults are right from no signal to an exact fit", {
  set.seed(7)
  for (p in c(8, 100, 600)) {
    x <- matrix(rnorm(100 * p), 100)
    noise <- rnorm(100)
    expect_length(pick_variables(x, noise)$selected, 0)
    for (size in c(0.1, 1e-3, 0)) {
      for (slab in c("independent", "g")) {
        fit <- pick_variables(x, 10 * x[, 1] + 0.3 * x[, 2] + size * noise, slab = slab)
        expect_identical(fit$selected, c("V1", "V2"))
        expect_within(coef(fit)[2:3], c(10, 0.3), size / 2 + 1e-6)
      }
    }
  }
  x <- matrix(rnorm(1000 * 50), 1000)
  expect_identical(pick_variables(x, x[, 4] / 3 + rnorm(1000))$selected, "V4")
})

test_that("perfectly collinear columns share their probability", {
  set.seed(8)
  for (p in c(6, 60)) {
    x <- matrix(rnorm(80 * p), 80)
    x[, 2] <- -3 * x[, 1]
    for (slab in c("independent", "g")) {
      for (size in c(1, 1e-4)) {
        fit <- pick_variables(x, 2 * x[, 1] + x[, 5] + size * rnorm(80), slab = slab)
        expect_within(fit$pip[[1]], fit$pip[[2]], 0.04)
        expect_within(coef(fit)[[2]] - 3 * coef(fit)[[3]], 2, size / 2)
        expect_setequal(credible_sets(fit)$position, c(1, 2, 5))
      }
    }
  }
})

test_that("units, origins and contrasts change nothing", {
  set.seed(9)
  x <- round(1024 * matrix(rnorm(40 * 6), 40))
  y <- round(x[, 1] + 1024 * rnorm(40))
  units <- 10^c(-200, 200, 0, 0, 3, -3)
  moved <- sweep(sweep(x, 2, c(0, 0, 1e13, -1e9, 0, 0), "+"), 2, units, "*")
  fit <- pick_variables(x, y)
  other <- pick_variables(moved, 2^-160 * (y + 1e12))
  expect_equal(other$pip, fit$pip)
  expect_equal(coef(other)[-1] * units * 2^160, coef(fit)[-1])

  data <- data.frame(x, y, f = gl(4, 10))
  fit <- pick_variables(y ~ ., data)
  other <- pick_variables(y ~ ., transform(data, f = ordered(f, c(3, 1, 4, 2))))
  expect_equal(other$pip, fit$pip)
  expect_equal(fitted(other), fitted(fit))
})

test_that("credible sets and intervals cover", {
  set.seed(10)
  runs <- replicate(40, simplify = FALSE, {
    x <- correlated_blocks(250, 10, 10, 0.95)
    signals <- sample(100, 3)
    mean <- drop(x[, signals] %*% rnorm(3, sd = 0.7))
    y <- mean + rnorm(250)
    fit <- pick_variables(x[1:200, ], y[1:200])
    sets <- credible_sets(fit)
    # An interval for the mean is calibrated when the prior is the one that made the data.
    informed <- pick_variables(x[1:200, ], y[1:200], slab_scale = 0.49, size_prior = c(300, 9700))
    inside <- function(fit, truth, interval) {
      ends <- predict(fit, x[201:250, ], interval = interval)
      mean(ends[, "lwr"] < truth[201:250] & truth[201:250] < ends[, "upr"])
    }
    list(
      sets = tapply(sets$position %in% signals, sets$set, any),
      intervals = c(inside(informed, mean, "confidence"), inside(fit, y, "prediction"))
    )
  })
  covered <- unlist(lapply(runs, `[[`, "sets"))
  expect_gt(length(covered), 50)
  expect_gte(mean(covered), 0.9)
  expect_within(rowMeans(sapply(runs, `[[`, "intervals")), 0.95, 0.035)
})

test_that("with one certain model, intervals are lm()'s", {
  set.seed(11)
  data <- data.frame(a = rnorm(30, 50), b = rnorm(30), f = gl(3, 10))
  data$y <- 20 * data$a + 30 * data$b + rnorm(30)
  fit <- pick_variables(y ~ ., data, always = ~ a + f)
  reference <- lm(y ~ ., data)
  for (interval in c("confidence", "prediction")) {
    ours <- predict(fit, data, interval = interval)
    theirs <- predict(reference, data, interval = interval)
    expect_within((ours - theirs) / (theirs[, "upr"] - theirs[, "lwr"]), 0, 0.08)
  }
  expect_within(tidy(fit)$std.error / sqrt(diag(vcov(reference)) * 25 / 23), 1, 0.1)
})

test_that("a seed fixes the result at any number of threads", {
  set.seed(12)
  x <- correlated_blocks(150, 400, 10, 0.9)
  y <- drop(x[, 100 * 1:8] %*% rep(1, 8)) + rnorm(150)
  fits <- lapply(1:2, function(threads) {
    withr::with_seed(1, pick_variables(x, y, control = pick_control(threads = threads)))
  })
  expect_identical(fits[[1]], fits[[2]])
})
