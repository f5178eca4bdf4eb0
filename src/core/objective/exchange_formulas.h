#ifndef DETPICK_OBJECTIVE_EXCHANGE_FORMULAS_H
#define DETPICK_OBJECTIVE_EXCHANGE_FORMULAS_H

#include <cmath>

#include "core/linalg/simd.h"

// The effect of exchanging run i for point j, for one j or a Pack of them. With G = Z M^-1 Z'
// and H = Z M^-1 W M^-1 Z', a point's "leverage" is G_jj and its "benefit" is H_jj. `inner` is
// G_ij, `weighted` is H_ij, and `slack` is 1 - G_ii.

namespace detpick {

// A smaller ratio of determinants is taken for a singular design.
constexpr double kSingularRatio = 1e-12;

// The factor by which det M changes.
template <class Value>
DETPICK_INLINE void determinant_ratio(double slack, const Value& leverage, const Value& inner,
                                      Value& ratio) {
  ratio = slack * leverage + slack + inner * inner;
}

// How much tr(W M^-1) falls.
template <class Value>
DETPICK_INLINE void trace_fall(double slack, double own_benefit, const Value& leverage,
                               const Value& benefit, const Value& inner, const Value& weighted,
                               const Value& ratio, Value& fall) {
  fall =
      (slack * benefit - own_benefit - own_benefit * leverage + (inner + inner) * weighted) / ratio;
}

// The same for a single pair.
struct Pair {
  Pair(double leaving_leverage, double entering_leverage, double inner_product)
      : leaving(leaving_leverage), entering(entering_leverage), inner(inner_product) {
    determinant_ratio(1 - leaving, entering, inner, ratio);
  }

  double fall(double own_benefit, double benefit, double weighted) const {
    double result = 0;
    trace_fall(1 - leaving, own_benefit, entering, benefit, inner, weighted, ratio, result);
    return result;
  }
  // Whether the points are the same up to sign, so that the exchange changes nothing.
  bool is_null() const {
    return leaving + entering - 2 * std::abs(inner) <= 1e-10 * (leaving + entering);
  }

  double leaving, entering, inner, ratio = 0;
};

}  // namespace detpick

#endif
