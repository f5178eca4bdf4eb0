#include "core/constraints/feasible_set.h"

#include <algorithm>
#include <utility>

#include "core/linalg/tall.h"

namespace detpick {

FeasibleSet::FeasibleSet(Index picks, int cells, std::vector<int> cell_of_candidate)
    : picks_(picks),
      cells_(cells),
      cell_of_(std::make_shared<const std::vector<int>>(std::move(cell_of_candidate))) {}

std::shared_ptr<FeasibleSet> FeasibleSet::subset(const Indices& candidates) const {
  std::shared_ptr<FeasibleSet> part = clone();
  part->cell_of_ = std::make_shared<const std::vector<int>>(entries_at(*cell_of_, candidates));
  part->limits = {limits.uses, entries_at(limits.lower, candidates),
                  entries_at(limits.upper, candidates)};
  return part;
}

void FeasibleSet::sort_by_cell(Indices& candidates) const {
  if (!constrained()) return;
  std::stable_sort(candidates.begin(), candidates.end(),
                   [&](Index a, Index b) { return cell_of(a) < cell_of(b); });
}

bool FeasibleSet::allows(const Indices& picks) const {
  Tally tally(*this);
  for (const Index candidate : picks) {
    if (!tally.can_add(cell_of(candidate))) return false;
    tally.add(cell_of(candidate));
  }
  return size_of(picks) == picks_;
}

Indices FeasibleSet::top_of_each_cell(const VectorView& scores, const Indices& counts) const {
  if (!constrained()) return top_indices(scores, counts[0]);
  using Entry = std::pair<double, Index>;  // minus the score, so the natural order is the ranking
  std::vector<std::vector<Entry>> heaps(cells_);
  std::vector<double> cutoff(cells_, kInfinity);
  for (Index candidate = 0; candidate < scores.size(); ++candidate) {
    const int cell = cell_of(candidate);
    if (!(-scores[candidate] < cutoff[cell]) || counts[cell] == 0) continue;
    std::vector<Entry>& heap = heaps[cell];
    if (size_of(heap) == counts[cell]) {
      std::pop_heap(heap.begin(), heap.end());
      heap.pop_back();
    }
    heap.emplace_back(-scores[candidate], candidate);
    std::push_heap(heap.begin(), heap.end());
    if (size_of(heap) == counts[cell]) cutoff[cell] = heap.front().first;
  }
  std::vector<Entry> merged;
  for (const std::vector<Entry>& heap : heaps)
    merged.insert(merged.end(), heap.begin(), heap.end());
  std::sort(merged.begin(), merged.end());
  Indices top(merged.size());
  std::transform(merged.begin(), merged.end(), top.begin(), [](Entry e) { return e.second; });
  return top;
}

}  // namespace detpick
