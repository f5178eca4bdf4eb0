# Printing and tidying for designs and weights.

#' Print and tidy designs
#'
#' @param x A result of [pick_design()] or [design_weights()].
#' @param data A data frame or matrix: the candidates.
#' @param row.names,optional Not used.
#' @param ... Not used.
#' @return `glance()` gives one row: the criterion, `k`, the numbers of candidates, parameters and
#'   distinct rows, the value, its bound, the efficiency and why the search stopped. For weights,
#'   `as.data.frame()` and `tidy()` give the rows that have weight, and `augment()` adds `.weight`
#'   to all of `data`.
#' @examples
#' glance(pick_design(trees, 6, ~ Girth + Height))
#' tidy(design_weights(trees, model = ~ Girth + Height))
#' @export
print.detpick_design <- function(x, ...) {
  print_fields(design_title(x), design_lines(x))
  print_head(leading_columns(x))
  invisible(x)
}

#' @rdname print.detpick_design
#' @export
print.detpick_weights <- function(x, ...) {
  title <- sprintf(
    "%s-optimal weights: %s of %s candidates, summing to %s",
    x$criterion, format_count(nrow(x$data)), format_count(x$n - x$omitted), format_count(x$k)
  )
  print_fields(title, design_lines(x))
  print_head(leading_columns(x), 10)
  invisible(x)
}

#' @rdname print.detpick_design
#' @export
glance.detpick_design <- function(x, ...) {
  check_no_dots(...)
  new_frame(list(
    criterion = x$criterion, k = x$k, candidates = x$n - x$omitted,
    parameters = length(x$parameters), distinct = distinct_rows(x), value = x$value,
    bound = x$bound, efficiency = x$efficiency, stopped = x$stopped
  ))
}

#' @rdname print.detpick_design
#' @export
glance.detpick_weights <- glance.detpick_design

#' @rdname print.detpick_design
#' @export
as.data.frame.detpick_weights <- function(x, row.names = NULL, optional = FALSE, ...) { # nolint
  x$data
}

#' @rdname print.detpick_design
#' @export
tidy.detpick_weights <- function(x, ...) {
  check_no_dots(...)
  x$data
}

#' @rdname print.detpick_design
#' @export
augment.detpick_weights <- function(x, data, ...) {
  check_no_dots(...)
  add_column(data, x$n, ".weight", x$weights)
}

#' How many different rows a design uses
#' @param design A design or weights.
#' @noRd
distinct_rows <- function(design) {
  sum(!duplicated(paste(design$data[[".shard"]], design$data[[".row"]])))
}

#' The rows, with positions and the model's variables first so that they fit the screen
#' @inheritParams distinct_rows
#' @noRd
leading_columns <- function(design) {
  first <- c(".shard", ".row", ".block", ".weight", design$encoding$variables)
  design$data[order(match(names(design$data), first))]
}

#' The first line of a design's printout
#' @inheritParams distinct_rows
#' @noRd
design_title <- function(design) {
  kind <- if (design$method == "exchange") {
    paste0(design$criterion, "-optimal design")
  } else {
    sprintf("Design for criterion %s by method \"%s\"", design$criterion, design$method)
  }
  candidates <- counted(design$n - design$omitted, "candidate")
  sprintf("%s: %s from %s", kind, counted(design$k, "run"), candidates)
}

#' A count and its noun
#' @param n A count.
#' @param noun A string, in the singular.
#' @noRd
counted <- function(n, noun) paste0(format_count(n), " ", noun, if (n != 1) "s")

#' The labelled lines of a printout
#' @inheritParams distinct_rows
#' @noRd
design_lines <- function(design) {
  spec <- design$spec
  also <- c(
    if (!is.null(spec$prior)) "a prior",
    if (length(spec$existing) > 0) counted(NROW(runs_table(spec$existing)), "existing run"),
    if (length(spec$keep) > 0) {
      counted(length(check_positions(spec$keep, design$n, TRUE)), "kept row")
    }
  )
  c(
    Model = model_line(design),
    Family = if (!is.null(spec$family)) {
      sprintf("%s, %s link, at the guessed coefficients", spec$family$family, spec$family$link)
    },
    With = if (length(also) > 0) paste(also, collapse = ", "),
    Blocks = blocks_line(design$blocks),
    Quotas = design$quotas,
    Omitted = if (design$omitted > 0) paste(counted(design$omitted, "row"), "with missing values"),
    Value = sprintf(
      "%s (%s; lower is better)", format(design$value, digits = 6), value_meaning(design)
    ),
    Efficiency = efficiency_line(design),
    Repeats = repeats_line(design),
    Stopped = stop_reasons[[design$stopped]]
  )
}

stop_reasons <- c(
  optimal = "the design meets its bound, so it is optimal",
  searched = "the search ran its course; pick_control(effort = ) lengthens it",
  time_limit = "at the time limit, with the best found so far",
  greedy = "after one pick per run, with no exchanges",
  random = "after a random draw, with no search",
  tolerance = "the weights are optimal to within the tolerance",
  round_off = "round-off kept the bound from reaching the tolerance"
)

#' The model, its size and its units
#' @inheritParams distinct_rows
#' @noRd
model_line <- function(design) {
  encoding <- design$encoding
  model <- design$spec$model
  terms <- if (isTRUE(encoding$as_is)) {
    "the matrix's columns"
  } else if (is.null(model) || nchar(deparse1(model)) > 150) {
    paste("terms", first_few(encoding$labels, 8))
  } else {
    paste("~", deparse1(model[[2]]))
  }
  units <- if (design$spec$coded) "coded to [-1, 1] with sum contrasts" else "in original units"
  sprintf("%s (%s, %s)", terms, counted(length(design$parameters), "parameter"), units)
}

#' What the value measures
#' @inheritParams distinct_rows
#' @noRd
value_meaning <- function(design) {
  switch(
    EXPR = design$criterion,
    D = "generalized variance of the coefficients",
    A = "summed variance of the coefficients",
    C = "variance of the target",
    E = "variance in the worst direction",
    G = "largest prediction variance",
    T = "one over the mean information",
    "mean prediction variance"
  )
}

#' The certificate in words, rounded down so that it stays true
#' @inheritParams distinct_rows
#' @noRd
efficiency_line <- function(design) {
  if (is.na(design$efficiency)) {
    return("no useful bound is known for split plots")
  }
  digits <- if (design$efficiency > 0.9999) 4 else if (design$efficiency > 0.99) 2 else 1
  percent <- floor(design$efficiency * 10^(digits + 2) + 1e-7) / 10^digits
  sprintf("at least %s%% of %s", format(percent), design$compared_with %||% "the best possible")
}

#' Whether repeats were allowed, and what they would gain
#' @inheritParams distinct_rows
#' @noRd
repeats_line <- function(design) {
  if (inherits(design, "detpick_weights")) {
    rule <- if (design$spec$replace) "allowed" else "not allowed: no weight exceeds 1"
    return(if (design$k > 1) rule)
  }
  where <- if (!is.null(design$blocks)) " within a block"
  if (design$spec$replace) {
    return(paste0("allowed", where, "; ", counted(distinct_rows(design), "distinct row")))
  }
  gain <- if (design$gain_from_repeats >= 0.01) {
    percent <- floor(100 * design$gain_from_repeats)
    sprintf("; replace = TRUE would be at least %.0f%% better", percent)
  }
  paste0("not allowed", where, gain)
}

#' The block structure in words
#' @param blocks A list, a design's `blocks`, or `NULL`.
#' @noRd
blocks_line <- function(blocks) {
  if (is.null(blocks)) {
    return(NULL)
  }
  split <- length(blocks$hard_to_change) > 0
  kind <- if (has_fixed_blocks(blocks)) "fixed block" else "random block"
  paste0(
    counted(length(blocks$sizes), if (split) "whole plot" else kind),
    " of ", paste(unique(range(blocks$sizes)), collapse = " to "),
    if (split) paste0(", holding ", first_few(blocks$hard_to_change), " constant"),
    if (!has_fixed_blocks(blocks)) paste0("; variance ratio ", round(blocks$variance_ratio, 6))
  )
}
