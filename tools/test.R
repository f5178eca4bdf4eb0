# Installs detpick and runs its tests. Run it from the package's root.
# An argument selects test files by a regular expression.
source("tools/install.R")
# Databases, Arrow and Spark take long to build. Their tests skip without them.
heavy <- c("arrow", "DBI", "dbplyr", "dplyr", "duckdb", "RSQLite", "sparklyr")
install_missing(setdiff(declared("Suggests"), c("knitr", "rmarkdown", heavy)))

Sys.setenv(NOT_CRAN = "true")
testthat::test_local(
  filter = c(commandArgs(trailingOnly = TRUE), ".")[[1]],
  load_package = "installed", reporter = "summary"
)
