#' Print, summarize and plot a determinantal point process
#'
#' `summary()`, `tidy()` and `augment()` are built on [dpp_inclusion()], and have its limits.
#' `plot()` marks a draw among all the rows: on the two features if there are two, and otherwise on
#' the first two principal components.
#'
#' @param x,object A process from [dpp()] or [dpp_regularized()].
#' @inheritParams dpp_sample
#' @param rows An integer vector, the draw to plot. The default is a new one.
#' @param data A data frame or matrix: the table that the process was made from.
#' @param ... For `plot()`, arguments of [graphics::plot.default()]. For `summary()`, `tidy()`,
#'   `augment()` and `glance()`, those of [dpp_inclusion()], such as `control`.
#' @return `summary()` gives a list with the `expected_size` and the `inclusion` probabilities.
#'   `as.data.frame()` and `tidy()` give `.row` and `.inclusion`, and `augment()` adds `.inclusion`
#'   to `data`. `glance()` gives one row: the kernel, the number of rows, the rank if it is known,
#'   and the expected size. `plot()` returns the draw, invisibly.
#' @examples
#' process <- dpp(faithful, kernel = "rbf")
#' summary(process, k = 10)
#' plot(process, k = 10)
#' head(augment(process, faithful, k = 10))
#' @export
print.detpick_dpp <- function(x, ...) {
  print_fields(dpp_title(x), c(dpp_lines(x), Size = size_line(x)))
  invisible(x)
}

#' @rdname print.detpick_dpp
#' @export
summary.detpick_dpp <- function(object, k = NULL, keep = NULL, drop = NULL, ...) {
  inclusion <- dpp_inclusion(object, k, keep, drop, ...)
  new_result(
    list(
      title = dpp_title(object), lines = dpp_lines(object), k = k,
      expected_size = sum(inclusion), inclusion = inclusion
    ),
    "detpick_dpp_summary"
  )
}

#' @export
print.detpick_dpp_summary <- function(x, ...) {
  chance <- x$inclusion
  top <- utils::head(order(-chance), 5)
  size <- signif(x$expected_size, 4)
  middle <- stats::median(chance)
  print_fields(x$title, c(
    x$lines,
    Size = if (is.null(x$k)) paste(size, "on average") else paste("fixed at", x$k),
    Inclusion = sprintf("%.3g to %.3g, median %.3g", min(chance), max(chance), middle),
    Likeliest = paste(sprintf("row %d (%.3g)", top, chance[top]), collapse = ", ")
  ))
  invisible(x)
}

#' @export
print.detpick_draws <- function(x, ...) {
  sizes <- lengths(unclass(x))
  cat(
    counted(length(x), "exact draw"),
    if (length(x) > 0) paste(" of", paste(unique(range(sizes)), collapse = " to ")), " from ",
    counted(attr(x, "n"), "row"), "\n",
    sep = ""
  )
  for (i in seq_len(min(length(x), 6))) {
    cat("  [[", i, "]] ", if (sizes[[i]] > 0) first_few(x[[i]], 8) else "no rows", "\n", sep = "")
  }
  if (length(x) > 6) cat("...", format_count(length(x) - 6), "more: see as.data.frame()\n")
  invisible(x)
}

#' @rdname print.detpick_dpp
#' @export
as.data.frame.detpick_dpp <- function(x, row.names = NULL, optional = FALSE, ...) { # nolint
  tidy.detpick_dpp(x)
}

#' @rdname print.detpick_dpp
#' @export
tidy.detpick_dpp <- function(x, k = NULL, ...) {
  new_frame(list(.row = seq_len(x$n), .inclusion = dpp_inclusion(x, k, ...)))
}

#' @rdname print.detpick_dpp
#' @export
augment.detpick_dpp <- function(x, data, k = NULL, ...) {
  add_column(data, x$n, ".inclusion", dpp_inclusion(x, k, ...))
}

#' @rdname print.detpick_dpp
#' @export
glance.detpick_dpp <- function(x, ...) {
  new_frame(list(
    kernel = x$kernel, n = x$n, rank = known_rank(x) %||% NA_integer_,
    expected_size = sum(dpp_inclusion(x, ...))
  ))
}

#' @rdname print.detpick_dpp
#' @export
plot.detpick_dpp <- function(x, k = NULL, keep = NULL, drop = NULL,
                             rows = dpp_sample(x, k, keep, drop), ...) {
  rows <- check_positions(rows, x$n)
  used <- x$features$rows %||% seq_len(x$n)
  marked <- among_used_rows(rows, x$features$rows, "rows")
  # More points than this only slow the device down.
  others <- spread_rows(length(used), 5000)
  at <- c(marked, others)
  axes <- if (is.null(x$axes)) plot_axes(x$features, at) else lapply(x$axes, `[`, used[at])
  settings <- list(
    xlab = names(axes)[[1]], ylab = names(axes)[[2]], pch = 16, cex = 0.6, col = "grey75",
    main = paste("A draw of", counted(length(rows), "row"))
  )
  draw <- function(...) graphics::plot(axes[[1]], axes[[2]], ...)
  do.call(draw, utils::modifyList(settings, list(...)))
  first <- seq_along(marked)
  graphics::points(axes[[1]][first], axes[[2]][first], pch = 21, cex = 1.3, bg = "#D55E00")
  invisible(rows)
}

#' Two coordinates for some rows
#' @param features A list from `kernel_features()`.
#' @param at An integer vector of rows in use.
#' @return A named list of two numeric vectors.
#' @noRd
plot_axes <- function(features, at) {
  x <- features$matrix
  # A stored kernel's columns serve as features: the similarities to some of the rows.
  columns <- if (is_stored(features)) round(seq(1, ncol(x), length.out = min(ncol(x), 200)))
  x <- x[at, columns %||% TRUE, drop = FALSE]
  if (ncol(x) > 2) {
    varying <- apply(x, 2, function(column) any(column != column[[1]]))
    if (any(varying)) x <- x[, varying, drop = FALSE]
  }
  if (ncol(x) > 2) {
    x <- stats::prcomp(x, rank. = 2)$x
    return(list(`Principal component 1` = x[, 1], `Principal component 2` = x[, ncol(x)]))
  }
  axes <- as.list(take_rows(x, seq_along(at)))
  if (ncol(x) == 1) c(axes, list(Row = features$rows[at] %||% at)) else axes
}

#' The first line of a process's printout
#' @param process A list from `new_dpp()`.
#' @noRd
dpp_title <- function(process) {
  paste(
    if (process$kernel == "regularized") "Regularized determinantal" else "Determinantal",
    "point process on", counted(nrow(process$features$matrix), "row")
  )
}

#' The kernel's rank, or `NULL` if it has not been computed or has no meaning
#' @inheritParams dpp_title
#' @noRd
known_rank <- function(process) {
  if (!is.null(process$decomposition$sigma)) length(process$decomposition$sigma)
}

#' The labelled lines that describe a process
#' @inheritParams dpp_title
#' @noRd
dpp_lines <- function(process) {
  features <- process$features
  omitted <- process$n - nrow(features$matrix)
  omitted <- if (omitted > 0) paste(counted(omitted, "row"), "with missing values")
  if (process$kernel == "regularized") {
    p <- process$decomposition$state$p
    ends <- paste(unique(signif(range(p), 3)), collapse = " to ")
    return(c(
      Model = paste0(
        counted(ncol(features$matrix), "parameter"), ", prior of rank ",
        nrow(process$decomposition$prior)
      ),
      p = paste0(ends, ", sum ", signif(sum(p), 4)),
      Omitted = omitted
    ))
  }
  standardized <- !is.null(features$encoding$scaling)
  c(
    Kernel = paste(collapse = ", ", c(
      process$kernel,
      if (!is.null(process$bandwidth)) paste("bandwidth", signif(process$bandwidth, 4)),
      if (features$ridge > 0) paste("ridge", signif(features$ridge, 4)),
      if (!is.null(features$quality)) "with quality scores"
    )),
    Features = if (!is_stored(features)) {
      paste0(counted(ncol(features$matrix), "column"), if (standardized) ", numbers standardized")
    },
    Rank = known_rank(process), Omitted = omitted
  )
}

#' The size of a draw in words, as far as it is known without further work
#' @inheritParams dpp_title
#' @noRd
size_line <- function(process) {
  parts <- process$decomposition
  if (is.null(parts)) {
    return("random unless k is given; every draw is exact")
  }
  expected <- if (!is.null(parts$prior)) {
    sum(dpp_inclusion(process))
  } else if (process$kernel == "marginal") {
    sum(parts$sigma^2)
  } else {
    sum(stats::plogis(2 * log(parts$sigma)))
  }
  paste(signif(expected, 4), "on average unless k is given; every draw is exact")
}
