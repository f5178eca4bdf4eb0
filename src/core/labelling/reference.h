#ifndef DETPICK_LABELLING_REFERENCE_H
#define DETPICK_LABELLING_REFERENCE_H

#include "core/linalg/column_basis.h"

// A sample of k rows cannot tell a table from a random subset many times its size. So the table is
// described by such a subset, the reference.

namespace detpick {

struct SampleTable {
  MatrixMap x;                  // the model matrix, with an intercept
  std::vector<bool> indicator;  // for each column: is it a level's, and so not to be standardized?
  Indices typical;              // rows in random order
  double population;            // how many rows they stand for
};

// The typical rows, and below them some others that stand for themselves alone.
struct Reference {
  // `basis` is that of the table's model. If it is null, principal components take its place.
  Reference(const SampleTable& table, const Indices& others, const ColumnBasis* basis, Index k,
            Context& context);

  Index typical;
  Vector weights;              // they sum to one
  Matrix places;               // standardized columns or their principal components, for distances
  Matrix measurements;         // the standardized columns that have more than two values
  Matrix model;                // whitened: its weighted cross product is the identity
  std::vector<bool> outlying;  // for each row: is a measurement beyond its column's tails?
};

// Columns T for which x T is orthonormal, given x'x.
Matrix inverse_root(const Matrix& cross);

}  // namespace detpick

#endif
