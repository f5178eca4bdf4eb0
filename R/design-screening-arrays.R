# Orthogonal arrays and conference matrices, which exchanges rarely find. Levels count from zero.
# The constructions are in Hedayat, Sloane and Stufken (1999), Orthogonal Arrays.

# The one difference scheme here that no formula gives. It leads to L36.
scheme_12_by_3 <- c(
  "000000000000", "001022221101", "002011120212", "002101212120", "010221102102", "011012012022",
  "011200121220", "012220210011", "020102122011", "020110211202", "021121000221", "022212001110"
)

#' The prime of which a number is a power, or `NULL`
#' @param q A count.
#' @noRd
prime_base <- function(q) {
  if (q < 2) {
    return(NULL)
  }
  p <- which(q %% seq_len(q) == 0)[[2]]
  if (p^round(log(q, p)) == q) p
}

#' Add elements of a field, written as numbers whose digits are a polynomial's coefficients
#' @param a,b Numeric vectors or matrices.
#' @param q A prime power, the field's size.
#' @param times A whole number that multiplies `b`.
#' @noRd
field_sum <- function(a, b, q, times = 1) {
  p <- prime_base(q)
  total <- 0
  for (place in p^(seq_len(round(log(q, p))) - 1)) {
    total <- total + (a %/% place + times * (b %/% place)) %% p * place
  }
  total
}

#' The successive powers of a generator of a field's nonzero elements
#' @inheritParams field_sum
#' @noRd
field_powers <- function(q) {
  p <- prime_base(q)
  # Multiplying by x shifts the digits, and the one that overflows is worth some polynomial.
  for (overflow in seq_len(q - 1)) {
    multiples <- field_sum(0, overflow, q, seq_len(p) - 1)
    powers <- rep(1, q - 1)
    for (i in seq_len(q - 2)) {
      shifted <- powers[[i]] * p
      powers[[i + 1]] <- field_sum(shifted %% q, multiples[[shifted %/% q + 1]], q)
      if (powers[[i + 1]] == 1) break
    }
    if (!anyDuplicated(powers) && all(powers > 0)) {
      return(powers)
    }
  }
}

#' A conference matrix: zero on its diagonal, otherwise 1 or -1, and orthogonal. `NULL` if unknown.
#' @param n A count, its order.
#' @noRd
conference_matrix <- function(n) {
  q <- n - 1
  if (n %% 2 == 0 && !is.null(prime_base(q))) {
    character <- replace(numeric(q), field_powers(q) + 1, c(1, -1))
    core <- matrix(character[outer(seq_len(q) - 1, seq_len(q) - 1, field_sum, q, -1) + 1], q)
    return(rbind(c(0, rep(1, q)), cbind(if (q %% 4 == 1) 1 else -1, core)))
  }
  # A skew one doubles.
  half <- if (n %% 8 == 0) conference_matrix(n / 2)
  if (!is.null(half)) {
    rbind(cbind(half, half + diag(n / 2)), cbind(half - diag(n / 2), -half))
  }
}

#' A Hadamard matrix by Sylvester's or Paley's constructions, or `NULL`
#' @inheritParams conference_matrix
#' @noRd
hadamard_matrix <- function(n) {
  pair <- rbind(c(1, 1), c(1, -1))
  if (n <= 2 || n %% 4 != 0) {
    return(if (n <= 2) pair[seq_len(n), seq_len(n), drop = FALSE])
  }
  skew <- if (!identical(prime_base(n), 2L)) conference_matrix(n)
  if (!is.null(skew)) {
    return(skew + diag(n))
  }
  symmetric <- if (n %% 8 == 4) conference_matrix(n / 2)
  if (!is.null(symmetric)) {
    return(symmetric %x% pair + diag(n / 2) %x% rbind(c(1, -1), c(-1, -1)))
  }
  half <- hadamard_matrix(n / 2)
  if (!is.null(half)) pair %x% half
}

#' Each entry of one matrix plus the whole of another, in a field
#' @param a,b Matrices.
#' @inheritParams field_sum
#' @noRd
kronecker_sum <- function(a, b, q) field_sum(a %x% (0 * b + 1), (0 * a + 1) %x% b, q)

#' A matrix in which any two columns' difference takes every value of a field equally often
#' @param rows A count.
#' @inheritParams field_sum
#' @noRd
difference_scheme <- function(rows, q) {
  signs <- if (q == 2) hadamard_matrix(rows)
  if (!is.null(signs)) {
    return((1 - signs) / 2)
  }
  if (rows %% q != 0) {
    return(matrix(0, rows, 1))
  }
  if (identical(prime_base(rows), prime_base(q))) {
    powers <- field_powers(rows)
    exponents <- outer(seq_along(powers), seq_along(powers), "+") %% (rows - 1)
    return(rbind(0, cbind(0, matrix(powers[exponents + 1], rows - 1))) %% q)
  }
  if (all(c(rows, q) == c(12, 3))) {
    return(matrix(as.numeric(unlist(strsplit(scheme_12_by_3, ""))), 12))
  }
  if (rows == 2 * q && prime_base(q) == q) {
    return(quadratic_scheme(q))
  }
  kronecker_sum(difference_scheme(q, q), difference_scheme(rows / q, q), q)
}

#' The difference scheme of order 2p, which gives Addelman and Kempthorne's arrays such as L18
#'
#' Across its two halves, a difference is a square in the upper rows and a nonsquare in the lower.
#' @param p An odd prime.
#' @noRd
quadratic_scheme <- function(p) {
  x <- seq_len(p) - 1
  nonsquare <- setdiff(x, x^2 %% p)[[1]]
  over <- function(a, b) x[(b * x - a) %% p == 0]
  xy <- outer(x, x)
  y2 <- outer(x^0, x^2)
  left <- xy + over(nonsquare - 1, 4 * nonsquare) * y2
  right <- nonsquare * (xy + x^2) + over(nonsquare - 1, 4) * y2
  rbind(cbind(xy, xy + x^2), cbind(left, right)) %% p
}

#' An array in which every two columns show all pairs of levels equally often, or `NULL`
#'
#' A difference scheme, added to each element of its field, gives columns that are orthogonal to the
#' scheme's row number, and any smaller array can stand for that. This yields the arrays of Rao and
#' Hamming, the foldovers and the usual mixed ones.
#' @param k A count of runs.
#' @param levels An integer vector: how many levels each of the columns that are needed has.
#' @return A matrix with at least those columns.
#' @noRd
orthogonal_array <- function(k, levels) {
  pairs <- outer(levels, levels)
  if (any(k %% c(levels, pairs[upper.tri(pairs)]) != 0, sum(levels - 1) >= k)) {
    return(NULL)
  }
  two_level <- all(levels == 2)
  # Without a foldover, a Hadamard matrix offers the most columns.
  fields <- if (!two_level || k %% 8 != 4) sort(unique(levels), decreasing = TRUE)
  for (q in Filter(function(q) !is.null(prime_base(q)), fields)) {
    array <- developed_array(k, levels, q)
    if (!is.null(array)) {
      return(array)
    }
  }
  array <- if (two_level) hadamard_columns(k)
  if (is.null(array) && length(levels) == 1) cbind(rep_len(seq_len(levels) - 1, k)) else array
}

#' An orthogonal array from a difference scheme and a smaller array, or `NULL`
#' @inheritParams orthogonal_array
#' @inheritParams field_sum
#' @noRd
developed_array <- function(k, levels, q) {
  own <- kronecker_sum(difference_scheme(k / q, q), cbind(seq_len(q) - 1), q)
  needed <- sum(levels == q)
  # A spare column of four levels is three of two.
  if (all(q == 4, ncol(own) > needed, any(levels == 2))) {
    spare <- own[, -seq_len(needed), drop = FALSE]
    own <- cbind(own[, seq_len(needed)], spare %% 2, spare %/% 2, (spare + spare %/% 2) %% 2)
  }
  left <- levels
  for (count in apply(own, 2, max) + 1) left <- left[seq_along(left) != match(count, left, 0)]
  # Further columns widen the choice even when none is needed.
  rest <- orthogonal_array(k / q, if (length(left) > 0) left else q)
  if (!is.null(rest) || length(left) == 0) {
    cbind(own, rest[rep(seq_len(k / q), each = q), , drop = FALSE])
  }
}

#' The two-level columns of a Hadamard matrix, or `NULL`
#' @inheritParams conference_matrix
#' @noRd
hadamard_columns <- function(n) {
  signs <- hadamard_matrix(n)
  if (!is.null(signs)) (1 - signs[, 1] * signs[, -1, drop = FALSE]) / 2
}

#' The orthogonal array for some factors whose main effects are least aliased, or `NULL`
#' @inheritParams orthogonal_array
#' @return An integer matrix with a column for each factor, whose levels count from one.
#' @noRd
best_array <- function(k, levels) {
  array <- orthogonal_array(k, levels)
  if (is.null(array)) {
    return(NULL)
  }
  storage.mode(array) <- "integer"
  array[, call_core(core_least_aberration, array, as.integer(levels)), drop = FALSE] + 1L
}
