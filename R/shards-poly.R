# poly() over shards, with no column gathered. Its basis depends on the first 2 * degree moments
# alone, and degree + 1 weighted points reproduce those of a whole shard (Gauss quadrature).

#' The argument and degree of `poly()` in one row-wise variable, or `NULL` for any other call
#' @param call A call.
#' @param formula A list from `read_formula()`.
#' @noRd
plain_poly <- function(call, formula) {
  if (!identical(evaluate_call(call[[1]], formula, list()), stats::poly)) {
    return(NULL)
  }
  args <- as.list(match.call(stats::poly, call))[-1]
  plain <- length(args) == 2 && names(args)[[2]] %in% c("", "degree") &&
    !by_row(args[[2]], list(columns = formula$variables)) &&
    !learn_call(args[[1]], formula)$learns &&
    is.null(unlist(lapply(formula$types[all.vars(args[[1]])], `[[`, "width")))
  degree <- if (plain) evaluate_call(args[[2]], formula, list())
  if (is_degree(degree)) list(argument = args[[1]], degree = degree)
}

#' The recurrence of the first monic polynomials that are orthogonal on weighted points
#' @param points A list of the numeric vectors `at` and `weights`.
#' @param count An integer, how many polynomials.
#' @return A list of `alpha`, and of their squared lengths `norm2`.
#' @noRd
poly_recurrence <- function(points, count) {
  weights <- points$weights
  centre <- sum(weights * points$at) / sum(weights)
  at <- points$at - centre
  alpha <- norm2 <- numeric(count)
  before <- 0
  current <- 1
  for (j in seq_len(count)) {
    mass <- weights * current^2
    norm2[[j]] <- sum(mass)
    alpha[[j]] <- sum(mass * at) / norm2[[j]]
    following <- (at - alpha[[j]]) * current - before * norm2[[j]] / norm2[[max(j - 1, 1)]]
    before <- current
    current <- following
  }
  list(alpha = alpha + centre, norm2 = norm2)
}

#' At most `count` weighted points with the same moments as some values, up to `2 * count - 1`
#' @param values A numeric vector.
#' @inheritParams poly_recurrence
#' @noRd
quadrature <- function(values, count) {
  at <- unique(as.double(values))
  points <- list(at = at, weights = as.double(tabulate(match(values, at))))
  if (length(at) <= count) {
    return(points)
  }
  points$at <- at - at[[1]]
  recurrence <- poly_recurrence(points, count)
  # eigen() reads only the lower triangle of the Jacobi matrix.
  jacobi <- diag(recurrence$alpha)
  jacobi[cbind(2:count, 2:count - 1)] <- sqrt(recurrence$norm2[-1] / recurrence$norm2[-count])
  spectrum <- eigen(jacobi, symmetric = TRUE)
  list(at = spectrum$values + at[[1]], weights = length(values) * spectrum$vectors[1, ]^2)
}

#' A call to `poly()` with the basis of all the shards written in
#' @param call A call.
#' @param degree A count.
#' @param parts A list of lists from `quadrature()`.
#' @noRd
settled_poly <- function(call, degree, parts) {
  field <- function(name) unlist(lapply(parts, `[[`, name))
  if (length(unique(field("at"))) <= degree) {
    refuse("{.code {deparse1(call)}} needs more than {degree} different value{?s}.")
  }
  recurrence <- poly_recurrence(list(at = field("at"), weights = field("weights")), degree + 1)
  call$coefs <- list(alpha = recurrence$alpha[seq_len(degree)], norm2 = c(1, recurrence$norm2))
  call
}
