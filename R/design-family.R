# Locally optimal designs for generalized linear models.

#' Model rows times the square root of their working weight
#' @param built A list from `model_matrix()` or `encode_table()`.
#' @param spec A list with `family`, which is `NULL` or as [stats::glm()] takes it, and
#'   `coefficients`, a numeric vector with one guess per column.
#' @param arg A string, the rows' argument name.
#' @noRd
weighted_rows <- function(built, spec, arg) {
  if (is.null(spec$family)) {
    if (!is.null(spec$coefficients) && is.null(built$encoding$nonlinear)) {
      refuse("{.arg coefficients} matter only with a {.arg family}, such as {.code binomial()}, or
              in a nonlinear {.arg model} that uses their names.")
    }
    return(built$matrix)
  }
  family <- check_family(spec$family)
  if (all(is.null(spec$coefficients), family$family == "gaussian", family$link == "identity")) {
    return(built$matrix)
  }
  predictor <- guessed_predictor(built, spec$coefficients)
  weight <- working_weights(family, predictor)
  if (anyNA(weight)) {
    valid <- !is.na(weight) # nolint: object_usage_linter.
    refuse(c(
      "{.arg coefficients} give an impossible mean for the {family$family} family in
       {cli::qty(sum(!valid))}row{?s} {first_few(built$rows[!valid] %||% which(!valid))} of
       {.arg {arg}}.",
      i = "The linear predictor there is {first_few(signif(predictor[!valid], 3), 3)}."
    ))
  }
  built$matrix * sqrt(weight)
}

#' The linear predictor, which for a nonlinear model is its formula's value
#' @inheritParams weighted_rows
#' @inheritParams check_coefficients
#' @noRd
guessed_predictor <- function(built, coefficients) {
  encoding <- built$encoding
  if (!is.null(encoding$nonlinear)) {
    return(nonlinear_evaluator(encoding$nonlinear, built$frame)())
  }
  predictor <- drop(built$matrix %*% check_coefficients(coefficients, encoding$columns))
  if (is.null(built$offset)) predictor else predictor + built$offset
}

#' The information rows of complete runs: `weighted_rows()` under a fixed encoding
#' @inheritParams encode_table
#' @param runs A data frame or a matrix.
#' @inheritParams weighted_rows
#' @noRd
encode_runs <- function(encoding, runs, spec, arg) {
  # An offset changes no information unless there is a family.
  built <- if (is.null(spec$family)) {
    list(matrix = encode_rows(encoding, runs, arg), encoding = encoding)
  } else {
    encode_table(encoding, runs, "never", arg)
  }
  weighted_rows(built, spec, arg)
}

#' Does a family accept these values of the linear predictor?
#' @param family A family object.
#' @param predictor A numeric vector.
#' @noRd
is_valid_predictor <- function(family, predictor) {
  family$valideta(predictor) && family$validmu(family$linkinv(predictor))
}

#' Check a family given as an object, a function or a name
#' @param family The value given.
#' @noRd
check_family <- function(family) {
  found <- family
  if (rlang::is_string(found)) found <- get0(found, asNamespace("stats"), mode = "function")
  if (is.function(found)) found <- tryCatch(found(), error = function(cause) NULL)
  if (!inherits(found, "family")) {
    refuse("{.arg family} must be a family such as {.code binomial()}, not
            {describe_value(family)}.")
  }
  found
}

#' Each row's weight in a generalized linear fit, or `NA` where its mean is impossible
#' @param family A family object.
#' @param predictor A numeric vector.
#' @noRd
working_weights <- function(family, predictor) {
  mean <- suppressWarnings(family$linkinv(predictor))
  weight <- suppressWarnings(family$mu.eta(predictor)^2 / family$variance(mean))
  if (!isTRUE(min(weight) >= 0 && max(weight) < Inf)) {
    return(replace(weight, !is.finite(weight) | weight < 0, NA))
  }
  if (family$valideta(predictor) && family$validmu(mean)) {
    return(weight)
  }
  replace(weight, !vapply(predictor, is_valid_predictor, NA, family = family), NA)
}
