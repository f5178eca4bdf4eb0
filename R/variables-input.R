# From the user's predictors and response to what the variable selection methods work on.

#' Split a two-sided formula and its data into a response and a one-sided model
#' @param formula The formula given.
#' @param data The data given, or `NULL` to take the variables from the formula's environment.
#' @return A list: `x` (a data frame), `y`, `model`, and `response`, the response's label.
#' @noRd
split_formula <- function(formula, data) {
  if (length(formula) != 3) {
    refuse("{.arg formula} must have a response, as in {.code y ~ a + b}.")
  }
  home <- environment(formula) %||% globalenv()
  data <- as_table(data %||% variables_from(formula, home), "data")
  if (is.matrix(data)) data <- take_rows(data, seq_len(nrow(data)))
  label <- deparse1(formula[[2]])
  y <- tryCatch(
    # Values that cannot be computed are reported by row afterwards.
    suppressWarnings(eval(formula[[2]], data, home)),
    error = function(cause) {
      refuse("The response {.field {label}} cannot be found in {.arg data}.", parent = cause)
    }
  )
  model <- formula[-2]
  if ("offset" %in% setdiff(all.names(model), all.vars(model))) {
    refuse(c("Offsets are not supported.", i = "Subtract the offset from the response."))
  }
  if (is.name(formula[[2]]) && label %in% all.vars(model)) {
    refuse("{.field {label}} is both the response and a predictor.")
  }
  # As in lm(), `.` leaves out the columns that the response uses.
  hidden <- setdiff(all.vars(formula[[2]]), all.vars(model))
  x <- new_frame(.subset(data, !names(data) %in% hidden), nrow(data))
  if (ncol(x) == 0) refuse("{.arg data} has no columns besides the response.")
  list(x = x, y = y, model = model, response = label)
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

#' Check a response, and return it as a plain vector of doubles
#' @param y The value given.
#' @param n A count, the number of rows.
#' @param label A string, what to call it.
#' @noRd
check_response <- function(y, n, label = "y") {
  if (missing(y)) refuse("{.arg y} is missing. It must be a numeric vector, the response.")
  if (is.data.frame(y) && ncol(y) == 1) y <- y[[1]]
  if (is.atomic(y) && NROW(y) != n) {
    refuse("The response {.field {label}} has {NROW(y)} value{?s}, but there are {n} rows.")
  }
  if (is_categorical(y)) {
    refuse(c(
      "The response {.field {label}} must be numeric, not {class(y)[[1]]}.",
      i = "The model is a linear regression. Binary and categorical responses are not supported."
    ), "detpick_categorical_response")
  }
  if (!(is.numeric(y) || inherits(y, "difftime")) || length(unclass(y)) != n) {
    refuse("The response {.field {label}} must be one numeric vector, not {describe_value(y)}.")
  }
  as.double(y)
}

#' The model matrix and the response, on the rows where both are complete
#' @param x A data frame or a matrix of doubles, from `as_table()`.
#' @param y The response given.
#' @param model A one-sided formula, or `NULL`.
#' @param na_action A string, "fail" or "omit".
#' @param response,arg Strings, what to call the response and the predictors.
#' @return The list from `model_matrix()`, with `y` and `n`, the number of rows given.
#' @noRd
regression_input <- function(x, y, model = NULL, na_action = "fail", response = "y", arg = "x") {
  na_action <- check_choice(na_action, c("fail", "omit"))
  n <- nrow(x)
  y <- check_response(y, n, response)
  absent <- missing_in_column(y)
  if (length(absent) > 0 && na_action == "fail") {
    refuse(c(
      "The response {.field {response}} is missing or infinite in
       {cli::qty(length(absent))}row{?s} {first_few(absent)}.",
      i = "Use {.code na_action = \"omit\"} to skip such rows."
    ), "detpick_missing_values")
  }
  rows <- rows_left(n, absent)
  if (!is.null(rows)) x <- slice_table(x, rows)
  input <- model_matrix(x, model, na_action, arg = arg, in_place = TRUE)
  if (identical(attr(input$encoding$terms, "intercept"), 0L)) {
    refuse(c("The model always has an intercept.", i = "Remove {.code - 1} or {.code + 0}."))
  }
  if (!is.null(rows)) input$rows <- rows[input$rows %||% TRUE]
  input$y <- if (is.null(input$rows)) y else y[input$rows]
  input$n <- n
  input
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
    refuse("The response is constant{if (adjusted) ', or `always` fits it exactly' else ''}, so there is
            nothing to explain.")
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
