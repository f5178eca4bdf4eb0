# Fails if a message makes a suggestion that no test in test-ways-out-*.R provokes and follows.
# Run it from the package's root, with the package installed.
namespace <- asNamespace("detpick")

# The templates of the `i` bullets anywhere in some code.
suggestions <- function(code, inside = FALSE) {
  if (is.character(code)) {
    return(if (inside) grep(" .*\\.$", code, value = TRUE))
  }
  if (!is.call(code)) {
    return(NULL)
  }
  parts <- as.list(code)
  bullet <- inside | rlang::names2(parts) == "i" & identical(code[[1]], quote(c))
  unlist(Map(suggestions, parts, bullet), use.names = FALSE)
}
written <- unique(unlist(lapply(Filter(is.function, as.list(namespace)), function(f) {
  suggestions(body(f))
})))

shown <- character()
record <- function(message) shown <<- union(shown, message)
tracer <- as.call(list(record, quote(message)))
for (name in c("refuse", "caution", "notify")) {
  suppressMessages(trace(name, tracer, where = namespace, print = FALSE))
}
Sys.setenv(NOT_CRAN = "true")
testthat::test_local(filter = "ways-out", load_package = "installed", reporter = "summary")

missing <- setdiff(written, shown)
if (length(missing) > 0) {
  stop("No test follows:\n", paste("-", gsub("\\s+", " ", missing), collapse = "\n"), call. = FALSE)
}
cat("Tests follow all", length(written), "suggestions.\n")
