# One strong effect, of `a`, among three columns.
one_effect <- function(n = 200) {
  withr::local_seed(1)
  x <- matrix(rnorm(3 * n), n, dimnames = list(NULL, c("a", "b", "c")))
  list(x = x, y = x[, "a"] + rnorm(n))
}

expect_found <- function(fit, term = "a") expect_identical(names(which(fit$pip > 0.5)), term)

test_that("formulas and terms can be mended as suggested", {
  x <- one_effect()$x
  y <- one_effect()$y
  data <- data.frame(x, y)
  exact <- pick_variables(x, y)
  expect_found(exact)
  expect_refusal(pick_variables(y ~ x), "pick_variables.x, y.")
  expect_refusal(pick_variables(y ~ . - 1, data), "Remove `- 1`")
  expect_equal(pick_variables(y ~ ., data)$pip, exact$pip)
  expect_refusal(update(exact, , 3), "by name")
  expect_equal(update(exact, members = 3)$pip, exact$pip)

  retry <- refused(pick_variables(cbind(x, one = 1), y, always = c("b", "one")), "Leave it out")
  expect_found(retry(x = x, always = "b"), c("a", "b"))
  retry <- refused(pick_variables(x, y, prior_weights = 1:2), "They are a, b, c")
  expect_equal(retry(prior_weights = c(1, 1, 1))$pip, exact$pip)
  expect_refusal(retry(prior_weights = c(a = 1, b = 1, z = 1)), "Its terms are a, b, c")
  expect_equal(retry(prior_weights = c(a = 1, b = 1, c = 1))$pip, exact$pip)

  retry <- refused(pick_variables(x, replace(y, 1, NA)), "omit")
  expect_equal(retry(na_action = "omit")$pip, pick_variables(x[-1, ], y[-1])$pip)

  withr::local_seed(2)
  wide <- cbind(x, matrix(rnorm(200 * 20), 200, dimnames = list(NULL, LETTERS[1:20])))
  retry <- refused(pick_variables(wide, y, method = "enumerate"), 'method = "chains"')
  expect_found(retry(method = "chains"))
})

test_that("outcomes can be given in the forms suggested", {
  x <- one_effect()$x
  y <- one_effect()$y
  withr::local_seed(2)
  retry <- refused(pick_variables(x, y = y, family = quasipoisson), "allows for overdispersion")
  expect_found(retry(y = rnbinom(200, 1, mu = exp(1 + x[, "a"])), family = poisson()))
  expect_found(retry(y = x[, "a"] + rt(200, 1.5), family = gaussian()))

  successes <- rbinom(200, 5, plogis(x[, "a"]))
  retry <- refused(pick_variables(x, y = cbind(successes, 5 - successes)), "share of successes")
  shares <- retry(y = successes / 5, weights = rep(5, 200), family = binomial())
  slope <- coef(glm(cbind(successes, 5 - successes) ~ x[, "a"], binomial))[[2]]
  expect_equal(coef(shares)[["a"]], slope, tolerance = 0.03)

  expect_refusal(drevs(x, y > 0), "takes two categories")
  retry <- refused(pick_variables(x, y > 0, errors = "t"), "Leave `errors` out")
  expect_found(retry(errors = NULL))
  third <- cut(y, 3, c("low", "middle", "high"))
  retry <- refused(pick_variables(x, y = third), "Compare one with the rest, or keep")
  expect_found(retry(y = third == "low"))
  expect_found(retry(x = x[third != "middle", ], y = droplevels(third[third != "middle"])))

  shifted <- pick_variables(x, y + 1:200, offset = 1:200)
  expect_refusal(predict(shifted, x), "Give `offset` if the fit was given one")
  expect_equal(predict(shifted, x, offset = 0), predict(pick_variables(x, y), x))
})

test_that("searches can have a start of the right size, and more steps or effort", {
  x <- one_effect()$x
  y <- one_effect()$y
  retry <- refused(emvs(x, y, start = 1:4), "vector of length 3")
  expect_equal(coef(retry(start = c(1, 0, 0)))[["a"]], coef(lm(y ~ x))[[2]], tolerance = 0.01)
  retry <- refused(npvs(x, y, start = rep(1e200, 3)), "Check `sigma` and `start`")
  expect_equal(coef(retry(start = c(1, 0, 0)))[["a"]], coef(lm(y ~ x))[[2]], tolerance = 0.03)
  twins <- cbind(x, twin = x[, "a"], sum = x[, "b"] + x[, "c"], gap = x[, "b"] - x[, "c"])
  retry <- refused(emvs(twins, y, v0 = 1e30, v1 = 1e31, start = "zero"), "Lower `v0` and `v1`")
  slopes <- coef(retry(v0 = 0.01, v1 = 100))
  expect_equal(sum(slopes[c("a", "twin")]), coef(lm(y ~ x))[[2]], tolerance = 0.01)
  retry <- refused(emvs(x, y, start = "zero", max_iterations = 1), "max_iterations", expect_warning)
  expect_true(retry(max_iterations = 500)$converged)

  withr::local_seed(1)
  x <- correlated_blocks(40, 4, 5, 0.9)
  y <- x[, 1] - x[, 2] + x[, 6] + x[, 11] + rnorm(40)
  exact <- pick_variables(x, y, method = "enumerate")
  retry <- refused(
    pick_variables(x, y, method = "chains", control = pick_control(time_limit = 0)),
    "Raise `time_limit`", expect_warning
  )
  expect_within(retry(control = pick_control(time_limit = 60))$pip, exact$pip, 0.05)
})

test_that("summary statistics can be mended as suggested", {
  x <- one_effect()$x
  y <- one_effect()$y
  z <- setNames(z_scores(x, y), colnames(x))
  ld <- cor(x)
  exact <- pick_variables(x, y, errors = "normal")
  expect_same <- function(summaries, fit = exact) {
    expect_equal(pick_variables(summaries)$pip, fit$pip, tolerance = 1e-6)
  }
  expect_refusal(pick_variables(ld, z), "pick_variables.summary_statistics")
  retry <- refused(summary_statistics(rev(z), ld, 200), "Make it the same")
  expect_same(retry(z = z))
  expect_refusal(retry(z = z, ld = cov(3 * x)), "cov2cor")
  expect_same(retry(z = z, ld = cov2cor(cov(3 * x))))
  expect_refusal(retry(z = replace(z, 3, NA)), "Remove such variants")
  expect_refusal(retry(z = z, ld = replace(ld, c(3, 6:8), NaN)), "does not vary in the panel")
  expect_same(retry(z = z[1:2], ld = ld[1:2, 1:2]), pick_variables(x[, 1:2], y, errors = "normal"))
  expect_refusal(retry(z = z, ld = replace(ld, c(2:4, 6:8), -0.9)), "from the same people")

  each <- sapply(1:3, function(j) coef(summary(lm(y ~ x[, j])))[2, 1:2])
  expect_refusal(retry(z = NULL, beta = each[1, ]), "both `beta` and `se`")
  expect_refusal(predict(pick_variables(retry(z = z)), x), "Give `beta` and `se`")
  fit <- pick_variables(retry(z = NULL, beta = each[1, ], se = each[2, ]))
  expect_equal(diff(predict(fit, x)), diff(predict(exact, x)), tolerance = 1e-6)
  retry <- refused(predict(fit, interval = "confidence"), "needs `newdata`")
  far <- cbind(a = 100, b = 0, c = 0)
  width <- function(fit) diff(retry(object = fit, newdata = far)[1, c("lwr", "upr")])
  expect_equal(width(fit), width(exact), tolerance = 0.1)
})

test_that("a flipped allele can be turned, and a panel's size given", {
  withr::local_seed(1)
  people <- correlated_blocks(5200, 10, 10, 0.9)
  colnames(people) <- paste0("v", 1:100)
  x <- people[1:5000, ]
  z <- setNames(z_scores(x, 0.3 * x[, 5] + rnorm(5000)), colnames(x))
  flipped <- replace(z, 6, -z[[6]])
  retry <- refused(summary_statistics(flipped, cor(x), 5000), "same alleles", expect_warning)
  expect_found(pick_variables(expect_silent(retry(z = z))), "v5")

  # Copies in the panel that are no copies in the study.
  panel <- cor(people[5001:5200, ])
  panel[4, ] <- panel[, 4] <- replace(panel[5, ], 4, 1)
  z[[4]] <- z[[5]] - 0.5
  fit <- function(...) pick_variables(suppressWarnings(summary_statistics(z, panel, 5000, ...)))
  expect_message(fit(), "give `n_reference`")
  expect_identical(count_sets(expect_silent(fit(n_reference = 200)), 5), c(true = 1L, all = 1L))
})
