#ifndef DETPICK_SAMPLING_LOW_RANK_H
#define DETPICK_SAMPLING_LOW_RANK_H

#include "core/sampling/subkernel.h"

// Approximations of a kernel from below, L >= F F'.

namespace detpick {

struct LowRank {
  Matrix factor;
  Indices pivots;         // factor[pivots, ] is lower triangular
  double remainder = 0;   // the trace of L - F F'
  bool complete = false;  // whether only round-off remains
};

// Cholesky with pivots drawn in proportion to the residual diagonal, a block at a time. The pivots
// come from a fixed stream, so the result depends on the kernel alone.
LowRank partial_cholesky(const Subkernel& kernel, Index max_rank, Context& context);

}  // namespace detpick

#endif
