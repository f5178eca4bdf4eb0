#ifndef DETPICK_DESIGN_FEW_RUNS_BOUND_H
#define DETPICK_DESIGN_FEW_RUNS_BOUND_H

#include "core/design/problem.h"

namespace detpick {

// A loss that no exact design goes below, or minus infinity. Fractional weights can inform every
// direction, but k runs inform at most k. So under a nonsingular prior, with fewer runs than
// parameters, this is far sharper than the relaxation's bound.
double few_runs_bound(const Problem& problem, Context& context);

}  // namespace detpick

#endif
