# Random problems small enough to enumerate. The truth here shares no code with the package.

# An n-by-d matrix of one of the kinds that trap a local search.
awkward_rows <- function(n, d, kind) {
  x <- matrix(rnorm(n * d), n)
  sparse <- matrix(sample(c(-2:2, rep(0, 5)), n * d, TRUE), n)
  switch(kind,
    dense = x,
    sparse = sparse + 0,
    scaled = x * (sparse != 0) * 10^runif(n, -2, 2),
    duplicated = x[sample(d + 1, n, TRUE), , drop = FALSE],
    axes = diag(d)[sample(d, n, TRUE), , drop = FALSE] * 10^runif(n, -1.5, 1.5),
    deficient = x * outer(seq_len(n) %% 4 == 0, seq_len(d) == 1, ">=")
  )
}
awkward_kinds <- c("dense", "sparse", "scaled", "duplicated", "axes", "deficient")

# Quotas on sites and on the regions that hold them, and every selection of k rows that meets them.
# Bounds are drawn around one selection's counts. With `slip` they may be impossible to meet.
random_quotas <- function(n, k, slip = 0, replace = FALSE) {
  site <- sample(letters[seq_len(sample(2:6, 1))], n, TRUE)
  region <- c(a = "N", b = "S", c = "N", d = "S", e = "W", f = "W")[site]
  example <- sample(n, k, replace)
  subsets <- all_designs(n, k, replace)
  allowed <- rep(TRUE, ncol(subsets))
  quotas <- lapply(sample(list(site, region), sample(2, 1)), function(by) {
    groups <- unique(by)
    groups <- groups[c(TRUE, runif(length(groups) - 1) < 0.85)]
    counts <- vapply(groups, function(g) sum(by[example] == g) + (runif(1) < slip), 0)
    slack <- function() sample(c(0, 0, 0, 1, k), length(groups), TRUE)
    at_least <- pmax(counts - slack(), 0)
    at_most <- counts + slack()
    for (g in groups) {
      taken <- colSums(matrix(by[subsets] == g, k))
      allowed <<- allowed & taken >= at_least[[g]] & taken <= at_most[[g]]
    }
    quota(by, at_least = at_least, at_most = at_most)
  })
  list(quotas = quotas, subsets = subsets[, allowed, drop = FALSE])
}

subsets_with <- function(subsets, rows) {
  subsets[, colSums(matrix(subsets %in% rows, nrow(subsets))) == length(rows), drop = FALSE]
}

# The rank of some rows, whatever their lengths.
row_rank <- function(x) {
  values <- svd(x / pmax(sqrt(rowSums(x^2)), 1e-300), 0, 0)$d
  sum(values > 1e-9)
}

# Whether some weights, or counts of runs, lie within every bound.
meets_quotas <- function(weights, quotas) {
  all(vapply(quotas, function(limit) {
    totals <- tapply(weights, limit$by, sum)[names(limit$counts$at_most)]
    all(totals >= limit$counts$at_least - 1e-7 & totals <= limit$counts$at_most + 1e-7)
  }, NA))
}

# A random design problem under quotas. Each column of `counts` is a design that meets them, and
# `values` are their criteria.
random_quota_design <- function(seed, criterion, n = 8) {
  withr::local_seed(seed)
  d <- sample(2:4, 1)
  k <- d + sample(0:1, 1)
  kind <- sample(awkward_kinds, 1)
  repeat {
    x <- awkward_rows(n, d, kind)
    if (row_rank(x) == d) break
  }
  replace <- seed %% 4 == 0
  prior <- crossprod(matrix(rnorm(d), 1)) * (seed %% 5 == 0)
  target <- if (criterion == "C") matrix(rnorm(d))
  points <- if (criterion == "C") t(target) else x
  limits <- random_quotas(n, k, replace = replace)
  counts <- apply(limits$subsets, 2, tabulate, n)
  value <- function(weights) {
    criterion_value(prior + crossprod(x * sqrt(weights)), criterion, points)
  }
  list(
    arguments = list(
      x, k,
      criterion = criterion, prior = prior, target = target, replace = replace,
      quotas = limits$quotas
    ),
    quotas = limits$quotas, counts = counts, value = value, values = apply(counts, 2, value),
    keep = if (seed %% 3 == 0) limits$subsets[1, 1]
  )
}
