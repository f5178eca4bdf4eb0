#ifndef DETPICK_LINALG_TALL_H
#define DETPICK_LINALG_TALL_H

#include <functional>

#include "core/linalg/types.h"
#include "core/runtime/context.h"

// Passes over a tall matrix, in parallel and open to interrupts. Block boundaries and the order of
// summation depend on the shape alone, so results do not change with the number of threads.

namespace detpick {

// Calls body(first, count, worker) for consecutive blocks of rows. `cols` sets the block's height.
void for_row_blocks(Index rows, Index cols, Context& context,
                    const std::function<void(Index first, Index count, int worker)>& body);

// The sum of term(first, count) over the same blocks.
Matrix sum_row_blocks(Index rows, Index cols, Context& context,
                      const std::function<Matrix(Index first, Index count)>& term);

Matrix tall_gram(const MatrixView& x, Context& context);

// The squared row norms of x * b.
Vector tall_row_norms(const MatrixView& x, const MatrixView& b, bool upper, Context& context);

bool all_finite(const MatrixView& x, Context& context);

Matrix gather_rows(const MatrixView& x, const Indices& rows);

// Positions of the `count` largest scores, largest first. Ties go to the lower position.
Indices top_indices(const VectorView& scores, Index count);

// The distinct members of both lists, in order.
Indices sorted_union(Indices a, const Indices& b);

Vector gather(const VectorView& values, const Indices& at);

// The same for a list. An empty one stays empty.
template <class Value>
std::vector<Value> entries_at(const std::vector<Value>& values, const Indices& at) {
  std::vector<Value> entries(values.empty() ? 0 : at.size());
  for (Index i = 0; i < size_of(entries); ++i) entries[i] = values[at[i]];
  return entries;
}

// Those of 0, ..., count - 1 that pass the test.
template <class Test>
Indices positions_where(Index count, const Test& test) {
  Indices positions;
  for (Index i = 0; i < count; ++i) {
    if (test(i)) positions.push_back(i);
  }
  return positions;
}

// a with b below it. Either may have no rows.
Matrix stack_rows(const MatrixView& a, const MatrixView& b);

// 0, ..., count - 1.
Indices all_indices(Index count);

}  // namespace detpick

#endif
