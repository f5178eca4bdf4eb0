#' Limit how many rows come from each group
#'
#' A quota is for the `quotas` argument of [pick_design()], [design_weights()], [pick_diverse()] and
#' [pick_sample()]. Give several as a list, and all of them hold.
#'
#' @param by The groups: a vector with one entry per row of `x`, a column's name, or a one-sided
#'   formula in the columns of `x`, such as `~ site`. A formula with several variables, such as
#'   `~ region:site`, has a group for each combination, with names such as `"north:2"`.
#' @param exactly,at_most,at_least Counts of rows: one whole number for every group that has rows,
#'   or a vector named by group. A group that is left out is unconstrained. All that are given
#'   apply together, and rows in `keep` count toward them.
#'
#' @section Several quotas:
#' Groups may be nested, as sites are in regions, or they may cross, as sites do with years. Nested
#' quotas are the faster kind, and the only one that [coreset()] and [shards()] take.
#'
#' Quotas that cannot be met together get an error that names the groups in conflict. For nested
#' quotas, and for two that cross, that question is always decided. With three or more that cross it
#' can be very hard, and the error says so if the search gave up without a proof. Under crossing
#' quotas or a [budget][budgets], up to 2,000 groups may have `exactly` or `at_least`.
#'
#' @return A list of class `detpick_quota`.
#' @examples
#' quota(~Species, exactly = 2)
#' pick_diverse(iris, 6, quotas = quota(~Species, at_least = c(setosa = 3), at_most = 4))
#'
#' # Three states from each region, and at most two from any division.
#' nested <- list(quota(state.region, exactly = 3), quota(state.division, at_most = 2))
#' pick_diverse(as.data.frame(state.x77), 12, kernel = "rbf", quotas = nested)
#'
#' # Twelve cars, balanced on two margins
#' margins <- list(quota(~cyl, exactly = 4), quota(~am, exactly = 6))
#' design <- pick_design(mtcars, 12, ~ wt + hp, quotas = margins)
#' table(mtcars[design$rows, c("cyl", "am")])
#' @export
quota <- function(by, exactly = NULL, at_most = NULL, at_least = NULL) {
  if (missing(by)) refuse("{.arg by} is missing. Give the groups, as in {.code quota(~site, ...)}.")
  typed <- substitute(by)
  by <- tryCatch(by, error = function(cause) {
    refuse(
      "{.arg by} cannot be evaluated. For a column, write a formula such as {.code ~ site}.",
      parent = cause
    )
  })
  if (is.data.frame(by) && ncol(by) == 1) by <- by[[1]]
  label <- grouping_label(by, typed)
  counts <- list(
    exactly = check_quota_counts(exactly, "exactly"),
    at_least = check_quota_counts(at_least, "at_least"),
    at_most = check_quota_counts(at_most, "at_most")
  )
  counts <- counts[lengths(counts) > 0]
  if (length(counts) == 0) {
    refuse("A quota needs one of {.arg exactly}, {.arg at_most} and {.arg at_least}.")
  }
  structure(list(by = by, label = label, counts = counts), class = "detpick_quota")
}

#' @export
print.detpick_quota <- function(x, ...) {
  cat("Quota: ", describe_quota(x), "\n", sep = "")
  invisible(x)
}

#' Check `by`, and find what to call it in messages
#' @param by The value given.
#' @param typed The expression that gave it.
#' @noRd
grouping_label <- function(by, typed) {
  if (rlang::is_formula(by, lhs = FALSE)) {
    return(deparse1(by[[2]]))
  }
  if (!is_grouping(by)) {
    refuse(
      "{.arg by} must be a vector with one entry per row or a one-sided formula such as
       {.code ~ site}, not {describe_value(by)}."
    )
  }
  if (rlang::is_string(by)) {
    return(by)
  }
  if (is.language(typed)) rlang::as_label(typed) else "group"
}

#' Can this label rows?
#' @param x Any object.
#' @noRd
is_grouping <- function(x) is.atomic(x) && length(x) > 0 && NCOL(x) == 1

#' Check the counts of a quota
#' @param counts The value given.
#' @param arg A string, the argument's name.
#' @return `NULL`, one number, or a named numeric vector.
#' @noRd
check_quota_counts <- function(counts, arg) {
  if (is.null(counts)) {
    return(NULL)
  }
  if (is.list(counts) && all(lengths(counts) == 1)) counts <- unlist(counts)
  if (!is.numeric(counts) || length(counts) == 0) {
    refuse("{.arg {arg}} must hold counts of rows, not {describe_value(counts)}.")
  }
  groups <- names(counts)
  check_group_names(groups, length(counts), arg)
  counts <- as.double(counts)
  whole <- abs(counts - round(counts)) < 1e-8 | (arg == "at_most" & counts == Inf)
  bad <- which(!(whole & counts >= 0) %in% TRUE)
  if (length(bad) > 0) {
    given <- paste(c(counts[[bad[[1]]]], groups[bad[[1]]]), collapse = " for group ")
    refuse("{.arg {arg}} must hold whole numbers of at least 0, not {given}.", given = given)
  }
  stats::setNames(round(counts), groups)
}

#' Check that several counts have a different name each
#' @param groups A character vector or `NULL`, the names.
#' @param size A count, how many counts there are.
#' @inheritParams check_quota_counts
#' @noRd
check_group_names <- function(groups, size, arg) {
  if (size > 1 && (is.null(groups) || sum(!nzchar(groups)) > 1)) {
    refuse(
      "{.arg {arg}} must be one number for all groups, or be named by group, as in
       {.code c(north = 2, south = 3)}."
    )
  }
  if (anyDuplicated(groups)) {
    refuse("{.arg {arg}} names group {.val {groups[anyDuplicated(groups)]}} more than once.")
  }
}

#' A quota in words, such as "at most 2 per site"
#' @param quota A [quota()].
#' @noRd
describe_quota <- function(quota) {
  parts <- vapply(names(quota$counts), function(kind) {
    counts <- quota$counts[[kind]]
    amount <- if (is.null(names(counts))) {
      paste(format_count(counts), "per", quota$label)
    } else {
      each <- paste(format_count(counts), "from", names(counts))
      paste0(first_few(each, 3), " (", quota$label, ")")
    }
    paste(chartr("_", " ", kind), amount)
  }, "")
  paste(parts, collapse = " and ")
}

#' Check a `quotas` argument
#' @param quotas The value given.
#' @return A list of quotas, possibly empty.
#' @noRd
check_quotas <- function(quotas) {
  if (inherits(quotas, "detpick_quota")) {
    return(list(quotas))
  }
  if (is.list(quotas)) quotas <- quotas[!vapply(quotas, is.null, NA)]
  listed <- is.list(quotas) && all(vapply(quotas, inherits, NA, "detpick_quota"))
  if (!is.null(quotas) && !listed) {
    refuse("{.arg quotas} must be a {.fn quota} or a list of them, not {describe_value(quotas)}.")
  }
  unname(as.list(quotas))
}

#' Quotas that can be saved: a list of them, or `NULL`
#' @inheritParams check_quotas
#' @inheritParams portable_formula
#' @noRd
portable_quotas <- function(quotas, columns) {
  quotas <- lapply(check_quotas(quotas), function(quota) {
    replace(quota, "by", list(portable_formula(quota$by, columns)))
  })
  if (length(quotas) > 0) quotas
}

#' Turn the user's quotas into the core's limits, or say why they cannot be met
#' @param quotas The `quotas` argument as given.
#' @param x The user's table: a data frame or a matrix.
#' @param k A count of picks, including `keep`.
#' @param rows An integer vector, the positions in `x` that are used. `NULL` is all.
#' @param keep An integer vector of positions in `x`.
#' @param replace A flag: may a row be picked more than once?
#' @param fractional A flag: is `k` a total of weights?
#' @param budget `NULL`, or a list from `check_budget()`.
#' @return `NULL` without quotas or a budget. For nested quotas alone the list from `quota_tree()`,
#'   and otherwise the one from `linear_limits()`. Either has `leaf`, the cell of each used row,
#'   kept rows included; `description`, one line of text; and `crossing`, from `crossing_groups()`.
#' @noRd
resolve_quotas <- function(quotas, x, k, rows = NULL, keep = integer(), replace = FALSE,
                           fractional = FALSE, budget = NULL) {
  quotas <- check_quotas(quotas)
  if (!is.null(rows) && length(keep) > 0) keep <- match(keep, rows)
  if (length(quotas) == 0) {
    sets <- quota_sets(list(), list())
    same <- rep(1L, length(budget$cost))
    return(if (!is.null(budget)) linear_limits(sets, same, k, keep, replace, fractional, budget))
  }
  found <- quota_cells(quotas, x, rows)
  size <- length(found$cells[[1]])
  sets_of <- function(which) quota_sets(quotas[which], found$cells[which])
  tree_of <- function(sets) {
    picks <- if (isTRUE(budget$free)) c(0, .Machine$integer.max) else k
    supply <- tabulate(found$cell, size)
    quota_tree(sets, picks, supply, tabulate(found$cell[keep], size), replace, fractional)
  }
  sets <- sets_of(seq_along(quotas))
  crossing <- crossing_groups(sets)
  # A tree explains a conflict in numbers, so each quota that crosses is first judged alone.
  if (is.null(crossing)) {
    limits <- tree_of(sets)
  } else {
    for (j in seq_along(quotas)) tree_of(sets_of(j))
  }
  if (is.null(crossing) && is.null(budget)) {
    limits$leaf <- limits$leaf[found$cell]
  } else {
    # The core is quickest with the quota of most groups last.
    sets <- sets_of(order(vapply(found$cells, nlevels, 0L)))
    limits <- linear_limits(sets, found$cell, k, keep, replace, fractional, budget)
  }
  description <- paste(vapply(quotas, describe_quota, ""), collapse = "; ")
  c(limits, list(description = description, crossing = crossing))
}

#' How a selection fills each group that has a quota
#' @param tree A list from `resolve_quotas()`.
#' @param picks An integer vector of positions among the used rows, kept rows included.
#' @return A data frame: `by`, `group`, `at_least`, `at_most` and `picked`.
#' @noRd
quota_counts <- function(tree, picks) {
  picked <- if (is.null(tree$member)) {
    subtree_sums(tree, tabulate(tree$leaf[picks], length(tree$parent)))
  } else {
    tabulate(tree$member[tree$combination[tree$leaf[picks]], ], length(tree$group))
  }
  shown <- which(!is.na(tree$group))
  columns <- c(tree[c("by", "group", "at_least", "at_most")], list(picked = as.integer(picked)))
  new_frame(lapply(columns, `[`, shown), length(shown))
}

#' Which used rows are in a group that may have none? A single `FALSE` if there are no such groups.
#' @param tree `NULL`, or a list from `resolve_quotas()`.
#' @noRd
barred_rows <- function(tree) {
  closed <- tree$at_most == 0
  if (!any(closed)) {
    return(FALSE)
  }
  if (!is.null(tree$member)) {
    inside <- matrix(closed[tree$member], nrow(tree$member))
    return((rowSums(inside, na.rm = TRUE) > 0)[tree$combination[tree$leaf]])
  }
  for (depth in seq_len(max(tree$depth))) {
    groups <- which(tree$depth == depth)
    closed[groups] <- closed[groups] | closed[tree$parent[groups]]
  }
  closed[tree$leaf]
}
