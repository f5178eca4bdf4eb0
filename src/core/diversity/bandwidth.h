#ifndef DETPICK_DIVERSITY_BANDWIDTH_H
#define DETPICK_DIVERSITY_BANDWIDTH_H

#include "core/linalg/kernel_matrix.h"

namespace detpick {

// The `count` rows farthest from the mean of the rows `typical`, farthest first. Distances and
// sparse rows have no mean to hand, and the first of those rows stands for it.
Indices remote_rows(const KernelMatrix& kernel, const Indices& typical, Index count,
                    Context& context);

// The smallest distance among k of `rows`, when each is the farthest from those before it (Kennard
// and Stone, 1969) and the first is rows[0]. If fewer than k differ it is that among those, and
// zero if all are the same. The unit is the bandwidth of `kernel`, which must be one of distances.
double farthest_first_gap(const KernelMatrix& kernel, const Indices& rows, Index k,
                          Context& context);

}  // namespace detpick

#endif
