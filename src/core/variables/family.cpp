#include "core/variables/family.h"

#include <algorithm>
#include <cmath>

namespace detpick::variables {
namespace {

using Array = Eigen::ArrayXd;

constexpr double kLargestPredictor = 300;  // in size, so that its exponential can be squared
constexpr double kLogPi = 1.1447298858494002;

// The sum of the logarithms of numbers from 1 to 1e50, with few calls of log().
double sum_of_logs(const Array& values) {
  double total = 0;
  Index i = 0;
  for (; i + 6 <= values.size(); i += 6) total += std::log(values.segment<6>(i).prod());
  return total + std::log(values.tail(values.size() - i).prod());
}

Array linear_predictor_of(const Family& family, const Vector& fitted) {
  return (fitted.array() / family.root_weights + family.offset)
      .min(kLargestPredictor)
      .max(-kLargestPredictor);
}

// Fitting takes `parameters` from the rows' count, as it does for the normal variance.
double fit_student(Family& family, const Vector& residuals, Index parameters) {
  const Array squares = residuals.array().square();
  const auto rows = static_cast<double>(squares.size());
  const double freedom = std::max(rows - static_cast<double>(parameters), 1.0);
  double least = std::max(family.least_scale * family.least_scale, 1e-30);
  // The scale would shrink onto a value that many rows share, such as a count of zero, and take the
  // rows that carry the signal for outliers. It stays at the spread of all but the farthest.
  if (family.has_many_ties()) {
    least = std::max(
        least, squares.min(quantile_of(squares.matrix(), std::max(0.95, 1 - (1 - family.tied) / 4)))
                   .mean());
  }
  double variance = std::max(quantile_of(squares.matrix()), least);
  double best = -kInfinity;
  for (const double nu : {1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 10.0, 16.0, 30.0}) {
    // Newton's method for the logarithm of the variance, in which the likelihood is concave.
    double step = 1;
    for (int pass = 0; pass < 50 && std::abs(step) > 1e-2; ++pass) {
      const Array shares = squares / (squares + nu * variance);
      const double sum = shares.sum();
      step =
          std::clamp((sum - freedom / (nu + 1)) / (sum - shares.square().sum() + 1e-9), -2.0, 2.0);
      step = std::max(step, std::log(least / variance));
      variance *= std::exp(step);
    }
    const double value =
        rows * (std::lgamma((nu + 1) / 2) - std::lgamma(nu / 2) - (kLogPi + std::log(nu)) / 2) -
        freedom / 2 * std::log(variance) -
        (nu + 1) / 2 * sum_of_logs(1 + squares * (1 / (nu * variance)));
    if (value < best) break;
    best = value;
    family.shape = nu;
    family.scale = std::sqrt(variance);
  }
  return best +
         (rows * (kLogPi + std::log(2.0)) + freedom * (1 + std::log(squares.sum() / freedom))) / 2;
}

// Golden-section search on the logarithm of the size, with Cox and Reid's adjustment for the fitted
// coefficients.
double fit_negative_binomial(Family& family, const Vector& fitted, Index parameters) {
  const Array means = linear_predictor_of(family, fitted).exp();
  const Array weights = family.root_weights.square();
  const auto gain = [&](double log_size) {
    const double size = std::exp(log_size);
    const double log_gamma = std::lgamma(size);
    double total = 0;
    for (Index i = 0; i < means.size(); ++i) {
      const double y = family.y[i];
      const double counts = y > 1 ? std::lgamma(y + size) - log_gamma - y * log_size : 0;
      total += weights[i] * (counts + means[i] - (y + size) * std::log1p(means[i] / size));
    }
    const double kept = (weights * means / (1 + means / size)).sum() / (weights * means).sum();
    return total - static_cast<double>(parameters) / 2 * std::log(kept);
  };
  constexpr double kGolden = 0.6180339887498949;
  double far = std::log(1e-3);
  double near = std::log(1e3 * (1 + means.mean()));
  double inner = far + kGolden * (near - far);
  double best = gain(inner);
  while (std::abs(near - far) > 0.02) {
    const double trial = near + kGolden * (far - near);
    const double value = gain(trial);
    if (value > best) {
      near = inner;
      inner = trial;
      best = value;
    } else {
      far = near;
      near = trial;
    }
  }
  family.shape = std::exp(inner);
  return best;
}

}  // namespace

double quantile_of(Vector values, double share) {
  double* middle =
      values.data() + std::min(static_cast<Index>(share * values.size()), values.size() - 1);
  std::nth_element(values.data(), middle, values.data() + values.size());
  return *middle;
}

double Family::log_likelihood(const Vector& fitted, Tangent& at) const {
  if (distribution == Distribution::kStudent) {
    const double width = shape * scale * scale;
    const Array ratios = 1 + (y - fitted).array().square() * (1 / width);
    const Array shares = ratios.inverse();
    at.slope = (shape + 1) / width * shares * (y - fitted).array();
    at.curvature = (shape + 1) / width * shares * (2 * shares - 1);
    return -(shape + 1) / 2 * sum_of_logs(ratios);
  }
  const Array eta = linear_predictor_of(*this, fitted);
  const Array odds = eta.exp();
  if (distribution == Distribution::kPoisson) {
    at.slope = root_weights * (y.array() - odds);
    at.curvature = odds;
    return (root_weights.square() * (y.array() * eta - odds)).sum();
  }
  // The negative binomial is a logistic model of y successes in y + size trials.
  const bool binary = distribution == Distribution::kBinomial;
  const double unit = binary ? 1 : 1 / shape;
  const Array trials = binary ? Array(Array::Ones(y.size())) : Array(y.array() + shape);
  const Array total = 1 + unit * odds;
  const Array failure = total.inverse();
  const Array expected = trials * unit * odds * failure;
  at.slope = root_weights * (y.array() - expected);
  at.curvature = expected * failure;
  const bool plain = binary && (root_weights == 1).all() && total.maxCoeff() < 1e50;
  const double normalizer =
      plain ? sum_of_logs(total) : (root_weights.square() * trials * total.log()).sum();
  return (root_weights.square() * y.array() * eta).sum() - normalizer;
}

Vector Family::positive_curvature(const Vector& fitted) const {
  if (distribution != Distribution::kStudent) return expected(fitted).curvature;
  return (shape + 1) / (shape * scale * scale + (y - fitted).array().square());
}

Tangent Family::expected(const Vector& fitted) const {
  Tangent at;
  log_likelihood(fitted, at);
  if (distribution == Distribution::kStudent) at.curvature.setConstant(information());
  if (distribution == Distribution::kNegativeBinomial) {
    at.curvature = 1 / ((-linear_predictor_of(*this, fitted)).exp() + 1 / shape);
  }
  // A row that is fitted almost exactly would have no weight, and an unbounded working response.
  at.curvature = at.curvature.cwiseMax(1e-6 * information());
  return at;
}

double Family::information() const {
  if (distribution == Distribution::kStudent) return (shape + 1) / (shape + 3) / (scale * scale);
  const double mean = (root_weights.square() * y.array()).sum() / root_weights.square().sum();
  if (distribution == Distribution::kBinomial) return mean * (1 - mean);
  return distribution == Distribution::kPoisson ? mean : 1 / (1 / mean + 1 / shape);
}

Vector Family::starting_values() const {
  if (distribution == Distribution::kStudent) return Vector::Zero(y.size());
  const Array means = distribution == Distribution::kBinomial
                          ? Array((y.array() + 0.5) / (1.5 - y.array()))
                          : Array(y.array() + 0.1);
  return root_weights * (means.log() - offset);
}

double Family::fit_shape(const Vector& fitted, Index parameters) {
  if (distribution == Distribution::kStudent) return fit_student(*this, y - fitted, parameters);
  if (distribution != Distribution::kNegativeBinomial) return 0;
  return fit_negative_binomial(*this, fitted, parameters);
}

}  // namespace detpick::variables
