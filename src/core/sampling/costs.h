#ifndef DETPICK_SAMPLING_COSTS_H
#define DETPICK_SAMPLING_COSTS_H

#include <algorithm>
#include <cmath>

#include "core/linalg/types.h"

// Rough costs, in nanoseconds of one thread, of work on a kernel of n rows for draws of k. They
// choose among exact routes, and so never change a law.

namespace detpick {

struct PoolShape {
  Index landmarks;
  Index pool;

  // A pool of q rows is accepted with probability near exp(-k^2 / 2q), and costs q^3 / 3.
  static PoolShape for_size(Index k) { return {6 * k + 20, std::max((k * k + 4) / 5, 8 * k)}; }
  // The rows that the landmarks are chosen from, enough to add little to the pools' own noise.
  Index sample() const { return 8 * (pool + landmarks); }
};

namespace cost {

// `entry` is the cost of one entry of the kernel.
inline double cholesky(double n, double entry) { return n * n * (0.007 * n + entry); }
inline double eigen(double n) { return n * n * (0.1 * n + 50); }
inline double low_rank(double n) { return 4e4 * n + 2e8; }
inline double spectral_draw(double n, double k) { return n * (k + 10) + 0.4 * k * k * k; }
inline double thinning(double n, double k) {
  return n * (0.04 * k * k + 4) + 0.03 * k * k * k * k + 3000 * k;
}
// About one thinning in 2 sqrt(k) has k rows.
inline double dense_draw(double n, double k) { return 2 * std::sqrt(k) * thinning(n, k); }
inline double landmarks(double n, PoolShape shape, double entry) {
  const double m = shape.landmarks;
  return n * m * (0.025 * m + entry) + m * m * (0.3 * shape.pool + 2 * m);
}

}  // namespace cost
}  // namespace detpick

#endif
