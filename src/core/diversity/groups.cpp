#include <algorithm>
#include <cmath>

#include "core/diversity/search.h"
#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"
#include "core/solvers/subset_search.h"

namespace detpick {
namespace {

// The loss for a group with a row that adds no direction: more than any log determinant.
constexpr double kDependent = 1e6;
// The search's length at effort 1, in multiplications. It is at least one exchange for each pick,
// and at most this many for each.
constexpr double kGroupWork = 3e9;
constexpr double kMostSweeps = 60;
// Rows that are weighed between looks at the clock.
constexpr Index kMostRows = 4096;

// Minus the log determinant of the rows of some groups.
class GroupVolume final : public SubsetLoss {
 public:
  GroupVolume(const Points& points, const std::vector<Indices>& groups, Index capacity,
              Context& context)
      : basis_(points, std::min(capacity, points.dimension())),
        groups_(groups),
        context_(context),
        alone_(gains_of(all_indices(size_of(groups)))),
        by_worth_(top_indices(alone_, alone_.size())) {}

  Index candidates() const override { return size_of(groups_); }
  bool is_exhaustive() const override { return true; }
  void assign(const Indices& picks) override { picks_ = picks; }
  void add(Index group) override { picks_.push_back(group); }
  void remove(Index group) override {
    picks_.erase(std::find(picks_.begin(), picks_.end(), group));
  }

  double value(const Indices& /*picks*/) override {
    const double penalty = factorize();
    return penalty - basis_.log_det();
  }

  // No group adds more than it is worth alone, so those that are worth most are weighed first, and
  // often no others. After the time limit only they are.
  Index best_addition(const std::vector<char>& open, Index incumbent) override {
    constexpr Index kFirstRows = 64;
    factorize();
    Index best = -1;
    double most = -kInfinity;
    Indices groups(incumbent >= 0 ? 1 : 0, incumbent);
    auto next = by_worth_.begin();
    for (Index room = kFirstRows;; room = std::min(2 * room, kMostRows), groups.clear()) {
      for (Index rows = 0; rows < room && next != by_worth_.end() && alone_[*next] > most; ++next) {
        if (open[*next] == 0) continue;
        groups.push_back(*next);
        rows += size_of(groups_[*next]);
      }
      if (groups.empty()) return best;
      const Vector gains = gains_of(groups);
      for (Index i = 0; i < gains.size(); ++i) {
        if (!(gains[i] > most)) continue;
        best = groups[i];
        most = gains[i] + kTie * kTie;
      }
      if (context_.out_of_time()) return best;
    }
  }

  Indices rows_of(const Indices& groups) const {
    Indices rows;
    for (const Index g : groups) rows.insert(rows.end(), groups_[g].begin(), groups_[g].end());
    return rows;
  }

 private:
  // Brings the basis up to date, and gives the loss for the rows that it had to leave out.
  double factorize() {
    const Indices rows = rows_of(picks_);
    if (basis_.assign(rows, context_)) return 0;
    for (Index i = basis_.size() + 1; i < size_of(rows); ++i) basis_.push(rows[i]);
    return kDependent * static_cast<double>(size_of(rows) - basis_.size());
  }

  // What each group would add to the log determinant. Small groups are projected together.
  Vector gains_of(const Indices& groups) const {
    constexpr Index kBatchRows = 384;
    Indices starts = {0};
    for (Index i = 0, rows = 0; i < size_of(groups); ++i) {
      rows += size_of(groups_[groups[i]]);
      if (rows < kBatchRows && i + 1 < size_of(groups)) continue;
      starts.push_back(i + 1);
      rows = 0;
    }
    Vector gains(size_of(groups));
    context_.parallel_for(size_of(starts) - 1, [&](Index task, int /*worker*/) {
      measure({groups.begin() + starts[task], groups.begin() + starts[task + 1]},
              gains.segment(starts[task], starts[task + 1] - starts[task]));
    });
    return gains;
  }

  void measure(const Indices& groups, VectorSpan gains) const {
    constexpr double kRoundOff = 1e-13;  // of a row's squared length
    const Points& points = basis_.points();
    const Matrix coordinates = basis_.project(points.batch(rows_of(groups))).coordinates;
    for (Index i = 0, first = 0; i < gains.size(); first += size_of(groups_[groups[i++]])) {
      const Batch own = points.batch(groups_[groups[i]]);
      Matrix left = points.kernel().block(own.gathered, own.gathered) -
                    gram(coordinates.middleRows(first, own.size()).transpose());
      const bool independent =
          cholesky(left) &&
          (left.diagonal().array().square() > kRoundOff * own.diagonal.array()).all();
      gains[i] = independent ? 2 * left.diagonal().array().log().sum() : -kDependent;
    }
  }

  Basis basis_;
  const std::vector<Indices>& groups_;
  Context& context_;
  Vector alone_;  // each group's own log determinant
  Indices by_worth_;
  Indices picks_;
};

}  // namespace

DiverseGroups pick_diverse_groups(const Points& points, const std::vector<Indices>& groups,
                                  const FeasibleSet& feasible, const DiverseOptions& options,
                                  Context& context) {
  const Index k = size_of(options.keep) + feasible.picks();
  Vector sizes(size_of(groups));
  for (Index g = 0; g < sizes.size(); ++g) sizes[g] = static_cast<double>(groups[g].size());
  const double rows = gather(sizes, top_indices(sizes, k)).sum();
  GroupVolume volume(points, groups, std::lround(rows), context);
  SubsetSearch search(volume, feasible, options.keep, {}, context);
  search.start_greedily();
  DiverseStop stop = DiverseStop::kGreedy;
  if (options.exchange) {
    const double pass = static_cast<double>(points.size()) * rows * (points.entry_cost() + rows);
    const auto picks = static_cast<double>(feasible.picks());
    const bool optimum =
        search.run(context.effort() * std::clamp(kGroupWork / pass, picks, kMostSweeps * picks));
    stop = optimum ? DiverseStop::kLocalOptimum : DiverseStop::kEffort;
  }
  return {search.picks(), context.timed_out() ? DiverseStop::kTimeLimit : stop};
}

}  // namespace detpick
