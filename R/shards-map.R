# One pass over the shards, under the user's future plan.

#' Read some shards and apply a function to each
#' @param shards A [shards()] list.
#' @param task A function of a shard's table, its entry of `each`, and `...`.
#' @param each A list with one entry per shard. Shards whose entry is `NULL` are not read.
#' @param args A list of further arguments for `task`.
#' @param stage A string for the progress bar.
#' @param control A [pick_control()] list.
#' @return A list with one result per shard.
#' @noRd
map_shards <- function(shards, task, each, args, stage, control) {
  rlang::check_installed("future.apply", "to work on shards.")
  wanted <- which(!vapply(each, is.null, NA))
  jobs <- lapply(wanted, function(i) list(shard = i, source = shards$sources[[i]], own = each[[i]]))
  # A future for each shard would cost more than reading a small file does.
  workers <- future::nbrOfWorkers()
  batch <- (seq_along(jobs) - 1) %% min(workers, length(jobs)) + 1
  worker_options <- list(
    detpick.threads = if (workers > 1) 1L else control$threads,
    detpick.max_bytes = getOption("detpick.max_bytes")
  )
  # A reader that draws random numbers must not make the result depend on the plan.
  seed <- globalenv()$.Random.seed
  on.exit(if (!is.null(seed)) assign(".Random.seed", seed, globalenv()))

  # Tables given as sources are meant to travel, whatever their size.
  rlang::local_options(future.globals.maxSize = getOption("future.globals.maxSize", Inf))
  needs <- user_globals(shards, args$settings)

  started <- integer()
  bar <- if (control$progress) cli::cli_progress_bar(stage, total = length(jobs))
  done <- withCallingHandlers(
    future.apply::future_lapply(
      unname(split(jobs, batch)), run_batch,
      read = shards$read, text = shards$text, task = task, args = args,
      settings = worker_options,
      future.globals = needs$globals, future.packages = needs$packages,
      future.seed = NULL, future.chunk.size = 1, future.label = "detpick-%d"
    ),
    detpick_reading = function(signal) {
      started <<- c(started, signal$shard)
      finished <- min(length(started), length(jobs)) - 1
      if (!is.null(bar)) cli::cli_progress_update(id = bar, set = finished)
    },
    FutureError = function(cause) refuse_lost_worker(cause, shards, split(wanted, batch), started)
  )
  failures <- Filter(function(result) inherits(result, "detpick_failure"), done)
  if (length(failures) > 0) {
    refuse_shard(failures[[which.min(vapply(failures, `[[`, 0, "shard"))]], shards)
  }
  results <- vector("list", length(each))
  results[wanted[order(batch)]] <- unlist(done, recursive = FALSE)
  results
}

#' The variables and packages that the user's reader, sources and formulas rely on
#' @inheritParams map_shards
#' @param settings A list from `portable_settings()`.
#' @noRd
user_globals <- function(shards, settings) {
  formulas <- c(settings[c("model", "quality")], lapply(settings$quotas, `[[`, "by"))
  helpers <- lapply(Filter(rlang::is_formula, formulas), function(f) as.list(environment(f)))
  code <- c(list(shards$read), shards$sources, unlist(helpers, recursive = FALSE))
  globals <- list()
  packages <- "detpick"
  seen <- list()
  # A closure carries its own variables. Only those of the global environment must be sent by name.
  follow <- function(f) {
    if (is.list(f) && !is.data.frame(f)) lapply(unclass(f), follow)
    own <- rlang::is_closure(f) && !isNamespace(environment(f))
    if (!own || any(vapply(seen, identical, NA, f))) {
      return()
    }
    seen[[length(seen) + 1]] <<- f
    for (name in globals::findGlobals(f, envir = environment(f))) {
      home <- environment(f)
      while (!identical(home, emptyenv()) && !exists(name, home, inherits = FALSE)) {
        home <- parent.env(home)
      }
      place <- environmentName(home)
      if (place == "R_GlobalEnv") globals[name] <<- list(home[[name]])
      if (startsWith(place, "package:")) packages <<- union(packages, substring(place, 9))
      if (place %in% c("", "R_GlobalEnv")) follow(home[[name]])
    }
  }
  follow(code)
  list(globals = globals, packages = packages)
}

#' A worker's share of a pass
#' @param jobs A list of lists, each with `shard`, `source` and `own`.
#' @param read The user's function, or `NULL`.
#' @param settings A list of options.
#' @inheritParams read_delimited
#' @inheritParams map_shards
#' @return A list of results, or a `detpick_failure` that describes the first error.
#' @noRd
run_batch <- function(jobs, read, text, task, args, settings) {
  old <- options(settings)
  on.exit(options(old))
  shard <- NULL
  tryCatch(
    lapply(jobs, function(job) {
      shard <<- job$shard
      # Conditions of this class are passed on at once, so they outlive a worker that dies.
      classes <- c("detpick_reading", "immediateCondition", "condition")
      signalCondition(structure(list(message = "", shard = shard), class = classes))
      x <- read_shard(job$source, read, text)
      do.call(function(...) task(x, job$own, ...), args, quote = TRUE)
    }),
    # The condition itself could hold a whole shard in its call.
    error = function(cause) {
      classes <- setdiff(grep("^detpick_", class(cause), value = TRUE), "detpick_error")
      failure <- list(shard = shard, message = conditionMessage(cause), classes = classes)
      structure(failure, class = "detpick_failure")
    }
  )
}

#' The error for a shard on which a pass failed
#' @param failure A list from `run_batch()`.
#' @inheritParams map_shards
#' @noRd
refuse_shard <- function(failure, shards) {
  refuse(
    "Cannot use {shard_labels(shards)[[failure$shard]]}.",
    c("detpick_shard_error", failure$classes),
    shard = failure$shard, parent = simpleError(failure$message)
  )
}

#' The error for a worker that died
#' @param cause A `FutureError`, whose message has the future's label.
#' @param batches A list of integer vectors, each future's shards.
#' @param started An integer vector of the shards that were begun.
#' @inheritParams map_shards
#' @noRd
refuse_lost_worker <- function(cause, shards, batches, started) {
  text <- conditionMessage(cause)
  label <- regmatches(text, regexec("detpick-([0-9]+)", text))[[1]]
  if (length(label) > 0) batches <- batches[as.integer(label[[2]])]
  lost <- unlist(lapply(batches, function(batch) {
    begun <- intersect(batch, started)
    if (length(begun) > 0) max(begun) else batch
  }), use.names = FALSE)
  refuse(c(
    "A worker was lost on {if (length(lost) > 1) 'one of ' else ''}\\
     {first_few(shard_labels(shards)[lost])}.",
    i = "If it ran out of memory, use smaller shards. Call {.fn future::plan} again to replace it."
  ), "detpick_shard_error", shard = lost, parent = simpleError(text))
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
  if (!identical(fingerprint(x), own$fingerprint)) {
    refuse(c(
      "Its rows changed between two readings.",
      i = "{.arg read} must give the same rows in the same order. A query needs an ORDER BY."
    ))
  }
  for (name in names(own$types)) x[[name]] <- as_type(x[[name]], own$types[[name]])
  for (j in which(lengths(own$groups) > 0)) settings$quotas[[j]]$by <- own$groups[[j]]
  if (!is.null(own$quality)) settings$quality <- own$quality
  tryCatch(visit(x, settings, own$before, ...), detpick_no_rows = function(cause) NULL)
}

#' A hash of a table's size and of a spread of its rows
#' @param x A data frame or a matrix.
#' @noRd
fingerprint <- function(x) {
  sample <- take_rows(x, spread_rows(nrow(x), 64))
  plain <- lapply(Filter(is.atomic, sample), function(column) {
    if (is.double(column)) as.vector(unclass(column)) + 0 else enc2utf8(paste(column))
  })
  rlang::hash(list(nrow(x) + 0, unname(plain)))
}
