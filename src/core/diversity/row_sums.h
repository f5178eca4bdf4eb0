#ifndef DETPICK_DIVERSITY_ROW_SUMS_H
#define DETPICK_DIVERSITY_ROW_SUMS_H

#include "core/linalg/types.h"

// One number for each row of a block, with vector instructions, on the calling thread.

namespace detpick {

Vector sum_of_squares(const MatrixView& x);

// The largest coefficients_ij^2 + residuals_i inverse_j in each row i.
Vector best_ratios(const MatrixView& coefficients, const VectorView& residuals,
                   const VectorView& inverse);

}  // namespace detpick

#endif
