# Factors with many levels take a route of their own, in unwhitened sparse rows.
set.seed(51)
sites <- data.frame(site = gl(110, 12), dose = runif(1320, 5, 6), arm = gl(3, 1, 1320))
x <- model.matrix(~., sites)

test_that("a sparse design has the value that the definitions give, and no exchange improves it", {
  for (criterion in c("D", "A", "V")) {
    design <- pick_design(sites, 250, criterion = criterion, keep = 1:4, prior = 0.01)
    information <- diag(0.01, ncol(x)) + crossprod(x[design$rows, ])
    expect_equal(design$value, criterion_value(information, criterion, x))
    expect_false(anyDuplicated(design$rows) > 0)
    # A rotation fills the rows in, and changes none of these criteria.
    turn <- qr.Q(qr(matrix(rnorm(ncol(x)^2), ncol(x))))
    dense <- pick_design(
      x %*% turn, 250,
      criterion = criterion, keep = 1:4, prior = 0.01, control = pick_control(effort = 0)
    )
    expect_lte(design$value, dense$value * 1.002)
    expect_lte(design$bound, dense$value)
  }
  design <- pick_design(sites, 250)
  inverse <- solve(crossprod(x[design$rows, ]))
  leverage <- rowSums((x %*% inverse) * x)
  ratios <- outer(1 - leverage[design$rows], 1 + leverage[-design$rows]) +
    tcrossprod(x[design$rows, ] %*% inverse, x[-design$rows, ])^2
  expect_lt(max(ratios), 1 + 1e-5)
})

test_that("sparse designs can be saturated, greedy or under quotas", {
  saturated <- pick_design(sites, ncol(x))
  expect_equal(saturated$value, criterion_value(crossprod(x[saturated$rows, ]), "D"))
  greedy <- pick_design(sites, 200, criterion = "A", method = "greedy")
  expect_equal(greedy$value, criterion_value(crossprod(x[greedy$rows, ]), "A"))
  balanced <- pick_design(sites, 220, quotas = quota(~site, exactly = 2))
  expect_identical(tabulate(sites$site[balanced$rows]), rep(2L, 110))
  expect_error(pick_design(sites, 220, quotas = quota(~site, at_most = c(`7` = 0))), "quotas")
})
