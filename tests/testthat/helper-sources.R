# A table with a column of each type that must come back as it was. `note` is never used.
fields_table <- function(n = 6000) {
  withr::local_seed(1)
  data.frame(
    id = bit64::as.integer64("9007199254740993") + seq_len(n),
    district = rep(c("north", "o'hara", "south"), each = n / 3),
    soil = factor(sample(c("sand", "clay", "loam"), n, TRUE), c("sand", "loam", "clay")),
    day = as.Date("2024-01-01") + sample(300, n, TRUE),
    seeds = bit64::as.integer64(4e9 + sample(1e9, n)),
    height = rnorm(n), rain = round(rexp(n), 2), note = paste("field", seq_len(n))
  )
}

fields_model <- ~ soil + height * rain + seeds + day

# Each returned row is one of the table's, whole.
expect_rows_of <- function(result, x) {
  rows <- as.data.frame(result)
  expected <- x[match(rows$note, x$note), ]
  for (name in names(x)) testthat::expect_equal(rows[[name]], expected[[name]], label = name)
  testthat::expect_identical(as.character(rows$id), as.character(expected$id))
  testthat::expect_equal(anyDuplicated(rows$note), 0)
}

# A source gives the design of the table `x` that it holds.
expect_design_of <- function(source, x, model = fields_model, ...) {
  withr::local_seed(1)
  design <- pick_design(source, 60, model, ...)
  best <- design_weights(x, 60, model, ...)$value
  testthat::expect_lte(design$value, 1.001 * pick_design(x, 60, model, ...)$value)
  testthat::expect_lte(design$bound, best * (1 + 1e-9))
  testthat::expect_gte(design$bound, best * 0.999)
  testthat::expect_equal(design$value, score_design(design, x)$value[[1]])
  testthat::expect_identical(design$n, nrow(x))
  expect_rows_of(design, x)
  invisible(design)
}

# And it serves the other verbs.
expect_verbs_of <- function(source, x, model = fields_model) {
  withr::local_seed(1)
  weights <- design_weights(source, 20, model)
  testthat::expect_equal(weights$value, design_weights(x, 20, model)$value, tolerance = 3e-6)
  expect_rows_of(weights$data, x)
  runs <- x[seq(1, nrow(x), length.out = 30), ]
  testthat::expect_equal(
    score_design(runs, source, model), score_design(runs, x, model),
    tolerance = 1e-4
  )
  diverse <- pick_diverse(source, 4, ~ height + rain, kernel = "rbf", bandwidth = 3)
  whole <- pick_diverse(x, 4, ~ height + rain, kernel = "rbf", bandwidth = 3)
  testthat::expect_gte(diverse$value, whole$value - 1e-3)
  expect_rows_of(diverse, x)
  sample <- pick_sample(source, 30, model)
  testthat::expect_identical(sample$n, nrow(x))
  expect_rows_of(sample, x)
  kept <- coreset(source, 12, model)
  expect_rows_of(kept, x)
  expect_rows_of(pick_design(kept, 12), x)
}

# Calls `change()` just before the second pass over any source.
local_change_between_passes <- function(change, envir = parent.frame()) {
  passes <- new.env()
  passes$count <- 0
  hook <- function() {
    passes$count <- passes$count + 1
    if (passes$count == 2) change()
  }
  where <- asNamespace("detpick")
  suppressMessages(trace("map_shards", as.call(list(hook)), where = where, print = FALSE))
  withr::defer(suppressMessages(untrace("map_shards", where = where)), envir)
}
