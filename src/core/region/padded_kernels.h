#ifndef DETPICK_REGION_PADDED_KERNELS_H
#define DETPICK_REGION_PADDED_KERNELS_H

#include "core/linalg/types.h"

// Vector kernels for small matrices whose height is a multiple of kPadding.

namespace detpick {

constexpr Index kPadding = 4;  // doubles in the widest register used here

// out += the listed columns of `matrix`, each times its coefficient. `columns` may be null, for all
// of them. Zero coefficients cost nothing.
void add_columns(const double* matrix, Index size, const Index* columns, const double* coefficients,
                 Index count, double* out);
// out += tall * small
void add_combinations(const Matrix& tall, const Matrix& small, double* out);
// matrix -= left * right'. Those have an even number of columns.
void subtract_outer(Matrix& matrix, const Matrix& left, const Matrix& right);

}  // namespace detpick

#endif
