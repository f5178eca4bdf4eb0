// Exchanges under E and G. These have no table to update, so every step starts from the design.
// Any one target's new variance bounds a maximum from below, so a few well-chosen "witnesses" rule
// out most exchanges.

#include "core/objective/maximum_exchanges.h"

#include <algorithm>
#include <cmath>

#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"
#include "core/objective/exchange_formulas.h"

namespace detpick {
namespace {

// How much a target's variance falls, from its inner products with the two points.
double variance_fall(const Pair& pair, double entering, double leaving) {
  return pair.fall(leaving * leaving, entering * entering, leaving * entering);
}

class MaximumExchanges final : public Moves {
 public:
  MaximumExchanges(const Criterion& criterion, bool of_eigenvalues)
      : criterion_(criterion), of_eigenvalues_(of_eigenvalues) {}

  bool open(Window& window, const Matrix& design) override {
    Matrix root;
    if (!criterion_.root_of(design, kSearchRidge, root)) return false;
    window_ = &window;
    placements_ = Placements(window.points, root);
    leverage_ = placements_.squared_norms();
    inner_ = placements_.inner_products(window.held());
    stale = false;
    work += criterion_.work(window.stride + inner_.size() / root.cols());
    targets_ = product(criterion_.targets(), root);
    if (of_eigenvalues_) {
      // The eigenvectors are the witnesses, and determine the new eigenvalues too.
      const Spectrum spectrum = symmetric_eigen(gram(targets_));
      targets_ =
          spectrum.values.cwiseMax(0).cwiseSqrt().asDiagonal() * spectrum.vectors.transpose();
    }
    variances_.setZero(targets_.rows());
    for (Index j = 0; j < targets_.cols(); ++j) variances_ += targets_.col(j).cwiseAbs2();
    loss = std::log(variances_.maxCoeff());
    along_.assign(targets_.rows(), Vector());
    scratch_.resize(root.cols());
    on_leaving_.resize(targets_.rows());
    on_entering_.resize(targets_.rows());
    return true;
  }

  Move best(double ceiling) override {
    Move move{kNone, kNone, ceiling};
    // Runs of low leverage tend to hold the best move, and an early one prunes the rest.
    for (const Index s : top_indices(-gather(leverage_, window_->held()), inner_.cols())) {
      search_run(s, move);
    }
    return move;
  }

 private:
  // Every placement's inner product with one target.
  const Vector& along(Index target) {
    if (along_[target].size() == 0) {
      along_[target].resize(placements_.size());
      scratch_ = targets_.row(target).transpose();
      placements_.dot(scratch_, along_[target]);
      work += 100 + 0.15 * placements_.size() * scratch_.size();
    }
    return along_[target];
  }

  void on_targets(Index placement, Vector& out) {
    placements_.get(placement, scratch_);
    times_vector(targets_, scratch_, out);
    work += 50 + targets_.rows() * (1.5 + 0.15 * targets_.cols());
  }

  void search_run(Index s, Move& best) {
    const Window::Run& run = window_->runs[s];
    on_targets(run.placement, on_leaving_);
    Index weakest = 0;  // the target that suffers most when this run is emptied
    const double slack = 1 - leverage_[run.placement];
    (slack * variances_ + on_leaving_.cwiseAbs2()).maxCoeff(&weakest);
    Index largest = 0;
    variances_.maxCoeff(&largest);
    witnesses_.assign({weakest});
    if (largest != weakest) witnesses_.push_back(largest);
    double limit = std::exp(best.loss) * (1 - 1e-12);
    for (Index j = run.begin; j < run.end; ++j) {
      const Pair pair(leverage_[run.placement], leverage_[run.offset + j], inner_(j, s));
      const auto objector = std::find_if(witnesses_.begin(), witnesses_.end(), [&](Index t) {
        return !(variances_[t] - variance_fall(pair, along(t)[run.offset + j], on_leaving_[t]) <
                 limit);
      });
      work += 3 + 2.0 * (objector - witnesses_.begin());
      if (objector != witnesses_.end()) {
        std::iter_swap(witnesses_.begin(), objector);
        continue;
      }
      if (window_->penalty[run.offset + j] < 0 || !(pair.ratio > 10 * kSingularRatio) ||
          pair.is_null() || !window_->allows(run, j))
        continue;
      on_targets(run.offset + j, on_entering_);
      Index worst = 0;
      double value = -kInfinity;
      for (Index t = 0; t < variances_.size(); ++t) {
        const double variance =
            variances_[t] - variance_fall(pair, on_entering_[t], on_leaving_[t]);
        if (variance > value) std::tie(value, worst) = std::make_pair(variance, t);
      }
      if (value >= limit) witnesses_.push_back(worst);
      if (value < limit && of_eigenvalues_) value = top_eigenvalue(pair, value, limit);
      if (!(value < limit && value > 0)) continue;
      best = {s, run.offset + j, std::log(value)};
      limit = value * (1 - 1e-12);
    }
  }

  // Whether every eigenvalue after the move is below `level`. The new matrix is a diagonal plus
  // rank two, so the signs of a 2-by-2 Schur complement count the eigenvalues above it.
  bool all_below(const Pair& pair, double level) {
    double first = 1 + pair.entering;
    double cross = pair.inner;
    double second = pair.leaving - 1;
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
  double top_eigenvalue(const Pair& pair, double low, double high) {
    // Right at an old eigenvalue the signs are round-off.
    if (high == kInfinity) {
      for (high = 2.1 * std::max(low, variances_[0]); !all_below(pair, high) && high < 1e300;)
        high *= 4;
    } else if (!all_below(pair, high *= 1 - 1e-7)) {
      return kInfinity;
    }
    while (high - low > 1e-10 * high) {
      const double middle = (low + high) / 2;
      (all_below(pair, middle) ? high : low) = middle;
    }
    return high;
  }

  const Criterion& criterion_;
  const bool of_eigenvalues_;
  Window* window_ = nullptr;
  Placements placements_;
  Vector leverage_;
  Matrix inner_;

  Matrix targets_;
  Vector variances_, on_leaving_, on_entering_, scratch_;
  std::vector<Vector> along_;
  Indices witnesses_;
};

}  // namespace

std::unique_ptr<Moves> make_maximum_exchanges(const Criterion& criterion, bool of_eigenvalues) {
  return std::make_unique<MaximumExchanges>(criterion, of_eigenvalues);
}

}  // namespace detpick
