# Messages are wrapped to the console's width, so they are compared with the line breaks taken out.
refusal_text <- function(code) {
  error <- testthat::expect_error(code, class = "detpick_error")
  if (is.null(error)) {
    return("No error.")
  }
  error$parent <- NULL
  gsub("\\s+", " ", conditionMessage(error))
}

expect_refusal <- function(code, pattern) {
  text <- refusal_text(code)
  testthat::expect_match(text, pattern)
}

# One snapshot of the errors of several calls, each under its code.
expect_refusals <- function(...) {
  testthat::local_reproducible_output()
  calls <- rlang::enquos(...)
  lines <- lapply(calls, function(call) {
    code <- gsub("\\s+", " ", deparse1(rlang::quo_get_expr(call)))
    c(paste(">", code), strwrap(refusal_text(rlang::eval_tidy(call)), 90), "")
  })
  testthat::expect_snapshot_output(writeLines(unlist(lines)))
}
