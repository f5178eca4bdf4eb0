smallest_gap <- function(x, rows) min(as.dist(as.matrix(x)[rows, rows]))

kennard_stone <- function(distances, k) {
  distances <- as.matrix(distances)
  rows <- arrayInd(which.max(distances), dim(distances))[1, ]
  while (length(rows) < k) rows <- c(rows, which.max(do.call(pmin, asplit(distances[, rows], 2))))
  rows
}

test_that("the default bandwidth shrinks with k, and keeps Kennard and Stone's gap", {
  withr::local_seed(1)
  expect_length(unique(pick_diverse(quakes[1:2], 200, kernel = "rbf")$rows), 200)
  x <- matrix(runif(4000), 2000)
  distances <- as.matrix(dist(x))
  picked <- pick_diverse(x, 100, kernel = "rbf")
  best <- smallest_gap(distances, kennard_stone(distances, 100))
  expect_gte(smallest_gap(distances, picked$rows), 0.95 * best)
  expect_equal(picked$bandwidth, best / 3, tolerance = 0.1)
  expect_equal(default_bandwidth(x[2000:1, ] * 1e200, 100), picked$bandwidth * 1e200)
})

test_that("above the rank, rows are spread and copies come last", {
  withr::local_seed(2)
  distinct <- matrix(rnorm(700 * 12), 700)
  from <- sample(c(1:700, sample(700, 350, TRUE)))
  for (kernel in list(NULL, "cosine")) {
    x <- distinct[from, ] * if (is.null(kernel)) 1 else 2^sample(3, 1050, TRUE)
    for (k in c(13, 150, 700, 720)) {
      picked <- pick_diverse(x, k, kernel = kernel, control = pick_control(effort = 0))
      expect_length(unique(picked$rows), k)
      expect_length(unique(from[picked$rows]), min(k, 700))
    }
  }
  expect_output(print(picked), "rbf on the directions of 12 features")
  expect_identical(pick_diverse(distinct, 12)$kernel, "linear")
  # Seven features of rank six, and a table with a repeated row.
  kernels <- vapply(c(6, 7, 150), function(k) pick_diverse(iris[c(1:3, 5, 1)], k)$kernel, "")
  expect_identical(kernels, c("linear", "rbf", "rbf"))
})

test_that("shards are spread as the stacked table is", {
  skip_if_not_installed("future.apply")
  withr::local_seed(3)
  x <- data.frame(a = runif(900), b = runif(900), g = sample(c("u", "v", "w"), 900, TRUE))
  x$h <- sample(c("p", "q"), 900, TRUE)
  pieces <- shards(unname(split(x, rep(1:3, each = 300))))
  for (kernel in list(NULL, "cosine")) {
    for (k in c(5, 7, 30)) {
      whole <- pick_diverse(x, k, kernel = kernel)
      picked <- pick_diverse(pieces, k, kernel = kernel)
      expect_equal(picked[c("kernel", "bandwidth")], whole[c("kernel", "bandwidth")])
      expect_gt(picked$value, whole$value - 0.02 * k)
    }
  }
})

test_that("many picks are plain greedy's, with quotas, quality and kept rows", {
  withr::local_seed(4)
  n <- 1500
  x <- matrix(runif(n * 6), n)
  quality <- runif(n, 1, 1.2)
  group <- ceiling(3 * x[, 1]^2)
  kernel <- rbf_matrix(x, 0.25) * tcrossprod(quality)
  open <- function(rows) tabulate(group[rows], 3)[group] < 220 & !seq_len(n) %in% rows
  pick <- function(...) {
    pick_diverse(
      x, 620,
      kernel = "rbf", bandwidth = 0.25, quality = quality, keep = c(9, 2),
      quotas = quota(group, at_most = 220), method = "greedy", control = pick_control(...)
    )
  }
  picked <- pick(threads = 1)
  expected <- plain_greedy(diag(kernel), function(i) kernel[, i], 620, c(9, 2), open)
  expect_identical(picked$rows, expected)
  expect_equal(picked$value, log_det(kernel[expected, expected]))
  expect_identical(pick(threads = 2), picked)
  hurried <- pick(time_limit = 0)
  expect_identical(hurried$stopped, "time_limit")
  expect_equal(hurried$value, log_det(kernel[hurried$rows, hurried$rows]))
  expect_lte(max(tabulate(group[hurried$rows])), 220)

  ridged <- pick_diverse(x, 610, ridge = 0.1, method = "greedy")
  expect_equal(ridged$value, log_det(tcrossprod(x[ridged$rows, ]) + diag(0.1, 610)))
  expect_refusal(pick_diverse(x[rep(1:605, 2), ], 610, kernel = "rbf"), "rank is 605")
})

test_that("greedy obeys the time limit with features too", {
  x <- withr::with_seed(5, matrix(rnorm(5000 * 20), 5000))
  hurried <- pick_diverse(x, 20, method = "greedy", control = pick_control(time_limit = 0))
  expect_output(print(hurried), "time limit")
  expect_equal(hurried$value, log_volume(x[hurried$rows, ]))
})

test_that("distances give distant items, whether or not they are Euclidean", {
  withr::local_seed(6)
  picked <- pick_diverse(eurodist, 4)
  expect_gte(smallest_gap(eurodist, picked$rows), 0.95 * 2187)
  expect_identical(as.data.frame(picked)$label, labels(eurodist)[picked$rows])
  expect_setequal(pick_diverse(eurodist, 21)$rows, 1:21)
  x <- matrix(rnorm(240), 80)
  pick <- function(x) {
    quotas <- quota(1:80 %% 3, exactly = 3)
    pick_diverse(x, 9, kernel = "rbf", bandwidth = 1, quotas = quotas, keep = 80, method = "greedy")
  }
  expect_equal(pick(dist(x))[c("rows", "value")], pick(x)[c("rows", "value")])
  arbitrary <- as.dist(matrix(sample(0:50, 3600, TRUE), 60))
  expect_length(unique(pick_diverse(arbitrary, 25)$rows), 25)
})

test_that("Tanimoto's kernel is the share of bits in common", {
  withr::local_seed(7)
  bits <- matrix(runif(60 * 30) < 0.3, 60)
  both <- tcrossprod(bits)
  kernel <- both / (outer(diag(both), diag(both), "+") - both)
  for (x in list(bits, as.data.frame(bits), as.data.frame(bits + 0))) {
    picked <- pick_diverse(x, 40, kernel = "tanimoto", method = "greedy")
    expect_equal(picked$value, log_det(kernel[picked$rows, picked$rows]))
  }
  expect_false(1 %in% pick_diverse(rbind(0, bits), 60, kernel = "tanimoto")$rows)
})

test_that("a ridge repairs a kernel that is not positive semidefinite, as the error says", {
  similar <- matrix(c(1, .95, .1, .95, 1, .95, .1, .95, 1), 3)
  expect_refusal(pick_diverse(similar, 3, kernel = "precomputed", ridge = 0.2), "above 0.2947")
  picked <- pick_diverse(similar, 3, kernel = "precomputed", ridge = 0.2947)
  expect_equal(picked$value, log_det(similar + diag(0.2947, 3)))
})

test_that("a sparse matrix gives the dense result, and stays sparse", {
  skip_if_not_installed("Matrix")
  withr::local_seed(8)
  x <- Matrix::rsparsematrix(300, 40, 0.2, rand.x = stats::rexp)
  quality <- runif(300, 1, 2)
  for (kernel in list(NULL, "linear", "cosine", "rbf", "tanimoto")) {
    for (k in c(10, 50)) {
      pick <- function(x) {
        bandwidth <- if (identical(kernel, "rbf")) 2
        pick_diverse(
          x, k,
          kernel = kernel, quality = quality, bandwidth = bandwidth, method = "greedy"
        )
      }
      picked <- pick(x)
      dense <- as.matrix(x)
      if (picked$kernel != "rbf" || identical(kernel, "rbf")) {
        expect_equal(picked[c("rows", "value")], pick(dense)[c("rows", "value")])
      } else {
        if (picked$directions) dense <- dense / sqrt(rowSums(dense^2))
        similar <- rbf_matrix(dense, picked$bandwidth) * tcrossprod(quality)
        expect_equal(picked$value, log_det(similar[picked$rows, picked$rows]))
      }
    }
  }
  expect_equal(as.data.frame(picked)$V7, x[picked$rows, 7])
  x[5, 3] <- NA
  expect_refusal(pick_diverse(x, 3), "row 5, first in column V3")
  expect_identical(pick_diverse(x != 0, 3, na_action = "omit")$omitted, 1L)

  withr::local_options(detpick.max_bytes = 2e7)
  large <- pick_diverse(Matrix::rsparsematrix(20000, 30000, nnz = 2e5), 20, kernel = "cosine")
  expect_equal(large$value, log_det(stats::cov2cor(as.matrix(Matrix::tcrossprod(large$sparse)))))
  withr::local_pdf(NULL)
  for (result in list(large, pick_diverse(eurodist, 5))) expect_identical(plot(result), result)
})

test_that("bad input to pick_diverse() names its cause", {
  twice <- rbind(diag(3), diag(3))
  expect_refusals(
    pick_diverse(eurodist, 22),
    pick_diverse(eurodist, 3, kernel = "precomputed"),
    pick_diverse(eurodist, 3, ~a),
    pick_diverse(replace(eurodist, 22, NA), 3),
    pick_diverse(twice, 4, kernel = "rbf"),
    pick_diverse(twice, 3, keep = c(1, 4)),
    pick_diverse(twice, 3, quotas = quota(rep(1:3, 2), at_least = c(`1` = 2))),
    pick_diverse(twice, 3, quality = c(1, 1, 0, 0, 0, 0)),
    pick_diverse(twice, 2, bandwidth = 1),
    pick_diverse(1 - diag(3), 2, kernel = "precomputed")
  )
})
