#' Data where it lives
#'
#' Describes a table that is too large to load: files, an Arrow dataset, a database table, a Spark
#' data frame, or anything that a function can read in pieces. Nothing is read yet. Give the result
#' as `x` to [pick_design()], [design_weights()], [score_design()], [pick_diverse()],
#' [pick_sample()] or [coreset()].
#'
#' @section Sources:
#' | `sources` | Read by | `.shard` | `.row` |
#' |---|---|---|---|
#' | A folder or paths: Parquet, RDS, text | your [future::plan()] | the file | the row in it |
#' | Anything else, with `read` | the same | the source | the row in it |
#' | An Arrow dataset, table or query | this process | 1 | the row in it |
#' | A dplyr table on a DBI connection | this process | the rank of `by` | the rank of `key` |
#' | A sparklyr data frame | Spark's executors | the rank of `by` | no meaning |
#'
#' Workers and executors need detpick installed, and hold one shard at a time. Results do not depend
#' on their number. Only the columns that a call uses are read, except from RDS files and through
#' `read`. The other columns are then fetched for the chosen rows.
#'
#' A folder is searched with its sub-folders, and those named like `year=2024` add a column. A
#' delimited file is UTF-8 text with a header and decimal points, and may end in `.gz`, `.bz2` or
#' `.xz`. Blank rows are skipped, empty cells are missing, and ids such as `007` stay text.
#'
#' @section What is computed:
#' The model is the one that the whole table would give. Shards may be sorted, lack levels, order
#' their columns differently or be empty. Terms such as `rank(x)` are refused.
#'
#' A design usually takes two readings. The first fixes the model and keeps each shard's rows of
#' highest leverage. The second collects every row that could improve on the best weights for those,
#' so the efficiency holds against all the rows. More readings follow if it does not yet, and with
#' `keep`, criterion G or hardly more runs than parameters. Terms that learn from the data, other
#' than `poly()`, gather their columns in this process, unless you write their constants out.
#'
#' Blocks, budgets, groups, crossing quotas, potential terms, nonlinear models, draws of
#' coefficients, proofs and the randomized methods are refused.
#'
#' [pick_diverse()] starts from the union of the shards' coresets, and then asks them up to six
#' times for their best swaps. Above 20,000 rows, its default bandwidth comes from a sample of that
#' size.
#'
#' `rows` and `keep`, and vectors given to `quality` or [quota()], refer to the table that stacking
#' the shards would give. A shard that cannot be read, has other columns, changes between readings
#' or takes its worker down stops the call with an error that names it.
#'
#' @param sources One of the sources below. Paths and sources for `read` are a vector or a list with
#'   one entry per shard, and a list may hold tables.
#' @param read A function of one source that returns a data frame or a numeric matrix, with the same
#'   rows in the same order every time.
#' @param ... Not used.
#' @param by For a database or Spark, a string: the column whose values are the shards. A database
#'   then gets one query for each value, which matters for drivers that hold a query's whole result
#'   in memory. On Spark the rows of one value must fit in an executor.
#' @param key For a database or Spark, a string: a column that tells all rows apart. Their rows have
#'   no order of their own, so `keep` needs one.
#' @param max_rows A whole number: about the most rows to hold at once of a Parquet file, an Arrow
#'   dataset, a query or a Spark data frame. A Parquet row group is never split.
#' @return A list of class `detpick_shards`.
#' @seealso `vignette("data-in-pieces")`
#' @examplesIf rlang::is_installed("data.table")
#' folder <- tempfile()
#' dir.create(folder)
#' for (part in split(iris, iris$Species)) {
#'   write.csv(part, file.path(folder, paste0(part$Species[[1]], ".csv")), row.names = FALSE)
#' }
#' flowers <- shards(folder)
#' flowers
#' pick_design(flowers, 9, ~ Species + Petal.Length + Sepal.Width)
#' unlink(folder, recursive = TRUE)
#' @export
shards <- function(sources, read = NULL, ..., by = NULL, key = NULL, max_rows = 250000) {
  check_no_dots(...)
  if (missing(sources)) sources <- NULL
  max_rows <- check_count(max_rows)
  query <- inherits(sources, "tbl_sql")
  arrow <- inherits(sources, c("Dataset", "ArrowTabular", "arrow_dplyr_query"))
  if (!query && length(c(by, key)) > 0) {
    refuse("{.arg by} and {.arg key} apply only to a database table or a Spark data frame.")
  }
  if ((query || arrow) && !is.null(read)) {
    refuse("{.arg read} does not apply to {describe_value(sources)}, which has its own reader.")
  }
  x <- if (query) {
    query_source(sources, by, key)
  } else if (arrow) {
    arrow_source(sources)
  } else {
    file_source(sources, read)
  }
  new_result(c(unclass(x), max_rows = max_rows), c(oldClass(x), "detpick_shards"))
}

#' @export
print.detpick_shards <- function(x, ...) {
  if (is.null(x$sources)) {
    print_fields(paste("Data in", x$label), c(
      Columns = first_few(x$columns, 8), By = x$by, Key = x$key
    ))
  } else {
    print_fields(paste("Data in", counted(length(x$sources), "shard")), c(
      Sources = first_few(file_labels(x), 3),
      Reader = if (is.null(x$read)) "the default" else "your own function"
    ))
  }
  invisible(x)
}

# A kind of source has three methods. The default ones, for files, are in source-files.R.

#' Cut a source into parts that fit in memory, at the start of a call
#' @param x A [shards()] list, with the call's `settings`.
#' @return A list of lists, each with a `label` for messages, the number of the `shard` that it is
#'   part of, and whatever the source needs to read it.
#' @noRd
list_parts <- function(x) UseMethod("list_parts")

#' Call `run_jobs()` wherever a source's parts can be read
#' @inheritParams list_parts
#' @inheritParams run_jobs
#' @return A list with one result for each job.
#' @noRd
send_jobs <- function(x, jobs, pass) UseMethod("send_jobs")

#' Some rows with all their columns
#' @param x A list from `open_shards()`.
#' @param table A data frame of distinct rows, in which the columns that were not read are blank.
#' @param part,row Integer vectors: where those rows are, in order.
#' @param control A [pick_control()] list.
#' @noRd
fetch_rows <- function(x, table, part, row, control) UseMethod("fetch_rows")

#' A source with its `parts` and their `labels`, ready for the passes of one call
#' @param x A [shards()] list.
#' @param settings A list from `portable_settings()`, or `NULL` to read every column.
#' @noRd
open_shards <- function(x, settings) {
  x["settings"] <- list(settings)
  x$layouts <- new.env(parent = emptyenv())
  x$parts <- list_parts(x)
  x$labels <- vapply(x$parts, `[[`, "", "label")
  x
}

#' Which columns a call uses
#' @param x A list with the call's `settings`, and perhaps a `key`.
#' @param names A character vector, all the columns.
#' @return A logical vector.
#' @noRd
used_columns <- function(x, names) {
  settings <- x$settings
  variables <- if (!is.null(settings$model)) model_variables(settings$model, names)
  length(variables) == 0 |
    names %in% c(variables, all.vars(settings$quality), grouping_columns(settings$quotas), x$key)
}

#' The columns that a formula uses, or `NULL` if it is faulty, which later code reports
#' @param model A formula.
#' @inheritParams used_columns
#' @noRd
model_variables <- function(model, names) {
  # Reading a formula can take longer than reading a small file, so a pass keeps the last answer.
  if (!identical(running$columns$asked, list(model, names))) {
    blank <- new_frame(rlang::rep_named(names, list(logical())), 0L)
    found <- tryCatch(read_model(model, blank)$variables, detpick_error = function(cause) NULL)
    if (is.null(running$columns)) {
      return(found)
    }
    running$columns <- list(asked = list(model, names), found = found)
  }
  running$columns$found
}

#' A table with blank columns in place of those that were not read
#' @param table A data frame.
#' @param names A character vector, all the columns.
#' @param read A logical vector, which of them `table` has.
#' @noRd
with_blanks <- function(table, names, read) {
  columns <- rep(list(if (!all(read)) rep(NA, nrow(table))), length(names))
  columns[read] <- as.list(table)
  new_frame(stats::setNames(columns, names), nrow(table))
}

#' Evaluate a request to a source with a `label`, and name the source if it fails
#' @inheritParams open_shards
#' @param code An expression.
#' @noRd
naming_source <- function(x, code) {
  tryCatch(code, error = function(cause) {
    if (inherits(cause, "detpick_error")) stop(cause)
    parent <- simpleError(conditionMessage(cause))
    refuse("Cannot use {x$label}.", "detpick_shard_error", parent = parent)
  })
}

#' The parts of a shard that is read as a stream
#' @param size A count of its rows.
#' @param label A string.
#' @param ... Other fields for each part.
#' @inheritParams open_shards
#' @noRd
stream_parts <- function(x, size, label, ...) {
  before <- (seq_len(max(1, ceiling(size / x$max_rows))) - 1) * x$max_rows
  if (length(before) > 1) label <- paste0(label, ", from row ", format_count(before + 1))
  unname(Map(function(before, label) {
    rows <- min(x$max_rows, size - before)
    list(label = label, before = before, size = rows, last = before + rows == size, ...)
  }, before, label))
}
