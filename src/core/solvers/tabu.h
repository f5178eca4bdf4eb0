#ifndef DETPICK_SOLVERS_TABU_H
#define DETPICK_SOLVERS_TABU_H

#include "core/solvers/shortlist.h"

namespace detpick {

struct TabuPlan {
  // Moves without a new best design before it stops. With none it only descends.
  Index patience = 0;
  // The window is chosen afresh after this many moves, by the gradient at the design.
  Index window_life = std::numeric_limits<Index>::max();
  Index window_points = std::numeric_limits<Index>::max();
  Index window_runs = std::numeric_limits<Index>::max();
  Indices pool;                // if given, the window has these points and ignores the gradient
  bool interchanging = false;  // runs trade blocks in place of being replaced
  double goal = -kInfinity;    // a loss that cannot be beaten
  double work = kInfinity;
};

// Always takes the best allowed move, even a bad one, but lets no point that just left come back.
// It replaces `runs` with the best design seen, and returns the work
// spent.
double tabu_search(const Shortlist& shortlist, const Objective& objective, const TabuPlan& plan,
                   Runs& runs, Random& random, Context& context);

}  // namespace detpick

#endif
