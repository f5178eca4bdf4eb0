#ifndef DETPICK_DESIGN_ENGINE_H
#define DETPICK_DESIGN_ENGINE_H

#include "core/solvers/problem.h"

// The entry points of the design engine. Values and bounds are logarithms, in the user's units.

namespace detpick {

struct DesignResult {
  enum class Stop { optimal, searched, time_limit, greedy, inestimable };

  Indices rows;
  Vector weights;  // of those rows, for a relaxed design
  double log_value = kInfinity;
  double log_bound = -kInfinity;  // no design under the same constraints has a lower value
  // Without repeats: the value of a design that has them, if one was found to be clearly better.
  double log_value_with_repeats = kInfinity;
  Stop stop = Stop::inestimable;
};

// Relaxation, rounding, tabu search and the final check. It does no worse than `start`.
DesignResult exchange_design(const Problem& problem, Context& context, const Indices& start = {});
// The same, and then branch and bound.
DesignResult proven_design(const Problem& problem, Context& context, const Indices& start = {});
DesignResult greedy_design(const Problem& problem, Context& context);
DesignResult optimal_weights(const Problem& problem, double gap, Context& context);

// The value of points that need not be candidates, in the order of the blocks.
double value_of(const Problem& problem, const Matrix& points, Context& context);
// That value, and the bound for the candidates.
DesignResult score_runs(const Problem& problem, const Matrix& points, Context& context);

}  // namespace detpick

#endif
