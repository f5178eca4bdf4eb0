#ifndef DETPICK_SAMPLING_COSTS_H
#define DETPICK_SAMPLING_COSTS_H

#include <algorithm>
#include <cmath>

#include "core/sampling/law.h"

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
  bool fits(Index n, const Limits& limits) const {
    return limits.fits(pool, pool) && limits.fits(std::min(n, sample()), landmarks);
  }
};

// The rank of the sketch that sets a Cholesky factor's scale. Beyond 4k it is raised only while it
// is cheap beside a second factor, which a poor scale would need.
inline Index sketch_rank(Index n, Index k) { return std::clamp(n / 10, 4 * k, 12 * k); }

namespace cost {

// `entry` is the cost of one entry of the kernel.
inline double cholesky(double n, double entry) { return n * n * (0.007 * n + entry); }
inline double eigen(double n) { return n * n * (0.1 * n + 50); }
inline double low_rank(double n) { return 4e4 * n + 2e8; }
inline double spectral_draw(double n, double k) { return n * (k + 10) + 0.4 * k * k * k; }
inline double thinning(double n, double k) { return n * (0.04 * k * k + 4) + k * k * (k + 100); }
// About one thinning in 2 sqrt(k) has k rows.
inline double dense_draw(double n, double k) { return 2 * std::sqrt(k) * thinning(n, k); }
inline double sketch(double n, double rank) { return rank * rank * (0.04 * n + 0.05 * rank); }
// A row drawn twice appears once.
inline double distinct(double n, double draws) { return -n * std::expm1(-draws / n); }
inline double pool(double n, PoolShape shape, double entry) {
  return cholesky(distinct(n, shape.pool), entry) + 1e5;
}
// Choosing the landmarks, scoring all rows against them, and one trial pool.
inline double landmarks(double n, PoolShape shape, double entry) {
  const double m = shape.landmarks;
  return sketch(distinct(n, shape.sample()), m) + 2 * eigen(m) + n * m * (0.025 * m + entry) +
         pool(n, shape, entry);
}

}  // namespace cost
}  // namespace detpick

#endif
