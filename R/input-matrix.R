# From a model frame to the model matrix, with the columns and names of [stats::model.matrix()]. The
# core fills it in one pass, at any width.

#' Turn a model frame into numbers
#' @param encoding An encoding, with its `levels`, `contrasts` and `columns`.
#' @param frame A data frame from `model_frame()`.
#' @param arg A string, the argument's name.
#' @param rows An optional integer vector: what to call each row in a message.
#' @noRd
encode_frame <- function(encoding, frame, arg, rows = NULL) {
  if (!is.null(encoding$nonlinear)) {
    return(nonlinear_rows(encoding$nonlinear, frame, arg, rows))
  }
  layout <- term_layout(encoding, frame, arg)
  codes <- vector("list", length(layout$tables))
  for (j in which(names(layout$tables) %in% names(encoding$levels))) {
    name <- names(layout$tables)[[j]]
    codes[[j]] <- level_codes(.subset2(frame, name), encoding$levels[[name]], name, arg)
  }
  encoded <- call_core(
    core_model_matrix, layout$tables, codes, layout$terms, nrow(frame), encoding$columns
  )
  # Products of finite columns can overflow.
  if (any(lengths(layout$terms) > 1)) incomplete_rows(encoded, "never", arg, rows)
  encoded
}

#' What each term multiplies
#' @inheritParams encode_frame
#' @return A list. `tables` has each variable's numbers, or for a factor one row per level, and
#'   `prefixes` begin the names of their columns. `terms` has positions in `tables`, and none for
#'   the intercept.
#' @noRd
term_layout <- function(encoding, frame, arg) {
  tables <- as.list(frame)
  pattern <- attr(encoding$terms, "factors")
  if (!is.null(pattern)) tables <- tables[names(model_calls(encoding))[seq_len(NROW(pattern))]]
  factors <- names(tables) %in% names(encoding$levels)
  for (j in which(!factors & !vapply(tables, is.double, NA))) {
    if (is_categorical(tables[[j]])) {
      refuse("Column {.field {names(tables)[[j]]}} of {.arg {arg}} must be numeric.")
    }
    storage.mode(tables[[j]]) <- "double"
  }
  tables[factors] <- encoding$contrasts[names(tables)[factors]]
  intercept <- if (has_intercept(encoding)) list(integer())
  if (length(pattern) == 0) {
    terms <- c(intercept, as.list(seq_along(tables)))
    return(list(tables = tables, prefixes = names(tables), terms = terms))
  }
  cells <- which(pattern > 0) - 1L
  used <- cells %% nrow(pattern) + 1L
  full <- takes_indicators(encoding, pattern[cells + 1L], names(tables)[used])
  twice <- unique(used[full])
  used[full] <- length(tables) + match(used[full], twice)
  list(
    tables = c(tables, lapply(encoding$levels[names(tables)[twice]], indicator_matrix)),
    prefixes = rownames(pattern)[c(seq_along(tables), twice)],
    terms = c(intercept, unname(split.default(used, cells %/% nrow(pattern))))
  )
}

#' Where does a factor get a column for every level, and not its contrasts?
#' @inheritParams encode_frame
#' @param pattern An integer vector: the entries of the terms' `factors` that are not zero.
#' @param names A character vector, the variable of each.
#' @noRd
takes_indicators <- function(encoding, pattern, names) {
  counts <- c(0L, lengths(encoding$levels))[1L + match(names, names(encoding$levels), 0L)]
  full <- pattern == 2 & counts > 0
  # The first factor stands in for a missing intercept, unless a coded mixture's components do.
  spanned <- has_intercept(encoding) ||
    identical(encoding$coding, "coded") && spans_mixture(encoding)
  if (!spanned) full[utils::head(which(counts > 1), 1)] <- TRUE
  full
}

#' The names of the model matrix's columns, and each one's term
#' @inheritParams encode_frame
#' @return A list: `columns` and `assign`.
#' @noRd
matrix_columns <- function(encoding, frame, arg) {
  if (!is.null(encoding$nonlinear)) {
    first <- encode_frame(encoding, take_rows(frame, 1L), arg)
    return(list(columns = colnames(first), assign = attr(first, "assign")))
  }
  layout <- term_layout(encoding, take_rows(frame, 1L), arg)
  names <- as.list(layout$prefixes)
  for (j in which(lengths(layout$tables) != 1 | names(layout$tables) %in% names(encoding$levels))) {
    table <- layout$tables[[j]]
    names[[j]] <- paste0(names[[j]], colnames(table) %||% seq_len(ncol(table)), recycle0 = TRUE)
  }
  cross <- function(a, b) paste(a, rep(b, each = length(a)), sep = ":", recycle0 = TRUE)
  single <- lengths(layout$terms) == 1
  columns <- layout$terms
  columns[single] <- names[unlist(layout$terms[single])]
  columns[!single] <- lapply(layout$terms[!single], function(term) {
    if (length(term) == 0) "(Intercept)" else Reduce(cross, names[term])
  })
  list(
    columns = unlist(columns),
    assign = rep(seq_along(columns) - has_intercept(encoding), lengths(columns))
  )
}
