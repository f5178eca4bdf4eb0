#ifndef DETPICK_DESIGN_WALK_H
#define DETPICK_DESIGN_WALK_H

#include "core/design/neighbourhood.h"

namespace detpick {

struct WalkPlan {
  // Steps without a new best design before it stops. With none it only descends.
  Index patience = 0;
  // The window is chosen afresh after this many steps, by the gradient at the design.
  Index window_life = std::numeric_limits<Index>::max();
  Index pool_size = std::numeric_limits<Index>::max();
  Index seat_count = std::numeric_limits<Index>::max();
  // If it is not empty, the pool is these points and does not follow the gradient.
  Indices pool;
  // Runs trade blocks in place of being replaced. For smooth criteria, and not in split plots.
  bool interchanging = false;
  double goal = -kInfinity;  // a loss that cannot be beaten
  double work = kInfinity;
};

// Tabu search: always take the best allowed swap, even a bad one, but let no row that just left
// come back and none that just entered go. Every exact design is found by this one loop. It
// replaces `slots` with the best design seen, and returns the work spent.
//
// `criterion` is the problem's own, or a smooth stand-in for it.
double walk(const Shortlist& shortlist, const Criterion& criterion, const WalkPlan& plan,
            Slots& slots, Random& random, Context& context);

}  // namespace detpick

#endif
