# Objects of every class, and the figures that they must keep giving. tools/save-fixtures.R saves
# both with a released version.

saved_table <- function() {
  i <- 1:40
  x <- data.frame(
    a = sin(i), b = cos(2.3 * i), year = 1990 + i, dose = 100000L * (1L + i %% 2L),
    g = rep(c("u", "v", "w"), length.out = 40), wait = as.difftime(i %% 7, units = "mins")
  )
  x$y <- 2 * x$a + (x$g == "v") + 0.3 * sin(7.7 * i)
  x
}

make_saved <- function() {
  x <- saved_table()
  numbers <- as.matrix(x[c("a", "b", "y")])
  halve <- function(v) v / 2 # nolint: object_usage_linter.
  set.seed(1)
  design <- pick_design(x, 10, ~ poly(a, 2) + halve(b) + g + factor(dose))
  first <- coreset(x[1:20, ], 6, ~ scale(a) + g)
  coded <- coreset(x[1:20, ], 6, ~ a + g, coded = TRUE, criterion = "A")
  diverse <- coreset(x[1:20, ], 3, ~ a + b + g, purpose = "diverse")
  process <- dpp(x, model = ~ a + b + g)
  fit <- pick_variables(y ~ a + b + g + wait + scale(year), x)
  list(
    design = design, matrix_design = pick_design(numbers, 5),
    shifted_design = pick_design(x, 6, ~ year + I(year^2) + I(year^3)),
    coded_design = pick_design(x, 8, ~ a * b + g, criterion = "A", coded = TRUE, prior = 0.1),
    blocked_design = pick_design(x, 12, ~ a + b, blocks = rep(4, 3)),
    split_plot = pick_design(x, 12, ~ a + g, blocks = rep(2, 6), hard_to_change = "g"),
    glm_design = pick_design(
      x, 6, ~a,
      family = binomial(), coefficients = 0:1, existing = x[1:2, ]
    ),
    random_design = pick_design(x, 8, ~ a + b, method = "dpp"),
    shards_design = pick_design(shards(split(x, x$g)), 6, ~ a + g),
    weights = design_weights(x, model = ~ a + I(a^2)), design_summary = summary(design),
    alias = alias(design), power = design_power(design), sheet = run_sheet(design),
    budget = design_budget(x, c(6, 8), ~ a + b), diverse = pick_diverse(x, 4, ~ a + b + g),
    above_rank = pick_diverse(numbers, 6), rbf = pick_diverse(numbers, 5, kernel = "rbf"),
    diverse_summary = summary(pick_diverse(numbers, 3)), dpp = process,
    rbf_dpp = dpp(numbers, kernel = "rbf"),
    kernel_dpp = dpp(tcrossprod(numbers), kernel = "precomputed"),
    regularized = dpp_regularized(numbers, prior = 1, p = rep(0.2, 40)),
    dpp_summary = summary(process), draws = simulate(process, 3),
    coresets = list(first, coreset(x[21:40, ], like = first)),
    coded_coresets = list(coded, coreset(x[21:40, ], like = coded)),
    diverse_coresets = list(diverse, coreset(x[21:40, ], like = diverse)),
    shards = shards(split(x, x$g)), quota = quota(~g, at_most = 2),
    control = pick_control(effort = 2),
    variables = fit, matrix_variables = pick_variables(numbers[, 1:2], x$y),
    variables_summary = summary(fit), emvs = emvs(numbers[, 1:2], x$y),
    drevs = drevs(numbers[, 1:2], x$y), npvs = npvs(numbers[, 1:2], x$y)
  )
}

saved_figures <- function(saved) {
  x <- saved_table()
  numbers <- as.matrix(x[c("a", "b", "y")])
  of_class <- function(class) Filter(function(object) inherits(object, class), saved)
  set.seed(2)
  figures <- list(
    designs = lapply(of_class("detpick_design"), function(design) {
      own <- if (is.matrix(design$candidates)) numbers else x
      list(
        design$rows, design$value, design$efficiency, design_variance(design, own[c(3, 17), ]),
        score_design(design, own)$value, as.data.frame(design)$a
      )
    }),
    weights = design_variance(saved$weights, x[1:3, ]),
    diverse = lapply(of_class("detpick_diverse"), function(subset) c(subset$rows, subset$value)),
    processes = lapply(of_class("detpick_dpp"), function(process) {
      list(dpp_inclusion(process), dpp_log_prob(process, c(2, 9)))
    }),
    merged = lapply(saved[c("coresets", "coded_coresets")], function(parts) {
      merged <- merge_coresets(parts)
      more <- merge_coresets(merged, coreset(x[1:9, ], like = parts[[1]]))
      list(merged$rows, merged$gram, more$gram, pick_design(merged, 6)$value)
    }),
    diverse_merged = pick_diverse(merge_coresets(saved$diverse_coresets), 3)$value,
    reused = pick_design(
      saved$shards, 6, ~ a + g,
      quotas = saved$quota, existing = saved$design, control = saved$control
    )$value,
    fits = lapply(of_class("detpick_regression"), function(fit) {
      own <- if (isTRUE(fit$encoding$as_is)) numbers[, 1:2] else x
      list(coef(fit), predict(fit, own[1:4, ]), fitted(fit), residuals(fit))
    }),
    intervals = predict(saved$variables, x[1:3, ], interval = "prediction"),
    draws = lapply(saved$draws, identity)
  )
  rapply(figures, as.double, how = "replace")
}
