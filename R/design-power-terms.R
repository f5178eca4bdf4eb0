# The test of each term: its columns, its error stratum, and the effect that it has to detect.

#' Work out how each term is tested
#' @param experiment A list from `as_experiment()`.
#' @param needs_error A flag: must the error variance be estimated?
#' @return A list: `table` (vectors with one entry per term: `term`, `number`, `df`, `error_df`,
#'   `testable` and with blocks `stratum`), `kept` (the estimable columns), `assign` (their terms),
#'   `rows` (their values), `factored` (the QR decomposition of those, decorrelated) and `strata`.
#' @noRd
term_tests <- function(experiment, needs_error) {
  coded <- experiment$coded
  strata <- experiment$strata
  assign <- coded$encoding$assign
  whitened <- decorrelate(coded$matrix, strata)
  basis <- independent_columns(whitened)
  numbers <- unique(assign[tested_columns(coded)])
  if (length(numbers) == 0) refuse("{.arg model} has no terms to test.")
  errors <- error_strata(coded$matrix, strata, if (fixed_depth(strata) == 0) basis$kept)
  depth <- term_depths(errors$depth, assign, strata)[numbers]
  table <- list(
    term = coded$encoding$labels[numbers], number = numbers,
    df = tabulate(assign[basis$kept], max(numbers))[numbers], error_df = errors$error_df[depth]
  )
  table$stratum <- errors$name[depth]
  lost <- !assign[basis$aliased] %in% assign[basis$kept]
  partners <- basis$kept[rowSums(basis$tied[, lost, drop = FALSE]) > 0]
  confounded <- table$df == 0 | numbers %in% assign[partners]
  no_error <- needs_error & table$error_df == 0 & !confounded
  table$testable <- !confounded & !no_error
  report_untestable(table, confounded, no_error, coded$encoding$columns[basis$aliased[!lost]])
  list(
    table = table, kept = basis$kept, assign = assign[basis$kept], strata = strata,
    rows = coded$matrix[, basis$kept, drop = FALSE],
    factored = qr(whitened[, basis$kept, drop = FALSE], tol = 0)
  )
}

#' The stratum in which each term is tested: the outermost that any of its columns needs
#' @param depth An integer vector from `error_strata()`, one per column.
#' @param assign An integer vector, each column's term.
#' @param strata A list from `read_strata()`.
#' @noRd
term_depths <- function(depth, assign, strata) {
  # What fixed blocks leave of a term is compared within them.
  left <- which(depth > fixed_depth(strata))
  left <- left[order(depth[left])]
  found <- depth[left][match(seq_len(max(assign)), assign[left])]
  replace(found, is.na(found), 1L)
}

#' Say which terms have no test and why: an error if none has one, or else a warning
#' @param table A list, as in `term_tests()`.
#' @param confounded,no_error Logical vectors with one entry per term.
#' @param dropped A character vector: columns lost by terms that keep others.
#' @noRd
report_untestable <- function(table, confounded, no_error, dropped) {
  if (all(table$testable) && length(dropped) == 0) {
    return(invisible())
  }
  blocked <- !is.null(table$stratum)
  causes <- c(
    x = if (any(confounded)) {
      paste(
        "These terms are aliased with each other or with the", if (blocked) "blocks:" else "mean:",
        "{first_few(table$term[confounded], 8)}."
      )
    },
    x = if (any(no_error)) {
      "No degrees of freedom are left for the error of: {first_few(table$term[no_error], 8)}."
    },
    i = "Use more runs{if (blocked) ', more blocks' else ''} or a smaller {.arg model}."
  )
  if (!any(table$testable)) refuse(c("No term can be tested.", causes), "detpick_untestable")
  if (!all(table$testable)) {
    caution(c("Some terms cannot be tested, so their power is NA.", causes), "detpick_untestable")
  }
  if (length(dropped) > 0) {
    caution(
      "The runs cannot estimate these columns, which are dropped: {first_few(dropped, 8)}.",
      "detpick_dropped_columns"
    )
  }
}

#' Give each testable term its coefficients, and the noncentrality that they cause
#' @param tests A list from `term_tests()`.
#' @param coded A list from `coded_model()`.
#' @param effect A number, the change across each term's range.
#' @param truth `NULL`, or a numeric vector that overrides `effect`: each run's linear predictor.
#' @return `tests`, with `effect` and `noncentrality` in its table, and `shifts`: a list of each
#'   term's contribution to the runs' linear predictor, centred on its range.
#' @noRd
set_effects <- function(tests, coded, effect, truth) {
  table <- tests$table
  table$effect <- table$noncentrality <- rep(NA_real_, length(table$term))
  tests$shifts <- vector("list", length(table$term))
  inverse <- backsolve(qr.R(tests$factored), diag(length(tests$kept)))
  if (!is.null(truth)) {
    fitted <- qr.coef(tests$factored, drop(decorrelate(matrix(truth), tests$strata)))
  }
  for (i in which(table$testable)) {
    columns <- which(tests$assign == table$number[[i]])
    estimable <- which(coded$encoding$assign == table$number[[i]]) %in% tests$kept
    span <- term_range(coded, table$number[[i]])[, estimable, drop = FALSE]
    # The estimates of the term's coefficients have covariance root' root.
    root <- t(inverse[columns, , drop = FALSE])
    root <- if (length(columns) == 1) sqrt(crossprod(root)) else qr.R(qr(root, tol = 0))
    coefficients <- if (is.null(truth)) effect * hardest_pattern(span, root) else fitted[columns]
    ends <- range(span %*% coefficients)
    table$effect[[i]] <- ends[[2]] - ends[[1]]
    table$noncentrality[[i]] <- sum(backsolve(root, coefficients, transpose = TRUE)^2)
    tests$shifts[[i]] <- drop(tests$rows[, columns, drop = FALSE] %*% coefficients) - sum(ends) / 2
  }
  table$effect <- if (is.null(truth)) {
    ifelse(table$testable, effect, NA)
  } else {
    zapsmall(c(table$effect, truth), 12)[seq_along(table$effect)]
  }
  tests$table <- table
  tests
}

#' The coefficients of least noncentrality among those whose values span one
#'
#' If two rows differ by `a` and the covariance is C, the least b' C^-1 b with a'b = 1 is 1 / a'Ca,
#' at b = Ca / a'Ca. So the answer comes from the pair that is farthest apart in that metric.
#' @param span A matrix, the term's values over its range.
#' @param root A triangular matrix, with C = root' root.
#' @noRd
hardest_pattern <- function(span, root) {
  if (ncol(span) == 1) {
    return(1 / (max(span) - min(span)))
  }
  points <- tcrossprod(root, unique(span))
  points <- points - rowMeans(points)
  radius <- sqrt(colSums(points^2))
  widest <- 0
  for (i in order(radius, decreasing = TRUE)) {
    # Every pair that is left lies within this radius of the centre.
    if (4 * radius[[i]]^2 <= sum(widest^2) * (1 + 1e-9)) break
    gaps <- points - points[, i]
    gap <- gaps[, which.max(colSums(gaps^2))]
    if (sum(gap^2) > sum(widest^2)) widest <- gap
  }
  drop(crossprod(root, widest)) / sum(widest^2)
}
