#' Show and use the modes found by EMVS, NPVS and DREVS
#'
#' `coef()`, `fitted()`, `residuals()`, `predict()` and `augment()` use the members' average, in
#' which each distinct model is weighted by its exact posterior. For [emvs()] they use the first fit
#' on the path with the best model. Those weights ignore every model that no member found, so the
#' averaged `inclusion` is not a calibrated probability.
#'
#' @param x,object A result of [drevs()], [npvs()] or [emvs()].
#' @param type What to plot: the members' `"models"`, their `"coefficients"` (for `emvs()`, the path
#'   over `v0`, which is its default), or the `"objective"` at each iteration.
#' @param row.names,optional Not used.
#' @param ... For `plot()`, graphical parameters such as `main`. Otherwise not used.
#' @return `as.data.frame()` gives the models, and `summary()` the members. `tidy()` gives each
#'   coefficient's `term`, `estimate` and `inclusion`. `glance()` gives one row that describes the
#'   fit. `print()` and `plot()` return `x` invisibly.
#' @examples
#' set.seed(1)
#' fit <- drevs(mtcars[-1], mtcars$mpg)
#' plot(fit)
#' tidy(fit)
#' predict(fit, mtcars[1:3, ])
#' @export
plot.detpick_modes <- function(x, type = NULL, ...) {
  type <- type %||% if (x$method == "emvs") "coefficients" else "models"
  switch(check_choice(type, c("models", "coefficients", "objective")),
    models = plot_models(x$models, ...),
    coefficients = plot_coefficients(x, ...),
    objective = draw_with_defaults(graphics::plot, list(
      x = x$trace$objective, pch = 16, cex = 0.5, xlab = "Iteration", ylab = "Objective",
      col = match(x$trace$v0, unique(x$trace$v0))
    ), ...)
  )
  invisible(x)
}

#' Plot the standardized coefficients along the path, or across the members
#' @param x A result of class `detpick_modes`.
#' @param ... Graphical parameters.
#' @noRd
plot_coefficients <- function(x, ...) {
  values <- x$beta[-1, , drop = FALSE] * x$scales
  included <- x$inclusion > 0.5
  shown <- utils::head(order(-rowSums(included), -rowSums(abs(values))), 200)
  values <- t(values[shown, , drop = FALSE])
  included <- t(included[shown, , drop = FALSE])
  path <- x$method == "emvs"
  at <- if (path) x$members$v0 else seq_len(nrow(values))
  old <- graphics::par(mar = replace(graphics::par("mar"), 3:4, c(2.6, 6)))
  on.exit(graphics::par(old))
  draw_with_defaults(graphics::matplot, list(
    x = at, y = values, type = "o", lty = 1, pch = 1, cex = 0.5, col = "grey70", las = 1,
    log = if (path) "x" else "", xlim = if (path) rev(range(at)), ylab = "Standardized coefficient",
    xlab = paste(
      if (path) "Spike variance v0 (dotted at the best model)." else "Member.",
      "Filled if included."
    )
  ), ...)
  graphics::points(at[row(values)[included]], values[included], pch = 16, col = "steelblue4")
  if (path) graphics::abline(v = at[x$members$weight > 0], lty = 3)
  named <- colSums(included) > 0
  if (any(named)) {
    ends <- values[if (path) which.min(at) else length(at), named]
    joined <- join_close_labels(ends, colnames(values)[named], diff(range(values)) / 25)
    graphics::mtext(joined$labels, 4, 0.4, at = joined$at, las = 1, cex = 0.7)
  }
}

#' @rdname plot.detpick_modes
#' @export
print.detpick_modes <- function(x, ...) {
  ladder <- signif(x$trace$v0[c(1, nrow(x$trace))], 3)
  print_fields(
    paste(
      toupper(x$method), "on", format_count(nrow(x$inclusion)), "columns and",
      format_count(length(x$fitted)), "rows"
    ),
    c(
      Omitted = describe_omitted_rows(x),
      Prior = paste0(
        "v0 = ", paste(unique(ladder), collapse = " to "), ", v1 = ", signif(x$v1, 3), ", theta = ",
        signif(x$theta, 3), if (!is.null(x$lambda)) paste0(", lambda = ", signif(x$lambda, 3))
      ),
      Models = paste(
        nrow(x$models), "distinct, from", nrow(x$members),
        if (x$method == "emvs") "on the path" else "in the ensemble"
      ),
      Stopped = paste0(chartr("_", " ", x$stopped), ", at iteration ", format_count(x$iterations))
    )
  )
  cat("\n")
  print_models("Best models, each with its share among the modes found", x$models)
  cat("A share is not a probability: it leaves out every model that was not found.\n")
  cat("pick_variables() gives probabilities.\n")
  invisible(x)
}

#' @rdname plot.detpick_modes
#' @export
summary.detpick_modes <- function(object, ...) object$members

#' @rdname plot.detpick_modes
#' @export
as.data.frame.detpick_modes <- function(x, row.names = NULL, optional = FALSE, ...) { # nolint
  x$models
}

#' @rdname plot.detpick_modes
#' @export
tidy.detpick_modes <- function(x, ...) {
  check_no_dots(...)
  new_frame(list(
    term = names(x$coefficients), estimate = unname(x$coefficients),
    inclusion = c(1, x$inclusion %*% x$members$weight)
  ))
}

#' @rdname plot.detpick_modes
#' @export
glance.detpick_modes <- function(x, ...) {
  check_no_dots(...)
  new_frame(list(
    nobs = length(x$fitted), models = nrow(x$models), score = x$models$score[[1]],
    objective = x$trace$objective[[nrow(x$trace)]], iterations = x$iterations,
    converged = x$converged
  ))
}
