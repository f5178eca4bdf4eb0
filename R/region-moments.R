# The mean of f(x) f(x)' over a region, which the I criterion needs.

# Terms that are no polynomial may bend or jump anywhere, so their range is cut into this many equal
# pieces, each with this many of Gauss's nodes.
moment_pieces <- c(pieces = 100, nodes = 4)
# The most points of an exact rule, and the number of quasi-random ones.
moment_points <- c(exact = 30000, sampled = 16384)

#' The moment matrix of a model over a region
#' @inheritParams mixture_text
#' @param encoding An encoding.
#' @param space An optional list from `region_space()`, for that encoding.
#' @return A matrix, with a flag `exact`.
#' @noRd
region_moments <- function(region, encoding, space = NULL) {
  # A large box is quicker factor by factor.
  boxed <- !is_constrained(region) && is_separable(encoding, names(region$factors))
  rule <- exact_rule(region, encoding, if (boxed) 250 else moment_points[["exact"]])
  moments <- if (is.null(rule) && boxed) box_moments(region, encoding, space)
  if (!is.null(moments)) {
    return(structure(moments, exact = TRUE))
  }
  points <- rule$points %||% region_sample(region, moment_points[["sampled"]])
  weights <- rule$weights %||% rep(1 / nrow(points), nrow(points))
  # In pieces, so that a wide model's rows never exist all at once.
  size <- ceiling(2e6 / length(encoding$columns))
  pieces <- lapply(seq(1, nrow(points), size), function(first) {
    at <- first:min(first + size - 1, nrow(points))
    crossprod(sqrt(weights[at]) * encode_rows(encoding, take_rows(points, at), "x"))
  })
  structure(unname(Reduce(`+`, pieces)), exact = !is.null(rule))
}

#' A matrix whose cross product is a moment matrix
#' @param moments A positive semidefinite matrix.
#' @noRd
moment_root <- function(moments) {
  sizes <- sqrt(pmax(diag(moments), .Machine$double.xmin))
  root <- suppressWarnings(chol(moments / tcrossprod(sizes), pivot = TRUE))
  root <- root[seq_len(attr(root, "rank")), order(attr(root, "pivot")), drop = FALSE]
  root * rep(sizes, each = nrow(root))
}

#' Nodes and weights for the mean over one factor
#' @param factor One of a region's factors.
#' @param degree A number, the model's degree in a continuous one, or `Inf`.
#' @noRd
factor_rule <- function(factor, degree) {
  values <- factor$values
  if (factor$kind != "continuous") {
    return(list(nodes = values, weights = rep(1 / length(values), length(values))))
  }
  count <- moment_pieces[["pieces"]]
  # Terms such as log(dose) bend most at the low end, where the pieces keep halving.
  cuts <- if (is.finite(degree)) 0:1 else c(0, 2^(-24:-1), seq_len(count)) / count
  rule <- gauss_rule(if (is.finite(degree)) degree + 1 else moment_pieces[["nodes"]])
  shares <- outer(rule$nodes, diff(cuts)) + rep(cuts[-length(cuts)], each = length(rule$nodes))
  list(
    nodes = values[[1]] + diff(values) * as.vector(shares),
    weights = as.vector(outer(rule$weights, diff(cuts)))
  )
}

#' Gauss's rule on 0..1 for the density in proportion to (1 - x)^power (Golub and Welsch, 1969)
#' @param count A count of nodes.
#' @param power A whole number.
#' @noRd
gauss_rule <- function(count, power = 0) {
  i <- seq_len(count - 1)
  s <- 2 * i + power
  jacobi <- diag(c(-power / (power + 2), -power^2 / (s * (s + 2))), count)
  jacobi[cbind(i + 1, i)] <- 2 * i * (i + power) / (s * sqrt(s^2 - 1))
  spectrum <- eigen(jacobi, symmetric = TRUE)
  list(nodes = (spectrum$values + 1) / 2, weights = spectrum$vectors[1, ]^2)
}

#' The moments of a separable model on a box, as products of means over single factors
#' @inheritParams region_moments
#' @return A matrix, or `NULL` if the model is not separable.
#' @noRd
box_moments <- function(region, encoding, space) {
  if (is.null(space)) {
    points <- level_points(region, spread_levels(region, 3000))
    space <- list(points = points, built = list(matrix = encode_rows(encoding, points, "x")))
  }
  degrees <- factor_degrees(region, encoding)
  alike <- Map(list, factor_field(region, "values"), degrees)
  first <- which(!duplicated(alike))
  rules <- Map(factor_rule, region$factors[first], degrees[first])
  rules <- stats::setNames(rules[vctrs::vec_match(alike, alike[first])], names(alike))
  model <- tabulate_model(space, lapply(rules, `[[`, "nodes"), encoding)
  if (is.null(model)) {
    return(NULL)
  }
  moments <- tcrossprod(model$scale)
  for (f in seq_along(rules)) {
    table <- cbind(1, model$tables[[f]])
    at <- model$function_of[, f] + 1
    moments <- moments * crossprod(table, rules[[f]]$weights * table)[at, at]
  }
  moments
}

#' A model's degree in each continuous factor: `Inf` if it is no polynomial, and 0 for other factors
#' @inheritParams region_moments
#' @noRd
factor_degrees <- function(region, encoding) {
  continuous <- factors_of_kind(region, "continuous")
  powers <- factor_powers(encoding, continuous)
  degrees <- rlang::rep_named(names(region$factors), 0)
  degrees[continuous] <- if (is.null(powers)) Inf else apply(powers, 2, max)
  replace(degrees, !names(degrees) %in% encoding$variables, 0)
}

#' Points and weights that average a model's products exactly, or `NULL`
#'
#' There are such for a box or a simplex, crossed with any finite set that conditions leave.
#' @inheritParams region_moments
#' @param most A count of points.
#' @noRd
exact_rule <- function(region, encoding, most) {
  names <- names(region$factors)
  continuous <- names %in% factors_of_kind(region, "continuous")
  conditioned <- seq_along(names) %in% unlist(lapply(region$where, factors_in, names))
  used <- names %in% c(encoding$variables, region$mixture) | conditioned
  if (any(conditioned & continuous) || 2^sum(used) > most) {
    return(NULL)
  }
  rules <- Map(factor_rule, region$factors, factor_degrees(region, encoding))
  rules[!used] <- lapply(rules[!used], function(rule) list(nodes = rule$nodes[1], weights = 1))
  if (!is.null(region$mixture)) {
    shares <- simplex_rules(region, encoding)
    if (is.null(shares)) {
      return(NULL)
    }
    rules[region$mixture] <- shares
  }
  sizes <- lengths(lapply(rules, `[[`, "nodes"))
  if (prod(sizes) > most) {
    return(NULL)
  }
  at <- asplit(level_grid(lapply(sizes, seq_len)), 2)
  points <- Map(function(rule, i) rule$nodes[as.vector(i)], rules, at)
  weights <- Reduce(`*`, Map(function(rule, i) rule$weights[as.vector(i)], rules, at))
  points <- new_frame(shares_to_blends(region, points))
  inside <- which(meets_conditions(region$where, points))
  list(points = take_rows(points, inside), weights = weights[inside] / sum(weights[inside]))
}

#' For each component, a rule for the share that it takes of what the earlier ones leave
#' @inheritParams region_moments
#' @return A list of rules. `NULL` if an upper bound cuts the simplex or the model is no polynomial.
#' @noRd
simplex_rules <- function(region, encoding) {
  bounds <- mixture_bounds(region)
  powers <- factor_powers(encoding, region$mixture)
  spare <- region$total - sum(bounds[1, ])
  if (is.null(powers) || any(bounds[2, ] - bounds[1, ] < spare * (1 - 1e-9))) {
    return(NULL)
  }
  q <- ncol(bounds)
  rules <- lapply(q - seq_len(q - 1) - 1, gauss_rule, count = max(rowSums(powers)) + 1)
  c(rules, list(list(nodes = 1, weights = 1)))
}
