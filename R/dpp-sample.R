#' Draw from a determinantal point process
#'
#' `dpp_sample()` makes one exact draw. `simulate()` makes many, and shares the preparation among
#' them.
#'
#' @param object A process from [dpp()] or [dpp_regularized()].
#' @param k `NULL` for a random size, or a whole number: condition on the draw having that many
#'   rows, `keep` included. For [dpp()] this is the k-DPP, whose law does not depend on the kernel's
#'   scale.
#' @param keep,drop Integer or logical vectors: condition on these rows being in the draw, or out of
#'   it. Conditions of probability zero are an error.
#' @param nsim A whole number of draws.
#' @param seed `NULL`, or a number for [set.seed()]. R's generator is then left as it was found.
#' @param x A result of `simulate()`.
#' @param row.names,optional Not used.
#' @inheritParams dpp
#' @return `dpp_sample()` gives a sorted integer vector of row positions. `simulate()` gives a list
#'   of them, of class `detpick_draws`. Its `as.data.frame()` and `tidy()` have one row per pick,
#'   with the columns `.draw` and `.row`. Its `"seed"` attribute is as [stats::simulate()]
#'   describes.
#' @examples
#' process <- dpp(quakes, ~ long + lat, kernel = "rbf")
#' dpp_sample(process, k = 8)
#' dpp_sample(process, k = 8, keep = 1:2, drop = quakes$mag < 4.5 & seq_len(1000) > 2)
#'
#' draws <- simulate(process, 100, seed = 1, k = 8)
#' draws
#' head(as.data.frame(draws))
#' @export
dpp_sample <- function(object, k = NULL, keep = NULL, drop = NULL, ...,
                       control = pick_control()) {
  check_no_dots(...)
  given <- check_given(object, k, keep, drop)
  draw_rows(object, 1L, given, control)[[1]]
}

#' @rdname dpp_sample
#' @importFrom stats simulate
#' @export
simulate.detpick_dpp <- function(object, nsim = 1, seed = NULL, k = NULL, keep = NULL, drop = NULL,
                                 ..., control = pick_control()) {
  check_no_dots(...)
  nsim <- check_count(nsim, 0)
  given <- check_given(object, k, keep, drop)
  check_size(nsim, 8 + (given$k %||% 0), "The table of draws")
  if (!exists(".Random.seed", globalenv())) stats::runif(1)
  before <- get(".Random.seed", globalenv())
  if (!is.null(seed)) {
    check_number(seed, -.Machine$integer.max, .Machine$integer.max)
    on.exit(assign(".Random.seed", before, globalenv())) # nolint: object_name_linter.
    set.seed(seed)
  }
  seed <- if (is.null(seed)) before else structure(seed, kind = as.list(RNGkind()))
  structure(
    draw_rows(object, nsim, given, control),
    n = object$n, seed = seed, format_version = format_version, class = c("detpick_draws", "list")
  )
}

#' @rdname dpp_sample
#' @export
as.data.frame.detpick_draws <- function(x, row.names = NULL, optional = FALSE, ...) { # nolint
  x <- unclass(x)
  new_frame(list(.draw = rep(seq_along(x), lengths(x)), .row = as.integer(unlist(x))))
}

#' @rdname dpp_sample
#' @export
tidy.detpick_draws <- function(x, ...) {
  check_no_dots(...)
  as.data.frame(x)
}

#' Probabilities under a determinantal point process
#'
#' `dpp_inclusion()` gives each row's chance of being in a draw, as needed for Horvitz-Thompson
#' estimates. `dpp_log_prob()` gives the log of the chance that a draw is exactly `rows`. Both are
#' exact up to round-off.
#'
#' With `k`, an RBF or precomputed kernel needs its eigenvalues. Unless its rank is low, they take
#' seconds from about 2,000 rows, and eight times as long for twice the rows. See the limits in
#' [dpp()].
#'
#' @inheritParams dpp_sample
#' @param rows An integer or logical vector, one set of rows. Or a list of such sets, as from
#'   [simulate()][dpp_sample].
#' @return `dpp_inclusion()` gives one probability per row of the data. They add up to the expected
#'   size. `dpp_log_prob()` gives one number per set, which is `-Inf` for a set that cannot occur,
#'   such as one whose size is not `k`.
#' @examples
#' process <- dpp(trees)
#' chance <- dpp_inclusion(process, k = 3)
#' sum(chance)
#'
#' # An unbiased estimate of the total volume from three trees
#' rows <- dpp_sample(process, k = 3)
#' sum(trees$Volume[rows] / chance[rows])
#' dpp_log_prob(process, rows, k = 3)
#' @export
dpp_inclusion <- function(object, k = NULL, keep = NULL, drop = NULL, ...,
                          control = pick_control()) {
  check_no_dots(...)
  given <- check_given(object, k, keep, drop)
  chance <- pmin(pmax(ask_law(core_dpp_inclusion, object, given, control = control), 0), 1)
  chance[given$keep] <- 1
  chance[given$drop] <- 0
  used <- object$features$rows
  if (is.null(used)) chance else replace(numeric(object$n), used, chance)
}

#' @rdname dpp_inclusion
#' @export
dpp_log_prob <- function(object, rows, k = NULL, keep = NULL, drop = NULL, ...,
                         control = pick_control()) {
  check_no_dots(...)
  given <- check_given(object, k, keep, drop)
  if (missing(rows)) refuse("{.arg rows} is missing. It must hold row numbers.")
  if (inherits(rows, "detpick_selection")) rows <- rows$rows
  sets <- lapply(if (is.list(rows)) rows else list(rows), check_positions, object$n, arg = "rows")
  used <- object$features$rows
  if (!is.null(used)) sets <- lapply(sets, match, used)
  possible <- vapply(sets, function(set) {
    !anyNA(set) && length(set) == (given$k %||% length(set)) &&
      all(given$keep %in% set) && !any(given$drop %in% set)
  }, NA)
  logs <- ask_law(core_dpp_log_probs, object, given, sets[possible], control = control)
  replace(ifelse(possible, 0, -Inf), possible, pmin(logs, 0))
}

#' Check the conditions on a draw
#' @inheritParams dpp_sample
#' @return A list of `k`, `keep` and `drop`, in the positions of the rows in use. Tests set its
#'   `route`: a number of the core's `Route`, and optionally the landmarks and the pool size.
#' @noRd
check_given <- function(object, k, keep, drop) {
  if (!inherits(object, "detpick_dpp")) {
    refuse("{.arg object} must come from {.fn dpp} or {.fn dpp_regularized}, not
            {describe_value(object)}.")
  }
  keep <- check_positions(keep, object$n)
  drop <- unique(check_positions(drop, object$n, repeats = TRUE))
  both <- keep[keep %in% drop]
  if (length(both) > 0) {
    refuse_impossible("Row {first_few(both)} is in both {.arg keep} and {.arg drop}.")
  }
  used <- object$features$rows
  keep <- among_used_rows(keep, used, "keep")
  if (!is.null(used)) drop <- which(used %in% drop)
  if (!is.null(k)) {
    k <- check_count(k, 0)
    left <- nrow(object$features$matrix) - length(drop)
    if (k > left) {
      refuse("{.arg k} is {k}, but only {left} row{?s} can be drawn.", "detpick_k_too_large")
    }
    if (k < length(keep)) {
      refuse_impossible("{.arg keep} has {length(keep)} rows, but {.arg k} is {k}.")
    }
  }
  list(k = k, keep = keep, drop = drop, route = NULL)
}

#' Put a request to the law of a process under conditions
#' @inheritParams dpp_sample
#' @inheritParams call_core
#' @param given A list from `check_given()`.
#' @noRd
ask_law <- function(binding, object, given, ...) {
  call_dpp(binding, object, given, ..., features = object$features, given = given)
}

#' Draws, in the input's positions
#' @inheritParams ask_law
#' @param count An integer.
#' @noRd
draw_rows <- function(object, count, given, control) {
  draws <- ask_law(core_dpp_draws, object, given, count, control = control, random = TRUE)
  used <- object$features$rows
  if (is.null(used)) draws else lapply(draws, function(rows) used[rows])
}
