# The runs of an experiment as its analysis will see them: with earlier runs, blocks and weights.

#' Collect the runs of a design, of weights or of a plain table
#' @param design A result of [pick_design()] or [design_weights()], a data frame or a matrix.
#' @param model A one-sided formula, or `NULL` for the design's own.
#' @return A list: `runs` (a data frame, existing runs last), `model`, `block` (an integer vector
#'   or `NULL`), `variance_ratio` (or `NULL`) and `weight` (one per run).
#' @noRd
as_experiment <- function(design, model = NULL) {
  if (!is_design_result(design)) {
    if (inherits(design, "detpick_selection")) design <- design$data
    table <- as_table(design, "design")
    runs <- take_rows(table, seq_len(nrow(table)))
    return(list(
      runs = without_tags(runs), model = model %||% if (is.matrix(table)) ~ 0 + . else ~.,
      block = block_numbers(runs), weight = rep(1, nrow(runs))
    ))
  }
  runs <- own_runs(design)
  block <- own_blocks(design)
  earlier <- design$spec$existing
  if (NROW(earlier) > 0) {
    runs <- with_earlier_runs(runs, as_table(runs_table(earlier)), design$encoding)
    if (!is.null(block)) block <- c(block, rep(max(block) + 1L, nrow(runs) - length(block)))
  }
  weight <- if (inherits(design, "detpick_weights")) design$data$.weight
  list(
    runs = runs, model = model %||% own_formula(design), block = block,
    variance_ratio = design$blocks$variance_ratio,
    weight = c(weight, rep(1, nrow(runs) - length(weight)))
  )
}

#' Is this a result of [pick_design()] or [design_weights()]?
#' @param x Any object.
#' @noRd
is_design_result <- function(x) inherits(x, c("detpick_design", "detpick_weights"))

#' Drop the columns that the package adds to runs
#' @param runs A data frame.
#' @param used A character vector of columns to keep, whatever their names.
#' @noRd
without_tags <- function(runs, used = NULL) {
  tags <- setdiff(c(".row", ".block", ".shard", ".weight", ".run"), used)
  new_frame(.subset(runs, !names(runs) %in% tags), nrow(runs))
}

#' A design's runs, with the candidates' columns
#' @inheritParams own_formula
#' @noRd
own_runs <- function(design) without_tags(design$data, design$encoding$variables)

#' A design's blocks, or `NULL`. A column `.block` that came with the candidates does not count.
#' @inheritParams own_formula
#' @noRd
own_blocks <- function(design) if (!is.null(design$blocks)) block_numbers(design$data)

#' Each run's block as 1, 2, ..., or `NULL` without a column `.block`
#' @param runs A data frame.
#' @noRd
block_numbers <- function(runs) {
  block <- runs[[".block"]]
  if (is.null(block)) {
    return(NULL)
  }
  incomplete_rows(list(.block = block), "never", "design")
  match(block, unique(block))
}

#' The formula that a design was made for
#' @param design A result of [pick_design()] or [design_weights()].
#' @noRd
own_formula <- function(design) {
  design$spec$model %||% if (is.matrix(design$candidates)) ~ 0 + . else ~.
}

#' Append earlier runs, with `NA` in the columns that they lack
#' @param runs A data frame.
#' @param earlier A data frame or a matrix.
#' @param encoding The design's encoding.
#' @noRd
with_earlier_runs <- function(runs, earlier, encoding) {
  if (isTRUE(encoding$as_is)) {
    both <- rbind(encode_rows(encoding, runs, "design"), encode_rows(encoding, earlier, "existing"))
    return(stats::setNames(take_rows(both, seq_len(nrow(both))), names(runs)))
  }
  earlier <- take_rows(earlier, seq_len(nrow(earlier)))
  unknown <- take_rows(runs, rep(NA_integer_, nrow(earlier)))
  columns <- lapply(stats::setNames(nm = names(runs)), function(name) {
    parts <- list(runs[[name]], earlier[[name]] %||% unknown[[name]])
    if (is.matrix(parts[[1]])) {
      return(do.call(rbind, parts))
    }
    if (!is_categorical(parts[[1]])) {
      return(do.call(c, parts))
    }
    values <- unlist(lapply(parts, as.character))
    factor(values, union(used_levels(parts[[1]]), values))
  })
  new_frame(columns, nrow(runs) + nrow(earlier))
}

#' The linear predictor of each run at a design's guessed coefficients, or `NULL` without any
#' @inheritParams own_formula
#' @param runs A data frame from `as_experiment()`.
#' @noRd
guessed_predictor <- function(design, runs) {
  guess <- if (is_design_result(design)) design$spec$coefficients
  if (is.null(guess)) {
    return(NULL)
  }
  encoding <- design$encoding
  drop(encode_rows(encoding, runs, "design") %*% check_coefficients(guess, encoding$columns))
}

#' Remove the correlation that block effects cause: V^(-1/2) times the rows
#' @param rows A matrix with one row per run.
#' @param block An integer vector from `block_numbers()`, or `NULL`.
#' @param variance_ratio A number. `Inf` leaves only the differences within blocks.
#' @noRd
decorrelate <- function(rows, block, variance_ratio) {
  if (is.null(block)) {
    return(rows)
  }
  sizes <- tabulate(block)
  # Differences from the block's first run make a column that is constant in it exactly zero.
  first <- rows[match(block, block), , drop = FALSE]
  shifted <- rows - first
  means <- unname(rowsum(shifted, block) / sizes)[block, , drop = FALSE]
  shifted - means + (first + means) / sqrt(1 + variance_ratio * sizes[block])
}

#' Which columns of a small matrix are independent, and how the others follow from them
#' @param rows A matrix of doubles.
#' @return A list from `core_column_basis()`, with `tied`: a logical matrix that marks the kept
#'   columns (rows) on which each aliased column depends.
#' @noRd
independent_columns <- function(rows) {
  basis <- call_core(core_column_basis, rows, NULL, 0L)
  basis$tied <- abs(scaled_relations(basis)) > 1e-7
  basis
}

#' The inverse of R in a QR decomposition, whose rows' products are the coefficients' covariances
#' @param rows A matrix of full column rank.
#' @noRd
covariance_root <- function(rows) {
  if (ncol(rows) == 0) matrix(0, 0, 0) else backsolve(qr.R(qr(rows, tol = 0)), diag(ncol(rows)))
}
