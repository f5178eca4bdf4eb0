#ifndef DETPICK_LINALG_TRIDIAGONAL_H
#define DETPICK_LINALG_TRIDIAGONAL_H

#include "core/linalg/types.h"
#include "core/runtime/context.h"

namespace detpick {

// The eigenvalues, decreasing, of the symmetric matrix whose lower triangle is in `a`. Unlike
// symmetric_eigen() it uses the vector kernels and is open to interrupts.
Vector symmetric_eigenvalues(Matrix a, Context& context);

}  // namespace detpick

#endif
