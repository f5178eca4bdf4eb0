test_that("dates as text can be converted, or kept as labels", {
  x <- data.frame(day = format(as.Date("2020-01-01") + 0:11))
  expect_refusal(pick_design(x, 2, ~day), "as.Date")
  expect_identical(pick_design(transform(x, day = as.Date(day)), 2, ~day)$rows, c(1L, 12L))
  expect_identical(pick_design(x, 12, ~ factor(day))$rows, 1:12)

  x$day <- as.Date(x$day)
  first <- data.frame(day = "2020-01-01")
  expect_refusal(pick_design(x, 1, ~day, existing = first), "Convert it to the same")
  first$day <- as.Date(first$day)
  expect_identical(pick_design(x, 1, ~day, existing = first)$rows, 12L)
})

test_that("64-bit integers that doubles cannot hold can be labels, or be shifted", {
  skip_if_not_installed("bit64")
  x <- data.frame(id = bit64::as.integer64("9007199254740992") + c(0L, 1L, 1L, 4L))
  expect_refusal(pick_design(x, 2, ~id), "subtract their minimum")
  shifted <- pick_design(data.frame(id = x$id - min(x$id)), 2, ~id)
  expect_equal(shifted$value, d_of(cbind(1, c(0, 4))))
  labelled <- pick_design(data.frame(id = as.character(x$id)), 3, ~ factor(id))
  expect_identical(sort(labelled$data$id), as.character(unique(x$id)))
})

test_that("a nonlinear model can be applied by row, lose rows, or have a coefficient fixed", {
  x <- data.frame(dose = 0:20)
  guess <- c(top = 1, half = 5)
  plain <- pick_design(x, 2, ~ top * dose / (half + dose), coefficients = guess)
  curve <- function(dose, top, half) {
    for (i in 1) share <- dose / (half + dose)
    top * share
  }
  expect_refusal(pick_design(x, 2, ~ curve(dose, top, half), coefficients = guess), "mapply")
  by_row <- pick_design(x, 2, ~ mapply(curve, dose, top, half), coefficients = guess)
  expect_equal(by_row[c("rows", "value")], plain[c("rows", "value")], tolerance = 1e-6)

  inverse <- ~ top + half / dose
  expect_refusal(pick_design(x, 2, inverse, coefficients = guess), "Leave such rows out")
  positive <- pick_design(x[-1, , drop = FALSE], 2, inverse, coefficients = guess)
  expect_equal(positive$value, d_of(cbind(1, 1 / c(1, 20))))

  twice <- ~ pmax(top * half, 0) * dose
  expect_refusal(pick_design(x, 2, twice, coefficients = guess), "Fix it in")
  expect_identical(pick_design(x, 1, ~ pmax(top * 5, 0) * dose, coefficients = guess[1])$rows, 21L)
  with_prior <- pick_design(x, 1, twice, coefficients = guess, prior = 1)
  expect_equal(with_prior$value, d_of(rbind(diag(2), 20 * c(5, 1))), tolerance = 1e-6)
})

test_that("distances become rows by cmdscale()", {
  expect_refusal(pick_design(dist(trees), 4), "cmdscale")
  expect_equal(
    pick_design(as.data.frame(cmdscale(dist(trees), 3)), 4)$value,
    min(combn(31, 4, function(rows) 1 / sqrt(abs(det(cbind(1, as.matrix(trees)[rows, ]))))))
  )
})

test_that("the limit on size can be raised, and a random method exchanged", {
  x <- data.frame(a = 1:200)
  within <- function(bytes) withr::with_options(list(detpick.max_bytes = bytes), pick_design(x, 2))
  expect_refusal(within(100), "detpick.max_bytes")
  expect_identical(within(1e6)$rows, c(1L, 200L))
  expect_refusal(pick_design(x, 4, replace = TRUE, method = "dpp"), 'method = "exchange"')
  repeated <- pick_design(x, 4, replace = TRUE, method = "exchange")
  expect_identical(repeated$rows, c(1L, 1L, 200L, 200L))
})

test_that("probabilities can be capped, and scores taken off a log scale", {
  x <- cbind(1, 1:5)
  p <- c(2, 0.5, 0.5, 0.5, 0.5)
  expect_refusal(dpp_regularized(x, 0, p), "pmin")
  expect_equal(dpp_inclusion(dpp_regularized(x, 0, pmin(p, 1)))[[1]], 1)

  score <- c(-1, 0, 2)
  expect_refusal(pick_diverse(diag(3), 2, quality = score), "exp.score")
  expect_equal(pick_diverse(diag(3), 2, quality = exp(score))$value, 2 * (0 + 2))
})

test_that("shards take crossing quotas as one on their combinations", {
  skip_if_not_installed("future.apply")
  x <- expand.grid(a = 1:5, site = c("p", "q"), year = c("y", "z"))
  parts <- shards(list(x[1:10, ], x[11:20, ]))
  margins <- list(quota(~site, exactly = 4), quota(~year, exactly = 4))
  expect_refusal(pick_design(parts, 8, ~a, quotas = margins), "site:year")
  design <- pick_design(parts, 8, ~a, quotas = quota(~ site:year, exactly = 2))
  expect_equal(design$value, d_of(cbind(1, rep(c(1, 5), 4))))
})

test_that("a function of one value serves other rows and regions through sapply()", {
  square <- function(value) {
    for (i in 1) value <- value^2
    value
  }
  best <- d_of(cbind(1, 0:1))
  region <- design_region(x = c(0, 1))
  expect_refusal(pick_design(region, 2, ~ square(x)), "sapply")
  expect_equal(pick_design(region, 2, ~ sapply(x, square), coded = FALSE)$value, best)

  x <- data.frame(x = 0:4 / 4)
  other <- data.frame(x = 2)
  expect_refusal(design_variance(pick_design(x, 2, ~ square(x)), other), "sapply")
  variance <- design_variance(pick_design(x, 2, ~ sapply(x, square)), other)
  expect_equal(as.vector(variance), 3^2 + 4^2)
})

test_that("a nonlinear design has standard errors, and nls() fits it", {
  guess <- c(top = 1, half = 5)
  design <- pick_design(data.frame(dose = 1:20), 4, ~ top * dose / (half + dose),
    coefficients = guess
  )
  expect_refusal(design_power(design), "nls")
  runs <- as.data.frame(design)
  runs$y <- runs$dose / (5 + runs$dose) + c(1, -1, 1, -1) * 1e-6
  fit <- nls(y ~ top * dose / (half + dose), runs, guess)
  expected <- sqrt(diag(summary(fit)$cov.unscaled))
  expect_equal(summary(design)$coefficients$std_error, unname(expected), tolerance = 1e-3)
})

test_that("arguments can be named, spelled as suggested, or supplied", {
  x <- square_grid()
  expect_refusal(pick_design(x, 4, ~., "A"), "by name")
  expect_refusal(pick_design(x, 4, criterio = "A"), "Did you mean `criterion`")
  expect_best(pick_design(x, 4, ~., criterion = "A"), x, criterion = "A")
  expect_refusal(design_weights(x, ~a), "model = ~")
  expect_equal(design_weights(x, model = ~a)$value, 1, tolerance = 1e-5)
  expect_refusal(quota(at_most = 1), "quota.~site")
  expect_setequal(pick_design(x, 3, quotas = quota(~a, at_most = 1))$data$a, -1:1)
  expect_equal(refused(effective_dimension(x), "Use 0 for none")(prior = 0), 3)
  retry <- refused(dpp_regularized(x, p = 1), "Use 0 for none")
  expect_equal(unname(dpp_inclusion(retry(prior = 0))), rep(1, 9))
  retry <- refused(dpp_regularized(x, 1), "one probability per row, or one for all")
  expect_equal(dpp_inclusion(retry(p = 0.5)), dpp_inclusion(retry(p = rep(0.5, 9))))
})

test_that("formulas can lose a response or an id, and use the columns listed", {
  x <- square_grid()
  expect_best(refused(pick_design(x, 3, y ~ a), "Remove the response")(model = ~a), x, ~a)
  expect_best(refused(pick_design(x, 3, ~speed), "columns are a, b")(model = ~b), x, ~b)
  named <- data.frame(a = sin(1:60), id = paste0("s", 1:60))
  retry <- refused(pick_design(named, 2), "~ . - id")
  expect_best(retry(model = ~ . - id), named, ~a)

  retry <- refused(pick_design(setNames(x, c("a", "a")), 3), "Rename them")
  expect_best(retry(x = x), x)
  retry <- refused(pick_design(setNames(x, c("a", "")), 3), "Name it or remove it")
  expect_best(retry(x = x), x)
  expect_best(retry(x = x[1]), x, ~a)
})

test_that("columns can be converted, left out, or wrapped in factor()", {
  x <- transform(square_grid(), z = b + 0i)
  retry <- refused(pick_design(x, 3, ~ a + z), "Convert it to numbers")
  expect_best(retry(x = transform(x, z = Re(z))), x, ~ a + b)
  expect_best(retry(model = ~a), x, ~a)

  typed <- data.frame(a = c(1:19, "20 mg"))
  retry <- refused(pick_design(typed, 2, ~a), "nearly all numbers")
  expect_identical(retry(x = data.frame(a = as.numeric(sub(" mg", "", typed$a))))$rows, c(1L, 20L))
  expect_identical(retry(k = 20, model = ~ factor(a))$rows, 1:20)

  labels <- data.frame(g = c("u", "v", "v"))
  retry <- refused(pick_design(labels, 1, existing = data.frame(g = "w")), "levels are u, v")
  expect_identical(retry(existing = data.frame(g = "v"))$rows, 1L)
})

test_that("labels can be made the same, kept apart, or have their blanks settled", {
  remedies <- list(
    tolower = list(c("Bern", "bern"), tolower),
    trimws = list(c("New  York ", "New York"), function(x) gsub(" +", " ", trimws(x))),
    utf8_normalize = list(c("Z\u00fcrich", "Zu\u0308rich"), function(x) {
      utf8::utf8_normalize(x, map_compat = TRUE)
    })
  )
  for (name in names(remedies)) {
    x <- data.frame(g = c(remedies[[name]][[1]], "oslo"))
    retry <- refused(pick_design(x, 3, ~g), name)
    same <- retry(x = transform(x, g = remedies[[name]][[2]](g)))
    expect_equal(same$value, d_of(cbind(1, c(0, 0, 1))))
    expect_equal(retry(model = ~ factor(g))$value, 1)
  }
  retry <- refused(pick_design(data.frame(g = c("", "u", "v")), 2), "Set them to NA")
  expect_identical(retry(x = data.frame(g = c(NA, "u", "v")), na_action = "omit")$rows, 2:3)
  expect_identical(retry(x = data.frame(g = c("none", "u", "v")), k = 3)$rows, 1:3)
})

test_that("incomplete rows can be skipped, or form a group", {
  x <- data.frame(a = c(NA, 1:3), g = c("u", NA, "u", "v"))
  expect_identical(refused(pick_design(x, 2, ~a), "omit")(na_action = "omit")$rows, c(2L, 4L))
  x$a[[1]] <- 0
  retry <- refused(pick_design(x, 2, ~a, quotas = quota(~g, at_most = 1)), "addNA")
  expect_identical(retry(x = x[-2, ])$data$a, c(0, 3))
  expect_identical(retry(k = 3, quotas = quota(~ addNA(g), at_most = 1))$rows, c(1L, 2L, 4L))
})

test_that("coefficients, targets and priors can follow the columns listed", {
  x <- data.frame(a = -2:2)
  weighted <- function(beta) cbind(1, x$a) * exp(beta * x$a / 2)
  best <- best_by_enumeration(weighted(1), 2, "D")
  wrong <- c(`(Intercept)` = 0, b = 1)
  retry <- refused(pick_design(x, 2, family = poisson(), coefficients = wrong), "names that `lm")
  expect_equal(retry(coefficients = c(a = 1, `(Intercept)` = 0))$value, best)
  expect_equal(retry(coefficients = unname(wrong))$value, best)
  expect_refusal(retry(coefficients = 1), "The columns are .Intercept., a")
  expect_refusal(retry(family = Gamma("identity"), coefficients = 1:2), "predictor there is -3")
  positive <- retry(family = Gamma("identity"), coefficients = c(3, 1))
  expect_equal(positive$value, best_by_enumeration(cbind(1, x$a) / (3 + x$a), 2, "D"))

  retry <- refused(pick_design(x, 2, target = 0:1), 'Use "C"')
  expect_best(retry(criterion = "C"), x, criterion = "C", points = rbind(0:1))
  for (criterion in c("V", "G")) {
    far <- retry(criterion = criterion, target = data.frame(a = 3))
    expect_best(far, x, criterion = criterion, points = cbind(1, 3))
  }
  expect_refusal(retry(criterion = "C", target = NULL), "one number for each")
  expect_refusal(retry(criterion = "C", target = 1:3), "They are .Intercept., a")

  retry <- refused(pick_design(x, 1, prior = 1:3), "They are .Intercept., a")
  expect_best(retry(prior = c(2, 2)), x, prior = 2)
  expect_refusal(retry(prior = matrix(c(2, 0, 1, 2), 2)), "its symmetric part")
  expect_refusal(retry(prior = -2), "It is a precision")
  expect_best(retry(prior = solve(diag(0.5, 2))), x, prior = 2)
})

test_that("an aliased term can be removed, separated, or covered by a prior", {
  x <- data.frame(a = 1:4, b = 2 * 1:4)
  retry <- refused(pick_design(x, 3), "Remove it, add candidates")
  expect_best(retry(model = ~a), x, ~a)
  expect_best(retry(x = rbind(x, 0:1)), rbind(x, 0:1))
  expect_best(retry(prior = 1), x, prior = 1)

  blend <- data.frame(p = 0:4 / 4, q = 4:0 / 4)
  retry <- refused(pick_design(blend, 2, ~ p + q), "~ 0 \\+")
  expect_best(retry(model = ~ 0 + p + q), blend, ~ 0 + p + q)

  retry <- refused(dpp_regularized(x, 0, 1), "Remove it, or give it a positive prior")
  expect_equal(unname(dpp_inclusion(retry(model = ~a))), rep(1, 4))
  expect_equal(unname(dpp_inclusion(retry(prior = c(0, 0, 1)))), rep(1, 4))

  cells <- expand.grid(g = c("u", "v", "w"), h = c("y", "z"))
  expect_warning(pick_design(cells[-6, ], 5, ~ g * h), "never occur")
  expect_best(pick_design(cells, 6, ~ g * h), cells, ~ g * h)
})

test_that("a term that looks at other rows can be stored as a column", {
  x <- data.frame(a = c(1, 5, 6, 20))
  stored <- transform(x, place = rank(a))
  design <- pick_design(x, 3, ~ rank(a))
  expect_refusal(design_variance(design, data.frame(a = 3)), "Store it as a column")
  runs <- transform(as.data.frame(design), y = c(1, 3, 2))
  expect_refusal(design_fit(design, runs, "y"), "Store it as a column of the candidates")
  design <- pick_design(stored, 3, ~place)
  runs <- transform(as.data.frame(design), y = c(1, 3, 2))
  expect_equal(fitted(design_fit(design, runs, "y")), fitted(lm(y ~ place, runs)))
  unscaled <- solve(crossprod(cbind(1, runs$place)))
  expect_equal(as.vector(design_variance(design, data.frame(place = 0))), unscaled[[1]])
})
