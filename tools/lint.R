# Runs lintr on all R code, against the installed package. Run it from the package's root.
lints <- lintr::lint_package(exclusions = list("R/RcppExports.R", "tests"))

# Tests and benchmarks call functions from the files that they share.
shared <- c(
  Sys.glob("tests/testthat/helper-*.R"), "inst/scripts/design-paper.R",
  file.path("bench", c("design-peers.R", "sample-tables.R", "variables-workloads.R"))
)
library(testthat)
for (file in shared) source(file)
for (folder in c("tests", "bench", "tools")) {
  lints <- c(lints, lintr::lint_dir(folder, relative_path = FALSE))
}

# R would silently keep the later of two functions with one name.
defined <- unlist(lapply(Sys.glob("R/*.R"), function(file) {
  assignments <- Filter(function(code) rlang::is_call(code, "<-"), parse(file))
  vapply(assignments, function(call) deparse1(call[[2]]), "")
}))
if (anyDuplicated(defined)) stop("Defined twice: ", toString(defined[duplicated(defined)]))

for (lint in lints) print(lint)
quit(status = length(lints) > 0)
