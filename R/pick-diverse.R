#' Pick a diverse subset of rows
#'
#' Chooses `k` rows that differ from each other as much as possible: those with the largest
#' determinant of their kernel matrix, which is the squared volume that they span. It seeks out
#' unusual rows. For rows to fit a model to, use [pick_sample()].
#'
#' @section What is maximized:
#' The kernel is \eqn{L_{ij} = q_i q_j (s(x_i, x_j) + \lambda [i = j])}, for quality \eqn{q},
#' similarity \eqn{s} and ridge \eqn{\lambda}. The value of the rows \eqn{S} is
#' \eqn{\log \det L_S}. No n-by-n matrix is formed.
#'
#' A matrix is used as it is. In a data frame, numeric columns are standardized and each level of a
#' factor has its own indicator, so units and reference levels do not matter.
#'
#' | `kernel` | Similarity | For `k` above the rank of the features |
#' |---|---|---|
#' | None given | The inner product | `"rbf"` |
#' | `"cosine"` | The cosine of the angle | `"rbf"` on the rows scaled to length 1 |
#' | `"linear"` | The inner product | The D-optimal design: \eqn{\log \det(X_S' X_S)} |
#' | `"rbf"` | \eqn{\exp(-d^2 / (2 h^2))} at distance d | The same |
#' | `"tanimoto"` | Bits that both rows have, over those that either has | The same |
#' | `"precomputed"` | `x` itself | |
#'
#' The first two spread the rows at any `k`, and take a copy of a pick only when no other row is
#' left. `$kernel` says which was used. The D-optimal design favours extreme rows and does not mind
#' copies. For it a matrix must have full column rank, and in a data frame the determinant is taken
#' within the span of the rows that the quotas allow. Tanimoto's features are not standardized, and
#' may be counts. With the last three, a `k` above the kernel's numerical rank, such as more than
#' the distinct rows, is an error, which `ridge` avoids.
#'
#' @section The search:
#' `"greedy"` adds, each time, the row that raises the determinant most. If quotas trap it in a
#' singular selection, matroid intersection finds a nonsingular one whenever one exists.
#' `"exchange"` goes on with single swaps, cycles of swaps across groups, and random restarts, and
#' is never worse. Without linear or cosine features it is left out above 1,000 picks, or 2,000 at
#' an `effort` of 10. The problem is NP-hard, so the result need not be the best of all.
#'
#' @param x One of:
#' * A data frame, a numeric matrix or a sparse `Matrix`, with one row per item. A sparse one stays
#'   sparse, unless `model` is given or the result is a D-optimal design.
#' * A [dist()] object. The kernel is then `"rbf"`, and the distances need not be Euclidean.
#' * With `kernel = "precomputed"`, a symmetric matrix that is positive semidefinite once `ridge` is
#'   added. Above 2,000 rows it is tested for that in blocks.
#' * [shards()], or a [coreset()], whose model, kernel and quotas are then used at any `k`.
#' @param k The number of rows to pick, `keep` included.
#' @param model A one-sided formula that gives the features. The default is all columns.
#' @param ... Must be empty.
#' @param kernel The similarity, from the table below.
#' @param quality One number of at least 0 per row, or a formula such as `~ score`. Doubling a
#'   row's quality multiplies the determinant by four. A column in that formula is not a feature
#'   unless `model` names it.
#' @param quotas A [quota()], or a list of them.
#' @param keep Rows that must be picked, as positions or one logical per row.
#' @param control A [pick_control()] list.
#' @param method `"exchange"` or `"greedy"`.
#' @param bandwidth For `"rbf"`, the length scale h. The default is a third of the gap that `k`
#'   well-spread rows can keep between them, so it shrinks as `k` grows. A larger one moves the
#'   picks toward the edge of the data, and gives diversity more weight against `quality`.
#' @param ridge A number added to the diagonal of the similarities.
#' @param group A one-sided formula such as `~ school`, or a vector with one label per row. Then `k`
#'   whole groups are picked, for the determinant of all their rows. Quotas count groups, `keep`
#'   keeps its rows' groups, and the column is not a feature unless `model` names it. Where the rows
#'   are spread by default, `ridge` is 1, so that a group never loses by having more rows.
#' @param na_action `"fail"`, or `"omit"` to skip rows with missing or infinite values.
#'
#' @return A selection of class `detpick_diverse`, with [methods][print.detpick_diverse] and
#'   [as.data.frame()][as.data.frame.detpick_selection]:
#' * `rows`: positions in `x`. Kept rows come first, and then at each step the row that adds most
#'   to those before it. For `"greedy"` that is the order of the picks.
#' * `gains`: what each row adds to the log determinant. They sum to `value`.
#' * `value`: the log determinant, computed afresh from those rows.
#' * `picked_groups`: with `group`, the labels of the `k` groups.
#' * `groups`: with quotas, a data frame of each group's bounds and count.
#' * `stopped`: `"local_optimum"` when no single swap improves the result, `"searched"` when the
#'   effort ran out first, `"time_limit"`, `"greedy"`, or for a D-optimal design `"optimal"`.
#' * `efficiency`: for a D-optimal design, a proven lower bound as for [pick_design()].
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
#'
#' # Four cities that are far apart by road.
#' pick_diverse(eurodist, 4)
#'
#' # Four of each species, spread out, and including the first flower.
#' fair <- quota(~Species, exactly = 4)
#' flowers <- pick_diverse(iris, 12, quotas = fair, keep = 1)
#' summary(flowers)
#' plot(flowers)
#' @export
pick_diverse <- function(x, k, model = NULL, ..., kernel = NULL, quality = NULL, quotas = NULL,
                         keep = NULL, control = pick_control(), method = "exchange",
                         bandwidth = NULL, ridge = 0, na_action = "fail", group = NULL) {
  check_no_dots(...)
  control <- start_control(control)
  method <- check_choice(method, c("exchange", "greedy"))
  if (in_pieces(x)) {
    if (!is.null(group)) refuse("{.arg group} needs the rows in memory, not shards or a coreset.")
    given <- given_arguments(c("model", "quotas", "na_action", diverse_only))
    return(diverse_from_pieces(x, check_count(k), given, keep, method, control))
  }
  source <- diverse_source(x, model, kernel)
  k <- check_count(k)
  x <- source_table(source, c(list(quality, group), lapply(check_quotas(quotas), `[[`, "by")))
  labels <- if (!is.null(group)) group_labels(group, x)
  features <- kernel_features(
    x, model %||% model_without(list(quality, group), x), kernel %||% default_kernel(source),
    quality, bandwidth, ridge, na_action,
    kernels = c("linear", "cosine", "rbf", "tanimoto", "precomputed"),
    k = rows_in_picks(k, labels), source = source, control = control
  )
  spread <- is.null(kernel) || kernel == "cosine"
  if (is.null(group)) {
    problem <- with_spreading(diverse_problem(x, k, features, quotas, keep), spread, bandwidth)
    found <- solve_diverse(problem, method, control)
  } else {
    problem <- diverse_group_problem(x, k, features, labels, quotas, keep, spread)
    found <- solve_diverse_groups(problem, method, control)
  }
  result <- new_diverse(problem, found, x, method)
  if (isS4(source)) result$sparse <- source[result$rows, , drop = FALSE]
  result
}

#' Check the constraints of a diverse selection
#' @param x The user's table.
#' @param k An integer, the number of picks, `keep` included.
#' @param features A list from `kernel_features()`.
#' @param quotas,keep The arguments as given.
#' @return A list: `features`, `k`, `kept` (positions among the used rows) and `quotas`, a tree.
#' @noRd
diverse_problem <- function(x, k, features, quotas, keep) {
  n <- feature_count(features$matrix)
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
  features <- found$features %||% problem$features
  rows <- features$rows[found$rows] %||% found$rows
  fields <- list(
    value = sum(found$gains), gains = found$gains, k = length(rows), rank = found$rank,
    method = method, stopped = found$stop, start_value = found$start_value,
    efficiency = found$efficiency, kernel = features$kernel, bandwidth = features$bandwidth,
    ridge = features$ridge, weighted = !is.null(features$quality),
    directions = isTRUE(features$encoding$directions),
    columns = if (features$kernel != "precomputed" && !is_distances(features$matrix)) {
      ncol(features$matrix)
    },
    kept = length(problem$kept), omitted = nrow(x) - feature_count(features$matrix),
    quotas = problem$quotas$description,
    groups = if (!is.null(problem$quotas)) {
      quota_counts(problem$quotas, found$groups %||% found$rows)
    },
    picked_groups = found$labels,
    landmarks = map_landmarks(features, found$rows)
  )
  new_selection(x, rows, fields, "detpick_diverse")
}
