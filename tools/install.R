# Installs detpick from this folder, after whatever it needs from CRAN, for demo.R and test.R.

#' Install those of some packages that are missing
#' @param packages A character vector of names.
install_missing <- function(packages) {
  is_missing <- function() !vapply(packages, function(name) nzchar(system.file(package = name)), NA)
  if (any(is_missing())) utils::install.packages(packages[is_missing()], Ncpus = cores)
  if (any(is_missing())) stop("Could not install ", toString(packages[is_missing()]), call. = FALSE)
}

#' The packages that DESCRIPTION names
#' @param fields A character vector, such as "Imports".
declared <- function(fields) {
  trimws(sub("\\(.*", "", unlist(strsplit(read.dcf("DESCRIPTION", fields), ","))))
}

cores <- max(1, min(parallel::detectCores(), 4), na.rm = TRUE)
Sys.setenv(MAKEFLAGS = paste0("-j", cores))
if (identical(getOption("repos")[["CRAN"]], "@CRAN@")) utils::chooseCRANmirror(ind = 1)
if (file.access(.libPaths()[[1]], 2) != 0) {
  own_library <- strsplit(Sys.getenv("R_LIBS_USER"), .Platform$path.sep)[[1]][[1]]
  dir.create(own_library, recursive = TRUE, showWarnings = FALSE)
  .libPaths(c(own_library, .libPaths()))
}

install_missing(declared(c("Imports", "LinkingTo")))
status <- tools::Rcmd(c("INSTALL", "-l", shQuote(.libPaths()[[1]]), "."))
if (status != 0) stop("detpick did not install.", call. = FALSE)
