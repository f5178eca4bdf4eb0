# Copies of formulas and functions that carry just what they refer to. Otherwise a saved result
# would hold all of its caller's data, and a worker would lack the caller's global variables.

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
