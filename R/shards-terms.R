# Terms that learn from the data, such as scale(x), must see every shard before any is encoded.

#' The model's variables that are calls, named by their text
#' @param formula A list from `read_formula()`.
#' @noRd
term_calls <- function(formula) {
  calls <- Filter(is.call, as.list(attr(formula$terms, "variables"))[-1])
  stats::setNames(calls, vapply(calls, deparse1, ""))
}

#' A formula that evaluates some of its variables by other calls
#' @inheritParams term_calls
#' @param calls A list of calls, named by the text of the variables that they stand for.
#' @noRd
with_term_calls <- function(formula, calls) {
  if (length(calls) > 0) {
    variables <- as.list(attr(formula$terms, "variables"))
    variables[match(names(calls), vapply(variables, deparse1, ""))] <- calls
    attr(formula$terms, "predvars") <- as.call(variables)
  }
  formula
}

#' Calls that give zeros in place of some variables
#' @param open A character vector, the text of those variables.
#' @inheritParams term_calls
#' @noRd
blank_calls <- function(open, formula) {
  lapply(stats::setNames(nm = as.character(open)), function(text) {
    call("numeric", call("NROW", as.name(formula$variables[[1]])))
  })
}

#' The text of the variables that learn from the data, or that these rows cannot compute
#' @inheritParams term_calls
#' @param data A data frame of the model's columns.
#' @noRd
open_terms <- function(formula, data) {
  calls <- term_calls(formula)
  # Only the kind of call matters here. An odd count keeps summaries apart from columns.
  data <- take_rows(data, rep_len(spread_rows(nrow(data), 211), 211))
  moved <- new_frame(lapply(data, function(column) {
    if (is.numeric(column)) 1.1 * column + 0.37 else column
  }), nrow(data))
  env <- environment(formula$terms)
  is_open <- function(call) {
    settled <- settled_call(call, data, env)
    is.null(settled) || !identical(freeze_summaries(call, data, env), call) ||
      !identical(settled, call) && !identical(settled, settled_call(call, moved, env))
  }
  names(Filter(is_open, calls))
}

#' A call with all that it learns from some data written in, or `NULL` if it fails on them
#' @inheritParams freeze_summaries
#' @noRd
settled_call <- function(call, data, env) {
  value <- try_term(call, data, env)
  if (!is.null(value)) stats::makepredictcall(value, freeze_summaries(call, data, env))
}

#' Let the terms that learn from the data see all of it
#' @inheritParams learn_from_examples
#' @inheritParams term_calls
#' @return A list: `formula`, and `examples`, which now show those terms' levels too.
#' @noRd
settle_terms <- function(survey, formula, examples, open, control) {
  calls <- term_calls(formula)[open]
  env <- environment(formula$terms)
  sample <- model_columns(formula, examples)
  coding <- list(
    ranges = if (survey$settings$coded) lapply(Filter(is_quantity, sample), numeric_range)
  )
  polys <- Filter(length, lapply(calls, plain_poly, data = sample, env = env))
  others <- setdiff(open, names(polys))
  columns <- intersect(formula$variables, unlist(lapply(calls[others], all.vars)))
  check_size(
    sum(survey$usable + 0), length(columns), paste("The data that", first_few(others), "must see")
  )
  parts <- Filter(length, visit_shards(
    survey, gather_columns,
    formula = with_term_calls(formula, blank_calls(open, formula)), columns = columns,
    polys = polys, coding = coding, stage = "Fixing the model's terms", control = control
  ))
  for (text in names(polys)) {
    points <- lapply(parts, function(part) part$points[[text]])
    calls[[text]] <- settled_poly(calls[[text]], polys[[text]]$degree, points)
  }
  data <- if (length(columns) > 0) stack_tables(lapply(parts, `[[`, "data"))
  coded <- code_columns(coding, data)
  for (text in others) {
    value <- tryCatch(suppressWarnings(eval(calls[[text]], coded, env)), error = function(cause) {
      refuse("{.arg model} cannot be evaluated on {.arg x}.", parent = cause)
    })
    calls[[text]] <- stats::makepredictcall(value, freeze_summaries(calls[[text]], coded, env))
    examples <- with_examples(examples, take_rows(data, level_examples(list(value))))
  }
  list(formula = with_term_calls(formula, calls), examples = examples)
}

#' Add made-up examples, which differ from the first in some columns
#' @param examples A data frame or a matrix.
#' @param values A data frame of those columns.
#' @noRd
with_examples <- function(examples, values) {
  added <- slice_table(examples, rep(1L, nrow(values)))
  for (name in names(values)) added[, match(name, column_names(added))] <- values[[name]]
  stack_tables(list(examples, added))
}

#' What the open terms need of a shard's usable rows
#' @inheritParams survey_shard
#' @param before A count of the rows in earlier shards.
#' @inheritParams term_calls
#' @param columns A character vector of the columns to send whole.
#' @param polys A named list of lists from `plain_poly()`.
#' @param coding A list with the `ranges` to code by.
#' @return A list of `data`, and of `points` from `quadrature()` for each of `polys`.
#' @noRd
gather_columns <- function(x, settings, before, formula, columns, polys, coding) {
  data <- usable_frame(formula, model_columns(formula, x), settings$na_action)$data
  points <- lapply(polys, function(term) {
    values <- try_term(term$argument, code_columns(coding, data), environment(formula$terms))
    incomplete_rows(stats::setNames(list(values), deparse1(term$argument)), "never")
    quadrature(values, term$degree + 1)
  })
  list(data = data[columns], points = points)
}
