# From a model frame to numbers: levels, contrasts and the matrix itself.

#' Record the levels, contrasts and data-dependent terms of a model frame
#' @inheritParams model_frame
#' @param frame A data frame from `model_frame()`.
#' @param coding A string, as for `model_matrix()`.
#' @noRd
learn_encoding <- function(encoding, frame, coding) {
  if (!is.null(encoding$terms) && is.null(attr(encoding$terms, "predvars"))) {
    encoding$terms <- attr(frame, "terms")
  }
  categorical <- Filter(is_categorical, as.list(frame))
  encoding$levels <- lapply(categorical, used_levels)
  for (levels in encoding$levels) {
    check_size(max(nrow(frame), length(levels)), length(levels), "The model matrix")
  }
  encoding$contrasts <- Map(contrast_matrix, categorical, encoding$levels, coding)
  encoding$coding <- coding
  encoding
}

#' As `learn_encoding()`, and then name the model matrix's columns
#' @inheritParams encode_frame
#' @noRd
learn_columns <- function(encoding, frame, coding, arg = "x") {
  encoding <- learn_encoding(encoding, frame, coding)
  layout <- encode_frame(encoding, take_rows(frame, 1L), arg)
  if (ncol(layout) == 0) refuse("{.arg model} has no terms.")
  encoding$columns <- colnames(layout)
  encoding$assign <- attr(layout, "assign")
  encoding
}

#' A few rows that show every level of a model frame, and always the first
#' @param frame A data frame from `model_frame()`.
#' @noRd
level_examples <- function(frame) {
  firsts <- lapply(Filter(is_categorical, as.list(frame)), function(column) {
    which(!duplicated(unclass(column)))
  })
  sort(unique(c(1L, unlist(firsts, use.names = FALSE))))
}

#' The levels that occur, in the order `factor()` gives them
#' @param column A factor, character or logical vector.
#' @noRd
used_levels <- function(column) {
  if (is.factor(column)) {
    return(levels(column)[tabulate(column, nlevels(column)) > 0])
  }
  as.character(sort(unique(column)))
}

#' The matrix that turns a level into model columns
#' @param column A factor, character or logical vector.
#' @param levels A character vector, its levels in use.
#' @param coding A string, as for `model_matrix()`.
#' @noRd
contrast_matrix <- function(column, levels, coding) {
  # One level gives a constant column, which each method then reports in its own terms.
  if (coding == "indicator" || length(levels) == 1) {
    return(structure(diag(length(levels)), dimnames = list(levels, levels)))
  }
  if (coding == "coded") {
    return(stats::contr.sum(levels))
  }
  template <- factor(levels, levels, exclude = NULL, ordered = is.ordered(column))
  stats::contrasts(if (identical(levels(column), levels)) column else template)
}

#' Turn a model frame into numbers
#' @inheritParams learn_encoding
#' @param arg A string, the argument's name.
#' @param rows An optional integer vector: what to call each row in a message.
#' @noRd
encode_frame <- function(encoding, frame, arg, rows = NULL) {
  n <- nrow(frame)
  frame <- as.list(frame)
  factors <- match(names(encoding$levels), names(frame))
  text <- setdiff(which(vapply(frame, is_categorical, NA)), factors)
  if (length(text) > 0) {
    refuse("Column {.field {names(frame)[[text[[1]]]]}} of {.arg {arg}} must be numeric.")
  }
  frame[factors] <- Map(
    as_known_factor, frame[factors], encoding$levels, encoding$contrasts, names(frame)[factors], arg
  )
  if (is.null(encoding$terms)) {
    return(additive_matrix(frame, n))
  }
  frame <- structure(new_frame(frame, n), terms = encoding$terms)
  encoded <- stats::model.matrix(encoding$terms, frame)
  dimnames(encoded) <- list(NULL, colnames(encoded))
  # Products of finite columns can overflow.
  incomplete_rows(encoded, "never", arg, rows)
  encoded
}

#' A column as a factor with the encoding's levels and contrasts
#' @param column A vector.
#' @param levels A character vector.
#' @param contrasts A matrix with one row per level.
#' @param name,arg Strings, the column's and the argument's name.
#' @noRd
as_known_factor <- function(column, levels, contrasts, name, arg) {
  codes <- if (is.factor(column)) {
    match(levels(column), levels)[column]
  } else {
    match(as.character(column), levels)
  }
  if (anyNA(codes)) {
    refuse(c(
      "Column {.field {name}} of {.arg {arg}} has the unknown level
       {.val {utils::head(unique(as.character(column[is.na(codes)])), 5)}}.",
      i = "The model's levels are {first_few(levels, 10)}."
    ), "detpick_unknown_level")
  }
  # model.matrix() refuses a factor with one level only if it has to choose the contrasts itself.
  structure(codes, levels = levels, class = "factor", contrasts = contrasts)
}

#' The model matrix of an intercept and main effects, at any width
#' @param frame A list of numeric columns and of factors that carry their contrasts.
#' @param n A count of rows.
#' @noRd
additive_matrix <- function(frame, n) {
  suffixes <- rep(list(""), length(frame))
  for (j in which(vapply(frame, function(column) is.factor(column) || is.matrix(column), NA))) {
    column <- frame[[j]]
    if (is.factor(column)) column <- attr(column, "contrasts")
    suffixes[[j]] <- colnames(column) %||% seq_len(ncol(column))
    if (is.factor(frame[[j]])) frame[[j]] <- unname(column)[unclass(frame[[j]]), , drop = FALSE]
  }
  assign <- rep(seq_along(frame), lengths(suffixes))
  encoded <- unlist(c(list(rep(1, n)), frame), use.names = FALSE)
  attributes(encoded) <- list(
    dim = c(n, length(assign) + 1L),
    dimnames = list(NULL, c("(Intercept)", paste0(names(frame)[assign], unlist(suffixes)))),
    assign = c(0L, assign)
  )
  encoded
}
