# The best value over all blocked designs, from the definitions.
best_in_blocks <- function(x, sizes, criterion, ratio, replace, setting) {
  choices <- lapply(sizes, function(size) {
    sets <- all_designs(nrow(x), size, isTRUE(replace))
    sets[, apply(sets, 2, function(rows) length(unique(setting[rows])) == 1), drop = FALSE]
  })
  block <- rep(seq_along(sizes), sizes)
  picks <- expand.grid(lapply(choices, function(sets) seq_len(ncol(sets))))
  min(Inf, vapply(seq_len(nrow(picks)), function(i) {
    rows <- unlist(Map(function(sets, at) sets[, at], choices, picks[i, ]))
    if (isFALSE(replace) && anyDuplicated(rows)) {
      return(Inf)
    }
    criterion_value(blocked_information(x[rows, ], block, ratio), criterion, x)
  }, 0))
}

test_that("T finds its optimum in unequal fixed whole plots", {
  x <- data.frame(a = c(-1, 0, -1, 0, -1), b = c(-0.3, -2.6, 0.2, 0.2, 0.7))
  for (seed in 1:5) {
    set.seed(seed)
    design <- pick_design(
      x, 4, ~b,
      criterion = "T", blocks = c(1, 3), variance_ratio = Inf, hard_to_change = "a"
    )
    expect_equal(design$value, 2)
  }
})

test_that("tiny problems in unequal blocks reach the enumerated optimum", {
  set.seed(41)
  for (case in seq_len(as.integer(Sys.getenv("DETPICK_CASES", 30)))) {
    table <- data.frame(a = sample(c(0, 0, 1, 1, 0, sample(0:2, 1))), b = rnorm(6), c = rnorm(6)^3)
    sizes <- sample(list(c(1, 3), c(3, 2), c(2, 1, 2), c(2, 3)), 1)[[1]]
    split <- runif(1) < 0.5
    ratio <- sample(c(0.5, 4, Inf), 1)
    criterion <- sample(c("D", "A", "E", "T", if (is.finite(ratio)) c("V", "G")), 1)
    replace <- sample(list(FALSE, "blocks", TRUE), 1)[[1]]
    x <- model.matrix(~ b + c, table)
    best <- best_in_blocks(x, sizes, criterion, ratio, replace, table$a * split)
    if (is.infinite(best)) next
    design <- pick_design(
      table, sum(sizes), ~ b + c,
      criterion = criterion, blocks = sizes, variance_ratio = ratio, replace = replace,
      hard_to_change = if (split) "a"
    )
    expect_equal(design$value, best, tolerance = 1e-6, label = paste("case", case, criterion))
    expect_lte(min(design$bound, best, na.rm = TRUE), best)
    if (!split) expect_lte(design$bound, best * (1 + 1e-9))
  }
})

test_that("blocks use each row once, unless there are too few rows or reuse is asked for", {
  set.seed(42)
  shelf <- data.frame(a = rnorm(40), b = rnorm(40))
  for (criterion in c("D", "E", "T")) {
    once <- pick_design(shelf, 24, criterion = criterion, blocks = rep(6, 4))
    expect_false(anyDuplicated(once$rows) > 0)
    expect_false(once$spec$replace)
  }
  reused <- pick_design(shelf, 24, blocks = rep(6, 4), replace = "blocks")
  expect_lt(length(unique(reused$rows)), 24)
  expect_false(anyDuplicated(reused$data[c(".row", ".block")]) > 0)
  expect_identical(pick_design(shelf[1:8, ], 24, blocks = rep(6, 4))$spec$replace, "blocks")
  # With every row in use, only trades between blocks are left: the 2^4 factorial in four blocks.
  cube <- cube_grid(c(-1, 1), 4)
  for (criterion in c("D", "E", "T")) {
    full <- pick_design(cube, 16, criterion = criterion, blocks = rep(4, 4))
    expect_identical(sort(full$rows), 1:16)
    expect_equal(full$value, 1 / 16)
  }
})

test_that("a split-split plot holds its factors constant, and has the value of X' V^-1 X", {
  grid <- cube_grid(c(-1, 1), 4)
  set.seed(43)
  for (criterion in c("D", "V")) {
    design <- pick_design(
      grid, 24, ~ .^2,
      criterion = criterion, blocks = list(rep(4, 6), rep(2, 12)), hard_to_change = list("a", "b"),
      variance_ratio = c(2, 0.5), replace = TRUE
    )
    runs <- as.data.frame(design)
    expect_true(all(tapply(runs$a, runs$.block, sd) == 0, tapply(runs$b, runs$.subblock, sd) == 0))
    shared <- function(group) outer(group, group, "==")
    covariance <- diag(24) + 2 * shared(runs$.block) + 0.5 * shared(runs$.subblock)
    x <- model.matrix(~ .^2, grid)
    information <- crossprod(x[design$rows, ], solve(covariance, x[design$rows, ]))
    expect_equal(design$value, criterion_value(information, criterion, x))
    expect_identical(design$blocks$sizes, list(rep(4L, 6), rep(2L, 12)))
  }
})

test_that("a split-split plot of main effects reaches the orthogonal design", {
  set.seed(44)
  design <- pick_design(
    cube_grid(c(-1, 1), 3), 16,
    blocks = list(rep(4, 4), rep(2, 8)), hard_to_change = list("a", "b"), replace = TRUE
  )
  # Whole-plot terms have variance 7 / 16, the subplot's 3 / 16 and the easy factor's 1 / 16.
  expect_equal(design$value, (7 * 7 * 3)^(1 / 4) / 16)
})

test_that("greedy past its time limit still returns a valid design", {
  set.seed(45)
  x <- matrix(rnorm(6000 * 4), ncol = 4)
  group <- rep_len(1:30, 6000)
  for (criterion in c("D", "A")) {
    design <- pick_design(
      x, 60,
      criterion = criterion, quotas = quota(group, exactly = 2), method = "greedy",
      control = pick_control(time_limit = 0)
    )
    expect_identical(design$stopped, "time_limit")
    expect_identical(tabulate(group[design$rows]), rep(2L, 30))
    expect_equal(design$value, criterion_value(crossprod(x[design$rows, ]), criterion))
  }
})
