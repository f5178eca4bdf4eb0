# The functions that learn from their rows: scale(), poly(), splines, cut() and factor().

#' Write into a call what its own function learns from row-wise arguments
#' @inheritParams freeze_arguments
#' @param fn The function.
#' @noRd
freeze_result <- function(call, name, fn, lesson, inner) {
  known <- !is.null(row_arguments(call, name))
  if (known && !learns_from_rows(call, name, fn, lesson, inner)) {
    return(call)
  }
  if (is.null(lesson$data)) {
    lesson[[if (known) "learns" else "bound"]] <- TRUE
    return(call)
  }
  call <- with_matched_arguments(call, name, fn)
  value <- learned_value(call, lesson)
  frozen <- switch(if (name %in% factor_functions) "factor" else name,
    factor = frozen_factor(call, value, lesson),
    scale = frozen_scale(call, value),
    cut = frozen_cut(call, lesson),
    poly = ,
    polym = frozen_poly(call, name, value, lesson),
    "-" = ,
    difftime = frozen_duration(call, value),
    # This is how other packages' bases declare what they have learned.
    stats::makepredictcall(value, call)
  )
  lesson$bound <- lesson$bound | is.null(frozen) | !known & identical(frozen, call)
  lesson$last <- list(call = frozen, value = value)
  frozen %||% call
}

#' A call to a function that learns, with its settings named
#' @inheritParams freeze_result
#' @noRd
with_matched_arguments <- function(call, name, fn) {
  switch(name,
    scale = ,
    ns = ,
    bs = match.call(fn, call),
    cut = match.call(cut.default, call),
    factor = ,
    ordered = match.call(factor, call),
    call
  )
}

#' Does this known function take anything from the rows as a whole?
#' @inheritParams freeze_result
#' @noRd
learns_from_rows <- function(call, name, fn, lesson, inner) {
  call <- with_matched_arguments(call, name, fn)
  setting <- function(argument) constant_value(call[[argument]], lesson)
  given <- function(argument) isFALSE(setting(argument)) || is.numeric(setting(argument))
  if (name %in% factor_functions) {
    return(is.null(call[["levels"]]) && (inner || !is.null(call[["labels"]])))
  }
  switch(name,
    scale = !given("center") || !given("scale"),
    cut = length(setting("breaks")) == 1,
    poly = ,
    polym = is.null(call[["coefs"]]) && !isTRUE(setting("raw")),
    ns = ,
    bs = is.null(call[["Boundary.knots"]]) || !is.null(call[["df"]]),
    # The difference of two times takes its units from the smallest one.
    "-" = "as.POSIXct" %in% all.names(call) ||
      "times" %in% lapply(lesson$encoding$types[all.vars(call)], `[[`, "kind"),
    difftime = is.null(call[["units"]]),
    FALSE
  )
}

#' A call to [scale()] with its center and scale written in
#' @param call A call with matched arguments.
#' @param value Its value.
#' @noRd
frozen_scale <- function(call, value) {
  for (argument in c("center", "scale")) {
    if (!isFALSE(call[[argument]])) {
      call[[argument]] <- attr(value, paste0("scaled:", argument)) %||% FALSE
    }
  }
  call
}

#' A call that keeps the units of the duration that it gave
#' @inheritParams frozen_scale
#' @noRd
frozen_duration <- function(call, value) {
  if (inherits(value, "difftime")) call("units<-", call, units(value)) else call
}

#' A call to [poly()] or [polym()] with its basis written in
#' @inheritParams freeze_result
#' @param value Its value.
#' @noRd
frozen_poly <- function(call, name, value, lesson) {
  coefs <- attr(value, "coefs")
  # polym(), which also serves a matrix, reads a list of bases even where it wrote only one.
  if (!is.null(coefs$alpha)) {
    first <- call[[row_arguments(call, name)[[1]]]]
    if (name == "polym" || is.matrix(learned_value(first, lesson))) coefs <- list(coefs)
  }
  call$coefs <- coefs
  call
}

#' A call to [cut()] with the breaks that it takes for a number of intervals, or `NULL`
#' @inheritParams frozen_scale
#' @inheritParams freeze
#' @noRd
frozen_cut <- function(call, lesson) {
  values <- learned_value(call$x, lesson)
  if (!is.numeric(values) || min(values) == max(values)) {
    return(NULL)
  }
  ends <- range(values)
  breaks <- seq.int(ends[[1]], ends[[2]], length.out = learned_value(call$breaks, lesson) %/% 1 + 1)
  call$breaks <- replace(breaks, c(1, length(breaks)), ends + c(-1, 1) * diff(ends) / 1000)
  call
}

#' A call that makes a factor, with its levels written in
#' @inheritParams freeze_result
#' @param value The factor.
#' @noRd
frozen_factor <- function(call, value, lesson) {
  labelled <- !is.null(call[["labels"]])
  if (labelled) {
    unlabelled <- `$<-`(call, "labels", NULL)
    value <- learned_value(unlabelled, lesson)
  }
  closed <- list(call = if (labelled) unlabelled else call, levels = levels(value))
  lesson$closed <- c(lesson$closed, list(closed))
  if (labelled) {
    return(`$<-`(call, "levels", levels(value)))
  }
  exclude <- if (anyNA(levels(value))) list(exclude = NULL)
  rlang::call2("factor", call, levels = levels(value), ordered = is.ordered(value), !!!exclude)
}
