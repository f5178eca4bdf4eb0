# The settings of each factor that can be dialled in. A run is one level, a position among those,
# for each factor.

# A range has at least this many steps by default,
default_steps <- 100
# and the search takes longer strides if it has more than this many. A mixture's components share
# a step, which the narrowest one sets.
most_steps <- c(process = 2000, mixture = 20000)

#' Check `step`
#' @param step The value given.
#' @inheritParams check_mixture
#' @return A numeric vector named by factors, possibly empty.
#' @noRd
check_steps <- function(step, factors) {
  if (is.null(step)) {
    return(numeric())
  }
  if (is.list(step) && all(lengths(step) == 1)) step <- unlist(step)
  named <- rlang::is_named(step) && !anyDuplicated(names(step))
  if (!is.numeric(step) || !all(is.finite(step) & step > 0) || !any(named, length(step) == 1)) {
    refuse("{.arg step} must be one positive number, or several named by factor, as in
            {.code c(temp = 0.5)}.")
  }
  if (!named) {
    continuous <- Filter(function(factor) factor$kind == "continuous", factors)
    return(rlang::rep_named(as.character(names(continuous)), step))
  }
  check_continuous(names(step), factors, "step")
  step
}

#' Add `settings` to each factor, and to continuous ones their `step` and whether it was `given`
#' @inheritParams check_mixture
#' @param steps A numeric vector from `check_steps()`.
#' @param fineness A number that divides the default steps.
#' @noRd
with_settings <- function(factors, steps, mixture, total, fineness = 1) {
  for (name in setdiff(names(factors), mixture)) {
    factor <- factors[[name]]
    factors[[name]]$settings <- factor$values
    if (factor$kind != "continuous") next
    given <- name %in% names(steps)
    step <- if (given) steps[[name]] else default_step(factor$values) / fineness
    settings <- range_settings(factor$values, step, given, fineness)
    if (length(settings) < 2) refuse_wide_step(name, step)
    factors[[name]][c("step", "given", "settings")] <- list(step, given, settings)
  }
  if (!is.null(mixture)) factors[mixture] <- with_shares(factors[mixture], steps, total, fineness)
  factors
}

#' The error for a step that leaves a factor nothing to vary
#' @param name A string, the factor's name.
#' @param step A number.
#' @noRd
refuse_wide_step <- function(name, step) {
  refuse("A {.arg step} of {step} leaves {.field {name}} fewer than two settings. Use a finer one.")
}

#' Are these numbers whole, but for round-off?
#' @param x A numeric vector.
#' @noRd
is_near_whole <- function(x) abs(x - round(x)) <= 1e-9 + 1e-14 * abs(x)

#' The largest of 1, 2 and 5 times a power of ten that gives enough steps, and if possible meets the
#' ends and the middle of the range
#' @param ends Two numbers.
#' @noRd
default_step <- function(ends) {
  widest <- diff(ends) / default_steps * (1 + 1e-9)
  steps <- c(5, 2, 1) * 10^rep(floor(log10(widest)) - 0:1, each = 3)
  steps <- signif(steps[steps <= widest & steps >= widest / 10], 1)
  fits <- function(points) steps[colSums(!is_near_whole(outer(points, steps, "/"))) == 0]
  c(fits(c(ends, mean(ends))), fits(ends), steps)[[1]]
}

#' The settings of a continuous factor
#' @inheritParams default_step
#' @param step A number.
#' @param given A flag: is it the user's?
#' @inheritParams with_settings
#' @noRd
range_settings <- function(ends, step, given, fineness) {
  origin <- if (given && is_near_whole(diff(ends) / step)) ends[[1]] else 0
  counts <- whole_counts(ends - origin, step)
  stride <- 10^max(0, ceiling(log10(max(diff(counts), 1) / (most_steps[["process"]] * fineness))))
  inner <- whole_counts(counts, stride)
  # A step that fine is mostly meant for the low end, as with doses, so the strides grow from there.
  first <- if (stride > 1) counts[[1]] + round(10^seq(0, log10(10 * stride), by = 0.05))
  counts <- if (diff(counts) >= 0) c(counts, first, stride * seq(inner[[1]], inner[[2]]))
  settings <- as_decimals(origin + step * counts, ends)
  if (!given) {
    # Doses from 0.001 to 100 are meant on a log scale, where even steps skip most of the range.
    wide <- ends[[1]] > 0 && ends[[1]] < step * fineness
    low <- if (wide) 10^seq(log10(ends[[1]]), log10(10 * step * fineness), by = 0.05 / fineness)
    settings <- c(settings, ends, signif(c(low, ends[[1]]), 2 + log10(fineness)))
  }
  sort(unique(pmin(pmax(settings, ends[[1]]), ends[[2]])))
}

#' The first and last multiples of a step within a range, as counts of steps
#' @inheritParams range_settings
#' @noRd
whole_counts <- function(ends, step) {
  counts <- ends / step
  ifelse(is_near_whole(counts), round(counts), c(ceiling(counts[[1]]), floor(counts[[2]])))
}

#' Numbers as they would be typed, so that three steps of 0.1 are 0.3
#' @param x A numeric vector.
#' @inheritParams default_step
#' @noRd
as_decimals <- function(x, ends) {
  scale <- 10^(13 - floor(log10(max(abs(ends)))))
  if (scale >= 1 && scale <= 1e22) round(x * scale) / scale else x
}

#' As `with_settings()`, for the components of a mixture
#'
#' Each also gets `grains`: its step as a count of the largest amount that divides them all.
#' @param components A named list from `read_factor()`.
#' @inheritParams with_settings
#' @noRd
with_shares <- function(components, steps, total, fineness) {
  bounds <- implied_bounds(vapply(components, `[[`, c(0, 0), "values"), total)
  widths <- bounds[2, ] - bounds[1, ]
  finest <- max(widths) / most_steps[["mixture"]]
  given <- steps[intersect(names(components), names(steps))]
  shared <- if (length(given) > 0) min(given) else mixture_step(bounds, total, finest) / fineness
  steps <- replace(rlang::rep_named(names(components), shared), names(given), given)
  if (length(given) > 0) steps <- steps * 10^pmax(0, ceiling(log10(finest / steps)))
  grain <- Find(function(grain) all(is_near_whole(c(steps, total) / grain)), min(steps) / 1:100)
  if (is.null(grain)) refuse_uneven_total(names(components), steps, total)
  Map(function(factor, name) {
    counts <- whole_counts(bounds[, name], steps[[name]])
    if (diff(counts) < 1) refuse_wide_step(name, steps[[name]])
    factor[c("step", "given", "grains", "settings")] <- list(
      steps[[name]], length(given) > 0, as.integer(round(steps[[name]] / grain)),
      as_decimals(steps[[name]] * seq(counts[[1]], counts[[2]]), total)
    )
    factor
  }, components, names(components))
}

#' The error for steps with which no blend adds up
#' @param names A character vector, the components.
#' @param steps A numeric vector.
#' @inheritParams design_region
#' @noRd
refuse_uneven_total <- function(names, steps, total) {
  refuse(c(
    "In steps of {first_few(unique(steps))}, {.field {names}} cannot add up to {total} within their
     bounds.",
    i = "Use a {.arg step} that divides the total and the bounds."
  ), "detpick_empty_region")
}

#' The bounds of a mixture's components, tightened by what the others leave
#' @param bounds A matrix with each component's two bounds in a column.
#' @inheritParams design_region
#' @noRd
implied_bounds <- function(bounds, total) {
  others <- rowSums(bounds) - bounds
  rbind(pmax(bounds[1, ], total - others[2, ]), pmin(bounds[2, ], total - others[1, ]))
}

#' A power of ten that gives the narrowest component enough steps, and if possible meets all bounds
#' @inheritParams implied_bounds
#' @param finest A number, the smallest step allowed.
#' @noRd
mixture_step <- function(bounds, total, finest) {
  widest <- max(min(bounds[2, ] - bounds[1, ]) / default_steps * (1 + 1e-9), 10 * finest)
  steps <- 10^(floor(log10(widest)) - 0:3)
  steps <- steps[steps >= finest]
  fits <- function(points) steps[colSums(!is_near_whole(outer(points, steps, "/"))) == 0]
  c(fits(c(bounds, total)), fits(total), total / ceiling(total / steps))[[1]]
}

#' The same region with finer default steps, for weights, which nobody has to dial in
#' @inheritParams mixture_text
#' @noRd
with_finer_steps <- function(region) {
  given <- Filter(function(factor) isTRUE(factor$given), region$factors)
  steps <- vapply(given, `[[`, 0, "step")
  region$factors <- with_settings(region$factors, steps, region$mixture, region$total, 100)
  region
}

#' How many settings each factor has
#' @inheritParams mixture_text
#' @noRd
level_counts <- function(region) lengths(factor_field(region, "settings"))

#' The points at some levels
#' @inheritParams mixture_text
#' @param levels An integer matrix with a column for each factor.
#' @noRd
level_points <- function(region, levels) {
  settings <- factor_field(region, "settings")
  for (j in seq_along(settings)) settings[[j]] <- settings[[j]][levels[, j]]
  new_frame(settings, nrow(levels))
}

#' Every combination of some levels, with the first factor varying fastest
#' @param levels A list of integer vectors.
#' @noRd
level_grid <- function(levels) {
  before <- cumprod(c(1, lengths(levels)))
  count <- before[[length(before)]]
  columns <- Map(function(own, each) rep_len(rep(own, each = each), count), levels,
                 before[seq_along(levels)])
  matrix(as.integer(unlist(columns, use.names = FALSE)), count)
}

#' The nearest levels to some points. A mixture's are then made to add up, where they can.
#' @inheritParams mixture_text
#' @param points A data frame with the region's factors.
#' @noRd
nearest_levels <- function(region, points) {
  levels <- Map(function(factor, column) {
    settings <- factor$settings
    if (factor$kind == "categorical") {
      return(match(as.character(column), as.character(settings)))
    }
    findInterval(column, (settings[-1] + settings[-length(settings)]) / 2) + 1L
  }, region$factors, points[names(region$factors)])
  levels <- matrix(unlist(levels, use.names = FALSE), nrow(points), length(levels))
  at <- match(region$mixture, names(region$factors))
  for (pass in seq_along(at)) {
    missing <- missing_grains(region, levels)
    if (all(missing == 0)) break
    # The component that rounding moved furthest the wrong way gives way.
    regret <- vapply(at, function(j) {
      factor <- region$factors[[j]]
      moved <- factor$settings[replace(to <- levels[, j] + sign(missing), to < 1, NA)]
      regret <- abs(moved - points[[names(region$factors)[[j]]]])
      replace(regret, is.na(regret) | factor$grains > abs(missing), Inf)
    }, numeric(nrow(levels)))
    regret <- matrix(regret, nrow(levels))
    cells <- cbind(seq_len(nrow(levels)), max.col(-pmin(regret, region$total * 2), "first"))
    rows <- which(is.finite(regret[cells]))
    cells <- cbind(rows, at[cells[rows, 2]])
    levels[cells] <- levels[cells] + as.integer(sign(missing[rows]))
  }
  levels
}

#' Each factor's grains per level, which are zero outside a mixture
#' @inheritParams mixture_text
#' @noRd
factor_grains <- function(region) {
  vapply(region$factors, function(factor) factor$grains %||% 0L, 0L)
}

#' How many grains some points lack to reach the mixture's total
#' @inheritParams level_points
#' @noRd
missing_grains <- function(region, levels) {
  if (is.null(region$mixture)) {
    return(numeric(nrow(levels)))
  }
  components <- region$factors[region$mixture]
  spare <- region$total - sum(vapply(components, function(factor) factor$settings[[1]], 0))
  round(spare / components[[1]]$step * components[[1]]$grains) -
    drop((levels - 1) %*% factor_grains(region))
}
