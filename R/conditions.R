# Messages are cli templates. Users' text enters them only through `{}`, never through paste(), so
# that a brace in a column name is not read as markup.

#' Signal an error of class `detpick_error`
#' @param message A character vector of cli templates, as for [cli::cli_abort()].
#' @param class An optional string, a more specific class.
#' @param ... Fields of the condition, or `parent`.
#' @param envir The environment that the templates refer to.
#' @noRd
refuse <- function(message, class = NULL, ..., envir = parent.frame()) {
  cli::cli_abort(
    message,
    class = c(class, "detpick_error"), ..., call = entry_call(), .envir = envir
  )
}

#' Signal a warning of class `detpick_warning`
#' @inheritParams refuse
#' @noRd
caution <- function(message, class = NULL, envir = parent.frame()) {
  cli::cli_warn(message, class = c(class, "detpick_warning"), .envir = envir)
}

#' Signal a message of class `detpick_message`
#' @inheritParams refuse
#' @noRd
notify <- function(message, class = NULL, envir = parent.frame()) {
  cli::cli_inform(message, class = c(class, "detpick_message"), .envir = envir)
}

# The call that the user typed, so that helpers need not pass it along. It follows callers and not
# the stack, where `pick_control()` would appear inside the `pick_design()` that forced it.
entry_call <- function() {
  namespace <- topenv()
  parents <- sys.parents()
  entry <- NULL
  frame <- sys.nframe()
  while (frame > 0) {
    if (identical(environment(sys.function(frame)), namespace)) entry <- sys.call(frame)
    frame <- if (parents[[frame]] < frame) parents[[frame]] else 0
  }
  if (is.function(entry[[1]])) NULL else entry[1]
}

#' List the first few of many things in a message
#' @param x An atomic vector.
#' @param most A count, how many to show.
#' @return A string such as "1, 2, 3 and 7 more".
#' @noRd
first_few <- function(x, most = 5) {
  shown <- paste(utils::head(x, most), collapse = ", ")
  if (length(x) > most) paste(shown, "and", format_count(length(x) - most), "more") else shown
}

#' Format a count with thousands separators
#' @param n A numeric vector.
#' @noRd
format_count <- function(n) format(n, big.mark = ",", scientific = FALSE, trim = TRUE)
