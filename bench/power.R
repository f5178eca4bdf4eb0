# Power and diagnostics against skpr. Both sides get the same runs and the same coefficients.
# Sections: linear, simulated, diagnostics, baselines, mixed, scaling.
source("bench/common.R")

cube <- function(levels, factors) {
  axes <- rep(list(seq(-1, 1, length.out = levels)), factors)
  expand.grid(stats::setNames(axes, letters[seq_len(factors)]))
}
quadratic <- function(grid) {
  reformulate(c(
    sprintf("(%s)^2", paste(names(grid), collapse = " + ")), sprintf("I(%s^2)", names(grid))
  ))
}
runs_for <- function(grid, k, model, ...) {
  set.seed(1)
  runs <- as.data.frame(pick_design(grid, k, model, replace = TRUE, ...))
  runs[names(runs) != ".row"]
}
alternating <- function(runs, model, size) {
  c(0, rep_len(c(size, -size), ncol(model.matrix(model, runs)) - 1))
}
helmert <- function(n) scale(contr.helmert(n), FALSE, sqrt(colMeans(contr.helmert(n)^2)))
quietly <- function(code) suppressMessages(suppressWarnings(code))

# skpr's rows of one type, in the order of our terms.
their_power <- function(table, type, terms) {
  table <- table[table$type == type, ]
  table$power[match(terms, table$parameter)]
}

versus <- function(label, ours, theirs, ...) {
  report(
    label,
    ms = 1000 * ours$seconds, skpr_ms = 1000 * theirs$seconds,
    ratio = theirs$seconds / ours$seconds, ..., digits = 3
  )
}

compare_linear <- function(label, runs, model, peer = runs) {
  truth <- alternating(runs, model, 0.5)
  run_ours <- function() design_power(runs, model, coefficients = truth)
  run_theirs <- function() {
    quietly(skpr::eval_design(peer, model, 0.05, anticoef = truth, contrasts = helmert))
  }
  ours <- time_median(run_ours, 15)
  theirs <- time_median(run_theirs, 7)
  gap <- ours$value$power - their_power(theirs$value, "effect.power", ours$value$term)
  versus(label, ours, theirs, largest_gap = max(abs(gap)))
}

if (wanted("linear")) {
  compare_linear("2^3, 12 runs", runs_for(cube(2, 3), 12, ~ a + b + c), ~ a + b + c)
  model <- quadratic(cube(3, 7))
  compare_linear("quadratic in 7, 54 runs", runs_for(cube(3, 7), 54, model), model)
  grid <- expand.grid(u = letters[1:6], v = letters[1:5], w = letters[1:4], x = c(-1, 1))
  model <- ~ (u + v + w + x)^2
  compare_linear("6x5x4x2, 240 runs", grid, model)
  model <- ~ (a + b + c)^2
  plots <- skpr::gen_design(cube(2, 3), ~a, 8, progress = FALSE)
  peer <- skpr::gen_design(cube(2, 3), model, 32, plots, blocksizes = 4, progress = FALSE)
  runs <- data.frame(as.list(peer), .block = rep(1:8, each = 4))
  compare_linear("split plot, 8 of 4", runs, model, peer)
}

# skpr is timed at its fastest, which is Wald tests of single coefficients. Agreement is with its
# likelihood-ratio tests, which are slower.
compare_simulated <- function(label, runs, model, family, size) {
  truth <- alternating(runs, model, size)
  run_ours <- function() design_power(runs, model, family = family, coefficients = truth)
  run_theirs <- function(...) {
    quietly(skpr::eval_design_mc(
      runs, model, 0.05,
      glmfamily = family, anticoef = truth, progress = FALSE, ...
    ))
  }
  ours <- time_median(run_ours)
  theirs <- time_median(function() run_theirs(calceffect = FALSE), budget = 2)
  versus(label, ours, theirs)
  if (nrow(runs) <= 40) {
    same_test <- time_median(function() run_theirs(advancedoptions = list(anovatest = "LR")), 1)
    gap <- ours$value$power - their_power(same_test$value, "effect.power.mc", ours$value$term)
    versus("  likelihood-ratio tests", ours, same_test, largest_gap = max(abs(gap)))
  }
}

if (wanted("simulated")) {
  model <- ~ a + b + c
  runs <- runs_for(cube(2, 3), 40, model)
  compare_simulated("binomial, 3 terms, 40 runs", runs, model, "binomial", 0.8)
  compare_simulated("Poisson, 3 terms, 40 runs", runs, model, "poisson", 0.4)
  model <- quadratic(cube(3, 4))
  runs <- runs_for(cube(3, 4), 200, model)
  compare_simulated("binomial, 14 terms, 200 runs", runs, model, "binomial", 0.4)
  compare_simulated("Poisson, 14 terms, 200 runs", runs, model, "poisson", 0.2)
}

# skpr needs a recent ggplot2 to draw its FDS plot, so it only computes the numbers.
if (wanted("diagnostics")) {
  pdf(NULL)
  grid <- cube(3, 4)
  model <- quadratic(grid)
  set.seed(1)
  design <- pick_design(grid, 24, model, replace = TRUE)
  peer <- quietly(skpr::gen_design(grid, model, 24, progress = FALSE))
  points <- as.data.frame(lapply(grid, function(column) runif(10000, -1, 1)))
  versus(
    "FDS plot, 10,000 points", time_median(function() plot(design, "fds", newdata = points)),
    time_median(function() quietly(skpr::plot_fds(peer, plot = FALSE)))
  )
  versus(
    "correlation plot", time_median(function() plot(design, "correlation")),
    time_median(function() quietly(skpr::plot_correlations(peer)))
  )
  sizes <- seq(18, 36, 2)
  curves <- time_median(function() {
    quietly(capture.output(skpr::calculate_power_curves(
      sizes, 2, grid, model,
      gen_args = list(progress = FALSE), plot_results = FALSE
    )))
  })
  their_values <- vapply(sizes, function(k) {
    runs <- data.frame(as.list(skpr::gen_design(grid, model, k, progress = FALSE)))
    score_design(runs, grid, model, criterion = "D")$value
  }, 0)
  for (effort in c(0.2, 1)) {
    control <- pick_control(effort = effort)
    budget <- time_median(function() {
      design_budget(grid, sizes, model, replace = TRUE, effect = 2, control = control)
    })
    versus(
      paste("power at 10 sizes, effort", effort), budget, curves,
      least_value_ratio = min(their_values / budget$value$value)
    )
  }
}

# What a user would write in base R, for runs that are coded already and a model without factors.
base_summary <- function(runs, model) {
  x <- model.matrix(model, runs)
  covariance <- chol2inv(qr.R(qr(x)))
  list(
    exp(-determinant(covariance)$modulus / ncol(x)), sqrt(diag(covariance)),
    diag(solve(cor(x[, -1]))), sum(duplicated(runs)), base_alias(runs, model)
  )
}
base_alias <- function(runs, model) {
  x <- model.matrix(model, runs)
  all <- model.matrix(update(model, ~ . + .^2), runs)
  list(qr.coef(qr(x), all[, !colnames(all) %in% colnames(x)]), cor(all[, -1]))
}

compare_baselines <- function(n, factors) {
  set.seed(1)
  runs <- as.data.frame(matrix(runif(n * factors, -1, 1), n))
  model <- reformulate(names(runs))
  plots <- transform(runs, .block = gl(n / 4, 4))
  sheet <- transform(plots, y = rnorm(n / 4)[plots$.block] + rnorm(n))
  design <- pick_design(runs, 2 * factors, model, method = "greedy")
  fit <- lm(update(model, y ~ .), sheet[design$rows, ])
  against <- function(label, ours, theirs) {
    seconds <- c(time_median(ours, 7, 1)$seconds, time_median(theirs, 7, 1)$seconds)
    report(
      sprintf("%s, %d by %d", label, n, factors),
      ms = 1000 * seconds[[1]], base_ms = 1000 * seconds[[2]],
      ratio = seconds[[2]] / seconds[[1]], digits = 3
    )
  }
  against("run_sheet()", function() run_sheet(plots), function() {
    plots[order(sample(nlevels(plots$.block))[plots$.block], sample(n)), ]
  })
  against("design_summary()", function() design_summary(runs), function() base_summary(runs, model))
  against("alias()", function() alias(runs), function() base_alias(runs, model))
  against("design_variance()", function() design_variance(design, runs), function() {
    predict(fit, runs, se.fit = TRUE, scale = 1)
  })
  against("design_fit(), lm", function() design_fit(runs, sheet, "y"), function() {
    lm(update(model, y ~ .), sheet)
  })
  against("design_fit(), lme", function() design_fit(plots, sheet, "y", variance_ratio = 1), \() {
    nlme::lme(update(model, y ~ .), sheet, ~ 1 | .block)
  })
}

if (wanted("baselines")) {
  compare_baselines(48, 6)
  compare_baselines(20000, 20)
}

# Unbalanced split plots have no exact power, so compare with design_fit() on simulated responses.
compare_mixed <- function(plots, size, count = 500) {
  model <- quadratic(cube(3, 3))
  runs <- runs_for(cube(3, 3), plots * size, model, blocks = rep(size, plots), hard_to_change = "a")
  truth <- alternating(runs, model, 0.75)
  expected <- design_power(runs, model, coefficients = truth)
  mean <- drop(model.matrix(model, runs) %*% truth)
  rejected <- replicate(count, {
    runs$y <- mean + rnorm(plots)[runs$.block] + rnorm(nrow(runs))
    anova(design_fit(runs, runs, "y", model), type = "marginal")[expected$term, "p-value"] < 0.05
  })
  gaps <- rowMeans(rejected) - expected$power
  report(sprintf("%d plots of %d", plots, size), low = min(gaps), high = max(gaps), digits = 2)
}

if (wanted("mixed")) {
  compare_mixed(6, 4)
  compare_mixed(10, 2)
}

if (wanted("scaling")) {
  set.seed(1)
  timed <- function(n, threads, ...) {
    runs <- as.data.frame(matrix(runif(n * 10), n))
    control <- pick_control(threads = threads)
    time_median(function() design_power(runs, ..., control = control), 3, 2)$seconds
  }
  runs <- as.data.frame(matrix(runif(2000 * 10), 2000))
  peak <- peak_memory(function() design_power(runs, family = "binomial", effect = 0.3))
  report("binomial, 2,000 runs", peak_mb = peak)
  linear <- vapply(c(2e4, 2e5), timed, 0, threads = 1)
  report("linear, 2e4 and 2e5 runs", small = linear[[1]], growth = linear[[2]] / linear[[1]])
  seconds <- mapply(timed, c(200, 2000, 2000), c(1, 1, 2), family = "binomial", effect = 0.3)
  report(
    "binomial, 200 and 2,000 runs",
    small = seconds[[1]], growth = seconds[[2]] / seconds[[1]],
    second_thread = seconds[[2]] / seconds[[3]]
  )
}
