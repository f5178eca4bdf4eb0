# What draws of the coefficients, whole groups and data frames cost, against the plain call.
source("bench/common.R")
set.seed(1)
normal <- function(n, d) as.data.frame(matrix(rnorm(n * d), n))

if (wanted("draws")) {
  cases <- list(
    logistic = list(
      x = normal(1e5, 4), family = binomial(), coefficients = matrix(rnorm(500, 0.5, 0.4), 100)
    ),
    Emax = list(
      x = data.frame(dose = runif(1e5, 0, 200)), model = ~ e0 + top * dose / (ed50 + dose),
      coefficients = cbind(e0 = 0, top = 1, ed50 = rlnorm(100, 3, 1))
    )
  )
  for (name in names(cases)) {
    case <- c(cases[[name]], k = 20)
    single <- replace(case, "coefficients", list(case$coefficients[1, ]))
    one <- time_median(function() do.call(pick_design, single))
    all <- time_median(function() do.call(pick_design, case), 3)
    report(
      paste(name, "on 100,000 rows"),
      one = one$seconds, hundred = all$seconds, ratio = all$seconds / one$seconds,
      efficiency = all$value$efficiency, MB = peak_memory(function() do.call(pick_design, case))
    )
  }
}

if (wanted("groups")) {
  pupils <- nlme::MathAchieve
  model <- ~ SES * Sex + Minority + MEANSES
  best <- time_median(function() pick_design(pupils, 6, model, group = ~School))
  rows <- model.matrix(model, pupils)
  value <- function(schools) det(crossprod(rows[pupils$School %in% schools, ]))^(-1 / ncol(rows))
  largest <- names(sort(table(pupils$School), decreasing = TRUE))[1:6]
  report(
    "6 of 160 schools",
    seconds = best$seconds, efficiency = best$value$efficiency,
    random = best$value$value / median(replicate(200, value(sample(levels(pupils$School), 6)))),
    largest = best$value$value / value(largest)
  )
}

if (wanted("frames")) {
  frame <- normal(2e5, 24)
  rows <- cbind(1, as.matrix(frame))
  for (k in c(50, 200)) {
    plain <- time_median(function() pick_design(rows, k), 9)$seconds
    framed <- time_median(function() pick_design(frame, k), 9)$seconds
    report(paste("200,000 by 24, k =", k), matrix = plain, frame = framed, ratio = framed / plain)
  }
}
