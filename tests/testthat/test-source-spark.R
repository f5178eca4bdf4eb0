skip_if_not_installed("sparklyr")
skip_if_not_installed("arrow")
skip_if(!nzchar(Sys.getenv("SPARK_HOME")), "SPARK_HOME is not set")

withr::local_dir(withr::local_tempdir())
configuration <- sparklyr::spark_config()
configuration[c("spark.driver.bindAddress", "spark.driver.host")] <- "127.0.0.1"
configuration$spark.ui.enabled <- "false"
configuration$sparklyr.connect.timeout <- 300
# It warns that there is no web interface.
connection <- suppressWarnings(sparklyr::spark_connect("local[2]", config = configuration))
withr::defer(sparklyr::spark_disconnect(connection))

fields <- fields_table()
# Spark has no type for a factor.
fields$soil <- as.character(fields$soil)
names(fields)[names(fields) == "rain"] <- "rain (mm)"
model <- ~ soil + height * `rain (mm)` + seeds + day
path <- file.path(getwd(), "fields.parquet")
arrow::write_parquet(fields, path)
reader <- sparklyr::invoke(sparklyr::spark_session(connection), "read")
table <- sparklyr::sdf_register(sparklyr::invoke(reader, "parquet", list(path)), "fields")

test_that("Spark gives the in-memory design, in whatever order its rows come", {
  # The clock differs between queries, where rand() would keep its seed.
  shuffled <- sparklyr::sdf_sql(connection, "
    SELECT /*+ REPARTITION(3) */ * FROM fields SORT BY hash(note, current_timestamp())
  ")
  expect_design_of(shards(shuffled, max_rows = 2500), fields, model)
})

test_that("Spark serves the other verbs, by the values of a column", {
  source <- shards(table, by = "district", key = "id")
  expect_output(print(source), "Spark table.*fields")
  kept <- coreset(source, 12, model)
  expect_rows_of(kept, fields)
  expect_identical(as.data.frame(kept)$note, fields$note[kept$rows])
})

test_that("passes run on the executors, and one that is lost is an error", {
  driver <- Sys.getpid()
  die_elsewhere <- local(envir = list2env(list(driver = driver), parent = baseenv()), function(x) {
    if (Sys.getpid() != driver) tools::pskill(Sys.getpid(), tools::SIGKILL)
    x
  })
  expect_error(
    pick_design(shards(table), 4, ~ die_elsewhere(height)), "Spark table.*fields",
    class = "detpick_shard_error"
  )
})

test_that("a Spark table that changes or is closed is named", {
  moving <- sparklyr::sdf_sql(connection, "
    SELECT district, height + unix_micros(current_timestamp()) % 1000003 AS height FROM fields
  ")
  expect_error(
    pick_design(shards(moving, by = "district"), 4, ~height), "Spark.*changed",
    class = "detpick_shard_error"
  )
  source <- shards(table)
  sparklyr::spark_disconnect(connection)
  expect_error(pick_design(source, 4, ~height), "table.*fields", class = "detpick_shard_error")
})
