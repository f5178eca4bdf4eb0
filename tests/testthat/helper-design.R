# Independent truth for designs: the criteria from their definitions, and brute force.

criterion_value <- function(information, criterion, points = NULL) {
  spectrum <- eigen(information, symmetric = TRUE)
  if (criterion == "T") {
    singular <- min(spectrum$values) < 1e-9 * max(spectrum$values)
    return(if (singular) Inf else nrow(information) / sum(diag(information)))
  }
  positive <- spectrum$values > 1e-10 * max(spectrum$values)
  if (criterion %in% c("D", "A", "E")) points <- diag(nrow(information))
  images <- points %*% spectrum$vectors
  if (any(abs(images[, !positive]) > 1e-7 * max(abs(points)))) {
    return(Inf)
  }
  variances <- images[, positive, drop = FALSE]^2 %*% (1 / spectrum$values[positive])
  switch(criterion,
    D = exp(-mean(log(spectrum$values))),
    E = 1 / min(spectrum$values),
    G = max(variances),
    V = mean(variances),
    sum(variances)
  )
}

# One design per column.
all_designs <- function(n, k, replace = FALSE) {
  if (replace) combn(n + k - 1, k) - seq_len(k) + 1 else combn(n, k)
}

best_by_enumeration <- function(x, k, criterion, prior = 0, points = x, replace = FALSE) {
  min(apply(all_designs(nrow(x), k, replace), 2, function(rows) {
    criterion_value(prior + crossprod(x[rows, , drop = FALSE]), criterion, points)
  }))
}

cube_grid <- function(levels, factors) {
  stats::setNames(expand.grid(rep(list(levels), factors)), letters[seq_len(factors)])
}

quadratic_model <- function(factors) {
  names <- letters[seq_len(factors)]
  stats::reformulate(c(sprintf("(%s)^2", paste(names, collapse = "+")), sprintf("I(%s^2)", names)))
}

# X' V^-1 X for runs in blocks. Fixed blocks take the intercept, which must be the first column.
blocked_information <- function(runs, block, ratio) {
  indicators <- outer(block, unique(block), "==") + 0
  if (is.infinite(ratio)) {
    return(crossprod(qr.resid(qr(indicators), runs[, -1, drop = FALSE])))
  }
  crossprod(runs, solve(diag(length(block)) + ratio * tcrossprod(indicators), runs))
}
