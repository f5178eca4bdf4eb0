sample_loss <- function(x, rows, ...) pick_sample(x, length(rows), keep = rows, ...)$value

# The loss as the help page defines it, in base R, for a matrix of at most 100 rows.
plain_loss <- function(x, rows) {
  n <- nrow(x)
  k <- length(rows)
  z <- scale(x) * sqrt(n / (n - 1))
  w <- qr.Q(qr(cbind(1, z))) * sqrt(n)
  unfitted <- diag(n) - tcrossprod(w) / n
  residual <- function(kernel) {
    kernel <- unfitted %*% kernel %*% unfitted
    kernel / mean(diag(kernel))
  }
  upper_median <- function(values) sort(values)[[length(values) %/% 2 + 1]]
  squares <- as.matrix(stats::dist(z))^2
  bend <- sqrt(1 + z^2)
  misfit <- 0.3 * residual(exp(-squares / upper_median(squares[squares > 0]) / 2)) +
    0.2 * residual(tcrossprod(cbind(bend, 1.5 * z / bend, bend^-2))) + diag(0.5, n)
  fit <- solve(crossprod(w[rows, ]), t(w[rows, ]))
  radius <- upper_median(apply(squares, 1, function(row) sort(row)[[n %/% k + 1]]))
  local <- (1 + squares / (16 * 0.6 * radius))^-16
  gap <- tabulate(rows, n) / k - 1 / n
  weight <- mean(rowSums(w^2) * diag(misfit)) / (1 - mean(local))
  sum(diag(fit %*% misfit[rows, rows] %*% t(fit))) + weight * drop(gap %*% local %*% gap)
}

excess_error <- function(x, y, rows) {
  x <- cbind(1, x)
  error <- function(at) mean((y - x %*% qr.solve(x[at, ], y[at]))^2)
  error(rows) / error(TRUE) - 1
}

test_that("the value is the loss that the help page describes", {
  withr::local_seed(1)
  x <- matrix(runif(70 * 3), 70)
  on_each_vector_path(function() {
    picked <- pick_sample(x, 12)
    expect_equal(picked$value, plain_loss(x, picked$rows), tolerance = 1e-3)
    expect_equal(sample_loss(x, 1:20), plain_loss(x, 1:20), tolerance = 1e-3)
  })
})

test_that("the search matches enumeration of its loss, with quotas and kept rows too", {
  gaps <- vapply(1:24, function(seed) {
    withr::local_seed(seed)
    n <- 9
    k <- sample(3:5, 1)
    x <- matrix(runif(n * 2), n)
    problem <- if (seed %% 2 == 0) random_quotas(n, k) else list(subsets = utils::combn(n, k))
    keep <- if (seed %% 3 == 0) problem$subsets[1, 1]
    subsets <- subsets_with(problem$subsets, keep)
    picked <- pick_sample(x, k, quotas = problem$quotas, keep = keep)
    expect_identical(ncol(subsets_with(subsets, picked$rows)), 1L)
    expect_identical(picked$stopped, "local_optimum")
    plain_loss(x, picked$rows) / min(apply(subsets, 2, plain_loss, x = x))
  }, 0)
  expect_lt(max(gaps), 1.001)
})

test_that("a wrong linear model is fitted better than from random rows", {
  x <- as.matrix(quakes[1:4])
  withr::local_seed(1)
  random <- replicate(200, excess_error(x, quakes$stations, sample(1000, 50)))
  picked <- replicate(5, excess_error(x, quakes$stations, pick_sample(x, 50)$rows))
  expect_lt(mean(picked), 0.75 * stats::median(random))
})

test_that("units, origins, reference levels and threads change nothing", {
  x <- withr::with_seed(2, data.frame(
    a = rnorm(6000), b = rexp(6000), g = factor(sample(3, 6000, TRUE))
  ))
  pick <- function(x, ...) withr::with_seed(1, pick_sample(x, 30, control = pick_control(...)))
  picked <- pick(x, threads = 1)
  expect_identical(pick(x, threads = 2), picked)
  other <- transform(x, a = 1e5 - 3 * a, b = b * 1e-150, g = relevel(g, "3"))
  expect_identical(pick(other)$rows, picked$rows)
  expect_identical(pick(as.matrix(x[1:2]))$rows, pick(x[1:2])$rows)
  values <- vapply(c(0, 0.2, 1, 2), function(effort) pick(x, effort = effort)$value, 0)
  expect_false(is.unsorted(rev(values)))
  hurried <- pick(x, time_limit = 0)
  expect_identical(hurried$stopped, "time_limit")
  expect_length(unique(hurried$rows), 30)
})

test_that("corrupt rows are picked about as often as by chance", {
  withr::local_seed(3)
  for (size in c(8, 1000)) {
    found <- replicate(3, {
      x <- matrix(rnorm(3000 * 6), 3000)
      x[cbind(1:30, 1:6)] <- size
      sum(pick_sample(x, 100)$rows <= 30)
    })
    expect_lte(sum(found), 9) # chance gives 3, and a D-optimal design 90
  }
})

test_that("every level is picked, however rare, if k allows it", {
  withr::local_seed(4)
  x <- data.frame(a = rnorm(30000), g = sample(letters[1:3], 30000, TRUE))
  x$g[c(17, 29000)] <- c("x", "y")
  for (k in c(6, 40)) {
    picked <- pick_sample(x, k)
    expect_setequal(x$g[picked$rows], unique(x$g))
  }
  expect_output(print(picked), "100% of random samples could not")
  shut <- pick_sample(x, 20, quotas = quota(~g, at_most = c(x = 0)))
  expect_identical(shut$relative_error, NA_real_)
  expect_output(print(shut), "cannot fit every coefficient")
})

test_that("any k works, from one row to all, below the number of columns or not", {
  withr::local_seed(5)
  cluster <- rep(1:4, 50)
  wide <- matrix(rnorm(4 * 300), 4)[cluster, ] + rnorm(200 * 300) / 2
  expect_setequal(cluster[pick_sample(wide, 4)$rows], 1:4)
  expect_output(print(pick_sample(wide, 12)), "regression on 4")
  tables <- list(wide, iris, matrix(1, 9, 2), data.frame(g = c("a", "b")[rep(1:2, 5)]), 1:7)
  for (x in tables) {
    for (k in c(1, 2, 5, NROW(x) - 1, NROW(x))) {
      picked <- pick_sample(x, k, control = pick_control(effort = 0.2))
      expect_length(unique(picked$rows), k)
      expect_true(is.finite(picked$value))
    }
  }
  expect_identical(pick_sample(data.frame(a = 3), 1)$rows, 1L)
})

test_that("quotas reach small groups of a large table, and batches follow each other", {
  withr::local_seed(6)
  x <- data.frame(a = runif(50000), b = runif(50000), site = "large")
  x$site[sample(50000, 12)] <- "small"
  x$a[[3]] <- NA
  pick <- function(k, ...) pick_sample(x, k, ~ a + b, na_action = "omit", ...)
  first <- pick(30, quotas = quota(~site, at_least = 10))
  expect_identical(first$groups$picked, c(20L, 10L))
  second <- pick(60, keep = first$rows)
  expect_identical(second$rows[1:30], first$rows)
  others <- setdiff(4:50000, first$rows)
  blind <- replicate(3, pick(60, keep = c(first$rows, sample(others, 30)))$relative_discrepancy)
  expect_lt(second$relative_discrepancy, min(blind))
  expect_identical(as.data.frame(second)$b, x$b[second$rows])
  expect_output(print(second), "60 of 49,999 rows.*30 rows.*1 row with missing")
})

test_that("samples print, tidy, plot and survive saving", {
  picked <- withr::with_seed(1, pick_sample(iris, 15, quotas = quota(~Species, exactly = 5)))
  expect_output(print(picked), "15 of 150 rows.*7 coefficients.*assuming")
  expect_equal(summary(picked)$balance$sample_mean[1:4], unname(colMeans(iris[picked$rows, 1:4])))
  expect_output(print(summary(picked)), "Petal.Width.*virginica +5 +5 +5")
  expect_identical(glance(picked)$value, picked$value)
  expect_identical(which(augment(picked, iris)$.picked == 1), sort(picked$rows))
  expect_identical(unserialize(serialize(picked, NULL)), picked)
  withr::local_pdf(NULL)
  before <- graphics::par(c("mfrow", "mai"))
  for (result in list(picked, pick_sample(1:9, 9), pick_sample(faithful, 9))) {
    expect_identical(plot(result, main = "x"), result)
  }
  expect_equal(graphics::par(c("mfrow", "mai")), before)
})

test_that("shards give a sample as good as the stacked table does", {
  skip_if_not_installed("future.apply")
  withr::local_seed(7)
  x <- data.frame(a = sort(rnorm(45000)), b = runif(45000), g = "common", site = "large", y = NA)
  x$g[[40001]] <- "rare"
  x$site[c(5, 20002, 44000)] <- "small"
  pieces <- shards(unname(split(x, rep(1:3, each = 15000))))
  pick <- function(x) {
    pick_sample(x, 40, ~ a + b + g, quotas = quota(~site, at_least = 2), keep = c(30000, 7))
  }
  picked <- pick(pieces)
  expect_identical(picked$rows[1:2], c(30000L, 7L))
  expect_true(40001 %in% picked$rows)
  expect_gte(sum(x$site[picked$rows] == "small"), 2)
  expect_identical(as.data.frame(picked)$a, x$a[picked$rows])
  judge <- function(rows) withr::with_seed(1, sample_loss(x[1:3], rows))
  expect_lt(judge(picked$rows), 1.15 * judge(pick(x)$rows))
  expect_output(print(picked), "40 of 45,000 rows")
  expect_refusal(pick_sample(coreset(trees, 5), 5), "typical")
})

test_that("bad input to pick_sample() names its cause", {
  expect_refusals(
    pick_sample(iris),
    pick_sample(iris, 151),
    pick_sample(iris, 2, keep = 1:3),
    pick_sample(iris, 5, quota = 1),
    pick_sample(iris, 5, ~1),
    pick_sample(airquality, 10),
    pick_sample(airquality, 10, keep = 5, na_action = "omit"),
    pick_sample(iris, 5, quotas = quota(~Species, at_least = 2))
  )
})

test_that("a time limit that comes before the density is measured still gives k rows", {
  withr::local_seed(1)
  x <- matrix(rnorm(24000), ncol = 2)
  picked <- pick_sample(x, 1500, control = pick_control(time_limit = 0))
  expect_identical(picked$stopped, "time_limit")
  expect_length(unique(picked$rows), 1500)
  expect_output(print(picked), "time limit")
})
