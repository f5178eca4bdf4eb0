# Calls into the core's sampling code, and the words for what it refuses.

# Without a time limit, work that is expected to take longer than this is refused.
longest_dpp_seconds <- 3600

#' Call a binding of src/bind_sampling.cpp
#'
#' A part of an exact draw is worth nothing, so here the time limit ends the call with an error.
#' @inheritParams call_core
#' @param features,given The lists of the process and of its conditions, for messages.
#' @noRd
call_dpp <- function(binding, ..., control, random = FALSE, features = NULL, given = NULL) {
  control <- start_control(control)
  # The estimates are rough, so a job that might just finish is given its chance.
  seconds <- if (control$time_limit < Inf) 2 * control$time_limit + 0.2 else longest_dpp_seconds
  limited <- function(..., settings) {
    show_progress <- settings$poll
    settings$poll <- function(stage, fraction) {
      if (proc.time()[["elapsed"]] - control$started > control$time_limit) {
        refuse(c(
          "The time limit of {control$time_limit} second{?s} passed before an exact result.",
          i = "Raise {.arg time_limit} in {.fn pick_control}."
        ), "detpick_time_limit")
      }
      show_progress(stage, fraction)
    }
    settings$max_bytes <- max_bytes()
    settings$max_seconds <- seconds
    binding(..., settings = settings)
  }
  result <- call_core(limited, ..., control = control, random = random)
  reason <- attr(result, "refusal")
  if (identical(reason, "too_slow")) {
    refuse(c(
      "An exact result would take roughly {format_count(signif(result[[1]] * seconds, 1))} seconds,
       and the limit is {if (control$time_limit < Inf) control$time_limit else seconds}.",
      i = "To wait for it, set a longer {.arg time_limit} in {.fn pick_control}.",
      i = "Fewer rows or a smaller {.arg k} take less, and {.fn pick_diverse} picks many spread-out
           rows quickly."
    ), "detpick_time_limit")
  }
  if (is.null(reason)) result else refuse_dpp(reason, result[[1]], result[[2]], features, given)
}

#' Word one of the core's refusals
#' @param reason A string.
#' @param first,second Numbers that go with it.
#' @inheritParams call_dpp
#' @noRd
refuse_dpp <- function(reason, first, second, features, given) {
  k <- given$k
  too_large <- function(why) {
    check_size(first, second, paste0(why, ", and detpick does not approximate. The kernel"))
  }
  switch(reason,
    keep_singular = refuse_impossible(
      "No draw contains all of {.arg keep}: the kernel on those rows is singular."
    ),
    keep_never = refuse_impossible("A row of {.arg keep} is in no draw."),
    drop_always = refuse_impossible("A row of {.arg drop} is in every draw."),
    drop_unavoidable = refuse_impossible("Every draw contains some row of {.arg drop}."),
    drop_inestimable = refuse_impossible(
      "Without {.arg drop}, the rows and the prior do not determine the model."
    ),
    above_rank = if (length(given$drop) == 0) {
      refuse_above_rank(k, as.integer(first), features)
    } else {
      refuse_impossible("{.arg k} is {k}, but without {.arg drop} the kernel's rank is {first}.")
    },
    below_least = refuse_impossible(
      "{.arg k} is {k}, but every draw has at least {first} row{?s}."
    ),
    outside_sizes = refuse_impossible("{.arg k} is {k}, but draws have {first} to {second} rows."),
    improbable_size = refuse(
      "Draws of that many rows are too improbable to compute with.", "detpick_probability_zero"
    ),
    not_marginal = refuse(c(
      "A marginal kernel has eigenvalues from 0 to 1, but the largest of {.arg x} is
       {signif(first, 7)}.",
      i = "For a kernel of similarities, use {.code kernel = \"precomputed\"}."
    )),
    gram = check_size(first, second, "The Gram matrix of the features"),
    polynomials = check_size(first, second, "The table of symmetric polynomials"),
    eigenvalues = too_large("This needs all the kernel's eigenvalues"),
    random_size = too_large("Without k, a draw needs the whole kernel")
  )
}

#' The error for conditions that no draw meets
#' @param reason A string, a cli template.
#' @param envir The environment that it refers to.
#' @noRd
refuse_impossible <- function(reason, envir = parent.frame()) {
  message <- c("The conditions have probability zero.", i = reason)
  refuse(message, "detpick_probability_zero", envir = envir)
}
