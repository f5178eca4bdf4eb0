# One piece of the data: its features, its quota groups, and the rows that it hands on.
#
# An "extract" is some rows with all that a later step needs of them: `table` (their original
# columns), `rows` (positions), `groups` (a factor for each quota) and `scores` (their quality).

#' Encode a piece
#' @param x A data frame or a matrix of doubles, with at least one row.
#' @param settings A list from `coreset_settings()`.
#' @param encoding `NULL` to learn one, or an earlier piece's: a list whose `model` is from
#'   `model_matrix()`.
#' @param in_place A flag: may a design's matrix be a data frame, as for `model_matrix()`?
#' @return A list as from `kernel_features()`, with `groups`: each quota's factor over the used
#'   rows. For a design, `points` is the model matrix before a family weights it.
#' @noRd
encode_piece <- function(x, settings, encoding = NULL, in_place = FALSE) {
  if (settings$purpose == "diverse") {
    piece <- kernel_features(
      x, settings$model, settings$kernel, settings$quality, settings$bandwidth, settings$ridge,
      settings$na_action,
      like = encoding, k = settings$k
    )
  } else {
    built <- if (is.null(encoding)) {
      model_matrix(x, settings$model, settings$na_action, model_coding(settings))
    } else {
      encode_table(encoding$model, x, settings$na_action, "x", in_place && is.null(settings$family))
    }
    piece <- list(
      matrix = weighted_rows(built, settings, "x"), points = built$matrix, rows = built$rows,
      kernel = "linear", ridge = 0, quality = NULL, encoding = list(model = built$encoding)
    )
  }
  if (length(settings$quotas) > 0) piece$cells <- quota_cells(settings$quotas, x, piece$rows)
  piece
}

#' The `coding` of `model_matrix()` that some settings imply
#' @inheritParams encode_piece
#' @noRd
model_coding <- function(settings) {
  if (settings$purpose == "diverse") "indicator" else if (settings$coded) "coded" else "default"
}

#' A model matrix whose distant columns are centred, if round-off would otherwise hide their powers
#' @param x A data frame or a matrix.
#' @param built A list as from `model_matrix()`.
#' @param spec A list of design arguments. The default is for work that no origin affects.
#' @noRd
steady_model <- function(x, built, spec = list(criterion = "D")) {
  if (is.null(built$encoding$terms)) {
    return(built)
  }
  basis <- call_core(core_column_basis, built$matrix, NULL, 0L)
  centred_model(x, built, list(spec = spec, criterion = spec$criterion, basis = basis)) %||% built
}

#' The same piece, with the matrices from `steady_model()`
#' @inheritParams take_extract
#' @noRd
steady_piece <- function(x, piece, settings) {
  if (settings$purpose == "design" && is.null(settings$family)) {
    built <- list(matrix = piece$points, rows = piece$rows, encoding = piece$encoding$model)
    piece$matrix <- piece$points <- steady_model(x, built)$matrix
  }
  piece
}

#' A piece's tree of groups. Its bounds need not be met, since other pieces can meet them.
#' @inheritParams take_extract
#' @param slack A number that multiplies every cap.
#' @return `NULL` without quotas, or a list for C++'s `from_quota_tree()`.
#' @noRd
piece_tree <- function(piece, settings, slack = 1) {
  if (is.null(piece$cells)) {
    return(NULL)
  }
  cells <- lapply(piece$cells$cells, as_groups, named = NULL)
  present <- Map(function(quota, groups) {
    quota$counts <- Filter(length, lapply(quota$counts, function(counts) {
      if (is.null(names(counts))) counts else counts[names(counts) %in% levels(groups)]
    }))
    quota
  }, settings$quotas, cells)
  sets <- quota_sets(present, cells)
  check_nested(crossing_groups(sets))
  tree <- nest_sets(sets)
  # Each inner group gets an empty first child, which stands for its rows in other pieces. Without
  # it, the caps of the groups that happen to be here would tighten everyone's bounds.
  inner <- seq_along(tree$parent) %in% tree$parent
  at <- seq_along(inner) + cumsum(inner) - inner
  spread <- function(own, elsewhere) {
    values <- numeric(length(at) + sum(inner))
    values[at] <- own
    values[at[inner] + 1] <- elsewhere
    as.integer(pmin(values, .Machine$integer.max))
  }
  k <- settings$k
  list(
    parent = spread(c(0, at[tree$parent[-1]]), at[inner]),
    lower = spread(pmin(tree$at_least, k), 0),
    upper = spread(slack * pmin(tree$at_most, k), slack * k),
    leaf = at[tree$leaf][piece$cells$cell]
  )
}

#' Some of a piece's rows as an extract
#' @inheritParams encode_piece
#' @param piece A list from `encode_piece()`.
#' @param at An integer vector of positions among the used rows.
#' @noRd
take_extract <- function(x, piece, settings, at) {
  rows <- piece$rows[at] %||% at
  groups <- Map(function(quota, groups) {
    # A named group stays a level without rows, so that its quota still makes sense.
    as_groups(groups[piece$cells$cell[at]], unlist(lapply(quota$counts, names)))
  }, settings$quotas, piece$cells$cells)
  list(table = slice_table(x, rows), rows = rows, groups = groups, scores = piece$quality[at])
}

#' Which of a piece's used rows are at these positions of its input
#' @param positions A numeric vector. Those outside the piece are ignored.
#' @param piece A list from `encode_piece()`.
#' @noRd
used_positions <- function(positions, piece) {
  if (!is.null(piece$rows)) {
    return(which(piece$rows %in% positions))
  }
  as.integer(positions[positions >= 1 & positions <= nrow(piece$matrix)])
}

#' Extracts of consecutive pieces, with positions in the stacked pieces
#' @param extracts A list of extracts, or of `NULL`s.
#' @param sizes A numeric vector, each piece's number of rows.
#' @noRd
moved_extracts <- function(extracts, sizes) {
  Map(function(extract, before) {
    if (!is.null(extract)) replace(extract, "rows", list(extract$rows + before))
  }, extracts, cumsum(sizes + 0) - sizes)
}

#' Several extracts as one, with each row once and in order
#' @param extracts A list of extracts, whose positions refer to the same whole.
#' @param quotas A list of [quota()]s.
#' @noRd
stack_extracts <- function(extracts, quotas) {
  part <- function(name) lapply(extracts, `[[`, name)
  table <- stack_tables(part("table"))
  filled <- Filter(length, part("groups"))
  groups <- lapply(seq_len(max(0, lengths(filled))), function(j) {
    stack_groups(lapply(filled, `[[`, j), quotas[[j]], table)
  })
  rows <- as.double(unlist(part("rows"), use.names = FALSE))
  stacked <- list(
    table = table, rows = rows, groups = groups, scores = unlist(part("scores"), use.names = FALSE)
  )
  subset_extract(stacked, match(sort(unique(rows)), rows))
}

#' One quota's groups in stacked extracts. A label alone can mislead, since R writes 100000 as
#' "1e+05" or not, depending on its type.
#' @param parts A list of factors, the groups in each extract.
#' @param quota A [quota()].
#' @param table The extracts' stacked table.
#' @noRd
stack_groups <- function(parts, quota, table) {
  groups <- stack_column(parts)
  labels <- levels(groups)
  if (!is_per_row(quota$by) && length(groups) > 0) {
    groups <- row_groups(quota, table)
    levels(groups) <- union(levels(groups), intersect(labels, unlist(lapply(quota$counts, names))))
    return(groups)
  }
  short <- suppressWarnings(as.character(as.double(labels)))
  twins <- grepl("^-?[1-9][0-9]*0000$", labels) & short %in% labels
  levels(groups)[twins] <- short[twins]
  groups
}

#' Some rows of an extract
#' @param extract An extract.
#' @param at An integer vector of positions among its rows.
#' @noRd
subset_extract <- function(extract, at) {
  list(
    table = slice_table(extract$table, at), rows = extract$rows[at],
    groups = lapply(extract$groups, `[`, at), scores = extract$scores[at]
  )
}

#' The settings for an extract's own rows, whose groups and quality are already known
#' @param extract An extract.
#' @inheritParams encode_piece
#' @noRd
extract_settings <- function(extract, settings) {
  for (j in seq_along(settings$quotas)) settings$quotas[[j]]$by <- extract$groups[[j]]
  settings["quality"] <- list(extract$scores)
  settings
}

#' Peel a piece
#' @inheritParams take_extract
#' @param layers A list: a layer's `size`, and the flags `spanner` and `single` of C++'s `peel()`.
#' @param control A [pick_control()] list.
#' @return A list: `rows`, positions among the used rows, and `widest`, the largest layer's size.
#' @noRd
peel_layers <- function(piece, settings, layers, control) {
  tree <- piece_tree(piece, settings)
  layers$zeta <- max(settings$zeta, 1 + 1e-9)
  run <- function(features, rescaled) {
    call_core(core_peel, features, tree, settings$k, layers, rescaled, control = control)
  }
  run(piece, FALSE) %||% run(rescale_features(piece), TRUE)
}

#' Choose the construction that the settings call for, and peel by it
#' @inheritParams peel_layers
#' @return As for `peel_layers()`, with `independent`: a flag that the result serves only selections
#'   of independent rows, and so no prior.
#' @noRd
peel_piece <- function(piece, settings, control) {
  k <- settings$k
  d <- if (is_explicit(settings)) ncol(piece$matrix) else Inf
  spanner <- settings$criterion != "D"
  if (!spanner && is.null(settings$prior) && k <= d - settings$replace) {
    found <- peel_layers(piece, settings, list(size = k, spanner = FALSE, single = TRUE), control)
    # Indicators leave the rank below the number of columns, and `k` may lie between the two.
    full_rank <- d == Inf || isTRUE(piece$encoding$model$as_is)
    if (full_rank || rank_of(piece$matrix[found$rows, , drop = FALSE]) >= k) {
      return(c(found, independent = TRUE))
    }
  }
  layers <- list(size = d, spanner = spanner, single = settings$replace)
  c(peel_layers(piece, settings, layers, control), independent = FALSE)
}

#' X'X of a piece, in a form that still holds once other pieces bring new levels
#' @inheritParams peel_layers
#' @inheritParams take_extract
#' @return A list: `table`, a few rows; their positions `rows`; and `mix`. X'X is the cross product
#'   of `mix` times the model matrix of `table`.
#' @noRd
piece_moments <- function(x, piece, control) {
  found <- call_core(core_summarize_gram, piece$points, piece$points, control = control)
  rows <- piece$rows[found$rows] %||% found$rows
  list(table = slice_table(x, rows), mix = found$mix, rows = rows)
}

#' The moments of several pieces together
#' @param moments A list of lists from `piece_moments()`.
#' @param encoding An encoding from `model_matrix()` that knows every piece's levels.
#' @noRd
stack_moments <- function(moments, encoding) {
  table <- stack_tables(lapply(moments, `[[`, "table"))
  if (NROW(table) == 0) {
    return(NULL)
  }
  points <- steady_model(table, encode_table(encoding, table, "never"))$matrix
  mixes <- Filter(length, lapply(moments, `[[`, "mix"))
  owner <- rep(seq_along(mixes), vapply(mixes, ncol, 0L))
  roots <- lapply(seq_along(mixes), function(i) mixes[[i]] %*% points[owner == i, , drop = FALSE])
  found <- call_core(core_summarize_gram, points, do.call(rbind, roots))
  list(table = slice_table(table, found$rows), mix = found$mix)
}

#' A few rows with the same cross product as all the data
#' @param moments A list from `piece_moments()`, or `NULL` if every row is zero.
#' @inheritParams stack_moments
#' @noRd
moment_rows <- function(moments, encoding) {
  if (length(moments$mix) == 0) {
    return(matrix(0, 1, length(encoding$columns), dimnames = list(NULL, encoding$columns)))
  }
  rows <- moments$mix %*% encode_rows(encoding, moments$table, "x")
  dimnames(rows) <- list(NULL, encoding$columns)
  rows
}
