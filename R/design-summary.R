#' Summarize a design or a run sheet
#'
#' What the runs will deliver, before any data are collected. `summary()` of a design is the same as
#' `design_summary()`, which also takes runs that were planned elsewhere.
#'
#' @inheritParams design_power
#' @inheritParams alias.detpick_design
#' @param design,object A result of [pick_design()] or [design_weights()]. `design` may also be a
#'   data frame or matrix with one row per run, such as a [run_sheet()]. Columns `.block` and
#'   `.subblock` define blocks.
#' @param x A result of `design_summary()`.
#' @param ... For `summary()`, arguments of `design_summary()`. Otherwise empty.
#' @return A list of class `detpick_design_summary`. These parts describe the runs, existing ones
#'   included, in the coded units of [design_power()]. They ignore a prior.
#'   * `d_efficiency`: \eqn{100 \det(M)^{1/d} / k}, in percent. Only an orthogonal design with every
#'     run at the ends of the ranges has 100, so the best design for a quadratic has about 50. Use
#'     it to compare designs for one model. It is `NA` for a mixture or a generalized linear model.
#'   * `coded`: a data frame of each model column's `term`, `std_error` and `vif`. A standard error
#'     is in units of the error's standard deviation, and is `Inf` if the runs cannot estimate the
#'     coefficient. The variance inflation factor is how many times larger its variance is than if
#'     the column were uncorrelated with the others and with fixed blocks.
#'   * `df`: a data frame of the degrees of freedom for `error`, and how they divide into
#'     `pure_error`, from repeated runs, and `lack_of_fit`. With blocks it has a row for each
#'     `stratum`. Weights have none.
#'   * `alias`: the [correlation and alias structure][alias.detpick_design].
#'
#'   A design under its own settings also has these, which count its prior:
#'   * `coefficients`: a data frame of each `term` and its `std_error`, in the design's own units.
#'   * `variance`: the least, median, mean and largest [prediction variance][design_variance] over
#'     the region, the candidates, an evenly spread 2,000 of them, or a coreset's rows. In a region,
#'     the least and the largest are those that a search finds.
#' @examples
#' summary(pick_design(trees, 8, ~ Girth + Height))
#'
#' # A face-centered central composite design with three center runs
#' composite <- rbind(expand.grid(a = -1:1, b = -1:1), 0, 0)
#' design_summary(composite, ~ a * b + I(a^2) + I(b^2))
#' @export
design_summary <- function(design, model = NULL, ..., omitted = NULL, variance_ratio = NULL,
                           family = NULL, coefficients = NULL, coded = NULL) {
  check_no_dots(...)
  if (missing(design)) check_whole_runs()
  if (is.null(model) && is_nonlinear_design(design)) {
    return(new_result(own_summary(design), "detpick_design_summary"))
  }
  experiment <- as_experiment(design, model, variance_ratio)
  whiten <- run_whitener(experiment, family, coefficients, coded)
  fields <- coded_precision(experiment, whiten)
  blended <- length(experiment$coded$encoding$mixture) > 0
  if (blended || !is_linear(response_family(family, experiment))) fields$d_efficiency <- NA_real_
  fields$df <- if (all(experiment$weight == 1)) degrees_of_freedom(experiment)
  fields$alias <- alias_structure(experiment, omitted, whiten)
  own <- experiment$is_own && is.null(c(variance_ratio, family, coefficients))
  new_result(
    c(if (own) own_summary(design) else runs_summary(experiment), fields), "detpick_design_summary"
  )
}

#' @rdname design_summary
#' @export
summary.detpick_design <- function(object, ...) design_summary(object, ...)

#' @rdname design_summary
#' @export
summary.detpick_weights <- summary.detpick_design

#' The parts of a summary that need the design's own problem
#' @inheritParams own_runs
#' @noRd
own_summary <- function(design) {
  information <- factor_information(design)
  errors <- sqrt(combination_variance(information, diag(length(information$columns))))
  list(
    title = design_title(design), lines = design_lines(design),
    coefficients = new_frame(list(
      term = design$encoding$columns[information$columns], std_error = errors
    )),
    # Columns far from zero are moved when that leaves the criterion as it is.
    origins = design$encoding$origins %||%
      if (!design$spec$coded) vapply(design$encoding$ranges, mean, 0),
    variance = unlist(variance_over(design, design, information)[-1]),
    points = paste0(
      space_noun(design, count = TRUE),
      if (NROW(as_draws(design$spec$coefficients)) > 1) ", at the central draw"
    )
  )
}

#' The title and first lines of a summary of given runs
#' @inheritParams alias_structure
#' @noRd
runs_summary <- function(experiment) {
  strata <- experiment$strata
  blocks <- list(sizes = lapply(strata$groups, tabulate), variance_ratio = strata$ratios)
  encoding <- experiment$coded$encoding
  list(
    title = paste("Design of", counted(nrow(experiment$runs), "run")),
    lines = c(
      Model = sprintf(
        "%s (%s)", terms_phrase(NULL, encoding), counted(length(encoding$columns), "parameter")
      ),
      Blocks = if (length(strata$groups) > 0) blocks_line(blocks)
    )
  )
}

#' The D-efficiency, and each coded column's standard error and variance inflation factor
#' @inheritParams alias_structure
#' @noRd
coded_precision <- function(experiment, whiten) {
  rows <- experiment$coded$matrix
  strata <- experiment$strata
  constant <- setdiff(seq_len(ncol(rows)), tested_columns(experiment$coded))
  columns <- setdiff(seq_len(ncol(rows)), if (fixed_depth(strata) > 0) constant)
  whitened <- whiten(rows[, columns, drop = FALSE])
  information <- factor_rows(whitened)
  variance <- combination_variance(information, diag(length(columns)))
  # Fixed blocks inflate a variance as any other term does.
  strata$ratios[seq_len(fixed_depth(strata))] <- 0
  alone <- whiten(rows, strata)
  alone <- unname(colSums(residual_columns(alone, alone[, constant, drop = FALSE])^2))
  vif <- replace(variance * alone[columns], is.infinite(variance), Inf)
  size <- exp(-2 * mean(log(abs(diag(information$root))))) / sum(experiment$weight)
  list(
    d_efficiency = if (length(information$basis$aliased) == 0) 100 * size else 0,
    coded = new_frame(list(
      term = colnames(rows)[columns], std_error = sqrt(variance),
      vif = replace(vif, columns %in% constant, NA)
    ))
  )
}

#' Each stratum's degrees of freedom for error, pure error and lack of fit
#' @inheritParams alias_structure
#' @noRd
degrees_of_freedom <- function(experiment) {
  errors <- error_strata(experiment$coded$matrix, experiment$strata)
  runs <- experiment$runs
  # Runs repeat each other if they agree in every factor, even one that the model leaves out.
  factors <- c(experiment$coded$encoding$variables, names(experiment$design[["region"]]$factors))
  treatment <- combination_numbers(.subset(runs, names(runs) %in% factors), nrow(runs))
  pure <- pmin(pure_error_df(treatment, experiment$strata), errors$error_df)
  table <- new_frame(Filter(length, list(
    stratum = errors$name, error = errors$error_df, pure_error = pure,
    lack_of_fit = errors$error_df - pure
  )))
  take_rows(table, which(seq_along(pure) > fixed_depth(experiment$strata)))
}

#' @rdname design_summary
#' @export
print.detpick_design_summary <- function(x, ...) {
  print_fields(x$title, c(
    x$lines,
    "D-efficiency" = if (isTRUE(x$d_efficiency > 0)) {
      sprintf("%.3g%% of an orthogonal two-level design's, which need not exist", x$d_efficiency)
    },
    Variance = if (!is.null(x$variance)) {
      figures <- paste(names(x$variance), signif(x$variance, 3), collapse = ", ")
      sprintf("of a prediction, over %s: %s", x$points, figures)
    },
    "Error df" = if (!is.null(x$df)) {
      paste0(
        x$df$error, if (!is.null(x$df$stratum)) " ", x$df$stratum, " (", x$df$pure_error,
        " pure error, ", x$df$lack_of_fit, " lack of fit)",
        collapse = "; "
      )
    },
    if (!is.null(x$alias)) alias_lines(x$alias)
  ))
  # Where the runs alone leave coefficients open, a prior may not.
  if (is.null(x$coefficients) || (length(x$coded) > 0 && all(is.finite(x$coded$std_error)))) {
    print_errors(x$coded, "coded")
  } else {
    print_errors(x$coefficients, "coefficients", x$origins)
  }
  invisible(x)
}

#' Print a table of standard errors
#' @param table A data frame whose first column is `term`.
#' @param part A string, the table's name in the summary.
#' @param origins A named numeric vector of the variables that were moved, or `NULL`.
#' @noRd
print_errors <- function(table, part, origins = NULL) {
  most <- 20
  cat(
    "\nStandard errors", if (part == "coded") " in coded units", ", for an error of standard ",
    "deviation 1", paste0(", with ", names(origins), " measured from ", origins, recycle0 = TRUE),
    ":\n",
    sep = ""
  )
  shown <- utils::head(table, most)
  figures <- lapply(shown[-1], function(values) ifelse(is.na(values), "", sprintf("%#.3g", values)))
  figures <- do.call(cbind, figures)
  rownames(figures) <- paste0("  ", shown$term, recycle0 = TRUE)
  print(figures, quote = FALSE, right = TRUE)
  if (nrow(table) > most) cat("... ", nrow(table) - most, " more: see $", part, "\n", sep = "")
}
