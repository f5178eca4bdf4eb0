cube <- function(m, ...) {
  do.call(design_region, c(setNames(rep(list(c(-1, 1)), m), paste0("x", seq_len(m))), list(...)))
}

quadratic <- function(m) reformulate(c(".^2", sprintf("I(x%d^2)", seq_len(m))))

quick <- pick_control(effort = 0.1)
