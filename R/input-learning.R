# What a term learns from its table is written into its call, at any depth, so that each row's value
# then depends on that row alone. Where the structure of the call does not show that, the term is
# bound to its table: its values are kept, and other rows are refused.

#' The variables of a model and its offsets, as they are evaluated and named by their text
#' @param encoding An encoding, or a list from `read_formula()`.
#' @noRd
model_calls <- function(encoding) {
  variables <- as.list(attr(encoding$terms, "variables"))[-1]
  calls <- as.list(attr(encoding$terms, "predvars") %||% attr(encoding$terms, "variables"))[-1]
  c(stats::setNames(calls, vapply(variables, code_text, "")), encoding$offsets)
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
  for (text in setdiff(which %||% names(calls), names(encoding$bound$values))) {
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
  calls <- derived_calls(encoding)
  for (text in names(calls)) {
    lesson <- learn_call(calls[[text]], encoding)
    if (lesson$bound || (lesson$learns && !learning) || text %in% names(encoding$bound$values)) {
      refuse(c(
        "{.code {text}} in one row may depend on the other rows, so it could differ between pieces.",
        i = bound_term_hint
      ), "detpick_bound_term")
    }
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
  rows <- bound$rows[intersect(names(bound$rows), names(data))]
  data <- data[names(rows)]
  if (is.null(bound) || identical(as.list(rows), as.list(data))) {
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

#' Write into one call all that it learns
#' @param call A call.
#' @inheritParams learn_terms
#' @param data A data frame, or `NULL` to find out only whether the call learns or is bound.
#' @return An environment: `call`; the flags `learns` and `bound`; `closed`, a list of the `call`
#'   and `levels` of each factor whose levels now matter; and `last`, a call with its value.
#' @noRd
learn_call <- function(call, encoding, data = NULL) {
  lesson <- rlang::env(
    encoding = encoding, data = data, columns = enc2native(encoding$variables), learns = FALSE,
    bound = FALSE, closed = list(), depth = 0
  )
  lesson$call <- freeze(call, lesson, inner = FALSE)
  if (!by_row(lesson$call, lesson)) lesson$bound <- TRUE
  lesson
}

#' Does this code use the table's columns?
#' @inheritParams freeze
#' @noRd
by_row <- function(code, lesson) {
  mentioned <- all.names(code)
  # Only these can mention a name without using it. The full walk is slow.
  plain <- !any(mentioned %in% c("$", "@", "::", ":::", "function", "{"))
  any(mentioned %in% lesson$columns) &&
    (plain && any(all.vars(code) %in% lesson$columns) || any(free_names(code)$values %in% lesson$columns))
}

#' The value of some code on the whole table, as a constant
#' @inheritParams freeze
#' @noRd
learned_value <- function(code, lesson) {
  lesson$learns <- TRUE
  if (is.null(lesson$data)) NA else evaluate_call(code, lesson$encoding, lesson$data)
}

#' Code that is row-wise, or a constant. Otherwise it sets `lesson$bound`.
#' @param code A call, a name or a constant.
#' @param lesson An environment from `learn_call()`.
#' @param inner A flag: does another function take the result?
#' @noRd
freeze <- function(code, lesson, inner = TRUE) {
  if (!is.call(code) || !by_row(code, lesson)) {
    return(code)
  }
  env <- environment(lesson$encoding$terms)
  if (by_row(code[[1]], lesson)) {
    lesson$bound <- TRUE
    return(code)
  }
  fn <- if (is.name(code[[1]])) get(head_name(code), env, mode = "function") else eval(code[[1]], env)
  name <- if (is_packaged(fn)) head_name(code) else if (is_vectorized(fn)) "mapply" else ""
  if (!is_packaged(fn) && name == "" && lesson$depth < 1000) {
    lesson$depth <- lesson$depth + 50
    on.exit(lesson$depth <- lesson$depth - 50)
    written_out <- inline_function(code, fn)
    if (!is.null(written_out)) {
      return(freeze(written_out, lesson, inner))
    }
  }
  if (name == "if" && !by_row(code[[2]], lesson) && length(code) == 4) {
    return(freeze(code[[if (eval(code[[2]], env)) 3 else 4]], lesson, inner))
  }
  if (name == "{" && length(code) == 2) {
    return(freeze(code[[2]], lesson, inner))
  }
  picks_rows <- name %in% c("[", "[[") && length(code) == 3 && by_row(code[[2]], lesson)
  if (name %in% summary_functions || picks_rows) {
    frozen <- if (picks_rows) freeze(code[[2]], lesson)
    if (!by_row(frozen, lesson) && by_row(code[[length(code)]], lesson) && name == "[") {
      code[[2]] <- frozen
    } else {
      return(learned_value(code, lesson))
    }
  }
  # A factor with given levels reads only the labels of its argument.
  relabels <- name == "factor" && !is.null(code[["levels"]])
  frozen <- freeze_arguments(code, name, lesson, !relabels && (inner || !name %in% c("(", "I")))
  if (!by_row(frozen, lesson)) {
    return(learned_value(code, lesson))
  }
  freeze_result(frozen, name, fn, lesson, inner)
}

#' Is this function applied to one value at a time by its construction?
#' @param fn A function.
#' @noRd
is_vectorized <- function(fn) {
  inherits(fn, "stepfun") || identical(body(fn), body(Vectorize(function(x) x))) &&
    all(names(formals(fn)) %in% environment(fn)$vectorize.args)
}

#' Freeze the arguments of a call, and make constants of its settings
#' @param call A call.
#' @param name A string, the name of its function, or "" for the user's own.
#' @inheritParams freeze
#' @noRd
freeze_arguments <- function(call, name, lesson, inner) {
  rows <- row_arguments(call, name)
  at <- if (name == "$") 2 else seq_along(call)[-1]
  for (i in at[!vapply(as.list(call)[at], rlang::is_missing, NA)]) {
    if (is.null(rows) || i %in% rows) {
      call[i] <- list(freeze(call[[i]], lesson, inner))
    } else if (by_row(call[[i]], lesson)) {
      if (name %in% c("sapply", "vapply")) lesson$bound <- TRUE
      call[i] <- list(learned_value(call[[i]], lesson))
    }
  }
  varying <- vapply(as.list(call)[rows], by_row, NA, lesson = lesson)
  if (name == "ifelse" && !varying[[1]] && any(varying)) lesson$bound <- TRUE
  for (i in if (any(varying)) rows[!varying]) {
    value <- eval(call[[i]], environment(lesson$encoding$terms))
    # A longer constant is recycled, so its effect depends on the row's position.
    if (length(value) > 1 && !is.language(value)) lesson$bound <- TRUE
    if (is.call(call[[i]]) && is.atomic(value) && length(value) == 1) call[[i]] <- value
  }
  call
}

#' Write into a call what its own function learns from row-wise arguments
#' @inheritParams freeze_arguments
#' @param fn The function.
#' @noRd
freeze_result <- function(call, name, fn, lesson, inner) {
  known <- !is.null(row_arguments(call, name))
  if (known && !learns_from_rows(call, name, fn, lesson, inner)) {
    return(call)
  }
  if (is.null(lesson$data)) {
    lesson[[if (known) "learns" else "bound"]] <- TRUE
    return(call)
  }
  if (name %in% c("scale", "cut", "ns", "bs")) call <- match.call(method_of(name, fn), call)
  value <- learned_value(call, lesson)
  frozen <- if (name %in% factor_functions) {
    frozen_factor(call, name, value, lesson)
  } else {
    switch(name,
      scale = frozen_scale(call, value),
      cut = frozen_cut(call, lesson),
      poly = ,
      polym = frozen_poly(call, name, value, lesson),
      "-" = ,
      difftime = if (inherits(value, "difftime")) call("units<-", call, units(value)) else call,
      # This is how other packages' bases declare what they have learned.
      stats::makepredictcall(value, call)
    )
  }
  if (is.null(frozen) || !known && identical(frozen, call)) lesson$bound <- TRUE
  lesson$last <- list(call = frozen, value = value)
  frozen %||% call
}

#' The function whose arguments a call's are matched to
#' @inheritParams freeze_result
#' @noRd
method_of <- function(name, fn) if (name == "cut") cut.default else fn

#' Does this known function take anything from the rows as a whole?
#' @inheritParams freeze_result
#' @noRd
learns_from_rows <- function(call, name, fn, lesson, inner) {
  if (name %in% c("scale", "cut", "ns", "bs")) call <- match.call(method_of(name, fn), call)
  if (name %in% c("factor", "ordered")) call <- match.call(factor, call)
  setting <- function(argument) eval(call[[argument]], environment(lesson$encoding$terms))
  given <- function(argument) isFALSE(setting(argument)) || is.numeric(setting(argument))
  if (name %in% factor_functions) {
    return(is.null(call[["levels"]]) && (inner || !is.null(call[["labels"]])))
  }
  switch(name,
    scale = !given("center") || !given("scale"),
    cut = length(setting("breaks")) == 1,
    poly = ,
    polym = is.null(call[["coefs"]]) && !isTRUE(setting("raw")),
    ns = ,
    bs = is.null(call[["Boundary.knots"]]) || !is.null(call[["df"]]),
    # The difference of two times takes its units from the smallest one.
    "-" = "as.POSIXct" %in% all.names(call) ||
      "times" %in% lapply(lesson$encoding$types[all.vars(call)], `[[`, "kind"),
    difftime = is.null(call[["units"]]),
    FALSE
  )
}

#' A call to [scale()] with its center and scale written in
#' @param call A call with matched arguments.
#' @param value Its value.
#' @noRd
frozen_scale <- function(call, value) {
  for (argument in c("center", "scale")) {
    if (!isFALSE(call[[argument]])) {
      call[[argument]] <- attr(value, paste0("scaled:", argument)) %||% FALSE
    }
  }
  call
}

#' A call to [poly()] or [polym()] with its basis written in
#' @inheritParams freeze_result
#' @param value Its value.
#' @noRd
frozen_poly <- function(call, name, value, lesson) {
  coefs <- attr(value, "coefs")
  # polym(), which also serves a matrix, reads a list of bases even where it wrote only one.
  if (!is.null(coefs$alpha)) {
    first <- call[[row_arguments(call, name)[[1]]]]
    if (name == "polym" || is.matrix(learned_value(first, lesson))) coefs <- list(coefs)
  }
  call$coefs <- coefs
  call
}

#' A call to [cut()] with the breaks that it takes for a number of intervals, or `NULL`
#' @inheritParams frozen_scale
#' @inheritParams freeze
#' @noRd
frozen_cut <- function(call, lesson) {
  values <- learned_value(call$x, lesson)
  if (!is.numeric(values) || min(values) == max(values)) {
    return(NULL)
  }
  ends <- range(values)
  breaks <- seq.int(ends[[1]], ends[[2]], length.out = learned_value(call$breaks, lesson) %/% 1 + 1)
  call$breaks <- replace(breaks, c(1, length(breaks)), ends + c(-1, 1) * diff(ends) / 1000)
  call
}

#' A call that makes a factor, with its levels written in
#' @inheritParams freeze_result
#' @param value The factor.
#' @noRd
frozen_factor <- function(call, name, value, lesson) {
  labelled <- name %in% c("factor", "ordered") && !is.null(match.call(factor, call)[["labels"]])
  if (labelled) {
    call <- match.call(factor, call)
    unlabelled <- `$<-`(call, "labels", NULL)
    value <- learned_value(unlabelled, lesson)
  }
  closed <- list(call = if (labelled) unlabelled else call, levels = levels(value))
  lesson$closed <- c(lesson$closed, list(closed))
  if (labelled) {
    return(`$<-`(call, "levels", levels(value)))
  }
  exclude <- if (anyNA(levels(value))) list(exclude = NULL)
  rlang::call2("factor", call, levels = levels(value), ordered = is.ordered(value), !!!exclude)
}
