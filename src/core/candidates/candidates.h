#ifndef DETPICK_CANDIDATES_CANDIDATES_H
#define DETPICK_CANDIDATES_CANDIDATES_H

#include "core/constraints/feasible_set.h"
#include "core/runtime/context.h"

namespace detpick {

// Where candidates come from. Each has a "point": a row of numbers that only the objective
// interprets. Scaling a point by sqrt(w) gives the candidate weight w, and equal points are copies.
class Candidates {
 public:
  virtual ~Candidates() = default;

  virtual Index size() const = 0;
  // One point per row. Any thread may call it.
  virtual Matrix points(const Indices& which) const = 0;
  // Every candidate's |point * factor|^2, for the factor of a Sensitivity.
  virtual Vector scores(const Matrix& factor, Context& context) const = 0;
  // The same, but a score below the price of its cell may be overstated, up to that price.
  virtual Vector scores_above(const Matrix& factor, const FeasibleSet& /*feasible*/,
                              const Vector& /*prices*/, Context& context) const {
    return scores(factor, context);
  }

  // A few candidates that can estimate whatever all of them can.
  Indices anchors;
};

}  // namespace detpick

#endif
