test_that("each kernel's value is the log determinant of its picks", {
  withr::local_seed(1)
  x <- matrix(rnorm(60 * 6), 60)
  quality <- runif(60, 0.5, 2)
  similarities <- list(
    linear = tcrossprod(x), cosine = stats::cov2cor(tcrossprod(x)), rbf = rbf_matrix(x, 2),
    precomputed = rbf_matrix(x, 3)
  )
  for (kernel in names(similarities)) {
    for (ridge in c(0, 0.1)) {
      picked <- pick_diverse(
        if (kernel == "precomputed") similarities$precomputed else x, if (ridge > 0) 9 else 4,
        kernel = kernel, quality = quality, ridge = ridge, bandwidth = if (kernel == "rbf") 2,
        keep = c(50, 2)
      )
      full <- (similarities[[kernel]] + diag(ridge, 60)) * tcrossprod(quality)
      nested <- vapply(seq_len(picked$k), function(j) {
        log_det(full[picked$rows[1:j], picked$rows[1:j]])
      }, 0)
      expect_equal(cumsum(picked$gains), nested)
      expect_equal(picked$value, nested[[picked$k]])
      expect_identical(picked$rows[1:2], c(50L, 2L))
    }
  }
})

test_that("above the dimension the value is that of the D-optimal design", {
  withr::local_seed(2)
  x <- matrix(rnorm(80 * 3), 80)
  quality <- runif(80, 0.5, 2)
  for (method in c("exchange", "greedy")) {
    picked <- pick_diverse(x, 10, kernel = "linear", quality = quality, keep = 9, method = method)
    scaled <- (x * quality)[picked$rows, ]
    nested <- vapply(1:10, function(j) log_volume(scaled[1:j, , drop = FALSE]), 0)
    expect_equal(cumsum(picked$gains), nested)
    expect_identical(picked$rows[[1]], 9L)
  }
  expect_equal(pick_diverse(x, 80, kernel = "linear")$value, log_volume(x))
  expect_output(print(picked), "above the rank, 3")
})

test_that("a data frame's redundant indicators do not limit k", {
  grid <- expand.grid(a = letters[1:3], b = LETTERS[1:3], z = 1:2)
  features <- cbind(diag(3)[grid$a, ], diag(3)[grid$b, ], scale(grid$z))
  for (k in c(5, 6, 7, 8, 12)) {
    picked <- pick_diverse(grid, k, kernel = "linear")
    expect_equal(picked$value, 2 * sum(log(svd(features[picked$rows, ])$d[seq_len(min(k, 6))])))
  }
  expect_refusal(pick_diverse(features, 7, kernel = "linear"), "rank is 6")
  expect_refusal(pick_diverse(features, 12, kernel = "linear"), "rank is 6")
})

test_that("a level that the quotas shut out does not limit k", {
  features <- cbind(scale(iris[1:4]), diag(3)[iris$Species, -1])
  for (k in c(6, 7, 10)) {
    shut <- quota(~Species, at_most = c(setosa = 0))
    picked <- pick_diverse(iris, k, kernel = "linear", quotas = shut)
    expect_true(all(picked$rows > 50))
    expect_equal(picked$value, log_volume(features[picked$rows, ]))
  }
})

test_that("units, origins and reference levels do not matter in a data frame", {
  other <- transform(
    iris,
    Sepal.Length = 1e9 * Sepal.Length, Petal.Width = Petal.Width + 1e4,
    Species = relevel(Species, "virginica")
  )
  for (kernel in c("linear", "rbf")) {
    bandwidth <- if (kernel == "rbf") 2
    pick <- function(x) {
      pick_diverse(x, 5, kernel = kernel, bandwidth = bandwidth, keep = 1, method = "greedy")
    }
    expect_identical(pick(other)$rows, pick(iris)$rows)
  }
})

test_that("extreme scales give finite values and no false singularity", {
  withr::local_seed(3)
  x <- matrix(rnorm(40 * 4), 40)
  for (k in c(3, 4, 6)) {
    value <- function(...) withr::with_seed(1, pick_diverse(..., kernel = "linear"))$value
    plain <- value(x, k)
    for (unit in c(1e-200, 1e200)) {
      expect_equal(value(x * unit, k), plain + 2 * min(k, 4) * log(unit))
      expect_equal(value(x, k, quality = rep(unit, 40)), plain + 2 * min(k, 4) * log(unit))
    }
    if (k >= 4) expect_equal(value(x %*% diag(c(1e12, 1, 1e-12, 1)), k), plain)
  }
})

test_that("k above a kernel's rank is refused with the rank, and ridge lifts that", {
  x <- seq(0, 1, length.out = 150)
  pick <- function(k, ...) pick_diverse(x, k, kernel = "rbf", bandwidth = sqrt(0.05), ...)
  rows <- pick(8)$rows
  expect_equal(pick(8, keep = rows)$value, log_det(rbf_matrix(x[rows], sqrt(0.05))))
  expect_refusal(pick(60), "rank is 18.*ridge")
  expect_refusal(pick(19), "rank is 18")
  expect_length(unique(pick(18)$rows), 18)
  expect_length(unique(pick(60, ridge = 1e-6)$rows), 60)

  kernel <- tcrossprod(withr::with_seed(1, matrix(rnorm(200 * 5), 200)))
  expect_refusal(pick_diverse(kernel, 15, kernel = "precomputed"), "rank is 5")
  expect_length(unique(pick_diverse(kernel, 15, kernel = "precomputed", ridge = 0.01)$rows), 15)
  expect_refusal(pick_diverse(matrix(0, 5, 2), 1), "rank is 0")
})

test_that("similarities that are not positive semidefinite are refused", {
  similar <- matrix(c(1, .95, .1, .95, 1, .95, .1, .95, 1), 3)
  expect_refusal(pick_diverse(similar, 2, kernel = "precomputed"), "smallest eigenvalue is -0.294")
})

test_that("an RBF kernel too large to store needs no n-by-n matrix", {
  withr::local_options(detpick.max_bytes = 5e7)
  x <- withr::with_seed(1, matrix(runif(2e5 * 8), 2e5))
  picked <- pick_diverse(x, 100, kernel = "rbf", control = pick_control(effort = 0))
  expect_equal(picked$value, log_det(rbf_matrix(x[picked$rows, ], picked$bandwidth)))
})

test_that("rows from stock come back whole, at their original positions", {
  withr::local_seed(4)
  stock <- data.frame(
    lot = sprintf("L%03d", 1:150), mass = rnorm(150), purity = runif(150),
    maker = sample(c("{a}", "b"), 150, TRUE)
  )
  stock$mass[c(2, 5)] <- NA
  expect_refusal(pick_diverse(stock, 3, ~ . - lot), "mass.*2, 5")
  picked <- pick_diverse(
    stock, 4, ~ . - lot,
    na_action = "omit", keep = 10, quotas = quota(~maker, exactly = 2)
  )
  expect_identical(picked$rows[[1]], 10L)
  expect_identical(as.data.frame(picked)$lot, stock$lot[picked$rows])
  expect_identical(as.vector(table(stock$maker[picked$rows])), c(2L, 2L))
  expect_identical(picked$groups$picked, c(2L, 2L))
  expect_output(print(picked), "2 rows with missing values")
})

test_that("impossible requests name their cause", {
  x <- rbind(diag(3), diag(3))
  expect_refusal(pick_diverse(x, 7), "only 6 usable rows")
  expect_refusal(pick_diverse(x, 1, keep = 1:2), "`keep` has 2 rows")
  expect_refusal(pick_diverse(x, 3, keep = c(1, 4)), "Row 4 of `keep`")
  expect_refusal(pick_diverse(x, 2, kernal = "rbf"), "Did you mean `kernel`")
  same <- quota(c("a", "b", "c", "a", "b", "c"), at_least = c(a = 2))
  expect_refusal(pick_diverse(x, 3, quotas = same), "at most 2 of its 3.*group \"a\"")
  expect_setequal(pick_diverse(x, 2, quotas = same, ridge = 0.1)$rows, c(1, 4))
  linear <- function(...) pick_diverse(..., kernel = "linear")
  expect_refusal(linear(x, 4, quotas = quota(rep(1:3, 2), at_most = c(`3` = 0))), "0 from 3")
  expect_refusal(linear(rbind(x, x), 4, keep = c(1, 4, 7)), "all 3 directions.*`keep`")
  expect_refusal(pick_diverse(x, 3, quality = c(1, 1, 0, 0, 0, 0), ridge = 1), "only 2 rows")
  expect_refusal(linear(dist(x), 2), "holds distances")
  expect_identical(pick_diverse(x, 2, keep = 3:2)$rows, 3:2)
})

test_that("results print, tidy, plot and survive saving", {
  picked <- pick_diverse(iris, 6, kernel = "rbf", quotas = quota(~Species, exactly = 2))
  expect_output(print(picked), "6 of 150 rows.*exactly 2 per Species.*no single swap")
  expect_output(print(summary(picked)), "virginica +2 +2 +2")
  expect_identical(tidy(picked)$.gain, picked$gains)
  expect_identical(glance(picked)$value, picked$value)
  expect_identical(which(augment(picked, iris)$.picked == 1), sort(picked$rows))
  expect_identical(unserialize(serialize(picked, NULL)), picked)

  withr::local_pdf(NULL)
  before <- graphics::par("mfrow")
  others <- list(
    pick_diverse(1:9, 3), pick_diverse(diag(3), 1, kernel = "precomputed"),
    pick_diverse(mtcars, 4, kernel = "cosine")
  )
  for (result in c(list(picked), others)) expect_identical(plot(result, main = "x"), result)
  expect_identical(graphics::par("mfrow"), before)
  expect_refusal(plot(picked, "mop"), "`which` must be one of")
})
