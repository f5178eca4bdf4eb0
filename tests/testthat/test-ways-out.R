# Each test provokes an error, follows what it suggests, and checks the result against base R.

d_of <- function(rows) det(crossprod(rows))^(-1 / ncol(rows))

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
  withr::with_options(list(detpick.max_bytes = 100), {
    expect_refusal(pick_design(x, 2), "detpick.max_bytes")
    withr::local_options(detpick.max_bytes = 1e6)
    expect_identical(pick_design(x, 2)$rows, c(1L, 200L))
  })
  expect_refusal(pick_design(x, 4, replace = TRUE, method = "dpp"), 'method = "exchange"')
  repeated <- pick_design(x, 4, replace = TRUE, method = "exchange")
  expect_identical(repeated$rows, c(1L, 1L, 200L, 200L))
})
