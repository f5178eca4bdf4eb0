# Blocks, and subblocks within them. With Z the indicators of a stratum's groups, the runs have
# covariance V = I + the sum of ratio * ZZ'. An infinite ratio makes the groups' effects fixed.

stratum_columns <- c(".block", ".subblock")

#' The strata that some runs' columns define
#' @param runs A data frame.
#' @param ratios A numeric vector of variance ratios, outermost first, or `NULL` if not yet known.
#' @param arg A string, the argument's name.
#' @return A list: `groups` (for each stratum, outermost first, each run's group as 1, 2, ...) and
#'   `ratios`.
#' @noRd
read_strata <- function(runs, ratios = NULL, arg = "design") {
  columns <- .subset(runs, intersect(stratum_columns, names(runs)))
  if (identical(names(columns), ".subblock")) {
    refuse("{.arg {arg}} has a column {.field .subblock}, but no {.field .block} to nest it in.")
  }
  incomplete_rows(columns, "never", arg)
  groups <- lapply(columns, function(labels) match(labels, unique(labels)))
  # Subblocks may be numbered afresh in each block.
  if (length(groups) == 2) groups[[2]] <- combination_numbers(groups)
  list(groups = groups, ratios = ratios)
}

#' Number the distinct rows of some columns, in the order in which they appear
#' @param columns A named list of vectors or matrices.
#' @param n A count of rows.
#' @noRd
combination_numbers <- function(columns, n = NROW(columns[[1]])) {
  as.vector(vctrs::vec_group_id(new_frame(columns, n)))
}

#' A design's strata. Its existing runs come last, in a block of their own.
#' @param design A result of [pick_design()] or [design_weights()].
#' @param earlier A count of existing runs.
#' @noRd
own_strata <- function(design, earlier = 0) {
  ratios <- design$blocks$variance_ratio
  # A column .block that came with the candidates does not count.
  strata <- read_strata(design$data[stratum_columns[seq_along(ratios)]], ratios)
  strata$groups <- lapply(strata$groups, function(group) c(group, rep(max(group) + 1L, earlier)))
  strata
}

#' The innermost stratum whose effects are fixed, or 0
#' @param strata A list from `read_strata()`.
#' @noRd
fixed_depth <- function(strata) max(which(is.infinite(as.double(strata$ratios))), 0L)

#' Remove the correlation that the strata cause: a root of V^-1, times the rows
#' @param rows A matrix with one row per run.
#' @inheritParams fixed_depth
#' @noRd
decorrelate <- function(rows, strata) {
  within <- 0
  scale <- rep(1, nrow(rows))
  for (depth in rev(seq_along(strata$groups))) {
    group <- strata$groups[[depth]]
    precision <- as.vector(rowsum(scale^2, group))
    # Differences from the group's first run make a column that is constant in it exactly zero.
    first <- rows[match(group, group), , drop = FALSE]
    shifted <- rows - first
    means <- unname(rowsum(scale^2 * shifted, group) / precision)[group, , drop = FALSE]
    within <- within + scale * (shifted - means)
    if (is.infinite(strata$ratios[[depth]])) {
      return(within)
    }
    rows <- first + means
    scale <- scale / sqrt(1 + strata$ratios[[depth]] * precision[group])
  }
  if (length(strata$groups) == 0) rows else within + scale * rows
}

#' Where each column of a model is estimated, and the error that is left there
#' @param rows A matrix with one row per run.
#' @inheritParams fixed_depth
#' @param kept An integer vector, the columns that the runs can estimate if strata are ignored, or
#'   `NULL` to find them.
#' @return A list: `depth` (for each column, 1 plus the number of strata within whose groups it can
#'   be estimated), and for each such depth its `name` and `error_df`.
#' @noRd
error_strata <- function(rows, strata, kept = NULL) {
  kept <- kept %||% independent_columns(rows)$kept
  depth <- replace(integer(ncol(rows)), kept, 1L)
  ranks <- length(kept)
  for (at in seq_along(strata$groups)) {
    group <- strata$groups[[at]]
    within <- independent_columns(rows[, kept, drop = FALSE] - rows[match(group, group), kept])
    ranks <- c(ranks, max(group) + length(within$kept))
    lost <- c(within$aliased, if (at > fixed_depth(strata)) within$kept[rowSums(within$tied) > 0])
    depth[setdiff(kept, kept[lost])] <- at + 1L
  }
  error_df <- diff(c(ranks, nrow(rows)))
  units <- c("blocks", "subblocks")[seq_along(strata$groups)]
  list(
    depth = depth, error_df = replace(error_df, seq_len(fixed_depth(strata)), 0L),
    name = if (length(units) > 0) c(paste("between", units), paste("within", rev(units)[[1]]))
  )
}

#' Each stratum's degrees of freedom for pure error: those that a mean for every treatment leaves
#' @param treatment An integer vector, each run's treatment as 1, 2, ...
#' @inheritParams fixed_depth
#' @noRd
pure_error_df <- function(treatment, strata) {
  ranks <- vapply(strata$groups, function(group) {
    max(group) + max(treatment) - count_connected(group, treatment)
  }, 0L, USE.NAMES = FALSE)
  replace(diff(c(max(treatment), ranks, length(treatment))), seq_len(fixed_depth(strata)), 0L)
}

#' How many sets of groups there are that no chain of shared treatments joins
#' @param group An integer vector.
#' @inheritParams pure_error_df
#' @noRd
count_connected <- function(group, treatment) {
  least <- function(labels, by) labels[order(labels)][match(by, by[order(labels)])]
  labels <- match(group, group)
  repeat {
    # A label is a run of the same set, so following it shortens long chains.
    joined <- least(least(labels, treatment), group)
    joined <- joined[joined]
    if (identical(joined, labels)) {
      return(length(unique(labels)))
    }
    labels <- joined
  }
}
