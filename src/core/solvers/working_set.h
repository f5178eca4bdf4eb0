#ifndef DETPICK_SOLVERS_WORKING_SET_H
#define DETPICK_SOLVERS_WORKING_SET_H

#include "core/solvers/problem.h"

namespace detpick {

// The relaxed problem on some of the candidates, and its two solvers.
class WorkingSet {
 public:
  struct Weights {
    Vector values;
    Sensitivity at;
  };

  // `members` must be sorted by cell.
  WorkingSet(const Problem& problem, const Indices& members, Context& context)
      : WorkingSet(problem.objective, problem.feasible->subset(members),
                   problem.candidates->points(members), context) {}
  WorkingSet(ObjectivePtr objective, std::shared_ptr<const FeasibleSet> feasible, Matrix points,
             Context& context)
      : objective_(std::move(objective)),
        feasible_(std::move(feasible)),
        points_(std::move(points)),
        context_(context) {}

  const FeasibleSet& feasible() const { return *feasible_; }
  double work() const { return work_; }
  // Whether Newton steps are cheaper through the Hessian's root. They are then linear in the size.
  bool has_thin_hessian() const {
    return 1.2 * (objective_->hessian_rank + feasible_->sum_count()) < points_.rows();
  }

  Weights evaluate(Vector values, double sharpness);
  Vector gradient(const Weights& weights);
  // The points that have weight, scaled by its square root.
  Matrix runs(const Vector& weights) const;
  // The distance from the loss to the bound among these candidates.
  double gap(const Weights& weights, const Vector& gradient) const {
    return weights.at.loss - objective_->bound(weights.at, feasible_->maximize(gradient).value);
  }

  // Spectral projected gradient (Birgin, Martinez and Raydan). False if it runs out of steps.
  bool descend(Weights& weights, double tolerance, Index steps);
  // A primal-dual interior-point method, for what gradients cannot solve: fine grids, singular
  // optima and maxima. Its weights are never exactly zero. A step costs the cube of the set's size.
  void follow_central_path(Weights& weights, double tolerance);

 private:
  ObjectivePtr objective_;
  std::shared_ptr<const FeasibleSet> feasible_;
  Matrix points_;
  Context& context_;
  double work_ = 0;
};

}  // namespace detpick

#endif
