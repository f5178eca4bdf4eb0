# Fixed blocks, random blocks, split plots and split-split plots.

#' Check the blocking arguments
#' @inheritParams design_problem
#' @param rows An integer vector of the input positions in use, or `NULL` for all.
#' @return `NULL`, or a list: `strata` (each stratum's sizes, outermost first), `sizes` (the
#'   innermost's), `variance_ratio`, `hard_to_change`, `reuse` (may a row come once in each block?),
#'   `prior` (rows whose cross product is the precision of the innermost blocks' effects), `plots`
#'   (see `split_plots()`) and `constant`, which `absorb_constant()` fills in.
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
  strata <- check_strata(spec$blocks, k)
  hard <- hard_by_stratum(hard, length(strata))
  ratio <- check_variance_ratios(spec$variance_ratio, length(strata), length(unlist(hard)) > 0, k)
  sizes <- strata[[length(strata)]]
  plot_of_block <- lapply(strata, function(outer) rep(seq_along(outer), outer)[cumsum(sizes)])
  list(
    strata = strata, sizes = sizes, variance_ratio = ratio,
    hard_to_change = if (length(strata) > 1) hard else hard[[1]],
    reuse = identical(spec$replace, "blocks"), prior = block_prior(plot_of_block[[1]], ratio),
    plots = split_plots(hard, plot_of_block, x, rows), constant = NULL
  )
}

#' Check the block sizes of one stratum, or of two nested ones
#' @param blocks The value given.
#' @param k An integer.
#' @return A list of integer vectors, outermost first.
#' @noRd
check_strata <- function(blocks, k) {
  strata <- unname(lapply(if (is.list(blocks)) blocks else list(blocks), check_block_sizes, k))
  if (!length(strata) %in% 1:2) {
    refuse(c(
      "{.arg blocks} has {length(strata)} strata, but can have one or two.",
      i = "Give the sizes of one stratum as a vector, as in {.code blocks = c(4, 4, 4)}."
    ))
  }
  cut <- which(!cumsum(strata[[1]]) %in% cumsum(strata[[length(strata)]]))
  if (length(cut) > 0) {
    refuse(c(
      "A subblock in {.arg blocks} reaches across the end of block {cut[[1]]}.",
      i = "Give the outer sizes first, as in {.code blocks = list(rep(4, 8), rep(2, 16))}."
    ))
  }
  strata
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

#' The hard-to-change factors as a list, with one entry for each stratum
#' @param hard The value given.
#' @param depth An integer, the number of strata.
#' @noRd
hard_by_stratum <- function(hard, depth) {
  if (!is.list(hard) && (depth == 1 || is.null(hard))) hard <- rep(list(hard), depth)
  if (!is.list(hard) || length(hard) != depth) {
    refuse(c(
      "{.arg hard_to_change} must be a list with one entry for each of the {depth} strat{?um/a} in
       {.arg blocks}.",
      i = 'Write {.code list("a", "b")} for two, with {.code NULL} where nothing is held constant.'
    ))
  }
  unname(hard)
}

#' Check the strata's variance ratios, and fill in the default
#' @param ratio The value given.
#' @inheritParams hard_by_stratum
#' @param split A flag: are some factors hard to change?
#' @param k An integer.
#' @noRd
check_variance_ratios <- function(ratio, depth, split, k) {
  if (depth == 1) {
    ratio <- ratio %||% if (split) 1 else Inf
    ratio <- check_number(ratio, 0, infinite = TRUE, arg = "variance_ratio")
    # Below this the blocks change no digit of the result.
    return(max(ratio, 1e-16 / k))
  }
  ratio <- ratio %||% 1
  if (!is.numeric(ratio) || !length(ratio) %in% 1:2 || !all(is.finite(ratio) & ratio >= 0)) {
    refuse(c(
      "With nested blocks, {.arg variance_ratio} must be one or two finite numbers of at least 0.",
      i = "For fixed effects, give the subblocks' sizes alone as {.arg blocks}."
    ))
  }
  # A smaller variance within blocks would cancel more digits than it changes.
  pmax(as.double(ratio), c(0, 1e-9))
}

#' A root of the precision of the innermost blocks' effects, or `NULL` if they are fixed
#' @param outer An integer vector: the outermost block that holds each of them.
#' @param ratio A numeric vector of variance ratios, outermost first.
#' @noRd
block_prior <- function(outer, ratio) {
  inner <- ratio[[length(ratio)]]
  if (is.infinite(inner)) {
    return(NULL)
  }
  members <- tabulate(outer)[outer]
  mean_of_outer <- outer(outer, outer, "==") / members
  (diag(length(outer)) - mean_of_outer) / sqrt(inner) +
    mean_of_outer / sqrt(inner + members * (sum(ratio[-length(ratio)])))
}

#' For each stratum of a split plot, the `plot` of each innermost block, the `factors` that are
#' constant in a plot, and each candidate's `setting` of them
#' @param hard A list from `hard_by_stratum()`.
#' @param plot_of_block A list of integer vectors.
#' @inheritParams check_blocks
#' @noRd
split_plots <- function(hard, plot_of_block, x, rows) {
  held <- lapply(seq_along(hard), function(depth) unique(unlist(hard[seq_len(depth)])))
  lapply(which(lengths(held) > 0), function(depth) {
    factors <- held[[depth]]
    setting <- plot_settings(factors, x, rows)
    list(plot = plot_of_block[[depth]], factors = factors, setting = setting)
  })
}

#' Number each candidate's combination of the hard-to-change factors
#' @param hard A character vector of column names.
#' @inheritParams check_blocks
#' @noRd
plot_settings <- function(hard, x, rows) {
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
  kept_share <- 1 / sqrt(1 + sum(blocks$variance_ratio) * nrow(runs))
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
check_split_plots <- function(problem) {
  blocks <- problem$blocks
  for (stratum in blocks$plots) {
    units <- if (max(stratum$plot) < length(blocks$strata[[1]]) + 1) "whole plot" else "subplot"
    check_plot_count(problem, stratum, units)
  }
  if (length(blocks$plots) == 0 || problem$replace) {
    return(invisible())
  }
  supply <- tabulate(stratum$setting)
  if (max(blocks$sizes) > max(supply)) {
    refuse(c(
      "A {units} has {max(blocks$sizes)} runs, but no setting of {.field {stratum$factors}} has more
       than {max(supply)} candidate{?s}.",
      i = "Use smaller {units}s, or allow repeats with {.code replace = TRUE}."
    ))
  }
}

#' Refuse a stratum with too few plots for the terms that only they can estimate
#' @inheritParams check_split_plots
#' @param stratum An entry of `split_plots()`.
#' @param units A string, what its plots are called.
#' @noRd
check_plot_count <- function(problem, stratum, units) {
  # What differences within whole plots cannot estimate must come from the whole plots' means.
  first <- match(stratum$setting, stratum$setting)
  within <- problem$matrix - problem$matrix[first, , drop = FALSE]
  within[abs(within) <= 1e-13 * abs(problem$matrix)] <- 0
  needed <- length(problem$basis$kept) - rank_of(rbind(within, problem$fixed))
  if (needed > 0 && has_fixed_blocks(problem$blocks)) {
    refuse(c(
      "Fixed blocks would absorb the effects of {.field {stratum$factors}}.",
      i = "Give a finite {.arg variance_ratio}, such as 1."
    ))
  }
  if (needed > max(stratum$plot)) {
    refuse(c(
      "The design has {max(stratum$plot)} {units}{cli::qty(max(stratum$plot))}{?s}, which is too
       few for the {needed} parameters that depend only on {.field {stratum$factors}}.",
      i = "Use at least {needed} {units}s, or fewer terms in those factors."
    ), "detpick_too_few_whole_plots")
  }
}
