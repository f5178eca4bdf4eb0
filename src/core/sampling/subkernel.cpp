#include "core/sampling/subkernel.h"

#include <algorithm>
#include <numeric>

#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

// A kept row's residual below this share of its length would cost the conditioning its digits.
constexpr double kSmallestPivot = 1e-6;

Indices range_of(Index first, Index count) {
  Indices range(count);
  std::iota(range.begin(), range.end(), first);
  return range;
}

}  // namespace

std::optional<Subkernel> Subkernel::condition(const KernelMatrix& kernel, const Indices& keep,
                                              const Indices& drop, Context& context) {
  const KernelMatrix::Columns kept = kernel.columns(keep);
  Matrix lower = kernel.block(keep, kept);
  const Vector lengths = lower.diagonal();
  if (!cholesky(lower)) return {};
  if ((lower.diagonal().array().square() < kSmallestPivot * lengths.array()).any()) return {};

  Subkernel rest(kernel);
  std::vector<bool> settled(kernel.size());
  for (const Index i : keep) settled[i] = true;
  for (const Index i : drop) settled[i] = true;
  for (Index i = 0; i < kernel.size(); ++i) {
    if (!settled[i]) rest.rows_.push_back(i);
  }
  rest.diagonal_ = gather_rows(kernel.diagonal(context), rest.rows_);
  rest.kept_factor_.resize(rest.size(), size_of(keep));
  if (keep.empty()) return rest;
  const Matrix inverse = invert_upper(lower.transpose());
  for_row_blocks(rest.size(), size_of(keep), context, [&](Index first, Index count, int) {
    multiply(kernel.block(rest.origins(range_of(first, count)), kept), inverse,
             rest.kept_factor_.middleRows(first, count));
  });
  rest.diagonal_ = (rest.diagonal_ - squared_row_norms(rest.kept_factor_, context)).cwiseMax(0);
  return rest;
}

Subkernel Subkernel::subset(const Indices& positions, const VectorView& weights) const {
  Subkernel part(*kernel_);
  part.rows_ = origins(positions);
  part.weights_ = weights;
  if (weights_.size() > 0) part.weights_.array() *= gather_rows(weights_, positions).array();
  part.kept_factor_ = gather_rows(kept_factor_, positions);
  part.diagonal_ = gather_rows(diagonal_, positions).cwiseProduct(weights.cwiseAbs2());
  return part;
}

Indices Subkernel::origins(Indices positions) const {
  for (Index& position : positions) position = rows_[position];
  return positions;
}

Matrix Subkernel::padded(Matrix rows) const {
  if (size() == kernel_->size()) return rows;
  Matrix whole = Matrix::Zero(kernel_->size(), rows.cols());
  for (Index j = 0; j < rows.cols(); ++j) {
    for (Index i = 0; i < size(); ++i) whole(rows_[i], j) = rows(i, j);
  }
  return whole;
}

Subkernel::Columns Subkernel::columns(const Indices& positions) const {
  return {kernel_->columns(origins(positions)),
          weights_.size() > 0 ? Vector(gather_rows(weights_, positions)) : Vector(),
          gather_rows(kept_factor_, positions)};
}

Matrix Subkernel::block(const Indices& positions, const Columns& columns) const {
  Matrix out = kernel_->block(origins(positions), columns.source);
  multiply(gather_rows(kept_factor_, positions), columns.kept_factor, out, {-1, true, true, false});
  if (weights_.size() == 0) return out;
  const Vector weights = gather_rows(weights_, positions);
  for (Index j = 0; j < out.cols(); ++j) out.col(j).array() *= weights.array() * columns.weights[j];
  return out;
}

Matrix Subkernel::block(Index first, Index count, const Columns& columns) const {
  return block(range_of(first, count), columns);
}

Matrix Subkernel::lower_triangle(double scale, Context& context) const {
  constexpr Index kWidth = 128;
  Matrix lower(size(), size());
  // Entries this far below the largest change nothing, and their products would be subnormal.
  constexpr double kNegligible = 1e-40;
  const double negligible = size() > 0 ? kNegligible * diagonal_.maxCoeff() : 0;
  context.parallel_for((size() + kWidth - 1) / kWidth, [&](Index task, int /*worker*/) {
    const Index first = task * kWidth;
    context.report("Forming the kernel", static_cast<double>(first) / size());
    const Index width = std::min(kWidth, size() - first);
    const Matrix strip = block(first, size() - first, columns(range_of(first, width)));
    lower.block(first, first, size() - first, width) =
        (strip.array().abs() > negligible).select(scale * strip, 0);
  });
  return lower;
}

}  // namespace detpick
