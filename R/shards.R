#' Data in many pieces
#'
#' Describes a table that is stored as several files, queries or anything else that a function can
#' read. Nothing is read yet. Give the result as `x` to [pick_design()], [design_weights()],
#' [score_design()], [pick_diverse()] or [coreset()].
#'
#' @section Where the work runs:
#' Shards are read and reduced through the future.apply package, under your own [future::plan()]:
#' in this process by default, or in several, or on a cluster. A worker is sent the sources and not
#' the data, holds one shard at a time, and needs detpick installed. With several workers each uses
#' one thread. Results do not depend on the plan.
#'
#' @section What is computed:
#' A first pass fixes the model for all shards: factor levels, ranges, and terms that learn from the
#' data. Shards may be sorted, lack levels, order their columns differently or be empty. Terms that
#' learn take one more pass. `poly()` in one variable needs only a summary of each shard. Others,
#' such as `scale(x)`, splines or `I(x - mean(x))`, gather their columns in this process, unless you
#' write their constants out. Terms such as `rank(x)` or `cut(x, 3)` are refused.
#'
#' The design functions solve on the best rows of each shard, ask every shard for rows that would
#' improve the result, and repeat until none does. That usually takes three to five passes in all,
#' and the efficiency holds against all the rows. Blocks and the randomized methods are not offered.
#'
#' [pick_diverse()] starts from the union of the shards' coresets, and then asks them up to six
#' times for their best swaps. Above 20,000 rows, its default bandwidth comes from a sample of that
#' size.
#'
#' In a result, `.shard` is the source's position in `sources` and `.row` the position in that
#' shard. `rows` and `keep`, and vectors given to `quality` or [quota()], refer to the table that
#' stacking the shards would give.
#'
#' A shard that cannot be read, has other columns, changes between passes or takes its worker down
#' stops the call with an error that names it.
#'
#' @param sources A vector or a list with one entry per shard.
#' @param read A function of one source that returns a data frame or a numeric matrix, with the same
#'   rows in the same order every time. The default takes tables as they are, and reads the path of
#'   a delimited UTF-8 file with a header and decimal points. It skips blank rows, takes empty cells
#'   as missing, and keeps ids such as `007` as text.
#' @return A list of class `detpick_shards`.
#' @seealso `vignette("data-in-pieces")`
#' @examplesIf rlang::is_installed(c("future.apply", "data.table"))
#' files <- file.path(tempdir(), paste0(levels(iris$Species), ".csv"))
#' for (i in 1:3) write.csv(split(iris, iris$Species)[[i]], files[[i]], row.names = FALSE)
#' flowers <- shards(files)
#' flowers
#' pick_design(flowers, 9, ~ Species + Petal.Length + Sepal.Width)
#' unlink(files)
#' @export
shards <- function(sources, read = NULL) {
  if (missing(sources) || length(sources) == 0) {
    refuse(c("{.arg sources} is empty.", i = "If it comes from {.fn list.files}, check the path."))
  }
  if (length(dim(sources)) > 1 || !(is.list(sources) || is.atomic(sources))) {
    refuse(c(
      "{.arg sources} must be a vector or a list with one entry per shard, not
       {describe_value(sources)}.",
      i = if (is.data.frame(sources)) "To cut a data frame into shards, use {.fn split}."
    ))
  }
  if (!is.null(read) && !is.function(read)) {
    refuse("{.arg read} must be a function of one source, not {describe_value(read)}.")
  }
  sources <- as.list(sources)
  if (is.null(read)) {
    paths <- vapply(sources, rlang::is_string, NA)
    other <- which(!paths & lengths(lapply(sources, dim)) != 2)
    if (length(other) > 0) {
      refuse("Source {other[[1]]} is neither a path nor a table, so {.arg read} is needed.")
    }
    # A worker may have another working directory.
    sources[paths] <- normalizePath(as.character(unlist(sources[paths])), mustWork = FALSE)
  }
  new_result(list(sources = sources, read = read), "detpick_shards")
}

#' @export
print.detpick_shards <- function(x, ...) {
  print_fields(paste("Data in", counted(length(x$sources), "shard")), c(
    Sources = first_few(shard_labels(x), 3),
    Reader = if (is.null(x$read)) "the default" else "your own function"
  ))
  invisible(x)
}

#' What to call each shard in a message, such as "shard 2 (may.csv)"
#' @param shards A [shards()] list.
#' @noRd
shard_labels <- function(shards) {
  names <- rlang::names2(shards$sources)
  plain <- !nzchar(names) & vapply(shards$sources, function(source) {
    is.atomic(source) && length(source) == 1
  }, NA)
  names[plain] <- vapply(shards$sources[plain], as.character, "")
  named <- nzchar(names) & names != seq_along(names)
  paste0("shard ", seq_along(names), ifelse(named, paste0(" (", names, ")"), ""))
}

#' Read one shard
#' @param source One entry of the sources.
#' @param read The user's function, or `NULL`.
#' @inheritParams read_delimited
#' @return A data frame or a matrix, which may have no rows.
#' @noRd
read_shard <- function(source, read, text) {
  if (is.null(read) && is.character(source)) read <- function(path) read_delimited(path, text)
  x <- if (is.null(read)) source else read(source)
  if (identical(nrow(x), 0L)) slice_table(x, integer()) else as_table(x, "read(source)")
}
