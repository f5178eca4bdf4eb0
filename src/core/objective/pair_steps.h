#ifndef DETPICK_OBJECTIVE_PAIR_STEPS_H
#define DETPICK_OBJECTIVE_PAIR_STEPS_H

#include <vector>

#include "core/objective/criterion.h"

namespace detpick {

// A relaxation in which each weight lies between two whole numbers: a node of branch and bound.
struct Box {
  struct Member {
    Index point;
    double lower, upper;
    double weight;    // it may lie outside the limits until the box is solved
    double excess;    // its gradient less its price
    double leverage;  // or another measure of how much the design depends on it
  };

  std::vector<Member> members;
  double bound = -kInfinity;  // on the loss of every design in the box

  // What the last solve found. The loss is at least loss - log(total), and each pick that a member
  // is away from the limit which its excess points to takes that excess off the total.
  double loss = kInfinity;
  double total = 1;
  bool lowers_are_priced = false;  // if not, that holds only for negative excesses

  // The solver's own columns, each with an entry per member, and the steps since they were fresh.
  std::vector<double> table = {};
  double drift = 0;
};

// Solves boxes for D and the trace criteria, with no constraint but the total. Each step moves the
// best amount of weight between two points, chosen by gradient and curvature, and updates a table
// of M^-1 z. A child starts from its parent's table, so a node takes a few microseconds.
class PairSteps {
 public:
  PairSteps(const Criterion& criterion, const MatrixView& points);

  // Goes on until it is clear on which side of `cutoff` the box's best loss lies. False if no
  // weights in the box estimate the model.
  bool solve(Box& box, double cutoff) const;

 private:
  struct Kernel;
  bool refresh(Box& box) const;
  bool restart(Box& box) const;

  const Criterion& criterion_;
  Matrix points_;
  // In the coordinates points * axes the criterion is the sum of importance times variance.
  Matrix axes_;
  Matrix rotated_;     // one point per column
  Vector importance_;  // empty for D
};

}  // namespace detpick

#endif
