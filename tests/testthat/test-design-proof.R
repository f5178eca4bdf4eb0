prove <- function(...) pick_control(prove = TRUE, effort = 0, ...)

test_that("a finished proof equals the enumerated optimum, under every kind of setting", {
  set.seed(31)
  for (case in 1:60) {
    criterion <- c("D", "A", "V", "C")[[case %% 4 + 1]]
    x <- matrix(rnorm(30), 10) * exp(rnorm(10) / 2)
    if (case %% 7 == 0) x[1:3, ] <- x[4:6, ]
    prior <- if (case %% 5 == 0) crossprod(matrix(rnorm(6), 2)) else 0 * diag(3)
    existing <- if (case %% 9 == 0) matrix(rnorm(3), 1)
    keep <- if (case %% 11 == 0) 2L
    replace <- case %% 3 == 0
    group <- rep_len(1:3, 10)
    most <- if (case %% 2 == case %/% 30) 2 else 4
    target <- if (criterion == "C") matrix(rnorm(6), 3)
    design <- pick_design(
      x, 4,
      criterion = criterion, prior = prior, existing = existing, keep = keep, replace = replace,
      target = target, quotas = if (most < 4) quota(group, at_most = most), control = prove()
    )
    values <- apply(all_designs(10, 4, replace), 2, function(rows) {
      if (max(tabulate(group[rows])) > most || !all(keep %in% rows)) {
        return(Inf)
      }
      information <- prior + crossprod(rbind(existing, x[rows, ]))
      criterion_value(information, criterion, if (criterion == "C") t(target) else x)
    })
    expect_equal(design$value, min(values), tolerance = 1e-7)
    expect_identical(design$stopped, "optimal")
    expect_identical(design$efficiency, 1)
  }
})

test_that("branch and bound finds the optimum that the search misses, on every vector path", {
  on_each_vector_path(function() {
    improved <- 0
    for (seed in 1:6) {
      set.seed(seed)
      x <- matrix(rnorm(24 * 12), 24)
      criterion <- c("D", "A")[[seed %% 2 + 1]]
      problem <- design_problem(x, 13L, list(criterion = criterion), pick_control())
      # With no time for a search, the same seed gives the design that the proof starts from.
      rushed <- solve_design(problem, "exchange", pick_control(time_limit = 0))
      proved <- solve_design(problem, "exchange", prove())
      thorough <- solve_design(problem, "exchange", pick_control())
      expect_lte(proved$log_value, thorough$log_value + 1e-9)
      improved <- improved + (proved$log_value < rushed$log_value - 1e-6)
    }
    expect_gt(improved, 0)
  })
})

test_that("limits on each row can be given as copies or as a quota", {
  set.seed(32)
  x <- matrix(runif(30 * 5), 30)
  uses <- sample(3, 30, TRUE)
  copies <- pick_design(x[rep(1:30, uses), ], 8, criterion = "A", control = prove())
  limits <- quota(1:30, at_most = stats::setNames(uses, 1:30))
  capped <- pick_design(x, 8, criterion = "A", replace = TRUE, quotas = limits, control = prove())
  expect_equal(capped$value, copies$value)
  expect_true(all(tabulate(capped$rows, 30) <= uses))
})

test_that("a proof that runs out of time gives its design and a better bound", {
  set.seed(33)
  x <- matrix(runif(200 * 16), 200)
  plain <- pick_design(x, 22, criterion = "A", control = pick_control(effort = 0))
  stopped <- pick_design(x, 22, criterion = "A", control = prove(time_limit = 1))
  expect_identical(stopped$stopped, "time_limit")
  expect_gte(stopped$bound, plain$bound * (1 - 1e-9))
  expect_lt(stopped$efficiency, 1)
  expect_equal(stopped$value, criterion_value(crossprod(x[stopped$rows, ]), "A"))
})

test_that("a proof does not depend on the number of threads", {
  x <- as.matrix(expand.grid(1, -1:1, -1:1, -1:1))
  rows <- lapply(1:2, function(threads) {
    set.seed(34)
    pick_design(cbind(x, x[, -1]^2), 9, control = prove(threads = threads))$rows
  })
  expect_identical(rows[[1]], rows[[2]])
})
