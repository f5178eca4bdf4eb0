#ifndef DETPICK_SOLVERS_GREEDY_H
#define DETPICK_SOLVERS_GREEDY_H

#include "core/solvers/shortlist.h"

namespace detpick {

struct GreedyPlan {
  Indices pool;               // the points to pick from
  Vector bias = {};           // if given, it multiplies the gain of each placement of the pool
  Indices order = {};         // if given, the runs in the order in which they are filled
  double floor = -kInfinity;  // it stops short if no gain exceeds this
  // It is the whole search: it shows progress, and past the time limit keeps to the best points.
  bool alone = false;
};

// Fills the empty runs one at a time, each with the point that lowers the loss most. False if the
// constraints leave a run empty, or if the model is not estimable in the end.
bool fill_greedily(const Shortlist& shortlist, const Objective& objective, const GreedyPlan& plan,
                   Runs& runs, Context& context);

// The greedy design among all candidates. If its picks fill a quota before they span the model, it
// starts again from candidates that do, so under quotas and without blocks it is nonsingular
// whenever any design is. It is empty if it fails.
Design greedy_search(Problem problem, Context& context);

// Candidates that span all those that the constraints let in. They need not fit into one design.
Indices admissible_span(const Problem& problem, Context& context);

}  // namespace detpick

#endif
