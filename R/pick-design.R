#' Choose the best k runs from a table of candidates
#'
#' Finds an exact optimal design, and proves how close it is to the best possible one.
#'
#' @param x The candidates, one per row: a data frame or a numeric matrix. Also a [design_region()],
#'   on which runs may repeat; [shards()]; or a [coreset()], whose model, quotas and other settings
#'   are then used.
#' @param k A whole number, how many runs to choose.
#' @param model A one-sided [formula][formulas]. For a data frame the default is `~ .`, with R's
#'   own contrasts. A matrix with no `model` is the model matrix itself, and is not copied.
#' @param ... Must be empty. Options are given by name.
#' @param criterion A string: `"D"`, `"A"`, `"C"`, `"V"` (or `"I"`), `"E"`, `"G"`, `"T"` or
#'   [`"alias"`][screening].
#' @param prior The prior precision of the coefficients, in units of one run's precision: a number
#'   (times the identity), a numeric vector (the diagonal) or a positive semidefinite matrix, which
#'   may be singular. With a prior, `k` may be below the number of parameters.
#' @param target For `"C"`, the combinations of coefficients to estimate: a numeric vector, or a
#'   matrix with one in each column. Coefficients left out of a named vector count as zero. For
#'   `"V"` and `"G"`, a data frame or matrix of the points to predict, by default the candidates.
#' @param replace A flag: may a row be used more than once? With `blocks` it can also be `"blocks"`:
#'   once in each block. The default is `FALSE`, or `"blocks"` if `k` exceeds the number of rows.
#' @param quotas A [quota()], or a list of them. They may be nested, or cross.
#' @param cost,budget What each run costs, as a one-sided formula such as `~ price` or as a numeric
#'   vector, and a number, the most that all runs may cost. With a budget, `k` may be left out.
#'   See [budgets].
#' @param group A one-sided formula such as `~ school`, or a vector with one label per row. Then `k`
#'   whole groups are chosen, with all their rows.
#' @param keep An integer or logical vector: rows of `x` that must be chosen. They count toward `k`.
#' @param existing A data frame, matrix or earlier design: runs already made, which need not be
#'   candidates. They count in the criterion, and not toward `k`. In a blocked design they form a
#'   block of their own. They use up no row of `x`: for stock already taken, use `keep`.
#' @param method A string. `"exchange"` is the full search. `"greedy"` adds the best row at each
#'   step, and makes no exchanges. `"dpp"`, `"dpp_uniform"`, `"uniform"` and `"predictive_length"`
#'   give [randomized designs][randomized_designs].
#' @param control A list from [pick_control()].
#' @param coded A flag. `prior`, `target`, `coefficients` and the A, E and T criteria refer to the
#'   coefficients that [lm()] would report for `model`. With `TRUE` they refer to
#'   [coded units][formulas]. The default is `FALSE`, and `TRUE` on a region.
#' @param na_action A string. `"fail"` refuses rows with a missing or infinite value in a column
#'   that the model uses, and `"omit"` skips them. Positions still refer to `x` as given.
#' @param family,coefficients For a generalized linear model: a [stats::family()], and a numeric
#'   vector of guessed coefficients. The design is optimal if the guess is right. An `offset()` in
#'   `model` enters the linear predictor, to which V and G then refer. Named coefficients can also
#'   make `model` nonlinear, and a matrix holds draws from their prior: see
#'   [uncertain_coefficients].
#' @param blocks An integer vector of block sizes, which add up to `k`.
#' @param variance_ratio A number, the variance of the block effects over that of the errors. `Inf`
#'   gives fixed blocks. The default is `Inf`, or 1 with `hard_to_change`.
#' @param hard_to_change A character vector of columns that must stay constant within a block. The
#'   blocks are then the whole plots of a split-plot design. For a split-split plot, give lists and
#'   a vector, outermost first: `blocks = list(rep(4, 8), rep(2, 16))`,
#'   `hard_to_change = list(c("a", "b"), "c")`. Runs then gain `.block` and `.subblock`.
#' @param potential A one-sided formula of terms that are not in `model` but may be active. With
#'   `"D"` they are estimated as far as the runs allow. With `"alias"` they bias the model's terms
#'   as little as possible, and are by default all second-order terms. See [screening].
#' @param center_points,replicates Whole numbers: how many of the `k` runs are at the center of the
#'   numeric factors, and at least how many repeat another run.
#'
#' @section Criteria:
#' Let \eqn{M} be the prior precision plus \eqn{X'X} over the chosen and existing runs, with \eqn{d}
#' parameters. Every criterion is minimized, and halves when \eqn{M} doubles.
#'
#' | | Value | Use it to |
#' |---|---|---|
#' | D | \eqn{\det(M)^{-1/d}} | estimate all coefficients jointly |
#' | A | \eqn{tr(M^{-1})} | make the coefficients' variances small on average |
#' | C | \eqn{tr(C' M^{-1} C)} | estimate chosen combinations |
#' | V, I | the mean of \eqn{x' M^{-1} x} | predict well on average |
#' | G | the maximum of \eqn{x' M^{-1} x} | predict well everywhere |
#' | E | the largest eigenvalue of \eqn{M^{-1}} | guard the worst-estimated combination |
#' | T | \eqn{d / tr(M)} | gather the most information in total |
#'
#' With a `target`, the best design may estimate nothing else: \eqn{M} can be singular. The T
#' criterion alone would favor singular designs, so only those that estimate the model are searched.
#'
#' @section The certificate:
#' Allowing fractional runs gives a convex problem, whose dual solution bounds the value of every
#' exact design under the same constraints. `$efficiency` is that bound divided by this design's
#' value, so no design is better by more than the factor `1 / efficiency`. When `k` is close to the
#' number of parameters no exact design comes near the bound, and an optimal one can show 0.9 or
#' less. With fewer runs than parameters and a nonsingular prior, the exchange and greedy methods
#' also use a sharper bound, from the fact that `k` runs inform at most `k` directions.
#'
#' @section Proofs:
#' `control = pick_control(prove = TRUE)` closes that gap by branch and bound. It covers D, A, C and
#' V, with priors, repeats, `keep`, `existing`, quotas and budgets, and without blocks. A finished
#' proof gives `$stopped == "optimal"` and an efficiency of 1. The time can grow exponentially with
#' `k` and the number of parameters, so set a `time_limit`: the result is then the best design and
#' the best bound so far.
#'
#' @section Blocks:
#' \eqn{M} is \eqn{X' V^{-1} X}, where \eqn{V = I + } `variance_ratio` \eqn{ZZ'} and \eqn{Z} holds
#' the block indicators. Fixed blocks absorb the intercept, which then leaves \eqn{M} and \eqn{d},
#' and a prediction is for the average run's block. A split plot's efficiency is `NA`, because no
#' useful bound is known.
#'
#' @section Whole groups:
#' With `group`, the candidates are the groups, such as schools or litters. `k`, quotas and repeats
#' count groups, a group costs the sum of its rows, and `keep` keeps the groups of its rows. The
#' result has all their rows, and names the groups in `groups`. Errors are taken to be independent
#' within a group too.
#'
#' @return A list of class `detpick_design`, with methods for `print()`, [summary()],
#'   [plot()][plot.detpick_design], [as.data.frame()][as.data.frame.detpick_selection], `tidy()`,
#'   `glance()` and `augment()`. Its main fields are:
#'   * `rows`: the `k` positions in `x`. A repeated run appears once per use.
#'   * `value`: the criterion, recomputed from those rows.
#'   * `efficiency`: a proven lower bound on the best possible value over this value.
#'   * `bound`: the value that no design can go below.
#'   * `stopped`: why the search ended, such as `"optimal"`, `"searched"` or `"time_limit"`.
#' @seealso [design_weights()] for fractional designs, and [score_design()] to judge your own.
#' @examples
#' grid <- expand.grid(temp = c(20, 30, 40), time = 1:3, catalyst = c("a", "b"))
#' model <- ~ catalyst + temp * time + I(temp^2)
#' pick_design(grid, 10, model)
#'
#' # Doses for a quadratic, with repeats
#' doses <- data.frame(dose = seq(0, 8, 0.5))
#' table(as.data.frame(pick_design(doses, 12, ~ dose + I(dose^2), replace = TRUE))$dose)
#'
#' # Fewer runs than parameters, under a prior
#' pick_design(grid, 4, model, criterion = "A", prior = 0.1, coded = TRUE)
#'
#' # A design that is proved to be the best
#' pick_design(grid, 8, model, control = pick_control(prove = TRUE))$efficiency
#'
#' # Four whole plots, each at one temperature
#' pick_design(grid, 12, model, blocks = rep(3, 4), hard_to_change = "temp")
#' @export
pick_design <- function(x, k, model = NULL, ..., criterion = "D", prior = NULL, target = NULL,
                        replace = NULL, quotas = NULL, keep = NULL, existing = NULL,
                        method = "exchange", control = pick_control(), coded = NULL,
                        na_action = "fail", family = NULL, coefficients = NULL, blocks = NULL,
                        variance_ratio = NULL, hard_to_change = NULL, potential = NULL,
                        center_points = 0, replicates = 0, cost = NULL, budget = NULL,
                        group = NULL) {
  check_no_dots(...)
  control <- start_control(control)
  method <- check_choice(method, design_methods)
  if (missing(x)) as_table(x)
  k <- if (!missing(k) || is.null(budget)) check_count(k)
  find_design(x, k, design_spec(pick_design, "method"), method, control)
}
