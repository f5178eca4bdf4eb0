# Installs the packages that the benchmarks compare with. OptimalDesign needs rgl, which is easiest
# to get built: on Debian it is r-cran-rgl.
source("tools/install.R")
install_missing(c(
  "AlgDesign", "OptimalDesign", "skpr", "lmerTest", "susieR", "varbvs", "twinning",
  "BalancedSampling", "FNN", "ranger",
  "AER", "kernlab", "mclust", "mlmRev", "modeldata", "spData", # for their tables
  declared("Suggests")
))
