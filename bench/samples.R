# pick_sample() against random samples, twinning, the local pivotal method and k-means.
# Sections: regression, tuning, learners, tuning_learners, corrupt, speed.
source("bench/common.R")
source("bench/sample-tables.R")

# The peers see standardized numbers and an indicator for each level, as pick_sample() does.
places <- function(x) {
  columns <- lapply(x, function(column) {
    if (is.factor(column)) diag(nlevels(column))[column, ] else scale(column)
  })
  unname(do.call(cbind, columns))
}

# A peer's rows, cut or filled at random to exactly k.
exactly <- function(rows, n, k) utils::head(union(rows, sample(n, k)), k)

# The local pivotal method is slow on a large table, and gets a random part of it.
samplers <- list(
  pick_sample = function(x, z, k) pick_sample(x, k)$rows,
  twinning = function(x, z, k) exactly(twinning::twin(z, max(2, nrow(z) %/% k)), nrow(z), k),
  lpm2 = function(x, z, k) {
    at <- sample(nrow(z), min(nrow(z), 6000))
    at[BalancedSampling::lpm2(rep(k / length(at), length(at)), z[at, ])]
  },
  kmeans = function(x, z, k) {
    at <- sample(nrow(z), min(nrow(z), 6000))
    centres <- suppressWarnings(stats::kmeans(z[at, ], k))$centers
    exactly(at[FNN::get.knnx(z[at, ], centres, 1, "brute")$nn.index], nrow(z), k)
  }
)

over_seeds <- function(seeds, run) {
  sapply(seq_len(seeds), function(seed) {
    set.seed(seed)
    run()
  })
}

# Each sampler's mean excess error, over a random sample's median.
excess_errors <- function(table, runs_per_column) {
  x <- stats::model.matrix(~., table$x)
  z <- places(table$x)
  k <- runs_per_column * ncol(x)
  whole <- stats::lm.fit(x, table$y)
  cross <- crossprod(x) / sum(whole$residuals^2)
  excess <- function(rows) {
    fitted <- stats::lm.fit(x[rows, ], table$y[rows])$coefficients
    gap <- replace(fitted, is.na(fitted), 0) - whole$coefficients
    drop(gap %*% cross %*% gap)
  }
  random <- over_seeds(200, function() excess(sample(nrow(x), k)))
  means <- vapply(samplers, function(sampler) {
    mean(over_seeds(8, function() excess(sampler(table$x, z, k))))
  }, 0)
  c(random = mean(random), means) / stats::median(random)
}

show_ratios <- function(title, ratios) {
  cat("\n", title, "\n", sep = "")
  overall <- rbind(geometric_mean = exp(colMeans(log(ratios))), below_1 = colSums(ratios < 1))
  print(round(rbind(ratios, overall), 3))
}

for (section in Filter(wanted, c("regression", "tuning"))) {
  tables <- if (section == "tuning") tuning_tables else c(report_tables, fresh_tables)
  tables <- lapply(tables, function(read) read())
  for (size in c(5, 15)) {
    show_ratios(paste0(section, ", k = ", size, "d"), t(sapply(tables, excess_errors, size)))
  }
}

# Each sampler's error rate on held-out rows. Each seed splits the table anew, and a small table,
# whose rates are noisier, gets more seeds.
learner_errors <- function(table) {
  z <- places(table$x)
  seeds <- if (nrow(z) < 2000) 100 else 16
  errors <- function(sampler) {
    order <- sample(nrow(z))
    test <- utils::head(order, min(2000, length(order) %/% 3))
    pool <- utils::head(setdiff(order, test), 6000)
    k <- min(300, length(pool) %/% 8)
    rows <- pool[sampler(table$x[pool, ], z[pool, ], k)]
    y <- droplevels(table$y[rows])
    nearest <- FNN::get.knnx(z[rows, ], z[test, ], 1, "brute")$nn.index
    forest <- ranger::ranger(x = table$x[rows, ], y = y, num.trees = 100, num.threads = 1)
    voted <- stats::predict(forest, table$x[test, ], num.threads = 1)$predictions
    truth <- as.character(table$y[test])
    c(nearest = mean(y[nearest] != truth), forest = mean(voted != truth))
  }
  all <- c(random = function(x, z, k) sample(nrow(x), k), samplers)
  sapply(all, function(sampler) rowMeans(over_seeds(seeds, function() errors(sampler))))
}

for (section in Filter(wanted, c("learners", "tuning_learners"))) {
  tables <- if (section == "learners") c(report_classes, fresh_classes) else tuning_classes
  errors <- lapply(tables, function(read) learner_errors(read()))
  for (learner in c("nearest", "forest")) {
    rates <- t(sapply(errors, function(table) table[learner, ]))
    print(round(rbind(rates, mean = colMeans(rates)), 4))
    show_ratios(learner, rates[, -1] / rates[, 1])
  }
}

# One row in a hundred has one of its measurements multiplied by 100, or moved by 10 SDs.
if (wanted("corrupt")) {
  faults <- list(
    multiplied = function(values, all) 100 * values,
    moved = function(values, all) values + 10 * stats::sd(all)
  )
  tables <- report_tables[c("quakes", "letters", "concrete", "Chicago", "bdf")]
  rates <- sapply(tables, function(read) {
    clean <- read()$x
    measured <- which(vapply(clean, is.numeric, NA))
    vapply(faults, function(fault) {
      mean(over_seeds(10, function() {
        x <- clean
        bad <- sample(nrow(x), nrow(x) %/% 100)
        columns <- sample(measured, length(bad), TRUE)
        for (j in measured) x[bad[columns == j], j] <- fault(x[bad[columns == j], j], x[[j]])
        mean(pick_sample(x, 100)$rows %in% bad) * nrow(x) / length(bad)
      }))
    }, 0)
  })
  cat("\nCorrupt picks, over their share of the table\n")
  print(round(cbind(rates, mean = rowMeans(rates)), 2))
}

if (wanted("speed")) {
  normal <- function(n, d) matrix(stats::rnorm(n * d), n)
  timed <- function(label, x, k, ...) {
    run <- function() pick_sample(x, k)
    seconds <- time_median(run, budget = 1.5)$seconds
    report(label, seconds = seconds, extra_mb = peak_memory(run), ..., digits = 3)
  }
  x <- normal(5e4, 20)
  timed("100 of 5e4 by 20", x, 100)
  timed("100 of diamonds", report_tables$diamonds()$x, 100)
  peer <- function(run) time_median(run, times = 1)$seconds
  timed(
    "1000 of 5e4 by 20", x, 1000,
    kmeans = peer(function() suppressWarnings(stats::kmeans(x, 1000)))
  )
  timed("5000 of 5e4 by 20", x, 5000)
  timed("100 of 2e4 by 384", normal(2e4, 384), 100)
  x <- normal(1e6, 20)
  timed("1000 of 1e6 by 20", x, 1000)
  x <- as.data.frame(x)
  timed("  as a data frame", x, 1000)
  timed("  as ten shards", shards(unname(split(x, rep(1:10, each = 1e5)))), 1000)
}
