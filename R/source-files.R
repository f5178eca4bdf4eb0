# Shards that a worker can read for itself: files, tables in a list, and whatever `read` gives.

#' The fields of [shards()] for these sources
#' @inheritParams shards
#' @noRd
file_source <- function(sources, read) {
  if (length(sources) == 0) {
    refuse(c("{.arg sources} is empty.", i = "If it comes from {.fn list.files}, check the path."))
  }
  if (length(dim(sources)) > 1 || !(is.list(sources) || is.atomic(sources))) {
    refuse(c(
      "{.arg sources} must be a vector or a list with one entry per shard, not
       {describe_value(sources)}.",
      i = if (is.data.frame(sources)) "To cut a data frame into shards, use {.fn split}."
    ))
  }
  if (!is.null(read) && !is.function(read)) {
    refuse("{.arg read} must be a function of one source, not {describe_value(read)}.")
  }
  sources <- as.list(sources)
  if (!is.null(read)) {
    return(list(sources = sources, read = read))
  }
  paths <- vapply(sources, rlang::is_string, NA)
  other <- which(!paths & lengths(lapply(sources, dim)) != 2)
  if (length(other) > 0) {
    refuse("Source {other[[1]]} is neither a path nor a table, so {.arg read} is needed.")
  }
  # A worker may have another working directory.
  sources[paths] <- normalizePath(as.character(unlist(sources[paths])), mustWork = FALSE)
  folders <- which(paths)[dir.exists(as.character(unlist(sources[paths])))]
  inside <- rep(list(""), length(sources))
  inside[folders] <- lapply(sources[folders], folder_files)
  sources <- rep(sources, lengths(inside))
  inside <- unlist(inside)
  found <- nzchar(inside)
  sources[found] <- file.path(unlist(sources[found]), inside[found])
  list(sources = sources, read = NULL, partitions = partition_columns(inside))
}

#' The format of files, by their names: "parquet", "rds", "text" or `NA`
#' @param paths A character vector.
#' @noRd
file_format <- function(paths) {
  formats <- c(
    parquet = "parquet", parq = "parquet", pq = "parquet", rds = "rds", csv = "text", tsv = "text",
    psv = "text", tab = "text", txt = "text"
  )
  unname(formats[sub(".*\\.", "", sub("\\.(gz|bz2|xz)$", "", tolower(paths)))])
}

#' The data files under a folder, relative to it
#' @param folder A string.
#' @noRd
folder_files <- function(folder) {
  files <- sort(list.files(folder, recursive = TRUE), method = "radix")
  # Spark and Hive write their bookkeeping under names that start with an underscore.
  files <- files[!grepl("(^|/)(_[^/=]*(/|$)|readme|licen[cs]e)", files, ignore.case = TRUE)]
  formats <- file_format(files)
  known <- !is.na(formats)
  if (length(unique(formats[known])) != 1) {
    refuse(c(
      if (any(known)) {
        "{.file {folder}} holds files of several formats, which may be copies of each other:
         {first_few(files[known][!duplicated(formats[known])])}."
      } else {
        "{.file {folder}} holds no file that is named as Parquet, RDS or delimited text."
      },
      i = "Give the files' paths, as from {.fn list.files} with {.code full.names = TRUE}."
    ))
  }
  if (!all(known)) notify("Left out of {.file {folder}}: {first_few(files[!known])}.")
  files[known]
}

#' The columns that folders such as `year=2024` stand for
#' @param paths A character vector.
#' @return A named list of vectors with one value for each path, or `NULL`.
#' @noRd
partition_columns <- function(paths) {
  folders <- strsplit(dirname(paths), "/", fixed = TRUE)
  names <- unique(sub("=.*", "", grep("^[^=]+=", unlist(folders), value = TRUE)))
  if (length(names) == 0) {
    return(NULL)
  }
  decode <- function(text) {
    text <- vapply(text, utils::URLdecode, "", USE.NAMES = FALSE)
    Encoding(text) <- "UTF-8"
    text
  }
  lapply(stats::setNames(names, decode(names)), function(name) {
    text <- vapply(folders, function(steps) steps[startsWith(steps, paste0(name, "="))][1], "")
    text <- sub("^[^=]+=", "", text)
    text[text %in% "__HIVE_DEFAULT_PARTITION__"] <- NA
    text[!is.na(text)] <- decode(text[!is.na(text)])
    value <- "^(-?(0|[1-9]\\d{0,14})(\\.\\d+)?|TRUE|FALSE|true|false)$"
    plain <- all(grepl(value, text) | is.na(text))
    if (plain) {
      return(utils::type.convert(text, as.is = TRUE))
    }
    if (any(grepl("^\\d{4}-", text))) rlang::check_installed("data.table", "to read dates.")
    typed_text(text, FALSE)
  })
}

#' What to call each source in a message, such as "shard 2 (may.csv)"
#' @param x A [shards()] list.
#' @noRd
file_labels <- function(x) {
  names <- rlang::names2(x$sources)
  plain <- !nzchar(names) & vapply(x$sources, function(source) {
    is.atomic(source) && length(source) == 1
  }, NA)
  names[plain] <- vapply(x$sources[plain], as.character, "")
  named <- nzchar(names) & names != seq_along(names)
  paste0("shard ", seq_along(names), ifelse(named, paste0(" (", names, ")"), ""))
}

# nolint start: object_name_linter, object_length_linter.
#' @export
list_parts.detpick_shards <- function(x) {
  parts <- unlist(recursive = FALSE, unname(Map(function(source, shard, label) {
    part <- list(label = label, shard = shard, source = source)
    if (!is.null(x$read) || !rlang::is_string(source)) {
      return(list(part))
    }
    part$format <- if (is.na(file_format(source))) "text" else file_format(source)
    part$stamp <- file_stamp(source)
    part$partition <- lapply(x$partitions, `[`, shard)
    if (part$format == "parquet") parquet_parts(part, x$max_rows %||% Inf) else list(part)
  }, x$sources, seq_along(x$sources), file_labels(x))))
  if (has_text_files(parts)) rlang::check_installed("data.table", "to read text files.")
  parts
}

#' @export
send_jobs.detpick_shards <- function(x, jobs, pass) {
  reader <- list(
    read = x$read, text = x$text, layouts = x$layouts, settings = x$settings,
    fetch = isTRUE(x$fetch)
  )
  on_workers(jobs, pass, reader)
}

#' @export
fetch_rows.detpick_shards <- function(x, table, part, row, control) {
  # Columns that come from the folders' names are filled in every pass.
  unread <- !used_columns(x, column_names(table)) & vapply(table, anyNA, NA)
  pruned <- vapply(x$parts, function(part) isTRUE(part$format != "rds"), NA)
  if (!any(unread) || !any(pruned[part])) {
    return(table)
  }
  x$fetch <- TRUE
  tables <- read_rows(x, part, row, control)
  retyped <- with_text_columns(x, tables)
  rest <- stack_tables(if (is.null(retyped)) tables else read_rows(retyped, part, row, control))
  table[unread] <- rest[match(make.unique(names(table)), make.unique(names(rest)))[unread]]
  table
}
# nolint end

#' Are some of these parts delimited files?
#' @param parts A list from `list_parts()`.
#' @noRd
has_text_files <- function(parts) "text" %in% unlist(lapply(parts, `[[`, "format"))

#' What changes when a file is written
#' @param path A string.
#' @noRd
file_stamp <- function(path) {
  as.double(.subset(file.info(path, extra_cols = FALSE), c("size", "mtime")))
}

#' Read one part
#' @param part A list from `list_parts()`. When rows are fetched, `own$rows` are their positions.
#' @param reader A list: the user's `read`; `text` and `layouts`, as for `read_delimited()`; the
#'   call's `settings`; and the flag `fetch`, to read the columns that they do not use.
#' @return A data frame or a matrix, which may have no rows.
#' @noRd
read_part <- function(part, reader) {
  rows <- if (reader$fetch) part$own$rows
  choose <- function(names) {
    all <- union(names, names(part$partition))
    read <- xor(names %in% all[used_columns(reader, all)], reader$fetch)
    # Something must be read, to count the rows.
    read | seq_along(read) == 1 & !any(read)
  }
  x <- switch(part$format %||% "own",
    own = if (is.null(reader$read)) part$source else reader$read(part$source),
    rds = readRDS(check_file(part$source)),
    text = read_delimited(check_file(part$source), reader$text, choose, reader$layouts),
    parquet = read_parquet(check_file(part$source), part$groups, choose, rows)
  )
  # The other passes compare what they read, but this one reads other columns.
  if (reader$fetch) check_unchanged(part)
  x <- if (identical(nrow(x), 0L)) slice_table(x, integer()) else as_table(x, "read(source)")
  if (reader$fetch && !identical(part$format, "parquet")) x <- slice_table(x, rows)
  with_partition(x, part$partition)
}

#' Refuse a file that has been written since the call began
#' @inheritParams read_part
#' @noRd
check_unchanged <- function(part) {
  if (!is.null(part$stamp) && !identical(part$stamp, file_stamp(part$source))) refuse_changed()
}

#' A file's table with the columns that its folders stand for
#' @param x A data frame or a matrix.
#' @param partition A named list of single values.
#' @noRd
with_partition <- function(x, partition) {
  for (name in if (is.data.frame(x) && ncol(x) > 0) setdiff(names(partition), names(x))) {
    x[[name]] <- rep(partition[[name]], nrow(x))
  }
  x
}

#' Refuse a path that is not a file's, and return it otherwise
#' @param path A string.
#' @noRd
check_file <- function(path) if (file.exists(path)) path else refuse("The file does not exist.")
