mixed_table <- function() {
  set.seed(1)
  data.frame(
    dose = runif(30), count = 1:30, site = rep(c("b", "a", "c"), 10), wet = rep(c(TRUE, FALSE), 15),
    grade = ordered(rep(c("lo", "mid", "hi"), each = 10), c("lo", "mid", "hi", "unused")),
    day = as.Date("2020-01-01") + sample(30)
  )
}

test_that("the model matrix is the one lm() uses", {
  data <- mixed_table()
  models <- list(
    ~., ~ . - count, ~ site + dose, ~ 0 + site + dose, ~ (. - day - count)^2, ~1,
    ~ poly(dose, 2) * wet + log(count)
  )
  for (model in models) {
    expected <- model.matrix(model, droplevels(data))
    built <- model_matrix(data, model)
    expect_equal(built$matrix, expected, ignore_attr = TRUE)
    expect_identical(built$encoding$columns, colnames(expected))
    expect_identical(built$encoding$assign, attr(expected, "assign"))
    other <- encode_rows(built$encoding, data[c(4, 7), 6:1], "other")
    expect_equal(other, expected[c(4, 7), , drop = FALSE], ignore_attr = TRUE)
  }
})

test_that("any set of terms has the columns, names and order of model.matrix()", {
  data <- mixed_table()
  data$`a b` <- factor(rep(1:2, 15))
  data$pair <- cbind(runif(30), runif(30))
  data$one <- cbind(u = runif(30))
  contrasts(data$`a b`) <- contr.sum(2)
  data$grade <- droplevels(data$grade)
  variables <- c(
    "dose", "count", "site", "wet", "grade", "day", "`a b`", "pair", "one", "poly(dose, 2)"
  )
  for (trial in 1:150) {
    terms <- replicate(sample(4, 1), paste(sample(variables, sample(3, 1)), collapse = ":"))
    model <- reformulate(terms, intercept = trial %% 2 == 0)
    expected <- model.matrix(model, data)
    built <- model_matrix(data, model)
    expect_equal(built$matrix, expected, ignore_attr = TRUE)
    expect_identical(built$encoding$assign, attr(expected, "assign"))
    if (!is.null(built$encoding$terms)) expect_identical(colnames(built$matrix), colnames(expected))
  }
})

test_that("missing values are named, or omitted with their positions kept", {
  data <- mixed_table()
  data$dose[c(3, 9)] <- c(NA, Inf)
  data$count[5] <- 0L
  expect_refusal(model_matrix(data, ~dose), "dose.*rows 3, 9")
  expect_refusal(model_matrix(data, ~ log(count)), "log\\(count\\).*row 5")
  expect_null(model_matrix(data, ~ (. - dose)^2)$rows)
  expect_identical(model_matrix(data, ~ dose + log(count), "omit")$rows, (1:30)[-c(3, 5, 9)])
  expect_refusal(model_matrix(cbind(a = 1:3, b = c(1, NaN, 3))), "b.*row 2")
})

test_that("accidental text is refused by name", {
  data <- data.frame(id = paste0("lot", 1:60), weight = c("n/a", paste0(1:59, ",5")), x = 1:60)
  expect_refusal(model_matrix(data[-2]), "id looks like an id")
  expect_refusal(model_matrix(data, ~ x + weight), "weight.*n/a")
  expect_identical(model_matrix(data, ~ . - id - weight)$encoding$columns, c("(Intercept)", "x"))
})

test_that("names and levels stay text", {
  data <- data.frame(c(1, NA, 3, 4), c("{a}", "b`", "{a}", "\u00e9"))
  names(data) <- c("{stop('ran')}", "caf\u00e9 `x`")
  expect_refusal(model_matrix(data), "\\{stop\\('ran'\\)\\}")
  built <- model_matrix(data, ~ .^2, "omit")
  expect_identical(dim(built$matrix), c(3L, 4L))
  expect_refusal(encode_rows(built$encoding, replace(data, 1, 1), "new"), "unknown level \"b`\"")
})

test_that("wide data and one-level factors work, and oversized matrices are refused", {
  wide <- as.data.frame(matrix(1, 2, 30000))
  expect_identical(dim(model_matrix(wide, ~ . - V1)$matrix), c(2L, 30000L))
  flat <- data.frame(x = 1:3, site = "only")
  expect_equal(model_matrix(flat, ~ x * site)$matrix[, "siteonly"], c(1, 1, 1))
  withr::local_options(detpick.max_bytes = 100)
  expect_refusal(model_matrix(mixed_table()), "detpick.max_bytes")
})

test_that("a prior becomes rows with the same cross product, in any units", {
  root <- matrix(c(1, 2, 0, 1, 3, 1), 2) %*% diag(c(1e-8, 1, 1e8))
  rows <- prior_rows(crossprod(root), c("a", "b", "c"))
  expect_identical(nrow(rows), 2L)
  expect_equal(crossprod(rows) / crossprod(root), matrix(1, 3, 3))
  expect_equal(crossprod(prior_rows(c(b = 2, a = 0), c("a", "b"))), diag(c(0, 2)))
  expect_refusal(prior_rows(matrix(c(1, 2, 2, 1), 2), c("a", "b")), "smallest eigenvalue is -1")
  expect_refusal(prior_rows(matrix(c(1, 0, 0.5, 1), 2), c("a", "b")), "not symmetric")
})

test_that("dates and grouped digits that were read as text do not become factors", {
  days <- data.frame(day = format(as.Date("2024-01-01") + 1:20, "%d/%m/%Y"))
  expect_error(model_matrix(days), "day", class = "detpick_dates_as_text")
  expect_identical(ncol(model_matrix(days, ~ factor(day))$matrix), 20L)
  grouped <- data.frame(depth = c("1\u00a0665,75", "2\u202f073", "\u22124"))
  expect_error(model_matrix(grouped), "depth", class = "detpick_numbers_as_text")
})

test_that("other rows are encoded with the summaries and bases of the first", {
  x <- data.frame(a = c(1, 2, 4, 9), b = c(3, 1, 2, 5))
  for (model in list(~ I((a - mean(a))^2), ~ poly(a, b, degree = 1))) {
    built <- model_matrix(x, model)
    expect_equal(encode_rows(built$encoding, x[2, ], "x")[1, ], built$matrix[2, ])
  }
})

test_that("blank labels and stray spaces are named, and never become levels", {
  saved <- function(cell) read.csv(text = c("site,x", "north,1", "south,2", paste0(cell, ",3")))
  expect_refusal(pick_design(saved("north "), 3), "site has values that differ only by spaces")
  expect_refusal(pick_design(saved(""), 3), "site has blank values")
  expect_refusal(pick_diverse(saved(" south"), 2, ~x, quotas = quota(~site, at_most = 1)), "spaces")
  expect_length(pick_design(saved("north "), 3, ~ factor(site))$parameters, 3)
  accents <- data.frame(label = c("\u00e0", "\u00c5", "north", "north east"))
  expect_length(pick_design(accents, 4)$parameters, 4)
})

test_that("accented names work in a locale that cannot show them", {
  withr::local_locale(c(LC_CTYPE = "C"))
  data <- stats::setNames(data.frame(1:4, c(2, 7, 1, 8)), c("caf\u00e9", "b"))
  expect_equal(model_matrix(data, ~ .^2)$matrix[, 4], data[[1]] * data[[2]])
})
