#ifndef DETPICK_CANDIDATES_IDLE_RUN_H
#define DETPICK_CANDIDATES_IDLE_RUN_H

#include "core/candidates/candidates.h"

// The solvers work with a fixed number of picks. Where a budget leaves the number of runs free, the
// picks that are not made go to the "idle run": a last candidate with no information and no cost.

namespace detpick {

// The candidates, followed by the idle run if the feasible set has a place for it.
std::shared_ptr<const Candidates> with_idle_run(std::shared_ptr<const Candidates> candidates,
                                                const FeasibleSet& feasible);

}  // namespace detpick

#endif
