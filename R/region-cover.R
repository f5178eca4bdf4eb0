# A cover of a region: finitely many points at which the square of any combination of the model's
# columns shows its maximum over the whole region.
#
# A factor in which the model is linear needs only its ends. The other continuous ones are "free":
# for each combination of the rest, the square is a polynomial in them, which its values at a grid of
# nodes determine.

# The most free factors, the highest degree in one, and the most nodes and model cells of a cover.
cover_limits <- c(free = 4, degree = 20, nodes = 2^17, cells = 6e6, alternatives = 16)
# The most Bernstein coefficients that one maximization computes: about a twentieth of a second.
subdivision_work <- 6e7

#' Cover a region
#' @inheritParams region_problem
#' @param spec A list of arguments, of which the quotas and the family matter.
#' @return `NULL` if that is too large or not possible. Otherwise a list: `nodes`, a data frame; the
#'   names of the `free` factors; `exact`, false if a condition had to be ignored; and with free
#'   factors their `degrees` and the `patches`, each a combination and its constraints.
#' @noRd
region_cover <- function(space, spec) {
  region <- space$region
  names <- names(region$factors)
  conditioned <- names[unlist(lapply(region$where, factors_in, names))]
  counted <- unlist(lapply(check_quotas(spec$quotas), quota_variables, names))
  used <- if (is_plain_spec(spec)) c(space$encoding$variables, conditioned, counted, region$mixture) else names
  continuous <- intersect(factors_of_kind(region, "continuous"), used)
  values <- factor_field(region, "values")
  values[setdiff(names, used)] <- lapply(values[setdiff(names, used)], `[`, 1)
  linear <- is.null(spec$coefficients) && is_plain_spec(spec)
  powers <- if (linear || length(continuous) == 0) factor_powers(space$encoding, continuous)
  most <- min(cover_limits[["nodes"]], cover_limits[["cells"]] / length(space$encoding$columns))
  cover <- NULL
  if (!is.null(powers)) {
    free <- continuous[colSums(powers > 1) > 0 | continuous %in% c(conditioned, region$mixture)]
    cover <- if (length(free) == 0) finite_cover(region, values, most) else polynomial_cover(region, values, powers[, free, drop = FALSE], most)
  }
  # With steps of the user's own, the settings are all that there is.
  if (is.null(cover) && all(unlist(factor_field(region, "given")[continuous]))) {
    values[continuous] <- factor_field(region, "settings")[continuous]
    cover <- finite_cover(region, values, most)
  }
  cover
}

#' Every combination of some values, or `NULL` if they are too many
#' @param values A named list of vectors.
#' @inheritParams all_levels
#' @noRd
value_grid <- function(values, most) {
  if (prod(lengths(values)) <= most) {
    levels <- level_grid(lapply(lengths(values), seq_len))
    new_frame(Map(function(own, j) own[levels[, j]], values, seq_along(values)), nrow(levels))
  }
}

#' A cover without free factors
#' @inheritParams value_grid
#' @inheritParams mixture_text
#' @noRd
finite_cover <- function(region, values, most) {
  nodes <- value_grid(values, most)
  if (!is.null(nodes)) {
    list(nodes = take_rows(nodes, which(region_contains(region, nodes))), free = character(), exact = TRUE)
  }
}

#' A cover with free factors. The widest component of a mixture is what the others leave.
#' @inheritParams finite_cover
#' @param powers A matrix from `factor_powers()`, for the free factors.
#' @noRd
polynomial_cover <- function(region, values, powers, most) {
  inputs <- colnames(powers)
  conditions <- lapply(region$where, function(condition) {
    polynomial_alternatives(normal_condition(condition[[2]]), inputs, environment(condition), names(values))
  })
  sides <- unlist(conditions, recursive = FALSE)
  degrees <- do.call(rbind, c(list(2 * powers, rep(1, length(inputs))), lapply(unlist(sides, FALSE), `[[`, "degree")))
  ranges <- values[inputs]
  last <- NULL
  if (!is.null(region$mixture)) {
    bounds <- mixture_bounds(region)
    ranges[region$mixture] <- split(bounds, col(bounds))
    last <- region$mixture[[which.max(bounds[2, ] - bounds[1, ])]]
    degrees[, region$mixture] <- degrees[, region$mixture] + degrees[, last]
  }
  free <- setdiff(inputs, last)
  degrees <- apply(degrees[, free, drop = FALSE], 2, max)
  axes <- Map(function(ends, degree) ends[[1]] + diff(ends) * bernstein_nodes(degree), ranges[free], degrees)
  others <- values[setdiff(names(values), inputs)]
  nodes <- if (length(free) <= cover_limits[["free"]] && max(degrees) <= cover_limits[["degree"]]) {
    value_grid(c(axes, others), most)
  }
  if (is.null(nodes) || prod(lengths(conditions)) > cover_limits[["alternatives"]]) {
    return(NULL)
  }
  cover <- list(
    free = free, degrees = as.integer(degrees), ranges = ranges[free], last = last, region = region,
    exact = !any(vapply(unlist(sides, FALSE), function(atom) is.null(atom$code), NA))
  )
  cover$nodes <- with_last_component(cover, nodes)
  cover$patches <- cover_patches(cover, conditions, ranges)
  cover
}

#' Complete some points by the component that the others leave, and put the factors in order
#' @inheritParams covered_bound
#' @param points A data frame.
#' @noRd
with_last_component <- function(cover, points) {
  region <- cover$region
  if (!is.null(cover$last)) {
    points[[cover$last]] <- region$total - Reduce(`+`, points[setdiff(region$mixture, cover$last)])
  }
  points[names(region$factors)]
}

#' A condition as alternatives, each a list of requirements that hold together
#' @param code A condition from `normal_condition()`.
#' @param inputs A character vector, the free factors.
#' @param env The condition's environment.
#' @param names A character vector of all factors.
#' @return A list of lists of requirements. Each has `code` and `env`. One with a `degree` in the
#'   inputs is a polynomial that must be at most zero, and one without uses no input. One without
#'   `code` stands for a condition of any other kind, and ignoring that only enlarges the region.
#' @noRd
polynomial_alternatives <- function(code, inputs, env, names) {
  name <- head_name(code)
  if (length(factors_in(code, inputs)) == 0) {
    return(list(list(list(code = code, env = env))))
  }
  if (name %in% c("&", "|")) {
    parts <- lapply(as.list(code)[-1], polynomial_alternatives, inputs, env, names)
    return(if (name == "|") c(parts[[1]], parts[[2]]) else multiply_monomials(parts[[1]], parts[[2]]))
  }
  # The other factors are not constants, even if the caller has constants of their names.
  scope <- list2env(rlang::rep_named(enc2native(names), list(NA)), parent = env)
  difference <- if (name %in% c("<", "<=", "==")) call("-", code[[2]], code[[3]])
  degree <- degree_in(difference, enc2native(inputs), list(terms = rlang::new_formula(NULL, 1, scope)))
  if (is.null(difference) || anyNA(degree) || !is_row_wise(difference, names, env)) {
    return(list(list(list(env = env))))
  }
  signed <- c(list(difference), if (name == "==") list(call("-", difference)))
  list(lapply(signed, function(code) list(code = code, env = env, degree = degree)))
}

#' For each combination of the other factors and each alternative, the constraints on the free ones
#' @inheritParams covered_bound
#' @param conditions A list from `polynomial_alternatives()` for each condition.
#' @param ranges A named list of the free factors' ranges, and the last component's.
#' @return A list of lists: `combination`, a number, and `constraints`, a matrix or `NULL`.
#' @noRd
cover_patches <- function(cover, conditions, ranges) {
  nodes <- cover$nodes
  size <- prod(cover$degrees + 1)
  bounds <- lapply(if (!is.null(cover$last)) 1:2, function(side) {
    bernstein_coefficients(c(-1, 1)[[side]] * (nodes[[cover$last]] - ranges[[cover$last]][[side]]), cover$degrees)
  })
  patches <- lapply(Reduce(multiply_monomials, conditions, list(list())), function(requirements) {
    open <- rep(TRUE, nrow(nodes) / size)
    constraints <- bounds
    for (each in Filter(function(each) !is.null(each$code), requirements)) {
      values <- condition_values(each$code, nodes, each$env)
      if (is.null(each$degree)) {
        open <- open & values[seq(1, nrow(nodes), size)] %in% TRUE
      } else {
        constraints <- c(constraints, list(bernstein_coefficients(values, cover$degrees)))
      }
    }
    lapply(which(open), function(combination) {
      scaled <- lapply(constraints, function(all) all[, combination] / max(abs(all[, combination]), 1e-300))
      # A comparison with a missing value is not true.
      scaled <- lapply(scaled, function(own) if (all(is.finite(own))) own else rep(if (anyNA(own)) -1 else 1, size))
      list(combination = combination, constraints = do.call(cbind, scaled))
    })
  })
  unlist(patches, recursive = FALSE)
}

#' Chebyshev's extreme points on 0..1, at which interpolation is stable
#' @param degree A count.
#' @noRd
bernstein_nodes <- function(degree) (1 - cospi(0:degree / degree)) / 2

#' The Bernstein coefficients of polynomials, from their values at the nodes
#' @param values A numeric vector: the first variable varies fastest, and the polynomial slowest.
#' @param degrees An integer vector.
#' @return A matrix with one polynomial in each column.
#' @noRd
bernstein_coefficients <- function(values, degrees) {
  count <- length(values) / prod(degrees + 1)
  # Each pass transforms the fastest variable, and makes it the slowest.
  for (degree in degrees) {
    basis <- outer(bernstein_nodes(degree), 0:degree, function(at, i) stats::dbinom(i, degree, at))
    values <- crossprod(matrix(values, degree + 1), t(solve(basis)))
  }
  t(matrix(values, count))
}

#' Bound a polynomial on a cover
#' @inheritParams covered_bound
#' @param values A numeric vector, its values at the nodes.
#' @param floor A number below which the bound need not be sharp.
#' @param tolerance A number, the bound's relative accuracy.
#' @return A list: `bound`; the value `attained`; and `points`, where it peaks above `floor`.
#' @noRd
maximize_on_cover <- function(cover, values, floor, tolerance, control) {
  coefficients <- bernstein_coefficients(values, cover$degrees)
  patches <- lapply(cover$patches, function(patch) cbind(coefficients[, patch$combination], patch$constraints))
  found <- call_core(core_maximize_polynomials, patches, cover$degrees, floor, tolerance, subdivision_work, control = control)
  # Interpolation's round-off grows as two to the degree.
  found$bound <- found$bound + 1e-15 * 2^max(cover$degrees) * sum(cover$degrees) * max(abs(values))
  combination <- vapply(cover$patches[found$patches], `[[`, 0L, "combination")
  points <- take_rows(cover$nodes, combination * nrow(coefficients))
  points[cover$free] <- Map(function(ends, j) ends[[1]] + diff(ends) * found$points[, j], cover$ranges, seq_along(cover$free))
  found$points <- with_last_component(cover, points)
  found
}
