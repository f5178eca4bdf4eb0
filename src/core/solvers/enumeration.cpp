#include "core/solvers/enumeration.h"

#include <functional>

#include "core/linalg/tall.h"
#include "core/solvers/tuning.h"
#include "core/solvers/vacancies.h"

namespace detpick {

void enumerate_small_blocks(Problem problem, Design& best, Context& context) {
  double designs = 1;
  const double repeats = problem.feasible->limits.uses > 1 ? 1 : -1;
  for (const Index size : problem.blocks.sizes) {
    for (Index i = 0; i < size; ++i) designs *= (problem.size() + repeats * i) / (i + 1);
  }
  if (problem.blocks.count() < 2 || problem.size() * problem.picks() > tuning::kCrampedSize ||
      designs > tuning::kMostEnumerated) {
    return;
  }
  const Shortlist shortlist(problem, all_indices(problem.size()), {}, 0);
  Runs runs(problem.picks());
  const std::function<void(Index, const Vacancies&)> extend = [&](Index run,
                                                                  const Vacancies& left) {
    if (run == problem.picks()) {
      const Matrix design = shortlist.matrix(runs);
      const double needed = best.loss - tuning::kTie;
      if (!(problem.objective->loss(design) < needed) || !problem.objective->spans(design)) return;
      const Design found = problem.measure(shortlist.to_candidates(runs), context);
      if (found.loss < needed) best = found;
      return;
    }
    // The order within a block does not matter.
    const Index block = shortlist.block_of(run);
    const Index first = run > 0 && shortlist.block_of(run - 1) == block ? runs[run - 1] : 0;
    for (Index point = first; point < shortlist.size() && !context.out_of_time(); ++point) {
      if (!left.allows(block, point)) continue;
      Vacancies next = left;
      next.fill(block, runs[run] = point);
      extend(run + 1, next);
    }
  };
  extend(0, Vacancies(shortlist));
}

}  // namespace detpick
