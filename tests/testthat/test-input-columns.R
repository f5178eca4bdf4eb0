test_that("64-bit integers give the results of the same numbers, and keep their type", {
  skip_if_not_installed("bit64")
  set.seed(1)
  x <- data.frame(a = sample(-500:500, 30) * 1e7, g = rep(-1:1, 10), y = rnorm(30))
  wide <- x
  wide[1:2] <- lapply(x[1:2], bit64::as.integer64)
  verbs <- list(
    function(x) pick_design(x, 6, ~ a + I(a / 7 > 1) + factor(g))$value,
    function(x) pick_design(x, 3, ~a, quotas = quota(~g, at_most = 1))$rows,
    function(x) pick_diverse(x, 3)$value, function(x) dpp_inclusion(dpp(x)),
    function(x) coef(pick_variables(y ~ ., x)), function(x) coef(pick_variables(a ~ ., x)),
    function(x) pick_design(x$a, 1)$value, function(x) pick_diverse(x, 2, quality = ~ abs(a))$value
  )
  for (verb in verbs) expect_equal(withr::with_seed(1, verb(wide)), withr::with_seed(1, verb(x)))
  design <- pick_design(wide, 4, ~a)
  expect_identical(as.data.frame(design)$a, wide$a[design$rows])
  wide$a[3] <- NA
  expect_refusal(pick_design(wide, 4, ~a), "missing or infinite in row 3")
  ids <- data.frame(id = bit64::as.integer64("9007199254740992") + 0:2)
  expect_refusal(pick_design(ids, 3, ~ factor(id)), "beyond the precision")
  expect_length(pick_design(data.frame(id = ids$id - min(ids$id)), 3, ~ factor(id))$parameters, 3)
})

test_that("durations and times mean the same in any units and time zone", {
  set.seed(1)
  x <- data.frame(
    wait = as.difftime(1:20 * 6, units = "mins"), start = .POSIXct(3600 * (1:20)^1.5, "Asia/Tokyo")
  )
  x$end <- x$start + c(1, 7200 * 2:20)
  x$y <- as.numeric(x$wait) / 10 + rnorm(20, sd = 0.1)
  other <- x[11:20, ]
  units(other$wait) <- "hours"
  attr(other$start, "tzone") <- "UTC"
  model <- ~ wait + as.numeric(format(start, "%H")) + as.numeric(end - start)
  built <- model_matrix(x, model)
  expect_equal(encode_rows(built$encoding, other, "other")[, ], built$matrix[11:20, ])
  fit <- pick_variables(y ~ wait, x)
  expect_equal(predict(fit, other), predict(fit, x[11:20, ]))
  value <- function(existing) design_weights(x, 2, ~wait, existing = existing)$value
  expect_equal(value(other), value(x[11:20, ]))
  expect_refusal(value(data.frame(wait = 2)), "holds numbers, but .* durations in mins")
})

test_that("a column of any other class is refused by name", {
  skip_if_not_installed("survival")
  x <- data.frame(a = 1:4)
  odd <- list(survival::Surv(1:4), structure(1:4, class = "money"), 1:4 * 1i, as.list(1:4))
  for (column in odd) {
    x$odd <- column
    for (verb in c(pick_design, pick_diverse, coreset)) {
      expect_refusal(verb(x, 2), "odd is of class")
    }
    expect_identical(pick_design(x, 2, ~a)$rows, c(1L, 4L))
  }
  expect_refusal(pick_design(odd[[1]], 2), "Surv")
  expect_refusal(pick_variables(survival::Surv(time, status) ~ ., survival::veteran), "Surv")
})

test_that("labels that differ only in case, spaces or Unicode form are named", {
  twins <- list(
    case = c("Bern", "bern"), spaces = c("New York", "New  York"), spaces = c("Bern", "Bern "),
    `Unicode form` = c("Z\u00fcrich", "Zu\u0308rich"), `Unicode form` = c("a b", "a\u00a0b")
  )
  for (i in seq_along(twins)) {
    x <- data.frame(city = c(twins[[i]], "Chur"), a = 1:3)
    expect_refusal(pick_design(x, 3, ~city), paste("city .* differ only by", names(twins)[i]))
    expect_refusal(pick_design(x, 2, ~a, quotas = quota(~city, at_most = 1)), "differ only by")
    expect_length(pick_design(x, 3, ~ factor(city))$parameters, 3)
    expect_length(pick_design(x, 3, ~a, quotas = quota(~ factor(city), at_most = 1))$rows, 3)
  }
  expect_refusal(pick_design(data.frame(city = twins$case), 2), "\"Bern\" and \"bern\"")
  x <- data.frame(city = unlist(twins))
  model <- ~ tolower(gsub(" +", " ", trimws(utf8::utf8_normalize(city, map_compat = TRUE))))
  expect_length(pick_design(x, 4, model)$parameters, 4)
})

test_that("row names come back with the rows", {
  for (x in list(mtcars, as.matrix(mtcars), mtcars[c(9, 3:6), ], trees[c(9, 3:6), ])) {
    for (chosen in list(pick_design(x[, 1:3], 4), pick_diverse(x, 2))) {
      expect_identical(rownames(as.data.frame(chosen)), rownames(x)[chosen$rows])
      expect_identical(rownames(augment(chosen, x)), rownames(x))
    }
    weights <- as.data.frame(design_weights(x[, 1:3]))
    expect_identical(rownames(weights), rownames(x)[weights$.row])
  }
  repeated <- pick_design(mtcars, 4, ~wt, replace = TRUE)
  expect_identical(rownames(as.data.frame(repeated)), rownames(mtcars[repeated$rows, ]))
})

test_that("whole numbers mean the same as integers and as doubles", {
  x <- data.frame(dose = c(1L, 100000L, 200000L))
  for (model in c(~ factor(dose), ~ I(dose * dose))) {
    built <- model_matrix(x, model)
    expect_equal(encode_rows(built$encoding, x + 0, "other"), built$matrix)
    expect_equal(built$matrix, model.matrix(model, x + 0), ignore_attr = TRUE)
  }
})

test_that("bad input is explained", {
  x <- data.frame(a = c(1, 2, 4, 8), g = c("u", "v"), when = as.Date("2020-01-01") + 1:4)
  design <- pick_design(x, 3, ~ rank(a) + g)
  expect_refusals(
    pick_design(x, 3, y ~ a), pick_design(x, 3, ~ log(time)), pick_design(x, 3, ~ mean(a)),
    pick_design(x, 3, ~ log(a - 1)), pick_design(x, 3, ~ log(g)), pick_design(x, 3, criterio = "A"),
    pick_design(cbind(x, a = 1), 3), pick_design(list(1), 1), pick_design(x, 2.5),
    pick_design(x, 3, ~when, existing = data.frame(when = "2020-01-01")),
    pick_design(x, 3, ~g, existing = data.frame(g = "w")),
    pick_design(x, 3, ~g, existing = data.frame(a = 1)),
    pick_design(data.frame(a = 1:2 * 1i), 1), pick_design(data.frame(g = c("Bern", "bern")), 2),
    pick_design(data.frame(a = c("1,5", "2,5")), 2), pick_design(data.frame(g = c("", "u")), 2),
    pick_design(data.frame(a = 0:2 / 2, b = 2:0 / 2), 3),
    design_variance(design, data.frame(a = 3, g = "u")),
    pick_design(x, 3, ~a, family = poisson(), coefficients = c(`(Intercept)` = 1, b = 1)),
    pick_design(x, 3, control = list())
  )
})

test_that("the ways out of text by accident work", {
  x <- data.frame(id = paste0("lot", 1:60), code = c("01", "02"), a = c(NA, 2:60), g = c("", "u"))
  expect_identical(pick_design(x, 3, ~ . - id - code - g, na_action = "omit")$omitted, 1L)
  expect_identical(pick_design(x, 2, ~ factor(code))$parameters[[2]], "factor(code)02")
  expect_equal(pick_design(x, 2, ~ as.numeric(code))$value, 1)
  x$g[x$g == ""] <- NA
  expect_identical(pick_design(x, 2, ~ 0 + g, na_action = "omit")$omitted, 30L)
})

test_that("one thread is all that any pass uses", {
  threads <- integer()
  record <- function(control) threads <<- c(threads, control$threads)
  suppressMessages(trace(
    "call_core", bquote(.(record)(control)),
    print = FALSE, where = asNamespace("detpick")
  ))
  withr::defer(suppressMessages(untrace("call_core", where = asNamespace("detpick"))))
  one <- pick_control(threads = 1)
  x <- as.matrix(trees)
  pick_design(x, 5, control = one)
  pick_design(trees, 6, blocks = c(3, 3), control = one)
  pick_diverse(trees, 5, control = one)
  pick_variables(x[, 1:2], x[, 3], control = one)
  pick_design(shards(split(trees, 1:31 %% 2)), 5, control = one)
  expect_identical(unique(threads), 1L)
})
