#' Combine the coresets of several pieces
#'
#' The union of coresets is a coreset of all their pieces, with the same bound.
#'
#' They must have the same settings and the same model. Pieces may hold different levels, and order
#' their columns differently. Anything that is learned from the data, such as a `poly()` basis, the
#' scale of features or a bandwidth, must be shared through the `like` argument of [coreset()].
#'
#' @param ... Coresets, or one list of them.
#' @param reduce A flag: shrink the union again? This keeps a stream's coreset from growing. Each
#'   reduction can lose the proven factor once more, and `bound` reports the total.
#' @param control A [pick_control()] list.
#' @return A [coreset()]. Pieces are numbered in the order given. In `as.data.frame()`, and in that
#'   of anything picked from it, `.shard` is the piece and `.row` the position in it. `rows` holds
#'   positions in the table that stacking the pieces would give. `depth` is one more than the number
#'   of reductions.
#' @examples
#' months <- split(airquality, airquality$Month)
#' kept <- coreset(months[[1]], 5, ~ Wind + Temp)
#' for (month in months[-1]) {
#'   kept <- merge_coresets(kept, coreset(month, like = kept), reduce = TRUE)
#' }
#' kept
#' as.data.frame(pick_design(kept, 5))
#' @export
merge_coresets <- function(..., reduce = FALSE, control = pick_control()) {
  control <- start_control(control)
  reduce <- check_flag(reduce)
  parts <- list(...)
  if (length(parts) == 1 && rlang::is_bare_list(parts[[1]])) parts <- parts[[1]]
  if (length(parts) == 0) refuse("There are no coresets to merge.")
  args <- rlang::names2(parts)
  args[!nzchar(args)] <- paste0("..", which(!nzchar(args)))
  Map(check_coreset, parts, args)
  for (i in seq_along(parts)[-1]) check_mergeable(parts[[1]], parts[[i]], i)
  settings <- parts[[1]]$settings
  check_same_columns(
    lapply(parts, `[[`, "table"), parts[[1]]$encoding$model$variables,
    paste("coreset", seq_along(parts))
  )
  merged <- stack_reduced(unname(parts), settings$quotas)
  if (reduce && length(merged$rows) > 0) merged <- reduce_again(merged, settings, control)
  new_coreset(merged, settings, sharded = TRUE)
}

#' Refuse two coresets that were built for different problems
#' @param first,other Coresets.
#' @param i An integer, the number of `other`.
#' @noRd
check_mergeable <- function(first, other, i) {
  models <- list(first$encoding$model, other$encoding$model)
  differ <- function(key) !isTRUE(all.equal(key(models[[1]]), key(models[[2]])))
  fixed <- setdiff(coreset_arguments, c("model", "bandwidth", "na_action"))
  differs <- first_difference(first$settings, other$settings, fixed) %||%
    if (differ(model_key) || differ(model_constants)) "model"
  if (!is.null(differs)) {
    refuse(c(
      "Coreset {i} was built for a different {.arg {differs}} than coreset 1.",
      i = "Build them with the same arguments, or with {.code like = }."
    ), "detpick_mismatch")
  }
  learned <- lapply(list(first$encoding, other$encoding), learned_parts)
  differs <- names(which(!mapply(identical, learned[[1]], learned[[2]])))
  if (length(differs) > 0) {
    refuse(c(
      "Coreset {i} and coreset 1 each learned their own {differs[[1]]} from their rows.",
      i = "Build the later ones with {.code coreset(x, like = first)}, or use {.fn shards}."
    ), "detpick_mismatch")
  }
}

#' The values that a model's terms take from outside the data, as `p` in `poly(x, p)`
#' @param model An encoding from `model_matrix()`.
#' @noRd
model_constants <- function(model) {
  if (!is.null(model$terms)) {
    values <- Filter(Negate(is.function), as.list(environment(model$terms), sorted = TRUE))
    if (length(values) > 0) values
  }
}

#' What an encoding learned from its rows, apart from levels, free of the columns' order
#' @param encoding A piece's encoding.
#' @noRd
learned_parts <- function(encoding) {
  model <- encoding$model
  calls <- unname(Filter(is.call, model_calls(model)))
  # A factor's codes, and a duration's units, give its numbers their meaning.
  coded <- names(model$uses)[!model$uses %in% label_functions]
  types <- Filter(function(type) type$kind %in% c("durations", "times"), model$types)
  types[coded] <- model$types[coded]
  scaling <- encoding$scaling
  scaled <- scaling$centres != 0 | scaling$scales != 1
  in_order <- function(values) if (length(values) > 0) values[order(names(values))]
  list(
    `bases for the model's terms` = sort(vapply(calls, deparse1, "", control = "digits17")),
    `units or levels` = in_order(lapply(Filter(length, types), unlist)),
    `ranges for coding` = in_order(model$ranges),
    `centres and scales` = in_order(stats::setNames(
      Map(c, scaling$centres, scaling$scales), model$columns[scaling$columns]
    )[scaled]),
    bandwidth = encoding$bandwidth
  )
}

#' The union of reduced pieces, in order
#' @param parts A list of coresets, or of lists from `reduce_piece()`.
#' @inheritParams stack_extracts
#' @noRd
stack_reduced <- function(parts, quotas) {
  field <- function(name) lapply(parts, `[[`, name)
  sizes <- vapply(field("sizes"), function(sizes) sum(sizes + 0), 0)
  union <- stack_extracts(moved_extracts(parts, sizes), quotas)
  union$rows <- whole_number(union$rows)
  known <- with_levels(parts[[1]]$encoding, field("examples"))
  c(union, known, list(
    sizes = unlist(field("sizes")), omitted = whole_number(sum(unlist(field("omitted")) + 0)),
    moments = stack_moments(field("moments"), known$encoding$model),
    independent = any(unlist(field("independent"))), depth = max(unlist(field("depth"))),
    spread = max(unlist(field("spread")))
  ))
}

#' Peel a union of coresets
#' @param merged A list from `stack_reduced()`.
#' @inheritParams reduce_piece
#' @noRd
reduce_again <- function(merged, settings, control) {
  x <- merged$table
  settings <- extract_settings(merged, settings)
  piece <- steady_piece(x, encode_piece(x, settings, merged$encoding), settings)
  found <- peel_piece(piece, settings, control)
  if (length(found$rows) == length(merged$rows)) {
    return(merged)
  }
  extract <- subset_extract(merged, found$rows)
  merged[names(extract)] <- extract
  merged$independent <- merged$independent || found$independent
  merged$depth <- merged$depth + 1L
  merged$spread <- merged$spread + log(max(found$widest, 1))
  merged
}
