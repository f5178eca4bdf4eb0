# The inputs of pick_diverse() that are not tables: distances, and sparse matrices.

#' Which kind of input is this?
#' @param x Any object.
#' @noRd
is_distances <- function(x) inherits(x, "dist")

#' @rdname is_distances
#' @noRd
is_compact <- function(x) is_distances(x) || inherits(x, "sparseMatrix")

#' The number of items
#' @param x A table, a sparse matrix or a `dist` object.
#' @noRd
feature_count <- function(x) if (is_distances(x)) attr(x, "Size") else nrow(x)

#' The kernel that the search starts with when none is given
#' @inheritParams feature_count
#' @noRd
default_kernel <- function(x) if (is_distances(x)) "rbf" else "linear"

#' As `as_table()`, but distances and sparse rows keep their form
#' @inheritParams pick_diverse
#' @noRd
diverse_source <- function(x, model, kernel) {
  if (missing(x) || !is_compact(x)) {
    return(as_table(x))
  }
  if (is_distances(x)) {
    return(check_distances(x, model, kernel))
  }
  if (any(!is.null(model), identical(kernel, "precomputed"), dim(x) == 0)) {
    return(as_table(x))
  }
  for (class in c("CsparseMatrix", "generalMatrix", "dMatrix")) x <- methods::as(x, class)
  x
}

#' Check a `dist` object
#' @inheritParams pick_diverse
#' @noRd
check_distances <- function(x, model, kernel) {
  if (!is.null(model)) refuse("{.arg model} does not apply when {.arg x} holds distances.")
  if (!identical(kernel %||% "rbf", "rbf")) {
    refuse(c(
      "{.arg x} holds distances, from which only the {.val rbf} kernel is made.",
      i = "Leave {.arg kernel} out."
    ))
  }
  if (!is.double(x)) storage.mode(x) <- "double"
  if (!all(is.finite(range(0, x))) || min(0, x) < 0) {
    at <- which(!is.finite(x) | x < 0)[[1]]
    ends <- cumsum(as.double(rev(seq_len(attr(x, "Size") - 1))))
    pair <- which(ends >= at)[[1]]
    pair[[2]] <- as.integer(attr(x, "Size") - ends[[pair]] + at)
    refuse(
      "The distance between rows {pair[[1]]} and {pair[[2]]} of {.arg x} is {x[[at]]}.
       Distances must be finite and not negative.",
      "detpick_missing_values"
    )
  }
  x
}

#' The table that a result's rows come from
#'
#' For distances it holds the labels, and for a sparse matrix only the columns that are asked for.
#' @param source A result of `diverse_source()`.
#' @param uses A list of arguments that may name columns.
#' @noRd
source_table <- function(source, uses) {
  if (!is_compact(source)) {
    return(source)
  }
  n <- feature_count(source)
  if (is_distances(source)) {
    labels <- attr(source, "Labels")
    return(new_frame(Filter(length, list(label = labels)), n, labels))
  }
  names <- column_names(source)
  used <- columns_named(uses, names)
  columns <- lapply(match(used, names), function(j) unname(source[, j]))
  new_frame(stats::setNames(columns, used), n, rownames(source))
}

#' The usable rows of distances or of a sparse matrix
#' @param x A result of `diverse_source()`.
#' @inheritParams feature_rows
#' @return A list of `matrix` and `rows`.
#' @noRd
compact_rows <- function(x, scores, na_action) {
  unknown <- if (isS4(x)) sort(unique(x@i[!is.finite(x@x)])) + 1L
  if (length(unknown) > 0 && na_action == "fail") {
    column <- column_names(x)[[findInterval(which(!is.finite(x@x))[[1]] - 1, x@p)]]
    refuse(c(
      "{.arg x} is missing or infinite in row {first_few(unknown)}, first in column
       {.field {column}}.",
      i = "Use {.code na_action = \"omit\"} to skip such rows."
    ), "detpick_missing_values", column = column)
  }
  rows <- rows_left(feature_count(x), union(unknown, which(is.na(scores))))
  if (!is.null(rows)) {
    x <- if (isS4(x)) x[rows, , drop = FALSE] else stats::as.dist(as.matrix(x)[rows, rows])
  }
  list(matrix = x, rows = rows)
}
