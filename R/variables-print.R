#' Show the chosen variables
#'
#' @param x,object A result of [pick_variables()].
#' @param type `"probabilities"` plots each term's inclusion probability. With more than 30 terms,
#'   they stand in input order, the terms of a credible set share a colour, and the peaks have
#'   their names. `"models"` plots
#'   which terms each of the best models has.
#' @param row.names,optional Not used.
#' @param ... For `plot()`, graphical parameters such as `main`. Otherwise not used.
#' @return `as.data.frame()` gives one row for each term: `term`, `pip`, `pip_error` and `selected`.
#'   `summary()` gives a list of data frames that prints as a report: `fit`, the `coefficients` of
#'   terms with a probability above 0.05, the best `models` and the credible `sets`. `print()` and
#'   `plot()` return `x` invisibly.
#' @examples
#' fit <- pick_variables(mpg ~ ., mtcars)
#' summary(fit)
#' plot(fit)
#' plot(fit, type = "models")
#' @export
plot.detpick_variables <- function(x, type = c("probabilities", "models"), ...) {
  type <- check_choice(type, c("probabilities", "models"))
  if (type == "models") {
    plot_models(x$models, ...)
  } else {
    sets <- credible_sets(x)
    plot_inclusion(x$pip, replace(integer(length(x$pip)), sets$position, sets$set), ...)
  }
  invisible(x)
}

#' @rdname plot.detpick_variables
#' @export
print.detpick_variables <- function(x, ...) {
  chosen <- setdiff(x$selected, x$always)
  best <- x$models[1, ]
  print_fields(
    paste0(
      "Variable selection among ", format_count(length(x$pip) - length(x$always)), " terms, from ",
      if (is.null(x$summaries)) "" else "summaries of ", format_count(stats::nobs(x)), " rows"
    ),
    c(
      Omitted = describe_omitted_rows(x), describe_outcome(x),
      Always = if (length(x$always) > 0) first_few(x$always, 10),
      Selected = if (length(chosen) > 0) first_few(chosen, 12) else "none is above probability 0.5",
      "Best model" = paste0(
        if (best$size > 0) first_few(best$variables[[1]], 12) else "no terms",
        if (!is.na(best$probability)) paste0(" (probability ", signif(best$probability, 2), ")")
      ),
      Prior = paste0(
        if (x$slab == "g") "Zellner's slab, g " else "independent slab, v1 ",
        if (x$slab_adapted) "adapted to about " else "= ", signif(x$slab_scale, 3)
      ),
      Accuracy = describe_accuracy(x)
    )
  )
  terms <- as.data.frame(x)[order(-x$pip), c("term", "pip", if (x$method == "chains") "pip_error")]
  terms[-1] <- lapply(terms[-1], round, 3)
  print_head(terms, 10)
  invisible(x)
}

#' Say how many rows were skipped, or give `NULL` if none was
#' @param x A result with `n` and `rows`.
#' @noRd
describe_omitted_rows <- function(x) {
  if (!is.null(x$rows)) paste(x$n - length(x$rows), "of the rows, for missing values")
}

#' Say how the response was modelled, as named lines. Normal errors need none.
#' @param x A result of `pick_variables()`.
#' @noRd
describe_outcome <- function(x) {
  if (!is.null(x$summaries)) {
    inflation <- x$summaries$inflation
    widened <- paste("; the z scores' variance is multiplied by", signif(inflation, 3))
    return(c(
      LD = paste0(describe_ld(x$summaries$n_reference), if (inflation > 1.005) widened),
      "Contradict LD" = describe_contradictions(x$contradictions)
    ))
  }
  theta <- paste("overdispersed: negative binomial with theta", signif(x$theta %||% NA, 3))
  tails <- paste(": t with", x$df, "degrees of freedom")
  clipped <- ", with many ties: large residuals are clipped"
  event <- if (is.null(x$levels)) "shares of trials" else paste("the event is", x$levels[[2]])
  c(
    Response = switch(x$family %||% "gaussian",
      binomial = paste("binomial, logit link;", event),
      poisson = paste("counts, log link;", if (is.null(x$theta)) "Poisson" else theta)
    ),
    Errors = if (!is.null(x$df)) paste0("heavy-tailed", if (is.na(x$df)) clipped else tails),
    "Outlying rows" = if (length(x$outliers) > 0) first_few(x$outliers, 10)
  )
}

#' Say how exact the probabilities are, and why the work stopped
#' @param x A result of `pick_variables()`.
#' @noRd
describe_accuracy <- function(x) {
  if (x$method == "enumeration") {
    return(if (is.null(x$link) && is.null(x$df)) "exact, from all models" else "from all models")
  }
  # Format 1 has "time limit" and "budget".
  timed_out <- startsWith(x$stopped, "time")
  if (x$sweeps < 10 && timed_out) {
    return("time limit reached before the chains could mix, so the errors mean little")
  }
  reason <- if (x$converged) "chains agreed" else if (timed_out) "time limit reached"
  error <- format(round(max(x$pip_error), 4), scientific = FALSE)
  paste0(reason %||% "effort spent", ", largest Monte Carlo error ", error)
}

#' @rdname plot.detpick_variables
#' @export
as.data.frame.detpick_variables <- function(x, row.names = NULL, optional = FALSE, ...) { # nolint
  pip <- unname(x$pip)
  new_frame(
    list(term = names(x$pip), pip = pip, pip_error = unname(x$pip_error), selected = pip > 0.5)
  )
}

#' @rdname plot.detpick_variables
#' @export
summary.detpick_variables <- function(object, ...) {
  coefficients <- tidy.detpick_variables(object, conf.int = TRUE)
  structure(
    list(
      fit = glance.detpick_variables(object), accuracy = describe_accuracy(object),
      outcome = describe_outcome(object),
      coefficients = coefficients[coefficients$pip > 0.05, ],
      models = utils::head(object$models, 5), sets = credible_sets(object)
    ),
    class = "summary.detpick_variables"
  )
}

#' @export
print.summary.detpick_variables <- function(x, ...) {
  figures <- c("R-squared" = x$fit$r.squared, sigma = x$fit$sigma)
  figures <- figures[!is.na(figures)]
  print_fields(paste("Variable selection from", format_count(x$fit$nobs), "rows"), c(
    x$outcome,
    Fit = if (length(figures) > 0) paste(names(figures), signif(figures, 3), collapse = ", "),
    Size = paste(round(x$fit$expected_size, 1), "of", format_count(x$fit$terms), "terms expected"),
    Accuracy = x$accuracy
  ))
  cat("\nCoefficients, averaged over models, with 95% intervals\n")
  print(x$coefficients, digits = 3, row.names = FALSE)
  cat("\n")
  print_models("Best models, each with its share among those listed in $models", x$models)
  if (nrow(x$sets) > 0) {
    cat("\n")
    print_fields("95% credible sets", tapply(x$sets$variable, x$sets$set, first_few, 10))
  }
  invisible(x)
}

#' Print the first few models, one to a line
#' @param title A string.
#' @param models A data frame from `model_table()`.
#' @noRd
print_models <- function(title, models) {
  models <- utils::head(models, 5)
  text <- replace(vapply(models$variables, first_few, "", 12), models$size == 0, "(none)")
  print_fields(title, stats::setNames(text, formatC(models$weight, 3, format = "f")))
}
