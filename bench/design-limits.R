# Budgets and quotas that cross. Sections: overhead, peer.
source("bench/common.R")

# The time of each limit over that of the plain call, on 100,000 rows.
if (wanted("overhead")) {
  for (d in c(6, 20)) {
    set.seed(d)
    n <- 1e5
    x <- cbind(1, matrix(rnorm(n * (d - 1)), n))
    price <- runif(n, 1, 10)
    size <- rowSums(x^2)
    margins <- lapply(c(10, 6), function(m) quota(sample(m, n, TRUE), exactly = 60 / m))
    limits <- list(
      budget = list(cost = price, budget = 70),
      `budget, dear if extreme` = list(cost = size, budget = 60 * d),
      `budget and k` = list(k = 60, cost = price, budget = 150),
      `two margins` = list(k = 60, quotas = margins),
      `two margins and budget` = list(k = 60, quotas = margins, cost = price, budget = 150)
    )
    plain <- time_median(function() pick_design(x, 60))$seconds
    for (name in names(limits)) {
      run <- function() do.call(pick_design, c(list(x), limits[[name]]))
      timed <- time_median(run)
      report(
        paste0("d = ", d, ", ", name),
        seconds = timed$seconds, ratio = timed$seconds / plain, runs = timed$value$k,
        efficiency = timed$value$efficiency, MB = peak_memory(run)
      )
    }
  }
}

# Against OptimalDesign's od_RC(), which is given 20 times our time, and at least two seconds.
# `quality` is its criterion over ours, so above 1 our design is the better one.
if (wanted("peer")) {
  quadratic <- function(levels, factors) {
    points <- as.matrix(expand.grid(rep(list(seq(-1, 1, length.out = levels)), factors)))
    list(x = cbind(1, stats::poly(points, degree = 2, raw = TRUE)), points = points)
  }
  set.seed(1)
  square <- quadratic(11, 2)
  cube <- quadratic(5, 3)
  four <- quadratic(3, 4)
  normal <- matrix(rnorm(2000 * 8), ncol = 8)
  problems <- list(
    `11^2 quadratic` = list(square$x, 3 + rowSums(square$points), 50, TRUE),
    `5^3 quadratic` = list(cube$x, 7 + drop(cube$points %*% c(1, 2, 3)), 120, TRUE),
    `3^4 quadratic` = list(four$x, runif(81, 1, 5), 55, FALSE),
    `2,000 x 8, any price` = list(normal, rlnorm(2000, 1, 0.5), 25, FALSE),
    `2,000 x 8, dear if extreme` = list(normal, 1 + rowSums(normal^2), 170, FALSE)
  )
  for (name in names(problems)) {
    for (criterion in c("D", "A")) {
      p <- stats::setNames(problems[[name]], c("x", "cost", "budget", "replace"))
      ours <- time_median(function() do.call(pick_design, c(p, criterion = criterion)), 3)
      theirs <- time_median(function() {
        utils::capture.output(found <- suppressMessages(OptimalDesign::od_RC(
          p$x, p$budget, matrix(p$cost, 1),
          bin = !p$replace, crit = criterion, t.max = max(20 * ours$seconds, 2), echo = FALSE,
          track = FALSE
        )))
        found$w.best
      }, 1)
      inverse <- solve(crossprod(p$x * sqrt(theirs$value)))
      value <- if (criterion == "D") det(inverse)^(1 / ncol(p$x)) else sum(diag(inverse))
      report(
        paste0(name, ", ", criterion),
        seconds = ours$seconds, speedup = theirs$seconds / ours$seconds,
        quality = value / ours$value$value, digits = 5
      )
    }
  }
}
