# A search over shards solves on a pool of their rows, asks them for the rows that would help it
# most, and repeats.

#' One pass that adds the shards' best rows to a pool
#' @param pool A pool with a `survey`.
#' @param questions A list of lists. `score` is a function of a piece and the question, which gives
#'   each row a number. A shard sends its best `count` rows that score at least `floor` and could
#'   meet the quotas, which the flag `unlimited` sets aside.
#' @param encoding The encoding for the pieces.
#' @inheritParams map_shards
#' @return The pool, with the flag `grew`, and for each question the `best` score and the highest of
#'   the `rest` that were not sent.
#' @noRd
grow_pool <- function(pool, questions, encoding, control) {
  parts <- Filter(length, visit_shards(
    pool$survey, offer_rows,
    encoding = encoding, questions = questions, total = pool$n,
    stage = "Refining over shards", control = control
  ))
  quotas <- pool$survey$settings$quotas
  grown <- stack_extracts(c(list(pool), parts), quotas)
  grown$grew <- length(grown$rows) > length(pool$rows)
  for (name in c("best", "rest")) grown[[name]] <- do.call(pmax, lapply(parts, `[[`, name))
  grown$omitted <- whole_number(pool$n - sum(vapply(parts, `[[`, 0, "used")))
  if (length(quotas) > 1) {
    # Quotas can be nested in each shard, and yet cross in the whole.
    cells <- lapply(parts, `[[`, "cells")
    table <- stack_tables(lapply(cells, `[[`, "table"))
    groups <- lapply(seq_along(quotas), function(j) {
      stack_groups(lapply(cells, function(own) own$groups[[j]]), quotas[[j]], table)
    })
    piece_tree(list(cells = list(cells = groups)), pool$survey$settings)
  }
  replace(pool, names(grown), grown)
}

#' A shard's part of `grow_pool()`
#' @inheritParams reduce_shard
#' @inheritParams grow_pool
#' @param total A count of all the rows.
#' @noRd
offer_rows <- function(x, settings, before, encoding, questions, total) {
  piece <- encode_piece(x, settings, encoding, in_place = TRUE)
  answers <- lapply(questions, function(question) {
    scores <- question$score(piece, question)
    at <- best_rows(scores, piece, settings, c(question, share = nrow(x) / total))
    list(at = at, best = max(scores[at], 0), rest = max(replace(scores, at, 0)))
  })
  field <- function(name) unlist(lapply(answers, `[[`, name))
  c(shard_extract(x, piece, settings, field("at"), before), list(
    best = field("best"), rest = field("rest"), used = nrow(piece$matrix),
    cells = if (length(settings$quotas) > 1) piece_cells(x, piece)
  ))
}

#' Each combination of quota groups: one of its rows in `table`, and its `groups`
#' @inheritParams take_extract
#' @noRd
piece_cells <- function(x, piece) {
  at <- example_of_each(piece$cells$cell)
  list(table = slice_table(x, piece$rows[at] %||% at), groups = piece$cells$cells)
}

#' The rows of a piece that answer a question
#' @param scores A numeric vector, one for each row.
#' @param question A list as for `grow_pool()`, with the piece's `share` of all the rows.
#' @inheritParams take_extract
#' @noRd
best_rows <- function(scores, piece, settings, question) {
  k <- settings$k
  count <- question$count
  leading <- function(scores, count) {
    tree <- if (!isTRUE(question$unlimited)) piece_tree(piece, settings, ceiling(count / k))
    core_leading_rows(scores, question$floor, tree, count)
  }
  at <- leading(scores, count)
  if (2 * length(unique(scores[at])) >= length(at) || length(at) < count) {
    return(at)
  }
  # Copies of a few rows would crowd out all others. A bound may need k of them, but a design seldom
  # uses one row more than k / d times.
  d <- ncol(piece$matrix)
  copies <- if (settings$replace) 1 else ceiling(2 * question$share * k / d)
  near <- which(scores >= question$floor)
  mixture <- call_core(core_row_scores, piece$matrix, matrix(sin(seq_len(d))))
  keys <- list(score = scores[near], mixture = mixture[near])
  keys$cell <- piece$cells$cell[near]
  surplus <- near[copy_numbers(vctrs::vec_group_id(new_frame(keys))) > copies]
  union(leading(scores, k), leading(replace(scores, surplus, -Inf), count * min(copies, 5)))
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
