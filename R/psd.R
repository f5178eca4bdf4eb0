# Checks of priors and other matrices that must be positive semidefinite.

#' Refuse a matrix that is not symmetric. Round-off is tolerated.
#' @param x A square matrix of doubles.
#' @param arg A string, the argument's name.
#' @noRd
check_symmetric <- function(x, arg) {
  scale <- sqrt(abs(diag(x)))
  excess <- abs(x - t(x)) - 1e-8 * pmax(tcrossprod(scale), abs(x))
  if (any(excess > 0)) refuse_asymmetric(x, arrayInd(which.max(excess), dim(x)), arg)
}

#' The error for a matrix that is not symmetric
#' @inheritParams check_symmetric
#' @param at An integer vector, the row and column of a mismatched entry.
#' @noRd
refuse_asymmetric <- function(x, at, arg) {
  refuse(c(
    "{.arg {arg}} is not symmetric: entry [{toString(at)}] is {signif(x[at[1], at[2]], 6)}, and
     entry [{toString(rev(at))}] is {signif(x[at[2], at[1]], 6)}.",
    i = if (nrow(x) <= 2000) {
      "The smallest eigenvalue of its symmetric part is {signif(smallest_eigenvalue(x), 4)}."
    }
  ), "detpick_not_psd")
}

#' The error for a matrix that is not positive semidefinite
#' @param smallest A number, its smallest eigenvalue.
#' @param arg A string, the argument's name.
#' @param hint An optional string, a cli template with a way out.
#' @noRd
refuse_indefinite <- function(smallest, arg, hint = NULL) {
  refuse(c(
    "{.arg {arg}} is not positive semidefinite: its smallest eigenvalue is {signif(smallest, 4)}.",
    i = hint
  ), "detpick_not_psd")
}

#' The smallest eigenvalue of a matrix's symmetric part
#' @param x A square numeric matrix.
#' @noRd
smallest_eigenvalue <- function(x) {
  min(eigen((x + t(x)) / 2, symmetric = TRUE, only.values = TRUE)$values)
}

#' Check a prior precision, and return it as rows R with R'R equal to it
#'
#' A prior acts as so many extra runs, and in that form no precision is lost to squaring.
#' @param prior `NULL`, a number, a numeric vector (the diagonal) or a matrix.
#' @param columns A character vector, the model's column names. A named prior is matched to them.
#' @return A matrix with as many rows as the prior's rank.
#' @noRd
prior_rows <- function(prior, columns) {
  d <- length(columns)
  if (is.null(prior)) {
    return(matrix(0, 0, d))
  }
  prior <- as_prior_matrix(prior, columns)
  check_symmetric(prior, "prior")
  # On the correlation scale the rank does not depend on the columns' units.
  variance <- diag(prior)
  scale <- sqrt(ifelse(variance > 0, variance, max(variance, .Machine$double.xmin)))
  spectrum <- eigen(prior / tcrossprod(scale), symmetric = TRUE)
  if (min(spectrum$values) < -1e-8 * d) {
    hint <- "It is a precision: an inverse covariance."
    refuse_indefinite(smallest_eigenvalue(prior), "prior", hint)
  }
  kept <- spectrum$values > 16 * d * .Machine$double.eps * max(spectrum$values)
  t(spectrum$vectors[, kept, drop = FALSE] * scale * (variance > 0)) * sqrt(spectrum$values[kept])
}

#' Expand a prior to a full matrix in the model's column order
#' @inheritParams prior_rows
#' @noRd
as_prior_matrix <- function(prior, columns) {
  d <- length(columns)
  if (inherits(prior, "Matrix")) prior <- as.matrix(prior)
  if (!is.numeric(prior) || !all(is.finite(prior))) {
    refuse("{.arg prior} must be a number, a vector or a matrix of finite numbers.")
  }
  if (length(prior) == 1 && is.null(names(prior))) {
    return(diag(as.double(prior), d))
  }
  if (!all((dim(prior) %||% length(prior)) == d)) {
    refuse(c(
      "{.arg prior} has size {paste(dim(prior) %||% length(prior), collapse = ' by ')}, but the
       model has {d} column{?s}.",
      i = "They are {first_few(columns, 10)}."
    ))
  }
  if (!is.matrix(prior)) {
    return(diag(as.double(prior[column_order(names(prior), columns, "prior")]), d))
  }
  order <- column_order(colnames(prior), columns, "prior")
  unname(prior[order, order, drop = FALSE]) + 0
}
