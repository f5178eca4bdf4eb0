#ifndef DETPICK_OBJECTIVE_FIT_ERROR_H
#define DETPICK_OBJECTIVE_FIT_ERROR_H

#include "core/linalg/types.h"

// The squared error of least squares coefficients when the model is wrong (Box and Draper, 1959).
// A run has model terms w, terms r that the model leaves out, and an independent variance v. With
// M = W'W + ridge I and the alias matrix C = M^-1 W'R,
//
//   loss = trace(C C' + M^-1 (W' diag(v) W + prior I) M^-1):   squared bias, plus variance.
//
// With v = 0 and no prior this is the alias criterion of Jones and Nachtsheim (2011).

namespace detpick {

class FitError {
 public:
  struct Settings {
    double ridge = 1e-6;  // keeps the loss finite while the runs do not span the model
    double prior = 0;     // with `ridge`, each direction that no run informs costs prior / ridge^2
    Index skipped = 0;    // the first coefficients, such as an intercept, do not count
  };

  // One run in each row of `w`, `r` and `v`.
  FitError(const MatrixView& w, const MatrixView& r, const VectorView& v, const Settings& settings);

  double loss() const { return error_.diagonal().tail(counted()).sum(); }
  const Matrix& alias() const { return alias_; }
  const Matrix& inverse() const { return inverse_; }  // of M

  // Each costs O(d^2 + d q), for d model terms and q left out.
  void add(const Vector& w, const Vector& r, double v) { change(w, r, v, 1); }
  void remove(const Vector& w, const Vector& r, double v) { change(w, r, v, -1); }
  // For each row, the loss with that one run added. `spread` is its v + |r|^2.
  Vector losses_with(const MatrixView& w, const MatrixView& r, const VectorView& spread) const;

 private:
  Index counted() const { return inverse_.rows() - settings_.skipped; }
  void change(const Vector& w, const Vector& r, double v, double sign);
  void factorize();

  Settings settings_;
  Matrix information_;  // M
  Matrix cross_;        // W'R
  Matrix noise_;        // W' diag(v) W + prior I
  Matrix inverse_;
  Matrix alias_;
  Matrix error_;       // the matrix whose trace is the loss
  Index updates_ = 0;  // since the last three were computed from the first three
};

}  // namespace detpick

#endif
