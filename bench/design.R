# Exact designs and weights against AlgDesign, OptimalDesign and skpr.
# Sections: grids, random, others, small, weights.
source("bench/design-peers.R")

if (wanted("grids")) {
  for (case in list(c(3, 7, 54, "D"), c(3, 7, 54, "A"), c(11, 4, 40, "D"), c(11, 4, 40, "I"))) {
    size <- as.numeric(case[1:3])
    race(
      do.call(sprintf, as.list(c("Q(%s,%s), k = %s, %s", case))),
      quadratic_task(size[[1]], size[[2]], size[[3]], case[[4]]),
      optFederov = by_federov, od_KL = by_kl, skpr = by_skpr
    )
  }
}

if (wanted("random")) {
  gaussian_task <- function(n, d, k) design_task(data.frame(gaussian_rows(n, d)[, -1]), ~., k)
  race("G(1e4, 20), k = 100", gaussian_task(1e4, 20, 100), optFederov = by_federov, od_KL = by_kl)
  race("G(1e5, 50), k = 500", gaussian_task(1e5, 50, 500), od_KL = function(task) by_kl(task, 16))
}

if (wanted("others")) {
  diamonds <- as.data.frame(ggplot2::diamonds)
  model <- ~ log(carat) + cut + color + clarity + depth + table
  diamonds <- diamonds[all.vars(model)]
  race(
    "diamonds, k = 60, D", design_task(diamonds, model, 60),
    optFederov = by_federov, od_KL = by_kl
  )
  letter <- get(utils::data("LetterRecognition", package = "mlbench"))[-1]
  race(
    "LetterRecognition, k = 40, A", design_task(letter, ~., 40, "A"),
    optFederov = by_federov, od_KL = by_kl
  )
  mixture <- AlgDesign::gen.mixture(13, 5)
  race(
    "Mixture of 5, k = 25, I", design_task(mixture, ~ .^2 - 1, 25, "I"),
    optFederov = by_federov, od_KL = by_kl
  )
  factors <- expand.grid(lapply(c(a = 6, b = 5, c = 4, d = 4, e = 3, f = 3), gl, k = 1))
  race(
    "6x5x4x4x3x3 factors, k = 30, D", design_task(factors, ~., 30, replace = TRUE),
    optFederov = by_federov, skpr = by_skpr
  )
  screening <- expand.grid(rep(list(c(-1, 1)), 11))
  race(
    "2^11, interactions, k = 80, D", design_task(screening, ~ .^2, 80, replace = TRUE),
    optFederov = by_federov
  )
}

if (wanted("small")) {
  for (size in list(c(3, 2, 9), c(5, 3, 15), c(3, 5, 26))) {
    race(
      do.call(sprintf, as.list(c("Q(%s,%s), k = %s, D", size))),
      quadratic_task(size[[1]], size[[2]], size[[3]]),
      optFederov = by_federov, skpr = by_skpr
    )
  }
}

race_weights <- function(label, x, criterion = "D") {
  suppressWarnings(loadNamespace("OptimalDesign"))
  ours <- time_median(function() design_weights(x, criterion = criterion))
  peer <- time_median(function() {
    OptimalDesign::od_REX(x, crit = criterion, t.max = 20, echo = FALSE, track = FALSE)
  })
  report(
    label,
    seconds = ours$seconds, efficiency = format(ours$value$efficiency, digits = 8),
    od_REX = peer$seconds, efficiency = format(peer$value$eff.best, digits = 8),
    ratio = peer$seconds / ours$seconds
  )
}

if (wanted("weights")) {
  race_weights("Weights, G(1e5, 20), D", gaussian_rows(1e5, 20))
  race_weights("Weights, G(1e5, 20), A", gaussian_rows(1e5, 20), "A")
  race_weights("Weights, degree 9, 10,001 points", outer(seq(-1, 1, length.out = 10001), 0:9, "^"))
  task <- quadratic_task(41, 3, 1)
  race_weights("Weights, Q(41,3), I", stats::model.matrix(task$model, task$x), "I")
}
