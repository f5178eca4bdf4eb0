#ifndef DETPICK_SAMPLING_EIGENBASIS_H
#define DETPICK_SAMPLING_EIGENBASIS_H

#include "core/runtime/context.h"
#include "core/sampling/shared.h"

namespace detpick {

// The features F = diag(scale) * x. `scale` is empty for all ones.
struct ScaledRows {
  Shared<Matrix> x;
  Shared<Vector> scale;

  double scale_at(Index i) const { return scale.size() > 0 ? scale[i] : 1; }
  Matrix rows(const Indices& at) const;
  // Rows first, ..., first + count - 1 of F * transform.
  Matrix times(const MatrixView& transform, Index first, Index count) const;
  // The rows times `weights`, which may be empty for all ones.
  ScaledRows weighted(Vector weights) const {
    if (weights.size() == 0) return *this;
    if (scale.size() > 0) weights.array() *= scale.array();
    return {x, std::move(weights)};
  }
};

// The orthonormal eigenvectors U = F * transform of a kernel, or U = x if `transform` is empty.
// With a transform, U need not be formed: for eigenvectors J and row i,
//
//   |U[i, J]|^2 <= (mass[i] - mass[i - 1]) * max(reach[J]).
struct Eigenbasis {
  ScaledRows features;
  Shared<Matrix> transform;
  Shared<Vector> mass;
  Shared<Vector> reach;

  bool is_formed() const { return transform.size() == 0; }
  Index rank() const { return is_formed() ? features.x.cols() : transform.cols(); }
  Matrix rows(const Indices& at) const;
  Matrix times(const MatrixView& right, Context& context) const;
  // The diagonal of U diag(weights) U'.
  Vector leverage(const VectorView& weights, Context& context) const;
  // The basis U * rotation, for a rotation with orthonormal columns.
  Eigenbasis rotated(const MatrixView& rotation, Context& context) const;
};

inline Eigenbasis formed_basis(Matrix vectors) { return {{std::move(vectors), {}}, {}, {}, {}}; }

// The kernel U diag(sigma^2) U', with sigma positive and decreasing.
struct KernelSpectrum {
  Eigenbasis basis;
  Vector sigma;
  bool from_kernel = false;  // from its entries, which hold half the digits that features do

  // Keeps the eigenvectors whose sigma is above `floor`.
  void truncate(double floor);
};

// The spectrum of F F' and, if asked, the coordinates C of F = U C.
KernelSpectrum row_spectrum(const ScaledRows& features, Context& context,
                            Matrix* coordinates = nullptr);

// At most as many rows as columns, with the same cross product as x.
Matrix reduced_rows(const MatrixMap& x, Context& context);

}  // namespace detpick

#endif
