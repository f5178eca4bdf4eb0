# Tables: the two forms that they take, their rows, and their missing values.

#' Bring `x` to one of two forms: a data frame or a matrix of doubles
#'
#' A matrix of doubles is returned as it is, not copied.
#' @param x A data frame, a matrix, a sparse `Matrix`, or a numeric vector for one column.
#' @param arg A string, the argument's name.
#' @noRd
as_table <- function(x, arg = "x") {
  if (missing(x)) refuse("{.arg {arg}} is missing. It must be a data frame or a numeric matrix.")
  if (inherits(x, "dist")) {
    refuse(c(
      "{.arg {arg}} holds distances between rows, and must hold the rows themselves.",
      i = "{.fn pick_diverse} takes distances. For other functions, {.fn cmdscale} makes rows."
    ))
  }
  if (inherits(x, "Matrix")) {
    check_size(nrow(x), ncol(x), "The dense form of the sparse matrix")
    x <- as.matrix(x)
  }
  if (!is.data.frame(x)) x <- as_double_matrix(x, arg)
  if (nrow(x) == 0) refuse("{.arg {arg}} has no rows.")
  if (ncol(x) == 0) refuse("{.arg {arg}} has no columns.")
  x
}

#' A vector or a matrix of numbers as a plain matrix of doubles
#' @inheritParams as_table
#' @noRd
as_double_matrix <- function(x, arg) {
  if (!(is.numeric(x) || is.logical(x)) || length(dim(x)) > 2) {
    refuse("{.arg {arg}} must be a data frame or a numeric matrix, not {describe_value(x)}.")
  }
  if (is.object(x)) x <- plain_column(x, arg)
  if (!is.matrix(x)) x <- matrix(x)
  if (!is.double(x)) storage.mode(x) <- "double"
  x
}

#' Column names, with V1, V2, ... where there are none
#' @param x A matrix or data frame.
#' @noRd
column_names <- function(x) {
  given <- colnames(x) %||% character(ncol(x))
  blank <- which(is.na(given) | !nzchar(given))
  given[blank] <- paste0("V", blank)
  given
}

#' Rows of a table as a plain data frame, with their original columns, types and row names
#' @param x A matrix or data frame.
#' @param rows An integer vector of positions.
#' @noRd
take_rows <- function(x, rows) {
  if (is.data.frame(x)) {
    take <- function(column) {
      # Without its package's methods, a subset would lose the class and leave raw bits.
      if (inherits(column, "integer64")) rlang::check_installed("bit64", "to read 64-bit integers.")
      if (is.null(dim(column))) column[rows] else column[rows, , drop = FALSE]
    }
    return(new_frame(lapply(x, take), length(rows), row_names(x)[rows]))
  }
  taken <- unname(x[rows, , drop = FALSE])
  columns <- lapply(seq_len(ncol(x)), function(j) taken[, j])
  new_frame(stats::setNames(columns, column_names(x)), length(rows), row_names(x)[rows])
}

#' A table's own row names, or `NULL` if they only count its rows
#' @param x A matrix or data frame.
#' @noRd
row_names <- function(x) {
  if (!is.data.frame(x)) rownames(x) else if (.row_names_info(x) > 0) attr(x, "row.names")
}

#' A data frame with some columns added at its end, in place of any with their names
#' @param x A data frame.
#' @param columns A named list. An entry that is `NULL` only removes its column.
#' @noRd
with_columns <- function(x, columns) {
  kept <- .subset(x, !names(x) %in% names(columns))
  new_frame(c(kept, Filter(Negate(is.null), columns)), nrow(x), row_names(x))
}

#' Some rows of a table, which stays a matrix if it is one
#' @param x A data frame or a matrix.
#' @param rows An integer vector of positions, or of negative ones to leave out.
#' @noRd
slice_table <- function(x, rows) {
  if (is.matrix(x)) x[rows, , drop = FALSE] else take_rows(x, seq_len(nrow(x))[rows])
}

#' At most `count` of 1, ..., `n`, in golden-ratio steps, which never fall into step with a grid
#' @param n,count Counts.
#' @noRd
spread_rows <- function(n, count) {
  if (n <= count) seq_len(n) else ceiling(n * (seq_len(count) * 0.6180339887498949) %% 1)
}

#' A data frame from a list, with names and columns left as they are
#' @param columns A named list.
#' @param n A count of rows.
#' @param row_names An optional vector. Repeats are numbered, as base R numbers them.
#' @noRd
new_frame <- function(columns, n = NROW(columns[[1]]), row_names = NULL) {
  if (anyNA(row_names) || anyDuplicated(row_names)) row_names <- make.unique(paste0(row_names))
  attributes(columns) <- list(
    names = as.character(names(columns)), class = "data.frame",
    row.names = row_names %||% .set_row_names(n)
  )
  columns
}

#' Find the rows that hold `NA`, `NaN` or `Inf`
#' @param x A matrix of doubles, or a named list of columns.
#' @param na_action A string: "fail" refuses such rows, "omit" returns them, and "never" refuses
#'   them where omitting is not on offer.
#' @param arg A string, the argument's name.
#' @param positions An optional integer vector: what to call each row in a message.
#' @return A sorted integer vector.
#' @noRd
incomplete_rows <- function(x, na_action, arg = "x", positions = NULL) {
  is_matrix <- is.matrix(x)
  if (length(x) == 0 || is_matrix && call_core(core_all_finite, x)) {
    return(integer())
  }
  labels <- if (is_matrix) column_names(x) else names(x)
  suspect <- if (is_matrix) seq_along(labels) else which(!core_finite_columns(x))
  found <- lapply(suspect, function(j) {
    rows <- missing_in_column(if (is_matrix) x[, j] else .subset2(x, j))
    if (length(rows) > 0 && na_action != "omit") {
      refuse(c(
        "Column {.field {labels[[j]]}} of {.arg {arg}} is missing or infinite in
         {cli::qty(length(rows))}row{?s} {first_few(positions[rows] %||% rows)}.",
        i = if (na_action == "fail") "Use {.code na_action = \"omit\"} to skip such rows."
      ), "detpick_missing_values")
    }
    rows
  })
  found <- as.integer(unlist(found))
  if (length(found) > 1) sort(unique(found)) else found
}

#' Rows of one column that are missing or infinite
#' @param column A vector or a matrix.
#' @noRd
missing_in_column <- function(column) {
  numeric <- is.double(column) && !inherits(column, "integer64")
  if (if (numeric) core_finite_columns(list(column)) else !anyNA(column)) {
    return(integer())
  }
  cells <- which(if (numeric) !is.finite(unclass(column)) else is.na(column))
  unique((unname(cells) - 1L) %% NROW(column) + 1L)
}

#' The positions that remain, or `NULL` if all do
#' @param n A count of rows.
#' @param omitted An integer vector.
#' @noRd
rows_left <- function(n, omitted) {
  if (length(omitted) == n) refuse("Every row has a missing or infinite value.", "detpick_no_rows")
  if (length(omitted) > 0) seq_len(n)[-omitted]
}

#' Translate input positions to rows of a model matrix that omits some
#' @param positions An integer vector of input positions.
#' @param rows The `rows` from `model_matrix()`: an integer vector or `NULL`.
#' @param arg A string, the argument's name.
#' @noRd
among_used_rows <- function(positions, rows, arg) {
  if (is.null(rows)) {
    return(positions)
  }
  at <- match(positions, rows)
  if (anyNA(at)) {
    refuse("{.arg {arg}} names row {first_few(positions[is.na(at)])}, which has missing values.")
  }
  at
}
