# The design verbs on a region. A pool of its points stands for it wherever a table is needed, so
# the checks, the criteria and the results are those of tables.

# The arguments whose meaning the coordinate search and the certificate know. Any other one that is
# given leads to the search on tables.
region_arguments <- c(
  "model", "criterion", "prior", "target", "replace", "quotas", "existing", "coded", "na_action",
  "family", "coefficients", "blocks", "variance_ratio", "hard_to_change", "potential",
  "center_points", "replicates"
)

# Trying every level of a factor costs the cube of their number, so past this many the search on
# tables is quicker.
most_categories <- 40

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
  if (!spec$replace && k > 1) refuse("On a region, weights need {.code replace = TRUE}.")
  space <- criterion_space(with_finer_steps(x), spec, control)
  solved <- refine_weights(space, k, spec, tolerance, control)
  weights <- region_weights(solved, tolerance)
  on_whole_region(weights, space, x)
}

#' @export
run_scorer.detpick_region <- function(x, runs, spec, control) {
  screening_scorer(x, runs, control, function(spec) {
    spec <- check_design_spec(region_spec(x, spec))
    space <- criterion_space(x, spec, control, if (isTRUE(spec$replace)) 0 else 4 * nrow(runs))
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
  unknown <- names(Filter(length, spec[c("cost", "budget", "group")]))
  if (length(unknown) > 0) {
    refuse(c(
      "{.arg {unknown}} cannot be used on a region.",
      i = "Give a table of candidates, such as one from {.fn expand.grid}."
    ))
  }
  check_region_quotas(region, spec$quotas)
  model <- `environment<-`(if (is.null(region$mixture)) ~. else ~ 0 + ., baseenv())
  defaults <- list(model = model, coded = TRUE, replace = TRUE, criterion = "D")
  absent <- vapply(spec[names(defaults)], is.null, NA)
  spec[names(defaults)[absent]] <- defaults[absent]
  check_flag(spec$coded, arg = "coded")
  spec
}

#' Refuse a quota whose groups are not finitely many combinations of levels
#' @inheritParams mixture_text
#' @param quotas The `quotas` argument as given.
#' @noRd
check_region_quotas <- function(region, quotas) {
  finite <- factors_of_kind(region, c("discrete", "categorical"))
  for (quota in check_quotas(quotas)) {
    used <- quota_variables(quota, names(region$factors))
    if (length(used) == 0 || !all(used %in% finite)) {
      refuse(c(
        "On a region, a quota's groups must be made of categorical or discrete factors, and
         {.field {quota$label}} is not.",
        i = if (length(finite) > 0) "Use a formula in {first_few(finite, 10)}."
      ), "detpick_quota_error")
    }
  }
}

#' The columns that a quota's groups are made of
#' @param quota A [quota()].
#' @param names A character vector of columns.
#' @noRd
quota_variables <- function(quota, names) {
  by <- quota$by
  if (rlang::is_formula(by)) names[factors_in(by, names)] else names[names %in% by[length(by) == 1]]
}

#' The columns that any of the quotas uses
#' @inheritParams region_space
#' @inheritParams quota_variables
#' @noRd
counted_columns <- function(spec, names) {
  intersect(names, unlist(lapply(check_quotas(spec$quotas), quota_variables, names)))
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
criterion_space <- function(region, spec, control, least = 0) {
  space <- region_space(region, spec, control, least)
  if (predicts_region(spec, c("I", "V"))) {
    moments <- region_moments(region, space$encoding, space)
    space$targets <- moment_root(moments)
    space$exact_average <- attr(moments, "exact")
    if (!is.null(space$encoding$nonlinear)) {
      space$draw_targets <- map_draws(list(encoding = space$encoding, spec = spec), function(own) {
        moment_root(region_moments(region, own$encoding))
      })
    }
  }
  if (predicts_region(spec, "G") && NROW(as_draws(spec$coefficients)) > 1) {
    refuse(c(
      'On a region, criterion "G" takes one guess of {.arg coefficients}.',
      i = 'Use criterion "I", or give the points to predict as {.arg target}.'
    ))
  }
  space
}

#' [pick_design()] on a region
#' @inheritParams region_space
#' @inheritParams find_design
#' @noRd
region_design <- function(region, k, spec, method, control) {
  alias <- identical(spec$criterion, "alias")
  if (alias) spec$criterion <- "D"
  spec <- check_design_spec(spec)
  space <- criterion_space(region, spec, control, if (isTRUE(spec$replace)) 0 else 4 * k)
  problem <- region_problem(space, k, spec, control)
  check_runs_suffice(problem)
  if (control$prove) check_region_proof(region, spec, alias)
  log_bound <- if (alias) NA_real_ else region_bound(space, problem, control)
  categories <- level_counts(region)[factors_of_kind(region, "categorical")]
  on_tables <- any(method != "exchange", control$prove, categories > most_categories & !alias)
  search <- if (!on_tables) coordinate_search(space, problem)
  found <- if (alias) {
    least_alias_design(space, problem, search, control)
  } else if (isTRUE(search$own_criterion)) {
    search_levels(space, problem, search, log_bound, control)
  } else {
    refine_design(space, problem, search, method, control)
  }
  runs <- level_points(region, sort_in_blocks(found$levels, problem$blocks$sizes))
  if (!alias) found <- with_score(found, region_score(space, problem, runs, log_bound, control))
  design <- on_whole_region(design_of_runs(problem, found, runs, space, method), space, region)
  if (alias) as_alias_design(design, found) else design
}

#' Refuse a proof of optimality on a region that is not one small table
#' @inheritParams region_space
#' @param alias A flag: is the criterion "alias"?
#' @noRd
check_region_proof <- function(region, spec, alias) {
  finite <- length(factors_of_kind(region, "continuous")) == 0
  if (!finite || is.null(all_levels(region, whole_table)) || alias || sum(spec$replicates) > 0) {
    refuse(c(
      'On a region, {.code prove = TRUE} needs no continuous factor, at most {whole_table} points,
       no {.arg replicates}, and a criterion other than "alias".',
      i = "Give each factor's allowed values, or leave {.arg prove} out."
    ))
  }
}

#' What a search found, with its value and bound. A design that meets its bound is optimal.
#' @param found A list with `stopped`.
#' @param score A list of `log_value` and `log_bound`.
#' @noRd
with_score <- function(found, score) {
  found$log_value <- score$log_value
  found$log_bound <- min(score$log_bound, score$log_value)
  if (isTRUE(found$proved)) found$log_bound <- score$log_value
  if (isTRUE(found$log_value - found$log_bound <= optimal_gap)) found$stopped <- "optimal"
  found
}

#' Refuse too few runs or plots before any search
#' @param problem A list from `design_problem()`.
#' @noRd
check_runs_suffice <- function(problem) {
  columns <- ncol(problem$matrix) + length(unlist(problem$blocks$strata))
  check_size(max(problem$k, 8 * columns), columns, "The design's model matrix")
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
    log_value <- log(worst$value)
    if (!worst$proved) log_bound <- NA_real_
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
  found <- c(found, list(
    rows = rep(1L, problem$k), log_value = 0, log_bound = NA_real_, stopped = "searched",
    log_value_with_repeats = Inf
  ))
  design <- new_design(problem, found, space$points, method)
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
