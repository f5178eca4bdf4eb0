#ifndef DETPICK_DESIGN_WORKING_SET_H
#define DETPICK_DESIGN_WORKING_SET_H

#include "core/design/polytope.h"
#include "core/design/problem.h"

namespace detpick {

// The relaxed problem on some of the rows, and its two solvers.
class WorkingSet {
 public:
  struct Point {
    Vector weights;
    Matrix root;
    Sensitivity at;
  };

  // `rows` must be sorted by leaf.
  WorkingSet(const Problem& problem, const Indices& rows, Context& context);

  const Polytope& polytope() const { return polytope_; }
  // Roughly the nanoseconds spent so far, counted and not timed so that runs repeat exactly.
  double work() const { return work_; }

  Point evaluate(Vector weights, double sharpness);
  Vector gradient(const Point& point);
  // The rows that have weight, scaled so that their cross product is the information they add.
  // `headroom` rows above them are left for the caller to fill.
  Matrix runs(const Vector& weights, Index headroom = 0) const;
  // The distance from the loss to the bound among these rows.
  double gap(const Point& point, const Vector& gradient) const;

  // Spectral projected gradient (Birgin, Martinez and Raydan). False if it runs out of steps.
  bool descend(Point& point, double tolerance, Index steps);
  // A primal-dual interior-point method, for what gradients cannot solve: fine grids, singular
  // optima and maxima. Its weights are never exactly zero. A step costs the cube of the set's size.
  void follow_central_path(Point& point, double tolerance);

 private:
  const Problem& problem_;
  Context& context_;
  Matrix rows_;
  Matrix fixed_;
  Polytope polytope_;
  double work_ = 0;
};

}  // namespace detpick

#endif
