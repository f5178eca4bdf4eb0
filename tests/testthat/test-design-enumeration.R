random_candidates <- function(n, d, shape) {
  x <- matrix(rnorm(n * d), n)
  switch(shape,
    plain = x,
    ties = cbind(1, matrix(sample(-1:1, n * (d - 1), TRUE), n)),
    sparse = x * (runif(n * d) < 0.5),
    scaled = x * exp(rnorm(n))
  )
}

random_prior <- function(d, rank) crossprod(matrix(rnorm(rank * d), rank, d))

test_that("every criterion finds the enumerated optimum, and its certificate holds", {
  set.seed(11)
  cases <- expand.grid(
    criterion = c("D", "A", "C", "V", "E", "G", "T"),
    shape = c("plain", "ties", "sparse", "scaled"), prior_rank = c(0, 1, 3),
    stringsAsFactors = FALSE
  )
  for (i in seq_len(nrow(cases))) {
    criterion <- cases$criterion[[i]]
    repeat {
      x <- random_candidates(8, 3, cases$shape[[i]])
      if (qr(x)$rank == 3) break
    }
    prior <- random_prior(3, cases$prior_rank[[i]])
    replace <- i %% 2 == 0
    k <- max(1, 3 - cases$prior_rank[[i]]) + sample(0:1, 1)
    target <- if (criterion == "C") matrix(rnorm(3), 3)
    points <- if (criterion == "C") t(target) else x
    design <- pick_design(
      x, k,
      criterion = criterion, prior = prior, target = target, replace = replace
    )
    best <- best_by_enumeration(x, k, criterion, prior, points, replace)
    information <- prior + crossprod(x[design$rows, , drop = FALSE])
    expect_equal(design$value, criterion_value(information, criterion, points), tolerance = 1e-8)
    expect_equal(design$value, best, tolerance = 1e-6)
    expect_lte(design$bound, best * (1 + 1e-9))
    expect_lte(design$efficiency, 1)
    if (!replace) expect_false(anyDuplicated(design$rows) > 0)
  }
})

test_that("the certificate holds for greedy designs, which are not optimal", {
  set.seed(12)
  for (i in 1:24) {
    criterion <- c("D", "A", "V", "E", "G", "T")[[i %% 6 + 1]]
    x <- random_candidates(9, 3, "scaled")
    prior <- random_prior(3, i %% 3)
    design <- pick_design(x, 4, criterion = criterion, prior = prior, method = "greedy")
    best <- best_by_enumeration(x, 4, criterion, prior)
    expect_lte(design$efficiency, best / design$value * (1 + 1e-9))
  }
})

test_that("greedy adds the best row at each step", {
  set.seed(13)
  x <- random_candidates(60, 4, "scaled")
  for (criterion in c("D", "A", "V")) {
    rows <- integer()
    for (step in 1:9) {
      left <- setdiff(seq_len(60), rows)
      values <- vapply(left, function(row) {
        criterion_value(diag(0.01, 4) + crossprod(x[c(rows, row), , drop = FALSE]), criterion, x)
      }, 0)
      rows <- c(rows, left[[which.min(values)]])
    }
    design <- pick_design(x, 9, criterion = criterion, prior = 0.01, method = "greedy")
    expect_identical(design$rows, sort(rows))
  }
})

test_that("no single swap with any row improves a design from many candidates", {
  set.seed(14)
  x <- cbind(1, matrix(runif(12000 * 3, -1, 1), ncol = 3))
  x <- cbind(x, x[, 2] * x[, 3], x[, 4]^2)
  on_each_vector_path(function() {
    for (criterion in c("D", "A")) {
      design <- pick_design(x, 9, criterion = criterion, control = pick_control(effort = 0))
      for (out in seq_len(9)) {
        inverse <- solve(crossprod(x[design$rows[-out], ]))
        images <- x[-design$rows, ] %*% inverse
        growth <- 1 + rowSums(images * x[-design$rows, ])
        values <- switch(criterion,
          D = (det(inverse) / growth)^(1 / 6),
          A = sum(diag(inverse)) - rowSums(images^2) / growth
        )
        expect_gte(min(values), design$value * (1 - 1e-8))
      }
    }
  })
})

test_that("kept rows and existing runs count as the enumeration says", {
  set.seed(15)
  for (criterion in c("D", "V")) {
    x <- random_candidates(10, 3, "plain")
    existing <- matrix(rnorm(3), 1)
    design <- pick_design(x, 4, criterion = criterion, keep = c(7, 2), existing = existing)
    fixed <- crossprod(rbind(existing, x[c(2, 7), ]))
    expect_true(all(c(2, 7) %in% design$rows))
    expect_equal(design$value, best_by_enumeration(x[-c(2, 7), ], 2, criterion, fixed, x))
  }
  expect_equal(pick_design(x, 3, keep = 1:3)$value, det(crossprod(x[1:3, ]))^(-1 / 3))
  expect_identical(pick_design(x, 10)$rows, 1:10)
})

test_that("a target can be estimated by a singular design, with fewer runs than parameters", {
  line <- data.frame(x = seq(-1, 1, 0.05))
  cubic <- ~ x + I(x^2) + I(x^3)
  at_half <- pick_design(line, 6, cubic, criterion = "C", target = 0.5^(0:3), replace = TRUE)
  expect_equal(as.data.frame(at_half)$x, rep(0.5, 6))
  expect_equal(at_half$value, 1 / 6)
  expect_gt(at_half$efficiency, 0.9999)
  slope <- pick_design(line, 2, ~ x + I(x^2), criterion = "C", target = c(x = 1))
  expect_equal(as.data.frame(slope)$x, c(-1, 1))
  expect_refusal(pick_design(line, 1, ~ x + I(x^2), criterion = "C", target = c(x = 1)), "k = 3")
})

test_that("blocked designs match enumeration, and their bounds hold", {
  set.seed(16)
  pairs <- all_designs(6, 2)
  triples <- all_designs(6, 3)
  block <- c(1, 1, 2, 2, 2)
  for (ratio in c(0.5, Inf)) {
    for (criterion in c("D", "A", "E", "T", if (is.finite(ratio)) c("V", "G"))) {
      x <- cbind(1, matrix(rnorm(12), 6))
      value <- function(rows) {
        criterion_value(blocked_information(x[rows, ], block, ratio), criterion, x)
      }
      best <- min(apply(pairs, 2, function(a) apply(triples, 2, function(b) value(c(a, b)))))
      design <- pick_design(
        x, 5,
        criterion = criterion, blocks = 2:3, variance_ratio = ratio, replace = "blocks"
      )
      expect_equal(design$value, value(design$rows))
      expect_equal(design$value, best, tolerance = 1e-6)
      expect_lte(design$bound, best * (1 + 1e-9))
    }
  }
})

test_that("a split plot matches enumeration", {
  grid <- expand.grid(soft = c(-1, 0.2, 1), hard = c(-1, 0.1, 1))
  model <- ~ hard * soft + I(soft^2)
  x <- model.matrix(model, grid)
  plots <- all_designs(9, 2)
  plots <- plots[, grid$hard[plots[1, ]] == grid$hard[plots[2, ]]]
  for (criterion in c("D", "V")) {
    best <- min(apply(all_designs(ncol(plots), 4, replace = TRUE), 2, function(chosen) {
      information <- blocked_information(x[plots[, chosen], ], rep(1:4, each = 2), 2)
      criterion_value(information, criterion, x)
    }))
    set.seed(17)
    design <- pick_design(
      grid, 8, model,
      criterion = criterion, blocks = rep(2, 4), hard_to_change = "hard", variance_ratio = 2,
      replace = "blocks"
    )
    runs <- as.data.frame(design)
    expect_equal(design$value, best)
    expect_true(all(tapply(runs$hard, runs$.block, sd) == 0))
    expect_identical(design$efficiency, NA_real_)
  }
})

test_that("no two runs of a blocked design gain by trading blocks", {
  set.seed(19)
  treatments <- data.frame(treatment = gl(14, 1))
  x <- model.matrix(~treatment, treatments)
  block <- rep(1:10, each = 4)
  for (criterion in c("D", "A")) {
    for (ratio in c(Inf, 2)) {
      design <- pick_design(
        treatments, 40,
        criterion = criterion, blocks = rep(4, 10), variance_ratio = ratio
      )
      value_of <- function(rows) {
        criterion_value(blocked_information(x[rows, ], block, ratio), criterion)
      }
      traded <- apply(combn(40, 2), 2, function(pair) {
        rows <- replace(design$rows, pair, design$rows[rev(pair)])
        if (anyDuplicated(cbind(rows, block))) Inf else value_of(rows)
      })
      expect_equal(design$value, value_of(design$rows))
      expect_gte(min(traded), design$value * (1 - 1e-9))
    }
  }
})

test_that("with fewer runs than parameters the certificate holds, and is sharp", {
  set.seed(20)
  for (case in 1:30) {
    criterion <- c("D", "A", "V", "E", "G")[[case %% 5 + 1]]
    x <- matrix(rnorm(9 * 6), 9) %*% diag(exp(rnorm(6)))
    prior <- crossprod(matrix(rnorm(48), 8)) * 10^runif(1, -3, 1)
    k <- sample(3, 1)
    design <- pick_design(x, k, criterion = criterion, prior = prior, replace = case > 15)
    best <- best_by_enumeration(x, k, criterion, prior, replace = case > 15)
    expect_lte(design$bound, best * (1 + 1e-9))
  }
  x <- matrix(rnorm(2000 * 20), 2000)
  for (criterion in c("D", "A", "E")) {
    expect_gt(pick_design(x, 5, criterion = criterion, prior = 1)$efficiency, 0.9)
  }
})

test_that("a factor whose many levels are numbers is a factor", {
  sites <- data.frame(site = factor(rep(1:60, 2)))
  expect_setequal(as.data.frame(pick_design(sites, 60))$site, sites$site)
})

test_that("greedy on many rows, which skips most of them, makes plain greedy's picks", {
  set.seed(21)
  x <- matrix(rnorm(2e4 * 5), ncol = 5) * exp(rnorm(2e4) / 4)
  group <- sample(3, 2e4, TRUE, c(0.9, 0.099, 0.001))
  for (case in list(list(FALSE, 60), list(TRUE, 60), list(FALSE, 22))) {
    rows <- 7L
    while (length(rows) < 60) {
      leverage <- rowSums((x %*% solve(diag(0.1, 5) + crossprod(x[rows, , drop = FALSE]))) * x)
      leverage[tabulate(group[rows], 3)[group] >= case[[2]]] <- -Inf
      if (!case[[1]]) leverage[rows] <- -Inf
      rows <- c(rows, which.max(leverage))
    }
    design <- pick_design(
      x, 60,
      prior = 0.1, keep = 7, replace = case[[1]], quotas = quota(group, at_most = case[[2]]),
      method = "greedy"
    )
    expect_identical(design$rows, sort(rows))
  }
})
