#include "core/constraints/quotas.h"

#include <algorithm>
#include <utility>

#include "core/linalg/tall.h"

namespace detpick {

Quotas::Quotas(Index picks) : Quotas({{-1, picks, picks}}, {}) {}

Quotas::Quotas(std::vector<Group> groups, std::vector<int> leaf_of_row)
    : groups_(std::move(groups)),
      end_(groups_.size(), 0),
      leaf_of_row_(std::make_shared<const std::vector<int>>(std::move(leaf_of_row))) {
  // Tighten each group by its children, so that tests need only look along one path to the root.
  Indices lower_sum(groups_.size(), 0);
  Indices upper_sum(groups_.size(), 0);
  for (int g = size() - 1; g >= 0; --g) {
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
  for (int g = 1; g < size(); ++g) {
    Group& group = groups_[g];
    const Index spare = groups_[group.parent].upper - lower_sum[group.parent];
    group.upper = std::min(group.upper, group.lower + std::max<Index>(spare, 0));
  }
}

Quotas Quotas::on_rows(const Indices& rows) const {
  if (!constrained()) return *this;
  std::vector<int> leaves(rows.size());
  std::transform(rows.begin(), rows.end(), leaves.begin(), [&](Index row) { return leaf_of(row); });
  return {groups_, std::move(leaves)};
}

Tally::Tally(const Quotas& quotas)
    : quotas_(&quotas), count_(quotas.size(), 0), committed_(quotas.size(), 0) {
  for (int g = 1; g < quotas.size(); ++g)
    committed_[quotas.group(g).parent] += quotas.group(g).lower;
}

void Tally::change(int leaf, Index by) {
  Index rise = by;
  for (int g = leaf; g >= 0; g = quotas_->group(g).parent) {
    const Index lower = quotas_->group(g).lower;
    const Index before = std::max(committed_[g], lower);
    count_[g] += by;
    committed_[g] += rise;
    rise = std::max(committed_[g], lower) - before;
  }
}

bool Tally::can_add(int leaf) const {
  for (int g = leaf; g >= 0; g = quotas_->group(g).parent) {
    // A place that a lower bound has reserved costs the groups above it nothing.
    if (committed_[g] < quotas_->group(g).lower) return true;
    if (committed_[g] >= quotas_->group(g).upper) return false;
  }
  return true;
}

int Tally::leaving_scope(int leaf) const {
  while (leaf > 0 && count_[leaf] > quotas_->group(leaf).lower) leaf = quotas_->group(leaf).parent;
  return leaf;
}

int Tally::entering_scope(int leaf) const {
  while (leaf > 0 && count_[leaf] < quotas_->group(leaf).upper) leaf = quotas_->group(leaf).parent;
  return leaf;
}

Indices top_of_each_leaf(const Quotas& quotas, const VectorView& scores, const Indices& counts) {
  if (!quotas.constrained()) return top_indices(scores, counts[0]);
  using Entry = std::pair<double, Index>;  // minus the score, so the natural order is the ranking
  std::vector<std::vector<Entry>> heaps(quotas.size());
  std::vector<double> cutoff(quotas.size(), kInfinity);
  for (Index row = 0; row < scores.size(); ++row) {
    const int leaf = quotas.leaf_of(row);
    if (!(-scores[row] < cutoff[leaf]) || counts[leaf] == 0) continue;
    std::vector<Entry>& heap = heaps[leaf];
    if (size_of(heap) == counts[leaf]) {
      std::pop_heap(heap.begin(), heap.end());
      heap.pop_back();
    }
    heap.emplace_back(-scores[row], row);
    std::push_heap(heap.begin(), heap.end());
    if (size_of(heap) == counts[leaf]) cutoff[leaf] = heap.front().first;
  }
  std::vector<Entry> merged;
  for (const std::vector<Entry>& heap : heaps)
    merged.insert(merged.end(), heap.begin(), heap.end());
  std::sort(merged.begin(), merged.end());
  Indices rows(merged.size());
  std::transform(merged.begin(), merged.end(), rows.begin(),
                 [](const Entry& e) { return e.second; });
  return rows;
}

Indices best_selection(const Quotas& quotas, const VectorView& scores, Index uses) {
  Indices counts(quotas.size());
  for (int g = 0; g < quotas.size(); ++g) {
    counts[g] = (std::min(quotas.group(g).upper, quotas.picks()) + uses - 1) / uses;
  }
  Tally tally(quotas);
  Indices selection;
  for (const Index row : top_of_each_leaf(quotas, scores, counts)) {
    const int leaf = quotas.leaf_of(row);
    for (Index use = 0; use < uses && scores[row] > -kInfinity && tally.can_add(leaf); ++use) {
      tally.add(leaf);
      selection.push_back(row);
    }
  }
  return selection;
}

}  // namespace detpick
