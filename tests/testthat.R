library(testthat)
library(detpick)

test_check("detpick")
