#include "core/diversity/greedy.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/constraints/quotas.h"
#include "core/diversity/lazy_residuals.h"
#include "core/diversity/row_sums.h"
#include "core/diversity/verification.h"
#include "core/linalg/tall.h"

// Plain greedy sweeps the table once per pick. Here each round speculates, by running greedy on a
// pool of promising rows, and then verifies several picks in one blocked pass. Residuals only
// shrink, so that pass skips every row whose last known residual is below the picks' gains.

namespace detpick {
namespace {

constexpr Index kNever = std::numeric_limits<Index>::max();
// Gains that differ by less are ties.
constexpr double kTie = 1 + 8 * kEpsilon;
// The round-off of an updated residual, relative to the value that it started from.
constexpr double kDrift = 64 * kEpsilon;
// Updated residuals are recomputed once they have shrunk by this factor.
constexpr double kStale = 1e-7;
// The pool is this share of the rows, within limits that keep it in cache. A quarter as many more
// are spread evenly over the table.
constexpr Index kRowsPerPoolRow = 64;
constexpr Index kSmallestPool = 192;
constexpr Index kLargestPool = 4096;
// Above this, a kernel's factor is out of cache, and picks are made in blocks.
constexpr Index kManyPicks = 600;
// Uncertain picks verified in one pass.
constexpr Index kShortestReach = 4;
constexpr Index kLongestReach = 32;
// Gathering a row costs as much as projecting it on this many more axes.
constexpr Index kGatherAxes = 40;
// Residuals updated in place are accurate while gains are above this share of the longest row.
constexpr double kLargeGain = 1e-5;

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
  bool pick(const FeasibleSet& feasible, const Tally& tally) {
    for (;;) {
      Index best = -1;
      double most = 0;
      for (Index i = 0; i < batch_.size(); ++i) {
        if (residuals_[i] > most && !spent_[i] && tally.can_add(feasible.cell_of(rows()[i]))) {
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
    if (refreshed_at_ < basis_.size()) residuals_ += kDrift * refreshed_;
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
  Greedy(Basis& basis, const FeasibleSet& feasible, Vector bounds, Context& context)
      : basis_(basis),
        feasible_(feasible),
        context_(context),
        tally_(feasible),
        bounds_(std::move(bounds)),
        target_(std::min(basis.size() + feasible.picks(), basis.points().dimension())),
        closed_at_(feasible.cells(), kNever) {
    close_cells();
  }

  void run(bool timed) {
    bool leader_known = false;  // whether the largest bound is exact
    while (basis_.size() < target_) {
      context_.report("Picking", static_cast<double>(basis_.size()) / static_cast<double>(target_));
      const bool hurried = timed && context_.out_of_time();
      const Index start = basis_.size();
      double outside = 0;
      Speculation pool(basis_, choose_pool(outside), target_);
      Index certain = start;
      while (basis_.size() < std::min(target_, certain + reach(certain)) &&
             pool.pick(feasible_, tally_)) {
        context_.check();
        tally_.add(feasible_.cell_of(basis_.rows().back()));
        close_cells();
        const Index slot = basis_.size() - 1;
        const bool sure =
            hurried || basis_.gain(slot) >= outside || (leader_known && slot == start);
        if (sure && slot == certain) ++certain;
      }
      const bool stalled = basis_.size() == start;
      if (stalled && outside <= 0) return;
      const Index accepted = certain == basis_.size() && !stalled ? certain : verify(pool, certain);
      leader_known = stalled || accepted < basis_.size();
      pool.store(accepted, bounds_);
      undo_after(accepted);
    }
  }

 private:
  // How many uncertain picks to verify at once. A pass over features is bound by memory, so it pays
  // to make few. One over a kernel is bound by arithmetic, and pays for each row that it looks at.
  Index reach(Index certain) const {
    const Points& points = basis_.points();
    if (!points.has_features()) return kShortestReach;
    return std::min(kShortestReach + std::min(certain / 2, points.dimension() / 6), kLongestReach);
  }

  // Notes the cells that the latest pick has filled.
  void close_cells() {
    for (int g = 0; g < feasible_.cells(); ++g) {
      if (closed_at_[g] == kNever && !tally_.can_add(g)) closed_at_[g] = basis_.size();
    }
  }

  void undo_after(Index accepted) {
    for (Index slot = accepted; slot < basis_.size(); ++slot) {
      tally_.remove(feasible_.cell_of(basis_.rows()[slot]));
    }
    basis_.truncate(accepted);
    for (Index& size : closed_at_) size = size > accepted ? kNever : size;
  }

  // Sets `outside` to the largest bound of a row that is left out.
  Indices choose_pool(double& outside) {
    const Index n = bounds_.size();
    for (Index row = 0; feasible_.constrained() && row < n; ++row) {
      if (closed_at_[feasible_.cell_of(row)] != kNever) bounds_[row] = -kInfinity;
    }
    Index count = std::clamp(n / kRowsPerPoolRow, kSmallestPool, kLargestPool);
    if (n <= 4 * count) count = n;
    Indices rows = working_set(feasible_, bounds_, count);
    if (count == n) return rows;
    // The leaders may all be copies of one row, or crowd one corner.
    Indices spread;
    for (Index row = basis_.size() % 4; row < n; row += 4 * n / count) {
      if (bounds_[row] > 0) spread.push_back(row);
    }
    rows = sorted_union(std::move(rows), spread);
    for_gaps(rows, [&](Index first, Index length) {
      outside = std::max(outside, bounds_.segment(first, length).maxCoeff());
    });
    return rows;
  }

  // Calls visit(first, length) for each run of rows outside the pool.
  template <class Visit>
  void for_gaps(const Indices& pool, const Visit& visit) const {
    Index first = 0;
    for (const Index member : pool) {
      if (member > first) visit(first, member - first);
      first = member + 1;
    }
    if (bounds_.size() > first) visit(first, bounds_.size() - first);
  }

  // For each cell, the bound above which a row might beat one of the picks from slot `first` on.
  // With no such pick, a row may still be independent.
  std::vector<double> thresholds(Index first) const {
    std::vector<double> to_beat(feasible_.cells(), 0);
    for (int g = 0; g < feasible_.cells() && first < basis_.size(); ++g) {
      const Index last = std::min(closed_at_[g], basis_.size()) - 1;
      to_beat[g] = last < first ? kInfinity : basis_.gain(last) * kTie;
    }
    return to_beat;
  }

  // The first slot from `first` on whose pick a row outside the pool beats, or the basis's size.
  // Tightens the bounds of the rows that it looks at.
  Index verify(const Speculation& pool, Index first) {
    const std::vector<double> to_beat = thresholds(first);
    const auto is_rival = [&](Index row) { return bounds_[row] > to_beat[feasible_.cell_of(row)]; };
    constexpr Index kStep = 61;  // a prime, so that the count does not fall into step with a grid
    Index rivals = 0;
    for (Index row = 0; row < bounds_.size(); row += kStep) rivals += is_rival(row) ? kStep : 0;
    if (should_sweep(rivals)) return sweep(first);

    Indices rows;
    for_gaps(pool.rows(), [&](Index from, Index length) {
      for (Index row = from; row < from + length; ++row) {
        if (is_rival(row)) rows.push_back(row);
      }
    });
    const bool afresh = basis_.points().has_features();
    if (!afresh && !lazy_) lazy_.emplace(basis_);
    if (lazy_) rows = lazy_->sorted_by_last_look(rows);
    Verification checked(basis_, first, size_of(rows), storage_);
    basis_.points().for_batches(rows, basis_.size(), context_, [&](Index at, const Batch& batch) {
      checked.record(at, afresh ? basis_.project(batch) : lazy_->catch_up(batch),
                     [&](Index i, double residual, Index slot) {
                       return beats(batch.rows()[i], residual, slot);
                     });
    });
    const VectorView residuals = checked.residuals();
    for (Index i = 0; i < residuals.size(); ++i) {
      bounds_[rows[i]] = std::min(bounds_[rows[i]], residuals[i]);
      if (lazy_) lazy_->record(rows[i], residuals[i], checked.accepted());
    }
    return checked.accepted();
  }

  // With features, the residuals of all rows can be updated in place along the new axes alone. That
  // is cheaper than gathering many rivals, but is accurate only while the gains are large.
  bool should_sweep(Index rivals) const {
    const Points& points = basis_.points();
    const Index size = basis_.size();
    return points.has_features() && size > swept_at_ &&
           rivals * (size + kGatherAxes) > points.size() * (size - swept_at_) &&
           basis_.gain(size - 1) > kLargeGain * points.diagonal().maxCoeff();
  }

  Index sweep(Index first) {
    const Points& points = basis_.points();
    const Vector& diagonal = points.diagonal();
    if (swept_.size() == 0) swept_ = diagonal;
    Verification checked(basis_, first, points.size(), storage_);
    const Index width = points.dimension() + 4 * (basis_.size() - swept_at_);
    for_row_blocks(points.size(), width, context_, [&](Index at, Index count, int /*worker*/) {
      Projection projection{points.times(at, count, basis_.axes(swept_at_)),
                            swept_.segment(at, count)};
      projection.residuals -= sum_of_squares(projection.coordinates);
      checked.record(at, std::move(projection), [&](Index i, double residual, Index slot) {
        return beats(at + i, residual - kDrift * diagonal[at + i], slot);
      });
    });
    swept_ = checked.residuals();
    swept_at_ = checked.accepted();
    bounds_ = bounds_.cwiseMin(swept_.cwiseMax(0) + kDrift * diagonal);
    return swept_at_;
  }

  bool beats(Index row, double residual, Index slot) const {
    return std::min(residual, bounds_[row]) > basis_.gain(slot) * kTie &&
           slot < closed_at_[feasible_.cell_of(row)];
  }

  Basis& basis_;
  const FeasibleSet& feasible_;
  Context& context_;
  Tally tally_;
  Vector bounds_;
  Index target_;
  Indices closed_at_;  // for each cell, the size of the basis when it had no more room
  Vector swept_;       // with features: each row's residual against the first `swept_at_` slots
  Index swept_at_ = 0;
  std::optional<LazyResiduals> lazy_;  // without features
  Vector storage_;
};

}  // namespace

void extend_greedily(Basis& basis, const FeasibleSet& feasible, Vector bounds, bool timed,
                     Context& context) {
  if (!basis.points().has_features() && basis.size() + feasible.picks() > kManyPicks) {
    extend_in_blocks(basis, feasible, std::move(bounds), timed, context);
  } else {
    Greedy(basis, feasible, std::move(bounds), context).run(timed);
  }
}

void extend_greedily_among(Basis& basis, const Indices& rows, Context& context) {
  const Index target = std::min(basis.size() + size_of(rows), basis.points().dimension());
  const Quotas feasible(target);
  const Tally tally(feasible);
  Speculation pool(basis, rows, target);
  while (basis.size() < target && pool.pick(feasible, tally)) context.check();
}

Indices working_set(const FeasibleSet& feasible, const VectorView& scores, Index count) {
  const bool all = count >= scores.size();
  const Index each = feasible.constrained() && !all ? count / 2 / feasible.cells() : 0;
  Indices rows =
      all ? all_indices(scores.size()) : top_indices(scores, each > 0 ? count / 2 : count);
  if (!all) {
    const Indices counts(feasible.cells(), each);
    rows = sorted_union(std::move(rows),
                        each > 0 ? feasible.top_of_each_cell(scores, counts) : Indices());
  }
  const auto barred = [&](Index row) { return scores[row] == -kInfinity; };
  rows.erase(std::remove_if(rows.begin(), rows.end(), barred), rows.end());
  return rows;
}

}  // namespace detpick
