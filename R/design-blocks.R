# Fixed blocks, random blocks and split plots.

#' Check the blocking arguments
#' @inheritParams design_problem
#' @param rows An integer vector of the input positions in use, or `NULL` for all.
#' @return `NULL`, or a list: `sizes`, `variance_ratio`, `hard_to_change`, `setting` (each
#'   candidate's combination of those factors) and `constant`, which `absorb_constant()` fills in.
#' @noRd
check_blocks <- function(spec, x, k, rows) {
  hard <- spec$hard_to_change
  if (is.null(spec$blocks)) {
    if (length(c(hard, spec$variance_ratio)) > 0) {
      refuse("{.arg variance_ratio} and {.arg hard_to_change} need {.arg blocks}, the block sizes.")
    }
    return(NULL)
  }
  if (length(spec$keep) > 0) {
    refuse(c(
      "{.arg keep} cannot be used with {.arg blocks}, because it does not say which block.",
      i = "Give runs already made as {.arg existing}, or require rows with {.fn quota}."
    ))
  }
  if (!is.null(spec$family)) refuse("{.arg blocks} are for linear models, not for a {.arg family}.")
  ratio <- check_number(
    spec$variance_ratio %||% if (length(hard) > 0) 1 else Inf, 0,
    infinite = TRUE, arg = "variance_ratio"
  )
  list(
    sizes = check_block_sizes(spec$blocks, k),
    # Below this the blocks change no digit of the result.
    variance_ratio = max(ratio, 1e-16 / k), hard_to_change = hard,
    setting = whole_plot_settings(hard, x, rows), constant = NULL
  )
}

#' Check that block sizes are counts that add up to `k`
#' @param sizes The value given.
#' @param k An integer.
#' @noRd
check_block_sizes <- function(sizes, k) {
  if (!is.numeric(sizes) || length(sizes) == 0 || !all(is.finite(sizes) & sizes >= 1) ||
    any(abs(sizes - round(sizes)) > 1e-8)) {
    refuse("{.arg blocks} must hold block sizes: whole numbers of at least 1.")
  }
  if (sum(round(sizes)) != k) {
    refuse(c(
      "The block sizes in {.arg blocks} add up to {sum(sizes)}, but {.arg k} is {k}.",
      i = "Give one size for each block, as in {.code blocks = rep(6, 4)} for four blocks of six."
    ))
  }
  as.integer(round(sizes))
}

#' Number each candidate's combination of the hard-to-change factors
#' @param hard A character vector of column names, or `NULL`.
#' @inheritParams check_blocks
#' @noRd
whole_plot_settings <- function(hard, x, rows) {
  if (length(hard) == 0) {
    return(integer())
  }
  if (!is.character(hard) || !all(hard %in% column_names(x))) {
    refuse(c(
      "{.arg hard_to_change} must name columns of {.arg x}, not
       {.val {as.character(setdiff(as.character(hard), column_names(x)))}}.",
      i = "Its columns are {first_few(column_names(x), 10)}."
    ))
  }
  columns <- take_rows(x, rows %||% seq_len(nrow(x)))[hard]
  incomplete_rows(columns, "never", positions = rows)
  combination_codes(lapply(columns, as_groups, named = NULL))
}

#' Are the block effects fixed, so that each costs a degree of freedom?
#' @param blocks A list from `check_blocks()`, or `NULL`.
#' @noRd
has_fixed_blocks <- function(blocks) identical(blocks$variance_ratio, Inf)

#' The information in runs that share a block effect of their own: V^(-1/2) times the runs
#' @param runs A matrix of model rows, or `NULL`.
#' @inheritParams has_fixed_blocks
#' @noRd
as_own_block <- function(runs, blocks) {
  if (is.null(runs) || is.null(blocks)) {
    return(runs)
  }
  kept_share <- 1 / sqrt(1 + blocks$variance_ratio * nrow(runs))
  sweep(runs, 2, (1 - kept_share) * apply(runs, 2, mean))
}

#' Hand the model's constant over to fixed blocks
#'
#' The column that the blocks make redundant, usually the intercept, is pinned by one extra row. It
#' then drops out of every criterion without the model matrix being copied.
#' @param problem A list from `design_problem()`, before its basis is known.
#' @param control A [pick_control()] list.
#' @noRd
absorb_constant <- function(problem, control) {
  if (!has_fixed_blocks(problem$blocks)) {
    return(problem)
  }
  d <- ncol(problem$matrix)
  basis <- call_core(core_column_basis, cbind(problem$matrix, 1), NULL, 0L, control = control)
  if (!(d + 1) %in% basis$aliased) {
    return(problem)
  }
  last <- length(basis$aliased)
  involved <- abs(scaled_relations(basis)[, last]) > 1e-7
  absorbed <- basis$kept[involved][[1]]
  problem$blocks$absorbed <- absorbed
  problem$blocks$constant <- replace(numeric(d), basis$kept, basis$relations[, last] * involved)
  problem$background[, absorbed] <- 0
  problem$background <- rbind(problem$background, replace(numeric(d), absorbed, 1))
  problem
}

#' Refuse a split plot that no search could complete
#' @param problem A list from `design_problem()`.
#' @noRd
check_whole_plots <- function(problem) {
  blocks <- problem$blocks
  if (length(blocks$setting) == 0) {
    return(invisible())
  }
  largest <- max(tabulate(blocks$setting))
  if (!problem$replace && max(blocks$sizes) > largest) {
    refuse(c(
      "A whole plot has {max(blocks$sizes)} runs, but no setting of {.field {blocks$hard_to_change}}
       has more than {largest} candidate{?s}.",
      i = "Use smaller whole plots, or allow repeats with {.code replace = TRUE}."
    ))
  }
  # What differences within whole plots cannot estimate must come from the whole plots' means.
  first <- match(blocks$setting, blocks$setting)
  within <- problem$matrix - problem$matrix[first, , drop = FALSE]
  within[abs(within) <= 1e-13 * abs(problem$matrix)] <- 0
  needed <- length(problem$basis$kept) - rank_of(rbind(within, problem$fixed))
  if (needed > 0 && has_fixed_blocks(blocks)) {
    refuse(c(
      "Fixed blocks would absorb the effects of {.field {blocks$hard_to_change}}.",
      i = "Give a finite {.arg variance_ratio}, such as 1."
    ))
  }
  if (needed > length(blocks$sizes)) {
    refuse(c(
      "The design has {length(blocks$sizes)} whole plot{?s}, which is too few for the {needed}
       parameters that depend only on {.field {blocks$hard_to_change}}.",
      i = "Use at least {needed} whole plots, or fewer terms in those factors."
    ), "detpick_too_few_whole_plots")
  }
}
