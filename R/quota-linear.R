# Quotas that cross, and any quotas under a budget, as linear limits on the counts of cells.

# Each group with a lower bound is a constraint of a dense linear program.
most_linear_groups <- 2000

#' The core's linear limits, or an error that says why they cannot be met
#' @param sets A list from `quota_sets()`.
#' @param combination An integer vector: for each used row, its row of `sets$member`.
#' @param keep An integer vector of positions among the used rows.
#' @inheritParams resolve_quotas
#' @return `sets`, and for each set the bounds `lower` and `upper` on the picks that are not fixed.
#'   `leaf` is each row's cell, and a cell has a `combination`, a `cost` and a `supply` of picks.
#'   `money` is the budget for those picks, and `free` says whether there may be fewer of them.
#' @noRd
linear_limits <- function(sets, combination, k, keep, replace, fractional, budget) {
  demanding <- sum(sets$at_least > 0)
  if (demanding > most_linear_groups) {
    refuse(
      "With a budget or quotas that cross, at most {format_count(most_linear_groups)} groups may
       have {.arg exactly} or {.arg at_least}, but {format_count(demanding)} do.",
      "detpick_quota_error"
    )
  }
  cells <- cost_cells(combination, budget$cost)
  size <- length(cells$cost)
  supply <- tabulate(cells$leaf, size) - tabulate(cells$leaf[keep], size)
  kept <- tabulate(sets$member[combination[keep], ], length(sets$size))
  limits <- c(sets, cells, list(
    lower = pmax(as.double(sets$at_least) - kept, 0), upper = as.double(sets$at_most) - kept,
    supply = if (replace) rep(Inf, size) else as.double(supply),
    money = Inf, free = isTRUE(budget$free)
  ))
  picks <- k - length(keep)
  # Where the number of runs is free, only the budget may be blamed for too few.
  if (limits$free) picks <- max(picks, sum(limits$lower))
  verdict <- if (limits$free && length(sets$size) == 0) {
    list(found = TRUE, least_cost = 0)
  } else {
    call_core(core_check_limits, limits, picks, !fractional)
  }
  if (!verdict$found) refuse_conflict(limits, verdict, k, length(keep))
  if (!is.null(budget)) {
    check_least_cost(budget, verdict$least_cost, k, length(sets$size) > 0)
    limits$money <- budget$money
  }
  limits
}

#' Split the rows of each combination of groups by their cost
#' @inheritParams linear_limits
#' @param cost `NULL`, or a numeric vector with one entry per used row.
#' @noRd
cost_cells <- function(combination, cost) {
  if (is.null(cost)) {
    size <- max(combination)
    return(list(leaf = combination, combination = seq_len(size), cost = numeric(size)))
  }
  sorted <- order(combination, cost, method = "radix")
  cells <- list(combination = combination[sorted], cost = cost[sorted])
  runs <- vctrs::vec_identify_runs(vctrs::new_data_frame(cells))
  leaf <- integer(length(cost))
  leaf[sorted] <- runs
  if (attr(runs, "n") < length(cost)) cells <- lapply(cells, `[`, example_of_each(runs))
  c(cells, list(leaf = leaf))
}

#' The error for quotas that each can be met alone, but were not met together
#' @param limits A list from `linear_limits()`.
#' @param verdict A list from `core_check_limits()`.
#' @param kept A count of kept rows.
#' @inheritParams resolve_quotas
#' @noRd
refuse_conflict <- function(limits, verdict, k, kept) {
  conflict <- verdict$conflict[verdict$conflict <= length(limits$size)]
  groups <- name_groups(limits, if (length(conflict) > 0) conflict else seq_along(limits$size))
  rows <- if (limits$free) "rows" else counted(k, "row")
  if (kept > 0) rows <- paste(rows, "with those in `keep`")
  refuse(c(
    if (verdict$impossible) {
      "The quotas cannot be met together: no choice of {rows} satisfies {groups}."
    } else {
      "No choice of {rows} was found that satisfies {groups}, though one may exist."
    },
    i = if (length(conflict) == 0 && verdict$impossible) "Only fractions of rows could.",
    i = "Loosen one of these quotas{if (limits$free) '' else ', or change `k`'}."
  ), "detpick_quota_error", groups = groups)
}

#' Refuse quotas that cross where only nested ones are covered
#' @param crossing `NULL`, or a string from `crossing_groups()`.
#' @noRd
check_nested <- function(crossing) {
  if (!is.null(crossing)) {
    refuse(c(
      "Coresets and shards do not cover quotas that cross: {crossing} share some rows, but neither
       lies inside the other.",
      i = "Put one quota on their combinations, as in {.code quota(~ site:year, ...)}, or give one
           table in memory."
    ), c("detpick_not_covered", "detpick_quota_error"))
  }
}
