#ifndef DETPICK_DESIGN_RELAXATION_H
#define DETPICK_DESIGN_RELAXATION_H

#include <algorithm>
#include <vector>

#include "core/design/scanner.h"

namespace detpick {

// When the gap between the loss and its bound is small enough. A wider one will do once enough work
// (about nanoseconds) has gone by.
struct Accuracy {
  struct Concession {
    double work, gap;
  };

  double gap_after(double work) const {
    double widest = gap;
    for (const Concession& concession : concessions) {
      if (work >= concession.work) widest = std::max(widest, concession.gap);
    }
    return widest;
  }

  double gap;
  std::vector<Concession> concessions = {};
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
