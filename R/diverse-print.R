#' Print and tidy a diverse subset
#'
#' @param x,object A result of [pick_diverse()].
#' @param ... Not used.
#' @return `tidy()` gives the chosen rows with their positions in `.row` and their gains in `.gain`.
#'   `glance()` gives one row: `k`, the number of candidates, the kernel, the method, the value and
#'   why the search stopped. `summary()` adds to the printout each pick's gain and each group's
#'   count, as the data frames `picks` and `groups`.
#' @examples
#' picked <- pick_diverse(iris, 3, quotas = quota(~Species, at_most = 1))
#' summary(picked)
#' tidy(picked)
#' glance(picked)
#' @export
print.detpick_diverse <- function(x, ...) {
  print_fields(diverse_title(x), diverse_lines(x))
  print_picks(x$data)
  invisible(x)
}

#' Print the first picks, with their positions first
#' @param data A data frame, a selection's rows.
#' @noRd
print_picks <- function(data) print_head(data[order(!names(data) %in% c(".shard", ".row"))])

#' @rdname print.detpick_diverse
#' @export
summary.detpick_diverse <- function(object, ...) {
  check_no_dots(...)
  picks <- list(
    pick = seq_len(object$k), row = object$rows, gain = object$gains, value = cumsum(object$gains)
  )
  new_result(list(
    title = diverse_title(object), lines = diverse_lines(object), picks = new_frame(picks),
    groups = object$groups
  ), "detpick_diverse_summary")
}

#' @export
print.detpick_diverse_summary <- function(x, ...) print_summary(x, c("picks", "groups"))

#' Print a summary's lines and the start of its tables
#' @param x A list with `title` and `lines`.
#' @param tables A character vector, the names of its data frames.
#' @noRd
print_summary <- function(x, tables) {
  print_fields(x$title, x$lines)
  for (part in intersect(tables, names(x)[lengths(x) > 0])) {
    cat("\n")
    print(utils::head(x[[part]], 12), digits = 4, row.names = FALSE)
    hidden <- nrow(x[[part]]) - 12
    if (hidden > 0) cat("... ", format_count(hidden), " more in $", part, "\n", sep = "")
  }
  invisible(x)
}

#' @rdname print.detpick_diverse
#' @export
tidy.detpick_diverse <- function(x, ...) {
  check_no_dots(...)
  with_columns(as.data.frame(x), list(.gain = x$gains))
}

#' @export
as.data.frame.detpick_diverse <- function(x, row.names = NULL, optional = FALSE, ...) { # nolint
  if (is.null(x$sparse)) {
    return(x$data)
  }
  with_columns(take_rows(as_table(x$sparse), seq_len(x$k)), list(.row = x$rows))
}

#' @rdname print.detpick_diverse
#' @export
glance.detpick_diverse <- function(x, ...) {
  check_no_dots(...)
  new_frame(list(
    k = x$k, candidates = x$n - x$omitted, kernel = x$kernel, method = x$method, value = x$value,
    stopped = x$stopped
  ))
}

#' The first line of the printout
#' @inheritParams print.detpick_diverse
#' @noRd
diverse_title <- function(x) {
  sprintf("Diverse subset: %s of %s", format_count(x$k), counted(x$n - x$omitted, "row"))
}

#' The labelled lines of the printout
#' @inheritParams print.detpick_diverse
#' @noRd
diverse_lines <- function(x) {
  number <- function(value) format(value, digits = 6)
  on <- if (isTRUE(x$directions)) "on the directions of" else "on"
  kernel <- c(
    if (is.null(x$columns)) x$kernel else paste(x$kernel, on, counted(x$columns, "feature")),
    if (!is.null(x$bandwidth)) paste("bandwidth", format(x$bandwidth, digits = 3)),
    if (x$ridge > copy_ridge) paste("ridge", number(x$ridge)),
    if (x$weighted) "weighted by quality"
  )
  improved <- isTRUE(x$value > x$start_value + 1e-6)
  c(
    Kernel = paste(kernel, collapse = ", "),
    Groups = if (!is.null(x$picked_groups)) first_few(x$picked_groups, 8),
    constraint_lines(x),
    Value = paste0(
      "log determinant ", number(x$value),
      if (x$rank < x$k) paste(" of X'X, since k is above the rank,", x$rank),
      if (improved) paste0(", up from greedy's ", number(x$start_value))
    ),
    Efficiency = if (!is.null(x$efficiency)) {
      paste("at least", format(floor(1e4 * x$efficiency) / 1e4, nsmall = 4))
    },
    Goal = x$compared_with,
    Search = diverse_stop_line(x)
  )
}

#' The lines on the rows that had to be picked, or could not be
#' @param x A result of [pick_diverse()] or [pick_sample()].
#' @noRd
constraint_lines <- function(x) {
  c(
    Quotas = x$quotas,
    Kept = if (x$kept > 0) counted(x$kept, "row"),
    Omitted = if (x$omitted > 0) paste(counted(x$omitted, "row"), "with missing values")
  )
}

#' Why the search stopped, in words
#' @inheritParams print.detpick_diverse
#' @noRd
diverse_stop_line <- function(x) {
  if (x$method == "greedy" && x$stopped != "time_limit") {
    return("greedy, with no swaps")
  }
  switch(x$stopped,
    "local_optimum" = "no single swap improves it",
    "time_limit" = "stopped at the time limit, with the best subset so far",
    "searched" = "stopped when its effort was spent; see pick_control()",
    "optimal" = "proved optimal"
  )
}
