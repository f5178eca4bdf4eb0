# pick_variables() on outcomes that are not normal and on summary statistics, against susieR, varbvs
# and BAS. Sections: noise, panel, binary, sonar, summaries. DATA_SETS sets the number of data sets.

source("bench/common.R")
source("bench/variables-workloads.R")

data_sets <- as.integer(Sys.getenv("DATA_SETS", "30"))
quietly <- function(code) suppressMessages(suppressWarnings(code))

# The sets that hold one of `effects`, and all sets.
count_sets <- function(sets, effects) {
  c(sum(vapply(sets, function(set) any(set %in% effects), NA)), length(sets))
}
our_sets <- function(fit) with(credible_sets(fit), split(position, set))

# `simulate` gives `effects`, and the functions `ours` and `susie` that fit the data set.
compare_sets <- function(name, simulate) {
  runs <- vapply(seq_len(data_sets), function(seed) {
    set.seed(2000 + seed)
    case <- simulate()
    ours <- system.time(fit <- quietly(case$ours()), FALSE)[["user.self"]]
    peer <- system.time(susie <- quietly(case$susie()), FALSE)[["user.self"]]
    c(count_sets(our_sets(fit), case$effects), count_sets(susie$sets$cs, case$effects), ours, peer)
  }, numeric(6))
  totals <- rowSums(runs)
  seconds <- apply(runs[5:6, ], 1, median)
  report(
    name,
    true = totals[[1]], sets = totals[[2]], susie_true = totals[[3]], susie_sets = totals[[4]],
    seconds = seconds[[1]], slowest = max(runs[5, ]), speed = seconds[[2]] / seconds[[1]],
    digits = 3
  )
}

on_rows <- function(x, y, effects, ...) {
  list(
    effects = effects, ours = function() pick_variables(x, y, ...),
    susie = function() susieR::susie(x, y)
  )
}

z_scores <- function(x, y) {
  r <- drop(cor(x, y))
  r * sqrt((length(y) - 2) / (1 - r^2))
}

if (wanted("noise")) {
  x <- genotypes()
  n <- nrow(x)
  outcomes <- list(
    Normal = function(signal) 0.3 * signal + rnorm(n),
    t2 = function(signal) 0.4 * signal + rt(n, 2),
    Lognormal = function(signal) 0.4 * signal + rlnorm(n),
    "Rare cases" = function(signal) rbinom(n, 1, plogis(0.8 * signal - 3.2)),
    "Overdispersed counts" = function(signal) rnbinom(n, 1, mu = exp(0.35 * signal + 1))
  )
  for (name in names(outcomes)) {
    for (count in c(3, if (name %in% c("t2", "Lognormal")) 0)) {
      compare_sets(paste(name, count), function() {
        effects <- sample(ncol(x), count)
        y <- outcomes[[name]](drop(scale(x[, effects]) %*% random_signs(count)))
        on_rows(x, y, effects, family = if (name == "Overdispersed counts") poisson())
      })
    }
  }
  compare_sets("150 near copies", function() {
    x <- matrix(rbinom(500, 2, 0.3), 500, 150)
    x[cbind(sample(500, 300, TRUE), rep(1:150, 2))] <- rbinom(300, 2, 0.3)
    on_rows(x + 0, 0.5 * x[, 1] + rnorm(500), 1)
  })
}

# The study and the panel are drawn from the 574 people, with a few calls redrawn in each person.
if (wanted("panel")) {
  people <- genotypes()[, 1:500]
  draw_people <- function(n) {
    x <- people[sample(nrow(people), n, TRUE), ]
    cells <- sample(length(x), length(x) / 500)
    donors <- sample(nrow(people), length(cells), TRUE)
    replace(x, cells, people[cbind(donors, (cells - 1) %/% n + 1)])
  }
  set.seed(1)
  x <- draw_people(20000)
  x <- scale(x) / sqrt(nrow(x) - 1)
  for (strongest in c(30, 10)) {
    compare_sets(paste("Panel of 500, z =", strongest), function() {
      effects <- sample(ncol(x), 3)
      y <- drop(scale(x[, effects] %*% (c(strongest, 10, 8) * random_signs(3)) + rnorm(nrow(x))))
      r <- drop(crossprod(x, y)) / sqrt(nrow(x) - 1)
      z <- r * sqrt((nrow(x) - 2) / (1 - r^2))
      ld <- cor(draw_people(500))
      list(
        effects = effects,
        ours = function() pick_variables(summary_statistics(z, ld, nrow(x), n_reference = 500)),
        susie = function() susieR::susie_rss(z, ld, nrow(x))
      )
    })
  }
}

if (wanted("binary")) {
  runs <- vapply(seq_len(min(data_sets, 10)), function(seed) {
    set.seed(3000 + seed)
    data <- block_workload(600, 2000, 6, 0.8, equal = TRUE)
    y <- rbinom(600, 1, plogis(drop(data$x %*% data$beta)))
    fits <- lapply(list(
      function() pick_variables(data$x, y)$pip,
      function() varbvs::varbvs(data$x, NULL, y, "binomial", verbose = FALSE)$pip,
      function() quietly(susieR::susie(data$x, y)$pip)
    ), time_median, times = 1)
    vapply(fits, function(fit) c(fit$seconds, sum((fit$value - (data$beta != 0))^2)), numeric(2))
  }, matrix(0, 2, 3))
  seconds <- apply(runs[1, , ], 1, median)
  brier <- rowMeans(runs[2, , ])
  report(
    "Binary, 600 x 2000",
    seconds = seconds[[1]], varbvs = seconds[[2]] / seconds[[1]],
    susie = seconds[[3]] / seconds[[1]],
    brier = brier[[1]], varbvs_brier = brier[[2]], susie_brier = brier[[3]], digits = 3
  )
}

# BAS's time is in proportion to its steps, so it runs 2,000 of the 100,000 that it is compared on.
if (wanted("sonar")) {
  utils::data("Sonar", package = "mlbench")
  ours <- time_median(function() pick_variables(Class ~ ., Sonar))
  peer <- time_median(function() {
    quietly(BAS::bas.glm(Class ~ ., binomial(), Sonar, method = "MCMC", MCMC.iterations = 2000))
  }, 1)
  report(
    "Sonar",
    seconds = ours$seconds, BAS = 50 * peer$seconds, speed = 50 * peer$seconds / ours$seconds,
    error = max(ours$value$pip_error), spread = max(apply(sapply(ours$values, `[[`, "pip"), 1, sd)),
    digits = 3
  )
}

if (wanted("summaries")) {
  for (p in c(1000, 5000)) {
    set.seed(p)
    data <- scattered_workload(correlated_columns(2000, p, 0.95, 50), 4, 0.1)
    ld <- crossprod(scale(data$x)) / 1999
    z <- z_scores(data$x, data$y)
    ours <- time_median(function() pick_variables(summary_statistics(z, ld, 2000))$pip)
    peer <- time_median(function() quietly(susieR::susie_rss(z, ld, 2000)), 3)
    report(
      paste("Summaries,", p),
      seconds = ours$seconds, speed = peer$seconds / ours$seconds,
      from_rows = max(abs(ours$value - pick_variables(data$x, data$y)$pip)), digits = 3
    )
  }
}
