d_value <- function(rows) abs(det(crossprod(rows)))^(-1 / ncol(rows))
best_d_value <- function(rows, k) min(combn(nrow(rows), k, function(at) d_value(rows[at, ])))

test_that("a distant column is shifted only inside its powers", {
  years <- data.frame(year = 2000:2030)
  for (last in c("I(year %% 4 == 0)", "I(year > 2010)", "log(year - 1990)")) {
    set.seed(1)
    design <- pick_design(years, 8, reformulate(c("year", "I(year^2)", last)))
    truth <- model.matrix(reformulate(c("I(year - 2015)", "I((year - 2015)^2)", last)), years)
    expect_equal(design$value, d_value(truth[design$rows, ]))
    if (last == "I(year %% 4 == 0)") expect_equal(design$value, 0.005445, tolerance = 1e-3)
  }
})

test_that("powers of timestamps keep their curvature however they are written", {
  x <- data.frame(t = .POSIXct(1.7e9 + 0:11, "UTC"), s = 1.7e9 + 0:11, g = c("a", "b"), u = 0:11)
  square <- function(v) v * v
  pairs <- list(
    list(~ t + I(as.numeric(t)^2), ~ u + I(u^2)),
    list(~ poly(s, 3, raw = TRUE), ~ u + I(u^2) + I(u^3)),
    list(~ g * (s + square(s)), ~ g * (u + I(u^2))),
    list(~ 0 + g + g:s + I(s^2 / 2), ~ 0 + g + g:u + I(u^2 / 2))
  )
  for (pair in pairs) {
    set.seed(1)
    design <- pick_design(x, 7, pair[[1]])
    expect_equal(design$value, best_d_value(model.matrix(pair[[2]], x), 7))
  }
})

test_that("no origin is moved where that would change the model", {
  x <- data.frame(s = 1e5 + 1:12, g = c("a", "b"), z = sin(1:12))
  for (model in c(~ I(s^2), ~ 0 + s + I(s^2), ~ s + I(s^3), ~ s + s:z, ~ s + g:I(s^2) + g)) {
    expect_false(has_lower_powers(model_matrix(x, model)$encoding, "s"))
  }
})

test_that("what a term learns is kept at any depth", {
  x <- data.frame(a = (1:30)^1.3, g = rep(c("u", "v", "w"), 10))
  standard <- function(v, center = mean(v)) {
    spread <- sd(v)
    (v - center) / spread
  }
  models <- c(
    ~ scale(a) + I(scale(a)^2), ~ I(poly(a, 2)[, 2]^3), ~ splines::ns(log(scale(a) + 3), 3),
    ~ standard(a) + I(standard(a)^2), ~ cut(a, 3), ~ cut(a, quantile(a), include.lowest = TRUE),
    ~ as.integer(factor(g)), ~ factor(g, labels = c("x", "y", "z")), ~ I(a - a[1]),
    ~ relevel(factor(g), "v"), ~ I(a - tapply(a, g, mean)[g]), ~ scale(scale(a)^2, FALSE),
    ~ poly(scale(a), 2), ~ polym(a, degree = 2),
    ~ base::scale(a, TRUE, FALSE), ~ sapply(a, function(v) max(v, 20)), ~ I(a - mean(a[g == "u"]))
  )
  for (model in models) {
    built <- model_matrix(x, model)
    expect_equal(built$matrix, model.matrix(model, x), ignore_attr = TRUE)
    for (at in list(c(20, 5), 30)) {
      expect_equal(encode_rows(built$encoding, x[at, ], "x")[, ], built$matrix[at, ])
    }
    expect_null(built$encoding$bound)
  }
  design <- pick_design(x, 6, models[[1]])
  expect_equal(score_design(design, x)$value[[1]], design$value)
})

test_that("a term that is bound to its table gives its own figures, and refuses other rows", {
  set.seed(1)
  x <- data.frame(a = runif(20), b = runif(20), g = rep(1:4, 5))
  outside <- rnorm(20)
  new <- data.frame(a = 2, b = 0.5, g = 1)
  for (model in c(~ ave(a, g) + b, ~ rank(a), ~ cumsum(a) + b, ~ a + outside, ~ I(a * c(1, -1)))) {
    design <- pick_design(x, 5, model)
    expect_equal(design$value, d_value(model.matrix(model, x)[design$rows, ]))
    score <- score_design(design, x, criterion = "D")
    expect_equal(score$value, design$value)
    expect_equal(score$efficiency, design$efficiency, tolerance = 1e-4)
    expect_error(pick_design(x, 5, model, existing = new), class = "detpick_bound_term")
    expect_error(design_variance(design, new), class = "detpick_bound_term")
    expect_error(coreset(x, 5, model), class = "detpick_bound_term")
  }
  twins <- model_matrix(data.frame(a = c(1, 1, 2)), ~ cumsum(a))$encoding
  expect_equal(encode_rows(twins, data.frame(a = 2), "new")[[2]], 4)
  expect_refusal(encode_rows(twins, data.frame(a = 1), "new"), "cumsum\\(a\\)")
})

test_that("the ways out of a bound term work", {
  x <- data.frame(a = c(1, 4, 9, 16))
  root <- function(v) {
    for (i in 1:2) v <- sqrt(v)
    v
  }
  new <- data.frame(a = 81)
  expect_refusal(encode_rows(model_matrix(x, ~ root(a))$encoding, new, "new"), "sapply")
  expect_equal(encode_rows(model_matrix(x, ~ sapply(a, root))$encoding, new, "new")[[2]], 3)
})

test_that("a factor whose codes are read takes no new level", {
  x <- data.frame(g = factor(c("b", "c", "b")), h = c("b", "c", "b"))
  for (model in c(~ as.numeric(g), ~ as.numeric(factor(h)))) {
    encoding <- model_matrix(x, model)$encoding
    expect_equal(encode_rows(encoding, data.frame(g = factor("c"), h = "c"), "new")[[2]], 2)
    new <- data.frame(g = c("a", "b"), h = c("a", "b"))
    expect_error(encode_table(encoding, new, "omit"), class = "detpick_unknown_level")
  }
})

test_that("an offset enters a generalized linear design", {
  x <- expand.grid(dose = 0:4, t = c(1, 100))
  model <- ~ dose + offset(log(t))
  plan <- function(x, ...) {
    pick_design(x, 6, model, family = poisson(), coefficients = c(0, 0.2), replace = TRUE, ...)
  }
  design <- plan(x)
  runs <- as.data.frame(design)
  information <- function(runs) cbind(1, runs$dose) * sqrt(runs$t * exp(0.2 * runs$dose))
  expect_equal(runs$t, rep(100, 6))
  expect_equal(design$value, d_value(information(runs)))
  expect_equal(plan(shards(split(x, x$t)))$value, design$value)
  more <- plan(x, existing = x[1:7, ])
  expect_equal(more$value, d_value(information(rbind(x[1:7, ], as.data.frame(more)[1:2]))))
  expect_s3_class(plan(x, criterion = "V", target = data.frame(dose = 2)), "detpick_design")
})

test_that("named coefficients and targets are matched by lm()'s names", {
  x <- expand.grid(`my dose` = 0:4, `the time` = c(1, 3, 9))
  ordered <- c(`(Intercept)` = -1, "`my dose`" = 0.8, "`the time`" = -0.1)
  for (model in c(~., ~ 1 + `my dose` + `the time`)) {
    value <- function(...) design_weights(x, model = model, ...)$value
    expected <- value(family = binomial(), coefficients = unname(ordered))
    expect_equal(value(family = binomial(), coefficients = ordered[c(1, 3, 2)]), expected)
    bare <- setNames(ordered, gsub("`", "", names(ordered)))
    expect_equal(value(family = binomial(), coefficients = bare[3:1]), expected)
    slope <- value(criterion = "C", target = c(0, 1, 0))
    expect_equal(value(criterion = "C", target = c("`my dose`" = 1)), slope)
    misspelt <- c(`(Intercept)` = -1, time = -0.1, dose = 0.8)
    expect_refusal(value(family = binomial(), coefficients = misspelt), "lack the model's column")
  }
})

test_that("a saved result holds nothing of its caller that the model does not use", {
  plan <- function(...) {
    large <- a <- runif(1e5)
    power <- 2
    bend <- function(v) {
      large <- v^power
      large
    }
    x <- data.frame(a = 1:9, b = sin(1:9), g = c("u", "v", "w"))
    list(
      pick_design(x, 4, ~ a + b), pick_design(x, 4, ~ bend(a) + sapply(b, bend)),
      pick_design(x, 4, ~a, family = poisson(link = "log"), coefficients = 0:1),
      pick_design(x, 3, ~a, quotas = quota(~g, at_most = 1)), design_weights(x, model = ~ a * b),
      pick_diverse(x, 2, ~ a + log(a), quality = ~ abs(b)), coreset(x, 4, ~ bend(a) + b),
      dpp(x, model = ~ a * b), pick_variables(b ~ a + bend(a), x)
    )
  }
  results <- plan()
  sizes <- lengths(lapply(results, serialize, NULL))
  expect_lt(sizes[[1]], 4000)
  expect_lt(max(sizes), 2e5)
  restored <- unserialize(serialize(results[[2]], NULL))
  expect_equal(encode_rows(restored$encoding, data.frame(a = 3, b = 4), "new")[-1], c(9, 16))
})

test_that("functions travel with their own variables, even under one name", {
  powers <- lapply(2:3, function(p) function(v) if (v > 1) v^p else Recall(v + 1))
  countdown <- function(n) if (n > 0) countdown(n - 1) else powers[[2]](2)
  copies <- unserialize(serialize(portable_function(c(powers, countdown)), NULL))
  expect_equal(vapply(copies, function(f) f(3), 0), c(9, 27, 8))
})

test_that("a polynomial's powers are read from its structure", {
  x <- expand.grid(a = 1:4, b = 1:4, g = c("u", "v"))
  powers <- function(model) column_powers(model_matrix(x, model, coding = "coded")$encoding)
  expect_equal(
    powers(~ g + I((a - 2)^2 * b) + poly(b, 2)), cbind(a = c(0, 0, 2, 0, 0), b = c(0, 0, 1, 2, 2)),
    ignore_attr = TRUE
  )
  expect_null(powers(~ log(a) + b))
})

test_that("a distant origin is moved beside a column with an accent in its name", {
  skip_if_not(l10n_info()$`UTF-8`)
  near <- expand.grid(p = 0:10, site = c("a", "b"))
  names(near)[[2]] <- rawToChar(as.raw(c(0xc3, 0xa9)))
  far <- replace(near, "p", near$p + 1e6)
  expect_equal(pick_design(far, 6, ~ . + I(p^2))$value, pick_design(near, 6, ~ . + I(p^2))$value)
})
