#ifndef DETPICK_SOLVERS_RELAXATION_H
#define DETPICK_SOLVERS_RELAXATION_H

#include <functional>

#include "core/solvers/problem.h"

namespace detpick {

// When the gap between the loss and its bound is small enough.
struct Accuracy {
  double gap;
  // A wider one that will do after this much work, for weights that add up to this many runs.
  std::function<double(double work, double runs)> concession = nullptr;
};

// The best design with fractional weights. Its bound holds for every exact design too.
struct Relaxation {
  Indices support;  // the candidates with weight, sorted by cell
  Vector weights;
  double loss = kInfinity;  // infinite if no feasible weights estimate the model
  double bound = -kInfinity;
  Sensitivity dual;  // the gradients that gave the best bound
  // Every candidate's gradient over the price that it must beat to enter the design.
  Vector relative_gradient;
  ObjectivePtr objective;  // the problem's, as refined on the way
};

// Solves on a working set, scans all candidates for better ones, and repeats. It obeys the feasible
// set's limits on each candidate. From `start` it takes the weights, which need not be feasible,
// the objective, and a bound that is known to hold. Blocks are relaxed by pooling them.
Relaxation relax(const Problem& problem, const Accuracy& accuracy, Context& context,
                 const Relaxation& start);
// The same from warm_start().
Relaxation relax(const Problem& problem, const Accuracy& accuracy, Context& context);
// The optimal weights of an easier objective, if there is one.
Relaxation warm_start(const Problem& problem, const Accuracy& accuracy, Context& context);

// Moves the weights to as few candidates as it can without changing the information, and drops
// weights that are only round-off, as long as the loss stays within `gap` of the bound.
void reduce_support(Problem problem, double gap, Relaxation& relaxation, Context& context);

}  // namespace detpick

#endif
