# Chooses between the two searches for a diverse subset, and explains a singular outcome.

#' Find a diverse subset
#' @param problem A list from `diverse_problem()`.
#' @param method A string, "exchange" or "greedy".
#' @param control A [pick_control()] list.
#' @return A list: `rows` (positions among the used rows, in order), `gains`, `rank`, `stop`, either
#'   `start_value` or for a D-optimal design `efficiency`, and `features` if it changed them.
#' @noRd
solve_diverse <- function(problem, method, control) {
  features <- problem$features
  given <- problem
  if (counts_within_span(features)) problem$features <- without_barred_rows(problem)
  if (is_explicit(features) && problem$k > ncol(features$matrix)) {
    return(pass_rank(given, method, control))
  }
  found <- search_volume(problem, method, control)
  if (found$rank == problem$k) {
    return(found)
  }
  check_enough_quality(features$quality, problem$k)
  if (isTRUE(problem$narrowings > 0)) {
    return(solve_narrower(problem, method, control))
  }
  rank <- free_rank(problem, found, control)
  if (rank > 0 && may_pass_rank(problem)) {
    return(pass_rank(given, method, control))
  }
  # An indefinite matrix also runs out of positive gains, and was tested only in blocks.
  if (features$kernel == "precomputed") {
    check_kernel_matrix(features$matrix, whole_psd_rows, features$ridge, control)
  }
  refuse_above_rank(problem$k, rank, features)
}

#' Pick more rows than the rank of the features: spread them, or make a design
#' @inheritParams solve_diverse
#' @noRd
pass_rank <- function(problem, method, control) {
  if (isTRUE(problem$spread)) {
    problem$features <- spread_features(problem$features, problem$k, control)
    return(c(solve_diverse(problem, method, control), problem["features"]))
  }
  if (counts_within_span(problem$features)) problem$features <- without_barred_rows(problem)
  solve_above_rank(problem, method, control)
}

#' The kernel's rank, up to `k`. It refuses if only `keep` or the quotas made the picks singular.
#' @inheritParams refuse_singular_choice
#' @inheritParams solve_diverse
#' @noRd
free_rank <- function(problem, found, control) {
  free <- list(features = problem$features, k = problem$k, kept = integer())
  constrained <- length(problem$kept) + length(problem$quotas) > 0
  rank <- if (constrained) search_volume(free, "greedy", control)$rank else found$rank
  if (rank == problem$k) refuse_singular_choice(problem, found)
  rank
}

#' May `k` exceed the rank where that is below the number of features?
#' @inheritParams solve_diverse
#' @noRd
may_pass_rank <- function(problem) {
  features <- problem$features
  counts_within_span(features) || (is_explicit(features) && isTRUE(problem$spread))
}

#' Solve again at half the bandwidth. Distances that are not Euclidean need not give a positive
#' definite kernel, but do at a small enough one.
#' @inheritParams solve_diverse
#' @noRd
solve_narrower <- function(problem, method, control) {
  problem$features$bandwidth <- problem$features$bandwidth / 2
  problem$narrowings <- problem$narrowings - 1
  c(solve_diverse(problem, method, control), problem["features"])
}

#' Is the kernel the inner product of the features, whose rank `k` may then exceed?
#' @param features A list from `kernel_features()`.
#' @noRd
is_explicit <- function(features) features$kernel %in% c("linear", "cosine") && features$ridge == 0

#' May redundant features be ignored? A model's indicators always are redundant.
#' @inheritParams is_explicit
#' @noRd
counts_within_span <- function(features) {
  is_explicit(features) && !is.null(features$encoding$scaling)
}

#' The features, with quality zero for rows that the quotas shut out, so that they span nothing
#' @inheritParams solve_diverse
#' @noRd
without_barred_rows <- function(problem) {
  features <- problem$features
  closed <- barred_rows(problem$quotas)
  if (any(closed)) features$quality <- (features$quality %||% 1) * !closed
  features
}

#' Refuse more picks than there are rows of positive quality
#' @param quality `NULL` or a numeric vector.
#' @param k A count.
#' @noRd
check_enough_quality <- function(quality, k) {
  positive <- sum(quality > 0)
  if (!is.null(quality) && positive < k) {
    refuse(c(
      "{.arg k} is {k}, but {.arg quality} is above zero in only {positive} row{?s}.",
      i = "A row of quality zero makes the determinant zero. Lower {.arg k}, or raise those scores."
    ), "detpick_above_rank")
  }
}

#' Maximize the determinant of the picks' kernel matrix
#' @inheritParams solve_diverse
#' @noRd
search_volume <- function(problem, method, control) {
  pool <- min(feature_count(problem$features$matrix), 6000)
  check_size(pool + 2 * problem$k, problem$k, "The search's working matrices, stacked,")
  run <- function(features, rescaled) {
    call_core(
      core_pick_diverse, features, problem$k - length(problem$kept), problem$quotas, problem$kept,
      problem[["start"]], method == "exchange", rescaled,
      control = control, random = method == "exchange"
    )
  }
  found <- run(problem$features, FALSE)
  if (is.null(found)) {
    features <- rescale_features(problem$features)
    found <- run(features, TRUE)
    found$gains <- found$gains + features$log_unit
    found$start_value <- found$start_value + problem$k * features$log_unit
  }
  found
}

#' Divide the kernel by a constant, `exp(log_unit)`, that brings its entries near one
#' @param features A list from `kernel_features()`.
#' @noRd
rescale_features <- function(features) {
  unit_of <- function(...) max(abs(range(...)), .Machine$double.xmin)
  features$log_unit <- 0
  if (!is.null(features$quality)) {
    unit <- unit_of(features$quality)
    features$quality <- features$quality / unit
    features$log_unit <- 2 * log(unit)
  }
  power <- switch(features$kernel, linear = 2, precomputed = 1)
  if (!is.null(power)) {
    unit <- unit_of(features$matrix, features$ridge^(1 / power))
    features$matrix <- features$matrix / unit
    features$ridge <- (features$ridge^(1 / power) / unit)^power
    features$log_unit <- features$log_unit + power * log(unit)
  }
  features
}

#' The error for `keep` or quotas that allow only singular selections
#' @inheritParams solve_diverse
#' @param found A list from `search_volume()`.
#' @noRd
refuse_singular_choice <- function(problem, found) {
  hint <- "With a small {.arg ridge}, such rows can be picked together."
  if (found$stop == "dependent_keep") {
    at <- problem$kept[[length(found$rows) + 1]]
    row <- problem$features$rows[at] %||% at
    refuse(c(
      "Row {row} of {.arg keep} is zero, or a combination of the kept rows before it, so the
       determinant is zero.",
      i = hint
    ), "detpick_singular", row = row)
  }
  if (is.null(problem$quotas)) {
    refuse(c("With {.arg keep}, the kernel's numerical rank is only {found$rank}.", i = hint))
  }
  if (!is.null(problem$quotas$crossing)) {
    refuse(c(
      "No selection was found that meets the quotas and has a determinant above zero.",
      i = hint
    ), c("detpick_quota_error", "detpick_singular"))
  }
  groups <- quota_counts(problem$quotas, found$rows)
  short <- which(groups$picked < groups$at_least)
  full <- which(groups$picked >= groups$at_most)
  cause <- if (length(short) > 0) {
    paste("Too few different rows are left to fill", name_groups(groups, short))
  } else {
    paste("The other directions are all in", name_groups(groups, full))
  }
  refuse(c(
    "Every selection that meets the quotas has determinant zero: at most {found$rank} of its
     {problem$k} rows can be independent.",
    i = "{cause}.", i = hint
  ), c("detpick_quota_error", "detpick_singular"), cause = cause)
}

#' The same error above the rank
#' @inheritParams solve_diverse
#' @param rank A count, the rank of the features.
#' @noRd
refuse_unspanned <- function(problem, rank) {
  limits <- c(
    if (length(problem$kept) > 0) "`keep`",
    if (!is.null(problem$quotas)) paste("the quotas:", problem$quotas$description)
  )
  refuse(c(
    "No {problem$k} rows span all {rank} directions of the features under {limits}.",
    i = "The determinant is then zero. With a small {.arg ridge} it is not."
  ), c(if (!is.null(problem$quotas)) "detpick_quota_error", "detpick_singular"), limits = limits)
}

#' Pick more rows than the features have dimensions, as a D-optimal design
#' @inheritParams solve_diverse
#' @noRd
solve_above_rank <- function(problem, method, control) {
  features <- problem$features
  scaled <- as_table(features$matrix)
  if (features$kernel == "cosine" || !is.null(features$quality)) {
    scaled <- scaled * call_core(core_row_scale, features, control = control)
  }
  basis <- call_core(core_column_basis, scaled, NULL, 0L, control = control)
  rank <- length(basis$kept)
  if (rank < ncol(scaled)) {
    if (rank == 0 || !counts_within_span(features)) {
      refuse_above_rank(problem$k, rank, features)
    }
    scaled <- scaled[, basis$kept, drop = FALSE]
  }
  solved <- call_core(
    core_span_diverse, scaled, problem$k - length(problem$kept), problem$quotas, problem$kept,
    method == "exchange",
    control = control, random = method == "exchange"
  )
  if (solved$stopped == "inestimable") refuse_unspanned(problem, rank)
  rows <- c(problem$kept, solved$rows)

  # These coordinates give the picks the inner products that they have over all the columns.
  stretch <- chol(diag(rank) + tcrossprod(matrix(basis$relations, rank)))
  picks <- rescale_features(list(
    matrix = tcrossprod(scaled[rows, , drop = FALSE], stretch), kernel = "linear", ridge = 0,
    quality = NULL
  ))
  found <- call_core(core_rank_rows, picks, seq_along(rows), length(problem$kept))
  list(
    rows = rows[found$rows], gains = found$gains + picks$log_unit * (seq_along(rows) <= rank),
    rank = rank, stop = solved$stopped, efficiency = exp(solved$log_bound - solved$log_value)
  )
}
