#include <algorithm>
#include <cmath>
#include <utility>

#include "core/diversity/greedy.h"
#include "core/diversity/lazy_residuals.h"
#include "core/linalg/products.h"

// With thousands of picks, any step that reads the whole factor once per pick is bound by memory.
// Here each round brings the leading rows up to date, factors their own part of what is left of the
// kernel while its pivots beat every other row's bound, and adds those picks to the basis together.

namespace detpick {
namespace {

// Rows in a round, besides the one that bounds the rest. Together they fill two batches.
constexpr Index kLeaders = 383;

class BlockedGreedy {
 public:
  BlockedGreedy(Basis& basis, const FeasibleSet& feasible, Vector bounds, Context& context)
      : basis_(basis),
        feasible_(feasible),
        context_(context),
        bounds_(std::move(bounds)),
        fixed_(basis.size()),
        target_(fixed_ + feasible.picks()),
        lazy_(basis) {}

  void run(bool timed) {
    for (Index screened = 0; basis_.size() < target_;) {
      screen(std::exchange(screened, basis_.size()));
      context_.report(
          "Picking",
          std::pow(static_cast<double>(basis_.size()) / static_cast<double>(target_), 2));
      const Tally tally(feasible_, {basis_.rows().begin() + fixed_, basis_.rows().end()});
      bar_closed_cells(tally, bounds_, all_indices(bounds_.size()));
      const bool hurried = timed && context_.out_of_time();
      if (!hurried) update_leaders();
      Indices leaders = top_indices(bounds_, kLeaders + 1);
      while (!leaders.empty() && !(bounds_[leaders.back()] > 0)) leaders.pop_back();
      if (leaders.empty()) return;
      pick_among(leaders, hurried || size_of(leaders) <= kLeaders ? 0 : bounds_[leaders.back()],
                 tally);
    }
  }

 private:
  // `scores` has one entry for each of `rows`.
  void bar_closed_cells(const Tally& tally, Vector& scores, const Indices& rows) const {
    std::vector<signed char> open(feasible_.cells(), -1);
    for (Index i = 0; feasible_.constrained() && i < scores.size(); ++i) {
      const int cell = feasible_.cell_of(rows[i]);
      if (open[cell] < 0) open[cell] = tally.can_add(cell) ? 1 : 0;
      if (open[cell] == 0) scores[i] = -kInfinity;
    }
  }

  // A row's residual is at most its residual against any one pick. With a narrow kernel that rules
  // out most rows, for one entry per pick.
  void screen(Index first_slot) {
    constexpr double kMargin = 1 + 64 * kEpsilon;
    if (first_slot == basis_.size()) return;
    const KernelMatrix& kernel = basis_.points().kernel();
    const Vector& diagonal = basis_.points().diagonal();
    const auto picks = kernel.columns({basis_.rows().begin() + first_slot, basis_.rows().end()});
    const Index count = size_of(picks.indices);
    for_row_blocks(
        kernel.size(), kernel.width() + 4 * count, context_,
        [&](Index first, Index rows, int /*worker*/) {
          Matrix entries(rows, count);
          kernel.block(first, picks, entries);
          auto bounds = bounds_.segment(first, rows);
          for (Index j = 0; j < count; ++j) {
            bounds = bounds.cwiseMin(kMargin * diagonal.segment(first, rows) -
                                     entries.col(j).cwiseAbs2() * (1 / diagonal[picks.indices[j]]));
          }
        });
  }

  // Looks at ever more of the highest bounds, until the leaders' are exact.
  void update_leaders() {
    const auto is_stale = [&](Index row) { return bounds_[row] > 0 && !lazy_.is_current(row); };
    for (Index count = 2 * kLeaders;; count += count / 2) {
      const Indices top = top_indices(bounds_, count);
      if (std::none_of(top.begin(), top.begin() + std::min(kLeaders, size_of(top)), is_stale))
        return;
      Indices rows;
      std::copy_if(top.begin(), top.end(), std::back_inserter(rows), is_stale);
      rows = lazy_.sorted_by_last_look(rows);
      basis_.points().for_batches(rows, basis_.size(), context_,
                                  [&](Index /*first*/, const Batch& batch) {
                                    const Vector residuals = lazy_.catch_up(batch).residuals;
                                    for (Index i = 0; i < batch.size(); ++i) {
                                      lazy_.record(batch.rows()[i], residuals[i], basis_.size());
                                      bounds_[batch.rows()[i]] = residuals[i];
                                    }
                                  });
    }
  }

  // A pivoted Cholesky factorization, of the leaders' kernel less what the basis explains.
  void pick_among(const Indices& leaders, double outside, Tally tally) {
    const Points& points = basis_.points();
    const Index count = size_of(leaders);
    Matrix coordinates(count, basis_.size());
    points.for_batches(leaders, basis_.size(), context_, [&](Index first, const Batch& batch) {
      coordinates.middleRows(first, batch.size()) = basis_.coordinates(batch, 0);
    });
    const Batch batch = points.batch(leaders);
    Matrix left =
        points.kernel().block(batch.gathered, batch.gathered) - gram(coordinates.transpose());
    Vector residuals = left.diagonal();
    drop_noise(batch, residuals);
    for (Index i = 0; i < count; ++i) bounds_[leaders[i]] = residuals[i];
    Matrix factor(count, count);
    Indices picks;
    for (Index best = 0; basis_.size() + size_of(picks) < target_;) {
      const double gain = residuals.maxCoeff(&best);
      if (!(gain > 0) || (gain < outside && !picks.empty())) break;
      const Index step = size_of(picks);
      times_vector(factor.leftCols(step), factor.row(best).head(step).transpose(),
                   factor.col(step));
      factor.col(step) = (left.col(best) - factor.col(step)) / std::sqrt(gain);
      residuals -= factor.col(step).cwiseAbs2();
      drop_noise(batch, residuals);
      residuals[best] = 0;
      picks.push_back(best);
      tally.add(feasible_.cell_of(leaders[best]));
      bar_closed_cells(tally, residuals, leaders);
    }
    const Index added =
        basis_.push_together(entries_at(leaders, picks), gather_rows(coordinates, picks),
                             gather_rows(factor.leftCols(size_of(picks)), picks));
    // The first pick that was not added is round-off.
    for (Index i = 0; i <= added && i < size_of(picks); ++i)
      bounds_[leaders[picks[i]]] = -kInfinity;
  }

  Basis& basis_;
  const FeasibleSet& feasible_;
  Context& context_;
  Vector bounds_;
  Index fixed_;
  Index target_;
  LazyResiduals lazy_;
};

}  // namespace

void extend_in_blocks(Basis& basis, const FeasibleSet& feasible, Vector bounds, bool timed,
                      Context& context) {
  BlockedGreedy(basis, feasible, std::move(bounds), context).run(timed);
}

}  // namespace detpick
