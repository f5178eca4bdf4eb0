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
      result <<- DBI::dbSendQuery(connection, shard_query(x, part, x$columns[read]))
      shard <<- part$shard
      fetched <<- 0
    }
    while (fetched <= part$before) {
      # One row more than was counted shows that rows were added.
      table <- DBI::dbFetch(result, if (fetched < part$before) x$max_rows else part$size + part$last)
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
#' @param columns A character vector.
#' @noRd
shard_query <- function(x, part, columns) {
  table <- x$table
  if (!is.null(x$by)) {
    by <- as.name(x$by)
    value <- if (is.factor(part$value)) as.character(part$value) else part$value
    table <- dplyr::filter(table, !!if (is.na(value)) call("is.na", by) else call("==", by, value))
  }
  table <- dplyr::select(table, dplyr::all_of(columns))
  if (!isTRUE(x$fetch) && (part$before > 0 || !part$last)) {
    table <- dplyr::arrange(table, !!!rlang::syms(x$key %||% columns))
  }
  dbplyr::sql_render(table)
}
