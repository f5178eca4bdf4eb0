#ifndef DETPICK_SAMPLING_DRAWS_H
#define DETPICK_SAMPLING_DRAWS_H

#include <algorithm>
#include <functional>

#include "core/linalg/types.h"
#include "core/runtime/context.h"

namespace detpick {

using Draws = std::vector<Indices>;

// Calls `draw` `count` times, each on a stream of its own, and returns the rows with `always`
// added, sorted. Stream 0 is left for preparations.
inline Draws repeat_draws(Index count, const Indices& always, Context& context,
                          const std::function<Indices(Random&)>& draw) {
  Draws draws(count);
  const Index batch = 1 + count / 256;
  context.parallel_for((count + batch - 1) / batch, [&](Index task, int /*worker*/) {
    for (Index i = task * batch; i < std::min(count, (task + 1) * batch); ++i) {
      context.report("Sampling", static_cast<double>(i) / count);
      Random random = context.random(i + 1);
      draws[i] = draw(random);
      draws[i].insert(draws[i].end(), always.begin(), always.end());
      std::sort(draws[i].begin(), draws[i].end());
    }
  });
  return draws;
}

}  // namespace detpick

#endif
