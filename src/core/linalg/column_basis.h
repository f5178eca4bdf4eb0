#ifndef DETPICK_LINALG_COLUMN_BASIS_H
#define DETPICK_LINALG_COLUMN_BASIS_H

#include "core/linalg/types.h"
#include "core/runtime/context.h"

namespace detpick {

// The independent columns of a tall matrix, and a change of basis that makes them well conditioned.
// As in lm(), a column is aliased when the columns before it determine it. The test allows for
// round-off only, so neither units nor a distant origin makes a column look aliased.
struct ColumnBasis {
  Indices kept;
  Indices aliased;
  Matrix relations;  // x[, aliased] = x[, kept] * relations
  Matrix factor;     // upper triangular: x[, kept] / factor has entries of about size one
  Vector scale;      // each column's typical size
  Indices anchors;   // rows of x that span the rest with `extra`, and those of highest leverage
  double noise = 0;  // the relative error of x[, kept] / factor
};

// The basis of x with the rows `extra` below it. It factors a sample of the rows and verifies the
// result in one pass, which also finds the `leaders` rows of highest leverage.
ColumnBasis column_basis(const MatrixView& x, const MatrixView& extra, Index leaders,
                         Context& context);

// The matrix T, with zero rows for aliased columns, for which x T = x[, kept] / factor.
Matrix whitening_transform(const ColumnBasis& basis);

// Extends the orthonormal columns of `span` until they span the rows, each to within `tolerance`
// of its length.
Matrix extend_span(const Matrix& span, const MatrixView& rows, double tolerance,
                   Index most = std::numeric_limits<Index>::max());

}  // namespace detpick

#endif
