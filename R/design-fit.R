#' Analyze an experiment as it was planned
#'
#' Fits the design's model to the responses, in the coded units and with the blocks and error strata
#' that [design_power()] assumed.
#'
#' @inheritParams design_power
#' @param design A result of [pick_design()], or a data frame with one row per run.
#' @param data A data frame: the [run_sheet()] with the responses added, in any order. The settings
#'   are read from it, so correct any that were missed. Add the `existing` runs, if the design had
#'   any, with a `.block` of their own if it has blocks.
#' @param response A string, the name of the response's column.
#' @param ... Must be empty. Options are given by name.
#' @param variance_ratio As for [design_power()]. It decides only whether blocks are fixed (`Inf`)
#'   or random: the variances are estimated.
#' @param family A [stats::family()]. By default the design's own.
#' @param trials For a binomial family, the number of trials in each run or the name of a column
#'   that holds it. The response counts the successes.
#' @param na_action A string. `"fail"` refuses runs with a missing value, and `"omit"` skips them.
#' @param method A string, `"REML"` or `"ML"`, for random blocks.
#' @param formula,fixed A two-sided formula to fit exactly as it is, in the design's coding. It can
#'   add covariates or transform the response. [update()] gives it under either name.
#'
#' @details
#' | Design | Fit | The tests whose power was stated |
#' |---|---|---|
#' | No blocks, or fixed ones | [lm()] | `drop1(fit, ~ ., test = "F")` |
#' | Random blocks, split plots | [nlme::lme()], by REML | `anova(fit, type = "marginal")` |
#' | Binomial or Poisson | [glm()] | `drop1(fit, ~ ., test = "LRT")` |
#' | Other families | [glm()] | `drop1(fit, ~ ., test = "F")` |
#'
#' In a linear model, `summary(fit)` has the same test for each term with one column. Coefficients
#' are in coded units, so a main effect is the slope at the center of the other factors.
#' `predict()` takes settings in their own units.
#'
#' An `lme` fit has the error degrees of freedom of [design_power()], and `predict(level = 0)`
#' leaves out the blocks. nlme needs syntactic names, so others are changed by [make.names()].
#' @return The fitted `lm`, `glm` or `lme` model.
#' @examples
#' grid <- expand.grid(temp = c(20, 30, 40), time = 1:3)
#' design <- pick_design(grid, 12, ~ temp * time + I(temp^2), replace = TRUE)
#' sheet <- run_sheet(design)
#' sheet$yield <- 50 + 0.4 * sheet$temp + sheet$time + rnorm(12)
#'
#' fit <- design_fit(design, sheet, "yield")
#' summary(fit)
#' predict(fit, data.frame(temp = 35, time = 2.5), interval = "confidence")
#' update(fit, . ~ . - temp:time)
#' @export
design_fit <- function(design, data, response, model = NULL, ..., variance_ratio = NULL,
                       family = NULL, trials = 1, na_action = "fail", method = "REML",
                       formula = fixed, fixed = NULL) {
  check_no_dots(...)
  method <- check_choice(method, c("REML", "ML"))
  check_whole_runs(design)
  data <- as_table(data, "data")
  data <- take_rows(data, seq_len(nrow(data)))
  if (missing(response) || !rlang::is_string(response) || sum(names(data) == response) != 1) {
    refuse(c(
      "{.arg response} must be the name of one column of {.arg data}, as a string.",
      i = "Its columns are {first_few(names(data), 10)}."
    ))
  }
  if (is.data.frame(design)) design <- design_columns(design, c(response, trials))
  experiment <- as_experiment(design, model, variance_ratio)
  family <- response_family(family, experiment)
  if (!is_linear(family)) check_fixed_strata(experiment$strata)
  data <- fitted_runs(data, experiment)
  data[[response]] <- measured_response(data[[response]], response, family, experiment)
  left <- response_call(response, trials, family, data)
  formula <- formula %||% planned_formula(left, experiment)
  if (!rlang::is_formula(formula, lhs = TRUE)) refuse("{.arg formula} must be a two-sided formula.")
  built <- encode_fit(formula, data, experiment, check_choice(na_action, c("fail", "omit")))
  if (fixed_depth(experiment$strata) < length(experiment$strata$groups)) {
    return(mixed_fit(formula, built, experiment$strata$ratios, method, match.call()))
  }
  fit <- fixed_fit(formula, built, family)
  fit$call <- match.call()
  fit
}

#' A table of runs without what was measured in them
#' @inheritParams design_fit
#' @param measured A character vector of column names.
#' @noRd
design_columns <- function(design, measured) {
  new_frame(.subset(design, !names(design) %in% measured), nrow(design))
}

#' A run sheet's columns with the types and levels that the design had, whatever a file made of them
#' @inheritParams design_fit
#' @param experiment A list from `as_experiment()`.
#' @noRd
fitted_runs <- function(data, experiment) {
  encoding <- experiment$coded$encoding
  # read.csv() turns "flow rate" into "flow.rate".
  absent <- setdiff(encoding$variables, names(data))
  at <- match(make.names(absent), replace(names(data), names(data) %in% encoding$variables, NA))
  names(data)[at[!is.na(at)]] <- absent[!is.na(at)]
  for (name in names(data)[column_positions(encoding, data, "data")]) {
    data[[name]] <- convert_column(data[[name]], name, encoding, "data")
    levels <- encoding$levels[[name]]
    if (!is.null(levels) && !is.logical(data[[name]])) {
      known <- which(!is.na(data[[name]]))
      codes <- level_codes(data[[name]][known], levels, name, "data")
      data[[name]] <- factor(levels, levels)[codes[match(seq_len(nrow(data)), known)]]
    }
  }
  strata <- names(experiment$strata$groups)
  if (!all(strata %in% names(data))) {
    refuse("The design has blocks, so {.arg data} needs {.field {strata}}, as {.fn run_sheet}
            gives.")
  }
  groups <- read_strata(data[strata], arg = "data")$groups
  data[strata] <- lapply(data[strata], factor)
  if (length(strata) == 2 && max(groups[[2]]) > nlevels(data$.subblock)) {
    data$.subblock <- interaction(data[strata], drop = TRUE)
  }
  data
}

#' The response as numbers, or as the two categories of a binomial one
#' @param values A vector.
#' @param name A string, its name.
#' @param family A family object.
#' @inheritParams fitted_runs
#' @noRd
measured_response <- function(values, name, family, experiment) {
  if (name %in% c(experiment$coded$encoding$variables, stratum_columns)) {
    refuse("{.field {name}} is part of the design, so it cannot be the {.arg response}.")
  }
  values <- plain_column(values, name)
  if (is.logical(values) || is.numeric(values) && is.null(dim(values))) {
    return(values)
  }
  if (is_binomial(family) && is_categorical(values) && nlevels(factor(values)) == 2) {
    return(factor(values))
  }
  text <- as.character(values[!is.na(values)])
  text <- text[which.max(is.na(suppressWarnings(as.numeric(text))))]
  refuse("The response {.field {name}} must hold one number for each run, not {.val {text}}.")
}

#' Is the response a count of successes?
#' @inheritParams measured_response
#' @noRd
is_binomial <- function(family) family$family %in% c("binomial", "quasibinomial")

#' The left side of the formula: the response, or a binomial one's successes and failures
#' @inheritParams design_fit
#' @inheritParams measured_response
#' @noRd
response_call <- function(response, trials, family, data) {
  successes <- as.name(response)
  if (!is_binomial(family)) {
    if (!identical(trials, 1)) refuse("{.arg trials} applies only to a binomial {.arg family}.")
    return(successes)
  }
  named <- rlang::is_string(trials) && is.numeric(data[[trials]])
  counts <- if (named) data[[trials]] else as.double(check_count(trials))
  values <- data[[response]]
  if (is.factor(values)) values <- as.integer(values) - 1
  wrong <- which(values < 0 | values > counts | values != round(values))
  if (length(wrong) > 0) {
    refuse(c(
      "{.field {response}} must count the successes out of {.arg trials}, but has
       {first_few(signif(values[wrong], 3), 3)}.",
      i = "Give the number of trials in each run as {.arg trials}, and counts, not proportions."
    ))
  }
  if (identical(counts, 1)) {
    return(successes)
  }
  call("cbind", successes, call("-", if (named) as.name(trials) else counts, successes))
}

#' The design's model as a two-sided formula, with any fixed blocks first
#' @param left A name or a call.
#' @inheritParams fitted_runs
#' @noRd
planned_formula <- function(left, experiment) {
  encoding <- experiment$coded$encoding
  right <- encoding$terms[[2]]
  offsets <- as.list(attr(stats::terms(stats::formula(encoding$terms)), "variables"))[-1]
  offsets <- Filter(function(code) rlang::is_call(code, "offset"), offsets)
  variables <- model_expressions(encoding)
  blocks <- rlang::syms(stratum_columns[fixed_depth(experiment$strata)])
  # A column that the formula only takes out, as in . - id, need not be in the data.
  if (!all(all.vars(right) %in% unlist(lapply(c(variables, offsets), all.vars)))) {
    terms <- lapply(seq_along(encoding$labels), function(j) {
      Reduce(function(a, b) call(":", a, b), variables[attr(encoding$terms, "factors")[, j] > 0])
    })
    right <- sum_call(c(as.double(has_intercept(encoding)), terms, offsets))
  }
  parts <- summands(right)
  # The intercept goes without saying.
  if (identical(names(parts)[2], "+") && identical(parts[[1]], 1)) parts <- parts[-1]
  parts <- c(stats::setNames(blocks, rep("+", length(blocks))), parts)
  right <- parts[[1]]
  for (i in seq_along(parts)[-1]) right <- call(names(parts)[[i]], right, parts[[i]])
  rlang::new_formula(left, right, environment(encoding$terms))
}

#' Encode the complete runs in the design's coding
#' @inheritParams design_fit
#' @inheritParams fitted_runs
#' @return A list from `model_matrix()`, with those runs as `data`.
#' @noRd
encode_fit <- function(formula, data, experiment, na_action) {
  measured <- intersect(all.vars(formula[[2]]), names(data))
  complete <- rows_left(nrow(data), incomplete_rows(data[measured], na_action, "data"))
  if (!is.null(complete)) data <- data[complete, , drop = FALSE]
  right <- rlang::new_formula(NULL, formula[[3]], environment(formula))
  built <- model_matrix(data, right, na_action, "coded", "data", like = experiment$coded$encoding)
  if (!is.null(built$encoding$bound)) {
    refuse(c(
      "{.code {names(built$encoding$bound$values)}} may depend on the other rows of its table, so
       a fitted model could not evaluate it.",
      i = "Store it as a column of the candidates."
    ), "detpick_bound_term")
  }
  built$data <- if (is.null(built$rows)) data else data[built$rows, , drop = FALSE]
  omitted <- length(c(complete, built$rows)) > 0
  if (omitted) notify("Runs with missing values are left out, which leaves {nrow(built$data)}.")
  built
}

#' A formula's terms, which code their variables whenever they are evaluated
#' @inheritParams design_fit
#' @param encoding The encoding of its right side.
#' @param carried A flag: do the factors carry their contrasts, for a fitter that takes none?
#' @return A terms object, with the factors' `contrasts` as an attribute.
#' @noRd
coding_terms <- function(formula, encoding, carried) {
  terms <- stats::terms(formula)
  calls <- model_calls(encoding)
  contrasts <- encoding$contrasts
  for (text in names(contrasts)) {
    own <- contrasts[[text]]
    as_factor <- call("factor", calls[[text]], levels = rownames(own))
    # Without an intercept R gives a factor indicators, but a mixture's components stand in for one.
    uses <- attr(encoding$terms, "factors")[match(text, names(calls)), ]
    calls[[text]] <- if (nrow(own) == 1 || spans_mixture(encoding) && all(uses < 2)) {
      contrasts[[text]] <- NULL
      colnames(own) <- colnames(own) %||% seq_len(ncol(own))
      bquote(.(own)[.(as_factor), , drop = FALSE])
    } else if (carried) {
      call("structure", as_factor, contrasts = own)
    } else {
      as_factor
    }
  }
  predictors <- as.list(attr(terms, "variables"))
  at <- match(vapply(predictors, code_text, ""), names(calls))
  at[1:2] <- NA
  predictors[!is.na(at)] <- unname(calls[at[!is.na(at)]])
  structure(terms, predvars = as.call(predictors), contrasts = contrasts)
}

#' Fit a model whose effects are all fixed
#' @inheritParams design_fit
#' @param built A list from `encode_fit()`.
#' @inheritParams measured_response
#' @noRd
fixed_fit <- function(formula, built, family) {
  terms <- coding_terms(formula, built$encoding, carried = FALSE)
  contrasts <- if (length(attr(terms, "contrasts")) > 0) attr(terms, "contrasts")
  attr(terms, "contrasts") <- NULL
  fit <- fitting(if (is_linear(family)) {
    stats::lm(terms, built$data, contrasts = contrasts, na.action = stats::na.fail)
  } else {
    stats::glm(terms, family, built$data, contrasts = contrasts, na.action = stats::na.fail)
  })
  if (inherits(fit, "glm")) fit$formula <- formula
  fit
}

#' Run a fitter, and give its failure the package's class
#' @param code Any code.
#' @noRd
fitting <- function(code) {
  tryCatch(code, error = function(cause) {
    refuse("The model cannot be fitted to {.arg data}.", parent = cause)
  })
}
