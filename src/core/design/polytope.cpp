#include "core/design/polytope.h"

#include <algorithm>
#include <cmath>

namespace detpick {

Polytope::Polytope(const Quotas& all, const Indices& rows, Index cap)
    : quotas_(all.on_rows(rows)), cap_(cap), first_(all.size() + 1, 0), upper_(all.size(), 0) {
  for (const Index row : rows) ++first_[all.leaf_of(row) + 1];
  for (int g = 0; g < all.size(); ++g) first_[g + 1] += first_[g];
  for (int g = all.size() - 1; g >= 0; --g) {
    const double supply = all.is_leaf(g) ? static_cast<double>(count(g) * cap) : upper_[g];
    upper_[g] = std::min(supply, static_cast<double>(all.group(g).upper));
    if (g > 0) upper_[all.group(g).parent] += upper_[g];
  }
}

bool Polytope::feasible() const {
  for (int g = 0; g < quotas_.size(); ++g) {
    if (upper_[g] < quotas_.group(g).lower) return false;
  }
  return true;
}

Vector Polytope::centre() const {
  Vector weights(first_.back());
  std::vector<double> total(quotas_.size(), static_cast<double>(quotas_.picks()));
  for (int g = 0; g < quotas_.size(); ++g) {
    if (quotas_.is_leaf(g)) {
      weights.segment(first(g), count(g)).setConstant(total[g] / std::max<Index>(count(g), 1));
      continue;
    }
    double lowest = 0;
    double highest = 0;
    for (int child = g + 1; child < quotas_.end(g); child = quotas_.end(child)) {
      lowest += quotas_.group(child).lower;
      highest += upper_[child];
    }
    const double share = highest > lowest ? (total[g] - lowest) / (highest - lowest) : 0;
    for (int child = g + 1; child < quotas_.end(g); child = quotas_.end(child)) {
      const auto lower = static_cast<double>(quotas_.group(child).lower);
      total[child] = lower + share * (upper_[child] - lower);
    }
  }
  return weights;
}

// The projection is clip(point - shift), with one shift for each group whose bound is tight.
Polytope::Sum Polytope::shifted_sum(int group, const Vector& point, double shift) const {
  Sum sum{0, 0};
  if (quotas_.is_leaf(group)) {
    const double top = cap();
    for (Index i = first(group); i < first(group + 1); ++i) {
      const double value = point[i] - shift;
      sum.value += std::min(std::max(value, 0.0), top);
      sum.slope += static_cast<double>(static_cast<int>(value > 0) & static_cast<int>(value < top));
    }
  }
  for (int child = group + 1; child < quotas_.end(group); child = quotas_.end(child)) {
    const auto lower = static_cast<double>(quotas_.group(child).lower);
    const Sum part = lower < upper_[child] ? shifted_sum(child, point, shift) : Sum{lower, 0};
    sum.value += std::clamp(part.value, lower, upper_[child]);
    if (part.value > lower && part.value < upper_[child]) sum.slope += part.slope;
  }
  return sum;
}

// Newton's method on a piecewise linear sum, with bisection when it leaves the bracket.
void Polytope::fit(int group, double total, const Vector& point, Vector& out) const {
  if (count(group) == 0) return;
  const auto values = point.segment(first(group), count(group));
  double low = values.minCoeff() - cap();
  double high = values.maxCoeff();
  double shift = total == 0 ? high : (values.sum() - total) / static_cast<double>(count(group));
  for (int step = 0; step < 200; ++step) {
    const Sum sum = shifted_sum(group, point, shift);
    const double excess = sum.value - total;
    if (std::abs(excess) <= 1e-13 * total) break;
    (excess > 0 ? low : high) = shift;
    const double newton = sum.slope > 0 ? shift + excess / sum.slope : kInfinity;
    if (newton == shift) break;
    shift = newton > low && newton < high ? newton : (low + high) / 2;
  }
  assign(group, shift, point, out);
}

void Polytope::assign(int group, double shift, const Vector& point, Vector& out) const {
  if (quotas_.is_leaf(group)) {
    out.segment(first(group), count(group)) =
        (point.segment(first(group), count(group)).array() - shift).max(0.0).min(cap());
  }
  for (int child = group + 1; child < quotas_.end(group); child = quotas_.end(child)) {
    const double sum = shifted_sum(child, point, shift).value;
    const double allowed =
        std::clamp(sum, static_cast<double>(quotas_.group(child).lower), upper_[child]);
    if (allowed == sum) {
      assign(child, shift, point, out);
    } else {
      fit(child, allowed, point, out);
    }
  }
}

Vector Polytope::project(const Vector& point) const {
  Vector out(point.size());
  fit(0, static_cast<double>(quotas_.picks()), point, out);
  return out;
}

Indices Polytope::best_corner(const Vector& gradient) const {
  return best_selection(quotas_, gradient, cap_);
}

void sort_by_leaf(const Quotas& quotas, Indices& rows) {
  std::sort(rows.begin(), rows.end(), [&](Index a, Index b) {
    return std::make_pair(quotas.leaf_of(a), a) < std::make_pair(quotas.leaf_of(b), b);
  });
}

Vector entry_prices(const Quotas& quotas, const Indices& selection,
                    const VectorView& gradient_of_pick) {
  Tally tally(quotas);
  for (const Index row : selection) tally.add(quotas.leaf_of(row));
  // A swap is allowed when the two leaves meet at or below both of their scopes.
  const auto climb = [&](int leaf, int scope, const auto& visit) {
    for (int g = leaf; g >= scope; g = quotas.group(g).parent) visit(g);
  };
  Vector lowest = Vector::Constant(quotas.size(), kInfinity);
  for (Index i = 0; i < size_of(selection); ++i) {
    const int leaf = quotas.leaf_of(selection[i]);
    climb(leaf, tally.leaving_scope(leaf),
          [&](int g) { lowest[g] = std::min(lowest[g], gradient_of_pick[i]); });
  }
  Vector prices = lowest;
  for (int leaf = 0; leaf < quotas.size(); ++leaf) {
    climb(leaf, tally.entering_scope(leaf),
          [&](int g) { prices[leaf] = std::min(prices[leaf], lowest[g]); });
  }
  return prices;
}

}  // namespace detpick
