# Designs of whole groups of rows. The rows pose the criterion, and the groups are the candidates.

#' [pick_design()] for whole groups
#' @inheritParams find_design
#' @noRd
group_design <- function(x, k, spec, method, control) {
  other <- c("blocks", "potential", "center_points", "replicates")
  other <- other[vapply(spec[other], function(value) length(value) > 0 && !identical(value, 0), NA)]
  if (length(other) > 0) refuse("{.arg group} cannot be used with {.arg {other}}.")
  problem <- group_problem(x, k, spec, control)
  found <- solve_design(problem, method, control)
  design <- new_design(problem, replace(found, "k", length(found$rows)), x, method)
  group <- problem$group
  uses <- tabulate(group[among_used_rows(found$rows, problem$rows, "x")], nlevels(group))
  design$groups <- rep(levels(group), uses / tabulate(group))
  design
}

#' `design_problem()` for `k` whole groups
#' @inheritParams design_problem
#' @return That list, in which `picks`, `quotas` and `excluded` refer to groups. It also has
#'   `group`, a factor over the rows of `matrix`.
#' @noRd
group_problem <- function(x, k, spec, control) {
  spec <- check_design_spec(spec)
  group <- group_labels(spec$group, x)
  by_rows <- spec
  by_rows[c("group", "quotas", "cost", "budget", "keep")] <- list(NULL)
  rows <- design_matrix(x, by_rows)$rows %||% seq_len(nrow(x))
  keep <- check_positions(spec$keep, nrow(x), arg = "keep")
  group <- droplevels(group[rows])
  held <- unique(as.integer(group[among_used_rows(keep, rows, "keep")]))
  spec$keep <- by_rows$keep <- rows[as.integer(group) %in% held]
  problem <- design_problem(x, max(length(spec$keep), 1L), by_rows, control)
  d <- ncol(problem$matrix)
  check_size(nlevels(group) * min(max(tabulate(group)), d), d, "The table of groups")
  units <- group_constraints(x, rows, group, k, spec, held)
  spec$sized <- units$spec$sized
  fields <- c("k", "picks", "excluded", "quotas", "budget")
  problem[fields] <- units[fields]
  problem[c("spec", "group")] <- list(spec, group)
  problem
}

#' Each row's group, as a factor
#' @param by A one-sided formula, a column's name or a vector.
#' @param x The user's table.
#' @noRd
group_labels <- function(by, x) {
  label <- if (rlang::is_formula(by)) deparse1(by[[2]]) else "group"
  withCallingHandlers(
    found <- quota_cells(list(list(by = by, label = label, counts = list())), x),
    detpick_error = function(cause) refuse("Cannot use {.arg group}.", parent = cause)
  )
  found$cells[[1]][found$cell]
}

#' `constrain()` for the groups. A group costs what its rows do.
#' @inheritParams design_problem
#' @param rows An integer vector, the positions in use.
#' @param group A factor over those rows.
#' @param held An integer vector, the groups that are kept.
#' @noRd
group_constraints <- function(x, rows, group, k, spec, held) {
  count <- nlevels(group)
  if (isTRUE(length(held) > k)) {
    refuse("{.arg keep} is in {length(held)} groups, but {.arg k} is {k}.")
  }
  if (!spec$replace && isTRUE(k > count)) {
    refuse(c(
      "{.arg k} is {k}, but {.arg x} has only {count} group{?s}.",
      i = "Ask for at most {count}, or allow repeats with {.code replace = TRUE}."
    ), "detpick_k_too_large")
  }
  first <- match(seq_len(count), as.integer(group))
  spec$quotas <- lapply(check_quotas(spec$quotas), function(quota) {
    labels <- row_groups(quota, x)[rows]
    if (!identical(labels, labels[first][group])) {
      refuse(c(
        "The quota's {.field {quota$label}} varies within a {.arg group}.",
        i = "With {.arg group}, a quota counts whole groups."
      ), "detpick_quota_error")
    }
    replace(quota, "by", list(labels[first]))
  })
  if (!is.null(spec$cost)) {
    spec$cost <- sum_by(row_costs(spec$cost, x, rows), as.integer(group), count)
  }
  units <- list(
    spec = spec, k = k, keep = held, replace = spec$replace, matrix = matrix(0, count, 0)
  )
  constrain(units, new_frame(list(.group = seq_len(count))), FALSE)
}

#' The rows of some groups, as positions in the model matrix
#' @param group A factor.
#' @param chosen An integer vector of its levels, which may repeat.
#' @noRd
rows_of_groups <- function(group, chosen) {
  unlist(split(seq_along(group), group)[chosen], use.names = FALSE)
}
