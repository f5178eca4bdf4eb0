# One design or set of weights of each kind that the diagnostics must handle.
assorted_designs <- function() {
  withr::local_seed(1)
  quick <- pick_control(effort = 0.05)
  pick <- function(...) pick_design(..., control = quick)
  grid <- expand.grid(temp = seq(20, 40, 5), time = 1:5, kind = c("a", "b", "c"))
  square <- unique(grid[1:2])
  surface <- ~ temp * time + I(temp^2) + I(time^2)
  line <- data.frame(x = seq(-1, 1, 0.05))
  odd <- expand.grid(1:3, c("{x}", "\u00e9'"), c(TRUE, FALSE), as.Date("2024-01-01") + 0:3)
  names(odd) <- c("a {b}", "c`d", "\"d\u00e9j\u00e0\"", "%s day")
  # R itself warns of accents that the locale lacks.
  names(odd) <- enc2native(names(odd))
  blends <- expand.grid(a = 0:4, b = 0:4)
  blends$c <- 4 - blends$a - blends$b
  blends <- blends[blends$c >= 0, ] / 4
  list(
    repeats = pick(square, 16, surface, replace = TRUE),
    existing = pick(square, 5, surface, existing = data.frame(temp = c(22, 33), time = 2.5)),
    fixed = pick(square, 12, surface, blocks = rep(4, 3)),
    split = pick(grid, 18, ~ temp * time + kind, blocks = rep(3, 6), hard_to_change = "temp"),
    one = pick(line, 9, ~ poly(x, 3), replace = TRUE),
    one_blocked = pick(data.frame(g = letters[1:7]), 21, blocks = rep(3, 7)),
    factors = pick(expand.grid(u = c("low", "high"), v = letters[1:3], w = LETTERS[1:3]), 9),
    prior = pick(grid, 2, prior = 0.1, coded = TRUE, criterion = "A"),
    singular = pick(line, 4, ~ x + I(x^2), criterion = "C", target = c(0, 1, 0), replace = TRUE),
    family = pick(5 * line, 8, family = binomial(), coefficients = c(0, 1), replace = TRUE),
    matrix = pick(cbind(1, matrix(rnorm(600), 100)), 12),
    years = pick(data.frame(year = 2000:2030), 8, ~ year + I(year^2) + I(year^3) + I(year^4)),
    odd = pick(odd, 8),
    mixture = pick(blends, 12, ~ 0 + (a + b + c)^2, blocks = c(6, 6)),
    weights = design_weights(square, model = surface),
    line_weights = design_weights(line, 10, ~ x + I(x^2), replace = TRUE),
    singular_weights = design_weights(line, 1, ~ x + I(x^2), criterion = "C", target = c(0, 1, 0))
  )
}

f_power <- function(noncentrality, df, error_df, alpha = 0.05) {
  1 - pf(qf(1 - alpha, df, error_df), df, error_df, ncp = noncentrality)
}

# Rates from `count` simulations agree with exact ones to within four standard errors.
expect_rates <- function(simulated, exact, count) {
  testthat::expect_lt(max(abs(simulated - exact) / sqrt(exact * (1 - exact) / count)), 4)
}

# Six whole plots that hold a, twelve subplots that hold b, and c within those.
split_split_plot <- function() {
  runs <- expand.grid(c = c(1, 3), b = c("x", "y"), a = c(10, 20), copy = 1:3)[1:3]
  transform(runs, .block = gl(6, 4), .subblock = gl(12, 2))
}
