#include "core/linalg/kernel_matrix.h"

#include <algorithm>
#include <cmath>
#include <numeric>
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
    : data_(data), spec_(std::move(spec)), size_(data.rows()), row_scale_(spec_.quality) {
  if (spec_.type == KernelType::kDistances)
    size_ = std::lround(0.5 + std::sqrt(0.25 + 2.0 * static_cast<double>(size_)));
  if (spec_.type == KernelType::kCosine || spec_.type == KernelType::kTanimoto)
    squares_ = squared_row_norms(data_, context);
  if (spec_.type == KernelType::kCosine) scale_to_unit_length();
}

KernelMatrix::KernelMatrix(SparseRows data, Spec spec)
    : data_(nullptr, 0, 0),
      spec_(std::move(spec)),
      size_(data.rows()),
      sparse_(std::make_shared<SparseRows>(std::move(data))),
      squares_(sparse_->squared_norms()),
      row_scale_(spec_.quality) {
  if (spec_.type == KernelType::kCosine) scale_to_unit_length();
}

void KernelMatrix::scale_to_unit_length() {
  if (row_scale_.size() == 0) row_scale_.setOnes(size());
  for (Index i = 0; i < size(); ++i) {
    const double length =
        sparse_ || std::isnormal(squares_[i]) ? std::sqrt(squares_[i]) : data_.row(i).blueNorm();
    row_scale_[i] = length > 0 ? row_scale_[i] / length : 0;
  }
}

double KernelMatrix::entry_cost() const {
  constexpr double kExponential = 30;
  constexpr double kLookUp = 20;
  const auto columns = static_cast<double>(width());
  if (columns == 0) return kLookUp;
  return spec_.type == KernelType::kRbf ? 2 * columns + kExponential : columns;
}

Vector KernelMatrix::diagonal(Context& context) const {
  Vector entries = Vector::Ones(size());
  if (spec_.type == KernelType::kLinear)
    entries = sparse_ ? squares_ : squared_row_norms(data_, context);
  if (spec_.type == KernelType::kCosine) entries = (row_scale_.array() != 0).cast<double>();
  if (spec_.type == KernelType::kTanimoto) entries = (squares_.array() != 0).cast<double>();
  if (spec_.type == KernelType::kPrecomputed) entries = data_.diagonal().cwiseMax(-spec_.ridge);
  entries.array() += spec_.ridge;
  if (spec_.quality.size() > 0) entries.array() *= spec_.quality.array().square();
  return entries;
}

KernelMatrix::Columns KernelMatrix::columns(Indices indices) const {
  Matrix points = width() > 0 ? gather_rows(data_, indices) : Matrix(size_of(indices), 0);
  if (has_features() && row_scale_.size() > 0)
    points.array().colwise() *= gather(row_scale_, indices).array();
  return {std::move(indices), std::move(points)};
}

Matrix KernelMatrix::inner_products(const Columns& gathered, const Columns& columns) const {
  return sparse_ ? sparse_->inner_products(gathered.indices, columns.indices)
                 : product_transposed(gathered.points, columns.points);
}

Matrix KernelMatrix::squared_distances(const Columns& gathered, const Columns& columns) const {
  const Indices& rows = gathered.indices;
  if (sparse_) {
    Matrix out = (-2 * inner_products(gathered, columns)).colwise() + gather(squares_, rows);
    out.rowwise() += gather(squares_, columns.indices).transpose();
    return out.cwiseMax(0) / (spec_.bandwidth * spec_.bandwidth);
  }
  Matrix out(size_of(rows), size_of(columns.indices));
  if (spec_.type == KernelType::kRbf) {
    detpick::squared_distances(gathered.points, columns.points, spec_.bandwidth, out);
    return out;
  }
  for (Index j = 0; j < out.cols(); ++j) {
    for (Index i = 0; i < out.rows(); ++i) {
      const auto [low, high] = std::minmax(rows[i], columns.indices[j]);
      out(i, j) = low == high ? 0 : data_(low * (2 * size_ - low - 3) / 2 + high - 1, 0);
    }
  }
  return (out / spec_.bandwidth).cwiseAbs2();
}

// Everything but the ridge, and without features the scale of the rows.
Matrix KernelMatrix::similarities(const Columns& gathered, const Columns& columns) const {
  if (spec_.type == KernelType::kLinear || spec_.type == KernelType::kCosine)
    return inner_products(gathered, columns);
  const Indices& rows = gathered.indices;
  if (spec_.type == KernelType::kTanimoto) {
    Matrix out = inner_products(gathered, columns);
    const Eigen::ArrayXd squares =
        gather(squares_, rows).array().max(std::numeric_limits<double>::min());
    for (Index j = 0; j < out.cols(); ++j)
      out.col(j).array() /= squares + squares_[columns.indices[j]] - out.col(j).array();
    return out;
  }
  Matrix out(size_of(rows), size_of(columns.indices));
  if (spec_.type == KernelType::kPrecomputed) {
    for (Index j = 0; j < out.cols(); ++j) out.col(j) = gather(data_.col(columns.indices[j]), rows);
  } else if (width() > 0) {
    rbf_similarities(gathered.points, columns.points, spec_.bandwidth, out);
  } else {
    // Entries below 1e-100 are zero, as in rbf_similarities().
    constexpr double kRemote = 460;
    const Eigen::ArrayXXd squares = squared_distances(gathered, columns);
    out = (-0.5 * squares.min(kRemote)).exp();
    out = (squares < kRemote).select(out, 0);
  }
  return out;
}

void KernelMatrix::block(Index first, const Columns& columns, MatrixSpan out) const {
  const Index count = out.rows();
  if (has_features()) {
    multiply(data_.middleRows(first, count), columns.points, out, kTransposed);
  } else if (spec_.type == KernelType::kRbf && !sparse_) {
    rbf_similarities(data_.middleRows(first, count), columns.points, spec_.bandwidth, out);
  } else {
    Indices rows(count);
    std::iota(rows.begin(), rows.end(), first);
    out = similarities(this->columns(std::move(rows)), columns);
  }
  for (Index j = 0; j < out.cols(); ++j) {
    const Index i = columns.indices[j];
    if (row_scale_.size() > 0)
      out.col(j).array() *=
          row_scale_.segment(first, count).array() * (has_features() ? 1 : row_scale_[i]);
    if (i >= first && i < first + count) out(i - first, j) += ridge_at(i);
  }
}

Matrix KernelMatrix::block(const Columns& gathered, const Columns& columns) const {
  const Indices& rows = gathered.indices;
  Matrix out = similarities(gathered, columns);
  if (row_scale_.size() > 0 && !has_features()) {
    const Eigen::ArrayXd scale = gather(row_scale_, rows);
    for (Index j = 0; j < out.cols(); ++j)
      out.col(j).array() *= scale * row_scale_[columns.indices[j]];
  }
  if (spec_.ridge == 0) return out;
  for (const auto& [i, j] : shared_indices(rows, columns.indices)) out(i, j) += ridge_at(rows[i]);
  return out;
}

}  // namespace detpick
