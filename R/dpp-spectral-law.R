# The law of a DPP with a known spectrum, under conditions. A "law" is a list of three functions:
# draw(count), inclusion() and log_prob(rows), in the positions of the rows in use. `given` is a
# list of `k` (or NULL), `keep`, `drop` and `size`, which is k less the kept rows.

#' The law of a spectrum whose dropped rows are already zero
#' @param spectrum A spectrum.
#' @param given A list of conditions.
#' @param features A list from `kernel_features()`.
#' @noRd
spectral_law <- function(spectrum, given, features) {
  marginal <- features$kernel == "marginal"
  log_odds_of <- if (marginal) marginal_log_odds else function(sigma) 2 * log(sigma)
  log_kept <- log_minor(spectrum, given$keep)
  if (log_kept == -Inf) {
    refuse_impossible("No draw contains all of {.arg keep}: the kernel on those rows is singular.")
  }
  open <- keep_in_spectrum(spectrum, given$keep)
  log_odds <- log_odds_of(open$sigma)
  check_spectral_size(given, log_odds, features)
  choice <- function(size = given$size, odds = log_odds) core_eigenvector_choice(odds, size)
  log_total <- NULL
  list(
    draw = function(count) {
      law <- list(basis = open$basis, log_odds = log_odds, size = given$size, keep = given$keep)
      call_core(core_sample_spectral, law, count, max_bytes(), random = TRUE)
    },
    inclusion = function() basis_norms(open$basis, choice()$inclusion),
    log_prob = function(rows) {
      log_total <<- log_total %||% (log_kept + choice()$log_total + if (marginal) {
        choice(NULL, log_odds_of(spectrum$sigma))$log_total - choice(NULL)$log_total
      } else {
        0
      })
      (if (marginal) log_marginal_weight(spectrum, rows) else log_minor(spectrum, rows)) - log_total
    }
  )
}

#' The error for conditions that no draw meets
#' @param reason A character vector of cli templates.
#' @param envir The environment that they refer to.
#' @noRd
refuse_impossible <- function(reason, envir = parent.frame()) {
  names(reason) <- rep("i", length(reason))
  message <- c("The conditions have probability zero.", reason)
  refuse(message, "detpick_probability_zero", envir = envir)
}

#' Refuse a size that the spectrum cannot give
#' @inheritParams spectral_law
#' @param log_odds A double vector, one per eigenvector that `keep` leaves.
#' @noRd
check_spectral_size <- function(given, log_odds, features) {
  if (is.null(given$k)) {
    return(invisible())
  }
  rank <- length(log_odds) + length(given$keep)
  fewest <- sum(log_odds == Inf) + length(given$keep)
  if (given$k > rank && length(given$drop) == 0) refuse_above_rank(given$k, rank, features)
  if (given$k > rank) {
    refuse_impossible("{.arg k} is {given$k}, but without {.arg drop} the kernel's rank is {rank}.")
  }
  if (given$k < fewest) {
    refuse_impossible("{.arg k} is {given$k}, but every draw has at least {fewest} row{?s}.")
  }
  check_size(given$size + 1, length(log_odds), "The table of symmetric polynomials")
}

#' The log odds of a marginal kernel's eigenvectors. Within round-off of 1 they are certain.
#' @param sigma A double vector.
#' @noRd
marginal_log_odds <- function(sigma) stats::qlogis(ifelse(sigma^2 > 1 - 1e-10, 1, sigma^2))

#' The log determinant of the kernel on some rows, which is `-Inf` if they are dependent
#' @inheritParams spectral_law
#' @param rows An integer vector.
#' @noRd
log_minor <- function(spectrum, rows) {
  if (length(rows) == 0) {
    return(0)
  }
  vectors <- basis_matrix(spectrum$basis, rows)
  features <- scale_columns(vectors, spectrum$sigma)
  # Eigenvectors of a kernel's small eigenvalues are noisy. Those of features are free of units.
  dependent <- if (spectrum$from_kernel) {
    are_dependent(features, 3e-8)
  } else {
    are_dependent(vectors, 1e-11)
  }
  if (dependent) -Inf else log_volume(features)
}

#' Are these rows, scaled to length one, within `tolerance` of dependent?
#' @param rows A numeric matrix.
#' @param tolerance A number.
#' @noRd
are_dependent <- function(rows, tolerance) {
  lengths <- sqrt(rowSums(rows^2))
  nrow(rows) > ncol(rows) || any(lengths == 0) || min(svd(rows / lengths, 0, 0)$d) < tolerance
}

#' log det(rows rows')
#' @param rows A numeric matrix of independent rows.
#' @noRd
log_volume <- function(rows) 2 * sum(log(abs(diag(qr(t(rows), LAPACK = TRUE)$qr))))

#' The log of det(L[rows, rows]) for L = K / (1 - K), leaving out the odds that are infinite
#' @inheritParams log_minor
#' @noRd
log_marginal_weight <- function(spectrum, rows) {
  log_odds <- marginal_log_odds(spectrum$sigma)
  certain <- log_odds == Inf
  if (length(rows) < sum(certain) || log_minor(spectrum, rows) == -Inf) {
    return(-Inf)
  }
  vectors <- basis_matrix(spectrum$basis, rows)
  open <- scale_columns(vectors[, !certain, drop = FALSE], exp(log_odds[!certain] / 2))
  weight <- 0
  if (any(certain)) {
    parts <- svd(vectors[, certain, drop = FALSE], nu = length(rows), nv = 0)
    weight <- 2 * sum(log(parts$d * (parts$d > 1e-11)))
    open <- crossprod(parts$u[, -seq_len(sum(certain)), drop = FALSE], open)
  }
  weight + if (nrow(open) > 0) log_volume(open) else 0
}

#' Condition on independent rows being in the draw: project them out of the features
#' @inheritParams spectral_law
#' @param keep An integer vector.
#' @noRd
keep_in_spectrum <- function(spectrum, keep) {
  if (length(keep) == 0) {
    return(spectrum)
  }
  kept <- t(basis_matrix(spectrum$basis, keep)) * spectrum$sigma
  rest <- qr.Q(qr(kept, LAPACK = TRUE), complete = TRUE)[, -seq_along(keep), drop = FALSE]
  parts <- graded_svd(rest * spectrum$sigma)
  list(basis = rotate_basis(spectrum$basis, parts$u), sigma = parts$d)
}

#' Condition a marginal kernel F F' on rows B being out: F (I - F_B' F_B)^-1 F' on the others
#' @inheritParams spectral_law
#' @param drop An integer vector.
#' @noRd
drop_from_marginal <- function(spectrum, drop) {
  if (length(spectrum$sigma) == 0) {
    return(spectrum)
  }
  features <- scale_columns(spectrum$basis$x, spectrum$sigma)
  absent <- diag(ncol(features)) - crossprod(features[drop, , drop = FALSE])
  absent <- eigen(absent, symmetric = TRUE)
  if (min(absent$values) < 1e-10) refuse_impossible("Every draw contains some row of {.arg drop}.")
  features[drop, ] <- 0
  parts <- svd(features %*% scale_columns(absent$vectors, absent$values^-0.5), nv = 0)
  parts$u[rowSums(features^2) == 0, ] <- 0
  kept <- parts$d > 1e-7 * spectrum$sigma[[1]]
  spectrum$basis <- formed_basis(parts$u[, kept, drop = FALSE])
  spectrum$sigma <- pmin(parts$d[kept], 1)
  spectrum
}
