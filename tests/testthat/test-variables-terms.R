test_that("prior weights and heredity reweigh the models as documented", {
  set.seed(1)
  data <- data.frame(a = rnorm(60), b = rnorm(60), g = gl(3, 20))
  data$y <- 0.5 * data$a * (data$g == 2) + 0.4 * data$a * data$b + rnorm(60)
  full <- model.matrix(y ~ a * b + a * g, data)
  blocks <- lapply(1:5, function(term) full[, attr(full, "assign") == term])
  subsets <- all_subsets(5)
  odds <- c(3, 1, 0.5, 8, 20)
  allowed <- subsets[, 4] <= subsets[, 1] * subsets[, 2] &
    subsets[, 5] <= subsets[, 1] * subsets[, 3]
  for (heredity in c(TRUE, FALSE)) {
    # Zellner's slab depends only on a model's span.
    mass <- exp(brute_posterior(blocks, data$y, 10, 1, TRUE, shapes = c(1, 1))$scores) *
      exp(subsets %*% log(odds / mean(odds))) * (allowed | !heredity)
    for (method in c("enumerate", "chains")) {
      fit <- pick_variables(
        y ~ a * b + a * g, data,
        slab = "g", slab_scale = 10, size_prior = c(1, 1), prior_weights = odds,
        heredity = heredity, method = method
      )
      truth <- colSums(subsets * drop(prop.table(mass)))
      expect_within(fit$pip, truth, if (method == "chains") 0.01 else 1e-9)
    }
  }
  named <- pick_variables(y ~ a * b, data, prior_weights = c(`a:b` = 5, b = 0, a = 1))
  expect_equal(named$pip, c(pick_variables(y ~ a, data)$pip, b = 0, `a:b` = 0))
  expect_identical(pick_variables(y ~ a * b + g, data, always = "a:b")$always, c("a:b", "a", "b"))
})

test_that("reference levels and origins do not matter to an interaction", {
  set.seed(2)
  data <- data.frame(a = rnorm(90), g = gl(3, 30), b = rnorm(90))
  link <- 1.5 * data$a * (data$g == 1)
  for (y in list(link + rnorm(90), 2 * link + rlogis(90) > 0)) {
    fit <- pick_variables(y ~ a * g + a * b, data)
    moved <- transform(data, g = relevel(g, "3"), a = a + 1000)
    other <- pick_variables(y ~ a * g + a * b, moved)
    expect_equal(other$pip, fit$pip, tolerance = 1e-5)
    expect_equal(predict(other, moved), predict(fit, data), tolerance = 1e-5)
    widths <- function(fit, data) predict(fit, data, interval = "confidence") %*% c(0, -1, 1)
    expect_equal(widths(other, moved), widths(fit, data), tolerance = 0.1)
  }
})

test_that("an interaction is found among many, when its margins do nothing alone", {
  set.seed(3)
  data <- data.frame(matrix(rnorm(300 * 25), 300))
  data$y <- data$X3 * data$X17 + rnorm(300)
  fit <- pick_variables(y ~ .^2, data)
  expect_identical(fit$selected, c("X3", "X17", "X3:X17"))
  expect_within(coef(fit)[fit$selected], coef(lm(y ~ X3 * X17, data))[-1], 0.03)
})

test_that("identical columns have equal probabilities, and join a set together", {
  set.seed(4)
  x <- linked_genotypes(300, 5)
  x <- cbind(x, 2 - x)
  for (seed in 1:5) {
    fit <- pick_variables(x, rowSums(scale(x[, c(4, 27)])) / 2 + rnorm(300))
    expect_identical(unname(fit$pip[1:50]), unname(fit$pip[51:100]))
    sets <- replace(integer(100), credible_sets(fit)$position, credible_sets(fit)$set)
    expect_gt(max(sets), 0)
    expect_identical(sets[1:50], sets[51:100])
  }
})

test_that("thousands of copies, exact or not, make one set", {
  set.seed(5)
  variant <- rbinom(200, 2, 0.3)
  y <- 0.5 * drop(scale(variant)) + rnorm(200)
  x <- matrix(variant, 200, 2500)
  expect_identical(credible_sets(pick_variables(x, y))$set, rep(1L, 2500))
  near <- credible_sets(pick_variables(x + rnorm(length(x), sd = 0.005), y))
  expect_identical(unique(near$set), 1L)
  expect_within(nrow(near) / 2500, 0.95, 0.05)
})

test_that("a set in tight LD holds as much of the one effect's posterior as it claims", {
  set.seed(6)
  held <- replicate(12, {
    x <- matrix(rbinom(500, 2, 0.3), 500, 150)
    x[cbind(sample(500, 300, TRUE), rep(1:150, 2))] <- rbinom(300, 2, 0.3)
    y <- 0.5 * x[, 1] + rnorm(500)
    sum(prop.table((1 - cor(x, y)^2)^(-499 / 2))[credible_sets(pick_variables(x, y))$position])
  })
  expect_gte(mean(held), 0.94)
})
