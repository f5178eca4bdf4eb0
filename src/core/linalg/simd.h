#ifndef DETPICK_LINALG_SIMD_H
#define DETPICK_LINALG_SIMD_H

#include <atomic>
#include <utility>

// R compiles for the oldest processor of its family, so hot loops are written once, as templates on
// the number of lanes, and compiled a second time for AVX2:
//
//   struct Scale {
//     template <int Lanes>
//     static DETPICK_INLINE void run(double* x, Index n, double by);
//   };
//   run_vectorized<Scale>(x, n, 2.0);
//
// A kernel works on raw pointers, and never passes a Pack to a function by value: that would tie
// the function's calling convention to one instruction set.

#define DETPICK_INLINE inline __attribute__((always_inline))
#define DETPICK_UNROLL _Pragma("GCC unroll 16")

// MinGW's GCC cannot align the stack for AVX (GCC bug 54412).
#if defined(__x86_64__) && !defined(__MINGW32__)
#define DETPICK_HAS_AVX2
#endif

namespace detpick {

template <int Lanes, class Scalar>
struct PackOf {
  typedef Scalar Type __attribute__((vector_size(sizeof(Scalar) * Lanes)));
};

// `Lanes` numbers in one register.
template <int Lanes, class Scalar = double>
using Pack = typename PackOf<Lanes, Scalar>::Type;

template <class Vec, class Scalar>
DETPICK_INLINE void load(Vec& into, const Scalar* from) {
  __builtin_memcpy(&into, from, sizeof(Vec));
}

template <class Vec, class Scalar>
DETPICK_INLINE void store(const Vec& from, Scalar* into) {
  __builtin_memcpy(into, &from, sizeof(Vec));
}

template <class Vec>
DETPICK_INLINE double sum_lanes(const Vec& pack) {
  double total = 0;
  DETPICK_UNROLL
  for (unsigned i = 0; i < sizeof(Vec) / sizeof(pack[0]); ++i) total += pack[i];
  return total;
}

inline bool processor_has_avx2() {
#ifdef DETPICK_HAS_AVX2
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
  return false;
#endif
}

// Tests lower this to force a narrower path: 4 is AVX2, and 2 is portable.
inline std::atomic<int> most_lanes{8};

inline bool using_avx2() {
  return most_lanes.load(std::memory_order_relaxed) >= 4 && processor_has_avx2();
}

#ifdef DETPICK_HAS_AVX2
template <class Kernel, class... Args>
__attribute__((target("avx2,fma"))) auto run_avx2(Args&&... args) {
  return Kernel::template run<4>(std::forward<Args>(args)...);
}
#endif

template <class Kernel, class... Args>
auto run_vectorized(Args&&... args) {
#ifdef DETPICK_HAS_AVX2
  if (using_avx2()) return run_avx2<Kernel>(std::forward<Args>(args)...);
#endif
  return Kernel::template run<2>(std::forward<Args>(args)...);
}

}  // namespace detpick

#endif
