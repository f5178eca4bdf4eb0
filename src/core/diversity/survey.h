#ifndef DETPICK_DIVERSITY_SURVEY_H
#define DETPICK_DIVERSITY_SURVEY_H

#include "core/diversity/swap_pool.h"

namespace detpick {

// The factor by which each row's best swap would multiply the determinant.
struct Survey {
  Vector allowed;  // among the swaps that the quotas allow
  Vector any;      // among all swaps; empty without quotas
  Index examined;  // the other rows are too short to gain, and are ranked by their length
};

// One pass over the table. `bounds` is the diagonal, with minus infinity for rows that may not
// enter.
Survey survey_swaps(const Basis& basis, const SwapRules& rules, const Vector& bounds,
                    Context& context);

}  // namespace detpick

#endif
