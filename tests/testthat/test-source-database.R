skip_if_not_installed("dbplyr")
skip_if_not_installed("bit64")

local_database <- function(engine, x, name = "fields", envir = parent.frame()) {
  skip_if_not_installed(engine)
  connection <- switch(engine,
    RSQLite = DBI::dbConnect(RSQLite::SQLite(), ":memory:", extended_types = TRUE),
    duckdb = DBI::dbConnect(duckdb::duckdb(bigint = "integer64"), bigint = "integer64")
  )
  withr::defer(if (DBI::dbIsValid(connection)) DBI::dbDisconnect(connection), envir)
  DBI::dbWriteTable(connection, name, x)
  connection
}

for (engine in c("RSQLite", "duckdb")) {
  fields <- fields_table()
  # SQLite has no type for a factor.
  if (engine == "RSQLite") fields$soil <- as.character(fields$soil)

  test_that(paste(engine, "gives the in-memory results"), {
    table <- dplyr::tbl(local_database(engine, fields), "fields")
    expect_output(print(shards(table, by = "district")), "database table.*fields.*By.*district")
    expect_verbs_of(shards(table, by = "district"), fields)
    expect_design_of(shards(table), fields)
    even <- quota(~district, exactly = 20)
    expect_design_of(shards(table, max_rows = 1300), fields, quotas = even)
    design <- expect_design_of(shards(table, by = "district", max_rows = 1300), fields)
    expect_identical(unique(fields$district)[design$data$.shard], design$data$district)
    early <- fields$day < as.Date("2024-01-05")
    days <- dplyr::tbl(local_database(engine, fields[early, ]), "fields")
    expect_identical(pick_design(shards(days, by = "day"), 4, ~height)$n, sum(early))
    high <- dplyr::filter(dplyr::group_by(table, soil), height > 0)
    expect_design_of(shards(high, by = "soil"), fields[fields$height > 0, ])
  })

  test_that(paste(engine, "may return rows in any order"), {
    connection <- local_database(engine, fields)
    shuffled <- dplyr::tbl(connection, dplyr::sql(
      "SELECT * FROM fields ORDER BY random() LIMIT 1000000"
    ))
    run <- function(table, model, ...) {
      withr::with_seed(1, as.data.frame(pick_design(shards(table, ...), 30, model)))
    }
    # In the second model, thousands of rows are copies of each other.
    for (model in c(fields_model, ~ soil + district)) {
      rows <- run(shuffled, model, max_rows = 2500)
      expect_identical(rows, run(dplyr::tbl(connection, "fields"), model, max_rows = 2500))
      expect_rows_of(rows, fields)
    }
    expect_error(pick_design(shards(shuffled), 8, ~rain, keep = 5), "key", class = "detpick_error")
    kept <- pick_design(shards(shuffled, key = "id", max_rows = 2500), 8, ~rain, keep = 4321)
    expect_true("field 4321" %in% kept$data$note)
    expect_error(pick_design(shards(shuffled, key = "soil"), 8, ~rain), "soil repeats")
    by_row <- quota(fields$soil, at_most = 3)
    expect_error(pick_design(shards(shuffled), 8, ~rain, quotas = by_row), "Name a column")
  })

  test_that(paste(engine, "takes names and values as text, and missing groups as a shard"), {
    x <- data.frame(c(NA, "x'); DROP TABLE t; --", "b"), 1:30 / 7, 30:1, paste("row", 1:30))
    names(x) <- c("a\"; DROP TABLE t; --", "dose (mg) `x`", "select", "value")
    name <- "my \"table\"; --"
    table <- dplyr::tbl(local_database(engine, x, name), name)
    design <- pick_design(shards(table, by = names(x)[[1]], max_rows = 4), 2, ~`dose (mg) \`x\``)
    expect_identical(design$n, 30L)
    expect_equal(design$data[order(-design$data$select), 1:4], x[c(1, 30), ], ignore_attr = TRUE)
    expect_error(shards(table, by = "a"), "name of a column", class = "detpick_error")
  })

  test_that(paste(engine, "is named when it changes or closes"), {
    fails <- function(change, pattern, ...) {
      connection <- local_database(engine, fields)
      source <- shards(dplyr::tbl(connection, "fields"), ...)
      local_change_between_passes(function() change(connection))
      expect_error(pick_design(source, 8, ~height), pattern, class = "detpick_shard_error")
    }
    run <- function(sql) function(connection) DBI::dbExecute(connection, sql)
    fails(run("UPDATE fields SET height = 9 WHERE note = 'field 77'"), "fields.*changed")
    fails(run("DELETE FROM fields WHERE note = 'field 77'"), "north.*changed", by = "district")
    fails(run("INSERT INTO fields (height) VALUES (99)"), "fields.*changed", max_rows = 2000)
    fails(DBI::dbDisconnect, "table.*fields")

    connection <- local_database(engine, fields)
    source <- shards(dplyr::tbl(connection, "fields"))
    DBI::dbDisconnect(connection)
    expect_error(pick_design(source, 8, ~height), "table.*fields", class = "detpick_shard_error")
  })
}

test_that("passes ask only for the columns in use, and the last query for few rows", {
  fields <- fields_table()
  source <- shards(dplyr::tbl(local_database("RSQLite", fields), "fields"))
  asked <- new.env()
  where <- asNamespace("detpick")
  note <- bquote(assign("sql", c(.(asked)$sql, as.character(returnValue())), .(asked)))
  suppressMessages(trace("shard_query", exit = note, where = where, print = FALSE))
  withr::defer(suppressMessages(untrace("shard_query", where = where)))
  pick_design(source, 20, ~ height + rain)
  expect_match(utils::head(asked$sql, -1), "^SELECT `height`, `rain`\\sFROM")
  expect_match(utils::tail(asked$sql, 1), "`height` IN \\(")
})
