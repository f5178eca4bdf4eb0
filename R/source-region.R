# The design verbs on a region. A pool of its points stands for it wherever a table is needed, so the
# checks, the criteria and the results are those of tables.

# The arguments whose meaning the coordinate search and the certificate know. Any other one that is
# given leads to the search on tables.
region_arguments <- c(
  "model", "criterion", "prior", "target", "replace", "quotas", "existing", "coded", "na_action",
  "family", "coefficients", "blocks", "variance_ratio", "hard_to_change", "potential",
  "center_points", "replicates"
)

# A design this close to its bound, as a log, is optimal.
optimal_gap <- 1e-6

# nolint start: object_name_linter, object_length_linter.
#' @export
find_design.detpick_region <- function(x, k, spec, method, control) {
  spec <- check_screening(region_spec(x, spec), k)
  with_potential(x, spec, control, function(spec) region_design(x, k, spec, method, control))
}

#' @export
find_weights.detpick_region <- function(x, k, spec, tolerance, control) {
  spec <- check_design_spec(region_spec(x, spec))
  if (!spec$replace && k > 1) refuse("Weights on a region have no limit, so {.arg replace} is TRUE.")
  space <- criterion_space(with_finer_steps(x), spec, control)
  solved <- refine_weights(space, k, spec, tolerance, control)
  weights <- new_weights(solved$problem, solved$found, solved$points, tolerance)
  if (weights$stopped == "round_off") weights$stopped <- "searched"
  weights$data$.row <- NULL
  weights$weights <- weights$data$.weight
  on_whole_region(weights, space, x)
}

#' @export
run_scorer.detpick_region <- function(x, runs, spec, control) {
  screening_scorer(x, runs, control, function(spec) {
    spec <- check_design_spec(region_spec(x, spec))
    space <- criterion_space(x, spec, control)
    problem <- region_problem(space, nrow(runs), spec, control)
    region_score(space, problem, runs, region_bound(space, problem, control), control)
  })
}
# nolint end

#' Fill in a region's defaults, and refuse what needs rows
#' @inheritParams mixture_text
#' @param spec A list from `design_spec()`.
#' @noRd
region_spec <- function(region, spec) {
  if (length(spec$keep) > 0) {
    refuse("A region has no rows to {.arg keep}. Give runs already made as {.arg existing}.")
  }
  spec$model <- spec$model %||% if (is.null(region$mixture)) ~. else ~ 0 + .
  spec$coded <- check_flag(spec$coded %||% TRUE, arg = "coded")
  spec$replace <- spec$replace %||% TRUE
  spec$criterion <- spec$criterion %||% "D"
  finite <- factors_of_kind(region, c("discrete", "categorical"))
  for (quota in check_quotas(spec$quotas)) {
    used <- quota_variables(quota, names(region$factors))
    if (length(used) == 0 || !all(used %in% finite)) {
      refuse(c(
        "On a region, a quota's groups must be made of categorical or discrete factors, and
         {.field {quota$label}} is not.",
        i = if (length(finite) > 0) "Use a formula in {first_few(finite, 10)}."
      ), "detpick_quota_error")
    }
  }
  spec
}

#' The columns that a quota's groups are made of
#' @param quota A [quota()].
#' @param names A character vector of columns.
#' @noRd
quota_variables <- function(quota, names) {
  by <- quota$by
  if (rlang::is_formula(by)) names[factors_in(by, names)] else if (length(by) == 1) intersect(names, by)
}

#' Is every argument that was given one that the coordinate search and the certificate know?
#' @inheritParams region_space
#' @noRd
is_plain_spec <- function(spec) {
  all(names(spec)[lengths(spec) > 0] %in% region_arguments) && is.null(dim(spec$coefficients)) &&
    (is.null(spec$coefficients) || !is.null(spec$family))
}

#' Does the criterion refer to predictions over the whole region?
#' @inheritParams region_space
#' @param criteria A character vector.
#' @noRd
predicts_region <- function(spec, criteria) spec$criterion %in% criteria && is.null(spec$target)

#' A region's space, with the `targets` whose variances add up to the mean over the region
#' @inheritParams region_space
#' @noRd
criterion_space <- function(region, spec, control) {
  space <- region_space(region, spec, control)
  if (predicts_region(spec, c("I", "V"))) {
    moments <- region_moments(region, space$encoding, space)
    space$targets <- moment_root(moments)
    space$exact_average <- attr(moments, "exact")
  }
  space
}

#' [pick_design()] on a region
#' @inheritParams region_space
#' @inheritParams find_design
#' @noRd
region_design <- function(region, k, spec, method, control) {
  alias <- identical(spec$criterion, "alias")
  spec <- check_design_spec(replace(spec, "criterion", if (alias) "D" else spec["criterion"]))
  space <- criterion_space(region, spec, control)
  problem <- region_problem(space, k, spec, control)
  check_size(k, ncol(problem$matrix) + length(unlist(spec$blocks)), "The design's model matrix")
  check_runs_suffice(problem)
  log_bound <- if (!alias) region_bound(space, problem, control) else NA
  search <- if (method == "exchange") coordinate_search(space, problem)
  if (alias) {
    found <- least_alias_design(space, problem, search, control)
  } else if (isTRUE(search$own_criterion)) {
    found <- search_levels(space, problem, search, log_bound, control)
  } else {
    found <- refine_design(space, problem, search, method, control)
  }
  runs <- level_points(region, sort_in_blocks(found$levels, problem$blocks$sizes))
  if (!alias) found[c("log_value", "log_bound")] <- region_score(space, problem, runs, log_bound, control)
  if (isTRUE(found$log_value - found$log_bound <= optimal_gap)) {
    found[c("log_bound", "stopped")] <- list(min(found$log_bound, found$log_value), "optimal")
  }
  design <- on_whole_region(design_of_runs(problem, found, runs, space, method), space, region)
  if (alias) as_alias_design(design, found) else design
}

#' Refuse too few runs or plots before any search
#' @param problem A list from `design_problem()`.
#' @noRd
check_runs_suffice <- function(problem) {
  problem$replace <- TRUE
  check_split_plots(problem)
  searchable <- !is.null(problem$spec$target) && is.null(problem$blocks)
  if (!searchable && problem$k < runs_needed(problem)) refuse_too_few_runs(problem)
}

#' Rows of levels in order within each block
#' @inheritParams level_points
#' @param sizes An integer vector of block sizes, or `NULL`.
#' @noRd
sort_in_blocks <- function(levels, sizes) {
  block <- rep(seq_along(sizes %||% 1), sizes %||% nrow(levels))
  levels[do.call(order, c(list(block), rev(split(levels, col(levels))))), , drop = FALSE]
}

#' The logs of some runs' value over a region, and of the bound that it may be compared with
#' @inheritParams region_problem
#' @inheritParams check_runs_suffice
#' @param runs A data frame, in the order of the blocks.
#' @param log_bound A number from `region_bound()`.
#' @noRd
region_score <- function(space, problem, runs, log_bound, control) {
  log_value <- runs_log_value(problem, runs, control)
  if (predicts_region(problem$spec, "G") && is.finite(log_value)) {
    design <- design_of_runs(problem, list(), runs, space)
    worst <- largest_variance(space, design, control)
    return(list(log_value = log(worst$value), log_bound = if (worst$proved) log_bound else NA_real_))
  }
  list(log_value = log_value, log_bound = log_bound)
}

#' The log of the criterion at some runs
#' @inheritParams region_score
#' @noRd
runs_log_value <- function(problem, runs, control) {
  rows <- encode_runs(problem$encoding, runs, problem$spec, "design")
  call_core(core_runs_value, problem, engine_runs(problem, runs, rows), control = control)
}

#' A design whose runs are no rows of the problem's table
#' @inheritParams region_score
#' @param found A list with `log_value`, `log_bound` and `stopped`, where they are known.
#' @inheritParams find_design
#' @noRd
design_of_runs <- function(problem, found, runs, space, method = "exchange") {
  known <- list(rows = rep(1L, problem$k), log_value = 0, log_bound = NA_real_, stopped = "searched")
  found <- c(found, known, list(log_value_with_repeats = Inf))
  design <- new_design(problem, found, take_rows(space$points, rep_len(seq_len(nrow(space$points)), nrow(problem$matrix))), method)
  tags <- .subset(design$data, stratum_columns[seq_along(problem$blocks$strata)])
  design$data <- new_frame(c(.subset(runs, !names(runs) %in% stratum_columns), tags), problem$k)
  design["rows"] <- list(NULL)
  design
}

#' Mark a result as one on a region, and not on the table that stood for it
#' @param result A design or weights.
#' @inheritParams region_problem
#' @inheritParams mixture_text
#' @noRd
on_whole_region <- function(result, space, region) {
  result[c("n", "omitted", "region")] <- list(NA_integer_, 0L, region)
  result$candidates <- take_rows(space$points, spread_rows(nrow(space$points), 2000))
  result$exact_average <- space$exact_average
  result
}
