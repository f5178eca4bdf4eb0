# Shared by the benchmarks. Run each from the package's root, on one BLAS thread:
#   OPENBLAS_NUM_THREADS=1 Rscript bench/design.R
# Arguments select sections by name.

library(detpick)
options(detpick.threads = 1, width = 160)

# The median seconds of `run()` over at most `times` calls, and its last value. Slow calls are
# repeated less, so that about `budget` seconds are spent. Call number i is seeded with i.
time_median <- function(run, times = 5, budget = 3) {
  seconds <- numeric()
  values <- list()
  while (length(seconds) < times && sum(seconds) < budget) {
    set.seed(length(seconds) + 1)
    invisible(gc(full = FALSE))
    start <- Sys.time()
    value <- run()
    seconds <- c(seconds, as.numeric(Sys.time() - start, units = "secs"))
    values <- c(values, list(value))
  }
  list(seconds = stats::median(seconds), value = value, values = values)
}

# A field of this process's status on Linux, in megabytes.
process_memory <- function(field) {
  line <- grep(paste0("^", field, ":"), readLines("/proc/self/status"), value = TRUE)
  as.numeric(gsub("[^0-9]", "", line)) * 1024 / 1e6
}

# The megabytes that `run()` adds to the process at its peak. Linux only.
peak_memory <- function(run) {
  invisible(gc())
  writeLines("5", "/proc/self/clear_refs") # resets the high-water mark
  before <- process_memory("VmRSS")
  run()
  process_memory("VmHWM") - before
}

# Prints one line: a label, then each named figure.
report <- function(label, ..., digits = 4) {
  figures <- vapply(list(...), function(figure) paste(format(figure, digits = digits)), "")
  cat(format(label, width = 34), paste(names(figures), figures, collapse = " | "), "\n")
}

# Whether the command line asks for this section. No arguments ask for all of them.
wanted <- function(section) {
  sections <- commandArgs(trailingOnly = TRUE)
  length(sections) == 0 || section %in% sections
}
