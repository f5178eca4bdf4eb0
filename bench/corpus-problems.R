# The problems that corpus.R runs. Each entry makes its data and returns a function that solves the
# problem and gives a loss: lower is better, and 0.01 is about one percent. Arguments whose defaults
# differ between versions are spelt out.

cube <- function(levels, factors) {
  axes <- rep(list(seq(-1, 1, length.out = levels)), factors)
  stats::setNames(expand.grid(axes), letters[seq_len(factors)])
}
quadratic <- function(factors) {
  names <- letters[seq_len(factors)]
  stats::reformulate(c(sprintf("(%s)^2", paste(names, collapse = "+")), sprintf("I(%s^2)", names)))
}
normal <- function(n, d) matrix(stats::rnorm(n * d), n)
heavy <- function(n, d) normal(n, d) * exp(stats::rnorm(n))
factorial_of <- function(...) expand.grid(lapply(c(...), gl, k = 1))

# The arguments are promises, so the data is made when the problem is set up, and only once.
problem_of <- function(verb, loss) {
  function(...) {
    function() {
      arguments <- list(...)
      function() loss(do.call(verb, arguments, quote = TRUE))
    }
  }
}
design <- problem_of(pick_design, function(found) log(found$value))
weights <- problem_of(design_weights, function(found) log(found$value))
diverse <- problem_of(pick_diverse, function(found) -found$value / length(found$rows))
surface <- function(levels, factors, k, ...) {
  design(cube(levels, factors), k, quadratic(factors), replace = TRUE, ...)
}
blocked <- function(levels, factors, sizes, ...) {
  surface(levels, factors, sum(sizes), blocks = sizes, ...)
}
groups <- function(n, count, ...) quota(rep_len(seq_len(count), n), ...)
margins <- function(n, k, counts) {
  lapply(counts, function(count) quota(sample(count, n, TRUE), exactly = k / count))
}
by_length <- function(x, k, slices, ...) {
  list(x, k, quotas = quota(cut(rank(rowSums(x^2)), slices), exactly = k / slices), ...)
}
sliced <- function(verb, ...) function() do.call(verb, by_length(...))()

# A sampler has no loss, and is only timed.
draws <- function(process, k, times) {
  function() {
    force(process)
    function() 0 * length(replicate(times, dpp_sample(process, k)))
  }
}

# The loss is the Brier score of the inclusion probabilities, per true effect.
regression <- function(n, p, correlation, effects) {
  function() {
    x <- normal(n, p)
    for (j in 2:p) x[, j] <- correlation * x[, j - 1] + sqrt(1 - correlation^2) * x[, j]
    truth <- seq_len(p) %in% round(seq(2, p - 1, length.out = effects))
    y <- drop(x %*% (0.4 * truth)) + stats::rnorm(n)
    function() sum((pick_variables(x, y)$pip - truth)^2) / effects
  }
}

pieces <- function(n, d, count) {
  shards(unname(split(data.frame(normal(n, d)), rep_len(seq_len(count), n))))
}

list(
  "design 3^2 k9 D" = surface(3, 2, 9),
  "design 3^5 k26 D" = surface(3, 5, 26),
  "design 3^7 k54 D" = surface(3, 7, 54),
  "design 3^7 k54 A" = surface(3, 7, 54, criterion = "A"),
  "design 11^4 k40 D" = surface(11, 4, 40),
  "design 11^4 k20 I" = surface(11, 4, 20, criterion = "I"),
  "design 21^3 k14 A" = surface(21, 3, 14, criterion = "A"),
  "design 3^4 k24 E" = surface(3, 4, 24, criterion = "E"),
  "design 5^4 k30 G" = surface(5, 4, 30, criterion = "G"),
  "design 7^4 k20 G" = surface(7, 4, 20, criterion = "G"),
  "design 5^4 k30 T" = surface(5, 4, 30, criterion = "T"),
  "design 2^10 k64 D" = design(cube(2, 10), 64, ~ .^2, replace = TRUE),
  "design 2^13 k15 D" = design(cube(2, 13), 15),
  "design factors k30 D" = design(factorial_of(a = 6, b = 5, c = 4, d = 4, e = 3, f = 3), 30),
  "design many levels" = design(factorial_of(a = 60, b = 10, c = 3), 190),
  "design normal 1e4 D" = design(normal(1e4, 20), 100),
  "design normal 1e5 A" = design(normal(1e5, 20), 200, criterion = "A"),
  "design normal saturated" = design(normal(3000, 25), 25),
  "design normal E" = design(normal(2000, 8), 20, criterion = "E"),
  "design heavy V" = design(heavy(2e4, 12), 30, criterion = "V"),
  "design heavy G" = design(heavy(3000, 6), 15, criterion = "G"),
  "design prior few runs" = design(normal(5000, 30), 10, criterion = "A", prior = 1),
  "design keep existing" = design(normal(3000, 10), 30, keep = 1:8, existing = normal(5, 10)),
  "design singular C" = design(
    cube(201, 1), 8, ~ a + I(a^2) + I(a^3),
    criterion = "C", target = c(a = 1), replace = TRUE
  ),
  "design logistic" = design(
    cube(11, 4), 30, ~ .^2,
    replace = TRUE, family = stats::binomial(), coefficients = c(0.5, 2, -1, 1, 1.5, rep(0.5, 6))
  ),
  "design quakes" = design(datasets::quakes, 25, ~ .^2, criterion = "I"),
  "design copies" = design(cube(3, 4)[sample(81, 3e4, TRUE), ], 30, quadratic(4)),
  "design greedy D" = design(normal(1e5, 20), 100, method = "greedy"),
  "design greedy A" = design(normal(2e4, 15), 60, criterion = "A", method = "greedy"),
  "design quota exact" = design(normal(2e4, 15), 60, quotas = groups(2e4, 20, exactly = 3)),
  "design quota nested" = design(
    heavy(1e4, 10), 40,
    criterion = "A", quotas = list(groups(1e4, 4, at_least = 8), groups(1e4, 24, at_most = 2))
  ),
  "design quota saturated" = design(heavy(600, 12), 12, quotas = groups(600, 12, exactly = 1)),
  "design quota saturated slices" = sliced(design, heavy(400, 10), 10, 10),
  "design quota slices A" = sliced(design, heavy(2000, 8), 12, 6, criterion = "A"),
  "design greedy tall" = design(heavy(2e5, 10), 300, method = "greedy"),
  "limits budget" = design(normal(3000, 8), cost = stats::rlnorm(3000, 1, 0.5), budget = 25),
  "limits budget A" = design(
    cube(5, 3),
    model = quadratic(3), criterion = "A", replace = TRUE, cost = ~ 7 + a + 2 * b + 3 * c,
    budget = 100
  ),
  "limits budget k" = design(heavy(2000, 10), 14, cost = stats::runif(2000, 1, 9), budget = 45),
  "limits margins" = design(heavy(1500, 10), 12, quotas = margins(1500, 12, c(6, 4))),
  "limits three margins A" = design(
    normal(3000, 12), 24,
    criterion = "A", quotas = margins(3000, 24, c(8, 6, 4))
  ),
  "limits margins budget" = design(
    normal(2000, 8), 12,
    quotas = margins(2000, 12, c(6, 4)), cost = stats::runif(2000, 1, 9), budget = 36
  ),
  "limits groups" = design(heavy(3000, 12), 5, group = rep(1:600, 5)),
  "limits draws" = design(
    normal(2000, 4), 8,
    family = stats::binomial(), coefficients = normal(20, 4)
  ),
  "blocks small" = design(heavy(14, 4), 12, blocks = c(2, 3, 7), replace = TRUE),
  "blocks fixed 3^4" = blocked(3, 4, rep(8, 4)),
  "blocks fixed 5^5" = blocked(5, 5, rep(6, 8)),
  "blocks random 3^6 I" = blocked(3, 6, rep(8, 6), variance_ratio = 1, criterion = "I"),
  "blocks random 3^3 E" = blocked(3, 3, c(4, 5, 7), variance_ratio = 2, criterion = "E"),
  "blocks random 3^3 T" = blocked(3, 3, c(4, 5, 7), variance_ratio = 2, criterion = "T"),
  "blocks incomplete" = design(factorial_of(a = 30), 160, blocks = rep(4, 40)),
  "blocks split 3^5 D" = blocked(3, 5, rep(4, 10), hard_to_change = c("a", "b")),
  "blocks split 3^6 I" = blocked(3, 6, rep(4, 12), hard_to_change = letters[1:3], criterion = "I"),
  "weights normal D" = weights(normal(1e5, 20)),
  "weights normal capped A" = weights(normal(3e4, 15), 200, criterion = "A"),
  "weights polynomial" = weights(outer(seq(-1, 1, length.out = 10001), 0:9, "^")),
  "weights 21^3 I" = weights(cube(21, 3), model = quadratic(3), criterion = "I"),
  "weights 5^3 E" = weights(cube(5, 3), model = quadratic(3), criterion = "E"),
  "weights normal G" = weights(normal(2000, 6), 30, criterion = "G"),
  "weights quota slices" = sliced(weights, normal(2e4, 10), 100, 10),
  "diverse linear" = diverse(normal(2e4, 60), 40, kernel = "linear"),
  "diverse greedy" = diverse(normal(3e4, 100), 100, kernel = "linear", method = "greedy"),
  "diverse rbf" = diverse(normal(5000, 8), 100, kernel = "rbf", bandwidth = 2),
  "diverse quotas" = diverse(
    heavy(5000, 30), 20,
    kernel = "linear", quotas = groups(5000, 10, exactly = 2)
  ),
  "diverse above rank" = diverse(normal(1e4, 10), 50, kernel = "linear"),
  "sampling linear" = draws(dpp(normal(2e4, 40)), 20, 50),
  "sampling rbf" = draws(dpp(normal(600, 4), kernel = "rbf", bandwidth = 1), 25, 20),
  "sampling design" = design(normal(5000, 10), 30, method = "dpp", prior = 0.1),
  "variables narrow" = regression(200, 15, 0.5, 4),
  "variables wide" = regression(300, 2000, 0.5, 5),
  "variables correlated" = regression(400, 500, 0.95, 4),
  "shards design" = design(pieces(4e4, 8, 4), 30),
  "shards design E" = design(pieces(8000, 4, 4), 15, criterion = "E"),
  "shards diverse" = diverse(pieces(4e4, 20, 4), 12, kernel = "linear")
)
