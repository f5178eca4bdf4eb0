#' Describe an experiment by the ranges of its factors
#'
#' A region stands wherever a table of candidates does: in [pick_design()], [design_weights()],
#' [score_design()] and [design_budget()]. No table of all combinations is ever made, so there may
#' be dozens of factors.
#'
#' @param ... The factors, by name. Two numbers are a continuous range. Three or more numbers are
#'   the only values allowed. Text, a factor or `c(FALSE, TRUE)` gives categories.
#' @param where A one-sided formula or a list of them, each a condition that every run must meet.
#'   It may be any logical expression in the factors of one run.
#' @param step A numeric vector named by continuous factors, or one number for all of them: the
#'   resolution at which they can be set. The default is a round number near 1/100 of the range, or
#'   finer. Settings are multiples of the step, or count up from the low end if whole steps lead
#'   from there to the high end. Components of a mixture with no step take the finest one given.
#'   In a range of over 2,000 steps, the search skips some except near the low end.
#' @param mixture A character vector, the names of continuous factors that add up to `total`. The
#'   other factors are then process variables. Write the model without an intercept, as in
#'   `~ 0 + (a + b + c)^2`.
#' @param total A number.
#'
#' @section Designs on a region:
#' Runs may repeat, and `coded` defaults to `TRUE`. The search only visits settings that can be
#' dialled in and that meet every condition, so the value is that of the runs as they are returned.
#'
#' The I criterion averages over the whole region. The average is exact for polynomials on a box, or
#' on a mixture with only lower bounds, and other functions of one factor get a fine quadrature.
#' Elsewhere it is over 16,384 fixed quasi-random points, and `$exact_average` is `FALSE`. G is the
#' largest variance in the region. Where that was only searched for, G has no certificate.
#'
#' The D, A, C and I criteria are searched by coordinate exchange, when each term is a product of
#' functions of one factor. Other criteria and models take longer: rounds of the search for tables,
#' each on the points around the design so far. A region takes no `keep`, `cost`, `budget` or
#' `group`, and its quotas are on categorical or discrete factors.
#'
#' Optimal weights can need a thousand points or more, so [design_weights()] takes seconds at 100
#' parameters, and minutes beyond. A larger `tolerance` or a time limit shortens that.
#'
#' @section The certificate:
#' `$efficiency` is proven against every design in the region, at any settings within the ranges, or
#' it is `NA`. There is a proof for:
#' * main effects, interactions and full quadratic models without `where` or `mixture`, in any
#'   number of factors;
#' * polynomial models in up to four continuous factors, or a mixture of up to five components,
#'   with any categories and conditions;
#' * any model on a region of up to about 100,000 points, where each continuous factor has a `step`
#'   and at most 2,000 settings. This proof is against the designs at those settings.
#'
#' Split plots have none.
#'
#' @return A list of class `detpick_region`.
#' @seealso [screening] for designs with many factors and few runs.
#' @examples
#' region <- design_region(
#'   temp = c(150, 200), speed = c(1, 2, 4), catalyst = c("A", "B"),
#'   where = ~ temp + 20 * speed <= 250, step = c(temp = 0.5)
#' )
#' region
#' pick_design(region, 12, ~ catalyst + temp * speed + I(temp^2))
#'
#' # A mixture with bounds, and a process variable
#' cake <- design_region(
#'   flour = c(0.4, 0.7), sugar = c(0.1, 0.4), butter = c(0.1, 0.3), oven = c(160, 200),
#'   mixture = c("flour", "sugar", "butter")
#' )
#' pick_design(cake, 14, ~ 0 + (flour + sugar + butter)^2 + (flour + sugar + butter):oven,
#'   criterion = "I"
#' )
#' @export
design_region <- function(..., where = NULL, step = NULL, mixture = NULL, total = 1) {
  given <- rlang::list2(...)
  check_factor_names(given)
  factors <- Map(read_factor, given, names(given))
  total <- check_number(total, 0, exclusive = TRUE)
  if (is.null(mixture) && total != 1) refuse("{.arg total} needs a {.arg mixture}.")
  check_mixture(mixture, factors, total)
  region <- structure(
    list(
      factors = with_settings(factors, check_steps(step, factors), mixture, total),
      where = read_conditions(where, names(factors)), mixture = mixture, total = total,
      format_version = format_version
    ),
    class = "detpick_region"
  )
  check_not_empty(region)
  region
}

#' @export
print.detpick_region <- function(x, ...) {
  lines <- vapply(x$factors, function(factor) {
    if (factor$kind != "continuous") {
      return(first_few(factor$values, 10))
    }
    sprintf("%s to %s, in steps of %s", factor$values[[1]], factor$values[[2]], factor$step)
  }, "")
  if (length(lines) > 20) lines <- c(lines[1:19], "..." = paste("and", length(lines) - 19, "more"))
  print_fields(paste("A region of", counted(length(x$factors), "factor")), c(
    lines,
    Mixture = mixture_text(x), Where = if (length(x$where) > 0) conditions_text(x$where)
  ))
  invisible(x)
}

#' @export
format.detpick_region <- function(x, ...) {
  ranges <- Map(function(factor, name) {
    sprintf("%s (%s)", name, if (factor$kind == "continuous") {
      paste(factor$values, collapse = " to ")
    } else {
      first_few(factor$values, 3)
    })
  }, x$factors, names(x$factors))
  where <- if (length(x$where) > 0) paste("where", conditions_text(x$where))
  paste(c(first_few(unlist(ranges), 5), mixture_text(x), where), collapse = "; ")
}

#' A region's mixture as an equation, or `NULL`
#' @param region A [design_region()].
#' @noRd
mixture_text <- function(region) {
  if (!is.null(region$mixture)) paste(paste(region$mixture, collapse = " + "), "=", region$total)
}

#' One field of each factor of a region
#' @inheritParams mixture_text
#' @param field A string.
#' @noRd
factor_field <- function(region, field) lapply(region$factors, `[[`, field)

#' The names of a region's factors of some kinds
#' @inheritParams mixture_text
#' @param kinds A character vector.
#' @noRd
factors_of_kind <- function(region, kinds) {
  names(region$factors)[unlist(factor_field(region, "kind")) %in% kinds]
}

#' Refuse factors without a name of their own
#' @param given A list, the factors as given.
#' @noRd
check_factor_names <- function(given) {
  names <- rlang::names2(given)
  if (length(given) == 0 || !all(nzchar(names))) {
    refuse(c(
      "Give each factor by name, as in {.code design_region(temp = c(150, 200))}.",
      i = if (any(vapply(given, is.list, NA))) {
        "For a list of factors, write {.code do.call(design_region, factors)}."
      }
    ))
  }
  if (anyDuplicated(names)) {
    refuse("There is more than one factor named {.field {unique(names[duplicated(names)])}}.")
  }
  taken <- intersect(names, c(stratum_columns, ".row", ".weight", ".run"))
  if (length(taken) > 0) refuse("Designs use the name {.field {taken}}. Rename that factor.")
}

#' A factor's kind and values
#' @param values The value given.
#' @param name A string, the factor's name.
#' @noRd
read_factor <- function(values, name) {
  if (!is.null(dim(values)) || !any(rlang::is_bare_numeric(values), is_categorical(values))) {
    refuse(c(
      "Factor {.field {name}} must be numbers, text, a factor or logical, not
       {describe_value(values)}.",
      i = if (rlang::is_formula(values)) "Give a condition as {.arg where}."
    ))
  }
  if (anyNA(values) || any(is.infinite(values))) {
    refuse("Factor {.field {name}} has a missing or infinite value.")
  }
  distinct <- unique(unname(values))
  if (length(distinct) < 2) {
    refuse("Factor {.field {name}} needs at least two different values, but has
            {length(distinct)}.")
  }
  if (is.numeric(values)) {
    kind <- if (length(values) == 2) "continuous" else "discrete"
    return(list(kind = kind, values = sort(as.double(distinct))))
  }
  if (!is.logical(values)) check_stray_spaces(as.character(distinct), name)
  if (is.character(values)) distinct <- factor(distinct, distinct)
  if (is.factor(values)) distinct <- droplevels(distinct)
  list(kind = "categorical", values = sort(distinct))
}

#' Refuse a mixture whose components are not ranges, or cannot reach the total
#' @inheritParams design_region
#' @param factors A named list from `read_factor()`.
#' @noRd
check_mixture <- function(mixture, factors, total) {
  if (is.null(mixture)) {
    return(invisible())
  }
  if (!is.character(mixture) || length(mixture) < 2 || anyDuplicated(mixture)) {
    refuse("{.arg mixture} must hold the names of two or more different factors.")
  }
  check_continuous(mixture, factors, "mixture")
  bounds <- vapply(factors[mixture], `[[`, c(0, 0), "values")
  if (any(bounds < 0)) refuse("Component {.field {mixture[bounds[1, ] < 0]}} can be negative.")
  sums <- rowSums(bounds)
  side <- which(c(sums[[1]] - total, total - sums[[2]]) > -1e-9 * total)[1]
  if (!is.na(side)) {
    refuse(c(
      "The {c('lower', 'upper')[side]} bounds of {.field {mixture}} add up to {sums[side]}, so the
       mixture {if (abs(sums[side] - total) > 1e-9 * total) 'cannot reach' else 'cannot vary at'}
       its total of {total}.",
      i = "{c('Lower', 'Raise')[side]} some of those bounds, or change {.arg total}."
    ), "detpick_empty_region")
  }
}

#' Refuse names that are not those of continuous factors
#' @param names A character vector.
#' @inheritParams check_mixture
#' @param arg A string, the argument's name.
#' @noRd
check_continuous <- function(names, factors, arg) {
  continuous <- names(Filter(function(factor) factor$kind == "continuous", factors))
  wrong <- setdiff(names, continuous)
  if (length(wrong) > 0) {
    refuse(c(
      "{.arg {arg}} names {.field {wrong}}, which {?is not a continuous factor/are not continuous
       factors}.",
      i = if (length(continuous) > 0) "Those with a range are {first_few(continuous, 10)}."
    ))
  }
}
