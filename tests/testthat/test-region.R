reactor <- design_region(
  temp = c(150, 200), speed = c(1, 2, 4), catalyst = c("A", "B"),
  where = ~ temp + 20 * speed <= 250, step = c(temp = 0.5)
)
reactor_model <- ~ catalyst + temp * speed + I(temp^2)

# The model rows in the region's coded units, without the package's encoder.
reactor_rows <- function(runs) {
  temp <- (runs$temp - 175) / 25
  speed <- (runs$speed - 2.5) / 1.5
  cbind(1, ifelse(runs$catalyst == "A", -1, 1), temp, speed, temp^2, temp * speed)
}

test_that("a factor's kind follows from its values", {
  region <- design_region(
    a = c(5, 1), b = c(4, 1, 2), c = c("y", "x"), d = c(TRUE, FALSE), e = factor(c("u", "v"))
  )
  kinds <- vapply(region$factors, `[[`, "", "kind", USE.NAMES = FALSE)
  expect_equal(kinds, c("continuous", "discrete", rep("categorical", 3)))
  runs <- as.data.frame(pick_design(region, 8, control = quick))
  expect_named(runs, letters[1:5])
  expect_setequal(runs$a, c(1, 5))
  expect_equal(levels(runs$c), c("y", "x"))
  expect_type(runs$d, "logical")
  expect_output(print(reactor), "150 to 200, in steps of 0.5")
})

test_that("settings are round numbers that include the ends", {
  settings <- function(...) design_region(...)$factors$a$settings
  expect_identical(settings(a = c(0, 1)), 0:100 / 100)
  expect_identical(settings(a = c(-0.3, 0.3), step = 0.1), -3:3 / 10)
  expect_identical(settings(a = c(1, 9), step = 2), c(1, 3, 5, 7, 9))
  expect_identical(settings(a = c(0.7, 4.2), step = 1), c(1, 2, 3, 4))
  expect_identical(range(settings(a = c(1 / 3, pi))), c(1 / 3, pi))
  expect_lt(length(settings(a = c(0, 1), step = 1e-9)), 2002)
  doses <- pick_design(design_region(dose = c(0.001, 1000)), 3, ~ log(dose) + I(log(dose)^2))
  expect_equal(as.data.frame(doses)$dose, c(0.001, 1, 1000))
})

test_that("runs can be dialled in, are feasible, and have the value that is reported", {
  for (criterion in c("D", "A", "E")) {
    set.seed(1)
    design <- pick_design(reactor, 9, reactor_model, criterion = criterion, control = quick)
    runs <- as.data.frame(design)
    expect_true(with(runs, all(temp %% 0.5 == 0, speed %in% c(1, 2, 4), temp + 20 * speed <= 250)))
    covariance <- solve(crossprod(reactor_rows(runs)))
    expected <- c(D = det(covariance)^(1 / 6), A = sum(diag(covariance)), E = norm(covariance, "2"))
    expect_equal(design$value, expected[[criterion]])
    score <- score_design(design, reactor, criterion = criterion)
    expect_equal(c(score$value, score$efficiency), c(design$value, design$efficiency))
  }
})

test_that("any logical expression is a condition, and the core agrees with R", {
  limit <- 0.5
  inside <- function(a, b) if (a > 0) b < limit else TRUE
  conditions <- list(
    ~ a^2 + b^2 + c^2 <= 1, ~ !(a > 0 & b > 0), ~ g == "u" | a + b < 0, ~ abs(a - b) >= limit,
    ~ max(a, b) < 0.5, ~ inside(a, b), ~ a + b == 0.5, ~ (a > 0) + (b > 0) + (c > 0) <= 1,
    ~ a * b * c > 0.01 || g %in% "v", ~ pmax(a, b, c) >= 0.5
  )
  for (where in conditions) {
    ends <- c(-1, 1)
    region <- design_region(a = ends, b = ends, c = ends, g = c("u", "v"), where = where)
    meets <- function(runs) {
      vapply(seq_len(nrow(runs)), function(i) eval(where[[2]], runs[i, ], environment(where)), NA)
    }
    set.seed(1)
    runs <- as.data.frame(pick_design(region, 6, ~ a + c + g + I(a^2), control = quick))
    expect_true(all(meets(runs)), label = deparse(where))
    programs <- compile_conditions(region)
    if (all(lengths(programs) > 0)) {
      walked <- call_core(core_walk_region, core_lattice(region, programs), 40)
      expect_true(all(meets(level_points(region, walked))), label = deparse(where))
    }
  }
})

test_that("runs slide along a boundary to its corners, however thin the region", {
  set.seed(1)
  region <- cube(2, where = list(~ x1 + 2 * x2 <= 1.1, ~ 2 * x1 + x2 <= 1.3, ~ x1 + x2 >= 0))
  corners <- as.data.frame(pick_design(region, 4, ~ x1 * x2))
  expect_true(any(corners$x1 == 0.5 & corners$x2 == 0.3))
  ranges <- setNames(rep(list(c(0, 1)), 8), letters[1:8])
  thin <- do.call(design_region, c(ranges, where = ~ a + b + c + d + e + f + g + h <= 1))
  expect_equal(pick_design(thin, 9, coded = FALSE)$value, 1)
})

test_that("mixtures add up, keep their bounds, and match known optima", {
  set.seed(1)
  simplex <- design_region(a = c(0, 1), b = c(0, 1), c = c(0, 1), mixture = c("a", "b", "c"))
  lattice <- pick_design(simplex, 6, ~ 0 + (a + b + c)^2)
  expect_setequal(unlist(as.data.frame(lattice)), c(0, 0.5, 1))
  expect_gt(lattice$efficiency, 0.9999)

  cake <- design_region(
    flour = c(200, 350), sugar = c(50, 200), butter = c(50, 150), oven = c(160, 200),
    mixture = c("flour", "sugar", "butter"), total = 500, step = c(flour = 10, sugar = 5)
  )
  model <- ~ 0 + (flour + sugar + butter)^2 + (flour + sugar + butter):oven
  for (hard in list(NULL, "oven", "flour")) {
    blocks <- if (!is.null(hard)) rep(3, 5)
    design <- pick_design(cake, 15, model, blocks = blocks, hard_to_change = hard, control = quick)
    runs <- as.data.frame(design)
    expect_equal(runs$flour + runs$sugar + runs$butter, rep(500, 15))
    expect_true(all(region_contains(cake, runs), runs$flour %% 10 == 0, runs$butter %% 5 == 0))
    if (!is.null(hard)) expect_equal(nrow(unique(runs[c(hard, ".block")])), 5)
  }
})

test_that("moments are exact on boxes and simplices, and close elsewhere", {
  moments <- function(region, model) {
    spec <- check_design_spec(list(model = model, coded = FALSE))
    region_moments(region, region_space(region, spec, pick_control())$encoding)
  }
  box <- moments(cube(7), quadratic(7))
  expect_true(attr(box, "exact"))
  expect_equal(diag(box), rep(c(1, 1 / 3, 1 / 5, 1 / 9), c(1, 7, 7, 21)))
  logs <- moments(design_region(a = c(0.01, 1)), ~ log(a))
  expect_equal(logs[1, 2], (0.01 * log(100) - 0.99) / 0.99)
  # A monomial's mean on the simplex is a ratio of factorials.
  simplex <- design_region(a = c(0, 1), b = c(0, 1), c = c(0, 1), mixture = c("a", "b", "c"))
  expect_equal(diag(moments(simplex, ~ 0 + .^3)), rep(1 / c(6, 90, 2520), c(3, 3, 1)))
  disk <- moments(cube(2, where = ~ x1^2 + x2^2 <= 1), ~ x1 + x2)
  expect_false(attr(disk, "exact"))
  expect_equal(diag(disk), c(1, 1 / 4, 1 / 4), tolerance = 2e-3)
})

test_that("I and G refer to the whole region", {
  grid <- expand.grid(x1 = -200:200 / 200, x2 = -200:200 / 200)
  for (criterion in c("I", "G")) {
    set.seed(1)
    design <- pick_design(cube(2), 7, quadratic(2), criterion = criterion, control = quick)
    rows <- model.matrix(quadratic(2), grid)
    covariance <- solve(crossprod(model.matrix(quadratic(2), as.data.frame(design))))
    variances <- rowSums(rows %*% covariance * rows)
    if (criterion == "G") expect_equal(design$value, max(variances), tolerance = 1e-4)
    if (criterion == "I") expect_equal(design$value, mean(variances), tolerance = 5e-3)
  }
})

test_that("the tabulated model is the encoder's", {
  region <- design_region(a = c(1, 9), b = c(-1, 1), g = c("u", "v", "w"), n = c(1, 2, 5))
  models <- list(
    ~ g * a + b:n + I(a^2 * b), ~ 0 + g:log(a) + I(b / a), ~ poly(a, b, degree = 2) + factor(n):g,
    ~ splines::bs(a, 5) * g + I(b > 0)
  )
  for (model in models) {
    for (coded in c(TRUE, FALSE)) {
      space <- region_space(region, check_design_spec(list(model = model, coded = coded)), quick)
      found <- space_model(space, space$encoding, space$built$matrix)
      parts <- lapply(1:4, function(f) {
        cbind(1, found$tables[[f]])[space$levels[, f], found$function_of[, f] + 1]
      })
      rows <- Reduce(`*`, parts) * rep(found$scale, each = nrow(space$levels))
      expect_equal(rows, space$built$matrix, ignore_attr = TRUE)
    }
  }
})

test_that("coordinate exchange is as good as the search on every setting", {
  region <- design_region(a = c(0, 1), b = c(0, 1), g = c("u", "v", "w"), step = 0.25)
  table <- expand.grid(a = 0:4 / 4, b = 0:4 / 4, g = c("u", "v", "w"))
  situations <- list(
    list(prior = 0.5, criterion = "A"), list(existing = table[c(1, 7, 40), ]),
    list(family = binomial(), coefficients = c(0, 1, 0, 2, -1, 1, 1), criterion = "A"),
    list(quotas = quota(~g, exactly = c(u = 6, v = 2))), list(replace = FALSE),
    list(blocks = c(3, 3, 4)), list(blocks = c(5, 5), criterion = "A", variance_ratio = 2),
    list(blocks = rep(2, 5), hard_to_change = "a"), list(target = table[1:60, ], criterion = "V"),
    list(blocks = list(c(4, 2, 2, 2), rep(2, 5)), hard_to_change = list("g", "b")),
    list(criterion = "C", target = c(a = 1)), list(criterion = "T")
  )
  for (situation in situations) {
    find <- function(x, ...) {
      settings <- modifyList(list(coded = TRUE, replace = TRUE), situation)
      do.call(pick_design, c(list(x, 10, ~ g + a * b + I(a^2), ...), settings))
    }
    set.seed(1)
    design <- find(region, control = pick_control(effort = 0.3))
    other <- find(table)
    expect_lte(design$value, other$value * 1.002, label = toString(names(situation)))
    if (!is.na(other$bound)) expect_lte(design$bound, other$value * (1 + 1e-9))
  }
})

test_that("quotas hold, on combinations and in split plots", {
  region <- design_region(a = c(0, 1), g = c("u", "v", "w"), h = c(1, 2, 3))
  set.seed(1)
  design <- pick_design(region, 12,
    quotas = quota(~g, exactly = c(u = 8, v = 2)), control = quick,
    blocks = rep(2, 6), hard_to_change = "g"
  )
  expect_equal(as.vector(table(design$data$g)), c(8, 2, 2))
  design <- pick_design(region, 9, quotas = quota(~ g:h, exactly = 1), control = quick)
  expect_equal(nrow(unique(design$data[c("g", "h")])), 9)
  wide <- design_region(a = c(0, 1), g = letters[1:14], h = 1:14)
  design <- pick_design(wide, 196, quotas = quota(~ g:h, exactly = 1), control = quick)
  expect_equal(nrow(unique(design$data[c("g", "h")])), 196)
})

test_that("terms that mix factors take the general route", {
  region <- design_region(a = c(1, 2), b = c(1, 2))
  set.seed(1)
  design <- pick_design(region, 4, ~ log(a + b) + I(log(a + b)^2) + I(a - b), coded = FALSE)
  fine <- expand.grid(a = 20:40 / 20, b = 20:40 / 20)
  other <- pick_design(fine, 4, design$spec$model, replace = TRUE)
  expect_lte(design$value, other$value * (1 + 1e-9))
  expect_identical(design$efficiency, NA_real_)
})

test_that("center points and replicates are counted in k", {
  set.seed(1)
  at_center <- function(runs) runs$x1 == 0 & runs$x2 == 0
  for (criterion in c("D", "E")) {
    design <- pick_design(cube(2), 12, quadratic(2),
      center_points = 2, replicates = 5, criterion = criterion, control = quick
    )
    expect_gte(sum(at_center(design$data)), 2)
    expect_gte(sum(duplicated(design$data)), 5)
    expect_equal(nrow(design$data), 12)
  }
  find <- function(...) pick_design(cube(2), 10, ..., center_points = 2, control = quick)$data
  runs <- find(~ x1 * x2, blocks = c(5, 5))
  expect_equal(as.vector(table(runs$.block[at_center(runs)])), c(1, 1))
  runs <- find(blocks = rep(2, 5), hard_to_change = "x1")
  expect_equal(sum(at_center(runs)), 2)
  expect_equal(nrow(unique(runs[c("x1", ".block")])), 5)
  grid <- expand.grid(x1 = -1:1, x2 = -1:1)
  for (table in list(grid, grid[-1, ])) {
    runs <- pick_design(table, 8, center_points = 2, replicates = 4, control = quick)$data
    expect_equal(sum(at_center(runs)), 2)
    expect_gte(sum(duplicated(runs)), 4)
  }
})

test_that("a seed fixes the design, whatever the threads, and effort never hurts", {
  find <- function(...) {
    set.seed(3)
    pick_design(cube(4), 17, quadratic(4), criterion = "I", control = pick_control(...))
  }
  expect_identical(find(threads = 1, effort = 0.5)$data, find(threads = 2, effort = 0.5)$data)
  expect_lte(find(effort = 1)$value, find(effort = 0.2)$value)
  hurried <- find(time_limit = 0)
  expect_equal(hurried$stopped, "time_limit")
  expect_true(is.finite(hurried$value))
})

test_that("units and origins change no design", {
  value <- function(year, coded) {
    set.seed(1)
    design <- pick_design(design_region(year = year), 6, ~ poly(year, 3, raw = TRUE),
      criterion = "I", coded = coded
    )
    c(design$value, design$efficiency)
  }
  expect_equal(value(c(2000, 2020), FALSE), value(c(-1e-9, 1e-9), TRUE), tolerance = 1e-3)
})

test_that("bad regions are refused by their cause", {
  parts <- c("a", "b", "c")
  simplex <- design_region(a = c(0, 1), b = c(0, 1), c = c(0, 1), mixture = parts)
  expect_refusals(
    design_region(c(1, 2)),
    design_region(a = 1),
    design_region(a = c(1, NA)),
    design_region(a = Sys.Date() + 0:1),
    design_region(a = c(0, 1), step = c(b = 1)),
    design_region(a = c(0, 1), step = 5),
    design_region(a = c(0, 1), where = ~ a + wrong < 1),
    design_region(a = c(0, 1), where = ~ a + 1),
    design_region(a = c(0, 1), b = c(0, 1), where = ~ a < 0.9 & a + b > 1.5 & b < 0.4),
    design_region(a = c(0.5, 1), b = c(0.3, 1), c = c(0.3, 1), mixture = parts),
    design_region(a = c(0, 0.2), b = c(0, 0.3), c = c(0, 0.3), mixture = parts),
    design_region(a = c(0, 1), b = c(0, 1), c = c(0, 1), mixture = parts, step = 0.3),
    pick_design(simplex, 6, ~ a + b + c),
    pick_design(design_region(a = c(0, 1), g = parts, where = ~ g != "c" | a > 2), 6),
    pick_design(cube(2, step = 2), 6, quadratic(2)),
    pick_design(cube(2), 4, quadratic(2)),
    pick_design(cube(2), 4, ~ log(x1)),
    pick_design(cube(2), 4, ~ rank(x1)),
    pick_design(cube(2), 4, keep = 1),
    pick_design(cube(2), 4, quotas = quota(~ x1 > 0, exactly = 2)),
    pick_design(cube(2), 4, replicates = 2),
    pick_design(cube(2), 4, center_points = 5),
    pick_design(cube(3), 12, quadratic(3), blocks = c(6, 6), hard_to_change = "x1")
  )
})

test_that("the ways out that the errors suggest work", {
  parts <- c("a", "b", "c")
  simplex <- design_region(a = c(0, 1), b = c(0, 1), c = c(0, 1), mixture = parts, step = 0.1)
  expect_equal(pick_design(simplex, 3, ~ 0 + a + b + c)$value, 1)
  expect_equal(sum(duplicated(pick_design(cube(2), 5, replicates = 2, control = quick)$data)), 2)
  expect_gt(min(pick_design(cube(1, where = ~ x1 > 0), 2, ~ log(x1))$data$x1), 0)
  expect_true(is.finite(pick_design(cube(2, step = 2), 6, quadratic(2), prior = 1)$value))
})

test_that("nonlinear models and draws match the search on every setting", {
  region <- design_region(dose = c(0, 200), step = 1)
  table <- data.frame(dose = 0:200)
  model <- ~ top * dose / (half + dose)
  for (guess in list(c(top = 1, half = 25), cbind(top = 1, half = c(5, 25, 80)))) {
    for (criterion in c("D", "I")) {
      find <- function(x, ...) {
        pick_design(x, 4, model, coefficients = guess, criterion = criterion, control = quick, ...)
      }
      set.seed(1)
      design <- find(region)
      middles <- if (criterion == "I") data.frame(dose = (1:2000 - 0.5) / 10)
      other <- find(table, replace = TRUE, target = middles)
      expect_equal(design$value, other$value, tolerance = 1e-3)
      expect_lte(design$bound, design$value)
    }
  }
  logistic <- pick_design(cube(1), 2, ~ slope * (x1 - half),
    family = binomial(), coefficients = c(slope = 3, half = 0)
  )
  expect_equal(abs(logistic$data$x1), c(0.5145, 0.5145), tolerance = 0.03)
  expect_identical(logistic$efficiency, NA_real_)
  expect_refusals(
    pick_design(region, 4, model, coefficients = guess, criterion = "G"),
    pick_design(region, 4, model, coefficients = guess, potential = ~ I(dose^2)),
    pick_design(table, 4, model, coefficients = guess, replicates = 1),
    pick_design(region, 4, cost = ~dose, budget = 100),
    pick_design(cube(2), 4, control = pick_control(prove = TRUE))
  )
})

test_that("a region of allowed values can be proved", {
  region <- design_region(a = 1:4, b = c("x", "y"))
  design <- pick_design(region, 5, control = pick_control(prove = TRUE))
  expect_equal(design[c("efficiency", "stopped")], list(efficiency = 1, stopped = "optimal"))
})

test_that("every default of design_region() can be spelt out", {
  expect_identical(cube(2, where = NULL, step = NULL, mixture = NULL, total = 1), cube(2))
})

test_that("a very fine step reaches low doses, and skipped settings leave no proof", {
  region <- design_region(dose = c(0, 100), step = 0.001)
  design <- pick_design(region, 2, ~ top * dose / (half + dose),
    coefficients = c(top = 1, half = 0.02), control = quick
  )
  # The optimum is at the highest dose, and at half * highest / (2 * half + highest).
  expect_equal(sort(design$data$dose), c(0.02, 100))
  expect_identical(design$efficiency, NA_real_)
})
