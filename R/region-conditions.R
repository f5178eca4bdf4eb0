# The conditions in `where`: evaluated in R, and read by their structure for the search and for the
# certificate.

# Part of a condition that the core cannot compute is tabulated, if it has at most this many cells.
most_lookup_cells <- 3e5

# In the order of the core's Condition::Operation.
condition_operations <- c(
  "lookup", "+", "-", "*", "/", "^", "abs", "sqrt", "<", "<=", "==", "&", "|"
)

#' Check `where`, and split it at each outer `&`
#' @param where The value given.
#' @param names A character vector, the factors' names.
#' @return A list of one-sided formulas.
#' @noRd
read_conditions <- function(where, names) {
  formulas <- if (is.list(where)) unname(where[lengths(where) > 0]) else c(where)
  conditions <- lapply(formulas, function(formula) {
    if (!rlang::is_formula(formula, lhs = FALSE)) {
      refuse("{.arg where} must be a one-sided formula such as {.code ~ a + b <= 1}, or a list of
              them, not {describe_value(formula)}.")
    }
    env <- environment(formula) %||% globalenv()
    unknown <- setdiff(free_names(formula[[2]])$values, enc2native(names))
    unknown <- Filter(function(name) !exists(name, env), unknown)
    if (length(unknown) > 0) {
      refuse(c(
        "{.arg where} uses {.field {unknown}}, which {?is not a factor/are not factors}.",
        i = "The factors are {first_few(names, 10)}."
      ))
    }
    lapply(conjuncts(formula[[2]]), function(code) {
      portable_formula(rlang::new_formula(NULL, code, env), names)
    })
  })
  as.list(unlist(conditions))
}

#' The parts of some code that `&` joins
#' @param code A call, a name or a constant.
#' @noRd
conjuncts <- function(code) {
  while (rlang::is_call(code, "(")) code <- code[[2]]
  if (!rlang::is_call(code, c("&", "&&"))) {
    return(list(code))
  }
  c(conjuncts(code[[2]]), conjuncts(code[[3]]))
}

#' Conditions as one string
#' @param conditions A list of formulas.
#' @noRd
conditions_text <- function(conditions) {
  paste(vapply(conditions, function(formula) deparse1(formula[[2]]), ""), collapse = " and ")
}

#' The positions of the factors that some code uses
#' @inheritParams conjuncts
#' @param names A character vector, the factors' names.
#' @noRd
factors_in <- function(code, names) which(enc2native(names) %in% all.vars(code))

#' Is this code sure to give each row's value from that row alone?
#' @inheritParams factors_in
#' @param env The code's environment.
#' @noRd
is_row_wise <- function(code, names, env) {
  if (length(factors_in(code, names)) == 0) {
    return(length(eval(code, env)) == 1)
  }
  if (!is.call(code)) {
    return(TRUE)
  }
  name <- head_name(code)
  known <- name %in% c(row_wise_functions, "%in%") && is.name(code[[1]]) &&
    is_packaged(get(name, env, mode = "function"))
  parts <- as.list(code)[-1]
  if (name == "%in%" && length(factors_in(code[[3]], names)) == 0) parts <- parts[1]
  known && all(vapply(parts, is_row_wise, NA, names, env))
}

#' The value of part of a condition at some points
#'
#' A condition is about one run, so `max(a, b)` or `&&` sees one row at a time.
#' @inheritParams is_row_wise
#' @param points A data frame.
#' @noRd
condition_values <- function(code, points, env) {
  columns <- lapply(.subset(points, factors_in(code, names(points))), function(column) {
    if (is.factor(column) && !is.ordered(column)) as.character(column) else column
  })
  names(columns) <- enc2native(as.character(names(columns)))
  failed <- function(cause) refuse("{.code {deparse1(code)}} cannot be evaluated.", parent = cause)
  values <- withCallingHandlers(error = failed, suppressWarnings(
    if (is_row_wise(code, names(points), env)) {
      eval(code, columns, env)
    } else {
      one_run <- rlang::new_function(rlang::rep_named(names(columns), list(NULL)), code, env)
      values <- if (length(columns) > 0) .mapply(one_run, columns, NULL) else list(one_run())
      if (all(lengths(values) == 1)) unlist(values, use.names = FALSE) else values
    }
  ))
  rep_len(values, nrow(points))
}

#' Which points meet some conditions
#' @inheritParams conditions_text
#' @inheritParams condition_values
#' @noRd
meets_conditions <- function(conditions, points) {
  met <- rep(TRUE, nrow(points))
  for (condition in if (nrow(points) > 0) conditions) {
    values <- condition_values(condition[[2]], points, environment(condition))
    if (!is.logical(values)) {
      refuse("{.code {deparse1(condition[[2]])}} in {.arg where} must be TRUE or FALSE for each
              run.")
    }
    met <- met & !is.na(values) & values
  }
  met
}

#' A condition in terms of `&`, `|`, `<`, `<=` and `==`, with `!` moved inward past them
#' @inheritParams conjuncts
#' @param negated A flag.
#' @noRd
normal_condition <- function(code, negated = FALSE) {
  name <- if (is.call(code) && is.name(code[[1]])) head_name(code) else ""
  if (name %in% c("(", "!")) {
    return(normal_condition(code[[2]], xor(negated, name == "!")))
  }
  if (name %in% c("&", "&&", "|", "||")) {
    joint <- if (xor(startsWith(name, "&"), negated)) "&" else "|"
    return(call(joint, normal_condition(code[[2]], negated), normal_condition(code[[3]], negated)))
  }
  if (name %in% c("<", "<=", ">", ">=")) {
    sides <- if (xor(startsWith(name, ">"), negated)) 3:2 else 2:3
    comparison <- if (xor(endsWith(name, "="), negated)) "<=" else "<"
    return(call(comparison, code[[sides[[1]]]], code[[sides[[2]]]]))
  }
  if (negated) call("!", code) else code
}

#' A region's conditions as programs for the core
#' @inheritParams mixture_text
#' @return A list with `NULL` for each condition that the core cannot evaluate.
#' @noRd
compile_conditions <- function(region) {
  lapply(region$where, function(condition) {
    compile_code(normal_condition(condition[[2]]), region, environment(condition), truth = TRUE)
  })
}

#' Part of a condition in postfix order
#' @inheritParams is_row_wise
#' @inheritParams mixture_text
#' @param truth A flag: is it a condition, and not a number?
#' @return A list of `program` and `lookups`, or `NULL`.
#' @noRd
compile_code <- function(code, region, env, truth = FALSE) {
  while (rlang::is_call(code, "(")) code <- code[[2]]
  if (rlang::is_call(code, "-", n = 1)) code <- call("-", 0, code[[2]])
  used <- factors_in(code, names(region$factors))
  # A number from one factor is quicker to look up than to compute.
  computed <- if (truth || length(used) > 1) compile_call(code, region, env, truth)
  computed %||% compile_lookup(code, region, env, truth)
}

#' `compile_code()` for a call to one of the core's operations, or `NULL`
#' @inheritParams compile_code
#' @noRd
compile_call <- function(code, region, env, truth) {
  name <- head_name(code)
  operation <- match(name, condition_operations[-1]) + 1L
  logical <- operation >= match("<", condition_operations)
  if (!isTRUE(logical == truth) || length(code) != 3 - name %in% c("abs", "sqrt")) {
    return(NULL)
  }
  parts <- lapply(as.list(code)[-1], compile_code, region, env, name %in% c("&", "|"))
  if (all(lengths(parts) > 0)) {
    list(
      program = c(unlist(lapply(parts, `[[`, "program")), operation),
      lookups = unlist(lapply(parts, `[[`, "lookups"), recursive = FALSE)
    )
  }
}

#' `compile_code()` by tabulating the code, or `NULL`
#' @inheritParams compile_code
#' @noRd
compile_lookup <- function(code, region, env, truth) {
  used <- factors_in(code, names(region$factors))
  points <- lookup_points(region, used)
  values <- if (!is.null(points)) condition_values(code, points, env)
  if (is.numeric(values) || is.logical(values)) {
    if (truth) values <- !(as.logical(values) %in% TRUE)
    list(program = 1L, lookups = list(list(factors = used, values = as.double(values))))
  }
}

#' Every combination of some factors' settings, or `NULL` if they are too many
#' @inheritParams mixture_text
#' @param used An integer vector of positions among the factors.
#' @noRd
lookup_points <- function(region, used) {
  region$factors <- region$factors[used]
  counts <- level_counts(region)
  if (prod(counts) <= most_lookup_cells) level_points(region, level_grid(lapply(counts, seq_len)))
}
