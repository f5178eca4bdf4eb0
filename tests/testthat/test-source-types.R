skip_if_not_installed("future.apply")

# The same design from shards and from merged coresets, which must keep every row here.
from_pieces <- function(parts, k, model, ...) {
  first <- coreset(parts[[1]], k, model, ...)
  kept <- merge_coresets(c(list(first), lapply(parts[-1], coreset, like = first)))
  list(shards = pick_design(shards(parts), k, model, ...), coresets = pick_design(kept, k))
}

test_that("durations in other units are the same durations", {
  minutes <- function(values) as.difftime(values, units = "mins")
  parts <- list(
    data.frame(wait = minutes(c(30, 45, 90))),
    data.frame(wait = as.difftime(c(0.25, 2), units = "hours"))
  )
  for (design in from_pieces(parts, 2, ~wait)) {
    expect_identical(design$data$wait, minutes(c(15, 120)))
    expect_equal(design$value, 1 / 105)
  }
})

test_that("64-bit integers are numbers, and come back as they were", {
  skip_if_not_installed("bit64")
  long <- bit64::as.integer64
  parts <- list(
    data.frame(id = 1:2, size = c(500000000L, 1L)),
    data.frame(id = long(c("9007199254740993", "3")), size = long(c(4e9, 7e8))),
    data.frame(id = c(4, 5), size = c(8e8, 9e8))
  )
  for (design in from_pieces(parts, 2, ~size)) {
    expect_identical(design$data$id, long(c("2", "9007199254740993")))
    expect_identical(design$data$size, long(c(1, 4e9)))
    expect_equal(design$value, 1 / (4e9 - 1))
  }
})

test_that("an integer in one piece is the same group and level as a double in another", {
  parts <- list(
    data.frame(dose = c(100000L, 5L, 5L), x = c(9, 1, 0)),
    data.frame(dose = c(1e5, 2.5), x = c(-9, 2))
  )
  for (design in from_pieces(parts, 2, ~x, quotas = quota(~dose, at_most = 1))) {
    expect_identical(design$rows, 4:5)
  }
  apart <- lapply(parts, function(x) coreset(x, 2, ~x, quotas = quota(x$dose, at_most = 1)))
  expect_identical(pick_design(merge_coresets(apart), 2)$rows, 4:5)
  whole <- pick_design(do.call(rbind, parts), 4, ~ factor(dose) + x)
  for (design in from_pieces(parts, 4, ~ factor(dose) + x)) {
    expect_equal(design$value, whole$value)
  }
})

test_that("labels that differ only in case between pieces are refused", {
  parts <- list(
    data.frame(town = c("Bern", "Basel"), x = 1:6), data.frame(town = c("bern", "Basel"), x = 1:6)
  )
  expect_refusal(pick_design(shards(parts), 6, ~ town + x), "[Bb]ern.*[Bb]ern")
  kept <- lapply(parts, coreset, 6, ~ town + x)
  expect_error(merge_coresets(kept), "[Bb]ern.*[Bb]ern", class = "detpick_error")
})

test_that("row names are kept", {
  for (design in from_pieces(split(mtcars, mtcars$cyl), 5, ~ wt + hp)) {
    rows <- as.data.frame(design)
    expect_equal(rows[names(mtcars)], mtcars[rownames(rows), ])
  }
})
