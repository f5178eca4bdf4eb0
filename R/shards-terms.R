# Terms that learn from the data, such as scale(x), must see every shard before any is encoded.

#' Calls that give zeros in place of some variables
#' @param open A character vector, the text of those variables.
#' @param formula A list from `read_formula()`.
#' @noRd
blank_calls <- function(open, formula) {
  lapply(stats::setNames(nm = as.character(open)), function(text) {
    call("numeric", call("NROW", as.name(formula$variables[[1]])))
  })
}

#' Let the terms that learn from the data see all of it
#' @inheritParams learn_from_examples
#' @param formula A list from `read_formula()`.
#' @return A list: `formula`, and `examples`, which now show those terms' levels too.
#' @noRd
settle_terms <- function(survey, formula, examples, open, control) {
  calls <- model_calls(formula)[open]
  polys <- Filter(length, lapply(calls, plain_poly, formula))
  others <- setdiff(open, names(polys))
  columns <- intersect(formula$variables, unlist(lapply(calls[others], all.vars)))
  check_size(
    sum(survey$usable + 0), length(columns), paste("The data that", first_few(others), "must see")
  )
  parts <- Filter(length, visit_shards(
    survey, gather_columns,
    formula = with_calls(formula, blank_calls(open, formula)), columns = columns,
    polys = polys, stage = "Fixing the model's terms", control = control
  ))
  for (text in names(polys)) {
    points <- lapply(parts, function(part) part$points[[text]])
    calls[[text]] <- settled_poly(calls[[text]], polys[[text]]$degree, points)
  }
  formula <- with_calls(formula, calls)
  if (length(others) > 0) {
    data <- stack_tables(lapply(parts, `[[`, "data"))
    formula <- evaluating(learn_terms(formula, data, others), "x")$encoding
    check_row_wise(formula)
    # Only these terms are evaluated, since the others' columns were not gathered.
    own <- with_calls(formula, lapply(model_calls(formula), function(call) {
      if (all(intersect(all.vars(call), formula$variables) %in% columns)) call else numeric(nrow(data))
    }))
    own$calls <- NULL
    usable <- list(frame = model_frame(own, data, "x"), data = data)
    at <- example_positions(own, usable, survey$settings$coded)
    examples <- with_examples(examples, take_rows(data, at))
  }
  list(formula = formula, examples = examples)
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
#' @param formula A list from `read_formula()`.
#' @param columns A character vector of the columns to send whole.
#' @param polys A named list of lists from `plain_poly()`.
#' @return A list of `data`, and of `points` from `quadrature()` for each of `polys`.
#' @noRd
gather_columns <- function(x, settings, before, formula, columns, polys) {
  data <- usable_frame(formula, model_columns(formula, x), settings$na_action)$data
  points <- lapply(polys, function(term) {
    values <- evaluate_call(term$argument, formula, data)
    incomplete_rows(stats::setNames(list(values), deparse1(term$argument)), "never")
    quadrature(values, term$degree + 1)
  })
  list(data = data[columns], points = points)
}
