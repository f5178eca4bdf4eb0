// The projection onto a SparsePolytope is clip(point - scale * price), at the multipliers that
// maximize a concave, piecewise quadratic dual. Newton's method finds them.

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/constraints/polytope.h"

namespace detpick {
namespace {

// Solves a x = b for a positive definite a, given its upper triangle. It eliminates from the last
// unknown and skips zeros, so the groups of a large quota, which come last, cost next to nothing.
Vector solve_sparse(Matrix& a, Vector b) {
  for (Index k = b.size() - 1; k > 0; --k) {
    for (Index j = 0; j < k; ++j) {
      if (a(j, k) == 0) continue;
      const double share = a(j, k) / a(k, k);
      a.col(j).head(j + 1) -= share * a.col(k).head(j + 1);
      b[j] -= share * b[k];
    }
  }
  for (Index k = 0; k < b.size(); ++k) b[k] = (b[k] - a.col(k).head(k).dot(b.head(k))) / a(k, k);
  return b;
}

class DualNewton {
 public:
  DualNewton(const SparsePolytope& polytope, Vector point, const Vector& scales)
      : p_(polytope),
        scales_(scales),
        shifted_(std::move(point)),
        multipliers_(Vector::Zero(polytope.sums())),
        excess_(polytope.sums()) {}

  Vector solve() {
    const double tolerance = 1e-13 * std::max(p_.upper[0], 10.0);
    for (Index step = 0; measure() > tolerance && step < 500 + 20 * p_.sums(); ++step) {
      // Meeting the total alone comes first, since that takes most weights to where they end.
      const bool first = step == 0 && std::abs(excess_[0]) > tolerance;
      if (!advance(first ? Vector(excess_[0] * Vector::Unit(p_.sums(), 0)) : direction())) break;
    }
    return std::move(weights_);
  }

 private:
  bool is_equality(Index i) const { return p_.lower[i] == p_.upper[i]; }

  // The dual's gradient: each sum's distance from the bound that its multiplier holds it to.
  double measure() {
    weights_ = shifted_.cwiseMax(p_.least).cwiseMin(p_.most);
    const Vector totals = p_.sums_at(weights_);
    for (Index i = 0; i < p_.sums(); ++i) {
      const double low = multipliers_[i] > 0 ? p_.upper[i] : p_.lower[i];
      const double high = multipliers_[i] < 0 ? p_.lower[i] : p_.upper[i];
      excess_[i] = totals[i] - std::clamp(totals[i], low, high);
    }
    return excess_.cwiseAbs().maxCoeff();
  }

  Vector direction() const {
    const Index m = p_.sums();
    Indices slot(m, -1);
    Index count = 0;
    for (Index i = 0; i < m; ++i) {
      if (is_equality(i) || multipliers_[i] != 0 || excess_[i] != 0) slot[i] = count++;
    }
    Matrix curvature = Matrix::Zero(count, count);
    for (Index j = 0; j < p_.size(); ++j) {
      if (weights_[j] != shifted_[j] || p_.least[j] == p_.most[j]) continue;
      for (Index s = p_.starts[j]; s < p_.starts[j + 1]; ++s) {
        const Index row = slot[p_.terms[s].sum];
        for (Index t = s; row >= 0 && t < p_.starts[j + 1]; ++t) {
          const Index col = slot[p_.terms[t].sum];
          if (col < 0) continue;
          curvature(std::min(row, col), std::max(row, col)) +=
              scales_[j] * p_.terms[s].coefficient * p_.terms[t].coefficient;
        }
      }
    }
    // Damping, for sums that follow from others or have no weight between its bounds.
    const double damping = 1e-2 * std::min(excess_.cwiseAbs().maxCoeff(), 1.0) + 1e-8;
    curvature.diagonal().array() += damping * scales_.minCoeff() + 1e-12 * curvature.maxCoeff();
    Vector step(count);
    for (Index i = 0; i < m; ++i) {
      if (slot[i] >= 0) step[slot[i]] = excess_[i];
    }
    step = solve_sparse(curvature, step);
    Vector direction = Vector::Zero(m);
    for (Index i = 0; i < m; ++i) {
      if (slot[i] < 0) continue;
      const bool backward = multipliers_[i] == 0 && step[slot[i]] * excess_[i] < 0;
      if (is_equality(i) || !backward) direction[i] = step[slot[i]];
    }
    return direction;
  }

  // Goes to about the dual's highest point in this direction, or until a multiplier is zero.
  bool advance(const Vector& direction) {
    Eigen::ArrayXd prices(p_.size());
    for (Index j = 0; j < p_.size(); ++j) prices[j] = p_.price(j, direction.data());
    const Eigen::ArrayXd speeds = prices * scales_.array();
    Vector room = Vector::Constant(p_.sums(), kInfinity);
    for (Index i = 0; i < room.size(); ++i) {
      if (!is_equality(i) && multipliers_[i] * direction[i] < 0)
        room[i] = -multipliers_[i] / direction[i];
    }
    const double longest = std::min(room.minCoeff(), 1e15);
    const double rise = excess_.dot(direction);
    if (!(rise > 0)) return false;

    double low = 0, at_low = rise, high = kInfinity, at_high = 0;
    double length = std::min(1.0, longest);
    for (int trial = 0; trial < 100; ++trial) {
      const auto moved = (shifted_.array() - length * speeds).max(p_.least.array());
      const double slope = rise + (prices * (moved.min(p_.most.array()) - weights_.array())).sum();
      if (slope < 0.2 * rise && slope > -1e-3 * rise) break;
      if (slope > 0 && length == longest) break;
      slope > 0 ? std::tie(low, at_low) = std::pair(length, slope)
                : std::tie(high, at_high) = std::pair(length, slope);
      // The secant rule, with bisection at every other turn in case it stalls.
      const double share = trial % 2 == 0 ? at_low / (at_low - at_high) : 0.5;
      length = high == kInfinity ? std::min(8 * length, longest) : low + share * (high - low);
    }
    // Shifting in place keeps the digits of weights that a distant point would cancel.
    shifted_.array() -= length * speeds;
    multipliers_ = (room.array() <= length).select(0, multipliers_ + length * direction);
    return length < 1e15;
  }

  const SparsePolytope& p_;
  const Vector& scales_;
  Vector shifted_, weights_;
  Vector multipliers_, excess_;
};

}  // namespace

Vector SparsePolytope::project(Vector point, const Vector& scales) const {
  return DualNewton(*this, std::move(point), scales).solve();
}

// Pushing inward from all tight bounds at once loosens one of them, if any can be loosened.
Vector SparsePolytope::centre() const {
  constexpr double kTight = 1e-9;
  const Vector scales = Vector::Ones(size());
  const double even = upper[0] / static_cast<double>(size());
  const auto inward = [=](const Vector& values, const Vector& low, const Vector& high) -> Vector {
    return ((values - low).array() < kTight).cast<double>() -
           ((high - values).array() < kTight).cast<double>();
  };
  Vector centre = project(even * scales, scales);
  for (double count = 2, before = kInfinity;; ++count) {
    Vector push = inward(centre, least, most);
    const Vector on_sums = inward(sums_at(centre), lower, upper);
    const double tight = push.cwiseAbs().sum() + on_sums.cwiseAbs().sum();
    if (tight == 0 || tight >= std::exchange(before, tight)) return centre;
    for (Index j = 0; j < size(); ++j) push[j] += price(j, on_sums.data());
    centre += (project(centre + even / 2 * push, scales) - centre) / count;
  }
}

}  // namespace detpick
