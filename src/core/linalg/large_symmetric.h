#ifndef DETPICK_LINALG_LARGE_SYMMETRIC_H
#define DETPICK_LINALG_LARGE_SYMMETRIC_H

#include "core/linalg/types.h"
#include "core/runtime/context.h"

// Work on symmetric matrices of thousands of rows, in parallel and open to interrupts.

namespace detpick {

// As cholesky(), but it neither reads nor clears what lies above the diagonal.
bool large_cholesky(MatrixSpan a, Context& context);

// The row and column of an entry that differs from its mirror image by more than round-off, or
// nothing.
Indices find_asymmetry(const MatrixView& a, Context& context);

// Whether a[rows, rows] is positive semidefinite, up to round-off on the correlation scale.
bool is_semidefinite(const MatrixView& a, const Indices& rows, Context& context);

}  // namespace detpick

#endif
