#include "core/solvers/oscillation.h"

#include <algorithm>
#include <cmath>

#include "core/constraints/linear_limits.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

// Short walks in small, fresh windows did best. Check a change with bench/design-limits.R.
constexpr Index kWalkPatience = 40;   // moves without a better feasible design
constexpr Index kWalkWindowLife = 5;  // moves
constexpr Index kWalkPoints = 30;     // in the window, besides four per parameter
constexpr Index kWalkBar = 8;         // moves for which a point that left may stay out
constexpr double kWalkNoise = 0.1;    // on gradients, so that a design's window varies
constexpr double kFirstFine = 0.3;    // for one pick beyond a quota, of the mean run's gradient
constexpr double kFineStep = 1.7;     // the factor by which a move changes a fine

class Oscillation {
 public:
  Oscillation(const Shortlist& shortlist, const Objective& objective, Runs runs, Random& random)
      : shortlist_(shortlist),
        feasible_(dynamic_cast<const LinearLimits&>(shortlist.feasible())),
        terms_(feasible_.terms()),
        objective_(objective),
        random_(random),
        runs_(std::move(runs)),
        design_(shortlist.matrix(runs_)),
        used_(shortlist.size(), 0),
        barred_until_(used_),
        picked_(terms_.groups.size(), 0) {
    // Over a design the gradients add up to one, which sets the scale of a pick and of the money.
    fines_.setConstant(size_of(picked_), kFirstFine / static_cast<double>(runs_.size()));
    money_fine_ = feasible_.has_budget() && terms_.budget > 0 ? 1 / terms_.budget : 1;
    for (const Index point : runs_) count(point, 1);
  }

  double run(const Vector& prices, double most_work, Runs& best, Context& context) {
    double best_loss = kInfinity;
    for (Index last_gain = 0; step_ - last_gain < kWalkPatience && work_ < most_work; ++step_) {
      const Sensitivity at = objective_.sensitivity(design_, kSearchRidge, 1);
      if (!std::isfinite(at.loss) || context.out_of_time()) break;
      if (adjust_fines() && at.loss < best_loss - 1e-10) {
        std::tie(best_loss, best, last_gain) = std::tie(at.loss, runs_, step_);
      }
      if (step_ % kWalkWindowLife == 0) choose_window(at, prices);
      exchange(at);
    }
    return work_;
  }

 private:
  double cost_of(Index point) const { return terms_.cost[feasible_.cell_of(point)]; }
  const std::vector<int>& groups_of(Index point) const {
    return terms_.groups_of[terms_.combination[feasible_.cell_of(point)]];
  }
  void count(Index point, int by) {
    used_[point] += by;
    spent_ += by * cost_of(point);
    for (const int g : groups_of(point)) picked_[g] += by;
  }
  double breach(Index g, double picked) const {
    return std::max({terms_.groups[g].lower - picked, picked - terms_.groups[g].upper, 0.0});
  }
  // How much the fine rises if the group's count changes.
  double fine_for(int g, int by) const {
    return fines_[g] * (breach(g, picked_[g] + by) - breach(g, picked_[g]));
  }

  // Returns whether all limits hold.
  bool adjust_fines() {
    spent_ = 0;  // added afresh, so that round-off cannot build up
    for (const Index point : runs_) spent_ += cost_of(point);
    const bool affordable = spent_ <= feasible_.most_cost();
    money_fine_ *= affordable ? 1 / kFineStep : kFineStep;
    bool met = true;
    for (Index g = 0; g < fines_.size(); ++g) {
      if (breach(g, picked_[g]) == 0) continue;
      fines_[g] *= kFineStep;
      met = false;
    }
    if (met) fines_ /= kFineStep;
    return met && affordable;
  }

  // The points of highest gradient for their price, and the runs of lowest.
  void choose_window(const Sensitivity& at, const Vector& prices) {
    Vector worth = objective_.gradient(shortlist_.points(), at).cwiseQuotient(prices);
    for (Index j = 0; j < worth.size(); ++j) worth[j] *= 1 + kWalkNoise * random_.uniform();
    const Indices held = sorted_union(runs_, {});
    const Index d = objective_.parameters;
    const Indices weak =
        entries_at(held, top_indices(-gather(worth, held), std::min(size_of(held), 2 * d + 20)));
    for (const Index point : held) {
      if (used_[point] >= feasible_.limits.at_most(point)) worth[point] = -kInfinity;
    }
    pool_ = sorted_union(top_indices(worth, std::min(worth.size(), kWalkPoints + 4 * d)), weak);
    points_ = gather_rows(shortlist_.points(), pool_);
    costs_.resize(size_of(pool_));
    members_.assign(terms_.groups.size(), {});
    for (Index j = 0; j < size_of(pool_); ++j) {
      costs_[j] = cost_of(pool_[j]);
      for (const int g : groups_of(pool_[j])) members_[g].push_back(j);
    }
    work_ += objective_.work(worth.size()) + 10 * static_cast<double>(worth.size());
  }

  // The fall in the loss for an exchange's gain: exact for a determinant, and never above the gain.
  double fall(double gain) const {
    const auto d = static_cast<double>(objective_.parameters);
    return std::log(std::max(1 + d * gain, 1e-9)) / d + std::min(gain + 1 / d, 0.0);
  }

  // Makes the exchange that lowers the loss plus the fines most.
  void exchange(const Sensitivity& at) {
    const Index size = size_of(pool_);
    const Indices leaving =
        positions_where(size, [&](Index j) { return used_[pool_[j]] > 0 && pool_[j] != entered_; });
    work_ +=
        3000 + objective_.work(design_.rows()) +
        objective_.exchange_cost * size *
            (10 * objective_.parameters + size_of(leaving) * (3 + 0.1 * objective_.parameters));
    entered_ = kNone;
    if (leaving.empty()) return;
    const Matrix gains = objective_.exchange_gains(points_, gather_rows(points_, leaving), at);
    Eigen::ArrayXd entry(size), fine(size);
    for (Index j = 0; j < size; ++j) {
      const Index point = pool_[j];
      const bool open =
          barred_until_[point] <= step_ && used_[point] < feasible_.limits.at_most(point);
      entry[j] = open ? 0 : kInfinity;
      for (const int g : groups_of(point)) entry[j] += fine_for(g, 1);
    }
    double highest = -kInfinity;
    Index in = kNone, out = kNone;
    for (Index i = 0; i < size_of(leaving); ++i) {
      const Index point = pool_[leaving[i]];
      const double room = feasible_.most_cost() - spent_ + cost_of(point);
      double exit = 0;
      for (const int g : groups_of(point)) exit += fine_for(g, -1);
      fine = entry + exit + money_fine_ * (costs_ - room).max(0);
      fine[leaving[i]] = kInfinity;
      for (const int g : groups_of(point)) {
        const double unchanged = fine_for(g, 1) + fine_for(g, -1);
        for (const Index j : members_[g]) fine[j] -= unchanged;
      }
      for (Index j = 0; j < size; ++j) {
        if (!(gains(j, i) - fine[j] > highest)) continue;
        const double score = fall(gains(j, i)) - fine[j];
        if (score > highest) std::tie(highest, in, out) = std::tuple(score, j, point);
      }
    }
    if (in == kNone) return;
    const Index run = std::find(runs_.begin(), runs_.end(), out) - runs_.begin();
    count(out, -1);
    count(runs_[run] = pool_[in], 1);
    design_.row(run) = points_.row(in);
    barred_until_[out] = step_ + 2 + random_.below(std::min(kWalkBar, 1 + size / 4));
    entered_ = pool_[in];
  }

  const Shortlist& shortlist_;
  const LinearLimits& feasible_;
  const LinearLimits::Terms& terms_;
  const Objective& objective_;
  Random& random_;
  Runs runs_;
  Matrix design_;
  Indices used_, barred_until_;  // per point
  Index entered_ = kNone;        // it may not leave at the next move
  std::vector<double> picked_;   // per group, as are the fines
  Vector fines_;
  double spent_ = 0, money_fine_ = 0;
  Indices pool_;  // the window's points, then their rows and costs
  Matrix points_;
  Eigen::ArrayXd costs_;
  std::vector<Indices> members_;  // per group, in the window
  Index step_ = 0;
  double work_ = 0;
};

}  // namespace

double oscillate(const Shortlist& shortlist, const Objective& objective, const Vector& prices,
                 double most_work, Runs& runs, Random& random, Context& context) {
  return Oscillation(shortlist, objective, runs, random).run(prices, most_work, runs, context);
}

}  // namespace detpick
