# Diverse subsets against plain greedy in base R.
# Sections: wide, unit, heavy, rbf, quotas, designs, shapes, scaling, optimum, embeddings,
# spread.
source("bench/common.R")

decaying <- function(n, d) {
  set.seed(1)
  x <- rnorm(n * d)
  dim(x) <- c(n, d)
  for (j in seq_len(d)) x[, j] <- x[, j] / sqrt(j)
  x
}
heavy_rows <- function(n, d) decaying(n, d) * exp(rnorm(n) / 2)
unit_rows <- function(n, d) {
  x <- decaying(n, d)
  x / sqrt(rowSums(x^2))
}
cube <- function(n, d = 5) {
  set.seed(1)
  matrix(runif(n * d), n)
}

# The baselines: one product of the table with a vector per pick. They return the picks and value.
greedy_linear <- function(x, k) {
  residual <- rowSums(x^2)
  axes <- matrix(0, ncol(x), k)
  found <- list(rows = integer(k), value = 0)
  for (step in seq_len(k)) {
    row <- found$rows[[step]] <- which.max(residual)
    found$value <- found$value + log(residual[[row]])
    axes[, step] <- (x[row, ] - axes %*% crossprod(axes, x[row, ])) / sqrt(residual[[row]])
    residual <- residual - drop(x %*% axes[, step])^2
  }
  found
}

greedy_rbf <- function(x, k, bandwidth) {
  residual <- rep(1, nrow(x))
  squares <- rowSums(x^2)
  factor <- matrix(0, nrow(x), k)
  found <- list(rows = integer(k), value = 0)
  for (step in seq_len(k)) {
    row <- found$rows[[step]] <- which.max(residual)
    found$value <- found$value + log(residual[[row]])
    column <- exp((2 * drop(x %*% x[row, ]) - squares - squares[[row]]) / (2 * bandwidth^2))
    column <- (column - drop(factor %*% factor[row, ])) / sqrt(residual[[row]])
    factor[, step] <- column
    residual <- residual - column^2
  }
  found
}

# Rows of unit length tie for the first pick, so `same_start` repeats greedy from the baseline's.
compare <- function(label, x, k = 50, bandwidth = NULL) {
  kernel <- if (is.null(bandwidth)) "linear" else "rbf"
  pick <- function(...) pick_diverse(x, k, kernel = kernel, bandwidth = bandwidth, ...)
  # The baseline allocates much, and is spared the system's time for fresh memory.
  plain <- function() if (is.null(bandwidth)) greedy_linear(x, k) else greedy_rbf(x, k, bandwidth)
  baseline <- time_median(function() {
    seconds <- system.time(found <- plain(), gcFirst = FALSE)[["user.self"]]
    c(found, seconds = seconds)
  }, budget = 2)
  own <- stats::median(vapply(baseline$values, `[[`, 0, "seconds"))
  if (own > 0.02) baseline$seconds <- own
  greedy <- time_median(function() pick(method = "greedy"), budget = 1)
  default <- time_median(pick, budget = 2)
  report(
    label,
    baseline = baseline$seconds, greedy = greedy$seconds, default = default$seconds,
    greedy_ratio = baseline$seconds / greedy$seconds,
    default_ratio = baseline$seconds / default$seconds,
    digits = 3
  )
  report(
    "  value",
    baseline = baseline$value$value, greedy = greedy$value$value,
    same_start = pick(method = "greedy", keep = baseline$value$rows[[1]])$value,
    default = default$value$value, stopped = default$value$stopped,
    digits = 6
  )
  if (length(x) < 5e6) {
    return(invisible())
  }
  two <- time_median(function() pick(control = pick_control(threads = 2)), budget = 1.5)
  report(
    "  default",
    second_thread = default$seconds / two$seconds, input_mb = 8 * length(x) / 1e6,
    extra_mb = peak_memory(pick), digits = 3
  )
}

pick_linear <- function(..., kernel = "linear") pick_diverse(..., kernel = kernel)

compare_quotas <- function(label, x, k, quotas, ..., verb = pick_linear) {
  free <- time_median(function() verb(x, k, ...), budget = 0.5)
  limited <- time_median(function() verb(x, k, quotas = quotas, ...), budget = 0.5)
  report(
    label,
    free = free$seconds, quotas = limited$seconds, ratio = limited$seconds / free$seconds,
    digits = 3
  )
}

if (wanted("wide")) compare("U(1e5, 384)", unit_rows(1e5, 384))
if (wanted("unit")) compare("U(1e6, 128)", unit_rows(1e6, 128))
if (wanted("heavy")) compare("H(1e6, 128)", heavy_rows(1e6, 128))
if (wanted("rbf")) compare("P(1e6)", cube(1e6), bandwidth = 0.3)

if (wanted("embeddings")) compare("U(2e5, 192)", unit_rows(2e5, 192))

# Kennard and Stone's rows, from the one farthest from the centre.
farthest_first <- function(x, k) {
  squares <- rowSums(x^2)
  rows <- which.max(rowSums(scale(x, scale = FALSE)^2))
  nearest <- Inf
  for (step in seq_len(k - 1)) {
    last <- rows[[step]]
    nearest <- pmin(nearest, squares + squares[[last]] - 2 * drop(x %*% x[last, ]))
    rows <- c(rows, which.max(nearest))
  }
  rows
}

compare_spread <- function(label, x, k, ...) {
  gap <- function(rows) min(stats::dist(x[rows, ]))
  own <- time_median(function() pick_diverse(x, k, ...), budget = 1)
  peer <- time_median(function() farthest_first(x, k), budget = 1)
  report(
    label,
    seconds = own$seconds, kennard_stone = peer$seconds,
    gap_ratio = gap(own$value$rows) / gap(peer$value), digits = 3
  )
}

if (wanted("spread")) {
  compare_spread("Square(2000), k = 100", cube(2000, 2), 100)
  compare_spread("quakes, k = 200", scale(quakes[1:2]), 200)
  data("LetterRecognition", package = "mlbench")
  compare_spread("Letters, k = 300", scale(LetterRecognition[-1]), 300)
  compare_spread("Letters, k = 3000", scale(LetterRecognition[-1]), 3000)
  compare_spread("Cube(2e4, 16), k = 3000", cube(2e4, 16), 3000)
  from <- sample(c(1:5e4, sample(5e4, 25000, TRUE)))
  embeddings <- unit_rows(5e4, 128)[from, ]
  found <- time_median(function() pick_diverse(embeddings, 2000, kernel = "cosine"))
  report(
    "U(5e4, 128) and copies, k = 2000",
    seconds = found$seconds, copies = sum(duplicated(from[found$value$rows]))
  )
  x <- cube(2e4, 16)
  seconds <- system.time(mb <- peak_memory(function() pick_diverse(x, 1e4)))[["elapsed"]]
  report("Cube(2e4, 16), k = 10000", seconds = seconds, mb = mb)
  sparse <- Matrix::rsparsematrix(5e4, 3e4, nnz = 1.9e6, rand.x = stats::rexp)
  run <- function() pick_diverse(sparse, 100, kernel = "cosine")
  report("Sparse(5e4, 3e4), k = 100", seconds = time_median(run)$seconds, mb = peak_memory(run))
}

if (wanted("quotas")) {
  x <- heavy_rows(2e5, 128)
  group <- sample(100, nrow(x), TRUE)
  nested <- list(quota(group %% 10, exactly = 5), quota(group, at_most = 1))
  compare_quotas("H(2e5, 128), at most 1", x, 50, quota(group, at_most = 1))
  compare_quotas("H(2e5, 128), nested", x, 50, nested)
  compare_quotas("H(2e5, 128), exactly 1", x, 100, quota(group, exactly = 1))
  by_length <- cut(rank(rowSums(x^2)), 100)
  compare_quotas("H(2e5, 128), groups by length", x, 100, quota(by_length, exactly = 1))
  compare_quotas("U(2e5, 128), exactly 1", unit_rows(2e5, 128), 100, quota(group, exactly = 1))
  compare_quotas("H(2e5, 20), exactly 2", x[, 1:20], 200, quota(group, exactly = 2))
  x <- cube(2e5)
  compare_quotas(
    "P(2e5), slices, exactly 1", x, 100, quota(ceiling(100 * x[, 1]), exactly = 1),
    kernel = "rbf", bandwidth = 0.3
  )
}

if (wanted("designs")) {
  x <- cbind(1, decaying(2e5, 19))
  group <- sample(100, nrow(x), TRUE)
  cases <- list(
    "random groups" = list(x, group),
    "slices of a column" = list(x, cut(rank(x[, 2]), 100)),
    "own scales" = list(cbind(1, x[, -1] * exp(rnorm(100) / 2)[group]), group),
    "by leverage" = list(x, cut(rank(stats::hat(x, FALSE)), 100))
  )
  for (verb in c("pick_design", "design_weights")) {
    for (label in names(cases)) {
      quotas <- quota(cases[[label]][[2]], exactly = 2)
      compare_quotas(paste(verb, label), cases[[label]][[1]], 200, quotas, verb = get(verb))
    }
  }
}

if (wanted("shapes")) {
  compare("H(200, 20), k = 10", heavy_rows(200, 20), 10)
  compare("U(1e4, 50), k = 20", unit_rows(1e4, 50), 20)
  compare("U(1e5, 30), k = 30", unit_rows(1e5, 30), 30)
  compare("U(600, 1000), k = 500", unit_rows(600, 1000), 500)
  compare("H(500, 64) rows 200 times", heavy_rows(500, 64)[rep(1:500, 200), ])
  compare("Signs(1e5, 40), k = 40", sign(decaying(1e5, 40)), 40)
  compare("P(1e4), k = 500", cube(1e4), 500, bandwidth = 0.3)
  compare("U(1e6, 10), k = 10", unit_rows(1e6, 10), 10)
  compare("U(2e4, 768)", unit_rows(2e4, 768))
  data("LetterRecognition", package = "mlbench")
  letters_table <- LetterRecognition[-1]
  compare("Letters, RBF, k = 104", scale(letters_table), 104, bandwidth = 3)
}

if (wanted("scaling")) {
  seconds <- function(x, ...) time_median(function() pick_diverse(x, ...), budget = 1.5)$seconds
  x <- heavy_rows(1e6, 20)
  matrix_seconds <- seconds(x, 15)
  report(
    "H(1e6, 20), k = 15",
    matrix = matrix_seconds, ten_times_the_rows = matrix_seconds / seconds(x[1:1e5, ], 15),
    data_frame = seconds(as.data.frame(x), 15) / seconds(scale(x), 15), digits = 3
  )
  x <- cube(1e6)
  matrix_seconds <- seconds(x, 50, kernel = "rbf")
  report(
    "P(1e6), default bandwidth",
    matrix = matrix_seconds,
    ten_times_the_rows = matrix_seconds / seconds(x[1:1e5, ], 50, kernel = "rbf"),
    data_frame = seconds(as.data.frame(x), 50, kernel = "rbf") / matrix_seconds, digits = 3
  )
}

if (wanted("optimum")) {
  for (area in c("design", "quotas", "diverse")) source(sprintf("tests/testthat/helper-%s.R", area))
  full_rank_design <- function(x, ...) {
    if (row_rank(x) < ncol(x)) rlang::abort("Singular.", "detpick_error")
    pick_design(x, ...)
  }
  cases <- list(
    "pick_diverse(), k <= d" = function(seed) enumerated_gap(seed, pick_linear, FALSE, 12),
    "pick_diverse(), k >= d" = function(seed) enumerated_gap(seed, pick_linear, TRUE, 12),
    "pick_design()" = function(seed) enumerated_gap(seed, full_rank_design, TRUE, 12),
    "pick_diverse(), one per group" = function(seed) one_per_group_gap(seed, pick_linear),
    "pick_design(), one per group" = function(seed) one_per_group_gap(seed, pick_design)
  )
  for (label in names(cases)) {
    gaps <- vapply(1001:2000, cases[[label]], 0)
    report(
      label,
      solvable = sum(!is.na(gaps)), optimal = sum(gaps < 1e-6, na.rm = TRUE),
      worst_factor = exp(max(gaps, na.rm = TRUE)), worst_seed = 1000 + which.max(gaps)
    )
  }
}
