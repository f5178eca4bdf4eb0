# Models that are not linear in their coefficients. A model row is the gradient of the mean. The
# parts of the formula that hold no coefficient are encoded as any model's variables are.

#' `read_formula()` for a nonlinear model, or `NULL` if the model is linear
#' @param model The formula given.
#' @param coefficients The value given: a named vector, or a matrix with named columns.
#' @param x A data frame or a matrix.
#' @return A list with `nonlinear`: the code of the `mean` and of its `gradient` in terms of the
#'   variables' `inputs`, and the coefficients `at` which they are taken. A derivative that R's
#'   table lacks is `NULL`, and is then taken by differences.
#' @noRd
read_nonlinear <- function(model, coefficients, x) {
  if (!rlang::is_formula(model, lhs = FALSE)) {
    return(NULL)
  }
  given <- coefficient_names(coefficients)
  columns <- enc2native(column_names(x))
  used <- if (length(setdiff(given, columns)) > 0) free_names(as.call(c(c, summands(model[[2]]))))
  if (!any(setdiff(given, columns) %in% used$values)) {
    return(NULL)
  }
  env <- environment(model) %||% globalenv()
  check_nonlinear_names(given, setdiff(used$values, mapped_functions(model[[2]])), columns, env)
  parts <- split_inputs(model[[2]], given, columns, env)
  if (length(parts$inputs) == 0) refuse("{.arg model} uses no column of {.arg x}.")
  variables <- lapply(parts$inputs, function(code) {
    # A variable needs a value in every row, which a summary such as max(dose) lacks.
    column <- as.name(intersect(all.names(code), columns)[[1]])
    if (head_name(code) %in% summary_functions) code <- call("+", code, call("is.na", column))
    if (is.name(code)) code else call("I", code)
  })
  right <- Reduce(function(sum, code) call("+", sum, code), variables, 0)
  formula <- read_model(rlang::new_formula(NULL, right, env), x)
  formula$labels <- given
  constants <- portable_formula(rlang::new_formula(NULL, parts$mean, env), given)
  formula$nonlinear <- list(
    mean = parts$mean, inputs = vapply(variables, code_text, ""), env = environment(constants),
    at = stats::setNames(check_coefficients(coefficients, given), given),
    gradient = lapply(given, function(name) {
      tryCatch(stats::D(parts$mean, name), error = function(cause) NULL)
    })
  )
  formula
}

#' Refuse coefficients and a nonlinear formula that do not go together
#' @param given,used,columns Character vectors: the names of the coefficients, in the formula, and
#'   of the table.
#' @param env The formula's environment.
#' @noRd
check_nonlinear_names <- function(given, used, columns, env) {
  is_number <- function(name) !is.null(get0(name, env)) && !is.function(get0(name, env))
  lacking <- Filter(Negate(is_number), setdiff(used, c(given, columns)))
  faults <- list(
    "{.arg model} uses {.field {names}}, which {?is/are} neither in {.arg coefficients} nor among
     the columns of {.arg x}." = lacking,
    "{.arg coefficients} has {.val {names}}, which {.arg model} does not use." =
      setdiff(given, used),
    "{.field {names}} {?is/are} both in {.arg coefficients} and in {.arg x}. Rename one." =
      intersect(given, columns),
    "{.arg coefficients} has {.field {names}} more than once." = unique(given[duplicated(given)])
  )
  for (message in names(Filter(length, faults))) {
    refuse(message, envir = rlang::env(names = faults[[message]]))
  }
}

#' Put names in place of the largest parts of a formula that use columns and no coefficient
#' @param code A call or a name.
#' @inheritParams check_nonlinear_names
#' @return A list: `mean`, the new code, and `inputs`, the parts by their new names.
#' @noRd
split_inputs <- function(code, given, columns, env) {
  inputs <- list()
  walk <- function(code, depth) {
    used <- free_names(code)$values
    if (any(used %in% given) && is.call(code)) {
      return(walk_call(code, depth))
    }
    if (!any(used %in% columns)) {
      return(code)
    }
    name <- names(which(vapply(inputs, identical, NA, code)))
    if (length(name) == 0) name <- paste0(".input", length(inputs) + 1)
    inputs[[name]] <<- code
    as.name(name)
  }
  walk_call <- function(call, depth) {
    callee <- called_function(call, env)
    written_out <- if (!is_packaged(callee$fn) && depth < 20) inline_function(call, callee$fn)
    if (!is.null(written_out)) {
      return(walk(written_out, depth + 1))
    }
    call[-1] <- lapply(as.list(call)[-1], walk, depth)
    by_rows <- any(all.vars(call) %in% names(inputs))
    if (by_rows) check_nonlinear_call(call, callee$name, names(inputs))
    if (callee$name %in% c("I", "{")) call("(", call[[2]]) else call
  }
  list(mean = evaluating(walk(code, 0), "x"), inputs = inputs)
}

#' Refuse a function of the coefficients that is not known to take one row at a time
#' @param call A call.
#' @param name A string, the name of its function, or "" for the user's own.
#' @param inputs A character vector, the names that stand for columns.
#' @noRd
check_nonlinear_call <- function(call, name, inputs) {
  looks_up <- name == "[" && !any(all.vars(call[[2]]) %in% inputs)
  if (!looks_up && !name %in% c(row_wise_functions, "{", self_starting_functions)) {
    refuse(c(
      "In a nonlinear {.arg model}, {.fn {head_name(call)}} may depend on the other rows.",
      i = "Write it out, or apply it to one row at a time with {.fn mapply}."
    ), "detpick_bound_term")
  }
}

self_starting_functions <- c(
  "SSasymp", "SSasympOff", "SSasympOrig", "SSbiexp", "SSfol", "SSfpl", "SSgompertz", "SSlogis",
  "SSmicmen", "SSweibull"
)

#' A function of some code and of coefficients, which gives that code's value in every row
#' @param nonlinear The `nonlinear` of an encoding.
#' @param frame A data frame from `model_frame()`.
#' @noRd
nonlinear_evaluator <- function(nonlinear, frame) {
  inputs <- stats::setNames(.subset(frame, nonlinear$inputs), names(nonlinear$inputs))
  inputs <- lapply(inputs, function(input) if (is_quantity(input)) as.double(input) else input)
  function(code = nonlinear$mean, at = nonlinear$at) {
    found <- evaluating(suppressWarnings(eval(code, c(inputs, as.list(at)), nonlinear$env)), "x")
    if (length(found) == nrow(frame)) as.double(found) else rep_len(as.double(found), nrow(frame))
  }
}

#' The gradient of a nonlinear mean
#' @inheritParams nonlinear_evaluator
#' @param arg A string, the table's argument name.
#' @param positions An optional integer vector: what to call each row in a message.
#' @noRd
nonlinear_rows <- function(nonlinear, frame, arg, positions) {
  value <- nonlinear_evaluator(nonlinear, frame)
  at <- nonlinear$at
  n <- nrow(frame)
  difference <- function(j) {
    step <- .Machine$double.eps^(1 / 3) * if (at[[j]] == 0) 1 else abs(at[[j]])
    ends <- lapply(c(step, -step), function(by) value(nonlinear$mean, replace(at, j, at[j] + by)))
    (ends[[1]] - ends[[2]]) / (2 * step)
  }
  rows <- vapply(seq_along(at), function(j) {
    code <- nonlinear$gradient[[j]]
    column <- if (is.null(code)) difference(j) else value(code, at)
    # A formula can fail where its limit exists, as dose^hill * log(dose) does at zero.
    if (anyNA(column)) column[is.na(column)] <- difference(j)[is.na(column)]
    column
  }, numeric(n))
  attributes(rows) <- list(
    dim = c(n, length(at)), dimnames = list(NULL, names(at)), assign = seq_along(at)
  )
  failed <- missing_in_column(rows)
  if (length(failed) > 0) {
    refuse(c(
      "At these {.arg coefficients}, {.arg model} has no finite gradient in row
       {first_few(positions[failed] %||% failed)} of {.arg {arg}}.",
      i = "Leave such rows out."
    ))
  }
  rows
}

#' Refuse a gradient by differences whose columns are aliased, which its errors would hide
#' @param built A list from `model_matrix()`.
#' @noRd
check_identified <- function(built) {
  exact <- all(lengths(built$encoding$nonlinear$gradient) > 0)
  if (exact || nrow(built$matrix) < ncol(built$matrix)) {
    return(invisible())
  }
  factored <- qr(built$matrix, tol = 1e-8)
  lost <- built$encoding$columns[factored$pivot[seq_along(factored$pivot) > factored$rank]]
  if (length(lost) > 0) {
    refuse(c(
      "No choice of these rows can tell {.field {lost}} from the other {.arg coefficients}.",
      i = "Fix {cli::qty(length(lost))}{?it/them} in {.arg model}, or give a {.arg prior}."
    ), "detpick_aliased")
  }
}

#' The names that some code gives to `mapply()` as its function
#' @inheritParams free_names
#' @noRd
mapped_functions <- function(code) {
  if (!is.call(code) || !"mapply" %in% all.names(code)) {
    return(NULL)
  }
  mapped <- if (rlang::is_call(code, "mapply")) match.call(mapply, code)$FUN
  c(if (is.name(mapped)) as.character(mapped), unlist(lapply(as.list(code)[-1], mapped_functions)))
}
