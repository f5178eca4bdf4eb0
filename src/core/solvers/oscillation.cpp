#include "core/solvers/oscillation.h"

#include <algorithm>
#include <cmath>

#include "core/linalg/tall.h"

namespace detpick {
namespace {

// Short walks in small, fresh windows did best. Check a change with bench/design-limits.R.
constexpr Index kWalkPatience = 40;   // moves without a better feasible design
constexpr Index kWalkWindowLife = 5;  // moves
constexpr Index kWalkPoints = 30;     // in the window, besides four per parameter
constexpr Index kWalkBar = 8;         // moves for which a point that left may stay out
constexpr double kWalkNoise = 0.1;    // on gradients, so that a design's window varies
constexpr double kFirstFine = 0.3;    // for one pick beyond a limit, of the mean run's gradient
constexpr double kFineStep = 1.7;     // the factor by which a move changes a fine

class Oscillation {
 public:
  Oscillation(const Shortlist& shortlist, const Objective& objective, Runs runs, Random& random)
      : shortlist_(shortlist),
        feasible_(shortlist.feasible()),
        sums_(feasible_.sums(shortlist.size())),
        objective_(objective),
        random_(random),
        runs_(std::move(runs)),
        design_(shortlist.matrix(runs_)),
        used_(shortlist.size(), 0),
        barred_until_(used_),
        totals_(Vector::Zero(sums_.sums())),
        // Over a design the gradients add up to one, which sets the scale of a pick.
        fines_(Vector::Constant(sums_.sums(), kFirstFine / static_cast<double>(runs_.size()))) {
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
  // One of the window's points in one sum, and the fine for adding it there.
  struct Member {
    Index position;
    double coefficient, fine;
  };

  // Calls visit(sum, coefficient) for a point's sums, but not for the total.
  template <class Visit>
  void for_terms(Index point, const Visit& visit) const {
    for (Index t = sums_.starts[point]; t < sums_.starts[point + 1]; ++t) {
      if (sums_.terms[t].sum > 0) visit(sums_.terms[t].sum, sums_.terms[t].coefficient);
    }
  }
  void count(Index point, int by) {
    used_[point] += by;
    sums_.add_to_sums(point, by, totals_);
  }
  // The fine on a sum, if it changed by this much.
  double fine_on(Index s, double by) const {
    const double total = totals_[s] + by;
    return fines_[s] * std::max(std::max(sums_.lower[s] - total, total - sums_.upper[s]), 0.0);
  }

  // Returns whether all limits hold.
  bool adjust_fines() {
    const bool met = feasible_.allows(runs_);
    for (Index s = 0; s < fines_.size(); ++s) {
      fines_[s] *= met ? 1 / kFineStep : fine_on(s, 0) > 0 ? kFineStep : 1;
    }
    return met;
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
    members_.assign(sums_.sums(), {});
    for (Index j = 0; j < size_of(pool_); ++j) {
      for_terms(pool_[j], [&](int s, double coefficient) {
        members_[s].push_back({j, coefficient, 0});
      });
    }
    work_ += objective_.work(worth.size()) + 10 * static_cast<double>(worth.size());
  }

  // The fall in the loss for an exchange's gain: exact for a determinant, and never above the gain.
  double fall(double gain) const {
    const auto d = static_cast<double>(objective_.parameters);
    return std::log(std::max(1 + d * gain, 1e-9)) / d + std::min(gain + 1 / d, 0.0);
  }

  // How much the fines rise if each of the window's points is added. Infinite if it may not be.
  Eigen::ArrayXd entry_fines() {
    Eigen::ArrayXd fines(pool_.size());
    for (Index j = 0; j < fines.size(); ++j) {
      const Index point = pool_[j];
      const bool open =
          barred_until_[point] <= step_ && used_[point] < feasible_.limits.at_most(point);
      fines[j] = open ? 0 : kInfinity;
    }
    for (Index s = 0; s < sums_.sums(); ++s) {
      for (Member& member : members_[s]) {
        fines[member.position] += member.fine = fine_on(s, member.coefficient) - fine_on(s, 0);
      }
    }
    return fines;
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
    const Eigen::ArrayXd entry = entry_fines();
    double highest = -kInfinity;
    Index in = kNone, out = kNone;
    for (Index i = 0; i < size_of(leaving); ++i) {
      const Index point = pool_[leaving[i]];
      Eigen::ArrayXd fine = entry;
      fine[leaving[i]] = kInfinity;
      for_terms(point, [&](int s, double own) {
        const double exit = fine_on(s, -own);
        fine += exit - fine_on(s, 0);
        // Within one sum, the entry and the exit partly cancel.
        for (const Member& member : members_[s]) {
          fine[member.position] += fine_on(s, member.coefficient - own) - exit - member.fine;
        }
      });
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
  const FeasibleSet& feasible_;
  const Sums sums_;
  const Objective& objective_;
  Random& random_;
  Runs runs_;
  Matrix design_;
  Indices used_, barred_until_;  // per point
  Index entered_ = kNone;        // it may not leave at the next move
  Vector totals_, fines_;        // per sum
  Indices pool_;                 // the window's points, then their rows
  Matrix points_;
  std::vector<std::vector<Member>> members_;  // per sum
  Index step_ = 0;
  double work_ = 0;
};

}  // namespace

double oscillate(const Shortlist& shortlist, const Objective& objective, const Vector& prices,
                 double most_work, Runs& runs, Random& random, Context& context) {
  return Oscillation(shortlist, objective, runs, random).run(prices, most_work, runs, context);
}

}  // namespace detpick
