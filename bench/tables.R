# What a data frame and a formula cost, against the same call on the model matrix, and against
# building that matrix with base R.
source("bench/common.R")
set.seed(1)
normal <- function(n, d) as.data.frame(matrix(rnorm(n * d), n))
mixed <- cbind(normal(2e5, 8), site = sample(letters[1:6], 2e5, TRUE))
grid <- expand.grid(a = -1:1, b = -1:1, c = -1:1)

cases <- list(
  "200,000 by 24, k = 50" = list(normal(2e5, 24), 50, ~.),
  "200,000 by 24, k = 200" = list(normal(2e5, 24), 200, ~.),
  "200,000 by 8, and text" = list(mixed, 30, ~.),
  "The same, with interactions" = list(mixed, 60, ~ (V1 + V2 + V3 + site)^2),
  "The same, poly() and scale()" = list(mixed, 20, ~ poly(V1, 3) + scale(V2) + V3 * V4),
  "3^3 grid, quadratic" = list(grid, 14, ~ .^2 + I(a^2) + I(b^2) + I(c^2)),
  "trees" = list(trees, 6, ~.)
)
for (name in names(cases)) {
  case <- cases[[name]]
  base <- time_median(function() model.matrix(case[[3]], case[[1]]), 9)
  rows <- unname(base$value)
  plain <- time_median(function() pick_design(rows, case[[2]]), 9)$seconds
  framed <- time_median(function() do.call(pick_design, case), 9)$seconds
  report(
    name,
    frame = 1000 * framed, matrix = 1000 * plain, ratio = framed / plain,
    model.matrix = 1000 * base$seconds, MB = peak_memory(function() do.call(pick_design, case)),
    digits = 3
  )
}
