# Criteria E, G and T, generalized linear models, blocks and split plots, against their peers.
# Sections: criteria, glm, blocks, split.
source("bench/design-peers.R")

if (wanted("criteria")) {
  for (criterion in c("E", "G", "T")) {
    race(paste("Q(3,4), k = 24,", criterion), quadratic_task(3, 4, 24, criterion), skpr = by_skpr)
    race(paste("Q(5,4), k = 30,", criterion), quadratic_task(5, 4, 30, criterion), skpr = by_skpr)
  }
}

# Neither AlgDesign nor skpr searches under a family, so the peer gets the weighted rows.
if (wanted("glm")) {
  grid <- quadratic_task(11, 4, 1)$x
  logistic <- design_task(
    grid, ~ .^2, 30,
    replace = TRUE, family = stats::binomial(), coefficients = c(0.5, 2, -1, 1, 1.5, rep(0.5, 6))
  )
  race("Logistic on 11^4, k = 30", logistic, od_KL = by_kl)
}

if (wanted("blocks")) {
  in_blocks <- function(levels, factors, sizes, ratio) {
    quadratic_task(levels, factors, sum(sizes), blocks = sizes, variance_ratio = ratio)
  }
  race("Q(3,4), 4 fixed blocks of 8", in_blocks(3, 4, rep(8, 4), Inf), optBlock = by_optblock)
  race("Q(3,7), 6 fixed blocks of 10", in_blocks(3, 7, rep(10, 6), Inf), optBlock = by_optblock)
  race("Q(5,5), 8 fixed blocks of 6", in_blocks(5, 5, rep(6, 8), Inf), optBlock = by_optblock)
  for (plan in list(c(40, 60, 4), c(100, 30, 10))) {
    treatments <- design_task(
      data.frame(treatment = gl(plan[[1]], 1)), ~treatment, plan[[2]] * plan[[3]],
      replace = "blocks", blocks = rep(plan[[3]], plan[[2]]), variance_ratio = Inf
    )
    label <- do.call(sprintf, as.list(c("%s treatments, %s blocks of %s", plan)))
    race(label, treatments, optBlock = by_optblock)
  }
  race("Q(3,4), 4 random blocks of 8", in_blocks(3, 4, rep(8, 4), 1), skpr = by_skpr)
  race("Q(3,6), 6 random blocks of 8", in_blocks(3, 6, rep(8, 6), 1), skpr = by_skpr)
}

if (wanted("split")) {
  in_plots <- function(factors, hard, sizes, criterion = "D") {
    quadratic_task(
      3, factors, sum(sizes), criterion,
      blocks = sizes, variance_ratio = 1, hard_to_change = letters[seq_len(hard)]
    )
  }
  race("Q(3,4), 1 hard, 6 plots of 4", in_plots(4, 1, rep(4, 6)), skpr = by_skpr)
  race("Q(3,5), 2 hard, 10 plots of 4", in_plots(5, 2, rep(4, 10)), skpr = by_skpr)
  race("Q(3,6), 2 hard, 12 plots of 5", in_plots(6, 2, rep(5, 12)), skpr = by_skpr)
}
