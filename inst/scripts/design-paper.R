# The experiment of Derezinski, Liang and Mahoney (2020), for vignette("design-paper").

paper_methods <- c("exchange", "greedy", "dpp", "dpp_uniform", "uniform", "predictive_length")

# Maps each column to [-1, 1].
unit_range <- function(data) {
  apply(as.matrix(data), 2, function(column) 2 * (column - min(column)) / diff(range(column)) - 1)
}

# One row per size and method: the medians over `draws` A-optimal designs under the prior I / n.
# `typical` is the criterion at k / n of the whole data's information.
compare_methods <- function(x, sizes, draws) {
  prior <- diag(ncol(x)) / nrow(x)
  cases <- expand.grid(method = paper_methods, k = sizes, stringsAsFactors = FALSE)
  results <- Map(cases$method, cases$k, USE.NAMES = FALSE, f = function(method, k) {
    runs <- replicate(if (method %in% c("exchange", "greedy")) 3 else draws, {
      start <- Sys.time()
      design <- detpick::pick_design(x, k, criterion = "A", prior = prior, method = method)
      seconds <- as.numeric(Sys.time() - start, units = "secs")
      c(value = design$value, bound = design$bound, seconds = seconds)
    })
    typical <- sum(diag(solve(k / nrow(x) * crossprod(x) + prior)))
    c(apply(runs, 1, stats::median), typical = typical)
  })
  cbind(cases, do.call(rbind, results))
}

# One panel per data set, with a line per method. `figure` maps a table of results to heights.
plot_methods <- function(results, figure, label, reference = NULL) {
  colours <- c("black", "#0072B2", "#D55E00", "#E69F00", "#009E73", "#CC79A7")
  old <- graphics::par(
    mfrow = rev(grDevices::n2mfrow(length(results))), mar = c(4, 4.5, 2, 1), oma = c(3, 0, 0, 0)
  )
  on.exit(graphics::par(old))
  for (name in names(results)) {
    result <- results[[name]]
    graphics::matplot(
      unique(result$k), matrix(figure(result), ncol = length(paper_methods), byrow = TRUE),
      type = "o", log = "y", lty = 1, pch = 0:5, col = colours, las = 1,
      xlab = "Runs, k", ylab = label, main = name
    )
    graphics::abline(h = reference, lty = 3)
  }
  graphics::par(fig = c(0, 1, 0, 1), oma = rep(0, 4), mar = rep(0, 4), new = TRUE)
  graphics::plot.new()
  graphics::legend("bottom", paper_methods, col = colours, pch = 0:5, lty = 1, ncol = 3, bty = "n")
}
