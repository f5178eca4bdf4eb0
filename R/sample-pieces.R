# pick_sample() on shards. The search needs only a fair sample of the table, so one pass after the
# survey gathers that, with the rows that rare levels, quotas and `keep` need.

#' [pick_sample()] on shards
#' @inheritParams pick_sample
#' @noRd
sample_from_pieces <- function(x, k, model, quotas, keep, na_action, control) {
  if (inherits(x, "detpick_coreset")) {
    refuse(c(
      "A coreset holds a table's extreme rows, and a sample needs its typical ones.",
      i = "Give the table itself, or its {.fn shards}."
    ), "detpick_not_covered")
  }
  given <- list(k = k, model = model, quotas = quotas, na_action = na_action, purpose = "design")
  survey <- survey_shards(x, coreset_settings(given), NULL, control)
  keep <- shard_positions(keep, survey)
  n <- sum(survey$sizes + 0)
  population <- sum(survey$usable + 0)
  typical <- spread_rows(n, ceiling(core_reference_size(k) * n / population))
  parts <- visit_shards(
    survey, offer_sample_rows,
    encoding = survey$encoding, wanted = c(typical, keep), stage = "Sampling shards",
    control = control
  )
  pool <- c(stack_extracts(Filter(length, parts), survey$settings$quotas), survey_origin(survey))
  built <- model_matrix(pool$table, model, "fail", "indicator", like = survey$encoding$model)
  found <- sample_table(
    pool$table, k, built, extract_settings(pool, survey$settings)$quotas,
    pool_positions(keep, pool), control, which(pool$rows %in% typical), population
  )
  restore_origin(found, pool, control)
}

#' A worker's part of `sample_from_pieces()`
#' @inheritParams reduce_shard
#' @noRd
offer_sample_rows <- function(x, settings, before, encoding, wanted) {
  piece <- encode_piece(x, settings, encoding)
  rows <- piece$matrix
  spanning <- if (ncol(rows) <= settings$k) {
    call_core(core_summarize_gram, rows, rows[1, , drop = FALSE])$rows
  }
  in_groups <- if (length(settings$quotas) > 0) {
    choices <- 4L # rows for each pick that a group may have
    scores <- sin(seq_len(nrow(rows)) + before)
    core_leading_rows(scores, -1, piece_tree(piece, settings, choices), choices * settings$k)
  }
  at <- c(used_positions(wanted - before, piece), spanning, in_groups)
  shard_extract(x, piece, settings, at, before)
}
