# The test of each term: its columns, its error stratum, and the effect that it has to detect.

#' Work out how each term is tested
#' @inheritParams block_variance_ratio
#' @param needs_error A flag: must the error variance be estimated?
#' @return A list: `table` (one row per term: `term`, `number`, `df`, `error_df`, `testable` and
#'   with blocks `stratum`), `kept` (the estimable columns), `assign` (their terms), `rows` (their
#'   values), `whitened` (those freed of block effects), `root` (from `covariance_root()`), `block`.
#' @noRd
term_tests <- function(coded, experiment, needs_error) {
  rows <- coded$matrix
  assign <- coded$encoding$assign
  whitened <- decorrelate(rows, experiment$block, experiment$variance_ratio)
  basis <- independent_columns(whitened)
  numbers <- unique(assign[tested_columns(coded)])
  if (length(numbers) == 0) refuse("{.arg model} has no terms to test.")
  table <- new_frame(list(
    term = coded$encoding$labels[numbers], number = numbers,
    df = tabulate(assign[basis$kept], max(numbers))[numbers]
  ))
  table <- cbind(table, error_strata(rows, assign, numbers, experiment, length(basis$kept)))
  lost <- !assign[basis$aliased] %in% assign[basis$kept]
  partners <- basis$kept[rowSums(basis$tied[, lost, drop = FALSE]) > 0]
  confounded <- table$df == 0 | numbers %in% assign[partners]
  no_error <- needs_error & table$error_df == 0 & !confounded
  table$testable <- !confounded & !no_error
  report_untestable(table, confounded, no_error, coded$encoding$columns[basis$aliased[!lost]])
  whitened <- whitened[, basis$kept, drop = FALSE]
  list(
    table = table, kept = basis$kept, assign = assign[basis$kept],
    rows = rows[, basis$kept, drop = FALSE], whitened = whitened, root = covariance_root(whitened),
    block = experiment$block, variance_ratio = experiment$variance_ratio
  )
}

#' Each term's error degrees of freedom and, with blocks, its stratum
#' @param rows A matrix, the coded model.
#' @param assign An integer vector, each column's term.
#' @param numbers An integer vector, the terms to test.
#' @param experiment A list from `as_experiment()`.
#' @param rank An integer, the number of estimable columns.
#' @noRd
error_strata <- function(rows, assign, numbers, experiment, rank) {
  block <- experiment$block
  if (is.null(block)) {
    return(new_frame(list(error_df = rep(nrow(rows) - rank, length(numbers)))))
  }
  # Columns that the runs cannot estimate at all say nothing about strata.
  kept <- independent_columns(rows)$kept
  within <- independent_columns(decorrelate(rows[, kept, drop = FALSE], block, Inf))
  with_blocks <- max(block) + length(within$kept)
  needs_blocks <- kept[c(within$aliased, within$kept[rowSums(within$tied) > 0])]
  between <- numbers %in% assign[needs_blocks]
  between_df <- if (is.finite(experiment$variance_ratio)) with_blocks - rank else 0L
  # Under fixed blocks, what is left of a term is compared within them.
  if (!is.finite(experiment$variance_ratio)) between <- !numbers %in% assign[kept[within$kept]]
  new_frame(list(
    error_df = ifelse(between, between_df, nrow(rows) - with_blocks),
    stratum = ifelse(between, "between blocks", "within blocks")
  ))
}

#' Say which terms have no test and why: an error if none has one, or else a warning
#' @param table A data frame, as in `term_tests()`.
#' @param confounded,no_error Logical vectors with one entry per term.
#' @param dropped A character vector: columns lost by terms that keep others.
#' @noRd
report_untestable <- function(table, confounded, no_error, dropped) {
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
  table$effect <- table$noncentrality <- NA_real_
  tests$shifts <- vector("list", nrow(table))
  if (!is.null(truth)) {
    whitened <- decorrelate(matrix(truth), tests$block, tests$variance_ratio)
    fitted <- qr.coef(qr(tests$whitened, tol = 0), drop(whitened))
  }
  for (i in which(table$testable)) {
    columns <- which(tests$assign == table$number[[i]])
    estimable <- which(coded$encoding$assign == table$number[[i]]) %in% tests$kept
    span <- term_range(coded, table$number[[i]])[, estimable, drop = FALSE]
    # The estimates of the term's coefficients have covariance root' root.
    root <- qr.R(qr(t(tests$root[columns, , drop = FALSE]), tol = 0))
    coefficients <- if (is.null(truth)) effect * hardest_pattern(span, root) else fitted[columns]
    ends <- range(drop(span %*% coefficients))
    table$effect[[i]] <- if (is.null(truth)) effect else zapsmall(c(diff(ends), truth), 12)[[1]]
    table$noncentrality[[i]] <- sum(backsolve(root, coefficients, transpose = TRUE)^2)
    tests$shifts[[i]] <- drop(tests$rows[, columns, drop = FALSE] %*% coefficients) - mean(ends)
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
