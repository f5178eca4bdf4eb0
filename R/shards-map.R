# One pass over the shards, wherever they are.

#' Read some parts of a source and apply a function to each
#' @param shards A list from `open_shards()`.
#' @param task A function of a part's table, its entry of `each`, and `...`.
#' @param each A list with one entry per part. Parts whose entry is `NULL` are not read.
#' @param args A list of further arguments for `task`.
#' @param stage A string for the progress bar.
#' @param control A [pick_control()] list.
#' @return A list with one result per part.
#' @noRd
map_shards <- function(shards, task, each, args, stage, control) {
  wanted <- which(!vapply(each, is.null, NA))
  jobs <- lapply(wanted, function(i) c(shards$parts[[i]], list(own = each[[i]])))
  pass <- list(task = task, args = args, options = list(
    detpick.threads = control$threads, detpick.max_bytes = getOption("detpick.max_bytes")
  ))
  # A reader that draws random numbers must not make the result depend on the plan.
  seed <- globalenv()$.Random.seed
  on.exit(if (!is.null(seed)) assign(".Random.seed", seed, globalenv()))
  begun <- 0
  bar <- if (control$progress) cli::cli_progress_bar(stage, total = length(jobs))
  results <- vector("list", length(each))
  results[wanted] <- withCallingHandlers(
    if (length(jobs) > 0) send_jobs(shards, jobs, pass),
    detpick_reading = function(signal) {
      if (!is.null(bar)) cli::cli_progress_update(id = bar, set = min(begun, length(jobs) - 1))
      begun <<- begun + 1
    }
  )
  results
}

#' One process's share of a pass
#' @param jobs A list of parts from `list_parts()`, each with its `own` argument for the task.
#' @param pass A list: the `task` and `args` of `map_shards()`, and `options` to run them under.
#' @param read A function that gives a part's table.
#' @return A list of results, or a `detpick_failure` that describes the first error.
#' @noRd
run_jobs <- function(jobs, pass, read) {
  rlang::local_options(!!!pass$options)
  start_control(pick_control(progress = FALSE))
  rlang::local_bindings(columns = list(), .env = running)
  current <- NULL
  tryCatch(
    lapply(jobs, function(job) {
      current <<- job[c("shard", "label")]
      # Conditions of this class are passed on at once, so they outlive a worker that dies.
      classes <- c("detpick_reading", "immediateCondition", "condition")
      signalCondition(structure(list(message = "", label = job$label), class = classes))
      x <- read(job)
      do.call(function(...) pass$task(x, job$own, ...), pass$args, quote = TRUE)
    }),
    # The condition itself could hold a whole shard in its call.
    error = function(cause) {
      classes <- setdiff(grep("^detpick_", class(cause), value = TRUE), "detpick_error")
      failure <- c(current, list(message = conditionMessage(cause), classes = classes))
      structure(failure, class = "detpick_failure")
    }
  )
}

#' The results of `run_jobs()`, or the error for the first shard that failed
#' @param done What it returned.
#' @param several A flag: is `done` a list of what several calls returned?
#' @noRd
job_results <- function(done, several = FALSE) {
  if (!several) done <- list(done)
  failures <- Filter(function(result) inherits(result, "detpick_failure"), done)
  if (length(failures) > 0) {
    failure <- failures[[which.min(vapply(failures, `[[`, 0, "shard"))]]
    refuse(
      "Cannot use {failure$label}.", c("detpick_shard_error", failure$classes),
      shard = failure$shard, parent = simpleError(failure$message)
    )
  }
  unlist(done, recursive = FALSE)
}

#' A pass over surveyed shards, each of which must still be what the survey saw
#' @param survey A list from `survey_shards()`.
#' @param task A function of a shard's table, the settings with that shard's part of any vectors,
#'   the number of rows before it, and `...`.
#' @param ... Further arguments for `task`.
#' @inheritParams map_shards
#' @return A list with one result per shard, which is `NULL` if it has no usable row.
#' @noRd
visit_shards <- function(survey, task, ..., stage, control) {
  settings <- survey$settings
  before <- cumsum(c(0, survey$sizes))
  each <- lapply(seq_along(survey$sizes), function(i) {
    part <- function(value) if (is_per_row(value)) value[before[[i]] + seq_len(survey$sizes[[i]])]
    if (survey$usable[[i]] > 0) {
      list(
        before = before[[i]], fingerprint = survey$fingerprints[[i]], types = survey$types,
        quality = part(settings$quality),
        groups = lapply(settings$quotas, function(quota) part(quota$by))
      )
    }
  })
  args <- list(visit = task, settings = portable_settings(settings), ...)
  map_shards(survey$shards, visit_shard, each, args, stage, control)
}

#' A worker's part of `visit_shards()`
#' @param x A shard's table.
#' @param own A list: what belongs to this shard alone.
#' @param visit A function, the `task` of `visit_shards()`.
#' @param settings A list from `portable_settings()`.
#' @param ... Further arguments for `visit`.
#' @noRd
visit_shard <- function(x, own, visit, settings, ...) {
  if (!identical(fingerprint(x, settings), own$fingerprint)) refuse_changed()
  for (name in names(own$types)) x[[name]] <- as_type(x[[name]], own$types[[name]])
  for (j in which(lengths(own$groups) > 0)) settings$quotas[[j]]$by <- own$groups[[j]]
  if (!is.null(own$quality)) settings$quality <- own$quality
  tryCatch(visit(x, settings, own$before, ...), detpick_no_rows = function(cause) NULL)
}

#' The error for a part that is not what an earlier reading saw
#' @noRd
refuse_changed <- function() {
  refuse(c(
    "Its rows changed between two readings.",
    i = "The data must not be written meanwhile, and {.arg read} must keep the rows' order."
  ))
}

#' A hash of all that a call uses of a table
#' @param x A data frame or a matrix.
#' @inheritParams visit_shard
#' @noRd
fingerprint <- function(x, settings) {
  call <- list(settings = settings)
  columns <- if (is.matrix(x)) list(x) else .subset(x, used_columns(call, names(x)))
  core_fingerprint(c(list(as.double(nrow(x))), columns, lapply(columns, attr, "levels")))
}

#' Rows of the stacked shards, with all their columns
#' @param extract An extract of the shards.
#' @inheritParams visit_shards
#' @noRd
whole_rows <- function(extract, survey, control) {
  if (is.matrix(extract$table) || length(extract$rows) == 0) {
    return(extract$table)
  }
  rows <- sort(unique(extract$rows))
  part <- shard_of(rows, survey$sizes)
  row <- as.integer(rows - cumsum(c(0, survey$sizes))[part])
  table <- take_rows(extract$table, match(rows, extract$rows))
  take_rows(fetch_rows(survey$shards, table, part, row, control), match(extract$rows, rows))
}

#' A pass that gives some rows of each part
#' @inheritParams fetch_rows
#' @return A list of tables.
#' @noRd
read_rows <- function(x, part, row, control) {
  each <- vector("list", length(x$parts))
  each[unique(part)] <- lapply(split(row, part), function(rows) list(rows = rows))
  Filter(length, map_shards(x, as_read, each, list(), "Fetching rows", control))
}

#' The task of that pass
#' @inheritParams visit_shard
#' @noRd
as_read <- function(x, own) x
