# Values given one per model column, such as coefficients, targets and priors.

#' The model column that each name stands for, as [lm()] writes it or without its backticks
#' @param given A character vector of names, or `NULL`.
#' @param columns A character vector, the model's column names.
#' @return An integer vector, with `NA` for foreign names.
#' @noRd
match_columns <- function(given, columns) {
  at <- match(given, columns)
  # Inside backticks, a backtick and a backslash are escaped.
  unquote <- function(names) gsub("\\\\([`\\\\])|`", "\\1", names)
  for (own in list(columns, unquote(columns))) {
    at[is.na(at)] <- match(unquote(given[is.na(at)]), own)
  }
  at
}

#' The order that lines up one value per column with the model's columns
#'
#' Names that are all foreign, such as b0 and b1, leave the values in their order. So does a name of
#' the user's own for the intercept. Any other mixture may be a misspelling.
#' @inheritParams match_columns
#' @param arg A string, the argument's name.
#' @noRd
column_order <- function(given, columns, arg) {
  at <- match_columns(given, columns)
  in_place <- at == seq_along(at) | given == columns[seq_along(at)]
  excused <- is.na(at) & (!nzchar(as.character(given)) | columns[seq_along(at)] == "(Intercept)")
  if (all(is.na(at)) || all(in_place %in% TRUE | excused)) {
    return(seq_along(columns))
  }
  order <- match(seq_along(columns), at)
  if (anyNA(order)) {
    refuse(c(
      "The names of {.arg {arg}} lack the model's column {.field {columns[is.na(order)]}}.",
      i = "Use the names that {.fn lm} gives, or none."
    ))
  }
  order
}

#' Check guessed coefficients, and put them in the model's order
#' @param coefficients A numeric vector, one guess per column, or draws of them. Of those it
#'   takes the central one.
#' @inheritParams match_columns
#' @noRd
check_coefficients <- function(coefficients, columns) {
  draws <- as_draws(coefficients)
  if (!is.null(draws)) coefficients <- central_draw(draws)
  if (!is.numeric(coefficients) || length(coefficients) != length(columns)) {
    refuse(c(
      "{.arg coefficients} must have {length(columns)} number{?s}, one for each column of the model,
       but has {length(coefficients)}.",
      i = "The columns are {first_few(columns, 10)}."
    ))
  }
  coefficients <- coefficients[column_order(names(coefficients), columns, "coefficients")]
  if (!all(is.finite(coefficients))) {
    refuse("{.arg coefficients} is not finite for {.field {columns[!is.finite(coefficients)]}}.")
  }
  as.double(coefficients)
}
