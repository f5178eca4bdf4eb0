#ifndef DETPICK_DIVERSITY_BASIS_H
#define DETPICK_DIVERSITY_BASIS_H

#include <functional>

#include "core/constraints/intersection.h"
#include "core/linalg/kernel_matrix.h"
#include "core/objective/information.h"

// det(L_S) is the squared volume spanned by the rows S, as points in the kernel's feature space.
// This file is the only one that knows whether those points have explicit features.

namespace detpick {

// Some rows, gathered for repeated use.
struct Batch {
  KernelMatrix::Columns gathered;
  Vector diagonal;
  const Indices& rows() const { return gathered.indices; }
  Index size() const { return diagonal.size(); }
};

// A kernel with its diagonal. `kernel` must outlive it.
class Points {
 public:
  Points(const KernelMatrix& kernel, Context& context)
      : kernel_(kernel), diagonal_(kernel.diagonal(context)) {}

  const KernelMatrix& kernel() const { return kernel_; }
  const Vector& diagonal() const { return diagonal_; }
  Index size() const { return kernel_.size(); }
  bool has_features() const { return kernel_.has_features() && kernel_.spec().ridge == 0; }
  // An upper bound on the rank.
  Index dimension() const { return has_features() ? kernel_.data().cols() : size(); }
  // About how many multiplications one entry of the kernel costs.
  double entry_cost() const { return kernel_.entry_cost(); }

  // With features: those of rows first, first + 1, ... times `axes`.
  Matrix times(Index first, Index count, const MatrixView& axes) const;
  Batch batch(Indices rows) const;
  // Calls body(first, batch) in parallel, for consecutive pieces of `rows` that stay in cache
  // together with `width` results for each row.
  void for_batches(const Indices& rows, Index width, Context& context,
                   const std::function<void(Index first, const Batch& batch)>& body) const;

 private:
  const KernelMatrix& kernel_;
  Vector diagonal_;
};

// Where some rows lie relative to a basis.
struct Projection {
  Matrix coordinates;  // rows by slots, along orthonormal axes
  Vector residuals;    // squared distances from the span: the factor by which each would grow det
};

// Replaces by zero the residuals of a kernel's rows that are only round-off.
void drop_noise(const Batch& batch, Vector& residuals);

// Independent rows in numbered slots, with the factorization of their kernel matrix.
class Basis {
 public:
  // `points` must outlive it.
  Basis(const Points& points, Index capacity);

  const Points& points() const { return *points_; }
  Index size() const { return size_of(rows_); }
  const Indices& rows() const { return rows_; }
  // The residual that a slot's row had against the slots before it.
  double gain(Index slot) const { return gains_[slot]; }
  double log_det() const { return gains_.head(size()).array().log().sum(); }

  // Appends the row, unless its residual is round-off or at most `floor`.
  bool push(Index row, double floor = 0);
  // Without features: appends rows, given their coordinates and the Cholesky factor of what those
  // leave of their kernel. It stops at one whose residual is round-off, and says how many it added.
  Index push_together(const Indices& rows, const Matrix& coordinates, const Matrix& lower);
  void truncate(Index size) { rows_.resize(size); }
  // False, with only some of them in place, if the rows are dependent.
  bool assign(const Indices& rows, Context& context);

  Projection project(const Batch& batch) const;
  // The coordinates alone, along the axes from `slot` on.
  Matrix coordinates(const Batch& batch, Index slot) const;
  // With features: the orthonormal axes from `slot` on.
  MatrixView axes(Index slot) const { return axes_.middleCols(slot, size() - slot); }
  // The coordinates along the axis that push() has just added, given those along the others.
  void newest_coordinates(const Batch& batch, const MatrixView& others, VectorSpan out) const;
  // The coefficients B that write projected rows as combinations of the slots' rows.
  Matrix coefficients(const MatrixView& coordinates) const;
  // Of rows in the span, against the information of the slots' rows.
  Leverages leverages(const Indices& rows, Context& context) const;
  // The inverse of the slots' kernel matrix, and its diagonal alone.
  Matrix inverse() const;
  Vector inverse_diagonal() const { return transform().rowwise().squaredNorm(); }

 private:
  // A row's coordinates and its residual, which is zero if it is round-off.
  double measure_features(const Batch& row, Vector& coordinates);
  double measure_kernel(const Batch& row, Vector& coordinates) const;
  // Replaces features by their parts outside the span, or by zero if that is round-off.
  void reject(Matrix& features) const;
  KernelMatrix::Columns columns(Index first) const;
  MatrixView transform() const { return transform_.topLeftCorner(size(), size()); }

  const Points* points_;
  Indices rows_;
  Vector gains_;
  Vector lengths_;
  Vector newest_;     // the coordinates of the last row pushed, along the axes before its own
  Matrix gathered_;   // one row of data per slot
  Matrix axes_;       // features times this are coordinates. With no ridge it is orthonormal.
  Matrix transform_;  // upper triangular: the inverse of the transposed Cholesky factor
};

// The slots after the first `fixed`, for matroid intersection. Row i of the span is `rows[i]`, or
// row i itself if `rows` is empty. Both must outlive it.
class BasisSpan final : public Span {
 public:
  BasisSpan(Basis& basis, Index fixed, const Indices& rows)
      : basis_(basis), fixed_(fixed), rows_(rows) {}

  Index dimension() const override { return basis_.points().dimension() - fixed_; }
  double resolution() const override { return basis_.points().has_features() ? 1e-100 : 1e-7; }
  void clear() override { basis_.truncate(fixed_); }
  bool add(Index row, double tolerance) override;
  Vector distances(const Indices& rows) const override;
  Matrix pivots(const Indices& rows, const Indices& slots) const override;

 private:
  Batch batch(Indices rows) const;

  Basis& basis_;
  Index fixed_;
  const Indices& rows_;
};

}  // namespace detpick

#endif
