#ifndef DETPICK_OBJECTIVE_INFORMATION_H
#define DETPICK_OBJECTIVE_INFORMATION_H

#include "core/objective/moves.h"

// The information M = rows' rows is handled through its root: the upper triangular U with
// M^-1 = U U'. Multiplying rows by U gives "local" coordinates, in which M is the identity.

namespace detpick {

// False if M is singular.
bool information_root(const MatrixView& rows, Matrix& root);

// Some points in every block, after a linear map.
class Placements {
 public:
  Placements() = default;
  // `map` has a row for each column of `points`, then one for each block.
  Placements(const MatrixView& points, const Matrix& map);

  Index stride() const { return base_.rows(); }
  Index size() const { return stride() * std::max<Index>(shifts_.rows(), 1); }
  Index columns() const { return base_.cols(); }

  void get(Index placement, VectorSpan out) const;
  // Every placement's inner product with v.
  void dot(const VectorView& v, VectorSpan out) const;
  Vector squared_norms() const;
  // Column c holds the inner products of `chosen[c]` with the placements in its own block.
  Matrix inner_products(const Indices& chosen) const;

 private:
  Matrix base_;
  Matrix shifts_;
};

// Each placement's leverage z' M^-1 z as runs are added to M, by rank-one updates.
struct Leverages {
  // M starts as the identity.
  explicit Leverages(Placements local);
  void add(Index placement);

  Placements placements;
  Vector values;
  Matrix inverse;
  // Of the last run added, before it was: M^-1 z, every placement's product with that, and
  // 1 / (1 + its leverage).
  Vector image, along;
  double shrink = 1;
};

}  // namespace detpick

#endif
