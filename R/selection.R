# What pick_design() and pick_diverse() share: a selection of rows that carries those rows with it.

#' Make a selection
#' @param x The table that the rows come from: a data frame or a matrix.
#' @param rows An integer vector of positions in `x`.
#' @param fields A named list of the other results.
#' @param class A string, the specific class.
#' @param tags A named list of columns to add to the chosen rows.
#' @noRd
new_selection <- function(x, rows, fields, class, tags = list(.row = rows)) {
  data <- with_columns(take_rows(x, rows), tags)
  new_result(
    c(list(rows = rows), fields, list(n = nrow(x), data = data)),
    c(class, "detpick_selection")
  )
}

#' The chosen rows
#'
#' @param x A selection from [pick_design()] or [pick_diverse()].
#' @param row.names,optional Not used.
#' @param data A data frame or matrix: the table that the rows were chosen from.
#' @param ... Not used.
#' @return `as.data.frame()` and `tidy()` give the chosen rows with all their original columns, and
#'   their positions in `.row`. `augment()` gives all of `data`, with the number of times that each
#'   row was chosen in `.picked`.
#' @examples
#' design <- pick_design(trees, 6, ~ Girth + Height)
#' as.data.frame(design)
#' head(augment(design, trees))
#' @export
as.data.frame.detpick_selection <- function(x, row.names = NULL, optional = FALSE, ...) { # nolint
  x$data
}

#' @rdname as.data.frame.detpick_selection
#' @export
tidy.detpick_selection <- function(x, ...) {
  check_no_dots(...)
  as.data.frame(x)
}

#' @rdname as.data.frame.detpick_selection
#' @export
augment.detpick_selection <- function(x, data, ...) {
  check_no_dots(...)
  add_column(data, x$n, ".picked", tabulate(x$rows, x$n))
}

#' Add a column of results to the table they were computed from
#' @param data The user's data frame or matrix.
#' @param n A count: how many rows it must have.
#' @param name A string, the new column's name.
#' @param values A vector with one value per row.
#' @noRd
add_column <- function(data, n, name, values) {
  if (is.na(n)) refuse("A design on a region has no table to augment. Use {.fn as.data.frame}.")
  data <- as_table(data, "data")
  if (nrow(data) != n) {
    refuse("{.arg data} has {nrow(data)} row{?s}, but the result was computed from {n}.")
  }
  data <- take_rows(data, seq_len(n))
  data[[name]] <- values
  data
}
