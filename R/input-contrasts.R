# The levels and contrasts of a model's factors.

#' Record the levels and contrasts of a model frame, and name the model matrix's columns
#' @inheritParams encode_frame
#' @param coding A string, as for `model_matrix()`.
#' @noRd
learn_columns <- function(encoding, frame, coding, arg = "x") {
  categorical <- as.list(frame)[!are_bare_numbers(frame)]
  categorical <- Filter(is_categorical, categorical)
  encoding$levels <- lapply(categorical, used_levels)
  for (levels in encoding$levels) {
    check_size(max(nrow(frame), length(levels)), length(levels), "The model matrix")
  }
  # Encodings of format 1 have no types, and were coded by sum contrasts.
  scheme <- if (coding == "coded" && is.null(encoding$types)) "sum" else coding
  encoding$contrasts <- Map(contrast_matrix, categorical, encoding$levels, scheme)
  encoding$coding <- coding
  encoding[c("columns", "assign")] <- matrix_columns(encoding, frame, arg)
  if (length(encoding$columns) == 0) refuse("{.arg model} has no terms.")
  encoding
}

#' A few rows that show every level of a model frame, and always the first
#' @param frame A data frame from `model_frame()`.
#' @noRd
level_examples <- function(frame) {
  firsts <- lapply(Filter(is_categorical, as.list(frame)), function(column) {
    which(!duplicated(unclass(column)))
  })
  sort(unique(c(1L, unlist(firsts, use.names = FALSE))))
}

#' The levels that occur, in the order `factor()` gives them
#' @param column A factor, character or logical vector.
#' @noRd
used_levels <- function(column) {
  if (is.factor(column)) {
    return(levels(column)[tabulate(column, nlevels(column)) > 0])
  }
  as.character(sort(unique(column)))
}

#' The matrix that turns a level into model columns
#' @param column A factor, character or logical vector.
#' @param levels A character vector, its levels in use.
#' @param coding A string, as for `model_matrix()`, or "sum".
#' @noRd
contrast_matrix <- function(column, levels, coding) {
  # One level gives a constant column, which each method then reports in its own terms.
  if (coding == "indicator" || length(levels) == 1) {
    return(indicator_matrix(levels))
  }
  if (coding == "sum") {
    return(stats::contr.sum(levels))
  }
  if (coding == "coded") {
    # Orthonormal over the levels, so that none is favored, and two levels are -1 and 1.
    helmert <- stats::contr.helmert(levels)
    return(sweep(helmert, 2, sqrt(colMeans(helmert^2)), "/"))
  }
  template <- factor(levels, levels, exclude = NULL, ordered = is.ordered(column))
  stats::contrasts(if (identical(levels(column), levels)) column else template)
}

#' One column for each level
#' @param levels A character vector.
#' @noRd
indicator_matrix <- function(levels) {
  structure(diag(length(levels)), dimnames = list(levels, levels))
}

#' Each value's position among some levels, or an error if it has none
#' @param column A vector.
#' @param levels A character vector.
#' @param name,arg Strings, the column's and the argument's name.
#' @noRd
level_codes <- function(column, levels, name, arg) {
  if (is.character(column)) {
    codes <- match(column, levels)
    if (!anyNA(codes)) {
      return(codes)
    }
  }
  labels <- if (is.factor(column)) levels(column) else unique(column)
  known <- match(as.character(labels), levels)
  if (anyNA(known)) {
    # R writes 100000 as "1e+05" or not, depending on its type and on options().
    as_number <- function(text) suppressWarnings(as.numeric(text))
    same <- match(as_number(labels), as_number(levels), incomparables = NA)
    respelled <- is.na(known) & grepl("e[-+]", paste(labels, levels[same]))
    known[respelled] <- same[respelled]
  }
  codes <- known[if (is.factor(column)) column else match(column, labels)]
  if (anyNA(codes)) {
    refuse(c(
      "Column {.field {name}} of {.arg {arg}} has the unknown level
       {.val {utils::head(unique(as.character(column[is.na(codes)])), 5)}}.",
      i = "The model's levels are {first_few(levels, 10)}."
    ), "detpick_unknown_level")
  }
  codes
}
