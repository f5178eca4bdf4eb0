#' Judge a design against the best that the candidates allow
#'
#' @inheritParams pick_design
#' @param design The runs to judge: a data frame or matrix of them, which need not be candidates; an
#'   integer vector of positions in `x`; or a result of [pick_design()], whose model, prior and
#'   other settings then serve as defaults.
#' @param criterion A character vector of criteria, as for [pick_design()].
#' @param replace A flag: may the designs that it is compared with repeat a row?
#' @param blocks An integer vector of block sizes, if the runs are in blocks and in that order. By
#'   default a column `.block` of `design` defines them.
#' @param variance_ratio A number, as for [pick_design()].
#'
#' @return A data frame with one row per criterion: `criterion`, `value`, and `efficiency`, the
#'   proven bound on all designs of that size over `value`. A design that cannot estimate the model
#'   has an infinite value and efficiency 0. Runs outside the candidates' range can exceed 1. With a
#'   [coreset()], the bound is on designs from its rows only.
#' @examples
#' grid <- expand.grid(a = -1:1, b = -1:1)
#' score_design(grid, grid, ~ a * b + I(a^2) + I(b^2))
#' @export
score_design <- function(design, x, model = NULL, ..., replace = TRUE, criterion = c("D", "A", "V"),
                         prior = NULL, target = NULL, quotas = NULL, existing = NULL, coded = NULL,
                         na_action = NULL, family = NULL, coefficients = NULL, blocks = NULL,
                         variance_ratio = NULL, control = pick_control()) {
  check_no_dots(...)
  control <- start_control(control)
  if (missing(x)) as_table(x)
  spec <- list(
    model = model, prior = prior, target = target, replace = replace, quotas = quotas,
    existing = existing, coded = coded, na_action = na_action, family = family,
    coefficients = coefficients, blocks = blocks, variance_ratio = variance_ratio
  )
  if (missing(criterion)) criterion <- default_criteria(criterion, design, x)
  owner <- "V"
  if (inherits(design, "detpick_design")) {
    if (is.null(target)) owner <- design$criterion
    spec <- inherit_spec(spec, design)
  }
  if (!is.character(criterion) || length(criterion) == 0) {
    refuse("{.arg criterion} must be a character vector, not {describe_value(criterion)}.")
  }
  runs <- runs_to_score(design, x)
  if (".block" %in% names(runs) && is.null(blocks)) {
    incomplete_rows(runs[".block"], "never", "design")
    spec$blocks <- tabulate(factor(runs$.block))
    runs <- take_rows(runs, order(factor(runs$.block)))
  }
  users <- target_users(criterion, owner, !is.null(target))
  score <- run_scorer(x, runs, spec, control)
  scores <- vapply(criterion, function(letter) {
    spec$criterion <- letter
    if (!letter %in% users) spec["target"] <- list(NULL)
    found <- score(spec)
    efficiency <- exp(found$log_bound - found$log_value)
    c(exp(found$log_value), if (abs(efficiency - 1) < 1e-12) 1 else efficiency)
  }, c(0, 0), USE.NAMES = FALSE)
  new_frame(list(criterion = criterion, value = scores[1, ], efficiency = scores[2, ]))
}

#' The criteria to score when none are named: a design's own comes first
#' @param usual A character vector, the default of `criterion`.
#' @inheritParams score_design
#' @noRd
default_criteria <- function(usual, design, x) {
  own <- if (inherits(design, "detpick_design")) design$criterion
  covered_criteria(x, union(own, setdiff(usual, chartr("I", "V", own))))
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
#' @param spec A named list of arguments.
#' @param design A result of [pick_design()].
#' @noRd
inherit_spec <- function(spec, design) {
  inherited <- setdiff(names(Filter(is.null, spec)), c("quotas", "blocks"))
  spec[inherited] <- design$spec[inherited]
  spec["variance_ratio"] <- list(spec$variance_ratio %||% design$blocks$variance_ratio)
  spec
}

#' The table of runs that `design` stands for
#' @inheritParams score_design
#' @noRd
runs_to_score <- function(design, x) {
  if (inherits(design, "detpick_selection")) {
    runs <- runs_table(design)
    runs$.block <- design$data[[".block"]]
    return(runs)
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
    runs <- runs[!names(runs) %in% c(".row", ".block", ".shard")]
  }
  rows <- encode_runs(encoding, runs, problem$spec, "design")
  if (length(problem$basis$aliased) > 0 && !is_estimable(rows, problem$basis)) {
    refuse(c(
      "{.arg design} has runs that vary {.field {encoding$columns[problem$basis$aliased]}} in a way
       that no candidate does, so the two cannot be compared.",
      i = "Add those runs to {.arg x}."
    ))
  }
  found <- call_core(core_score_runs, problem, rows, control = control)
  if (!is.finite(found$log_bound)) refuse_inestimable(problem, fractional = TRUE)
  c(found, list(runs = rows))
}
