# Figures 4 to 6 of the supplement to Derezinski, Liang and Mahoney (2020), on its four data sets:
#   Rscript bench/design-paper.R FOLDER [FIGURES.pdf]
# FOLDER holds mg_scale.csv and mpg_scale.csv from the LIBSVM regression collection (Chang and Lin,
# 2011), each with a header and the response first. MASS and BAS provide the other two.
source("bench/common.R")
source("inst/scripts/design-paper.R")

arguments <- commandArgs(trailingOnly = TRUE)
if (length(arguments) == 0) stop("Give the folder that holds mg_scale.csv and mpg_scale.csv.")
read_features <- function(name) as.matrix(read.csv(file.path(arguments[[1]], name))[-1])
data("bodyfat", package = "BAS")
sets <- list(
  mg = read_features("mg_scale.csv"),
  mpg = read_features("mpg_scale.csv"),
  housing = unit_range(MASS::Boston[1:13]),
  bodyfat = unit_range(bodyfat[names(bodyfat) != "Density"])
)

set.seed(1)
results <- lapply(sets, function(x) compare_methods(x, ncol(x) * 1:5, draws = 101))

figures <- list(
  "tr(M^-1)" = function(result) result$value,
  "Milliseconds" = function(result) 1000 * result$seconds,
  "Ratio to k / n of the data" = function(result) result$value / result$typical
)
for (label in names(figures)) {
  cat("\n", label, "\n", sep = "")
  tables <- lapply(results, function(result) {
    heights <- matrix(figures[[label]](result), ncol = length(paper_methods), byrow = TRUE)
    colnames(heights) <- paper_methods
    first <- result[result$method == "exchange", ]
    cbind(first[c("k", if (label == "tr(M^-1)") "bound")], heights)
  })
  stacked <- cbind(data = rep(names(tables), each = 5), do.call(rbind, tables))
  print(stacked, digits = 4, row.names = FALSE)
}

if (length(arguments) > 1) {
  pdf(arguments[[2]], 8, 7)
  for (label in names(figures)) plot_methods(results, figures[[label]], label)
  invisible(dev.off())
}
