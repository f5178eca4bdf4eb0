# What a piece of R code refers to, read from its structure.

# Most formulas call nothing else, and then need no walk.
arithmetic_functions <- c("c", "I", "(", "+", "-", "*", "/", "^", ":", "log", "exp", "sqrt")

#' The names that some code takes from outside itself
#' @param code A call, a name or a constant.
#' @param own A character vector of the names that are already defined.
#' @return A list of two character vectors: `values` and `functions`.
#' @noRd
free_names <- function(code, own = character()) {
  if (!is.call(code)) {
    name <- if (is.name(code)) as.character(code)
    return(list(values = name[!name %in% own], functions = NULL))
  }
  mentioned <- all.names(code)
  values <- all.vars(code, unique = FALSE)
  simple <- mentioned %in% arithmetic_functions
  if (length(own) == 0 && identical(mentioned[!simple], values[!values %in% mentioned[simple]])) {
    return(list(values = unique(values), functions = unique(mentioned[simple])))
  }
  walk_names(code, own)
}

#' `free_names()` for any call
#' @inheritParams free_names
#' @noRd
walk_names <- function(code, own) {
  functions <- if (is.name(code[[1]])) as.character(code[[1]])
  if (identical(functions, "function")) own <- c(own, names(code[[2]]))
  if (is_assignment(code) && is.call(code[[2]])) {
    functions <- c(functions, paste0(free_names(code[[2]])$functions, "<-"))
  }
  functions <- functions[!functions %in% own]
  in_order <- rlang::is_call(code, "{")
  found <- lapply(inner_code(code), function(part) {
    names <- free_names(part, own)
    if (in_order && is_assignment(part) && is.name(part[[2]])) own <<- c(own, code_text(part[[2]]))
    names
  })
  gather <- function(kind) unlist(lapply(found, `[[`, kind), use.names = FALSE)
  list(values = unique(gather("values")), functions = unique(c(functions, gather("functions"))))
}

#' The parts of a sum or a difference
#'
#' It is a loop, because a sum of thousands of names nests too deeply for recursion.
#' @inheritParams free_names
#' @return A list of code, named by the signs.
#' @noRd
summands <- function(code) {
  parts <- list()
  signs <- character()
  while (rlang::is_call(code, c("+", "-"), n = 2)) {
    parts[length(parts) + 1] <- list(code[[3]])
    signs[[length(parts)]] <- as.character(code[[1]])
    code <- code[[2]]
  }
  stats::setNames(rev(c(parts, list(code))), rev(c(signs, "+")))
}

#' The parts of a call that are evaluated
#' @param call A call.
#' @noRd
inner_code <- function(call) {
  parts <- as.list(call)
  parts <- switch(if (is.name(call[[1]])) as.character(call[[1]]) else "",
    "::" = ,
    ":::" = list(),
    "$" = ,
    "@" = parts[2],
    "function" = c(as.list(call[[2]]), parts[3]),
    if (is_assignment(call) && is.name(call[[2]])) parts[3] else parts[-1]
  )
  if (is.call(call[[1]])) parts <- as.list(call)
  parts[!vapply(parts, rlang::is_missing, NA)]
}

#' Is this code an assignment?
#' @inheritParams free_names
#' @noRd
is_assignment <- function(code) rlang::is_call(code, c("<-", "="), n = 2)

#' A call to the user's own function, written out as one expression in its arguments
#' @param call A call.
#' @param fn The function that it calls.
#' @return A call, or `NULL` if the body does more than assign names and give a value.
#' @noRd
inline_function <- function(call, fn) {
  if ("..." %in% names(formals(fn))) {
    return(NULL)
  }
  known <- as.list(match.call(fn, call))[-1]
  defaults <- formals(fn)[setdiff(names(formals(fn)), names(known))]
  defaults <- defaults[!vapply(defaults, rlang::is_missing, NA)]
  steps <- c(
    Map(function(name, code) call("<-", as.name(name), code), names(defaults), defaults),
    if (rlang::is_call(body(fn), "{")) as.list(body(fn))[-1] else list(body(fn))
  )
  last <- steps[[length(steps)]]
  if (rlang::is_call(last, "return", n = 1)) last <- last[[2]]
  steps <- steps[-length(steps)]
  plain <- function(step) is_assignment(step) && is.name(step[[2]])
  hidden <- c("function", "~", "return", "<-", "=", "<<-", "for", "missing")
  inner <- unlist(lapply(c(lapply(Filter(plain, steps), `[[`, 3), list(last)), all.names))
  if (!all(vapply(steps, plain, NA)) || any(hidden %in% inner)) {
    return(NULL)
  }
  for (step in steps) {
    known[as.character(step[[2]])] <- list(resolve_names(step[[3]], known, environment(fn)))
  }
  resolve_names(last, known, environment(fn))
}

#' Code with every name replaced by what it stands for, so that it means the same anywhere
#' @inheritParams free_names
#' @param known A named list of code to put in place of some names.
#' @param env The environment of the other names.
#' @noRd
resolve_names <- function(code, known, env) {
  if (is.name(code)) {
    name <- as.character(code)
    return(if (name %in% names(known)) known[[name]] else get(name, env))
  }
  if (!is.call(code) || rlang::is_call(code, c("::", ":::"))) {
    return(code)
  }
  at <- if (rlang::is_call(code, c("$", "@"))) 2 else seq_along(code)[-1]
  at <- at[!vapply(as.list(code)[at], rlang::is_missing, NA)]
  code[at] <- lapply(as.list(code)[at], resolve_names, known, env)
  code[[1]] <- resolve_function(code[[1]], known, env)
  code
}

#' As `resolve_names()`, for the function of a call
#' @inheritParams resolve_names
#' @noRd
resolve_function <- function(code, known, env) {
  if (!is.name(code) || as.character(code) %in% names(known)) {
    return(resolve_names(code, known, env))
  }
  fn <- get(as.character(code), env, mode = "function")
  if (!is_packaged(fn)) {
    return(fn)
  }
  home <- environmentName(topenv(environment(fn) %||% baseenv()))
  if (home == "base") code else call(":::", as.name(home), code)
}
