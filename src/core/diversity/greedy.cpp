#include "core/diversity/greedy.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/linalg/tall.h"

// Plain greedy sweeps the table once per pick. Here each round speculates, by running greedy on a
// pool of promising rows, and then verifies several picks in one blocked pass. Residuals only
// shrink, so that pass skips every row whose last known residual is below the picks' gains.

namespace detpick {
namespace {

constexpr Index kNever = std::numeric_limits<Index>::max();
// Gains that differ by less are ties.
constexpr double kTie = 1 + 8 * kEpsilon;
// Updated residuals are recomputed once they have shrunk by this factor.
constexpr double kStale = 1e-7;

// Greedy on a pool of rows, by one update per pick.
class Speculation {
 public:
  Speculation(Basis& basis, Indices rows, Index target)
      : basis_(basis),
        batch_(basis.points().batch(std::move(rows))),
        coordinates_(batch_.size(), target),
        spent_(batch_.size(), false) {
    refresh();
  }

  const Indices& rows() const { return batch_.rows(); }

  // False if no row that the quotas allow is outside the span.
  bool pick(const Quotas& quotas, const Tally& tally) {
    for (;;) {
      Index best = -1;
      double most = 0;
      for (Index i = 0; i < batch_.size(); ++i) {
        if (residuals_[i] > most && !spent_[i] && tally.can_add(quotas.leaf_of(rows()[i]))) {
          best = i;
          most = residuals_[i];
        }
      }
      if (most <= kStale * scale_ && refreshed_at_ < basis_.size()) {
        refresh();
        continue;
      }
      if (best < 0) return false;
      if (refreshed_at_ == basis_.size()) scale_ = most;
      spent_[best] = true;
      if (!basis_.push(rows()[best])) continue;
      const Index slot = basis_.size() - 1;
      basis_.newest_coordinates(batch_, coordinates_.leftCols(slot), coordinates_.col(slot));
      residuals_ -= coordinates_.col(slot).cwiseAbs2();
      picked_.push_back(best);
      return true;
    }
  }

  // Records bounds on the residuals against the first `accepted` slots.
  void store(Index accepted, Vector& bounds) {
    const Index undone = basis_.size() - accepted;
    for (Index j = 1; j <= undone; ++j) {
      residuals_ += coordinates_.col(basis_.size() - j).cwiseAbs2();
      spent_[picked_[picked_.size() - j]] = false;
    }
    // The margin covers the round-off of the updates.
    residuals_ = residuals_.cwiseMax(0);
    if (refreshed_at_ < basis_.size()) residuals_ += 64 * kEpsilon * refreshed_;
    for (Index i = 0; i < batch_.size(); ++i) {
      double& bound = bounds[rows()[i]];
      bound = spent_[i] ? -kInfinity : std::min(bound, residuals_[i]);
    }
  }

 private:
  void refresh() {
    Projection projection = basis_.project(batch_);
    coordinates_.leftCols(basis_.size()) = projection.coordinates;
    refreshed_ = residuals_ = std::move(projection.residuals);
    refreshed_at_ = basis_.size();
  }

  Basis& basis_;
  Batch batch_;
  Matrix coordinates_;
  Vector residuals_;
  Vector refreshed_;  // the residuals when they were last computed afresh
  Index refreshed_at_ = 0;
  double scale_ = 0;  // the first gain since then
  std::vector<bool> spent_;
  Indices picked_;
};

class Greedy {
 public:
  Greedy(Basis& basis, const Quotas& quotas, Vector bounds, Context& context)
      : basis_(basis),
        quotas_(quotas),
        context_(context),
        tally_(quotas),
        bounds_(std::move(bounds)),
        target_(std::min(basis.size() + quotas.picks(), basis.points().dimension())),
        closed_at_(quotas.size(), kNever) {
    close_groups();
  }

  void run() {
    Index reach = 4;
    bool leader_known = false;  // whether the largest bound is exact
    while (basis_.size() < target_) {
      context_.report("Picking", static_cast<double>(basis_.size()) / static_cast<double>(target_));
      const Index start = basis_.size();
      double outside = 0;
      Speculation pool(basis_, choose_pool(outside), target_);
      Index certain = start;
      while (basis_.size() < std::min(target_, certain + reach) && pool.pick(quotas_, tally_)) {
        context_.check();
        tally_.add(quotas_.leaf_of(basis_.rows().back()));
        close_groups();
        const Index slot = basis_.size() - 1;
        const bool sure = basis_.gain(slot) >= outside || (leader_known && slot == start);
        if (sure && slot == certain) ++certain;
      }
      const bool stalled = basis_.size() == start;
      if (stalled && outside <= 0) return;
      const Index accepted = certain == basis_.size() && !stalled ? certain : verify(pool, certain);
      leader_known = stalled || accepted < basis_.size();
      reach = std::clamp<Index>(2 * (accepted - certain), 4, std::max<Index>(24, accepted / 4));
      pool.store(accepted, bounds_);
      undo_after(accepted);
    }
  }

 private:
  // Notes the groups that the latest pick has filled.
  void close_groups() {
    for (int g = 0; g < quotas_.size(); ++g) {
      if (closed_at_[g] == kNever && !tally_.can_add(g)) closed_at_[g] = basis_.size();
    }
  }

  void undo_after(Index accepted) {
    for (Index slot = accepted; slot < basis_.size(); ++slot) {
      tally_.remove(quotas_.leaf_of(basis_.rows()[slot]));
    }
    basis_.truncate(accepted);
    for (Index& size : closed_at_) size = size > accepted ? kNever : size;
  }

  // Sets `outside` to the largest bound of a row that is left out.
  Indices choose_pool(double& outside) {
    const Index n = bounds_.size();
    for (Index row = 0; quotas_.constrained() && row < n; ++row) {
      if (closed_at_[quotas_.leaf_of(row)] != kNever) bounds_[row] = -kInfinity;
    }
    Index count = std::clamp<Index>(n / 100, 192, 2048);
    if (n <= 4 * count) count = n;
    Indices rows = promising_rows(quotas_, bounds_, count);
    if (count == n) return rows;
    // The leaders may all be copies of one row, or crowd one corner.
    Indices spread;
    for (Index row = basis_.size() % 4; row < n; row += 4 * n / count) {
      if (bounds_[row] > 0) spread.push_back(row);
    }
    merge_rows(rows, spread);
    for_rows_outside(rows, [&](Index row) { outside = std::max(outside, bounds_[row]); });
    return rows;
  }

  template <class Visit>
  void for_rows_outside(const Indices& pool, const Visit& visit) const {
    Index row = 0;
    for (const Index member : pool) {
      for (; row < member; ++row) visit(row);
      ++row;
    }
    for (; row < bounds_.size(); ++row) visit(row);
  }

  // The rows outside the pool that might beat one of the picks from slot `first` on. With no such
  // pick, all that may still be independent.
  Indices rivals(const Speculation& pool, Index first) const {
    std::vector<double> to_beat(quotas_.size(), 0);
    for (int g = 0; g < quotas_.size() && first < basis_.size(); ++g) {
      const Index last = std::min(closed_at_[g], basis_.size()) - 1;
      to_beat[g] = last < first ? kInfinity : basis_.gain(last) * kTie;
    }
    Indices rows;
    for_rows_outside(pool.rows(), [&](Index row) {
      if (bounds_[row] > to_beat[quotas_.leaf_of(row)]) rows.push_back(row);
    });
    return rows;
  }

  // The first slot from `first` on whose pick a row outside the pool beats, or the basis's size.
  // Tightens the bounds of the rows that it looks at.
  Index verify(const Speculation& pool, Index first) {
    const Indices rows = rivals(pool, first);
    const Index steps = basis_.size() - first;
    Matrix trail(size_of(rows), steps + 1);  // the residuals before each pick, and after the last
    std::atomic<Index> beaten{steps};
    basis_.points().for_batches(rows, basis_.size(), context_, [&](Index at, const Batch& batch) {
      const Projection projection = basis_.project(batch);
      Vector residuals = projection.residuals;
      for (Index step = steps; step >= 0; --step) {
        const Index slot = first + step;
        if (step < steps) residuals += projection.coordinates.col(slot).cwiseAbs2();
        if (step > beaten) continue;
        trail.col(step).segment(at, batch.size()) = residuals;
        if (step == steps || !beats(batch.rows(), residuals, slot)) continue;
        for (Index known = beaten; step < known && !beaten.compare_exchange_weak(known, step);) {
        }
      }
    });
    for (Index i = 0; i < trail.rows(); ++i) {
      bounds_[rows[i]] = std::min(bounds_[rows[i]], trail(i, beaten));
    }
    return first + beaten;
  }

  bool beats(const Indices& rows, const Vector& residuals, Index slot) const {
    const double gain = basis_.gain(slot) * kTie;
    if (residuals.maxCoeff() <= gain) return false;
    for (Index i = 0; i < residuals.size(); ++i) {
      if (residuals[i] > gain && slot < closed_at_[quotas_.leaf_of(rows[i])]) return true;
    }
    return false;
  }

  Basis& basis_;
  const Quotas& quotas_;
  Context& context_;
  Tally tally_;
  Vector bounds_;
  Index target_;
  Indices closed_at_;  // for each group, the size of the basis when it had no more room
};

}  // namespace

void extend_greedily(Basis& basis, const Quotas& quotas, Vector bounds, Context& context) {
  Greedy(basis, quotas, std::move(bounds), context).run();
}

void extend_greedily_among(Basis& basis, const Indices& rows, Context& context) {
  const Index target = std::min(basis.size() + size_of(rows), basis.points().dimension());
  const Quotas quotas(target);
  const Tally tally(quotas);
  Speculation pool(basis, rows, target);
  while (basis.size() < target && pool.pick(quotas, tally)) context.check();
}

Indices promising_rows(const Quotas& quotas, const VectorView& scores, Index count) {
  const bool all = count >= scores.size();
  const Index each = quotas.constrained() && !all ? count / 2 / quotas.size() : 0;
  Indices rows;
  merge_rows(rows,
             all ? all_indices(scores.size()) : top_indices(scores, each > 0 ? count / 2 : count));
  if (each > 0) merge_rows(rows, top_of_each_leaf(quotas, scores, Indices(quotas.size(), each)));
  const auto barred = [&](Index row) { return scores[row] == -kInfinity; };
  rows.erase(std::remove_if(rows.begin(), rows.end(), barred), rows.end());
  return rows;
}

void merge_rows(Indices& rows, const Indices& more) {
  rows.insert(rows.end(), more.begin(), more.end());
  std::sort(rows.begin(), rows.end());
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
}

}  // namespace detpick
