#ifndef DETPICK_LINALG_SIMD_WIDE_H
#define DETPICK_LINALG_SIMD_WIDE_H

#include <cstddef>

#include "core/linalg/simd.h"

// A third compilation, for AVX-512, of the kernels that are bound by arithmetic.

namespace detpick {

#ifdef DETPICK_HAS_AVX2
template <class Kernel, class... Args>
__attribute__((target("avx512f,avx2,fma"))) auto run_avx512(Args&&... args) {
  return Kernel::template run<8>(std::forward<Args>(args)...);
}
#endif

// As run_vectorized(), for a kernel whose lanes run along `rows` rows. Few rows would leave wide
// registers half empty.
template <class Kernel, class... Args>
auto run_wide([[maybe_unused]] std::ptrdiff_t rows, Args&&... args) {
#ifdef DETPICK_HAS_AVX2
  if (rows >= 64 && most_lanes.load(std::memory_order_relaxed) >= 8 && using_avx2() &&
      __builtin_cpu_supports("avx512f")) {
    return run_avx512<Kernel>(std::forward<Args>(args)...);
  }
#endif
  return run_vectorized<Kernel>(std::forward<Args>(args)...);
}

}  // namespace detpick

#endif
