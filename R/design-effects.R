# A model in coded units, for power and aliasing. Coding each column first would break log(dose),
# so what is coded is each quantity that the formula goes on to multiply or raise to a power.

#' The coded model matrix of some runs
#' @param runs A data frame.
#' @param model A one-sided formula.
#' @param orthogonal A flag: give factors contrasts that are uncorrelated in a balanced design?
#' @return A list: `matrix`, `encoding`, `frame` (the coded variables) and `centred`, a flag.
#' @noRd
coded_model <- function(runs, model, orthogonal = TRUE) {
  # The columns of a matrix need not have distinct names.
  if (identical(as.list(model)[-1], list(quote(0 + .)))) names(runs) <- make.unique(names(runs))
  encoding <- read_formula(model, runs, "design")
  data <- new_frame(.subset(runs, encoding$variables), nrow(runs))
  check_columns(data, encoding)
  incomplete_rows(data, "never", "design")
  # Without an intercept, as in a mixture model, moving the origin would change the model.
  centred <- is.null(encoding$terms) || attr(encoding$terms, "intercept") == 1
  code <- function(values) code_values(values, centred)
  if (is.null(encoding$terms)) {
    data <- new_frame(lapply(data, code), nrow(data))
  } else {
    variables <- as.list(attr(encoding$terms, "variables"))
    attr(encoding$terms, "predvars") <- as.call(c(
      variables[[1]], lapply(variables[-1], coded_expression, code)
    ))
  }
  frame <- model_frame(encoding, data, "design")
  incomplete_rows(frame, "never", "design")
  encoding <- learn_columns(encoding, frame, "coded")
  if (orthogonal) encoding$contrasts <- lapply(encoding$contrasts, orthogonal_contrasts)
  check_size(nrow(frame), ncol(encode_frame(encoding, take_rows(frame, 1L), "design")), "The model")
  rows <- encode_frame(encoding, frame, "design")
  encoding$columns <- colnames(rows)
  encoding$assign <- attr(rows, "assign")
  list(matrix = rows, encoding = encoding, frame = frame, centred = centred)
}

#' Helmert contrasts with a mean square of one, so that two levels are -1 and 1
#' @param contrasts A matrix with one row per level.
#' @noRd
orthogonal_contrasts <- function(contrasts) {
  if (nrow(contrasts) == 1) {
    return(contrasts)
  }
  helmert <- stats::contr.helmert(rownames(contrasts))
  sweep(helmert, 2, sqrt(colMeans(helmert^2)), "/")
}

#' All columns but the intercept, which in a plain matrix is its first constant column
#' @param coded A list from `coded_model()`.
#' @noRd
tested_columns <- function(coded) {
  rows <- coded$matrix
  columns <- seq_len(ncol(rows))
  setdiff(columns, Find(function(j) rows[1, j] != 0 && all(rows[, j] == rows[1, j]), columns))
}

#' Map numbers to -1..1, and leave anything else alone
#' @param values A vector or a matrix.
#' @param centred A flag. `FALSE` keeps the origin, and only divides by the largest size.
#' @noRd
code_values <- function(values, centred) {
  if (!is_quantity(values) || !all(is.finite(values))) {
    return(values)
  }
  ends <- numeric_range(values)
  if (!centred || ends[[1]] == ends[[2]]) {
    return(as.double(values) / max(abs(ends), .Machine$double.xmin))
  }
  (as.double(values) - mean(ends)) / (diff(ends) / 2)
}

#' Wrap the factors of a product, a power or a polynomial in a call to `code`
#' @param expression A call or a name: one variable of a formula.
#' @param code A function of a vector.
#' @noRd
coded_expression <- function(expression, code) {
  if (!is.language(expression)) {
    return(expression)
  }
  inner <- if (rlang::is_call(expression, c("I", "(", "*"))) {
    seq_along(expression)[-1]
  } else if (rlang::is_call(expression, "^") && rlang::is_integerish(expression[[3]])) {
    2
  } else if (rlang::is_call(expression, "poly")) {
    which(rlang::names2(as.list(expression)) %in% c("", "x"))[-1]
  }
  if (is.null(inner)) {
    # A constant, such as a degree held in a variable, stays as it is.
    return(as.call(list(function(x) if (length(x) > 1) code(x) else x, expression)))
  }
  expression[inner] <- lapply(as.list(expression)[inner], coded_expression, code)
  expression
}

#' The model rows over which a term has its range
#'
#' An interaction ranges over all combinations of its variables, even those that were not run, so
#' that an effect means the same in every design. A mixture has no such box.
#' @param coded A list from `coded_model()`.
#' @param term An integer, the term's number.
#' @return A matrix with the term's columns.
#' @noRd
term_range <- function(coded, term) {
  encoding <- coded$encoding
  columns <- encoding$assign == term
  factors <- attr(encoding$terms, "factors")
  involved <- if (!is.null(factors)) which(factors[, term] > 0)
  if (length(involved) < 2 || !coded$centred) {
    return(coded$matrix[, columns, drop = FALSE])
  }
  variables <- .subset(coded$frame, involved)
  if (all(vapply(variables, is_quantity, NA))) {
    return(matrix(Reduce(function(a, b) range(outer(a, b)), lapply(variables, numeric_range))))
  }
  corners <- expand.grid(lapply(unname(variables), extreme_runs))
  check_size(nrow(corners), length(columns), "The table of an interaction's levels")
  frame <- as.list(take_rows(coded$frame, rep(1L, nrow(corners))))
  for (j in seq_along(involved)) {
    frame[involved[[j]]] <- take_rows(coded$frame[involved[[j]]], corners[[j]])
  }
  encode_frame(encoding, new_frame(frame), "design")[, columns, drop = FALSE]
}

#' The runs that hold a number's two ends, or each of a factor's levels
#' @param variable A vector or a matrix.
#' @noRd
extreme_runs <- function(variable) {
  if (is_quantity(variable)) {
    return(c(which.min(variable), which.max(variable)))
  }
  distinct <- which(!duplicated(variable))
  if (is.matrix(variable)) {
    ends <- c(apply(variable, 2, which.min), apply(variable, 2, which.max))
    distinct <- union(ends, distinct[spread_rows(length(distinct), 20)])
  }
  distinct
}
