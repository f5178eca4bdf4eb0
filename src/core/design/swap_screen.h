#ifndef DETPICK_DESIGN_SWAP_SCREEN_H
#define DETPICK_DESIGN_SWAP_SCREEN_H

#include "core/design/problem.h"

namespace detpick {

// For each of `rows`, about how much the loss falls under the best swap that brings it into the
// design. The sign is exact for D and the trace criteria. E and G use the trace criterion that has
// the gradient `at`, which can only overstate the fall.
//
// `seats` are the rows of the design that may leave, `gradients` holds every row's, and `root`
// belongs to the design. It reads x once and stores no table.
Vector best_swap_gains(const Problem& problem, const Indices& design, const Indices& seats,
                       const Indices& rows, const Vector& gradients, const Matrix& root,
                       const Sensitivity& at, Context& context);

}  // namespace detpick

#endif
