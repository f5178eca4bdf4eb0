# The analysis of random blocks and split plots, by nlme.

#' Fit a model with random blocks
#' @inheritParams fixed_fit
#' @param ratios A numeric vector, one variance ratio per stratum.
#' @param method A string, "REML" or "ML".
#' @param call The call of [design_fit()].
#' @noRd
mixed_fit <- function(formula, built, ratios, method, call) {
  rlang::check_installed("nlme", "to fit a model with random blocks.")
  strata <- read_strata(built$data[stratum_columns[seq_along(ratios)]], ratios, "data")
  basis <- independent_columns(built$matrix)
  if (length(basis$aliased) > 0) {
    refuse(c(
      "The runs cannot estimate {.field {built$encoding$columns[basis$aliased]}}.",
      i = "Give a smaller {.arg model}."
    ), "detpick_aliased")
  }
  random <- rlang::syms(names(strata$groups)[seq_along(ratios) > fixed_depth(strata)])
  random <- call("~", call("|", 1, Reduce(function(a, b) call("/", a, b), random)))
  data <- built$data
  renamed <- make.names(names(data), unique = TRUE)
  terms <- plain_terms(coding_terms(formula, built$encoding, carried = TRUE), names(data), renamed)
  names(data) <- renamed
  # The optimizer can doubt its convergence where a variance is zero, which is worth only a warning.
  settings <- nlme::lmeControl(returnObject = TRUE)
  random <- eval(random, baseenv())
  fit <- fitting(nlme::lme(terms, data, random, method = method, control = settings))
  # predict() reads the formula from the call.
  fit$call <- `$<-`(`$<-`(call, "formula", NULL), "fixed", stats::formula(terms))
  fit$contrasts <- fit$contrasts[names(fit$contrasts) %in% renamed]
  # nlme puts a column within blocks if it varies there at all, even if it is not estimable there.
  errors <- error_strata(built$matrix, strata, basis$kept)
  term <- match(built$encoding$assign, unique(built$encoding$assign))
  df <- as.double(errors$error_df[term_depths(errors$depth, term, strata)])
  fit$fixDF$terms[] <- df
  fit$fixDF$X[] <- df[term]
  fit
}

#' Terms that nlme can read: it pastes their names into code, and looks for each in the data
#' @param terms A terms object from `coding_terms()`.
#' @param columns,renamed Character vectors: the data's names, and syntactic ones for them.
#' @noRd
plain_terms <- function(terms, columns, renamed) {
  outside <- setdiff(all.vars(terms), columns)
  values <- c(
    stats::setNames(rlang::syms(renamed), columns)[nzchar(columns)],
    mget(outside, environment(terms), inherits = TRUE)
  )
  rewrite <- function(code) do.call(substitute, list(code, values))
  formula <- rlang::new_formula(rewrite(terms[[2]]), rewrite(terms[[3]]), environment(terms))
  structure(stats::terms(formula), predvars = rewrite(attr(terms, "predvars")))
}
