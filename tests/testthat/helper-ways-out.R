# The tests in test-ways-out-*.R provoke an error, follow what it suggests, and check the result
# against base R. tools/suggestions.R fails if they leave a suggestion out.

# Expects a call to fail, and returns a function that repeats it with some arguments changed.
refused <- function(call, pattern, expect = expect_refusal) {
  call <- substitute(call)
  frame <- parent.frame()
  expect(eval(call, frame), pattern)
  matched <- match.call(eval(call[[1]], frame), call)
  function(...) {
    changes <- rlang::enexprs(...)
    changes[vapply(changes, is.null, NA)] <- list(rlang::zap())
    eval(rlang::call_modify(matched, !!!changes), parent.frame())
  }
}

# For an error that wraps another, as one from a shard or a draw does.
expect_cause <- function(code, pattern) {
  error <- testthat::expect_error(code, class = "detpick_error")
  testthat::expect_match(gsub("\\s+", " ", conditionMessage(error)), pattern)
}

d_of <- function(rows) det(crossprod(rows))^(-1 / ncol(rows))

square_grid <- function() expand.grid(a = -1:1, b = -1:1)

# No other choice of as many of these rows is better. `prior` is a precision for every column.
expect_best <- function(design, x, model = ~., prior = 0, criterion = "D", ...) {
  rows <- model.matrix(model, x)
  k <- nrow(as.data.frame(design))
  best <- best_by_enumeration(rows, k, criterion, diag(prior, ncol(rows)), ...)
  testthat::expect_equal(design$value, best, tolerance = 1e-6)
}

# The runs estimate the model, and have the D value that the design states.
expect_valued <- function(design, model, prior = 0, ratio = NULL) {
  runs <- as.data.frame(design)
  rows <- model.matrix(model, runs)
  information <- if (is.null(ratio)) {
    crossprod(rows)
  } else {
    blocked_information(rows, runs$.block, ratio)
  }
  value <- criterion_value(information + diag(prior, ncol(information)), "D")
  testthat::expect_lt(value, Inf)
  testthat::expect_equal(design$value, value, tolerance = 1e-6)
}

expect_volume <- function(picked, kernel) {
  testthat::expect_equal(picked$value, log_det(kernel[picked$rows, picked$rows]), tolerance = 1e-6)
}
