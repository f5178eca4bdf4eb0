# What a coreset was built for, and whether two of them, or a coreset and a call, agree.

coreset_arguments <- c(
  "k", "model", "purpose", "criterion", "quotas", "replace", "zeta", "prior", "target", "kernel",
  "quality", "bandwidth", "ridge", "coded", "family", "coefficients", "na_action"
)
design_only <- c("criterion", "replace", "prior", "target", "coded", "family", "coefficients")
diverse_only <- c("kernel", "quality", "bandwidth", "ridge")
default_settings <- list(
  criterion = "D", replace = FALSE, zeta = 1.1, kernel = "linear", ridge = 0, coded = FALSE,
  na_action = "fail", quotas = list()
)

#' The arguments that the caller's own call named, without those that are `NULL`
#' @param names A character vector, the arguments of interest.
#' @param frame The caller's environment.
#' @noRd
given_arguments <- function(names, frame = parent.frame()) {
  names <- Filter(function(name) !eval(call("missing", as.name(name)), frame), names)
  Filter(Negate(is.null), mget(names, frame))
}

#' Check the settings of a coreset, and fill in defaults
#' @param given A named list of some of `coreset_arguments`.
#' @return A list with all of them, some `NULL`.
#' @noRd
coreset_settings <- function(given) {
  given <- Filter(Negate(is.null), given)
  settings <- stats::setNames(vector("list", length(coreset_arguments)), coreset_arguments)
  settings[names(default_settings)] <- default_settings
  chosen <- names(given)[!mapply(identical, given, settings[names(given)])]
  settings[names(given)] <- given
  implied <- if (any(chosen %in% diverse_only)) "diverse" else "design"
  purpose <- check_choice(settings$purpose %||% implied, c("design", "diverse"), arg = "purpose")
  misplaced <- intersect(chosen, if (purpose == "design") diverse_only else design_only)
  if (length(misplaced) > 0) {
    refuse("{.arg {misplaced}} {?does/do} not apply when the purpose is {.val {purpose}}.")
  }
  guess <- settings$coefficients
  check_pieces_cover(c(
    if (identical(settings$criterion, "alias")) 'criterion "alias"',
    if (identical(settings$kernel, "tanimoto")) 'kernel "tanimoto"',
    if (length(dim(guess)) == 2 && min(dim(guess)) > 1) "draws of `coefficients`",
    if (is.null(settings$family) && any(names(guess) %in% all.vars(settings$model))) {
      "a nonlinear `model`"
    }
  ))
  settings$purpose <- purpose
  settings$k <- check_count(settings$k, arg = "k")
  settings$zeta <- check_number(settings$zeta, 1, arg = "zeta")
  settings$quotas <- check_quotas(settings$quotas)
  settings$na_action <- check_choice(settings$na_action, c("fail", "omit"), arg = "na_action")
  kernels <- c("linear", "cosine", "rbf", "precomputed")
  settings[c("kernel", "bandwidth", "ridge")] <-
    kernel_settings(settings$kernel, kernels, settings$bandwidth, settings$ridge)
  if (!is.null(settings$family)) settings$family <- portable_function(check_family(settings$family))
  check_design_spec(settings)
}

#' Settings without the vectors that belong to one piece, and without the formulas' surroundings
#' @param settings A list from `coreset_settings()`.
#' @inheritParams portable_formula
#' @noRd
portable_settings <- function(settings, columns = NULL) {
  portable <- function(value) {
    if (is.null(value) || !is_per_row(value)) portable_formula(value, columns) else NA
  }
  for (j in seq_along(settings$quotas)) settings$quotas[[j]]$by <- portable(settings$quotas[[j]]$by)
  settings[c("model", "quality")] <- lapply(settings[c("model", "quality")], portable)
  settings
}

#' Are these groups or scores given row by row, and not by naming columns?
#' @param value A quota's `by`, or a `quality`. `NA` stands for a vector that was not kept.
#' @noRd
is_per_row <- function(value) is.atomic(value) && length(value) > 0 && !rlang::is_string(value)

#' A setting in a form that is equal whenever two settings mean the same
#' @param name A string, one of `coreset_arguments` other than "model".
#' @param value Its value.
#' @noRd
setting_key <- function(name, value) {
  switch(name,
    criterion = if (identical(value, "I")) "V" else value,
    family = if (!is.null(value)) check_family(value)[c("family", "link")],
    quality = if (rlang::is_formula(value)) deparse1(value) else is.null(value),
    quotas = lapply(check_quotas(value), function(quota) {
      by <- if (is_per_row(quota$by)) "vector" else quota$label
      list(by, lapply(quota$counts, function(counts) counts[order(names(counts) %||% "")]))
    }),
    value
  )
}

#' The first of some settings on which two lists differ, or `NULL`
#' @param a,b Named lists of settings.
#' @param names A character vector.
#' @noRd
first_difference <- function(a, b, names) {
  Find(function(name) {
    !isTRUE(all.equal(setting_key(name, a[[name]]), setting_key(name, b[[name]]), tolerance = 0))
  }, names)
}

#' A model's terms, free of the order of its terms and of their variables
#' @param encoding An encoding from `model_matrix()`, or a list from `read_formula()`.
#' @noRd
model_key <- function(encoding) {
  terms <- encoding$terms
  if (is.null(terms)) {
    return(list(!isTRUE(encoding$as_is), sort(encoding$variables)))
  }
  variables <- vapply(as.list(attr(terms, "variables"))[-1], deparse1, "")
  labels <- vapply(seq_along(encoding$labels), function(j) {
    paste(sort(variables[attr(terms, "factors")[, j] > 0]), collapse = ":")
  }, "")
  list(attr(terms, "intercept") == 1, sort(labels))
}

#' Refuse arguments that contradict a coreset
#' @param given A named list of arguments.
#' @param coreset A coreset.
#' @param names A character vector of the settings that must agree where they are given.
#' @param arg A string, the coreset's argument name.
#' @noRd
check_same_settings <- function(given, coreset, names, arg) {
  compared <- setdiff(intersect(names, names(given)), "model")
  differs <- first_difference(given, coreset$settings, compared)
  if (!is.null(given$model)) {
    model <- model_key(read_model(given$model, coreset$table))
    if (!identical(model, model_key(coreset$encoding$model))) differs <- "model"
  }
  if (!is.null(differs)) refuse_other_setting(differs, arg)
}

#' The error for an argument that contradicts a coreset
#' @param name,arg Strings: that argument's name, and the coreset's.
#' @noRd
refuse_other_setting <- function(name, arg) {
  refuse(c(
    "The coreset in {.arg {arg}} was not built for this {.arg {name}}.",
    i = "Leave {.arg {name}} out to use the coreset's own, or give it to {.fn coreset}."
  ), "detpick_not_covered")
}

#' The settings of an earlier coreset, with the vectors that belong to a new piece
#' @param given A named list of the arguments given.
#' @param like A coreset.
#' @noRd
inherit_settings <- function(given, like) {
  check_coreset(like, "like")
  check_same_settings(given, like, setdiff(coreset_arguments, "na_action"), "like")
  settings <- like$settings
  fresh <- intersect(c("quotas", "quality", "na_action"), names(given))
  settings[fresh] <- given[fresh]
  settings <- coreset_settings(settings)
  needed <- c(
    if (anyNA(lapply(settings$quotas, `[[`, "by"))) "quotas",
    if (identical(settings$quality, NA)) "quality"
  )
  if (length(needed) > 0) {
    refuse(c(
      "{.arg like} took its {.arg {needed}} from a vector that belongs to its own rows.",
      i = "Give {.arg {needed}} for these rows too, or use a formula in the columns."
    ))
  }
  settings
}

#' Refuse anything but a coreset
#' @param x The value given.
#' @param arg A string, the argument's name.
#' @noRd
check_coreset <- function(x, arg) {
  if (!inherits(x, "detpick_coreset")) {
    refuse("{.arg {arg}} must come from {.fn coreset}, not {describe_value(x)}.")
  }
  if (x$settings$kernel == "precomputed") {
    refuse("A precomputed kernel has no entries between pieces, so its coreset cannot be combined.")
  }
}
