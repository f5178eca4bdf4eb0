#ifndef DETPICK_SAMPLING_EIGENBASIS_H
#define DETPICK_SAMPLING_EIGENBASIS_H

#include "core/linalg/types.h"
#include "core/runtime/context.h"

namespace detpick {

// The features F = diag(scale) * x. `scale` is empty for all ones.
struct ScaledRows {
  MatrixMap x;
  VectorMap scale;

  double scale_at(Index i) const { return scale.size() > 0 ? scale[i] : 1; }
  // Rows first, ..., first + count - 1 of F * transform.
  Matrix times(const MatrixView& transform, Index first, Index count) const;
};

// The orthonormal eigenvectors U = F * transform of a kernel, or U = x if `transform` is empty.
// With a transform, U need not be formed: for eigenvectors J and row i,
//
//   |U[i, J]|^2 <= (mass[i] - mass[i - 1]) * max(reach[J]).
struct Eigenbasis {
  ScaledRows features;
  MatrixMap transform;
  VectorMap mass;
  VectorMap reach;

  bool is_formed() const { return transform.size() == 0; }
};

// F'F, and the squared row norms of F from the same pass.
Matrix gram_and_norms(const ScaledRows& features, Vector& norms, Context& context);

// The squared row norms of F * transform.
Vector transformed_norms(const ScaledRows& features, const MatrixView& transform, Context& context);

// F = U * coordinates with U = F * transform orthonormal, without squaring the condition number.
// The rank that it finds does not depend on the columns' units.
struct Orthonormalized {
  Matrix transform;
  Matrix coordinates;
};
Orthonormalized orthonormalize(const ScaledRows& features, Context& context);

}  // namespace detpick

#endif
