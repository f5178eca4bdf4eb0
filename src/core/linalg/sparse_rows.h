#ifndef DETPICK_LINALG_SPARSE_ROWS_H
#define DETPICK_LINALG_SPARSE_ROWS_H

#include "core/linalg/types.h"

namespace detpick {

// A sparse matrix, stored by rows.
class SparseRows {
 public:
  // From compressed columns: the entries of column j are at starts[j], ..., starts[j + 1] - 1.
  SparseRows(Index rows, Index cols, const int* starts, const int* row_of, const double* values);

  Index rows() const { return size_of(starts_) - 1; }
  Index entries() const { return size_of(entries_); }
  Vector squared_norms() const;
  // The inner product of each of `left` with each of `right`.
  Matrix inner_products(const Indices& left, const Indices& right) const;

 private:
  struct Entry {
    Index column;
    double value;
  };

  Indices starts_;
  std::vector<Entry> entries_;
};

}  // namespace detpick

#endif
