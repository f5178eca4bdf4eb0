# From the counts of cells to a tree of groups whose bounds can be met.

#' Arrange nested groups as a tree
#' @param sets A list from `quota_sets()`.
#' @param k The count of picks, or an integer vector of the least and the most.
#' @param supply,kept Numeric vectors: each cell's number of rows, and of picks that are fixed.
#' @inheritParams resolve_quotas
#' @return A list with one entry per group, depth first from the root, in each of: `parent` (0 for
#'   the root) and `depth`; `lower` and `upper`, which bound the picks that are not fixed;
#'   `at_least` and `at_most` as the user gave them; and the names `by` and `group`, which are `NA`
#'   for the root and for a group's remaining rows. Then `leaf`, each cell's innermost group.
#' @noRd
quota_tree <- function(sets, k, supply, kept, replace, fractional) {
  tree <- nest_sets(sets)
  tree$at_least[[1]] <- min(k)
  tree$at_most[[1]] <- max(k)
  size <- length(tree$parent)
  kept <- sum_by(kept, tree$leaf, size)
  supply <- sum_by(supply, tree$leaf, size)
  if (replace) supply[supply > 0] <- Inf
  tighten_bounds(tree, supply, kept, fractional)
}

#' The groups that have bounds and rows, over all quotas
#' @param quotas A list of [quota()]s.
#' @param cells A list with a factor for each quota, giving each cell's group. Cells may repeat.
#' @return A list: `by`, `group`, `at_least`, `at_most` and `size` (in cells) for each such set,
#'   and `member`, a matrix of cells by quotas that holds each cell's set, or `NA`.
#' @noRd
quota_sets <- function(quotas, cells) {
  sets <- list()
  member <- matrix(NA_integer_, max(lengths(cells), 1), length(quotas))
  for (j in seq_along(quotas)) {
    groups <- levels(cells[[j]])
    size <- tabulate(cells[[j]], length(groups))
    bounds <- group_bounds(quotas[[j]], groups, size)
    bounded <- which(size > 0 & (bounds$at_least > 0 | bounds$at_most < Inf))
    member[, j] <- length(sets$size) + match(as.integer(cells[[j]]), bounded)
    added <- c(list(by = rep(quotas[[j]]$label, length(size)), group = groups, size = size), bounds)
    for (field in names(added)) sets[[field]] <- c(sets[[field]], added[[field]][bounded])
  }
  c(sets, list(member = member))
}

#' One quota's bounds for each of its groups
#' @param quota A [quota()].
#' @param groups A character vector of all its groups.
#' @param size An integer vector, zero for a group with no rows.
#' @noRd
group_bounds <- function(quota, groups, size) {
  spread <- function(kind, otherwise) {
    counts <- quota$counts[[kind]] %||% otherwise
    if (is.null(names(counts))) {
      return(rep(counts, length(groups)))
    }
    at <- match(names(counts), groups)
    if (anyNA(at)) {
      refuse(c(
        "{.arg {kind}} names {.val {utils::head(names(counts)[is.na(at)], 5)}}, which {?is not a
         group/are not groups} of {.field {quota$label}}.",
        i = "Its groups are {first_few(groups, 8)}."
      ), "detpick_quota_error")
    }
    replace(rep(otherwise, length(groups)), at, counts)
  }
  at_least <- pmax(spread("exactly", 0), spread("at_least", 0))
  at_most <- pmin(spread("exactly", Inf), spread("at_most", Inf))
  bad <- which(at_least > at_most | (at_least > 0 & size == 0))[1]
  if (!is.na(bad)) {
    refuse(paste(
      "Group {.val {groups[[bad]]}} of {.field {quota$label}} must have at least
       {at_least[[bad]]} pick{?s}, but",
      if (size[[bad]] == 0) "it has no usable rows." else "also at most {at_most[[bad]]}."
    ), "detpick_quota_error")
  }
  list(at_least = at_least, at_most = at_most)
}

#' Two groups that overlap when neither holds the other, in words, or `NULL` if there are none
#' @inheritParams quota_tree
#' @noRd
crossing_groups <- function(sets) {
  for (j in seq_len(ncol(sets$member))) {
    for (i in seq_len(j - 1)) {
      pair <- combination_codes(list(sets$member[, i], sets$member[, j]))
      smaller <- pmin(sets$size[sets$member[, i]], sets$size[sets$member[, j]])
      crossing <- which(tabulate(pair)[pair] < smaller)
      if (length(crossing) > 0) {
        return(name_groups(sets, sets$member[crossing[[1]], c(i, j)]))
      }
    }
  }
  NULL
}

#' Groups in a message, such as 'groups "a", "b" of site'
#' @param sets A list with `by` and `group`.
#' @param which An integer vector of positions in them.
#' @noRd
name_groups <- function(sets, which) {
  by <- sets$by[which]
  parts <- vapply(unique(by), function(label) {
    groups <- sets$group[which][by == label]
    noun <- if (length(groups) == 1) "group" else "groups"
    paste(noun, first_few(paste0("\"", groups, "\"")), "of", label)
  }, "")
  paste(parts, collapse = " and ")
}

#' Number nested sets depth first, adding a root, and a leaf for the remaining rows of a parent
#' @inheritParams quota_tree
#' @noRd
nest_sets <- function(sets) {
  member <- sets$member
  cells <- nrow(member)
  # Each cell's sets from the outermost in, then NA. Node 1 is the root.
  inward <- order(row(member), -sets$size[member], col(member))
  path <- cbind(1L, matrix(member[inward] + 1L, cells, byrow = TRUE), NA)
  depth <- rowSums(!is.na(path))
  innermost <- path[cbind(seq_len(cells), depth)]
  parents <- path[, -ncol(path)][!is.na(path[, -1])]
  remaining <- which(innermost %in% parents)
  extra <- match(innermost[remaining], unique(innermost[remaining])) + length(sets$size) + 1L
  path[cbind(remaining, depth[remaining] + 1)] <- innermost[remaining] <- extra

  # Reading the sorted paths one after another meets the nodes in depth-first order.
  walk <- t(path[do.call(order, split(path, col(path))), , drop = FALSE])
  first <- which(!duplicated(as.vector(walk)) & !is.na(walk))
  nodes <- walk[first]
  set <- c(NA, seq_along(sets$size))[nodes]
  list(
    parent = c(0L, match(walk[first[-1] - 1L], nodes)),
    depth = (first - 1L) %% nrow(walk),
    by = sets$by[set],
    group = sets$group[set],
    at_least = pmax(sets$at_least[set], 0, na.rm = TRUE),
    at_most = pmin(sets$at_most[set], Inf, na.rm = TRUE),
    leaf = match(innermost, nodes)
  )
}

#' The sums of `values` for each of the groups 1, ..., `size`
#' @param values A numeric vector.
#' @param group An integer vector of the same length.
#' @param size A count.
#' @noRd
sum_by <- function(values, group, size) {
  replace(numeric(size), unique(group), rowsum(as.double(values), group, reorder = FALSE))
}

#' Add the values of all inner groups to each group's own
#' @param tree A list with `parent` and `depth`.
#' @param values A numeric vector with one entry per group.
#' @param adjust A function of some groups' totals and positions, giving what they pass upward.
#' @noRd
subtree_sums <- function(tree, values, adjust = function(totals, groups) totals) {
  for (depth in rev(seq_len(max(tree$depth)))) {
    groups <- which(tree$depth == depth)
    values <- values + sum_by(adjust(values[groups], groups), tree$parent[groups], length(values))
  }
  values
}

#' Add `lower` and `upper` to a tree, or refuse the innermost group whose bounds cannot be met
#' @param tree A list from `nest_sets()`.
#' @param supply,kept Numeric vectors with one entry per group, zero except at the leaves.
#' @inheritParams resolve_quotas
#' @noRd
tighten_bounds <- function(tree, supply, kept, fractional) {
  inside <- list(
    need = subtree_sums(tree, kept, function(need, groups) pmax(need, tree$at_least[groups])),
    room = subtree_sums(tree, supply, function(room, groups) pmin(room, tree$at_most[groups])),
    supply = subtree_sums(tree, supply),
    kept = subtree_sums(tree, kept)
  )
  lower <- pmax(inside$need, tree$at_least)
  upper <- pmin(inside$room, tree$at_most)
  broken <- which(lower > upper)
  if (length(broken) > 0) {
    refuse_bounds(tree, broken[[which.max(tree$depth[broken])]], inside, fractional)
  }
  tree$lower <- as.integer(lower - inside$kept)
  tree$upper <- as.integer(pmin(upper, upper[[1]]) - inside$kept)
  tree
}

#' Say why one group's bounds cannot be met
#' @param g A position in the tree.
#' @param inside A list of numeric vectors: what the contents of each group `need`, have `room`
#'   for, can `supply`, and have `kept`.
#' @inheritParams tighten_bounds
#' @noRd
refuse_bounds <- function(tree, g, inside, fractional) {
  too_many <- inside$need[[g]] > tree$at_most[[g]]
  demand <- if (g == 1) {
    paste("`k` is", format_count(tree$at_most[[g]]))
  } else {
    bound <- if (too_many) tree$at_most[[g]] else tree$at_least[[g]]
    verb <- if (too_many) "may have at most" else "must have at least"
    paste(name_groups(tree, g), verb, format_count(bound))
  }
  cause <- if (too_many) explain_need(tree, g, inside) else explain_room(tree, g, inside)
  refuse(c(
    "The quotas cannot be met: {demand}, but {cause}.",
    i = if (g == 1 && fractional) "Quotas count runs, and {.arg k} is the total of the weights.",
    i = if (g == 1) "Change {.arg k} or the quotas."
  ), "detpick_quota_error", demand = demand, cause = cause)
}

#' The groups below `g`
#' @inheritParams refuse_bounds
#' @noRd
inner_groups <- function(tree, g) {
  later <- seq_along(tree$depth) > g
  which(later & cumsum(later & tree$depth <= tree$depth[[g]]) == 0)
}

#' Why a group needs more picks than it may have
#' @inheritParams refuse_bounds
#' @noRd
explain_need <- function(tree, g, inside) {
  kept <- format_count(inside$kept[[g]])
  if (inside$kept[[g]] > tree$at_most[[g]]) {
    return(paste("`keep` takes", kept, "of its rows"))
  }
  inner <- inner_groups(tree, g)
  demanding <- inner[tree$at_least[inner] > inside$need[inner]]
  paste0(
    "it takes ", format_count(inside$need[[g]]), " to fill ", name_groups(tree, demanding),
    if (inside$kept[[g]] > 0) paste0(" and hold `keep` (", kept, ")")
  )
}

#' Why a group cannot supply the picks that it must have
#' @inheritParams refuse_bounds
#' @noRd
explain_room <- function(tree, g, inside) {
  supply <- inside$supply[[g]]
  if (supply == inside$room[[g]]) {
    rows <- if (supply == 1) "usable row" else "usable rows"
    return(paste(if (g == 1) "`x`" else "it", "has only", format_count(supply), rows))
  }
  inner <- inner_groups(tree, g)
  capped <- inner[tree$at_most[inner] < inside$room[inner]]
  paste(
    "only", format_count(inside$room[[g]]), "can be picked within the limits on",
    name_groups(tree, capped)
  )
}
