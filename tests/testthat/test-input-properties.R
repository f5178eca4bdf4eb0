# Random formulas on random column classes. The truth is base R's model matrix of the whole table,
# with every column in its plainest class.

number_classes <- list(
  identity, as.integer, I, function(v) as.difftime(v, units = "mins"), function(v) .Date(v),
  function(v) .POSIXct(v, "UTC"), stats::ts, function(v) bit64::as.integer64(v)
)
label_classes <- list(identity, factor, I, function(v) factor(v, c("unused", sort(unique(v)))))

cube <- function(v) (v / 50)^3
standard <- function(v) (v - mean(v)) / sd(v)
term_shapes <- rlang::exprs(
  N, log(N), I(N^2), I(N %% 7 > 2), scale(N), I(scale(N)^2), poly(N, 2), splines::ns(N, 2),
  I(abs(N - median(N))), cut(N, 2), pmin(N, 40), cube(N), I(standard(N)^3), scale(sqrt(N)):G,
  G, factor(G), I(G == "b"), relevel(factor(G), "c"), as.integer(factor(G)), poly(scale(N), 2),
  rank(N), ave(N, G), cumsum(N)
)

random_case <- function() {
  plain <- data.frame(
    a = sample(90, 48) + 0, b = sample(90, 48) + 0, c = sample(90, 48) + 0,
    g = sample(rep(c("a", "b", "c"), 16))
  )
  classes <- c(sample(number_classes, 3, TRUE), sample(label_classes, 1))
  terms <- Map(function(shape, name) {
    number <- if (identical(shape, quote(N))) as.name(name) else call("as.numeric", as.name(name))
    do.call(substitute, list(shape, list(N = number, G = quote(g))))
  }, sample(term_shapes, 3), c("a", "b", "c"))
  join <- function(left, right) call(sample(c("+", "+", "*"), 1), left, right)
  list(
    plain = plain, typed = new_frame(Map(function(v, as) as(v), plain, classes)),
    model = rlang::new_formula(NULL, Reduce(join, terms), environment()),
    bound = any(c("rank", "ave", "cumsum") %in% unlist(lapply(terms, all.names)))
  )
}

test_that("all verbs and all kinds of input agree with base R, or refuse", {
  skip_if_not_installed("bit64")
  skip_if_not_installed("future.apply")
  set.seed(11)
  checked <- 0
  while (checked < 25) {
    case <- random_case()
    x <- case$typed
    model <- case$model
    truth <- model.matrix(model, case$plain)
    scaled <- sweep(truth, 2, sqrt(colSums(truth^2)) + 1e-300, "/")
    if (ncol(truth) > 12 || kappa(scaled, exact = TRUE) > 1e4) next
    checked <- checked + 1
    label <- deparse1(model)
    k <- ncol(truth) + 3
    value <- function(rows) exp(-2 * mean(log(abs(diag(qr.R(qr(truth[rows, ])))))))
    agrees <- function(design, earlier = NULL) {
      expect_equal(design$value, value(c(earlier, design$rows)), tolerance = 1e-6, label = label)
    }
    design <- pick_design(x, k, model)
    agrees(design)
    expect_equal(score_design(design, x)$value[[1]], design$value, label = label)
    some <- sample(48, 3)
    other <- take_rows(x, some)[4:1]
    agrees(pick_design(x, k, model, existing = other), some)
    variance <- rowSums((truth[some, ] %*% solve(qr.R(qr(truth[design$rows, ]))))^2)
    expect_equal(design_variance(design, other), variance, ignore_attr = TRUE, label = label)
    pieces <- shards(lapply(split(1:48, rep(1:3, c(2, 30, 16))), take_rows, x = x))
    if (case$bound) {
      expect_error(pick_design(pieces, k, model), class = "detpick_error")
      expect_error(coreset(x, k, model), class = "detpick_bound_term")
    } else {
      agrees(pick_design(pieces, k, model))
      agrees(pick_design(coreset(x, k, model), k))
    }
    y <- drop(scaled %*% rnorm(ncol(truth))) + rnorm(48, sd = 0.01)
    fit <- pick_variables(update(model, y ~ .), cbind(x, y = y))
    expected <- drop(truth %*% coef(fit))[some]
    expect_equal(predict(fit, other), expected, ignore_attr = TRUE, label = label)
    for (verb in c(
      function(x) pick_diverse(x, 2, model)$value, function(x) dpp_inclusion(dpp(x, model = model))
    )) {
      expected <- withr::with_seed(1, verb(case$plain))
      expect_equal(withr::with_seed(1, verb(x)), expected, ignore_attr = TRUE, label = label)
    }
  }
})
