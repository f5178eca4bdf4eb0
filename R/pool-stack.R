# Tables from different pieces of one data set, made into one.

#' Refuse pieces whose columns differ from those of most pieces
#' @param tables A list of data frames or matrices. `NULL` and tables with no columns are skipped.
#' @param typed A character vector of the columns that must also hold one kind of value.
#' @param labels A character vector: what to call each piece.
#' @noRd
check_same_columns <- function(tables, typed, labels) {
  at <- which(lengths(lapply(tables, dim)) > 0 & vapply(tables, NCOL, 0L) > 0)
  columns <- lapply(tables[at], column_names)
  pair <- odd_one_out(vapply(columns, function(names) rlang::hash(sort(enc2utf8(names))), ""))
  if (!is.null(pair)) refuse_other_columns(columns[pair], labels[at[pair]])
  filled <- at[vapply(tables[at], nrow, 0L) > 0]
  forms <- ifelse(vapply(tables[filled], is.matrix, NA), "a matrix", "a data frame")
  pair <- odd_one_out(forms)
  if (!is.null(pair)) {
    refuse(
      "The pieces differ: {paste(labels[filled[pair]], 'is', forms[pair], collapse = ', but ')}.",
      "detpick_mismatch"
    )
  }
  for (name in if (all(forms == "a data frame")) typed) {
    check_same_kind(lapply(tables[filled], .subset2, name), name, labels[filled])
  }
}

#' The first position whose value is not the commonest, and the first whose value is
#' @param values A character vector. `NA` agrees with everything.
#' @return An integer vector of length two, or `NULL` if all agree.
#' @noRd
odd_one_out <- function(values) {
  first <- match(values, values, incomparables = NA)
  usual <- which.max(tabulate(first))
  odd <- which(first != usual)
  if (length(odd) > 0) c(odd[[1]], usual)
}

#' Say how the columns of one piece differ from another's
#' @param columns A list of two character vectors.
#' @param who A character vector of two labels.
#' @noRd
refuse_other_columns <- function(columns, who) {
  lacks <- setdiff(columns[[2]], columns[[1]])
  adds <- setdiff(columns[[1]], columns[[2]])
  refuse(c(
    "The columns of {who[[1]]} differ from those of {who[[2]]}.",
    x = if (length(lacks) > 0) "It lacks {.field {first_few(lacks)}}.",
    x = if (length(adds) > 0) "It also has {.field {first_few(adds)}}.",
    x = if (length(c(lacks, adds)) == 0) "One of them repeats a column's name.",
    i = if (length(lacks) == length(columns[[2]])) {
      "In a file, check the separator, and that the first line is the header and not a title."
    }
  ), "detpick_mismatch")
}

#' Refuse a column that is numbers in one piece and text in another
#' @param parts A list of vectors, that column of each piece.
#' @param name A string, the column's name.
#' @inheritParams check_same_columns
#' @noRd
check_same_kind <- function(parts, name, labels) {
  kinds <- vapply(parts, column_kind, "")
  pair <- odd_one_out(kinds)
  if (is.null(pair)) {
    return(invisible())
  }
  text <- as.character(unlist(lapply(parts[pair][kinds[pair] == "text"], as.character)))
  words <- unique(text[is.na(suppressWarnings(as.numeric(text)))])
  refuse(c(
    "Column {.field {name}} holds {kinds[[pair[[1]]]]} in {labels[[pair[[1]]]]}, but
     {kinds[[pair[[2]]]]} in {labels[[pair[[2]]]]}.",
    x = if (length(words) > 0) "The text includes {.val {utils::head(words, 3)}}.",
    i = "Correct the data, or fix the column's type when it is read, as {.arg colClasses} does."
  ), "detpick_mismatch")
}

#' What a column holds, in words, or `NA` for a blank column, whose type is unknown
#' @param column A vector or a matrix.
#' @noRd
column_kind <- function(column) {
  if (!is.null(dim(column))) {
    return(paste("a table with", counted(ncol(column), "column")))
  }
  if (is.logical(column)) {
    return(if (all(is.na(column))) NA_character_ else "logical values")
  }
  if (is_categorical(column)) {
    return("text")
  }
  numbers <- is.numeric(column) || inherits(column, "integer64")
  if (numbers) "numbers" else paste(utils::tail(class(column), 1), "values")
}

#' One table from several that have the same columns, in the first one's order
#' @param tables A list of data frames, or of matrices.
#' @noRd
stack_tables <- function(tables) {
  tables <- Filter(Negate(is.null), tables)
  filled <- vapply(tables, nrow, 0L) > 0
  if (sum(filled) <= 1) {
    return(if (length(tables) > 0) tables[[which.max(filled)]])
  }
  tables <- tables[filled]
  first <- column_names(tables[[1]])
  at <- lapply(tables, function(table) match(make.unique(first), make.unique(column_names(table))))
  if (is.matrix(tables[[1]])) {
    return(do.call(rbind, unname(Map(function(table, j) table[, j, drop = FALSE], tables, at))))
  }
  labels <- lapply(tables, attr, "row.names")
  named <- any(vapply(tables, .row_names_info, 0L) > 0)
  tables <- unname(Map(.subset, tables, at))
  columns <- lapply(seq_along(first), function(j) stack_column(lapply(tables, .subset2, j)))
  names(columns) <- names(tables[[1]])
  new_frame(columns, row_names = if (named) unlist(labels, use.names = FALSE))
}

#' The type that each of some columns has once the tables are stacked, where they differ in it
#' @inheritParams check_same_columns
#' @return A named list of vectors of length zero.
#' @noRd
column_types <- function(tables, typed) {
  tables <- Filter(function(table) is.data.frame(table) && nrow(table) > 0, tables)
  Filter(Negate(is.null), lapply(stats::setNames(nm = as.character(typed)), function(name) {
    parts <- lapply(tables, .subset2, name)
    types <- unique(lapply(parts, function(part) list(class(part), attr(part, "units"))))
    if (length(types) > 1 && !any(vapply(parts, is.factor, NA))) {
      vctrs::vec_slice(stack_column(parts), 0)
    }
  }))
}

#' A part of a column, in the type of the whole
#' @param part,type Vectors.
#' @noRd
as_type <- function(part, type) {
  if (is.na(column_kind(part))) {
    return(vctrs::vec_init(type, length(part)))
  }
  if (inherits(type, "difftime")) units(part) <- units(type)
  if (inherits(type, "integer64")) bit64::as.integer64(part) else vctrs::vec_cast(part, type)
}

#' One column from its parts. Parts that share no type become text.
#' @param parts A list of vectors or matrices.
#' @noRd
stack_column <- function(parts) {
  parts <- unname(parts)
  if (all(vapply(parts, function(part) is.double(part) && is.null(attributes(part)), NA))) {
    return(unlist(parts))
  }
  kinds <- vapply(parts, column_kind, "")
  first <- parts[[which.max(!is.na(kinds))]]
  if (length(unique(stats::na.omit(kinds))) <= 1 && !identical(column_kind(first), "text")) {
    return(stack_typed(parts, first))
  }
  text <- unlist(lapply(parts, as.character))
  if (!is.factor(first)) {
    return(text)
  }
  levels <- stack_levels(lapply(parts, function(part) levels(as.factor(part))))
  stacked <- factor(text, levels, exclude = NULL, ordered = is.ordered(first))
  if (identical(levels, levels(first))) attr(stacked, "contrasts") <- attr(first, "contrasts")
  stacked
}

#' Parts that hold one kind of value, in the first one's units and with no digit lost
#' @inheritParams stack_column
#' @param first The first part that is not blank.
#' @noRd
stack_typed <- function(parts, first) {
  long <- vapply(parts, inherits, NA, "integer64")
  if (any(long)) {
    rlang::check_installed("bit64", "for 64-bit integers.")
    whole <- all(vapply(parts[!long], function(part) is_whole(as.double(part)), NA))
    parts <- lapply(parts, if (whole) bit64::as.integer64 else as.double)
  }
  if (inherits(first, "difftime")) parts <- lapply(parts, as_type, first)
  tryCatch(
    vctrs::list_unchop(parts),
    vctrs_error_incompatible_type = function(cause) do.call(c, parts)
  )
}

#' The levels of a factor whose parts may each know only some
#' @param levels A list of character vectors.
#' @noRd
stack_levels <- function(levels) {
  all <- unique(unlist(levels))
  complete <- which(lengths(levels) == length(all))
  if (length(complete) > 0) {
    return(levels[[complete[[1]]]])
  }
  # Levels that factor() sorted in each part are sorted in the whole, as numbers or as text.
  for (key in list(suppressWarnings(as.numeric(all)), xtfrm(all))) {
    sorted <- function(part) !is.unsorted(key[match(part, all)])
    if (!anyNA(key) && all(vapply(levels, sorted, NA))) {
      return(all[order(key)])
    }
  }
  all
}
