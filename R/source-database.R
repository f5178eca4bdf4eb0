# A dplyr table on a DBI connection. A connection cannot travel, so this process reads it.

# nolint start: object_name_linter, object_length_linter.
#' @export
list_parts.detpick_database <- function(x) {
  if (is.null(x$by)) {
    return(stream_parts(x, naming_source(x, count_rows(x$table)), x$label, shard = 1L))
  }
  groups <- naming_source(x, count_groups(x$table, x$by))
  labels <- paste0(x$label, ", where ", x$by, " is ", as.character(groups$value))
  unlist(recursive = FALSE, lapply(seq_len(nrow(groups)), function(i) {
    stream_parts(x, groups$size[[i]], labels[[i]], shard = i, value = groups$value[i])
  }))
}

#' @export
send_jobs.detpick_database <- function(x, jobs, pass) {
  read <- used_columns(x, x$columns) | x$columns %in% x$by
  connection <- dbplyr::remote_con(x$table)
  columns <- x$columns[read]
  # dbplyr takes longer to write a query than a database takes for a small one, so it writes one.
  selected <- naming_source(x, dbplyr::sql_render(dplyr::select(x$table, dplyr::all_of(columns))))
  order <- naming_source(x, quote_names(x$key %||% columns, connection))
  result <- NULL
  shard <- 0L
  fetched <- 0
  clear <- function() {
    if (!is.null(result)) try(DBI::dbClearResult(result), silent = TRUE)
    result <<- NULL
  }
  on.exit(clear())
  job_results(run_jobs(jobs, pass, function(part) {
    if (part$shard != shard) {
      clear()
      result <<- DBI::dbSendQuery(connection, shard_query(x, part, selected, order))
      shard <<- part$shard
      fetched <<- 0
    }
    while (fetched <= part$before) {
      # One row more than was counted shows that rows were added.
      rows <- if (fetched < part$before) x$max_rows else part$size + part$last
      table <- DBI::dbFetch(result, rows)
      fetched <<- fetched + x$max_rows
    }
    if (nrow(table) != part$size) refuse_changed()
    with_blanks(if (isTRUE(x$fetch)) table else sort_rows(table, x$key), x$columns, read)
  }))
}
# nolint end

#' The SQL for one shard. It is sorted if it takes several parts, so that each has the same rows
#' every time.
#' @inheritParams list_parts
#' @param part A list from `list_parts()`.
#' @param selected,order Strings of SQL: the query for the columns in use, and those to sort by.
#' @noRd
shard_query <- function(x, part, selected, order) {
  connection <- dbplyr::remote_con(x$table)
  value <- part$value
  clauses <- c(
    if (!is.null(x$by)) {
      test <- if (is.na(value)) "IS NULL" else paste("=", sql_values(value, connection))
      paste("WHERE", quote_names(x$by, connection), test)
    },
    if (!isTRUE(x$fetch) && (part$before > 0 || !part$last)) paste("ORDER BY", order)
  )
  around <- c("SELECT * FROM (", selected, ") shard", clauses)
  paste(if (is.null(clauses)) selected else around, collapse = "\n")
}
