# Files are read under the user's future plan.

#' Share some jobs among the workers
#' @inheritParams run_jobs
#' @inheritParams read_part
#' @return A list with one result for each job.
#' @noRd
on_workers <- function(jobs, pass, reader) {
  if (!isNamespaceLoaded("future") || inherits(future::plan(), "sequential")) {
    return(job_results(run_file_jobs(jobs, pass, reader)))
  }
  rlang::check_installed("future.apply", "to read shards on workers.")
  # A future for each job would cost more than reading a small file does.
  workers <- future::nbrOfWorkers()
  batch <- (seq_along(jobs) - 1) %% min(workers, length(jobs)) + 1
  for (i in seq_along(jobs)) jobs[[i]]["source"] <- list(portable_function(jobs[[i]]$source))
  batches <- unname(split(jobs, batch))
  if (workers > 1) pass$options$detpick.threads <- 1L
  # Tables given as sources are meant to travel, whatever their size.
  rlang::local_options(future.globals.maxSize = getOption("future.globals.maxSize", Inf))
  reader$read <- portable_function(reader$read)
  started <- character()
  done <- withCallingHandlers(
    future.apply::future_lapply(
      batches, run_file_jobs,
      pass = pass, reader = reader, future.globals = FALSE, future.packages = "detpick",
      future.seed = NULL, future.chunk.size = 1, future.label = "detpick-%d"
    ),
    detpick_reading = function(signal) started <<- c(started, signal$label),
    FutureError = function(cause) refuse_lost_worker(cause, batches, started)
  )
  job_results(done, several = TRUE)[order(order(batch))]
}

#' `run_jobs()` for files
#' @inheritParams on_workers
#' @noRd
run_file_jobs <- function(jobs, pass, reader) {
  run_jobs(jobs, pass, function(part) read_part(part, reader))
}

#' The error for a worker that died
#' @param cause A `FutureError`, whose message has the future's label.
#' @param batches A list of lists, each future's jobs.
#' @param started A character vector, the labels of the jobs that were begun.
#' @noRd
refuse_lost_worker <- function(cause, batches, started) {
  text <- conditionMessage(cause)
  label <- regmatches(text, regexec("detpick-([0-9]+)", text))[[1]]
  if (length(label) > 0) batches <- batches[as.integer(label[[2]])]
  lost <- unlist(recursive = FALSE, lapply(batches, function(batch) {
    begun <- Filter(function(job) job$label %in% started, batch)
    if (length(begun) > 0) utils::tail(begun, 1) else batch
  }))
  refuse(c(
    "A worker was lost on {if (length(lost) > 1) 'one of ' else ''}\\
     {first_few(vapply(lost, `[[`, '', 'label'))}.",
    i = "If it ran out of memory, use smaller shards. Call {.fn future::plan} again to replace it."
  ), "detpick_shard_error", shard = vapply(lost, `[[`, 0L, "shard"), parent = simpleError(text))
}
