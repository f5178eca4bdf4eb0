plots <- plots_table(600)
pieces <- cut_table(plots, 4)
model <- ~ depth * soil + slope
refused <- function(code, pattern, class = "detpick_error") {
  testthat::expect_error(code, pattern, class = class)
}

test_that("a coreset keeps its rows' columns and positions, and X'X of all its input", {
  x <- plots
  x$when <- as.Date("2024-01-01") + seq_len(600)
  x$soil <- factor(x$soil, c("peat", "sand", "none", "clay", "loam"))
  x$depth[c(3, 500)] <- NA
  refused(coreset(x, 12, model), "depth", "detpick_missing_values")
  kept <- coreset(x, 12, model, na_action = "omit")
  original <- cbind(x[kept$rows, ], .row = kept$rows)
  expect_equal(as.data.frame(kept), original, ignore_attr = "row.names")
  expect_identical(c(kept$n, kept$omitted), c(600L, 2L))
  expect_equal(kept$gram, crossprod(model.matrix(model, droplevels(x))))
  expect_identical(which(augment(kept, x)$.kept), kept$rows)
  expect_output(print(kept), "of 600 rows.*2 rows with missing")
  design <- pick_design(kept, 12)
  expect_identical(as.data.frame(design)$id, x$id[design$rows])
  expect_equal(design$value, score_design(design, x, na_action = "omit", criterion = "D")$value)
  expect_output(print(design), "coreset's\\s+[0-9]+\\s+rows\\s+only")
})

test_that("pieces with other levels and column orders merge into the whole table's model", {
  pieces[[2]] <- rev(pieces[[2]])
  first <- coreset(pieces[[1]], 14, model, criterion = "V")
  apart <- merge_coresets(lapply(pieces, coreset, k = 14, model = model, criterion = "I"))
  alike <- merge_coresets(c(list(first), lapply(pieces[-1], coreset, like = first)))
  for (kept in list(apart, alike, merge_coresets(apart, reduce = TRUE))) {
    expect_equal(kept$gram, crossprod(model.matrix(model, plots)))
    design <- pick_design(kept, 14)
    expect_equal(design$value, score_design(design$rows, plots, model, criterion = "V")$value)
    rows <- as.data.frame(design)
    expect_identical(rows$id, mapply(function(i, j) pieces[[i]]$id[[j]], rows$.shard, rows$.row))
    expect_identical(rows$id, plots$id[design$rows])
  }
  expect_identical(summary(apart)$rows, rep(150L, 4))
  expect_identical(sum(summary(apart)$kept), glance(apart)$size)
  withr::local_pdf(NULL)
  expect_invisible(plot(apart))
})

test_that("`like` shares bases, summaries, scales and the bandwidth", {
  curved <- ~ poly(depth, 2) + I((slope - mean(slope))^3)
  first <- coreset(pieces[[1]], 6, curved)
  refused(merge_coresets(first, coreset(pieces[[2]], 6, curved)), "like")
  empty <- coreset(plots[0, ], like = first)
  both <- merge_coresets(first, coreset(pieces[[2]], like = first), empty)
  rows <- plots[1:300, ]
  basis <- predict(poly(plots$depth[1:150], 2), rows$depth)
  truth <- cbind(1, basis, (rows$slope - mean(plots$slope[1:150]))^3)
  expect_equal(both$gram, crossprod(truth), ignore_attr = TRUE)

  spread <- function(x) coreset(x, 5, ~ depth + soil, kernel = "rbf")
  first <- spread(pieces[[1]])
  refused(merge_coresets(first, spread(pieces[[3]])), "like", "detpick_mismatch")
  picked <- pick_diverse(merge_coresets(lapply(pieces, coreset, like = first)), 5)
  depth <- plots$depth / sd(pieces[[1]]$depth)
  features <- cbind(depth, model.matrix(~ 0 + soil, plots))[picked$rows, ]
  expect_equal(picked$value, log_det(rbf_matrix(features, picked$bandwidth)))
})

test_that("a diverse subset of a union is no worse than that of one piece", {
  withr::local_seed(1)
  x <- matrix(rnorm(8000 * 30), ncol = 30)
  parts <- lapply(cut_table(x / sqrt(rowSums(x^2)), 2), coreset, k = 30, purpose = "diverse")
  alone <- vapply(parts, function(part) pick_diverse(part, 30)$value, 0)
  expect_gte(pick_diverse(merge_coresets(parts), 30)$value, max(alone) - 1e-9)
})

test_that("a term that depends on the other rows is refused", {
  refused(coreset(plots, 6, ~ rank(depth)), "rank\\(depth\\)")
  refused(coreset(plots, 6, ~ ave(depth, slope > 0)), "other rows")
})

test_that("coresets for different problems do not merge", {
  arguments <- list(x = plots, k = 8, model = ~ depth + slope)
  first <- do.call(coreset, arguments)
  changes <- list(
    k = 9, model = ~ depth + score, criterion = "A", replace = TRUE, zeta = 2, prior = 1,
    purpose = "diverse", quotas = quota(~soil, at_most = 3), coded = TRUE
  )
  for (name in names(changes)) {
    other <- do.call(coreset, replace(arguments, name, changes[name]))
    refused(merge_coresets(first, other), name, "detpick_mismatch")
    refused(do.call(coreset, c(list(plots, like = first), changes[name])), name)
  }
  capped <- function(most) coreset(plots, 8, ~depth, quotas = quota(~soil, at_most = most))
  refused(merge_coresets(capped(2), capped(3)), "quotas", "detpick_mismatch")
  expect_error(merge_coresets(first, coreset(plots[-1], 8, ~ depth + slope)), "lacks id")
  refused(merge_coresets(first, reduse = TRUE), "reduse")
  expect_error(merge_coresets(), class = "detpick_error")
  expect_s3_class(merge_coresets(first, coreset(plots, 8, ~ slope + depth)), "detpick_coreset")
})

test_that("a request that the coreset does not cover is refused", {
  uncovered <- function(code, pattern) expect_error(code, pattern, class = "detpick_not_covered")
  kept <- coreset(plots, 8, ~ depth + slope)
  uncovered(pick_design(kept, 9), "at most 8")
  uncovered(pick_design(kept, 8, criterion = "E"), "criterion E")
  uncovered(pick_design(kept, 8, ~depth), "model")
  uncovered(pick_design(kept, 8, quotas = quota(~soil, at_most = 2)), "quotas")
  uncovered(pick_design(kept, 8, blocks = c(4, 4)), "blocks")
  uncovered(pick_design(kept, 8, keep = setdiff(1:600, kept$rows)[[1]]), "not in the coreset")
  uncovered(pick_diverse(kept, 8), "diverse")
  uncovered(pick_design(coreset(plots, 8, ~depth, replace = TRUE), 8, replace = FALSE), "repeats")
  uncovered(pick_design(coreset(plots, 2, ~depth), 2, prior = 1), "prior")
  uncovered(pick_design(coreset(plots, 8, ~depth, criterion = "G"), 8), "target")
  uncovered(pick_diverse(coreset(plots, 2, ~depth, kernel = "rbf"), 2, kernel = "cosine"), "kernel")
  refused(pick_design(coreset(plots, 2, ~ depth + slope), 2), "3", "detpick_k_too_small")
  flat <- coreset(matrix(1:20, 10, 4), 3, purpose = "diverse")
  refused(pick_diverse(flat, 3), "rank is 2", "detpick_above_rank")

  expect_true(all(pick_design(kept, 6, method = "dpp")$rows %in% kept$rows))
  augmenting <- coreset(plots, 2, ~ depth + slope, prior = 0)
  expect_length(pick_design(augmenting, 2, existing = plots[1, ])$rows, 2)
  keep <- kept$rows[[5]]
  design <- pick_design(kept, 6, ~ slope + depth, keep = keep, existing = plots[1:2, ], prior = 1)
  expect_true(keep %in% design$rows)
  runs <- cbind(1, plots$depth, plots$slope)[c(1:2, design$rows), ]
  expect_equal(design$value, det(diag(3) + crossprod(runs))^(-1 / 3))
})

test_that("bad arguments are named", {
  refused(coreset(plots), "`k` is missing")
  refused(coreset(k = 3), "`x` is missing")
  refused(coreset(plots, 3, ~depth, zeta = 0.9), "zeta")
  refused(coreset(plots, 3, ~depth, zetta = 2), "zeta")
  refused(coreset(plots, 3, purpose = "design", kernel = "rbf"), "kernel")
  refused(coreset(plots, like = 1), "like")
  by_vector <- coreset(plots, 4, ~depth, quotas = quota(plots$soil, at_most = 1))
  refused(coreset(plots, like = by_vector), "quotas")
  expect_error(pick_design(by_vector, 4, quotas = quota(rev(plots$soil), at_most = 1)), "quotas")
})

test_that("quotas, families and coding come from the coreset", {
  quotas <- quota(~soil, exactly = c(sand = 1, clay = 3), at_most = c(peat = 0))
  first <- coreset(pieces[[1]], 6, ~ depth + slope, quotas = quotas, coded = TRUE)
  kept <- merge_coresets(c(list(first), lapply(pieces[-1], coreset, like = first)))
  expect_identical(c(table(pick_design(kept, 6)$data$soil)), c(clay = 3L, loam = 2L, sand = 1L))
  barred <- coreset(plots, 6, ~soil, quotas = quota(~soil, at_most = c(peat = 0)))
  expect_error(pick_design(barred, 6), class = "detpick_quota_error")

  logistic <- list(k = 4, model = ~depth, family = binomial(), coefficients = c(-10, 0.5))
  design <- pick_design(do.call(coreset, c(list(plots, criterion = "V"), logistic)), 4)
  expect_equal(design$value, score_design(design, plots, criterion = "V")$value)
  whole <- do.call(pick_design, c(list(plots, criterion = "V"), logistic))
  expect_equal(design$value, whole$value, tolerance = 0.05)
})

test_that("units, origins and threads change nothing", {
  withr::local_seed(1)
  x <- matrix(rnorm(60000), ncol = 3)
  rows <- coreset(x, 7, control = pick_control(threads = 1))$rows
  expect_identical(coreset(x, 7, control = pick_control(threads = 2))$rows, rows)
  expect_identical(coreset(x %*% diag(c(1e-8, 1, 1e8)), 7)$rows, rows)
  expect_identical(coreset(x * 1e-160, 7)$rows, rows)
  times <- data.frame(t = 1.7e9 + 0:400)
  cubic <- ~ t + I(t^2) + I(t^3)
  kept <- merge_coresets(lapply(cut_table(times, 2), coreset, 8, cubic, criterion = "V"))
  design <- pick_design(kept, 8)
  expect_equal(design$value, score_design(design$rows, times - 1.7e9, cubic, criterion = "V")$value)
})

test_that("a coreset is small plain data", {
  build <- function(x) {
    ballast <- rnorm(1e5)
    coreset(x, 4, ~ log(depth), quotas = quota(~soil, at_most = 2), zeta = 1 + 0 * ballast[[1]])
  }
  bytes <- serialize(build(plots), NULL)
  expect_lt(length(bytes), 1e5)
  expect_length(pick_design(unserialize(bytes), 4)$rows, 4)
})
