# The regularized DPP. Its probabilities p are held as logits, where keeping a row is Inf, dropping
# it is -Inf, and adding a constant to all leaves the law at a fixed size unchanged.

#' A regularized DPP on the rows diag(scale) x
#' @param x A matrix of doubles.
#' @param scale `NULL` or a double vector.
#' @param prior A matrix of rows R, with R'R the prior precision.
#' @param logit A double vector, one per row.
#' @noRd
regularized_process <- function(x, scale, prior, logit) {
  process <- list(x = x, scale = scale, prior = prior)
  process$state <- regularized_state(process, logit)
  process
}

#' Decompose K = B Z^-1 B', with B the rows times sqrt(p)
#' @param process A list of `x`, `scale` and `prior`.
#' @inheritParams regularized_process
#' @return A list of `logit`, `p`, K's `basis` and eigenvalues `chance`, and `log_det` of Z. If Z is
#'   singular it has only `aliased`, the columns at fault.
#' @noRd
regularized_state <- function(process, logit) {
  p <- stats::plogis(logit)
  spectrum <- row_spectrum(process$x, sqrt(p) * (process$scale %||% 1))
  rank <- length(spectrum$sigma)
  root <- information_qr(spectrum$coordinates, process$prior)
  if (root$log_det == -Inf) {
    return(list(aliased = root$pivot[seq_along(root$pivot) > root$rank]))
  }
  parts <- graded_svd(qr.Q(root)[seq_len(rank), , drop = FALSE])
  list(
    logit = logit, p = p, basis = rotate_basis(spectrum$basis, parts$u),
    chance = pmin(parts$d^2, 1), log_det = root$log_det
  )
}

#' The QR factorization of some rows above the prior's, with the `log_det` of their information
#' @param rows,prior Numeric matrices.
#' @noRd
information_qr <- function(rows, prior) {
  # The row of zeros keeps qr() from meeting a matrix with no rows.
  root <- qr(rbind(rows, prior, 0), tol = 1e-12)
  root$log_det <- if (root$rank < ncol(rows)) -Inf else 2 * sum(log(abs(diag(root$qr))))
  root
}

#' Some of a process's rows
#' @inheritParams regularized_state
#' @param rows An integer vector.
#' @noRd
process_rows <- function(process, rows) {
  unname(process$x[rows, , drop = FALSE]) * (process$scale[rows] %||% 1)
}

#' The inclusion probabilities at a random size: p + (1 - p) diag(K)
#' @param state A list from `regularized_state()`.
#' @noRd
free_inclusion <- function(state) state$p + (1 - state$p) * basis_norms(state$basis, state$chance)

#' The least and the greatest size that a draw can have
#' @inheritParams regularized_state
#' @noRd
size_range <- function(process, logit) {
  certain <- which(logit == Inf)
  known <- rank_of(rbind(process_rows(process, certain), process$prior))
  c(length(certain) + ncol(process$x) - known, sum(logit > -Inf))
}

#' Find, along a path of logits, a state whose expected size is near k
#'
#' The size is a sum of independent coins, so it then equals k often.
#' @inheritParams regularized_state
#' @param logit_at A function from a number to logits, which rise with it.
#' @param k An integer.
#' @param range An integer vector from `size_range()`.
#' @param state The state at 0, if it is known.
#' @param strict A flag: must the expected size be k, and not just within half a standard deviation?
#' @noRd
state_of_size <- function(process, logit_at, k, range, state = NULL, strict = FALSE) {
  tolerance <- if (strict) 0.02 else 0.35
  # On this scale the expected size is nearly linear in the shift, with slope one at both ends.
  spread <- function(size) {
    stats::qlogis(min(max((size - range[[1]]) / diff(range), 1e-12), 1 - 1e-12))
  }
  goal <- spread(min(max(k, range[[1]] + tolerance / 2), range[[2]] - tolerance / 2))
  ends <- c(-Inf, Inf)
  gaps <- c(-Inf, Inf)
  shift <- 0
  for (step in 1:100) {
    state <- state %||% regularized_state(process, logit_at(shift))
    if (!is.null(state$aliased)) break
    inclusion <- free_inclusion(state)
    size <- sum(inclusion)
    variance <- max(sum(inclusion * (1 - inclusion)) - sum(state$chance^2), 0) # a lower bound
    if (abs(size - k) <= max(tolerance, if (!strict) sqrt(variance) / 2)) {
      return(state)
    }
    gap <- spread(size) - goal
    ends[[1 + (gap > 0)]] <- shift
    gaps[[1 + (gap > 0)]] <- gap
    shift <- if (all(is.finite(ends))) {
      ends[[1]] + diff(ends) * if (step %% 3 == 0) 0.5 else -gaps[[1]] / diff(gaps)
    } else if (step == 1 && variance > max(size - k, 1)) {
      # While p is small, the size is a constant plus a Poisson count that scales with the odds.
      log1p((k - size) / variance)
    } else {
      shift - sign(gap) * min(abs(gap) * 2^(step - 1), 50)
    }
    state <- NULL
  }
  refuse("Draws of {k} rows are too improbable to compute with.", "detpick_probability_zero")
}

#' The state of a process under conditions
#' @param process A list from `regularized_process()`.
#' @inheritParams spectral_law
#' @noRd
conditioned_state <- function(process, given) {
  state <- process$state
  logit <- state$logit
  if (any(logit[given$keep] == -Inf)) refuse_impossible("A row of {.arg keep} is in no draw.")
  if (any(logit[given$drop] == Inf)) refuse_impossible("A row of {.arg drop} is in every draw.")
  logit[given$keep] <- Inf
  logit[given$drop] <- -Inf
  if (!identical(logit, state$logit)) state <- regularized_state(process, logit)
  if (!is.null(state$aliased)) {
    refuse_impossible("Without {.arg drop}, the rows and the prior do not determine the model.")
  }
  if (is.null(given$k)) {
    return(state)
  }
  range <- size_range(process, logit)
  if (given$k < range[[1]] || given$k > range[[2]]) {
    refuse_impossible("{.arg k} is {given$k}, but draws have {range[[1]]} to {range[[2]]} rows.")
  }
  state_of_size(process, function(shift) logit + shift, given$k, range, state)
}

#' Draw from a state
#' @inheritParams free_inclusion
#' @param k `NULL` or an integer.
#' @param count An integer, the number of draws.
#' @param control A [pick_control()] list.
#' @noRd
draw_regularized <- function(state, k, count, control = pick_control()) {
  law <- list(basis = state$basis, log_odds = stats::qlogis(state$chance), size = k, p = state$p)
  call_core(core_sample_spectral, law, count, max_bytes(), control = control, random = TRUE)
}

#' The law of a regularized process under conditions
#' @inheritParams conditioned_state
#' @noRd
regularized_law <- function(process, given) {
  state <- conditioned_state(process, given)
  k <- given$k
  certain <- which(state$logit == Inf)
  log_total <- NULL
  list(
    draw = function(count) draw_regularized(state, k, count),
    inclusion = function() {
      if (is.null(k)) free_inclusion(state) else at_size(state, k, TRUE)$inclusion
    },
    log_prob = function(rows) {
      if (!all(certain %in% rows)) {
        return(-Inf)
      }
      log_total <<- log_total %||% sum(
        state$log_det, -stats::plogis(-state$logit[state$logit < Inf], log.p = TRUE),
        if (!is.null(k)) log(at_size(state, k, FALSE)$chance)
      )
      information_qr(process_rows(process, rows), process$prior)$log_det +
        sum(state$logit[setdiff(rows, certain)]) - log_total
    }
  )
}

#' The chance that a draw has k rows, and the inclusion probabilities given that it does
#'
#' With K = B B' and g = z / (1 - p + p z), the generating function of the size is
#' prod(1 - p + p z) det(I + B' diag(g - 1) B). Its mean over the N-th roots of unity, against z^-k,
#' adds up the chances of the sizes k, k +- N, ..., and N is so large that the others are below
#' round-off. Weighting sets by z^size gives another regularized DPP, whose inclusion probabilities
#' are averaged alike.
#' @param state A list from `regularized_state()`, with expected size near k.
#' @param k An integer.
#' @param inclusion A flag: compute those too?
#' @noRd
at_size <- function(state, k, inclusion) {
  p <- state$p
  b <- scale_columns(basis_matrix(state$basis), sqrt(state$chance))
  if (ncol(b) == 0) b <- matrix(0, length(p), 1)
  # An odd number of nodes avoids z = -1, where a coin of chance 1/2 would divide by zero.
  nodes <- 2 * ceiling(4.5 * sqrt(min(k, length(p) - k) + 1) + 10) + 1
  chance <- 0
  joint <- 0
  for (node in 0:(nodes %/% 2)) {
    z <- exp(2i * pi * node / nodes)
    coin <- 1 - p + p * z
    g <- z / coin
    inner <- diag(ncol(b)) + weighted_gram(b, Re(g) - 1) + 1i * weighted_gram(b, Im(g))
    values <- eigen(inner, symmetric = FALSE, only.values = TRUE)$values
    term <- exp(sum(log(coin)) + sum(log(values))) / z^k * if (node == 0) 1 else 2
    # The terms shrink as z turns away from 1.
    if (Mod(term) < 1e-17) break
    chance <- chance + Re(term)
    if (inclusion) {
      inverse <- solve(inner)
      leverage <- quadratic_forms(b, Re(inverse)) + 1i * quadratic_forms(b, Im(inverse))
      joint <- joint + Re(term * g * (p + (1 - p * g) * leverage))
    }
  }
  list(chance = chance / nodes, inclusion = joint / chance)
}

#' x' diag(weights) x
#' @param x A matrix of doubles.
#' @param weights A double vector of any signs, one per row.
#' @noRd
weighted_gram <- function(x, weights) {
  part <- function(weights) {
    if (!any(weights > 0)) {
      return(0)
    }
    call_core(core_gram_and_norms, list(x = x, scale = sqrt(pmax(weights, 0))))$gram
  }
  part(weights) - part(-weights)
}

#' The diagonal of x m x'
#' @inheritParams weighted_gram
#' @param m A symmetric numeric matrix.
#' @noRd
quadratic_forms <- function(x, m) {
  parts <- eigen(m, symmetric = TRUE)
  roots <- scale_columns(parts$vectors, sqrt(abs(parts$values)))
  part <- function(columns) {
    if (!any(columns)) {
      return(0)
    }
    call_core(core_transformed_norms, list(x = x, scale = NULL), roots[, columns, drop = FALSE])
  }
  part(parts$values > 0) - part(parts$values < 0)
}
