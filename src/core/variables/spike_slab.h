#ifndef DETPICK_VARIABLES_SPIKE_SLAB_H
#define DETPICK_VARIABLES_SPIKE_SLAB_H

#include <cmath>

#include "core/linalg/types.h"
#include "core/runtime/context.h"

namespace detpick::variables {

constexpr double kLogTwoPi = 1.8378770664093453;

// What stands for the log prior. `kSurrogate` is -beta^2 d*(beta) / 2, whose second derivative is
// the published one. `kExpected` is the same with d* held fixed, as in an M-step.
enum class PriorForm { kExact, kSurrogate, kExpected };

// The prior theta N(0, v1) + (1 - theta) N(0, v0) of one coefficient, in units of sigma.
class SpikeSlab {
 public:
  SpikeSlab(double v0, double v1, double theta)
      : v0_(v0),
        v1_(v1),
        gap_(1 / v0 - 1 / v1),
        log_spike_(std::log1p(-theta) - (kLogTwoPi + std::log(v0)) / 2),
        log_slab_(std::log(theta) - (kLogTwoPi + std::log(v1)) / 2) {}

  double v0() const { return v0_; }

  // p*, the probability of the slab, and its derivative.
  double inclusion(double beta) const { return 1 / (1 + std::exp(-log_odds(beta))); }
  double inclusion_slope(double beta) const { return gap_ * beta * variance(beta); }
  // d*, the expected prior precision.
  double precision(double beta) const { return 1 / v1_ + gap_ / (1 + std::exp(log_odds(beta))); }

  double value(double beta, PriorForm form) const {
    if (form != PriorForm::kExact) return -beta * beta * precision(beta) / 2;
    const double odds = log_odds(beta);
    const double larger = odds > 0 ? log_slab_ - beta * beta / (2 * v1_)  //
                                   : log_spike_ - beta * beta / (2 * v0_);
    return larger + std::log1p(std::exp(-std::abs(odds)));
  }

  double slope(double beta, PriorForm form) const {
    return beta *
           ((form == PriorForm::kSurrogate ? bend(beta) * beta * beta / 2 : 0) - precision(beta));
  }

  double curvature(double beta, PriorForm form) const {
    double bends = form == PriorForm::kExact ? 1 : 0;
    if (form == PriorForm::kSurrogate) {
      bends = 2.5 + gap_ * beta * beta * (0.5 - inclusion(beta));
    }
    return bends * bend(beta) * beta * beta - precision(beta);
  }

 private:
  double log_odds(double beta) const { return log_slab_ - log_spike_ + gap_ * beta * beta / 2; }
  // p* (1 - p*), without the cancellation.
  double variance(double beta) const { return 1 / (2 + 2 * std::cosh(log_odds(beta))); }
  double bend(double beta) const { return gap_ * gap_ * variance(beta); }

  double v0_, v1_, gap_, log_spike_, log_slab_;
};

// y ~ N(X beta, sigma^2 I) with that prior on beta / sigma, as a function of beta. The exact form
// is the log of the joint density of y and beta. The surrogate has no constants.
struct ContinuousPosterior {
  double value(const VectorView& beta) const;
  Vector gradient(const VectorView& beta) const;
  Matrix hessian(const VectorView& beta, Context& context) const;
  Vector scaled_residual(const VectorView& beta) const;

  MatrixMap x;
  VectorMap y;
  SpikeSlab prior;
  double sigma;
  PriorForm form;
};

// `function` of each entry.
template <class Function>
Vector each_of(const VectorView& values, const Function& function) {
  Vector out(values.size());
  for (Index j = 0; j < out.size(); ++j) out[j] = function(values[j]);
  return out;
}

}  // namespace detpick::variables

#endif
