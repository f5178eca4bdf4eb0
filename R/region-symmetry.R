# The certificate for main effects, interactions and squares on a box, in any number of factors.
#
# Any positive definite H bounds a criterion through the largest f(x)' H f(x). If H is unchanged by
# changes of sign, that is convex in each factor's square, so it is largest where each factor is -1,
# 0 or 1. If H also treats the squared factors alike, it depends only on how many of them are not 0.

#' The bound from the best design with those symmetries
#' @inheritParams region_score
#' @return `NULL` if the model or the region is of another kind. Otherwise a list: `log_bound`, and
#'   `gap`, how far the best possible bound may be above it.
#' @noRd
symmetric_bound <- function(space, problem) {
  spec <- problem$spec
  background <- problem$background
  if (!is.null(problem$blocks$absorbed)) background <- background[-nrow(background), , drop = FALSE]
  fixed_blocks <- has_fixed_blocks(problem$blocks)
  suitable <- c(
    !is_constrained(space$region), is_plain_spec(spec), is.null(spec$coefficients),
    spec$criterion %in% c("D", "A", "C", "V", "I"), length(problem$basis$aliased) == 0,
    has_intercept(space$encoding), !fixed_blocks || nrow(background) == 0
  )
  basis <- if (all(suitable)) monomial_basis(space)
  if (is.null(basis)) {
    return(NULL)
  }
  targets <- if (spec$criterion != "D") problem$target_scale * crossprod(problem$targets %*% basis$inverse)
  if (!is.null(targets) && !all(diag(targets) > 0)) {
    return(NULL)
  }
  found <- symmetric_dual(basis, crossprod(background %*% basis$inverse), targets, problem$k)
  d <- ncol(basis$inverse)
  if (is.null(targets)) found$log_bound <- found$log_bound + 2 * basis$log_determinant / d
  if (nrow(background) == 0) found$log_bound <- with_pooled_blocks(found$log_bound, problem, targets, d)
  if (nrow(background) > 0 || !is.null(spec$quotas) || !basis$attainable) found$gap <- Inf
  found
}

#' Turn a bound without blocks into one with them
#'
#' No blocks are better than one whose effect has the variance of their mean, and that only adds to
#' the variance of the intercept.
#' @inheritParams region_score
#' @param targets The matrix W of tr(W M^-1) in the monomials' basis, or `NULL` for D.
#' @param d A count of columns.
#' @noRd
with_pooled_blocks <- function(log_bound, problem, targets, d) {
  if (has_fixed_blocks(problem$blocks)) {
    return(if (is.null(targets)) (d * log_bound + log(problem$k)) / (d - 1) else log_bound)
  }
  added <- sum(problem$blocks$variance_ratio / lengths(problem$blocks$strata))
  if (is.null(targets)) log_bound + log1p(added * problem$k) / d else log(exp(log_bound) + added * targets[1, 1])
}

#' A model as an invertible combination of an intercept, squares, and products of distinct factors
#' @inheritParams region_problem
#' @return `NULL` if it is none. Otherwise a list: `inverse`, which turns model rows into those
#'   columns, and its `log_determinant`; `squares`, how many there are; each product column's `group`;
#'   `squared`, a logical matrix of the squared factors in each group; and the flag `attainable`.
#' @noRd
monomial_basis <- function(space) {
  encoding <- with_terms(space$encoding)
  numeric <- intersect(factors_of_kind(space$region, c("continuous", "discrete")), encoding$variables)
  variables <- names(model_calls(encoding))[seq_len(NROW(attr(encoding$terms, "factors")))]
  labels <- intersect(variables, names(encoding$levels))
  numeric <- setdiff(numeric, unlist(lapply(model_calls(encoding)[labels], all.vars)))
  # A column may read a category only through its contrasts.
  plain <- unlist(lapply(model_calls(encoding)[setdiff(variables, labels)], all.vars))
  powers <- if (all(intersect(plain, encoding$variables) %in% numeric)) factor_powers(encoding, numeric)
  if (is.null(powers) || any(powers > 2) || length(variables) == 0 || length(encoding$columns) == 1) {
    return(NULL)
  }
  in_term <- t(attr(encoding$terms, "factors")[match(labels, variables), , drop = FALSE] > 0)
  groups <- cbind(powers > 0, rbind(logical(length(labels)), in_term)[encoding$assign + 1, , drop = FALSE][, seq_along(labels), drop = FALSE])
  squared <- colSums(powers == 2) > 0
  # The columns of a poly() term all show the term's highest powers.
  whole <- rowSums(powers == 2) > 1
  for (at in unique(lapply(which(whole), function(j) which(powers[j, ] > 0)))) {
    pairs <- level_grid(list(at, at))
    groups <- rbind(groups, t(apply(pairs, 1, function(pair) seq_len(ncol(groups)) %in% pair)))
  }
  groups <- vctrs::vec_unique(unname(groups[!c(whole, logical(nrow(groups) - length(whole))) & rowSums(groups) > 0, , drop = FALSE]))
  columns <- monomial_columns(space, numeric, labels, squared, groups)
  rows <- space$built$matrix
  inverse <- if (ncol(columns) == ncol(rows) && nrow(rows) >= ncol(rows)) change_of_basis(columns, rows)
  if (is.null(inverse)) {
    return(NULL)
  }
  has_middle <- function(factor) factor$kind == "continuous" || mean(range(factor$values)) %in% factor$values
  list(
    inverse = inverse, log_determinant = determinant(inverse)$modulus[[1]], squares = sum(squared),
    group = attr(columns, "group"), squared = groups[, which(squared), drop = FALSE],
    attainable = all(vapply(space$region$factors[numeric[squared]], has_middle, NA))
  )
}

#' The intercept, the squares and the products at the pool's points
#' @inheritParams region_problem
#' @param numeric,labels Character vectors: the numeric factors, and the categorical variables.
#' @param squared A logical vector: which numeric factors have a square.
#' @param groups A logical matrix with a column for each of both, and a product in each row.
#' @noRd
monomial_columns <- function(space, numeric, labels, squared, groups) {
  n <- nrow(space$points)
  coded <- lapply(numeric, function(name) {
    ends <- range(space$region$factors[[name]]$values)
    (space$points[[name]] - mean(ends)) / (diff(ends) / 2)
  })
  encoding <- space$encoding
  frame <- if (length(labels) > 0) model_frame(encoding, model_columns(encoding, space$points), "x")
  parts <- c(coded, lapply(labels, function(text) {
    levels <- encoding$levels[[text]]
    contrast_matrix(NULL, levels, "coded")[match(as.character(frame[[text]]), levels), , drop = FALSE]
  }))
  cross <- function(a, b) {
    if (NCOL(a) == 1) as.vector(a) * b else a[, rep(seq_len(ncol(a)), NCOL(b))] * cbind(b)[, rep(seq_len(NCOL(b)), each = ncol(a))]
  }
  products <- lapply(seq_len(nrow(groups)), function(g) Reduce(cross, parts[groups[g, ]]))
  columns <- unlist(c(list(rep(1, n)), lapply(coded[squared], `^`, 2), products), use.names = FALSE)
  structure(matrix(columns, n), group = rep(seq_along(products), lengths(products) / n))
}

#' The matrix that turns `rows` into `columns`, or `NULL` if they span different spaces
#'
#' Both are polynomials of low degree by their structure, so the pool's points decide that.
#' @param columns A well-conditioned matrix.
#' @param rows A matrix of the same size.
#' @noRd
change_of_basis <- function(columns, rows) {
  information <- crossprod(columns)
  if (!is_well_conditioned(information)) {
    return(NULL)
  }
  change <- chol2inv(chol(information)) %*% crossprod(columns, rows)
  if (all(colSums((columns %*% change - rows)^2) <= 1e-22 * colSums(rows^2))) solve(change, tol = 0)
}

#' Optimize the weights of the sets of points with 0, 1, ... squared factors away from zero
#' @param basis A list from `monomial_basis()`.
#' @param fixed A matrix, the information that every design has.
#' @inheritParams with_pooled_blocks
#' @param k A count of runs.
#' @noRd
symmetric_dual <- function(basis, fixed, targets, k) {
  q <- basis$squares
  even <- seq_len(q + 1)
  sizes <- tabulate(basis$group)
  order <- rowSums(basis$squared)
  by_group <- function(square) as.vector(rowsum(diag(square)[-even], basis$group)) / sizes
  # For each set, the mean of a product of 1, 2, ... squares.
  means <- function(r) choose(0:q, r) / max(choose(q, r), 1)
  alive <- matrix(vapply(order, means, numeric(q + 1)), q + 1)
  kind <- 1 + outer(even > 1, even > 1, "+") + diag(even > 1, q + 1)
  blocks <- cbind(1, means(1), means(2), means(1))
  averaged <- function(square) matrix(stats::ave(square[even, even], kind), q + 1)
  given <- list(even = averaged(fixed), odd = by_group(fixed))
  wanted <- if (!is.null(targets)) list(even = averaged(targets), odd = by_group(targets))
  at <- function(scores) {
    weights <- k * prop.table(exp(scores - max(scores)) + 1e-9)
    inverse <- chol2inv(chol(matrix(drop(weights %*% blocks)[kind], q + 1) + given$even))
    odd <- 1 / (drop(weights %*% alive) + given$odd)
    if (is.null(targets)) {
      d <- ncol(fixed)
      loss <- (determinant(inverse)$modulus[[1]] + sum(sizes * log(odd))) / d
      dual <- list(even = inverse / d, odd = odd / d)
    } else {
      loss <- log(sum(inverse * wanted$even) + sum(sizes * odd * wanted$odd))
      dual <- list(even = inverse %*% wanted$even %*% inverse / exp(loss), odd = odd^2 * wanted$odd / exp(loss))
    }
    from_even <- drop(blocks %*% c(dual$even[1, 1], 2 * sum(dual$even[1, -1]), sum(dual$even[kind == 3]), sum(diag(dual$even)[-1])))
    c(dual, list(loss = loss, weights = weights, from_even = from_even, gradients = from_even + drop(alive %*% (sizes * dual$odd))))
  }
  slope <- function(scores) {
    point <- at(scores)
    point$weights * (sum(point$weights * point$gradients) / k - point$gradients)
  }
  scores <- numeric(q + 1)
  if (q > 0) {
    settings <- list(reltol = 1e-14, fnscale = 1 / ncol(fixed))
    scores <- stats::optim(scores, function(scores) at(scores)$loss, slope, method = "BFGS", control = settings)$par
  }
  best <- at(scores)
  spent <- sum(best$even * fixed[even, even]) + sum(sizes * best$odd * given$odd) +
    k * max(best$from_even + largest_products(basis$squared, sizes * best$odd))
  log_bound <- if (is.null(targets)) best$loss else 2 * log(trace_overlap(targets, best, basis$group))
  list(log_bound = log_bound - log(spent), gap = best$loss - log_bound + log(spent))
}

#' For 0, 1, ... squared factors away from zero, the most that the products can add up to
#' @param squared A logical matrix: the squared factors in each product.
#' @param values A numeric vector, each product's part where none of them is zero.
#' @noRd
largest_products <- function(squared, values) {
  same <- combination_numbers(list(squared = cbind(TRUE, squared)))
  order <- rowSums(squared)[!duplicated(same)]
  values <- as.vector(rowsum(values, same))
  sums <- lapply(unique(order), function(r) {
    top <- c(0, cumsum(sort(values[order == r], decreasing = TRUE)))
    top[pmin(choose(0:ncol(squared), r) + 1, length(top))]
  })
  Reduce(`+`, sums)
}

#' The trace of (H W)^(1/2), whose square is at most tr(W M^-1) tr(H M) for every M
#' @inheritParams with_pooled_blocks
#' @param dual A list with H's `even` block and its `odd` diagonal by group.
#' @param group An integer vector.
#' @noRd
trace_overlap <- function(targets, dual, group) {
  root <- with_diagonal(rbind(moment_root(dual$even), 0 * dual$even)[seq_len(ncol(dual$even)), , drop = FALSE], sqrt(dual$odd[group]))
  values <- eigen(root %*% tcrossprod(targets, root), symmetric = TRUE, only.values = TRUE)$values
  sum(sqrt(pmax(values - 1e-14 * values[[1]], 0)))
}
