#ifndef DETPICK_CONSTRAINTS_POLYTOPE_H
#define DETPICK_CONSTRAINTS_POLYTOPE_H

#include "core/constraints/feasible_set.h"

namespace detpick {

// Weights between `least` and `most` whose sums lie within their bounds. All of these are finite.
class SparsePolytope : public Sums {
 public:
  // A solution of the linear program.
  struct Optimum {
    Vector weights;  // empty if there are none
    // One per sum. Without weights they are Farkas's proof of that: only a further weight whose
    // price is negative could make the polytope feasible.
    Vector multipliers;
    bool feasible = false;
  };

  Index size() const { return least.size(); }

  // A vertex with the largest sum of score times weight.
  Optimum maximize(const Vector& scores) const;
  // What these multipliers prove of that sum, whether or not they are the best ones.
  double bound(const Vector& scores, const Vector& multipliers) const;

  // The next two need a polytope that is not empty.
  // The weights with the least sum of (weight - point)^2 / scale.
  Vector project(Vector point, const Vector& scales) const;
  // Weights at which a bound is tight only if it is tight everywhere.
  Vector centre() const;

  Vector least, most;
};

}  // namespace detpick

#endif
