# Runs both sides of the experiments vignette's translations from AlgDesign and skpr, and stops
# unless they give the same numbers.
source("bench/common.R")

same <- function(label, ours, theirs, tolerance = 1e-6) {
  cat(format(label, width = 30), "largest gap", signif(max(abs(ours - theirs)), 2), "\n")
  stopifnot(length(ours) == length(theirs), abs(ours - theirs) <= tolerance)
}
quietly <- function(code) suppressMessages(suppressWarnings(code))
effect_power <- function(table, terms) {
  table <- table[startsWith(table$type, "effect"), ]
  table$power[match(terms, table$parameter)]
}

set.seed(1)
x <- expand.grid(a = -1:1, b = -1:1, c = -1:1)
f <- ~ (a + b + c)^2 + I(a^2)
theirs <- AlgDesign::optFederov(f, x, nTrials = 12, evaluateI = TRUE)
ours <- score_design(theirs$design, x, f, criterion = c("D", "A", "I"))$value
same("AlgDesign D, A, I", c(1 / (12 * ours[[1]]), 12 * ours[2:3] / c(8, 1)), unlist(theirs[1:3]))
same(
  "eval.design() determinant", design_summary(theirs$design, f)$d_efficiency / 100,
  AlgDesign::eval.design(f, theirs$design)$determinant
)

x <- expand.grid(a = c(10, 20, 30), b = 1:3, g = c("u", "v", "w"), h = c("p", "q"))
region <- design_region(a = c(10, 30), b = c(1, 3), g = c("u", "v", "w"), h = c("p", "q"))
f <- ~ a * b + g + h + I(a^2)
for (letter in c("D", "A", "E", "T", "I")) {
  d <- quietly(skpr::gen_design(x, f, 14, optimality = letter, progress = FALSE))
  runs <- data.frame(as.list(d))
  theirs <- skpr::get_optimality(d)
  ours <- design_summary(runs, f)
  scores <- score_design(runs, x, f, criterion = c("E", "T"), coded = TRUE)$value
  same(
    paste("D, A, E, T of skpr's", letter),
    c(ours$d_efficiency, 100 / (14 * mean(ours$coded$std_error^2)), c(1, 8) / scores),
    unlist(theirs[c("D", "A", "E", "T")])
  )
}
same("I", score_design(runs, region, f, criterion = "I")$value, theirs$I)

terms <- c("a", "b", "h", "a:b")
ours <- function(terms, ...) with(design_power(runs, f, ...), power[match(terms, term)])
theirs <- quietly(skpr::eval_design(runs, f))
same("effectsize", ours(terms, effect = 2), effect_power(theirs, terms))
same("effectsize, square", ours("I(a^2)", effect = 1), effect_power(theirs, "I(a^2)"))
helmert <- function(n) scale(contr.helmert(n), FALSE, sqrt(colMeans(contr.helmert(n)^2)))
b <- c(0, 1, -0.5, 0.8, -0.3, 0.6, 1.5, 0.7)
terms <- c(terms, "g", "I(a^2)")
theirs <- quietly(skpr::eval_design(runs, f, anticoef = b, contrasts = helmert))
same("anticoef", ours(terms, coefficients = b), effect_power(theirs, terms))

runs <- expand.grid(a = c(-1, 1), b = c(-1, 1), c = c(-1, 1))[rep(1:8, 5), ]
l <- qlogis(c(0.3, 0.8))
theirs <- quietly(skpr::eval_design_mc(
  runs, ~ a + b + c,
  glmfamily = "binomial", effectsize = c(0.3, 0.8), nsim = 2000, progress = FALSE,
  advancedoptions = list(anovatest = "LR")
))
truth <- c(mean(l), rep(diff(l) / 2, 3))
ours <- design_power(runs, family = binomial(), coefficients = truth, simulations = 20000)
# Four Monte Carlo standard errors.
same("binomial effectsize", ours$power, effect_power(theirs, ours$term), tolerance = 0.04)
