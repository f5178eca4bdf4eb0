#include "core/linalg/column_basis.h"

#include <algorithm>
#include <cmath>

#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"
#include "core/runtime/failure.h"

namespace detpick {
namespace {

// A residual this small, against the terms that cancel in it, is round-off.
constexpr double kAliasTolerance = 2e-13;
// A row this much longer than the sample's shows that the sample misjudged some direction.
constexpr double kLeverageLimit = 1e5;

// Deletes a column of an upper triangular matrix, and restores its shape by Givens rotations.
void delete_column(Matrix& upper, Index column, Index width) {
  for (Index j = column; j + 1 < width; ++j) upper.col(j) = upper.col(j + 1);
  for (Index j = column; j + 1 < width; ++j) {
    const double radius = std::hypot(upper(j, j), upper(j + 1, j));
    if (radius == 0) continue;
    const double cosine = upper(j, j) / radius;
    const double sine = upper(j + 1, j) / radius;
    for (Index c = j; c + 1 < width; ++c) {
      const double top = upper(j, c);
      upper(j, c) = cosine * top + sine * upper(j + 1, c);
      upper(j + 1, c) = cosine * upper(j + 1, c) - sine * top;
    }
    upper(j + 1, j) = 0;
  }
}

ColumnBasis factor_rows(const MatrixView& x, const Indices& rows, const MatrixView& extra) {
  const Index d = x.cols();
  Matrix sample(size_of(rows) + extra.rows(), d);
  sample.topRows(size_of(rows)) = gather_rows(x, rows);
  if (extra.rows() > 0) sample.bottomRows(extra.rows()) = extra;
  ColumnBasis basis;
  basis.anchors = rows;
  basis.scale = Vector::Ones(d);
  const double root_rows = std::sqrt(static_cast<double>(sample.rows()));
  for (Index j = 0; j < d; ++j) {
    const double largest = sample.col(j).cwiseAbs().maxCoeff();
    if (largest == 0) continue;
    const double norm = (sample.col(j) /= largest).norm();
    sample.col(j) /= norm;
    basis.scale[j] = largest * (norm / root_rows);
  }

  Matrix upper = qr_factor(std::move(sample));
  Matrix relations = Matrix::Zero(d, d);
  for (Index j = 0; j < d; ++j) {
    const Index rank = size_of(basis.kept);
    Vector coefficients = upper.col(rank).head(rank);
    for (Index i = rank - 1; i >= 0; --i) {
      coefficients[i] /= upper(i, i);
      coefficients.head(i) -= coefficients[i] * upper.col(i).head(i);
    }
    const double residual = std::abs(upper(rank, rank)) / (1 + coefficients.lpNorm<1>());
    if (residual > kAliasTolerance) {
      basis.kept.push_back(j);
      basis.noise = std::max(basis.noise, kEpsilon / residual);
      continue;
    }
    for (Index i = 0; i < rank; ++i) {
      relations(i, size_of(basis.aliased)) =
          coefficients[i] * (basis.scale[j] / basis.scale[basis.kept[i]]);
    }
    delete_column(upper, rank, d - size_of(basis.aliased));
    basis.aliased.push_back(j);
  }
  const Index rank = size_of(basis.kept);
  basis.relations = relations.topLeftCorner(rank, d - rank);
  basis.factor = upper.topLeftCorner(rank, rank);
  for (Index j = 0; j < rank; ++j) basis.factor.col(j) *= basis.scale[basis.kept[j]];
  return basis;
}

// For each relation, the row that breaks it most.
Indices worst_rows(const MatrixView& x, const ColumnBasis& basis, Context& context) {
  const Index count = size_of(basis.aliased);
  Matrix null = Matrix::Zero(x.cols(), count);
  for (Index i = 0; i < size_of(basis.kept); ++i) null.row(basis.kept[i]) = -basis.relations.row(i);
  for (Index c = 0; c < count; ++c) null(basis.aliased[c], c) = 1;
  using Entry = std::pair<double, Index>;  // minus the residual's size, and the row
  std::vector<std::vector<Entry>> worst(context.threads(), std::vector<Entry>(count, {0, 0}));
  for_row_blocks(x.rows(), x.cols(), context, [&](Index first, Index height, int worker) {
    const Matrix residuals = product(x.middleRows(first, height), null);
    for (Index c = 0; c < count; ++c) {
      Index at = 0;
      const double size = residuals.col(c).cwiseAbs().maxCoeff(&at);
      worst[worker][c] = std::min(worst[worker][c], {-size, first + at});
    }
  });
  Indices rows(count);
  for (Index c = 0; c < count; ++c) {
    for (const std::vector<Entry>& found : worst) worst[0][c] = std::min(worst[0][c], found[c]);
    rows[c] = worst[0][c].second;
  }
  return rows;
}

}  // namespace

Matrix whitening_transform(const ColumnBasis& basis) {
  const Matrix inverse = invert_upper(basis.factor);
  Matrix transform = Matrix::Zero(basis.scale.size(), inverse.cols());
  for (Index i = 0; i < inverse.rows(); ++i) transform.row(basis.kept[i]) = inverse.row(i);
  return transform;
}

ColumnBasis column_basis(const MatrixView& x, const MatrixView& extra, Index leaders,
                         Context& context) {
  if (extra.rows() > 0 && extra.cols() != x.cols()) throw Failure("The rows differ in length.");
  const Index n = x.rows();
  const Index sample_size = 8 * x.cols() + 40;
  if (n <= 2 * sample_size) return factor_rows(x, all_indices(n), extra);

  Random random(0, 0);  // evenly spaced rows would resonate with a grid
  Indices rows(sample_size);
  for (Index& row : rows) row = random.below(n);
  ColumnBasis basis = factor_rows(x, sorted_union(rows, {}), extra);
  for (;;) {
    // A sample misses rare levels. The rows that break its relations bring them in.
    while (!basis.aliased.empty()) {
      const std::size_t rank = basis.kept.size();
      basis = factor_rows(x, sorted_union(basis.anchors, worst_rows(x, basis, context)), extra);
      if (basis.kept.size() <= rank) break;
    }
    const Vector leverage =
        tall_row_norms(x, whitening_transform(basis), basis.aliased.empty(), context);
    const Indices top = top_indices(leverage, std::max(leaders, x.cols()));
    const std::size_t sampled = basis.anchors.size();
    rows = sorted_union(basis.anchors, {top.begin(), top.begin() + x.cols()});
    if (leverage[top[0]] <= kLeverageLimit * x.cols() || rows.size() == sampled) {
      basis.anchors = sorted_union(basis.anchors, top);
      return basis;
    }
    basis = factor_rows(x, rows, extra);
  }
}

// Gram-Schmidt, always on the row with the largest share of its length left.
Matrix extend_span(const Matrix& span, const MatrixView& rows, double tolerance, Index most) {
  const Index d = rows.cols();
  most = std::min(most, d);
  Index rank = span.cols();
  if (rows.rows() == 0 || rank >= most) return span;
  Matrix residuals = rows.transpose();
  for (Index i = 0; i < residuals.cols(); ++i) residuals.col(i).normalize();
  Matrix basis(d, most);
  if (rank > 0) {
    basis.leftCols(rank) = span;
    multiply(span, cross_product(span, residuals), residuals, kSubtract);
  }
  Vector overlaps(std::max(d, residuals.cols()));
  Vector shadow(d);
  for (; rank < most; ++rank) {
    Index pivot = 0;
    if (residuals.colwise().squaredNorm().maxCoeff(&pivot) <= tolerance * tolerance) break;
    auto direction = basis.col(rank);
    direction = residuals.col(pivot).normalized();
    cross_times_vector(basis.leftCols(rank), direction, overlaps.head(rank));
    times_vector(basis.leftCols(rank), overlaps.head(rank), shadow);
    direction = (direction - shadow).normalized();
    cross_times_vector(residuals, direction, overlaps.head(residuals.cols()));
    for (Index i = 0; i < residuals.cols(); ++i) residuals.col(i) -= overlaps[i] * direction;
  }
  return basis.leftCols(rank);
}

}  // namespace detpick
