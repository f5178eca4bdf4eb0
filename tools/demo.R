# Installs detpick and plans a response-surface study. Run it from the package's root.
source("tools/install.R")
library(detpick)

candidates <- expand.grid(
  temp = seq(150, 200, 5), time = seq(10, 60, 5), ph = seq(5, 8, 0.5), catalyst = c("A", "B", "C")
)
model <- ~ (temp + time + ph + catalyst)^2 + I(temp^2) + I(time^2) + I(ph^2)
set.seed(1)
pick_design(candidates, 30, model)
