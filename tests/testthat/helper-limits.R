# Random problems with budgets and crossing quotas, small enough to enumerate. The truth here shares
# no code with the package.

# One column of counts for each design of k runs.
all_counts <- function(n, k, replace) apply(all_designs(n, k, replace), 2, tabulate, n)

# A quota on a random partition, with bounds around the counts of `example`. With `slip` they may be
# impossible to meet.
random_margin <- function(n, example, slip = 0) {
  by <- sample(letters[seq_len(sample(2:4, 1))], n, TRUE)
  counts <- c(tapply(example, by, sum))
  if (runif(1) < slip) counts[] <- counts[sample(length(counts))]
  loose <- runif(1) < 0.6
  slack <- function() loose * sample(c(0, 0, 1, 5), length(counts), TRUE)
  quota(by, at_least = pmax(counts - slack(), 0), at_most = counts + slack())
}

# Which columns of counts, or weights, meet the quotas and the budget?
within_limits <- function(counts, quotas, cost = NULL, budget = NULL) {
  counts <- as.matrix(counts)
  allowed <- if (is.null(budget)) rep(TRUE, ncol(counts)) else c(cost %*% counts) <= budget + 1e-8
  for (limit in quotas) {
    totals <- rowsum(counts, limit$by)[names(limit$counts$at_most), , drop = FALSE]
    outside <- totals < limit$counts$at_least - 1e-8 | totals > limit$counts$at_most + 1e-8
    allowed <- allowed & colSums(outside) == 0
  }
  allowed
}

# `arguments` are for pick_design(), and `best` is the optimum, infinite if there is no design.
random_limited_design <- function(seed, n = 9, slip = 0) {
  withr::local_seed(seed)
  d <- sample(2:3, 1)
  k <- d + sample(0:2, 1)
  kind <- sample(awkward_kinds, 1)
  repeat {
    x <- awkward_rows(n, d, kind)
    if (row_rank(x) == d) break
  }
  criterion <- sample(c("D", "D", "A", "V", "C", "G", "E"), 1)
  target <- if (criterion == "C") matrix(rnorm(d))
  prior <- crossprod(matrix(rnorm(d), 1)) * (runif(1) < 0.2)
  replace <- runif(1) < 0.3
  example <- tabulate(sample(n, k, replace), n)
  sizing <- sample(c("k", "budget", "both"), 1)
  margins <- if (sizing == "k") sample(2:3, 1) else sample(0:2, 1)
  quotas <- replicate(margins, random_margin(n, example, slip), simplify = FALSE)
  cost <- budget <- NULL
  sizes <- k
  if (sizing != "k") {
    cost <- if (runif(1) < 0.5) sample(2:5, n, TRUE) else runif(n, 2, 6)
    budget <- sum(cost * example) * runif(1, 1 - slip / 2, 1.1)
    if (sizing == "budget") {
      replace <- replace && budget / min(cost) < 7
      sizes <- seq_len(max(min(budget / min(cost), if (!replace) n), 1))
    }
  }
  keep <- if (runif(1) < 0.2) which.max(example)
  counts <- do.call(cbind, lapply(sizes, all_counts, n = n, replace = replace))
  allowed <- within_limits(counts, quotas, cost, budget)
  if (!is.null(keep)) allowed <- allowed & counts[keep, ] > 0
  value <- function(weights) {
    points <- if (criterion == "C") t(target) else x
    criterion_value(prior + crossprod(x * sqrt(weights)), criterion, points)
  }
  arguments <- list(
    x = x, k = if (sizing != "budget") k, criterion = criterion, prior = prior, target = target,
    replace = replace, quotas = quotas, cost = cost, budget = budget, keep = keep
  )
  list(
    arguments = Filter(length, arguments), value = value, feasible = any(allowed),
    allows = function(counts) within_limits(counts, quotas, cost, budget),
    best = min(Inf, vapply(which(allowed), function(j) value(counts[, j]), 0))
  )
}
