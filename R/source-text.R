# Delimited text files. Every setting of fread() is explicit, and whatever its versions convert in
# different ways is read as text first.

#' Read a delimited text file
#' @param path A string.
#' @param text A character vector of columns that are text in other files, and so in this one.
#' @param choose A function of the columns' names, which says with a logical vector which to read.
#' @param layouts An environment, which keeps the files' layouts for a call's later passes.
#' @return A data frame, in which the other columns are blank.
#' @noRd
read_delimited <- function(path, text, choose, layouts) {
  version <- rlang::hash(list(path, file_stamp(path)))
  if (grepl("\\.(gz|bz2|xz)$", path, ignore.case = TRUE)) {
    plain <- tempfile()
    on.exit(unlink(plain))
    path <- without_warnings(decompress(path, plain))
  }
  layout <- layouts[[version]] %||% text_layout(path)
  layouts[[version]] <- layout
  unnamed <- !nzchar(layout$names)
  names <- replace(layout$names, unnamed, paste0("V", which(unnamed)))
  read <- choose(names) | unnamed
  x <- with_blanks(read_cells(path, layout, which(read), text), names, read)
  blank <- blank_rows(x[read])
  if (length(blank) > 0 && !all(read)) {
    blank <- intersect(blank, blank_rows(read_cells(path, layout, which(!read), NULL)))
  }
  # A separator at the end of each line makes a column with no name and no values.
  empty <- unnamed & (nrow(x) > 0 | seq_along(unnamed) > 1)
  empty[empty] <- vapply(x[empty], function(column) all(is.na(column)), NA)
  if (any(unnamed[max(0, which(!empty))]) && sum(!empty) > 1) {
    refuse(c(
      "The first line does not name every column. It may be a title above the header.",
      i = "Remove it, or give {.code read = function(path) read.csv(path, skip = 1)}."
    ))
  }
  x <- new_frame(.subset(x, !empty), nrow(x))
  if (length(blank) > 0) new_frame(lapply(x, `[`, -blank)) else x
}

#' The rows with no value at all. Spreadsheets save them as bare separators.
#' @param x A data frame.
#' @noRd
blank_rows <- function(x) {
  blank <- seq_len(nrow(x))
  for (column in x) {
    if (!anyNA(column)) {
      return(NULL)
    }
    blank <- blank[is.na(column[blank])]
  }
  blank
}

#' Copy a compressed file to a plain one, and return the latter's path
#' @param from,to Strings.
#' @noRd
decompress <- function(from, to) {
  input <- gzfile(from, "rb")
  on.exit(close(input))
  output <- file(to, "wb")
  on.exit(close(output), add = TRUE)
  while (length(bytes <- readBin(input, raw(), 2^24)) > 0) writeBin(bytes, output)
  to
}

#' Evaluate some reading, and refuse the file if that gave a warning
#' @param code An expression.
#' @noRd
without_warnings <- function(code) {
  # Leaving fread() from inside a warning would spoil its next call.
  warnings <- character()
  value <- withCallingHandlers(code, warning = function(cause) {
    warnings <<- c(warnings, conditionMessage(cause))
    invokeRestart("muffleWarning")
  })
  if (length(warnings) > 0) refuse(c("The file cannot be read in full.", x = "{warnings[[1]]}"))
  value
}

#' [data.table::fread()], with nothing left to its defaults or to options
#' @param ... Its arguments for the input, and for which cells to read.
#' @param sep A string, the separator.
#' @param zeros A flag: are numbers with leading zeros text?
#' @noRd
fread_exactly <- function(..., sep, zeros = TRUE) {
  before <- options(datatable.logicalYN = FALSE, datatable.old.fread.datetime.character = FALSE)
  on.exit(options(before))
  without_warnings(data.table::fread(
    ...,
    sep = sep, dec = ".", quote = "\"", header = FALSE, na.strings = c("NA", ""), fill = FALSE,
    blank.lines.skip = TRUE, strip.white = TRUE, keepLeadingZeros = zeros, logical01 = FALSE,
    integer64 = "double", tz = "UTC", encoding = "UTF-8", data.table = FALSE, verbose = FALSE,
    showProgress = FALSE, nThread = current_control()$threads
  ))
}

#' Where a file's header is, and what it says
#'
#' Left to itself, fread() skips in silence to the longest run of lines with equally many fields.
#' @param path A string.
#' @return A list: `sep`; the columns' `names`; `skip`, the lines before the first row; and the flag
#'   `filled`, that there is such a row.
#' @noRd
text_layout <- function(path) {
  # fread() judges the first 100 rows.
  lines <- readLines(path, 128, warn = FALSE, encoding = "UTF-8")
  if (!all(validUTF8(lines))) refuse_encoding("The start of the file")
  start <- sub("^\ufeff?(sep=.(?=\n))?", "", paste(lines, collapse = "\n"), perl = TRUE)
  quoted <- "(?<![^\n\t;,| ])\"(?:[^\"]++|\"\")*+(\"|$)"
  records <- strsplit(gsub(quoted, "q", start, perl = TRUE), "\n", fixed = TRUE)[[1]]
  if (length(lines) == 128 && length(records) > 1) records <- records[-length(records)]
  at <- grep("[^\t;,| ]", records)
  if (length(at) == 0) {
    return(list(names = character(), filled = FALSE))
  }
  # Lines with no separator above one with separators and words are a title.
  header <- c(grep("[\t;,|]", records[at]), 1)[[1]]
  at <- at[seq(if (grepl("[[:alpha:]]", records[at[[header]]])) header else 1, length(at))]
  count <- function(sep) {
    nchar(records[at], "bytes") - nchar(gsub(sep, "", records[at], fixed = TRUE), "bytes") + 1
  }
  # The one that a name is least likely to hold comes first.
  sep <- Find(function(sep) grepl(sep, records[[at[[1]]]], fixed = TRUE), c("\t", ";", ",", "|"))
  if (is.null(sep)) {
    records <- gsub(" +", " ", trimws(records))
    sep <- if (all(count(" ") == count(" ")[[1]]) && count(" ")[[1]] > 1) " " else ","
  }
  skip <- at[[1]] - 1
  names <- unlist(fread_exactly(
    file = path, sep = sep, skip = skip, nrows = 1, colClasses = "character"
  ), use.names = FALSE)
  names <- unquote(ifelse(is.na(names), "", names))
  fields <- count(sep)[-1]
  width <- if (length(fields) > 0) which.max(tabulate(fields)) else length(names)
  odd <- which(fields != width | width < max(0, which(nzchar(names))))
  if (length(odd) > 0) {
    refuse(c(
      "Row {odd[[1]]} has {fields[[odd[[1]]]]} field{?s}, but the header has {length(names)}.",
      x = "It starts with {.val {substr(records[[at[[odd[[1]] + 1]]]], 1, 30)}}."
    ))
  }
  list(
    sep = sep, names = c(names, character(width))[seq_len(width)], filled = length(fields) > 0,
    skip = skip + 1 + sum(nchar(gsub("[^\n]", "", names)))
  )
}

#' Some columns of a file, each of the type that keeps what it holds
#' @inheritParams read_delimited
#' @param layout A list from `text_layout()`.
#' @param at An integer vector of the columns' positions, in order.
#' @noRd
read_cells <- function(path, layout, at, text) {
  names <- layout$names[at]
  if (!layout$filled) {
    return(new_frame(rlang::rep_named(names, list(logical())), 0L))
  }
  read <- function(at, ...) {
    fread_exactly(file = path, sep = layout$sep, skip = layout$skip, select = at, ...)
  }
  x <- as.list(read(at))
  # The id 1E3 looks like a whole number, and 1-2-3 like a date.
  doubtful <- vapply(x, function(column) is.object(column) || is_whole(column), NA) |
    names %in% text & !vapply(x, is.character, NA)
  if (any(doubtful)) x[doubtful] <- read(at[doubtful], colClasses = "character")
  for (j in which(vapply(x, is.character, NA))) {
    if (!all(validUTF8(x[[j]]))) refuse_encoding(paste("Column", names[[j]]))
    x[[j]] <- if (names[[j]] %in% text) unquote(x[[j]]) else typed_text(x[[j]], doubtful[[j]])
  }
  new_frame(stats::setNames(x, names))
}

#' Is this a column of doubles with no fraction?
#' @param column A vector.
#' @noRd
is_whole <- function(column) {
  whole <- function(values) all(values == trunc(values), na.rm = TRUE)
  is.double(column) && whole(column[1:20]) && whole(column)
}

#' Text as dates, times or numbers, where that loses nothing
#' @param text A character vector.
#' @param numbers A flag: might they be numbers?
#' @noRd
typed_text <- function(text, numbers) {
  iso <- "^\\d{4}-\\d\\d-\\d\\d([ T]\\d\\d:\\d\\d:\\d\\d(\\.\\d+)?(Z|[-+]\\d\\d(:?\\d\\d)?)?)?$"
  if (!numbers && !all(grepl(iso, stats::na.omit(utils::head(text, 20))))) {
    return(unquote(text))
  }
  distinct <- unique(text[!is.na(text)])
  values <- if (all(length(distinct) > 0, grepl(iso, distinct, perl = TRUE))) {
    fread_exactly(text = c(distinct, ""), sep = ",", zeros = FALSE)[[1]]
  } else if (numbers) {
    exact_numbers(distinct)
  }
  if (is.null(values) || anyNA(values)) {
    return(unquote(text))
  }
  if (inherits(values, "Date")) values <- .Date(as.double(values))
  values[match(text, distinct)]
}

#' Text as numbers, or `NULL` if some of it is written as an id is, or has too many digits
#' @inheritParams typed_text
#' @noRd
exact_numbers <- function(text) {
  values <- suppressWarnings(as.numeric(text))
  ids <- grepl("^(\\+|0\\d|\\d+[dDeE]\\d+$)", text, perl = TRUE)
  rounded <- grepl("^-?\\d+$", text[which(abs(values) >= 2^53)])
  if (!any(ids, rounded)) values
}

#' Undo the doubling of quotes, which fread() leaves in
#' @param text A character vector.
#' @noRd
unquote <- function(text) {
  at <- grep("\"\"", text, fixed = TRUE)
  if (length(at) > 0 && fread_exactly(text = "\"a\"\"b\"\n", sep = ",")[[1]] != "a\"b") {
    text[at] <- gsub("\"\"", "\"", text[at], fixed = TRUE)
  }
  text
}

#' Refuse text in another encoding, whose levels would not match those of other shards
#' @param what A string, the part of the file.
#' @noRd
refuse_encoding <- function(what) {
  refuse(c(
    "{what} is not UTF-8 text.",
    i = "Save it as UTF-8, or give
         {.code read = function(path) read.csv(path, encoding = \"latin1\")}."
  ))
}
