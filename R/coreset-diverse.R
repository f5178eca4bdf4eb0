#' [pick_diverse()] on a coreset or shards
#' @param given A named list of the arguments that were given.
#' @param keep The argument as given.
#' @inheritParams design_from_pieces
#' @noRd
diverse_from_pieces <- function(x, k, given, keep, method, control) {
  if (inherits(x, "detpick_shards")) {
    settings <- coreset_settings(c(given, list(k = k, purpose = "diverse")))
    x <- coreset_of_shards(x, settings, NULL, control, keep)
  } else {
    check_covered(x, "diverse", k, given, c("model", "quotas", diverse_only))
  }
  settings <- extract_settings(x, x$settings)
  table <- if (settings$kernel == "precomputed") x$table[, x$rows, drop = FALSE] else x$table
  features <- encode_piece(table, settings, x$encoding)
  # Layers stop at the rank, so a coreset that is short of rows is short of directions.
  if (k > length(x$rows) && k <= x$n - x$omitted && length(settings$quotas) == 0) {
    rank <- search_volume(list(features = features, k = nrow(table), kept = integer()), "greedy", control)
    refuse_above_rank(k, rank$rank, features)
  }
  problem <- diverse_problem(table, k, features, settings$quotas, pool_positions(keep, x))
  restore_origin(new_diverse(problem, solve_diverse(problem, method, control), table, method), x)
}
