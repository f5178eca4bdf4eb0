#ifndef DETPICK_CORESET_CERTIFICATE_H
#define DETPICK_CORESET_CERTIFICATE_H

#include "core/design/engine.h"
#include "core/design/pose.h"

// A design's certificate in parts, so that it can be completed by rows held elsewhere. Factors
// apply to rows in the model's own columns. With blocks, a one is appended to each row.

namespace detpick {

// The first-order behaviour of the criterion at one design.
struct Slope {
  Matrix gradient;  // a row's gradient is |row * gradient|^2; empty if the design is singular
  Matrix variance;  // and its prediction variance |row * variance|^2
};

// For any set of rows whose feasible weights have gradients that sum to at most s, the log of the
// value is at least intercept - power * log(from_fixed + s).
struct Dual {
  Slope slope;
  double intercept = 0;
  double power = 1;
  double from_fixed = 0;
  DesignResult weights;  // the relaxation's own solution
};

// The dual solution of the relaxation on the problem's rows, to about `gap`.
Dual relaxed_dual(const PosedProblem& problem, double gap, Context& context);

// The slope at the design that adds these points to the fixed rows.
Slope design_slope(const PosedProblem& problem, const MatrixView& points);

}  // namespace detpick

#endif
