#ifndef DETPICK_DIVERSITY_ROW_SUMS_H
#define DETPICK_DIVERSITY_ROW_SUMS_H

#include "core/linalg/types.h"

// One number for each row of a block, with vector instructions, on the calling thread.

namespace detpick {

Vector sum_of_squares(const MatrixView& x);

// The same with the round-off of the sum carried along (Knuth's two-sum). Rows scaled to unit
// length tie for greedy's first pick but for the last bit, and that pick sets all the others. This
// way the bit does not depend on the order of summation, and agrees with R's rowSums().
Vector exact_sum_of_squares(const MatrixView& x);

// The largest coefficients_ij^2 + residuals_i inverse_j in each row i.
Vector best_ratios(const MatrixView& coefficients, const VectorView& residuals,
                   const VectorView& inverse);

}  // namespace detpick

#endif
