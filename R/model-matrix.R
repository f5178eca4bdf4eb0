# From the user's table to a model matrix. The `encoding` that comes with it is plain data, and
# gives other rows (earlier runs, prediction points, other shards) the same columns.

#' Build the model matrix
#' @param x A data frame or a matrix of doubles, from `as_table()`.
#' @param model A one-sided formula, or `NULL` for `~ .` on a data frame and a matrix as it is.
#' @param na_action A string, "fail" or "omit".
#' @param coding A string. "default" uses R's contrasts. "coded" maps numeric columns to -1..1 and
#'   uses sum contrasts. "indicator" gives each level its own column.
#' @param arg A string, the argument's name.
#' @return A list: `matrix`; `rows`, the input positions of its rows, or `NULL` if none was omitted;
#'   and `encoding`. An encoding has `columns` (names), `assign` (each column's term, 0 for the
#'   intercept), `labels` (the terms), `variables` (the input columns used), `levels` and `ranges`.
#' @noRd
model_matrix <- function(x, model = NULL, na_action = "fail", coding = "default", arg = "x") {
  na_action <- check_choice(na_action, c("fail", "omit"))
  if (is.matrix(x) && is.null(model) && coding != "coded") {
    rows <- rows_left(nrow(x), incomplete_rows(x, na_action, arg))
    columns <- column_names(x)
    encoding <- list(
      as_is = TRUE, named = !is.null(colnames(x)), variables = columns, columns = columns,
      labels = columns, assign = seq_along(columns)
    )
    if (!is.null(rows)) x <- x[rows, , drop = FALSE]
    return(list(matrix = x, rows = rows, encoding = encoding))
  }
  if (is.matrix(x)) {
    model <- model %||% ~ 0 + .
    x <- take_rows(x, seq_len(nrow(x)))
  }
  encoding <- read_formula(model %||% ~., x, arg)
  data <- new_frame(.subset(x, encoding$variables), nrow(x))
  check_columns(data, encoding)
  rows <- rows_left(nrow(x), incomplete_rows(data, na_action, arg))
  repeat {
    used <- if (is.null(rows)) data else take_rows(data, rows)
    if (coding == "coded") encoding$ranges <- lapply(Filter(is_quantity, used), numeric_range)
    frame <- model_frame(encoding, used, arg)
    # A term can fail where its columns did not, as log(0) does.
    failed <- incomplete_rows(frame[!names(frame) %in% names(data)], na_action, arg, rows)
    if (length(failed) == 0) break
    rows <- (rows %||% seq_len(nrow(x)))[rows_left(nrow(frame), failed)]
  }
  encoding <- learn_encoding(encoding, frame, coding)
  layout <- encode_frame(encoding, take_rows(frame, 1L), arg)
  encoding$columns <- colnames(layout)
  encoding$assign <- attr(layout, "assign")
  if (ncol(layout) == 0) refuse("{.arg model} has no terms.")
  check_size(nrow(frame), ncol(layout), "The model matrix")
  list(matrix = encode_frame(encoding, frame, arg, rows), rows = rows, encoding = encoding)
}

#' The model matrix of other rows
#' @param encoding An encoding from `model_matrix()`.
#' @param x A data frame or a matrix. Columns are matched by name where both sides have names.
#' @param arg A string, the argument's name.
#' @noRd
encode_rows <- function(encoding, x, arg) {
  x <- as_table(x, arg)
  wanted <- encoding$variables
  by_position <- isTRUE(encoding$as_is) &&
    (!encoding$named || is.null(colnames(x)) || identical(column_names(x), wanted))
  if (by_position && ncol(x) != length(wanted)) {
    refuse("{.arg {arg}} has {ncol(x)} column{?s}, but the model has {length(wanted)}.")
  }
  at <- if (by_position) seq_along(wanted) else match(wanted, column_names(x))
  if (anyNA(at)) refuse("{.arg {arg}} lacks the column {.field {first_few(wanted[is.na(at)])}}.")
  if (isTRUE(encoding$as_is)) {
    if (!identical(at, seq_len(ncol(x)))) x <- if (is.matrix(x)) x[, at, drop = FALSE] else .subset(x, at)
    if (!is.matrix(x)) x <- as_table(as.matrix(new_frame(x)), arg)
    incomplete_rows(x, "never", arg)
    return(x)
  }
  if (is.matrix(x)) x <- take_rows(x, seq_len(nrow(x)))
  data <- new_frame(stats::setNames(.subset(x, at), wanted), nrow(x))
  incomplete_rows(data, "never", arg)
  check_size(nrow(data), length(encoding$columns), "The model matrix")
  frame <- model_frame(encoding, data, arg)
  incomplete_rows(frame[!names(frame) %in% wanted], "never", arg)
  encode_frame(encoding, frame, arg)
}

#' The positions that remain, or `NULL` if all do
#' @param n A count of rows.
#' @param omitted An integer vector.
#' @noRd
rows_left <- function(n, omitted) {
  if (length(omitted) == n) refuse("Every row has a missing or infinite value.")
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

#' Check the columns that a model uses
#' @param data A data frame of those columns.
#' @param encoding A list from `read_formula()`.
#' @noRd
check_columns <- function(data, encoding) {
  suspect <- !vapply(data, is.numeric, NA) & names(data) %in% encoding$bare
  for (j in which(suspect)) {
    name <- names(data)[[j]]
    check_column(.subset2(data, j), name, swept = !name %in% encoding$named)
  }
}

#' Is this a plain number or a date, which coding maps to -1..1?
#' @param column A vector or a matrix.
#' @noRd
is_quantity <- function(column) !is_categorical(column) && is.null(dim(column))

#' The range of a column as plain numbers
#' @param column A numeric or date vector.
#' @noRd
numeric_range <- function(column) range(as.double(column))

#' Evaluate the model's variables
#' @param encoding An encoding, or the start of one from `read_formula()`.
#' @param data A data frame of the columns used.
#' @param arg A string, the argument's name.
#' @noRd
model_frame <- function(encoding, data, arg) {
  for (name in names(encoding$ranges)) {
    ends <- encoding$ranges[[name]]
    if (is_categorical(data[[name]])) refuse("Column {.field {name}} of {.arg {arg}} must be numeric.")
    half <- if (ends[[2]] > ends[[1]]) diff(ends) / 2 else 1
    data[[name]] <- (as.double(data[[name]]) - mean(ends)) / half
  }
  if (is.null(encoding$terms)) {
    return(data)
  }
  tryCatch(
    # Values that a term cannot compute are reported by row afterwards.
    suppressWarnings(stats::model.frame(encoding$terms, data, na.action = stats::na.pass)),
    error = function(cause) {
      refuse("{.arg model} cannot be evaluated on {.arg {arg}}.", parent = cause)
    }
  )
}
