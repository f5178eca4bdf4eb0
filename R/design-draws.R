# Designs for uncertain coefficients: the criterion's geometric mean over draws from their prior.

#' Nonlinear models and uncertain coefficients
#'
#' For a nonlinear or a generalized linear model, the best design depends on the coefficients that
#' it is meant to estimate. [pick_design()], [design_weights()] and [score_design()] take one guess
#' of them, or many draws from a prior.
#'
#' @section Nonlinear formulas:
#' A `model` that uses the names of `coefficients` is the mean response, as for [nls()]:
#' `~ top * dose / (half + dose)`. Each run's model row is the gradient of that mean. It is exact
#' where [stats::D()] knows the functions, and comes from central differences otherwise. With a
#' `family`, the formula is the linear predictor. The coefficients keep their own units, so `coded`
#' has no effect.
#'
#' @section Draws:
#' A matrix or data frame of `coefficients` has one draw in each row. The design then minimizes the
#' geometric mean of the criterion over the draws, which is its `value`. The certificate holds for
#' that mean. A few dozen draws are usually enough, and time and memory grow with their number.
#'
#' [score_design()] shows how a design fares under each draw. Variances, plots and power refer to
#' the draw that is nearest to the mean of all. Blocks, coresets and shards take no draws.
#'
#' @examples
#' doses <- data.frame(dose = 0:200)
#' model <- ~ top * dose / (half + dose)
#' local <- pick_design(doses, 8, model, coefficients = c(top = 1, half = 25), replace = TRUE)
#' table(as.data.frame(local)$dose)
#'
#' draws <- cbind(top = 1, half = qlnorm(ppoints(20), log(25), 1.5))
#' robust <- pick_design(doses, 8, model, coefficients = draws, replace = TRUE)
#' score_design(robust, doses, criterion = "D")
#' score_design(local, doses, criterion = "D", coefficients = draws)
#' @name uncertain_coefficients
NULL

#' The names of a vector of coefficients, or of a table of draws
#' @param coefficients The value given.
#' @noRd
coefficient_names <- function(coefficients) {
  as.character(if (length(dim(coefficients)) == 2) colnames(coefficients) else names(coefficients))
}

#' The draws of the coefficients as a matrix with one in each row, or `NULL` for a single guess
#' @inheritParams coefficient_names
#' @noRd
as_draws <- function(coefficients) {
  if (length(dim(coefficients)) != 2) {
    return(NULL)
  }
  numeric <- is.numeric(coefficients) ||
    is.list(coefficients) && all(are_bare_numbers(coefficients))
  draws <- if (numeric) as.matrix(coefficients)
  if (length(draws) == 0 || !all(is.finite(draws))) {
    refuse("Draws of {.arg coefficients} must be finite numbers, with one draw in each row.")
  }
  # A lone column without a name is a vector, as solve() returns one.
  if (ncol(draws) > 1 || !is.null(colnames(draws))) draws
}

#' The draw nearest to the mean of all, at which variances, plots and power are reported
#' @param draws A matrix from `as_draws()`.
#' @noRd
central_draw <- function(draws) {
  distances <- rowSums(scale(draws)^2, na.rm = TRUE)
  stats::setNames(draws[which.min(distances), ], colnames(draws))
}

#' An encoding and arguments for one draw
#' @param encoding An encoding from `model_matrix()`.
#' @param spec A list of design arguments.
#' @param draw A numeric vector.
#' @noRd
at_draw <- function(encoding, spec, draw) {
  spec$coefficients <- draw
  if (!is.null(encoding$nonlinear)) encoding$nonlinear$at[] <- draw
  list(encoding = encoding, spec = spec)
}

#' Apply a function to each draw's `at_draw()`, and name the draw that fails
#' @param problem A list from `design_problem()`.
#' @param task A function.
#' @return A list, which is empty for a single guess.
#' @noRd
map_draws <- function(problem, task) {
  draws <- as_draws(problem$spec$coefficients)
  lapply(seq_len(NROW(draws)), function(i) {
    own <- at_draw(problem$encoding, problem$spec, stats::setNames(draws[i, ], colnames(draws)))
    withCallingHandlers(task(own), detpick_error = function(cause) {
      refuse("Cannot use draw {i} of {.arg coefficients}.", parent = cause)
    })
  })
}

#' The problem under each draw, for the engine, or `NULL` for a single guess
#' @param problem A list from `design_problem()`, at the central draw.
#' @param built A list from `model_matrix()`.
#' @param kept An integer vector, the kept rows of the model matrix.
#' @noRd
problems_of_draws <- function(problem, built, kept) {
  draws <- as_draws(problem$spec$coefficients)
  if (NROW(draws) <= 1) {
    return(NULL)
  }
  if (!is.null(problem$blocks)) refuse("{.arg blocks} take one guess of {.arg coefficients}.")
  check_size(nrow(built$matrix), ncol(built$matrix) * nrow(draws), "The model matrix of all draws")
  prior <- prior_rows(problem$spec$prior, problem$encoding$columns)
  map_draws(problem, function(own) {
    if (!is.null(own$encoding$nonlinear)) built <- encode_usable(own$encoding, built, "x", FALSE)
    own$matrix <- weighted_rows(built, own$spec, "x")
    existing <- if (NROW(own$spec$existing) > 0) {
      encode_runs(own$encoding, runs_table(own$spec$existing), own$spec, "existing")
    }
    own$fixed <- unname(rbind(prior, existing, own$matrix[kept, , drop = FALSE]))
    own$basis <- call_core(core_column_basis, own$matrix, own$fixed, 0L)
    if (!identical(own$basis$kept, problem$basis$kept)) {
      refuse(c(
        "Under it the candidates cannot estimate the same parameters as under the central draw.",
        i = "Leave out such draws, add candidates, or give a {.arg prior}."
      ), "detpick_aliased")
    }
    own <- set_targets(c(own, problem["criterion"]), built$matrix)
    own[c("matrix", "fixed", "basis", "targets", "target_scale")]
  })
}

#' Runs as the engine takes them: a matrix or, under draws or groups, a list with one per draw
#' @param problem A list from `design_problem()`.
#' @param runs A data frame or a matrix.
#' @param rows Their matrix from `encode_runs()`.
#' @param at A logical vector, the runs to take.
#' @noRd
engine_runs <- function(problem, runs, rows, at = TRUE) {
  if (length(problem[["draws"]]) > 0) {
    return(map_draws(problem, function(own) {
      encode_runs(own$encoding, runs, own$spec, "design")[at, , drop = FALSE]
    }))
  }
  rows <- rows[at, , drop = FALSE]
  if (is.null(problem[["group"]])) rows else list(rows)
}

#' The efficiency of some runs under each draw, against the designs made for that draw alone
#' @inheritParams engine_runs
#' @param runs A list from `engine_runs()`.
#' @param control A [pick_control()] list.
#' @noRd
efficiency_by_draw <- function(problem, runs, control) {
  unlist(lapply(seq_along(problem[["draws"]]), function(i) {
    local <- replace(problem, names(problem$draws[[i]]), problem$draws[[i]])
    local$draws <- NULL
    own <- engine_runs(local, NULL, runs[[i]])
    found <- call_core(core_score_runs, local, own, control = control)
    exp(found$log_bound - found$log_value)
  }))
}
