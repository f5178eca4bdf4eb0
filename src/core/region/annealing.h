#ifndef DETPICK_REGION_ANNEALING_H
#define DETPICK_REGION_ANNEALING_H

#include "core/region/coordinate_design.h"

namespace detpick {

// One pass of coordinate exchange from start to finish.
struct AnnealingPlan {
  const LatticePoints* start = nullptr;  // null for a random one
  Index sweeps = 0;                      // over which the temperature falls evenly
  double temperature = 0;                // in units of loss
  bool off_grid = false;                 // also offer a random level besides the coarse ones
  bool foldover = false;                 // runs 2i and 2i + 1 are mirror images while it is hot
  double alias_share = 0;
  Index descents = 0;  // the most sweeps over all levels at the end
};

struct AnnealingResult {
  LatticePoints points;
  double loss = kInfinity;  // infinite if the design is singular or breaks a constraint
  double aliasing = 0;
  double work = 0;  // about nanoseconds
};

// Each coordinate in turn is drawn from its coarse levels, with probabilities in proportion to
// exp(-loss / temperature). Then each is set to its best level until none changes.
AnnealingResult anneal_coordinates(const RegionProblem& problem, const AnnealingPlan& plan,
                                   Random random, Context& context);

}  // namespace detpick

#endif
