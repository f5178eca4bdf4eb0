# Blocks of columns with correlation rho^|i - j|.
correlated_blocks <- function(n, blocks, width, rho) {
  root <- chol(rho^abs(outer(seq_len(width), seq_len(width), "-")))
  do.call(cbind, lapply(seq_len(blocks), function(block) matrix(rnorm(n * width), n) %*% root))
}

# The simulated example of Rockova, Moran and George, at any size.
paper_data <- function(seed, n = 50, blocks = 4) {
  withr::with_seed(seed, {
    x <- scale(correlated_blocks(n, blocks, 4, 0.99))
    y <- drop(x[, c(1, 3, 14, 16)] %*% rep(1, 4)) + rnorm(n)
    list(x = x, y = y - mean(y))
  })
}

# Every subset of p terms, one to a row.
all_subsets <- function(p) unname(as.matrix(expand.grid(rep(list(c(FALSE, TRUE)), p))))

# The posterior by brute force, from the marginal covariance of y and with no updating. `blocks`
# lists each term's columns, and `scales` the values of g with their prior `weights`.
brute_posterior <- function(blocks, y, scales, weights = 1, zellner = FALSE, always = NULL,
                            shapes = c(1, length(blocks))) {
  fixed <- qr(cbind(rep(1, length(y)), always))
  free <- qr.Q(fixed, complete = TRUE)[, -seq_len(fixed$rank)]
  basis_of <- function(x) {
    decomposition <- qr(crossprod(free, x))
    qr.Q(decomposition)[, seq_len(decomposition$rank), drop = FALSE]
  }
  bases <- lapply(blocks, basis_of)
  z <- drop(crossprod(free, y))
  subsets <- all_subsets(length(blocks))
  fits <- apply(subsets, 1, function(chosen) {
    x <- do.call(cbind, c(list(0 * z), bases[chosen]))
    spread <- tcrossprod(if (zellner && any(chosen)) basis_of(free %*% x) else x)
    k <- sum(chosen)
    log_prior <- lbeta(shapes[1] + k, shapes[2] + length(chosen) - k) - lbeta(shapes[1], shapes[2])
    by_scale <- vapply(scales, function(g) {
      covariance <- diag(length(z)) + g * spread
      solved <- solve(covariance, z)
      log_factor <- -determinant(covariance)$modulus / 2 -
        length(z) / 2 * log(sum(z * solved) / sum(z^2))
      c(exp(log_factor + log_prior), y - free %*% solved)
    }, numeric(length(y) + 1))
    mass <- by_scale[1, ] * weights
    c(sum(mass), by_scale[-1, , drop = FALSE] %*% mass)
  })
  list(
    scores = log(fits[1, ]), pip = drop(fits[1, ] %*% subsets) / sum(fits[1, ]),
    fitted = rowSums(fits[-1, ]) / sum(fits[1, ])
  )
}

columns_as_blocks <- function(x) lapply(seq_len(ncol(x)), function(j) x[, j])

expect_within <- function(actual, expected, distance) {
  testthat::expect_lt(max(abs(actual - expected)), distance)
}

# Allele counts in blocks of linked variants, many of them rare, and some apart in one person only.
linked_genotypes <- function(n, blocks, width = 10) {
  do.call(cbind, lapply(seq_len(blocks), function(block) {
    frequency <- exp(runif(1, log(0.02), log(0.5)))
    x <- matrix(c(1, rbinom(n - 1, 2, frequency)), n, width)
    for (j in seq_len(width)[-1]) {
      redrawn <- 1 + sample(n - 1, sample(c(2, 5, n / 10), 1))
      x[, j] <- replace(x[, j - 1], redrawn, rbinom(length(redrawn), 2, frequency))
    }
    x
  }))
}

# How many credible sets hold one of `effects`, and how many there are.
count_sets <- function(fit, effects = integer()) {
  sets <- credible_sets(fit)
  true <- tapply(sets$position %in% effects, sets$set, any)
  c(true = sum(true), all = length(true))
}

z_scores <- function(x, y) {
  r <- drop(cor(x, y))
  r * sqrt((length(y) - 2) / (1 - r^2))
}

# Inclusion probabilities and mean coefficients by importance sampling in every model, where
# `log_likelihood` takes a matrix of linear predictors and slopes have the prior N(0, `variance`).
sampled_posterior <- function(x, log_likelihood, variance, odds = rep(1, ncol(x))) {
  p <- ncol(x)
  subsets <- all_subsets(p)
  fits <- apply(subsets, 1, function(chosen) {
    design <- cbind(1, x[, chosen, drop = FALSE])
    log_joint <- function(beta) {
      beta <- as.matrix(beta)
      prior <- dnorm(beta, 0, sqrt(variance), log = TRUE)
      colSums(matrix(log_likelihood(design %*% beta), nrow(x))) + colSums(prior) - prior[1, ]
    }
    d <- ncol(design)
    mode <- optim(numeric(d), function(beta) -log_joint(beta), method = "BFGS", hessian = TRUE)
    root <- chol(mode$hessian / 1.3)
    noise <- matrix(rnorm(d * 1000), d)
    noise <- cbind(noise, -noise)
    beta <- mode$par + backsolve(root, noise)
    weights <- exp(log_joint(beta) + mode$value - colSums(dnorm(noise, log = TRUE)))
    size <- sum(chosen)
    c(
      log(mean(weights)) - mode$value - sum(log(diag(root))) + lbeta(1 + size, 2 * p - size) +
        sum(log(odds[chosen] / mean(odds))),
      replace(numeric(p), chosen, (beta %*% prop.table(weights))[-1])
    )
  })
  mass <- prop.table(exp(fits[1, ] - max(fits[1, ])))
  list(pip = drop(mass %*% subsets), slopes = drop(fits[-1, ] %*% mass))
}
