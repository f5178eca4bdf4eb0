# A search over shards solves on a pool of their rows, asks them for the rows that would help it
# most, and repeats.

#' One pass that adds the shards' best rows to a pool
#' @param pool A pool with a `survey`.
#' @param questions A list of lists. `score` is a function of a piece and the question, which gives
#'   each row a number. A shard sends its best `count` rows that score at least `floor` and could
#'   meet the quotas, which the flag `unlimited` sets aside.
#' @param encoding The encoding for the pieces.
#' @inheritParams map_shards
#' @return The pool, with the flag `grew` and with `best`, each question's highest score.
#' @noRd
grow_pool <- function(pool, questions, encoding, control) {
  parts <- Filter(length, visit_shards(
    pool$survey, offer_rows,
    encoding = encoding, questions = questions, stage = "Refining over shards", control = control
  ))
  quotas <- pool$survey$settings$quotas
  grown <- stack_extracts(c(list(pool), parts), quotas)
  grown$grew <- length(grown$rows) > length(pool$rows)
  grown$best <- do.call(pmax, lapply(parts, `[[`, "best"))
  replace(pool, names(grown), grown)
}

#' A shard's part of `grow_pool()`
#' @inheritParams reduce_shard
#' @inheritParams grow_pool
#' @noRd
offer_rows <- function(x, settings, before, encoding, questions) {
  piece <- encode_piece(x, settings, encoding)
  answers <- lapply(questions, function(question) {
    scores <- question$score(piece, question)
    count <- question$count
    tree <- if (!isTRUE(question$unlimited)) piece_tree(piece, settings, ceiling(count / settings$k))
    at <- core_leading_rows(scores, question$floor, tree, count)
    list(at = at, best = max(scores[at], 0))
  })
  extract <- shard_extract(x, piece, settings, unlist(lapply(answers, `[[`, "at")), before)
  c(extract, list(best = vapply(answers, `[[`, 0, "best")))
}

#' As `take_extract()`, with positions in the stacked shards
#' @inheritParams take_extract
#' @param before A count of the rows in earlier shards.
#' @noRd
shard_extract <- function(x, piece, settings, at, before) {
  extract <- take_extract(x, piece, settings, as.integer(unique(at)))
  extract$rows <- extract$rows + before
  extract
}

#' Does a pool have all the usable rows of its shards?
#' @inheritParams grow_pool
#' @noRd
has_every_row <- function(pool) length(pool$rows) == pool$n - pool$omitted

#' Has the time limit passed?
#' @inheritParams map_shards
#' @noRd
past_time_limit <- function(control) {
  proc.time()[["elapsed"]] - control$started >= control$time_limit
}
