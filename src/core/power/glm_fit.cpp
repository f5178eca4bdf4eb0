#include "core/power/glm_fit.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"

namespace detpick {
namespace {

constexpr double kPi = 3.141592653589793;
constexpr double kEdge = 1e-14;            // keeps a probability or a rate off its boundary
constexpr double kLargestLogRate = 700;    // exp() overflows soon after
constexpr double kSmallestLogMean = -300;  // the mean's square stays above zero
constexpr double kRidge = 1e-13;           // of the information's trace: just above its round-off

// A fit ends when a step promises less deviance than kTolerance, or than kMarginShare of what the
// test still needs. Neither can then change a verdict, except at the threshold itself.
constexpr double kTolerance = 1e-6;
constexpr double kMarginShare = 1e-3;
constexpr int kMaxSteps = 100;    // separated fits gain a constant factor per step, and end sooner
constexpr int kMaxHalvings = 30;  // a billionth of a step

// The information costs far more than the score, so an old one serves while each step's promise is
// at most this share of the one before.
constexpr double kSlowConvergence = 0.1;

constexpr Index kFitsPerTask = 16;       // enough to hide the cost of handing out a task
constexpr Index kCellsPerCheck = 10000;  // smaller models look for an interrupt only between tasks

struct Mean {
  double value;
  double slope;  // against the linear predictor
};

Mean probability(double value, double slope) {
  return {std::clamp(value, kEdge, 1 - kEdge), slope};
}

Mean inverse_link(Link link, double predictor) {
  switch (link) {
    case Link::logit: {
      const double value = 1 / (1 + std::exp(-predictor));
      return probability(value, value * (1 - value));
    }
    case Link::probit:
      return probability(std::erfc(-predictor / std::sqrt(2.0)) / 2,
                         std::exp(-predictor * predictor / 2) / std::sqrt(2 * kPi));
    case Link::cloglog: {
      const double rate = std::exp(std::min(predictor, kLargestLogRate));
      return probability(-std::expm1(-rate), rate * std::exp(-rate));
    }
    case Link::cauchit:
      return probability(0.5 + std::atan(predictor) / kPi, 1 / (kPi * (1 + predictor * predictor)));
    case Link::log: {
      const double value = std::exp(std::max(predictor, kSmallestLogMean));
      return {value, value};
    }
    case Link::inverse:
      return {1 / predictor, -1 / (predictor * predictor)};
    case Link::sqrt:
      return {predictor * std::abs(predictor), 2 * predictor};
    default:
      return {predictor, 1};
  }
}

// Zero or less where the mean is impossible.
double variance(Distribution distribution, double mean) {
  switch (distribution) {
    case Distribution::binomial:
      return mean * (1 - mean);
    case Distribution::poisson:
      return mean;
    case Distribution::gamma:
      return mean * std::abs(mean);
    default:
      return 1;
  }
}

double log_ratio(double y, double mean) { return y > 0 ? y * std::log(y / mean) : 0; }

double unit_deviance(Distribution distribution, double y, double mean) {
  switch (distribution) {
    case Distribution::binomial:
      return 2 * (log_ratio(y, mean) + log_ratio(1 - y, 1 - mean));
    case Distribution::poisson:
      return 2 * (log_ratio(y, mean) - (y - mean));
    case Distribution::gamma:
      return 2 * ((y - mean) / mean - std::log(y / mean));
    default:
      return (y - mean) * (y - mean);
  }
}

// Fisher scoring with step halving. One fitter serves one thread.
class Fitter {
 public:
  explicit Fitter(const GlmModel& model)
      : model_(model),
        residual_(model.basis.rows()),
        root_weight_(model.basis.rows()),
        direction_(model.basis.rows()),
        score_(model.basis.cols()) {
    evaluate(model.start, model.start.cwiseAbs());
    factor_information();
    start_factor_ = factor_;
  }

  double fit(const VectorView& y, double threshold, Context& context) {
    predictor_ = model_.start;
    double deviance = evaluate(predictor_, y);
    factor_ = start_factor_;
    double previous_gain = kInfinity;
    for (int step = 0; step < kMaxSteps && deviance > threshold && score_.size() > 0; ++step) {
      if (model_.basis.size() > kCellsPerCheck) context.check();
      cross_times_vector(model_.basis, residual_, score_);
      double gain = solve_step();
      if (gain > kSlowConvergence * previous_gain) {
        factor_information();
        gain = solve_step();
      }
      const double margin = std::isfinite(threshold) && step > 0 ? deviance - threshold : 0;
      if (gain < std::max(kTolerance, kMarginShare * margin)) break;
      previous_gain = gain;
      const double lower = descend(y, deviance);
      if (!(lower < deviance)) break;
      deviance = lower;
    }
    return deviance;
  }

 private:
  // The deviance, which is infinite for an impossible mean. Sets the residuals and weights.
  double evaluate(const VectorView& predictor, const VectorView& y) {
    double deviance = 0;
    for (Index i = 0; i < y.size(); ++i) {
      const Mean mean = inverse_link(model_.link, predictor[i]);
      const double spread = variance(model_.distribution, mean.value);
      if (!(spread > 0)) return kInfinity;
      const double scale = model_.precision * mean.slope / spread;
      residual_[i] = scale * (y[i] - mean.value);
      root_weight_[i] = std::sqrt(scale * mean.slope);
      deviance += unit_deviance(model_.distribution, y[i], mean.value);
    }
    return model_.precision * deviance;
  }

  void factor_information() {
    weighted_ = root_weight_.asDiagonal() * model_.basis;
    factor_ = gram(weighted_);
    // Separated runs lose their weight, and the information its rank.
    const double ridge = kRidge * factor_.trace() + std::numeric_limits<double>::min();
    factor_.diagonal().array() += ridge;
    if (!cholesky(factor_)) factor_.setIdentity(score_.size(), score_.size());
  }

  // Sets the step, and returns the fall in deviance that it promises.
  double solve_step() {
    step_ = score_;
    solve_cholesky(factor_, step_);
    return score_.dot(step_);
  }

  // Takes as much of the step as lowers the deviance, and returns the new deviance.
  double descend(const VectorView& y, double deviance) {
    times_vector(model_.basis, step_, direction_);
    for (int halving = 0; halving < kMaxHalvings; ++halving, direction_ /= 2) {
      trial_ = predictor_ + direction_;
      const double lower = evaluate(trial_, y);
      if (lower < deviance) {
        predictor_.swap(trial_);
        return lower;
      }
    }
    return deviance;
  }

  GlmModel model_;
  Vector residual_, root_weight_, direction_, score_, step_, predictor_, trial_;
  Matrix weighted_, factor_, start_factor_;
};

}  // namespace

Vector glm_deviances(const GlmModel& model, const MatrixMap& responses, const VectorMap& thresholds,
                     Context& context) {
  const Index count = responses.cols();
  Vector deviances(count);
  std::vector<Fitter> fitters(context.threads(), Fitter(model));
  context.parallel_for((count + kFitsPerTask - 1) / kFitsPerTask, [&](Index task, int worker) {
    context.check();
    for (Index j = task * kFitsPerTask; j < std::min(count, (task + 1) * kFitsPerTask); ++j) {
      const double threshold = thresholds.size() > 0 ? thresholds[j] : -kInfinity;
      deviances[j] = fitters[worker].fit(responses.col(j), threshold, context);
    }
  });
  return deviances;
}

}  // namespace detpick
