whole_kernel <- function(features) {
  rows <- seq_len(nrow(features$matrix))
  call_core(core_kernel_block, features, rows, rows)
}

test_that("each kernel matches its formula, with quality and ridge", {
  set.seed(1)
  x <- matrix(rnorm(131 * 3), 131)
  q <- runif(131)
  truth <- list(
    linear = tcrossprod(x), cosine = cov2cor(tcrossprod(x)),
    rbf = unname(exp(-as.matrix(dist(x))^2 / (2 * 0.3^2))), precomputed = tcrossprod(x)
  )
  on_each_vector_path(function() {
    for (kernel in names(truth)) {
      features <- kernel_features(
        if (kernel == "precomputed") truth$linear else x,
        kernel = kernel, quality = q, ridge = 0.1, bandwidth = if (kernel == "rbf") 0.3
      )
      expected <- (truth[[kernel]] + diag(0.1, 131)) * tcrossprod(q)
      expect_equal(whole_kernel(features), expected, tolerance = 1e-13)
    }
  })
})

test_that("the RBF kernel is free of origin, units and row order", {
  set.seed(2)
  x <- matrix(sample(1000, 600, TRUE) + 0, 300)
  near <- whole_kernel(kernel_features(x, kernel = "rbf", bandwidth = 70))
  expect_equal(whole_kernel(kernel_features(x + 1e12, kernel = "rbf", bandwidth = 70)), near)
  expect_equal(whole_kernel(kernel_features(x * 1e200, kernel = "rbf", bandwidth = 7e201)), near)
  expect_equal(default_bandwidth(x[300:1, ]), default_bandwidth(x))
})

test_that("a data frame gives standardized numbers and indicators, again for other rows", {
  features <- kernel_features(iris, kernel = "rbf")
  expected <- cbind(scale(iris[1:4]), diag(3)[iris$Species, ])
  expect_equal(features$matrix, expected, ignore_attr = TRUE)
  again <- kernel_features(iris[101:110, ], like = features$encoding)
  expect_equal(again$matrix, features$matrix[101:110, ])
  expect_identical(again$bandwidth, features$bandwidth)
  by_formula <- kernel_features(iris, ~ log(Petal.Width) + Species)$matrix
  expect_equal(by_formula, cbind(scale(log(iris[4])), expected[, 5:7]), ignore_attr = TRUE)
  expect_equal(ncol(kernel_features(iris, quality = ~Sepal.Width)$matrix), 6)
})

test_that("rows with a missing feature or quality can be omitted", {
  x <- data.frame(a = c(1, NA, 3, 4, 6))
  features <- kernel_features(x, quality = c(1, 2, NA, 4, 5), na_action = "omit")
  expect_identical(features$rows, c(1L, 4L, 5L))
  expect_identical(features$quality, c(1, 4, 5))
  expect_refusal(kernel_features(trees, quality = -trees$Girth), "negative in row 1")
})

test_that("precomputed kernels are checked at any size and scale", {
  bad <- matrix(c(1, .95, .1, .95, 1, .95, .1, .95, 1), 3)
  expect_refusal(kernel_features(bad, kernel = "precomputed"), "smallest eigenvalue is -0.294")
  set.seed(3)
  good <- tcrossprod(matrix(rnorm(450 * 5), 450))
  for (scale in c(1e-12, 1, 1e12)) {
    expect_identical(kernel_features(good * scale, kernel = "precomputed")$matrix, good * scale)
    expect_refusal(
      kernel_features((good - diag(rep(0:1, c(449, 1))) / 1000) * scale, kernel = "precomputed"),
      "not positive semidefinite"
    )
  }
  good[400, 3] <- 9
  expect_refusal(kernel_features(good, kernel = "precomputed"), "not symmetric")
})
