# Designs from data where it lives, against reading those data and against the same call in memory.
# Sections: files, parquet, databases, spark. The last three need the packages that
# .ci/sources installs, and "spark" needs SPARK_HOME. "parquet" writes 8 GB under tempdir().
source("bench/common.R")

# Shards differ in location and scale, so that no shard's own best rows are enough.
# Each column is a stretch of the same normal numbers, which is much quicker than drawing them all.
set.seed(0)
normal <- rnorm(5e6)
shard_table <- function(i, n = 2e5, d = 20) {
  set.seed(i)
  shift <- rnorm(1, 0, 0.1)
  column <- function(at) normal[at + seq_len(n)] * runif(1, 0.9, 1.1) + shift
  columns <- lapply(sample(5e6 - n, d), column)
  as.data.frame(columns, col.names = paste0("V", seq_len(d)))
}

write_shards <- function(count, extension, write, ...) {
  folder <- tempfile()
  dir.create(folder)
  files <- file.path(folder, sprintf("shard-%03d.%s", seq_len(count), extension))
  for (i in seq_len(count)) write(shard_table(i, ...), files[[i]])
  files
}

passes <- 0
invisible(suppressMessages(trace(
  "map_shards", quote(passes <<- passes + 1),
  where = asNamespace("detpick"), print = FALSE
)))

# One call on a source. The target is two readings plus twice the call in memory.
compare <- function(label, source, whole, reading, call, times = 3) {
  passes <<- 0
  ours <- time_median(function() call(source), times, 10)
  readings <- passes / length(ours$values)
  memory <- time_median(function() call(whole), times, 10)
  ratio <- ours$values[[1]]$value / memory$values[[1]]$value
  report(label,
    seconds = ours$seconds, passes = readings, reading = reading, in_memory = memory$seconds,
    over_target = ours$seconds / (2 * reading + 2 * memory$seconds),
    value_ratio = if (is.null(ours$value$criterion)) NA else format(ratio, digits = 6),
    digits = 3
  )
}

if (wanted("files")) {
  files <- write_shards(20, "rds", function(x, path) saveRDS(x, path, compress = FALSE))
  whole <- as.data.frame(data.table::rbindlist(lapply(files, readRDS)))
  reading <- time_median(function() for (file in files) readRDS(file), 3)$seconds
  for (k in c(100, 1000)) {
    compare(paste("RDS, k =", k), shards(files), whole, reading, function(x) pick_design(x, k))
  }
  unlink(files)

  write <- function(x, path) data.table::fwrite(round(x, 4), path)
  files <- write_shards(20, "csv", write, n = 5e4, d = 10)
  read <- function(file) data.table::fread(file, nThread = 1)
  whole <- as.data.frame(data.table::rbindlist(lapply(files, read)))
  reading <- time_median(function() for (file in files) read(file), 3)$seconds
  calls <- list(
    design = function(x) pick_design(x, 100),
    `poly()` = function(x) pick_design(x, 100, ~ . - V1 + poly(V1, 2)),
    weights = function(x) design_weights(x, 100),
    coreset = function(x) coreset(x, 20),
    diverse = function(x) pick_diverse(x, 20, kernel = "rbf")
  )
  for (name in names(calls)) {
    compare(paste("CSV,", name), shards(files), whole, reading, calls[[name]])
  }
  unlink(files)
}

on_workers <- function(label, source, workers, k = 1000) {
  cluster <- parallelly::makeClusterPSOCK(rep("localhost", workers), rscript_libs = .libPaths())
  on.exit(parallel::stopCluster(cluster))
  future::plan(future::cluster, workers = cluster)
  passes <<- 0
  timed <- time_median(function() pick_design(source, k), times = 1)
  peaks <- unlist(parallel::clusterCall(cluster, process_memory, "VmHWM"))
  future::plan(future::sequential)
  report(paste0(label, ", ", workers, " worker(s)"),
    seconds = timed$seconds, passes = passes, value = timed$value$value,
    efficiency = timed$value$efficiency, worker_MB = max(peaks), main_MB = process_memory("VmHWM"),
    digits = 7
  )
}

if (wanted("parquet")) {
  # Set DETPICK_PARQUET to a folder to keep the files between runs.
  folder <- Sys.getenv("DETPICK_PARQUET", tempfile())
  dir.create(folder, showWarnings = FALSE)
  files <- file.path(folder, sprintf("shard-%03d.parquet", 1:100))
  for (i in which(!file.exists(files))) {
    arrow::write_parquet(shard_table(i, 1e6, 10), files[[i]], use_dictionary = FALSE)
  }
  for (workers in 1:2) on_workers("1e8 rows of Parquet", shards(folder), workers)
  arrow::set_cpu_count(1)
  timed <- time_median(function() for (file in files[1:20]) arrow::read_parquet(file), times = 1)
  report("read_parquet(), from a fifth", seconds = 5 * timed$seconds)
}

if (wanted("databases")) {
  whole <- do.call(rbind, lapply(1:10, function(i) cbind(shard_table(i, 1e5, 10), part = i)))
  design <- function(x) pick_design(x, 100, ~ . - part)
  for (driver in list(RSQLite::SQLite(), duckdb::duckdb())) {
    connection <- DBI::dbConnect(driver)
    if (inherits(driver, "duckdb_driver")) DBI::dbExecute(connection, "SET threads = 1")
    DBI::dbWriteTable(connection, "fields", whole)
    DBI::dbExecute(connection, "CREATE INDEX parts ON fields (part)")
    table <- dplyr::tbl(connection, "fields")
    reading <- time_median(function() dplyr::collect(table), 3)$seconds
    label <- class(driver)[[1]]
    compare(paste(label, "with by"), shards(table, by = "part"), whole, reading, design, 1)
    compare(label, shards(table), whole, reading, design, 1)
    DBI::dbDisconnect(connection)
  }
  folder <- tempfile()
  arrow::write_dataset(whole, folder, partitioning = "part")
  arrow::set_cpu_count(1)
  dataset <- arrow::open_dataset(folder)
  reading <- time_median(function() dplyr::collect(dataset), 3)$seconds
  compare("Arrow dataset", shards(dataset), whole, reading, design)
  compare("Its folder", shards(folder), whole, reading, design)
}

if (wanted("spark")) {
  files <- write_shards(5, "parquet", arrow::write_parquet, d = 10)
  whole <- do.call(rbind, lapply(files, arrow::read_parquet))
  best <- time_median(function() pick_design(whole, 100), times = 1)$value$value
  configuration <- sparklyr::spark_config()
  configuration[c("spark.driver.bindAddress", "spark.driver.host")] <- "127.0.0.1"
  configuration$`sparklyr.shell.driver-memory` <- "3g"
  for (cores in 1:2) {
    connection <- sparklyr::spark_connect(sprintf("local[%d]", cores), config = configuration)
    table <- sparklyr::spark_read_parquet(connection, "fields", dirname(files[[1]]), memory = FALSE)
    passes <- 0
    timed <- time_median(function() pick_design(shards(table), 100), times = 1)
    report(paste("1e6 rows on Spark,", cores, "core(s)"),
      seconds = timed$seconds, passes = passes, value_ratio = timed$value$value / best,
      efficiency = timed$value$efficiency, digits = 6
    )
    sparklyr::spark_disconnect(connection)
  }
}
