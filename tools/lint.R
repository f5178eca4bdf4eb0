# Runs lintr on all R code, against the installed package. Run it from the package's root.
lints <- c(lintr::lint_package(), lintr::lint_dir("bench"), lintr::lint_dir("tools"))
for (lint in lints) print(lint)
quit(status = length(lints) > 0)
