# Parquet files and Arrow datasets.

#' Make arrow obey the number of threads, and convert in one way, until a function returns
#' @param frame That function's environment.
#' @noRd
local_arrow <- function(frame = parent.frame()) {
  rlang::check_installed("arrow", "to read Parquet files and Arrow datasets.")
  threads <- current_control()$threads
  before <- options(
    arrow.int64_downcast = FALSE, arrow.use_altrep = FALSE, arrow.skip_nul = FALSE,
    arrow.use_threads = threads > 1
  )
  restore <- bquote({
    options(.(before))
    arrow::set_cpu_count(.(arrow::cpu_count()))
  })
  do.call(on.exit, list(restore, add = TRUE), envir = frame)
  arrow::set_cpu_count(threads)
}

#' An Arrow table as a data frame
#' @param table An Arrow table or record batch.
#' @noRd
arrow_frame <- function(table) new_frame(as.list(as.data.frame(table)), table$num_rows)

#' Cut a Parquet file between its row groups
#' @param part A list from `list_parts()`, for the whole file.
#' @inheritParams shards
#' @noRd
parquet_parts <- function(part, max_rows) {
  rlang::check_installed("arrow", "to read Parquet files.")
  counts <- tryCatch(
    {
      input <- arrow::ReadableFile$create(part$source)
      on.exit(input$close())
      file <- arrow::ParquetFileReader$create(input)
      c(as.double(file$num_rows), file$num_row_groups)
    },
    # Reading it will say what is wrong with it.
    error = function(cause) c(0, 1)
  )
  if (counts[[1]] <= max_rows || counts[[2]] == 1) {
    return(list(part))
  }
  groups <- seq_len(counts[[2]]) - 1L
  together <- max(1, floor(max_rows / (counts[[1]] / counts[[2]])))
  lapply(unname(split(groups, groups %/% together)), function(groups) {
    part$label <- paste0(part$label, ", from row group ", groups[[1]] + 1L)
    c(part, list(groups = groups))
  })
}

#' Read a Parquet file
#' @param groups `NULL`, or an integer vector of row groups, counted from zero.
#' @param rows `NULL`, or an integer vector of positions in them.
#' @inheritParams read_delimited
#' @noRd
read_parquet <- function(path, groups, choose, rows) {
  local_arrow()
  input <- arrow::ReadableFile$create(path)
  on.exit(input$close(), add = TRUE)
  file <- arrow::ParquetFileReader$create(input)
  schema <- file$GetSchema()
  names <- schema$names
  read <- choose(names)
  groups <- groups %||% (seq_len(file$num_row_groups) - 1L)
  if (length(groups) == 0) {
    return(arrow_frame(file$ReadTable()))
  }
  # The reader counts the leaves of nested columns.
  leaves <- function(field) {
    type <- field$type
    if (type$num_fields == 0) 1 else sum(vapply(type$fields(), leaves, 0))
  }
  flat <- file$num_columns == length(read)
  owner <- rep(seq_along(read), if (flat) 1 else vapply(schema$fields, leaves, 0))
  # Of a large part, only a few columns at a time are held in both Arrow's memory and R's.
  width <- max(8, 8e6 %/% (as.double(file$num_rows) * length(groups) / file$num_row_groups + 1))
  batches <- split(which(read), (seq_len(sum(read)) - 1) %/% width)
  tables <- lapply(unname(batches), function(at) {
    table <- file$ReadRowGroups(groups, which(owner %in% at) - 1L)
    arrow_frame(if (is.null(rows)) table else table$Take(rows - 1L))
  })
  with_blanks(new_frame(do.call(c, tables)), names, read)
}

#' The fields of [shards()] for an Arrow dataset, table or query
#' @param table That object.
#' @noRd
arrow_source <- function(table) {
  fields <- list(table = table, label = "the Arrow dataset", columns = names(table))
  structure(fields, class = "detpick_arrow")
}

#' A function that gives the parts of a dataset, in order, as Arrow tables
#' @inheritParams list_parts
#' @param read A logical vector, the columns to read.
#' @noRd
arrow_stream <- function(x, read) {
  scanner <- arrow::Scanner$create(x$table, x$columns[read], use_threads = FALSE)
  reader <- scanner$ToRecordBatchReader()
  held <- list()
  start <- 0
  end <- 0
  function(part) {
    # The last part takes all that is left, so that added rows are noticed.
    while (end < part$before + part$size || part$last) {
      batch <- reader$read_next_batch()
      if (is.null(batch)) break
      end <<- end + batch$num_rows
      held[[length(held) + 1]] <<- batch
      if (end <= part$before) {
        held <<- list()
        start <<- end
      }
    }
    surplus <- end - part$before - part$size
    if (any(surplus < 0, part$last & surplus > 0)) refuse_changed()
    table <- do.call(arrow::Table$create, c(held, list(schema = reader$schema)))
    rest <- table$Slice(part$before + part$size - start)
    table <- table$Slice(part$before - start, part$size)
    held <<- if (rest$num_rows > 0) arrow::as_record_batch_reader(rest)$batches() else list()
    start <<- part$before + part$size
    table
  }
}

# nolint start: object_name_linter, object_length_linter.
#' @export
list_parts.detpick_arrow <- function(x) {
  stream_parts(x, naming_source(x, arrow::Scanner$create(x$table)$CountRows()), x$label, shard = 1L)
}

#' @export
send_jobs.detpick_arrow <- function(x, jobs, pass) {
  rlang::local_options(!!!pass$options)
  local_arrow()
  read <- used_columns(x, x$columns)
  next_table <- naming_source(x, arrow_stream(x, read))
  job_results(run_jobs(jobs, pass, function(part) {
    table <- next_table(part)
    rows <- if (isTRUE(x$fetch)) part$own$rows
    with_blanks(arrow_frame(if (is.null(rows)) table else table$Take(rows - 1L)), x$columns, read)
  }))
}

#' @export
fetch_rows.detpick_arrow <- function(x, table, part, row, control) {
  used <- used_columns(x, x$columns)
  if (all(used)) {
    return(table)
  }
  x[c("settings", "fetch")] <- list(NULL, TRUE)
  whole <- stack_tables(read_rows(x, part, row, control))
  if (!all(vctrs::vec_equal(whole[used], table[used], na_equal = TRUE))) {
    refuse("The rows of {x$label} changed between two readings.", "detpick_shard_error")
  }
  whole
}
# nolint end
