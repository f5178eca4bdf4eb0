#' @keywords internal
#' @useDynLib detpick, .registration = TRUE
#' @importFrom Rcpp sourceCpp
#' @importFrom rlang %||%
"_PACKAGE"

#' @importFrom generics tidy
#' @export
generics::tidy

#' @importFrom generics glance
#' @export
generics::glance

#' @importFrom generics augment
#' @export
generics::augment

# Raise it, and add a migration, when the fields of a saved result change.
format_version <- 2L

#' Class a result and stamp it with the format version
#' @param fields A named list.
#' @param class A character vector of classes.
#' @noRd
new_result <- function(fields, class) {
  structure(c(fields, list(format_version = format_version)), class = class)
}
