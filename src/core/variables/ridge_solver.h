#ifndef DETPICK_VARIABLES_RIDGE_SOLVER_H
#define DETPICK_VARIABLES_RIDGE_SOLVER_H

#include <map>

#include "core/variables/rows.h"

namespace detpick::variables {

constexpr Index kMostDirectColumns = 128;  // for which each M-step is a Cholesky factorization

// Coefficients, and a linear image of them from which their fit follows: X eta for wide data, and
// X'X eta otherwise. Both can be scaled and interpolated without another pass over the data.
struct Estimate {
  Vector eta;
  Vector image;
};

// The M-step (X'X + D) eta = tau X'y + shift, for X and y with standard deviation one.
//
// Most of D equals the spike's precision d0. With W = 1 / D, the system is B + V diag(change) V':
//
//   p <= n:  B = X'X + d0 I,    V = I,  change = D - d0,      and it is solved for eta
//   p >  n:  B = I + XX' / d0,  V = X,  change = W - 1 / d0,  and eta = W (X'alpha + shift)
//
// Conjugate gradients solve it in two or three steps, preconditioned by one factorization of B for
// each d0, and by Woodbury's identity for the few large changes.
class RidgeSolver {
 public:
  // The last solution of the wide system, alpha and X'alpha, from which the next solve starts.
  struct WarmStart {
    Vector alpha, cross;
  };

  RidgeSolver(const Rows& data, Context& context);

  Index columns() const { return data_.columns(); }
  double freedom() const { return data_.freedom(); }  // also y'y, and each x'x
  const Vector& response_cross() const { return response_cross_; }

  Estimate estimate_at(Vector eta) const;
  double residual_squares(const Estimate& at, double tau) const;  // |tau y - X eta|^2
  Vector residual_cross(const Estimate& at, double tau) const;    // X'(tau y - X eta), if not wide
  // step.eta' X'(tau y - X eta), with no pass over the data.
  double residual_along(const Estimate& at, double tau, const Estimate& step) const;

  void set_spike_precision(double precision);
  // `precisions` are at most the spike's.
  Estimate solve(const Vector& precisions, double tau, const Vector& shift, const Estimate& from,
                 WarmStart& warm);

 private:
  using Operator = std::function<Vector(const Vector&)>;

  void wide_pass(const Vector* alpha, Vector& cross, const Vector& weights, Vector& image) const;
  Operator preconditioner(const Vector& precisions);

  const Rows& data_;
  Context& context_;
  bool wide_;
  Vector response_;
  Vector response_cross_;
  Matrix gram_;  // X'X, or the lower triangle of XX'
  double spike_precision_ = 0;
  Matrix base_;                     // the Cholesky factor of B
  std::map<Index, Vector> solved_;  // B^-1 V[, j]
};

}  // namespace detpick::variables

#endif
