#ifndef DETPICK_SAMPLING_LINEAR_COIN_H
#define DETPICK_SAMPLING_LINEAR_COIN_H

#include <cmath>

#include "core/linalg/types.h"
#include "core/runtime/random.h"

namespace detpick {

// True with probability r = factor * p exactly, where p is the unknown chance that flip() is true.
// It needs r <= exp(-slack) for a slack above zero. This is a linear Bernoulli factory, in the
// manner of Huber (2016).
//
// A walk that steps down with odds r reaches 0 from `height` with probability r^height. To end a
// walk that drifts away, write that as b^-height * (b r)^height, and settle the first part at once.
template <typename Flip>
bool linear_coin(double factor, double slack, Random& random, const Flip& flip) {
  if (factor <= 1) return random.uniform() < factor && flip();
  const auto steps_down = [&] {
    while (random.uniform() * (1 + factor) >= 1) {
      if (flip()) return true;
    }
    return false;
  };
  for (Index height = 1; height > 0; height += steps_down() ? -1 : 1) {
    if (height * slack < 3) continue;
    slack /= 2;
    if (random.uniform() >= std::exp(-slack * height)) return false;
    factor *= std::exp(slack);
  }
  return true;
}

}  // namespace detpick

#endif
