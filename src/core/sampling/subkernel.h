#ifndef DETPICK_SAMPLING_SUBKERNEL_H
#define DETPICK_SAMPLING_SUBKERNEL_H

#include <memory>
#include <optional>

#include "core/linalg/kernel_matrix.h"

namespace detpick {

// Some rows of a kernel, reweighted, and conditioned on other rows being in the draw:
//
//   weight_i * weight_j * (L_ij - L[i, keep] L[keep, keep]^-1 L[keep, j]).
//
// Its methods take positions among its own rows.
class Subkernel {
 public:
  struct Columns {
    KernelMatrix::Columns source;
    Vector weights;
    Matrix kept_factor;
  };

  // The rows in neither list. Nothing if L[keep, keep] is too near singular to condition on.
  static std::optional<Subkernel> condition(const KernelMatrix& kernel, const Indices& keep,
                                            const Indices& drop, Context& context);
  // These rows, each multiplied by its weight.
  Subkernel subset(const Indices& positions, const VectorView& weights) const;

  Index size() const { return size_of(rows_); }
  const Vector& diagonal() const { return diagonal_; }
  // Rough nanoseconds for one entry. Gathering a stored one is like computing from ten columns.
  double entry_cost() const {
    const bool stored = kernel_->spec().type == KernelType::kPrecomputed;
    return 2 + 0.15 * (stored ? 10 : kernel_->data().cols());
  }
  // The same rows as positions in the whole kernel.
  Indices origins(Indices positions) const;
  // One row per row of the whole kernel, zero for those left out. Its own must be in order.
  Matrix padded(Matrix rows) const;

  Columns columns(const Indices& positions) const;
  Matrix block(const Indices& positions, const Columns& columns) const;
  Matrix block(Index first, Index count, const Columns& columns) const;
  // The whole of it times `scale`, on and below the diagonal only.
  Matrix lower_triangle(double scale, Context& context) const;

 private:
  explicit Subkernel(const KernelMatrix& kernel) : kernel_(&kernel) {}

  const KernelMatrix* kernel_;
  Indices rows_;
  Vector weights_;      // empty for all ones
  Matrix kept_factor_;  // S, with S S' the term that conditioning subtracts
  Vector diagonal_;
};

}  // namespace detpick

#endif
