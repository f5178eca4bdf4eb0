# Coded units. What is mapped to -1..1 is each quantity that the formula goes on to multiply or to
# raise to a power, so log(dose) is coded after the logarithm. Mixture components stay as they are.

#' Apply a function to the quantities of which a variable is a product of powers
#' @param code A call or a name: one variable of a model, with all that it learns written in.
#' @param visit A function of a quantity's code, which returns the code to put in its place.
#' @inheritParams model_calls
#' @noRd
map_quantities <- function(code, visit, encoding) {
  at <- power_arguments(code, encoding)
  if (is.null(at)) {
    return(visit(code))
  }
  code[at] <- lapply(as.list(code)[at], map_quantities, visit, encoding)
  code
}

#' The positions of the arguments that a call multiplies or raises to powers, or `NULL`
#' @inheritParams map_quantities
#' @noRd
power_arguments <- function(code, encoding) {
  name <- head_name(code)
  if (!name %in% c("I", "(", "*", "/", "^", "poly", "polym")) {
    return(NULL)
  }
  scope <- list(columns = enc2native(encoding$variables))
  varying <- which(vapply(as.list(code), by_row, NA, scope))
  constant <- function(code) eval(code, environment(encoding$terms))
  switch(name,
    "^" = if (identical(unname(varying), 2L) && is_degree(constant(code[[3]]))) 2L,
    poly = ,
    polym = if (isTRUE(constant(code[["raw"]]))) varying,
    # A constant times one quantity is only that quantity in other units.
    "*" = if (length(varying) == 2 || is_product(code[[varying]], encoding)) varying,
    "/" = if (identical(unname(varying), 2L) && is_product(code[[2]], encoding)) 2L,
    varying
  )
}

#' Is this a whole number that can be a polynomial's degree?
#' @param value Any object.
#' @noRd
is_degree <- function(value) rlang::is_scalar_integerish(value, finite = TRUE) && value >= 1

#' Is this code more than one quantity?
#' @inheritParams map_quantities
#' @noRd
is_product <- function(code, encoding) {
  while (head_name(code) %in% c("I", "(")) code <- code[[2]]
  !is.null(power_arguments(code, encoding))
}

#' The text that names a quantity, which is the same for a time and for its number of seconds
#' @inheritParams map_quantities
#' @noRd
quantity_name <- function(code, encoding) {
  if (head_name(code) %in% c("as.numeric", "as.double") && is.name(code[[2]])) {
    kind <- encoding$types[[as.character(code[[2]])]]$kind
    if (!isTRUE(kind %in% c("labels", "logical values"))) code <- code[[2]]
  }
  if (is.name(code)) as.character(code) else deparse1(code, control = "digits17")
}

#' The calls of a model's variables in natural units, without its offsets and bound terms
#' @inheritParams model_calls
#' @noRd
natural_calls <- function(encoding) {
  calls <- encoding[["calls"]] %||% model_calls(encoding)
  calls[!names(calls) %in% c(names(encoding$offsets), names(encoding$bound$values))]
}

#' The values of a model's quantities
#' @inheritParams learn_terms
#' @return A named list of vectors. Quantities that are not one number in each row are left out.
#' @noRd
quantity_values <- function(encoding, data) {
  found <- list()
  for (call in natural_calls(encoding)) {
    map_quantities(call, encoding = encoding, function(code) {
      found[[quantity_name(code, encoding)]] <<- code
    })
  }
  values <- lapply(found, evaluate_call, encoding, data)
  Filter(function(value) !is_categorical(value) && NCOL(value) == 1, values)
}

#' An encoding that measures some quantities from other origins, and in other units
#' @inheritParams model_calls
#' @param units A list of pairs of numbers, an origin and a unit, named by quantities.
#' @noRd
with_units <- function(encoding, units) {
  convert <- function(code) {
    own <- units[[quantity_name(code, encoding), exact = TRUE]]
    if (is.null(own)) {
      return(code)
    }
    call("(", call("/", call("(", call("-", call("as.double", code), own[[1]])), own[[2]]))
  }
  with_calls(encoding, lapply(natural_calls(encoding), map_quantities, convert, encoding))
}

#' An encoding in the units that [lm()] would use, if only its origins were moved
#' @inheritParams model_calls
#' @noRd
without_origins <- function(encoding) {
  if (identical(encoding$coding, "coded")) {
    return(encoding)
  }
  encoding[c("origins", "ranges")] <- NULL
  with_calls(encoding, encoding[["calls"]])
}

#' Put a model in coded units
#' @inheritParams learn_terms
#' @param frame A data frame from `model_frame()`, in natural units.
#' @return The encoding, with `units` as for `with_units()`. Those that it had already are kept.
#' @noRd
code_model <- function(encoding, data, frame) {
  ranges <- lapply(quantity_values(encoding, data), numeric_range)
  bound <- Filter(is_quantity, encoding$bound$values)
  ranges[names(bound)] <- lapply(bound, numeric_range)
  if (!has_intercept(encoding)) encoding$mixture <- encoding$mixture %||% find_mixture(data)
  main <- frame[match(main_effects(encoding), names(frame))]
  constant <- function(column) is_categorical(column) || all(column == column[[1]])
  # Unless the model spans the constant, moving an origin would change the model.
  centered <- has_intercept(encoding) || spans_mixture(encoding) || any(vapply(main, constant, NA))
  units <- lapply(ranges, function(ends) {
    if (centered && ends[[1]] < ends[[2]]) {
      c(mean(ends), diff(ends) / 2)
    } else {
      c(0, max(abs(ends), .Machine$double.xmin))
    }
  })
  units[names(encoding$units)] <- encoding$units
  encoding$units <- units[setdiff(names(units), mixture_quantities(encoding))]
  for (text in intersect(names(bound), names(encoding$units))) {
    own <- encoding$units[[text]]
    encoding$bound$values[[text]] <- (as.double(bound[[text]]) - own[[1]]) / own[[2]]
  }
  with_units(encoding, encoding$units)
}

#' Has the model an intercept?
#' @inheritParams model_calls
#' @noRd
has_intercept <- function(encoding) {
  !isTRUE(encoding$as_is) && !identical(attr(encoding$terms, "intercept"), 0L)
}

#' The text of the variables that are terms by themselves
#' @inheritParams model_calls
#' @noRd
main_effects <- function(encoding) {
  if (is.null(encoding$terms)) {
    return(encoding$variables)
  }
  if (length(encoding$labels) == 0) {
    return(character())
  }
  alone <- attr(encoding$terms, "factors")[, attr(encoding$terms, "order") == 1, drop = FALSE]
  names(model_calls(encoding))[which(rowSums(alone) > 0)]
}

#' A few rows from which a model learns the same levels and coded units as from all of them
#' @inheritParams model_calls
#' @param usable A list from `usable_frame()`.
#' @param coded A flag: will the model be coded?
#' @noRd
example_positions <- function(encoding, usable, coded) {
  values <- if (coded) quantity_values(with_terms(encoding), usable$data)
  extremes <- lapply(values, function(value) c(which.min(value), which.max(value)))
  # Extremes alone are too few to show a mixture.
  spread <- if (coded) spread_rows(nrow(usable$data), 4 * length(values))
  unique(c(level_examples(usable$frame), unlist(extremes, use.names = FALSE), spread))
}
