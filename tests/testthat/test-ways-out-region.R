test_that("factors and conditions can be written as suggested", {
  ends <- function(region) sort(as.data.frame(pick_design(region, 2))[[1]])
  expect_refusal(design_region(c(150, 200)), "each factor by name")
  expect_equal(ends(design_region(temp = c(150, 200))), c(150, 200))
  factors <- list(temp = c(150, 200))
  expect_refusal(design_region(factors), "do.call")
  expect_equal(ends(do.call(design_region, factors)), c(150, 200))
  expect_refusal(design_region(.block = c(0, 1)), "Rename that factor")
  expect_equal(ends(design_region(block = c(0, 1))), c(0, 1))

  retry <- refused(design_region(a = c(0, 4), limit = ~ a <= 2), "condition as `where`")
  expect_equal(ends(retry(limit = NULL, where = ~ a <= 2)), c(0, 2))
  expect_refusal(retry(limit = NULL, where = ~ wrong <= 2), "The factors are a")

  retry <- refused(design_region(a = c(0, 4), step = c(b = 3)), "with a range are a")
  expect_refusal(retry(step = c(a = 9)), "Use a finer one")
  expect_equal(ends(retry(step = c(a = 2))), c(0, 4))

  retry <- refused(design_region(a = c(0, 4), where = ~ a >= 5), "Loosen that condition, or widen")
  expect_equal(ends(retry(where = ~ a >= 3)), c(3, 4))
  expect_equal(ends(retry(a = c(0, 6))), c(5, 6))
})

test_that("mixtures can change their bounds, total, step or model", {
  parts <- c("p", "q")
  ends <- function(region) sort(as.data.frame(pick_design(region, 2, ~ 0 + p + q))$p)
  retry <- refused(design_region(p = c(0.6, 1), q = c(0.6, 1), mixture = parts), "Lower some")
  expect_equal(ends(retry(q = c(0.2, 1))), c(0.6, 0.8))
  expect_equal(ends(retry(total = 1.5)), c(0.6, 0.9))
  expect_refusal(retry(p = c(0, 0.4), q = c(0, 0.4)), "Raise some")
  expect_equal(ends(retry(p = c(0, 0.4), q = c(0, 0.8))), c(0.2, 0.4))

  retry <- refused(design_region(p = c(0, 1), q = c(0, 1), mixture = parts, step = 0.3), "divides")
  expect_equal(ends(retry(step = 0.25)), c(0, 1))
  expect_refusal(retry(step = NULL, where = ~ p + q <= 0.5), "The mixture also requires")
  expect_equal(ends(retry(step = NULL, where = ~ p <= 0.5)), c(0, 0.5))

  blend <- retry(step = NULL)
  expect_refusal(pick_design(blend, 3, ~ p + q), "Start the model with `~ 0 \\+`")
  expect_refusal(pick_design(blend, 4, ~ 0 + p * q + I(p^2)), "Remove the term")
  expect_valued(pick_design(blend, 3, ~ 0 + p * q, coded = FALSE), ~ 0 + p * q)
})

test_that("a model can lose a term, or its region can change", {
  curve <- ~ a + I(a^2)
  retry <- refused(pick_design(design_region(a = c(-1, 1), step = 2), 3, curve), "widen the region")
  expect_valued(retry(model = ~a), ~a)
  finer <- retry(x = design_region(a = c(-1, 1), step = 1))
  expect_equal(finer$value, d_of(cbind(1, -1:1, c(1, 0, 1))))
  expect_valued(retry(prior = 1), curve, prior = 1)

  retry <- refused(pick_design(design_region(a = c(0, 4)), 2, ~ log(a)), "Narrow the ranges")
  expect_equal(sort(retry(x = design_region(a = c(1, 4)))$data$a), c(1, 4))
  expect_equal(sort(retry(x = design_region(a = c(0, 4), where = ~ a >= 1))$data$a), c(1, 4))

  kinds <- c("u", "v", "w")
  barred <- design_region(a = c(-1, 1), g = kinds, where = ~ g != "w" | a > 2)
  retry <- refused(pick_design(barred, 4), "Remove that category")
  expect_setequal(retry(x = design_region(a = c(-1, 1), g = kinds[1:2]))$data$g, kinds[1:2])
  looser <- design_region(a = c(-1, 1), g = kinds, where = ~ g != "w" | a > 0)
  expect_setequal(retry(x = looser)$data$g, kinds)
})

test_that("what a region does not offer, a table or another argument does", {
  line <- design_region(a = c(-1, 1), g = c("u", "v"))
  table <- expand.grid(a = -1:1, g = c("u", "v"))
  retry <- refused(pick_design(line, 2, ~a, cost = 1, budget = 2), "table of candidates")
  expect_best(retry(x = table), table, ~a)

  retry <- refused(pick_design(line, 1, ~a, keep = 1), "as `existing`")
  expect_equal(retry(keep = NULL, existing = table[1, ])$data$a, 1)

  retry <- refused(pick_design(line, 2, ~a, quotas = quota(~a, at_most = 1)), "formula in g")
  expect_setequal(retry(quotas = quota(~g, at_most = 1))$data$g, c("u", "v"))

  retry <- refused(pick_design(line, 2, ~a, control = pick_control(prove = TRUE)), "allowed values")
  expect_equal(retry(x = design_region(a = -1:1))$efficiency, 1)
  design <- retry(control = NULL)
  expect_equal(design$value, 0.5)
  expect_refusal(generics::augment(design, table), "as.data.frame")
  expect_equal(sort(as.data.frame(design)$a), c(-1, 1))

  retry <- refused(pick_design(cube(2), 4, criterion = "alias", method = "greedy"), "table of cand")
  expect_equal(retry(x = square_grid(), method = NULL)$value, 0)

  doses <- design_region(dose = c(0, 2))
  draws <- cbind(rate = c(1, 1))
  retry <- refused(
    pick_design(doses, 1, ~ exp(-rate * dose), coefficients = draws, criterion = "G"),
    'criterion "I"'
  )
  expect_equal(retry(criterion = "I")$data$dose, 1, tolerance = 1e-2)
  expect_equal(retry(target = data.frame(dose = 2))$data$dose, 1, tolerance = 1e-2)
})

test_that("replicates can be fewer, or have more runs, larger blocks or another criterion", {
  repeats <- function(design) sum(duplicated(as.data.frame(design)[c("x1", "x2")]))
  retry <- refused(pick_design(cube(2), 4, replicates = 2), "Use `k = 5` or more")
  expect_equal(repeats(retry(k = 5)), 2)
  expect_equal(repeats(retry(replicates = 1)), 1)

  retry <- refused(
    pick_design(cube(2), 8, quadratic(2), replicates = 2, blocks = rep(1, 8), variance_ratio = 1),
    "larger blocks"
  )
  expect_equal(repeats(retry(blocks = c(4, 4))), 2)
  expect_refusal(retry(blocks = c(4, 4), criterion = "E"), "That takes criterion D, A or I")
  expect_equal(repeats(retry(blocks = c(4, 4), criterion = "A")), 2)
})
