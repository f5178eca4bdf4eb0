#include "core/region/lattice.h"

#include <array>
#include <cmath>
#include <numeric>

namespace detpick {
namespace {

// Violations are in the condition's own units, so one that is false by round-off still counts.
constexpr double kLeastViolation = 1e-100;
constexpr double kUndefinedViolation = 1e100;

double violated_by(bool holds, double distance) {
  if (holds) return 0;
  return std::isnan(distance) ? kUndefinedViolation : std::abs(distance) + kLeastViolation;
}

double combine(Condition::Operation operation, double a, double b) {
  using Operation = Condition::Operation;
  switch (operation) {
    case Operation::subtract:
      return a - b;
    case Operation::multiply:
      return a * b;
    case Operation::divide:
      return a / b;
    case Operation::power:
      return b == 2 ? a * a : std::pow(a, b);
    case Operation::less:
      return violated_by(a < b, a - b);
    case Operation::at_most:
      return violated_by(a <= b, a - b);
    case Operation::equal:
      return violated_by(a == b, a - b);
    case Operation::either:
      return std::min(a, b);
    default:
      return a + b;
  }
}

// One step of slice sampling, whose shrinking segment finds a region however thin it is.
void step_uniformly(const Lattice& lattice, int* point, const LatticeLine& line, Random& random) {
  Segment segment = lattice.segment(point, line);
  while (true) {
    const int t = segment.low + static_cast<int>(random.below(segment.high - segment.low + 1));
    line.shift(point, t);
    if (t == 0 || lattice.violation(point) == 0) return;
    line.shift(point, -t);
    if (t > 0) {
      segment.high = t - 1;
    } else {
      segment.low = t + 1;
    }
  }
}

}  // namespace

double Condition::violation(const int* point) const {
  std::array<double, kDeepest> stack;
  int top = -1;
  const Lookup* next = lookups.data();
  for (const Operation operation : program) {
    if (operation == Operation::lookup) {
      stack[++top] = (next++)->at(point);
    } else if (operation == Operation::absolute) {
      stack[top] = std::abs(stack[top]);
    } else if (operation == Operation::root) {
      stack[top] = std::sqrt(stack[top]);
    } else {
      --top;
      stack[top] = combine(operation, stack[top], stack[top + 1]);
    }
  }
  return stack[top];
}

Lattice::Lattice(std::vector<Factor> given, std::vector<Condition> required, Index total)
    : factors(std::move(given)), conditions(std::move(required)), grains(total) {
  for (Index f = 0; f < size(); ++f) {
    if (factors[f].grains > 0) components.push_back(f);
  }
  for (const Condition& condition : conditions) {
    std::vector<bool> used(size());
    for (const Lookup& lookup : condition.lookups) {
      for (const Index f : lookup.factors) used[f] = factors[f].conditioned = true;
    }
    for (Index f = 0; f < size(); ++f) {
      for (Index g = 0; used[f] && g < size(); ++g) {
        if (used[g] && g != f) factors[f].neighbors.push_back(g);
      }
    }
  }
}

double Lattice::violation(const int* point) const {
  Index excess = -grains;
  for (const Index f : components) excess += static_cast<Index>(point[f]) * factors[f].grains;
  auto total = static_cast<double>(std::abs(excess));
  for (const Condition& condition : conditions) total += condition.violation(point);
  return total;
}

LatticeLine Lattice::line(Index factor, Index partner) const {
  if (partner < 0) return {factor};
  const int common = std::gcd(factors[factor].grains, factors[partner].grains);
  return {factor, factors[partner].grains / common, partner, factors[factor].grains / common};
}

LatticeLine Lattice::random_line(Index factor, Random& random) const {
  if (factors[factor].grains == 0) return {factor};
  const Index partner = components[random.below(size_of(components) - 1)];
  return line(factor, partner == factor ? components.back() : partner);
}

Segment Lattice::segment(const int* point, const LatticeLine& line) const {
  const auto above = [&](Index f) { return factors[f].levels - 1 - point[f]; };
  Segment segment{-(point[line.factor] / line.step), above(line.factor) / line.step};
  if (line.partner < 0) return segment;
  return {std::max(segment.low, -(above(line.partner) / line.partner_step)),
          std::min(segment.high, point[line.partner] / line.partner_step)};
}

bool Lattice::repair_along(int* point, const LatticeLine& line) const {
  const auto violation_at = [&](int t) {
    line.shift(point, t);
    const double found = violation(point);
    line.shift(point, -t);
    return found;
  };
  double least = violation(point);
  if (least == 0) return true;
  const Factor& factor = factors[line.factor];
  constexpr int kProbes = 4;
  int best = minimize_on(segment(point, line), factor.ordered ? kProbes : factor.levels, least,
                         violation_at);
  if (least == 0) best = last_inside(best, 0, [&](int t) { return violation_at(t) == 0; });
  line.shift(point, best);
  return least == 0;
}

bool Lattice::repair(int* point, const std::vector<bool>& movable, Random& random) const {
  constexpr int kPasses = 8;
  Indices order;
  for (Index f = 0; f < size(); ++f) {
    if (movable[f]) order.push_back(f);
  }
  for (int pass = 0; pass < kPasses && violation(point) > 0; ++pass) {
    random.shuffle(order);
    for (const Index f : order) {
      // A component moves alone to reach the total, and with a partner to keep it.
      const LatticeLine paired = random_line(f, random);
      if (repair_along(point, {f})) return true;
      if (paired.partner >= 0 && movable[paired.partner] && repair_along(point, paired))
        return true;
    }
  }
  return violation(point) == 0;
}

LatticePoints walk_region(const Lattice& lattice, Index count, Context& context) {
  constexpr int kAttempts = 300;
  constexpr std::size_t kChains = 16;
  constexpr Index kWarmUpSweeps = 100;
  Random random = context.random(0);
  const std::vector<bool> movable(lattice.size(), true);
  std::vector<Eigen::VectorXi> chains;
  for (int attempt = 0; attempt < kAttempts && chains.size() < kChains; ++attempt) {
    context.check();
    Eigen::VectorXi point(lattice.size());
    for (Index f = 0; f < lattice.size(); ++f) {
      point[f] = static_cast<int>(random.below(lattice.factors[f].levels));
    }
    if (lattice.repair(point.data(), movable, random)) chains.push_back(point);
  }
  LatticePoints points(lattice.size(), chains.empty() ? 0 : count);
  for (Index i = 0; i < points.cols(); ++i) {
    context.check();
    Eigen::VectorXi& point = chains[i % size_of(chains)];
    for (Index sweep = i < size_of(chains) ? -kWarmUpSweeps : 0; sweep <= 0; ++sweep) {
      for (Index f = 0; f < lattice.size(); ++f) {
        step_uniformly(lattice, point.data(), lattice.random_line(f, random), random);
      }
    }
    points.col(i) = point;
  }
  return points;
}

}  // namespace detpick
