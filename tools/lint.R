# Runs lintr on the R files given, or on all R code, against the installed package. Run it from the
# package's root.
files <- commandArgs(trailingOnly = TRUE)
if (length(files) == 0) {
  folders <- c("R", "vignettes", "inst", "tests", "bench", "tools")
  files <- dir(folders, "[.]R(md)?$", full.names = TRUE, recursive = TRUE)
}
files <- setdiff(files, "R/RcppExports.R")
invisible(loadNamespace("lintr")) # for its print method
lint_all <- function(files) {
  cores <- if (.Platform$OS.type == "unix") 2 else 1
  found <- parallel::mclapply(files, lintr::lint, mc.cores = cores)
  if (!all(vapply(found, inherits, NA, "lints"))) stop("lintr failed: ", Find(is.character, found))
  unlist(found, recursive = FALSE)
}
lints <- lint_all(files[startsWith(files, "R/")])

# Tests and benchmarks call functions from the files that they share.
shared <- c(
  Sys.glob("tests/testthat/helper-*.R"), "inst/scripts/design-paper.R",
  file.path("bench", c("design-peers.R", "sample-tables.R", "variables-workloads.R"))
)
library(detpick)
library(testthat)
for (file in shared) source(file)
lints <- c(lints, lint_all(files[!startsWith(files, "R/")]))

# R would silently keep the later of two functions with one name.
defined <- unlist(lapply(Sys.glob("R/*.R"), function(file) {
  assignments <- Filter(function(code) rlang::is_call(code, "<-"), parse(file))
  vapply(assignments, function(call) deparse1(call[[2]]), "")
}))
if (anyDuplicated(defined)) stop("Defined twice: ", toString(defined[duplicated(defined)]))

for (lint in lints) print(lint)
quit(status = length(lints) > 0)
