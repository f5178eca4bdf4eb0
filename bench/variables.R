# pick_variables() against susieR and BAS, and emvs() against textbook EM in base R.
# Sections: main, large, other, exact, calibration, emvs, paper, sets, scale.

source("bench/common.R")
source("bench/variables-workloads.R")

seconds_of <- function(run) time_median(run, times = 1)

accuracy <- function(pip, truth) {
  c(
    brier = sum((pip - truth)^2),
    f1 = 2 * sum(pip > 0.5 & truth) / max(sum(pip > 0.5) + sum(truth), 1)
  )
}

# susieR gets its default of ten effects, or if `informed` the true number where that is larger.
against_susie <- function(workloads, replicates, informed = TRUE) {
  loadNamespace("susieR")
  for (name in names(workloads)) {
    runs <- vapply(seq_len(replicates), function(seed) {
      set.seed(1000 + seed)
      data <- workloads[[name]]()
      truth <- data$beta != 0
      ours <- seconds_of(function() pick_variables(data$x, data$y)$pip)
      effects <- max(10, if (informed) sum(truth))
      peer <- seconds_of(function() {
        suppressMessages(susieR::susie(data$x, data$y, L = effects)$pip)
      })
      c(ours$seconds, peer$seconds, accuracy(ours$value, truth), accuracy(peer$value, truth))
    }, numeric(6))
    seconds <- apply(runs[1:2, ], 1, median)
    means <- rowMeans(runs)
    report(
      name,
      seconds = seconds[[1]], susie = seconds[[2]], speed = seconds[[2]] / seconds[[1]],
      brier = means[[3]], susie_brier = means[[5]], f1 = means[[4]], susie_f1 = means[[6]],
      digits = 3
    )
  }
}

# EMVS with direct solves by Woodbury's identity, on standardized x and centred y.
textbook_emvs <- function(x, y, ladder, v1, theta, tolerance = 1e-5) {
  n <- nrow(x)
  ridge <- function(variances) {
    root <- chol(diag(n) + tcrossprod(x * rep(sqrt(variances), each = n)))
    variances * drop(crossprod(x, backsolve(root, backsolve(root, y, transpose = TRUE))))
  }
  sigma_of <- function(beta, variances) {
    sqrt((sum((y - x %*% beta)^2) + sum(beta^2 / variances)) / (n - 1))
  }
  variances <- rep(2 / (1 / ladder[[1]] + 1 / v1), ncol(x))
  beta <- ridge(variances)
  sigma <- sigma_of(beta, variances)
  for (v0 in ladder) {
    repeat {
      before <- beta / sigma
      slab <- plogis(qlogis(theta) + log(v0 / v1) / 2 + (1 / v0 - 1 / v1) * before^2 / 2)
      variances <- 1 / (slab / v1 + (1 - slab) / v0)
      beta <- ridge(variances)
      sigma <- sigma_of(beta, variances)
      if (max(abs(beta / sigma - before)) < tolerance) break
    }
  }
  beta
}

if (wanted("main")) against_susie(main_workloads[1:4], 20)
if (wanted("large")) {
  against_susie(main_workloads[5], 3)
  against_susie(list("W4, susieR's defaults" = main_workloads$W4), 3, informed = FALSE)
}
if (wanted("other")) against_susie(other_workloads, 5)

if (wanted("exact")) {
  for (p in c(15, 18)) {
    set.seed(p)
    data <- scattered_workload(correlated_columns(100, p, 0.8), 4, 0.5)
    frame <- data.frame(data$x, y = data$y)
    ours <- time_median(function() {
      pick_variables(y ~ ., frame, slab = "g", slab_scale = 100, size_prior = c(1, 1))$pip
    })
    peer <- time_median(function() {
      BAS::bas.lm(y ~ ., frame, n.models = 2^p, prior = "g-prior", alpha = 100)$probne0
    })
    report(
      paste("Enumeration, p =", p),
      seconds = ours$seconds, BAS = peer$seconds, speed = peer$seconds / ours$seconds,
      difference = max(abs(ours$value - peer$value[-1])), digits = 3
    )
  }
}

if (wanted("calibration")) {
  set.seed(1)
  for (name in c("50 x 16, rho 0.99", "100 x 20")) {
    runs <- replicate(50, {
      data <- other_workloads[[name]]()
      exact <- pick_variables(data$x, data$y, method = "enumerate")
      chains <- pick_variables(data$x, data$y, method = "chains")
      best <- exact$models[1:10, ]
      c(
        sum(exp(chains$members$score)) / sum(exp(best$score)),
        best$model[[1]] %in% chains$members$model, max(abs(chains$pip - exact$pip))
      )
    })
    report(name, share = mean(runs[1, ]), best = mean(runs[2, ]), worst_error = max(runs[3, ]))
  }
  for (name in c("W1", "W2", "W2x", "W3")) {
    counts <- rowSums(replicate(50, {
      data <- main_workloads[[name]]()
      fit <- pick_variables(data$x, data$y)
      sets <- credible_sets(fit)
      truth <- data$beta != 0
      covered <- tapply(truth[sets$position], sets$set, any)
      c(length(covered), sum(covered), sum(fit$pip > 0.9), sum(fit$pip > 0.9 & truth))
    }))
    report(
      name,
      sets = counts[[1]], coverage = counts[[2]] / counts[[1]], above_0.9 = counts[[3]],
      true = counts[[4]] / counts[[3]], digits = 3
    )
  }
}

if (wanted("emvs")) {
  for (name in c("W2", "W4")) {
    set.seed(1)
    data <- main_workloads[[name]]()
    x <- scale(data$x)
    y <- data$y - mean(data$y)
    ladder <- 2^seq(3, -1, by = -0.5) / nrow(x)
    ours <- time_median(function() emvs(x, y, ladder, 1, 0.25, start = "ridge")$beta[-1, 9])
    peer <- time_median(function() textbook_emvs(x, y, ladder, 1, 0.25))
    report(
      paste("emvs(),", name),
      seconds = ours$seconds, baseline = peer$seconds, speed = peer$seconds / ours$seconds,
      difference = max(abs(ours$value - peer$value)),
      defaults = time_median(function() emvs(x, y))$seconds,
      drevs = seconds_of(function() drevs(x, y))$seconds, digits = 3
    )
  }
}

if (wanted("paper")) {
  set.seed(1)
  data <- block_workload(500, 5000, 10, 0.5)
  x <- scale(data$x)
  y <- data$y - mean(data$y)
  # One textbook EM climb, of the ten that each ensemble makes.
  climbs <- 10 * seconds_of(function() textbook_emvs(x, y, 2 / 500, 1, 0.25))$seconds
  for (method in c("drevs", "npvs")) {
    seconds <- seconds_of(function() get(method)(x, y))$seconds
    report(paste0(method, "()"), seconds = seconds, speed = climbs / seconds, digits = 3)
  }
  beta <- rnorm(5000, sd = 0.1)
  baselines <- list(
    log_posterior = function(x, beta) {
      sum(dnorm(y, x %*% beta, log = TRUE), log(dnorm(beta, 0, 0.1) / 2 + dnorm(beta) / 2))
    },
    gradient = function(x, beta) {
      crossprod(x, y - x %*% beta) - beta * (100 - 99 * plogis(log(0.1) + 49.5 * beta^2))
    },
    hessian = function(x, beta) {
      slab <- plogis(log(0.1) + 49.5 * beta^2)
      diag(99^2 * beta^2 * slab * (1 - slab) - 100 + 99 * slab) - crossprod(x)
    }
  )
  for (name in names(baselines)) {
    ours <- get(paste0("spike_slab_", name))
    seconds <- time_median(function() ours(x, y, beta, 0.01, 1, 0.5), budget = 1)$seconds
    peer <- time_median(function() baselines[[name]](x, beta), budget = 1)$seconds
    report(paste0("spike_slab_", name, "()"), seconds = seconds, speed = peer / seconds, digits = 3)
  }
}

if (wanted("sets")) {
  set.seed(1)
  data <- main_workloads$W3()
  fit <- pick_variables(data$x, data$y)
  susie <- susieR::susie(data$x, data$y)
  seconds <- time_median(function() credible_sets(fit))$seconds
  peer <- time_median(function() susieR::susie_get_cs(susie, data$x))$seconds
  report("credible_sets(), W3", seconds = seconds, speed = peer / seconds, digits = 3)
}

if (wanted("scale")) {
  for (shape in list(c(1e5, 50), c(1e6, 50), c(1000, 1e4), c(1000, 1e5))) {
    set.seed(1)
    x <- rnorm(prod(shape))
    dim(x) <- shape
    y <- drop(x[, 1:10 * 5] %*% rep(10 / sqrt(nrow(x)), 10)) + rnorm(nrow(x))
    on_threads <- function(threads) {
      time_median(function() pick_variables(x, y, control = pick_control(threads = threads))$pip, 3)
    }
    memory <- peak_memory(function() pick_variables(x, y))
    one <- on_threads(1)$seconds
    two <- on_threads(2)$seconds
    frame <- as.data.frame(x)
    frame$y <- y
    report(
      paste(format(shape, big.mark = ",", scientific = FALSE, trim = TRUE), collapse = " x "),
      seconds = one, two_threads = one / two, input_mb = 8e-6 * length(x), extra_mb = memory,
      frame = time_median(function() pick_variables(y ~ ., frame)$pip, 3)$seconds / one, digits = 3
    )
    rm(x, frame)
  }
}
