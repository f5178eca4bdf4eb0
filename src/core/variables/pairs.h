#ifndef DETPICK_VARIABLES_PAIRS_H
#define DETPICK_VARIABLES_PAIRS_H

#include <array>
#include <cstdint>

#include "core/variables/rows.h"

namespace detpick::variables {

// Two correlated columns with opposite effects can each look useless, so no single move finds them.
// This ranks pairs with |rho| > 0.5 by what they would explain together,
// (t_i^2 + t_j^2 - 2 rho t_i t_j) / (1 - rho^2), where t is the cross product with the residual.
//
// With many columns it stores no correlations. Each column is reduced to the signs of 256 random
// projections, and the share of signs that differ estimates the angle between two columns. Sorting
// on some of the signs brings correlated columns close, and only close ones are compared.
class PairFinder {
 public:
  PairFinder(const Rows& data, Context& context);
  // For cross products that are a table.
  explicit PairFinder(const CrossProducts& data) : data_(&data) {}

  // The best `count` pairs of one-column terms that are not in `model`, best first.
  std::vector<Terms> best(const Vector& residual_cross, const Terms& model, Index count,
                          Context& context) const;

  using Sketch = std::array<std::uint64_t, 4>;

 private:
  const CrossProducts* data_;
  std::vector<Sketch> sketches_;
};

}  // namespace detpick::variables

#endif
