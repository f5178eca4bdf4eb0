#include "core/design/scanner.h"

#include <algorithm>

#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"

namespace detpick {

double Scanner::largest_growth(const Matrix& factor) const {
  if (reference_root_.size() == 0) return kInfinity;
  Matrix relative = factor;
  solve_lower(reference_root_, relative);
  return symmetric_eigen(gram(relative), false).values[0] * (1 + 1e-5 + problem_.tolerance);
}

Vector Scanner::gradients(const Sensitivity& at, const Vector& prices, Context& context) {
  const Index n = problem_.size();
  const bool upper = problem_.criterion.kind == Criterion::Kind::determinant;
  // With fewer rows the eigenvalue would cost as much as the scan.
  if (n < 200 * problem_.columns()) return problem_.scan(at.factor, upper, context);

  const double growth = largest_growth(at.factor);
  const auto price = [&](Index row) { return prices[problem_.quotas.leaf_of(row)]; };
  Indices doubtful;
  const Index most = growth < kInfinity ? n / 12 : 0;
  for (Index row = 0; row < n && size_of(doubtful) < most; ++row) {
    if (reference_[row] * growth > price(row)) doubtful.push_back(row);
  }
  if (size_of(doubtful) >= most) {
    reference_.resize(0);
    reference_ = problem_.scan(at.factor, upper, context);
    reference_root_ = product_transposed(at.factor, at.factor);
    const double largest = reference_root_.diagonal().maxCoeff();
    if (!cholesky(reference_root_) ||
        reference_root_.diagonal().cwiseAbs2().minCoeff() < 1e-8 * largest) {
      reference_root_.resize(0, 0);
    }
    return reference_;
  }

  Vector gradients(n);
  for (Index row = 0; row < n; ++row)
    gradients[row] = std::min(reference_[row], price(row) * 0.999);
  const Matrix combined = product(problem_.transform, at.factor);
  for_row_blocks(size_of(doubtful), combined.rows(), context, [&](Index first, Index count, int) {
    const Indices rows(doubtful.begin() + first, doubtful.begin() + first + count);
    Vector exact(count);
    product_row_norms(gather_rows(problem_.x, rows), combined, false, exact);
    for (Index i = 0; i < count; ++i) gradients[rows[i]] = exact[i];
  });
  return gradients;
}

}  // namespace detpick
