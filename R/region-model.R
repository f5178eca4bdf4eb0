# A model on a region: its encoding, the table of points that stands for the region in a design
# problem, and its columns as products of functions of one factor.

#' Encode a model on a region
#' @inheritParams mixture_text
#' @param spec A list from `region_spec()`.
#' @param control A [pick_control()] list.
#' @param least A count of points for the pool.
#' @return A "space": a list of `region`, `encoding`, and `levels`, `points` and `built` (as from
#'   `model_matrix()`) for a pool of points that spans the model and reaches the region's extremes.
#' @noRd
region_space <- function(region, spec, control, least = 0) {
  example <- level_points(region, matrix(1L, 1, length(region$factors)))
  formula <- read_nonlinear(spec$model, spec$coefficients, example) %||%
    read_formula(spec$model, example)
  # Levels of categories add columns that the number of terms does not show.
  count <- 60 + 2 * (length(formula$labels) + sum(lengths(factor_field(region, "values"))))
  for (attempt in 1:2) {
    levels <- with_every_cell(region, spread_levels(region, max(count, least)), spec)
    levels <- with_plot_mates(region, levels, spec$hard_to_change)
    space <- encode_space(region, levels, formula, spec)
    basis <- call_core(core_column_basis, space$built$matrix, NULL, 0L, control = control)
    columns <- ncol(space$built$matrix)
    if (length(basis$aliased) == 0 && nrow(levels) > min(1.5 * columns, count - 1)) break
    count <- max(20 * columns, 3000)
  }
  posed <- list(spec = spec, criterion = spec$criterion, basis = basis)
  space$built <- centred_model(space$points, space$built, posed) %||% space$built
  space$encoding <- space$built$encoding
  space
}

#' Add a point for each category, and each cell of the quotas, that some levels lack
#' @inheritParams level_points
#' @inheritParams region_space
#' @noRd
with_every_cell <- function(region, levels, spec) {
  names <- names(region$factors)
  counts <- level_counts(region)
  categorical <- match(factors_of_kind(region, "categorical"), names)
  for (at in Filter(length, c(categorical, list(match(counted_columns(spec, names), names))))) {
    check_size(prod(counts[at]), 64 * length(names), "The table of the quotas' groups")
    cells <- level_grid(lapply(counts[at], seq_len))
    cells <- cells[!vctrs::vec_in(cells, levels[, at, drop = FALSE]), , drop = FALSE]
    if (nrow(cells) == 0) next
    tries <- spread_rows(nrow(levels), if (is_constrained(region)) 1e5 %/% nrow(cells) + 8 else 1)
    added <- levels[rep(tries, nrow(cells)), , drop = FALSE]
    added[, at] <- cells[rep(seq_len(nrow(cells)), each = length(tries)), ]
    added <- feasible_levels(region, added)
    levels <- rbind(levels, added[vctrs::vec_unique_loc(added[, at, drop = FALSE]), , drop = FALSE])
  }
  for (j in categorical) check_categories(region, j, levels[, j])
  levels
}

#' Refuse a category that the conditions rule out
#' @inheritParams mixture_text
#' @param j An integer, the factor's position.
#' @param found An integer vector of its levels that occur.
#' @noRd
check_categories <- function(region, j, found) {
  absent <- as.character(region$factors[[j]]$values[-found])
  if (length(absent) > 0) {
    refuse(c(
      "No run was found with {.field {names(region$factors)[[j]]}} at {.val {absent}} where
       {.code {conditions_text(region$where)}}.",
      i = "Remove that category from the region, or loosen {.arg where}."
    ), "detpick_empty_region")
  }
}

#' Add points that share their hard-to-change settings with others, as the runs of a plot do
#' @inheritParams level_points
#' @param hard The `hard_to_change` argument as given.
#' @noRd
with_plot_mates <- function(region, levels, hard) {
  n <- nrow(levels)
  held <- Reduce(union, if (is.list(hard)) hard else list(hard), accumulate = TRUE)
  mates <- lapply(held[lengths(held) > 0], function(names) {
    easy <- !names(region$factors) %in% names
    mates <- levels[rep(seq_len(n), 2), , drop = FALSE]
    mates[, easy] <- levels[floor(n * unit_points(seq_len(2 * n), 1)) + 1, easy]
    rbind(mates, if (is_constrained(region)) neighbor_levels(region, levels, 6 * n))
  })
  if (length(mates) > 0) levels <- feasible_levels(region, do.call(rbind, c(list(levels), mates)))
  levels
}

#' A space on a given pool. Its coded units come from the ranges, whatever conditions cut off.
#' @inheritParams region_space
#' @inheritParams level_points
#' @param formula A list from `read_formula()`.
#' @noRd
encode_space <- function(region, levels, formula, spec) {
  formula$mixture <- if (!is.null(region$mixture)) region$mixture else character()
  n <- nrow(levels)
  points <- level_points(region, levels)
  ends <- take_rows(points, c(1L, 1L))
  ranged <- setdiff(factors_of_kind(region, c("continuous", "discrete")), region$mixture)
  ends[ranged] <- lapply(factor_field(region, "values")[ranged], range)
  coding <- if (spec$coded && is.null(formula$nonlinear)) "coded" else "default"
  built <- model_matrix(vctrs::vec_rbind(points, ends), NULL, "omit", coding, formula = formula)
  check_defined(built, points)
  built$matrix <- built$matrix[seq_len(n), , drop = FALSE]
  built$offset <- built$offset[seq_len(n)]
  if (!is.null(built$frame)) built$frame <- take_rows(built$frame, seq_len(n))
  built["rows"] <- list(NULL)
  list(region = region, levels = levels, points = points, built = built, encoding = built$encoding)
}

#' Refuse a model that has no value at some point of the region
#' @param built A list from `model_matrix()`, for `points` and perhaps further rows.
#' @param points A data frame.
#' @noRd
check_defined <- function(built, points) {
  bound <- names(built$encoding$bound$values)
  if (length(bound) > 0) {
    refuse(c(
      "{.code {bound[[1]]}} in one run may depend on the others, so it has no value on a region.",
      i = "If it is a function {.code f} of one run at a time, write {.code sapply(x, f)}."
    ), "detpick_bound_term")
  }
  failed <- if (!is.null(built$rows)) setdiff(seq_len(nrow(points)), built$rows)
  if (length(failed) > 0) {
    at <- lapply(take_rows(points, failed[[1]])[built$encoding$variables], as.character)
    at <- paste(names(at), "=", at)
    refuse(c(
      "{.arg model} has no finite value at {.code {first_few(at)}}.",
      i = "Narrow the ranges, or leave such runs out with {.arg where}."
    ))
  }
}

#' The design problem on a table of a region's points, with I over the whole region
#' @param space A list from `region_space()`, with `targets` if the criterion needs them.
#' @inheritParams design_problem
#' @param points A data frame that includes the space's pool, or `NULL` for the pool itself.
#' @noRd
region_problem <- function(space, k, spec, control, points = NULL, fractional = FALSE) {
  built <- if (is.null(points)) space$built else encode_table(space$encoding, points, "never")
  problem <- withCallingHandlers(
    design_problem(points %||% space$points, k, spec, control, fractional, built),
    detpick_aliased = function(cause) {
      if (is.null(c(spec$coefficients, spec$target))) refuse_unestimable_region(space)
    },
    # The pool has said it already.
    detpick_dropped_columns = function(cause) if (!is.null(points)) invokeRestart("muffleWarning")
  )
  if (is.null(space$targets)) {
    return(problem)
  }
  aim <- function(problem, targets) replace(problem, c("targets", "target_scale"), list(targets, 1))
  if (!is.null(problem[["draws"]])) {
    problem$draws <- Map(aim, problem$draws, space$draw_targets %||% list(space$targets))
  }
  aim(problem, space$targets)
}

#' Say why no runs of a region can estimate a model
#' @inheritParams region_problem
#' @noRd
refuse_unestimable_region <- function(space) {
  encoding <- space$encoding
  region <- space$region
  basis <- independent_columns(space$built$matrix)
  lost <- c(which(!encoding$assign[basis$aliased] %in% encoding$assign[basis$kept]), 1)[[1]]
  term_of <- c("(Intercept)", encoding$labels)[encoding$assign + 1]
  others <- unique(term_of[basis$kept[basis$tied[, lost]]])
  names <- names(region$factors)
  used <- names[column_factors(encoding, names)[basis$aliased[lost], ]]
  few <- used[lengths(lapply(space$points[used], unique)) <= 5]
  hints <- if (any(used %in% region$mixture)) {
    c(
      "The components always add up: {.code {mixture_text(region)}}.",
      if (has_intercept(encoding)) "Start the model with {.code ~ 0 +}." else "Remove the term."
    )
  } else {
    c(
      if (length(few) > 0) "{.field {few}} can take too few different values in the region.",
      "Remove the term, widen the region, or give a {.arg prior}."
    )
  }
  refuse(c(
    paste("The term {.field {term_of[basis$aliased[lost]]}} is", if (length(others) == 0) {
      "zero in the whole region."
    } else {
      "aliased with {.field {utils::head(others, 10)}}: no runs in the region can tell them apart."
    }),
    rlang::set_names(hints, "i")
  ), "detpick_aliased")
}

#' Which factors each column of a model uses, as a logical matrix
#' @param encoding An encoding.
#' @param names A character vector, the factors' names.
#' @noRd
column_factors <- function(encoding, names) {
  encoding <- with_terms(encoding)
  variables <- as.list(attr(encoding$terms, "variables"))[-1]
  if (length(variables) == 0) {
    return(matrix(FALSE, length(encoding$assign), length(names)))
  }
  uses <- do.call(rbind, lapply(variables, function(code) enc2native(names) %in% all.vars(code)))
  by_term <- crossprod(attr(encoding$terms, "factors"), uses)
  unname(rbind(0, by_term)[encoding$assign + 1, , drop = FALSE] > 0)
}

#' Is every column of a model a product of functions of one factor each?
#' @inheritParams column_factors
#' @noRd
is_separable <- function(encoding, names) {
  separable <- function(code) {
    if (length(factors_in(code, names)) <= 1) {
      return(TRUE)
    }
    parts <- as.list(code)[-1]
    switch(head_name(code),
      "(" = ,
      I = ,
      "*" = ,
      poly = ,
      polym = all(vapply(parts, separable, NA)),
      "/" = separable(parts[[1]]) && separable(parts[[2]]),
      "^" = separable(parts[[1]]) && rlang::is_scalar_integerish(parts[[2]]),
      FALSE
    )
  }
  variables <- as.list(attr(encoding$terms, "variables"))[-1]
  is.null(encoding$nonlinear) && all(vapply(variables, separable, NA))
}

#' A separable model's functions of one factor, at given values of each factor
#'
#' Where a product is not zero, moving one factor shows that factor's function up to a constant.
#' @inheritParams region_problem
#' @param values A list with a vector for each factor.
#' @param encoding An encoding, by default the space's own.
#' @param rows A matrix, the pool's model rows under that encoding.
#' @return A list for the core's TabulatedModel: `tables`, `function_of` and `scale`. `NULL` if the
#'   model is not separable, or not finite on the whole box.
#' @noRd
tabulate_model <- function(space, values, encoding = space$encoding, rows = space$built$matrix) {
  if (!is_separable(encoding, names(values))) {
    return(NULL)
  }
  uses <- column_factors(encoding, names(values))
  base <- base_rows(rows)
  bases <- unique(base)
  # One line of points for each base and each factor that the base's columns use.
  lines <- which(rowsum(uses + 0, base, reorder = FALSE) > 0, arr.ind = TRUE)
  sizes <- lengths(values)[lines[, 2]]
  first <- cumsum(sizes) - sizes
  points <- as.list(take_rows(space$points, c(rep(bases[lines[, 1]], sizes), 1L)))
  for (i in seq_along(sizes)) {
    points[[lines[i, 2]]][first[[i]] + seq_len(sizes[[i]])] <- values[[lines[i, 2]]]
  }
  along <- tryCatch(encode_rows(encoding, new_frame(points), "x"), detpick_error = function(e) NULL)
  if (is.null(along)) {
    return(NULL)
  }
  scale <- rows[cbind(base, seq_along(base))]
  model <- list(tables = list(), function_of = matrix(0L, nrow(uses), ncol(uses)), scale = scale)
  for (f in seq_along(values)) {
    columns <- which(uses[, f])
    count <- length(values[[f]])
    start <- first[lines[, 2] == f][match(base[columns], bases[lines[lines[, 2] == f, 1]])]
    cells <- rep(start + (columns - 1) * nrow(along), each = count) + seq_len(count)
    table <- matrix(along[cells], count)
    # Functions that differ by a constant are one, which the core then handles once. Each is
    # divided by its first value of about the largest size.
    top <- max.col(t(abs(table) * (1 + 1e-9 * count:1 / count)), "first")
    peaks <- table[cbind(top, seq_along(columns))]
    table <- table / rep(peaks + (peaks == 0), each = count)
    keys <- split(floor(table * 1e11 + 0.4142), col(table))
    same <- as.vector(vctrs::vec_group_id(keys))
    model$tables[[f]] <- table[, !duplicated(same), drop = FALSE]
    model$function_of[columns, f] <- same
    model$scale[columns] <- model$scale[columns] * peaks / scale[columns]
  }
  model
}

#' For each column, a row in which it is far from zero. Few different rows are used.
#' @param rows A matrix.
#' @noRd
base_rows <- function(rows) {
  sizes <- abs(rows)
  clear <- sizes >= rep(1e-3 * colMeans(sizes), each = nrow(rows))
  base <- integer(ncol(rows))
  while (any(base == 0)) {
    row <- which.max(clear %*% (base == 0))
    base[base == 0 & clear[row, ]] <- row
  }
  base
}

#' Some columns of a tabulated model
#' @param model A list from `tabulate_model()`.
#' @param columns An integer vector.
#' @noRd
tabulated_columns <- function(model, columns) {
  model$function_of <- model$function_of[columns, , drop = FALSE]
  model$scale <- model$scale[columns]
  for (f in seq_along(model$tables)) {
    used <- setdiff(model$function_of[, f], 0)
    model$tables[[f]] <- model$tables[[f]][, used, drop = FALSE]
    model$function_of[, f] <- match(model$function_of[, f], used, 0L)
  }
  model
}

#' Each column's degree in some factors, whatever it does with the others
#' @inheritParams column_factors
#' @param inputs A character vector of numeric factors.
#' @return A matrix with a column for each input, or `NULL` if the model is no polynomial in them.
#' @noRd
factor_powers <- function(encoding, inputs) {
  powers <- matrix(0, length(encoding$columns), length(inputs), dimnames = list(NULL, inputs))
  encoding <- with_terms(encoding)
  used <- intersect(encoding$variables, inputs)
  if (length(used) == 0) {
    return(powers)
  }
  # The other factors are not constants, even if the caller has constants of their names.
  others <- rlang::rep_named(enc2native(setdiff(encoding$variables, used)), list(NA))
  environment(encoding$terms) <- list2env(others, parent = environment(encoding$terms))
  encoding$variables <- used
  found <- column_powers(encoding)
  if (!is.null(found)) `[<-`(powers, , used, found[, used])
}
