test_that("whole groups match enumeration, for each kind of kernel", {
  for (seed in 1:24) {
    withr::local_seed(seed)
    group <- sample(rep(1:8, sample(2:3, 8, TRUE)))
    kind <- seed %% 4 + 1
    x <- matrix(rnorm(length(group) * c(12, 3, 3, 3)[[kind]]), length(group))
    half <- (1:8 > 4)[group]
    picked <- pick_diverse(
      x, 3,
      group = group, kernel = list(NULL, NULL, "rbf", "linear")[[kind]],
      quotas = if (seed > 12) quota(half, at_most = 2), keep = if (seed %% 3 == 0) 1
    )
    value <- function(groups) {
      own <- x[group %in% groups, ]
      if (picked$kernel == "linear") {
        return(log_volume(own))
      }
      log_det(rbf_matrix(own, picked$bandwidth) + diag(picked$ridge, nrow(own)))
    }
    allowed <- Filter(function(groups) {
      (seed <= 12 || sum(groups > 4) %in% 1:2) && (seed %% 3 != 0 || group[[1]] %in% groups)
    }, utils::combn(8, 3, simplify = FALSE))
    expect_setequal(picked$rows, which(group %in% picked$picked_groups))
    expect_equal(picked$value, value(picked$picked_groups))
    expect_equal(picked$value, max(vapply(allowed, value, 0)))
  }
})

test_that("a column of groups is not a feature, and the result names the groups", {
  chicks <- as.data.frame(ChickWeight)
  picked <- pick_diverse(chicks, 4, group = ~Chick, quotas = quota(~Diet, exactly = 1))
  expect_identical(picked$columns, 6L)
  expect_setequal(as.integer(chicks$Diet[picked$rows]), 1:4)
  expect_output(print(picked), paste("Groups +", picked$picked_groups[[1]]))
  repeated <- c(1, 1, 2, 2, 3, 3)
  expect_refusals(
    pick_diverse(chicks, 51, group = ~Chick),
    pick_diverse(repeated, 2, kernel = "rbf", group = repeated)
  )
  expect_length(pick_diverse(repeated, 2, kernel = "rbf", group = repeated, ridge = 0.01)$rows, 4)
})
