#ifndef DETPICK_LINALG_TRIDIAGONAL_H
#define DETPICK_LINALG_TRIDIAGONAL_H

#include "core/linalg/decompositions.h"
#include "core/runtime/context.h"

namespace detpick {

// The spectrum of the semidefinite matrix whose lower triangle is in `a`. Unlike symmetric_eigen()
// it uses the vector kernels, shows progress and is open to interrupts.
Spectrum large_symmetric_eigen(Matrix a, bool with_vectors, Context& context);

}  // namespace detpick

#endif
