#ifndef DETPICK_SAMPLING_FIXED_SIZE_H
#define DETPICK_SAMPLING_FIXED_SIZE_H

#include "core/sampling/regularized.h"

// A regularized DPP given its size, which is distributed as a sum of independent coins.

namespace detpick {

struct SizeRange {
  Index least, most;
};
SizeRange size_range(const RegularizedDpp& process, Context& context);

// Moves along a path of logits, which rise with the shift, until the expected size is near k: to
// within half a standard deviation, or if `strict` to k itself. `process` is the one at shift zero.
RegularizedDpp shift_to_size(RegularizedDpp process, const std::function<Vector(double)>& logit_at,
                             Index k, SizeRange range, bool strict, Context& context);

// The inclusion probabilities at a random size.
Vector free_inclusion(const RegularizedDpp& process, Context& context);

// The chance that a draw has k rows and, if asked, the inclusion probabilities given that it does.
// The expected size must be near k.
double chance_of_size(const RegularizedDpp& process, Index k, Vector* inclusion, Context& context);

}  // namespace detpick

#endif
