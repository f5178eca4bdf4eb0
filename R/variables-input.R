# From the user's predictors and response to what the variable selection methods work on.

# The most cells of the data that a result keeps, for `augment()` and `predict()` without new data.
most_kept_cells <- 5e5

#' `regression_input()` for a formula and its data
#' @param formula The formula given.
#' @param data The data given, or `NULL` to take the variables from the formula's environment.
#' @param weights A quosure of the weights given.
#' @inheritParams regression_input
#' @noRd
formula_input <- function(formula, data, weights, na_action) {
  if (!inherits(formula, "formula")) {
    refuse("{.arg formula} must be a formula, not {describe_value(formula)}.")
  }
  if (length(formula) != 3) {
    refuse("{.arg formula} must have a response, as in {.code y ~ a + b}.")
  }
  home <- environment(formula) %||% globalenv()
  data <- as_table(data %||% variables_from(formula, home), "data")
  if (is.matrix(data)) data <- take_rows(data, seq_len(nrow(data)))
  response <- formula[[2]]
  label <- deparse1(response)
  model <- formula[-2]
  y <- evaluate_in(response, data, home, paste("The response", label))
  if (is.name(response) && label %in% all.vars(model)) {
    refuse("{.field {label}} is both the response and a predictor.")
  }
  if (is.name(formula[[3]]) && NCOL(data[[as.character(formula[[3]])]]) > 1) {
    refuse(c(
      "The matrix {.field {as.character(formula[[3]])}} would enter or leave as a whole.",
      i = "To choose among its columns, use {.code pick_variables(x, y)}."
    ))
  }
  code <- rlang::quo_get_expr(weights)
  weights <- evaluate_in(code, data, rlang::quo_get_env(weights), "`weights`")
  if (rlang::is_formula(weights, lhs = FALSE)) {
    weights <- evaluate_in(weights[[2]], data, environment(weights), "`weights`")
  }
  # As in lm(), `.` leaves out the columns that the response uses.
  hidden <- names(data) %in% setdiff(all.vars(response), all.vars(model))
  x <- new_frame(.subset(data, !hidden), nrow(data), row_names(data))
  if (ncol(x) == 0) refuse("{.arg data} has no columns besides the response.")
  input <- regression_input(x, y, na_action, model, weights, response = label, arg = "data")
  input$response_call <- portable_formula(formula[-3], names(data))
  input
}

#' The value of an expression in a table's columns
#' @param code A name or a call.
#' @param data A data frame.
#' @param home The environment of its other names.
#' @param what A string, what to call it.
#' @noRd
evaluate_in <- function(code, data, home, what) {
  columns <- .subset(data, intersect(all.vars(code), names(data)))
  long <- vapply(columns, inherits, NA, "integer64")
  columns[long] <- Map(plain_column, columns[long], names(columns)[long])
  tryCatch(
    # Values that cannot be computed are reported by row afterwards.
    suppressWarnings(eval(code, columns, home)),
    error = function(cause) refuse("{what} cannot be found in {.arg data}.", parent = cause)
  )
}

#' The variables of a formula that came without data
#' @param formula A formula.
#' @param home Its environment.
#' @noRd
variables_from <- function(formula, home) {
  found <- lapply(stats::setNames(nm = all.vars(formula)), get0, home)
  found <- Filter(function(value) is.atomic(value) && NROW(value) > 1, found)
  if (length(unique(vapply(found, NROW, 0))) != 1) {
    refuse("{.arg data} is missing. It must be a data frame with the formula's variables.")
  }
  new_frame(found)
}

#' Check weights, of rows or of terms. Missing ones pass.
#' @param weights The value given.
#' @param arg A string, the argument's name.
#' @noRd
check_weights <- function(weights, arg = "weights") {
  if (!is.numeric(weights) || NCOL(weights) > 1) {
    refuse("{.arg {arg}} must be a numeric vector, not {describe_value(weights)}.")
  }
  weights <- as.double(plain_column(weights, arg))
  wrong <- which(weights < 0 | weights == Inf)
  if (length(wrong) > 0) {
    refuse("{.arg {arg}} must be finite and at least 0, but value {wrong[[1]]} is
            {weights[[wrong[[1]]]]}.")
  }
  if (!any(weights > 0, na.rm = TRUE)) refuse("{.arg {arg}} has no positive value.")
  weights
}

#' Check that an offset is numbers
#' @param offset The value given.
#' @noRd
check_offset <- function(offset) {
  if (!is.numeric(offset)) refuse("{.arg offset} must be numeric, not {describe_value(offset)}.")
  as.double(plain_column(offset, "offset"))
}

#' The rows in which a vector beside the predictors is missing, if they may be skipped
#' @param values A vector, or `NULL`.
#' @param n A count of rows.
#' @param what A string, what to call it.
#' @inheritParams regression_input
#' @noRd
absent_rows <- function(values, n, what, na_action) {
  if (!is.null(values) && length(values) != n) {
    refuse("{what} has {length(values)} value{?s}, but there are {n} rows.")
  }
  absent <- missing_in_column(values)
  if (length(absent) > 0 && na_action != "omit") {
    refuse(c(
      "{what} is missing or infinite in {cli::qty(length(absent))}row{?s} {first_few(absent)}.",
      i = if (na_action == "fail") "Use {.code na_action = \"omit\"} to skip such rows."
    ), "detpick_missing_values")
  }
  absent
}

#' Refuse a correlation matrix given as if it were the rows
#' @inheritParams regression_input
#' @noRd
check_not_correlations <- function(x) {
  if (nrow(x) != ncol(x) || nrow(x) < 2) {
    return(invisible())
  }
  some <- unique(spread_rows(nrow(x), 30))
  part <- unname(as.matrix(x[some, some]))
  alike <- is.numeric(part) &&
    isTRUE(all(abs(diag(part) - 1) < 1e-5, abs(part - t(part)) < 1e-5, min(part) < 0.9999))
  if (alike) {
    refuse(c(
      "{.arg x} is a correlation matrix, and must hold the rows of the data.",
      i = "For z scores and their correlations, use
           {.code pick_variables(summary_statistics(z = , ld = , n = ))}."
    ))
  }
}

#' The model matrix and the response, on the rows where all is complete
#' @param x A data frame or a matrix of doubles, from `as_table()`.
#' @param y The response given.
#' @param na_action A string, "fail" or "omit".
#' @param model A one-sided formula, or `NULL`.
#' @param weights,offset The values given, or `NULL`.
#' @param response,arg Strings, what to call the response and the predictors.
#' @return The list from `model_matrix()`, with `y`, `weights`, `response`, `n`, the number of rows
#'   given, and `data`, the rows used of the columns used, if they are few.
#' @noRd
regression_input <- function(x, y, na_action, model = NULL, weights = NULL, offset = NULL,
                             response = "y", arg = "x") {
  na_action <- check_choice(na_action, c("fail", "omit"))
  n <- nrow(x)
  y <- check_response(y, n, response)
  if (is.null(model)) check_not_correlations(x)
  if (!is.null(weights)) weights <- check_weights(weights)
  if (!is.null(offset)) offset <- check_offset(offset)
  rows <- rows_left(n, unique(c(
    absent_rows(y, n, paste("The response", response), na_action),
    absent_rows(weights, n, "`weights`", na_action), absent_rows(offset, n, "`offset`", na_action)
  )))
  complete <- if (is.null(rows)) x else slice_table(x, rows)
  input <- model_matrix(complete, model, na_action, arg = arg, in_place = TRUE)
  if (identical(attr(input$encoding$terms, "intercept"), 0L)) {
    refuse(c("The model always has an intercept.", i = "Remove {.code - 1} or {.code + 0}."))
  }
  if (!is.null(rows)) input$rows <- rows[input$rows %||% TRUE]
  used <- function(values) if (is.null(input$rows)) values else values[input$rows]
  variables <- input$encoding$variables
  if (as.double(n) * length(variables) <= most_kept_cells) {
    if (is.data.frame(x)) x <- new_frame(.subset(x, variables), n, row_names(x))
    input$data <- if (is.null(input$rows)) x else slice_table(x, input$rows)
  }
  if (!is.null(offset)) input$offset <- input$given_offset <- used(offset)
  c(input, list(y = used(y), weights = used(weights), response = response, n = n))
}

#' What a result keeps of its input
#' @param input A list from `regression_input()`.
#' @noRd
input_fields <- function(input) {
  list(
    n = input$n, rows = input$rows, data = input$data, y = input$y, response = input$response,
    response_call = input$response_call
  )
}

#' A call as `update()` repeats it, or `NULL` if it holds the data and not their names
#' @param call A matched call.
#' @param name A string, the exported function's name.
#' @noRd
saved_call <- function(call, name) {
  # do.call() puts values in the call, and a formula's value has its environment.
  arguments <- lapply(as.list(call)[-1], function(value) {
    if (inherits(value, "family")) value <- value$family
    if (is.call(value)) as.call(as.list(value)) else value
  })
  small <- function(value) {
    is.language(value) || (!is.function(value) && utils::object.size(value) < 1e4)
  }
  if (all(vapply(arguments, small, NA))) rlang::call2(name, !!!arguments, .ns = "detpick")
}

#' Refuse too few rows for the coefficients that are in every model
#' @param n,covariates Counts of rows, and of the columns in `always`.
#' @noRd
check_enough_rows <- function(n, covariates = 0) {
  if (n < covariates + 3) {
    refuse("At least {covariates + 3} complete rows are needed, but there {?is/are} {n}.")
  }
}

#' Refuse a problem in which the core found nothing to choose from or to explain
#' @param columns The core's list of the terms' `heads`, `aliased` covariates and `response_length`.
#' @param names A character vector, the model matrix's column names.
#' @param adjusted A flag: were covariates projected out first?
#' @noRd
check_candidates <- function(columns, names, adjusted = FALSE) {
  aliased <- names[columns$aliased]
  if (length(aliased) > 0) {
    refuse(c(
      "{.field {aliased}} in {.arg always} {?is/are} constant, or
       determined by the rest of {.arg always}.",
      i = "Leave {cli::qty(length(aliased))}{?it/them} out."
    ), "detpick_aliased")
  }
  if (columns$response_length == 0) {
    cause <- if (adjusted) "constant, or `always` fits it exactly" else "constant"
    refuse(paste0("The response is ", cause, ", so there is nothing to explain."))
  }
  if (length(columns$heads) == 0) {
    refuse("There is nothing to choose from: every term is constant or covered by {.arg always}.")
  }
}

#' Say which terms cannot be selected because nothing varies in them
#' @param labels A character vector, their names.
#' @param adjusted A flag: were covariates projected out first?
#' @noRd
notify_constant <- function(labels, adjusted = FALSE) {
  if (length(labels) == 0) {
    return(invisible())
  }
  notify(
    "{.field {first_few(labels)}} {cli::qty(length(labels))}{?is/are}
     {if (adjusted) 'constant, or determined by `always`' else 'constant'}, and
     {cli::qty(length(labels))}{?gets/get} probability 0.",
    "detpick_constant_column"
  )
}

#' Weights in proportion to `exp(scores)`, or equal ones if no score is finite
#' @param scores A numeric vector.
#' @noRd
shares_of <- function(scores) {
  scores <- pmax(scores, -.Machine$double.xmax)
  prop.table(exp(scores - max(scores)))
}

#' A data frame of models, best first
#' @param terms A list of integer vectors, each model's positions in `labels`.
#' @param labels A character vector, the names of all terms.
#' @param scores A numeric vector of log posterior scores.
#' @param ... Further columns.
#' @noRd
model_table <- function(terms, labels, scores, ...) {
  variables <- lapply(terms, function(positions) labels[sort.int(positions)])
  text <- vapply(variables, paste, "", collapse = " + ")
  columns <- list(
    model = replace(text, lengths(terms) == 0, "(none)"), size = lengths(terms), score = scores,
    weight = shares_of(scores), ..., variables = variables
  )
  new_frame(lapply(columns, `[`, order(-scores)))
}
