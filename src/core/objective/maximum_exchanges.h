#ifndef DETPICK_OBJECTIVE_MAXIMUM_EXCHANGES_H
#define DETPICK_OBJECTIVE_MAXIMUM_EXCHANGES_H

#include "core/objective/criterion.h"

namespace detpick {

// For the largest of the targets' variances, or the largest eigenvalue of their covariance.
std::unique_ptr<Moves> make_maximum_exchanges(const Criterion& criterion, bool of_eigenvalues);

}  // namespace detpick

#endif
