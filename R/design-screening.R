#' Screening designs
#'
#' With many factors and few runs, the model holds the main effects, and the question is what the
#' terms left out of it will do to them. [pick_design()] answers it in three ways, on a
#' [design_region()] or a table.
#'
#' @section Orthogonal arrays:
#' The search also starts from an orthogonal array, where one fits: Hadamard matrices and their
#' foldovers, regular fractions, and mixed arrays such as L18 and L36, in up to 256 runs. A table
#' must hold the array's rows. Among the designs of equal value that it meets, the search returns
#' the one that the `potential` terms bias least, by default all second-order terms. So four factors
#' in eight runs give the resolution IV fraction.
#'
#' @section Potential terms:
#' With criterion D, `potential` terms are estimated as far as the runs allow (DuMouchel and Jones,
#' 1994). They are centered on the model's terms, scaled to a range of one and given prior precision
#' 1. `$value` and `$efficiency` are then for the model and the potential terms together. With other
#' criteria they only break ties.
#'
#' @section Least aliasing:
#' The alias matrix \eqn{(X'X)^{-1} X'Z} says how much each potential term in \eqn{Z} biases each
#' coefficient. With `criterion = "alias"`, `$value` is its sum of squares without the intercept's
#' row, in coded units unless `coded = FALSE`. The search minimizes it among designs that keep at
#' least 80% of the best D value (Jones and Nachtsheim, 2011a), and `$d_kept` is the share kept.
#'
#' An even number of runs usually gives a foldover. An odd number, or `center_points`, gives a
#' definitive screening design (Jones and Nachtsheim, 2011b) where one fits and is no more aliased,
#' because that can also estimate every factor's curvature. For that it may keep as little as 70%.
#'
#' @section Center points and replicates:
#' A center point has every numeric factor at the middle of its range, or at the region's centroid
#' if a mixture or a condition excludes that. The search chooses its categories. Center points are
#' spread over blocks, and in a split plot they share as few whole plots as possible. Center points
#' that repeat each other count toward `replicates`.
#'
#' @references
#' DuMouchel and Jones (1994). A simple Bayesian modification of D-optimal designs to reduce
#' dependence on an assumed model. Technometrics 36.
#'
#' Jones and Nachtsheim (2011a). Efficient designs with minimal aliasing. Technometrics 53.
#'
#' Jones and Nachtsheim (2011b). A class of three-level designs for definitive screening in the
#' presence of second-order effects. Journal of Quality Technology 43.
#' @examples
#' six <- do.call(design_region, setNames(rep(list(c(-1, 1)), 6), letters[1:6]))
#'
#' # An orthogonal array of resolution IV
#' pick_design(six, 16)
#'
#' # A definitive screening design
#' as.data.frame(pick_design(six, 13, criterion = "alias"))
#'
#' # Main effects for certain, and interactions if possible
#' pick_design(six, 14, potential = ~ .^2, center_points = 2)
#' @name screening
NULL

#' Check the screening arguments
#' @param spec A list from `design_spec()`.
#' @param k An integer.
#' @noRd
check_screening <- function(spec, k) {
  spec <- check_required_runs(spec, k)
  if (!is.null(spec$potential) && !rlang::is_formula(spec$potential, lhs = FALSE)) {
    refuse("{.arg potential} must be a one-sided formula, such as {.code ~ a:b + I(a^2)}.")
  }
  if (check_choice(spec$criterion %||% "D", c(design_criteria, "alias"), "criterion") == "alias") {
    if (!is.null(c(spec$family, spec$coefficients))) {
      refuse('Criterion "alias" is for linear models, so it takes no {.arg coefficients}.')
    }
    spec$coded <- spec$coded %||% TRUE
  }
  spec
}

#' Check `center_points` and `replicates`, and allow the repeats that they need
#' @inheritParams check_screening
#' @noRd
check_required_runs <- function(spec, k) {
  for (arg in names(Filter(Negate(is.null), spec[c("center_points", "replicates")]))) {
    spec[[arg]] <- check_count(spec[[arg]], 0, arg)
    if (isTRUE(spec[[arg]] > k - length(spec$keep))) {
      refuse("{.arg {arg}} is {spec[[arg]]}, but those runs count toward {.arg k}, which is {k}.")
    }
  }
  if (max(spec$center_points - 1, spec$replicates, 0) > 0) {
    spec$replace <- spec$replace %||% TRUE
    if (!isTRUE(spec$replace)) {
      refuse("{.arg center_points} and {.arg replicates} need {.code replace = TRUE}.")
    }
  }
  spec
}

#' [pick_design()] on a table
#' @inheritParams find_design
#' @noRd
screened_design <- function(x, k, spec, method, control) {
  spec <- check_screening(spec, k)
  with_potential(x, spec, control, function(spec) {
    alias <- identical(spec$criterion, "alias")
    if (alias) spec$criterion <- "D"
    problem <- design_problem(x, k, spec, control)
    columns <- ncol(problem$matrix) + length(problem$blocks$sizes)
    check_size(problem$k, columns, "The design's model matrix")
    if (alias || max(spec$center_points, spec$replicates, 0) > 0) {
      return(design_on_levels(x, problem, alias, method, control))
    }
    found <- solve_design(problem, method, control)
    if (method == "exchange") found <- with_array(x, problem, found, control)
    new_design(problem, found, x, method)
  })
}

#' Replace a design by an orthogonal array of the table's rows, if that is better or less aliased
#' @inheritParams design_fields
#' @inheritParams solve_design
#' @noRd
with_array <- function(x, problem, found, control) {
  spec <- problem$spec
  suitable <- c(
    is_plain_spec(spec), is.null(c(spec$quotas, spec$coefficients)), problem$k <= most_array_runs,
    !is_response_surface(problem$encoding)
  )
  suitable <- all(suitable) && !has_lone_extreme(x, problem)
  grid <- if (suitable) table_grid(x, problem$encoding$variables, problem$rows)
  if (is.null(grid)) {
    return(found)
  }
  space <- c(grid, list(encoding = problem$encoding, table = x, rows = problem$rows))
  rows <- array_rows(space, problem)
  if (is.null(rows)) {
    return(found)
  }
  levels <- grid$levels[rows, , drop = FALSE]
  chosen <- problem$matrix[rows, , drop = FALSE]
  log_value <- call_core(core_runs_value, problem, chosen, control = control)
  own <- grid$levels[among_used_rows(found$rows, problem$rows, "x"), , drop = FALSE]
  gain <- found$log_value - log_value
  tied <- abs(gain) <= 1e-9
  # A whole array's columns were chosen for the least aliasing with the default potential terms.
  chosen_so <- is.null(c(spec$potential, spec$existing)) & is_balanced(levels)
  if (tied) gain <- chosen_so || identical(least_aliased(list(levels, own), space, problem), levels)
  score <- list(log_value = log_value, log_bound = found$log_bound)
  if (gain > 0) with_rows(found, rows, score, problem) else found
}

#' Is some quantity at its least in one row alone, as in most observed data? No array then fits.
#' @inheritParams with_array
#' @noRd
has_lone_extreme <- function(x, problem) {
  is_lone <- function(values) rlang::is_bare_numeric(values) && sum(values == min(values)) == 1
  columns <- if (is.data.frame(x) && is.null(problem$rows)) .subset(x, problem$encoding$variables)
  isTRUE(Position(is_lone, columns) > 0)
}

#' Does each factor take each of its levels in use equally often?
#' @inheritParams level_points
#' @noRd
is_balanced <- function(levels) {
  all(apply(levels, 2, function(own) length(setdiff(tabulate(own), 0)) == 1))
}

#' What a search found, with other rows in place of its own
#' @inheritParams with_array
#' @param rows An integer vector of positions among the used rows, in the order of the blocks.
#' @inheritParams with_score
#' @noRd
with_rows <- function(found, rows, score, problem) {
  found$rows <- drop(sort_in_blocks(cbind(problem$rows[rows] %||% rows), problem$blocks$sizes))
  with_score(found, score)
}

#' A design on a table by coordinate exchange, which can hold runs at the center or in pairs
#' @inheritParams with_array
#' @param alias A flag: is the criterion "alias"?
#' @inheritParams find_design
#' @noRd
design_on_levels <- function(x, problem, alias, method, control) {
  check_runs_suffice(problem)
  space <- table_space(x, problem)
  search <- if (method == "exchange") coordinate_search(space, problem)
  if (!isTRUE(search$own_criterion)) {
    refuse(c(
      'On a table, {.arg center_points}, {.arg replicates} and criterion "alias" need the default
       {.arg method}, a linear model in moderate units, and no budget or groups. The first two need
       criterion D, A or I.',
      i = "Use {.code coded = TRUE}, or describe the factors with {.fn design_region}."
    ))
  }
  found <- if (alias) {
    least_alias_design(space, problem, search, control)
  } else {
    search_levels(space, problem, search, NA, control)
  }
  rows <- vctrs::vec_match(found$levels, space$levels)
  score <- found
  if (!alias) {
    # The kept rows are among the runs here.
    whole <- design_problem(x, problem$k, replace(problem$spec, "keep", list(NULL)), control)
    chosen <- whole$matrix[rows, , drop = FALSE]
    score <- call_core(core_score_runs, whole, chosen, control = control)
  }
  found <- with_rows(c(found, list(log_value_with_repeats = Inf)), rows, score, problem)
  design <- new_design(problem, found, x, method)
  if (alias) as_alias_design(design, found) else design
}

#' A table as a space for coordinate exchange
#'
#' A full factorial is a region. Any other table is one factor, whose levels are its rows.
#' @inheritParams with_array
#' @noRd
table_space <- function(x, problem) {
  spec <- problem$spec
  encoding <- problem$encoding
  names <- column_names(x)
  counted <- lapply(check_quotas(spec$quotas), quota_variables, names)
  potential <- if (!is.null(spec$potential)) read_model(spec$potential, x)
  used <- unique(unlist(c(encoding$variables, counted, spec$hard_to_change, potential$variables)))
  grid <- table_grid(x, used, problem$rows)
  built <- encode_table(encoding, x, spec$na_action)
  space <- list(encoding = encoding, built = built, table = x, rows = problem$rows)
  n <- nrow(built$matrix)
  factorial <- !is.null(grid) && all(
    c(prod(level_counts(grid$region)), vctrs::vec_unique_count(grid$levels)) == n,
    lengths(counted) > 0, !isTRUE(encoding$as_is), is.null(encoding$bound),
    is_separable(encoding, names), is_separable(potential, names)
  )
  if (factorial) {
    return(c(space, grid, list(by_row = FALSE)))
  }
  if (length(problem$blocks$plots) > 0) {
    refuse(c(
      'A split plot with {.arg center_points}, {.arg replicates} or criterion "alias" needs every
       combination of the factors to be in {.arg x} once.',
      i = "Describe the factors with {.fn design_region}, and the exclusions with its {.arg where}."
    ))
  }
  rows <- list(kind = "categorical", values = seq_len(n), settings = seq_len(n))
  points <- take_rows(x, problem$rows %||% seq_len(n))
  center <- if (max(spec$center_points, 0) > 0) center_row(points[encoding$variables])
  c(space, list(
    region = list(factors = list(.row = rows)), points = points, levels = cbind(seq_len(n)),
    by_row = TRUE, center = center, grid = grid
  ))
}

#' The row nearest to the middle of the numeric columns' ranges
#' @param points A data frame.
#' @noRd
center_row <- function(points) {
  varying <- function(column) is_quantity(column) && diff(numeric_range(column)) > 0
  distances <- lapply(Filter(varying, points), function(column) {
    ends <- numeric_range(column)
    ((as.double(column) - mean(ends)) / diff(ends))^2
  })
  if (length(distances) == 0) refuse_no_center()
  which.min(Reduce(`+`, distances))
}

#' The error for center points among categories
#' @noRd
refuse_no_center <- function() {
  refuse("{.arg center_points} need a numeric factor, and there is none.")
}
