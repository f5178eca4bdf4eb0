# Installs detpick and plans a response-surface study. Run it from the package's root.
# An argument names a PNG file for the design's plot.
source("tools/install.R")
library(detpick)

candidates <- expand.grid(
  temp = seq(150, 200, 5), time = seq(10, 60, 5), ph = seq(5, 8, 0.5), catalyst = c("A", "B", "C")
)
model <- ~ (temp + time + ph + catalyst)^2 + I(temp^2) + I(time^2) + I(ph^2)
set.seed(1)
design <- pick_design(candidates, 30, model)
print(design)

for (picture in commandArgs(trailingOnly = TRUE)) {
  png(picture, 900, 620, res = 110)
  plot(design)
  dev.off()
}
