#ifndef DETPICK_DESIGN_CRITERION_H
#define DETPICK_DESIGN_CRITERION_H

#include "core/linalg/types.h"

// Every criterion is a function of the information M = rows' rows that scales as 1 / M. The engine
// minimizes its logarithm, the "loss", so differences are log efficiencies. M is handled through
// its root: the upper triangular U with M^-1 = U U'. Multiplying rows by U gives "local"
// coordinates, in which M is the identity.

namespace detpick {

// False if M is singular.
bool information_root(const MatrixView& rows, Matrix& root);

// The loss at one design, and its first-order behaviour.
struct Sensitivity {
  double loss = kInfinity;
  double smooth_loss = kInfinity;  // E and G: the p-norm in place of the maximum
  double dual_loss = kInfinity;    // E and G: the trace criterion with the same gradient
  // More weight on row z lowers the smooth loss at the rate |z factor|^2. Over the design's own
  // rows these rates sum to one.
  Matrix factor;
  // E and G: the variances that matter, their shares of the p-norm, and a local unit vector each.
  Vector variances;
  Vector shares;
  Matrix directions;
};

struct Criterion {
  enum class Kind {
    determinant,         // D
    trace,               // A, C and V: the sum over targets t of t' M^-1 t
    largest_variance,    // G: their maximum
    largest_eigenvalue,  // E: of targets M^-1 targets'
    total_information,   // T: one over the sum of t' M t
  };

  Kind kind = Kind::determinant;
  Matrix targets;  // one per row
  // From the loss to the log of the value in the user's units.
  double power = 1;
  double offset = 0;

  double log_value(double loss) const { return power * loss + offset; }
  bool is_maximum() const {
    return kind == Kind::largest_variance || kind == Kind::largest_eigenvalue;
  }
  bool is_smooth() const { return kind == Kind::determinant || kind == Kind::trace; }

  // Not for total_information, which needs no root.
  double loss(const Matrix& root) const;
  // `sharpness` is the p of the p-norm. The loss is infinite if M is singular, except for T.
  Sensitivity sensitivity(const MatrixView& rows, double sharpness, Matrix& root) const;
  // The Hessian of the smooth loss in the weights of `rows`.
  Matrix hessian(const MatrixView& rows, const Matrix& root, const Sensitivity& at,
                 double sharpness) const;
};

// The rate |z factor|^2 for each row z.
Vector gradient_of(const MatrixView& rows, const Criterion& criterion, const Sensitivity& at);

}  // namespace detpick

#endif
