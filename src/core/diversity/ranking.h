#ifndef DETPICK_DIVERSITY_RANKING_H
#define DETPICK_DIVERSITY_RANKING_H

#include "core/diversity/basis.h"

namespace detpick {

struct Ranking {
  Indices rows;
  Vector log_gains;  // each row's rise in the log determinant, given the rows before it
  Index rank;        // how many of the rows added a direction
};

// The rows of a basis, in the order of its slots.
Ranking ranking_of(const Basis& basis);

// Factors the kernel matrix of `rows` afresh. The first `fixed` keep their order, and the others
// follow in greedy order. Rows that add no direction come last. With features they count through
// the determinant of X'X within the span, and otherwise their gain is minus infinity.
Ranking rank_rows(const Points& points, const Indices& rows, Index fixed, Context& context);

}  // namespace detpick

#endif
