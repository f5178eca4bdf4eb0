#include "core/variables/spike_slab.h"

#include "core/linalg/products.h"
#include "core/linalg/tall.h"

namespace detpick::variables {

Vector ContinuousPosterior::scaled_residual(const VectorView& beta) const {
  Vector fitted(x.rows());
  times_vector(x, beta, fitted);
  return (y - fitted) / sigma;
}

double ContinuousPosterior::value(const VectorView& beta) const {
  const double total = each_of(beta, [&](double b) { return prior.value(b / sigma, form); }).sum() -
                       scaled_residual(beta).squaredNorm() / 2;
  if (form != PriorForm::kExact) return total;
  return total - x.rows() * kLogTwoPi / 2 - (x.rows() + x.cols()) * std::log(sigma);
}

Vector ContinuousPosterior::gradient(const VectorView& beta) const {
  Vector cross(x.cols());
  cross_times_vector(x, scaled_residual(beta), cross);
  return (cross + each_of(beta, [&](double b) { return prior.slope(b / sigma, form); })) / sigma;
}

Matrix ContinuousPosterior::hessian(const VectorView& beta, Context& context) const {
  Matrix out = tall_gram(x, context);
  for (Index j = 0; j < out.cols(); ++j) out(j, j) -= prior.curvature(beta[j] / sigma, form);
  out /= -sigma * sigma;
  return out;
}

}  // namespace detpick::variables
