# What the design verbs ask of a kind of data. Each kind has its methods in a file of its own, and
# the default ones here are for a table in memory.

#' The arguments of a verb that pose the problem
#' @param verb A function, the caller.
#' @param other A character vector of its arguments to leave out.
#' @param frame The caller's environment.
#' @return A named list, with `NULL` for each argument that the user did not give. The kind of data
#'   decides the defaults.
#' @noRd
design_spec <- function(verb, other, frame = parent.frame()) {
  names <- setdiff(names(formals(verb)), c("x", "k", "...", "control", other))
  lapply(stats::setNames(nm = names), function(name) {
    if (!eval(call("missing", as.name(name)), frame)) get(name, frame)
  })
}

#' [pick_design()] on one kind of data
#' @param x The candidates, as given.
#' @param k An integer, or `NULL` under a budget.
#' @param spec A list from `design_spec()`.
#' @param method A string, one of `design_methods`.
#' @param control A [pick_control()] list.
#' @noRd
find_design <- function(x, k, spec, method, control) UseMethod("find_design")

#' @export
find_design.default <- function(x, k, spec, method, control) {
  x <- as_table(x)
  if (is.null(spec[["group"]])) {
    screened_design(x, k, spec, method, control)
  } else {
    group_design(x, k, spec, method, control)
  }
}

#' [design_weights()] on one kind of data
#' @inheritParams find_design
#' @param tolerance A number.
#' @noRd
find_weights <- function(x, k, spec, tolerance, control) UseMethod("find_weights")

#' @export
find_weights.default <- function(x, k, spec, tolerance, control) {
  x <- as_table(x)
  problem <- design_problem(x, k, spec, control, fractional = TRUE)
  new_weights(problem, solve_weights(problem, tolerance, control), x, tolerance)
}

#' A function of one criterion's `spec` that gives `score_runs()` against one kind of data
#' @inheritParams find_design
#' @param runs A data frame or a matrix.
#' @noRd
run_scorer <- function(x, runs, spec, control) UseMethod("run_scorer")

#' @export
run_scorer.default <- function(x, runs, spec, control) {
  x <- as_table(x)
  built <- if (!is.null(spec$encoding)) encode_table(spec$encoding, x, spec$na_action)
  screening_scorer(x, runs, control, function(spec) {
    # A budget is compared with its best use, whatever the number of runs.
    sized <- is.null(spec$budget) || !is.null(c(spec$sized, spec$blocks))
    problem <- if (is.null(spec[["group"]])) {
      design_problem(x, if (sized) nrow(runs), spec, control, built = built)
    } else {
      group_problem(x, if (sized) spec$group_count, spec, control)
    }
    score_runs(runs, problem, control)
  })
}
