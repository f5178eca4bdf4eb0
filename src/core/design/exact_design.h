#ifndef DETPICK_DESIGN_EXACT_DESIGN_H
#define DETPICK_DESIGN_EXACT_DESIGN_H

#include "core/design/chain.h"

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

// Relaxation, rounding, tabu search and the final check.
DesignResult exchange_design(const DesignRequest& request, Context& context);
DesignResult greedy_design(const DesignRequest& request, Context& context);
DesignResult optimal_weights(const DesignRequest& request, double gap, Context& context);

// The value of runs that need not be rows of x, in the order of the blocks, and the bound for x.
DesignResult score_runs(const DesignRequest& request, const MatrixView& runs, Context& context);

}  // namespace detpick

#endif
