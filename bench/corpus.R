# Compares two installed versions on the problems in corpus-problems.R, in value and in CPU time:
#   Rscript bench/corpus.R OLD NEW [PATTERN...]
# OLD and NEW are library folders, or files of saved results. To save some:
#   Rscript bench/corpus.R LIBRARY results.rds --save [PATTERN...]
# Patterns select problems by name, and each name starts with its section: design, limits, blocks,
# weights, diverse, sampling, variables or shards. The variable SEEDS sets the number of seeds. A
# problem that the old version refuses is left out.

# One row per problem and seed, with the loss (lower is better) and the CPU seconds.
measure <- function(library_path, patterns) {
  library("detpick", lib.loc = library_path)
  options(detpick.threads = 1)
  problems <- source("bench/corpus-problems.R", local = TRUE)$value
  problems <- problems[grepl(paste(patterns, collapse = "|"), names(problems))]
  pick_design(expand.grid(a = 1:3, b = 1:2), 4) # loads the package's code
  do.call(rbind, lapply(names(problems), function(name) {
    set.seed(0)
    run <- problems[[name]]()
    do.call(rbind, lapply(seq_len(as.integer(Sys.getenv("SEEDS", 5))), function(seed) {
      set.seed(seed)
      time <- system.time(loss <- tryCatch(run(), error = function(e) NA), gcFirst = FALSE)
      data.frame(name, loss = unname(loss), seconds = time[["user.self"]] + time[["sys.self"]])
    }))
  }))
}

# Each version runs in a process of its own.
results_of <- function(version, patterns) {
  if (dir.exists(version)) {
    saved <- tempfile(fileext = ".rds")
    rscript <- file.path(R.home("bin"), "Rscript")
    system2(rscript, shQuote(c("bench/corpus.R", version, saved, "--save", patterns)))
    version <- saved
  }
  results <- readRDS(version)
  results <- results[grepl(paste(patterns, collapse = "|"), results$name), ]
  split(results, factor(results$name, unique(results$name)))
}

# A change counts if it is above 0.01% and above three standard errors over the seeds.
compare <- function(old, new) {
  change <- mean(new$loss) - mean(old$loss)
  noise <- sqrt(stats::var(old$loss) / nrow(old) + stats::var(new$loss) / nrow(new))
  clear <- abs(change) > max(3 * noise, 1e-4)
  verdict <- c("", "better", "WORSE")[1 + clear * (1 + (change > 0))]
  data.frame(
    old_loss = mean(old$loss), change_percent = round(100 * change, 3),
    noise_percent = round(100 * noise, 3), old_seconds = round(mean(old$seconds), 3),
    new_seconds = round(mean(new$seconds), 3),
    verdict = if (is.na(clear)) "FAILED" else verdict
  )
}

arguments <- commandArgs(trailingOnly = TRUE)
patterns <- setdiff(arguments[-(1:2)], "--save")
if ("--save" %in% arguments) {
  saveRDS(measure(arguments[[1]], patterns), arguments[[2]])
} else {
  old <- results_of(arguments[[1]], patterns)
  new <- results_of(arguments[[2]], patterns)
  solved <- !vapply(old, function(results) anyNA(results$loss), NA)
  shared <- intersect(names(old)[solved], names(new))
  table <- do.call(rbind, Map(compare, old[shared], new[shared]))
  options(width = 160)
  print(table, digits = 5)
  cat(sprintf(
    "%d problems: %d worse, %d better, %d failed. Mean change %.3f%%. Time ratio %.2f.\n",
    nrow(table), sum(table$verdict == "WORSE"), sum(table$verdict == "better"),
    sum(table$verdict == "FAILED"), mean(table$change_percent, na.rm = TRUE),
    sum(table$new_seconds) / sum(table$old_seconds)
  ))
}
