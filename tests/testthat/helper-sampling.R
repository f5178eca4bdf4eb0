# Every subset of 1..n with its probability, from a function that gives a subset's weight.
enumerate_law <- function(n, weight, k = NULL, keep = NULL, drop = NULL) {
  sets <- unlist(lapply(k %||% 0:n, function(size) combn(n, size, simplify = FALSE)), FALSE)
  sets <- Filter(function(set) all(keep %in% set) && !any(drop %in% set), sets)
  weights <- pmax(vapply(sets, weight, 0), 0)
  list(n = n, sets = sets, prob = weights / sum(weights))
}

minor_weight <- function(kernel) function(set) det(kernel[set, set, drop = FALSE])

marginal_weight <- function(kernel) {
  function(set) abs(det(kernel - diag(!seq_len(nrow(kernel)) %in% set, nrow(kernel))))
}

regularized_weight <- function(x, prior, p) {
  function(set) {
    det(crossprod(x[set, , drop = FALSE]) + prior) * prod(ifelse(seq_along(p) %in% set, p, 1 - p))
  }
}

rbf_kernel <- function(x, bandwidth) unname(exp(-as.matrix(dist(x))^2 / (2 * bandwidth^2)))

law_inclusion <- function(law) {
  drop(vapply(law$sets, tabulate, numeric(law$n), law$n) %*% law$prob)
}

# A chi-square test of the draws' subset frequencies. Rare subsets share one cell.
expect_frequencies <- function(draws, law) {
  key <- function(sets) vapply(sets, function(set) sum(2^set), 0)
  observed <- tabulate(match(key(draws), key(law$sets)), length(law$sets))
  testthat::expect_equal(sum(observed[law$prob > 1e-12]), length(draws))
  expected <- law$prob * length(draws)
  cell <- ifelse(expected < 5, which.max(expected >= 5), seq_along(expected))
  observed <- rowsum(observed, cell)
  expected <- rowsum(expected, cell)
  statistic <- sum((observed - expected)^2 / expected)
  testthat::expect_gt(pchisq(statistic, max(length(expected) - 1, 1), lower.tail = FALSE), 1e-4)
}

# Draws, inclusion probabilities and set probabilities, all against enumeration.
expect_law <- function(process, weight, k = NULL, keep = NULL, drop = NULL, draws = 5000) {
  law <- enumerate_law(process$n, weight, k, keep, drop)
  expect_frequencies(simulate(process, draws, k = k, keep = keep, drop = drop), law)
  testthat::expect_equal(dpp_inclusion(process, k, keep, drop), law_inclusion(law))
  testthat::expect_equal(exp(dpp_log_prob(process, law$sets, k, keep, drop)), law$prob)
}

expect_every_condition <- function(process, weight, k = 3) {
  expect_law(process, weight)
  expect_law(process, weight, k)
  expect_law(process, weight, keep = 2, drop = 5)
  expect_law(process, weight, k, keep = 6, drop = 3)
}

# Draws by one named route. For pools, the memory limit refuses the eigendecomposition that would
# otherwise stand in if they declined.
draw_by <- function(route, process, given, count, shape = NULL) {
  process["decomposition"] <- list(NULL)
  given$route <- c(match(route, c("dense", "intermediate", "spectral")), shape)
  if (route == "intermediate") withr::local_options(detpick.max_bytes = 8 * (process$n - 2.5)^2)
  draw_rows(process, count, given, pick_control())
}
