# Proofs of optimality on random instances made to the recipe of Hendrych, Besancon and Pokutta
# (arXiv:2312.11200), against the optima and times that PNOD.jl publishes for them.
#   Rscript bench/design-proofs.R INSTANCES.csv OPTIMA.csv
# INSTANCES has the columns instance, uses, x1, x2, ... and OPTIMA has instance, criterion, k, value
# and seconds. A row that may be used several times is given as that many copies.
source("bench/common.R")

files <- commandArgs(trailingOnly = TRUE)
instances <- utils::read.csv(files[[1]])
optima <- utils::read.csv(files[[2]])
results <- do.call(rbind, lapply(seq_len(nrow(optima)), function(i) {
  rows <- instances[instances$instance == optima$instance[[i]], ]
  x <- as.matrix(rows[rep(seq_len(nrow(rows)), rows$uses), -(1:2)])
  x <- x[, !is.na(x[1, ])]
  proof <- time_median(times = 1, function() {
    control <- pick_control(prove = TRUE)
    pick_design(x, optima$k[[i]], criterion = optima$criterion[[i]], control = control)
  })
  data.frame(
    seconds = proof$seconds, proved = proof$value$stopped == "optimal",
    error = abs(proof$value$value / optima$value[[i]] - 1)
  )
}))
report(
  paste(nrow(optima), "published optima"),
  proved = sum(results$proved), largest_error = max(results$error), seconds = sum(results$seconds),
  slowest = max(results$seconds), published_seconds = sum(optima$seconds)
)
