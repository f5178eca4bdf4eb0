# The design workloads, the peers' calls, and one judge of everybody's designs.
# A task is a list: data, model, k, criterion, replace, and any further arguments of pick_design().
# A contender maps a task to its runs: a data frame, with `.block` if they are in blocks.
source("bench/common.R")

quadratic_task <- function(levels, factors, k, criterion = "D", ...) {
  names <- letters[seq_len(factors)]
  data <- expand.grid(rep(list(seq(-1, 1, length.out = levels)), factors))
  terms <- c(sprintf("(%s)^2", paste(names, collapse = "+")), sprintf("I(%s^2)", names))
  design_task(stats::setNames(data, names), stats::reformulate(terms), k, criterion, TRUE, ...)
}

design_task <- function(data, model, k, criterion = "D", replace = FALSE, ...) {
  list(x = data, model = model, k = k, criterion = criterion, replace = replace, ...)
}

gaussian_rows <- function(n, d) {
  set.seed(1)
  cbind(1, matrix(stats::rnorm(n * (d - 1)), n))
}

# Per run, from the definitions. Higher is better for D and T, and lower for the others.
judge <- function(runs, task) {
  x <- stats::model.matrix(task$model, runs[names(task$x)])
  if (!is.null(task$family)) {
    predictor <- drop(x %*% task$coefficients)
    x <- x * task$family$mu.eta(predictor) /
      sqrt(task$family$variance(task$family$linkinv(predictor)))
  }
  information <- blocked_information(x, runs$.block, task$variance_ratio) / task$k
  variances <- function() {
    points <- stats::model.matrix(task$model, task$x)
    rowSums((points %*% solve(information)) * points)
  }
  switch(task$criterion,
    D = exp(determinant(information)$modulus[[1]] / nrow(information)),
    T = mean(diag(information)),
    A = sum(diag(solve(information))),
    E = 1 / min(eigen(information, only.values = TRUE)$values),
    I = mean(variances()),
    G = max(variances())
  )
}

blocked_information <- function(x, block, ratio) {
  if (is.null(block)) {
    return(crossprod(x))
  }
  indicators <- outer(block, unique(block), "==") + 0
  if (is.infinite(ratio)) {
    return(crossprod(qr.resid(qr(indicators), x[, -1])))
  }
  crossprod(x, solve(diag(nrow(x)) + ratio * tcrossprod(indicators), x))
}

by_detpick <- function(task) as.data.frame(do.call(pick_design, task))

by_federov <- function(task) {
  # It cannot repeat a row, and gets no faster for being given copies.
  found <- AlgDesign::optFederov(task$model, task$x, task$k, criterion = task$criterion)
  task$x[found$rows, , drop = FALSE]
}

# It searches until its time is up.
by_kl <- function(task, seconds = 2) {
  x <- stats::model.matrix(task$model, task$x)
  if (!is.null(task$family)) {
    mean <- task$family$linkinv(drop(x %*% task$coefficients))
    x <- x * sqrt(task$family$variance(mean)) # canonical links only
  }
  found <- OptimalDesign::od_KL(
    x, task$k,
    bin = !task$replace, crit = task$criterion, t.max = seconds, echo = FALSE, track = FALSE
  )
  task$x[rep(seq_len(nrow(x)), found$w.best), , drop = FALSE]
}

by_skpr <- function(task) {
  search <- function(data, model, runs, ...) {
    skpr::gen_design(
      data, model, runs, ...,
      optimality = task$criterion, varianceratio = task$variance_ratio %||% 1, progress = FALSE
    )
  }
  plots <- if (!is.null(task$hard_to_change)) {
    # skpr settles the whole plots first, under the terms that involve nothing else.
    labels <- attr(stats::terms(task$model), "term.labels")
    inside <- vapply(labels, function(x) all(all.vars(str2lang(x)) %in% task$hard_to_change), NA)
    settings <- unique(task$x[task$hard_to_change])
    search(settings, stats::reformulate(labels[inside]), length(task$blocks))
  }
  runs <- search(
    task$x, task$model, task$k,
    splitplotdesign = plots, blocksizes = task$blocks, add_blocking_columns = !is.null(task$blocks)
  )
  with_blocks(as.data.frame(runs), task)
}

by_optblock <- function(task) {
  with_blocks(AlgDesign::optBlock(task$model, task$x, task$blocks)$design, task)
}

with_blocks <- function(runs, task) {
  runs$.block <- if (!is.null(task$blocks)) rep(seq_along(task$blocks), task$blocks)
  runs
}

`%||%` <- rlang::`%||%`

# Prints each contender's median seconds and median value, and each peer's time over ours.
race <- function(label, task, ...) {
  for (peer in c("AlgDesign", "OptimalDesign", "skpr")) suppressWarnings(loadNamespace(peer))
  contenders <- list(detpick = by_detpick, ...)
  results <- lapply(contenders, function(contender) {
    timed <- time_median(function() suppressMessages(contender(task)), times = 9, budget = 2.5)
    c(timed$seconds, stats::median(vapply(timed$values, judge, 0, task = task)))
  })
  cells <- lapply(results, function(result) {
    sprintf("%.3g s, %.6g, %.0fx", result[[1]], result[[2]], result[[1]] / results$detpick[[1]])
  })
  do.call(report, c(label, cells))
}
