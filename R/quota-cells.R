# From rows to groups. A cell is a set of rows that every quota puts in the same group, so the
# counts of the cells are all that is needed to judge the quotas.

#' Sort the rows of a table into cells
#' @param quotas A list of [quota()]s, not empty.
#' @inheritParams resolve_quotas
#' @return A list. `cells` has a factor for each quota, giving each cell's group. Its levels are the
#'   groups that the quota's counts may refer to. `cell` gives each used row's cell.
#' @noRd
quota_cells <- function(quotas, x, rows = NULL) {
  groups <- lapply(quotas, function(quota) {
    group <- row_groups(quota, x)
    declared <- rlang::is_formula(quota$by) && head_name(quota$by[[2]]) == "factor"
    if (!declared) check_stray_spaces(levels(group), quota$label)
    if (!is.null(rows)) group <- group[rows]
    if (anyNA(unclass(group))) {
      unknown <- rows[is.na(group)] %||% which(is.na(group))
      refuse(c(
        "The quota's group {.field {quota$label}} is {.val {NA}} in
         {cli::qty(length(unknown))}row{?s} {first_few(unknown)}.",
        i = "Leave such rows out, or give them a group of their own, as {.fn addNA} does."
      ), "detpick_quota_error", rows = unknown)
    }
    group
  })
  cell <- combination_codes(groups)
  example <- example_of_each(cell)
  list(cells = lapply(groups, `[`, example), cell = cell)
}

#' Each row's group under one quota, as a factor
#' @param quota A [quota()].
#' @inheritParams resolve_quotas
#' @noRd
row_groups <- function(quota, x) {
  named <- unlist(lapply(quota$counts, names), use.names = FALSE)
  parts <- lapply(grouping_variables(quota, x), function(values) {
    if (!is_grouping(values) || length(values) != nrow(x)) {
      refuse(
        "The quota's groups {.field {quota$label}} must have one entry for each of the
         {format_count(nrow(x))} rows of {.arg x}, but are {describe_value(values)}.",
        "detpick_quota_error"
      )
    }
    as_groups(values, named)
  })
  if (length(parts) == 1) {
    return(parts[[1]])
  }
  codes <- combination_codes(parts)
  example <- example_of_each(codes)
  labels <- do.call(paste, c(lapply(parts, function(part) part[example]), sep = ":"))
  structure(codes, levels = make.unique(labels), class = "factor")
}

#' The vectors that a quota's `by` stands for, in a list
#' @inheritParams row_groups
#' @noRd
grouping_variables <- function(quota, x) {
  by <- quota$by
  if (rlang::is_string(by) && by %in% column_names(x)) {
    by <- rlang::new_formula(NULL, as.name(by), baseenv())
  }
  if (rlang::is_string(by) && nrow(x) > 1) {
    refuse("The quota's groups {.val {by}} are not a column of {.arg x}.", "detpick_quota_error")
  }
  if (!rlang::is_formula(by)) {
    return(list(by))
  }
  variables <- tryCatch(
    eval(attr(stats::terms(by), "variables"), formula_columns(by, x), environment(by)),
    error = function(cause) {
      refuse(
        "The quota's groups {.field {quota$label}} cannot be found from the columns of {.arg x}.",
        "detpick_quota_error",
        parent = cause
      )
    }
  )
  if (length(variables) == 0) {
    refuse("The quota's formula {.code ~ {quota$label}} has no variable.", "detpick_quota_error")
  }
  variables
}

#' The columns that a formula names, in a named list
#' @param formula A formula.
#' @inheritParams resolve_quotas
#' @noRd
formula_columns <- function(formula, x) {
  used <- which(column_names(x) %in% all.vars(formula))
  columns <- lapply(used, function(j) if (is.matrix(x)) x[, j] else .subset2(x, j))
  stats::setNames(columns, column_names(x)[used])
}

#' A faster `factor()`, which drops unused levels unless they are named
#' @param values An atomic vector or a factor.
#' @param named A character vector of levels.
#' @noRd
as_groups <- function(values, named) {
  if (inherits(values, "integer64")) {
    rlang::check_installed("bit64", "to read 64-bit integers.")
    values <- factor(as.character(values), as.character(sort(unique(values))))
  }
  if (is.factor(values)) {
    labels <- levels(values)
    labels[is.na(labels)] <- "NA"
    codes <- as.integer(values)
    wanted <- tabulate(codes, length(labels)) > 0 | labels %in% named
  } else {
    dim(values) <- NULL
    distinct <- unique(values)
    distinct <- distinct[order(distinct, na.last = NA, method = "radix")]
    labels <- as.character(distinct)
    if (is.numeric(distinct) && length(named) > 0) {
      # R writes 100000 as "1e+05" or not, depending on its type.
      at <- match(distinct, suppressWarnings(as.numeric(named)))
      labels[!is.na(at)] <- named[at[!is.na(at)]]
    }
    codes <- match(unclass(values), unclass(distinct))
    wanted <- TRUE
  }
  levels <- unique(labels[wanted])
  if (length(levels) < length(labels)) codes <- match(labels, levels)[codes]
  structure(codes, levels = levels, class = "factor")
}

#' Number the combinations that occur 1, 2, ..., in order. A missing part gives `NA`.
#' @param parts A list of factors or positive integer vectors, of one length.
#' @noRd
combination_codes <- function(parts) {
  codes <- NULL
  for (part in parts) {
    part <- as.integer(part)
    key <- if (is.null(codes)) part else (codes - 1) * max(part, 1, na.rm = TRUE) + part
    largest <- max(key, 1, na.rm = TRUE)
    codes <- if (largest <= 4 * length(key)) {
      occurs <- tabulate(key, largest) > 0
      if (all(occurs)) as.integer(key) else cumsum(occurs)[key]
    } else {
      match(key, sort(unique(key)))
    }
  }
  codes
}

#' A position at which each of 1, 2, ... occurs
#' @param codes An integer vector from `combination_codes()`.
#' @noRd
example_of_each <- function(codes) {
  known <- if (anyNA(codes)) which(!is.na(codes)) else seq_along(codes)
  example <- integer(max(codes, 0, na.rm = TRUE))
  example[if (length(known) < length(codes)) codes[known] else codes] <- known
  example
}
