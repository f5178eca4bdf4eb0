# Runs `check` on the portable kernels, and on AVX2 and AVX-512 where the processor has them.
on_each_vector_path <- function(check) {
  withr::defer(core_limit_lanes(8))
  for (lanes in c(2, 4, 8)) {
    core_limit_lanes(lanes)
    check()
  }
}
