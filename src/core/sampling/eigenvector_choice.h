#ifndef DETPICK_SAMPLING_EIGENVECTOR_CHOICE_H
#define DETPICK_SAMPLING_EIGENVECTOR_CHOICE_H

#include "core/sampling/law.h"

namespace detpick {

// A DPP is a mixture of projection DPPs. This is the mixture's law: each eigenvector is in with
// odds equal to its eigenvalue, independently or given that `size` of them are in. The elementary
// symmetric polynomials e_k behind it are kept as logarithms, so no scale or size overflows.
class EigenvectorChoice {
 public:
  // `log_odds` may hold either infinity. `tail` is the sum of further, infinitely many and
  // infinitely small eigenvalues: they count toward the size, but are never returned.
  EigenvectorChoice(const VectorView& log_odds, Index size, double tail = 0);

  Indices draw(Random& random) const;
  Vector inclusion() const;
  // The log of the sum, over all choices, of the product of their finite odds.
  double log_total() const { return log_total_; }
  // e_(size - 1) / e_size, the derivative of log e_size in an eigenvalue of zero.
  double slope_at_zero() const { return slope_at_zero_; }

 private:
  Index count_;
  Indices certain_;
  Indices open_;
  Index wanted_;  // how many of the open ones and the tail, or kAnySize
  Matrix take_;   // (l, j): the chance of open_[j], when l are wanted from it and those before it
  double log_total_ = 0;
  double slope_at_zero_ = 0;
};

}  // namespace detpick

#endif
