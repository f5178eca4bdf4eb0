# pick_diverse() for whole groups of rows.

#' About how many rows `k` picks have
#' @param k A count.
#' @param labels `NULL`, or a factor with each row's group.
#' @noRd
rows_in_picks <- function(k, labels) {
  if (is.null(labels)) k else ceiling(min(k / length(unique(labels)), 1) * length(labels))
}

#' As `diverse_problem()`, with `group`, a factor over the used rows, and `held`, the kept groups
#' @inheritParams diverse_problem
#' @inheritParams rows_in_picks
#' @inheritParams with_spreading
#' @noRd
diverse_group_problem <- function(x, k, features, labels, quotas, keep, spread) {
  rows <- features$rows %||% seq_len(nrow(x))
  group <- droplevels(labels[rows])
  if (k > nlevels(group)) {
    refuse(c(
      "{.arg k} is {k}, but {.arg x} has only {nlevels(group)} group{?s}.",
      i = "Ask for at most {nlevels(group)}."
    ), "detpick_k_too_large")
  }
  if (spread && is_distances(features$matrix) && features$ridge == 0) features$ridge <- 1
  keep <- among_used_rows(check_positions(keep, nrow(x), arg = "keep"), features$rows, "keep")
  held <- unique(as.integer(group)[keep])
  limits <- group_constraints(x, rows, group, k, list(quotas = quotas, replace = FALSE), held)
  list(
    features = features, k = k, group = group, held = held, quotas = limits$quotas, spread = spread,
    kept = which(as.integer(group) %in% held)
  )
}

#' As `solve_diverse()`, with the picked `groups` and their `labels`
#' @param problem A list from `diverse_group_problem()`.
#' @inheritParams solve_diverse
#' @noRd
solve_diverse_groups <- function(problem, method, control) {
  group <- problem$group
  most <- sum(sort(tabulate(group), decreasing = TRUE)[seq_len(problem$k)])
  check_size(3 * most, most, "The search's working matrices, stacked,")
  kernels <- group_kernels(problem, most, control)
  chosen <- call_core(
    core_pick_diverse_groups, kernels$searched, as.integer(group), nlevels(group),
    problem$k - length(problem$held), problem$quotas, problem$held, method == "exchange",
    control = control, random = TRUE
  )
  rows <- union(problem$kept, which(as.integer(group) %in% chosen$groups))
  features <- rescale_features(kernels$valued)
  if (kernels$design) features$matrix <- as_table(features$matrix)
  found <- call_core(core_rank_rows, features, rows, length(problem$kept), control = control)
  if (!all(is.finite(found$gains)) || found$rank < min(length(rows), kernels$rank)) {
    refuse(c(
      "No {problem$k} groups were found whose rows have a determinant above zero.",
      i = "Rows that repeat within a group make it zero. With a small {.arg ridge} it is not."
    ), "detpick_singular")
  }
  found$gains <- found$gains + features$log_unit * (seq_along(rows) <= found$rank)
  c(found, chosen, list(labels = levels(group)[chosen$groups], features = kernels$valued))
}

#' The kernels by which groups are `searched` and `valued`, their `rank`, and whether the value is
#' that of a D-optimal `design`
#' @param most A count, the most rows that the picks can have.
#' @inheritParams solve_diverse_groups
#' @noRd
group_kernels <- function(problem, most, control) {
  features <- problem$features
  rank <- if (is_explicit(features)) ncol(features$matrix) else Inf
  # Indicators are redundant, so a table's rank can be below its number of features.
  if (if (most > rank) !problem$spread else counts_within_span(features)) {
    whitened <- whitened_features(features, control)
    rank <- max(ncol(whitened), 1)
  }
  if (most <= rank) {
    return(list(searched = features, valued = features, rank = rank, design = FALSE))
  }
  if (problem$spread) {
    features <- spread_features(features, rows_in_picks(problem$k, problem$group), control)
    features$ridge <- 1
    return(list(searched = features, valued = features, rank = Inf, design = FALSE))
  }
  # det(I + c X X') is det(I + c X'X), which for a large c ranks designs as det(X'X) does.
  searched <- list(matrix = cbind(1e4 * whitened, 0), kernel = "linear", ridge = 1, quality = NULL)
  list(searched = searched, valued = features, rank = rank, design = TRUE)
}

#' Linear features times their quality, in independent columns with entries of about size one
#' @param features A list from `kernel_features()`.
#' @inheritParams solve_diverse
#' @noRd
whitened_features <- function(features, control) {
  scaled <- as_table(features$matrix) * (features$quality %||% 1)
  basis <- call_core(core_column_basis, scaled, NULL, 0L, control = control)
  kept <- scaled[, basis$kept, drop = FALSE]
  if (ncol(kept) == 0) kept else t(backsolve(basis$factor, t(kept), transpose = TRUE))
}
