# What must hold for every verb, whatever its method.

# Each maps a matrix to numbers that do not depend on the order of its rows.
order_free <- list(
  design = function(x) pick_design(x, 6, criterion = "V")$value,
  greedy = function(x) pick_design(x, 6, criterion = "V", prior = 1, method = "greedy")$value,
  weights = function(x) design_weights(x, criterion = "G")$value,
  score = function(x) score_design(x[x[, 1] > stats::median(x[, 1]), ], x)$efficiency,
  dimension = function(x) effective_dimension(x, 1, k = 5),
  diverse = function(x) pick_diverse(x, 3)$value,
  rbf = function(x) pick_diverse(x, 4, kernel = "rbf", bandwidth = 1)$value,
  dpp = function(x) sort(dpp_inclusion(dpp(x), k = 2)),
  regularized = function(x) sort(dpp_inclusion(dpp_regularized(x, 1, 0.3))),
  coreset = function(x) pick_design(coreset(x, 6), 6)$value,
  shards = function(x) pick_design(shards(list(x[1:9, ], x[-(1:9), ])), 6)$value,
  variables = function(x) pick_variables(x[, -1], x[, 1])$pip,
  emvs = function(x) coef(emvs(x[, -1], x[, 1])),
  hessian = function(x) spike_slab_hessian(x[, -1], x[, 1], c(0.1, 1, -1), 0.1, 10, 0.5)
)

random_table <- function(n = 24, d = 4) {
  matrix(stats::rnorm(n * d), n, dimnames = list(NULL, letters[seq_len(d)]))
}

test_that("permuting the rows changes nothing, and the input is never modified", {
  for (seed in 1:3) {
    set.seed(seed)
    x <- random_table()
    copy <- x + 0
    shuffled <- x[sample(nrow(x)), ]
    for (verb in names(order_free)) {
      run <- order_free[[verb]]
      expect_equal(run(shuffled), run(x), tolerance = 1e-5, label = verb)
    }
    expect_identical(x, copy)
  }
})

test_that("rescaling the columns changes nothing that is free of units", {
  unit_free <- c(order_free[c("design", "weights", "variables")], list(
    rows = function(x) pick_design(x, 6)$rows,
    diverse = function(x) sort(pick_diverse(x, ncol(x))$rows),
    dpp = function(x) dpp_inclusion(dpp(x), k = ncol(x)),
    regularized = function(x) dpp_inclusion(dpp_regularized(x, 0, 0.3)),
    coreset = function(x) pick_design(coreset(x, 6), 6)$rows,
    shards = function(x) pick_design(shards(list(x[1:9, ], x[-(1:9), ])), 6)$rows,
    power = function(x) design_power(as.data.frame(x))$power
  ))
  for (seed in 1:3) {
    set.seed(seed)
    x <- random_table()
    rescaled <- sweep(x, 2, 10^sample(c(-9, -3, 4, 9)), "*")
    for (verb in names(unit_free)) {
      run <- unit_free[[verb]]
      expect_equal(run(rescaled), run(x), tolerance = 1e-5, label = verb)
    }
  }
})

test_that("copies of rows act as repeats, and add no diversity", {
  set.seed(4)
  x <- random_table()
  copies <- x[sample(rep(seq_len(nrow(x)), 6)), ]
  with_repeats <- pick_design(x, 6, replace = TRUE)$value
  expect_equal(pick_design(copies, 6)$value, with_repeats)
  expect_equal(pick_design(shards(rep(list(x), 6)), 6)$value, with_repeats)
  for (verb in c("weights", "diverse", "rbf")) {
    expect_equal(order_free[[verb]](copies), order_free[[verb]](x), tolerance = 1e-5, label = verb)
  }
  for (draw in simulate(dpp(copies), 50, k = 4)) expect_false(anyDuplicated(copies[draw, ]) > 0)
})

test_that("a degenerate table gives finite numbers or a refusal, and never a stray error", {
  set.seed(5)
  x <- random_table()
  tables <- list(
    zeros = x * 0, ones = x * 0 + 1, twins = x[, c(1, 2, 2, 3)], one_point = x[rep(1, 24), ],
    zero_column = cbind(x[, 1:3], d = 0), zero_rows = x * rep(0:1, 12), integers = round(x),
    missing = replace(x, 30, NA), infinite = replace(x, 30, Inf), huge = x * 1e100,
    tiny = x * 1e-100, outlier = replace(x, 30, 1e12)
  )
  shapes <- list(x[0, ], x[1, , drop = FALSE], x[1:2, ], x[, 1, drop = FALSE], x[, 0], t(x))
  verbs <- list(
    function(x) pick_design(x, 2, prior = 1)$value, function(x) pick_design(x, 1)$value,
    function(x) design_weights(x)$value, function(x) pick_diverse(x, 1, kernel = "rbf")$value,
    function(x) pick_diverse(x, 2)$value, function(x) dpp_sample(dpp(x), 1),
    function(x) dpp_sample(dpp_regularized(x, 1, 0.5)), function(x) coreset(x, 2)$bound,
    function(x) effective_dimension(x, 1), function(x) pick_variables(x, seq_len(nrow(x))^2)$pip,
    function(x) coef(drevs(x, seq_len(nrow(x))^2)), function(x) coef(npvs(x, seq_len(nrow(x))^2))
  )
  is_sound <- function(verb, table) {
    tryCatch(
      all(is.finite(suppressMessages(suppressWarnings(verb(table), "detpick_warning")))),
      detpick_error = function(refusal) TRUE
    )
  }
  for (table in names(tables)) {
    sound <- vapply(order_free[names(order_free) != "score"], is_sound, NA, tables[[table]])
    expect_identical(names(sound)[!sound], character(), label = table)
  }
  for (shape in shapes) {
    for (table in list(shape, as.data.frame(shape))) {
      expect_identical(which(!vapply(verbs, is_sound, NA, table)), integer())
    }
  }
})

test_that("one seed gives one result at any number of threads, and results survive saving", {
  set.seed(6)
  x <- random_table(4e4, 8)
  wide <- matrix(rnorm(60 * 300), 60)
  y <- wide[, 1] - wide[, 2] + rnorm(60)
  verbs <- list(
    function() pick_design(x, 20, criterion = "A"), function() design_weights(x),
    function() pick_design(x, 20, blocks = rep(5, 4)), function() pick_diverse(x, 6),
    function() pick_diverse(x, 12, kernel = "rbf"), function() simulate(dpp(x), 3, k = 4),
    function() pick_design(x, 20, method = "dpp"), function() coreset(x, 12),
    function() pick_variables(wide, y), function() drevs(wide, y, members = 3)
  )
  for (verb in verbs) {
    results <- lapply(1:2, function(threads) {
      withr::with_options(list(detpick.threads = threads), withr::with_seed(7, verb()))
    })
    expect_identical(results[[1]], results[[2]])
    reopened <- unserialize(serialize(results[[1]], NULL))
    expect_identical(capture.output(print(reopened)), capture.output(print(results[[1]])))
  }
})
