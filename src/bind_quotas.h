#ifndef DETPICK_BIND_QUOTAS_H
#define DETPICK_BIND_QUOTAS_H

#include "bind.h"
#include "core/constraints/quotas.h"

namespace detpick {

// `tree` is the list from R's resolve_quotas(), or NULL for no constraint but the number of picks.
Quotas from_quota_tree(SEXP tree, Index picks);

// The feasible set on `rows` candidates for any list from R's resolve_quotas(), or for NULL.
// `replace` lets a row be picked any number of times. Where a budget leaves the number of runs
// free, the set has one more candidate and one more pick: see candidates/idle_run.h.
std::shared_ptr<FeasibleSet> from_limits(SEXP limits, Index picks, Index rows,
                                         bool replace = false);

}  // namespace detpick

#endif
