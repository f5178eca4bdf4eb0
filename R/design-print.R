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
  print_fields(design_title(x), design_lines(x))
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
  if (on_region(design)) {
    return(vctrs::vec_unique_count(own_runs(design)))
  }
  sum(!duplicated(paste(design$data[[".shard"]], design$data[[".row"]])))
}

#' A design's number of runs, in words
#' @inheritParams distinct_rows
#' @noRd
count_runs <- function(design) counted(nrow(design$data), "run")

#' The rows, with positions and the model's variables first so that they fit the screen
#' @inheritParams distinct_rows
#' @noRd
leading_columns <- function(design) {
  first <- c(".shard", ".row", stratum_columns, ".weight", design$encoding$variables)
  design$data[order(match(names(design$data), first))]
}

#' The first line of a design's printout
#' @inheritParams distinct_rows
#' @noRd
design_title <- function(design) {
  source <- if (on_region(design)) {
    paste("a region of", counted(length(design$region$factors), "factor"))
  } else {
    counted(design$n - design$omitted, "candidate")
  }
  optimal <- sub("^a", "A", paste0(design$criterion, "-optimal"))
  if (inherits(design, "detpick_weights")) {
    return(sprintf(
      "%s weights: %s %s %s, summing to %s", optimal, format_count(nrow(design$data)),
      if (on_region(design)) "points in" else "of", source, format_count(design$k)
    ))
  }
  kind <- if (design$method == "exchange") {
    paste(optimal, "design")
  } else {
    sprintf("Design for criterion %s by method \"%s\"", design$criterion, design$method)
  }
  paste0(kind, ": ", count_runs(design), if (on_region(design)) " in " else " from ", source)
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
  c(
    Region = if (on_region(design)) format(design$region),
    Model = model_line(design),
    Family = if (!is.null(spec$family)) paste0(spec$family$family, ", ", spec$family$link, " link"),
    Guess = guess_line(spec$coefficients),
    Groups = if (!is.null(design[["groups"]])) first_few(design$groups, 8),
    With = extras_line(design),
    Blocks = blocks_line(design$blocks),
    Quotas = design$quotas,
    Cost = if (!is.null(design[["budget"]])) {
      paste(format_money(signif(design$cost, 9)), "of a budget of", format_money(design$budget))
    },
    Omitted = if (design$omitted > 0) paste(counted(design$omitted, "row"), "with missing values"),
    Value = sprintf(
      "%s (%s; lower is better)", format(design$value, digits = 6), value_meaning(design)
    ),
    Efficiency = efficiency_line(design),
    Repeats = repeats_line(design),
    Stopped = stop_reasons[[design$stopped]]
  )
}

#' The coefficients that a design assumes, or `NULL`
#' @param coefficients The argument as given.
#' @noRd
guess_line <- function(coefficients) {
  draws <- as_draws(coefficients)
  if (NROW(draws) > 1) {
    return(paste(counted(nrow(draws), "draw"), "of coefficients; the value is a geometric mean"))
  }
  guess <- signif(unlist(if (is.null(draws)) coefficients else central_draw(draws)) %||% 0, 3)
  if (!is.null(coefficients)) first_few(sub("^ = ", "", paste(rlang::names2(guess), "=", guess)), 6)
}

#' What else counts in a design, or `NULL`
#' @inheritParams distinct_rows
#' @noRd
extras_line <- function(design) {
  spec <- design$spec
  count <- function(n, noun) if (isTRUE(n > 0)) counted(n, noun)
  extras <- c(
    if (!is.null(spec$prior)) "a prior",
    count(NROW(earlier_runs(design)), "existing run"),
    count(if (is.logical(spec$keep)) sum(spec$keep) else length(spec$keep), "kept row"),
    count(spec[["center_points"]], "center point"), count(spec[["replicates"]], "replicate"),
    if (!is.null(spec[["potential"]])) paste("potential terms ~", deparse1(spec$potential[[2]]))
  )
  if (length(extras) > 0) paste(extras, collapse = ", ")
}

stop_reasons <- c(
  optimal = "no design can be better, so it is optimal",
  converged = "the weights are optimal to within the tolerance",
  local_optimum = "no exchange improves the design",
  searched = "the search ran its course; pick_control(effort = ) lengthens it",
  time_limit = "at the time limit, with the best found so far",
  greedy = "after one pick per run, with no exchanges",
  random = "after a random draw, with no search",
  round_off = "round-off kept the bound from reaching the tolerance"
)
# Results of format version 1 have this word for "converged".
stop_reasons[["tolerance"]] <- stop_reasons[["converged"]]

#' The model, its size and its units
#' @inheritParams distinct_rows
#' @noRd
model_line <- function(design) {
  sprintf(
    "%s (%s, in %s units)", terms_phrase(design$spec$model, design$encoding),
    counted(length(design$parameters), "parameter"), if (design$spec$coded) "coded" else "original"
  )
}

#' A model in a line or two
#' @param model A one-sided formula, or `NULL` to list the terms.
#' @param encoding Its encoding.
#' @noRd
terms_phrase <- function(model, encoding) {
  if (isTRUE(encoding$as_is)) {
    "the matrix's columns"
  } else if (is.null(model) || nchar(deparse1(model)) > 150) {
    paste("terms", first_few(encoding$labels, 8))
  } else {
    paste("~", deparse1(model[[2]]))
  }
}

#' What the value measures
#' @inheritParams distinct_rows
#' @noRd
value_meaning <- function(design) {
  over <- if (on_region(design) && is.null(design$spec$target)) " in the region"
  switch(
    EXPR = design$criterion,
    D = "generalized variance of the coefficients",
    A = "summed variance of the coefficients",
    C = "variance of the target",
    E = "variance in the worst direction",
    G = paste0("largest prediction variance", over),
    T = "one over the mean information",
    alias = "sum of squares of the alias matrix",
    paste0(
      "mean prediction variance", over,
      if (isFALSE(design$exact_average)) ", averaged over quasi-random points"
    )
  )
}

#' The certificate in words, rounded down so that it stays true
#' @inheritParams distinct_rows
#' @noRd
efficiency_line <- function(design) {
  if (!is.null(design[["d_kept"]])) {
    return(sprintf("keeps %.1f%% of the best D-efficiency found", 100 * design$d_kept))
  }
  if (is.na(design$efficiency)) {
    split <- length(unlist(design$blocks$hard_to_change)) > 0
    return(paste("no useful bound is known for", if (split) "split plots" else "this problem"))
  }
  digits <- if (design$efficiency > 0.9999) 4 else if (design$efficiency > 0.99) 2 else 1
  percent <- floor(design$efficiency * 10^(digits + 2) + 1e-7) / 10^digits
  best <- paste0("the best possible", if (on_region(design)) " in the region")
  sprintf("at least %s%% of %s", format(percent), design$compared_with %||% best)
}

#' Whether repeats were allowed, and what they would gain
#' @inheritParams distinct_rows
#' @noRd
repeats_line <- function(design) {
  replace <- design$spec$replace
  if (inherits(design, "detpick_weights")) {
    rule <- if (isTRUE(replace)) "allowed" else "not allowed: no weight exceeds 1"
    return(if (design$k > 1 && !on_region(design)) rule)
  }
  distinct <- distinct_rows(design)
  if (isTRUE(replace)) {
    return(paste0("allowed; ", counted(distinct, "distinct run")))
  }
  gain <- if (isTRUE(design$gain_from_repeats >= 0.01)) {
    percent <- floor(100 * design$gain_from_repeats)
    sprintf("; replace = TRUE would be at least %.0f%% better", percent)
  }
  # In format version 1, FALSE meant one use per block.
  per_block <- !isFALSE(replace) || distinct < nrow(design$data)
  paste0("not allowed", if (per_block) " within a block", gain)
}

#' The block structure in words
#' @param blocks A list, a design's `blocks`, or `NULL`.
#' @noRd
blocks_line <- function(blocks) {
  if (is.null(blocks)) {
    return(NULL)
  }
  nested <- is.list(blocks$sizes)
  strata <- vapply(seq_along(blocks$variance_ratio), function(depth) {
    sizes <- if (nested) blocks$sizes[[depth]] else blocks$sizes
    held <- if (nested) unlist(blocks$hard_to_change[depth]) else blocks$hard_to_change
    ratio <- blocks$variance_ratio[[depth]]
    kind <- paste(if (is.finite(ratio)) "random" else "fixed", c("block", "subblock")[[depth]])
    paste0(
      counted(length(sizes), if (length(held) > 0) c("whole plot", "subplot")[[depth]] else kind),
      " of ", paste(unique(range(sizes)), collapse = " to "),
      if (length(held) > 0) paste0(", holding ", first_few(held), " constant"),
      if (is.finite(ratio)) paste0("; variance ratio ", round(ratio, 6))
    )
  }, "")
  paste(strata, collapse = ". Within them, ")
}
