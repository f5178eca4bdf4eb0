# From the user's table to the kernel that dpp(), pick_diverse() and coreset() work on:
# L[i, j] = quality[i] * quality[j] * (similarity(x[i, ], x[j, ]) + ridge * (i == j)).

# The most rows of a precomputed kernel that are tested whole, in seconds or in a moment.
whole_psd_rows <- 6000
quick_psd_rows <- 2000

#' Check a kernel's arguments and build its features
#' @param x A data frame or a matrix of doubles, from `as_table()`.
#' @param model A one-sided formula or `NULL`.
#' @param kernel A string, one of `kernels`.
#' @param quality `NULL`, one number per row, or a one-sided formula such as `~ score`. A column
#'   named in that formula is not swept into the features by default.
#' @param bandwidth `NULL` or a number, the length scale h in exp(-distance^2 / (2 h^2)).
#' @param ridge A number.
#' @param na_action A string, "fail" or "omit".
#' @param like `NULL`, or the `encoding` of an earlier result. It then stands in for `model`,
#'   `kernel`, `bandwidth` and `ridge`, and its levels, centres and scales are reused.
#' @param kernels A character vector, the kernels on offer.
#' @param k `NULL` for a process. For a diverse subset, about how many rows it will have: the
#'   default bandwidth then suits that many, and a ridge may repair a precomputed kernel.
#' @param source What holds the features: `x`, or a `dist` object or sparse matrix that it labels.
#' @param control A [pick_control()] list.
#' @return A list, which C++ reads with `from_features()`: `matrix` (the features, or the kernel
#'   itself); `rows`, the input positions of its rows, or `NULL` if none was omitted; `n`, the
#'   number of input rows; `kernel`; `bandwidth`; `ridge`; `quality`, `NULL` or one number per row
#'   of `matrix`; and `encoding`, which is plain data.
#' @noRd
kernel_features <- function(x, model = NULL, kernel = "linear", quality = NULL, bandwidth = NULL,
                            ridge = 0, na_action = "fail", like = NULL,
                            kernels = c("linear", "cosine", "rbf", "precomputed"),
                            k = NULL, source = x, control = current_control()) {
  encoding <- like %||% kernel_settings(kernel, kernels, bandwidth, ridge)
  na_action <- check_choice(na_action, c("fail", "omit"))
  scores <- check_quality(quality, x, na_action)
  if (is_compact(source)) {
    built <- compact_rows(source, scores, na_action)
  } else if (encoding$kernel %in% c("precomputed", "marginal")) {
    built <- stored_kernel(x, model, scores)
    if (is.null(k)) {
      check_kernel_matrix(built$matrix, whole_psd_rows, NULL, control)
    } else {
      check_kernel_matrix(built$matrix, quick_psd_rows, encoding$ridge, control)
    }
  } else {
    model <- model %||% model_without(quality, x)
    built <- feature_rows(x, model, scores, na_action, like, encoding$kernel != "tanimoto")
    encoding[names(built$encoding)] <- built$encoding
  }
  if (isTRUE(encoding$directions)) built$matrix <- unit_rows(built$matrix)
  if (encoding$kernel == "rbf") {
    encoding$bandwidth <- encoding$bandwidth %||% default_bandwidth(built$matrix, k, control)
  }
  list(
    matrix = built$matrix, rows = built$rows, n = nrow(x), kernel = encoding$kernel,
    bandwidth = encoding$bandwidth, ridge = encoding$ridge,
    quality = if (is.null(built$rows)) scores else scores[built$rows], encoding = encoding
  )
}

#' Check the arguments that say which kernel is meant
#' @inheritParams kernel_features
#' @noRd
kernel_settings <- function(kernel, kernels, bandwidth, ridge) {
  kernel <- check_choice(kernel, kernels)
  if (!is.null(bandwidth)) {
    if (kernel != "rbf") refuse("{.arg bandwidth} applies only to {.code kernel = \"rbf\"}.")
    bandwidth <- check_number(bandwidth, 1e-300, exclusive = TRUE)
  }
  list(kernel = kernel, bandwidth = bandwidth, ridge = check_number(ridge %||% 0, 0, arg = "ridge"))
}

#' Check quality scores
#' @inheritParams kernel_features
#' @return `NULL` or a double vector, which is `NA` in rows to omit.
#' @noRd
check_quality <- function(quality, x, na_action) {
  if (is.null(quality)) {
    return(NULL)
  }
  if (rlang::is_formula(quality, lhs = FALSE)) {
    data <- if (is.matrix(x)) take_rows(x, seq_len(nrow(x))) else x
    quality <- tryCatch(
      eval(quality[[2]], data, environment(quality)),
      error = function(cause) refuse("{.arg quality} cannot be evaluated.", parent = cause)
    )
  }
  if (is.numeric(quality)) quality <- plain_column(quality, "quality")
  if (!is.numeric(quality) || length(quality) != nrow(x)) {
    refuse("{.arg quality} must hold one number for each of the {format_count(nrow(x))} rows, not
            {describe_value(quality)}.")
  }
  quality <- as.double(quality)
  unknown <- missing_in_column(quality)
  if (length(unknown) > 0) {
    if (na_action == "fail") {
      refuse(c(
        "{.arg quality} is missing or infinite in row {first_few(unknown)}.",
        i = "Use {.code na_action = \"omit\"} to skip such rows."
      ), "detpick_missing_values")
    }
    quality[unknown] <- NA
  }
  if (min(quality, 0, na.rm = TRUE) < 0) {
    refuse(c(
      "{.arg quality} is negative in row {first_few(which(quality < 0))}.",
      i = "It multiplies each row. For scores on a log scale, use {.code exp(score)}."
    ))
  }
  quality
}

#' The formula `~ . - score` for `quality = ~ score`, and otherwise `NULL`
#' @param formulas A formula, or a list in which formulas and column names count.
#' @inheritParams kernel_features
#' @noRd
model_without <- function(formulas, x) {
  used <- if (is.data.frame(x)) columns_named(formulas, names(x))
  if (length(used) > 0) {
    right <- Reduce(function(sum, name) call("-", sum, as.name(name)), used, quote(.))
    rlang::new_formula(NULL, right, baseenv())
  }
}

#' The columns that some arguments mention
#' @inheritParams model_without
#' @param columns A character vector of names.
#' @noRd
columns_named <- function(formulas, columns) {
  if (!is.list(formulas)) formulas <- list(formulas)
  mentioned <- lapply(Filter(rlang::is_formula, formulas), all.vars)
  intersect(unlist(c(mentioned, Filter(rlang::is_string, formulas))), columns)
}

#' The feature matrix: standardized numbers and one indicator per level, or a matrix as it is
#' @inheritParams kernel_features
#' @param scores `NULL` or a double vector from `check_quality()`.
#' @param standardize A flag. If not, numbers stay as they are and logicals become 0 and 1.
#' @return A list of `matrix`, `rows` and `encoding`.
#' @noRd
feature_rows <- function(x, model, scores, na_action, like, standardize) {
  if (!standardize && is.data.frame(x)) {
    x <- with_columns(x, lapply(Filter(is.logical, x), `+`, 0))
  }
  if (is.null(like)) {
    built <- model_matrix(x, model, na_action, "indicator", in_place = TRUE)
  } else {
    built <- encode_table(like$model, x, na_action, in_place = TRUE)
  }
  if (anyNA(scores)) {
    rows <- built$rows %||% seq_along(scores)
    scored <- rows_left(length(rows), which(is.na(scores[rows]))) %||% seq_along(rows)
    built$matrix <- slice_table(built$matrix, scored)
    built$rows <- rows[scored]
  }
  scaling <- NULL
  if (!isTRUE(built$encoding$as_is)) {
    scaling <- like$scaling %||% learn_scaling(built$matrix, built$encoding)
    if (!standardize) {
      scaling$centres[] <- 0
      scaling$scales[] <- 1
    }
    built$matrix <- core_standardize(built$matrix, scaling$columns, scaling$centres, scaling$scales)
  }
  built$encoding <- list(model = built$encoding, scaling = scaling)
  built
}

#' Which model columns are features, and their centres and scales
#' @param matrix A model matrix of doubles, or a list of its columns.
#' @param encoding Its encoding, from `model_matrix()`.
#' @noRd
learn_scaling <- function(matrix, encoding) {
  columns <- which(encoding$assign > 0)
  if (length(columns) == 0) refuse("{.arg model} has no terms.")
  indicator <- categorical_terms(encoding)[encoding$assign[columns]]
  moments <- call_core(core_column_moments, matrix)[, columns, drop = FALSE]
  # A column that varies only by round-off is constant, and must not be blown up to unit variance.
  constant <- moments[2, ] <= 4 * .Machine$double.eps * abs(moments[1, ])
  scales <- ifelse(constant, ifelse(moments[2, ] > 0, Inf, 1), moments[2, ])
  list(
    columns = columns, centres = ifelse(indicator, 0, moments[1, ]),
    scales = ifelse(indicator, 1, scales)
  )
}

#' For each term, whether all its variables are categorical
#' @inheritParams learn_scaling
#' @noRd
categorical_terms <- function(encoding) {
  if (is.null(encoding$terms)) {
    return(encoding$labels %in% names(encoding$levels))
  }
  variables <- vapply(as.list(attr(encoding$terms, "variables"))[-1], deparse1, "")
  numeric <- !variables %in% names(encoding$levels)
  unname(colSums(attr(encoding$terms, "factors")[numeric, , drop = FALSE]) == 0)
}

#' Check a kernel that the user computed
#' @inheritParams feature_rows
#' @inheritParams kernel_features
#' @return A list of `matrix` and `rows`.
#' @noRd
stored_kernel <- function(x, model, scores) {
  if (!is.null(model)) refuse("{.arg model} does not apply when {.arg x} is itself the kernel.")
  if (is.data.frame(x)) x <- as_table(as.matrix(x))
  if (nrow(x) != ncol(x)) {
    refuse("A kernel must be a square matrix, but {.arg x} is {nrow(x)} by {ncol(x)}.")
  }
  rows <- rows_left(nrow(x), which(is.na(scores)))
  if (!is.null(rows)) x <- x[rows, rows, drop = FALSE]
  incomplete_rows(x, "never", positions = rows)
  list(matrix = x, rows = rows)
}

#' Refuse a kernel that is not symmetric or not positive semidefinite
#' @param x A square matrix of finite doubles.
#' @param psd_rows A count. The full test costs n^3 / 3 operations, so a kernel with more rows than
#'   this is tested in interleaved blocks of a third as many.
#' @param ridge `NULL`, or a number that is added to the diagonal first.
#' @inheritParams kernel_features
#' @noRd
check_kernel_matrix <- function(x, psd_rows, ridge, control) {
  at <- call_core(core_find_asymmetry, x, control = control)
  if (length(at) > 0) refuse_asymmetric(x, at, "x")
  n <- nrow(x)
  parts <- if (n <= psd_rows) 1 else ceiling(3 * n / psd_rows)
  for (part in seq_len(parts)) {
    rows <- seq.int(part, n, by = parts)
    if (call_core(core_is_semidefinite, x, rows, control = control)) next
    block <- x[rows, rows, drop = FALSE]
    repaired <- block + diag(ridge %||% 0, length(rows))
    if (call_core(core_is_semidefinite, repaired, seq_along(rows), control = control)) next
    smallest <- smallest_eigenvalue(block)
    refuse_indefinite(smallest, "x", c(
      if (parts > 1) paste0("That is for rows ", first_few(rows, 3), ". The whole has one as low."),
      paste(
        "A kernel holds similarities, not distances.",
        if (is.null(ridge)) "A constant added to its diagonal" else "A {.arg ridge}",
        "above", signif(-1.001 * smallest, 4), if (parts > 1) "may repair it." else "repairs it."
      )
    ))
  }
}

#' The error for asking more rows of a kernel than its numerical rank
#' @param k,rank Counts.
#' @param features A list from `kernel_features()`.
#' @noRd
refuse_above_rank <- function(k, rank, features) {
  refuse(c(
    "{.arg k} is {k}, but the kernel's numerical rank is {rank}, so every set of {k} rows has
     determinant zero.",
    i = if (!identical(features$encoding$kernel, "marginal")) {
      "Lower {.arg k}, or use {.arg ridge} to add a small number to the kernel's diagonal."
    },
    i = if (features$kernel == "rbf") "A smaller {.arg bandwidth} also raises the rank."
  ), "detpick_above_rank", rank = rank)
}
