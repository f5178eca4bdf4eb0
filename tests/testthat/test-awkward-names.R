# Users' names and levels are text: never code, and never markup.

awkward_names <- c("{stop('a')}", "back`tick", "say \"hi\" it's", "temp\u00e9rature \u00b0C")
awkward_levels <- c("{.val {stop('b')}}", "`q`", "%s \\ \u00fc")

awkward_table <- function() {
  set.seed(1)
  data <- data.frame(runif(60), runif(60), runif(60), rep(awkward_levels, 20))
  stats::setNames(data, awkward_names)
}

# The message on one line, so that wrapping cannot split a name.
refusal_of <- function(code) {
  gsub("\\s+", " ", conditionMessage(testthat::expect_error(code, class = "detpick_error")))
}

test_that("they pass through formulas, printouts and plots", {
  skip_if_not(l10n_info()[["UTF-8"]])
  withr::local_pdf(NULL)
  withr::local_options(width = 200)
  data <- awkward_table()
  plain <- stats::setNames(data, letters[1:4])
  groups <- quota(data[[4]], at_least = 3)
  data_with_y <- cbind(data, y = 3 * data[[1]] + (data[[4]] == "`q`") + rnorm(60, sd = 0.1))
  design <- pick_design(data, 12, ~ .^2 - `back\`tick`:., quotas = groups)
  results <- list(
    design, design_weights(data), pick_diverse(data, 9, quotas = groups),
    pick_design(data, 12, blocks = rep(2, 6), hard_to_change = awkward_names[[4]]),
    pick_design(coreset(data, 8), 8), pick_design(shards(split(data, data[[4]])), 8),
    pick_variables(y ~ ., data_with_y)
  )
  for (result in results) {
    shown <- c(capture.output(print(result)), capture.output(print(summary(result))))
    expect_match(shown, "{stop('a')}", fixed = TRUE, all = FALSE)
    expect_silent(plot(result))
  }
  expect_identical(names(as.data.frame(design)), c(awkward_names, ".row"))
  expect_equal(design_weights(data)$value, design_weights(plain)$value)
  expect_equal(design_power(data)$power, design_power(plain)$power)
  expect_equal(dpp_inclusion(dpp(data)), dpp_inclusion(dpp(plain)))
  expect_length(predict(results[[7]], data[1:2, ]), 2)
})

test_that("messages show them as they are", {
  skip_if_not(l10n_info()[["UTF-8"]])
  data <- awkward_table()
  verbs <- list(
    function(x) pick_design(x, 12), function(x) pick_diverse(x, 3), dpp, design_power,
    function(x) coreset(x, 8), function(x) pick_design(shards(list(x)), 8),
    function(x) pick_variables(y ~ ., cbind(x, y = seq_len(60)))
  )
  for (name in awkward_names) {
    holed <- data
    holed[[name]][[2]] <- NA
    for (verb in verbs) expect_match(refusal_of(verb(holed)), name, fixed = TRUE)
  }
  too_many <- quota(data[[4]], at_least = stats::setNames(21, awkward_levels[[1]]))
  expect_match(refusal_of(pick_design(data, 30, quotas = too_many)), "{stop('b')}", fixed = TRUE)
  data[[2]] <- data[[1]]
  expect_match(refusal_of(pick_design(data, 12)), "{stop('a')}", fixed = TRUE)
})
