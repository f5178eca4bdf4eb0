#ifndef DETPICK_CONSTRAINTS_SELECTION_H
#define DETPICK_CONSTRAINTS_SELECTION_H

#include "core/constraints/feasible_set.h"
#include "core/runtime/context.h"

namespace detpick {

struct WholePicks {
  Indices candidates;  // once per pick
  bool found = false;
  bool impossible = false;  // proved so
};

// A feasible selection of high total score, which obeys the limits on each candidate. It is the
// best one under nested quotas, and under two that cross. Candidates that score minus infinity are
// never taken. Under three margins or a budget the question is NP-hard, and the search can give up.
WholePicks find_selection(const FeasibleSet& feasible, const VectorView& scores, Context& context);

// Its candidates, or none.
inline Indices best_selection(const FeasibleSet& feasible, const VectorView& scores,
                              Context& context) {
  return find_selection(feasible, scores, context).candidates;
}

}  // namespace detpick

#endif
