#ifndef DETPICK_DIVERSITY_SEARCH_H
#define DETPICK_DIVERSITY_SEARCH_H

#include <cstdint>

#include "core/constraints/feasible_set.h"
#include "core/diversity/ranking.h"

// Determinant maximization: the rows S for which det(L_S) is largest, when S is no larger than the
// kernel's rank.

namespace detpick {

struct DiverseOptions {
  Indices keep;          // rows that must be chosen, besides the quotas' picks
  bool exchange = true;  // improve on the greedy picks
  Indices start;         // picks that meet the quotas, in place of greedy's; or empty
};

enum class DiverseStop : std::uint8_t {
  kGreedy,        // no exchange was asked for
  kLocalOptimum,  // no single swap with any row improves the result
  kEffort,
  kTimeLimit,
  kDependentKeep,  // the kept row after those in `picks` lies in their span
  kSingular,       // `picks` is a largest independent set that `keep` and the quotas allow
};

struct DiverseResult {
  Ranking picks;  // kept rows first
  DiverseStop stop;
  double start_log_det;  // before any exchange
};

// Greedy picks, completed by matroid intersection if the quotas trap them. Then swaps, cycles of
// swaps and random restarts, for an amount of work that grows with the context's effort.
DiverseResult pick_diverse(const Points& points, const FeasibleSet& feasible,
                           const DiverseOptions& options, Context& context);

struct DiverseGroups {
  Indices groups;  // kept ones first
  DiverseStop stop;
};

// The whole groups of rows with the largest determinant. `feasible` and `options.keep` are for
// groups.
DiverseGroups pick_diverse_groups(const Points& points, const std::vector<Indices>& groups,
                                  const FeasibleSet& feasible, const DiverseOptions& options,
                                  Context& context);

// Independent rows among `available`, as many as `size` and their rank allow, such that no swap
// with another available row multiplies the determinant by more than `zeta`, which is above 1.
// It is deterministic and ignores the time limit. Besides a few scans of `available`, it looks only
// at rows that are long enough to matter, so it can be called repeatedly to peel off layers.
// The search begins at `start`, which holds independent available rows.
Indices local_optimum(const Points& points, const std::vector<bool>& available, Index size,
                      double zeta, Context& context, const Indices& start = {});

}  // namespace detpick

#endif
