#' Pick the rows to label
#'
#' Chooses `k` rows so that a model fitted to them predicts the whole table well, whether it is
#' `lm(model)`, a forest or nearest neighbours, and also when `model` is wrong. It never sees the
#' response, and needs no tuning.
#'
#' @section What is minimized:
#' The loss has two parts, which for a random sample are equal.
#'
#' * **Regression.** The excess error of least squares on the sample, over least squares on the
#'   whole table. It assumes that half of the residual variance is noise, and half curvature and
#'   interactions that `model` misses (a Gaussian process). So it counts bias as well as variance,
#'   where [pick_design()] trusts the model and counts variance alone.
#' * **Coverage.** The squared maximum mean discrepancy between the sample and the table, under a
#'   kernel as wide as the neighbourhood that one pick stands for. It gives each neighbourhood its
#'   share of the sample, as forests and nearest neighbours need.
#'
#' Numeric columns are standardized and each level of a factor has its own indicator, so units and
#' reference levels do not matter. If `k` is at least the number of coefficients, the sample can fit
#' them all, rare levels included, unless `keep` or `quotas` prevent it. With fewer rows, the first
#' part is for a regression on the leading principal components.
#'
#' The search exchanges one row at a time. In a large table the candidates are a random subset of a
#' few thousand rows, or of several for each pick. No n-by-n matrix is formed.
#'
#' A value far beyond where its column's tail should end may be a recording error. Rows with one are
#' picked about as often as a random sample would have them. In a column that has a long tail by
#' nature, such errors cannot be told apart.
#'
#' @section Where it does not help:
#' The gain comes from curvature and interactions that the model misses. If the response is mostly
#' noise, expect a small gain, and if the model is known to be right, [pick_design()] does better.
#' The sample is not a probability sample, so it gives no design-based standard errors.
#' `vignette("labelling")` shows both sides.
#'
#' @param x A data frame, a numeric matrix of features, or [shards()]. Leave the response out of it,
#'   or out of `model`.
#' @param k The number of rows to pick, `keep` included.
#' @param model A one-sided formula for the predictors. The default is all columns. There is always
#'   an intercept.
#' @param ... Must be empty.
#' @param quotas A [quota()], or a list of them.
#' @param keep The rows labelled so far, as positions or one logical per row.
#' @inheritParams pick_diverse
#'
#' @return A selection of class `detpick_sample`, with [methods][print.detpick_sample] and
#'   [as.data.frame()][as.data.frame.detpick_selection]:
#' * `rows`: positions in `x`, kept rows first.
#' * `value`: the loss. Lower is better. It is `NaN` if the time limit came before the table's
#'   density was measured.
#' * `relative_error`: the regression part over its median for random samples of `k` rows. It rests
#'   on the assumption above. It is `NA` if random samples, or this one, cannot fit the model.
#' * `relative_discrepancy`: the coverage part over its mean for random samples.
#' * `groups`: with quotas, a data frame of each group's bounds and count.
#' * `stopped`: `"searched"` when the effort was spent, `"local_optimum"` when also no exchange
#'   improves the result, or `"time_limit"`.
#'
#' @references Box, G. E. P. and Draper, N. R. (1959). A basis for the selection of a response
#'   surface design. Journal of the American Statistical Association 54, 622-654.
#' @examples
#' set.seed(1)
#' first <- pick_sample(quakes, 30, ~ lat + long + depth + mag)
#' first
#' plot(first)
#' lm(stations ~ lat + long + depth + mag, quakes[first$rows, ])
#'
#' # Twenty more, which complement the first thirty.
#' second <- pick_sample(quakes, 50, ~ lat + long + depth + mag, keep = first$rows)
#' setdiff(second$rows, first$rows)
#' @export
pick_sample <- function(x, k, model = NULL, ..., quotas = NULL, keep = NULL, na_action = "fail",
                        control = pick_control()) {
  check_no_dots(...)
  control <- start_control(control)
  k <- check_count(k)
  if (in_pieces(x)) {
    return(sample_from_pieces(x, k, model, quotas, keep, na_action, control))
  }
  x <- as_table(x)
  sample_table(x, k, model_matrix(x, model, na_action, "indicator"), quotas, keep, control)
}

#' [pick_sample()] on rows in memory
#' @param x A data frame or a matrix of doubles.
#' @param k An integer.
#' @param built A list from `model_matrix()`, with indicator coding.
#' @param typical `NULL` if `x` is the whole table. Otherwise an integer vector, the rows of the
#'   model matrix that are a fair sample of it.
#' @param population A count, the usable rows of the whole table.
#' @inheritParams pick_sample
#' @noRd
sample_table <- function(x, k, built, quotas, keep, control, typical = NULL,
                         population = nrow(built$matrix)) {
  problem <- diverse_problem(x, k, built, quotas, keep)
  terms <- built$encoding$assign
  if (!any(terms > 0)) refuse("{.arg model} has no terms.")
  indicator <- c(FALSE, categorical_terms(built$encoding))[terms + 1]
  intercept <- if (all(terms > 0)) 1
  found <- call_core(
    core_pick_sample, if (is.null(intercept)) built$matrix else cbind(intercept, built$matrix),
    c(logical(length(intercept)), indicator), typical, population,
    k - length(problem$kept), problem$quotas, problem$kept,
    control = control, random = TRUE
  )
  fields <- c(found[names(found) != "rows"], list(
    k = k, kept = length(problem$kept), omitted = nrow(x) - nrow(built$matrix),
    quotas = problem$quotas$description,
    groups = if (!is.null(problem$quotas)) quota_counts(problem$quotas, found$rows),
    profile = sample_profile(built, found$rows, typical)
  ))
  new_selection(x, built$rows[found$rows] %||% found$rows, fields, "detpick_sample")
}
