# Text that would become a factor by accident, or with the wrong levels.

#' Refuse text by accident among the columns that a model takes as categories
#' @param data A data frame from `model_columns()`.
#' @param encoding A list from `read_formula()`.
#' @noRd
check_columns <- function(data, encoding) {
  for (name in intersect(names(encoding$types), encoding$bare)) {
    if (encoding$types[[name]]$kind != "labels") next
    check_labels(.subset2(data, name), name, swept = !name %in% encoding$named)
  }
}

#' Refuse one column of text that is not the labels it seems to be
#' @param column A character vector or a factor.
#' @param name A string, the column's name.
#' @param swept A flag: did it enter through `.` and not by name?
#' @noRd
check_labels <- function(column, name, swept) {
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

#' Refuse labels that are blank, or that differ from another only in spaces, case or Unicode form
#'
#' Typed cells have all of these, and each would silently be a level of its own.
#' @param distinct A character vector of a column's distinct values.
#' @inheritParams check_labels
#' @noRd
check_stray_spaces <- function(distinct, name) {
  text <- iconv(enc2utf8(distinct), "UTF-8", "UTF-8", sub = "byte")
  fold <- function(...) {
    folded <- utf8::utf8_normalize(text, map_compat = TRUE, remove_ignorable = TRUE, ...)
    trimws(gsub("[ \t\r\n]+", " ", folded))
  }
  folded <- fold(map_case = TRUE)
  if (!all(nzchar(folded))) {
    refuse(c(
      "Column {.field {name}} has blank values.",
      i = "Set them to {.val {NA}} if they are missing, or give that level a name."
    ), "detpick_blank_level")
  }
  if (!anyDuplicated(folded)) {
    return(invisible())
  }
  alike <- folded == folded[[anyDuplicated(folded)]]
  cause <- "Unicode form"
  if (anyDuplicated(gsub("[ \t\r\n]", "", text[alike]))) cause <- "spaces"
  if (!anyDuplicated(fold()[alike])) cause <- "case"
  remedy <- switch(cause,
    case = "{.fn tolower}",
    spaces = "{.code gsub(\" +\", \" \", trimws(x))}",
    "{.code utf8::utf8_normalize(x, map_compat = TRUE)}"
  )
  refuse(c(
    "Column {.field {name}} has values that differ only by {cause}: {.val {distinct[alike]}}.",
    i = paste("Make them the same, as with", remedy),
    i = "If they do differ, wrap the column in {.fn factor} in the formula."
  ), "detpick_stray_spaces")
}

#' Refuse text that is nearly all numbers
#'
#' A factor was declared on purpose, so it is refused only when `.` swept it in with many levels,
#' some of which would have stopped a file reader from making numbers.
#' @inheritParams check_labels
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
