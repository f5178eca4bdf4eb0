# Designs from ranges, on the cube. D is det(M)^(1/d) / k, where higher is better. I is the mean
# prediction variance, where lower is better.
#
# pyoptex 1.2.1 is the peer. Its times are from a machine on which the optFederov() call below took
# 0.75 s, and are scaled by that call's time here.
#
# Sections: pyoptex, published, tables, memory.

source("bench/common.R")

cube <- function(m) {
  do.call(design_region, setNames(rep(list(c(-1, 1)), m), paste0("x", seq_len(m))))
}
quadratic <- function(m) reformulate(c(".^2", sprintf("I(x%d^2)", seq_len(m))))
figure <- function(design) {
  if (design$criterion == "D") 1 / (design$k * design$value) else design$value
}

# The median time and figure over the seeds, and the worst figure.
measure <- function(m, k, model, ..., times = 5) {
  region <- cube(m)
  timed <- time_median(function() pick_design(region, k, model, ...), times, budget = 2)
  figures <- vapply(timed$values, figure, 0)
  worst <- if (timed$value$criterion == "D") min(figures) else max(figures)
  list(
    seconds = timed$seconds, value = median(figures), worst = worst,
    efficiency = timed$value$efficiency
  )
}

invisible(pick_design(cube(3), 12, quadratic(3), criterion = "I"))

if (wanted("pyoptex")) {
  grid <- AlgDesign::gen.factorial(3, 7)
  clock <- time_median(function() AlgDesign::optFederov(~ quad(.), grid, 54), 3)$seconds
  report("optFederov(), the clock", seconds = clock)
  against <- function(label, seconds, value, ...) {
    own <- measure(...)
    peer <- list(pyoptex = value, times_faster = seconds * clock / 0.75 / own$seconds)
    do.call(report, c(label, own, peer))
  }
  against("8 factors, 60 runs, D", 1.2, 0.5076, 8, 60, quadratic(8))
  against("8 factors, 60 runs, I", 2.4, 0.3434, 8, 60, quadratic(8), criterion = "I")
  against("12 factors, 110 runs, D", 5.8, 0.5179, 12, 110, quadratic(12))
  against("12 factors, 110 runs, I", 23, 0.3888, 12, 110, quadratic(12), criterion = "I")
  against("20 factors, 280 runs, D", 45, 0.5542, 20, 280, quadratic(20))
  against("30 main effects, 36 runs, D", 3.4, 0.9492, 30, 36, ~.)
  against("Split plot, I", 0.62, 0.8294, 6, 48, quadratic(6),
    criterion = "I", blocks = rep(4, 12), hard_to_change = c("x1", "x2", "x3")
  )
  against("Split-split plot, D", 0.2, 4.16e26^(1 / 22) / 32, 6, 32, ~ .^2,
    blocks = list(rep(4, 8), rep(2, 16)), hard_to_change = list(c("x1", "x2"), "x3")
  )
}

# Borkowski (2003), as D and as the sum of the coefficients' variances.
if (wanted("published")) {
  for (case in list(c(6, 0.423123), c(7, 0.450294), c(8, 0.456158))) {
    own <- measure(2, case[[1]], quadratic(2))
    do.call(report, c(sprintf("2 factors, %d runs, D", case[[1]]), own, published = case[[2]]))
  }
  for (case in list(c(10, 26.8743), c(14, 31.0559))) {
    own <- measure(3, case[[1]], quadratic(3), criterion = "A")
    published <- 1000 / prod(case)
    do.call(report, c(sprintf("3 factors, %d runs, A", case[[1]]), own, published = published))
  }
}

# What ranges gain over the three-level grid, with both designs judged over the whole cube.
if (wanted("tables")) {
  grid <- setNames(expand.grid(rep(list(-1:1), 8)), paste0("x", 1:8))
  table <- time_median(function() pick_design(grid, 60, quadratic(8), criterion = "I"), 3)
  on_cube <- score_design(as.data.frame(table$value), cube(8), quadratic(8), criterion = "I")
  own <- measure(8, 60, quadratic(8), criterion = "I")
  report("8 factors, 60 runs, I",
    grid_seconds = table$seconds, grid = on_cube$value, seconds = own$seconds, region = own$value
  )
}

if (wanted("memory")) {
  region <- cube(20)
  megabytes <- peak_memory(function() pick_design(region, 280, quadratic(20)))
  report("20 factors, 280 runs, D", megabytes = megabytes)
}
