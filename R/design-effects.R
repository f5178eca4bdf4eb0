# A model in coded units, and the range over which each of its terms has its effect.

#' The coded model of an experiment's runs
#'
#' Terms keep what they learned from a design's candidates. A design in coded units keeps those
#' units too, and its terms range over its candidates. Otherwise the runs set both.
#' @param experiment A list from `as_experiment()`.
#' @param model A one-sided formula.
#' @return A list from `model_matrix()`, with `frame` (the runs' coded variables) and `span` (the
#'   `matrix` and `frame` of the points that terms range over).
#' @noRd
coded_model <- function(experiment, model) {
  runs <- experiment$runs
  design <- experiment$design
  # The columns of a matrix need not have distinct names.
  if (identical(model, matrix_model)) names(runs) <- make.unique(names(runs))
  formula <- read_formula(model, runs, "design")
  points <- new_frame(.subset(runs, formula$variables), nrow(runs))
  incomplete_rows(points, "never", "design")
  wider <- isTRUE(design$spec$coded) && all(names(points) %in% colnames(design$candidates))
  if (wider) points <- stack_runs(points, design$candidates, design$encoding)
  like <- if (!isTRUE(design$encoding$as_is)) design$encoding
  coded <- model_matrix(points, coding = "coded", arg = "design", formula = formula, like = like)
  coded$frame <- coded$frame[!names(coded$frame) %in% names(formula$offsets)]
  coded$span <- coded[c("matrix", "frame")]
  if (wider) {
    some <- function(rows) lapply(coded$span, slice_table, rows)
    coded[c("matrix", "frame", "span")] <- c(some(seq_len(nrow(runs))), list(some(
      c(seq_len(nrow(design$data)), (nrow(runs) + 1):nrow(points))
    )))
    coded$offset <- coded$offset[seq_len(nrow(runs))]
  }
  coded
}

matrix_model <- stats::as.formula("~ 0 + .", baseenv())

#' All columns but the intercept, which in a plain matrix is its first constant column
#' @param coded A list from `coded_model()`.
#' @noRd
tested_columns <- function(coded) {
  rows <- coded$matrix
  columns <- seq_len(ncol(rows))
  setdiff(columns, Find(function(j) rows[1, j] != 0 && all(rows[, j] == rows[1, j]), columns))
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
  involved <- which(attr(encoding$terms, "factors")[, term] > 0)
  span <- coded$span
  if (length(involved) < 2 || uses_mixture(encoding, involved)) {
    return(span$matrix[, columns, drop = FALSE])
  }
  variables <- .subset(span$frame, involved)
  if (all(vapply(variables, is_quantity, NA))) {
    ends <- 1
    for (values in variables) ends <- range(tcrossprod(ends, numeric_range(values)))
    return(matrix(ends))
  }
  corners <- expand.grid(lapply(unname(variables), extreme_runs))
  check_size(nrow(corners), length(columns), "The table of an interaction's levels")
  frame <- as.list(take_rows(span$frame, rep(1L, nrow(corners))))
  for (j in seq_along(involved)) {
    frame[involved[[j]]] <- take_rows(span$frame[involved[[j]]], corners[[j]])
  }
  encode_frame(encoding, new_frame(frame), "design")[, columns, drop = FALSE]
}

#' Do some of a model's variables use a component of a mixture?
#' @param encoding An encoding.
#' @param variables An integer vector of positions in its model frame.
#' @noRd
uses_mixture <- function(encoding, variables) {
  length(encoding$mixture) > 0 &&
    any(unlist(lapply(model_expressions(encoding)[variables], all.vars)) %in% encoding$mixture)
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
