#include "core/candidates/table.h"

#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

// With fewer rows per column, a d-by-d decomposition costs as much as the scan that it shortens.
constexpr Index kTallShape = 200;
// Gathering scattered rows costs about this many times as much as reading them in order.
constexpr Index kGatherCost = 12;

}  // namespace

Table::Table(Matrix points)
    : owned_(std::move(points)),
      x_(owned_.data(), owned_.rows(), owned_.cols()),
      transform_(Matrix::Identity(x_.cols(), x_.cols())) {}

Matrix Table::points(const Indices& which) const {
  return product(gather_rows(x_, which), transform_);
}

Vector Table::scores(const Matrix& factor, Context& context) const {
  Matrix combined = product(transform_, factor);
  if (!is_upper(combined) && 2 * combined.rows() <= 3 * combined.cols() &&
      2 * size() > kTallShape * combined.rows()) {
    // Any factor with the same outer product will do, and a triangular one halves the work.
    combined = qr_factor(combined.transpose().rowwise().reverse()).transpose().reverse().eval();
  }
  return tall_row_norms(x_, combined, is_upper(combined), context);
}

double Table::largest_growth(const Matrix& factor) const {
  if (old_root_.size() == 0) return kInfinity;
  Matrix relative = factor;
  solve_lower(old_root_, relative);
  return symmetric_eigen(gram(relative), false).values[0] * (1 + 1e-4);
}

Vector Table::scores_above(const Matrix& factor, const FeasibleSet& feasible, const Vector& prices,
                           Context& context) const {
  if (size() < kTallShape * transform_.cols()) return scores(factor, context);
  const double growth = largest_growth(factor);
  Indices doubtful;
  const Index most = growth < kInfinity ? size() / kGatherCost : 0;
  for (Index row = 0; row < size() && size_of(doubtful) < most; ++row) {
    if (old_scores_[row] * growth > prices[feasible.cell_of(row)]) doubtful.push_back(row);
  }
  if (size_of(doubtful) >= most) {
    old_scores_.resize(0);
    old_scores_ = scores(factor, context);
    old_root_ = product_transposed(factor, factor);
    const double largest = old_root_.diagonal().maxCoeff();
    if (!cholesky(old_root_) || old_root_.diagonal().cwiseAbs2().minCoeff() < 1e-8 * largest) {
      old_root_.resize(0, 0);
    }
    return old_scores_;
  }
  Vector bounds = old_scores_ * growth;
  const Matrix combined = product(transform_, factor);
  for_row_blocks(size_of(doubtful), x_.cols(), context, [&](Index first, Index count, int) {
    const Indices rows(doubtful.begin() + first, doubtful.begin() + first + count);
    const Vector exact = row_scores(gather_rows(x_, rows), combined);
    for (Index i = 0; i < count; ++i) bounds[rows[i]] = exact[i];
  });
  return bounds;
}

}  // namespace detpick
