#' Judge a design against the best that the candidates allow
#'
#' @inheritParams pick_design
#' @param design The runs to judge: a data frame or matrix of them, which need not be candidates; an
#'   integer vector of positions in `x`; or a result of [pick_design()]. That design's model,
#'   repeats, quotas and other settings then serve as defaults, so it gets its own figures again.
#' @param criterion A character vector of criteria, as for [pick_design()].
#' @param replace As for [pick_design()]: may the designs that it is compared with repeat a row? The
#'   default is the design's own setting, and `TRUE` for plain runs.
#' @param blocks Block sizes as for [pick_design()], if the runs are in blocks and in that order. By
#'   default the columns `.block` and `.subblock` of `design` define them.
#'
#' @return A data frame with one row per criterion: `criterion`, `value`, and `efficiency`, the
#'   proven bound on all designs of that size over `value`. A design that cannot estimate the model
#'   has an infinite value and efficiency 0. Runs outside the candidates' range can exceed 1. With a
#'   [coreset()], the bound is on designs from its rows only. A split plot's efficiency is `NA`.
#'
#'   With draws of `coefficients`, the design is also compared with the best one for each draw, as
#'   if that draw were known to be true. `worst_draw` and `median_draw` summarize those
#'   efficiencies, and the attribute `by_draw` has them all, with one column per draw.
#' @examples
#' grid <- expand.grid(a = -1:1, b = -1:1)
#' score_design(grid, grid, ~ a * b + I(a^2) + I(b^2))
#' @export
score_design <- function(design, x, model = NULL, ..., replace = NULL, criterion = c("D", "A", "V"),
                         prior = NULL, target = NULL, quotas = NULL, existing = NULL, coded = NULL,
                         na_action = NULL, family = NULL, coefficients = NULL, blocks = NULL,
                         variance_ratio = NULL, hard_to_change = NULL, potential = NULL,
                         cost = NULL, budget = NULL, control = pick_control()) {
  check_no_dots(...)
  control <- start_control(control)
  if (missing(x)) as_table(x)
  spec <- design_spec(score_design, c("design", "criterion"))
  by_default <- missing(criterion)
  criterion <- criteria_to_score(criterion, by_default, design, x)
  runs <- runs_to_score(design, x)
  owner <- "V"
  if (inherits(design, "detpick_design")) {
    if (is.null(target)) owner <- design$criterion
    spec <- inherit_spec(spec, design, x)
    runs <- take_rows(runs, kept_first(design, spec$keep))
  }
  spec$replace <- spec$replace %||% TRUE
  if (is.null(blocks) && is.data.frame(runs)) {
    sorted <- sort_by_strata(runs)
    runs <- sorted$runs
    spec["blocks"] <- list(sorted$sizes)
  }
  users <- target_users(criterion, owner, !is.null(target))
  score <- run_scorer(x, runs, spec, control)
  found <- lapply(criterion, function(letter) {
    spec$criterion <- letter
    if (!letter %in% users) spec["target"] <- list(NULL)
    score(spec)
  })
  # The bound ignores that a whole plot has one setting.
  score_table(criterion, found, bounded = length(spec$hard_to_change) == 0)
}

#' The result of [score_design()]
#' @param criterion A character vector.
#' @param found A list with one result of `score_runs()` for each.
#' @param bounded A flag: do the bounds mean anything?
#' @noRd
score_table <- function(criterion, found, bounded) {
  field <- function(name) vapply(found, function(one) as.double(one[[name]]), 0)
  gap <- if (bounded) field("log_bound") - field("log_value") else rep(NA_real_, length(found))
  gap[abs(gap) < 1e-12] <- 0
  columns <- list(criterion = criterion, value = exp(field("log_value")), efficiency = exp(gap))
  by_draw <- do.call(rbind, lapply(found, `[[`, "by_draw"))
  if (!is.null(by_draw)) {
    columns$worst_draw <- apply(by_draw, 1, min)
    columns$median_draw <- apply(by_draw, 1, stats::median)
  }
  structure(new_frame(columns), by_draw = by_draw)
}

#' Runs in the order of their blocks and subblocks
#' @param runs A data frame.
#' @return A list: `runs`, and `sizes`, as for the `blocks` of [pick_design()].
#' @noRd
sort_by_strata <- function(runs) {
  groups <- unname(read_strata(runs)$groups)
  if (length(groups) == 0) {
    return(list(runs = runs))
  }
  at <- do.call(order, groups)
  sizes <- lapply(groups, function(group) rle(group[at])$lengths)
  list(runs = take_rows(runs, at), sizes = if (length(sizes) == 1) sizes[[1]] else sizes)
}

#' The criteria to score. Where none are named, a design's own comes first.
#' @param by_default A flag: is `criterion` only the default?
#' @inheritParams score_design
#' @noRd
criteria_to_score <- function(criterion, by_default, design, x) {
  if (!is.character(criterion) || length(criterion) == 0) {
    refuse("{.arg criterion} must be a character vector, not {describe_value(criterion)}.")
  }
  own <- if (inherits(design, "detpick_design")) design$criterion
  if (!by_default) {
    return(criterion)
  }
  covered_criteria(x, union(own, setdiff(criterion, chartr("I", "V", own))))
}

#' The criteria that get the target: it cannot be both a combination of coefficients and points
#' @param criterion A character vector, the criteria to score.
#' @param owner A string, the criterion that the target was made for.
#' @param given A flag: did the user give it in this call? Then some criterion must take it.
#' @noRd
target_users <- function(criterion, owner, given) {
  users <- if ("C" %in% c(owner, criterion)) "C" else c("V", "I", "G")
  if (given && !any(users %in% criterion)) criterion else users
}

#' Fill the settings that were not given from those of a design
#' @param spec A list from `design_spec()`.
#' @param design A result of [pick_design()].
#' @param x The candidates, as given.
#' @noRd
inherit_spec <- function(spec, design, x) {
  own <- design$spec
  own[c("criterion", "blocks")] <- NULL
  own$group_count <- if (!is.null(design[["groups"]])) length(design$groups)
  own$variance_ratio <- design$blocks$variance_ratio
  if (!is_own_table(design, x)) {
    # These refer to the design's own candidates by position.
    own$keep <- NULL
    if (is_per_row(own[["group"]])) refuse("{.arg x} must be the table that the groups came from.")
    if (is_per_row(own$cost)) own[c("cost", "budget")] <- NULL
    own$quotas <- Filter(function(quota) !is_per_row(quota$by), own$quotas)
  }
  if (design$format_version == 1) {
    if (!is.null(design$blocks) && !own$replace) own$replace <- "blocks"
    # Its coded units had other contrasts.
    if (own$coded && is.null(c(spec$model, spec$coded)) && length(dim(x)) == 2) {
      own$encoding <- design$encoding
    }
  }
  own <- Filter(length, own)
  inherited <- setdiff(names(own), names(Filter(Negate(is.null), spec)))
  spec[inherited] <- own[inherited]
  spec
}

#' Are a design's runs at their positions in these candidates?
#' @inheritParams inherit_spec
#' @noRd
is_own_table <- function(design, x) {
  if (inherits(x, c("detpick_coreset", "detpick_shards"))) {
    return(is_own_pieces(design, x))
  }
  if (length(dim(x)) != 2 || !isTRUE(nrow(x) == design$n)) {
    return(FALSE)
  }
  used <- function(runs) as.list(runs)[intersect(design$encoding$variables, names(runs))]
  identical(used(take_rows(as_table(x), design$rows)), used(design$data))
}

#' The order of a design's runs that puts its kept rows first
#' @inheritParams inherit_spec
#' @param keep The argument as given.
#' @noRd
kept_first <- function(design, keep) {
  keep <- if (!is.null(keep)) check_positions(keep, design$n, repeats = TRUE)
  numbered <- function(rows) make.unique(as.character(as.integer(rows)))
  union(match(numbered(keep), numbered(design$rows)), seq_len(nrow(design$data)))
}

#' The table of runs that `design` stands for
#' @inheritParams score_design
#' @noRd
runs_to_score <- function(design, x) {
  if (inherits(design, "detpick_selection")) {
    strata <- intersect(stratum_columns, names(design$data))
    return(with_columns(runs_table(design), .subset(design$data, strata)))
  }
  if (is.null(dim(design))) {
    if (is.null(dim(x)) && is.list(x)) {
      refuse("{.arg design} must be a table of the runs, because {.arg x} is not a table.")
    }
    x <- as_table(x)
    rows <- check_positions(design, nrow(x), repeats = TRUE)
    design <- slice_table(x, rows)
  }
  as_table(design, "design")
}

#' The logs of some runs' value and of its bound, and their model rows
#' @param runs A data frame or matrix.
#' @param problem A list from `design_problem()`.
#' @param control A [pick_control()] list.
#' @noRd
score_runs <- function(runs, problem, control) {
  encoding <- problem$encoding
  if (isTRUE(encoding$as_is) && is.data.frame(runs)) {
    runs <- runs[!names(runs) %in% c(".row", ".shard", stratum_columns)]
  }
  rows <- encode_runs(encoding, runs, problem$spec, "design")
  if (length(problem$basis$aliased) > 0 && !is_estimable(rows, problem$basis)) {
    refuse(c(
      "{.arg design} has runs that vary {.field {encoding$columns[problem$basis$aliased]}} in a way
       that no candidate does, so the two cannot be compared.",
      i = "Add those runs to {.arg x}."
    ))
  }
  # The problem holds the kept rows already, and they come first.
  free <- engine_runs(problem, runs, rows, seq_len(nrow(rows)) > length(problem$keep))
  found <- call_core(core_score_runs, problem, free, control = control)
  if (!is.finite(found$log_bound)) refuse_inestimable(problem, fractional = TRUE)
  found$by_draw <- efficiency_by_draw(problem, free, control)
  c(found, list(runs = rows))
}
