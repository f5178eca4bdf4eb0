# Installs detpick and plans a response-surface study. Run it from the package's root.
# An argument names a PNG file for the design's plot.
source("tools/install.R")
library(detpick)

region <- design_region(
  temp = c(150, 200), time = c(10, 60), ph = c(5, 8), catalyst = c("A", "B", "C"),
  where = ~ temp + time <= 240
)
model <- ~ (temp + time + ph + catalyst)^2 + I(temp^2) + I(time^2) + I(ph^2)
set.seed(1)
design <- pick_design(region, 30, model)
print(design)

for (picture in commandArgs(trailingOnly = TRUE)) {
  png(picture, 900, 620, res = 110)
  plot(design)
  dev.off()
}
