#ifndef DETPICK_SOLVERS_BRANCH_AND_BOUND_H
#define DETPICK_SOLVERS_BRANCH_AND_BOUND_H

#include "core/solvers/relaxation.h"

namespace detpick {

// Searches every design that could beat `best`, and replaces it by any that does. It returns a
// bound on the loss, which is the best design's unless the time limit passed. It is for smooth
// objectives without blocks.
double branch_and_bound(const Problem& problem, const Relaxation& root, Design& best,
                        Context& context);

}  // namespace detpick

#endif
