skip_if_not_installed("future.apply")

pieces_table <- function() {
  data.frame(a = c(1, 9, 4, 2, 3, 12, 0, 5), g = c("u", "v"), score = c(2, 1, 1, 1, 1, 1, 1, 3))
}

test_that("coresets that do not merge can be built alike, or give way to shards", {
  x <- pieces_table()
  halves <- list(x[1:4, ], x[5:8, ])
  first <- coreset(halves[[1]], 2, ~a)
  merged <- function(first, ...) merge_coresets(first, coreset(halves[[2]], ...))
  expect_refusal(merged(first, 2, ~a, criterion = "A"), "same arguments, or with `like")
  expect_best(pick_design(merged(first, 2, ~a), 2), x, ~a)
  expect_best(pick_design(merged(first, like = first), 2), x, ~a)

  first <- coreset(halves[[1]], 3, ~ poly(a, 2))
  expect_refusal(merged(first, 3, ~ poly(a, 2)), "like = first.`, or use `shards")
  best <- sort(pick_design(x, 3, ~ a + I(a^2))$data$a)
  expect_equal(sort(pick_design(merged(first, like = first), 3)$data$a), best)
  expect_equal(sort(pick_design(shards(halves), 3, ~ poly(a, 2))$data$a), best)

  by_vector <- coreset(halves[[1]], 1, ~a, purpose = "diverse", quality = x$score[1:4])
  expect_refusal(merged(by_vector, like = by_vector), "for these rows too, or use a formula")
  by_name <- coreset(halves[[1]], 1, ~a, purpose = "diverse", quality = ~score)
  expect_identical(
    pick_diverse(merged(by_vector, like = by_vector, quality = x$score[5:8]), 1)$rows,
    pick_diverse(merged(by_name, like = by_name), 1)$rows
  )

  x$g[[8]] <- "w"
  start <- function(rows) coreset(x[rows, ], 2, ~ a:g, purpose = "diverse")
  expect_refusal(coreset(x[5:8, ], like = start(1:4)), "a piece that has every level")
  expect_identical(coreset(x[1:4, ], like = start(5:8))$n, 4L)
  expect_equal(
    pick_diverse(shards(list(x[1:4, ], x[5:8, ])), 2, ~ a:g)$value, pick_diverse(x, 2, ~ a:g)$value
  )
})

test_that("a coreset can be built again for what it does not cover", {
  x <- pieces_table()
  kept <- coreset(x, 2, ~a)
  again <- function(k = 2, ...) coreset(x, k, ~a, ...)
  retry <- refused(pick_design(kept, 3), "at most 2, or build it again with `k = 3`")
  expect_best(retry(k = 2), x, ~a)
  expect_best(retry(x = again(3)), x, ~a)
  expect_refusal(retry(k = 2, criterion = "A"), 'again with `criterion = "A"`')
  expect_best(retry(k = 2, x = again(criterion = "A")), x, ~a, criterion = "A")
  expect_refusal(retry(k = 2, prior = 1), "again with `prior = 0`")
  expect_best(retry(k = 2, x = again(prior = 0), prior = 1), x, ~a, prior = 1)
  expect_refusal(retry(x = again(3, replace = TRUE), replace = FALSE), "with `replace = FALSE`")
  expect_best(retry(x = again(3, replace = FALSE), replace = FALSE), x, ~a)
  expect_refusal(retry(k = 2, model = ~score), "Leave `model` out")
  expect_best(retry(k = 2, x = coreset(x, 2, ~score), model = ~score), x, ~score)
  expect_refusal(pick_diverse(kept, 1), 'purpose = "diverse"')
  expect_identical(pick_diverse(again(purpose = "diverse"), 1)$rows, pick_diverse(x, 1, ~a)$rows)

  retry <- refused(pick_design(again(1), 1), "Build it with `k = 2` or more")
  expect_best(retry(x = again(2), k = 2), x, ~a)
  expect_best(retry(x = coreset(x, 1, ~ 0 + a)), x, ~ 0 + a)
  expect_best(retry(x = again(1, prior = 1)), x, ~a, prior = 1)

  retry <- refused(pick_design(again(criterion = "A"), 2, criterion = "G"), "prediction points")
  expect_best(retry(target = x), x, ~a, criterion = "G")
  expect_best(retry(x = shards(list(x[1:4, ], x[5:8, ])), model = ~a), x, ~a, criterion = "G")

  long <- data.frame(a = 1:50)
  retry <- refused(pick_design(coreset(long, 2, prior = 0), 2, keep = 20), "as `existing`")
  expect_identical(retry(k = 1, keep = NULL, existing = long[20, , drop = FALSE])$rows, 50L)
})

test_that("what pieces do not offer, a table in memory or its shards do", {
  x <- pieces_table()
  parts <- shards(list(x[1:4, ], x[5:8, ]))
  retry <- refused(pick_design(parts, 4, ~a, blocks = c(2, 2)), "table in memory")
  expect_valued(retry(x = x), ~a, ratio = Inf)
  expect_valued(retry(x = as.data.frame(coreset(parts, 4, ~a))), ~a, ratio = Inf)

  retry <- refused(pick_sample(coreset(x, 2, ~a), 2, ~a), "the table itself, or its `shards")
  expect_setequal(retry(x = parts)$rows, retry(x = x)$rows)

  barred <- function(model = ~g, quotas = quota(~g, at_most = c(v = 0)), ...) {
    pick_design(coreset(x, 2, model, quotas = quotas, ...), 2)
  }
  expect_refusal(barred(), "they bar")
  expect_best(barred(quotas = quota(~g, at_most = 1)), x, ~g)
  expect_best(barred(~a), x[x$g == "u", ], ~a)
  expect_equal(barred(prior = 1)$value, d_of(rbind(diag(2), cbind(1, c(0, 0)))))
  short <- quota(x$g[1:4], at_most = 1)
  retry <- refused(pick_design(parts, 2, ~a, quotas = short), "Name a column")
  expect_identical(retry(quotas = quota(~g, at_most = 1))$rows, 6:7)

  kernel <- tcrossprod(diag(4))
  retry <- refused(
    pick_diverse(shards(list(kernel[1:2, ], kernel[3:4, ])), 2, kernel = "precomputed"),
    "Give the features instead"
  )
  expect_volume(retry(kernel = "linear"), kernel)

  expect_refusal(shards(x), "use `split")
  expect_best(pick_design(shards(split(x, x$g)), 2, ~a), x, ~a)
})

test_that("files can be listed, corrected, or read as suggested", {
  x <- pieces_table()
  folder <- withr::local_tempdir()
  paths <- file.path(folder, c("one.csv", "two.csv"))
  save <- function(second = x[5:8, ]) {
    write.csv(x[1:4, ], paths[[1]], row.names = FALSE)
    write.csv(second, paths[[2]], row.names = FALSE)
  }
  design <- function(sources = paths, ...) pick_design(shards(sources, ...), 2, ~a)
  save()
  expect_refusal(design(list.files(file.path(folder, "none"))), "check the path")
  saveRDS(x, file.path(folder, "all.rds"))
  expect_refusal(design(folder), "full.names = TRUE")
  expect_best(design(list.files(folder, "csv", full.names = TRUE)), x, ~a)

  for (path in paths) writeLines(c("Survey,,", readLines(path)), path)
  expect_cause(design(), "Remove it, or give")
  expect_best(design(read = function(path) read.csv(path, skip = 1)), x, ~a)
  save()
  writeLines(c("Survey of,the,plots", readLines(paths[[2]])), paths[[2]])
  expect_cause(pick_design(shards(paths), 4), "the header and not a title")
  writeLines(readLines(paths[[2]])[-1], paths[[2]])
  expect_best(design(), x, ~a)

  cat('3,"Z\xfcrich",1\n', file = paths[[2]], append = TRUE)
  labelled <- function(...) pick_design(shards(paths, ...), 3, ~g)$data$g
  expect_cause(labelled(), "Save it as UTF-8")
  all_three <- c("u", "v", "Z\u00fcrich")
  expect_setequal(labelled(read = function(path) read.csv(path, encoding = "latin1")), all_three)
  writeLines(enc2utf8(readLines(paths[[2]], encoding = "latin1")), paths[[2]], useBytes = TRUE)
  expect_setequal(labelled(), all_three)

  save(transform(x[5:8, ], g = c(1, 2, 1, 2)))
  expect_refusal(labelled(read = read.csv), "colClasses")
  as_text <- function(path) read.csv(path, colClasses = c(g = "character"))
  expect_setequal(pick_design(shards(paths, as_text), 4, ~g)$data$g, c("u", "v", "1", "2"))
})

test_that("a reader can keep the rows' order, and a lost worker can be replaced", {
  withr::local_seed(1)
  x <- data.frame(a = rnorm(6000), b = rnorm(6000))
  halves <- function(i) x[1:3000 + 3000 * (i - 1), ]
  local({
    calls <- 0
    turning <- function(i) {
      calls <<- calls + 1
      halves(i)[if (calls > 2) 3000:1 else 1:3000, ]
    }
    expect_cause(pick_design(shards(1:2, turning), 3), "keep the rows' order")
  })
  best <- pick_design(x, 3)$value
  expect_equal(pick_design(shards(1:2, halves), 3)$value, best)

  skip_on_cran()
  plan <- future::plan(future::multisession, workers = 2)
  withr::defer(future::plan(plan))
  expect_refusal(
    suppressWarnings(pick_design(shards(1:2, function(i) quit("no")), 3)), "future::plan"
  )
  suppressWarnings(future::plan(future::sequential))
  future::plan(future::multisession, workers = 2)
  expect_equal(pick_design(shards(1:2, halves), 3)$value, best)
})

test_that("a query takes a key, and columns by name", {
  skip_if_not_installed("dbplyr")
  skip_if_not_installed("RSQLite")
  x <- transform(pieces_table(), id = 1:8)
  connection <- withr::local_db_connection(DBI::dbConnect(RSQLite::SQLite()))
  DBI::dbWriteTable(connection, "plots", x)
  query <- dplyr::tbl(connection, "plots")
  retry <- refused(pick_design(shards(query), 2, ~a, keep = 1), "a `key`")
  expect_refusal(shards(query, key = "row"), "The columns are a, g, score, id")
  expect_identical(retry(x = shards(query, key = "id"))$data$id, c(1L, 6L))
  expect_refusal(retry(keep = NULL, quotas = quota(x$g, at_most = 1)), "Name a column instead")
  expect_equal(sort(retry(keep = NULL, quotas = quota(~g, at_most = 1))$data$a), c(0, 12))
})
