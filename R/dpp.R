#' Determinantal point processes
#'
#' A determinantal point process (DPP) is a random set of rows in which similar rows seldom appear
#' together. A set \eqn{S} has probability proportional to \eqn{\det(L_S)}, where the kernel
#' \eqn{L} holds the similarities between rows, and \eqn{L_S} is its rows and columns in \eqn{S}.
#'
#' `dpp()` defines the process, and [dpp_sample()] draws from it, at a random size or at a fixed
#' size `k`. To spread a sample over the data, use `kernel = "rbf"`. Every draw is exact, and the
#' algorithm is chosen for you.
#'
#' @param x The items, one per row: a data frame or a numeric matrix. A data frame's numeric columns
#'   are standardized and each factor level gets an indicator, so units and reference levels do not
#'   matter. A matrix with no `model` is used as it is, and is not copied. For the `"precomputed"`
#'   and `"marginal"` kernels, `x` is the square kernel itself.
#' @param model A one-sided formula that picks or transforms columns. It has no intercept.
#' @param ... Must be empty. Options are given by name.
#' @param kernel A string.
#'   * `"linear"`: \eqn{L_{ij} = x_i' x_j}. A draw has at most as many rows as `x` has columns.
#'   * `"cosine"`: the same, on rows of length one. A row of zeros is never drawn.
#'   * `"rbf"`: \eqn{L_{ij} = \exp(-|x_i - x_j|^2 / (2 h^2))}, with \eqn{h} the `bandwidth`.
#'   * `"precomputed"`: `x` is \eqn{L}.
#'   * `"marginal"`: `x` is the marginal kernel \eqn{K}, with eigenvalues from 0 to 1. A draw
#'     contains \eqn{S} with probability \eqn{\det(K_S)}.
#' @param quality One number of at least 0 per row, or a formula such as `~ score`. It multiplies
#'   the row and column of \eqn{L}, so doubling it makes sets with that row four times as likely. A
#'   column named in the formula is left out of the default features.
#' @param bandwidth A positive number, for `"rbf"`: rows much closer than this count as alike. For a
#'   data frame it is in standard deviations. The default is half the median distance
#'   between rows.
#' @param ridge A number added to the kernel's diagonal, before `quality` applies. It allows draws
#'   larger than the kernel's rank.
#' @param na_action A string. `"fail"` refuses rows with a missing or infinite value, and `"omit"`
#'   never draws them. Positions still refer to `x` as given.
#' @param control A [pick_control()] list, for the threads, the progress bar and the time limit.
#'   Only a finished result is exact, so here the time limit gives an error.
#'
#' @section Cost and limits:
#' For \eqn{n} rows and \eqn{d} features, the linear and cosine kernels are decomposed here, in time
#' \eqn{n d^2}. A draw then reads only a few of the rows.
#'
#' An RBF or precomputed kernel of more than 200 rows is prepared when it is used, since the best
#' way depends on `k`. So ask [simulate()][dpp_sample] for many draws at once. The same goes for
#' most marginal kernels of more than 500 rows.
#'
#' Each request then takes the cheapest of these exact routes.
#'
#' | Route | Serves | Time grows as | Needs an \eqn{n} by \eqn{n} matrix |
#' |---|---|---|---|
#' | Low-rank factor | Everything, if the numerical rank is below 1,000 | \eqn{n} | No |
#' | Pools of rows | Draws with `k` up to about 200 | \eqn{n k^2 + k^6} | No |
#' | Cholesky factor | Draws, and probabilities without `k` | \eqn{n^3} | Yes |
#' | Eigendecomposition | Everything | \eqn{n^3}, 15 times the Cholesky factor | Yes |
#'
#' On 20,000 rows, expect under a second at `k = 50`, ten seconds at 100, and a minute or two from
#' 150 to 1,000. A request is refused at once, and never approximated, if it needs a matrix above
#' `options(detpick.max_bytes)`, or is expected to take over twice the `time_limit` in `control`.
#' With no time limit, that is over an hour.
#'
#' The numerical rank of such a kernel counts the eigenvalues above `max(n, 100)` times
#' `.Machine$double.eps` times the largest. A precomputed kernel of more than 6,000 rows is checked
#' for negative eigenvalues in blocks of 2,000 rows, and not as a whole.
#'
#' @return A list of class `detpick_dpp`, for [dpp_sample()], [simulate()][dpp_sample],
#'   [dpp_inclusion()] and [dpp_log_prob()]. It has [print, summary and plot
#'   methods][print.detpick_dpp].
#' @seealso [dpp_regularized()], and `vignette("sampling", package = "detpick")`.
#' @examples
#' flowers <- dpp(iris, kernel = "rbf")
#' flowers
#' iris[dpp_sample(flowers, k = 6), ]
#'
#' # Varied cars, leaning toward the economical ones
#' cars <- dpp(mtcars, quality = ~mpg)
#' mtcars[dpp_sample(cars, k = 4), ]
#' @export
dpp <- function(x, model = NULL, ..., kernel = "linear", quality = NULL, bandwidth = NULL,
                ridge = 0, na_action = "fail", control = pick_control()) {
  check_no_dots(...)
  control <- start_control(control)
  x <- as_table(x)
  features <- kernel_features(
    x, model, kernel, quality, bandwidth, ridge, na_action,
    kernels = c("linear", "cosine", "rbf", "precomputed", "marginal"), control = control
  )
  if (features$kernel == "marginal" && (!is.null(quality) || features$ridge > 0)) {
    refuse("{.arg quality} and {.arg ridge} do not apply to a marginal kernel.")
  }
  decomposition <- call_dpp(core_dpp, features, control = control)
  if (is.matrix(decomposition)) {
    features[c("matrix", "kernel")] <- list(decomposition, "precomputed")
    decomposition <- NULL
  }
  new_dpp(features, decomposition, x)
}

#' Regularized determinantal point processes
#'
#' A random sample for fitting a linear model: independent picks with probabilities `p`, tilted
#' toward informative sets (Derezinski, Liang and Mahoney, 2020). With no prior, every draw can fit
#' the model. With prior precision \eqn{A} and
#' \eqn{Z = A + \sum_i p_i x_i x_i'},
#' \deqn{P(S) = \frac{\det(X_S' X_S + A)}{\det Z} \prod_{i \in S} p_i \prod_{i \notin S} (1 - p_i).}
#' A draw is the union of the independent picks and a DPP of at most \eqn{d} rows, so it takes
#' memory in proportion to the size of `x`.
#'
#' @inheritParams dpp
#' @param x A data frame or a numeric matrix, encoded as for [pick_design()].
#' @param prior The prior precision \eqn{A} of the coefficients, which is the error variance times
#'   their inverse prior covariance: a number (times the identity), a numeric vector (the
#'   diagonal) or a positive semidefinite matrix. It may be singular, zero or `NULL`, as long as
#'   \eqn{Z} is not singular.
#' @param p One probability per row, or one for all. A row with 0 is never drawn, and a row with 1
#'   always is.
#' @param model A one-sided formula. For a data frame the default is `~ .`, with an intercept and
#'   R's own contrasts.
#' @return A list of class `detpick_dpp`, as for [dpp()].
#' @references Derezinski, M., Liang, F. and Mahoney, M. W. (2020). Bayesian experimental design
#'   using regularized determinantal point processes. *AISTATS*, PMLR 108, 3197-3207.
#' @examples
#' process <- dpp_regularized(trees, prior = 0.1, p = 0.1)
#' process
#' dpp_sample(process)
#' dpp_sample(process, k = 5, keep = 1)
#' @export
dpp_regularized <- function(x, prior, p, model = NULL, ..., na_action = "fail",
                            control = pick_control()) {
  check_no_dots(...)
  control <- start_control(control)
  x <- as_table(x)
  if (missing(prior)) refuse("{.arg prior} is missing. Use 0 for none.")
  if (missing(p)) refuse("{.arg p} is missing. Give one probability per row, or one for all.")
  built <- model_matrix(x, model, na_action)
  p <- check_probabilities(p, nrow(x), built$rows)
  columns <- built$encoding$columns
  check_size(length(columns), length(columns), "The information matrix")
  prior <- prior_rows(prior, columns)
  process <- call_dpp(core_dpp_regularized, built$matrix, prior, p, control = control)
  if (is.integer(process)) {
    if (length(process) > 0) columns <- columns[process]
    refuse(c(
      "No set of rows has positive probability: {.arg prior} and the rows with {.arg p} above 0 do
       not determine column {.field {first_few(columns)}}.",
      i = "Remove it, or give it a positive prior precision."
    ), "detpick_probability_zero")
  }
  features <- list(matrix = built$matrix, rows = built$rows, n = nrow(x), kernel = "regularized")
  new_dpp(features, process, x)
}

#' Check the probabilities of a regularized DPP
#' @param p The value given.
#' @param n A count of input rows.
#' @param rows `NULL`, or an integer vector of the rows in use.
#' @return A double vector with one entry per row in use.
#' @noRd
check_probabilities <- function(p, n, rows) {
  if (!is.numeric(p) || !length(p) %in% c(1, n)) {
    refuse("{.arg p} must hold one probability, or one for each of the {format_count(n)} rows, not
            {describe_value(p)}.")
  }
  rows <- rows %||% seq_len(n)
  p <- rep_len(as.double(p), n)[rows]
  outside <- which(is.na(p) | p < -1e-12 | p > 1 + 1e-12)
  if (length(outside) > 0) {
    refuse(c(
      "{.arg p} must be between 0 and 1, but is {signif(p[outside[[1]]], 6)} in row
       {rows[outside[[1]]]}.",
      i = if (length(outside) > 1) "It is also outside in row {first_few(rows[outside[-1]])}.",
      i = if (any(p > 1, na.rm = TRUE)) "Scale it down, or cap it with {.code pmin(p, 1)}."
    ))
  }
  pmin(pmax(p, 0), 1)
}

#' Make a process
#' @param features A list from `kernel_features()`, or one like it with kernel "regularized".
#' @param decomposition A list from the core, or `NULL` to leave that for later.
#' @param x The user's table.
#' @noRd
new_dpp <- function(features, decomposition, x) {
  # Plots show a data frame in its own units.
  axes <- if (is.data.frame(x) && !is_stored(features)) {
    used <- features$encoding$model$variables %||% names(x)
    plain <- function(column) is.numeric(column) && !is.object(column) && !is.array(column)
    Filter(plain, .subset(x, used))
  }
  new_result(
    list(
      n = features$n, kernel = features$encoding$kernel %||% features$kernel,
      bandwidth = features$bandwidth, features = features, decomposition = decomposition,
      axes = if (length(axes) == 2) axes
    ),
    "detpick_dpp"
  )
}

#' Did the user give the kernel itself?
#' @inheritParams new_dpp
#' @noRd
is_stored <- function(features) features$kernel %in% c("precomputed", "marginal")
