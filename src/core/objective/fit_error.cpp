#include "core/objective/fit_error.h"

#include <algorithm>

#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/runtime/failure.h"

// Adding a run is a step of recursive least squares. With the gain g = M^-1 w / (1 + w' M^-1 w),
// the alias matrix becomes C + g (r - C'w)', and the error matrix E becomes
//
//   E + g s' + s g' + (v + |r|^2 - 2 w'C r + w'E w) g g',   where s = C r - E w.
//
// Removing a run is the same with g = -M^-1 w / (1 - w' M^-1 w), and -v for v.

namespace detpick {
namespace {

// An update that changes the determinant of M by more than this factor loses too many digits.
constexpr double kAbruptChange = 1e3;
// Updates between factorizations, beyond d: enough to make their cost vanish.
constexpr Index kUpdatesPerFactorization = 64;

void add_outer(Matrix& to, const Vector& left, const Vector& right) {
  for (Index j = 0; j < to.cols(); ++j) to.col(j) += right[j] * left;
}

Vector times(const Matrix& a, const Vector& v) {
  Vector out(a.rows());
  times_vector(a, v, out);
  return out;
}

}  // namespace

FitError::FitError(const MatrixView& w, const MatrixView& r, const VectorView& v,
                   const Settings& settings)
    : settings_(settings),
      information_(gram(w)),
      cross_(cross_product(w, r)),
      noise_(gram(v.cwiseSqrt().asDiagonal() * w)) {
  information_.diagonal().array() += settings.ridge;
  noise_.diagonal().array() += settings.prior;
  factorize();
}

void FitError::factorize() {
  Matrix lower = information_;
  if (!cholesky(lower)) throw Failure("The model's columns are too badly scaled to be fitted.");
  const Matrix root = invert_upper(lower.transpose());
  inverse_ = product_transposed(root, root);
  alias_ = product(inverse_, cross_);
  error_ = product_transposed(alias_, alias_) + product(inverse_, product(noise_, inverse_));
  updates_ = 0;
}

void FitError::change(const Vector& w, const Vector& r, double v, double sign) {
  add_outer(information_, sign * w, w);
  add_outer(cross_, sign * w, r);
  add_outer(noise_, sign * v * w, w);
  const Vector solved = times(inverse_, w);
  const double ratio = 1 + sign * w.dot(solved);
  if (ratio > kAbruptChange || ratio < 1 / kAbruptChange ||
      ++updates_ > kUpdatesPerFactorization + w.size()) {
    factorize();
    return;
  }
  const Vector gain = solved * (sign / ratio);
  const Vector aliased = times(alias_, r);
  const Vector shift = aliased - times(error_, w);
  const double curvature = sign * v + r.squaredNorm() - w.dot(aliased + shift);
  add_outer(error_, gain, shift + curvature * gain);
  add_outer(error_, shift, gain);
  Vector fitted(r.size());
  cross_times_vector(alias_, w, fitted);
  add_outer(alias_, gain, r - fitted);
  add_outer(inverse_, -gain, solved);
}

Vector FitError::losses_with(const MatrixView& w, const MatrixView& r,
                             const VectorView& spread) const {
  const Matrix solved = product(w, inverse_);
  const Matrix aliased = product_transposed(r, alias_);
  const Matrix shift = aliased - product(w, error_);
  Eigen::ArrayXd ratio = Eigen::ArrayXd::Ones(w.rows());
  Eigen::ArrayXd curvature = spread;
  Eigen::ArrayXd slope = Eigen::ArrayXd::Zero(w.rows());
  Eigen::ArrayXd length = slope;
  for (Index j = 0; j < w.cols(); ++j) {
    ratio += w.col(j).array() * solved.col(j).array();
    curvature -= w.col(j).array() * (aliased.col(j) + shift.col(j)).array();
    if (j < settings_.skipped) continue;
    slope += solved.col(j).array() * shift.col(j).array();
    length += solved.col(j).array().square();
  }
  return loss() + (2 * slope + curvature * length / ratio) / ratio;
}

}  // namespace detpick
