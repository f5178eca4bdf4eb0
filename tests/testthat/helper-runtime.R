# Runs `check` on the portable kernels, and again on the processor's best.
on_each_vector_path <- function(check) {
  withr::defer(core_allow_avx2(TRUE))
  for (allowed in c(FALSE, TRUE)) {
    core_allow_avx2(allowed)
    check()
  }
}

# Messages are wrapped to the console's width, so match them with the line breaks taken out.
expect_refusal <- function(code, pattern) {
  error <- testthat::expect_error(code, class = "detpick_error")
  testthat::expect_match(gsub("\\s+", " ", conditionMessage(error)), pattern)
}
