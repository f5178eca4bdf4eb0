# The first passes over the shards, which fix what the model's columns mean in all of them.

# The most values that the first pass gathers for terms that learn: 160 MB.
most_early_cells <- 2e7

#' Learn the encoding that the stacked shards would have
#' @param settings A list from `coreset_settings()`.
#' @param like `NULL`, or a coreset whose encoding is extended in place of learning one.
#' @param seed A flag: collect `seeds`, each shard's rows for a design's first pool?
#' @inheritParams map_shards
#' @return A list: `shards`, `settings`, `encoding` and `examples`, as for a coreset; and for each
#'   shard `sizes`, `usable` (its rows without missing values) and `fingerprints`.
#' @noRd
survey_shards <- function(shards, settings, like, control, seed = FALSE) {
  if (settings$kernel == "precomputed") {
    refuse("A precomputed kernel has no entries between shards. Give the features instead.")
  }
  shards <- open_shards(shards, portable_settings(settings))
  each <- rep(list(list()), length(shards$parts))
  args <- list(
    settings = shards$settings, encoding = like$encoding$model, share = 1 / length(each),
    seed = seed
  )
  seen <- map_shards(shards, survey_shard, each, args, "Reading shards", control)
  field <- function(name) lapply(seen, `[[`, name)
  survey <- list(
    shards = shards, settings = settings, sizes = unlist(field("size")),
    usable = unlist(field("usable")), fingerprints = field("fingerprint"),
    seeds = if (seed) field("seed"), gathered = field("gathered")
  )
  typed <- unique(c(unlist(field("variables")), grouping_columns(settings$quotas)))
  tables <- c(field("examples"), if (!is.null(like)) list(like$table))
  mismatch <- rlang::catch_cnd(
    check_same_columns(tables, typed, c(shards$labels, "`like`")), "detpick_mismatch"
  )
  if (!is.null(mismatch)) {
    shards <- with_text_columns(shards, tables) %||% stop(mismatch)
    return(tryCatch(
      survey_shards(shards, settings, like, control, seed),
      detpick_numbers_as_text = function(cause) stop(mismatch)
    ))
  }
  survey$types <- column_types(tables, typed)
  check_surveyed(survey)
  if (!is.null(like)) {
    return(c(survey, with_levels(like$encoding, c(list(like$examples), field("examples")))))
  }
  examples <- stack_tables(field("examples"))
  survey <- c(survey, learn_from_examples(survey, examples, unique(unlist(field("open"))), control))
  survey$gathered <- NULL
  if (settings$purpose == "diverse") survey$encoding <- learn_features(survey, control)
  survey
}

#' Shards whose files read a column as text if any of them does, or `NULL` if they already do
#' @inheritParams map_shards
#' @param tables A list of tables, one from each shard.
#' @noRd
with_text_columns <- function(shards, tables) {
  tables <- Filter(is.data.frame, tables)
  named <- function(is) unlist(lapply(tables, function(table) names(Filter(is, table))))
  typed <- named(function(column) !column_kind(column) %in% c("text", NA))
  mixed <- setdiff(intersect(named(is.character), typed), shards$text)
  if (length(mixed) > 0 && has_text_files(shards$parts)) {
    replace(shards, "text", list(c(shards$text, mixed)))
  }
}

#' What `restore_origin()` must know of the shards
#' @inheritParams check_surveyed
#' @noRd
survey_origin <- function(survey) {
  n <- sum(survey$sizes + 0)
  list(
    sizes = survey$sizes, n = whole_number(n), omitted = whole_number(n - sum(survey$usable + 0)),
    sharded = TRUE, survey = survey
  )
}

#' Check positions in the stacked shards
#' @param keep The argument as given.
#' @inheritParams check_surveyed
#' @param repeats A flag: may a row be named twice?
#' @noRd
shard_positions <- function(keep, survey, repeats = FALSE) {
  if (length(keep) > 0) check_ordered(survey$shards, "keep")
  check_positions(keep, sum(survey$sizes + 0), repeats, arg = "keep")
}

#' Do a source's rows have positions that a user can know?
#' @param x A coreset or shards.
#' @noRd
has_row_order <- function(x) !inherits(x, "detpick_query") || !is.null(x[["key"]])

#' Refuse positions in a table whose rows have no order
#' @inheritParams map_shards
#' @param arg A string, the argument that has them.
#' @noRd
check_ordered <- function(shards, arg) {
  if (!has_row_order(shards)) {
    refuse(c(
      "{.arg {arg}} refers to rows by position, but those of {shards$label} have no order.",
      i = if (arg == "keep") {
        "Give {.fn shards} a {.arg key}, a column that tells all rows apart."
      } else {
        "Name a column instead, as in {.code ~ site}."
      }
    ))
  }
}

#' The number of rows in each shard, whose parts are of these sizes
#' @inheritParams check_surveyed
#' @noRd
shard_sizes <- function(survey) {
  shard <- vapply(survey$shards$parts, `[[`, 0L, "shard")
  whole_number(as.vector(rowsum(survey$sizes + 0, shard)))
}

#' The names that quotas take their groups from
#' @param quotas A list of [quota()]s.
#' @noRd
grouping_columns <- function(quotas) {
  unlist(lapply(quotas, function(quota) {
    if (rlang::is_string(quota$by)) quota$by else if (!is_per_row(quota$by)) all.vars(quota$by)
  }))
}

#' Refuse shards with nothing in them, and vectors of another length than theirs
#' @param survey A list from `survey_shards()`.
#' @noRd
check_surveyed <- function(survey) {
  n <- sum(survey$sizes + 0)
  if (n == 0) refuse("Every shard of {.arg x} is empty.")
  if (all(survey$usable == 0)) refuse("Every row has a missing or infinite value.")
  vectors <- c(lapply(survey$settings$quotas, `[[`, "by"), list(survey$settings$quality))
  given <- vapply(vectors, is_per_row, NA)
  if (any(given)) check_ordered(survey$shards, if (given[[length(given)]]) "quality" else "quotas")
  wrong <- Filter(function(value) is_per_row(value) && length(value) != n, vectors)
  if (length(wrong) > 0) {
    refuse(c(
      "A vector of groups or of quality has {format_count(length(wrong[[1]]))} entries, but the
       shards have {format_count(n)} rows.",
      i = "Name a column instead, as in {.code ~ site}."
    ))
  }
}

#' What one shard contributes to the encoding
#' @param x A data frame or a matrix.
#' @param own Not used.
#' @param encoding `NULL`, or an encoding from `model_matrix()` that lacks only levels.
#' @param share A number, one over the number of parts.
#' @inheritParams survey_shards
#' @return A list: `size`, `usable`, `fingerprint`, `variables`; `examples`, rows that show every
#'   level and extreme; `open`, the terms that must see all the data, and what was `gathered` for
#'   them; and its `seed`.
#' @noRd
survey_shard <- function(x, own, settings, encoding, share, seed) {
  seen <- list(size = nrow(x), usable = 0L, examples = slice_table(x, integer()))
  if (nrow(x) == 0) {
    return(seen)
  }
  check_local_formulas(x, settings)
  found <- tryCatch(
    survey_rows(x, settings, encoding, share, seed),
    detpick_no_rows = function(cause) NULL
  )
  seen[names(found)] <- found
  c(seen, list(fingerprint = fingerprint(x, settings)))
}

#' @rdname survey_shard
#' @noRd
survey_rows <- function(x, settings, encoding, share, seed) {
  model <- settings$model %||% model_without(settings$quality, x)
  if (is_model_matrix(x, model, model_coding(settings))) {
    built <- model_matrix(x, NULL, settings$na_action)
    return(list(
      usable = nrow(built$matrix), examples = slice_table(x, built$rows[1] %||% 1L),
      seed = if (seed) own_seed(x, built, settings, share, NULL)
    ))
  }
  formula <- encoding %||% read_model(model, x)
  data <- model_columns(formula, x)
  # Fewer rows may look like ids by chance. They are judged with the other shards' examples.
  if (nrow(x) > 2000) check_columns(data, formula)
  evaluating(check_row_wise(formula), "x")
  open <- if (is.null(encoding)) learning_terms(formula)
  needs <- if (length(open) > 0) term_needs(formula, open)
  formula <- with_calls(formula, blank_calls(open, formula))
  usable <- usable_frame(formula, data, settings$na_action)
  at <- example_positions(formula, usable, settings$coded && is.null(encoding))
  # Larger columns are gathered only once it is known that they fit.
  affordable <- nrow(x) / share * length(needs$columns) <= most_early_cells
  list(
    usable = nrow(usable$frame), examples = slice_table(x, usable$rows[at] %||% at),
    variables = formula$variables, open = open,
    gathered = if (length(open) > 0 && affordable) gather_columns(usable$data, formula, needs),
    seed = if (seed) formula_seed(x, formula, usable, length(open) > 0, settings, share, at)
  )
}

#' Refuse groups or a quality that would mean something else in each shard
#' @inheritParams survey_shard
#' @noRd
check_local_formulas <- function(x, settings) {
  formulas <- Filter(rlang::is_formula, lapply(settings$quotas, `[[`, "by"))
  quality <- settings$quality
  if (rlang::is_formula(quality)) {
    formulas <- c(formulas, rlang::new_formula(NULL, call("I", quality[[2]]), environment(quality)))
  }
  for (formula in formulas) evaluating(check_row_wise(read_model(formula, x), FALSE), "x")
}

#' The encoding of all the shards
#' @inheritParams check_surveyed
#' @param examples A table of every shard's examples.
#' @param open A character vector, the text of the variables that must see all the data.
#' @inheritParams map_shards
#' @return A list of `encoding` and `examples`.
#' @noRd
learn_from_examples <- function(survey, examples, open, control) {
  settings <- survey$settings
  model <- settings$model %||% model_without(settings$quality, examples)
  coding <- model_coding(settings)
  formula <- NULL
  # One row for each level would look like a column of ids, unless they are all the rows.
  repeated <- if (nrow(examples) < sum(survey$usable + 0)) 1L
  if (length(open) > 0) {
    settled <- settle_terms(survey, read_model(model, examples), examples, open, control)
    formula <- settled$formula
    examples <- settled$examples
  }
  sample <- slice_table(examples, c(seq_len(nrow(examples)), repeated))
  encoding <- model_matrix(sample, model, settings$na_action, coding, formula = formula)$encoding
  list(
    encoding = list(model = encoding),
    examples = slice_table(examples, example_rows(examples, encoding, settings$na_action))
  )
}
