#' Summary statistics for fine-mapping
#'
#' Gathers each variant's association with a trait and the correlations between the variants (their
#' linkage disequilibrium, LD), so that [pick_variables()] can work without the rows. With the
#' study's own LD, the probabilities are those that the rows give under normal errors.
#'
#' @section LD from other people:
#' Give `n_reference` whenever the LD matrix is not the study's own. Each correlation then has an
#' error with a variance of about 1 / `n_reference` + 1 / `n`, so that a strong signal leaves
#' residuals at its neighbours that look like further signals. `pick_variables()` therefore
#' multiplies the variance of every z score by 1 plus two thirds of that variance times the signal's
#' chi-squared, and by more if the residuals are far larger still. A panel also misses the rare
#' people in whom close variants differ, so correlations shrink by 20 times that variance, and by at
#' most a tenth. Both factors were tuned by simulation. Rounded or slightly indefinite matrices are
#' treated alike, on a smaller scale, and so is one that the z scores show not to be the study's.
#'
#' @section Variants that contradict the LD matrix:
#' A variant is reported, with a warning, when two or more neighbours put its z score over six
#' standard errors from where it is, and the signals at other variants do not explain that. If the
#' opposite sign fits most neighbours at a correlation of 0.7 or more, its alleles were probably
#' swapped, and `pick_variables()` uses that sign. With
#' `n_reference`, neighbours at 0.95 or more can also contradict its size, as when it was measured
#' in fewer people. It then gets probability 0. A variant with no close neighbours, or with |z|
#' under 3, cannot be seen to be flipped.
#'
#' @param z A numeric vector: each variant's z score or t statistic, from a regression on it alone.
#' @param ld A matrix of the signed correlations between the variants, r and not r squared, in the
#'   order of `z` and for the same alleles.
#' @param n A number, the study's sample size.
#' @param ... Must be empty. Give the options below by name.
#' @param beta,se Numeric vectors of estimates and standard errors, in place of `z`. Coefficients
#'   are then in the units of `beta`, and otherwise in standard deviations of variant and trait.
#' @param n_reference How many people `ld` came from, if they are not the study's own.
#' @return A list of class `detpick_summary_statistics`, for [pick_variables()]. Its
#'   `contradictions` is a data frame of the reported variants: `variable`, `position`, `z`, the
#'   `expected` z score, and whether it looks `flipped`.
#' @seealso `vignette("fine-mapping")`, [credible_sets()]
#' @examples
#' set.seed(1)
#' x <- matrix(rnorm(1000 * 50), 1000)
#' x[, 8] <- x[, 7] + rnorm(1000, sd = 0.1)
#' y <- 0.2 * x[, 7] - 0.2 * x[, 30] + rnorm(1000)
#' z <- apply(x, 2, function(variant) coef(summary(lm(y ~ variant)))[2, "t value"])
#' fit <- pick_variables(summary_statistics(z = z, ld = cor(x), n = 1000))
#' credible_sets(fit)
#' @export
summary_statistics <- function(z = NULL, ld, n, ..., beta = NULL, se = NULL, n_reference = NULL) {
  check_no_dots(...)
  if (is.null(z) == is.null(beta) || is.null(beta) != is.null(se)) {
    refuse("Give either {.arg z}, or both {.arg beta} and {.arg se}.")
  }
  if (missing(ld)) refuse("{.arg ld} is missing. It must be the variants' correlation matrix.")
  if (missing(n)) refuse("{.arg n} is missing. It must be the study's sample size.")
  n <- check_number(n, 4, 1e12)
  if (!is.null(n_reference)) n_reference <- check_number(n_reference, 2)
  given <- Filter(Negate(is.null), list(z = z, beta = beta, se = se))
  given <- lapply(given, function(values) if (is.matrix(values)) drop(values) else values)
  ld <- ld_matrix(ld)
  labels <- variant_names(given, ld)
  given <- Map(check_statistic, given, names(given), list(labels))
  z <- given$z %||% (given$beta / given$se)
  check_correlations(ld, z, labels)

  mismatch <- expected_mismatch(ld, n, n_reference)
  found <- call_core(core_find_contradictions, ld, z, mismatch, !is.null(n_reference))
  contradictions <- new_frame(list(
    variable = labels[found[, 1]], position = as.integer(found[, 1]), z = z[found[, 1]],
    expected = found[, 2], flipped = found[, 3] == 1
  ))
  if (nrow(found) > 0) {
    caution(c(
      "Some z scores contradict {.arg ld}: {describe_contradictions(contradictions)}.",
      i = "Check that both refer to the same alleles, and that {.arg ld} holds r and not r squared."
    ), "detpick_contradiction")
  }
  new_result(list(
    z = stats::setNames(z, labels), se = given$se, ld = ld, n = n, n_reference = n_reference,
    mismatch = mismatch, contradictions = contradictions
  ), "detpick_summary_statistics")
}

#' An LD matrix as a square matrix of doubles
#' @param ld The value given.
#' @noRd
ld_matrix <- function(ld) {
  ld <- as_table(ld, "ld")
  if (is.data.frame(ld)) {
    text <- names(ld)[!vapply(ld, is.numeric, NA)]
    if (length(text) > 0) refuse("Column {.field {first_few(text)}} of {.arg ld} is not numeric.")
    # Readers make up V1, V2, ... for a file with no header.
    unnamed <- identical(names(ld), paste0("V", seq_along(ld)))
    ld <- as_table(as.matrix(ld), "ld")
    if (unnamed) colnames(ld) <- NULL
  }
  if (nrow(ld) != ncol(ld)) refuse("{.arg ld} must be square, not {nrow(ld)} by {ncol(ld)}.")
  ld
}

#' The variants' names, on which the statistics and the LD matrix must agree
#' @param given A named list of the statistics given.
#' @param ld A square matrix.
#' @noRd
variant_names <- function(given, ld) {
  for (arg in names(given)[lengths(given) != ncol(ld)]) {
    refuse("{.arg {arg}} has {length(given[[arg]])} value{?s}, but {.arg ld} has {ncol(ld)} rows.")
  }
  sides <- list(`rownames(ld)` = rownames(ld), `colnames(ld)` = colnames(ld))
  named <- Filter(Negate(is.null), c(lapply(given, names), sides))
  for (arg in names(named)[-1]) {
    at <- which(named[[arg]] != named[[1]])[1]
    # read.csv() makes a header's names syntactic.
    if (is.na(at) || identical(named[[arg]], make.names(named[[1]]))) next
    refuse(c(
      "The names of {.arg {names(named)[[1]]}} and {.arg {arg}} differ: variant {at} is
       {.val {named[[1]][[at]]}} in one and {.val {named[[arg]][[at]]}} in the other.",
      i = if (setequal(named[[arg]], named[[1]])) "Only their order differs. Make it the same."
    ))
  }
  if (length(named) > 0) named[[1]] else paste0("V", seq_len(ncol(ld)))
}

#' Check one statistic of every variant
#' @param values The value given.
#' @param arg A string, the argument's name.
#' @param labels A character vector, the variants' names.
#' @noRd
check_statistic <- function(values, arg, labels) {
  if (!is.numeric(values)) refuse("{.arg {arg}} must be numeric, not {describe_value(values)}.")
  values <- as.double(plain_column(values, arg))
  if (!all(is.finite(values))) {
    refuse(c(
      "{.arg {arg}} is missing or infinite for {first_few(labels[!is.finite(values)])}.",
      i = "Remove such variants from it and from {.arg ld}."
    ), "detpick_missing_values")
  }
  if (arg == "se" && any(values <= 0)) {
    refuse("{.arg se} must be positive, but is not for {first_few(labels[values <= 0])}.")
  }
  values
}

#' Refuse a matrix that is not close to any correlation matrix
#' @param ld A square matrix of doubles.
#' @param z A numeric vector.
#' @inheritParams check_statistic
#' @noRd
check_correlations <- function(ld, z, labels) {
  flaw <- call_core(core_find_ld_flaw, ld)
  at <- flaw[2:3]
  pair <- paste(labels[unique(at)], collapse = " and ") # nolint: object_usage_linter.
  value <- signif(ld[at[[1]], at[[2]]], 4) # nolint: object_usage_linter.
  switch(flaw[[1]] + 1,
    NULL,
    refuse(c(
      "{.arg ld} is missing for {pair}.",
      i = "A variant that does not vary in the panel has no correlations. Remove it."
    ), "detpick_missing_values"),
    refuse(c(
      "{.arg ld} must have ones on its diagonal, but has {value} for {pair}.",
      i = "If it holds covariances, use {.fn cov2cor}."
    )),
    refuse("{.arg ld} must hold correlations from -1 to 1, but has {value} for {pair}."),
    refuse("{.arg ld} must be symmetric, but has {value} and {signif(ld[at[[2]], at[[1]]], 4)} for
            {pair}.")
  )
  # A whole decomposition would take longer than the fit, and these variants matter most.
  top <- utils::head(order(-abs(z)), 60)
  least <- min(eigen(ld[top, top], symmetric = TRUE, only.values = TRUE)$values)
  if (least < -0.15 * sqrt(length(top))) {
    refuse(c(
      "{.arg ld} is far from positive semidefinite: the variants with the largest z scores give an
       eigenvalue of {signif(least, 3)}.",
      i = "Compute all of it from the same people, and do not set small correlations to 0."
    ), "detpick_not_psd")
  }
}

#' What a panel's size and the matrix's rounding say of its errors: the core's `Mismatch`
#' @param ld A correlation matrix.
#' @inheritParams summary_statistics
#' @noRd
expected_mismatch <- function(ld, n, n_reference) {
  panel <- if (is.null(n_reference)) 0 else 1 / n_reference + 1 / n
  # A matrix with few values is made by a formula, and not rounded.
  values <- unique(ld[spread_rows(length(ld), 2000)])
  rounded <- vapply(2:7, function(digits) all(abs(values - round(values, digits)) < 1e-12), NA)
  step <- if (length(values) >= 15 && any(rounded)) 10^-(which.max(rounded) + 1) else 0
  c(variance = panel + step / 20, least_pivot = min(max(5 * panel, 3 * step), 0.05))
}

#' Name the variants that contradict the LD matrix, and what becomes of them; `NULL` if none does
#' @param contradictions A data frame from `summary_statistics()`, or `NULL`.
#' @noRd
describe_contradictions <- function(contradictions) {
  if (NROW(contradictions) == 0) {
    return(NULL)
  }
  fates <- ifelse(contradictions$flipped, "(sign reversed)", "(left out)")
  groups <- tapply(contradictions$variable, fates, first_few, 8)
  paste(groups, names(groups), collapse = "; ")
}

#' @export
print.detpick_summary_statistics <- function(x, ...) {
  top <- which.max(abs(x$z))
  count <- format_count(length(x$z))
  print_fields(
    paste("Summary statistics of", count, "variants in", format_count(x$n), "people"),
    c(
      LD = describe_ld(x$n_reference),
      Strongest = paste0(names(top), ", z = ", signif(x$z[[top]], 3)),
      "Contradict LD" = describe_contradictions(x$contradictions) %||% "none"
    )
  )
  invisible(x)
}

#' Say where an LD matrix came from
#' @inheritParams summary_statistics
#' @noRd
describe_ld <- function(n_reference) {
  if (is.null(n_reference)) {
    return("taken as the study's own")
  }
  paste("from", format_count(n_reference), "other people")
}

#' `pick_variables()` on summary statistics
#' @param x A result of `summary_statistics()`.
#' @inheritParams fit_variables
#' @noRd
fit_summaries <- function(x, options, control) {
  labels <- names(x$z)
  encoding <- list(
    as_is = TRUE, named = !identical(labels, paste0("V", seq_along(labels))), variables = labels,
    columns = labels, labels = labels, assign = seq_along(labels)
  )
  roles <- term_roles(encoding, options)
  wrong <- x$contradictions
  z <- replace(unname(x$z), wrong$position[wrong$flipped], -wrong$z[wrong$flipped])
  roles$excluded <- union(roles$excluded, setdiff(wrong$position[!wrong$flipped], roles$always))
  roles$assign[roles$excluded] <- 0L
  check_enough_rows(x$n, length(roles$covariates))
  core <- call_core(
    core_pick_variants, x$ld, z, x$se, x$n, x$mismatch, roles$assign, roles$covariates,
    core_options(options, roles, x$n),
    control = control, random = TRUE
  )
  fields <- posterior_fields(core, encoding, roles, options, x$n)
  if (is.null(x$n_reference) && core$inflation > 1.05 * (1 + sum(z^2) * x$mismatch[["variance"]])) {
    notify(c(
      "The z scores do not fit {.arg ld} as a study's own would, so their variance was multiplied by
       {signif(core$inflation, 2)}.",
      i = "If {.arg ld} is from other people, give {.arg n_reference}."
    ), "detpick_ld_mismatch")
  }
  c(fields, list(
    family = "gaussian", errors = "normal", n = x$n, contradictions = wrong,
    summaries = list(
      n_reference = x$n_reference, inflation = core$inflation, standardized = is.null(x$se)
    )
  ))
}
