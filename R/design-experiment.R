# The runs of an experiment as its analysis will see them: with earlier runs, strata and weights.

#' Collect the runs of a design, of weights or of a plain table, and code them
#' @param design A result of [pick_design()] or [design_weights()], a data frame or a matrix.
#' @param model A one-sided formula, or `NULL` for the design's own.
#' @param variance_ratio The user's value, or `NULL`.
#' @return A list: `design` (`NULL` for a table), `runs` (a data frame, existing runs last),
#'   `weight` (one per run), `model`, `is_own` (is that the design's model?), `coded` (from
#'   `coded_model()`) and `strata` (from `read_strata()`).
#' @noRd
as_experiment <- function(design, model = NULL, variance_ratio = NULL) {
  check_no_strata(model)
  if (is.null(model) && is_nonlinear_design(design)) {
    refuse(c(
      "Power, aliasing and fits are not offered for a nonlinear model.",
      i = "{.fn summary} gives its standard errors, and {.fn nls} fits it."
    ))
  }
  experiment <- if (is_design_result(design)) design_runs(design) else table_runs(design)
  # Nothing that a nonlinear model learned or guessed carries over to a linear one.
  if (is_nonlinear_design(design)) experiment$design <- NULL
  experiment$is_own <- is.null(model) && is_design_result(design)
  experiment$model <- model %||% experiment$model
  experiment$coded <- coded_model(experiment, experiment$model)
  experiment$strata$ratios <- variance_ratios(variance_ratio, experiment)
  experiment
}

#' The part of `as_experiment()` that a design or weights supply
#' @inheritParams own_runs
#' @noRd
design_runs <- function(design) {
  runs <- own_runs(design)
  earlier <- earlier_runs(design)
  if (!is.null(earlier)) runs <- stack_runs(runs, earlier, design$encoding)
  list(
    design = design, runs = runs, weight = c(own_weights(design), rep(1, NROW(earlier))),
    model = design$spec$model %||% if (is.matrix(design$candidates)) matrix_model else ~.,
    strata = own_strata(design, NROW(earlier))
  )
}

#' The part of `as_experiment()` that a table of runs supplies
#' @param table A data frame, a matrix or a selection.
#' @noRd
table_runs <- function(table) {
  table <- as_table(if (inherits(table, "detpick_selection")) table$data else table, "design")
  runs <- take_rows(table, seq_len(nrow(table)))
  weight <- runs[[".weight"]] %||% rep(1, nrow(runs))
  if (!is.numeric(weight) || !isTRUE(all(is.finite(weight) & weight >= 0))) {
    refuse("Column {.field .weight} of {.arg design} must hold numbers of at least 0.")
  }
  list(
    runs = without_tags(runs), weight = weight, model = if (is.matrix(table)) matrix_model else ~.,
    strata = read_strata(runs)
  )
}

#' Is this a result for a nonlinear model?
#' @param x Any object.
#' @noRd
is_nonlinear_design <- function(x) is_design_result(x) && !is.null(x$encoding$nonlinear)

#' Is this a result of [pick_design()] or [design_weights()]?
#' @param x Any object.
#' @noRd
is_design_result <- function(x) inherits(x, c("detpick_design", "detpick_weights"))

#' Refuse weights where runs are needed
#' @param design The value given.
#' @noRd
check_whole_runs <- function(design) {
  if (missing(design)) refuse("{.arg design} is missing. It must be a design or a table of runs.")
  if (inherits(design, "detpick_weights") || ".weight" %in% names(design)) {
    refuse("{.arg design} holds weights, not runs. Choose whole runs with {.fn pick_design}.")
  }
}

#' Refuse blocks that are written into the formula, as lme4 and [aov()] have them
#' @param model The value given.
#' @noRd
check_no_strata <- function(model) {
  if (inherits(model, "formula") && grepl("\\(1 \\| |\\bError\\(", deparse1(model))) {
    refuse(c(
      "{.arg model} cannot hold random effects or error strata.",
      i = "Name the column of blocks {.field .block}, and give a {.arg variance_ratio}."
    ))
  }
}

#' Drop the columns that the package adds to runs
#' @param runs A data frame.
#' @param used A character vector of columns to keep, whatever their names.
#' @noRd
without_tags <- function(runs, used = NULL) {
  tags <- setdiff(c(".row", ".shard", ".weight", ".run", stratum_columns), used)
  new_frame(.subset(runs, !names(runs) %in% tags), nrow(runs))
}

#' A design's runs, with the candidates' columns
#' @param design A result of [pick_design()] or [design_weights()].
#' @noRd
own_runs <- function(design) without_tags(design$data, design$encoding$variables)

#' How many times each of `own_runs()` counts
#' @inheritParams own_runs
#' @noRd
own_weights <- function(design) {
  if (inherits(design, "detpick_weights")) design$data$.weight else rep(1, nrow(design$data))
}

#' A design's `existing` runs as a table, or `NULL`
#' @inheritParams own_runs
#' @noRd
earlier_runs <- function(design) {
  earlier <- runs_table(design$spec$existing)
  if (NROW(earlier) > 0) as_table(earlier, "existing")
}

#' Append other rows to a design's runs, with `NA` in the columns that they lack
#' @param runs A data frame.
#' @param other A data frame or a matrix.
#' @param encoding The design's encoding.
#' @noRd
stack_runs <- function(runs, other, encoding) {
  if (isTRUE(encoding$as_is)) other <- `colnames<-`(model_columns(encoding, other), names(runs))
  other <- take_rows(other, seq_len(nrow(other)))
  at <- if (isTRUE(encoding$as_is)) seq_along(runs) else match(names(runs), names(other))
  columns <- Map(function(first, name, j) {
    second <- if (is.na(j)) vctrs::vec_init(first, nrow(other)) else other[[j]]
    if (name %in% encoding$variables) {
      first <- convert_column(first, name, encoding, "design")
      second <- convert_column(second, name, encoding, "existing")
    }
    if (is.matrix(first)) {
      return(rbind(first, second))
    }
    if (is.factor(second)) second <- as.character(second)
    if (!is.factor(first)) {
      return(c(first, second))
    }
    labels <- c(as.character(first), second)
    factor(labels, union(levels(first), labels), ordered = is.ordered(first))
  }, runs, names(runs), at)
  new_frame(columns)
}

#' One variance ratio for each stratum
#'
#' By default a table's stratum is random if some variable is held constant in its groups, as in a
#' split plot, or if the one around it is random. Otherwise it is fixed.
#' @param given The user's value, or `NULL`.
#' @param experiment A list from `as_experiment()`.
#' @noRd
variance_ratios <- function(given, experiment) {
  groups <- experiment$strata$groups
  if (is.null(given)) {
    return(experiment$strata$ratios %||% {
      held <- vapply(groups, holds_a_variable, NA, experiment$coded$frame, USE.NAMES = FALSE)
      c(Inf, 1)[1 + (cumsum(held) > 0)]
    })
  }
  if (length(groups) == 0) refuse("{.arg variance_ratio} needs blocks: a column {.field .block}.")
  if (length(groups) == 1) given <- list(given)
  if (!length(given) %in% c(1, length(groups))) {
    refuse("{.arg variance_ratio} must be one number, or one each for blocks and subblocks.")
  }
  ratios <- vapply(unname(given), check_number, 0, 0, infinite = TRUE, arg = "variance_ratio")
  rep_len(ratios, length(groups))
}

#' Is there a variable that changes between groups, and never within one?
#' @param group An integer vector.
#' @param frame A data frame.
#' @noRd
holds_a_variable <- function(group, frame) {
  first <- take_rows(frame, match(group, group))
  any(unlist(Map(function(own, held) all(own == held) && NROW(unique(own)) > 1, frame, first)))
}

#' The family of an experiment's response
#' @param family The user's value, or `NULL` for the design's own.
#' @inheritParams variance_ratios
#' @noRd
response_family <- function(family, experiment) {
  own <- experiment$design$spec$family %||% stats::gaussian()
  if (is.null(family)) own else check_family(family)
}

#' Is this the family of an ordinary linear model?
#' @param family A family object.
#' @noRd
is_linear <- function(family) family$family == "gaussian" && family$link == "identity"

#' Each run's linear predictor, without any offset, or `NULL` if there are no coefficients
#' @param coefficients The user's value, or `NULL` for a design's own guess.
#' @inheritParams variance_ratios
#' @param coded A flag: are the user's `coefficients` in coded units? `NULL` means as for the
#'   design.
#' @noRd
run_predictor <- function(coefficients, experiment, coded = NULL) {
  design <- experiment$design
  if (is.null(coefficients)) {
    if (!is.null(coded)) refuse("{.arg coded} gives the units of {.arg coefficients}. Give both.")
    if (is.null(design$spec$coefficients)) {
      return(NULL)
    }
  }
  own_units <- design$spec$coded %||% TRUE
  coded <- check_flag(coded %||% own_units, arg = "coded")
  rows <- if (is.null(coefficients) || (experiment$is_own && coded == own_units)) {
    encoding <- without_origins(design$encoding)
    `colnames<-`(encode_rows(encoding, experiment$runs, "design"), encoding$columns)
  } else if (coded) {
    experiment$coded$matrix
  } else {
    like <- if (!isTRUE(design$encoding$as_is)) design$encoding
    model_matrix(experiment$runs, experiment$model, arg = "design", like = like)$matrix
  }
  drop(rows %*% check_coefficients(coefficients %||% design$spec$coefficients, colnames(rows)))
}

#' A function that turns columns over the runs into rows whose cross-product is their information
#' @inheritParams variance_ratios
#' @inheritParams response_family
#' @inheritParams run_predictor
#' @noRd
run_whitener <- function(experiment, family = NULL, coefficients = NULL, coded = NULL) {
  family <- response_family(family, experiment)
  predictor <- run_predictor(coefficients, experiment, coded)
  weight <- experiment$weight
  # Without coefficients every run is at the same mean, so a family changes no comparison.
  if (!is.null(predictor)) {
    predictor <- predictor + (experiment$coded$offset %||% 0)
    check_predictor(family, predictor)
    weight <- weight * family$mu.eta(predictor)^2 / family$variance(family$linkinv(predictor))
  }
  function(rows, strata = experiment$strata) {
    decorrelate(if (all(weight == 1)) rows else rows * sqrt(weight), strata)
  }
}

#' Refuse a linear predictor that gives impossible means
#' @inheritParams is_linear
#' @param predictor A numeric vector.
#' @noRd
check_predictor <- function(family, predictor) {
  if (!is_valid_predictor(family, predictor)) {
    refuse(c(
      "The linear predictor runs from {signif(min(predictor), 3)} to {signif(max(predictor), 3)},
       which gives impossible means for the {family$family} family with the {family$link} link.",
      i = "Use a smaller {.arg effect}, another {.arg baseline} or other {.arg coefficients}."
    ))
  }
}

#' Which columns of a small matrix are independent, and how the others follow from them
#' @param rows A matrix of doubles.
#' @return A list from `core_column_basis()`, with `tied`: a logical matrix that marks the kept
#'   columns (rows) on which each aliased column depends.
#' @noRd
independent_columns <- function(rows) {
  basis <- call_core(core_column_basis, rows, NULL, 0L)
  aliased <- length(basis$aliased) > 0
  basis$tied <- if (aliased) abs(scaled_relations(basis)) > 1e-7 else basis$relations > 0
  basis
}
