#ifndef DETPICK_DESIGN_GREEDY_H
#define DETPICK_DESIGN_GREEDY_H

#include "core/design/shortlist.h"

namespace detpick {

// Fills the empty slots one at a time, each with the point of `pool` that lowers the loss most.
// While the information is singular that is the point farthest from the span so far. E and G use
// the sum of their variances, since one run seldom lowers a maximum. Each point's gain is
// multiplied by its `bias`, and it stops short if none then exceeds `floor`.
//
// False if the quotas leave a slot empty, or if the model is not estimable in the end.
bool fill_greedily(const Shortlist& shortlist, const Indices& pool, const Vector& bias,
                   double floor, Slots& slots, Context& context);

// Each whitened row's part outside the fixed rows' span, or zero if that is round-off.
Matrix new_directions(const Problem& problem, const MatrixView& rows);

// The greedy design among all rows. If its picks fill a quota before they span the model, it starts
// again from rows that do, so without blocks it is nonsingular whenever any design is. It has no
// rows if it fails.
Design greedy_rows(Problem& problem, Context& context);

// Rows that span all the rows that the quotas let in. They need not fit into one design.
Indices admissible_span(const Problem& problem, Context& context);

}  // namespace detpick

#endif
