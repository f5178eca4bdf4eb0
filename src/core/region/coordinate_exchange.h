#ifndef DETPICK_REGION_COORDINATE_EXCHANGE_H
#define DETPICK_REGION_COORDINATE_EXCHANGE_H

#include "core/region/annealing.h"

namespace detpick {

// The best designs found, which tie, or none if all were singular or broke a constraint. Each of
// `starts` is improved first, and then random designs, until the effort is spent or the loss is at
// most `goal`.
std::vector<AnnealingResult> coordinate_exchange(const RegionProblem& problem,
                                                 const std::vector<LatticePoints>& starts,
                                                 double goal, Context& context);

}  // namespace detpick

#endif
