#ifndef DETPICK_VARIABLES_FAMILY_H
#define DETPICK_VARIABLES_FAMILY_H

#include "core/linalg/types.h"

namespace detpick::variables {

enum class Distribution { kNormal, kStudent, kBinomial, kPoisson, kNegativeBinomial };

// A log likelihood near some fitted values, row by row.
struct Tangent {
  Vector slope;
  Vector curvature;  // minus the second derivative
};

// The likelihood of the rows, other than the normal one. "Fitted values" are on the scale of Rows'
// standardized columns: the linear predictor without its offset, times the root of the row's
// weight.
struct Family {
  // Up to a constant. Fills `at`.
  double log_likelihood(const Vector& fitted, Tangent& at) const;
  // A curvature that is positive, for where the t distribution's own is not.
  Vector positive_curvature(const Vector& fitted) const;
  // The slope with the expected curvature, which give glm()'s working response and weights.
  Tangent expected(const Vector& fitted) const;
  // The expected curvature of a typical row when no term is in the model.
  double information() const;
  Vector starting_values() const;
  bool has_many_ties() const { return tied > 0.15; }

  // Sets `shape` and `scale` to their best values at a fit of `parameters` coefficients. Returns
  // the log likelihood ratio against the normal or Poisson distribution.
  double fit_shape(const Vector& fitted, Index parameters);

  Distribution distribution;
  VectorMap y;  // standardized for the t distribution
  Eigen::ArrayXd root_weights, offset;
  double shape = 4;  // the t distribution's degrees of freedom, or the negative binomial's size
  double scale = 1;  // of the t distribution
  double least_scale = 0;
  double tied = 0;  // the share of rows that have the commonest response
};

// The value with this share of them below it.
double quantile_of(Vector values, double share = 0.5);

}  // namespace detpick::variables

#endif
