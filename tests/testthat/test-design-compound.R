# The criterion from its definition.
criterion_of <- function(rows, letter, points, prior = 0) {
  information <- crossprod(rows) + diag(prior, ncol(rows))
  if (rcond(information) < 1e-11) {
    return(Inf)
  }
  inverse <- solve(information)
  variances <- rowSums(points %*% inverse * points)
  switch(letter,
    D = det(inverse)^(1 / ncol(rows)),
    A = sum(diag(inverse)),
    V = mean(variances),
    G = max(variances),
    E = max(eigen(inverse, TRUE)$values)
  )
}

test_that("the Michaelis-Menten and Emax optima are found", {
  doses <- data.frame(dose = 0:400 / 2)
  plan <- function(x, k, model, guess) {
    design <- pick_design(x, k, model, coefficients = guess, replace = TRUE)
    expect_gt(design$efficiency, 0.9999)
    as.data.frame(design)$dose
  }
  # The inner point is half * largest / (2 * half + largest).
  expect_equal(
    plan(doses, 8, ~ top * dose / (half + dose), c(top = 1, half = 25)), rep(c(20, 200), each = 4)
  )
  emax <- function(d, e0, e1, ed50) e0 + e1 * d / (ed50 + d)
  guess <- c(half = 25, base = 0.2, top = 3)
  expect_equal(plan(doses, 6, ~ emax(dose, base, top, half), guess), rep(c(0, 20, 200), each = 2))
  expect_equal(plan(doses, 2, ~ SSmicmen(dose, top, half), guess[-2]), c(20, 200))
})

test_that("a nonlinear model's rows are its gradient", {
  x <- data.frame(dose = c(0, 1, 3, 10, 30), g = factor(c("u", "v", "u", "v", "v")))
  guess <- c(a = 2, b = 5, h = 1.5)
  means <- c(
    ~ a * dose^h / (b^h + dose^h), ~ a * plogis(h * (dose - b)), ~ c(a, b)[g] * exp(-h * dose / 30),
    ~ a + b * pmax(dose - h, 0), ~ a * (g == "u") + b * exp(h * dose / max(dose))
  )
  for (model in means) {
    mean_at <- function(at) eval(model[[2]], c(x, as.list(at)))
    truth <- sapply(1:3, function(j) {
      (mean_at(guess + 1e-5 * (1:3 == j)) - mean_at(guess - 1e-5 * (1:3 == j))) / 2e-5
    })
    built <- design_matrix(x, check_design_spec(list(model = model, coefficients = guess)))
    expect_equal(built$matrix, truth, ignore_attr = TRUE, tolerance = 1e-7)
    expect_equal(encode_rows(built$encoding, x[2, ], "x")[1, ], built$matrix[2, ])
  }
})

test_that("a nonlinear predictor under a family is the same model reparametrized", {
  x <- data.frame(dose = -40:40 / 10)
  weights <- function(...) design_weights(x, family = binomial(), ...)$weights
  expect_equal(
    weights(model = ~ slope * (dose - middle), coefficients = c(slope = 2, middle = 0.5)),
    weights(model = ~dose, coefficients = c(-1, 2)),
    tolerance = 0.01
  )
})

test_that("draws and groups agree with enumeration", {
  set.seed(16)
  optimal <- vapply(1:60, function(trial) {
    letter <- sample(c("D", "D", "A", "V", "G", "E"), 1)
    grouped <- trial %% 3 > 0
    school <- if (grouped) rep(1:9, sample(5, 9, TRUE)) else 1:11
    x <- data.frame(a = rnorm(school), b = rnorm(school), school = school, side = school %% 2)
    draws <- matrix(rnorm(3 * if (trial %% 3 == 1) 1 else 4, sd = 0.8), ncol = 3)
    k <- if (grouped) sample(3:4, 1) else sample(3:5, 1)
    limit <- sample(c(2, 3, 9), 1) + (k > 4)
    prior <- sample(c(0, 0.1), 1)
    design <- pick_design(
      x, k, ~ a + b,
      criterion = letter, family = binomial(), coefficients = draws, prior = prior,
      group = if (grouped) ~school, quotas = quota(~side, at_most = limit), keep = if (trial > 45) 1
    )
    points <- cbind(1, x$a, x$b)
    value <- function(chosen) {
      rows <- points[school %in% chosen, ]
      exp(mean(apply(draws, 1, function(draw) {
        log(criterion_of(rows * sqrt(dlogis(drop(rows %*% draw))), letter, points, prior))
      })))
    }
    allowed <- function(chosen) max(table(chosen %% 2)) <= limit && (trial <= 45 || 1 %in% chosen)
    best <- min(combn(max(school), k, function(s) if (allowed(s)) value(s) else Inf))
    chosen <- unique(school[design$rows])
    expect_true(length(chosen) == k && allowed(chosen))
    expect_identical(design$rows, which(school %in% chosen))
    expect_equal(design$value, value(chosen))
    expect_lte(design$bound, best * (1 + 1e-8))
    expect_equal(score_design(design, x, criterion = letter)$value, design$value)
    design$value <= best * (1 + 1e-8)
  }, NA)
  expect_gte(mean(optimal), 0.95)
})

test_that("a design over draws guards against a wrong guess, and its score shows that", {
  doses <- data.frame(dose = 0:200)
  model <- ~ top * dose / (half + dose)
  draws <- cbind(top = 1, half = qlnorm(ppoints(12), log(25), 1.5))
  plan <- function(guess) pick_design(doses, 8, model, coefficients = guess, replace = TRUE)
  set.seed(1)
  robust <- plan(draws)
  own <- score_design(robust, doses, criterion = "D")
  local <- score_design(plan(c(top = 1, half = 25)), doses, criterion = "D", coefficients = draws)
  expect_gt(own$efficiency, max(local$efficiency, 0.99))
  expect_equal(own$worst_draw, min(attr(own, "by_draw")))
  expect_equal(
    attr(own, "by_draw")[[3]],
    score_design(robust, doses, criterion = "D", coefficients = draws[3, ])$efficiency
  )
  weights <- design_weights(doses, 8, model, coefficients = as.data.frame(draws), replace = TRUE)
  expect_equal(weights$value, robust$bound, tolerance = 2e-3)
  withr::local_pdf(NULL)
  for (result in list(robust, weights)) {
    expect_output(print(result), "12 draws")
    expect_output(print(summary(result)), "half")
    expect_error(plot(result), NA)
  }
})

test_that("groups may repeat, and omitted rows leave their groups", {
  x <- data.frame(a = c(-1, -1, NA, 0, 0, 1, 1), school = c("p", "p", "p", "q", "q", "r", "r"))
  design <- pick_design(x, 4, ~a, group = x$school, replace = TRUE, na_action = "omit")
  expect_identical(design$groups, c("p", "p", "r", "r"))
  expect_equal(design$rows, rep(c(1, 2, 6, 7), each = 2))
  expect_equal(design$value, 1 / 8)
  expect_equal(pick_design(x[-3, ], 2, ~a, group = "school", method = "greedy")$value, 1 / 4)
})

test_that("bad coefficients and groups are explained", {
  x <- data.frame(dose = 0:5, school = rep(1:3, each = 2), side = 1:2)
  model <- ~ top * dose / (half + dose)
  expect_refusals(
    pick_design(x, 2, model, coefficients = c(top = 1)),
    pick_design(x, 2, model, coefficients = c(top = 1, half = 2, hill = 1)),
    pick_design(x, 2, model, coefficients = c(top = 1, half = 0)),
    pick_design(x, 2, model, coefficients = cbind(top = c(1, 0, 2), half = 2)),
    pick_design(x, 2, model, coefficients = cbind(top = c(1, NA), half = 2)),
    pick_design(x, 2, ~ a * b * dose, coefficients = c(a = 1, b = 2)),
    pick_design(x, 2, ~ pmax(a * b * dose, 1), coefficients = c(a = 1.3, b = 2)),
    pick_design(x, 2, ~ cumsum(a * dose), coefficients = c(a = 1)),
    pick_design(x, 4, ~dose, group = ~school), pick_design(x, 2, ~dose, group = ~district),
    pick_design(x, 1, ~ factor(school), group = ~school),
    pick_design(x, 2, ~dose, group = ~school, quotas = quota(~side, at_most = 1)),
    pick_design(x, 2, ~dose, group = ~school, blocks = 2),
    pick_design(x, 2, ~dose, group = ~school, criterion = "T")
  )
})
