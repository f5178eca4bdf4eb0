#include "core/constraints/quotas.h"

#include <algorithm>
#include <utility>

#include "core/linalg/tall.h"

namespace detpick {

Quotas::Quotas(const std::vector<Group>& groups, std::vector<int> leaf_of_candidate)
    : FeasibleSet(groups[0].upper, static_cast<int>(groups.size()), std::move(leaf_of_candidate)),
      groups_(groups),
      end_(groups.size(), 0) {
  // Tighten each group by its children, so that tests need only look along one path to the root.
  Indices lower_sum(groups_.size(), 0);
  Indices upper_sum(groups_.size(), 0);
  for (int g = cells() - 1; g >= 0; --g) {
    end_[g] = std::max(end_[g], g + 1);
    Group& group = groups_[g];
    group.lower = std::max(group.lower, lower_sum[g]);
    if (!is_leaf(g)) group.upper = std::min(group.upper, upper_sum[g]);
    if (g == 0) break;
    end_[group.parent] = std::max(end_[group.parent], end_[g]);
    lower_sum[group.parent] += group.lower;
    upper_sum[group.parent] += group.upper;
  }
  // A group that its siblings crowd out is closed, so that round-off can leave no weight in it.
  for (int g = 1; g < cells(); ++g) {
    Group& group = groups_[g];
    const Index spare = groups_[group.parent].upper - lower_sum[group.parent];
    group.upper = std::min(group.upper, group.lower + std::max<Index>(spare, 0));
  }
}

// The counts hold each group's picks. After them comes what each group is committed to: the fewest
// picks that any completion takes from it, before its own lower bound.
Quotas::Counts Quotas::no_picks() const {
  Counts counts(2 * groups_.size(), 0);
  for (int g = 1; g < cells(); ++g) counts[cells() + groups_[g].parent] += groups_[g].lower;
  return counts;
}

void Quotas::count(Counts& counts, int cell, int by) const {
  double rise = by;
  for (int g = cell; g >= 0; g = groups_[g].parent) {
    double& committed = counts[cells() + g];
    const double before = std::max<double>(committed, groups_[g].lower);
    counts[g] += by;
    committed += rise;
    rise = std::max<double>(committed, groups_[g].lower) - before;
  }
}

bool Quotas::can_add(const Counts& counts, int cell) const {
  for (int g = cell; g >= 0; g = groups_[g].parent) {
    // A place that a lower bound has reserved costs the groups above it nothing.
    if (counts[cells() + g] < groups_[g].lower) return true;
    if (counts[cells() + g] >= groups_[g].upper) return false;
  }
  return true;
}

Cells Quotas::replacements(const Counts& counts, int cell) const {
  while (cell > 0 && counts[cell] > groups_[cell].lower) cell = groups_[cell].parent;
  return {cell, end_[cell]};
}

Cells Quotas::replaceable(const Counts& counts, int cell) const {
  while (cell > 0 && counts[cell] < groups_[cell].upper) cell = groups_[cell].parent;
  return {cell, end_[cell]};
}

Cells Quotas::reach(int cell) const {
  while (cell > 0 && groups_[cell].lower < groups_[cell].upper) cell = groups_[cell].parent;
  return {cell, end_[cell]};
}

// A swap is allowed when the two leaves meet at or below the top of both of their ranges.
Vector Quotas::prices(const Counts& counts, const Indices& picks, const VectorView& scores) const {
  Vector lowest = Vector::Constant(cells(), kInfinity);
  for (Index i = 0; i < size_of(picks); ++i) {
    const int top = replacements(counts, cell_of(picks[i])).begin;
    for (int g = cell_of(picks[i]); g >= top; g = groups_[g].parent) {
      lowest[g] = std::min(lowest[g], scores[i]);
    }
  }
  Vector prices = lowest;
  for (int cell = 0; cell < cells(); ++cell) {
    const int top = replaceable(counts, cell).begin;
    for (int g = cell; g >= top; g = groups_[g].parent) {
      prices[cell] = std::min(prices[cell], lowest[g]);
    }
  }
  return prices;
}

// On a matroid, greedy is exact.
Vertex Quotas::maximize(const VectorView& scores) const {
  Tally tally(*this);
  Indices picked;
  const auto pick = [&](Index candidate, Index times) {
    for (; times > 0 && tally.can_add(cell_of(candidate)); --times) {
      tally.add(cell_of(candidate));
      picked.push_back(candidate);
    }
    return times == 0;
  };
  const auto room = [&](Index c) { return limits.at_most(c) - limits.at_least(c); };
  const bool uniform = limits.lower.empty() && limits.upper.empty();
  Vector open(uniform ? 0 : scores.size());
  bool feasible = true;
  for (Index c = 0; c < open.size(); ++c) {
    feasible = feasible && pick(c, limits.at_least(c));
    open[c] = room(c) > 0 ? scores[c] : -kInfinity;
  }
  const Index required = size_of(picked);
  const Index uses = uniform ? limits.uses : 1;
  Indices counts(cells());
  for (int g = 0; g < cells(); ++g) {
    counts[g] = (std::min(groups_[g].upper, picks() - required) + uses - 1) / uses;
  }
  for (const Index c : top_of_each_cell(uniform ? scores : VectorView(open), counts)) {
    if (scores[c] > -kInfinity) pick(c, room(c));
  }
  const Vector taken = gather(scores, picked);
  const Indices free(picked.begin() + required, picked.end());
  const double value = feasible && size_of(picked) == picks() ? taken.sum() : -kInfinity;
  return {std::move(picked), value, tally.prices(free, taken.tail(size_of(free)))};
}

}  // namespace detpick
