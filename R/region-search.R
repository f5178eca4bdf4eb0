# Coordinate exchange: from a design problem to what the core's search reads, and back.

# The core works in the model's own columns. If one keeps less than this share of its length beside
# the others, too few digits are left, and the search on tables, which whitens them, takes over.
least_independence <- 3e-5
# A family's working weight is interpolated between this many values of the linear predictor.
weight_grid <- 8192

#' What the core's coordinate exchange reads
#' @inheritParams region_score
#' @return A list, or `NULL` if the core cannot evaluate the model or the conditions. Its flag
#'   `own_criterion` is false if it can only search for D, as a start for another criterion.
#' @noRd
coordinate_search <- function(space, problem) {
  region <- space$region
  spec <- problem$spec
  kept <- problem$basis$kept
  information <- crossprod(problem$matrix)[kept, kept, drop = FALSE] / nrow(problem$matrix)
  fixed <- crossprod(problem$background[, kept, drop = FALSE])
  conditions <- compile_conditions(region)
  suitable <- c(
    is_plain_spec(spec[names(spec) != "keep"]), is.null(space$encoding$offsets),
    is.null(space$encoding$nonlinear), lengths(conditions) > 0,
    is_well_conditioned(information + fixed)
  )
  model <- if (all(suitable)) space_model(space, space$encoding, space$built$matrix)
  if (is.null(model)) {
    return(NULL)
  }
  if (length(problem$basis$aliased) > 0) model <- tabulated_columns(model, kept)
  targets <- search_targets(problem)
  strata <- problem$blocks$strata
  precision <- rep(1 / pmax(problem$blocks$variance_ratio, 1e-12), lengths(strata))
  # A family's weight moves the best runs inward.
  coarse <- coarse_levels(region, space$encoding, model, 2 + 3 * !is.null(spec$coefficients))
  list(
    lattice = core_lattice(region, conditions, coarse),
    model = model, potential = NULL, weight = working_weight(space, spec, kept),
    fixed = with_diagonal(fixed, precision), fixed_cross = NULL, targets = targets,
    typical = with_diagonal(information, unlist(strata) / problem$k),
    parameters = length(parameter_columns(problem)), ceiling = Inf,
    quotas = level_quotas(space, spec), strata = level_strata(region, problem),
    copies = rep(1, problem$k), locked = locked_levels(space, problem),
    scope = repeat_scope(problem), pool = space$levels, mirrors = list(),
    own_criterion = spec$criterion == "D" || !is.null(targets)
  )
}

#' Does each column keep enough digits beside the ones before it?
#' @param information A positive semidefinite matrix.
#' @noRd
is_well_conditioned <- function(information) {
  sizes <- sqrt(diag(information))
  if (!all(sizes > 1e-100 & sizes < 1e100)) {
    return(FALSE)
  }
  root <- suppressWarnings(chol(information / tcrossprod(sizes), TRUE, tol = least_independence^2))
  attr(root, "rank") == ncol(root)
}

#' A model's functions at every setting. A table that is no grid is one factor with a level per row.
#' @inheritParams tabulate_model
#' @noRd
space_model <- function(space, encoding, rows) {
  if (!isTRUE(space$by_row)) {
    return(tabulate_model(space, factor_field(space$region, "settings"), encoding, rows))
  }
  list(tables = list(rows), function_of = cbind(seq_len(ncol(rows))), scale = rep(1, ncol(rows)))
}

#' A square matrix, with more entries along its diagonal
#' @param square A matrix.
#' @param values A numeric vector.
#' @noRd
with_diagonal <- function(square, values) {
  own <- seq_len(ncol(square))
  out <- diag(c(0 * own, values), length(own) + length(values))
  out[own, own] <- square
  out
}

#' The matrix W of a criterion tr(W M^-1), or `NULL` for another kind
#'
#' Targets that leave a direction free can have a singular optimum, which coordinates cannot reach.
#' @inheritParams check_runs_suffice
#' @noRd
search_targets <- function(problem) {
  if (!problem$criterion %in% c("A", "C", "V", "I")) {
    return(NULL)
  }
  targets <- problem$targets
  if (!is.null(problem$spec$target) && rank_of(targets) < length(problem$basis$kept)) {
    return(NULL)
  }
  sizes <- unlist(problem$blocks$strata)
  # With fixed blocks, a prediction is for the average run's block.
  constant <- drop(targets %*% (problem$blocks$constant %||% numeric(ncol(targets))))
  problem$target_scale *
    crossprod(cbind(targets[, problem$basis$kept, drop = FALSE], constant %o% (sizes / problem$k)))
}

#' For each factor, the few levels at which good designs for a model mostly lie
#' @inheritParams region_moments
#' @param model An optional list from `tabulate_model()`.
#' @param least A count of levels.
#' @noRd
coarse_levels <- function(region, encoding, model = NULL, least = 2) {
  numeric <- factors_of_kind(region, c("continuous", "discrete"))
  powers <- if (!isTRUE(encoding$as_is)) factor_powers(encoding, numeric)
  Map(function(factor, name, j) {
    settings <- factor$settings
    if (factor$kind == "categorical") {
      return(seq_along(settings))
    }
    functions <- if (is.null(model)) length(settings) else ncol(model$tables[[j]])
    count <- if (is.null(powers)) max(functions + 2, 5) else max(powers[, name], 1) + 1
    even_levels(settings, max(count, least))
  }, region$factors, names(region$factors), seq_along(region$factors))
}

#' A family's working weight over more than the range of the linear predictor, or `NULL`
#' @inheritParams region_problem
#' @inheritParams region_space
#' @param kept An integer vector, the columns that the search uses.
#' @noRd
working_weight <- function(space, spec, kept) {
  if (is.null(spec$coefficients)) {
    return(NULL)
  }
  family <- check_family(spec$family)
  rows <- space$built$matrix
  coefficients <- check_coefficients(spec$coefficients, space$encoding$columns)
  predictor <- drop(rows %*% coefficients)
  if (length(kept) < ncol(rows)) coefficients <- qr.coef(qr(rows[, kept, drop = FALSE]), predictor)
  ends <- range(predictor) + c(-1, 1) * max(diff(range(predictor)), 1e-6)
  grid <- seq(ends[[1]], ends[[2]], length.out = weight_grid)
  values <- suppressWarnings(family$mu.eta(grid)^2 / family$variance(family$linkinv(grid)))
  values[!is.finite(values) | values < 1e-200] <- 1e-200
  list(coefficients = unname(coefficients), low = ends[[1]], high = ends[[2]], values = values)
}

#' The quotas as bounds on groups of cells, and each combination of levels' cell
#' @inheritParams working_weight
#' @noRd
level_quotas <- function(space, spec) {
  quotas <- check_quotas(spec$quotas)
  if (length(quotas) == 0) {
    return(NULL)
  }
  used <- 1L
  points <- space$table
  if (!isTRUE(space$by_row)) {
    names <- names(space$region$factors)
    used <- which(names %in% counted_columns(spec, names))
    points <- lookup_points(space$region, used) %||% refuse("The quotas have too many groups.")
  }
  cells <- quota_cells(quotas, points, if (isTRUE(space$by_row)) space$rows)
  # A group that conditions leave empty is exempt, as one without rows is.
  present <- quota_cells(quotas, space$table %||% space$points, space$rows)$cells
  groups <- list()
  bounds <- list(at_least = numeric(), at_most = numeric())
  for (j in seq_along(quotas)) {
    names <- levels(present[[j]])
    groups[[j]] <- length(bounds$at_least) + match(as.character(cells$cells[[j]]), names)
    own <- group_bounds(quotas[[j]], names, tabulate(present[[j]], length(names)))
    bounds <- Map(c, bounds, own[names(bounds)])
  }
  groups <- do.call(cbind, groups)
  list(
    cell = list(factors = used, values = cells$cell - 1),
    groups = lapply(seq_len(nrow(groups)), function(cell) setdiff(groups[cell, ], NA)),
    lower = as.integer(bounds$at_least), upper = as.integer(pmin(bounds$at_most, 1e9))
  )
}

#' Each stratum's units as lists of runs, and the factors that it is the first to hold constant
#' @inheritParams mixture_text
#' @inheritParams check_runs_suffice
#' @noRd
level_strata <- function(region, problem) {
  strata <- problem$blocks$strata
  hard <- hard_by_stratum(problem$blocks$hard_to_change, length(strata))
  lapply(seq_along(strata), function(depth) {
    own <- setdiff(hard[[depth]], unlist(hard[seq_len(depth - 1)]))
    list(
      units = unname(split(seq_len(problem$k), rep(seq_along(strata[[depth]]), strata[[depth]]))),
      factors = match(own, names(region$factors))
    )
  })
}

#' For each run, the set within which it may not repeat, or nothing if runs may repeat
#' @inheritParams check_runs_suffice
#' @noRd
repeat_scope <- function(problem) {
  sizes <- if (isTRUE(problem$blocks$reuse)) problem$blocks$sizes else problem$k
  if (problem$replace) integer() else rep(seq_along(sizes), sizes)
}

#' The levels that kept rows and center points require of each run, and zero elsewhere
#'
#' Center points are spread over blocks. In a split plot they put their whole plot's hard-to-change
#' factors at the center, so they take up as few plots as they can.
#' @inheritParams region_score
#' @noRd
locked_levels <- function(space, problem) {
  locked <- matrix(0L, problem$k, length(space$region$factors))
  kept <- among_used_rows(problem$keep, problem$rows, "keep")
  locked[problem$k + 1 - seq_along(kept), ] <- space$levels[kept, ]
  count <- problem$spec$center_points %||% 0
  if (count == 0) {
    return(locked)
  }
  sizes <- problem$blocks$sizes
  spread <- !is.null(sizes) && length(problem$blocks$plots) == 0
  runs <- if (spread) order(rep(sizes, sizes) - sequence(sizes)) else rev(which(locked[, 1] == 0))
  center <- space$center %||% center_levels(space$region)
  locked[runs[seq_len(count)], ] <- rep(center, each = count)
  for (stratum in level_strata(space$region, problem)) {
    for (unit in stratum$units) {
      held <- locked[unit, stratum$factors, drop = FALSE]
      locked[unit, stratum$factors] <- rep(held[which.max(rowSums(held)), ], each = length(unit))
    }
  }
  locked
}

#' The levels at a region's center, with zero for each category, which the search may choose
#'
#' It is the middle of the ranges, or the centroid if a mixture or a condition excludes that.
#' @inheritParams mixture_text
#' @noRd
center_levels <- function(region) {
  numeric <- factors_of_kind(region, c("continuous", "discrete"))
  if (length(numeric) == 0) refuse_no_center()
  sample <- region_sample(region, 4096, dialled = TRUE)
  middle <- lapply(factor_field(region, "values")[numeric], function(values) mean(range(values)))
  centroid <- lapply(sample[numeric], mean)
  middle[region$mixture] <- centroid[region$mixture]
  for (center in list(middle, centroid)) {
    points <- take_rows(sample, 1:64)
    points[numeric] <- lapply(center, rep, 64)
    levels <- feasible_levels(region, nearest_levels(region, points))
    if (nrow(levels) > 0) break
  }
  if (nrow(levels) == 0) {
    levels <- nearest_levels(region, take_rows(sample, center_row(sample)))
  }
  levels[1, ] * (names(region$factors) %in% numeric)
}

#' The best design that coordinate exchange finds, and among equals the least aliased
#' @inheritParams region_score
#' @param search A list from `coordinate_search()`.
#' @return A list of `levels`, `loss` and `stopped`.
#' @noRd
search_levels <- function(space, problem, search, log_bound, control) {
  # With blocks the loss differs from the value by a constant.
  goal <- if (is.na(log_bound) || !is.null(problem$blocks)) -Inf else log_bound + optimal_gap / 2
  starts <- array_starts(space, problem, search)
  found <- exchange_coordinates(search, starts, goal, problem, control)
  found$levels <- least_aliased(found$designs, space, problem)
  found
}

#' Run the core's search, with as many replicates as were asked for
#' @inheritParams search_levels
#' @param starts A list of integer matrices, the levels of designs to start from.
#' @param goal A number: a loss at which to stop.
#' @return A list: `designs`, the levels of those that tie; `loss`; and `stopped`.
#' @noRd
exchange_coordinates <- function(search, starts, goal, problem, control) {
  run <- function(search, starts) {
    found <- call_core(
      core_coordinate_exchange, search, starts, goal,
      control = control, random = TRUE
    )
    if (length(found$designs) == 0) refuse_inestimable(problem)
    found$designs <- lapply(found$designs, function(levels) {
      levels[rep(seq_len(nrow(levels)), search$copies), , drop = FALSE]
    })
    found$stopped <- if (found$timed_out) "time_limit" else "searched"
    found
  }
  found <- run(search, starts)
  wanted <- problem$spec$replicates %||% 0
  if (wanted == 0) {
    return(found)
  }
  found$designs <- Filter(function(levels) count_repeats(levels) >= wanted, found$designs)
  if (length(found$designs) > 0) found else run(with_copies(search, wanted, problem), list())
}

#' How many runs repeat an earlier one
#' @inheritParams level_points
#' @noRd
count_repeats <- function(levels) nrow(levels) - vctrs::vec_unique_count(levels)

#' A search in which some runs are made more than once, each within its own block
#' @inheritParams search_levels
#' @param wanted A count of runs that repeat another.
#' @noRd
with_copies <- function(search, wanted, problem) {
  locked <- search$locked
  whole <- rowSums(locked == 0) == 0
  wanted <- wanted - count_repeats(locked[whole, , drop = FALSE])
  sizes <- problem$blocks$sizes %||% problem$k
  kind <- combination_numbers(list(block = rep(seq_along(sizes), sizes), locked = locked))
  # Repeats are spread over the blocks, and over the runs of each.
  turn <- stats::ave(kind, kind, FUN = seq_along)
  spare <- which(turn > 1 & !whole)
  free <- rowSums(locked) == 0
  dropped <- spare[order(free[spare], turn[spare])][seq_len(wanted)]
  distinct <- problem$k - wanted - count_repeats(locked[whole, , drop = FALSE])
  if (anyNA(dropped) || distinct < runs_needed(problem)) refuse_replicates(problem)
  left <- setdiff(seq_len(problem$k), dropped)
  copies <- rep(1, problem$k)
  for (run in dropped) {
    twins <- left[kind[left] == kind[[run]]]
    twin <- twins[which.min(copies[twins])]
    copies[[twin]] <- copies[[twin]] + 1
  }
  search$strata <- lapply(search$strata, function(stratum) {
    stratum$units <- lapply(stratum$units, function(unit) which(left %in% unit))
    stratum
  })
  search[c("copies", "locked")] <- list(copies[left], locked[left, , drop = FALSE])
  search
}

#' The error for more replicates than the runs leave room for
#' @inheritParams check_runs_suffice
#' @noRd
refuse_replicates <- function(problem) {
  wanted <- problem$spec$replicates
  refuse(c(
    "{.arg k} is {problem$k}, which leaves too few different runs beside {wanted} replicate{?s}.",
    i = if (problem$k < runs_needed(problem) + wanted) {
      "Use {.code k = {runs_needed(problem) + wanted}} or more, or fewer {.arg replicates}."
    } else {
      "A replicate is in the block of the run that it repeats. Use larger blocks, or fewer."
    }
  ), "detpick_k_too_small")
}
