#ifndef DETPICK_LINALG_DISTANCES_H
#define DETPICK_LINALG_DISTANCES_H

#include "core/linalg/types.h"

// Each row x of `left` against each row y of `right`, on the calling thread.

namespace detpick {

// out = (|x - y| / unit)^2.
void squared_distances(const MatrixView& left, const MatrixView& right, double unit,
                       MatrixSpan out);

// out = exp(-|x - y|^2 / (2 bandwidth^2)).
void rbf_similarities(const MatrixView& left, const MatrixView& right, double bandwidth,
                      MatrixSpan out);

}  // namespace detpick

#endif
