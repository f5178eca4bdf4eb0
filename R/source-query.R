# What database tables and Spark data frames share: their rows come in no fixed order. So a part is
# sorted once it is read, and the chosen rows are found again by their values.

#' The fields of [shards()] for a remote dplyr table
#' @param table A `tbl_sql`.
#' @inheritParams shards
#' @noRd
query_source <- function(table, by, key) {
  rlang::check_installed(c("DBI", "dbplyr", "dplyr"), "to read from a database.")
  table <- dplyr::ungroup(table)
  columns <- as.character(colnames(table))
  given <- Filter(Negate(is.null), list(by = by, key = key))
  for (arg in names(given)) {
    if (!rlang::is_string(given[[arg]], columns)) {
      refuse(c(
        "{.arg {arg}} must be the name of a column, not {describe_value(given[[arg]])}.",
        i = "The columns are {first_few(columns, 10)}."
      ))
    }
  }
  spark <- inherits(table, "tbl_spark")
  name <- grep("^sparklyr_tmp_", dbplyr::remote_name(table), value = TRUE, invert = TRUE)
  what <- if (length(name) > 0) paste("table", name) else "query"
  label <- paste("the", if (spark) "Spark" else "database", what)
  structure(
    c(list(table = table, label = label, columns = columns), given),
    class = c(if (spark) "detpick_spark" else "detpick_database", "detpick_query")
  )
}

#' The values of a column, in order, and how often each occurs
#' @param table A remote dplyr table.
#' @param by A string, the column.
#' @return A data frame of `value` and `size`.
#' @noRd
count_groups <- function(table, by) {
  values <- dplyr::select(table, dplyr::all_of(c(value = by)))
  counts <- dplyr::collect(dplyr::count(values, !!as.name("value"), name = "size"))
  sort_rows(new_frame(list(value = counts$value, size = as.double(counts$size))))
}

#' The number of rows of a remote dplyr table
#' @inheritParams count_groups
#' @noRd
count_rows <- function(table) as.double(dplyr::pull(dplyr::count(table)))

#' A table in the order of its values
#' @param table A data frame.
#' @param key `NULL`, or a string: a column that alone decides the order.
#' @noRd
sort_rows <- function(table, key = NULL) {
  values <- if (is.null(key)) new_frame(unname(as.list(table)), nrow(table)) else table[[key]]
  if (!is.null(key) && vctrs::vec_duplicate_any(values)) {
    refuse("{.arg key} must tell all rows apart, but column {.field {key}} repeats a value.")
  }
  if (is.data.frame(values)) names(values) <- seq_along(values)
  at <- integer(nrow(table))
  at[vctrs::vec_rank(values, ties = "sequential")] <- seq_along(at)
  new_frame(lapply(table, vctrs::vec_slice, at), length(at))
}

#' Which of some wanted rows each row of a table equals
#' @param x A data frame.
#' @param wanted A data frame with some of its columns.
#' @return An integer vector, the position of the first equal row or `NA`.
#' @noRd
match_rows <- function(x, wanted) {
  # Stacking gives both the same types.
  id <- vctrs::vec_group_id(stack_tables(list(wanted, x[names(wanted)])))
  match(id[-seq_len(nrow(wanted))], id[seq_len(nrow(wanted))])
}

#' The rows that equal some wanted ones, and no more copies than any of those has
#' @inheritParams match_rows
#' @param own Not used.
#' @noRd
matching_rows <- function(x, own, wanted) {
  x <- sort_rows(take_rows(x, which(!is.na(match_rows(x, wanted)))))
  take_rows(x, which(copy_numbers(match_rows(x, wanted)) <= max(vctrs::vec_count(wanted)$count)))
}

#' 1 for the first of each value, 2 for the second, and so on
#' @param values An integer vector.
#' @noRd
copy_numbers <- function(values) {
  vctrs::vec_rank(values, ties = "sequential") - vctrs::vec_rank(values, ties = "min") + 1L
}

#' Names as quoted identifiers, with commas between them
#' @param names A character vector.
#' @param connection A DBI connection.
#' @noRd
quote_names <- function(names, connection) {
  as.character(dbplyr::escape(dbplyr::ident(names), FALSE, ", ", con = connection))
}

#' Values as SQL constants, with commas between them
#' @param values A vector with no missing value.
#' @inheritParams quote_names
#' @noRd
sql_values <- function(values, connection) {
  if (rlang::is_bare_double(values) && all(is.finite(values))) {
    # The shortest text that gives the number back also equals it in a DECIMAL column.
    text <- sprintf("%.14e", values)
    return(toString(ifelse(as.double(text) == values, text, sprintf("%.16e", values))))
  }
  # SQLite keeps a date as its number of days, and would compare that with text.
  if (inherits(connection, "SQLiteConnection") && inherits(values, c("Date", "POSIXct"))) {
    return(sql_values(as.double(values), connection))
  }
  if (is.factor(values)) values <- as.character(values)
  as.character(dbplyr::escape(unname(values), FALSE, ", ", con = connection))
}

#' A remote table without most of the rows that equal none of some wanted ones
#' @inheritParams count_groups
#' @inheritParams match_rows
#' @noRd
narrow_table <- function(table, wanted) {
  plain <- function(column) {
    (is.character(column) || is.factor(column) || is.numeric(column)) && !anyNA(column) &&
      !any(is.infinite(column))
  }
  values <- lapply(Filter(plain, wanted), unique)
  connection <- dbplyr::remote_con(table)
  for (name in utils::head(names(values)[order(-lengths(values))], 2)) {
    listed <- sql_values(values[[name]], connection)
    condition <- paste0(quote_names(name, connection), " IN (", listed, ")")
    table <- dplyr::filter(table, !!dbplyr::sql(condition))
  }
  table
}

# nolint start: object_name_linter, object_length_linter.
#' @export
fetch_rows.detpick_query <- function(x, table, part, row, control) {
  used <- used_columns(x, x$columns) | x$columns %in% x$by
  if (all(used)) {
    return(table)
  }
  wanted <- table[used]
  first <- match_rows(wanted, wanted)
  x[c("by", "key", "fetch")] <- list(NULL, NULL, TRUE)
  search <- function(remote) {
    x <- open_shards(replace(x, "table", list(remote)), NULL)
    each <- rep(list(list()), length(x$parts))
    found <- map_shards(x, matching_rows, each, list(wanted = wanted), "Fetching rows", control)
    found <- stack_tables(found)
    if (NROW(found) > 0) {
      found <- sort_rows(found)
      equal <- match_rows(found, wanted)
      at <- match(paste(first, copy_numbers(first)), paste(equal, copy_numbers(equal)))
      if (!anyNA(at)) take_rows(found, at)
    }
  }
  # A database may read the text of a number as a neighbouring number.
  search(narrow_table(x$table, wanted)) %||% search(x$table) %||%
    refuse("The rows of {x$label} changed between two readings.", "detpick_shard_error")
}
# nolint end
