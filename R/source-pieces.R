# Coresets and shards as candidates for a design.

# nolint start: object_name_linter, object_length_linter.
#' @export
find_design.detpick_coreset <- function(x, k, spec, method, control) {
  design_from_pieces(x, k, Filter(Negate(is.null), spec), method, control)
}

#' @export
find_weights.detpick_coreset <- function(x, k, spec, tolerance, control) {
  weights_from_pieces(x, k, Filter(Negate(is.null), spec), tolerance, control)
}

#' @export
run_scorer.detpick_coreset <- function(x, runs, spec, control) pieces_scorer(runs, x, spec, control)

#' @export
find_design.detpick_shards <- find_design.detpick_coreset

#' @export
find_weights.detpick_shards <- find_weights.detpick_coreset

#' @export
run_scorer.detpick_shards <- run_scorer.detpick_coreset
# nolint end
