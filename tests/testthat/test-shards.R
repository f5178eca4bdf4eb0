skip_if_not_installed("future.apply")

plots <- plots_table(4000)
pieces <- cut_table(plots, 5)
pieces[[2]] <- rev(pieces[[2]])
pieces <- c(list(plots[0, ]), pieces[1:3], list(data.frame()), pieces[4:5])
sources <- shards(pieces)

test_that("sorted, reordered and empty shards give the whole table's model", {
  models <- list(
    ~ . - id, ~ poly(depth, 3) + slope * soil, ~ splines::ns(depth, 3) + scale(slope),
    ~ I((depth - mean(depth))^2) + cut(slope, quantile(slope), include.lowest = TRUE),
    ~ factor(round(2 * slope)) + poly(depth, score, degree = 2),
    ~ relevel(factor(soil), "peat") + depth:as.numeric(factor(soil))
  )
  for (model in models) {
    kept <- coreset(sources, 12, model, replace = TRUE)
    expect_equal(kept$gram, crossprod(model.matrix(model, plots)))
  }
  model <- models[[2]]
  design <- pick_design(sources, 20, model, criterion = "A", coded = TRUE)
  scored <- score_design(design$rows, plots, model, criterion = "A", coded = TRUE)
  expect_equal(design$value, scored$value)
  rows <- as.data.frame(design)
  expect_named(rows, c(names(plots), ".shard", ".row"))
  expect_identical(rows$id, mapply(function(i, j) pieces[[i]]$id[[j]], rows$.shard, rows$.row))
  expect_identical(rows$id, plots$id[design$rows])
})

test_that("poly() needs no column in one place", {
  x <- data.frame(year = rep(2000:2011, 1:12 * 20), dose = exp(sin(1:1560)))
  model <- ~ poly(year, 5) + stats::poly(log(dose), degree = 2)
  withr::local_options(detpick.max_bytes = 8 * 1500)
  kept <- coreset(shards(cut_table(x, 13)), 8, model)
  expect_equal(kept$gram, crossprod(model.matrix(model, x)))
  expect_error(coreset(shards(cut_table(x, 13)), 8, ~ scale(year)), class = "detpick_too_large")
})

test_that("factors keep their levels' order, whichever of them a shard knows", {
  x <- plots
  x$soil <- factor(x$soil, c("peat", "sand", "clay", "loam"), ordered = TRUE)
  gram <- function(parts) coreset(shards(parts), 4, ~soil)$gram
  expect_equal(gram(cut_table(x, 4)), crossprod(model.matrix(~soil, x)))
  local <- lapply(cut_table(plots, 4), transform, soil = factor(soil))
  expect_equal(gram(local), crossprod(model.matrix(~soil, plots)))
})

test_that("the certificate holds against all the rows, for every criterion", {
  withr::local_seed(1)
  model <- ~ depth * slope + soil
  for (letter in c("D", "A", "C", "V", "E", "G", "T")) {
    target <- if (letter == "C") c(slope = 1)
    design <- pick_design(sources, 30, model, criterion = letter, target = target)
    weights <- design_weights(plots, 30, model, criterion = letter, target = target)
    expect_lte(design$bound, weights$value * (1 + 1e-9))
    expect_gte(design$bound, weights$value * 0.99)
    expect_equal(design$value, score_design(design, plots, criterion = letter)$value)
    expect_equal(design$efficiency, design$bound / design$value)
  }
})

test_that("refinement finds rows that look ordinary in their own shard", {
  withr::local_seed(2)
  # The other shard covers the first column, so only the second matters here.
  x <- rbind(matrix(runif(40000, -1, 1), ncol = 2), cbind(rep(1e3, 5), 0))
  parts <- shards(list(x[1:20000, ], x[20001:20005, ]))
  expect_equal(pick_design(parts, 100)$value, pick_design(x, 100)$value, tolerance = 1e-4)
  weights <- design_weights(parts, 100)
  expect_gte(weights$efficiency, 1 - 1e-6)
  expect_equal(weights$value, det(crossprod(x * sqrt(weights$weights)))^(-1 / 2))
  expect_equal(weights$value, design_weights(x, 100)$value, tolerance = 2e-6)
  all <- c("D", "V", "G")
  expect_equal(
    score_design(x[1:50, ], parts, criterion = all), score_design(x[1:50, ], x, criterion = all),
    tolerance = 1e-3
  )
})

test_that("a design usually takes two readings", {
  withr::local_seed(6)
  x <- data.frame(a = sort(rnorm(4e4)), b = rexp(4e4), c = runif(4e4), soil = plots$soil)
  parts <- cut_table(x, 4)
  count <- new.env()
  counted <- shards(1:4, function(i) {
    count$reads <- count$reads + 1
    parts[[i]]
  })
  twice <- function(verb, ...) {
    count$reads <- 0
    result <- verb(counted, ...)
    expect_identical(count$reads, 8)
    expect_equal(result$value, verb(x, ...)$value, tolerance = 1e-3)
    expect_lte(result$bound, design_weights(x, ...)$value * (1 + 1e-9))
    result
  }
  twice(pick_design, 100, ~ a + b + c)
  twice(pick_design, 60, ~ a * soil + b, criterion = "V")
  twice(pick_design, 60, ~ poly(a, 2) + scale(b), quotas = quota(~soil, exactly = 15))
  twice(pick_design, 64, ~ soil * I(c > 0.5))
  expect_gte(twice(design_weights, 500, ~ a + b + c)$efficiency, 1 - 1e-6)
})

test_that("the bound holds for random problems, wherever the best rows hide", {
  for (seed in 1:12) {
    withr::local_seed(seed)
    n <- 15000
    x <- data.frame(a = rt(n, 3), b = runif(n), g = sample(letters[1:3], n, TRUE, c(50, 10, 1)))
    # A column that is zero in every sample of the rows.
    x$rare <- replace(numeric(n), sample(n, 2), 1)
    x <- x[order(x[[sample(3, 1)]]), ]
    model <- sample(c(~ a + b, ~ a * g + b, ~ a + b + rare, ~ b + I(b^2) + g), 1)[[1]]
    settings <- list(
      k = sample(c(12, 40, 400), 1), model = model, criterion = sample(c("D", "A", "V"), 1),
      replace = runif(1) < 0.3, quotas = if (runif(1) < 0.3) quota(~g, at_least = 3)
    )
    best <- rlang::exec(design_weights, x, !!!settings)
    found <- rlang::exec(design_weights, shards(cut_table(x, sample(2:6, 1))), !!!settings)
    expect_lte(found$bound, best$value * (1 + 1e-9))
    expect_equal(found$value, best$value, tolerance = 1e-5)
  }
})

test_that("what pieces do not cover is refused by name", {
  kept <- coreset(plots, 8, ~ depth + slope)
  # Each shard has one year, so the quotas cross only in the whole.
  years <- lapply(1:2, function(year) cbind(plots, year = year))
  crossing <- list(quota(~year, at_most = 5), quota(~soil, at_most = 3))
  draws <- matrix(1:4 / 10, 2)
  expect_refusals(
    pick_design(sources, 8, ~depth, blocks = c(4, 4)),
    pick_design(sources, model = ~depth, cost = ~score, budget = 5),
    pick_design(kept, 2, group = ~soil),
    pick_design(kept, 8, potential = ~ depth:slope),
    pick_design(kept, 8, control = pick_control(prove = TRUE)),
    pick_design(sources, 8, ~depth, family = binomial(), coefficients = draws),
    coreset(plots, 8, ~ top * depth / (half + depth), coefficients = c(top = 1, half = 2)),
    pick_design(sources, 8, ~depth, method = "dpp"),
    pick_design(shards(years), 8, ~depth, quotas = crossing),
    shards(plots), shards(1:3), shards("a.csv", by = "site"), shards(character())
  )
  expect_s3_class(pick_design(as.data.frame(kept), 8, ~depth, blocks = c(4, 4)), "detpick_design")
})

test_that("a folder's files are its shards", {
  folder <- withr::local_tempdir()
  parts <- split(plots[-4], plots$soil)
  for (soil in names(parts)) {
    dir.create(file.path(folder, paste0("soil=", soil)))
    saveRDS(parts[[soil]], file.path(folder, paste0("soil=", soil), "part.rds"))
  }
  file.create(file.path(folder, c("README.txt", "_SUCCESS", "plot.png")))
  expect_message(source <- shards(folder), "Left out.*plot.png", class = "detpick_message")
  rows <- as.data.frame(pick_design(source, 8, ~ soil * depth))
  expect_equal(rows[names(plots)], plots[match(rows$id, plots$id), ], ignore_attr = TRUE)
  write.csv(plots, file.path(folder, "all.csv"))
  expect_refusal(shards(folder), "several formats.*list.files")
  files <- list.files(folder, "rds$", recursive = TRUE, full.names = TRUE)
  expect_identical(pick_design(shards(files), 8, ~depth)$n, 4000L)
})

test_that("a change in one value between readings is noticed", {
  x <- data.frame(a = sin(1:2e4), g = c("u", "v"))
  for (change in list(list(a = 0.5), list(g = "u"))) {
    count <- list2env(list(reads = 0))
    changing <- shards("today", function(source) {
      count$reads <- count$reads + 1
      if (count$reads > 1) x[12346, names(change)] <- change
      x
    })
    expect_error(pick_design(changing, 6), "today.*changed", class = "detpick_shard_error")
  }
})

test_that("constraints, priors, families and missing values work as on one table", {
  withr::local_seed(3)
  plots$depth[c(1:800, 2000)] <- NA
  parts <- shards(cut_table(plots, 5))
  block <- seq_len(4000) %% 40
  omit <- list(na_action = "omit")
  settings <- list(
    list(quotas = quota(~soil, at_least = c(sand = 9)), keep = c(900, 3999)),
    list(quotas = quota(block, at_most = 1), existing = plots[901:903, ], prior = 0.1),
    list(replace = TRUE, family = poisson(), coefficients = c(0, 0.1, 1), criterion = "V")
  )
  for (setting in settings) {
    run <- function(x) rlang::exec(pick_design, x, 16, ~ depth + slope, !!!c(setting, omit))
    design <- run(parts)
    whole <- run(plots)
    expect_equal(design$value, whole$value, tolerance = 1e-3)
    expect_lte(design$bound, whole$value * (1 + 1e-9))
    expect_identical(design$omitted, 801L)
    expect_true(all(setting$keep %in% design$rows))
  }
  expect_error(pick_design(parts, 6, ~depth), "shard 1.*depth", class = "detpick_missing_values")
})

test_that("diverse subsets use the whole table's scales and bandwidth", {
  withr::local_seed(4)
  run <- function(x, ...) {
    fair <- quota(~soil, exactly = 2)
    pick_diverse(x, 8, ~ depth + slope + soil, quality = ~score, quotas = fair, ...)
  }
  for (kernel in c("rbf", "linear")) {
    picked <- run(sources, kernel = kernel, keep = 7)
    expect_identical(picked$rows[[1]], 7L)
    expect_equal(picked$value, run(plots, kernel = kernel, keep = picked$rows)$value)
    expect_gt(picked$value, run(plots, kernel = kernel, keep = 7)$value - 0.2)
  }
})

test_that("a diverse subset from shards is a local optimum among all the rows", {
  withr::local_seed(5)
  x <- matrix(rnorm(6000 * 8), ncol = 8)
  x <- x / sqrt(rowSums(x^2))
  parts <- shards(cut_table(x, 3))
  picked <- pick_diverse(parts, 8)
  expect_identical(picked$stopped, "local_optimum")
  expect_null(picked$compared_with)
  expect_lte(max(swap_ratios(rep(1, 6000), x %*% t(x[picked$rows, ]), picked$rows)), 1 + 1e-5)

  quality <- runif(6000)
  many <- pick_diverse(parts, 40, kernel = "linear", quality = quality, keep = 9)
  whole <- pick_diverse(x, 40, kernel = "linear", quality = quality, keep = 9)
  expect_identical(many$rows[[1]], 9L)
  expect_equal(many$value, log_det(crossprod((x * quality)[many$rows, ])))
  expect_equal(many$value, whole$value, tolerance = 1e-2)
  expect_equal(many$efficiency, whole$efficiency, tolerance = 1e-2)
})

test_that("a shard that does not fit the others is named", {
  fails <- function(parts, pattern, model = ~ depth + soil, ...) {
    expect_error(pick_design(shards(parts), 8, model, ...), pattern, class = "detpick_error")
  }
  parts <- cut_table(plots[1:4 * 1000 - rep(0:29, each = 4), ], 3)
  fails(replace(parts, 1, list(parts[[1]][-1])), "of shard 1 differ.*lacks id")
  fails(replace(parts, 2, list(parts[[2]][-2])), "shard 2.*depth")
  fails(replace(parts, 3, list(transform(parts[[3]], depth = "n/a"))), "depth.*shard 3.*n/a")
  fails(parts, "id", model = NULL)
  fails(parts, "other rows", quotas = quota(~ depth > median(depth), at_most = 4))
  fails(parts, "120 rows", quotas = quota(1:5, at_most = 4))
  fails(list(plots[0, ]), "empty")
  broken <- shards(c(a = 1, b = 2), function(i) if (i == 2) stop("no {such} table") else plots)
  error <- expect_error(coreset(broken, 4, ~depth), "shard 2 \\(b\\).*no \\{such\\}")
  expect_identical(error$shard, 2L)
  expect_error(coreset(shards(1:2, function(i) NULL), 4), "shard 1", class = "detpick_shard_error")
  readings <- new.env()
  shuffled <- shards(1, function(i) {
    readings$order <- rev(readings$order %||% 1:4000)
    plots[readings$order, ]
  })
  expect_error(coreset(shuffled, 4, ~depth), "changed", class = "detpick_shard_error")
  expect_error(shards(character()), "empty", class = "detpick_error")
  expect_error(shards(plots), "split", class = "detpick_error")
  expect_error(shards(1:3), "read", class = "detpick_error")
})

test_that("two workers give the same design, and a killed one names its shard", {
  skip_on_cran()
  skip_on_os("windows")
  # As in a script, the reader relies on a variable that the workers do not have.
  rlang::local_bindings(detpick_test_rows = 1000, .env = globalenv())
  parts <- shards(1:6, local(envir = globalenv(), function(i) {
    set.seed(i)
    data.frame(a = rnorm(detpick_test_rows), b = rnorm(detpick_test_rows))
  }))
  run <- function() withr::with_seed(1, pick_design(parts, 10, ~ a * b))[c("rows", "efficiency")]
  alone <- run()
  cluster <- parallelly::makeClusterPSOCK(c("localhost", "localhost"), rscript_libs = .libPaths())
  old <- future::plan(future::cluster, workers = cluster)
  withr::defer({
    future::plan(old)
    for (i in 1:2) try(parallel::stopCluster(cluster[i]), silent = TRUE)
  })
  expect_identical(run(), alone)

  # The reader's own variable and the formula's global one share a name.
  rlang::local_bindings(detpick_test_power = 2, .env = globalenv())
  eval(quote(detpick_test_curve <- function(x) x^detpick_test_power), globalenv())
  withr::defer(rm("detpick_test_curve", envir = globalenv()))
  read <- local(envir = new.env(parent = globalenv()), {
    detpick_test_power <- 3
    function(i) data.frame(a = i + seq_len(detpick_test_rows) / 1000 * detpick_test_power)
  })
  model <- local(~ a + detpick_test_curve(a), globalenv())
  design <- pick_design(shards(1:4, read), 6, model)
  whole <- pick_design(do.call(rbind, lapply(1:4, read)), 6, model)
  expect_equal(design[c("value", "bound")], whole[c("value", "bound")], tolerance = 1e-3)

  fatal <- shards(1:6, function(i) {
    if (i == 4) tools::pskill(Sys.getpid(), tools::SIGKILL)
    data.frame(a = 1:5)
  })
  expect_error(pick_design(fatal, 2), "lost on shard 4\\.", class = "detpick_shard_error")
})

test_that("a design from shards is scored under its own kept rows and groups", {
  set.seed(1)
  x <- data.frame(a = rnorm(600), b = rnorm(600))
  parts <- shards(unname(split(x, rep(1:3, each = 200))))
  central <- order(x$a^2 + x$b^2)[1:3]
  design <- pick_design(parts, 8, keep = central)
  on_table <- score_design(design, x, criterion = "D")
  expect_equal(score_design(design, parts, criterion = "D"), on_table, tolerance = 1e-3)
  expect_equal(on_table$efficiency, design$efficiency, tolerance = 1e-2)
})
