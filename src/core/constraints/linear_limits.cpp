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

// The counts hold the picks and their cost. Then for each quota, the picks that its lower bounds
// still need and the least that those cost. Then each group's picks.
constexpr int kPicks = 0, kSpent = 1;
constexpr int needed(int quota) { return 2 + 2 * quota; }
constexpr int reserved(int quota) { return 3 + 2 * quota; }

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

Vector least_costs(const LinearLimits::Terms& terms, Index picks) {
  Vector least = Vector::Constant(picks + 1, kInfinity);
  least[0] = 0;
  Index taken = 0;
  const Vector saving = (terms.supply.array() > 0).select(-terms.cost, -kInfinity);
  for (const Index cell : top_indices(saving, std::min(picks, saving.size()))) {
    for (Index n = 0; taken < picks && static_cast<double>(n) < terms.supply[cell]; ++n, ++taken) {
      least[taken + 1] = least[taken] + terms.cost[cell];
    }
  }
  return least;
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
  s.least_cost = least_costs(s, picks);
  if (s.budget < kInfinity && s.budget > 0) s.cost_unit = s.budget / std::max<double>(picks, 1);
  shared_ = shared;
}

LinearLimits::Counts LinearLimits::no_picks() const {
  const Shared& s = *shared_;
  Counts counts(needed(s.quotas) + s.groups.size(), 0);
  for (Index g = 0; g < size_of(s.groups); ++g) {
    counts[needed(s.groups[g].quota)] += s.groups[g].lower;
    counts[reserved(s.groups[g].quota)] += s.groups[g].lower * s.cheapest[g];
  }
  return counts;
}

void LinearLimits::count(Counts& counts, int cell, int by) const {
  const Shared& s = *shared_;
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
