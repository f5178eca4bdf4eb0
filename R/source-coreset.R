# A coreset as the candidates of a verb: it is its own pool, and serves what it was built for.

# nolint start: object_name_linter, object_length_linter.
#' @export
open_pool.detpick_coreset <- function(x, k, spec, control) x
# nolint end

#' Those of some default criteria that the candidates cover
#' @param x A table, a coreset or shards.
#' @param criteria A character vector.
#' @noRd
covered_criteria <- function(x, criteria) {
  if (inherits(x, "detpick_coreset") && x$settings$criterion == "D") "D" else criteria
}

#' The arguments of a design from a coreset, or an error if it does not cover them
#' @param coreset A coreset.
#' @inheritParams find_design
#' @noRd
covered_spec <- function(coreset, k, spec) {
  settings <- coreset$settings
  fixed <- c("model", "quotas", "coded", "family", "coefficients")
  check_covered(coreset, "design", k, spec, fixed)
  own_target <- is.null(first_difference(spec, settings, intersect("criterion", names(spec))))
  defaults <- setdiff(c("criterion", "replace", "prior", if (own_target) "target"), names(spec))
  spec[c(fixed, defaults)] <- settings[c(fixed, defaults)]
  spec <- check_design_spec(spec)
  if (spec$criterion != "D" && settings$criterion == "D") {
    letter <- spec$criterion
    refuse_uncovered(paste("criterion", letter), paste0("criterion = \"", letter, "\""))
  }
  if (settings$replace && !spec$replace && k > 1) {
    refuse_uncovered("designs without repeats", "replace = FALSE")
  }
  if (coreset$independent) check_unaided(coreset, spec)
  if (spec$criterion == "G" && is.null(spec$target)) {
    refuse(c(
      "Criterion {.val G} on a coreset needs a {.arg target}: the rows to predict were not kept.",
      i = "Give the prediction points, or use {.fn shards}, which looks at every row."
    ), "detpick_not_covered")
  }
  spec
}

#' Refuse what a coreset of independent rows cannot serve: a prior, or more parameters than `k`
#' @inheritParams covered_spec
#' @noRd
check_unaided <- function(coreset, spec) {
  if (!is.null(spec$prior) || NROW(spec$existing) > 0) {
    refuse_uncovered("a prior or existing runs, since it has only one layer", "prior = 0")
  }
  parameters <- NROW(coreset$moments$mix)
  if (coreset$k < parameters) {
    refuse(c(
      "The coreset's {.arg k} is {coreset$k}, too few runs for {parameters} parameters.",
      i = "Build it with {.code k = {parameters}} or more, a smaller model, or a {.arg prior}."
    ), "detpick_k_too_small")
  }
}

#' Refuse a purpose, a `k` or settings that a coreset was not built for
#' @inheritParams covered_spec
#' @param purpose A string.
#' @param given A named list of arguments.
#' @param fixed A character vector of those that must be the coreset's own.
#' @noRd
check_covered <- function(coreset, purpose, k, given, fixed) {
  if (coreset$settings$purpose != purpose) {
    what <- if (purpose == "design") "designs" else "diverse subsets"
    refuse_uncovered(what, paste0("purpose = \"", purpose, "\""))
  }
  if (k > coreset$k) {
    refuse(c(
      "{.arg k} is {k}, but the coreset was built for at most {coreset$k}.",
      i = "Ask for at most {coreset$k}, or build it again with {.code k = {k}}."
    ), c("detpick_not_covered", "detpick_k_too_large"))
  }
  check_same_settings(given, coreset, fixed, "x")
  agrees <- function(value, kept) {
    !is_per_row(value) || length(value) == coreset$n &&
      identical(as.character(value[coreset$rows]), as.character(kept))
  }
  groups <- lapply(check_quotas(given$quotas), `[[`, "by")
  if (!all(unlist(Map(agrees, groups, coreset$groups[seq_along(groups)])))) {
    refuse_other_setting("quotas", "x")
  }
  if (!agrees(given$quality, coreset$scores)) refuse_other_setting("quality", "x")
  if (length(coreset$rows) == 0) refuse("The coreset has no rows that may be picked.")
}

#' The error for a request that a coreset does not cover
#' @param what A string, the request in words.
#' @param argument A string, the code that would cover it.
#' @noRd
refuse_uncovered <- function(what, argument) {
  refuse(c(
    "The coreset does not cover {what}.",
    i = "Build it again with {.code {argument}}."
  ), "detpick_not_covered")
}
