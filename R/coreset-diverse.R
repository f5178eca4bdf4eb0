# pick_diverse() on a coreset or on shards.

#' [pick_diverse()] on a coreset or shards
#' @param given A named list of the arguments that were given.
#' @param keep The argument as given.
#' @inheritParams find_design
#' @noRd
diverse_from_pieces <- function(x, k, given, keep, method, control) {
  if (inherits(x, "detpick_coreset")) {
    check_covered(x, "diverse", k, given, c("model", "quotas", diverse_only))
    problem <- pool_diverse_problem(x, x$settings, k, keep)
    found <- solve_on_union(x, problem, method, control)
    return(diverse_result(x, problem, found, method, control))
  }
  settings <- coreset_settings(c(given, k = k, purpose = "diverse"))
  settings$spread <- is_explicit(settings) && !identical(given$kernel, "linear")
  survey <- survey_shards(x, settings, NULL, control)
  encoding <- survey$encoding
  survey$settings[c("kernel", "ridge")] <- encoding[c("kernel", "ridge")]
  above <- is_explicit(survey$settings) &&
    k > length(encoding$scaling$columns %||% encoding$model$columns)
  search <- if (above) span_shards else swap_over_shards
  search(survey, keep, method, control)
}

#' The problem of a diverse subset of a pool's rows
#' @inheritParams solve_pool
#' @inheritParams encode_piece
#' @inheritParams diverse_from_pieces
#' @return A list from `diverse_problem()`, with the `table` that it was made from.
#' @noRd
pool_diverse_problem <- function(pool, settings, k, keep) {
  settings <- extract_settings(pool, settings)
  table <- pool$table
  if (settings$kernel == "precomputed") table <- table[, pool$rows, drop = FALSE]
  features <- encode_piece(table, settings, pool$encoding)
  # Layers stop at the rank, so a coreset that is short of rows is short of directions.
  if (k > nrow(table) && k <= pool$n - pool$omitted && length(settings$quotas) == 0) {
    all <- list(features = features, k = nrow(table), kept = integer())
    refuse_above_rank(k, search_volume(all, "greedy", pick_control())$rank, features)
  }
  problem <- diverse_problem(table, k, features, settings$quotas, pool_positions(keep, pool))
  check_nested(problem$quotas$crossing)
  c(problem, list(table = table))
}

#' As `solve_diverse()` on a coreset, and never worse than the best single piece of it
#'
#' Each piece's layer was fitted together from many rows. Greedy mixes them, and can end lower.
#' @inheritParams diverse_result
#' @inheritParams solve_diverse
#' @noRd
solve_on_union <- function(pool, problem, method, control) {
  found <- solve_diverse(problem, method, control)
  free <- length(c(problem$kept, problem$quotas)) == 0
  if (!all(method == "exchange", free, pool$sharded, found$rank == problem$k)) {
    return(found)
  }
  features <- problem$features
  layers <- split(seq_along(pool$rows), shard_of(pool$rows, pool$sizes))
  layers <- layers[lengths(layers) == problem$k]
  values <- vapply(layers, function(at) {
    own <- list(features$matrix[at, , drop = FALSE], features$quality[at])
    alone <- list(features = replace(features, c("matrix", "quality"), own), k = problem$k)
    greedy <- search_volume(alone, "greedy", control)
    if (greedy$rank == problem$k) sum(greedy$gains) else -Inf
  }, 0)
  if (max(values, -Inf) <= sum(found$gains)) {
    return(found)
  }
  problem$start <- layers[[which.max(values)]]
  replace(solve_diverse(problem, method, control), "start_value", found$start_value)
}

#' The result of [pick_diverse()] from a pool
#' @inheritParams solve_pool
#' @inheritParams new_diverse
#' @noRd
diverse_result <- function(pool, problem, found, method, control) {
  restore_origin(new_diverse(problem, found, problem$table, method), pool, control)
}

#' Solve on the union of the shards' coresets, and then let the shards offer swaps
#' @inheritParams visit_shards
#' @inheritParams diverse_from_pieces
#' @noRd
swap_over_shards <- function(survey, keep, method, control) {
  k <- survey$settings$k
  pool <- c(coreset_of_shards(survey, control, keep), list(survey = survey))
  problem <- pool_diverse_problem(pool, survey$settings, k, keep)
  found <- solve_on_union(pool, problem, method, control)
  start_value <- found$start_value
  settled <- has_every_row(pool) || length(problem$kept) == k
  for (pass in seq_len(if (all(method == "exchange", found$rank == k, !settled)) 6 else 0)) {
    if (past_time_limit(control)) break
    features <- problem$features
    picked <- pool$rows[found$rows]
    pool <- grow_pool(pool, list(list(
      score = swap_ratios_into, floor = 0, fixed = length(problem$kept),
      count = max(k, ceiling((4000 + 4 * k) * max(survey$sizes) / pool$n)),
      matrix = features$matrix[found$rows, , drop = FALSE], quality = features$quality[found$rows]
    )), pool$encoding, control)
    problem <- pool_diverse_problem(pool, survey$settings, k, keep)
    found$rows <- match(picked, pool$rows)
    settled <- pool$best <= 1 + 1e-6
    if (settled) break
    problem$start <- setdiff(found$rows, problem$kept)
    before <- sum(found$gains)
    found <- solve_diverse(problem, method, control)
    if (sum(found$gains) <= before + 1e-6) break
  }
  found$start_value <- start_value
  result <- diverse_result(pool, problem, found, method, control)
  if (!settled) result$compared_with <- pool_comparison(pool)
  result
}

#' The largest factor by which swapping each row into a selection multiplies its determinant
#' @param piece A list from `encode_piece()`.
#' @param picks A list: the selection's `matrix` and `quality`, and how many of its first rows are
#'   `fixed`.
#' @noRd
swap_ratios_into <- function(piece, picks) {
  piece$matrix <- rbind(picks$matrix, piece$matrix)
  piece["quality"] <- list(c(picks$quality, piece$quality))
  k <- nrow(picks$matrix)
  call_core(core_swap_ratios, rescale_features(piece), k, picks$fixed)[-seq_len(k)]
}

#' Pick more rows than there are features, as a D-optimal design over the shards
#' @inheritParams swap_over_shards
#' @noRd
span_shards <- function(survey, keep, method, control) {
  settings <- survey$settings
  pose <- function(pool, encoding = NULL) {
    problem <- pool_diverse_problem(pool, settings, settings$k, keep)
    scaled <- as_candidates(without_barred_rows(problem))$matrix
    # As columns of one term, redundant features are dropped and not refused.
    one_term <- list(columns = column_names(scaled), assign = rep(1L, ncol(scaled)), labels = "x")
    design <- suppressWarnings(classes = "detpick_dropped_columns", design_problem(
      scaled, settings$k, list(keep = problem$kept), control,
      built = list(matrix = scaled, encoding = one_term)
    ))
    replace(design, "quotas", list(problem$quotas))
  }
  solve <- function(design) solve_design(design, method, control)
  solved <- refine_over_shards(first_pool(survey, keep, control), pose, solve, NULL, control)

  # With no other rows to choose from, the search only orders the picks and measures their gains.
  pool <- solved$pool
  picks <- subset_extract(pool, solved$found$rows)
  alone <- pool_diverse_problem(replace(pool, names(picks), picks), settings, settings$k, keep)
  found <- solve_diverse(alone, method, control)
  found$rows <- solved$found$rows[found$rows]
  found$stop <- solved$found$stopped
  found$efficiency <- exp(solved$found$log_bound - solved$found$log_value)
  problem <- pool_diverse_problem(pool, settings, settings$k, keep)
  diverse_result(pool, problem, found, method, control)
}
