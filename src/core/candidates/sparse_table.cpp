#include "core/candidates/sparse_table.h"

#include <cmath>

#include "core/linalg/simd.h"
#include "core/linalg/tall.h"

namespace detpick {

std::shared_ptr<SparseTable> SparseTable::from(const MatrixView& x, const Indices& columns,
                                               const Vector& scale, Index most) {
  Eigen::ArrayXi counts = Eigen::ArrayXi::Zero(x.rows());
  for (const Index column : columns) {
    counts += (x.col(column).array() != 0).cast<int>();
    if (counts[0] > most) return nullptr;
  }
  if (counts.maxCoeff() > most) return nullptr;
  auto rows = std::make_shared<SparseTable>();
  rows->columns_ = size_of(columns);
  rows->positions_.setZero(counts.maxCoeff(), x.rows());
  rows->values_.setZero(counts.maxCoeff(), x.rows());
  for (int j = 0; j < rows->columns_; ++j) {
    for (Index i = 0; i < x.rows(); ++i) {
      if (x(i, columns[j]) == 0) continue;
      rows->positions_(--counts[i], i) = j;
      rows->values_(counts[i], i) = x(i, columns[j]) / scale[columns[j]];
    }
  }
  return rows;
}

Matrix SparseTable::points(const Indices& which) const {
  Matrix points = Matrix::Ones(size_of(which), 2);
  for (Index i = 0; i < points.rows(); ++i) points(i, 1) = static_cast<double>(which[i]);
  return points;
}

Indices SparseTable::named_by(const MatrixView& points) {
  Indices which(points.rows());
  for (Index i = 0; i < points.rows(); ++i) which[i] = std::lround(points(i, 1) / points(i, 0));
  return which;
}

Vector SparseTable::scores(const Matrix& factor, Context& context) const {
  context.check();
  return quadratic_forms(all_indices(size()), factor);
}

Matrix SparseTable::dense(const Indices& which) const {
  Matrix rows = Matrix::Zero(size_of(which), columns_);
  for (Index i = 0; i < rows.rows(); ++i) {
    for (Index a = 0; a < width(); ++a) rows(i, positions_(a, which[i])) += values_(a, which[i]);
  }
  return rows;
}

void SparseTable::add_information(const MatrixView& runs, Matrix& information) const {
  const Indices which = named_by(runs);
  for (Index i = 0; i < runs.rows(); ++i) {
    const int* at = &positions_(0, which[i]);
    const double* value = &values_(0, which[i]);
    for (Index a = 0; a < width(); ++a) {
      const double weighted = runs(i, 0) * runs(i, 0) * value[a];
      for (Index b = 0; b < width(); ++b) information(at[b], at[a]) += weighted * value[b];
    }
  }
}

void SparseTable::dots(const Indices& which, const Vector& v, Vector& out) const {
  out.resize(size_of(which));
  // Most of the search is this loop, which is faster when its width is a constant.
  const auto multiply = [&](auto entries) {
    const Index count = entries;
    for (Index i = 0; i < out.size(); ++i) {
      const int* at = positions_.data() + count * which[i];
      const double* value = values_.data() + count * which[i];
      double sum = 0;
      DETPICK_UNROLL
      for (Index a = 0; a < count; ++a) sum += value[a] * v[at[a]];
      out[i] = sum;
    }
  };
  if (width() == 3) return multiply(std::integral_constant<Index, 3>());
  if (width() == 4) return multiply(std::integral_constant<Index, 4>());
  if (width() == 5) return multiply(std::integral_constant<Index, 5>());
  multiply(width());
}

Vector SparseTable::quadratic_forms(const Indices& which, const Matrix& q) const {
  Vector forms(size_of(which));
  for (Index i = 0; i < forms.size(); ++i) {
    const int* at = &positions_(0, which[i]);
    const double* value = &values_(0, which[i]);
    double sum = 0;
    for (Index a = 0; a < width(); ++a) {
      for (Index b = 0; b < width(); ++b) sum += value[a] * value[b] * q(at[b], at[a]);
    }
    forms[i] = sum;
  }
  return forms;
}

Vector SparseTable::image(Index row, const Matrix& q) const {
  Vector image = Vector::Zero(columns_);
  for (Index a = 0; a < width(); ++a) image += values_(a, row) * q.col(positions_(a, row));
  return image;
}

}  // namespace detpick
