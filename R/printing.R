# Pieces that the print methods share. They use cat(), so users' text is never read as markup.

#' Print a title and aligned "Label  text" lines
#' @param title A string.
#' @param fields A named character vector.
#' @noRd
print_fields <- function(title, fields) {
  cat(title, "\n", sep = "")
  labels <- paste0("  ", format(names(fields)), "  ")
  width <- max(getOption("width") - nchar(labels[[1]]), 30)
  for (i in seq_along(fields)) {
    lines <- strwrap(fields[[i]], width)
    margins <- c(labels[[i]], rep(strrep(" ", nchar(labels[[i]])), length(lines) - 1))
    cat(paste0(margins, lines, "\n"), sep = "")
  }
}

#' Print as much of a data frame as fits a few lines
#' @param frame A data frame.
#' @param most A count of rows.
#' @noRd
print_head <- function(frame, most = 6) {
  shown <- utils::head(frame[seq_len(min(ncol(frame), 40))], most)
  widths <- vapply(seq_along(shown), function(j) {
    lines <- utils::capture.output(print(shown[j], digits = 4, row.names = FALSE))
    max(nchar(lines, "width", allowNA = TRUE), 0, na.rm = TRUE)
  }, 0)
  shown <- shown[seq_len(max(1, sum(cumsum(widths) < getOption("width"))))]
  cat("\n")
  print(shown, digits = 4, row.names = FALSE)
  hidden <- dim(frame) - dim(shown)
  if (any(hidden > 0)) {
    nouns <- paste0(c("row", "column"), ifelse(hidden == 1, "", "s"))
    parts <- paste(format_count(hidden), "more", nouns)
    cat("... ", paste(parts[hidden > 0], collapse = " and "), ": see as.data.frame()\n", sep = "")
  }
}
