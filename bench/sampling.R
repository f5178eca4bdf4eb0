# Sampling against the textbook spectral sampler in base R.
# Sections: features, dense, marginal, pools, rbf, exports, shapes, threads.
source("bench/common.R")

# H(n, d): decaying columns and rows of uneven length.
heavy_rows <- function(n, d) {
  set.seed(1)
  matrix(rnorm(n * d), n) * rep(1 / sqrt(seq_len(d)), each = n) * exp(rnorm(n) / 2)
}

# The points of P(n), whose kernel is an RBF of length scale 0.3.
cube_points <- function(n, d = 5) {
  set.seed(1)
  matrix(runif(n * d), n)
}

baseline_spectrum <- function(x) {
  parts <- eigen(crossprod(x), symmetric = TRUE)
  list(values = parts$values, vectors = x %*% sweep(parts$vectors, 2, sqrt(parts$values), "/"))
}

# Eigenvectors by elementary symmetric polynomials, then rows by the chain rule.
baseline_draw <- function(spectrum, k) {
  values <- pmax(spectrum$values, 0) / spectrum$values[[k]]
  table <- matrix(c(1, numeric(k)), k + 1, length(values) + 1)
  for (j in seq_along(values)) table[-1, j + 1] <- table[-1, j] + values[[j]] * table[-(k + 1), j]
  chosen <- integer()
  for (j in rev(seq_along(values))) {
    left <- k - length(chosen)
    if (left == 0) break
    if (runif(1) < values[[j]] * table[left, j] / table[left + 1, j + 1]) chosen <- c(chosen, j)
  }
  vectors <- spectrum$vectors[, chosen, drop = FALSE]
  residual <- rowSums(vectors^2)
  columns <- matrix(0, nrow(vectors), k)
  rows <- integer(k)
  for (t in seq_len(k)) {
    i <- rows[[t]] <- sample.int(nrow(vectors), 1, prob = residual)
    columns[, t] <- (vectors %*% vectors[i, ] - columns %*% columns[i, ]) / sqrt(residual[[i]])
    residual <- pmax(residual - columns[, t]^2, 0)
  }
  sort(rows)
}

# `make` builds the process and `decompose` the baseline's spectrum. A later draw is one of `nsim`,
# with their shared preparation included.
compare <- function(label, make, decompose, k, nsim) {
  first <- time_median(function() dpp_sample(make(), k))$seconds
  process <- make()
  later <- time_median(function() simulate(process, nsim, k = k), budget = 1)$seconds / nsim
  spectrum <- time_median(decompose, budget = 1)
  draw <- time_median(function() baseline_draw(spectrum$value, k), budget = 1)$seconds
  report(
    label,
    first = first, baseline = spectrum$seconds + draw, ratio = (spectrum$seconds + draw) / first,
    later = later, baseline = draw, ratio = draw / later,
    MB = peak_memory(function() dpp_sample(make(), k)), digits = 3
  )
}

if (wanted("features")) {
  for (case in list(c(1e5, 50, 10), c(1e5, 100, 50), c(1e6, 100, 50))) {
    x <- heavy_rows(case[[1]], case[[2]])
    compare(
      sprintf("H(%g, %g), k = %g", case[[1]], case[[2]], case[[3]]),
      function() dpp(x), function() baseline_spectrum(x), case[[3]], 10000
    )
  }
}

if (wanted("dense")) {
  x <- cube_points(5000)
  kernel <- exp(-as.matrix(dist(x))^2 / (2 * 0.3^2))
  compare(
    "P(5000) precomputed, k = 50", function() dpp(kernel, kernel = "precomputed"),
    function() eigen(kernel, symmetric = TRUE), 50, 200
  )
  first <- time_median(function() dpp_sample(dpp(x, kernel = "rbf", bandwidth = 0.3), 50))
  report("P(5000) from points, k = 50", first = first$seconds, digits = 3)
}

if (wanted("marginal")) {
  kernel <- exp(-as.matrix(dist(cube_points(2000)))^2 / (2 * 0.3^2))
  marginal <- diag(2000) - chol2inv(chol(diag(2000) + kernel))
  compare(
    "P(2000) marginal, k = 50", function() dpp(marginal, kernel = "marginal"),
    function() {
      spectrum <- eigen(marginal, symmetric = TRUE)
      spectrum$values <- spectrum$values / (1 - spectrum$values)
      spectrum
    }, 50, 200
  )
}

if (wanted("pools")) {
  for (case in list(c(1e5, 10), c(1e5, 50), c(1e5, 100), c(1e6, 50))) {
    process <- dpp(cube_points(case[[1]]), kernel = "rbf", bandwidth = 0.3)
    k <- case[[2]]
    first <- time_median(function() dpp_sample(process, k), budget = 6)$seconds
    report(
      sprintf("P(%g), k = %g", case[[1]], k),
      first = first, MB = peak_memory(function() dpp_sample(process, k)),
      later = if (case[[1]] * k <= 5e6) {
        time_median(function() simulate(process, 30, k = k), 1)$seconds / 30
      },
      digits = 3
    )
  }
}

if (wanted("rbf")) {
  set.seed(1)
  process <- dpp(matrix(rnorm(20000 * 16), ncol = 16), kernel = "rbf")
  for (k in c(50, 100, 300)) {
    control <- pick_control(threads = 2)
    draw <- function() dpp_sample(process, k, control = control)
    megabytes <- peak_memory(function() timed <<- time_median(draw, budget = 20))
    report(paste("20,000 by 16, two threads, k =", k), seconds = timed$seconds, MB = megabytes)
  }
  refusal <- function() try(dpp_sample(process, 300, control = pick_control(time_limit = 5)), TRUE)
  report("Refusing k = 300 in 5 s", seconds = time_median(refusal)$seconds)
}

# log e_k(values), and each eigenvector's chance of being chosen, by a pass from each end.
baseline_choice <- function(values, k) {
  odds <- pmax(values, 0) / values[[k]]
  include <- function(e, odd) e + c(0, e[-(k + 1)]) * odd
  tables <- lapply(list(odds, rev(odds)), function(odds) {
    Reduce(include, odds, c(1, numeric(k)), accumulate = TRUE)
  })
  n <- length(odds)
  without <- function(j) sum(tables[[1]][[j]][1:k] * tables[[2]][[n + 1 - j]][k:1])
  others <- vapply(seq_len(n), without, 0)
  total <- tables[[1]][[n + 1]][[k + 1]]
  list(log_total = log(total) + k * log(values[[k]]), chance = odds * others / total)
}

baseline_inclusion <- function(spectrum, k) {
  drop(spectrum$vectors^2 %*% baseline_choice(spectrum$values, k)$chance)
}

baseline_log_prob <- function(block, values) {
  c(determinant(block)$modulus) - baseline_choice(values, nrow(block))$log_total
}

baseline_leverage <- function(x, p) {
  b <- x * sqrt(p)
  rowSums((b %*% solve(crossprod(b) + diag(ncol(x)))) * b)
}

# Times two ways to one answer, and checks that they agree.
versus <- function(label, ours, baseline) {
  ours <- time_median(ours, 3, 1)
  baseline <- time_median(baseline, 3, 1)
  stopifnot(isTRUE(all.equal(ours$value, baseline$value, tolerance = 1e-6)))
  ratio <- baseline$seconds / ours$seconds
  report(label, seconds = ours$seconds, baseline = baseline$seconds, ratio = ratio, digits = 3)
}

if (wanted("exports")) {
  for (shape in list(c(5e4, 30), c(5e5, 30), c(5e4, 300))) {
    x <- heavy_rows(shape[[1]], shape[[2]])
    frame <- as.data.frame(x)
    name <- function(what) sprintf("H(%g, %g) %s", shape[[1]], shape[[2]], what)
    dimension <- function(x) sum(diag(solve((s <- crossprod(x)) + diag(ncol(x)), s)))
    versus(name("dimension"), function() effective_dimension(x, 1), function() dimension(x))
    versus(
      name("dimension, frame"), function() effective_dimension(frame, 1),
      function() dimension(model.matrix(~., frame))
    )
    versus(
      name("inclusion"), function() dpp_inclusion(dpp(x), 10),
      function() baseline_inclusion(baseline_spectrum(x), 10)
    )
    versus(
      name("log_prob"), function() dpp_log_prob(dpp(x), 1:10, 10),
      function() baseline_log_prob(tcrossprod(x[1:10, ]), eigen(crossprod(x), TRUE, TRUE)$values)
    )
    versus(
      name("regularized"), function() dpp_inclusion(dpp_regularized(x, 1, 0.01)),
      function() 0.01 + 0.99 * baseline_leverage(x, 0.01)
    )
  }
  for (n in c(300, 3000)) {
    x <- cube_points(n)
    kernel <- function() exp(-unname(as.matrix(dist(x)))^2 / (2 * 0.3^2))
    process <- function() dpp(x, kernel = "rbf", bandwidth = 0.3)
    versus(
      sprintf("P(%g) inclusion, k = 50", n), function() dpp_inclusion(process(), 50),
      function() baseline_inclusion(eigen(kernel(), TRUE), 50)
    )
    versus(
      sprintf("P(%g) log_prob, k = 50", n), function() dpp_log_prob(process(), 1:50, 50),
      function() baseline_log_prob((l <- kernel())[1:50, 1:50], eigen(l, TRUE, TRUE)$values)
    )
    versus(
      sprintf("P(%g) inclusion, any size", n), function() dpp_inclusion(process()),
      function() 1 - diag(chol2inv(chol(kernel() + diag(n))))
    )
  }
}

if (wanted("shapes")) {
  x <- heavy_rows(1e5, 50)
  frame <- as.data.frame(x)
  distant <- cbind(1, x[, -1] + 1e6)
  wide <- heavy_rows(2e4, 300)
  small <- dpp(heavy_rows(100, 10))
  runs <- list(
    "H(1e5, 50), matrix" = function() dpp_sample(dpp(x), 10),
    "H(1e5, 50), data frame" = function() dpp_sample(dpp(frame), 10),
    "H(1e5, 50), origin at 1e6" = function() dpp_sample(dpp(distant), 10),
    "H(1e5, 50), regularized" = function() dpp_sample(dpp_regularized(x, 1, 1e-3)),
    "H(1e5, 50), regularized, k = 60" = function() dpp_sample(dpp_regularized(x, 1, 1e-3), 60),
    "H(2e4, 300), k = 150" = function() dpp_sample(dpp(wide), 150),
    "H(100, 10), 1,000 calls" = function() for (i in 1:1000) dpp_sample(small, 5)
  )
  for (label in names(runs)) report(label, seconds = time_median(runs[[label]])$seconds, digits = 3)
}

if (wanted("threads")) {
  x <- heavy_rows(5e5, 100)
  points <- dpp(cube_points(1e5), kernel = "rbf", bandwidth = 0.3)
  runs <- list(
    "H(5e5, 100), k = 50" = function() dpp_sample(dpp(x), 50),
    "P(1e5), k = 50" = function() dpp_sample(points, 50)
  )
  for (label in names(runs)) {
    seconds <- vapply(1:2, function(threads) {
      options(detpick.threads = threads)
      time_median(runs[[label]])$seconds
    }, 0)
    gain <- seconds[[1]] / seconds[[2]]
    report(label, one = seconds[[1]], two = seconds[[2]], gain = gain, digits = 3)
  }
}
