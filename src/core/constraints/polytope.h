#ifndef DETPICK_CONSTRAINTS_POLYTOPE_H
#define DETPICK_CONSTRAINTS_POLYTOPE_H

#include <vector>

#include "core/linalg/types.h"

namespace detpick {

// Weights between `least` and `most` whose sums lie between `lower` and `upper`. All four are
// finite. Sum 0 is the total, and a weight is a term of only a few sums.
class SparsePolytope {
 public:
  struct Term {
    int sum;
    double coefficient;
  };
  // A solution of the linear program.
  struct Optimum {
    Vector weights;  // empty if there are none
    // One per sum. Without weights they are Farkas's proof of that: only a further weight whose
    // price is negative could make the polytope feasible.
    Vector multipliers;
    bool feasible = false;
  };

  Index size() const { return least.size(); }
  Index sums() const { return lower.size(); }

  // The multipliers of a weight's sums, times its coefficients in them.
  double price(Index weight, const double* multipliers) const {
    double total = 0;
    for (Index t = starts[weight]; t < starts[weight + 1]; ++t) {
      total += terms[t].coefficient * multipliers[terms[t].sum];
    }
    return total;
  }
  void add_to_sums(Index weight, double amount, Vector& totals) const {
    for (Index t = starts[weight]; t < starts[weight + 1]; ++t) {
      totals[terms[t].sum] += amount * terms[t].coefficient;
    }
  }
  Vector sums_at(const Vector& weights) const {
    Vector totals = Vector::Zero(sums());
    for (Index j = 0; j < size(); ++j) {
      if (weights[j] != 0) add_to_sums(j, weights[j], totals);
    }
    return totals;
  }

  // A vertex with the largest sum of score times weight.
  Optimum maximize(const Vector& scores) const;
  // What these multipliers prove of that sum, whether or not they are the best ones.
  double bound(const Vector& scores, const Vector& multipliers) const;

  // The next two need a polytope that is not empty.
  // The weights with the least sum of (weight - point)^2 / scale.
  Vector project(Vector point, const Vector& scales) const;
  // Weights at which a bound is tight only if it is tight everywhere.
  Vector centre() const;

  std::vector<Term> terms;
  Indices starts = {0};  // of each weight's terms
  Vector least, most;
  Vector lower, upper;
};

}  // namespace detpick

#endif
