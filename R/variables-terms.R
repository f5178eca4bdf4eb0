# What the prior says of each term: whether it is always in, its odds, and its margins.

#' The positions among `labels` of terms that the user named
#' @param names A character vector.
#' @param labels A character vector of term labels.
#' @param arg A string, the argument's name.
#' @noRd
match_terms <- function(names, labels, arg) {
  unquote <- function(names) gsub("[`\\\\]", "", names)
  found <- match(names, labels)
  if (anyNA(found)) found[is.na(found)] <- match(unquote(names[is.na(found)]), unquote(labels))
  if (anyNA(found)) {
    names <- names[is.na(found)]
    refuse(c(
      "{.arg {arg}} names {.field {first_few(names)}}, which {cli::qty(length(names))}{?is/are}
       not in the model.",
      i = "Its terms are {first_few(labels, 10)}."
    ))
  }
  found
}

#' The positions among `labels` of the terms in `always`
#' @param always The value given.
#' @inheritParams match_terms
#' @noRd
always_terms <- function(always, labels) {
  if (inherits(always, "formula")) {
    always <- attr(stats::terms(always, allowDotAsName = TRUE), "term.labels")
  }
  if (is.null(always) || (is.numeric(always) && all(always %in% seq_along(labels)))) {
    return(unique(as.integer(always)))
  }
  if (!is.character(always)) {
    refuse("{.arg always} must hold names, or positions from 1 to {length(labels)}.")
  }
  unique(match_terms(always, labels, "always"))
}

#' Each term's relative prior odds, or `NULL` if none were given
#' @param prior_weights The value given.
#' @inheritParams match_terms
#' @noRd
term_odds <- function(prior_weights, labels) {
  if (is.null(prior_weights)) {
    return(NULL)
  }
  given <- names(prior_weights)
  odds <- check_weights(prior_weights, "prior_weights")
  if (length(odds) != length(labels)) {
    refuse(c(
      "{.arg prior_weights} has {length(odds)} value{?s}, but there are {length(labels)} terms.",
      i = "They are {first_few(labels, 10)}."
    ))
  }
  if (anyNA(odds)) refuse("{.arg prior_weights} is missing for {first_few(labels[is.na(odds)])}.")
  if (!is.null(given) && !identical(given, labels)) {
    at <- match_terms(given, labels, "prior_weights")
    if (anyDuplicated(at)) refuse("{.arg prior_weights} names {given[anyDuplicated(at)]} twice.")
    odds[at] <- odds
  }
  odds / max(odds)
}

#' For each term, the positions of the other terms that it contains; `NULL` without interactions
#' @param encoding The model matrix's encoding.
#' @noRd
term_margins <- function(encoding) {
  if (all(attr(encoding$terms, "order") == 1)) {
    return(NULL)
  }
  used <- attr(encoding$terms, "factors") > 0
  variables <- split(row(used)[used], col(used)[used])
  users <- split(col(used)[used], factor(row(used)[used], seq_len(nrow(used))))
  sizes <- lengths(variables)
  lapply(unname(variables), function(own) {
    sharing <- unlist(users[own], use.names = FALSE)
    smaller <- sharing[sizes[sharing] < length(own)]
    distinct <- unique(smaller)
    distinct[tabulate(match(smaller, distinct)) == sizes[distinct]]
  })
}

#' Settle which terms are fixed, which are candidates, and on what odds
#' @param encoding The model matrix's encoding.
#' @param options A list from `selection_options()`.
#' @return A list: the `always` and `excluded` terms, their `odds` and `margins`, the columns that
#'   are `covariates`, and `assign`, each candidate column's term and otherwise 0.
#' @noRd
term_roles <- function(encoding, options) {
  always <- always_terms(options$always, encoding$labels)
  odds <- term_odds(options$prior_weights, encoding$labels)
  margins <- if (options$heredity) term_margins(encoding)
  always <- unique(c(always, unlist(margins[always])))
  excluded <- setdiff(which(odds == 0), always)
  excluded <- union(excluded, which(vapply(margins, function(own) any(own %in% excluded), NA)))
  assign <- encoding$assign
  list(
    always = always, excluded = excluded, odds = odds, margins = margins,
    covariates = which(assign %in% always),
    assign = replace(assign, assign %in% c(always, excluded), 0L)
  )
}

#' Take its margins out of each interaction
#'
#' A model that has an interaction has its margins too, so this changes no fit. It frees the slab
#' from the reference levels and origins, which decide what the interaction's raw columns are.
#' @param x A model matrix.
#' @param assign An integer vector, each column's term.
#' @param roles A list from `term_roles()`.
#' @param weights A numeric vector or `NULL`.
#' @return A list: the new `matrix`, and for each `column` the `share` of a `margin` that left it.
#' @noRd
centre_interactions <- function(x, assign, roles, weights) {
  interactions <- intersect(which(lengths(roles$margins) > 0), roles$assign)
  if (length(interactions) == 0) {
    return(list(matrix = x))
  }
  columns <- split(seq_along(assign), factor(assign, seq_along(roles$margins)))
  roots <- sqrt(weights %||% 1)
  centred <- (x - rep(crossprod(prop.table(rep_len(roots^2, nrow(x))), x), each = nrow(x))) * roots
  taken <- vector("list", length(interactions))
  for (i in seq_along(interactions)) {
    own <- columns[[interactions[[i]]]]
    under <- unlist(columns[roles$margins[[interactions[[i]]]]], use.names = FALSE)
    raw <- centred[, own, drop = FALSE]
    fit <- stats::.lm.fit(centred[, under, drop = FALSE], raw)
    kept <- seq_len(fit$rank)
    shares <- matrix(fit$coefficients, length(under))[kept, , drop = FALSE]
    under <- under[fit$pivot[kept]]
    x[, own] <- x[, own] - x[, under, drop = FALSE] %*% shares
    # What an empty cell leaves is rounding.
    x[, own[colSums(fit$residuals^2) < 1e-20 * colSums(raw^2)]] <- 0
    taken[[i]] <- list(own[col(shares)], under[row(shares)], shares)
  }
  part <- function(i) unlist(lapply(taken, `[[`, i))
  list(matrix = x, column = part(1), margin = part(2), share = part(3))
}

#' Coefficients of the columns as they were before `centre_interactions()`
#' @param entries A list of each coefficient's `draw`, `column` and `value`.
#' @param centring The list from `centre_interactions()`.
#' @noRd
restore_margins <- function(entries, centring) {
  width <- ncol(centring$matrix)
  links <- split(seq_along(centring$column), factor(centring$column, seq_len(width)))
  links <- links[entries$column]
  from <- rep(seq_along(links), lengths(links))
  links <- unlist(links, use.names = FALSE)
  cell <- (c(entries$draw, entries$draw[from]) - 1) * width +
    c(entries$column, centring$margin[links]) - 1
  cells <- unique(cell)
  values <- c(entries$value, -entries$value[from] * centring$share[links])
  entries$value <- as.vector(rowsum(values, match(cell, cells), reorder = FALSE))
  entries$draw <- as.integer(cells %/% width + 1)
  entries$column <- as.integer(cells %% width + 1)
  entries
}
