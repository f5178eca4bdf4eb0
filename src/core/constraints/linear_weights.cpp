// Weights under linear limits.

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/constraints/linear_limits.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

// Up to this many candidates go into one linear program. More are priced against a few.
constexpr Index kWholeProgram = 1000;
constexpr double kNoWeight = 1e-9;

}  // namespace

LinearLimits::Program LinearLimits::program(const std::vector<int>& cells, Vector least,
                                            Vector most) const {
  const Shared& s = *shared_;
  const auto total = static_cast<double>(picks());
  Program p;
  p.least = std::move(least);
  p.most = std::move(most);
  std::vector<double> supply(s.groups.size(), 0);
  for (Index j = 0; j < p.size(); ++j) {
    for (const int g : s.groups_of[s.combination[cells[j]]]) supply[g] += p.most[j];
  }
  std::vector<double> lower{total}, upper{total};
  // A side that cannot bind is put just out of reach.
  const auto add_sum = [&](double low, double high) {
    lower.push_back(low > 0 || high <= 0 ? low : -1);
    upper.push_back(high);
    return size_of(lower) - 1;
  };
  if (has_budget()) p.sum_of_cost = add_sum(0, s.budget / s.cost_unit);
  p.sum_of_group.assign(s.groups.size(), -1);
  for (Index g = 0; g < size_of(s.groups); ++g) {
    const Group& group = s.groups[g];
    if (group.lower <= 0 && group.upper >= std::min(supply[g], total)) continue;
    p.sum_of_group[g] =
        add_sum(group.lower, std::min(group.upper, std::max(total + 1, group.lower)));
  }
  p.lower = VectorMap(lower.data(), size_of(lower));
  p.upper = VectorMap(upper.data(), size_of(upper));
  p.terms.reserve(cells.size() * (2 + s.quotas));
  for (const int cell : cells) {
    p.terms.push_back({0, 1});
    if (has_budget()) p.terms.push_back({1, s.cost[cell] / s.cost_unit});
    for (const int g : s.groups_of[s.combination[cell]]) {
      if (p.sum_of_group[g] >= 0) p.terms.push_back({static_cast<int>(p.sum_of_group[g]), 1});
    }
    p.starts.push_back(size_of(p.terms));
  }
  return p;
}

LinearLimits::Program LinearLimits::program_on(const Indices& candidates) const {
  std::vector<int> cells(candidates.size());
  Vector least(candidates.size()), most(candidates.size());
  for (Index j = 0; j < size_of(candidates); ++j) {
    cells[j] = cell_of(candidates[j]);
    least[j] = static_cast<double>(limits.at_least(candidates[j]));
    most[j] = static_cast<double>(limits.at_most(candidates[j]));
  }
  return program(cells, std::move(least), std::move(most));
}

Vector LinearLimits::cell_prices(const Program& program, const Vector& multipliers) const {
  const Shared& s = *shared_;
  const double rate = has_budget() ? multipliers[program.sum_of_cost] / s.cost_unit : 0;
  Vector prices(cells());
  for (Index c = 0; c < size_of(s.groups_of); ++c) {
    double base = multipliers[0];
    for (const int g : s.groups_of[c]) {
      if (program.sum_of_group[g] >= 0) base += multipliers[program.sum_of_group[g]];
    }
    const Index count = s.first_cell[c + 1] - s.first_cell[c];
    prices.segment(s.first_cell[c], count) =
        base + rate * s.cost.segment(s.first_cell[c], count).array();
  }
  return prices;
}

// The candidates of highest positive surplus, and the highest of each combination.
Indices LinearLimits::best_columns(const Vector& surplus) const {
  const Shared& s = *shared_;
  const Index batch = 200 + 2 * picks();
  Indices best = top_indices(surplus, std::min(batch, surplus.size()));
  while (!best.empty() && !(surplus[best.back()] > 0)) best.pop_back();
  if (size_of(best) < batch || s.groups_of.size() == 1) return best;
  Indices leader(s.groups_of.size(), 0);
  Vector highest = Vector::Zero(size_of(leader));
  for (Index j = 0; j < surplus.size(); ++j) {
    if (!(surplus[j] > 0)) continue;
    const int c = s.combination[cell_of(j)];
    if (surplus[j] > highest[c]) std::tie(highest[c], leader[c]) = std::pair(surplus[j], j);
  }
  for (const Index c : top_indices(highest, std::min(batch, highest.size()))) {
    if (highest[c] > 0) best.push_back(leader[c]);
  }
  return best;
}

// Those that must have weight, the best ones for their cost, and a spread from which to learn the
// prices.
Indices LinearLimits::first_columns(const VectorView& scores) const {
  const Index n = scores.size();
  if (n <= kWholeProgram + 4 * picks()) return all_indices(n);
  Indices columns =
      positions_where(size_of(limits.lower), [&](Index j) { return limits.lower[j] > 0; });
  for (Index j = n - 1; j >= 0; j -= 1 + n / (200 + picks())) columns.push_back(j);
  if (!has_budget()) return sorted_union(std::move(columns), best_columns(scores));
  Vector worth(n);
  for (Index j = 0; j < n; ++j) worth[j] = scores[j] / (shared_->cost[cell_of(j)] + 1e-300);
  return sorted_union(std::move(columns), best_columns(worth));
}

// Sifting: solves on a few candidates, and adds those that beat their price until none does.
LinearLimits::Solution LinearLimits::solve(const VectorView& scores) const {
  const Index n = scores.size();
  Solution solution;
  for (Indices columns = first_columns(scores);;) {
    Program p = program_on(columns);
    Vector own = gather(scores, columns);
    p.most = (own.array() > -kInfinity).select(p.most, 0);
    own = (own.array() > -kInfinity).select(own, 0);
    const SparsePolytope::Optimum optimum = p.maximize(own);
    solution.prices = cell_prices(p, optimum.multipliers);

    double overlooked = 0;
    Indices entering;
    if (size_of(columns) < n) {
      const double scale = own.cwiseAbs().maxCoeff();
      // While the columns are infeasible, scores only break ties among those that would help.
      const double weight = optimum.feasible ? 1 : 1e-6 / (scale + 1e-300);
      const double noise = optimum.feasible ? 1e-11 * scale : 0;
      Vector surplus(n);
      for (Index j = 0; j < n; ++j) {
        const double price = solution.prices[cell_of(j)];
        const bool open = limits.at_most(j) > 0 && (optimum.feasible || price < -1e-10);
        surplus[j] = open ? weight * scores[j] - price - noise : -kInfinity;
        if (!optimum.feasible && surplus[j] > -kInfinity) surplus[j] = std::max(surplus[j], 1e-300);
      }
      for (const Index j : columns) surplus[j] = -kInfinity;
      overlooked = std::max(surplus.maxCoeff() + noise, 0.0);
      if (overlooked > noise) entering = best_columns(surplus);
    }
    if (!entering.empty()) {
      columns = sorted_union(std::move(columns), entering);
      continue;
    }
    if (!optimum.feasible) {
      solution.conflict = positions_where(size_of(p.sum_of_group), [&](Index g) {
        return p.sum_of_group[g] >= 0 && std::abs(optimum.multipliers[p.sum_of_group[g]]) > 1e-9;
      });
      return solution;
    }
    const Indices used =
        positions_where(p.size(), [&](Index j) { return optimum.weights[j] > kNoWeight; });
    solution.support = entries_at(columns, used);
    solution.weights = gather(optimum.weights, used);
    solution.value = p.bound(own, optimum.multipliers) + static_cast<double>(picks()) * overlooked;
    return solution;
  }
}

Vertex LinearLimits::maximize(const VectorView& scores) const {
  Solution solution = solve(scores);
  Indices candidates;
  for (Index i = 0; i < solution.weights.size(); ++i) {
    const auto times = static_cast<Index>(std::ceil(solution.weights[i] - kNoWeight));
    candidates.insert(candidates.end(), times, solution.support[i]);
  }
  return {std::move(candidates), solution.value, std::move(solution.prices)};
}

Vector LinearLimits::centre(Index candidates) const {
  const Program p = program_on(all_indices(candidates));
  return p.maximize(Vector::Zero(candidates)).feasible ? p.centre() : Vector();
}

Vector LinearLimits::project(const Vector& point, const Vector& scales) const {
  return program_on(all_indices(point.size())).project(point, scales);
}

Sums LinearLimits::sums(Index candidates) const {
  Sums sums = program_on(all_indices(candidates));
  sums.lower = (sums.lower.array() < 0).select(-kInfinity, sums.lower);
  return sums;
}

}  // namespace detpick
