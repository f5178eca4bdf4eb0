#' How tables and formulas are read
#'
#' Every function turns a table and a formula into numbers in the same way, and gives the columns
#' that [lm()] would. Earlier runs, prediction points, new data and other shards get the same ones.
#'
#' @section Columns:
#' A model can use numbers (64-bit integers and matrices too), logical values, text, factors, dates,
#' times and durations. Other rows are converted to the units, time zone and levels of the first
#' table. A column of any other class is refused.
#'
#' Text is refused where it looks like a mistake: nearly all numbers or dates, an id swept in by
#' `~ .`, blank labels, or labels that differ only in case, spaces or Unicode form. Wrap the column
#' in `factor()` to use its labels as they are.
#'
#' @section Terms:
#' * Most terms, such as `log(x)`, `I(x > 5)` or `cut(x, c(0, 5, 10))`, take one row at a time. So
#'   does your own function, if its body only assigns names and combines such terms.
#' * Some learn from the table: `scale()`, `poly()`, splines, `cut(x, 3)`, and summaries as in
#'   `I(x - mean(x))`. What they learn is kept, at any depth, and other rows reuse it.
#' * Any other term, such as `rank(x)` or `ave(x, g)`, has values for its own table's rows only.
#'   Other rows, coresets and shards are refused. Store it as a column, or, for a function `f` of
#'   one value at a time, write `sapply(x, f)`.
#' * An `offset()` counts wherever there is a family.
#'
#' A result keeps the functions and constants that its formula refers to, and nothing else of the
#' place where the formula was written.
#'
#' @section Coded units:
#' Each quantity that the formula multiplies or raises to a power is mapped to \eqn{[-1, 1]}, so in
#' `~ log(dose) + I(log(dose)^2)` it is the logarithm that is coded. Factors get orthonormal
#' (Helmert) contrasts, and two levels become -1 and 1.
#'
#' In a model without an intercept, columns that add up to one total in every row are a mixture, and
#' stay as they are. If nothing stands in for the intercept, quantities are scaled and not centered,
#' since centering would change the model.
#'
#' @examples
#' design <- pick_design(trees, 6, ~ scale(Girth) + I(scale(Girth)^2) + log(Height))
#' design_variance(design, data.frame(Girth = 12, Height = 80))
#' @name formulas
NULL
