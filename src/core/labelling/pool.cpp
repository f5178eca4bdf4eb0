#include "core/labelling/pool.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "core/linalg/decompositions.h"
#include "core/linalg/distances.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"

// The residual variance is one. These shares of it were chosen on the tuning tables of
// bench/samples.R, where the result changed little between half and twice each.

namespace detpick {
namespace {

constexpr double kJointShare = 0.3;     // a Gaussian process in all the columns
constexpr double kAdditiveShare = 0.2;  // a curve in each column
constexpr Index kLandmarks = 100;       // for the process's Nystrom features
// Curves are left out for a table with more measurements than this: too many to balance.
constexpr Index kMostCurves = 48;

// The median distance between different rows, or 1 if all are the same.
double median_distance(const Matrix& places) {
  Matrix squares(places.rows(), places.rows());
  squared_distances(places, places, 1, squares);
  double* begin = squares.data();
  double* end = std::remove(begin, begin + squares.size(), 0.0);
  if (begin == end) return 1;
  std::nth_element(begin, begin + (end - begin) / 2, end);
  return std::sqrt(begin[(end - begin) / 2]);
}

// Three smooth functions of each column: a bend, a step and a bump.
Matrix curves(const MatrixView& x) {
  constexpr double kStepSize = 1.5;  // gives it about the others' variance after a straight line
  const Eigen::ArrayXXd bend = (1 + x.array().square()).sqrt();
  Matrix out(x.rows(), 3 * x.cols());
  out << bend, kStepSize * x.array() / bend, bend.square().inverse();
  return out;
}

// The rows of the reference that are in the pool.
Matrix pooled(const MatrixView& x, const Reference& reference, const SamplePool& pool) {
  return stack_rows(x.topRows(pool.typical), x.bottomRows(x.rows() - reference.typical));
}

// The coefficients of the regression of features(x) on the model, over the table.
Matrix regress(const Matrix& x, const std::function<Matrix(const MatrixView&)>& features,
               const Reference& reference, Context& context) {
  return sum_row_blocks(x.rows(), kLandmarks, context, [&](Index first, Index count) {
    return cross_product(reference.weights.segment(first, count).asDiagonal() *
                             reference.model.middleRows(first, count),
                         features(x.middleRows(first, count)));
  });
}

// Takes out of `features` what the model fits, and scales them and the variance `rest` so that
// together their mean square is `share`.
void scale_residuals(Matrix& features, Vector& rest, const Matrix& coefficients, double share,
                     const SamplePool& pool) {
  constexpr double kFitted = 1e-10;  // a mean square that is only round-off
  multiply(pool.model, coefficients, features, kSubtract);
  const double mean_square =
      (features.topRows(pool.typical).squaredNorm() + rest.head(pool.typical).sum()) / pool.typical;
  const double scale = mean_square > kFitted ? share / mean_square : 0;
  features *= std::sqrt(scale);
  rest *= scale;
}

// What the process's features leave of its variance is as good as independent between rows.
void add_departures(const Reference& reference, SamplePool& pool, Context& context) {
  const Matrix landmarks = pool.places.topRows(std::min(kLandmarks, pool.typical));
  const double bandwidth = median_distance(landmarks);
  const auto similarities = [&](const MatrixView& rows) {
    Matrix out(rows.rows(), landmarks.rows());
    rbf_similarities(rows, landmarks, bandwidth, out);
    return out;
  };
  const Matrix to_features = inverse_root(similarities(landmarks));
  Matrix joint = product(similarities(pool.places), to_features);
  Vector rest = (1 - joint.array().square().rowwise().sum()).max(0);
  const MatrixView curved = reference.measurements.leftCols(
      reference.measurements.cols() <= kMostCurves ? reference.measurements.cols() : 0);
  scale_residuals(joint, rest,
                  product(regress(reference.places, similarities, reference, context), to_features),
                  kJointShare + (curved.cols() == 0 ? kAdditiveShare : 0), pool);
  pool.noise = rest.array() + (1 - kJointShare - kAdditiveShare);

  Matrix additive = curves(pooled(curved, reference, pool));
  rest.setZero();
  scale_residuals(additive, rest, regress(curved, curves, reference, context), kAdditiveShare,
                  pool);
  pool.departures.resize(joint.rows(), joint.cols() + additive.cols());
  pool.departures << joint, additive;
}

// Rows with the directions of the model that `rows` lack, such as those of rare levels.
Indices unspanned_rows(const MatrixView& x, const ColumnBasis& basis, const Indices& rows) {
  constexpr double kLacking = 1e-9;  // a share of the largest variance, or of a squared length
  const Matrix transform = whitening_transform(basis);
  const Spectrum spectrum = symmetric_eigen(gram(product(gather_rows(x, rows), transform)));
  const Index lacking = (spectrum.values.array() < kLacking * spectrum.values[0]).count();
  const Matrix anchors = product(gather_rows(x, basis.anchors), transform);
  const Matrix outside = product(anchors, spectrum.vectors.rightCols(lacking));
  Indices found;
  for (Index i = 0; i < anchors.rows(); ++i) {
    if (outside.row(i).squaredNorm() > kLacking * anchors.row(i).squaredNorm())
      found.push_back(basis.anchors[i]);
  }
  return found;
}

// `first`, and then those of `more` that it lacks.
Indices followed_by(Indices first, const Indices& more, Index table_rows) {
  std::vector<bool> present(table_rows, false);
  for (const Index row : first) present[row] = true;
  for (const Index row : more) {
    if (!present[row]) first.push_back(row);
    present[row] = true;
  }
  return first;
}

}  // namespace

// The reference's own error adds about k / its size to the sample's, on a scale where a random
// sample has 1. The pool's does likewise to the discrepancy, and costs time in every exchange.
Index reference_size(Index k) { return std::max(std::clamp<Index>(30 * k, 20000, 200000), 4 * k); }
Index sample_pool_size(Index k) { return std::max(std::clamp<Index>(8 * k, 4000, 20000), 4 * k); }

SamplePool sample_pool(const SampleTable& table, Index k, const Indices& extra, Context& context) {
  const Index n = table.x.rows();
  // Indicators are redundant, but seldom more than half of the columns.
  ColumnBasis basis;
  if (table.x.cols() <= 2 * k + 1) basis = column_basis(table.x, Matrix(), 0, context);
  SamplePool pool;
  pool.whole_model = !basis.kept.empty() && size_of(basis.kept) <= k;
  pool.typical = std::min(size_of(table.typical), sample_pool_size(k));
  pool.rows = followed_by({table.typical.begin(), table.typical.begin() + pool.typical}, extra, n);
  if (pool.whole_model)
    pool.rows = followed_by(pool.rows, unspanned_rows(table.x, basis, pool.rows), n);

  const Reference reference(table, {pool.rows.begin() + pool.typical, pool.rows.end()},
                            pool.whole_model ? &basis : nullptr, k, context);
  pool.places = pooled(reference.places, reference, pool);
  pool.model = pooled(reference.model, reference, pool);
  add_departures(reference, pool, context);
  // A fit to the whole table leans on its gross errors, so the loss would seek them out. They are
  // candidates only among the first k rows, which are a random sample.
  for (Index i = k; i < size_of(pool.rows); ++i) {
    if (reference.outlying[i < pool.typical ? i : i - pool.typical + reference.typical]) {
      pool.outliers.push_back(i);
    }
  }
  return pool;
}

}  // namespace detpick
