// The dual simplex method with the bound-flipping ratio test. Every variable has both bounds, so
// any basis is dual feasible, and it takes about as many pivots as there are binding sums.

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/constraints/polytope.h"

namespace detpick {
namespace {

constexpr double kInfeasible = 1e-9;  // in picks: a smaller excess over a bound is round-off
constexpr double kLeastPivot = 1e-10;
// Of the largest score. It breaks ties, on which the method could cycle.
constexpr double kPerturbation = 1e-12;

// The variables are the weights and then the sums, so the constraints read A w - sums = 0.
class DualSimplex {
 public:
  DualSimplex(const SparsePolytope& polytope, const Vector& scores)
      : p_(polytope),
        n_(polytope.size()),
        m_(polytope.sums()),
        low_(n_ + m_),
        high_(n_ + m_),
        reduced_(Vector::Zero(n_ + m_)),
        slopes_(n_ + m_),
        basic_(n_ + m_, 0),
        inverse_(-Matrix::Identity(m_, m_)),
        multipliers_(Vector::Zero(m_)) {
    low_ << p_.least, p_.lower;
    high_ << p_.most, p_.upper;
    const double largest = n_ > 0 ? scores.cwiseAbs().maxCoeff() : 0;
    const double nudge = kPerturbation * (largest > 0 ? largest : 1);
    values_ = low_;
    double share = 0;
    for (Index j = 0; j < n_; ++j) {
      share += share > 0.381966011250105 ? -0.381966011250105 : 0.618033988749895;
      reduced_[j] = scores[j] + nudge * share;
      if (reduced_[j] > 0) values_[j] = high_[j];
    }
    values_.tail(m_) = p_.sums_at(values_.head(n_));
    for (Index i = 0; i < m_; ++i) {
      basis_.push_back(n_ + i);
      basic_[n_ + i] = 1;
    }
  }

  SparsePolytope::Optimum solve() {
    // The cap only guards against round-off. The multipliers give a valid bound at any time.
    for (Index pivots = 0; pivots < 1000 + 100 * m_; ++pivots) {
      Index slot = 0;
      for (Index i = 1; i < m_; ++i) {
        if (excess(basis_[i]) > excess(basis_[slot])) slot = i;
      }
      const Index leaving = basis_[slot];
      if (excess(leaving) <= kInfeasible) break;
      const double side = values_[leaving] > high_[leaving] ? 1 : -1;
      const Vector row = side * inverse_.row(slot).transpose();
      const Index entering = choose_entering(row, excess(leaving));
      if (entering < 0) return {{}, -row, false};
      pivot(slot, entering, row, side);
    }
    return {values_.head(n_).cwiseMax(p_.least).cwiseMin(p_.most), multipliers_, true};
  }

 private:
  double excess(Index j) const { return std::max(values_[j] - high_[j], low_[j] - values_[j]); }

  // The change in the basic variables, with the opposite sign, that offsets this one in A w - sums.
  Vector image_of(const Vector& change) const {
    Vector image = Vector::Zero(m_);
    for (Index i = 0; i < m_; ++i) {
      if (change[i] != 0) image += change[i] * inverse_.col(i);
    }
    return image;
  }
  void add_column(Index j, double amount, Vector& change) const {
    if (j < n_) return p_.add_to_sums(j, amount, change);
    change[j - n_] -= amount;
  }

  // Moves variables to their other bound, cheapest first, until one can take up the rest of the
  // excess. That one enters. If none does, the polytope is empty.
  Index choose_entering(const Vector& row, double rest) {
    for (Index j = 0; j < n_; ++j) slopes_[j] = p_.price(j, row.data());
    slopes_.tail(m_) = -row;
    queue_.clear();
    for (Index j = 0; j < n_ + m_; ++j) {
      const double toward = values_[j] < high_[j] ? slopes_[j] : -slopes_[j];
      if (toward > kLeastPivot && basic_[j] == 0 && low_[j] < high_[j]) {
        queue_.emplace_back(reduced_[j] / slopes_[j], j);
      }
    }
    std::make_heap(queue_.begin(), queue_.end());
    Vector change = Vector::Zero(m_);
    for (; !queue_.empty(); queue_.pop_back()) {
      const Index j = queue_.front().second;
      rest -= std::abs(slopes_[j]) * (high_[j] - low_[j]);
      if (rest <= kInfeasible) {
        const Vector image = image_of(change);
        for (Index i = 0; i < m_; ++i) values_[basis_[i]] -= image[i];
        return j;
      }
      const double other = values_[j] < high_[j] ? high_[j] : low_[j];
      add_column(j, other - values_[j], change);
      values_[j] = other;
      std::pop_heap(queue_.begin(), queue_.end());
    }
    return -1;
  }

  void pivot(Index slot, Index entering, const Vector& row, double side) {
    const double step = -reduced_[entering] / slopes_[entering];
    reduced_ += step * slopes_;
    multipliers_ -= step * row;

    Vector column = Vector::Zero(m_);
    add_column(entering, 1, column);
    Vector image = image_of(column);
    const Index leaving = basis_[slot];
    const double target = side > 0 ? high_[leaving] : low_[leaving];
    const double pivot = image[slot];
    const double move = (values_[leaving] - target) / pivot;
    for (Index i = 0; i < m_; ++i) values_[basis_[i]] -= move * image[i];
    values_[entering] += move;
    values_[leaving] = target;

    image[slot] -= 1;
    for (Index i = 0; i < m_; ++i) {
      if (row[i] != 0) inverse_.col(i) -= side * row[i] / pivot * image;
    }
    std::swap(basic_[leaving], basic_[entering]);
    basis_[slot] = entering;
  }

  const SparsePolytope& p_;
  const Index n_, m_;
  Vector low_, high_, values_, reduced_, slopes_;  // per variable
  std::vector<char> basic_;
  Indices basis_;
  Matrix inverse_;
  Vector multipliers_;
  std::vector<std::pair<double, Index>> queue_;  // minus each variable's ratio
};

}  // namespace

SparsePolytope::Optimum SparsePolytope::maximize(const Vector& scores) const {
  if ((least.array() > most.array()).any()) return {{}, Vector::Zero(sums()), false};
  return DualSimplex(*this, scores).solve();
}

double SparsePolytope::bound(const Vector& scores, const Vector& multipliers) const {
  double total = multipliers.cwiseProduct(lower).cwiseMax(multipliers.cwiseProduct(upper)).sum();
  for (Index j = 0; j < size(); ++j) {
    const double surplus = scores[j] - price(j, multipliers.data());
    total += surplus * (surplus > 0 ? most[j] : least[j]);
  }
  return total;
}

}  // namespace detpick
