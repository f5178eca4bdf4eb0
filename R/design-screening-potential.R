# Potential terms: those that are not in the model, but may be active.

# The default potential terms grow as the square of the factors. Past this many, ties stay unbroken.
most_tie_factors <- 40
# The least share of the best D value that a design keeps for less aliasing, and for a definitive
# screening design. The latter's zeros cost a quarter with four factors, and less with more.
least_d_kept <- c(searched = 0.8, definitive = 0.7)

#' A model's formula with the potential terms added
#' @param encoding The model's encoding.
#' @param spec A list with `model` and `potential`, either of which may be `NULL`.
#' @param points A data frame of candidates.
#' @noRd
extended_formula <- function(encoding, spec, points) {
  intercept <- has_intercept(encoding)
  model <- spec$model %||% `environment<-`(if (intercept) ~. else ~ 0 + ., baseenv())
  potential <- spec$potential %||% second_order_terms(encoding, points)
  outside <- as.list(environment(portable_formula(potential, names(points))))
  code <- bquote(.(model[[2]]) + (.(potential[[2]])) + .(as.numeric(intercept)))
  rlang::new_formula(NULL, code, list2env(outside, parent = environment(model) %||% globalenv()))
}

#' All interactions of two of a model's variables, and the squares that it lacks
#' @inheritParams extended_formula
#' @noRd
second_order_terms <- function(encoding, points) {
  counts <- vapply(points[encoding$variables], vctrs::vec_unique_count, 0L)
  varying <- encoding$variables[counts > 1]
  numeric <- encoding$variables[counts > 2 & are_bare_numbers(points[encoding$variables])]
  linear <- Filter(function(name) {
    isTRUE(encoding$as_is) || identical(max(factor_powers(encoding, name), 0), 1)
  }, setdiff(numeric, encoding$mixture))
  add <- function(parts) Reduce(function(a, b) call("+", a, b), parts, 1)
  mains <- call("(", add(rlang::syms(varying)))
  squares <- lapply(rlang::syms(linear), function(name) bquote(I(.(name)^2)))
  rlang::new_formula(NULL, add(c(bquote((.(mains)^2 - .(mains))), squares)), baseenv())
}

#' Encode a model together with its potential terms
#' @inheritParams region_score
#' @param coded A flag.
#' @return As `model_matrix()`, with `own`: a logical vector that marks the model's columns.
#' @noRd
extended_model <- function(space, spec, coded) {
  encoding <- space$encoding
  points <- space$points
  if (!is.null(space$table)) {
    points <- take_rows(space$table, space$rows %||% seq_len(nrow(space$table)))
  }
  alike <- identical(encoding$coding, "coded") == coded & is.null(encoding$origins)
  built <- model_matrix(
    points, extended_formula(encoding, spec, points), "fail", if (coded) "coded" else "default",
    "potential",
    like = if (alike && !isTRUE(encoding$as_is)) encoding
  )
  labels <- function(formula) attr(with_terms(formula)$terms, "term.labels")
  own <- which(labels(built$encoding) %in% labels(read_model(spec$model %||% ~., points)))
  c(built, list(own = built$encoding$assign %in% c(0, own), points = points))
}

#' The sum of squares of some runs' alias matrix, without the intercept's row
#' @param extended A list from `extended_model()`.
#' @inheritParams region_score
#' @param prior A flag: is the problem's prior in the extended model's units?
#' @noRd
aliasing_of <- function(extended, runs, problem, prior = TRUE) {
  strata <- problem$blocks$strata
  groups <- lapply(strata, function(sizes) rep(seq_along(sizes), sizes))
  rows <- encode_rows(extended$encoding, runs, "design")
  rows <- decorrelate(rows, list(groups = groups, ratios = problem$blocks$variance_ratio))
  rows <- rbind(rows, fixed_extended_rows(extended, problem, prior))
  own <- extended$own
  alias <- qr.coef(qr(rows[, own, drop = FALSE]), rows[, !own, drop = FALSE])
  alias[abs(alias) < 1e-10] <- 0
  sum(alias[varies(extended$matrix[, own, drop = FALSE]), ]^2, na.rm = TRUE)
}

#' Which columns of a matrix are not constant
#' @param rows A matrix.
#' @noRd
varies <- function(rows) colSums(rows != rep(rows[1, ], each = nrow(rows))) > 0

#' The extended model's rows for the existing runs and the prior
#' @inheritParams aliasing_of
#' @noRd
fixed_extended_rows <- function(extended, problem, prior = TRUE) {
  spec <- problem$spec
  known <- prior_rows(if (prior) spec$prior, extended$encoding$columns[extended$own])
  rows <- matrix(0, nrow(known), length(extended$own))
  rows[, extended$own] <- known
  existing <- if (NROW(spec$existing) > 0) {
    encode_rows(extended$encoding, runs_table(spec$existing), "existing")
  }
  rbind(rows, as_own_block(existing, problem$blocks))
}

#' The runs at some levels of a space
#' @inheritParams region_problem
#' @inheritParams level_points
#' @noRd
space_runs <- function(space, levels) {
  if (is.null(space$table)) {
    return(level_points(space$region, levels))
  }
  rows <- vctrs::vec_match(levels, space$levels)
  take_rows(space$table, space$rows[rows] %||% rows)
}

#' Of some designs of equal value, the first that is least aliased
#' @param designs A list of integer matrices of levels.
#' @inheritParams region_score
#' @noRd
least_aliased <- function(designs, space, problem) {
  encoding <- space$encoding
  wide <- length(encoding$variables) > most_tie_factors
  if (any(length(designs) == 1, wide, !is.null(encoding$bound))) {
    return(designs[[1]])
  }
  extended <- extended_model(space, problem$spec, coded = TRUE)
  if (all(extended$own)) {
    return(designs[[1]])
  }
  values <- vapply(designs, function(levels) {
    aliasing_of(extended, space_runs(space, levels), problem, problem$spec$coded)
  }, 0)
  designs[[which(values <= min(values) * (1 + 1e-9))[[1]]]]
}

#' The design of least aliasing among those that keep most of the best D value
#' @inheritParams search_levels
#' @return A list: `levels`, `log_value`, `log_bound`, `d_kept` and `stopped`.
#' @noRd
least_alias_design <- function(space, problem, search, control) {
  extended <- extended_model(space, problem$spec, problem$spec$coded)
  if (all(extended$own)) {
    refuse(c(
      'Criterion "alias" needs potential terms, but the model holds all of them.',
      i = "Name terms of higher order in {.arg potential}, or use another criterion."
    ))
  }
  space$points <- extended$points
  terms <- if (!is.null(search)) space_model(space, extended$encoding, extended$matrix)
  if (is.null(terms)) {
    refuse(c(
      'On a region, criterion "alias" needs the default {.arg method}, and terms that are products
       of functions of one factor.',
      i = "Give a table of candidates in its place."
    ))
  }
  arrays <- array_starts(space, problem, search)
  best <- exchange_coordinates(search, arrays, -Inf, problem, control)
  # The kept rows are among the runs here.
  whole <- replace(problem, c("fixed", "picks"), list(problem$background, problem$k))
  d_value <- function(levels) runs_log_value(whole, space_runs(space, levels), control)
  least <- d_value(best$designs[[1]])
  figures <- function(levels) {
    aliasing <- aliasing_of(extended, space_runs(space, levels), problem)
    list(levels = levels, aliasing = aliasing, d_kept = min(exp(least - d_value(levels)), 1))
  }
  enough <- function(design) design$d_kept >= least_d_kept[["definitive"]]
  definitive <- lapply(definitive_levels(space, problem), figures)
  ready <- c(Filter(enough, definitive), list(figures(best$designs[[1]])))
  chosen <- Find(function(design) design$aliasing == 0, ready)
  found <- best
  if (is.null(chosen)) {
    search <- alias_search(space, problem, search, extended, terms)
    search$ceiling <- best$loss - log(least_d_kept[["searched"]])
    starts <- c(best$designs[1], arrays, lapply(definitive, `[[`, "levels"))
    found <- exchange_coordinates(search, starts, -Inf, problem, control)
    ready <- c(Filter(enough, definitive), list(figures(found$designs[[1]])))
    least_aliasing <- min(vapply(ready, `[[`, 0, "aliasing"))
    chosen <- Find(function(design) design$aliasing <= least_aliasing + 1e-9, ready)
  }
  c(chosen, list(log_value = log(chosen$aliasing), log_bound = NA_real_, stopped = found$stopped))
}

#' A search for D, turned into one for the least aliasing
#' @inheritParams search_levels
#' @inheritParams aliasing_of
#' @param terms A list from `tabulate_model()`, for the extended model.
#' @noRd
alias_search <- function(space, problem, search, extended, terms) {
  kept <- problem$basis$kept
  indicators <- numeric(length(unlist(problem$blocks$strata)))
  fixed <- fixed_extended_rows(extended, problem)
  own <- fixed[, which(extended$own)[kept], drop = FALSE]
  own <- cbind(own, numeric(nrow(own)) %o% indicators)
  search$potential <- tabulated_columns(terms, which(!extended$own))
  search$fixed_cross <- crossprod(fixed[, !extended$own, drop = FALSE], own)
  search$targets <- diag(c(varies(space$built$matrix)[kept], indicators), ncol(own))
  if (!isTRUE(space$by_row)) {
    search$lattice$coarse <- unname(coarse_levels(space$region, extended$encoding, terms))
  }
  if (length(c(problem$blocks$plots, space$region$mixture)) == 0) {
    search$mirrors <- space_mirrors(space)
  }
  search
}

#' `mirror_levels()`, or for a table that is one factor each row's opposite row, where it has one
#' @inheritParams region_problem
#' @noRd
space_mirrors <- function(space) {
  if (!isTRUE(space$by_row)) {
    return(mirror_levels(space$region))
  }
  levels <- space$grid$levels
  if (is.null(levels)) {
    return(list())
  }
  images <- Map(`[`, mirror_levels(space$grid$region), split(levels, col(levels)))
  rows <- vctrs::vec_match(do.call(cbind, images), levels)
  list(ifelse(is.na(rows), seq_along(rows), rows))
}

#' The definitive screening design in a list, if it is wanted and meets every constraint
#' @inheritParams search_levels
#' @noRd
definitive_levels <- function(space, problem) {
  spec <- problem$spec
  grid <- if (isTRUE(space$by_row)) space$grid else space
  wanted <- problem$k %% 2 == 1 | sum(spec$center_points) > 0
  others <- c(spec$quotas, grid$region$mixture, problem$keep, problem$blocks$plots)
  used <- which(names(grid$region$factors) %in% space$encoding$variables)
  possible <- length(others) == 0 & !is.null(grid)
  levels <- if (wanted && possible) definitive_start(grid, problem, used)
  if (is.null(levels)) {
    return(list())
  }
  repeats <- count_repeats(levels)
  fits <- all(
    levels_inside(grid$region, levels), repeats >= spec$replicates, problem$replace | repeats == 0
  )
  if (isTRUE(space$by_row)) levels <- cbind(grid_rows(grid, levels, problem))
  if (fits && length(levels) > 0) list(levels) else list()
}

#' Give a design the fields of criterion "alias"
#' @param design A design.
#' @param found A list from `least_alias_design()`.
#' @noRd
as_alias_design <- function(design, found) {
  design$criterion <- design$spec$criterion <- "alias"
  design[c("value", "d_kept")] <- found[c("aliasing", "d_kept")]
  if (found$aliasing == 0) design[c("bound", "efficiency", "stopped")] <- list(0, 1, "optimal")
  design
}

#' A model's space on a region or a table
#' @inheritParams find_design
#' @noRd
source_space <- function(x, spec, control) {
  if (inherits(x, "detpick_region")) {
    return(region_space(x, spec, control))
  }
  built <- design_matrix(x, spec)
  points <- take_rows(x, built$rows %||% seq_len(nrow(x)))
  list(built = built, encoding = built$encoding, points = points)
}

#' The problem in which potential terms are part of the model, and have a prior
#'
#' Centering them on the model's terms changes no determinant, so only their scale is left to set.
#' @inheritParams find_design
#' @return A list: that `spec`; the `encoding` of the model alone; and `log_scale`, which turns the
#'   log of a value into that for potential terms of range one.
#' @noRd
bayesian_spec <- function(x, spec, control) {
  checked <- check_design_spec(spec)
  space <- source_space(x, checked, control)
  if (!is.null(c(space$encoding$nonlinear, as_draws(spec$coefficients)))) {
    refuse("{.arg potential} cannot be used with a nonlinear model, or with draws of coefficients.")
  }
  columns <- space$encoding$columns
  checked$model <- spec$model <- extended_formula(space$encoding, spec, space$points)
  extended <- source_space(x, checked, control)
  all <- extended$encoding$columns
  own <- match(columns, all)
  if (anyNA(own) || length(own) == length(all)) {
    refuse("{.arg potential} must add terms to {.arg model}, and no margin of its interactions.")
  }
  ranges <- centered_ranges(extended, own)
  prior <- diag(replace(numeric(length(all)), -own, ranges^2))
  prior[own, own] <- crossprod(prior_rows(spec$prior, columns))
  if (!is.null(spec$coefficients)) {
    guess <- check_coefficients(spec$coefficients, columns)
    spec$coefficients <- replace(numeric(length(all)), own, guess)
  }
  spec[c("prior", "potential")] <- list(prior, NULL)
  list(spec = spec, encoding = space$encoding, log_scale = 2 * sum(log(ranges)), columns = all)
}

#' The ranges of the potential columns, after their regression on the model's
#' @inheritParams region_problem
#' @param own An integer vector, the model's columns.
#' @noRd
centered_ranges <- function(space, own) {
  rows <- spread <- space$built$matrix
  if (!is.null(space$region)) {
    spread <- moment_root(region_moments(space$region, space$encoding, space))
  }
  slopes <- qr.coef(qr(spread[, own, drop = FALSE], tol = 1e-10), spread[, -own, drop = FALSE])
  potential <- rows[, -own, drop = FALSE]
  residuals <- potential - rows[, own, drop = FALSE] %*% replace(slopes, is.na(slopes), 0)
  ranges <- apply(residuals, 2, function(residual) diff(range(residual)))
  # A term that the model already spans adds nothing, whatever its prior.
  sizes <- apply(abs(potential), 2, max)
  ifelse(ranges > 1e-9 * sizes, ranges, pmax(sizes, 1))
}

#' Find a design, for the model and its potential terms together if the criterion is D
#' @inheritParams find_design
#' @param find A function of a `spec` that gives a design.
#' @noRd
with_potential <- function(x, spec, control, find) {
  if (is.null(spec$potential) || !identical(spec$criterion %||% "D", "D")) {
    return(find(spec))
  }
  bayesian <- bayesian_spec(x, spec, control)
  design <- find(bayesian$spec)
  scale <- exp(bayesian$log_scale / length(design$parameters))
  design[c("value", "bound")] <- list(design$value * scale, design$bound * scale)
  own <- c("model", "prior", "coefficients", "potential")
  design$spec[own] <- lapply(spec[own], portable_formula, design$encoding$variables)
  if (!is.null(design$absorbed)) {
    design$absorbed <- match(bayesian$columns[design$absorbed], bayesian$encoding$columns)
  }
  design$encoding <- bayesian$encoding
  design$parameters <- intersect(design$parameters, bayesian$encoding$columns)
  design
}

#' Teach a scorer the potential terms and criterion "alias"
#' @inheritParams run_scorer
#' @param score A function of a `spec`, as from `run_scorer()`.
#' @noRd
screening_scorer <- function(x, runs, control, score) {
  function(spec) {
    if (inherits(x, "detpick_region")) spec <- region_spec(x, spec)
    spec <- check_screening(spec[!names(spec) %in% c("center_points", "replicates")], nrow(runs))
    if (spec$criterion == "alias") {
      spec$criterion <- "D"
      estimable <- is.finite(score(spec)$log_value)
      aliasing <- if (estimable) aliasing_on(x, runs, check_design_spec(spec), control) else Inf
      return(list(log_value = log(aliasing), log_bound = NA_real_))
    }
    if (is.null(spec$potential) || spec$criterion != "D") {
      return(score(spec))
    }
    bayesian <- bayesian_spec(x, spec, control)
    fixed <- has_fixed_blocks(check_blocks(spec, runs, nrow(runs), NULL))
    shift <- bayesian$log_scale / (length(bayesian$columns) - fixed)
    lapply(score(bayesian$spec)[c("log_value", "log_bound")], `+`, shift)
  }
}

#' `aliasing_of()` any runs, in the units of a region or a table
#' @inheritParams run_scorer
#' @noRd
aliasing_on <- function(x, runs, spec, control) {
  extended <- extended_model(source_space(x, spec, control), spec, spec$coded)
  blocks <- check_blocks(spec, runs, nrow(runs), NULL)
  aliasing_of(extended, runs, list(spec = spec, blocks = blocks))
}
