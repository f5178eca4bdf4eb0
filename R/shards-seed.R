# The pool that a design over shards starts from: each shard's most outlying rows. The survey
# can collect them, since that does not depend on how a shard's own model columns are coded.

# About how many rows the shards send together for being outlying, and as a plain sample, which has
# the central rows that a curved model needs.
seed_rows <- 5000
sample_rows <- 3000

#' Some rows of a piece for the first pool
#' @inheritParams take_extract
#' @param share A number: about what part of all the rows the piece has.
#' @param moments A flag: summarize its cross product too?
#' @return An extract, with the piece's `moments` if they are wanted.
#' @noRd
seed_extract <- function(x, piece, settings, share, at, moments) {
  n <- nrow(piece$matrix)
  k <- settings$k
  # In sorted data one shard may have all the best rows.
  count <- ceiling(max(share * max(seed_rows, 4 * k), min(2 * k, n / 100))) + 3 * ncol(piece$matrix)
  question <- list(floor = 0, count = count, share = share)
  leaders <- best_rows(call_core(core_outlyingness, piece$matrix), piece, settings, question)
  moments <- if (moments) piece_moments(x, piece, current_control())
  sample <- spread_rows(n, ceiling(share * sample_rows))
  at <- c(at, leaders, sample, used_positions(moments$rows, piece))
  c(take_extract(x, piece, settings, as.integer(unique(at))), list(moments = moments, used = n))
}

#' Does the criterion average over all the rows?
#' @inheritParams encode_piece
#' @noRd
needs_moments <- function(settings) settings$criterion %in% c("V", "I") && is.null(settings$target)

#' `seed_extract()` under a shard's own encoding
#' @param built A list as from `model_matrix()`.
#' @inheritParams seed_extract
#' @noRd
own_seed <- function(x, built, settings, share, at) {
  # The coefficients are for the columns of all the shards, and may not fit these.
  weighted <- tryCatch(weighted_rows(built, settings, "x"), detpick_error = function(cause) NULL)
  piece <- list(
    matrix = weighted %||% built$matrix, points = built$matrix, rows = built$rows,
    encoding = list(model = built$encoding)
  )
  if (length(settings$quotas) > 0) piece$cells <- quota_cells(settings$quotas, x, piece$rows)
  if (needs_moments(settings)) piece <- steady_piece(x, piece, settings)
  seed_extract(x, piece, settings, share, at, needs_moments(settings))
}

#' `own_seed()` for a model that is a formula, or `NULL` if this shard alone cannot encode it
#' @param formula A list from `read_formula()`.
#' @param usable A list from `usable_frame()`.
#' @param learning A flag: do some terms learn from the data? They are blank in `usable`.
#' @inheritParams seed_extract
#' @noRd
formula_seed <- function(x, formula, usable, learning, settings, share, at) {
  # What a term learns from one shard will do to rank its rows, but not to sum them.
  if (learning && needs_moments(settings)) {
    return(NULL)
  }
  in_place <- is.null(settings$family) && !needs_moments(settings)
  tryCatch(detpick_error = function(cause) NULL, {
    built <- if (learning) {
      model_matrix(x, settings$model, settings$na_action)
    } else {
      encode_usable(learn_columns(formula, usable$frame, "default"), usable, "x", in_place)
    }
    if (nrow(built$matrix) == nrow(usable$frame)) own_seed(x, built, settings, share, at)
  })
}

#' The pool of the rows that a survey collected, or `NULL` if they will not do
#' @inheritParams visit_shards
#' @noRd
surveyed_pool <- function(survey) {
  parts <- survey$seeds
  survey$seeds <- NULL
  if (any(lengths(parts) == 0 & survey$usable > 0) || length(parts) == 0) {
    return(NULL)
  }
  pool <- stack_seeds(parts, survey)
  # A term that learns may fail in other rows than it did in a shard alone.
  built <- tryCatch(
    encode_table(pool$encoding$model, pool$table, "never"),
    detpick_missing_values = function(cause) NULL
  )
  spans <- !is.null(built) && rank_of(steady_model(pool$table, built)$matrix) == ncol(built$matrix)
  enough <- length(pool$rows) >= 2 * survey$settings$k || has_every_row(pool)
  if (spans && enough) c(pool, list(rough = TRUE))
}

#' A pool from the shards' seeds
#' @param parts A list of lists from `seed_extract()`, or `NULL` for a shard with no usable row.
#' @inheritParams visit_shards
#' @return An extract with the fields of a coreset that `pool_problem()` reads, and `survey`.
#' @noRd
stack_seeds <- function(parts, survey) {
  survey$usable <- vapply(parts, function(part) part$used %||% 0L, 0L)
  extract <- stack_extracts(moved_extracts(parts, survey$sizes), survey$settings$quotas)
  c(extract, survey_origin(survey), list(
    encoding = survey$encoding,
    moments = stack_moments(lapply(parts, `[[`, "moments"), survey$encoding$model)
  ))
}

#' A first pool from a pass of its own, which is sure to span the model as far as the quotas allow
#' @param keep The argument as given.
#' @inheritParams visit_shards
#' @noRd
first_pool <- function(survey, keep, control) {
  survey$seeds <- NULL
  stack_seeds(visit_shards(
    survey, seed_shard,
    encoding = survey$encoding, wanted = shard_positions(keep, survey, survey$settings$replace),
    total = sum(survey$usable + 0), stage = "Reducing shards", control = control
  ), survey)
}

#' A shard's part of that pass
#' @inheritParams reduce_shard
#' @param total A count of the usable rows in all the shards.
#' @noRd
seed_shard <- function(x, settings, before, encoding, wanted, total) {
  piece <- steady_piece(x, as_candidates(encode_piece(x, settings, encoding)), settings)
  # The layer need only span, since later passes bring the rows that are better.
  settings$zeta <- 1e6
  plain <- replace(piece, c("kernel", "quality"), list("linear", NULL))
  layers <- list(size = ncol(piece$matrix), spanner = FALSE, single = TRUE)
  layer <- peel_layers(plain, settings, layers, current_control())
  at <- c(layer$rows, used_positions(wanted - before, piece))
  seed_extract(x, piece, settings, nrow(piece$matrix) / total, at, settings$purpose == "design")
}
