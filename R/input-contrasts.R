# From a model frame to numbers: levels, contrasts and the matrix itself.

#' Record the levels and contrasts of a model frame, and name the model matrix's columns
#' @inheritParams encode_frame
#' @param coding A string, as for `model_matrix()`.
#' @noRd
learn_columns <- function(encoding, frame, coding, arg = "x") {
  categorical <- as.list(frame)[!are_bare_numbers(frame)]
  categorical <- Filter(is_categorical, categorical)
  encoding$levels <- lapply(categorical, used_levels)
  for (levels in encoding$levels) {
    check_size(max(nrow(frame), length(levels)), length(levels), "The model matrix")
  }
  # Encodings of format 1 have no types, and were coded by sum contrasts.
  scheme <- if (coding == "coded" && is.null(encoding$types)) "sum" else coding
  encoding$contrasts <- Map(contrast_matrix, categorical, encoding$levels, scheme)
  encoding$coding <- coding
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
#' @param coding A string, as for `model_matrix()`, or "sum".
#' @noRd
contrast_matrix <- function(column, levels, coding) {
  # One level gives a constant column, which each method then reports in its own terms.
  if (coding == "indicator" || length(levels) == 1) {
    return(structure(diag(length(levels)), dimnames = list(levels, levels)))
  }
  if (coding == "sum") {
    return(stats::contr.sum(levels))
  }
  if (coding == "coded") {
    # Orthonormal over the levels, so that none is favored, and two levels are -1 and 1.
    helmert <- stats::contr.helmert(levels)
    return(sweep(helmert, 2, sqrt(colMeans(helmert^2)), "/"))
  }
  template <- factor(levels, levels, exclude = NULL, ordered = is.ordered(column))
  stats::contrasts(if (identical(levels(column), levels)) column else template)
}

#' Turn a model frame into numbers
#' @inheritParams model_calls
#' @param frame A data frame from `model_frame()`.
#' @param arg A string, the argument's name.
#' @param rows An optional integer vector: what to call each row in a message.
#' @noRd
encode_frame <- function(encoding, frame, arg, rows = NULL) {
  if (!is.null(encoding$nonlinear)) {
    return(nonlinear_rows(encoding$nonlinear, frame, arg, rows))
  }
  n <- nrow(frame)
  frame <- as.list(frame)
  factors <- match(names(encoding$levels), names(frame))
  other <- setdiff(which(!are_bare_numbers(frame)), factors)
  text <- other[vapply(frame[other], is_categorical, NA)]
  if (length(text) > 0) {
    refuse("Column {.field {names(frame)[[text[[1]]]]}} of {.arg {arg}} must be numeric.")
  }
  frame[factors] <- Map(
    as_known_factor, frame[factors], encoding$levels, encoding$contrasts, names(frame)[factors], arg
  )
  if (is.null(encoding$terms)) {
    return(additive_matrix(frame, n))
  }
  # In a coded mixture the components are the intercept, so factors get their usual contrasts.
  terms <- encoding$terms
  implicit <- identical(encoding$coding, "coded") && spans_mixture(encoding)
  if (implicit) attr(terms, "intercept") <- 1L
  encoded <- stats::model.matrix(terms, structure(new_frame(frame, n), terms = terms))
  if (implicit) {
    encoded <- structure(encoded[, -1, drop = FALSE], assign = attr(encoded, "assign")[-1])
  }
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
  codes <- level_codes(column, levels, name, arg)
  # model.matrix() refuses a factor with one level only if it has to choose the contrasts itself.
  structure(codes, levels = levels, class = "factor", contrasts = contrasts)
}

#' Each value's position among some levels, or an error if it has none
#' @inheritParams as_known_factor
#' @noRd
level_codes <- function(column, levels, name, arg) {
  labels <- if (is.factor(column)) levels(column) else unique(column)
  known <- match(as.character(labels), levels)
  if (anyNA(known)) {
    # R writes 100000 as "1e+05" or not, depending on its type and on options().
    as_number <- function(text) suppressWarnings(as.numeric(text))
    same <- match(as_number(labels), as_number(levels), incomparables = NA)
    respelled <- is.na(known) & grepl("e[-+]", paste(labels, levels[same]))
    known[respelled] <- same[respelled]
  }
  codes <- known[if (is.factor(column)) column else match(column, labels)]
  if (anyNA(codes)) {
    refuse(c(
      "Column {.field {name}} of {.arg {arg}} has the unknown level
       {.val {utils::head(unique(as.character(column[is.na(codes)])), 5)}}.",
      i = "The model's levels are {first_few(levels, 10)}."
    ), "detpick_unknown_level")
  }
  codes
}

#' The model matrix of an intercept and main effects, at any width
#' @param frame A list of numeric columns and of factors that carry their contrasts.
#' @param n A count of rows.
#' @noRd
additive_matrix <- function(frame, n) {
  suffixes <- rep(list(""), length(frame))
  other <- which(!are_bare_numbers(frame))
  for (j in other[vapply(frame[other], function(x) is.factor(x) || is.matrix(x), NA)]) {
    column <- frame[[j]]
    if (is.factor(column)) column <- attr(column, "contrasts")
    suffixes[[j]] <- colnames(column) %||% seq_len(ncol(column))
    if (is.factor(frame[[j]])) frame[[j]] <- unname(column)[unclass(frame[[j]]), , drop = FALSE]
  }
  assign <- rep(seq_along(frame), lengths(suffixes))
  whole <- !vapply(frame, is.double, NA)
  frame[whole] <- lapply(frame[whole], `+`, 0)
  encoded <- call_core(core_bind_columns, c(list(rep(1, n)), frame), n)
  attributes(encoded) <- list(
    dim = c(n, length(assign) + 1L),
    dimnames = list(NULL, c("(Intercept)", paste0(names(frame)[assign], unlist(suffixes)))),
    assign = c(0L, assign)
  )
  encoded
}
