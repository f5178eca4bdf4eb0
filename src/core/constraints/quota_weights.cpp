// Weights under quotas. The candidates are sorted by leaf, so each group is a range of them.

#include <algorithm>
#include <cmath>

#include "core/constraints/quotas.h"

namespace detpick {
namespace {

// The groups' ranges, and their bounds tightened to what the candidates' limits allow.
struct Polytope {
  Polytope(const Quotas& tree, Index size)
      : quotas(tree), least(size), most(size), starts(tree.cells() + 1, 0) {
    for (Index c = 0; c < size; ++c) {
      ++starts[quotas.cell_of(c) + 1];
      least[c] = static_cast<double>(quotas.limits.at_least(c));
      most[c] = static_cast<double>(quotas.limits.at_most(c));
    }
    for (int g = 0; g < quotas.cells(); ++g) starts[g + 1] += starts[g];
    need = supply = lower = upper = Vector::Zero(quotas.cells());
    for (int g = quotas.cells() - 1; g >= 0; --g) {
      if (quotas.is_leaf(g)) need[g] = part(least, g).sum();
      if (quotas.is_leaf(g)) supply[g] = part(most, g).sum();
      lower[g] = std::max<double>(need[g], quotas.group(g).lower);
      upper[g] = std::min<double>(supply[g], quotas.group(g).upper);
      if (g > 0) need[quotas.group(g).parent] += lower[g];
      if (g > 0) supply[quotas.group(g).parent] += upper[g];
    }
  }

  Index count(int g) const { return starts[quotas.end(g)] - starts[g]; }
  template <class Values>
  Eigen::VectorBlock<Values> part(Values& values, int g) const {
    return values.segment(starts[g], count(g));
  }

  const Quotas& quotas;
  Vector least, most;  // per candidate
  Indices starts;
  Vector need, supply, lower, upper;  // per group: before and after its own bounds
};

// The projection is clip(point - shift * scale), with one shift for each group that is at a bound.
struct Projection : Polytope {
  Projection(const Quotas& tree, const Vector& from, const Vector& scale)
      : Polytope(tree, from.size()), point(from), scales(scale), weights(from.size()) {}

  // A group's sum, and how fast it falls as the shift rises. It leaves the clipped weights behind.
  std::pair<double, double> shifted_sum(int group, double shift) {
    double sum = 0;
    double slope = 0;
    for (Index c = starts[group]; c < starts[group + 1]; ++c) {
      const double value = point[c] - shift * scales[c];
      sum += weights[c] = std::min(std::max(value, least[c]), most[c]);
      slope += scales[c] * static_cast<double>(weights[c] == value);
    }
    for (int child = group + 1; child < quotas.end(group); child = quotas.end(child)) {
      const auto [own, own_slope] =
          lower[child] < upper[child] ? shifted_sum(child, shift) : std::pair(lower[child], 0.0);
      sum += std::clamp(own, lower[child], upper[child]);
      if (own > lower[child] && own < upper[child]) slope += own_slope;
    }
    return {sum, slope};
  }

  // Newton's method on a piecewise linear sum, with bisection when it leaves the bracket.
  void fit(int group, double total) {
    if (count(group) == 0) return;
    const auto values = part(point, group).array();
    const auto scale = part(scales, group).array();
    double low = ((values - part(most, group).array()) / scale).minCoeff();
    double high = ((values - part(least, group).array()) / scale).maxCoeff();
    double shift = total == need[group] ? high : (values.sum() - total) / scale.sum();
    for (int step = 0; step < 200; ++step) {
      const auto [sum, slope] = shifted_sum(group, shift);
      if (std::abs(sum - total) <= 1e-13 * total) break;
      (sum > total ? low : high) = shift;
      const double newton = slope > 0 ? shift + (sum - total) / slope : kInfinity;
      if (newton == shift) break;
      shift = newton > low && newton < high ? newton : (low + high) / 2;
    }
    fit_children(group, shift);
  }

  void fit_children(int group, double shift) {
    for (int child = group + 1; child < quotas.end(group); child = quotas.end(child)) {
      const double sum = shifted_sum(child, shift).first;
      const double allowed = std::clamp(sum, lower[child], upper[child]);
      allowed == sum ? fit_children(child, shift) : fit(child, allowed);
    }
  }

  const Vector &point, &scales;
  Vector weights;
};

}  // namespace

// Each group's total is shared out in proportion to its members' room.
Vector Quotas::centre(Index candidates) const {
  const Polytope p(*this, candidates);
  if ((p.upper.array() < p.lower.array()).any()) return {};
  Vector weights = p.least;
  Vector share(cells());
  for (int g = 0; g < cells(); ++g) {
    const double total =
        p.lower[g] + (g > 0 ? share[groups_[g].parent] * (p.upper[g] - p.lower[g]) : 0);
    share[g] = p.supply[g] > p.need[g] ? (total - p.need[g]) / (p.supply[g] - p.need[g]) : 0;
    if (is_leaf(g)) p.part(weights, g) += share[g] * (p.part(p.most, g) - p.part(p.least, g));
  }
  return weights;
}

Vector Quotas::project(const Vector& point, const Vector& scales) const {
  Projection projection(*this, point, scales);
  projection.fit(0, static_cast<double>(picks()));
  return std::move(projection.weights);
}

Sums Quotas::sums(Index candidates) const {
  const Polytope p(*this, candidates);
  Sums sums;
  std::vector<int> sum_of(cells());
  std::vector<double> lower, upper;
  for (int g = 0; g < cells(); ++g) {
    sum_of[g] = static_cast<int>(lower.size());
    if (p.count(g) == 0) continue;
    const Group& group = groups_[g];
    lower.push_back(group.lower > 0 || g == 0 ? static_cast<double>(group.lower) : -kInfinity);
    upper.push_back(group.upper < picks() ? static_cast<double>(group.upper) : kInfinity);
  }
  sums.lower = VectorMap(lower.data(), size_of(lower));
  sums.upper = VectorMap(upper.data(), size_of(upper));
  for (Index c = 0; c < candidates; ++c) {
    for (int g = cell_of(c); g >= 0; g = groups_[g].parent) sums.terms.push_back({sum_of[g], 1});
    sums.starts.push_back(size_of(sums.terms));
  }
  return sums;
}

}  // namespace detpick
