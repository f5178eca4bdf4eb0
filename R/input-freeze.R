# One term's call, walked by its structure. Summaries of the table become constants, and the user's
# own functions are written out, until only functions of one row remain.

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
  among <- function(names) any(names %in% lesson$columns)
  among(mentioned) && (plain && among(all.vars(code)) || among(free_names(code)$values))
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
  if (by_row(code[[1]], lesson)) {
    lesson$bound <- TRUE
    return(code)
  }
  callee <- called_function(code, environment(lesson$encoding$terms))
  simpler <- simpler_code(code, callee, lesson)
  if (!is.null(simpler)) {
    lesson$depth <- lesson$depth + 1
    on.exit(lesson$depth <- lesson$depth - 1)
    return(freeze(simpler, lesson, inner))
  }
  name <- callee$name
  frozen <- if (!is_summary(code, name, lesson)) freeze_arguments(code, name, lesson, inner)
  if (!by_row(frozen, lesson)) {
    return(learned_value(code, lesson))
  }
  freeze_result(frozen, name, callee$fn, lesson, inner)
}

#' The function of a call, and the name that it is known by, which is "" for the user's own
#' @param call A call.
#' @param env The formula's environment.
#' @noRd
called_function <- function(call, env) {
  head <- call[[1]]
  fn <- if (is.name(head)) get(as.character(head), env, mode = "function") else eval(head, env)
  name <- if (is_packaged(fn)) head_name(call) else if (is_vectorized(fn)) "mapply" else ""
  list(fn = fn, name = name)
}

#' The same code without the user's own function, a fixed choice or braces, or else `NULL`
#' @param callee A list from `called_function()`.
#' @inheritParams freeze_arguments
#' @noRd
simpler_code <- function(call, callee, lesson) {
  # The limit ends a recursive function.
  if (!is_packaged(callee$fn) && callee$name == "" && lesson$depth < 20) {
    return(inline_function(call, callee$fn))
  }
  switch(paste(callee$name, length(call) - 1),
    "{ 1" = call[[2]],
    "if 3" = if (!by_row(call[[2]], lesson)) {
      if (constant_value(call[[2]], lesson)) call[[3]] else call[[4]]
    }
  )
}

#' The value of code that uses no column
#' @inheritParams freeze
#' @noRd
constant_value <- function(code, lesson) eval(code, environment(lesson$encoding$terms))

#' Does a call summarize the table, as `mean(x)` does, or pick some of its rows, as `x[1]` does?
#' @inheritParams freeze_arguments
#' @noRd
is_summary <- function(call, name, lesson) {
  picks <- name %in% c("[", "[[") && length(call) == 3
  name %in% summary_functions || picks && by_row(freeze(call[[2]], lesson), lesson)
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
  at <- at[vapply(as.list(call)[at], by_row, NA, lesson = lesson)]
  settings <- setdiff(at, rows %||% at)
  # A factor with given levels reads only the labels of its argument.
  relabels <- name == "factor" & !is.null(call[["levels"]])
  inner <- !relabels & (inner | !name %in% c("(", "I"))
  at <- setdiff(at, settings)
  call[at] <- lapply(as.list(call)[at], freeze, lesson, inner)
  # Their settings may be a function of other columns, which no constant stands for.
  if (name %in% c("sapply", "vapply") && length(settings) > 0) lesson$bound <- TRUE
  call[settings] <- lapply(as.list(call)[settings], learned_value, lesson)
  freeze_constants(call, name, rows, lesson)
}

#' Write in the constants that stand beside per-row arguments
#' @param rows An integer vector from `row_arguments()`.
#' @inheritParams freeze_arguments
#' @noRd
freeze_constants <- function(call, name, rows, lesson) {
  varying <- vapply(as.list(call)[rows], by_row, NA, lesson = lesson)
  at <- if (any(varying)) rows[!varying]
  values <- lapply(as.list(call)[at], constant_value, lesson)
  # A longer constant is recycled by position, and a constant test takes the first row alone.
  recycled <- lengths(values) > 1 & !vapply(values, is.language, NA)
  if (any(recycled) || name == "ifelse" && 2 %in% at) lesson$bound <- TRUE
  computed <- vapply(as.list(call)[at], is.call, NA) & vapply(values, rlang::is_scalar_atomic, NA)
  call[at[computed]] <- values[computed]
  call
}
