is_orthogonal <- function(runs) {
  pairs <- utils::combn(ncol(runs), 2)
  all(apply(pairs, 2, function(at) length(unique(c(table(runs[, at[[1]]], runs[, at[[2]]])))) == 1))
}

# The sum of squares by which second-order terms bias the main effects.
main_aliasing <- function(runs) {
  rows <- model.matrix(~ .^2, runs)
  own <- seq_len(ncol(runs) + 1)
  sum(qr.solve(rows[, own], cbind(rows[, -own], as.matrix(runs)^2))[-1, ]^2)
}

factorial_table <- function(levels) expand.grid(lapply(levels, function(n) factor(seq_len(n))))
two_level_table <- function(m) expand.grid(rep(list(c(-1, 1)), m))

test_that("the constructions are orthogonal", {
  for (n in c(seq(4, 88, 4), 96)) expect_equal(crossprod(hadamard_matrix(n)), diag(n, n))
  for (n in c(seq(4, 20, 2), seq(24, 32, 2))) {
    expect_equal(crossprod(conference_matrix(n)), diag(n - 1, n))
  }
  arrays <- list(
    `16` = rep(4, 5), `16` = c(4, 4, rep(2, 9)), `18` = c(2, rep(3, 7)), `18` = c(6, rep(3, 6)),
    `25` = rep(5, 6), `27` = rep(3, 13), `32` = c(2, rep(4, 9)), `36` = rep(2:3, 11:12),
    `36` = rep(2:3, c(3, 13)), `50` = c(2, rep(5, 11)), `54` = c(2, rep(3, 25))
  )
  for (i in seq_along(arrays)) {
    array <- best_array(as.numeric(names(arrays)[[i]]), arrays[[i]])
    expect_equal(apply(array, 2, max), arrays[[i]])
    expect_true(is_orthogonal(array))
  }
})

test_that("main effects are orthogonal wherever a Hadamard matrix exists", {
  for (k in seq(8, 48, 4)) {
    for (m in c(3, k / 2, k - 1)) {
      set.seed(k + m)
      design <- pick_design(cube(m), k)
      expect_equal(crossprod(cbind(1, as.matrix(design$data))), diag(k, m + 1), ignore_attr = TRUE)
      expect_equal(design$stopped, "optimal")
      if (k %% 8 == 0 && m <= k / 2) expect_lt(main_aliasing(design$data), 1e-20)
    }
  }
})

test_that("L18, L25, L27 and L36 are found on regions", {
  arrays <- list(
    `18` = c(2, rep(3, 7)), `25` = rep(5, 6), `27` = rep(3, 13), `36` = rep(2:3, 11:12)
  )
  for (k in names(arrays)) {
    factors <- lapply(arrays[[k]], function(n) letters[seq_len(n)])
    region <- do.call(design_region, setNames(factors, paste0("x", seq_along(factors))))
    expect_true(is_orthogonal(pick_design(region, as.numeric(k))$data))
  }
})

test_that("tables give orthogonal arrays for every seed", {
  cases <- list(
    list(two_level_table(12), c(16, 20, 24)), list(factorial_table(c(2, rep(3, 7))), 18),
    list(factorial_table(rep(5, 6)), 25), list(two_level_table(10)[-seq(1, 1024, 21), ], 20)
  )
  for (case in cases) {
    for (k in case[[2]]) {
      set.seed(k)
      design <- pick_design(case[[1]], k, control = quick)
      expect_true(is_orthogonal(case[[1]][design$rows, ]))
      expect_false(anyDuplicated(design$rows) > 0)
    }
  }
})

test_that("ties go to the fraction of highest resolution", {
  for (seed in 1:3) {
    for (case in list(c(4, 8), c(6, 16))) {
      set.seed(seed)
      table <- two_level_table(case[[1]])
      expect_lt(main_aliasing(table[pick_design(table, case[[2]])$rows, ]), 1e-20)
    }
  }
  expect_equal(qr(model.matrix(~ .^2, pick_design(cube(5), 16)$data))$rank, 16)
  matrix <- cbind(1, as.matrix(two_level_table(4)))
  expect_lt(main_aliasing(two_level_table(4)[pick_design(matrix, 8)$rows, ]), 1e-20)
})

test_that("ties are broken whatever the formula leaves out", {
  table <- data.frame(id = letters[1:16], two_level_table(4))
  design <- pick_design(table, 8, ~ . - id, potential = ~ Var1:Var2)
  expect_equal(design$parameters, c("(Intercept)", paste0("Var", 1:4)))
  design <- pick_design(table, 8, ~ . - id, existing = 0 * table[1, -1])
  expect_lt(main_aliasing(table[design$rows, -1]), 1e-20)
})

test_that("least aliasing gives definitive screening designs and foldovers", {
  set.seed(1)
  for (m in c(4, 6, 7, 10)) {
    k <- 2 * (m + m %% 2) + 1
    design <- pick_design(cube(m), k, criterion = "alias", control = quick)
    runs <- as.matrix(design$data)
    expect_equal(crossprod(runs), diag(k - 3, m), ignore_attr = TRUE)
    expect_equal(qr(cbind(1, runs, runs^2))$rank, 2 * m + 1)
    expect_equal(c(design$value, main_aliasing(design$data)), c(0, 0))
  }
  table <- two_level_table(6)
  for (x in list(cube(6), table, table[-1, ])) {
    design <- pick_design(x, 12, criterion = "alias", control = quick)
    runs <- design$data[1:6]
    expect_lt(main_aliasing(runs), 1e-20)
    expect_equal(design$d_kept, det(crossprod(model.matrix(~., runs)))^(1 / 7) / 12)
  }
})

test_that("least aliasing is the least of all designs that keep enough of D", {
  table <- two_level_table(4)
  rows <- model.matrix(~ .^2, table)
  figures <- apply(utils::combn(2:16, 5), 2, function(at) {
    own <- rows[c(1, at), 1:5]
    size <- det(crossprod(own))
    c(size, if (size > 1) sum(qr.solve(own, rows[c(1, at), -(1:5)])[-1, ]^2) else Inf)
  })
  set.seed(1)
  design <- pick_design(table, 6, criterion = "alias", control = quick)
  expect_equal(design$value, min(figures[2, figures[1, ] >= 0.8^5 * max(figures[1, ])]))
  expect_equal(score_design(design, table, criterion = "alias")$value, design$value)
})

test_that("potential terms follow DuMouchel and Jones", {
  table <- expand.grid(x1 = -1:1, x2 = -1:1)
  value <- function(runs) {
    rows <- with(runs, cbind(1, x1, x2, x1 * x2 / 2, x1^2 - 2 / 3))
    det(crossprod(rows) + diag(c(0, 0, 0, 1, 1)))^(-1 / 5)
  }
  best <- min(apply(utils::combn(9, 5), 2, function(at) value(table[at, ])))
  for (x in list(table, cube(2))) {
    set.seed(1)
    design <- pick_design(x, 5, potential = ~ x1:x2 + I(x1^2))
    expect_equal(design$value, value(design$data))
    expect_lte(design$value, best * (1 + 1e-9))
    expect_equal(design$parameters, c("(Intercept)", "x1", "x2"))
    expect_equal(score_design(design, x, criterion = "D")$value, design$value)
  }
})

test_that("bad screening arguments are refused", {
  table <- two_level_table(3)
  expect_refusals(
    pick_design(table, 4, potential = "Var1:Var2"),
    pick_design(table, 4, potential = ~Var1),
    pick_design(table, 8, ~ .^2, criterion = "alias"),
    pick_design(table, 6, replicates = 2, replace = FALSE),
    pick_design(factorial_table(c(2, 2)), 4, center_points = 1),
    pick_design(table, 4, criterion = "alias", family = binomial(), coefficients = 1:4)
  )
})
