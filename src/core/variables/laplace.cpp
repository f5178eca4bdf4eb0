#include "core/variables/laplace.h"

#include <cmath>

#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/variables/factored.h"

namespace detpick::variables {
namespace {

constexpr double kModeTolerance = 5e-3;  // nats that another Newton step would gain
constexpr int kMostNewtonSteps = 60;
constexpr int kMostStepHalvings = 10;
constexpr Index kMostStoredNumbers = 4000000;
// The prior standard deviation of a covariate's effect on the link scale, per standard deviation of
// it. It keeps the effect finite under separation, and is flat otherwise.
constexpr double kCovariateSpread = 10;

Vector crossed(const Matrix& design, const Vector& values) {
  Vector out(design.cols());
  cross_times_vector(design, values, out);
  return out;
}

double half_log_det(const Matrix& factor) { return factor.diagonal().array().log().sum(); }

}  // namespace

Coefficients Laplace::Fit::coefficients(Random* random) const {
  Vector values = Vector::Zero(mean.size());
  for (Index i = mean.size() - 1; i >= 0 && random != nullptr; --i) {
    values[i] = (random->normal() - factor.col(i).dot(values)) / factor(i, i);
  }
  values += mean;
  return {values.head(mean.size() - size_of(columns)), columns, values.tail(size_of(columns))};
}

Laplace::Laplace(const Rows& data, const Family& family, const Prior& prior, const Vector& from,
                 const Tangent& tangent, Context& context)
    : data_(data),
      family_(family),
      prior_(prior),
      context_(context),
      start_curvature_(tangent.curvature),
      start_response_(tangent.curvature.cwiseProduct(from) + tangent.slope) {
  if (family.distribution != Distribution::kStudent) {
    covariate_precision_ = std::pow(data.fixed_spread()[0] / kCovariateSpread, 2);
  }
  empty_ = expand({});
  empty_score_ = fit({}, 1).log_bayes_factor;
}

Matrix Laplace::prior_precision(const Expansion& at, double scale) const {
  const Index count = size_of(at.columns);
  const Index covariates = data_.fixed_spread().size() - 1;
  Matrix precision = Matrix::Zero(1 + covariates + count, 1 + covariates + count);
  precision.diagonal().segment(1, covariates).setConstant(covariate_precision_);
  precision.bottomRightCorner(count, count) = at.slab / scale;
  return precision;
}

Laplace::Expansion Laplace::expand(const Terms& terms) const {
  Expansion at;
  at.columns = data_.columns_of(terms);
  const Index count = size_of(at.columns);
  const Matrix design = data_.design(at.columns, 0, data_.rows());
  at.slab = prior_.zellner ? gram(design.rightCols(count)) : Matrix::Identity(count, count);
  for (Index first = 0, width = 0; first < count && !prior_.zellner; first += width) {
    width = data_.width(at.columns[first]);
    if (width > 1)
      at.slab.block(first, first, width, width) =
          gram(design.middleCols(design.cols() - count + first, width));
  }
  Matrix factor = at.slab;
  if (!cholesky(factor) || (factor.diagonal().array() < 1e-5).any()) return at;
  at.slab /= prior_.unit;
  at.slab_log_det = 2 * half_log_det(factor) - static_cast<double>(count) * std::log(prior_.unit);

  const Matrix precision = prior_precision(at, prior_.scale);
  Matrix weighted(design.rows(), design.cols());
  const auto factorize = [&](const Vector& curvature) {
    // Roots halve the work, but the t distribution's curvature can be negative.
    const bool roots = family_.distribution != Distribution::kStudent;
    const Vector by = roots ? curvature.cwiseSqrt() : curvature;
    for (Index j = 0; j < design.cols(); ++j) weighted.col(j) = by.cwiseProduct(design.col(j));
    at.curvature = roots ? gram(weighted) : cross_product(design, weighted);
    factor = at.curvature + precision;
    return cholesky(factor);
  };
  if (!factorize(start_curvature_)) return at;
  // The first step is measured against the empty model's mode, which no model can do worse than.
  at.mode.setZero(design.cols());
  at.mode.head(empty_.mode.size()) = empty_.mode;
  const auto penalty = [&](const Vector& point) {
    return point.dot(precision.lazyProduct(point)) / 2;
  };
  double reached = empty_.value - penalty(at.mode);
  Vector step = solve_factored(factor, crossed(design, start_response_)) - at.mode;
  Vector fitted(design.rows());
  Tangent tangent;
  for (int steps = 0, halvings = 0; steps < kMostNewtonSteps;) {
    context_.check();
    const Vector point = at.mode + step;
    times_vector(design, point, fitted);
    const double value = family_.log_likelihood(fitted, tangent);
    const bool stuck = halvings == kMostStepHalvings;
    if (!(value - penalty(point) >= reached) && !stuck) {
      step *= ++halvings < kMostStepHalvings ? (halvings < 3 ? 0.5 : 0.1) : 0;
      continue;
    }
    at.mode = point;
    at.value = value;
    at.slope = crossed(design, tangent.slope);
    reached = value - penalty(point);
    if (!factorize(tangent.curvature) && !factorize(family_.positive_curvature(fitted))) {
      at.value = -kInfinity;
      break;
    }
    const Vector gradient = at.slope - precision.lazyProduct(point);
    step = solve_factored(factor, gradient);
    if (step.dot(gradient) < 2 * kModeTolerance || (stuck && steps > 0)) break;
    halvings = 0;
    ++steps;
  }
  return at;
}

const Laplace::Expansion& Laplace::expansion(const Terms& terms) const {
  if (terms.empty()) return empty_;
  std::unique_lock<std::mutex> lock(mutex_);
  const auto found = known_.find(terms);
  if (found != known_.end()) return found->second;
  lock.unlock();
  Expansion fresh = expand(terms);
  lock.lock();
  const auto [entry, added] = known_.emplace(terms, std::move(fresh));
  if (added) {
    const Index side = size_of(entry->second.columns) + data_.fixed_spread().size();
    stored_ += 2 * side * side + 64;
    work_ += static_cast<double>((data_.rows() + 100) * (100 + 20 * side + 2 * side * side));
  }
  return entry->second;
}

void Laplace::trim() const {
  if (stored_ < kMostStoredNumbers) return;
  known_.clear();
  stored_ = 0;
}

Laplace::Fit Laplace::fit(const Terms& terms, double scale) const {
  const Expansion& at = expansion(terms);
  Fit out;
  if (at.value == -kInfinity) return out;
  const Matrix precision = prior_precision(at, scale);
  out.factor = at.curvature + precision;
  if (!cholesky(out.factor)) return out;
  const Vector pull = precision.lazyProduct(at.mode);
  const Vector step = solve_factored(out.factor, at.slope - pull);
  out.columns = at.columns;
  out.mean = at.mode + step;
  const double slab_log_det =
      at.slab_log_det - static_cast<double>(at.columns.size()) * std::log(scale);
  out.log_bayes_factor = at.value +
                         (step.dot(at.slope - pull) - at.mode.dot(pull) + slab_log_det) / 2 -
                         half_log_det(out.factor) - empty_score_;
  return out;
}

}  // namespace detpick::variables
