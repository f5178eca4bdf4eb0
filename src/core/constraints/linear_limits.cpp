// Whole picks under linear limits.

#include "core/constraints/linear_limits.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/linalg/tall.h"

namespace detpick {
namespace {

// Of the budget, so that three runs at 0.1 fit into 0.3.
constexpr double kCostRoundOff = 1e-13;

// The counts hold the picks and their cost, and the cost and the end of the bargains that would
// complete them. Then for each quota, the picks that its lower bounds still need and the least that
// those cost. Then each group's picks, and last those of each cell that has bargains.
constexpr int kPicks = 0, kSpent = 1, kCompletion = 2, kBargainsEnd = 3;
constexpr int needed(int quota) { return 4 + 2 * quota; }
constexpr int reserved(int quota) { return 5 + 2 * quota; }

// A swap keeps the counts of groups with exact quotas, so it stays among the combinations that
// have the same ones.
std::vector<Cells> swap_ranges(const LinearLimits::Terms& terms, const Indices& first_cell) {
  std::map<std::vector<int>, Cells> range_of;
  std::vector<const Cells*> shared;
  for (Index c = 0; c < size_of(terms.groups_of); ++c) {
    std::vector<int> exact;
    for (const int g : terms.groups_of[c]) {
      if (terms.groups[g].lower == terms.groups[g].upper) exact.push_back(g);
    }
    Cells& range = range_of.emplace(exact, Cells{static_cast<int>(first_cell[c]), 0}).first->second;
    range.end = static_cast<int>(first_cell[c + 1]);
    shared.push_back(&range);
  }
  std::vector<Cells> ranges(shared.size());
  std::transform(shared.begin(), shared.end(), ranges.begin(), [](const Cells* r) { return *r; });
  return ranges;
}

// The cell of each of the cheapest picks, in order.
Indices cheapest_picks(const LinearLimits::Terms& terms, Index picks) {
  Indices cells;
  const Vector saving = (terms.supply.array() > 0).select(-terms.cost, -kInfinity);
  for (const Index cell : top_indices(saving, std::min(picks, saving.size()))) {
    const auto room = static_cast<double>(picks - size_of(cells));
    cells.insert(cells.end(), static_cast<Index>(std::min(terms.supply[cell], room)), cell);
  }
  return cells;
}

}  // namespace

// A set with one cell would pass for an unconstrained one, so a last cell is left empty.
LinearLimits::LinearLimits(Index picks, Terms terms, std::vector<int> cell_of_candidate)
    : FeasibleSet(picks, std::max<int>(size_of(terms.combination), 2),
                  std::move(cell_of_candidate)) {
  if (terms.combination.size() == 1) {
    terms.combination.push_back(0);
    terms.cost = Vector::Constant(2, double{terms.cost[0]});
    terms.supply = Vector::Unit(2, 0) * double{terms.supply[0]};
  }
  const auto shared = std::make_shared<Shared>();
  Shared& s = *shared;
  static_cast<Terms&>(s) = std::move(terms);
  for (const Group& group : s.groups) s.quotas = std::max(s.quotas, group.quota + 1);
  s.first_cell.assign(s.groups_of.size() + 1, 0);
  for (const int combination : s.combination) ++s.first_cell[combination + 1];
  s.cheapest.setConstant(size_of(s.groups), s.cost.maxCoeff());
  for (Index c = 0; c < size_of(s.groups_of); ++c) {
    s.first_cell[c + 1] += s.first_cell[c];
    if (s.first_cell[c] == s.first_cell[c + 1]) continue;
    for (const int g : s.groups_of[c]) {
      s.cheapest[g] = std::min(s.cheapest[g], s.cost[s.first_cell[c]]);
    }
  }
  s.reach = swap_ranges(s, s.first_cell);
  const Indices cheapest = cheapest_picks(s, picks);
  s.least_cost.setConstant(picks + 1, kInfinity);
  s.least_cost[0] = 0;
  for (Index i = 0; i < size_of(cheapest); ++i) {
    s.least_cost[i + 1] = s.least_cost[i] + s.cost[cheapest[i]];
  }
  if (s.budget < kInfinity && size_of(cheapest) == picks && picks > 0 &&
      s.cost[cheapest.front()] < s.cost[cheapest.back()]) {
    s.bargains = cheapest;
    s.first_bargain.assign(s.cost.size(), picks);
    for (Index i = picks - 1; i >= 0; --i) s.first_bargain[cheapest[i]] = i;
  }
  if (s.budget < kInfinity && s.budget > 0) s.cost_unit = s.budget / std::max<double>(picks, 1);
  shared_ = shared;
}

LinearLimits::Counts LinearLimits::no_picks() const {
  const Shared& s = *shared_;
  Counts counts(needed(s.quotas) + s.groups.size() + s.bargains.size(), 0);
  counts[kBargainsEnd] = static_cast<double>(s.bargains.size());
  counts[kCompletion] = s.least_cost[size_of(s.bargains)];
  for (Index g = 0; g < size_of(s.groups); ++g) {
    counts[needed(s.groups[g].quota)] += s.groups[g].lower;
    counts[reserved(s.groups[g].quota)] += s.groups[g].lower * s.cheapest[g];
  }
  return counts;
}

// The free bargains before the end are as many as the picks still to make, and the last is free.
void LinearLimits::count_bargains(Counts& counts, int cell, int by) const {
  const Shared& s = *shared_;
  const Index size = size_of(s.bargains);
  double* used = &counts[counts.size() - size];
  const auto is_free = [&](Index i) {
    const Index first = s.first_bargain[s.bargains[i]];
    return static_cast<double>(i - first) >= used[first];
  };
  Index own = s.first_bargain[cell];
  if (own < size) own += static_cast<Index>(std::min(used[own], used[own] + by));
  if (s.first_bargain[cell] < size) used[s.first_bargain[cell]] += by;
  if (counts[kPicks] + std::max(by, 0) > static_cast<double>(size)) return;

  auto end = static_cast<Index>(counts[kBargainsEnd]);
  if (own >= end || s.bargains[own] != cell) {
    if (by < 0) {
      while (!is_free(end)) ++end;
    }
    own = by < 0 ? end++ : --end;
  }
  counts[kCompletion] -= by * s.cost[s.bargains[own]];
  while (end > 0 && !is_free(end - 1)) --end;
  counts[kBargainsEnd] = static_cast<double>(end);
}

void LinearLimits::count(Counts& counts, int cell, int by) const {
  const Shared& s = *shared_;
  if (!s.bargains.empty()) count_bargains(counts, cell, by);
  counts[kPicks] += by;
  counts[kSpent] += by * s.cost[cell];
  for (const int g : s.groups_of[s.combination[cell]]) {
    const Group& group = s.groups[g];
    double& picked = counts[needed(s.quotas) + g];
    const double met = std::min(picked + by, group.lower) - std::min(picked, group.lower);
    picked += by;
    counts[needed(group.quota)] -= met;
    counts[reserved(group.quota)] -= met * s.cheapest[g];
  }
}

double LinearLimits::money_left(const Counts& counts) const {
  return shared_->budget * (1 + kCostRoundOff) - counts[kSpent];
}

// Each quota alone must still be able to fill its groups with the picks and the money left.
bool LinearLimits::can_add(const Counts& counts, int cell) const {
  const Shared& s = *shared_;
  const Index left = picks() - static_cast<Index>(counts[kPicks]) - 1;
  const double money = money_left(counts) - s.cost[cell];
  if (left < 0 || s.least_cost[left] > money) return false;
  if (const auto end = static_cast<Index>(counts[kBargainsEnd]); end > 0) {
    // The pick stands in for the dearest bargain, or is one of them.
    const double saved = std::min(s.cost[cell], s.cost[s.bargains[end - 1]]);
    if (counts[kCompletion] - saved > money) return false;
  }
  const std::vector<int>& own = s.groups_of[s.combination[cell]];
  auto g = own.begin();
  for (int quota = 0; quota < s.quotas; ++quota) {
    auto need = static_cast<Index>(counts[needed(quota)]);
    double reserve = counts[reserved(quota)];
    if (g != own.end() && s.groups[*g].quota == quota) {
      const double picked = counts[needed(s.quotas) + *g];
      if (picked >= s.groups[*g].upper) return false;
      if (picked < s.groups[*g].lower)
        std::tie(need, reserve) = std::pair(need - 1, reserve - s.cheapest[*g]);
      ++g;
    }
    if (need > left || (need > 0 && reserve + s.least_cost[left - need] > money)) return false;
  }
  return true;
}

bool LinearLimits::groups_allow(const Counts& counts, int leaving, int entering) const {
  if (leaving == entering) return true;
  const Shared& s = *shared_;
  const std::vector<int>& from = s.groups_of[leaving];
  const std::vector<int>& to = s.groups_of[entering];
  const double* picked = counts.data() + needed(s.quotas);
  const auto in = [](int g, const std::vector<int>& groups) {
    return std::find(groups.begin(), groups.end(), g) != groups.end();
  };
  return std::all_of(from.begin(), from.end(),
                     [&](int g) { return picked[g] > s.groups[g].lower || in(g, to); }) &&
         std::all_of(to.begin(), to.end(),
                     [&](int g) { return picked[g] < s.groups[g].upper || in(g, from); });
}

bool LinearLimits::can_swap(const Counts& counts, int leaving, int entering) const {
  const Shared& s = *shared_;
  return s.cost[entering] - s.cost[leaving] <= money_left(counts) &&
         groups_allow(counts, s.combination[leaving], s.combination[entering]);
}

// From the lowest score up, each pick prices the cells that can afford to replace it.
Vector LinearLimits::prices(const Counts& counts, const Indices& picks,
                            const VectorView& scores) const {
  const Shared& s = *shared_;
  Vector prices(cells());
  const Indices order = top_indices(-scores, scores.size());
  const double money = money_left(counts);
  for (int c = 0; c < size_of(s.groups_of); ++c) {
    Index next = s.first_cell[c];
    const Index end = s.first_cell[c + 1];
    for (auto i = order.begin(); i != order.end() && next < end; ++i) {
      const int cell = cell_of(picks[*i]);
      const double most = s.cost[cell] + money;
      if (s.cost[next] > most || !groups_allow(counts, s.combination[cell], c)) continue;
      const Index last =
          std::upper_bound(s.cost.data() + next, s.cost.data() + end, most) - s.cost.data();
      prices.segment(next, last - next).setConstant(scores[*i]);
      next = last;
    }
    prices.segment(next, end - next).setConstant(kInfinity);
  }
  return prices;
}

}  // namespace detpick
