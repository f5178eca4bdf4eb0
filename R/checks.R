# Checks of single arguments. Each returns the value in the type that the core expects.

#' Show a rejected value in a message
#' @param x Any object.
#' @noRd
describe_value <- function(x) {
  if (is.null(x) || (is.atomic(x) && length(x) == 1 && !is.object(x))) {
    return(deparse1(unname(drop(x)), control = NULL))
  }
  paste0("a <", class(x)[[1]], "> of length ", length(x))
}

#' Refuse anything caught by `...`
#' @param ... The caller's dots.
#' @noRd
check_no_dots <- function(...) {
  if (...length() == 0) {
    return(invisible())
  }
  named <- setdiff(...names(), c("", NA))
  if (length(named) == 0) {
    refuse(c("There are too many unnamed arguments.", i = "Options must be given by name."))
  }
  known <- setdiff(names(formals(sys.function(sys.parent()))), "...")
  distance <- utils::adist(named[[1]], known, partial = FALSE)
  close <- known[distance <= 2 | startsWith(known, named[[1]])]
  refuse(c(
    "Unknown argument{?s} {.arg {named}}.",
    i = if (length(close) > 0) "Did you mean {.arg {close[[1]]}}?"
  ))
}

#' Check one number
#' @param x The value given.
#' @param min,max Numbers, the ends of the allowed range.
#' @param exclusive A flag: are the ends themselves excluded?
#' @param infinite A flag: is an infinite value allowed?
#' @param arg A string, the argument's name.
#' @noRd
check_number <- function(x, min = -Inf, max = Inf, exclusive = FALSE, infinite = FALSE,
                         arg = rlang::caller_arg(x)) {
  inside <- if (exclusive) `<` else `<=`
  valid <- is_number(x) && (infinite || is.finite(x)) &&
    all(inside(c(min, x), c(x, max)) | is.infinite(c(min, max)))
  if (!valid) {
    words <- if (exclusive) c(" above", " below") else c(" of at least", " of at most")
    range <- paste(paste(words, c(min, max))[is.finite(c(min, max))], collapse = " and")
    refuse(paste0("{.arg {arg}} must be one number", range, ", not {describe_value(x)}."))
  }
  as.double(x)
}

#' Is this one number that is not missing?
#' @param x Any object.
#' @noRd
is_number <- function(x) is.numeric(x) && length(x) == 1 && !is.na(x)

#' Check one whole number
#' @inheritParams check_number
#' @noRd
check_count <- function(x, min = 1, arg = rlang::caller_arg(x)) {
  if (missing(x)) refuse("{.arg {arg}} is missing. It must be a whole number of at least {min}.")
  # 0.07 * 100 is how people ask for 7.
  if (!is_number(x) || !is.finite(x) || abs(x - round(x)) > 1e-8 || round(x) < min) {
    refuse("{.arg {arg}} must be a whole number of at least {min}, not {describe_value(x)}.")
  }
  if (x > .Machine$integer.max) {
    refuse("{.arg {arg}} must be at most {format_count(.Machine$integer.max)}.")
  }
  as.integer(round(x))
}

#' Check `TRUE` or `FALSE`
#' @inheritParams check_number
#' @noRd
check_flag <- function(x, arg = rlang::caller_arg(x)) {
  if (!rlang::is_bool(x)) {
    refuse("{.arg {arg}} must be TRUE or FALSE, not {describe_value(x)}.")
  }
  x
}

#' Check one string from a fixed set. The whole set, as a default, means its first member.
#' @inheritParams check_number
#' @param choices A character vector.
#' @noRd
check_choice <- function(x, choices, arg = rlang::caller_arg(x)) {
  if (identical(x, choices)) {
    return(choices[[1]])
  }
  if (!rlang::is_string(x) || !x %in% choices) {
    refuse("{.arg {arg}} must be one of {toString(dQuote(choices, FALSE))}, not
            {describe_value(x)}.")
  }
  x
}

#' Check row positions, given as numbers or as one logical per row
#' @inheritParams check_number
#' @param n A count, the number of rows.
#' @param repeats A flag: may a position appear twice?
#' @return An integer vector, empty for `NULL`.
#' @noRd
check_positions <- function(x, n, repeats = FALSE, arg = rlang::caller_arg(x)) {
  if (is.logical(x) && length(x) == n && !anyNA(x)) {
    return(which(unname(x)))
  }
  if (!is.null(x) && !is.numeric(x)) {
    refuse("{.arg {arg}} must hold row numbers or one logical per row, not {describe_value(x)}.")
  }
  x_double <- as.double(x)
  outside <- is.na(x_double) | x_double < 1 | x_double > n | x_double != round(x_double)
  if (any(outside)) {
    refuse("{.arg {arg}} must hold row numbers from 1 to {n}, not {first_few(x[outside])}.")
  }
  if (!repeats && anyDuplicated(x_double)) {
    refuse("{.arg {arg}} names row {first_few(unique(x[duplicated(x)]))} more than once.")
  }
  as.integer(x)
}

#' Refuse, before allocating it, a matrix above `getOption("detpick.max_bytes")`
#' @param rows,columns Counts, the matrix's size.
#' @param what A string that names the matrix, such as "The model matrix".
#' @noRd
check_size <- function(rows, columns, what) {
  limit <- max_bytes()
  bytes <- 8 * as.double(rows) * columns
  if (bytes > limit) {
    refuse(c(
      "{what} would be {format_count(rows)} by {format_count(columns)}, or
       {signif(bytes / 1e9, 3)} GB. The limit is {signif(limit / 1e9, 3)} GB.",
      i = "If you have the memory, raise {.code options(detpick.max_bytes = )}."
    ), "detpick_too_large")
  }
}

#' The size of the largest matrix that a call may make
#' @noRd
max_bytes <- function() {
  limit <- getOption("detpick.max_bytes")
  if (is.null(limit)) {
    return(4e9)
  }
  check_number(limit, 0, infinite = TRUE, arg = "options(detpick.max_bytes)")
}
