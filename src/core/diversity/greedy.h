#ifndef DETPICK_DIVERSITY_GREEDY_H
#define DETPICK_DIVERSITY_GREEDY_H

#include "core/constraints/feasible_set.h"
#include "core/diversity/basis.h"

namespace detpick {

// Adds up to feasible.picks() rows to the basis, each time the row of largest residual that the
// quotas allow. It stops early when every such row lies in the span.
//
// `bounds` holds an upper bound on each row's residual, such as the diagonal, or minus infinity for
// a row that may not be picked. If it is `timed`, picks after the time limit are the best of a few
// rows.
void extend_greedily(Basis& basis, const FeasibleSet& feasible, Vector bounds, bool timed,
                     Context& context);
// Its way to make many picks without features.
void extend_in_blocks(Basis& basis, const FeasibleSet& feasible, Vector bounds, bool timed,
                      Context& context);

// The same without quotas among a few rows, until the others lie in the span.
void extend_greedily_among(Basis& basis, const Indices& rows, Context& context);

// About `count` rows of high score, in order of position. Under quotas, half of them are spread
// evenly over the cells. Rows that score minus infinity are left out.
Indices working_set(const FeasibleSet& feasible, const VectorView& scores, Index count);

}  // namespace detpick

#endif
