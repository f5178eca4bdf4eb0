# Text that would become a factor by accident, or with the wrong levels.

#' Refuse a column that cannot be a variable, or that is text by accident
#' @param column A vector or a matrix.
#' @param name A string, the column's name.
#' @param swept A flag: did it enter through `.` and not by name?
#' @noRd
check_column <- function(column, name, swept) {
  if (!typeof(column) %in% c("double", "integer", "logical", "character")) {
    refuse(c(
      "Column {.field {name}} is of type {typeof(column)}, which a model cannot use.",
      i = "Convert it, or leave it out of {.arg model}."
    ))
  }
  if (!is.character(column) && !is.factor(column)) {
    return(invisible())
  }
  distinct <- unique(column)
  distinct <- as.character(distinct[!is.na(distinct)])
  if (is.character(column)) check_dates_as_text(distinct, name)
  check_numbers_as_text(column, distinct, name, swept)
  if (swept && length(distinct) > 50 && length(distinct) == sum(!is.na(column))) {
    refuse(c(
      "Column {.field {name}} looks like an id: its {length(distinct)} values are all different.",
      i = "Leave it out of the formula, as in
           {.code ~ . - {deparse(as.name(name), backtick = TRUE)}}."
    ), "detpick_id_column")
  }
  check_stray_spaces(distinct, name)
}

#' Refuse labels that are blank, or that differ from another only by the spaces around them
#'
#' `read.csv()` gives both for untidy cells, and each would silently be a level of its own.
#' @param distinct A character vector of a column's distinct values.
#' @inheritParams check_column
#' @noRd
check_stray_spaces <- function(distinct, name) {
  trimmed <- gsub("^([ \t]|\u00a0)+|([ \t]|\u00a0)+$", "", enc2utf8(distinct), useBytes = TRUE)
  if (!all(nzchar(trimmed))) {
    refuse(c(
      "Column {.field {name}} has blank values.",
      i = "Set them to {.val {NA}} if they are missing, or give that level a name."
    ), "detpick_blank_level")
  }
  Encoding(trimmed) <- "bytes"
  if (anyDuplicated(trimmed)) {
    refuse(c(
      "Column {.field {name}} has values that differ only by spaces:
       {.val {distinct[trimmed == trimmed[[anyDuplicated(trimmed)]]]}}.",
      i = "Remove the spaces with {.fn trimws}."
    ), "detpick_stray_spaces")
  }
}

#' Refuse text that is nearly all numbers
#'
#' A factor was declared on purpose, so it is refused only when `.` swept it in with many levels,
#' some of which would have stopped a file reader from making numbers.
#' @inheritParams check_column
#' @param distinct A character vector of the column's distinct values.
#' @noRd
check_numbers_as_text <- function(column, distinct, name, swept) {
  unreadable <- distinct[is.na(suppressWarnings(as.numeric(distinct)))]
  if (is.factor(column) && !(swept && length(distinct) > 50 && length(unreadable) > 0)) {
    return(invisible())
  }
  pattern <- "^\\s*[-+]?[$]?([0-9][0-9., ']*|[.,][0-9]+)([eE][-+]?[0-9]+)?\\s*%?\\s*$"
  # Spreadsheets group digits with no-break spaces or apostrophes, and may write a true minus.
  plain <- gsub("\u00a0|\u202f|\u2009|\u2019|\u2212", "", enc2utf8(distinct), useBytes = TRUE)
  numeric <- grepl(pattern, plain, useBytes = TRUE)
  if (!any(numeric) || mean(column %in% distinct[numeric]) < 0.8) {
    return(invisible())
  }
  refuse(c(
    "Column {.field {name}} is text that is nearly all numbers, with values such as
     {.val {utils::head(union(unreadable, distinct), max(1, min(length(unreadable), 3)))}}.",
    i = "Convert it to numbers, or wrap it in {.fn factor} in the formula if they are labels."
  ), "detpick_numbers_as_text")
}

#' Refuse text that is many different dates. A few are more likely labels, such as batches.
#' @inheritParams check_numbers_as_text
#' @noRd
check_dates_as_text <- function(distinct, name) {
  pattern <- "^[0-9]{1,4}([-/.][0-9]{1,2}[-/.]|[- ][A-Za-z]{3,9}[- ])[0-9]{1,4}([ T][0-9]+:.*)?$"
  if (length(distinct) > 10 && all(grepl(pattern, utils::head(distinct, 100), useBytes = TRUE))) {
    refuse(c(
      "Column {.field {name}} is text that looks like dates, such as {.val {distinct[[1]]}}.",
      i = "Convert it with {.fn as.Date}, or wrap it in {.fn factor} in the formula if they are
           labels."
    ), "detpick_dates_as_text")
  }
}
