#ifndef DETPICK_DESIGN_RELAXATION_H
#define DETPICK_DESIGN_RELAXATION_H

#include "core/design/scanner.h"

namespace detpick {

// When the gap between the loss and its bound is small enough.
struct Accuracy {
  double gap;
  // After `patience` units of work (about nanoseconds) this gap will do,
  double coarse_gap = 0;
  double patience = kInfinity;
  // and after this many, any gap will.
  double limit = kInfinity;
};

// The best design with fractional weights. Its bound holds for every exact design too.
struct Relaxation {
  Indices rows;  // those with weight, sorted by leaf
  Vector weights;
  double loss = kInfinity;  // infinite if the quotas allow no weights that estimate the model
  double bound = -kInfinity;
  // For every row, its gradient over the gradient that it must beat to enter the design.
  Vector promise;
};

// Solves on a working set, scans all rows for better ones, and repeats. It has no blocks.
Relaxation relax(Problem& problem, const Accuracy& accuracy, Scanner& scanner, Context& context);

// Moves the weights to as few rows as it can without changing the information, and drops weights
// that are only round-off, as long as the loss stays within `gap` of the bound.
void reduce_support(const Problem& problem, double gap, Relaxation& relaxation, Context& context);

}  // namespace detpick

#endif
