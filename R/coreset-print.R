#' Print and tidy a coreset
#'
#' @param x,object A result of [coreset()] or [merge_coresets()].
#' @param data A data frame or matrix: the input, with its pieces stacked.
#' @param row.names,optional Not used.
#' @param ... For `plot()`, graphical parameters. Otherwise not used.
#' @return `as.data.frame()` and `tidy()` give the kept rows with all their original columns, their
#'   positions in `.row` and, for several pieces, `.shard`. `summary()` gives a data frame with the
#'   number of rows read from and kept of each piece, and `plot()` draws the latter. `glance()`
#'   gives one row. `augment()` adds the flag `.kept` to all of `data`.
#' @examples
#' halves <- lapply(split(quakes, quakes$lat > -20), coreset, k = 6, model = ~ long + depth)
#' kept <- merge_coresets(halves)
#' glance(kept)
#' summary(kept)
#' @export
print.detpick_coreset <- function(x, ...) {
  settings <- x$settings
  pieces <- if (x$sharded) paste(" in", counted(length(x$sizes), "piece"))
  title <- paste0("Coreset: ", format_count(length(x$rows)), " of ", counted(x$n, "row"), pieces)
  print_fields(title, c(
    Covers = coverage_line(x),
    Model = if (settings$kernel != "precomputed") coreset_model_line(x),
    Quotas = if (length(settings$quotas) > 0) {
      paste(vapply(settings$quotas, describe_quota, ""), collapse = "; ")
    },
    Omitted = if (x$omitted > 0) paste(counted(x$omitted, "row"), "with missing values"),
    Bound = bound_line(x)
  ))
  data <- as.data.frame(x)
  if (nrow(data) > 0) print_head(data[order(!names(data) %in% c(".shard", ".row"))])
  invisible(x)
}

#' The lines of a coreset's printout
#' @inheritParams print.detpick_coreset
#' @noRd
coverage_line <- function(x) {
  settings <- x$settings
  if (settings$purpose == "diverse") {
    return(paste0(
      "diverse subsets of up to ", counted(x$k, "row"), ", ", settings$kernel, " kernel",
      if (!is.null(settings$bandwidth)) paste(", bandwidth", format(settings$bandwidth, digits = 3))
    ))
  }
  paste0(
    "designs of up to ", counted(x$k, "run"),
    if (settings$criterion == "D") ", criterion D" else ", every criterion",
    if (settings$replace) ", with repeats only", if (x$independent) ", with no prior"
  )
}

#' @rdname coverage_line
#' @noRd
coreset_model_line <- function(x) {
  model <- x$encoding$model
  terms <- if (isTRUE(model$as_is)) "the matrix's columns" else first_few(model$labels, 8)
  paste0(terms, " (", counted(length(x$encoding$scaling$columns %||% model$columns), "column"), ")")
}

#' @rdname coverage_line
#' @noRd
bound_line <- function(x) {
  bound <- format(ceiling(100 * x$bound) / 100)
  paste0(
    if (x$settings$criterion == "D") {
      paste("the best log determinant falls by at most", bound)
    } else {
      paste0("the best weights on it are at most exp(", bound, ") times worse than any design")
    },
    if (x$depth > 1) paste(", after", counted(x$depth - 1, "reduction"))
  )
}

#' @rdname print.detpick_coreset
#' @export
as.data.frame.detpick_coreset <- function(x, row.names = NULL, optional = FALSE, ...) { # nolint
  tag_rows(take_rows(x$table, seq_along(x$rows)), x$rows, x)
}

#' The piece that each of some rows comes from
#' @param rows A numeric vector of positions in the stacked pieces.
#' @param sizes An integer vector, each piece's number of rows.
#' @noRd
shard_of <- function(rows, sizes) findInterval(rows, cumsum(c(0, sizes)), left.open = TRUE)

#' Add `.row`, and for several pieces `.shard`, to some rows
#' @param data A data frame.
#' @param rows A numeric vector, their positions in the stacked pieces.
#' @param origin A list with `sizes`, each piece's number of rows, and the flag `sharded`.
#' @noRd
tag_rows <- function(data, rows, origin) {
  before <- cumsum(c(0, origin$sizes))
  shard <- shard_of(rows, origin$sizes)
  tags <- c(if (origin$sharded) list(.shard = shard), list(.row = as.integer(rows - before[shard])))
  with_columns(data, tags)
}

#' @rdname print.detpick_coreset
#' @export
tidy.detpick_coreset <- function(x, ...) {
  check_no_dots(...)
  as.data.frame(x)
}

#' @rdname print.detpick_coreset
#' @export
glance.detpick_coreset <- function(x, ...) {
  check_no_dots(...)
  new_frame(list(
    purpose = x$settings$purpose, k = x$k, size = length(x$rows), n = x$n,
    pieces = length(x$sizes), depth = x$depth, bound = x$bound
  ))
}

#' @rdname print.detpick_coreset
#' @export
augment.detpick_coreset <- function(x, data, ...) {
  check_no_dots(...)
  add_column(data, x$n, ".kept", tabulate(x$rows, x$n) > 0)
}

#' @rdname print.detpick_coreset
#' @export
summary.detpick_coreset <- function(object, ...) {
  check_no_dots(...)
  sizes <- object$sizes
  shard <- shard_of(object$rows, sizes)
  new_frame(list(shard = seq_along(sizes), rows = sizes, kept = tabulate(shard, length(sizes))))
}

#' @rdname print.detpick_coreset
#' @export
plot.detpick_coreset <- function(x, ...) {
  counts <- summary(x)
  do.call(graphics::barplot, utils::modifyList(list(
    height = counts$kept, names.arg = counts$shard, col = "#0072B2", border = NA, las = 1,
    xlab = "Piece", ylab = "Rows kept",
    main = paste("The coreset keeps", format_count(length(x$rows)), "of", counted(x$n, "row"))
  ), list(...)))
  invisible(x)
}
