#include "core/sampling/eigenvector_choice.h"

#include <algorithm>
#include <cmath>

#include "core/runtime/failure.h"

namespace detpick {
namespace {

// total = log(exp(total) + exp(term)). Returns the term's share of the new total.
double add_logs(double& total, double term) {
  if (term == -kInfinity) return 0;
  const double ratio = std::exp(-std::abs(total - term));
  const double share = (term > total ? 1 : ratio) / (1 + ratio);
  total = std::max(total, term) + std::log1p(ratio);
  return share;
}

}  // namespace

EigenvectorChoice::EigenvectorChoice(const VectorView& log_odds, Index size, double tail)
    : count_(log_odds.size()), wanted_(size) {
  for (Index j = 0; j < count_; ++j) {
    if (log_odds[j] > -kInfinity) (log_odds[j] == kInfinity ? certain_ : open_).push_back(j);
  }
  if (size == kAnySize) {
    take_.resize(1, size_of(open_));
    for (Index j = 0; j < take_.cols(); ++j) {
      double total = 0;
      take_(0, j) = add_logs(total, log_odds[open_[j]]);
      log_total_ += total;
    }
    return;
  }
  wanted_ -= size_of(certain_);
  if (wanted_ < 0) throw Failure("No draw has so few rows.");
  Vector logs = Vector::Zero(wanted_ + 1);  // log e_l of the tail and the eigenvalues so far
  for (Index l = 1; l <= wanted_; ++l) logs[l] = logs[l - 1] + std::log(tail / l);
  take_.setZero(wanted_ + 1, size_of(open_));
  for (Index j = 0; j < take_.cols(); ++j) {
    for (Index l = wanted_; l > 0; --l) {
      take_(l, j) = add_logs(logs[l], logs[l - 1] + log_odds[open_[j]]);
    }
  }
  log_total_ = logs[wanted_];
  if (wanted_ > 0) slope_at_zero_ = std::exp(logs[wanted_ - 1] - log_total_);
}

Indices EigenvectorChoice::draw(Random& random) const {
  Indices chosen = certain_;
  Index left = std::max<Index>(wanted_, 0);
  for (Index j = take_.cols() - 1; j >= 0; --j) {
    if (random.uniform() >= take_(left, j)) continue;
    chosen.push_back(open_[j]);
    if (wanted_ != kAnySize) --left;
  }
  return chosen;
}

// Follows draw(), carrying the distribution of the number still wanted. Nothing cancels.
Vector EigenvectorChoice::inclusion() const {
  Vector chance = Vector::Zero(count_);
  for (const Index j : certain_) chance[j] = 1;
  Vector left = Vector::Unit(take_.rows(), take_.rows() - 1);
  for (Index j = take_.cols() - 1; j >= 0; --j) {
    chance[open_[j]] = left.dot(take_.col(j));
    for (Index l = 1; l <= wanted_; ++l) {
      const double moved = left[l] * take_(l, j);
      left[l] -= moved;
      left[l - 1] += moved;
    }
  }
  return chance;
}

}  // namespace detpick
