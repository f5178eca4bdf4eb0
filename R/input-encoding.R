# From the user's table to a model matrix. The `encoding` that comes with it is plain data, and
# gives other rows (earlier runs, prediction points, other shards) the same columns.

#' Build the model matrix
#' @param x A data frame or a matrix of doubles, from `as_table()`.
#' @param model A one-sided formula, or `NULL` for `~ .` on a data frame and a matrix as it is.
#' @param na_action A string, "fail" or "omit".
#' @param coding A string. "default" uses R's contrasts. "coded" gives coded units and orthonormal
#'   contrasts. "indicator" gives each level its own column.
#' @param arg A string, the argument's name.
#' @param formula An optional list from `read_formula()`, in place of reading `model`. Its `mixture`
#'   may name the components of a mixture, which are otherwise found from the rows.
#' @param in_place A flag: may a data frame of the table's own columns stand for the matrix? It does
#'   if the model is a sum of complete columns of numbers, which saves a copy.
#' @param like An optional encoding. The variables that it has too keep what they learned there.
#' @return A list: `matrix`; `rows`, the input positions of its rows, or `NULL` if none was omitted;
#'   `offset`, a numeric vector or `NULL`; and `encoding`. That is the list from `read_formula()`,
#'   with `columns` (names), `assign` (each column's term, 0 for the intercept) and `levels`. A
#'   coded or nonlinear model also has `frame`, its variables and offsets.
#' @noRd
model_matrix <- function(x, model = NULL, na_action = "fail", coding = "default", arg = "x",
                         formula = NULL, in_place = FALSE, like = NULL) {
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
  if (coding == "coded") encoding <- with_terms(encoding)
  if (!is.null(like)) encoding <- inherit_learning(encoding, like)
  data <- model_columns(encoding, x, arg)
  check_columns(data, encoding)
  usable <- usable_frame(encoding, data, na_action, arg, learn = TRUE)
  encoding <- usable$encoding
  if (coding == "coded") {
    encoding <- code_model(encoding, usable$data, usable$frame)
    usable$frame <- model_frame(encoding, usable$data, arg)
  }
  encode_usable(learn_columns(encoding, usable$frame, coding, arg), usable, arg, in_place)
}

#' Is the table itself the model matrix?
#' @inheritParams model_matrix
#' @noRd
is_model_matrix <- function(x, model, coding) is.matrix(x) && is.null(model) && coding != "coded"

#' A formula that starts from what another model's terms have learned
#' @param formula A list from `read_formula()`.
#' @inheritParams model_matrix
#' @noRd
inherit_learning <- function(formula, like) {
  shared <- intersect(names(formula$types), names(like$types))
  formula$types[shared] <- like$types[shared]
  formula$mixture <- like$mixture
  formula$units <- like$units
  calls <- like[["calls"]] %||% if (is.null(like$ranges)) model_calls(like)
  own <- names(model_calls(formula))
  bound <- intersect(names(like$bound$values), own)
  if (length(bound) > 0) {
    formula$bound <- list(rows = like$bound$rows, values = like$bound$values[bound])
  }
  with_calls(formula, calls[intersect(names(calls), own)])
}

#' The model matrix of other rows, all of which must be complete. They need no offset.
#' @inheritParams encode_table
#' @noRd
encode_rows <- function(encoding, x, arg) {
  if (!is.null(encoding$offsets)) {
    encoding$offsets <- NULL
    used <- all.names(attr(encoding$terms, "variables"))
    encoding$variables <- encoding$variables[enc2native(encoding$variables) %in% used]
  }
  encode_table(encoding, x, "never", arg)$matrix
}

#' As `model_matrix()`, under an encoding that is already fixed
#' @param encoding An encoding from `model_matrix()`.
#' @param x A data frame or a matrix. Columns are matched by name where both sides have names.
#' @param na_action A string, as for `incomplete_rows()`.
#' @inheritParams model_matrix
#' @noRd
encode_table <- function(encoding, x, na_action, arg = "x", in_place = FALSE) {
  data <- model_columns(encoding, as_table(x, arg), arg)
  if (isTRUE(encoding$as_is)) {
    rows <- rows_left(nrow(data), incomplete_rows(data, na_action, arg))
    if (!is.null(rows)) data <- data[rows, , drop = FALSE]
    return(list(matrix = data, rows = rows, encoding = encoding))
  }
  encode_usable(encoding, usable_frame(encoding, data, na_action, arg), arg, in_place)
}

#' The result of `model_matrix()`
#' @inheritParams encode_table
#' @param usable A list from `usable_frame()`.
#' @noRd
encode_usable <- function(encoding, usable, arg, in_place) {
  frame <- usable$frame
  n <- nrow(frame)
  plain_sum <- is.null(encoding$terms) && length(encoding$levels) == 0
  if (in_place && plain_sum && all(are_bare_numbers(frame))) {
    matrix <- new_frame(c(list("(Intercept)" = rep(1, n)), lapply(frame, as.double)), n)
  } else {
    check_size(n, length(encoding$columns), "The model matrix")
    matrix <- encode_frame(encoding, frame, arg, usable$rows)
  }
  offsets <- lapply(.subset(frame, names(encoding$offsets)), as.double)
  list(
    matrix = matrix, rows = usable$rows, offset = Reduce(`+`, offsets), encoding = encoding,
    frame = if (identical(encoding$coding, "coded") || !is.null(encoding$nonlinear)) frame
  )
}

#' The columns that a model uses, in its order and with the types that it remembers
#' @inheritParams encode_table
#' @return A matrix if the table is used as it is, and otherwise a data frame.
#' @noRd
model_columns <- function(encoding, x, arg = "x") {
  at <- column_positions(encoding, x, arg)
  if (is.matrix(x) && isTRUE(encoding$as_is)) {
    return(if (identical(at, seq_len(ncol(x)))) x else x[, at, drop = FALSE])
  }
  columns <- if (is.matrix(x)) lapply(at, function(j) unname(x[, j])) else .subset(x, at)
  names(columns) <- encoding$variables
  typed <- names(columns) %in% names(encoding$types)
  for (j in which(typed | !are_bare_numbers(columns))) {
    columns[[j]] <- convert_column(columns[[j]], names(columns)[[j]], encoding, arg)
  }
  # Products and sums of integers overflow.
  for (name in unique(names(encoding$uses)[!encoding$uses %in% label_functions])) {
    if (rlang::is_bare_integer(columns[[name]])) storage.mode(columns[[name]]) <- "double"
  }
  data <- new_frame(columns, nrow(x))
  if (isTRUE(encoding$as_is)) as_table(as.matrix(data), arg) else data
}

#' One column with the type that a model remembers
#' @inheritParams column_kind_of
#' @inheritParams encode_table
#' @noRd
convert_column <- function(column, name, encoding, arg) {
  if (is.null(encoding$types)) {
    return(plain_column(column, name))
  }
  type <- encoding$types[[name]] %||% list(kind = "numbers")
  column <- as_known_type(column, type, name, arg)
  uses <- encoding$uses[names(encoding$uses) == name]
  if (type$kind != "labels" || length(uses) == 0) {
    return(column)
  }
  if (!is.null(type$levels) && !all(uses %in% label_functions)) {
    level_codes(column[!is.na(column)], type$levels, name, arg)
  }
  as_known_labels(column, type)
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
#' @param learn A flag: do the terms learn from these rows?
#' @return A list: `frame`; `rows`, as for `model_matrix()`; those rows of `data`; and `encoding`.
#' @noRd
usable_frame <- function(encoding, data, na_action, arg = "x", learn = FALSE) {
  rows <- rows_left(nrow(data), incomplete_rows(data, na_action, arg))
  repeat {
    used <- if (is.null(rows)) data else take_rows(data, rows)
    taught <- list(encoding = encoding)
    if (learn && !is.null(encoding$terms)) taught <- evaluating(learn_terms(encoding, used), arg)
    frame <- model_frame(taught$encoding, used, arg, taught$values)
    # A term can fail where its columns did not, as log(0) does.
    failed <- incomplete_rows(.subset(frame, !names(frame) %in% names(data)), na_action, arg, rows)
    if (length(failed) == 0) {
      return(list(frame = frame, rows = rows, data = used, encoding = taught$encoding))
    }
    rows <- (rows %||% seq_len(nrow(data)))[rows_left(nrow(frame), failed)]
  }
}

#' Run code that evaluates the user's terms, and name the model if they fail
#' @param code Any code.
#' @param arg A string, the table's argument name.
#' @noRd
evaluating <- function(code, arg) {
  withCallingHandlers(code, error = function(cause) {
    if (inherits(cause, "detpick_error")) {
      return()
    }
    refuse("{.arg model} cannot be evaluated on {.arg {arg}}.", parent = cause)
  })
}

#' Evaluate the model's variables and offsets
#' @inheritParams usable_frame
#' @param values An optional named list of the variables that are known already.
#' @noRd
model_frame <- function(encoding, data, arg, values = NULL) {
  # Format 1 kept its coded units and origins as the ranges of whole columns.
  for (name in intersect(names(encoding$ranges), names(data))) {
    ends <- encoding$ranges[[name]]
    half <- if (ends[[2]] > ends[[1]]) diff(ends) / 2 else 1
    data[[name]] <- (as.double(data[[name]]) - mean(ends)) / half
  }
  if (is.null(encoding$terms)) {
    return(data)
  }
  calls <- model_calls(encoding)
  values <- c(values, bound_values(encoding$bound, data, arg))
  known <- names(calls) %in% names(values)
  # poly(a, b) would take a single b for the degree.
  single <- nrow(data) == 1
  if (single) {
    data <- take_rows(data, c(1L, 1L))
    values <- lapply(values, vctrs::vec_rep, 2)
  }
  evaluate <- function(calls) {
    evaluating(evaluate_call(as.call(c(list, calls)), encoding, data), arg)
  }
  for (own in encoding$closed) {
    labels <- evaluate(list(own$call))[[1]]
    level_codes(labels[!is.na(labels)], own$levels, code_text(own$call), arg)
  }
  values <- c(values, evaluate(calls[!known]))[names(calls)]
  for (j in which(!are_bare_numbers(values) | lengths(values) != nrow(data))) {
    values[[j]] <- check_variable(values[[j]], names(calls)[[j]], nrow(data), arg)
  }
  frame <- new_frame(values, nrow(data))
  if (single) take_rows(frame, 1L) else frame
}

#' The value of a term, if it has one entry of a known class for each row
#' @param value Any object.
#' @param text A string, the term.
#' @param n A count of rows.
#' @param arg A string, the table's argument name.
#' @noRd
check_variable <- function(value, text, n, arg) {
  if (NROW(value) != n) {
    refuse("{.code {text}} has {NROW(value)} value{?s}, but {.arg {arg}} has {n} usable row{?s}.")
  }
  # Each package gives its bases a class of their own.
  basis <- is.matrix(value) && is.numeric(value) && !inherits(value, c("integer64", "Surv"))
  if (basis) unclass(value) else plain_column(value, text)
}
