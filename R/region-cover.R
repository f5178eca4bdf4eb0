# A cover of a region: finitely many points at which the square of any combination of the model's
# columns shows its maximum over the whole region.
#
# A factor in which the model is linear needs only its ends. The other continuous ones are "free":
# for each combination of the rest, the square is a polynomial in them, which its values at a grid
# of nodes determine.

# The most free factors, the highest degree in one, and the most nodes and model cells of a cover.
cover_limits <- c(free = 4, degree = 20, nodes = 2^17, cells = 6e6, alternatives = 16)
# The work of one maximization, in about nanoseconds: while the table grows, and for a last proof.
subdivision_work <- c(early = 1.5e7, last = 1.5e8)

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
  tied <- c(names[unlist(lapply(region$where, factors_in, names))], region$mixture)
  counted <- counted_columns(spec, names)
  plain <- is_plain_spec(spec)
  used <- if (plain) c(space$encoding$variables, tied, counted) else names
  continuous <- intersect(factors_of_kind(region, "continuous"), used)
  values <- factor_field(region, "values")
  values[setdiff(names, used)] <- lapply(values[setdiff(names, used)], `[`, 1)
  powers <- if (plain && is.null(spec$coefficients)) factor_powers(space$encoding, continuous)
  most <- min(cover_limits[["nodes"]], cover_limits[["cells"]] / length(space$encoding$columns))
  cover <- if (!is.null(powers)) {
    free <- colSums(powers > 1) > 0 | continuous %in% tied
    polynomial_cover(region, values, powers[, free, drop = FALSE], most)
  }
  if (is.null(cover) && all(vapply(region$factors[continuous], has_every_setting, NA))) {
    values[continuous] <- factor_field(region, "settings")[continuous]
    cover <- finite_cover(region, values, most)
  }
  cover
}

#' Are a factor's settings all that there is? Only with the user's own step, and none skipped.
#' @param factor One of a region's continuous factors.
#' @noRd
has_every_setting <- function(factor) factor$given && all(diff(factor$settings) < 1.5 * factor$step)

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
    if (is_constrained(region)) nodes <- take_rows(nodes, which(region_contains(region, nodes)))
    list(nodes = nodes, free = character(), exact = TRUE)
  }
}

#' A cover with any free factors. The widest component of a mixture is what the others leave.
#' @inheritParams finite_cover
#' @param powers A matrix from `factor_powers()`, for the free factors.
#' @noRd
polynomial_cover <- function(region, values, powers, most) {
  inputs <- colnames(powers)
  if (length(inputs) == 0) {
    return(finite_cover(region, values, most))
  }
  conditions <- lapply(region$where, function(condition) {
    code <- normal_condition(condition[[2]])
    polynomial_alternatives(code, inputs, environment(condition), names(values))
  })
  requirements <- unlist(unlist(conditions, recursive = FALSE), recursive = FALSE)
  degrees <- do.call(rbind, c(list(2 * powers, 1), lapply(requirements, `[[`, "degree")))
  ranges <- values[inputs]
  last <- NULL
  if (!is.null(region$mixture)) {
    bounds <- mixture_bounds(region)
    ranges[region$mixture] <- split(bounds, col(bounds))
    last <- region$mixture[[which.max(bounds[2, ] - bounds[1, ])]]
    degrees[, region$mixture] <- degrees[, region$mixture] + degrees[, last]
  }
  free <- setdiff(inputs, last)
  degrees <- as.integer(apply(degrees[, free, drop = FALSE], 2, max))
  sizes <- c(length(free), max(degrees), prod(lengths(conditions)))
  if (any(sizes > cover_limits[c("free", "degree", "alternatives")])) {
    return(NULL)
  }
  axis <- function(ends, degree) ends[[1]] + diff(ends) * bernstein_nodes(degree)
  others <- values[setdiff(names(values), inputs)]
  nodes <- value_grid(c(Map(axis, ranges[free], degrees), others), most)
  if (is.null(nodes)) {
    return(NULL)
  }
  cover <- list(
    free = free, degrees = degrees, ranges = ranges[free], last = last, region = region,
    exact = !any(vapply(requirements, function(each) is.null(each$code), NA))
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
    return(Reduce(if (name == "|") c else multiply_monomials, parts))
  }
  # The other factors are not constants, even if the caller has constants of their names.
  scope <- list2env(rlang::rep_named(enc2native(names), list(NA)), parent = env)
  difference <- if (name %in% c("<", "<=", "==")) call("-", code[[2]], code[[3]])
  encoding <- list(terms = rlang::new_formula(NULL, 1, scope))
  degree <- degree_in(difference, enc2native(inputs), encoding)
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
    excess <- c(-1, 1)[[side]] * (nodes[[cover$last]] - ranges[[cover$last]][[side]])
    bernstein_coefficients(excess, cover$degrees)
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
      own <- lapply(constraints, function(all) all[, combination])
      # One that is not finite here is ignored.
      own <- Filter(function(each) all(is.finite(each)), own)
      scaled <- lapply(own, function(each) each / max(abs(each), 1e-300))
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
#' @param stage A string, one of the names of `subdivision_work`.
#' @return A list: `bound`; the value `attained`; and `points`, where it peaks above `floor`.
#' @noRd
maximize_on_cover <- function(cover, values, floor, tolerance, control, stage = "last") {
  degrees <- cover$degrees
  coefficients <- bernstein_coefficients(values, degrees)
  patches <- lapply(cover$patches, function(patch) {
    cbind(coefficients[, patch$combination], patch$constraints)
  })
  found <- call_core(
    core_maximize_polynomials, patches, degrees, floor, tolerance, subdivision_work[[stage]],
    control = control
  )
  # Interpolation's round-off grows as two to the degree.
  found$bound <- found$bound + 1e-15 * 2^max(degrees) * sum(degrees) * max(abs(values))
  combination <- vapply(cover$patches[found$patches], `[[`, 0L, "combination")
  points <- take_rows(cover$nodes, combination * nrow(coefficients))
  for (j in seq_along(cover$free)) {
    ends <- cover$ranges[[j]]
    points[[cover$free[[j]]]] <- ends[[1]] + diff(ends) * found$points[, j]
  }
  found$points <- with_last_component(cover, points)
  found
}
