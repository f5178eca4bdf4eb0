farms <- data.frame(
  region = rep(c("north", "south"), each = 6), site = rep(c("a", "b", "c", "d"), each = 3),
  plot = rep(1:3, 4), yield = sin(1:12), rain = cos(1:12 * 2)
)
verbs <- list(pick_diverse = pick_diverse, pick_design = pick_design, weights = design_weights)

test_that("quota() refuses counts that make no sense", {
  expect_refusal(quota(~site), "needs one of")
  expect_refusal(quota(exactly = 1), "`by` is missing")
  expect_refusal(quota(site, 1), "write a formula")
  expect_refusal(quota(y ~ site, 1), "one-sided formula")
  expect_refusal(quota(~site, at_most = 1:2), "named by group")
  expect_refusal(quota(~site, at_most = c(a = 1, b = -1)), "-1 for group b")
  expect_refusal(quota(~site, at_least = 0.3), "whole numbers")
  expect_refusal(quota(~site, exactly = c(a = NA_real_)), "NA for group a")
  expect_refusal(quota(~site, exactly = c(a = 1, a = 2)), "\"a\" more than once")
  both <- quota(~site, at_least = c(a = 1), at_most = 2)
  expect_output(print(both), "1 from a.*at most 2 per site")
})

test_that("every verb names the groups of quotas that cannot be met", {
  for (verb in verbs) {
    refused <- function(k, quotas, pattern, x = farms) {
      expect_refusal(verb(x, k, ~ yield + rain, quotas = quotas), pattern)
    }
    refused(4, quota(~site, exactly = 2), "`k` is 4, but it takes 8 to fill groups \"a\", \"b\"")
    refused(5, quota(~region, at_most = 2), "`k` is 5, but only 4.*\"north\", \"south\" of region")
    refused(6, quota(~site, at_least = c(b = 4)), "\"b\" of site .* only 3 usable rows")
    refused(4, quota(~site, at_most = c(a = 1, `{z}` = 1)), "\"\\{z\\}\", which is not a group")
    refused(4, quota(~site, at_least = c(c = 2), at_most = 1), "\"c\" of site")
    refused(4, quota(replace(farms$site, 7, NA), at_most = 2), "is NA in row 7")
    refused(4, quota(1:3, at_most = 2), "one entry for each of the 12 rows")
    refused(4, quota(~nowhere, at_most = 2), "nowhere")
    refused(4, quota("sight", at_most = 2), "\"sight\" are not a column")
    refused(4, "site", "must be a `quota\\(\\)`")
    refused(
      6, list(quota(~region, exactly = c(south = 3)), quota(~site, at_most = c(c = 1, d = 1))),
      "\"south\" of region must have at least 3, but only 2.*\"c\", \"d\" of site"
    )
    unused <- transform(farms, site = factor(site, letters[1:5]))
    refused(4, quota(~site, at_least = c(e = 1)), "\"e\" of site .* no usable rows", unused)
  }
})

test_that("keep counts toward quotas, and a conflict names the group", {
  for (verb in verbs[1:2]) {
    pick <- function(k, ...) verb(farms, k, ~ yield + rain, keep = 1:2, quotas = quota(~site, ...))
    expect_refusal(pick(4, at_most = 1), "\"a\" of site may have at most 1, but `keep` takes 2")
    expect_refusal(pick(4, at_least = 1), "takes 5 to fill groups \"b\", \"c\", \"d\".*`keep`")
    expect_identical(sort(farms$site[pick(5, at_least = 1)$rows]), c("a", "a", "b", "c", "d"))
  }
})

test_that("groups may be given in any usual form", {
  leaves <- function(by, x = farms, ...) {
    leaf <- resolve_quotas(quota(by, exactly = 1), x, 4, ...)$leaf
    match(leaf, unique(leaf))
  }
  sites <- rep(1:4, each = 3)
  forms <- list(
    ~site, "site", farms$site, factor(farms$site, letters), sites / 10, Sys.Date() + sites,
    ~ region:I(site %in% c("a", "c")), addNA(replace(farms$site, 1:3, NA)), matrix(sites),
    farms["site"]
  )
  for (by in forms) expect_identical(leaves(by), sites)
  expect_identical(leaves(~g, cbind(g = sites, 1)), sites)
  expect_identical(leaves(replace(sites, 1, NA), rows = 2:12), sites[-1])
  counted <- quota(~site, exactly = table(c("a", "a", "d")))
  expect_identical(resolve_quotas(list(counted, NULL), farms, 4)$lower, c(4L, 2L, 1L, 0L))
  large <- quota(1e5 * sites, exactly = c("100000" = 2, "2e+05" = 1))
  expect_identical(resolve_quotas(large, farms, 4)$lower, c(4L, 2L, 1L, 0L))
  expect_null(resolve_quotas(list(), farms, 4))
})
