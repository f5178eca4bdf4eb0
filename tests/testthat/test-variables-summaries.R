study <- withr::with_seed(1, {
  people <- linked_genotypes(20500, 12)
  colnames(people) <- paste0("rs", 1:120)
  list(x = people[1:20000, ], panel = cor(people[-(1:20000), ]), ld = cor(people[1:20000, ]))
})
# z scores of the study, for effects of about these z at these variants.
simulated_z <- function(effects, sizes) {
  z_scores(study$x, drop(scale(study$x[, effects]) %*% sizes) / sqrt(20000) + rnorm(20000))
}

test_that("the study's own summaries give what its rows give", {
  set.seed(2)
  for (p in c(12, 200)) {
    x <- correlated_blocks(300, p / 4, 4, 0.9) %*% diag(runif(p, 1, 5))
    y <- 0.2 * x[, 1] - 0.2 * x[, 2] + 0.1 * x[, 9] + rnorm(300)
    z <- z_scores(x, y)
    beta <- drop(cov(x, y)) / apply(x, 2, var)
    summaries <- summary_statistics(beta = beta, se = beta / z, ld = cor(x), n = 300)
    for (always in list(NULL, c(5, 9))) {
      rows <- pick_variables(x, y, always = always, errors = "normal")
      fit <- pick_variables(summaries, always = always)
      expect_within(fit$pip, rows$pip, if (p == 12) 1e-9 else 0.05)
      expect_within(coef(fit)[-1], coef(rows)[-1], if (p == 12) 1e-9 else 0.02)
      expect_identical(fit$summaries$inflation, 1)
    }
  }
  expect_equal(predict(fit, x), drop(x %*% coef(fit)[-1]))
  withr::local_pdf(NULL)
  expect_output(print(summaries), "200 variants")
  expect_output(print(summary(plot(fit))), "study's own")
  expect_identical(nobs(fit), 300)
})

test_that("LD from other people, or rounded, makes no false sets", {
  set.seed(3)
  counts <- replicate(8, {
    effects <- c(sample(60, 1), 60 + sample(60, 1))
    z <- simulated_z(effects, c(30, 14))
    sets_with <- function(ld, ...) {
      summaries <- suppressWarnings(summary_statistics(z, ld, 20000, ...))
      count_sets(suppressMessages(pick_variables(summaries)), effects)
    }
    cbind(sets_with(study$panel, n_reference = 500), sets_with(round(study$ld, 2)))
  })
  counts <- apply(counts, 1:2, sum)
  expect_true(all(counts["true", ] >= 14))
  expect_true(all(counts["all", ] - counts["true", ] <= 2))
})

test_that("a panel that is passed off as the study's own is noticed", {
  set.seed(5)
  z <- simulated_z(15, 30)
  # Copies in the panel that are no copies in the study.
  ld <- study$ld
  ld[14, ] <- ld[, 14] <- replace(ld[15, ], 14, 1)
  z[[14]] <- z[[15]] - 0.5
  expect_message(fit <- pick_variables(summary_statistics(z, ld, 20000)), "n_reference")
  expect_identical(count_sets(fit, 15), c(true = 1L, all = 1L))
})

test_that("a flipped allele is named, and makes no set of its own", {
  set.seed(4)
  z <- simulated_z(15, 12)
  expect_silent(clean <- summary_statistics(z, study$ld, 20000))
  z[[17]] <- -z[[17]]
  expect_warning(flipped <- summary_statistics(z, study$ld, 20000), "rs17")
  expect_identical(flipped$contradictions$position, 17L)
  fits <- lapply(list(clean, flipped), function(x) withr::with_seed(1, pick_variables(x)))
  expect_identical(fits[[2]]$pip, fits[[1]]$pip)
  expect_output(print(fits[[2]]), "rs17")

  z[[17]] <- 0
  expect_warning(wrong <- summary_statistics(z, study$panel, 20000, n_reference = 500), "rs17")
  expect_identical(count_sets(pick_variables(wrong), 15), c(true = 1L, all = 1L))
})

test_that("bad summaries are refused by their cause, and the ways out work", {
  ld <- matrix(c(1, 0.5, 0.2, 0.5, 1, 0.1, 0.2, 0.1, 1), 3, dimnames = rep(list(letters[1:3]), 2))
  z <- c(a = 6, b = 3, c = 1)
  fit <- pick_variables(summary_statistics(z, cov2cor(4 * ld), 100))
  expect_identical(fit$selected, "a")
  expect_identical(pick_variables(summary_statistics(z, as.data.frame(ld), 100))$pip, fit$pip)
  expect_refusals(
    summary_statistics(z, ld),
    summary_statistics(beta = z, ld = ld, n = 100),
    summary_statistics(z[-1], ld, 100),
    summary_statistics(z, ld[-1, ], 100),
    summary_statistics(rev(z), ld, 100),
    summary_statistics(replace(z, 2, NA), ld, 100),
    summary_statistics(beta = z, se = c(1, 0, 1), ld = ld, n = 100),
    summary_statistics(z, replace(ld, 8, NaN), 100),
    summary_statistics(z, 4 * ld, 100),
    summary_statistics(z, replace(ld, c(2, 4), 1.5), 100),
    summary_statistics(z, replace(ld, 2, 0), 100),
    summary_statistics(z, replace(ld, c(2:4, 6:8), -0.9), 100),
    predict(fit, ld),
    fitted(fit)
  )
})

test_that("opposite z scores that a strong signal nearby explains are no flipped allele", {
  # Variant 1 carries the signal. The others are close to each other, but lean to opposite sides.
  loadings <- cbind(c(1, 0.2, -0.2, -0.2, -0.2), c(0, rep(0.97, 4)))
  ld <- `diag<-`(tcrossprod(loadings), 1)
  z <- 30 * ld[, 1]
  for (n_reference in list(NULL, 500)) {
    summaries <- expect_silent(summary_statistics(z, ld, 20000, n_reference = n_reference))
    expect_identical(which(unname(pick_variables(summaries)$pip) > 0.5), 1L)
  }
  flipped <- replace(z, 5, -z[[5]])
  expect_warning(summaries <- summary_statistics(flipped, ld, 20000), "V5 .sign reversed")
  expect_identical(summaries$contradictions$position, 5L)
})

test_that("a panel with fewer people than variants gives no flood of sets", {
  set.seed(6)
  panel <- cor(study$x[1:100, ] + rnorm(12000, sd = 0.01))
  for (effect in c(15, 48, 101)) {
    z <- simulated_z(effect, 30)
    summaries <- suppressWarnings(summary_statistics(z, panel, 20000, n_reference = 100))
    expect_lte(count_sets(pick_variables(summaries))[["all"]], 2)
  }
})
