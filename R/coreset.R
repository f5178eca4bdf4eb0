#' Shrink a piece of the data to the rows that could matter
#'
#' A coreset is a small subset of one piece of a data set. Whatever the other pieces hold, the best
#' selection from the union of their coresets is within a proven factor of the best selection from
#' all the rows. So the pieces can be reduced apart, on other machines or as they arrive, and then
#' [merged][merge_coresets]. [pick_design()], [design_weights()], [score_design()] and
#' [pick_diverse()] take the result as their `x`.
#'
#' @section Constructions:
#' A layer is a set of l = min(k, d) rows whose determinant no single swap multiplies by more than
#' `zeta`. Where the remaining rows have a lower rank, as with a rare level, a layer has that size.
#'
#' | Case | Kept | Rows at most |
#' |---|---|---|
#' | `k` <= d, or an RBF kernel, or a `ridge` | one layer | k |
#' | `k` > d, or a `prior` | k disjoint layers of d rows | k d |
#' | `replace = TRUE` | one layer | l |
#' | A quota | the same in each group, with its cap for the count of layers | the sum over groups |
#' | Many or nested groups | only the groups that k layers touch, each in turn | (k l)^depth |
#' | A criterion other than D | k layers, each grown to a spectral spanner | about 1.7 k d |
#'
#' @section What a coreset covers:
#' It serves its own `k` and any smaller one. One for D serves only D, and one for any other
#' criterion serves them all. One with `replace = TRUE` serves only designs with repeats. Any
#' `prior` or `existing` runs can be given later, unless `k` <= d and it was built for D with no
#' `prior`. V averages over all the input, whose X'X is stored, and G needs a `target`. Rows in
#' `keep` must be in the coreset. Blocks are not covered.
#'
#' @inheritParams pick_diverse
#' @param x One piece: a data frame or a numeric matrix. With [shards()], each shard is reduced on a
#'   worker and the results are merged.
#' @param k A whole number, the most rows that will be picked in the end.
#' @param model A one-sided formula, as for [pick_design()] or [pick_diverse()].
#' @param purpose A string: `"design"` or `"diverse"`. The latter is the default if `kernel`,
#'   `quality` or `ridge` is given.
#' @param criterion,replace,prior,target,coded,family,coefficients As for [pick_design()].
#' @param quotas A [quota()], or a list of nested ones. They are for the final selection, so this
#'   piece need not be able to meet them.
#' @param zeta A number of at least 1. Larger values stop each layer's search sooner, and weaken
#'   the bound.
#' @param like An earlier coreset. Its settings, levels, scaling and bases are reused, so that the
#'   two can be merged. New levels are added, and `x` may have no rows.
#'
#' @return A list of class `detpick_coreset`, with [methods][print.detpick_coreset]:
#' * `rows`: the kept rows' positions in `x`.
#' * `bound`: the log of the proven factor. For D and for diverse subsets it is the most that the
#'   log determinant can lose, 2 l log(`zeta` l); with a prior and `k` < d, 2 k log(`zeta` d). For
#'   the other criteria it is the log of the widest layer's size, and bounds the ratio of the best
#'   weights on the coreset to the best design from all rows. Real losses are far smaller.
#' * `n`: the number of input rows.
#' * `gram`: for a design, X'X over all of them.
#' @references Mahabadi, S. and Vuong, T.-D. Composable coresets for constrained determinant
#'   maximization and beyond.
#' @seealso `vignette("data-in-pieces")`
#' @examples
#' model <- ~ lat + long + depth
#' first <- coreset(quakes[1:500, ], 8, model)
#' second <- coreset(quakes[501:1000, ], like = first)
#' both <- merge_coresets(first, second)
#' both
#' pick_design(both, 8)
#'
#' # Two flowers of each species
#' flowers <- coreset(iris, 6, kernel = "rbf", quotas = quota(~Species, exactly = 2))
#' pick_diverse(flowers, 6)
#' @export
coreset <- function(x, k, model = NULL, ..., purpose = c("design", "diverse"), criterion = "D",
                    quotas = NULL, replace = FALSE, zeta = 1.1, like = NULL, prior = NULL,
                    target = NULL, kernel = "linear", quality = NULL, bandwidth = NULL, ridge = 0,
                    coded = FALSE, family = NULL, coefficients = NULL, na_action = "fail",
                    control = pick_control()) {
  check_no_dots(...)
  control <- start_control(control)
  given <- given_arguments(coreset_arguments)
  if (is.null(like)) check_count(k)
  settings <- if (is.null(like)) coreset_settings(given) else inherit_settings(given, like)
  if (!missing(x) && inherits(x, "detpick_shards")) {
    survey <- survey_shards(x, settings, like, control)
    kept <- coreset_of_shards(survey, control)
    kept[c("table", "sizes")] <- list(whole_rows(kept, survey, control), shard_sizes(survey))
    return(kept)
  }
  if (is.null(like)) {
    return(new_coreset(reduce_piece(as_table(x), settings, NULL, control), settings))
  }
  new_coreset(reduce_like(x, settings, like, control), settings)
}

#' Reduce one piece
#' @inheritParams encode_piece
#' @param control A [pick_control()] list.
#' @param wanted A numeric vector of positions to hold on to in any case.
#' @return An extract, with `encoding`; `sizes`, the number of input rows; `omitted`; `examples`, a
#'   table that shows every level; `moments`; `independent`; `depth`, how often rows were peeled;
#'   and `spread`, the log of the spanners' factor.
#' @noRd
reduce_piece <- function(x, settings, encoding, control, wanted = NULL) {
  piece <- encode_piece(x, settings, encoding)
  examples <- example_rows(x, piece$encoding$model, settings$na_action)
  if (is.null(encoding) && settings$kernel != "precomputed") check_row_wise(piece$encoding$model)
  piece <- steady_piece(x, piece, settings)
  found <- peel_piece(piece, settings, control)
  at <- sort(union(found$rows, used_positions(wanted, piece)))
  c(take_extract(x, piece, settings, at), list(
    encoding = piece$encoding, sizes = nrow(x), omitted = nrow(x) - nrow(piece$matrix),
    examples = slice_table(x, examples),
    moments = if (settings$purpose == "design") piece_moments(x, piece, control),
    independent = found$independent, depth = 1L, spread = log(max(found$widest, 1))
  ))
}

#' Positions of rows that show every level of a model
#' @inheritParams encode_table
#' @noRd
example_rows <- function(x, encoding, na_action) {
  if (length(encoding$levels) == 0) {
    return(integer())
  }
  usable <- usable_frame(encoding, model_columns(encoding, x), na_action)
  at <- level_examples(usable$frame)
  usable$rows[at] %||% at
}

#' Reduce a piece under an earlier coreset's encoding
#' @inheritParams reduce_piece
#' @param like A coreset.
#' @noRd
reduce_like <- function(x, settings, like, control) {
  nothing <- function(...) {
    table <- slice_table(like$table, integer())
    c(empty_piece(nrow(x)), like[c("encoding", "examples")], list(table = table))
  }
  if (identical(nrow(x), 0L)) {
    return(nothing())
  }
  x <- as_table(x)
  model <- like$encoding$model
  check_same_columns(list(like$table, x), model$variables, c("`like`", "`x`"))
  tryCatch(
    {
      own <- slice_table(x, example_rows(x, model, settings$na_action))
      known <- with_levels(like$encoding, list(like$examples, own))
      reduced <- reduce_piece(x, settings, known$encoding, control)
      reduced$examples <- known$examples
      reduced
    },
    detpick_no_rows = nothing
  )
}

#' What `reduce_piece()` has to say of a piece with no usable row
#' @param size An integer, its number of rows.
#' @noRd
empty_piece <- function(size) {
  list(rows = integer(), sizes = size, omitted = size, independent = FALSE, depth = 1L, spread = 0)
}

#' Extend an encoding to all the levels of some tables
#' @param encoding A piece's encoding.
#' @param examples A list of tables, which between them show the old levels too.
#' @return A list: the new `encoding`, and `examples`, one table.
#' @noRd
with_levels <- function(encoding, examples) {
  examples <- stack_tables(examples)
  old <- encoding$model
  if (length(old$levels) == 0) {
    return(list(encoding = encoding, examples = examples))
  }
  frame <- model_frame(old, model_columns(old, examples), "x")
  for (name in intersect(names(old$levels), old$bare)) {
    check_stray_spaces(used_levels(frame[[name]]), name)
  }
  encoding$model <- learn_columns(old, frame, old$coding)
  if (!is.null(encoding$scaling)) {
    encoding$scaling <- extend_scaling(encoding$scaling, old, encoding$model)
  }
  list(encoding = encoding, examples = slice_table(examples, level_examples(frame)))
}

#' The scaling of features after new levels add their indicators
#' @param scaling A list from `learn_scaling()`.
#' @param old,new Encodings from `model_matrix()`.
#' @noRd
extend_scaling <- function(scaling, old, new) {
  columns <- which(new$assign > 0)
  numeric <- !categorical_terms(new)[new$assign[columns]]
  before <- !categorical_terms(old)[old$assign[scaling$columns]]
  added <- setdiff(new$columns[columns][numeric], old$columns)
  if (length(added) > 0) {
    refuse(c(
      "A new level adds the feature {.field {first_few(added)}}, which has no scale yet.",
      i = "Start from a piece that has every level, or use {.fn shards}."
    ), "detpick_unknown_level")
  }
  at <- match(
    make.unique(new$columns[columns][numeric]), make.unique(old$columns[scaling$columns][before])
  )
  spread <- function(values, otherwise) {
    replace(rep(otherwise, length(columns)), numeric, values[before][at])
  }
  list(columns = columns, centres = spread(scaling$centres, 0), scales = spread(scaling$scales, 1))
}

#' Make a coreset
#' @param reduced A list as from `reduce_piece()`.
#' @param settings A list from `coreset_settings()`.
#' @param sharded A flag: do the rows come from numbered pieces?
#' @noRd
new_coreset <- function(reduced, settings, sharded = FALSE) {
  settings["bandwidth"] <- list(reduced$encoding$bandwidth)
  model <- reduced$encoding$model
  design <- settings$purpose == "design"
  # Factors that the data do not have yet would change the prior's size.
  if (design && length(model$levels) == 0) prior_rows(settings$prior, model$columns)
  new_result(c(reduced, list(
    bound = coreset_bound(reduced, settings), k = settings$k,
    n = whole_number(sum(reduced$sizes + 0)),
    gram = if (design) crossprod(moment_rows(reduced$moments, model)),
    sharded = sharded, settings = portable_settings(settings, column_names(reduced$table))
  )), "detpick_coreset")
}

#' Counts as integers where they fit
#' @param n A numeric vector.
#' @noRd
whole_number <- function(n) if (all(n <= .Machine$integer.max)) as.integer(n) else n

#' The log of a coreset's proven factor
#' @inheritParams new_coreset
#' @noRd
coreset_bound <- function(reduced, settings) {
  if (settings$criterion != "D") {
    return(reduced$spread)
  }
  model <- reduced$encoding$model
  d <- if (is_explicit(settings)) length(model$columns) else Inf
  if (d < Inf && !is.null(reduced$encoding$scaling) && length(reduced$rows) > 0) {
    features <- encode_piece(reduced$table, extract_settings(reduced, settings), reduced$encoding)
    d <- max(rank_of(features$matrix), 1)
  }
  swaps <- min(settings$k, d)
  layer <- if (is.null(settings$prior)) swaps else d
  reduced$depth * 2 * swaps * log(settings$zeta * layer)
}
