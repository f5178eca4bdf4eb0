#ifndef DETPICK_REGION_ABERRATION_H
#define DETPICK_REGION_ABERRATION_H

#include "core/linalg/types.h"
#include "core/runtime/context.h"

namespace detpick {

// For each factor, a column of an orthogonal array that has the factor's number of levels. They are
// chosen so that main effects are least aliased with interactions, and then interactions with each
// other. Levels count from zero, and the array must have enough columns of each kind.
Indices least_aberration(const Eigen::MatrixXi& array, const Indices& levels, Context& context);

}  // namespace detpick

#endif
