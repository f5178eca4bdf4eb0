#' The runs in the random order in which to make them
#'
#' Blocks or whole plots come in random order, and so do the subplots and runs within each. A
#' block's runs stay together, so a hard-to-change factor is set once per whole plot. [set.seed()]
#' fixes the order.
#'
#' @param design A result of [pick_design()], or a data frame or matrix with one row per run. A
#'   column `.block` defines blocks or whole plots, and `.subblock` the subplots within them.
#' @return A data frame with the order in `.run`, then any `.block` and `.subblock`, then the runs'
#'   own columns. A design's `existing` runs are left out, since they have been made.
#' @seealso [design_fit()] analyzes the sheet once the responses have been added to it.
#' @examples
#' grid <- expand.grid(temp = c(20, 40), time = 1:3)
#' run_sheet(pick_design(grid, 8, ~ temp * time, blocks = rep(2, 4), hard_to_change = "temp"))
#' @export
run_sheet <- function(design) {
  check_whole_runs(design)
  runs <- if (inherits(design, "detpick_selection")) design$data else as_table(design, "design")
  n <- nrow(runs)
  runs <- take_rows(runs, seq_len(n))
  groups <- unname(read_strata(runs)$groups)
  if (length(groups) == 0) groups <- list(rep(1L, n))
  shuffled <- lapply(groups, function(group) sample.int(max(group))[group])
  runs <- take_rows(runs, do.call(order, c(shuffled, list(sample.int(n)))))
  columns <- order(match(names(runs), stratum_columns))
  columns <- columns[names(runs)[columns] != ".run"]
  new_frame(c(list(.run = seq_len(n)), .subset(runs, columns)), n, row_names(runs))
}
