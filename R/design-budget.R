#' What each number of runs would buy
#'
#' Finds a design of each size, for choosing a budget.
#'
#' @inheritParams pick_design
#' @param k An integer vector of numbers of runs, or of groups if there is a `group`.
#' @param ... For `design_budget()`, other arguments of [pick_design()], by name. For `plot()`,
#'   arguments of [title()].
#' @param block_size A whole number of runs per block or whole plot, in place of `blocks`. A last
#'   block takes any remainder. For a split-split plot, the runs per whole plot and per subplot.
#' @param effect,alpha Numbers, as for [design_power()]. Give `effect` to compare the sizes' power.
#' @param control A list from [pick_control()]. Its time limit is shared among the sizes. The
#'   default search is short, so [pick_design()] may do a little better at the size you settle on.
#' @return A data frame of class `detpick_budget`, with one row per size: `k`; the `value`, `bound`,
#'   `efficiency` and any `cost` of [pick_design()]; and `per_run`, the information per run (one
#'   over `k` times `value`) as a share of the best in the table. Sizes at which `per_run` peaks
#'   suit the model. With `effect` there are also `weakest`, the term that is hardest to detect, and
#'   its `power`, which is `NA` if it cannot be tested. A size for which no design exists has `NA`
#'   throughout, and a warning says why.
#' @examples
#' grid <- expand.grid(a = -1:1, b = -1:1)
#' budget <- design_budget(grid, 6:16, ~ a * b + I(a^2) + I(b^2), replace = TRUE, effect = 3)
#' budget
#' plot(budget)
#' @export
design_budget <- function(x, k, model = NULL, ..., block_size = NULL, effect = NULL, alpha = 0.05,
                          control = pick_control(effort = 0.2)) {
  control <- start_control(control)
  if (missing(k) || !is.numeric(k) || length(k) == 0) {
    refuse("{.arg k} must hold the numbers of runs to compare, such as {.code 10:20}.")
  }
  k <- sort(unique(vapply(k, check_count, 0L, arg = "k")))
  if ("blocks" %in% ...names()) {
    refuse("{.arg blocks} fits only one {.arg k}. Give {.arg block_size} in its place.")
  }
  if (!length(block_size) %in% 0:2) refuse("{.arg block_size} must be one or two whole numbers.")
  block_size <- vapply(block_size, check_count, 0L, arg = "block_size")
  if (!is.null(effect)) check_number(effect)
  if (control$progress) bar <- cli::cli_progress_bar("Designing", total = length(k))
  designs <- lapply(seq_along(k), function(i) {
    if (control$progress) cli::cli_progress_update(set = i - 1, id = bar)
    share <- share_of_time(control, length(k) - i + 1)
    design <- rlang::try_fetch(
      pick_design(x, k[[i]], model, ..., blocks = block_sizes(k[[i]], block_size), control = share),
      detpick_error = identity
    )
    if (is_design_result(design)) budget_row(design, effect, alpha, share) else design
  })
  budget_table(k, designs)
}

#' A control for the next of some jobs, with an equal share of the time that is left
#' @inheritParams design_budget
#' @param jobs A count of the jobs still to do.
#' @noRd
share_of_time <- function(control, jobs) {
  used <- proc.time()[["elapsed"]] - control$started
  control$time_limit <- used + max(control$time_limit - used, 0) / jobs
  control
}

#' The `blocks` argument of [pick_design()] for blocks of a given size, and perhaps subblocks
#' @param runs A count.
#' @param size An integer vector of up to two sizes, outermost first.
#' @noRd
block_sizes <- function(runs, size) {
  divide <- function(total, each) tabulate((seq_len(total) - 1) %/% each + 1)
  blocks <- if (length(size) > 0) divide(runs, size[[1]])
  if (length(size) < 2) blocks else list(blocks, unlist(lapply(blocks, divide, size[[2]])))
}

#' One design's figures, with its weakest term if there is an `effect`
#' @inheritParams design_power
#' @noRd
budget_row <- function(design, effect, alpha, control) {
  row <- structure(
    Filter(length, unclass(design)[c("value", "bound", "efficiency", "cost")]),
    unit = if (is.null(design[["groups"]])) "run" else "group",
    label = sprintf("The %s criterion is the %s.", design$criterion, value_meaning(design)),
    timed_out = design$stopped == "time_limit", scales = design$criterion != "alias"
  )
  if (!is.null(effect)) {
    power <- withCallingHandlers(
      rlang::try_fetch(
        design_power(design, effect = effect, alpha = alpha, control = control),
        error = function(cause) if (inherits(cause, "detpick_untestable")) NULL else rlang::zap()
      ),
      detpick_untestable = function(cause) tryInvokeRestart("muffleWarning")
    ) %||% list(term = NA_character_, power = NA_real_)
    weakest <- order(round(power$power, 10), na.last = FALSE)[[1]]
    row[c("power", "weakest")] <- list(power$power[[weakest]], power$term[[weakest]])
  }
  row
}

#' The result of [design_budget()]
#' @inheritParams design_budget
#' @param rows A list with, for each size, a result of `budget_row()` or an error.
#' @noRd
budget_table <- function(k, rows) {
  failed <- vapply(rows, inherits, NA, "condition")
  if (all(failed)) stop(rows[[length(rows)]])
  if (any(failed)) {
    caution(c(
      "There is no design with {.arg k} = {first_few(k[failed], 8)}.",
      x = "{rlang::cnd_header(rows[failed][[1]])}"
    ), "detpick_impossible_size")
  }
  rows <- rows[!failed]
  if (any(vapply(rows, attr, NA, "timed_out"))) notify("The time limit cut some searches short.")
  table <- take_rows(vctrs::vec_rbind(!!!lapply(rows, new_frame)), match(k, k[!failed]))
  scaled <- if (attr(rows[[1]], "scales")) k * table$value else NA_real_ * k
  table$per_run <- min(scaled, Inf, na.rm = TRUE) / scaled
  structure(
    new_frame(c(list(k = k), table)),
    class = c("detpick_budget", "data.frame"), criterion = attr(rows[[1]], "label"),
    unit = attr(rows[[1]], "unit")
  )
}
