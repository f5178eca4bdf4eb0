#' Pick a diverse subset of rows
#'
#' Chooses `k` rows that differ from each other as much as possible: those with the largest
#' determinant of their kernel matrix, which is the squared volume that they span.
#'
#' @section What is maximized:
#' The kernel is \eqn{L_{ij} = q_i q_j (s(x_i, x_j) + \lambda [i = j])}, for quality \eqn{q},
#' similarity \eqn{s} and ridge \eqn{\lambda}. The value of the rows \eqn{S} is
#' \eqn{\log \det L_S}. No n-by-n matrix is formed.
#'
#' A matrix is used as it is. In a data frame, numeric columns are standardized and each level of a
#' factor has its own indicator, so units and reference levels do not matter.
#'
#' Linear and cosine features have rank d at most. For `k` above d the value is
#' \eqn{\log \det(X_S' X_S)}, the D-optimal design criterion, and a matrix must have full column
#' rank. In a data frame, where indicators are always redundant, the determinant is taken within the
#' span of the rows, leaving out groups whose quota is zero. That criterion favours extreme rows and
#' does not mind near-copies: to spread many rows over few columns, use `kernel = "rbf"`. Any other
#' `k` above the kernel's numerical rank is an error, which `ridge` avoids.
#'
#' @section The search:
#' `"greedy"` adds, each time, the row that raises the determinant most. If quotas trap it in a
#' singular selection, matroid intersection finds a nonsingular one whenever one exists.
#' `"exchange"` goes on with single swaps, cycles of swaps across groups, and random restarts, and
#' is never worse. The problem is NP-hard, so the result need not be the best of all.
#'
#' @param x A data frame or a numeric matrix with one row per item, or with
#'   `kernel = "precomputed"` a symmetric positive semidefinite matrix. Above 2,000 rows such a
#'   matrix is tested for that in blocks. Also [shards()], or a [coreset()], whose model, kernel
#'   and quotas are then used.
#' @param k The number of rows to pick, `keep` included.
#' @param model A one-sided formula that gives the features. The default is all columns.
#' @param ... Must be empty.
#' @param kernel The similarity: `"linear"` (the inner product), `"cosine"`, `"rbf"` or
#'   `"precomputed"`.
#' @param quality One number of at least 0 per row, or a formula such as `~ score`. Doubling a
#'   row's quality multiplies the determinant by four. A column in that formula is not a feature
#'   unless `model` names it.
#' @param quotas A [quota()], or a list of nested ones.
#' @param keep Rows that must be picked, as positions or one logical per row.
#' @param control A [pick_control()] list.
#' @param method `"exchange"` or `"greedy"`.
#' @param bandwidth For `"rbf"`, the h in \eqn{\exp(-|x - y|^2 / (2 h^2))}. The default is half the
#'   median distance between rows.
#' @param ridge A number added to the diagonal of the similarities.
#' @param na_action `"fail"`, or `"omit"` to skip rows with missing or infinite values.
#'
#' @return A selection of class `detpick_diverse`, with [methods][print.detpick_diverse] and
#'   [as.data.frame()][as.data.frame.detpick_selection]:
#' * `rows`: positions in `x`. Kept rows come first, and then at each step the row that adds most
#'   to those before it. For `"greedy"` that is the order of the picks.
#' * `gains`: what each row adds to the log determinant. They sum to `value`.
#' * `value`: the log determinant, computed afresh from those rows.
#' * `groups`: with quotas, a data frame of each group's bounds and count.
#' * `stopped`: `"local_optimum"` when no single swap improves the result, `"searched"` when the
#'   effort ran out first, `"time_limit"`, `"greedy"`, or above the rank `"optimal"`.
#' * `efficiency`: above the rank, a proven lower bound as for [pick_design()].
#'
#' @references Anari, N. and Vuong, T.-D. (2022). From sampling to optimization on discrete domains
#'   with applications to determinant maximization.
#'
#' Mahabadi, S. and Vuong, T.-D. Composable coresets for constrained determinant maximization and
#'   beyond.
#' @examples
#' set.seed(1)
#' cars <- pick_diverse(mtcars, 5)
#' cars
#' rownames(mtcars)[cars$rows]
#'
#' # Four of each species, spread out, and including the first flower.
#' fair <- quota(~Species, exactly = 4)
#' flowers <- pick_diverse(iris, 12, kernel = "rbf", quotas = fair, keep = 1)
#' summary(flowers)
#' plot(flowers)
#' @export
pick_diverse <- function(x, k, model = NULL, ..., kernel = "linear", quality = NULL, quotas = NULL,
                         keep = NULL, control = pick_control(), method = "exchange",
                         bandwidth = NULL, ridge = 0, na_action = "fail") {
  check_no_dots(...)
  control <- start_control(control)
  method <- check_choice(method, c("exchange", "greedy"))
  if (in_pieces(x)) {
    given <- given_arguments(c("model", "quotas", "na_action", diverse_only))
    return(diverse_from_pieces(x, check_count(k), given, keep, method, control))
  }
  x <- as_table(x)
  k <- check_count(k)
  features <- kernel_features(
    x, model, kernel, quality, bandwidth, ridge, na_action,
    psd_rows = 2000, control = control
  )
  problem <- diverse_problem(x, k, features, quotas, keep)
  new_diverse(problem, solve_diverse(problem, method, control), x, method)
}

#' Check the constraints of a diverse selection
#' @param x The user's table.
#' @param k An integer, the number of picks, `keep` included.
#' @param features A list from `kernel_features()`.
#' @param quotas,keep The arguments as given.
#' @return A list: `features`, `k`, `kept` (positions among the used rows) and `quotas`, a tree.
#' @noRd
diverse_problem <- function(x, k, features, quotas, keep) {
  n <- nrow(features$matrix)
  if (k > n) {
    refuse(c(
      "{.arg k} is {k}, but {.arg x} has only {n} usable row{?s}.",
      i = "Ask for at most {n}."
    ), "detpick_k_too_large")
  }
  keep <- check_positions(keep, nrow(x), arg = "keep")
  if (length(keep) > k) refuse("{.arg keep} has {length(keep)} rows, but {.arg k} is {k}.")
  list(
    features = features, k = k, kept = among_used_rows(keep, features$rows, "keep"),
    quotas = resolve_quotas(quotas, x, k, features$rows, keep)
  )
}

#' Make the result of [pick_diverse()]
#' @param problem A list from `diverse_problem()`.
#' @param found A list from `solve_diverse()`.
#' @param x The user's table.
#' @param method A string.
#' @noRd
new_diverse <- function(problem, found, x, method) {
  features <- problem$features
  fields <- list(
    value = sum(found$gains), gains = found$gains, k = problem$k, rank = found$rank,
    method = method, stopped = found$stop, start_value = found$start_value,
    efficiency = found$efficiency, kernel = features$kernel, bandwidth = features$bandwidth,
    ridge = features$ridge, weighted = !is.null(features$quality),
    columns = if (features$kernel != "precomputed") ncol(features$matrix),
    kept = length(problem$kept), omitted = nrow(x) - nrow(features$matrix),
    quotas = problem$quotas$description,
    groups = if (!is.null(problem$quotas)) quota_counts(problem$quotas, found$rows),
    landmarks = map_landmarks(features, found$rows)
  )
  new_selection(x, features$rows[found$rows] %||% found$rows, fields, "detpick_diverse")
}
