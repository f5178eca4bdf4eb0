#ifndef DETPICK_POWER_GLM_FIT_H
#define DETPICK_POWER_GLM_FIT_H

#include <cstdint>

#include "core/linalg/types.h"
#include "core/runtime/context.h"

// Fits one generalized linear model to many simulated responses, for likelihood-ratio tests.

namespace detpick {

// Both are in the order of R/design-power-simulation.R.
enum class Distribution : std::uint8_t { binomial, poisson, gamma, gaussian };
enum class Link : std::uint8_t { logit, probit, cloglog, cauchit, log, identity, inverse, sqrt };

struct GlmModel {
  MatrixMap basis;  // orthonormal columns that span the model
  VectorMap start;  // a valid linear predictor: the offset, plus one in that span
  Distribution distribution;
  Link link;
  double precision;  // binomial trials per run, or one over the dispersion
};

// The least scaled deviance for each column of `responses`. Under separation the coefficients
// diverge but the deviance converges, so no fit fails.
//
// A test asks only which side of a threshold the deviance is on. Given `thresholds`, one per
// column, each fit stops as soon as that is clear.
Vector glm_deviances(const GlmModel& model, const MatrixMap& responses, const VectorMap& thresholds,
                     Context& context);

}  // namespace detpick

#endif
