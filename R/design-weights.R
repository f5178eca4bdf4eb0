#' Optimal weights: the best design if runs could be split
#'
#' Solves the convex relaxation of [pick_design()]. The weights show where the information lies, and
#' their value bounds that of every exact design.
#'
#' @inheritParams pick_design
#' @param k A whole number, the sum of the weights. With a `budget` and no `k`, the sum is free.
#' @param replace A flag: may a weight exceed one? The default is `FALSE` on a table. It makes no
#'   difference when `k` is 1.
#' @param tolerance A number between 0 and 1. The search stops once the efficiency is proven to be
#'   at least `1 - tolerance`.
#'
#' @details Where many sets of weights are optimal, as on a symmetric grid, one with few rows is
#'   returned. T-optimal weights are usually singular.
#' @return A list of class `detpick_weights`, with `weights` (one per row of `x`, summing to `k`),
#'   `value`, `efficiency`, `bound` and `stopped`, as for [pick_design()]. `as.data.frame()` and
#'   `tidy()` give the rows that have weight, with `.row` and `.weight`.
#' @examples
#' line <- data.frame(x = seq(-1, 1, 0.01))
#' weights <- design_weights(line, model = ~ x + I(x^2))
#' weights
#' plot(weights)
#'
#' # The two doses that best estimate a logistic curve
#' design_weights(3 * line, model = ~x, family = binomial(), coefficients = c(0, 1))
#' @export
design_weights <- function(x, k = 1, model = NULL, ..., criterion = "D", prior = NULL,
                           target = NULL, replace = NULL, quotas = NULL, tolerance = 1e-6,
                           existing = NULL, coded = NULL, na_action = "fail", family = NULL,
                           coefficients = NULL, cost = NULL, budget = NULL,
                           control = pick_control()) {
  check_no_dots(...)
  control <- start_control(control)
  tolerance <- check_number(tolerance, 0, 1, exclusive = TRUE)
  free <- missing(k) && !is.null(budget)
  if (inherits(k, "formula")) {
    refuse("The second argument is {.arg k}. Write {.code model = ~ ...}.")
  }
  if (missing(x)) as_table(x)
  k <- if (!free) check_count(k)
  find_weights(x, k, design_spec(design_weights, "tolerance"), tolerance, control)
}

#' Find optimal weights
#' @inheritParams solve_design
#' @param tolerance A number.
#' @noRd
solve_weights <- function(problem, tolerance, control) {
  found <- call_core(core_design_weights, problem, tolerance, control = control)
  if (found$stopped == "inestimable") refuse_inestimable(problem, fractional = TRUE)
  settle_budget(found, problem)
}

#' Make the result of [design_weights()]
#' @inheritParams design_fields
#' @inheritParams solve_weights
#' @noRd
new_weights <- function(problem, found, x, tolerance) {
  if (found$log_value - found$log_bound <= -log1p(-tolerance)) {
    found$stopped <- "converged"
  } else if (found$stopped != "time_limit") {
    found$stopped <- "round_off"
  }
  weights <- numeric(nrow(x))
  weights[problem$rows[found$rows] %||% found$rows] <- found$weights
  support <- which(weights > 0)
  data <- with_columns(take_rows(x, support), list(.row = support, .weight = weights[support]))
  fields <- c(list(weights = weights), design_fields(problem, found, x))
  new_result(c(fields, list(n = nrow(x), data = data)), "detpick_weights")
}
