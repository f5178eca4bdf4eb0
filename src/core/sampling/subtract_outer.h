#ifndef DETPICK_SAMPLING_SUBTRACT_OUTER_H
#define DETPICK_SAMPLING_SUBTRACT_OUTER_H

#include "core/linalg/simd.h"
#include "core/linalg/types.h"

namespace detpick {

// a -= left * right', for a contiguous a.
struct SubtractOuter {
  template <int Lanes>
  static DETPICK_INLINE void run(double* a, Index rows, Index cols, const double* left,
                                 const double* right) {
    for (Index j = 0; j < cols; ++j, a += rows) {
      const double factor = right[j];
      Index i = 0;
      for (; i + Lanes <= rows; i += Lanes) {
        Pack<Lanes> entry;
        Pack<Lanes> change;
        load(entry, a + i);
        load(change, left + i);
        entry -= change * factor;
        store(entry, a + i);
      }
      for (; i < rows; ++i) a[i] -= left[i] * factor;
    }
  }
};

}  // namespace detpick

#endif
