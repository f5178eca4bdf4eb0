// Swaps under E, G and T. These have no table to update, so every step starts from the design.
// Any one target's new variance bounds a maximum from below, so a few well-chosen "witnesses" rule
// out most swaps.

#include <algorithm>
#include <cmath>

#include "core/design/neighbourhood.h"
#include "core/design/swap_formulas.h"
#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

using Kind = Criterion::Kind;

// How much a target's variance falls, from its inner products with the two rows.
double variance_fall(const Pair& pair, double entering, double leaving) {
  return pair.fall(leaving * leaving, entering * entering, leaving * entering);
}

class BoundedSwaps : public Neighbourhood {
 public:
  explicit BoundedSwaps(const Problem& problem)
      : problem_(problem), kind_(problem.criterion.kind) {}

  void open(Window& window, const Matrix& rows, const Matrix& root) override {
    window_ = &window;
    held_.clear();
    for (const Window::Seat& seat : window.seats) held_.push_back(seat.option);
    options_ = Options(window.points, root, true);
    leverage_ = options_.squared_norms();
    inner_ = options_.inner_products(held_);
    stale = false;
    const auto d = static_cast<double>(root.cols());
    work += 4000 + options_.stride() * d * (1 + 0.05 * (d + inner_.cols()));
    if (kind_ == Kind::total_information) {
      open_total(rows, root);
      return;
    }
    targets_ = product(problem_.criterion.targets, root);
    if (kind_ == Kind::largest_eigenvalue) {
      // The eigenvectors are the witnesses, and determine the new eigenvalues too.
      const Spectrum spectrum = symmetric_eigen(gram(targets_));
      targets_ =
          spectrum.values.cwiseMax(0).cwiseSqrt().asDiagonal() * spectrum.vectors.transpose();
      work += d * d * (d + 50);
    }
    variances_.setZero(targets_.rows());
    for (Index j = 0; j < targets_.cols(); ++j) variances_ += targets_.col(j).cwiseAbs2();
    loss = std::log(variances_.maxCoeff());
    along_.assign(targets_.rows(), Vector());
    scratch_.resize(root.cols());
    on_leaving_.resize(targets_.rows());
    on_entering_.resize(targets_.rows());
    work += targets_.size() * (0.5 + 0.05 * d);
  }

  Swap best(double ceiling) override {
    Swap swap{kEmpty, kEmpty, ceiling};
    // Seats of low leverage tend to hold the best swap, and an early one prunes the rest.
    for (const Index s : top_indices(-gather(leverage_, held_), size_of(held_))) {
      if (window_->seats[s].locked) continue;
      if (kind_ == Kind::total_information) {
        search_total(s, swap);
      } else {
        search_maximum(s, swap);
      }
    }
    return swap;
  }

  void apply(const Swap& swap) override {
    loss = swap.loss;
    stale = true;
  }

 private:
  // T cannot tell a singular design from a good one, so the determinant breaks its ties.
  static constexpr double kTieBreak = 1e-8;

  Pair pair(Index s, Index j) const {
    const Window::Seat& seat = window_->seats[s];
    return {leverage_[seat.option], leverage_[seat.offset + j], inner_(j, s)};
  }

  bool allowed(Index s, Index j, const Pair& swap, double least_ratio) const {
    const Window::Seat& seat = window_->seats[s];
    return window_->penalty[seat.offset + j] == 0 && swap.ratio > least_ratio && !swap.is_null() &&
           window_->allows(seat, j);
  }

  // Every option's inner product with one target.
  const Vector& along(Index target) {
    if (along_[target].size() == 0) {
      along_[target].resize(options_.size());
      scratch_ = targets_.row(target).transpose();
      options_.dot(scratch_, along_[target]);
      work += 100 + 0.15 * options_.size() * scratch_.size();
    }
    return along_[target];
  }

  void on_targets(Index option, Vector& out) {
    options_.get(option, scratch_);
    times_vector(targets_, scratch_, out);
    work += 50 + targets_.rows() * (1.5 + 0.15 * targets_.cols());
  }

  void search_maximum(Index s, Swap& best) {
    const Window::Seat& seat = window_->seats[s];
    on_targets(seat.option, on_leaving_);
    Index weakest = 0;  // the target that suffers most when this seat is emptied
    const double slack = 1 - leverage_[seat.option];
    (slack * variances_ + on_leaving_.cwiseAbs2()).maxCoeff(&weakest);
    Index largest = 0;
    variances_.maxCoeff(&largest);
    witnesses_.assign({weakest});
    if (largest != weakest) witnesses_.push_back(largest);
    double limit = std::exp(best.loss) * (1 - 1e-12);
    work += 3.0 * (seat.end - seat.begin);
    for (Index j = seat.begin; j < seat.end; ++j) {
      const Pair swap = pair(s, j);
      const auto objector = std::find_if(witnesses_.begin(), witnesses_.end(), [&](Index t) {
        return !(variances_[t] - variance_fall(swap, along(t)[seat.offset + j], on_leaving_[t]) <
                 limit);
      });
      work += 2.0 * (objector - witnesses_.begin());
      if (objector != witnesses_.end()) {
        std::iter_swap(witnesses_.begin(), objector);
        continue;
      }
      if (!allowed(s, j, swap, 1e-11)) continue;
      on_targets(seat.offset + j, on_entering_);
      Index worst = 0;
      double value = -kInfinity;
      for (Index t = 0; t < variances_.size(); ++t) {
        const double variance =
            variances_[t] - variance_fall(swap, on_entering_[t], on_leaving_[t]);
        if (variance > value) std::tie(value, worst) = std::make_pair(variance, t);
      }
      if (value >= limit) witnesses_.push_back(worst);
      if (value < limit && kind_ == Kind::largest_eigenvalue)
        value = top_eigenvalue(swap, value, limit);
      if (!(value < limit && value > 0)) continue;
      best = {s, seat.offset + j, std::log(value)};
      limit = value * (1 - 1e-12);
    }
  }

  // Whether every eigenvalue after the swap is below `level`. The new matrix is a diagonal plus
  // rank two, so the signs of a 2-by-2 Schur complement count the eigenvalues above it.
  bool all_below(const Pair& swap, double level) {
    double first = 1 + swap.entering;
    double cross = swap.inner;
    double second = swap.leaving - 1;
    int above = -1;
    for (Index t = 0; t < variances_.size(); ++t) {
      const double gap = level - variances_[t];
      const double inverse = 1 / (gap == 0 ? kEpsilon * level : gap);
      above += gap < 0 ? 1 : 0;
      first += on_entering_[t] * on_entering_[t] * inverse;
      cross += on_entering_[t] * on_leaving_[t] * inverse;
      second += on_leaving_[t] * on_leaving_[t] * inverse;
    }
    work += 10 + 2.0 * variances_.size();
    if (first * second < cross * cross) return above + 1 == 0;
    return above + (first + second > 0 ? 2 : 0) == 0;
  }

  // By bisection, or infinity if it is not below `high`.
  double top_eigenvalue(const Pair& swap, double low, double high) {
    // Right at an old eigenvalue the signs are round-off.
    if (high == kInfinity) {
      for (high = 2.1 * std::max(low, variances_[0]); !all_below(swap, high) && high < 1e300;)
        high *= 4;
    } else if (!all_below(swap, high *= 1 - 1e-7)) {
      return kInfinity;
    }
    while (high - low > 1e-10 * high) {
      const double middle = (low + high) / 2;
      (all_below(swap, middle) ? high : low) = middle;
    }
    return high;
  }

  void open_total(const Matrix& rows, const Matrix& root) {
    const Matrix map = problem_.criterion.targets.transpose();
    const Options images(window_->points, map, false);
    lengths_ = images.squared_norms();
    const Matrix runs = rows.bottomRows(problem_.picks());
    total_ = std::exp(-problem_.loss(runs));
    tie_break_ = kTieBreak * Criterion().loss(root);
    loss = tie_break_ - std::log(total_);
    const Index blocks = problem_.blocks.count();
    if (blocks == 0) return;
    image_inner_ = images.inner_products(held_);
    const Matrix sums = cross_product(product(runs, map), runs.rightCols(blocks));
    on_block_sum_.resize(images.size());
    Vector all(images.size());
    for (Index b = 0; b < blocks; ++b) {
      images.dot(sums.col(b), all);
      on_block_sum_.segment(b * images.stride(), images.stride()) =
          all.segment(b * images.stride(), images.stride());
    }
  }

  void search_total(Index s, Swap& best) {
    const Window::Seat& seat = window_->seats[s];
    const Blocks& blocks = problem_.blocks;
    const double shrink = blocks.count() > 0
                              ? 1 / (blocks.sizes[seat.offset / window_->stride] + blocks.precision)
                              : 0;
    const auto columns = static_cast<double>(problem_.columns());
    work += 4.0 * (seat.end - seat.begin);
    double needed = std::exp(tie_break_ - best.loss - 50 * kTieBreak);
    for (Index j = seat.begin; j < seat.end; ++j) {
      const Index option = seat.offset + j;
      double total = total_ + lengths_[option] - lengths_[seat.option];
      if (shrink > 0) {
        total -= shrink * (2 * (on_block_sum_[option] - on_block_sum_[seat.option]) +
                           lengths_[option] + lengths_[seat.option] - 2 * image_inner_(j, s));
      }
      if (!(total > needed)) continue;
      const Pair swap = pair(s, j);
      if (!allowed(s, j, swap, 1e-7 * (1 + swap.entering))) continue;
      const double after =
          tie_break_ - kTieBreak * std::log(swap.ratio) / columns - std::log(total);
      if (after >= best.loss) continue;
      best = {s, option, after};
      needed = std::exp(tie_break_ - after - 50 * kTieBreak);
    }
  }

  const Problem& problem_;
  const Kind kind_;
  Window* window_ = nullptr;
  Indices held_;
  Options options_;
  Vector leverage_;
  Matrix inner_;

  Matrix targets_;
  Vector variances_, on_leaving_, on_entering_, scratch_;
  std::vector<Vector> along_;
  Indices witnesses_;

  Vector lengths_, on_block_sum_;
  Matrix image_inner_;
  double total_ = 0, tie_break_ = 0;
};

}  // namespace

std::unique_ptr<Neighbourhood> make_bounded_swaps(const Problem& problem) {
  return std::make_unique<BoundedSwaps>(problem);
}

}  // namespace detpick
