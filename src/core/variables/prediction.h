#ifndef DETPICK_VARIABLES_PREDICTION_H
#define DETPICK_VARIABLES_PREDICTION_H

#include "core/variables/rows.h"

namespace detpick::variables {

// The table times a vector. Columns with a zero coefficient are not read.
Vector linear_predictor(const Table& x, const VectorView& slopes, Context& context);

// Draws of a linear predictor. In row r, draw d is intercepts[d] + spreads[r] * errors[d] plus the
// sum of values[i] * x[r, columns[i]] over the entries i with draws[i] = d.
struct SparseDraws {
  Indices draws, columns;
  VectorMap values, intercepts, errors, spreads;
};

// Its quantiles at the increasing `shares`, for every row of x.
Matrix draw_quantiles(const Table& x, const SparseDraws& draws, const VectorView& shares,
                      Context& context);

}  // namespace detpick::variables

#endif
