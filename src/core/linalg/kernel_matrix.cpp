#include "core/linalg/kernel_matrix.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/linalg/distances.h"
#include "core/linalg/products.h"
#include "core/linalg/shared_indices.h"
#include "core/linalg/tall.h"

namespace detpick {

Vector squared_row_norms(const MatrixView& x, Context& context) {
  Vector norms = Vector::Zero(x.rows());
  // Tall blocks give the prefetcher long runs of each column.
  for_row_blocks(x.rows(), 1, context, [&](Index first, Index count, int /*worker*/) {
    for (Index j = 0; j < x.cols(); ++j) {
      norms.segment(first, count) += x.col(j).segment(first, count).cwiseAbs2();
    }
  });
  return norms;
}

KernelMatrix::KernelMatrix(const MatrixMap& data, Spec spec, Context& context)
    : data_(data), spec_(std::move(spec)), row_scale_(spec_.quality) {
  if (spec_.type != KernelType::kCosine) return;
  const Vector squares = squared_row_norms(data_, context);
  if (row_scale_.size() == 0) row_scale_.setOnes(size());
  for (Index i = 0; i < size(); ++i) {
    const double length =
        std::isnormal(squares[i]) ? std::sqrt(squares[i]) : data_.row(i).blueNorm();
    row_scale_[i] = length > 0 ? row_scale_[i] / length : 0;
  }
}

Vector KernelMatrix::diagonal(Context& context) const {
  Vector entries = Vector::Ones(size());
  if (spec_.type == KernelType::kLinear) entries = squared_row_norms(data_, context);
  if (spec_.type == KernelType::kCosine) entries = (row_scale_.array() != 0).cast<double>();
  if (spec_.type == KernelType::kPrecomputed) entries = data_.diagonal().cwiseMax(0);
  entries.array() += spec_.ridge;
  if (spec_.quality.size() > 0) entries.array() *= spec_.quality.array().square();
  return entries;
}

KernelMatrix::Columns KernelMatrix::columns(Indices indices) const {
  Matrix points;
  if (spec_.type != KernelType::kPrecomputed) points = gather_rows(data_, indices);
  if (has_features() && row_scale_.size() > 0) {
    points.array().colwise() *= gather_rows(row_scale_, indices).col(0).array();
  }
  return {std::move(indices), std::move(points)};
}

// Everything but the scale of the rows and the ridge. A precomputed kernel's entries are already in
// `out`.
void KernelMatrix::similarities(const MatrixView& points, const Columns& columns,
                                MatrixSpan out) const {
  if (has_features()) {
    multiply(points, columns.points, out, kTransposed);
    return;
  }
  if (spec_.type == KernelType::kRbf)
    rbf_similarities(points, columns.points, spec_.bandwidth, out);
  if (row_scale_.size() == 0) return;
  for (Index j = 0; j < out.cols(); ++j) out.col(j) *= row_scale_[columns.indices[j]];
}

void KernelMatrix::block(Index first, const Columns& columns, MatrixSpan out) const {
  const Index count = out.rows();
  for (Index j = 0; spec_.type == KernelType::kPrecomputed && j < out.cols(); ++j) {
    out.col(j) = data_.col(columns.indices[j]).segment(first, count);
  }
  similarities(data_.middleRows(first, count), columns, out);
  for (Index j = 0; j < out.cols(); ++j) {
    if (row_scale_.size() > 0) out.col(j).array() *= row_scale_.segment(first, count).array();
    const Index i = columns.indices[j];
    if (i >= first && i < first + count) out(i - first, j) += ridge_at(i);
  }
}

Matrix KernelMatrix::block(const Columns& gathered, const Columns& columns) const {
  const Indices& rows = gathered.indices;
  Matrix out(size_of(rows), size_of(columns.indices));
  const bool stored = spec_.type == KernelType::kPrecomputed;
  for (Index j = 0; stored && j < out.cols(); ++j) {
    for (Index i = 0; i < out.rows(); ++i) out(i, j) = data_(rows[i], columns.indices[j]);
  }
  similarities(gathered.points, columns, out);
  if (row_scale_.size() > 0 && !has_features()) {
    out.array().colwise() *= gather_rows(row_scale_, rows).col(0).array();
  }
  if (spec_.ridge == 0) return out;
  for (const auto& [i, j] : shared_indices(rows, columns.indices)) out(i, j) += ridge_at(rows[i]);
  return out;
}

}  // namespace detpick
