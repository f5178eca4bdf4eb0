# The functions whose effect in a formula is known. A call to any other is right for its own table,
# and says nothing about other rows.

# Each row's result comes from that row of every argument.
row_wise_functions <- c(
  "(", "I", "+", "-", "*", "/", "^", "%%", "%/%", "==", "!=", "<", ">", "<=", ">=", "!", "&", "|",
  "xor", "abs", "sign", "sqrt", "exp", "expm1", "log", "log2", "log10", "log1p", "floor", "ceiling",
  "trunc", "round", "signif", "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinpi",
  "cospi", "tanpi", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "gamma", "lgamma", "digamma",
  "trigamma", "beta", "lbeta", "choose", "lchoose", "factorial", "lfactorial", "pmin", "pmax",
  "ifelse", "cbind", "rowSums", "rowMeans", "identity", "offset", "unname", "drop", "unclass",
  "as.vector", "as.numeric", "as.double", "as.integer", "as.logical", "as.character", "is.na",
  "is.finite", "mapply", "paste", "paste0", "sprintf", "nchar", "substr", "substring", "toupper",
  "tolower", "trimws", "startsWith", "endsWith", "grepl", "sub", "gsub", "chartr", "as.Date",
  "as.POSIXct", "difftime", "strftime", "weekdays", "months", "quarters", "julian", "year",
  "quarter", "month", "week", "day", "yday", "mday", "wday", "hour", "minute", "second", "if_else",
  "fifelse", "between", "coalesce", "case_when", "~",
  outer(c("d", "p", "q"), c("norm", "logis", "exp", "gamma", "beta", "t", "lnorm"), paste0)
)

# The same for the first argument. The others are settings, which hold for all rows.
first_argument_functions <- c(
  "%in%", "match", "is.element", "findInterval", "%*%", "as.POSIXlt", "$", "units<-",
  "sapply", "vapply", "C", "relevel", "cut", "scale", "ns", "bs", "factor", "as.factor", "ordered",
  "as.ordered", "droplevels", "addNA"
)

# They take their levels from the rows that they are given.
factor_functions <- c(
  "factor", "as.factor", "ordered", "as.ordered", "droplevels", "addNA", "interaction"
)

# Each gives a summary of the whole table.
summary_functions <- c(
  "mean", "median", "weighted.mean", "sd", "var", "mad", "IQR", "min", "max", "range", "quantile",
  "fivenum", "sum", "prod", "cor", "cov", "colMeans", "colSums", "length", "nrow", "NROW", "ncol",
  "NCOL", "levels", "nlevels", "unique", "table", "tapply", "any", "all", "pretty", "ecdf"
)

# They read a factor's labels and never its codes, so a new level has a meaning too.
label_functions <- c(
  factor_functions, "(", "I", "==", "!=", "%in%", "is.na", "as.character", "relevel", "paste",
  "paste0", "grepl", "sub", "gsub", "substr", "substring", "toupper", "tolower", "trimws"
)

#' The name of the function that a call is written with, or ""
#' @param code A call, a name or a constant.
#' @noRd
head_name <- function(code) {
  head <- if (is.call(code)) code[[1]]
  if (rlang::is_call(head, c("::", ":::"))) head <- head[[3]]
  if (is.name(head)) as.character(head) else ""
}

#' Which arguments of a call give one value per row
#' @param call A call.
#' @param name A string, the name of its function.
#' @return An integer vector of positions in `call`, or `NULL` if the function is not known.
#' @noRd
row_arguments <- function(call, name) {
  at <- seq_along(call)[-1]
  given <- rlang::names2(as.list(call))[-1]
  if (name %in% first_argument_functions) {
    return(utils::head(c(at[given %in% c("x", "X", "el", "object")], at[given == ""]), 1))
  }
  switch(name,
    # Dates under a pattern. Numbers are padded to the widest one.
    format = if (has_date_pattern(call)) 2L,
    # A column of a matrix, or a look-up in a constant.
    "[" = if (length(call) == 3) 3L else if (rlang::is_missing(call[[3]])) 2L,
    poly = ,
    polym = ,
    interaction = at[given %in% c("", "x")],
    if (name %in% row_wise_functions && !"collapse" %in% given) at
  )
}

#' Is this a call such as `format(day, "%Y")`?
#' @param call A call.
#' @noRd
has_date_pattern <- function(call) {
  length(call) == 3 && is.character(call[[3]]) &&
    rlang::names2(as.list(call))[[3]] %in% c("", "format")
}

#' For each use of a name in some code, the function that takes it
#' @inheritParams head_name
#' @param parent A string, the function that takes `code` itself.
#' @return A character vector of functions, named by the names.
#' @noRd
name_uses <- function(code, parent = "") {
  if (is.name(code)) {
    return(stats::setNames(parent, as.character(code)))
  }
  if (is.call(code)) {
    own <- if (head_name(code) %in% c("(", "I")) parent else head_name(code)
    if (own == "" && !is.name(code[[1]])) own <- "function"
    unlist(lapply(unname(inner_code(code)), name_uses, own))
  }
}
