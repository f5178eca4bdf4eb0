# What runs cost, and the budget for them.

#' Designs under a budget
#'
#' Where runs differ in what they cost, give [pick_design()] or [design_weights()] their `cost` and
#' a `budget`. Leave out `k`, and the number of runs is chosen too: many cheap ones, or a few dear
#' ones that tell more. With `k`, the design has exactly that many runs and stays within the budget.
#'
#' @section Costs:
#' `cost` is a one-sided formula that computes each candidate's cost from the columns of `x`, such
#' as `~ price` or `~ 20 + 3 * dose`. It can also be a column's name, a numeric vector with one
#' entry per row, or one number for all. Costs must be positive, in the units of `budget`. A row is
#' paid for each time that it is used. Rows in `keep` count toward the budget, and `existing` runs
#' do not. The default model, `~ .`, includes a column of prices like any other.
#'
#' A budget combines with [quotas][quota], priors and every criterion. With `blocks`, give `k` too.
#' With `group`, a group costs the sum of its rows.
#' [coreset()], [shards()] and the randomized methods do not take one.
#'
#' @section The result:
#' `$cost` is what the design costs, and `$k` is its number of runs. `$efficiency` compares it with
#' the best design within the budget: of any size, unless `k` was given. That bound allows fractions
#' of runs, so it is loose where the budget buys only a few. [score_design()] makes the same
#' comparison, for such a result or for your own runs with `cost` and `budget`.
#'
#' @examples
#' doses <- data.frame(dose = seq(0, 10, 0.5))
#' curve <- ~ dose + I(dose^2)
#'
#' # High doses cost more, so the design has fewer of them.
#' design <- pick_design(doses, model = curve, cost = ~ 2 + dose, budget = 120, replace = TRUE)
#' table(as.data.frame(design)$dose)
#' design$cost
#'
#' # Exactly 20 runs for the same money
#' pick_design(doses, 20, curve, cost = ~ 2 + dose, budget = 120, replace = TRUE)
#'
#' # Six runs at each of three doses cost 126. What would the best use of that money gain?
#' even <- data.frame(dose = rep(c(0, 5, 10), 6))
#' score_design(even, doses, curve, cost = ~ 2 + dose, budget = 126)
#' @name budgets
NULL

# Of the budget, so that three runs at 0.1 fit into 0.3. The core has the same allowance.
cost_round_off <- 1e-13

# The solvers keep a few numbers for each run that the budget could buy.
most_budget_runs <- 1e7

#' Check `cost` and `budget`
#' @inheritParams design_problem
#' @param k An integer, or `NULL` if the number of runs is free.
#' @param rows An integer vector, the positions in `x` that are used. `NULL` is all.
#' @param kept An integer vector: the positions of `keep` among the used rows.
#' @return `NULL` without a budget. Otherwise a list: `cost`, one per used row; the `total`; `kept`;
#'   `money`, what those leave of it; the flag `free`; and `k`, then the most runs that it buys.
#' @noRd
check_budget <- function(spec, x, k, rows, kept, fractional) {
  if (is.null(spec$budget) && is.null(spec$cost)) {
    return(NULL)
  }
  if (is.null(spec$budget)) refuse("{.arg cost} needs a {.arg budget}, the most to spend.")
  if (is.null(spec$cost)) {
    refuse("{.arg budget} needs {.arg cost}, what each run costs, as in {.code cost = ~ price}.")
  }
  total <- check_number(spec$budget, 0, exclusive = TRUE, arg = "budget")
  cost <- row_costs(spec$cost, x, rows)
  paid <- sum(cost[kept])
  if (paid > total * (1 + cost_round_off)) refuse_budget(total, "the rows in `keep` cost", paid)
  budget <- list(
    cost = cost, total = total, kept = kept, money = max(total - paid, 0), free = is.null(k)
  )
  budget$k <- k %||% affordable_runs(budget, isTRUE(spec$replace), fractional)
  budget
}

#' The cost of each used row
#' @param cost The argument as given.
#' @inheritParams check_budget
#' @noRd
row_costs <- function(cost, x, rows) {
  cost <- evaluate_cost(cost, x)
  if (!is.numeric(cost) || !length(cost) %in% c(1, nrow(x))) {
    refuse(
      "{.arg cost} must give a number for each of the {format_count(nrow(x))} rows of {.arg x}, not
       {describe_value(cost)}."
    )
  }
  cost <- rep_len(as.double(cost), nrow(x))
  if (!is.null(rows)) cost <- cost[rows]
  if (anyNA(cost) || min(cost) <= 0 || max(cost) == Inf) {
    at <- which(!is.finite(cost) | cost <= 0)
    bad <- rows[at] %||% at
    refuse(c(
      "{.arg cost} must be positive and finite, but is {first_few(cost[at])} in
       {cli::qty(length(bad))}row{?s} {first_few(bad)}.",
      i = "Leave such rows out. Runs that are made and paid for belong in {.arg existing}."
    ), "detpick_budget_error", rows = bad)
  }
  cost
}

#' The values that a name, a formula or a vector of costs stands for
#' @inheritParams row_costs
#' @noRd
evaluate_cost <- function(cost, x) {
  if (rlang::is_string(cost)) {
    if (!cost %in% column_names(x)) {
      refuse("{.arg cost} is {.val {cost}}, not a column of {.arg x}.")
    }
    cost <- rlang::new_formula(NULL, as.name(cost), baseenv())
  }
  if (rlang::is_formula(cost, lhs = FALSE)) {
    columns <- formula_columns(cost, x)
    columns <- Map(plain_column, columns, names(columns))
    cost <- tryCatch(eval(cost[[2]], columns, environment(cost)), error = function(cause) {
      refuse("{.arg cost} cannot be computed from the columns of {.arg x}.", parent = cause)
    })
  }
  if (is.atomic(cost) && !is.null(cost)) plain_column(cost, "cost") else cost
}

#' The most runs that a budget buys, `keep` included. For weights it is rounded up.
#' @param budget A list from `check_budget()`.
#' @param replace A flag.
#' @inheritParams check_budget
#' @noRd
affordable_runs <- function(budget, replace, fractional) {
  kept <- budget$kept
  money <- budget$money * (1 + cost_round_off)
  cheapest <- min(budget$cost)
  runs <- floor(money / cheapest) + fractional
  if (!replace) {
    open <- if (length(kept) > 0) budget$cost[-kept] else budget$cost
    if (runs > 0 && runs < length(open)) open <- sort(open, partial = runs)[seq_len(runs)]
    runs <- min(sum(cumsum(sort(open)) <= money) + fractional, length(open))
  }
  if (runs + length(kept) == 0) refuse_budget(budget$total, "the cheapest run costs", cheapest)
  if (runs > most_budget_runs) {
    refuse(c(
      "{.arg budget} buys {format_count(runs)} runs of the cheapest row, but at most
       {format_count(most_budget_runs)} can be planned.",
      i = "Plan for a part of the budget, and repeat that design."
    ), "detpick_budget_error")
  }
  as.integer(runs + length(kept))
}

#' Refuse a budget below the least that `k` and the quotas can cost
#' @inheritParams affordable_runs
#' @param least A number, a bound on the cost of the picks besides `keep`.
#' @param k A count.
#' @param quotas A flag: are there any?
#' @noRd
check_least_cost <- function(budget, least, k, quotas) {
  if (least > budget$money + budget$total * cost_round_off) {
    runs <- c(if (!budget$free) format_count(k), "runs", if (quotas) "that meet the quotas")
    least <- signif(least + budget$total - budget$money, 10)
    refuse_budget(budget$total, paste(c(runs, "cost at least"), collapse = " "), least)
  }
}

#' The error for a budget that is too small
#' @param total,needed Numbers: the budget, and a cost above it.
#' @param what A string, the words before that cost.
#' @param hint An optional cli template.
#' @noRd
refuse_budget <- function(total, what, needed, hint = NULL) {
  refuse(
    c("{.arg budget} is {format_money(total)}, but {what} {format_money(needed)}.", i = hint),
    "detpick_budget_error",
    needed = needed
  )
}

#' An amount, with enough digits to be typed back as a budget
#' @param amount A number.
#' @noRd
format_money <- function(amount) format(amount, digits = 14, big.mark = ",", scientific = 6)

#' The least that a design which estimates the model can cost, with no regard to quotas
#'
#' Independent rows form a matroid, so it is best to take the cheapest first.
#' @param problem A list from `design_problem()`, with a budget.
#' @noRd
least_estimable_cost <- function(problem) {
  budget <- problem$budget
  fixed <- NROW(problem$fixed)
  rows <- rbind(problem$fixed, problem$matrix)[, problem$basis$kept, drop = FALSE]
  rows <- t(backsolve(qr.R(qr(rows, tol = 0)), t(rows), transpose = TRUE))
  chosen <- call_core(core_independent_rows, rows, c(numeric(fixed), -budget$cost)) - fixed
  chosen <- chosen[chosen > 0]
  more <- if (budget$free) 0 else max(problem$picks - length(chosen), 0)
  others <- if (isFALSE(problem$spec$replace)) {
    sort(replace(budget$cost, c(chosen, budget$kept), Inf))[seq_len(more)]
  } else {
    more * min(budget$cost)
  }
  budget$total - budget$money + sum(budget$cost[chosen], others)
}

#' The error for a search under linear limits that found no design. Otherwise it does nothing.
#' @inheritParams refuse_inestimable
#' @noRd
refuse_within_limits <- function(problem, fractional = FALSE) {
  budget <- problem$budget
  short <- !fractional && !isTRUE(budget$free) && problem$k < runs_needed(problem)
  if (is.null(problem$quotas$member) || short) {
    return(invisible())
  }
  by_rows <- all(!is.null(budget), !fractional, is.null(problem[["group"]]))
  needed <- if (by_rows) least_estimable_cost(problem)
  if (isTRUE(needed > budget$total * (1 + cost_round_off))) {
    size <- if (!budget$free) paste("of", counted(problem$k, "run"))
    words <- c("a design", size, "that estimates every parameter costs at least")
    what <- paste(words, collapse = " ")
    refuse_budget(budget$total, what, needed, "Raise it, or use a smaller model or a {.arg prior}.")
  }
  quotas <- problem$quotas$description
  given <- c(`the quotas` = !is.null(quotas), `the budget` = !is.null(budget))
  refuse(c(
    "No design was found that meets {names(which(given))} and can estimate the model.",
    i = if (!is.null(quotas)) "The quotas are: {quotas}.",
    i = "Loosen the limits, or use a smaller model or a {.arg prior}."
  ), c("detpick_quota_error", "detpick_budget_error")[given])
}

#' The rows that no exact design can afford. Leaving them out sharpens the bound.
#' @inheritParams affordable_runs
#' @noRd
unaffordable_rows <- function(budget) {
  if (!is.null(budget)) which(budget$cost > budget$money * (1 + cost_round_off))
}

#' Take the idle runs out of the engine's answer, and add its `cost` and its size `k`
#' @param found A list from the engine, with `rows` among the used rows and perhaps `weights`.
#' @inheritParams least_estimable_cost
#' @noRd
settle_budget <- function(found, problem) {
  budget <- problem$budget
  if (is.null(budget)) {
    return(found)
  }
  made <- found$rows <= length(budget$cost)
  found$rows <- found$rows[made]
  uses <- rep(1L, sum(made))
  if (length(found$weights) > 0) uses <- found$weights <- found$weights[made]
  found$cost <- sum(budget$cost[budget$kept], uses * budget$cost[found$rows])
  if (budget$free) found$k <- length(budget$kept) + sum(uses)
  found
}
