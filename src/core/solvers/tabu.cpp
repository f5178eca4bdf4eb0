#include "core/solvers/tabu.h"

#include <algorithm>
#include <cmath>

#include "core/linalg/tall.h"
#include "core/solvers/tuning.h"

namespace detpick {
namespace {

class TabuSearch {
 public:
  TabuSearch(const Shortlist& shortlist, const Objective& objective, const TabuPlan& plan,
             Runs runs, Random& random)
      : shortlist_(shortlist),
        feasible_(shortlist.feasible()),
        objective_(objective),
        plan_(plan),
        random_(random),
        runs_(std::move(runs)),
        usage_(shortlist),
        barred_until_(shortlist.size() * shortlist.block_count(), 0) {
    for (Index run = 0; run < size_of(runs_); ++run)
      usage_.add(shortlist.block_of(run), runs_[run]);
  }

  double run(Moves& moves, Runs& best, Context& context) {
    double best_loss = kInfinity;
    double next_check = 0;
    Index last_gain = 0;
    Index window_born = 0;
    // Round-off can promise gains that never come, so a stale table may not reopen for ever.
    for (Index reopened = 0; reopened < 1000 + 10 * size_of(runs_);) {
      const bool new_window =
          step_ == 0 || (step_ - window_born) / objective_.window_scale >= plan_.window_life;
      if (new_window || moves.stale) {
        const Matrix design = shortlist_.matrix(runs_);
        work_ += objective_.work(design.rows());
        if ((new_window && !choose_window(design)) || !moves.open(window_, design)) break;
        if (new_window) window_born = step_;
        ++reopened;
        // A loss that was only predicted is replaced by the computed one.
        if (step_ == last_gain) best_loss = moves.loss;
      }
      if (best_loss <= plan_.goal || work_ + moves.work > plan_.work) break;
      if (step_ % 16 == 0 || moves.work > next_check) {
        if (context.out_of_time()) break;
        next_check = moves.work + 1e6;
      }
      const double needed = best_loss - moves.least_gain;
      lift_expired_bars();
      const Move move = moves.best(step_ - last_gain >= plan_.patience ? needed : kInfinity);
      if (move.run == kNone && moves.stale) continue;
      if (move.run == kNone) break;
      moves.apply(move);
      ++step_;
      Window::Run& run = window_.runs[move.run];
      if (move.partner != kNone) replace(window_.runs[move.partner], run.placement - run.offset);
      replace(run, move.placement - run.offset);
      if (move.loss < needed)
        std::tie(best_loss, best, last_gain) = std::tie(move.loss, runs_, step_);
    }
    return work_ + moves.work;
  }

 private:
  bool used_up(Index point) const {
    return !shortlist_.blocks().limits_per_block && usage_.left(0, point) <= 0;
  }

  // The runs of lowest gradient, and the points whose gradient is furthest above the lowest that
  // they could replace. Only such exchanges can lower a convex loss. False if the design is
  // singular.
  bool choose_window(const Matrix& design) {
    Indices open = all_indices(size_of(runs_));
    pool_ = plan_.pool;
    if (pool_.empty() && plan_.window_points >= shortlist_.size() / objective_.window_scale)
      pool_ = all_indices(shortlist_.size());
    if (plan_.interchanging) {
      pool_.clear();
      random_.shuffle(open);
      open.resize(std::min(size_of(open), plan_.window_runs));
    } else if (pool_.empty() || plan_.window_runs < size_of(runs_)) {
      const Sensitivity at = objective_.sensitivity(design, kSearchRidge, kSharpness);
      if (!std::isfinite(at.loss)) return false;
      const Vector own = objective_.gradient(design, at);
      const Vector prices = usage_.tally.prices(runs_, own);
      if (pool_.empty()) pool_ = steepest_points(at, prices);
      Vector weakness(own.size());
      for (Index run = 0; run < own.size(); ++run) {
        weakness[run] =
            std::min(own[run], prices[feasible_.cell_of(runs_[run])]) / (own[run] + 1e-300);
      }
      if (plan_.window_runs < own.size()) open = top_indices(weakness, plan_.window_runs);
    }
    pool_.erase(std::remove_if(pool_.begin(), pool_.end(), [&](Index p) { return used_up(p); }),
                pool_.end());
    pool_ = sorted_union(std::move(pool_), entries_at(runs_, open));
    furnish_window(open);
    return true;
  }

  // Each point counts in its best block, among those that have its setting.
  Indices steepest_points(const Sensitivity& at, const Vector& prices) {
    const Vector gradients = objective_.gradient(shortlist_.points(), at);
    Vector steepness = Vector::Zero(shortlist_.size());
    for (Index run = 0; run < size_of(runs_); ++run) {
      const Index block = shortlist_.block_of(run);
      if (run > 0 && block == shortlist_.block_of(run - 1)) continue;
      const int setting = shortlist_.setting(runs_[run]);
      for (Index j = 0; j < steepness.size(); ++j) {
        if (shortlist_.setting(j) != setting) continue;
        steepness[j] = std::max(steepness[j], gradients[block * stride_for(steepness.size()) + j]);
      }
    }
    for (Index j = 0; j < steepness.size(); ++j) {
      steepness[j] /= prices[feasible_.cell_of(j)] + 1e-300;
      if (used_up(j)) steepness[j] = -kInfinity;
    }
    work_ += objective_.work(steepness.size()) + 25.0 * steepness.size();
    return top_indices(steepness, plan_.window_points * objective_.window_scale);
  }

  void furnish_window(const Indices& open) {
    window_.points = gather_rows(shortlist_.points(), pool_);
    window_.stride = stride_for(size_of(pool_));
    window_.tally = &usage_.tally;
    window_.cell.resize(feasible_.constrained() ? pool_.size() : 0);
    for (Index j = 0; j < size_of(window_.cell); ++j) window_.cell[j] = feasible_.cell_of(pool_[j]);
    window_.runs.clear();
    for (const Index run : open) {
      const int setting = shortlist_.setting(runs_[run]);
      const auto position = [&](int cell) {
        const auto before = [&](Index p) {
          return std::pair(shortlist_.setting(p), feasible_.cell_of(p)) < std::pair(setting, cell);
        };
        return std::partition_point(pool_.begin(), pool_.end(), before) - pool_.begin();
      };
      const Cells reach = feasible_.reach(feasible_.cell_of(runs_[run]));
      const Index offset = shortlist_.block_of(run) * window_.stride;
      const Index at = std::lower_bound(pool_.begin(), pool_.end(), runs_[run]) - pool_.begin();
      window_.runs.push_back(
          {run, offset + at, offset, position(reach.begin), position(reach.end), setting});
    }
    window_.penalty.setConstant(window_.stride * shortlist_.block_count(), -kInfinity);
    barred_.clear();
    for (Index j = 0; j < size_of(pool_); ++j) {
      if (set_penalties(j)) barred_.push_back(j);
    }
    work_ += 5.0 * window_.penalty.size() + 50.0 * size_of(pool_) + window_.points.size();
  }

  // For one of the window's points, in every block. Returns whether it is barred from any.
  bool set_penalties(Index j) {
    // An interchange leaves each point's total use as it is.
    const bool unlimited = plan_.interchanging && !shortlist_.blocks().limits_per_block;
    bool any = false;
    for (Index block = 0; block < shortlist_.block_count(); ++block) {
      const bool barred = barred_until_[block * shortlist_.size() + pool_[j]] > step_;
      const bool open = !barred && (unlimited || usage_.left(block, pool_[j]) > 0);
      window_.penalty[block * window_.stride + j] = open ? 0 : -kInfinity;
      any = any || barred;
    }
    return any;
  }

  void lift_expired_bars() {
    const auto lifted = [&](Index j) { return !set_penalties(j); };
    barred_.erase(std::remove_if(barred_.begin(), barred_.end(), lifted), barred_.end());
  }

  void replace(Window::Run& run, Index j) {
    const Index block = shortlist_.block_of(run.index);
    usage_.remove(block, runs_[run.index]);
    usage_.add(block, pool_[j]);
    if (plan_.patience > 0) {
      // In a small window, long tenures would forbid every move.
      const Index runs = size_of(window_.runs);
      const Index spare = run.end - run.begin - runs / shortlist_.block_count() / 2;
      const Index longest = std::clamp<Index>(spare / 3, 1, tuning::kLongestBar);
      barred_until_[block * shortlist_.size() + runs_[run.index]] =
          step_ + longest - random_.below((longest + 1) / 2);
    }
    barred_.insert(barred_.end(), {run.placement - run.offset, j});
    runs_[run.index] = pool_[j];
    run.placement = run.offset + j;
  }

  const Shortlist& shortlist_;
  const FeasibleSet& feasible_;
  const Objective& objective_;
  const TabuPlan& plan_;
  Random& random_;
  Runs runs_;
  Usage usage_;
  Indices barred_until_;  // per block and point
  Indices pool_;          // the window's points
  Indices barred_;        // those among them whose penalties may change
  Window window_;
  Index step_ = 0;
  double work_ = 0;
};

}  // namespace

double tabu_search(const Shortlist& shortlist, const Objective& objective, const TabuPlan& plan,
                   Runs& runs, Random& random, Context& context) {
  const auto moves = plan.interchanging ? objective.interchanges() : objective.exchanges();
  if (!moves) return 0;
  return TabuSearch(shortlist, objective, plan, runs, random).run(*moves, runs, context);
}

}  // namespace detpick
