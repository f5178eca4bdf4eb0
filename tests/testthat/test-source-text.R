skip_if_not_installed("data.table")
skip_if_not_installed("future.apply")

# One file for each argument, a character vector of lines.
local_files <- function(..., extension = ".csv", envir = parent.frame()) {
  folder <- withr::local_tempdir(.local_envir = envir)
  files <- file.path(folder, paste0("part", seq_len(...length()), extension))
  Map(writeLines, list(...), files, useBytes = TRUE)
  files
}

# All the rows of some files, as a design returns them.
all_rows <- function(files, n, model = ~x) as.data.frame(pick_design(shards(files), n, model))

test_that("a header of numbers is a header", {
  files <- local_files(c("400,410,420", "1,0,2", "0,1,5"), c("400,410,420", "3,1,1", "2,2,7"))
  design <- pick_design(shards(files), 4)
  expect_identical(design$n, 4L)
  expect_named(as.data.frame(design), c("400", "410", "420", ".shard", ".row"))
  expect_equal(design$data$`420`, c(2, 5, 1, 7))
})

test_that("returned rows hold what the files held", {
  ids <- list(
    c("007", "1E3", "12345678901234567", "6\" pipe"), c("007", "008", "109", "110"),
    c("1E3", "2E5", "12", "13"), c("12345678901234567", "12345678901234568", "1", "2"),
    c("1-2-3", "1-2-4", "2020-01-01", "2020-01-02"), c("1.10", "1.1", "a,b", "two\nlines"),
    c("+41790000001", "+41790000002", "+41790000003", "+41790000004")
  )
  for (id in ids) {
    files <- local_files("", "")
    write.csv(data.frame(id = id[1:2], x = 1:2), files[[1]], row.names = FALSE)
    write.csv(data.frame(id = id[3:4], x = 3:4), files[[2]], row.names = FALSE)
    expect_identical(all_rows(files, 4)$id, id)
    if (!any(grepl("[,\"]", id))) {
      bare <- paste0(id, ",", 1:4)
      expect_identical(all_rows(local_files(c("id,x", bare[1:2]), c("id,x", bare[3:4])), 4)$id, id)
    }
  }
  files <- local_files(c(
    "x,day,time,big,flag", "1,2024-02-09,2024-02-09T10:00:00+01:00,3000000000,TRUE",
    "2,2024-03-01,2024-03-01 08:30:00,1e+05,"
  ))
  expect_identical(as.list(all_rows(files, 2)[2:5]), list(
    day = as.Date(c("2024-02-09", "2024-03-01")),
    time = as.POSIXct(c("2024-02-09 09:00", "2024-03-01 08:30"), "UTC"),
    big = c(3e9, 1e5), flag = c(TRUE, NA)
  ))
})

test_that("a column has one type in all the files", {
  files <- local_files(c("dose,x", "100000,9", "5,1", "5,0"), c("dose,x", "1e+05,-9", "2.5,2"))
  stacked <- data.frame(dose = c(1e5, 5, 5, 1e5, 2.5), x = c(9, 1, 0, -9, 2))
  once <- quota(~dose, at_most = 1)
  expect_identical(pick_design(shards(files), 2, ~x, quotas = once)$rows, 4:5)
  by_level <- pick_design(shards(files), 4, ~ factor(dose) + x)
  expect_equal(by_level$value, pick_design(stacked, 4, ~ factor(dose) + x)$value)
  expect_length(by_level$parameters, 4)

  files <- local_files(c("site,x", "1,1", "1.10,2"), c("site,x", "north,3", "south,4", "1,5"))
  rows <- all_rows(files, 5, ~ site + x)
  expect_identical(rows$site, c("1", "1.10", "north", "south", "1"))
  typo <- local_files(c("x", 1:9), c("x", 1:9), c("x", 1:8, "n/a"))
  expect_error(all_rows(typo, 2), "x holds text in shard 3.*n/a", class = "detpick_mismatch")
})

test_that("commas in numbers are never guessed at, and options change nothing", {
  files <- local_files(c("x\tcost", "1\t1,200", "2\t950", "3\t2,500"), extension = ".tsv")
  expect_error(all_rows(files, 3, ~cost), "cost.*1,200", class = "detpick_numbers_as_text")
  expect_identical(all_rows(files, 3)$cost, c("1,200", "950", "2,500"))
  european <- local_files(c("x;y", "1,5;1", "2,5;2"))
  expect_error(all_rows(european, 2), "1,5", class = "detpick_numbers_as_text")
  expect_equal(pick_design(shards(european, read.csv2), 2, ~x)$data$x, c(1.5, 2.5))

  files <- local_files(c("x,on,yes,id,day", "1,0,Y,007,2024-01-01", "2,1,N,-,2024-01-02"))
  usual <- all_rows(files, 2)
  withr::local_options(
    datatable.logical01 = TRUE, datatable.logicalYN = TRUE, datatable.na.strings = "-",
    datatable.keepLeadingZeros = FALSE, datatable.verbose = TRUE, OutDec = ",",
    datatable.old.fread.datetime.character = TRUE
  )
  expect_identical(expect_silent(all_rows(files, 2)), usual)
})

test_that("files as spreadsheets save them give the clean result or name the cause", {
  x <- plots_table(40)
  lines <- c(paste(names(x), collapse = ","), do.call(paste, c(x, sep = ",")))
  read <- function(text, end = "\n", start = raw(), connect = file, name = "saved.csv", ...) {
    files <- local_files(lines, "", character())
    files <- c(files, file.path(dirname(files[[1]]), name))
    output <- connect(files[[4]], "wb")
    writeBin(c(start, charToRaw(paste0(text, end, collapse = ""))), output)
    close(output)
    as.data.frame(pick_design(shards(files[if (...length() > 0) 4 else 1:4], ...), 40, ~depth))
  }
  clean <- withr::with_seed(1, read(lines))
  expect_identical(clean$depth, x$depth[clean$.row])
  same <- function(...) expect_identical(withr::with_seed(1, read(...)), clean)
  for (sep in c(";", "\t", "|", " ")) same(chartr(",", sep, lines))
  same(lines, end = "\r\n", start = as.raw(c(0xef, 0xbb, 0xbf)))
  same(c(append(lines, c("", ",,,,"), 10), "", ",,,,"))
  same(c("Plots surveyed in May", "", lines))
  same(c("sep=,", lines))
  same(paste0(lines, ","))
  same(c(lines[[1]], paste0(lines[-1], ",")))
  same(lines, connect = gzfile, name = "saved.csv.gz")
  same(lines, connect = bzfile, name = "saved.csv.bz2")
  same(lines, connect = xzfile, name = "saved.csv.xz")

  named <- function(text, cause) {
    expect_error(read(text), paste0("saved.csv.*", cause), class = "detpick_error")
  }
  titled <- c("Plots surveyed in May,,,,", lines)
  named(titled, "title")
  expect_identical(read(titled, read = function(path) read.csv(path, skip = 1))$id, x$id)
  named(append(lines, "plot0,1,2", 30), "plot0")
  named(append(lines, "plot0,1,2", 2), "plot0")
  named(c(lines, rep(lines[-1], 6), "plot0,1,2", lines[-1]), "plot0")
  latin <- c(lines[-2], rawToChar(c(charToRaw("p,1,1,l"), as.raw(0xe9), charToRaw("ger,1"))))
  named(latin, "UTF-8")
  expect_identical(
    read(latin, read = function(path) read.csv(path, encoding = "latin1"))$soil[[40]], "l\u00e9ger"
  )
  named("<html>Not found</html>", "header")
  gone <- shards(file.path(tempdir(), "gone.csv"))
  expect_error(coreset(gone, 2), "gone.csv", class = "detpick_shard_error")
})

test_that("one thread means one thread in fread() too", {
  asked <- new.env()
  suppressMessages(trace(
    "fread", bquote(assign("threads", c(.(asked)$threads, nThread), .(asked))),
    where = asNamespace("data.table"), print = FALSE
  ))
  withr::defer(suppressMessages(untrace("fread", where = asNamespace("data.table"))))
  pick_design(shards(local_files(c("x", 1:5))), 2, control = pick_control(threads = 1))
  expect_setequal(asked$threads, 1)
})
