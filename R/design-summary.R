#' Summarize a design
#'
#' What the design will deliver, before any data are collected.
#'
#' @param object A result of [pick_design()] or [design_weights()].
#' @param x A result of `summary()`.
#' @param ... Must be empty.
#' @return A list of class `detpick_design_summary`, with:
#'   * `coefficients`: a data frame of each `term` and its `std_error`, in units of the error's
#'     standard deviation. It is `Inf` for a coefficient that the design cannot estimate.
#'   * `variance`: the least, median, mean and largest [prediction variance][design_variance]
#'     over the candidates, an evenly spread 2,000 of them, or a coreset's rows.
#'   * `alias`: the [correlation and alias structure][alias.detpick_design], or `NULL` if the runs
#'     alone are too few to evaluate the model on.
#' @examples
#' summary(pick_design(trees, 8, ~ Girth + Height))
#' @export
summary.detpick_design <- function(object, ...) {
  check_no_dots(...)
  information <- factor_information(object)
  variance <- prediction_variance(object, object$candidates, information)
  errors <- sqrt(combination_variance(information, diag(length(information$columns))))
  new_result(list(
    title = utils::capture.output(print(object))[[1]], lines = design_lines(object),
    coefficients = new_frame(list(
      term = object$encoding$columns[information$columns], std_error = errors
    )),
    # Columns far from zero are moved when that leaves the criterion as it is.
    origins = if (!object$spec$coded) vapply(object$encoding$ranges, mean, 0),
    variance = c(
      least = min(variance), median = stats::median(variance), mean = mean(variance),
      largest = max(variance)
    ),
    points = counted(length(variance), stored_point(object)),
    alias = tryCatch(alias(object), detpick_error = function(cause) NULL)
  ), "detpick_design_summary")
}

#' @rdname summary.detpick_design
#' @export
summary.detpick_weights <- summary.detpick_design

#' @rdname summary.detpick_design
#' @export
print.detpick_design_summary <- function(x, ...) {
  variance <- sprintf(
    "of a prediction, over %s: %s",
    x$points, paste(names(x$variance), signif(x$variance, 3), collapse = ", ")
  )
  aliasing <- if (!is.null(x$alias)) alias_lines(x$alias)
  print_fields(x$title, c(x$lines, Variance = variance, aliasing))
  cat("\nStandard errors, in units of the error's standard deviation")
  if (length(x$origins) > 0) {
    cat(", with", paste(names(x$origins), "measured from", x$origins, collapse = " and "))
  }
  cat(":\n")
  errors <- stats::setNames(sprintf("%.3g", x$coefficients$std_error), x$coefficients$term)
  print(utils::head(errors, 40), quote = FALSE)
  if (length(errors) > 40) cat("...", length(errors) - 40, "more: see $coefficients\n")
  invisible(x)
}
