#ifndef DETPICK_SAMPLING_LAW_H
#define DETPICK_SAMPLING_LAW_H

#include <algorithm>
#include <exception>
#include <functional>
#include <memory>

#include "core/linalg/types.h"
#include "core/runtime/context.h"

namespace detpick {

using Draws = std::vector<Indices>;

constexpr Index kAnySize = -1;

// What is given about a draw: its size, and rows that are in it or out of it.
struct Conditions {
  Index k = kAnySize;
  Indices keep, drop;

  // The number of rows left to draw, or kAnySize.
  Index size() const { return k == kAnySize ? k : k - size_of(keep); }
};

// A request that cannot be met. R's refuse_dpp() words each `reason`, with the figures.
struct DppRefusal : std::exception {
  explicit DppRefusal(const char* reason, double first = 0, double second = 0)
      : reason(reason), first(first), second(second) {}
  const char* reason;
  double first, second;
};

struct Limits {
  double bytes;        // of any one matrix
  double nanoseconds;  // of expected work, as costs.h counts it

  bool fits(double rows, double cols) const { return sizeof(double) * rows * cols <= bytes; }
  void require_fit(const char* reason, double rows, double cols) const {
    if (!fits(rows, cols)) throw DppRefusal(reason, rows, cols);
  }
  void require_time(double cost) const {
    if (cost > nanoseconds) throw DppRefusal("too_slow", cost / nanoseconds);
  }
};

// The distribution of a process's draws under conditions. Its context must outlive it.
class Law {
 public:
  virtual ~Law() = default;
  virtual Draws draw(Index count) = 0;
  // Each row's chance of being drawn. Those of kept and dropped rows are for the caller to set.
  virtual Vector inclusion() = 0;
  // The sets must meet the conditions.
  virtual Vector log_probs(const Draws& sets) = 0;
};

// log_weight(set) - log_total for each set.
inline Vector normalized_logs(const Draws& sets, double log_total, Context& context,
                              const std::function<double(const Indices&)>& log_weight) {
  Vector logs(size_of(sets));
  for (Index i = 0; i < logs.size(); ++i) {
    context.report("Scoring sets", static_cast<double>(i) / logs.size());
    logs[i] = log_weight(sets[i]) - log_total;
  }
  return logs;
}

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
