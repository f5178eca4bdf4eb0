skip_if_not_installed("arrow")

fields <- fields_table()

local_parquet <- function(x = fields, envir = parent.frame()) {
  folder <- withr::local_tempdir(.local_envir = envir)
  for (i in 1:3) {
    path <- file.path(folder, paste0(i, ".parquet"))
    arrow::write_parquet(cut_table(x, 3)[[i]], path, chunk_size = 500)
  }
  folder
}

test_that("Parquet files give the in-memory results, however they are cut", {
  folder <- local_parquet()
  expect_verbs_of(shards(folder), fields)
  for (max_rows in c(1e6, 1000)) {
    design <- expect_design_of(shards(folder, max_rows = max_rows), fields)
    expect_identical(design$data$note, fields$note[design$rows])
    expect_equal(design$rows, 2000 * (design$data$.shard - 1) + design$data$.row)
  }
  expect_identical(summary(coreset(shards(folder, max_rows = 1000), 4, ~rain))$rows, rep(2000L, 3))
})

test_that("an Arrow dataset, table or query gives the in-memory results", {
  dataset <- arrow::open_dataset(local_parquet())
  expect_output(print(shards(dataset)), "Arrow dataset.*district")
  expect_verbs_of(shards(dataset), fields)
  design <- expect_design_of(shards(dataset, max_rows = 1300), fields)
  expect_identical(design$data$note, fields$note[design$rows])
  expect_design_of(shards(arrow::arrow_table(fields), max_rows = 1300), fields)
  skip_if_not_installed("dplyr")
  expect_design_of(shards(dplyr::filter(dataset, height > 0)), fields[fields$height > 0, ])
})

test_that("partition folders are columns", {
  folder <- withr::local_tempdir()
  arrow::write_dataset(fields, folder, partitioning = "district")
  file.create(file.path(folder, "_SUCCESS"))
  model <- ~ district * height + rain
  expect_design_of(shards(folder), fields, model)
  expect_design_of(shards(folder), fields)
  expect_design_of(shards(arrow::open_dataset(folder)), fields, model)
})

test_that("passes read only the columns in use, and nested ones come back too", {
  x <- fields
  x$place <- data.frame(east = x$height, north = x$rain)
  x$tags <- as.list(x$note)
  x <- x[c("place", "tags", names(fields))]
  folder <- local_parquet(x)
  for (source in list(shards(folder), shards(arrow::open_dataset(folder)))) {
    settings <- coreset_settings(list(k = 4, model = ~rain))
    survey <- survey_shards(source, settings, NULL, pick_control())
    read <- visit_shards(
      survey, function(x, ...) names(Filter(function(column) !all(is.na(column)), x)),
      stage = "", control = pick_control()
    )
    expect_identical(unique(unlist(read)), "rain")
    rows <- as.data.frame(pick_design(source, 4, ~rain))
    expect_identical(rows$place$north, rows$rain)
    expect_identical(unlist(as.list(rows$tags)), rows$note)
  }
})

test_that("a broken file, or one that is written meanwhile, is named", {
  folder <- local_parquet()
  second <- file.path(folder, "2.parquet")
  rewrite <- function() {
    part <- cut_table(fields, 3)[[2]]
    part$height[[777]] <- 50
    arrow::write_parquet(part, second)
  }
  fails <- function(source, pattern) {
    arrow::write_parquet(cut_table(fields, 3)[[2]], second)
    local_change_between_passes(rewrite)
    expect_error(pick_design(source, 8, ~height), pattern, class = "detpick_shard_error")
  }
  fails(shards(folder), "2.parquet.*changed")
  arrow::write_parquet(cut_table(fields, 3)[[2]], second)
  fails(shards(arrow::open_dataset(folder)), "Arrow dataset")
  writeBin(readBin(second, raw(), 2000), second)
  expect_error(pick_design(shards(folder), 8, ~height), "2.parquet", class = "detpick_shard_error")
})
