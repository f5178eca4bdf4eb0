# A design from 2e7 rows by 20 columns in 100 files, on socket clusters of one and of two workers
# on this machine, against the same design in memory. It needs 3.2 GB of disk, and 5 GB of memory
# for the comparison. Set DETPICK_SHARDS to a folder to keep the files between runs.
source("bench/common.R")

folder <- Sys.getenv("DETPICK_SHARDS", tempdir())
files <- file.path(folder, sprintf("shard-%03d.rds", 1:100))
k <- 1000
for (i in which(!file.exists(files))) {
  set.seed(i)
  # Shards differ in location and scale, so that no shard's own best rows are enough.
  x <- matrix(rnorm(2e5 * 20), ncol = 20) * rep(runif(20, 0.9, 1.1), each = 2e5) + rnorm(1, 0, 0.1)
  saveRDS(as.data.frame(x), files[[i]], compress = FALSE)
}

on_cluster <- function(workers) {
  cluster <- parallelly::makeClusterPSOCK(rep("localhost", workers), rscript_libs = .libPaths())
  on.exit(parallel::stopCluster(cluster))
  future::plan(future::cluster, workers = cluster)
  timed <- time_median(function() pick_design(shards(files, readRDS), k), times = 1)
  peaks <- unlist(parallel::clusterCall(cluster, process_memory, "VmHWM"))
  future::plan(future::sequential)
  report(paste(workers, "worker(s)"),
    seconds = timed$seconds, value = timed$value$value, efficiency = timed$value$efficiency,
    worker_MB = max(peaks), main_MB = process_memory("VmHWM"), digits = 7
  )
  timed
}

if (wanted("cluster")) {
  one <- on_cluster(1)
  two <- on_cluster(2)
  report("two against one",
    speedup = one$seconds / two$seconds, same_rows = identical(one$value$rows, two$value$rows)
  )
}

if (wanted("text")) {
  text <- file.path(tempdir(), sprintf("shard-%02d.csv", 1:20))
  for (i in 1:20) data.table::fwrite(round(readRDS(files[[i]])[1:5e4, 1:10], 4), text[[i]])
  reading <- time_median(function() for (file in text) data.table::fread(file))$seconds
  calls <- list(
    design = function() pick_design(shards(text), 100),
    `design with poly()` = function() pick_design(shards(text), 100, ~ . - V1 + poly(V1, 2)),
    coreset = function() coreset(shards(text), 20),
    diverse = function() pick_diverse(shards(text), 20, kernel = "rbf")
  )
  for (name in names(calls)) {
    seconds <- time_median(calls[[name]], times = 1)$seconds
    report(paste("20 CSV files,", name), seconds = seconds, readings = seconds / reading)
  }
}

if (wanted("memory")) {
  x <- matrix(1, 2e7, 21)
  for (i in seq_along(files)) x[(i - 1) * 2e5 + 1:2e5, -1] <- as.matrix(readRDS(files[[i]]))
  timed <- time_median(function() pick_design(x, k), times = 1)
  report("in memory",
    seconds = timed$seconds, value = timed$value$value, efficiency = timed$value$efficiency,
    main_MB = process_memory("VmHWM"), digits = 7
  )
}
