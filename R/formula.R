# Reads a model formula. Names are handled as symbols, never pasted into code.

#' Work out which columns a formula uses, and how
#' @param model A one-sided formula.
#' @param x A data frame.
#' @param arg A string, the data's argument name.
#' @return A list: `variables` (the columns used), `bare` (those that enter untransformed), `named`
#'   (those that did not come from `.`), `labels`, and `terms`, which is `NULL` for plain sums.
#' @noRd
read_formula <- function(model, x, arg = "x") {
  if (!inherits(model, "formula") || length(model) != 2) {
    refuse(c(
      "{.arg model} must be a one-sided formula, such as {.code ~ a + b}.",
      i = if (inherits(model, "formula")) "Remove the response on the left of {.code ~}."
    ))
  }
  named <- setdiff(all.vars(model), ".")
  check_formula_names(named, "." %in% all.vars(model), model, x, arg)
  # terms() overflows R's stack near 20,000 columns, and is slow long before that.
  summed <- summed_columns(model[[2]], names(x))
  if (!is.null(summed)) {
    return(list(variables = summed, bare = summed, named = named, labels = summed))
  }
  # A symbol is in the locale's encoding, which may have no accents.
  symbols <- enc2native(names(x))
  terms <- tryCatch(
    stats::terms(model, data = new_frame(rlang::rep_named(symbols, list(logical())), 0L)),
    error = function(cause) refuse("{.arg model} is not a valid formula.", parent = cause)
  )
  terms <- drop_unused_variables(terms)
  expressions <- as.list(attr(terms, "variables"))[-1]
  used <- all.vars(attr(terms, "variables"))
  outside <- setdiff(all.names(attr(terms, "variables")), intersect(used, symbols))
  environment(terms) <- small_environment(terms, outside)
  list(
    variables = names(x)[match(intersect(used, symbols), symbols)],
    bare = names(x)[symbols %in% vapply(Filter(is.name, expressions), as.character, "")],
    named = named, labels = attr(terms, "term.labels"), terms = terms
  )
}

#' Refuse names that are unknown or that match two columns
#' @inheritParams read_formula
#' @param named A character vector, the names in the formula.
#' @param has_dot A flag: does the formula use `.`?
#' @noRd
check_formula_names <- function(named, has_dot, model, x, arg) {
  for (name in setdiff(named, enc2native(names(x)))) {
    value <- get0(name, environment(model) %||% baseenv())
    if (is.null(value) || is.function(value)) {
      refuse(c(
        "{.arg model} uses {.field {name}}, which is not a column of {.arg {arg}}.",
        i = "Its columns are {first_few(names(x), 10)}."
      ))
    }
  }
  twice <- unique(names(x)[duplicated(names(x))])
  if (!has_dot) twice <- intersect(twice, named)
  if (length(twice) > 0) {
    refuse("{.arg {arg}} has more than one column named {.field {twice}}. Rename them.")
  }
  blank <- which(is.na(names(x)) | !nzchar(names(x)))
  if (has_dot && length(blank) > 0) {
    refuse("Column {first_few(blank)} of {.arg {arg}} has no name. Name it or remove it.")
  }
}

#' The columns of a formula that only adds and subtracts names and `.`, or else `NULL`
#' @param expression A call or a name, the formula's right side.
#' @param columns A character vector of column names.
#' @noRd
summed_columns <- function(expression, columns) {
  # A loop, because a sum of thousands of names nests too deeply for recursion.
  parts <- list()
  signs <- character()
  while (rlang::is_call(expression, c("+", "-"), n = 2)) {
    parts[[length(parts) + 1]] <- expression[[3]]
    signs[[length(parts)]] <- as.character(expression[[1]])
    expression <- expression[[2]]
  }
  parts <- rev(c(parts, list(expression)))
  signs <- rev(c(signs, "+"))
  if (!all(vapply(parts, is.name, NA))) {
    return(NULL)
  }
  names <- vapply(parts, as.character, "")
  if (!all(names %in% c(".", columns))) {
    return(NULL)
  }
  expanded <- lapply(names, function(name) if (name == ".") columns else name)
  mentioned <- unlist(expanded)
  added <- rep(signs == "+", lengths(expanded))
  last <- !duplicated(mentioned, fromLast = TRUE)
  intersect(mentioned[added], mentioned[last & added])
}

#' Forget variables that no term uses, such as `id` in `~ (. - id)^2`
#' @param terms A terms object without a response.
#' @noRd
drop_unused_variables <- function(terms) {
  factors <- attr(terms, "factors")
  variables <- attr(terms, "variables")
  used <- if (length(factors) > 0) rowSums(factors) > 0 else logical(length(variables) - 1)
  attr(terms, "variables") <- variables[c(TRUE, used)]
  if (length(factors) > 0) attr(terms, "factors") <- factors[used, , drop = FALSE]
  attr(terms, "offset") <- NULL
  terms
}

#' An environment with only what a formula refers to
#'
#' A formula written inside a function would otherwise carry all of that function's data into every
#' saved result and to every worker.
#' @param model A formula or terms object.
#' @param names A character vector of the functions and constants it uses.
#' @noRd
small_environment <- function(model, names) {
  source <- environment(model) %||% globalenv()
  kept <- new.env(parent = globalenv())
  for (name in names) {
    value <- get0(name, source)
    if (!is.null(value) && !identical(value, get0(name, baseenv()))) kept[[name]] <- value
  }
  kept
}

#' A formula that can be saved or sent before its table's columns are known
#'
#' A large object that shares a column's name is left behind.
#' @param model A formula. Anything else is returned as it is.
#' @noRd
portable_formula <- function(model) {
  if (!rlang::is_formula(model)) {
    return(model)
  }
  source <- environment(model) %||% globalenv()
  small <- function(name) {
    value <- get0(name, source)
    is.function(value) || utils::object.size(value) < 1e6
  }
  environment(model) <- small_environment(model, Filter(small, unique(all.names(model))))
  model
}

#' Fix the summaries in a model's terms, so that other rows are encoded on the same scale
#' @param terms A terms object from [stats::model.frame()].
#' @param data A data frame of the columns that it was evaluated on.
#' @noRd
freeze_terms <- function(terms, data) {
  calls <- attr(terms, "predvars")
  for (i in which(vapply(calls, is.call, NA))) {
    calls[[i]] <- freeze_summaries(calls[[i]], data, environment(terms))
  }
  attr(terms, "predvars") <- calls
  terms
}

#' Replace summaries of columns by their values, as `mean(x)` in `I(x - mean(x))`
#'
#' The levels of a factor made inside the call, as in `relevel(factor(x), "b")`, are one too.
#' @param call A call.
#' @param data A data frame.
#' @param env The environment of the formula.
#' @noRd
freeze_summaries <- function(call, data, env) {
  for (i in which(vapply(call, is.call, NA))) {
    part <- call[[i]]
    done <- rlang::is_call(part, c("function", "~")) | rlang::is_call(part, "factor", ns = "base")
    if (!done && any(all.vars(part) %in% names(data))) call[[i]] <- freeze_part(part, data, env)
  }
  call
}

#' @rdname freeze_summaries
#' @noRd
freeze_part <- function(call, data, env) {
  arithmetic <- rlang::is_call(call, c("+", "-", "*", "/", "^", "("))
  value <- if (!arithmetic) try_term(call, data, env)
  if (all(length(value) > 0, is.atomic(value), NROW(value) != nrow(data))) {
    return(value)
  }
  call <- freeze_summaries(call, data, env)
  plain_factor <- is.factor(value) && is.null(attr(value, "contrasts"))
  if (plain_factor) rlang::call2("factor", call, levels = levels(value), .ns = "base") else call
}

#' The value of part of a formula, or `NULL` if these rows cannot give one
#' @inheritParams freeze_summaries
#' @noRd
try_term <- function(call, data, env) {
  tryCatch(suppressWarnings(eval(call, data, env)), error = function(cause) NULL)
}
