# Locally optimal designs for generalized linear models.

#' A function that scales model rows by the square root of their working weight
#' @param family `NULL`, or a family as [stats::glm()] takes it.
#' @param coefficients A numeric vector, one guess per column.
#' @param columns A character vector, the model's column names.
#' @return A function of a matrix, its argument's name and, optionally, what to call its rows.
#' @noRd
row_weigher <- function(family, coefficients, columns) {
  if (is.null(family)) {
    if (!is.null(coefficients)) {
      refuse("{.arg coefficients} matter only with a {.arg family}, such as {.code binomial()}.")
    }
    return(function(rows, arg, positions = NULL) rows)
  }
  family <- check_family(family)
  if (is.null(coefficients) && family$family == "gaussian" && family$link == "identity") {
    coefficients <- numeric(length(columns))
  }
  coefficients <- check_coefficients(coefficients, columns)
  function(rows, arg, positions = NULL) {
    predictor <- drop(rows %*% coefficients)
    weight <- suppressWarnings(
      family$mu.eta(predictor)^2 / family$variance(family$linkinv(predictor))
    )
    valid <- is.finite(weight) & weight >= 0
    if (all(valid) && !is_valid_predictor(family, predictor)) {
      valid <- vapply(predictor, is_valid_predictor, NA, family = family)
    }
    if (!all(valid)) {
      refuse(c(
        "{.arg coefficients} give an impossible mean for the {family$family} family in
         {cli::qty(sum(!valid))}row{?s} {first_few(positions[!valid] %||% which(!valid))} of
         {.arg {arg}}.",
        i = "The linear predictor there is {first_few(signif(predictor[!valid], 3), 3)}."
      ))
    }
    rows * sqrt(weight)
  }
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

#' Check guessed coefficients, and put them in the model's order
#' @inheritParams row_weigher
#' @noRd
check_coefficients <- function(coefficients, columns) {
  if (!is.numeric(coefficients) || length(coefficients) != length(columns)) {
    refuse(c(
      "{.arg coefficients} must have {length(columns)} number{?s}, one for each column of the model,
       but has {length(coefficients)}.",
      i = "The columns are {first_few(columns, 10)}."
    ))
  }
  coefficients <- coefficients[column_order(names(coefficients), columns, "coefficients")]
  if (!all(is.finite(coefficients))) {
    refuse("{.arg coefficients} is not finite for {.field {columns[!is.finite(coefficients)]}}.")
  }
  as.double(coefficients)
}
