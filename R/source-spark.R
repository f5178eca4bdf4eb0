# A sparklyr data frame. Spark may partition a query differently each time, so a pass gathers the
# rows into parts by their values. It runs on the executors, and only its results are collected.

# nolint start: object_name_linter, object_length_linter.
#' @export
list_parts.detpick_spark <- function(x) {
  rlang::check_installed(c("sparklyr", "arrow"), "to read from Spark.")
  if (isTRUE(x$fetch)) {
    return(list(list(label = x$label, shard = 1L)))
  }
  naming_source(x, {
    buckets <- if (is.null(x$by)) max(1, ceiling(count_rows(x$table) / x$max_rows))
    groups <- count_groups(spark_input(x, buckets), "part")
  })
  values <- sub("^=", "", groups$value)
  numbers <- suppressWarnings(as.double(values))
  at <- order(!nzchar(groups$value), numbers, values, method = "radix")
  which <- if (is.null(x$by)) "part" else paste("where", x$by, "is")
  labels <- paste0(x$label, ", ", which, " ", values)
  lapply(seq_along(at), function(i) {
    list(
      label = labels[[at[[i]]]], shard = if (is.null(x$by)) 1L else i, buckets = buckets,
      value = groups$value[[at[[i]]]], size = groups$size[[at[[i]]]]
    )
  })
}

#' @export
send_jobs.detpick_spark <- function(x, jobs, pass) {
  grouped <- !isTRUE(x$fetch)
  pass$options$detpick.threads <- 1L
  texts <- naming_source(x, {
    input <- spark_input(x, jobs[[1]]$buckets %||% 1)
    types <- vapply(sparklyr::sdf_schema(input), `[[`, "", "type")
    context <- list(
      jobs = jobs, pass = pass, columns = x$columns, read = spark_columns(x), key = x$key,
      long = names(types)[types == "LongType"], grouped = grouped
    )
    apply_on_spark(input, context, if (grouped) .Machine$integer.max else x$max_rows)
  })
  done <- lapply(texts[nzchar(texts)], function(text) unserialize(as.raw(utf8ToInt(text) - 256L)))
  results <- job_results(lapply(done, `[[`, "result"), several = TRUE)
  if (!grouped) {
    return(list(stack_tables(results)))
  }
  at <- match(vapply(jobs, `[[`, "", "value"), vapply(done, `[[`, "", "value"))
  if (anyNA(at)) {
    refuse("The rows of {x$label} changed between two readings.", "detpick_shard_error")
  }
  results[at]
}
# nolint end

#' Which columns a pass reads
#' @inheritParams list_parts
#' @noRd
spark_columns <- function(x) used_columns(x, x$columns) | x$columns %in% x$by

#' Those columns under plain names, and `part`, a string that says which part a row is in
#' @inheritParams list_parts
#' @param buckets A count of parts, if there is no `by`.
#' @noRd
spark_input <- function(x, buckets) {
  names <- x$columns[spark_columns(x)]
  plain <- paste0("c", seq_along(names))
  table <- dplyr::select(x$table, dplyr::all_of(stats::setNames(names, plain)))
  part <- if (isTRUE(x$fetch)) {
    "''"
  } else if (is.null(x$by)) {
    hashed <- if (is.null(x$key)) plain else plain[names == x$key]
    sprintf("CAST(PMOD(HASH(%s), %d) AS STRING)", toString(hashed), as.integer(buckets))
  } else {
    sprintf("COALESCE(CONCAT('=', CAST(%s AS STRING)), '')", plain[names == x$by])
  }
  dplyr::mutate(table, part = !!dbplyr::sql(part))
}

#' Run `spark_task()` on the executors
#' @param input A Spark data frame from `spark_input()`.
#' @param context A list for `spark_task()`.
#' @param rows A count, the most rows for one call.
#' @return A character vector of serialized results.
#' @noRd
apply_on_spark <- function(input, context, rows) {
  connection <- sparklyr::spark_connection(input)
  session <- sparklyr::spark_session(connection)
  # A task holds its whole partition, so Spark must not put many parts into one.
  setting <- "spark.sql.shuffle.partitions"
  configuration <- sparklyr::invoke(session, "conf")
  usual <- sparklyr::invoke(configuration, "get", setting)
  wanted <- max(suppressWarnings(as.integer(usual)), length(context$jobs) %/% 2L, na.rm = TRUE)
  sparklyr::invoke(configuration, "set", setting, as.character(wanted))
  name <- basename(tempfile("detpick_"))
  on.exit(try(silent = TRUE, {
    sparklyr::invoke(configuration, "set", setting, usual)
    sparklyr::invoke(sparklyr::invoke(session, "catalog"), "dropTempView", name)
  }))
  # sparklyr unpacks the function before it knows where detpick is installed.
  task <- function(x, context) get("spark_task", asNamespace("detpick"))(x, context)
  environment(task) <- baseenv()
  output <- sparklyr::spark_apply(
    input, task,
    columns = c(if (context$grouped) list(part = "character"), list(result = "character")),
    group_by = if (context$grouped) "part", context = serialize(context, NULL), memory = FALSE,
    name = name, arrow = TRUE, arrow_max_records_per_batch = as.integer(rows)
  )
  sparklyr::sdf_collect(output, arrow = TRUE)$result
}

#' An executor's share of a pass
#' @param x A data frame, some rows of `spark_input()`.
#' @param context A raw vector, the serialized list from `send_jobs()`.
#' @return A data frame with one string: each byte of the serialized result as a letter.
#' @noRd
spark_task <- function(x, context) {
  context <- unserialize(context)
  value <- x$part[[1]]
  jobs <- Filter(function(job) !context$grouped || job$value == value, context$jobs)
  if (length(jobs) == 0) {
    return(data.frame(result = ""))
  }
  result <- run_jobs(jobs, context$pass, function(part) {
    if (context$grouped && nrow(x) != part$size) refuse_changed()
    # arrow makes integers of those that happen to be small.
    x[context$long] <- lapply(x[context$long], bit64::as.integer64)
    names <- context$columns[context$read]
    table <- new_frame(stats::setNames(as.list(x)[seq_along(names)], names), nrow(x))
    if (context$grouped) table <- sort_rows(table, context$key)
    with_blanks(table, context$columns, context$read)
  })
  bytes <- serialize(list(value = value, result = result), NULL)
  data.frame(result = intToUtf8(as.integer(bytes) + 256L))
}
