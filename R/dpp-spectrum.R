# Eigendecompositions of kernels. A "spectrum" is a list of
#   sigma: the square roots of the positive eigenvalues, decreasing;
#   basis: the eigenvectors, in the form that src/core/sampling/eigenbasis.h describes;
#   from_kernel: whether it came from the kernel's entries, which hold half the digits of features.

#' Decompose a kernel, with some rows set to zero
#' @param features A list from `kernel_features()`.
#' @param drop An integer vector of rows.
#' @param low_rank_only A flag: return `NULL` unless the numerical rank is small?
#' @return A spectrum or, for low-rank features plus a ridge, a `regularized_process()`.
#' @noRd
decompose_kernel <- function(features, drop = integer(), low_rank_only = FALSE) {
  quality <- features$quality
  if (length(drop) > 0) quality <- replace(quality %||% rep(1, nrow(features$matrix)), drop, 0)
  features["quality"] <- list(NULL)
  rows <- if (has_features(features)) {
    narrow_features(features)
  } else {
    factor_kernel(features, which(quality == 0), low_rank_only)
  }
  if (is.null(rows)) {
    return(NULL)
  }
  if (features$ridge > 0 && is.null(rows$sigma)) {
    # det(F F' + ridge I) = ridge^|S| det(F'F / ridge + I), which is a regularized DPP.
    logit <- log(features$ridge) + 2 * log(quality %||% rep(1, nrow(rows$x)))
    return(regularized_process(rows$x, rows$scale, diag(sqrt(features$ridge), ncol(rows$x)), logit))
  }
  spectrum <- weighted_spectrum(rows, quality, truncate = !has_features(features))
  spectrum$from_kernel <- !has_features(features)
  if (features$kernel == "marginal") check_marginal(spectrum) else spectrum
}

#' The spectrum of a factor with its rows weighted
#' @param rows A list: `x` and `scale`, or else eigenvectors `x` with their `sigma`.
#' @param quality `NULL` or a double vector.
#' @param truncate A flag: drop eigenvalues that are round-off of the largest?
#' @noRd
weighted_spectrum <- function(rows, quality, truncate) {
  # factor_kernel() has already left out the rows of quality zero.
  even <- all(quality == 0 | quality == 1)
  if (!is.null(rows$sigma)) {
    if (even) {
      return(list(basis = formed_basis(rows$x), sigma = rows$sigma))
    }
    rows$x <- scale_columns(rows$x, rows$sigma)
  }
  scale <- if (is.null(quality)) rows$scale else quality * (rows$scale %||% 1)
  spectrum <- row_spectrum(rows$x, scale)
  spectrum$coordinates <- NULL
  kept <- above_round_off(spectrum$sigma^2, nrow(rows$x))
  if (truncate && even && !all(kept)) {
    spectrum$basis <- rotate_basis(spectrum$basis, diag(length(kept))[, kept, drop = FALSE])
    spectrum$sigma <- spectrum$sigma[kept]
  }
  spectrum
}

#' Which eigenvalues of a kernel count toward its numerical rank
#'
#' Even on a few rows, eigen() can turn a zero into ten or more units of round-off.
#' @param values A double vector.
#' @param n A count, the kernel's size.
#' @noRd
above_round_off <- function(values, n) values > max(n, 100) * .Machine$double.eps * max(values, 0)

#' The rows of a linear or cosine kernel, in no more columns than there are rows
#' @inheritParams decompose_kernel
#' @return A list of `x` and `scale`.
#' @noRd
narrow_features <- function(features) {
  x <- features$matrix
  scale <- if (features$kernel == "cosine") call_core(core_row_scale, features)
  check_size(min(dim(x)), min(dim(x)), "The Gram matrix of the features")
  if (ncol(x) <= nrow(x)) {
    return(list(x = x, scale = scale))
  }
  features$kernel <- "cosine"
  features$ridge <- 0
  unit <- call_core(core_row_scale, features)
  all <- seq_len(nrow(x))
  root <- suppressWarnings(
    chol(call_core(core_kernel_block, features, all, all), pivot = TRUE, tol = 1e-6)
  )
  x <- if (attr(root, "rank") == nrow(x)) {
    t(root[, order(attr(root, "pivot")), drop = FALSE])
  } else {
    parts <- svd(x * unit, nv = 0)
    scale_columns(parts$u, parts$d * (parts$d > 1e-13 * parts$d[[1]]))
  }
  list(x = x, scale = ifelse(unit > 0, (scale %||% 1) / unit, 0))
}

#' A factor of an RBF or stored kernel that has no quality
#' @inheritParams decompose_kernel
#' @return A list: `x`, with x x' the kernel less its ridge; or else the eigenvectors `x` and the
#'   `sigma` of the kernel with its ridge.
#' @noRd
factor_kernel <- function(features, drop, low_rank_only) {
  n <- nrow(features$matrix)
  if (is_stored(features) && features$ridge == 0) {
    drop <- union(drop, which(diag(features$matrix) <= 0))
  }
  live <- setdiff(seq_len(n), drop)
  rows <- if (length(live) == 0) list(x = matrix(0, 0, 0)) else low_rank_factor(features, live)
  if (is.null(rows)) {
    if (low_rank_only) {
      return(NULL)
    }
    check_whole_kernel(length(live), "This needs all the kernel's eigenvalues")
    parts <- eigen(call_core(core_kernel_block, features, live, live), symmetric = TRUE)
    kept <- above_round_off(parts$values, length(live))
    rows <- list(x = parts$vectors[, kept, drop = FALSE], sigma = sqrt(parts$values[kept]))
  }
  if (length(live) < n || ncol(rows$x) == 0) {
    padded <- matrix(0, n, max(ncol(rows$x), is.null(rows$sigma)))
    padded[live, seq_len(ncol(rows$x))] <- rows$x
    rows$x <- padded
  }
  rows
}

#' A factor that reproduces some rows of a kernel to round-off in few columns, or `NULL`
#' @inheritParams decompose_kernel
#' @param live An integer vector of rows.
#' @noRd
low_rank_factor <- function(features, live) {
  n <- length(live)
  if (n <= 200) {
    return(NULL)
  }
  features$ridge <- 0
  most <- min(n %/% 4, 1000, max_bytes() %/% (8 * n))
  attempt <- function(rows) {
    given <- list(keep = NULL, drop = setdiff(seq_len(nrow(features$matrix)), rows))
    call_core(core_low_rank_factor, features, given, most)
  }
  # A sample's rank is no higher, and shows a hopeless case quickly.
  if (n > 6000 && is.null(attempt(live[round(seq(1, n, length.out = 2000))]))) {
    return(NULL)
  }
  factor <- attempt(live)
  if (!is.null(factor)) list(x = factor)
}

#' The limit on a matrix's size
#' @noRd
max_bytes <- function() {
  check_number(
    getOption("detpick.max_bytes", 4e9), 0,
    infinite = TRUE, arg = "options(detpick.max_bytes)"
  )
}

#' Refuse work that needs a whole kernel of more rows than fit
#' @param n A count of rows.
#' @param why A string, the start of the message.
#' @noRd
check_whole_kernel <- function(n, why) {
  check_size(n, n, paste0(why, ", and detpick does not approximate. The kernel"))
}

#' The spectrum of diag(scale) x x' diag(scale)
#' @param x A matrix of doubles.
#' @param scale `NULL` or a double vector.
#' @return A spectrum, and the `coordinates` C for which the scaled rows are U C.
#' @noRd
row_spectrum <- function(x, scale) {
  basis <- list(x = x, scale = scale, transform = NULL, mass = NULL, reach = NULL)
  pass <- call_core(core_gram_and_norms, basis)
  parts <- if (is.finite(sum(pass$gram))) eigen(pass$gram, symmetric = TRUE) else list(values = 0)
  # The Gram matrix squares the condition number.
  well_conditioned <- min(parts$values) > max(1e-7 * parts$values[[1]], 1e-280)
  if (well_conditioned) {
    sigma <- sqrt(parts$values)
    basis$transform <- scale_columns(parts$vectors, 1 / sigma)
    coordinates <- t(parts$vectors) * sigma
  } else {
    rough <- call_core(core_orthonormalize, basis)
    parts <- graded_svd(rough$coordinates)
    sigma <- parts$d
    basis$transform <- rough$transform %*% parts$u
    coordinates <- crossprod(parts$u, rough$coordinates)
  }
  if (nrow(x) <= 8 * length(sigma) || length(sigma) == 0) {
    basis <- formed_basis(basis_matrix(basis))
  } else if (well_conditioned && mean(sigma^2) < 30 * min(sigma)^2) {
    # Row lengths bound the leverages closely enough, and came free with the Gram matrix.
    basis[c("mass", "reach")] <- list(cumsum(pass$norms), 1 / sigma^2)
  } else {
    basis[c("mass", "reach")] <- list(cumsum(basis_norms(basis, 1)), rep(1, length(sigma)))
  }
  list(basis = basis, sigma = sigma, coordinates = coordinates)
}

#' Singular values and left vectors that stay accurate when rows or columns differ in scale
#' @param x A numeric matrix.
#' @noRd
graded_svd <- function(x) {
  if (min(dim(x)) == 0) {
    return(list(d = numeric(), u = matrix(0, nrow(x), 0)))
  }
  pivoted <- qr(x, LAPACK = TRUE)
  parts <- svd(qr.R(pivoted), nv = 0)
  list(d = parts$d, u = qr.Q(pivoted) %*% parts$u)
}

#' Multiply each column by a number
#' @param x A numeric matrix.
#' @param by A numeric vector.
#' @noRd
scale_columns <- function(x, by) x * rep(by, each = nrow(x))

#' A basis whose eigenvectors are stored
#' @param vectors A matrix of doubles with orthonormal columns.
#' @noRd
formed_basis <- function(vectors) {
  list(x = vectors, scale = NULL, transform = NULL, mass = NULL, reach = NULL)
}

#' The eigenvectors, or some rows of them
#' @param basis A list, a spectrum's `basis`.
#' @param rows `NULL` or an integer vector.
#' @noRd
basis_matrix <- function(basis, rows = NULL) {
  if (is.null(basis$transform)) {
    return(if (is.null(rows)) basis$x else basis$x[rows, , drop = FALSE])
  }
  if (is.null(rows)) {
    return(call_core(core_transformed_rows, basis, basis$transform))
  }
  (basis$x[rows, , drop = FALSE] * (basis$scale[rows] %||% 1)) %*% basis$transform
}

#' Each row's weighted sum of squared eigenvector entries
#' @inheritParams basis_matrix
#' @param weights A double vector, one per eigenvector or one for all.
#' @noRd
basis_norms <- function(basis, weights) {
  if (is.null(basis$transform)) {
    return(drop(basis$x^2 %*% rep_len(weights, ncol(basis$x))))
  }
  call_core(core_transformed_norms, basis, scale_columns(basis$transform, sqrt(weights)))
}

#' The basis U Q
#' @inheritParams basis_matrix
#' @param rotation A matrix Q with orthonormal columns.
#' @noRd
rotate_basis <- function(basis, rotation) {
  if (is.null(basis$transform) || ncol(rotation) == 0) {
    return(formed_basis(basis_matrix(basis) %*% rotation))
  }
  basis$transform <- basis$transform %*% rotation
  basis$reach <- rep(max(basis$reach), ncol(rotation))
  basis
}

#' Refuse a marginal kernel with an eigenvalue above one
#' @param spectrum A spectrum.
#' @noRd
check_marginal <- function(spectrum) {
  largest <- max(spectrum$sigma, 0)^2
  if (largest > 1 + 1e-6) {
    refuse(c(
      "A marginal kernel has eigenvalues from 0 to 1, but the largest of {.arg x} is
       {signif(largest, 7)}.",
      i = "For a kernel of similarities, use {.code kernel = \"precomputed\"}."
    ))
  }
  kept <- spectrum$sigma > 1e-6 * sqrt(largest)
  spectrum$basis <- formed_basis(basis_matrix(spectrum$basis)[, kept, drop = FALSE])
  spectrum$sigma <- pmin(spectrum$sigma[kept], 1)
  spectrum
}
