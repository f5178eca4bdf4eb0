# Reads a model formula. Names are handled as symbols, never pasted into code.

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

#' Work out which columns a formula uses, and how
#' @param model A one-sided formula.
#' @param x A data frame. Only its names and the types of its columns are read.
#' @param arg A string, the data's argument name.
#' @return A list: `variables` (the columns used), `bare` (those whose text would be taken as
#'   categories), `named` (those that did not come from `.`), `types` (from `column_type()`, for all
#'   but plain numbers) and `labels`. Unless it is a plain sum, also `terms`, the `texts` of its
#'   variables, `offsets`, and the `uses` of the columns, from `name_uses()`.
#' @noRd
read_formula <- function(model, x, arg = "x") {
  if (!inherits(model, "formula") || length(model) != 2) {
    refuse(c(
      "{.arg model} must be a one-sided formula, such as {.code ~ a + b}.",
      i = if (inherits(model, "formula")) "Remove the response on the left of {.code ~}."
    ))
  }
  check_column_names(all.vars(model), x, arg)
  # terms() overflows R's stack near 20,000 columns, and is slow long before that.
  summed <- summed_columns(model[[2]], names(x))
  formula <- if (is.null(summed)) {
    read_terms(model, x, arg)
  } else {
    list(variables = summed, bare = summed, labels = summed)
  }
  columns <- .subset(x, formula$variables)
  columns <- columns[!are_bare_numbers(columns)]
  types <- Map(function(column, name) {
    column_type(plain_column(if (is.null(dim(column))) column[0] else column, name), name)
  }, columns, names(columns))
  c(formula, list(named = setdiff(all.vars(model), "."), types = types))
}

#' `read_formula()` for a model that is more than a sum of columns
#' @inheritParams read_formula
#' @noRd
read_terms <- function(model, x, arg) {
  # A symbol is in the locale's encoding, which may have no accents.
  symbols <- enc2native(names(x))
  terms <- tryCatch(
    stats::terms(model, data = new_frame(rlang::rep_named(symbols, list(logical())), 0L)),
    error = function(cause) refuse("{.arg model} is not a valid formula.", parent = cause)
  )
  listed <- as.list(attr(terms, "variables"))[-1]
  offsets <- listed[attr(terms, "offset")]
  terms <- drop_unused_variables(terms)
  calls <- c(as.list(attr(terms, "variables"))[-1], offsets)
  free <- lapply(calls, function(call) free_names(call)$values)
  # A misspelt name after a minus sign is in no term.
  unused <- if (length(listed) > length(calls)) listed[!vctrs::vec_in(listed, calls)]
  outside <- !vapply(free, function(names) all(names %in% symbols), NA)
  for (call in c(calls[outside], unused)) check_outside_names(call, environment(model), x, arg)
  environment(terms) <- environment(portable_formula(model, symbols))
  uses <- c(character(), unlist(lapply(calls, name_uses)))
  uses <- uses[names(uses) %in% unlist(free)]
  uses <- uses[names(uses) %in% symbols]
  names(uses) <- names(x)[match(names(uses), symbols)]
  as_given <- c("", "<", ">", "<=", ">=", "relevel", "C", "interaction")
  list(
    variables = as.character(unique(names(uses))), bare = unique(names(uses)[uses %in% as_given]),
    labels = attr(terms, "term.labels"), terms = terms, uses = uses[uses != ""],
    texts = vapply(as.list(attr(terms, "variables"))[-1], code_text, ""),
    offsets = if (length(offsets) > 0) stats::setNames(offsets, vapply(offsets, code_text, ""))
  )
}

#' Refuse names that are neither columns nor values that the formula can see
#' @param call A call or a name: one of the formula's variables.
#' @param env The formula's environment, or `NULL`.
#' @inheritParams read_formula
#' @noRd
check_outside_names <- function(call, env, x, arg) {
  names <- free_names(call)$values
  outside <- setdiff(names, enc2native(names(x)))
  uses <- name_uses(call)
  operators <- c(setdiff(row_wise_functions, "mapply"), "poly", "interaction")
  is_known <- function(name) {
    own <- uses[names(uses) == name]
    value <- get0(name, env %||% globalenv())
    # A function such as time() is a misspelt column, unless a term applies it to a column.
    applied <- length(outside) < length(names) & !any(own %in% operators)
    if (is.function(value)) applied else !is.null(value) | applied & all(own == "C")
  }
  unknown <- Filter(Negate(is_known), outside)
  if (length(unknown) > 0) {
    refuse(c(
      "{.arg model} uses {.field {unknown[[1]]}}, which is not a column of {.arg {arg}}.",
      i = "Its columns are {first_few(names(x), 10)}."
    ))
  }
}

#' Refuse names that match two columns, and columns without a name under `.`
#' @param named A character vector, the names in the formula.
#' @inheritParams read_formula
#' @noRd
check_column_names <- function(named, x, arg) {
  twice <- unique(names(x)[duplicated(names(x)) & ("." %in% named | names(x) %in% named)])
  if (length(twice) > 0) {
    refuse("{.arg {arg}} has more than one column named {.field {twice}}. Rename them.")
  }
  blank <- which(is.na(names(x)) | !nzchar(names(x)))
  if ("." %in% named && length(blank) > 0) {
    refuse("Column {first_few(blank)} of {.arg {arg}} has no name. Name it or remove it.")
  }
}

#' The same formula with `terms`, which a plain sum lacks
#' @param formula A list from `read_formula()`.
#' @noRd
with_terms <- function(formula) {
  if (is.null(formula$terms)) {
    symbols <- rlang::syms(enc2native(formula$variables))
    right <- Reduce(function(sum, symbol) call("+", sum, symbol), symbols, 1)
    formula$terms <- stats::terms(rlang::new_formula(NULL, right, baseenv()))
  }
  formula
}

#' The columns of a formula that only adds and subtracts names and `.`, or else `NULL`
#' @param expression A call or a name, the formula's right side.
#' @param columns A character vector of column names.
#' @noRd
summed_columns <- function(expression, columns) {
  parts <- summands(expression)
  if (!all(vapply(parts, is.name, NA))) {
    return(NULL)
  }
  names <- vapply(parts, as.character, "", USE.NAMES = FALSE)
  if (!all(names %in% c(".", columns))) {
    return(NULL)
  }
  expanded <- lapply(names, function(name) if (name == ".") columns else name)
  mentioned <- unlist(expanded)
  added <- rep(names(parts) == "+", lengths(expanded))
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
