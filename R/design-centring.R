# Powers of a column far from zero, such as a year or a timestamp, lose their curvature to round-off
# before the engine sees them. Where moving the origin leaves the problem as it is, move it.

#' The model matrix with distant columns centred, or `NULL` if that is needless or not equivalent
#' @param x The user's table.
#' @param built A list from `model_matrix()`.
#' @param problem A list from `design_problem()`, with its basis.
#' @noRd
centred_model <- function(x, built, problem) {
  spec <- problem$spec
  encoding <- built$encoding
  doubtful <- length(problem$basis$aliased) > 0 || problem$basis$noise > 1e-11
  origin_free <- problem$criterion %in% c("D", "V", "I", "G") &&
    is.null(c(spec$prior, spec$family, encoding$ranges))
  if (!doubtful || !origin_free || is.null(encoding$terms)) {
    return(NULL)
  }
  data <- take_rows(x, built$rows %||% seq_len(nrow(x)))[encoding$variables]
  ranges <- lapply(Filter(is_quantity, data), numeric_range)
  distant <- names(Filter(function(ends) abs(mean(ends)) > 3 * diff(ends), ranges))
  probe <- take_rows(data, rep(problem$basis$anchors, 3))
  distant <- Filter(function(name) is_origin_free(encoding, probe, name, distant), distant)
  if (length(distant) == 0) {
    return(NULL)
  }
  # A range of width two is mapped to -1..1 by a shift alone.
  encoding$ranges <- lapply(ranges[distant], function(ends) round(mean(ends)) + c(-1, 1))
  list(matrix = encode_rows(encoding, data, "x"), rows = built$rows, encoding = encoding)
}

#' Does shifting one column only recombine the model's columns, with determinant one?
#' @param encoding An encoding from `model_matrix()`.
#' @param probe A data frame of rows that span the model.
#' @param name A string, the column to shift.
#' @param distant A character vector of columns that are given harmless values first.
#' @noRd
is_origin_free <- function(encoding, probe, name, distant) {
  for (j in seq_along(distant)) {
    probe[[distant[[j]]]] <- 0.5 + 2 * ((seq_len(nrow(probe))^2 * sqrt(j + 1.1)) %% 1)
  }
  shifted <- probe
  shifted[[name]] <- probe[[name]] + 0.7
  # A term such as factor(year) refuses these values, and is not free of the origin.
  both <- tryCatch(
    lapply(list(probe, shifted), encode_rows, encoding = encoding, arg = "x"),
    detpick_error = function(cause) NULL
  )
  if (is.null(both)) {
    return(FALSE)
  }
  before <- qr(both[[1]], tol = 1e-10)
  volume <- function(factored) sum(log(abs(diag(factored$qr)[seq_len(factored$rank)])))
  all(colSums(qr.resid(before, both[[2]])^2) <= 1e-20 * colSums(both[[2]]^2)) &&
    abs(volume(before) - volume(qr(both[[2]], tol = 1e-10))) < 1e-7
}
