# The paper's sizes and factors, and the inputs on which following it literally fails.

test_that("up to the dimension, a coreset is one local optimum", {
  withr::local_seed(1)
  heavy <- matrix(rt(8000 * 6, 3), ncol = 6) %*% diag(10^(0:5 / 2))
  for (x in list(heavy, heavy / sqrt(rowSums(heavy^2)))) {
    for (k in c(3, 6)) {
      kept <- coreset(x, k, purpose = "diverse", zeta = 1.05)
      expect_length(kept$rows, k)
      expect_equal(kept$bound, 2 * k * log(1.05 * k))
      ratios <- swap_ratios(rowSums(x^2), x %*% t(x[kept$rows, ]), kept$rows)
      expect_lte(max(ratios), 1.05 + 1e-6)
    }
  }
  x <- heavy[1:400, 1:2]
  rows <- coreset(x, 12, kernel = "rbf", bandwidth = 2)$rows
  expect_length(rows, 12)
  expect_lte(max(swap_ratios(rep(1, 400), rbf_matrix(x, 2)[, rows], rows)), 1.1 + 1e-6)
})

test_that("every layer of a large piece dominates every row that is left out", {
  withr::local_seed(2)
  x <- cbind(1, matrix(rnorm(30000 * 4), ncol = 4), rep(1:0, c(7, 29993)))
  leverage <- function(rows) max(rowSums((x[-rows, ] %*% solve(crossprod(x[rows, ]))) * x[-rows, ]))
  peeled <- coreset(x, 20)
  expect_lte(length(peeled$rows), 20 * 6)
  expect_equal(peeled$bound, 12 * log(1.1 * 6))
  expect_true(all(1:7 %in% peeled$rows))
  expect_lte(leverage(peeled$rows), 1.1 * 6 / 20)
  spanners <- coreset(x, 20, criterion = "A")
  expect_lte(length(spanners$rows), 20 * exp(spanners$bound) + 1e-6)
  expect_lte(exp(spanners$bound), 3 * 6)
  expect_lte(leverage(spanners$rows), 1 / 20)
  expect_lte(leverage(coreset(x, 20, criterion = "A", replace = TRUE)$rows), 1 + 1e-8)
  expect_length(coreset(x, 20, replace = TRUE)$rows, 6)
})

test_that("layers hold where lengths screen nothing, and where a pool misses levels", {
  withr::local_seed(7)
  z <- matrix(rnorm(20000 * 3), ncol = 3)
  level <- sample(12, 20000, TRUE, prob = 1.7^(1:12))
  inputs <- list(
    z / sqrt(rowSums(z^2)), cbind(1, z, z^2), cbind(diag(12)[level, ], z[, 1] * (level == 12)),
    cbind(1, sign(z)), rbind(cbind(1, z), matrix(0, 9000, 4)), rbind(diag(3), matrix(0, 5000, 3))
  )
  for (x in inputs) {
    rows <- coreset(x, 30, replace = TRUE)$rows
    expect_lte(max((x %*% solve(x[rows, ]))^2), 1.1 + 1e-6)
    for (criterion in c("D", "A")) {
      rows <- coreset(x, 30, criterion = criterion)$rows
      leverage <- rowSums((x[-rows, ] %*% solve(crossprod(x[rows, ]))) * x[-rows, ])
      expect_lte(max(leverage), (if (criterion == "D") 1.1 * ncol(x) else 1) / 30 + 1e-8)
    }
  }
})

test_that("merged coresets meet their bound on awkward rows under nested quotas", {
  results <- vapply(1:90, function(seed) {
    withr::local_seed(seed)
    d <- sample(2:3, 1)
    k <- sample(2:4, 1)
    x <- awkward_rows(13, d, awkward_kinds[[seed %% 6 + 1]]) * 10^runif(13, -2.5, 2.5)
    problem <- if (seed %% 5 == 0) list(subsets = combn(13, k)) else random_quotas(13, k)
    piece <- 1:13 > 3 + seed %% 8
    kept <- coreset_by_piece(x, piece, k, as.list(problem$quotas), purpose = "diverse")
    expect_equal(kept$bound, 2 * min(k, d) * log(1.1 * min(k, d)))
    c(enumerated_loss(problem$subsets, kept$rows, volume_of(x)) / kept$bound, length(kept$rows))
  }, c(0, 0))
  expect_gt(mean(!is.na(results[1, ])), 0.7)
  expect_lte(max(results[1, ], na.rm = TRUE), 1)
  expect_gt(mean(results[2, ] < 13), 0.7)
})

test_that("kernel coresets meet their bound", {
  for (seed in 1:8) {
    withr::local_seed(seed)
    x <- matrix(rnorm(28), 14)
    quality <- exp(rnorm(14))
    kernel <- rbf_matrix(x, 1.5) * tcrossprod(quality)
    kept <- merge_coresets(lapply(list(1:7, 8:14), function(rows) {
      coreset(x[rows, ], 3, kernel = "rbf", bandwidth = 1.5, quality = quality[rows])
    }))
    expect_length(kept$rows, 6)
    expect_equal(kept$bound, 6 * log(3.3))
    value <- function(rows) log_det(kernel[rows, rows])
    expect_lte(enumerated_loss(combn(14, 3), kept$rows, value), kept$bound)
    picked <- pick_diverse(kept, 3)
    expect_equal(picked$value, value(picked$rows))
    stored <- pick_diverse(coreset(kernel, 3, kernel = "precomputed"), 3)
    expect_equal(stored$value, value(stored$rows))
  }
})

test_that("partition and laminar coresets have the paper's sizes", {
  withr::local_seed(3)
  x <- matrix(rnorm(4000 * 4), ncol = 4)
  size <- function(k, ...) length(coreset(x, k, quotas = list(...), purpose = "diverse")$rows)
  site <- rep(1:4, 1000)
  expect_identical(size(4, quota(site, exactly = 1)), 4L * 4L)
  expect_identical(size(12, quota(site, exactly = 3)), 12L * 4L)
  # Remark 25: a coreset for each of 2,000 pairs would keep every row.
  pair <- rep(1:2000, each = 2)
  expect_lte(size(5, quota(pair, at_most = 1)), 5 * 4 * 2)
  expect_lte(size(6, quota(pair %% 2, at_most = 3), quota(pair, at_most = 1)), (6 * 4)^2)
})

test_that("Lemma 28: each group keeps k directions, whichever the other piece lacks", {
  group <- rep(1:3, each = 3)
  own <- diag(3)[rep(1:3, 3), ]
  kept <- coreset(own, 3, quotas = quota(group, exactly = 1), purpose = "diverse")
  expect_length(kept$rows, 9)
  for (lacking in 1:3) {
    for (short in 1:3) {
      x <- rbind(own, own / 2, 1e6 * diag(3)[-lacking, ])
      all <- c(group, group, setdiff(1:3, short))
      quotas <- list(quota(all, exactly = 1))
      merged <- coreset_by_piece(x, 1:20 > 18, 3, quotas, purpose = "diverse")
      expect_length(merged$rows, 11)
      # Lemma 27's solver: the coreset, and then exchange.
      expect_equal(pick_diverse(merged, 3)$value, 4 * log(1e6))
    }
  }
})

test_that("Lemma 29: above the dimension, the leading groups keep every direction", {
  group <- rep(1:4, each = 3)
  own <- rbind(diag(2), 0.1)[rep(1:3, 4), ] * c(1e3, 1e3, 1, 1)[group]
  kept <- coreset(own, 4, quotas = quota(group, exactly = 1))
  expect_gte(length(kept$rows), 4 + 2 * 1)
  expect_lte(length(kept$rows), 4 * 2)
  for (i in 1:2) {
    x <- rbind(own, 1e7 * diag(2)[-i, ])
    all <- c(group, 3 - i)
    merged <- coreset_by_piece(x, 1:13 > 12, 4, list(quota(all, exactly = 1)))
    value <- function(rows) log_det(crossprod(x[rows, ]))
    expect_lt(enumerated_loss(capped_subsets(all, 4, 1), merged$rows, value), 1e-3)
  }
})

test_that("Definition 30: the hard input loses something, and no more than the bound", {
  withr::local_seed(4)
  d <- 4
  rotation <- qr.Q(qr(matrix(rnorm(d * d), d)))
  losses <- replicate(6, {
    # Six equiangular lines in three dimensions, with one of them turned onto the piece's own axis.
    golden <- (1 + sqrt(5)) / 2
    lines <- rbind(c(0, 1, golden), c(0, -1, golden))
    lines <- rbind(lines, lines[, c(2, 3, 1)], lines[, c(3, 1, 2)]) / sqrt(1 + golden^2)
    pieces <- lapply(3:4, function(axis) {
      turned <- lines %*% qr.Q(qr(cbind(lines[sample(6, 1), ], diag(3))))
      x <- matrix(0, 6, d)
      x[, c(axis, 1, 2)] <- turned
      x
    })
    x <- rbind(pieces[[1]], pieces[[2]], 100 * diag(d)[1:2, ]) %*% rotation
    kept <- coreset_by_piece(x, c(rep(1:2, each = 6), 3, 4), d, purpose = "diverse")
    expect_length(kept$rows, 8)
    enumerated_loss(combn(14, d), kept$rows, volume_of(x))
  })
  expect_gt(max(losses), 1)
  expect_lte(max(losses), 2 * d * log(1.1 * d))
})

test_that("a group that lacks a direction, as with any dummy column, loses nothing", {
  x <- cbind(1, rep(0:1, each = 6), c(0, 0, 0, 0.1, -50, 50, rep(0, 6)))
  group <- rep(1:2, each = 6)
  kept <- coreset(x, 3, quotas = quota(group, at_most = 2))
  expect_lt(enumerated_loss(capped_subsets(group, 3, 2), kept$rows, volume_of(x)), 1e-8)
  expect_lt(length(kept$rows), 12)
})

test_that("a k between the rank and the number of columns is peeled", {
  x <- data.frame(a = rep(c("u", "v"), 20), b = rep(c("p", "q"), each = 20))
  kept <- coreset(x, 4, purpose = "diverse")
  expect_length(kept$rows, 4 * 3)
  expect_equal(kept$bound, 6 * log(3.3))
  expect_lte(pick_diverse(x, 4)$value - pick_diverse(kept, 4)$value, kept$bound)
})

test_that("small groups, duplicates and zero rows still fill their quotas", {
  x <- rbind(matrix(0, 6, 2), matrix(1, 6, 2), c(1, -1))
  group <- rep(c("zero", "same", "small"), c(6, 6, 1))
  kept <- coreset(x, 7, quotas = quota(group, exactly = c(zero = 3, same = 3, small = 1)))
  expect_length(kept$rows, 7)
  expect_equal(pick_design(kept, 7)$value, 12^(-1 / 2))
})

test_that("one coreset with a prior serves every prior", {
  for (seed in 1:6) {
    withr::local_seed(seed)
    x <- matrix(rnorm(16 * 3), 16) %*% diag(c(100, 10, 1))
    kept <- coreset(x, 2, prior = 1)
    expect_length(kept$rows, 2 * 3)
    expect_equal(kept$bound, 4 * log(3.3))
    for (prior in list(diag(c(1e8, 1e8, 1e-4)), diag(c(1e8, 0, 0)), tcrossprod(rnorm(3)))) {
      value <- function(rows) log_det(prior + crossprod(x[rows, ]))
      expect_lte(enumerated_loss(combn(16, 2), kept$rows, value), kept$bound)
    }
  }
})

test_that("nested quotas are peeled by child, and within each child", {
  # Flat layers would all come from site 1, which may give one row.
  x <- matrix(c(9:5 * 1e3, 100, 90, 1, 1, 1e-3, 1e-3))
  site <- c(1, 1, 1, 1, 1, 2, 2, 3, 4, 5, 6)
  expect_setequal(coreset(x, 3, quotas = quota(site, at_most = 1))$rows, c(1, 6, 8))
  # Without recursion site 1 would keep one of the two rows that it may give.
  expect_setequal(coreset(x, 2, quotas = quota(site, at_most = 2))$rows, c(1, 2, 6, 7))
  # A barred site must not stand in for the rest of its region.
  quotas <- list(quota(site, at_most = c(`1` = 0)), quota(c(1, 1, 2:5)[site], at_most = 1))
  expect_setequal(coreset(x * (site != 2), 2, quotas = quotas)$rows, 8:9)
})

test_that("a group with a lower bound keeps its own rows, however short", {
  withr::local_seed(5)
  group <- rep(1:30, each = 10)
  x <- matrix(rnorm(600), 300) * ifelse(group == 30, 1e-6, 1)
  kept <- coreset(x, 4, quotas = quota(group, at_most = 2, at_least = c(`30` = 2)))
  expect_lt(length(kept$rows), 60)
  expect_identical(sum(group[pick_design(kept, 4)$rows] == 30), 2L)
})

test_that("a piece that cannot meet a lower bound itself still keeps its other groups", {
  x <- matrix(c(30, 20, 1, 1))
  quotas <- list(
    quota(c("south", "north", "north", "south"), at_least = c(north = 1)),
    quota(c("a", "barred", "c", "d"), at_most = c(a = 1, barred = 0))
  )
  expect_identical(pick_design(coreset_by_piece(x, c(1, 1, 2, 2), 2, quotas), 2)$rows, c(1L, 3L))
})

test_that("reductions compound the bound, and a union does not", {
  withr::local_seed(6)
  x <- matrix(rnorm(48), 24) * rep(1.5^(1:6), each = 4)
  piece <- rep(1:6, each = 4)
  union <- coreset_by_piece(x, piece, 2)
  stream <- coreset_by_piece(x, piece, 2, reduce = TRUE)
  expect_equal(union$bound, 4 * log(2.2))
  expect_identical(stream$depth, 6L)
  expect_equal(stream$bound, 6 * union$bound)
  expect_length(stream$rows, 2)
  expect_lte(enumerated_loss(combn(24, 2), union$rows, volume_of(x)), union$bound)
  expect_lte(enumerated_loss(combn(24, 2), stream$rows, volume_of(x)), stream$bound)
})

test_that("with repeats, one layer meets the bound", {
  for (seed in 1:6) {
    withr::local_seed(seed)
    x <- awkward_rows(9, 2, "dense") * 10^runif(9, -1, 1)
    kept <- coreset(x, 4, replace = TRUE)
    expect_length(kept$rows, 2)
    multisets <- combn(9 + 3, 4) - 0:3
    expect_lte(enumerated_loss(multisets, kept$rows, volume_of(x)), kept$bound)
  }
})

test_that("spanners hold weights within their factor of the best design, for every criterion", {
  for (seed in 1:3) {
    withr::local_seed(seed)
    x <- matrix(rnorm(32), 16) * 10^runif(16, -1, 1)
    kept <- coreset(x, 2, criterion = "A")
    expect_lt(length(kept$rows), 12)
    truth <- list(
      A = function(m) sum(diag(solve(m))), E = function(m) 1 / min(eigen(m)$values),
      T = function(m) 2 / sum(diag(m)), C = function(m) solve(m)[1, 1],
      V = function(m) mean(rowSums((x %*% solve(m)) * x)),
      G = function(m) max(rowSums((x %*% solve(m)) * x))
    )
    for (letter in names(truth)) {
      value <- function(rows) truth[[letter]](crossprod(x[rows, ]))
      best <- min(apply(combn(16, 2), 2, value))
      target <- list(C = c(1, 0), G = x)[[letter]]
      weights <- design_weights(kept, 2, criterion = letter, target = target)
      expect_lte(weights$value, exp(kept$bound) * best)
      design <- pick_design(kept, 2, criterion = letter, target = target)
      expect_equal(design$value, value(design$rows))
    }
  }
})
