# What a term learns from its table is written into its call, at any depth, so that each row's value
# then depends on that row alone. Where the structure of the call does not show that, the term is
# bound to its table: its values are kept, and other rows are refused.

#' The variables of a model and its offsets, as they are evaluated and named by their text
#' @param encoding An encoding, or a list from `read_formula()`.
#' @noRd
model_calls <- function(encoding) {
  variables <- attr(encoding$terms, "variables")
  calls <- as.list(attr(encoding$terms, "predvars") %||% variables)[-1]
  names(calls) <- encoding$texts %||% vapply(as.list(variables)[-1], code_text, "")
  c(calls, encoding$offsets)
}

#' Those of `model_calls()` that are not simply columns
#' @inheritParams model_calls
#' @noRd
derived_calls <- function(encoding) {
  calls <- model_calls(encoding)
  calls[!vapply(calls, is.name, NA) | !names(calls) %in% enc2native(encoding$variables)]
}

#' Code as one string, as [stats::model.frame()] names it
#' @param code A call, a name or a constant.
#' @noRd
code_text <- function(code) if (is.name(code)) as.character(code) else deparse1(code)

#' An encoding that evaluates some of its variables by other calls
#' @inheritParams model_calls
#' @param calls A list of calls, named as by `model_calls()`.
#' @noRd
with_calls <- function(encoding, calls) {
  if (length(calls) == 0) {
    return(encoding)
  }
  all <- model_calls(encoding)
  all[names(calls)] <- calls
  offset <- names(all) %in% names(encoding$offsets)
  attr(encoding$terms, "predvars") <- as.call(c(quote(list), unname(all[!offset])))
  if (any(offset)) encoding$offsets <- all[offset]
  encoding
}

#' Let a model's terms learn from a table
#' @inheritParams model_calls
#' @param data A data frame from `model_columns()`, with no missing value.
#' @param which A character vector of the variables that learn, by default all.
#' @return A list: `encoding`, and the `values` of the variables that were evaluated on the way. The
#'   encoding gains `calls`, the variables in natural units; `closed`, the factors that can take no
#'   new level; and, if some terms are bound to the table, `bound`.
#' @noRd
learn_terms <- function(encoding, data, which = NULL) {
  calls <- derived_calls(encoding)
  values <- list()
  numbers <- enc2native(setdiff(encoding$variables, names(encoding$types)))
  settled <- vapply(calls, is_arithmetic, NA, numbers, environment(encoding$terms))
  open <- names(calls)[!settled & !names(calls) %in% names(encoding$bound$values)]
  for (text in if (is.null(which)) open else intersect(which, open)) {
    lesson <- learn_call(calls[[text]], encoding, data)
    if (lesson$bound) {
      values[[text]] <- evaluate_call(calls[[text]], encoding, data)
      encoding$bound <- list(rows = data, values = c(encoding$bound$values, values[text]))
      next
    }
    calls[[text]] <- lesson$call
    if (identical(lesson$last$call, lesson$call)) values[[text]] <- lesson$last$value
    encoding$closed <- unique(c(encoding$closed, lesson$closed))
  }
  encoding <- with_calls(encoding, calls)
  encoding$calls <- model_calls(encoding)
  list(encoding = encoding, values = values)
}

#' Is this base R's arithmetic on plain columns and single numbers, which has nothing to learn?
#' @param code A call, a name or a constant.
#' @param numbers A character vector, the columns of plain numbers.
#' @param env The formula's environment.
#' @noRd
is_arithmetic <- function(code, numbers, env) {
  if (!is.call(code)) {
    return(if (is.name(code)) as.character(code) %in% numbers else length(code) == 1)
  }
  name <- if (is.name(code[[1]])) as.character(code[[1]]) else ""
  name %in% arithmetic_functions && !name %in% c("c", ":") &&
    identical(get(name, env, mode = "function"), baseenv()[[name]]) &&
    all(vapply(as.list(code)[-1], is_arithmetic, NA, numbers, env))
}

#' The text of the variables that must see all the rows before any is encoded
#' @inheritParams model_calls
#' @noRd
learning_terms <- function(encoding) {
  calls <- derived_calls(encoding)
  names(Filter(function(call) learn_call(call, encoding)$learns, calls))
}

#' Refuse the terms that are bound to their table, for data that come in pieces
#' @inheritParams model_calls
#' @param learning A flag: are terms that learn allowed?
#' @noRd
check_row_wise <- function(encoding, learning = TRUE) {
  refused <- Filter(function(call) {
    lesson <- learn_call(call, encoding)
    lesson$bound || (lesson$learns && !learning)
  }, derived_calls(encoding))
  refused <- c(names(encoding$bound$values), names(refused))
  if (length(refused) > 0) {
    refuse(c(
      "{.code {refused[[1]]}} in one row may depend on the other rows, and they are not all here.",
      i = bound_term_hint
    ), "detpick_bound_term")
  }
}

bound_term_hint <- "Store it as a column. If it is a function {.code f} of one row at a time, write
                    {.code sapply(x, f)}."

#' The kept values of the terms that are bound to their table, for some of that table's rows
#' @param bound The `bound` of an encoding, or `NULL`.
#' @param data A data frame from `model_columns()`.
#' @param arg A string, the argument's name.
#' @noRd
bound_values <- function(bound, data, arg) {
  if (is.null(bound)) {
    return(NULL)
  }
  rows <- bound$rows[intersect(names(bound$rows), names(data))]
  data <- data[names(rows)]
  if (identical(as.list(rows), as.list(data))) {
    return(bound$values)
  }
  comparable <- function(table) {
    new_frame(lapply(table, function(x) if (is.factor(x)) as.character(x) else x), nrow(table))
  }
  rows <- comparable(rows)
  at <- vctrs::vec_match(comparable(data), rows)
  first <- vctrs::vec_match(rows, rows)
  Map(function(text, values) {
    # Equal rows can have different values, as under cumsum().
    unclear <- first[!vctrs::vec_equal(values, vctrs::vec_slice(values, first), na_equal = TRUE)]
    unknown <- which(is.na(at) | at %in% unclear)
    if (length(unknown) > 0) {
      refuse(c(
        "{.code {text}} may depend on the other rows of its table, so it has no known value for
         {cli::qty(length(unknown))}row{?s} {first_few(unknown)} of {.arg {arg}}.",
        i = bound_term_hint
      ), "detpick_bound_term")
    }
    vctrs::vec_slice(values, at)
  }, names(bound$values), bound$values)
}

#' Evaluate part of a model
#' @param code A call, a name or a constant.
#' @inheritParams learn_terms
#' @noRd
evaluate_call <- function(code, encoding, data) {
  # A symbol is in the locale's encoding, which may have no accents.
  data <- stats::setNames(as.list(data), enc2native(as.character(names(data))))
  # Values that a term cannot compute are reported by row afterwards.
  suppressWarnings(eval(code, data, environment(encoding$terms)))
}
