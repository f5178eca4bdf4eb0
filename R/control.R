#' Control the search
#'
#' @param effort A number of at least 0 that scales the length of the search. With one seed, more
#'   effort never gives a worse result.
#' @param time_limit A number of seconds. The search then returns its best result so far, and says
#'   so. It always finishes one valid result first.
#' @param threads A whole number of threads. Results do not depend on it.
#' @param progress A flag: show a progress bar during long work?
#' @param prove A flag, for [pick_design()]: search until the design is proved optimal? See the
#'   section on proofs there.
#'
#' @section Options:
#' * `detpick.threads`: the default number of threads, 2.
#' * `detpick.max_bytes`: the size of the largest matrix that a function may create, 4e9. A job that
#'   needs more is refused before anything is allocated.
#'
#' @return A list of class `detpick_control`.
#' @examples
#' pick_control(effort = 5, time_limit = 10)
#' @export
pick_control <- function(effort = 1, time_limit = Inf, threads = getOption("detpick.threads", 2),
                         progress = interactive(), prove = FALSE) {
  structure(
    list(
      effort = check_number(effort, 0),
      time_limit = check_number(time_limit, 0, infinite = TRUE),
      threads = min(check_count(threads), 256L),
      progress = check_flag(progress),
      prove = check_flag(prove)
    ),
    class = "detpick_control"
  )
}

# The control of the verb that is running, for the passes that its helpers make over the data.
running <- new.env(parent = emptyenv())

#' Check a `control` argument and start its clock, so that the time limit covers the whole call
#' @param control The value given.
#' @param frame The verb's environment. Until it returns, `current_control()` follows `control`.
#' @noRd
start_control <- function(control, frame = parent.frame()) {
  if (!inherits(control, "detpick_control")) {
    refuse("{.arg control} must come from {.fn pick_control}, not {describe_value(control)}.")
  }
  control$started <- control$started %||% proc.time()[["elapsed"]]
  control$prove <- isTRUE(control$prove) # absent from format 1
  restore <- as.call(list(assign, "control", running$control, running))
  do.call(on.exit, list(restore, TRUE, FALSE), envir = frame)
  running$control <- control
  control
}

#' The threads and progress setting of the running verb, for work that must finish in any case
#' @noRd
current_control <- function() {
  control <- running$control %||% pick_control()
  control$time_limit <- Inf
  control
}

#' Call the C++ core
#'
#' Supplies the seed, the time left and the progress bar, and gives failures the package's class.
#' @param binding A function from RcppExports.R whose last argument is `settings`.
#' @param ... Its other arguments.
#' @param control A [pick_control()] list.
#' @param random A flag: draw a seed from R? Deterministic work leaves R's generator alone.
#' @noRd
call_core <- function(binding, ..., control = current_control(), random = FALSE) {
  frame <- environment()
  bar <- NULL
  poll <- function(stage, fraction) {
    if (!control$progress) {
      return()
    }
    bar <<- bar %||% cli::cli_progress_bar(
      total = 1000, auto_terminate = FALSE, .envir = frame,
      format = "{cli::pb_status} {cli::pb_bar} {cli::pb_percent} {cli::pb_elapsed}"
    )
    cli::cli_progress_update(set = round(1000 * fraction), status = stage, id = bar, .envir = frame)
  }
  now <- proc.time()[["elapsed"]]
  settings <- list(
    threads = control$threads,
    effort = control$effort,
    time_limit = control$time_limit - (now - control$started %||% now),
    seed = if (random) sum(floor(stats::runif(2) * 2^26) * c(1, 2^26)) else 0,
    poll = poll
  )
  tryCatch(
    binding(..., settings = settings),
    `detpick::Failure` = function(failure) refuse("{conditionMessage(failure)}"),
    `std::bad_alloc` = function(failure) {
      refuse("There is not enough memory for this job.", "detpick_too_large")
    }
  )
}
