# The merged coresets of consecutive pieces. Each quota has one group per row of `x`.
coreset_by_piece <- function(x, piece, k, quotas = list(), ..., reduce = FALSE) {
  parts <- lapply(split(seq_len(nrow(x)), piece), function(rows) {
    own <- lapply(quotas, function(quota) replace(quota, "by", list(factor(quota$by[rows]))))
    coreset(x[rows, , drop = FALSE], k, quotas = own, ...)
  })
  if (!reduce) {
    return(merge_coresets(parts))
  }
  Reduce(function(kept, part) merge_coresets(kept, part, reduce = TRUE), parts)
}

# How far the best of some subsets falls when only `rows` may be used. NA if all are singular.
enumerated_loss <- function(subsets, rows, value) {
  values <- apply(subsets, 2, value)
  inside <- colSums(matrix(subsets %in% rows, nrow(subsets))) == nrow(subsets)
  if (max(values) == -Inf) NA else max(values) - max(values[inside], -Inf)
}

volume_of <- function(x) function(rows) log_volume(x[rows, , drop = FALSE])

# The subsets of k rows that take at most `cap` from each group, or exactly that many.
capped_subsets <- function(group, k, cap, exactly = FALSE) {
  subsets <- utils::combn(length(group), k)
  fits <- apply(subsets, 2, function(rows) {
    counts <- tabulate(group[rows], max(group))
    all(if (exactly) counts == cap else counts <= cap)
  })
  subsets[, fits, drop = FALSE]
}

# A table sorted by a factor, so that consecutive pieces lack levels.
plots_table <- function(n, seed = 1) {
  withr::local_seed(seed)
  data.frame(
    id = paste0("plot", seq_len(n)), depth = round(rnorm(n, 20, 4), 3), slope = round(runif(n), 4),
    soil = sort(sample(c("sand", "loam", "clay", "peat"), n, TRUE), decreasing = TRUE),
    score = round(rexp(n), 3)
  )
}

cut_table <- function(x, count) {
  rows <- split(seq_len(nrow(x)), ceiling(seq_len(nrow(x)) * count / nrow(x)))
  unname(lapply(rows, function(at) x[at, , drop = FALSE]))
}
