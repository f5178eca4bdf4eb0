# The coreset of many shards, and the scale of their features.

#' Reduce each shard on a worker, and merge the results
#' @inheritParams visit_shards
#' @param keep `NULL`, or rows to hold on to, as for [pick_diverse()].
#' @noRd
coreset_of_shards <- function(survey, control, keep = NULL) {
  keep <- shard_positions(keep, survey)
  parts <- visit_shards(
    survey, reduce_shard,
    encoding = survey$encoding, wanted = keep, stage = "Reducing shards", control = control
  )
  parts <- Map(function(part, size) {
    part <- part %||% empty_piece(size)
    part[c("encoding", "examples")] <- list(survey$encoding, NULL)
    part
  }, parts, survey$sizes)
  parts[[1]]$examples <- survey$examples
  new_coreset(stack_reduced(parts, survey$settings$quotas), survey$settings, sharded = TRUE)
}

#' A worker's part of `coreset_of_shards()`
#' @inheritParams gather_columns
#' @param encoding The encoding from `survey_shards()`.
#' @param wanted A numeric vector of positions in the stacked shards.
#' @noRd
reduce_shard <- function(x, settings, before, encoding, wanted) {
  reduced <- reduce_piece(x, settings, encoding, current_control(), wanted - before)
  reduced[c("encoding", "examples")] <- NULL
  reduced
}

#' Add the kernel, the features' scales and a bandwidth to a survey's encoding
#' @inheritParams learn_from_examples
#' @noRd
learn_features <- function(survey, control) {
  model <- survey$encoding$model
  encoding <- c(survey$settings[c("kernel", "bandwidth", "ridge")], list(model = model))
  standardize <- !isTRUE(model$as_is)
  guess <- encoding$kernel == "rbf" && is.null(encoding$bandwidth)
  d <- length(model$columns)
  k <- survey$settings$k
  spread <- isTRUE(survey$settings$spread) && (standardize || k > d)
  if (!any(standardize, guess, spread)) {
    return(encoding)
  }
  raw <- list(
    kernel = "linear", ridge = 0, model = model,
    scaling = list(columns = seq_len(d), centres = numeric(d), scales = rep(1, d))
  )
  wanted <- if (guess || spread) spread_rows(sum(survey$sizes + 0), bandwidth_rows(k))
  parts <- Filter(length, visit_shards(
    survey, measure_shard,
    encoding = raw, wanted = wanted, stage = "Scaling features", control = control
  ))
  if (length(parts) == 0) refuse("Every row has a missing or infinite value.")
  sample <- do.call(rbind, lapply(parts, `[[`, "sample"))
  examples <- if (spread) survey$examples
  if (NROW(examples) > 0) sample <- rbind(sample, encode_rows(model, examples, "x"))
  if (standardize) {
    scaling <- encoding$scaling <- learn_scaling(pooled_spread(parts), model)
    sample <- core_standardize(sample, scaling$columns, scaling$centres, scaling$scales)
  }
  if (guess) encoding$bandwidth <- default_bandwidth(sample, k, control)
  if (spread) spread_if_needed(encoding, sample, k, control) else encoding
}

#' The count, means and standard deviations of a shard's features, and a sample of them
#' @inheritParams reduce_shard
#' @noRd
measure_shard <- function(x, settings, before, encoding, wanted) {
  piece <- encode_piece(x, settings, encoding)
  list(
    count = nrow(piece$matrix), moments = call_core(core_column_moments, piece$matrix),
    sample = piece$matrix[used_positions(wanted - before, piece), , drop = FALSE]
  )
}

#' Two rows with the means and standard deviations of all the shards together
#' @param parts A list of lists from `measure_shard()`.
#' @noRd
pooled_spread <- function(parts) {
  counts <- vapply(parts, `[[`, 0, "count")
  moment <- function(i) do.call(cbind, lapply(parts, function(part) part$moments[i, ]))
  means <- moment(1)
  deviations <- moment(2)
  centre <- means[, 1] + drop((means - means[, 1]) %*% (counts / sum(counts)))
  unit <- pmax(apply(abs(cbind(deviations, means - centre)), 1, max), .Machine$double.xmin)
  squares <- (deviations / unit)^2 %*% (counts - 1) + ((means - centre) / unit)^2 %*% counts
  half <- unit * sqrt(drop(squares) / max(sum(counts) - 1, 1) / 2)
  rbind(centre - half, centre + half)
}
