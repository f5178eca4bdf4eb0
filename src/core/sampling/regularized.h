#ifndef DETPICK_SAMPLING_REGULARIZED_H
#define DETPICK_SAMPLING_REGULARIZED_H

#include "core/sampling/eigenbasis.h"
#include "core/sampling/law.h"

// The regularized DPP of Derezinski, Liang and Mahoney (2020). With B the rows times sqrt(p) and
// Z = B'B + R'R, a draw is the union of independent picks of probability p with a draw from the
// marginal kernel K = B Z^-1 B'.

namespace detpick {

struct RegularizedDpp {
  ScaledRows rows;
  Matrix prior;  // R
  // Keeping a row makes its logit infinite, and dropping it minus that. Adding a constant to all
  // leaves the law at a fixed size unchanged.
  Shared<Vector> logit, p;
  Eigenbasis basis;    // K's eigenvectors
  Vector chance;       // and eigenvalues
  double log_det = 0;  // of Z. If it is minus infinity, K is not set

  static RegularizedDpp decompose(const ScaledRows& rows, const Matrix& prior, Vector logit,
                                  Context& context);
  bool is_singular() const { return log_det == -kInfinity; }
};

inline double logit_of(double p) { return std::log(p / (1 - p)); }

std::unique_ptr<Law> regularized_law(RegularizedDpp process, const Conditions& given,
                                     const Limits& limits, Context& context);

// Draws of k rows with p = t * weights, for the t that makes the expected size k. Empty `weights`
// are equal. The columns may be aliased.
Draws sample_designs(const MatrixMap& x, const MatrixView& prior, const VectorView& weights,
                     Index k, Index count, const Limits& limits, Context& context);

// For each share s, the trace of s x'x (s x'x + R'R)^-1.
Vector effective_dimensions(const MatrixMap& x, const MatrixView& prior, const VectorView& shares,
                            Context& context);

}  // namespace detpick

#endif
