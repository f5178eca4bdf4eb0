# Power for generalized linear models: R draws the responses, and the core fits them.

# Both are in the order of src/core/power/glm_fit.h.
simulated_families <- c("binomial", "poisson", "Gamma", "gaussian")
simulated_links <- c("logit", "probit", "cloglog", "cauchit", "log", "identity", "inverse", "sqrt")

#' Check a response's distribution
#' @inheritParams design_power
#' @param family A family object.
#' @param experiment A list from `as_experiment()`.
#' @return `NULL` for a linear model, or a list: `family`, `offset`, `precision` (trials, or one
#'   over the dispersion) and `known_scale`, a flag.
#' @noRd
response_model <- function(family, experiment, baseline, trials, dispersion) {
  name <- family$family
  linear <- is_linear(family)
  known_scale <- name %in% c("binomial", "poisson")
  unused <- c(
    trials = trials != 1 & name != "binomial", baseline = linear & !is.null(baseline),
    dispersion = dispersion != 1 & (linear | known_scale)
  )
  if (any(unused)) {
    refuse("{.arg {names(which(unused))}} {?does/do} not apply to this {name} {.arg family}.")
  }
  if (linear) {
    return(NULL)
  }
  if (!all(name %in% simulated_families, family$link %in% simulated_links)) {
    refuse(c(
      "Power cannot be simulated for the {name} family with the {family$link} link.",
      i = "The families are {simulated_families}, and the links are {simulated_links}."
    ))
  }
  check_fixed_strata(experiment$strata)
  list(
    family = family, offset = experiment$coded$offset %||% 0, precision = trials / dispersion,
    known_scale = known_scale
  )
}

#' Refuse random blocks in a generalized linear model
#' @param strata A list from `read_strata()`.
#' @noRd
check_fixed_strata <- function(strata) {
  if (fixed_depth(strata) < length(strata$groups)) {
    refuse(c(
      "Random blocks and split plots are for linear models, not for a {.arg family}.",
      i = "Use {.code variance_ratio = Inf} for fixed blocks."
    ))
  }
}

#' The linear predictor around which effects act
#' @param family A family object.
#' @param baseline The user's value, or `NULL`.
#' @param guess A numeric vector from `run_predictor()`, or `NULL`.
#' @noRd
baseline_predictor <- function(family, baseline, guess) {
  if (is.null(baseline) && !is.null(guess)) {
    return(mean(guess))
  }
  largest <- if (family$family == "binomial") 1 else Inf
  baseline <- baseline %||% min(largest / 2, 1)
  family$linkfun(check_number(baseline, 0, largest, exclusive = TRUE))
}

#' Power by simulation
#' @inheritParams design_power
#' @inheritParams set_effects
#' @param response A list from `response_model()`, with the `centre` of the linear predictor.
#' @noRd
simulated_power <- function(tests, response, truth, alpha, simulations, control) {
  table <- tests$table
  at <- which(table$testable)
  # Fixed blocks enter the fit as columns of their own, which no test removes.
  for (block in utils::tail(tests$strata$groups, 1)) {
    tests$rows <- cbind(tests$rows, outer(block, seq_len(max(block)), "=="))
  }
  # One set of responses serves all terms when they share the truth.
  groups <- if (is.null(truth)) as.list(at) else list(at)
  batch <- batch_size(dim(tests$rows), length(at))
  rejections <- ifelse(table$testable, 0, NA)
  done <- 0
  if (control$progress) bar <- cli::cli_progress_bar("Simulating", total = simulations)
  while (done < simulations) {
    count <- min(batch, simulations - done)
    for (terms in groups) {
      predictor <- truth %||% (response$centre + tests$shifts[[terms]])
      rejections[terms] <- rejections[terms] +
        count_rejections(tests, terms, response, predictor, alpha, count, control)
    }
    done <- done + count
    if (control$progress) cli::cli_progress_update(set = done, id = bar)
    if (done < simulations && proc.time()[["elapsed"]] - control$started > control$time_limit) {
      notify("The time limit stopped the simulation after {done} of {simulations} experiments.")
      break
    }
  }
  table$power <- rejections / done
  table$std_error <- sqrt(table$power * (1 - table$power) / done)
  table
}

#' How many experiments to simulate between two looks at the clock
#' @param size An integer vector: the numbers of runs and of columns.
#' @param terms A count of terms to test.
#' @noRd
batch_size <- function(size, terms) {
  operations <- 1e9 # about a second of fitting
  responses <- 4e6 # 32 MB of them
  per_experiment <- prod(size, size[[2]], terms)
  # Fewer than 32 would leave a second thread idle.
  max(min(max(operations %/% per_experiment, 32), 1000, responses %/% size[[1]]), 1)
}

#' In how many of `count` simulated experiments is each of some terms significant?
#' @inheritParams simulated_power
#' @param terms An integer vector of rows of the table of tests.
#' @param predictor A numeric vector, each run's true linear predictor, less the offset.
#' @param count A count.
#' @noRd
count_rejections <- function(tests, terms, response, predictor, alpha, count, control) {
  responses <- draw_responses(response, predictor + response$offset, count)
  control$progress <- FALSE
  deviances <- function(rows, thresholds = NULL) {
    model <- glm_model(rows, response, predictor)
    call_core(core_glm_deviances, model, responses, thresholds, control = control)
  }
  full <- deviances(tests$rows)
  vapply(terms, function(i) {
    test <- lapply(tests$table, `[[`, i)
    thresholds <- if (response$known_scale) {
      full + stats::qchisq(alpha, test$df, lower.tail = FALSE)
    } else {
      critical <- stats::qf(alpha, test$df, test$error_df, lower.tail = FALSE)
      full * (1 + critical * test$df / test$error_df)
    }
    reduced <- tests$rows[, -which(tests$assign == test$number), drop = FALSE]
    sum(deviances(reduced, thresholds) > thresholds)
  }, 0)
}

#' Simulated responses, one experiment per column
#' @inheritParams count_rejections
#' @noRd
draw_responses <- function(response, predictor, count) {
  family <- response$family
  check_predictor(family, predictor)
  mean <- family$linkinv(predictor)
  size <- length(mean) * count
  precision <- response$precision
  draws <- switch(family$family,
    binomial = stats::rbinom(size, precision, mean) / precision,
    poisson = stats::rpois(size, mean),
    Gamma = pmax(stats::rgamma(size, precision, precision / mean), 1e-300),
    gaussian = stats::rnorm(size, mean, 1 / sqrt(precision))
  )
  matrix(as.double(draws), length(mean))
}

#' The model that the core fits, with a start near the truth that gives possible means
#' @param rows A matrix of full column rank.
#' @inheritParams count_rejections
#' @noRd
glm_model <- function(rows, response, predictor) {
  family <- response$family
  basis <- qr.Q(qr(rows, tol = 0))
  starts <- basis %*% crossprod(basis, cbind(predictor, mean(predictor))) + response$offset
  valid <- apply(starts, 2, is_valid_predictor, family = family)
  if (!any(valid)) refuse("With the {family$link} link, {.arg model} needs an intercept.")
  list(
    basis = basis, start = starts[, which(valid)[[1]]], precision = response$precision,
    distribution = match(family$family, simulated_families),
    link = match(family$link, simulated_links)
  )
}
