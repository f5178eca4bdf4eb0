# Large designs against one pass over the data: time, memory, threads and the interfaces.
source("bench/design-peers.R")

seconds_of <- function(x, k, threads = 1, ...) {
  time_median(function() pick_design(x, k, ..., control = pick_control(threads = threads)))
}

x <- gaussian_rows(1e6, 50)
one <- seconds_of(x, 1000)
pass <- time_median(function() crossprod(x))$seconds
report(
  "G(1e6, 50), k = 1000",
  seconds = one$seconds, efficiency = one$value$efficiency, crossprod = pass,
  over_crossprod = one$seconds / pass,
  memory_over_input = peak_memory(function() pick_design(x, 1000)) / (8e-6 * length(x))
)
report("  second thread", gain = one$seconds / seconds_of(x, 1000, 2)$seconds)
report("  over a tenth of the rows", ratio = one$seconds / seconds_of(x[1:1e5, ], 1000)$seconds)
frame <- data.frame(x[, -1])
report("  data frame over matrix", ratio = seconds_of(frame, 1000)$seconds / one$seconds)
rm(x, frame)

grid <- seconds_of(expand.grid(rep(list(gl(5, 1)), 8)), 400)
report("5^8 grid, k = 400", seconds = grid$seconds, efficiency = grid$value$efficiency)

many <- seconds_of(expand.grid(a = gl(400, 1), b = gl(20, 1), c = gl(3, 1)), 1220)
report("400 x 20 x 3 levels, k = 1220", seconds = many$seconds, efficiency = many$value$efficiency)
