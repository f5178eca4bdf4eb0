#ifndef DETPICK_SAMPLING_WEIGHTED_DRAW_H
#define DETPICK_SAMPLING_WEIGHTED_DRAW_H

#include <algorithm>
#include <numeric>

#include "core/linalg/types.h"
#include "core/runtime/random.h"

namespace detpick {

inline Vector running_sum(Vector weights) {
  std::partial_sum(weights.data(), weights.data() + weights.size(), weights.data());
  return weights;
}

// The first position in [low, high] whose running sum is above `level`, or else `high`.
inline Index first_above(const VectorView& sums, double level, Index low, Index high) {
  return std::upper_bound(sums.data() + low, sums.data() + high, level) - sums.data();
}

// A position drawn in proportion to its weight, given the weights' running sum.
inline Index weighted_draw(const VectorView& sums, Random& random) {
  const Index last = sums.size() - 1;
  return first_above(sums, random.uniform() * sums[last], 0, last);
}

}  // namespace detpick

#endif
