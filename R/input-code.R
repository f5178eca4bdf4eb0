# What a piece of R code refers to, read from its structure, and copies of formulas and functions
# that carry just that. Otherwise a saved result would hold all of its caller's data.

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

#' Is this function part of R or of a package, and so the same wherever it is loaded?
#' @param fn A function.
#' @noRd
is_packaged <- function(fn) is.primitive(fn) || isS4(fn) || isNamespace(environment(fn))

#' A formula that holds what it refers to, and nothing else
#' @param model A formula. Anything else is returned as it is.
#' @param columns A character vector of the table's column names. Where they are not known yet, a
#'   large object is taken to be a column's namesake, and is left behind.
#' @noRd
portable_formula <- function(model, columns = NULL) {
  if (!rlang::is_formula(model)) {
    return(model)
  }
  source <- environment(model) %||% globalenv()
  names <- free_names(as.call(c(quote(c), unlist(lapply(as.list(model)[-1], summands), FALSE))))
  names$values <- if (is.null(columns)) {
    small <- function(value) is.function(value) || utils::object.size(value) < 1e6
    Filter(function(name) small(get0(name, source)), names$values)
  } else {
    setdiff(names$values, enc2native(columns))
  }
  environment(model) <- copy_bindings(names, source, baseenv(), rlang::env(from = list()))
  model
}

#' A function, or a list with functions in it, that holds what it refers to and nothing else
#' @param value Any object.
#' @param copies An environment with the lists `from` and `to` of the functions copied so far, which
#'   lets them be recursive.
#' @noRd
portable_function <- function(value, copies = rlang::env(from = list())) {
  if (is.list(value) && !is.data.frame(value)) {
    return(rapply(value, portable_function, "function", how = "replace", copies = copies))
  }
  if (!is.function(value) || is_packaged(value)) {
    return(value)
  }
  at <- Position(function(seen) identical(seen, value), copies$from)
  if (!is.na(at)) {
    return(copies$to[[at]])
  }
  names <- free_names(call("function", formals(value), body(value)))
  # An enclosing function's dots cannot be copied.
  if ("..." %in% names$values) {
    return(value)
  }
  copy <- utils::removeSource(value)
  environment(copy) <- new.env(FALSE)
  copies$from <- c(copies$from, value)
  copies$to <- c(copies$to, copy)
  source <- environment(value)
  home <- if (isNamespace(topenv(source))) topenv(source) else globalenv()
  rlang::env_poke_parent(environment(copy), copy_bindings(names, source, home, copies))
  copy
}

#' An environment with copies of some variables
#' @param names A list from `free_names()`.
#' @param source,parent Environments: where the names are looked up, and the result's ancestor.
#' @inheritParams portable_function
#' @noRd
copy_bindings <- function(names, source, parent, copies) {
  # A worker has the same packages, but a global environment of its own.
  shared <- if (identical(parent, globalenv())) baseenv() else parent
  # Functions and values are kept apart, since R lets one name stand for one of each.
  for (mode in c("function", "any")) {
    parent <- new.env(FALSE, parent)
    for (name in if (mode == "any") names$values else names$functions) {
      value <- tryCatch(mget(name, source, mode, inherits = TRUE), error = function(cause) NULL)
      if (is.null(value) || identical(value[[1]], get0(name, shared, mode, ifnotfound = parent))) {
        next
      }
      parent[[name]] <- portable_function(value[[1]], copies)
    }
  }
  parent
}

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
  if (is.name(code) && !rlang::is_missing(code)) {
    name <- as.character(code)
    return(if (name %in% names(known)) known[[name]] else get(name, env))
  }
  if (!is.call(code) || rlang::is_call(code, c("::", ":::"))) {
    return(code)
  }
  at <- if (rlang::is_call(code, c("$", "@"))) 2 else seq_along(code)[-1]
  for (i in at) {
    if (!rlang::is_missing(code[[i]])) code[i] <- list(resolve_names(code[[i]], known, env))
  }
  name <- if (is.name(code[[1]])) as.character(code[[1]])
  if (is.null(name) || name %in% names(known)) {
    code[[1]] <- resolve_names(code[[1]], known, env)
    return(code)
  }
  fn <- get(name, env, mode = "function")
  home <- if (is_packaged(fn)) environmentName(topenv(environment(fn) %||% baseenv()))
  if (!identical(home, "base")) {
    code[[1]] <- if (is.null(home)) fn else call(":::", as.name(home), as.name(name))
  }
  code
}
