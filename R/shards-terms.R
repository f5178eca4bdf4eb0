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

#' What some terms that learn need of each shard
#' @inheritParams blank_calls
#' @return A list: `polys`, a named list of lists from `plain_poly()`; the `columns` that the other
#'   terms must see whole; and all that are `used` and have a type to remember.
#' @noRd
term_needs <- function(formula, open) {
  calls <- model_calls(formula)[open]
  polys <- Filter(length, lapply(calls, plain_poly, formula))
  columns <- function(calls) intersect(formula$variables, unlist(lapply(calls, all.vars)))
  list(
    polys = polys, columns = columns(calls[setdiff(open, names(polys))]),
    used = intersect(columns(calls), names(formula$types))
  )
}

#' Let the terms that learn from the data see all of it
#' @inheritParams learn_from_examples
#' @param formula A list from `read_formula()`.
#' @return A list: `formula`, and `examples`, which now show those terms' levels too.
#' @noRd
settle_terms <- function(survey, formula, examples, open, control) {
  calls <- model_calls(formula)[open]
  needs <- term_needs(formula, open)
  polys <- needs$polys
  others <- setdiff(open, names(polys))
  columns <- needs$columns
  check_size(
    sum(survey$usable + 0), length(columns), paste("The data that", first_few(others), "must see")
  )
  parts <- survey$gathered[survey$usable > 0]
  types <- formula$types[needs$used]
  # A shard's own idea of a column's levels or units may not be that of the whole.
  if (!all(vapply(parts, function(part) length(part) > 0 && identical(part$types, types), NA))) {
    parts <- Filter(length, visit_shards(
      survey, gather_shard,
      formula = with_calls(formula, blank_calls(open, formula)), needs = needs,
      stage = "Fixing the model's terms", control = control
    ))
  }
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
      gathered <- all(intersect(all.vars(call), formula$variables) %in% columns)
      if (gathered) call else numeric(nrow(data))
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
#' @param data A data frame of those rows, from `model_columns()`.
#' @param formula A list from `read_formula()`.
#' @param needs A list from `term_needs()`.
#' @return A list of `data`, of `points` from `quadrature()` for each of the `polys`, and of the
#'   `types` that the columns were taken to have.
#' @noRd
gather_columns <- function(data, formula, needs) {
  points <- lapply(needs$polys, function(term) {
    values <- evaluate_call(term$argument, formula, data)
    incomplete_rows(stats::setNames(list(values), deparse1(term$argument)), "never")
    quadrature(values, term$degree + 1)
  })
  data <- new_frame(.subset(data, needs$columns), nrow(data))
  list(data = data, points = points, types = formula$types[needs$used])
}

#' The same in a pass of its own
#' @inheritParams reduce_shard
#' @inheritParams gather_columns
#' @noRd
gather_shard <- function(x, settings, before, formula, needs) {
  usable <- usable_frame(formula, model_columns(formula, x), settings$na_action)
  gather_columns(usable$data, formula, needs)
}
