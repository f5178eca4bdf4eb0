#' Sets of variables that each hold at least one true effect
#'
#' When several variables are almost interchangeable, none has a high inclusion probability, though
#' one of them is surely needed. A credible set names them together.
#'
#' A set starts from the likeliest term that is in no set yet. It grows by the term that most raises
#' the posterior probability that the model has at least one of the set, until that reaches
#' `coverage`. A set that cannot get there with correlated terms is not reported. The probability is
#' estimated from the fit's posterior draws. Terms in `always` are in no set. The correlation of two
#' factors is the largest between their columns.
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
  correlations <- fit$plausible$correlations
  owner <- factor(match(fit$encoding$assign[fit$draws$column], terms), seq_along(terms))
  draws_with <- lapply(split(fit$draws$draw, owner), unique)
  count <- length(fit$draws$sigma)
  candidates <- list(
    pip = unname(fit$pip[terms]), draws_with = draws_with, correlations = correlations,
    count = count
  )

  free <- rep(TRUE, length(terms))
  sets <- list()
  for (seed in seq_along(terms)) {
    allowed <- which(free & correlations[, seed] >= min_correlation - 1e-12)
    if (!free[[seed]] || sum(lengths(draws_with)[allowed]) < coverage * count) next
    set <- grow_set(seed, allowed, candidates, min_correlation, coverage)
    if (set$coverage < coverage) next
    free[set$members] <- FALSE
    sets <- c(sets, list(set))
  }

  members <- lapply(sets, `[[`, "members")
  set <- rep(seq_along(sets), lengths(members))
  position <- terms[unlist(members)]
  purity <- vapply(members, function(at) if (length(at) > 1) min(correlations[at, at]) else 1, 0)
  new_frame(list(
    set = set, variable = names(fit$pip)[position], position = position,
    pip = unname(fit$pip[position]), coverage = vapply(sets, `[[`, 0, "coverage")[set],
    min_correlation = purity[set]
  ))
}

#' Grow one credible set, until it reaches `coverage` or runs out of terms
#' @param seed An integer, the first term.
#' @param allowed An integer vector, the terms that may join it.
#' @param candidates A list: the terms' `pip`; `draws_with`, the draws that have each one; their
#'   absolute `correlations`; and the `count` of all draws.
#' @param min_correlation,coverage Numbers, as for `credible_sets()`.
#' @return A list of `members` and the `coverage` reached.
#' @noRd
grow_set <- function(seed, allowed, candidates, min_correlation, coverage) {
  draws_with <- candidates$draws_with
  drawn <- unlist(draws_with[allowed], use.names = FALSE)
  seen <- lengths(draws_with)
  owner <- rep(allowed, seen[allowed])
  members <- integer()
  missed <- rep(TRUE, candidates$count)
  chosen <- seed
  while (length(chosen) > 0) {
    members <- c(members, chosen)
    missed[draws_with[[chosen]]] <- FALSE
    if (mean(!missed) >= coverage) break
    related <- candidates$correlations[allowed, chosen] >= min_correlation - 1e-12
    allowed <- allowed[related & allowed != chosen]
    # Choosing by counts of draws would fit their noise, and overstate the coverage of a large set.
    # So they give only the share of a term's probability that is new, shrunk toward all of it.
    fresh <- tabulate(owner[missed[drawn]], length(seen))[allowed]
    chosen <- allowed[which.max(candidates$pip[allowed] * (fresh + 8) / (seen[allowed] + 8))]
  }
  list(members = members, coverage = mean(!missed))
}
