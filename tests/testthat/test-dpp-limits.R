set.seed(1)
points <- matrix(rnorm(6000 * 16), ncol = 16)
large <- dpp(points, kernel = "rbf")

test_that("refusals name their cause", {
  x <- rbind(c(1, 0, 0), c(2, 0, 0), c(0, 1, 0), c(0, 1, 1), 0)
  projection <- dpp(tcrossprod(qr.Q(qr(x))), kernel = "marginal")
  regularized <- dpp_regularized(x, 0, c(1, 0.5, 0.5, 0.5, 0))
  withr::local_options(detpick.threads = 1)
  expect_refusals(
    dpp(diag(2, 3), kernel = "marginal"),
    dpp(diag(3), kernel = "marginal", ridge = 1),
    dpp_regularized(trees, 1),
    dpp_regularized(trees, 1, c(rep(0.5, 30), 1.2)),
    dpp_regularized(trees, -1, 0.5),
    dpp_regularized(trees, 1:2, 0.5),
    dpp_regularized(transform(trees, twice = 2 * Girth), 0, 0.5),
    effective_dimension(trees),
    effective_dimension(trees, 1, k = 0),
    dpp_sample(trees),
    dpp_sample(dpp(x), 6),
    dpp_sample(dpp(x), keep = 1:2),
    dpp_sample(dpp(x), 3, drop = 4),
    dpp_sample(dpp(x), keep = 1, drop = 1),
    dpp_sample(dpp(x), 1, keep = 2:3),
    dpp_sample(projection, 2),
    dpp_sample(projection, drop = 4),
    dpp_sample(regularized, keep = 5),
    dpp_sample(regularized, drop = 1),
    dpp_sample(regularized, drop = 4),
    dpp_sample(regularized, 2),
    dpp_inclusion(large, 50, control = pick_control(time_limit = 9)),
    withr::with_options(list(detpick.max_bytes = 1e7), dpp_sample(large)),
    pick_design(x, 4, method = "dpp", replace = TRUE)
  )
})

test_that("each way out that a refusal suggests gives a right result", {
  expect_equal(dpp_inclusion(dpp(diag(2, 3), kernel = "precomputed")), rep(2 / 3, 3))
  capped <- pmin(c(rep(0.5, 30), 1.2), 1)
  expect_identical(dpp_inclusion(dpp_regularized(trees, 1, capped))[[31]], 1)
  twice <- cbind(1:5, 2 * (1:5))
  expect_equal(
    dpp_inclusion(dpp_regularized(twice, c(0, 1), 0.5)),
    law_inclusion(enumerate_law(5, regularized_weight(twice, diag(0:1), rep(0.5, 5))))
  )
  expect_equal(
    dpp_inclusion(dpp_regularized(twice[, 1, drop = FALSE], 0, 0.5)), 0.5 + 0.5 * (1:5)^2 / 55
  )

  process <- dpp(points[1:1300, ], kernel = "rbf")
  limit <- function(seconds) pick_control(time_limit = seconds, threads = 1)
  expect_error(dpp_inclusion(process, 20, control = limit(0)), class = "detpick_time_limit")
  expect_equal(sum(dpp_inclusion(process, 20, control = limit(600))), 20)
  expect_error(dpp_sample(large, 400, control = limit(1)), class = "detpick_time_limit")
  expect_length(dpp_sample(large, 10, control = limit(60)), 10)
})

test_that("a draw that would take hours is refused without a time limit", {
  huge <- dpp(matrix(rnorm(2e5 * 8), ncol = 8), kernel = "rbf")
  withr::local_options(detpick.threads = 1)
  setTimeLimit(cpu = 20, transient = TRUE) # a failure must not run for those hours
  withr::defer(setTimeLimit())
  expect_refusal(dpp_sample(huge, 330), "would take roughly .* limit is 3600")
})

test_that("long work shows progress, and stops at the time limit or on an interrupt", {
  process <- dpp(points)
  many <- function(...) simulate(process, 2e6, k = 16, control = pick_control(...))
  expect_refusal(many(time_limit = 0.2), "time limit of 0.2 seconds passed")

  # The listener is where interrupts arrive, so an error there unwinds as one does.
  first_stage <- function(binding, ...) {
    listen <- function(..., settings) {
      settings$poll <- function(stage, fraction) if (stage != "Working") stop(stage)
      binding(..., settings = settings)
    }
    tryCatch(ask_law(listen, large, ..., control = pick_control()), error = conditionMessage)
  }
  given <- check_given(large, 150, NULL, NULL)
  expect_match(first_stage(core_dpp_draws, given, 1L), "the kernel|eigenvalues")
  expect_match(first_stage(core_dpp_inclusion, given), "the kernel|eigenvalues")
  expect_match(first_stage(core_dpp_log_probs, given, list(1:150)), "the kernel|eigenvalues")
})

test_that("a damaged process is refused, not read out of bounds", {
  damage <- function(process, path) {
    process[[path]] <- process[[path]][-1]
    process
  }
  for (path in list("sigma", c("basis", "mass"), c("basis", "reach"), c("basis", "transform"))) {
    expect_refusal(dpp_sample(damage(dpp(points), c("decomposition", path))), "The size of")
  }
  for (field in c("p", "logit", "chance")) {
    process <- damage(dpp_regularized(trees, 1, 0.2), c("decomposition", "state", field))
    expect_refusal(dpp_sample(process), "The size of")
  }
})

test_that("simulate() records its seed as its generic specifies", {
  process <- dpp(trees)
  fit <- lm(Volume ~ Girth, trees)
  expect_identical(attr(simulate(process, seed = 4), "seed"), attr(simulate(fit, seed = 4), "seed"))
  before <- .Random.seed
  draws <- simulate(process, 20)
  expect_identical(attr(draws, "seed"), before)
  assign(".Random.seed", attr(draws, "seed"), globalenv()) # nolint: object_name_linter.
  expect_identical(simulate(process, 20), draws)
})
