# From the user's table to a model matrix. The `encoding` that comes with it is plain data, and
# gives other rows (earlier runs, prediction points, other shards) the same columns.

#' Build the model matrix
#' @param x A data frame or a matrix of doubles, from `as_table()`.
#' @param model A one-sided formula, or `NULL` for `~ .` on a data frame and a matrix as it is.
#' @param na_action A string, "fail" or "omit".
#' @param coding A string. "default" uses R's contrasts. "coded" maps numeric columns to -1..1 and
#'   uses sum contrasts. "indicator" gives each level its own column.
#' @param arg A string, the argument's name.
#' @param formula An optional list from `read_formula()`, in place of reading `model`.
#' @return A list: `matrix`; `rows`, the input positions of its rows, or `NULL` if none was omitted;
#'   and `encoding`. An encoding has `columns` (names), `assign` (each column's term, 0 for the
#'   intercept), `labels` (the terms), `variables` (the input columns used), `levels` and `ranges`.
#' @noRd
model_matrix <- function(x, model = NULL, na_action = "fail", coding = "default", arg = "x",
                         formula = NULL) {
  na_action <- check_choice(na_action, c("fail", "omit"))
  if (is_model_matrix(x, model, coding)) {
    columns <- column_names(x)
    encoding <- list(
      as_is = TRUE, named = !is.null(colnames(x)), variables = columns, columns = columns,
      labels = columns, assign = seq_along(columns)
    )
    return(encode_table(encoding, x, na_action, arg))
  }
  encoding <- formula %||% read_model(model, x, arg)
  data <- model_columns(encoding, x, arg)
  check_columns(data, encoding)
  usable <- usable_frame(encoding, data, na_action, arg, learn_ranges = coding == "coded")
  encoding <- usable$encoding
  if (!is.null(encoding$terms)) {
    encoding$terms <- freeze_terms(attr(usable$frame, "terms"), code_columns(encoding, usable$data))
  }
  encoding <- learn_columns(encoding, usable$frame, coding, arg)
  check_size(nrow(usable$frame), length(encoding$columns), "The model matrix")
  list(
    matrix = encode_frame(encoding, usable$frame, arg, usable$rows), rows = usable$rows,
    encoding = encoding
  )
}

#' Is the table itself the model matrix?
#' @inheritParams model_matrix
#' @noRd
is_model_matrix <- function(x, model, coding) is.matrix(x) && is.null(model) && coding != "coded"

#' `read_formula()` for either kind of table, with its default model
#' @inheritParams model_matrix
#' @noRd
read_model <- function(model, x, arg = "x") {
  if (is.matrix(x)) {
    read_formula(model %||% ~ 0 + ., take_rows(x, integer()), arg)
  } else {
    read_formula(model %||% ~., x, arg)
  }
}

#' The model matrix of other rows, all of which must be complete
#' @inheritParams encode_table
#' @noRd
encode_rows <- function(encoding, x, arg) encode_table(encoding, x, "never", arg)$matrix

#' As `model_matrix()`, under an encoding that is already fixed
#' @param encoding An encoding from `model_matrix()`.
#' @param x A data frame or a matrix. Columns are matched by name where both sides have names.
#' @param na_action A string, as for `incomplete_rows()`.
#' @param arg A string, the argument's name.
#' @noRd
encode_table <- function(encoding, x, na_action, arg = "x") {
  data <- model_columns(encoding, as_table(x, arg), arg)
  if (isTRUE(encoding$as_is)) {
    rows <- rows_left(nrow(data), incomplete_rows(data, na_action, arg))
    if (!is.null(rows)) data <- data[rows, , drop = FALSE]
    return(list(matrix = data, rows = rows, encoding = encoding))
  }
  check_size(nrow(data), length(encoding$columns), "The model matrix")
  usable <- usable_frame(encoding, data, na_action, arg)
  list(
    matrix = encode_frame(encoding, usable$frame, arg, usable$rows), rows = usable$rows,
    encoding = encoding
  )
}

#' The columns that a model uses, in its order: a matrix if it is used as it is, or a data frame
#' @inheritParams encode_table
#' @noRd
model_columns <- function(encoding, x, arg = "x") {
  at <- column_positions(encoding, x, arg)
  if (is.matrix(x) && isTRUE(encoding$as_is)) {
    return(if (identical(at, seq_len(ncol(x)))) x else x[, at, drop = FALSE])
  }
  columns <- if (is.matrix(x)) lapply(at, function(j) unname(x[, j])) else .subset(x, at)
  data <- new_frame(stats::setNames(columns, encoding$variables), nrow(x))
  if (isTRUE(encoding$as_is)) as_table(as.matrix(data), arg) else data
}

#' Where a model's columns are in a table
#' @inheritParams encode_table
#' @noRd
column_positions <- function(encoding, x, arg) {
  wanted <- encoding$variables
  by_position <- isTRUE(encoding$as_is) &&
    (!encoding$named || is.null(colnames(x)) || identical(column_names(x), wanted))
  if (by_position && ncol(x) != length(wanted)) {
    refuse("{.arg {arg}} has {ncol(x)} column{?s}, but the model has {length(wanted)}.")
  }
  at <- if (by_position) seq_along(wanted) else match(wanted, column_names(x))
  if (anyNA(at)) refuse("{.arg {arg}} lacks the column {.field {first_few(wanted[is.na(at)])}}.")
  at
}

#' The model frame of the rows that have no missing value
#' @inheritParams encode_table
#' @param data A data frame from `model_columns()`.
#' @param learn_ranges A flag: take the ranges to code by from these rows?
#' @return A list: `frame`; `rows`, as for `model_matrix()`; those rows of `data`; and `encoding`.
#' @noRd
usable_frame <- function(encoding, data, na_action, arg = "x", learn_ranges = FALSE) {
  rows <- rows_left(nrow(data), incomplete_rows(data, na_action, arg))
  repeat {
    used <- if (is.null(rows)) data else take_rows(data, rows)
    if (learn_ranges) encoding$ranges <- lapply(Filter(is_quantity, used), numeric_range)
    frame <- model_frame(encoding, used, arg)
    # A term can fail where its columns did not, as log(0) does.
    failed <- incomplete_rows(frame[!names(frame) %in% names(data)], na_action, arg, rows)
    if (length(failed) == 0) {
      return(list(frame = frame, rows = rows, data = used, encoding = encoding))
    }
    rows <- (rows %||% seq_len(nrow(data)))[rows_left(nrow(frame), failed)]
  }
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

#' Map the columns that have a range to -1..1
#' @inheritParams model_frame
#' @noRd
code_columns <- function(encoding, data, arg = "x") {
  for (name in intersect(names(encoding$ranges), names(data))) {
    ends <- encoding$ranges[[name]]
    if (is_categorical(data[[name]])) {
      refuse("Column {.field {name}} of {.arg {arg}} must be numeric.")
    }
    half <- if (ends[[2]] > ends[[1]]) diff(ends) / 2 else 1
    data[[name]] <- (as.double(data[[name]]) - mean(ends)) / half
  }
  data
}

#' Evaluate the model's variables
#' @param encoding An encoding, or the start of one from `read_formula()`.
#' @param data A data frame of the columns used.
#' @param arg A string, the argument's name.
#' @noRd
model_frame <- function(encoding, data, arg) {
  if (!is.null(encoding$terms) && nrow(data) == 1) {
    # poly(a, b) would take a single b for the degree.
    twice <- model_frame(encoding, take_rows(data, c(1L, 1L)), arg)
    return(structure(take_rows(twice, 1L), terms = attr(twice, "terms")))
  }
  data <- code_columns(encoding, data, arg)
  if (is.null(encoding$terms)) {
    return(data)
  }
  names(data) <- enc2native(names(data))
  tryCatch(
    # Values that a term cannot compute are reported by row afterwards.
    suppressWarnings(stats::model.frame(encoding$terms, data, na.action = stats::na.pass)),
    error = function(cause) {
      refuse("{.arg model} cannot be evaluated on {.arg {arg}}.", parent = cause)
    }
  )
}
