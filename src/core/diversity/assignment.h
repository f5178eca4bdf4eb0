#ifndef DETPICK_DIVERSITY_ASSIGNMENT_H
#define DETPICK_DIVERSITY_ASSIGNMENT_H

#include "core/linalg/types.h"
#include "core/runtime/context.h"

namespace detpick {

// For each column of a square matrix of finite costs, its row in the one-to-one assignment of least
// total cost. The Hungarian method, by shortest augmenting paths.
Indices cheapest_assignment(const MatrixView& costs, Context& context);

}  // namespace detpick

#endif
