#' Print and tidy a sample to label
#'
#' @param x,object A result of [pick_sample()].
#' @param ... Not used.
#' @return `glance()` gives one row: `k`, the number of candidates, the loss, its two parts relative
#'   to a random sample's, and why the search stopped. `summary()` adds two data frames to the
#'   printout. `balance` has each model column's mean and standard deviation in the table and in the
#'   sample, and `groups` each quota's count.
#' @examples
#' set.seed(1)
#' picked <- pick_sample(iris, 20, ~ . - Sepal.Length)
#' summary(picked)
#' glance(picked)
#' @export
print.detpick_sample <- function(x, ...) {
  print_fields(sample_title(x), sample_lines(x))
  print_picks(x$data)
  invisible(x)
}

#' @rdname print.detpick_sample
#' @export
summary.detpick_sample <- function(object, ...) {
  check_no_dots(...)
  new_result(list(
    title = sample_title(object), lines = sample_lines(object), balance = object$profile$balance,
    groups = object$groups
  ), "detpick_sample_summary")
}

#' @export
print.detpick_sample_summary <- function(x, ...) print_summary(x, c("balance", "groups"))

#' @rdname print.detpick_sample
#' @export
glance.detpick_sample <- function(x, ...) {
  check_no_dots(...)
  new_frame(c(
    list(k = x$k, candidates = x$n - x$omitted),
    unclass(x)[c("value", "relative_error", "relative_discrepancy", "stopped")]
  ))
}

#' The first line of the printout
#' @inheritParams print.detpick_sample
#' @noRd
sample_title <- function(x) {
  sprintf("Sample to label: %s of %s", format_count(x$k), counted(x$n - x$omitted, "row"))
}

#' The labelled lines of the printout
#' @inheritParams print.detpick_sample
#' @noRd
sample_lines <- function(x) {
  c(
    Model = if (x$whole_model) {
      counted(x$coefficients, "coefficient")
    } else {
      paste0(
        "more coefficients than picks, so these suit a regression on ",
        counted(x$coefficients - 1, "principal component")
      )
    },
    constraint_lines(x),
    Regression = regression_line(x),
    Coverage = if (!is.na(x$value)) {
      ratio <- format(round(x$relative_discrepancy, 2), nsmall = 2)
      paste("discrepancy from the table", ratio, "times a random sample's")
    },
    Search = switch(x$stopped,
      "local_optimum" = "no single exchange improves it",
      "time_limit" = "stopped at the time limit, with the best sample so far",
      "searched" = "stopped when its effort was spent; see pick_control()"
    )
  )
}

#' What to expect of a regression on the sample, in words
#' @inheritParams print.detpick_sample
#' @noRd
regression_line <- function(x) {
  if (!x$estimable) {
    return("these rows cannot fit every coefficient, since the kept rows or the quotas prevent it")
  }
  paste(collapse = ". ", c(
    if (!is.na(x$relative_error)) {
      paste(
        "excess error about", format(signif(x$relative_error, 2)), "times a random sample's,",
        "assuming that half of the residual variance is smooth misfit.",
        "With more noise, expect less gain"
      )
    },
    if (x$random_failures > 0) {
      sprintf(
        "About %d%% of random samples could not fit every coefficient; this one can",
        5 * round(20 * x$random_failures)
      )
    }
  ))
}
