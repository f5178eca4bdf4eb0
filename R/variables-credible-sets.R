#' Sets of variables that each hold at least one true effect
#'
#' When several variables are almost interchangeable, none has a high inclusion probability, though
#' one of them is surely needed. A credible set names them together.
#'
#' A set starts from the likeliest term that is in no set yet. It grows by the term that most raises
#' the posterior probability that the model has at least one of the set, until that reaches
#' `coverage`. A set that cannot get there with correlated terms is not reported. Near copies can
#' share one effect in a model, which would let a set pass with only one of them. So a set must also
#' reach `coverage` among the models that have no more of the correlated terms than is most likely.
#'
#' The probabilities are estimated from the fit's posterior draws. Identical columns join a set
#' together, and terms in `always` are in no set. The correlation of two factors is the largest
#' between their columns. In a set of many hundreds, correlations are checked against a sample.
#'
#' @param fit A result of [pick_variables()].
#' @param coverage A number between 0 and 1, the probability that a set must reach.
#' @param ... Must be empty.
#' @param min_correlation A number from 0 to 1. Every two terms of a set have at least this absolute
#'   correlation, after `always` is projected out.
#' @return A data frame with one row for each term of each set: `set`, `variable`, its `position` in
#'   `fit$pip`, its `pip`, and the set's `coverage` and `min_correlation`.
#' @examples
#' set.seed(1)
#' x <- matrix(rnorm(100 * 30), 100)
#' x[, 2] <- x[, 1] + rnorm(100, sd = 0.02)
#' fit <- pick_variables(x, x[, 1] + x[, 9] + rnorm(100))
#' credible_sets(fit)
#' @export
credible_sets <- function(fit, coverage = 0.95, ..., min_correlation = 0.5) {
  check_no_dots(...)
  if (missing(fit) || !inherits(fit, "detpick_variables")) {
    refuse("{.arg fit} must be a result of {.fn pick_variables}.")
  }
  coverage <- check_number(coverage, 0, 1, exclusive = TRUE)
  min_correlation <- check_number(min_correlation, 0, 1)
  terms <- fit$plausible$terms
  first_copy <- fit$plausible$first_copy %||% seq_along(fit$pip)
  owner <- match(first_copy[fit$encoding$assign[fit$draws$column]], terms)
  count <- length(fit$draws$sigma)
  distinct <- !is.na(owner) & !duplicated(owner * as.double(count) + fit$draws$draw)
  draws_with <- split(fit$draws$draw[distinct], factor(owner[distinct], seq_along(terms)))
  candidates <- list(
    pip = unname(fit$pip[terms]), draws_with = unname(draws_with), count = count,
    correlations = fit$plausible$correlations,
    related = fit$plausible$correlations >= min_correlation - 1e-12,
    copies = tabulate(first_copy, length(first_copy))[terms]
  )

  seen <- lengths(draws_with)
  free <- rep(TRUE, length(terms))
  sets <- list()
  for (seed in which(crossprod(candidates$related, seen) >= coverage * count)) {
    if (!free[[seed]]) next
    set <- grow_set(seed, which(free & candidates$related[, seed]), candidates, coverage)
    if (is.null(set)) next
    free[set$members] <- FALSE
    sets <- c(sets, list(set))
  }

  members <- lapply(sets, `[[`, "members")
  purity <- vapply(members, function(at) {
    sampled <- at[at <= ncol(candidates$related)]
    if (length(at) > 1) min(fit$plausible$correlations[at, sampled]) else 1
  }, 0)
  chosen <- terms[unlist(members)]
  rank <- match(first_copy, chosen)
  position <- order(rank, na.last = NA)
  set <- rep(seq_along(sets), lengths(members))[rank[position]]
  new_frame(list(
    set = set, variable = names(fit$pip)[position], position = position,
    pip = unname(fit$pip[position]), coverage = vapply(sets, `[[`, 0, "coverage")[set],
    min_correlation = purity[set]
  ))
}

#' Weights under which the draws have no spare terms
#'
#' The draws with the likeliest number of terms stand for those with more.
#' @param sizes An integer vector: how many of the correlated terms each draw has.
#' @return A vector that adds up to 1.
#' @noRd
weights_without_spares <- function(sizes) {
  usual <- which.max(tabulate(sizes))
  ((sizes < usual) + (sizes == usual) * sum(sizes >= usual) / sum(sizes == usual)) / length(sizes)
}

#' Grow one credible set
#' @param seed An integer, the first term.
#' @param allowed An integer vector, the terms that may join it.
#' @param candidates A list: the terms' `pip`; `draws_with`, the draws that have each one; how many
#'   `copies` each has; their `correlations` with the first terms, and whether those make them
#'   `related`; and the `count` of all draws.
#' @param coverage A number, as for `credible_sets()`.
#' @return A list of `members` and the `coverage` reached, or `NULL` if it falls short.
#' @noRd
grow_set <- function(seed, allowed, candidates, coverage) {
  count <- candidates$count
  related <- candidates$related[allowed, , drop = FALSE]
  draws_with <- candidates$draws_with[allowed]
  seen <- lengths(draws_with)
  drawn <- unlist(draws_with)
  ends <- cumsum(seen) + 1
  sizes <- tabulate(drawn, count)
  if (mean(sizes > 0) < coverage) {
    return(NULL)
  }
  weights <- count * weights_without_spares(sizes)
  # A term's draws tell in what share of its probability it would be the set's only one. Counts
  # alone would fit their own noise, so they are shrunk toward the usual share for a close copy.
  close <- candidates$correlations[allowed, seed] >= 0.9
  usual <- close * sum(weights * sizes) / sum(sizes)
  pip <- candidates$pip[allowed]
  members <- integer()
  open <- rep(TRUE, length(allowed))
  hit <- logical(count)
  chosen <- match(seed, allowed)
  repeat {
    members <- c(members, chosen)
    hit[draws_with[[chosen]]] <- TRUE
    alone <- diff(c(0, c(0, cumsum((weights * !hit)[drawn]))[ends]))
    needed <- replace(pip * (alone + prior_draws * usual) / (seen + prior_draws), members, 0)
    lacking <- needed * candidates$copies[allowed]
    reached <- min(mean(hit), mean(sizes > 0) - sum(lacking))
    if (reached >= coverage) {
      return(list(members = allowed[members], coverage = reached))
    }
    term <- allowed[[chosen]]
    near <- if (term <= ncol(related)) related[, term] else related[chosen, ][allowed]
    open <- replace(open & !near %in% FALSE, chosen, FALSE)
    if (!any(open) || mean(sizes > 0) - sum(lacking[!open]) < coverage - 0.02) {
      return(NULL)
    }
    chosen <- which.max(ifelse(open, needed + 1e-3 * pip, -1))
  }
}

# How many draws the usual share counts for. A chain stays on a model for several draws.
prior_draws <- 60
