# Saves objects of every class, for the tests that they open in later releases. Run it from the
# package's root, with the library that holds a release: Rscript tools/save-fixtures.R LIBRARY
library(detpick, lib.loc = commandArgs(trailingOnly = TRUE))
source("tests/testthat/helper-saved.R")
objects <- make_saved()
path <- sprintf("tests/testthat/fixtures/format-%d.rds", objects$design$format_version)
saveRDS(list(objects = objects, figures = saved_figures(objects)), path, compress = "xz")
