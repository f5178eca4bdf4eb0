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
  # Fixed blocks pin the intercept with a row of their own.
  given <- nrow(problem$background) - length(problem$blocks$absorbed)
  suitable <- c(
    !is_constrained(space$region), is_plain_spec(spec), is.null(spec$coefficients),
    spec$criterion %in% c("D", "A", "C", "V", "I"), length(problem$basis$aliased) == 0,
    has_intercept(space$encoding), !has_fixed_blocks(problem$blocks) | given == 0,
    length(space$encoding$columns) > 1
  )
  basis <- if (all(suitable)) monomial_basis(space)
  if (is.null(basis)) {
    return(NULL)
  }
  information <- function(rows) crossprod(rows %*% basis$inverse)
  targets <- if (spec$criterion != "D") problem$target_scale * information(problem$targets)
  fixed <- information(problem$background[seq_len(given), , drop = FALSE])
  found <- symmetric_dual(basis, fixed, targets, problem$k)
  d <- ncol(fixed)
  if (is.null(targets)) found$log_bound <- found$log_bound + 2 * basis$log_determinant / d
  if (given == 0) found$log_bound <- with_pooled_blocks(found$log_bound, problem, targets, d)
  if (any(given > 0, !is.null(spec$quotas), !basis$attainable)) found$gap <- Inf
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
  if (is.null(targets)) {
    return(log_bound + log1p(added * problem$k) / d)
  }
  log(exp(log_bound) + added * targets[1, 1])
}

#' A model as an invertible combination of an intercept, squares, and products of distinct factors
#' @inheritParams region_problem
#' @return `NULL` if it is none. Otherwise a list: `inverse`, which turns model rows into those
#'   columns, and its `log_determinant`; each product column's `group`; `squared`, a logical matrix
#'   of the squared factors in each group; and `attainable`: can all of those be at their middle?
#' @noRd
monomial_basis <- function(space) {
  encoding <- with_terms(space$encoding)
  calls <- model_calls(encoding)[seq_len(NROW(attr(encoding$terms, "factors")))]
  categorical <- names(calls) %in% names(encoding$levels)
  inputs <- function(calls) intersect(encoding$variables, unlist(lapply(calls, all.vars)))
  numeric <- inputs(calls[!categorical])
  # A column may read a category only through its contrasts.
  labelled <- c(inputs(calls[categorical]), factors_of_kind(space$region, "categorical"))
  powers <- if (!any(numeric %in% labelled)) factor_powers(encoding, numeric)
  if (is.null(powers) || any(powers > 2)) {
    return(NULL)
  }
  in_term <- rbind(0, t(attr(encoding$terms, "factors")))[encoding$assign + 1, , drop = FALSE]
  groups <- product_groups(powers, in_term[, categorical, drop = FALSE])
  squared <- colSums(powers == 2) > 0
  columns <- monomial_columns(space, numeric, names(calls)[categorical], squared, groups)
  inverse <- change_of_basis(columns, space$built$matrix)
  if (is.null(inverse)) {
    return(NULL)
  }
  has_middle <- function(factor) {
    factor$kind == "continuous" || mean(range(factor$values)) %in% factor$values
  }
  list(
    inverse = inverse, log_determinant = determinant(inverse)$modulus[[1]],
    group = attr(columns, "group"), squared = groups[, which(squared), drop = FALSE],
    attainable = all(vapply(space$region$factors[numeric[squared]], has_middle, NA))
  )
}

#' The sets of variables that a model multiplies, as the rows of a logical matrix
#' @param powers A matrix from `factor_powers()`.
#' @param categories A matrix that is not zero where a column uses a categorical variable.
#' @noRd
product_groups <- function(powers, categories) {
  groups <- unname(cbind(powers, categories) > 0)
  # Each column of poly(a, b, degree = 2) shows the powers of the whole term.
  whole <- rowSums(powers == 2) > 1
  pairs <- lapply(unique(lapply(which(whole), function(j) which(powers[j, ] > 0))), function(at) {
    t(apply(level_grid(list(at, at)), 1, function(pair) seq_len(ncol(groups)) %in% pair))
  })
  plain <- groups[!whole & rowSums(groups) > 0, , drop = FALSE]
  vctrs::vec_unique(do.call(rbind, c(list(plain), pairs)))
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
    contrasts <- contrast_matrix(NULL, levels, "coded")
    contrasts[match(as.character(frame[[text]]), levels), , drop = FALSE]
  }))
  cross <- function(a, b) {
    if (NCOL(a) == 1) {
      return(as.vector(a) * b)
    }
    a[, rep(seq_len(ncol(a)), ncol(b))] * b[, rep(seq_len(ncol(b)), each = ncol(a))]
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
  if (ncol(columns) != ncol(rows) || !is_well_conditioned(information)) {
    return(NULL)
  }
  change <- chol2inv(chol(information)) %*% crossprod(columns, rows)
  residuals <- columns %*% change - rows
  if (all(colSums(residuals^2) <= 1e-22 * colSums(rows^2))) solve(change, tol = 0)
}

#' Optimize the weights of the sets of points with 0, 1, ... squared factors away from zero
#' @param basis A list from `monomial_basis()`.
#' @param fixed A matrix, the information that every design has.
#' @inheritParams with_pooled_blocks
#' @param k A count of runs.
#' @noRd
symmetric_dual <- function(basis, fixed, targets, k) {
  at <- symmetric_designs(basis, fixed, targets, k)
  slope <- function(scores) {
    point <- at(scores)
    2 * scores * (sum(point$weights * point$gradients) - k * point$gradients) / sum(scores^2)
  }
  # Good designs have most of their runs near the vertices.
  scores <- seq_len(ncol(basis$squared) + 1) / (ncol(basis$squared) + 1)
  if (length(scores) > 1) {
    settings <- list(reltol = 1e-16, maxit = 500)
    loss <- function(scores) at(scores)$loss
    scores <- stats::optim(scores, loss, slope, method = "BFGS", control = settings)$par
  }
  best <- at(scores)
  # An upper bound on tr(H M), for the information M of any design.
  most <- sum(with_diagonal(best$even, best$odd[basis$group]) * fixed) +
    k * max(best$from_even + largest_products(basis$squared, tabulate(basis$group) * best$odd))
  top <- if (is.null(targets)) best$loss else 2 * log(trace_overlap(targets, best, basis$group))
  list(log_bound = top - log(most), gap = best$loss - top + log(most))
}

#' The loss of a symmetric design and its dual H, as a function of the roots of the sets' weights
#'
#' The information is a block for the intercept and the squares, which are `even`, and a diagonal
#' for the products, which are `odd`. The fixed information and the targets are made symmetric too.
#' @inheritParams symmetric_dual
#' @noRd
symmetric_designs <- function(basis, fixed, targets, k) {
  q <- ncol(basis$squared)
  even <- seq_len(q + 1)
  sizes <- tabulate(basis$group)
  # In each set, the mean of a product of r squares.
  means <- function(r) choose(0:q, r) / max(choose(q, r), 1)
  alive <- matrix(vapply(rowSums(basis$squared), means, numeric(q + 1)), q + 1)
  kind <- 1 + outer(even > 1, even > 1, "+") + diag(even > 1, q + 1)
  entries <- cbind(1, means(1), means(2), means(1))
  of_kind <- outer(c(kind), 1:4, "==")
  averaged <- function(square) {
    by_kind <- drop(c(square[even, even]) %*% of_kind) / pmax(colSums(of_kind), 1)
    odd <- as.vector(rowsum(diag(square)[-even], basis$group)) / sizes
    list(even = matrix(by_kind[kind], q + 1), odd = odd)
  }
  given <- averaged(fixed)
  wanted <- if (!is.null(targets)) averaged(targets)
  function(scores) {
    weights <- scores^2 + 1e-12 * sum(scores^2)
    weights <- k * weights / sum(weights)
    root <- chol.default(drop(weights %*% entries)[kind] + given$even)
    inverse <- chol2inv(root)
    odd <- 1 / (drop(weights %*% alive) + given$odd)
    if (is.null(targets)) {
      scale <- ncol(fixed)
      loss <- (sum(sizes * log(odd)) - 2 * sum(log(root[(even - 1) * (q + 2) + 1]))) / scale
    } else {
      scale <- sum(inverse * wanted$even) + sum(sizes * odd * wanted$odd)
      loss <- log(scale)
      inverse <- inverse %*% wanted$even %*% inverse
      odd <- odd^2 * wanted$odd
    }
    from_even <- drop(entries %*% drop(c(inverse) %*% of_kind)) / scale
    list(
      even = inverse / scale, odd = odd / scale, loss = loss, weights = weights,
      from_even = from_even, gradients = from_even + drop(alive %*% (sizes * odd)) / scale
    )
  }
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
  spectrum <- eigen(dual$even, symmetric = TRUE)
  even <- t(spectrum$vectors) * sqrt(pmax(spectrum$values, 0))
  root <- with_diagonal(even, sqrt(dual$odd[group]))
  values <- eigen(root %*% tcrossprod(targets, root), symmetric = TRUE, only.values = TRUE)$values
  sum(sqrt(pmax(values - 1e-14 * values[[1]], 0)))
}
