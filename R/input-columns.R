# The classes of column that are understood. Each is converted once, and its type is remembered, so
# that other rows mean the same. No other class is read.

# Classes that add nothing to the meaning of the values under them.
transparent_classes <- c(
  "AsIs", "numeric", "integer", "character", "matrix", "array", "table", "xtabs", "labelled",
  "glue", "ts", "mts", "zoo", "xts", "poly", "ns", "bs", "basis", "kernelMatrix"
)

# The classes that do carry a meaning, each with its kind.
class_kinds <- c(
  factor = "labels", ordered = "labels", integer64 = "numbers", Date = "dates", IDate = "dates",
  POSIXct = "times", POSIXlt = "times", POSIXt = "times", difftime = "durations", hms = "durations"
)

#' What a column holds, or an error if its class is not understood
#' @param column A vector or a matrix.
#' @param name A string, the column's name.
#' @return A string: one of `class_kinds`, or "logical values".
#' @noRd
column_kind_of <- function(column, name) {
  classes <- setdiff(oldClass(column), transparent_classes)
  kind <- if (length(classes) > 0) {
    unique(class_kinds[classes])
  } else {
    switch(typeof(column),
      double = ,
      integer = "numbers",
      character = "labels",
      logical = "logical values",
      NA
    )
  }
  if (length(kind) != 1 || is.na(kind) || length(dim(column)) > 2) {
    refuse(c(
      "{.field {name}} is of class {.cls {c(classes, typeof(column))[[1]]}}, which is not
       understood.",
      i = "Convert it to numbers, text, a factor, logical values, dates, times or durations, or
           leave it out."
    ), "detpick_column_class")
  }
  kind
}

#' A column in the base R class of its kind
#' @inheritParams column_kind_of
#' @return Numbers (a vector or a matrix), text, logical values, a factor, a `Date`, a `POSIXct` or
#'   a `difftime`.
#' @noRd
plain_column <- function(column, name) {
  kind <- column_kind_of(column, name)
  if (length(dim(column)) == 1) dim(column) <- NULL
  if (!is.object(column) || is.factor(column)) {
    return(column)
  }
  shape <- attributes(column)[c("dim", "dimnames")]
  values <- switch(kind,
    dates = .Date(as.double(unclass(column))),
    times = .POSIXct(as.double(as.POSIXct(column)), attr(column, "tzone")[1]),
    durations = .difftime(as.double(unclass(column)), attr(column, "units")),
    if (inherits(column, "integer64")) from_integer64(column, name) else as.vector(unclass(column))
  )
  if (is.null(shape$dim)) values else structure(values, dim = shape$dim, dimnames = shape$dimnames)
}

#' 64-bit integers as doubles, unless that would make different values equal
#' @inheritParams column_kind_of
#' @noRd
from_integer64 <- function(column, name) {
  rlang::check_installed("bit64", "to read 64-bit integers.")
  dim(column) <- NULL
  values <- as.vector(suppressWarnings(as.double(column)))
  inexact <- any(abs(values) >= 2^53, na.rm = TRUE)
  if (inexact && length(unique(values)) < length(unique(column))) {
    refuse(c(
      "{.field {name}} has 64-bit integers that differ only beyond the precision of a double.",
      i = "Use {.fn as.character} if they are labels, or subtract their minimum."
    ), "detpick_column_class")
  }
  values
}

#' What must be remembered of a column for other rows to mean the same
#' @param column A vector or a matrix, from `plain_column()`.
#' @inheritParams column_kind_of
#' @return A list: `kind`, and whichever of `units`, `zone`, `levels` and `width` it has.
#' @noRd
column_type <- function(column, name) {
  Filter(Negate(is.null), list(
    kind = column_kind_of(column, name), units = attr(column, "units"),
    zone = attr(column, "tzone"), levels = levels(column),
    ordered = if (is.ordered(column)) TRUE, width = if (is.matrix(column)) ncol(column)
  ))
}

#' Which columns are vectors of numbers with no attributes, and so need no conversion
#' @param columns A list.
#' @noRd
are_bare_numbers <- function(columns) {
  lengths(lapply(columns, attributes)) == 0 & vapply(columns, is.numeric, NA, USE.NAMES = FALSE)
}

#' A column with the units, time zone and levels of a remembered type
#' @inheritParams column_kind_of
#' @param type A list from `column_type()`.
#' @param arg A string, the table's argument name.
#' @noRd
as_known_type <- function(column, type, name, arg) {
  column <- plain_column(column, name)
  own <- column_type(column, name)
  # A column with nothing in it has no type, and is reported as missing.
  if (is.logical(column) && all(is.na(column))) {
    return(column)
  }
  same_width <- identical(own$width %||% 1L, type$width %||% 1L)
  if (type$kind == "labels" && same_width) {
    return(if (own$kind == "labels") column else as.character(column))
  }
  if (!all(own$kind == type$kind, same_width)) {
    refuse(c(
      "Column {.field {name}} of {.arg {arg}} holds {describe_type(own)}, but the model was set up
       with {describe_type(type)}.",
      i = "Convert it to the same."
    ), "detpick_column_type")
  }
  if (type$kind == "durations") units(column) <- type$units
  if (type$kind == "times") attr(column, "tzone") <- type$zone
  column
}

#' A type in words
#' @inheritParams as_known_type
#' @noRd
describe_type <- function(type) {
  paste(c(
    if (!is.null(type$width)) c(counted(type$width, "column"), "of"), type$kind,
    if (type$kind == "durations") c("in", type$units)
  ), collapse = " ")
}

#' Labels as the text or the factor that a formula's functions first saw
#' @param column A factor or a character vector.
#' @inheritParams as_known_type
#' @noRd
as_known_labels <- function(column, type) {
  if (is.null(type$levels)) {
    return(as.character(column))
  }
  if (identical(levels(column), type$levels) && is.ordered(column) == isTRUE(type$ordered)) {
    return(column)
  }
  levels <- union(type$levels, used_levels(column))
  factor(column, levels, exclude = if (!anyNA(type$levels)) NA, ordered = isTRUE(type$ordered))
}

#' Is this column encoded by its levels?
#' @param column A vector.
#' @noRd
is_categorical <- function(column) is.factor(column) || is.character(column) || is.logical(column)

#' Is this one number, date, time or duration in each row?
#' @param column A vector or a matrix.
#' @noRd
is_quantity <- function(column) !is_categorical(column) && is.null(dim(column))

#' The range of a column as plain numbers
#' @param column A numeric or date vector.
#' @noRd
numeric_range <- function(column) {
  column <- as.double(column)
  # range() copies its argument.
  c(min(column), max(column))
}
