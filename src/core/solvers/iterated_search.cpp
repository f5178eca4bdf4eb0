#include "core/solvers/iterated_search.h"

#include <algorithm>
#include <cmath>

#include "core/constraints/intersection.h"
#include "core/linalg/tall.h"
#include "core/solvers/greedy.h"
#include "core/solvers/oscillation.h"
#include "core/solvers/priced_greedy.h"
#include "core/solvers/tabu.h"
#include "core/solvers/tuning.h"

namespace detpick {
namespace {

// The steps of one episode, and the work that they took.
class Episode {
 public:
  Episode(const Shortlist& shortlist, const Objective& objective, const Guide& guide,
          Random& random, Context& context)
      : shortlist_(shortlist),
        blocks_(shortlist.blocks()),
        objective_(objective),
        guide_(guide),
        random_(random),
        context_(context),
        picks_(shortlist.feasible().picks()),
        d_(objective.parameters - blocks_.count()),
        // On a fine grid most exchanges are tiny nudges. Among the leaders every one counts.
        among_leaders_(guide.has_few_leaders() && toss()) {}

  bool toss() { return random_.below(2) == 0; }

  // The whole part of each relaxed weight, less up to `spare` runs.
  Runs rounded(Index spare) {
    Runs runs;
    Tally tally(shortlist_.feasible());
    for (Index point = 0; blocks_.count() == 0 && point < shortlist_.size(); ++point) {
      if (point == guide_.idle) continue;
      const int cell = shortlist_.feasible().cell_of(point);
      for (auto n = static_cast<Index>(guide_.weights[point] + 1e-4); n > 0 && tally.can_add(cell);
           --n) {
        tally.add(cell);
        runs.push_back(point);
      }
    }
    random_.shuffle(runs);
    runs.resize(std::max<Index>(0, size_of(runs) - random_.below(spare + 1)));
    runs.resize(picks_, kNone);
    return runs;
  }

  // Random points that span the model within the constraints. Greedy picks keep falling into one
  // trap when the points' lengths differ widely, and single exchanges cannot leave it.
  Runs scattered() {
    const Matrix directions = objective_.directions(shortlist_.points());
    Runs runs = independent_selection(directions, shortlist_.feasible(),
                                      random_shares(directions.rows(), 1), context_);
    runs.resize(picks_, kNone);
    work += 2 * objective_.work(directions.rows());
    return runs;
  }

  // Empties some plots, or some of the runs.
  Runs torn(Runs runs) {
    // An empty plot is free to take another setting.
    if (blocks_.split()) {
      const Blocks::Stratum& stratum = blocks_.strata[random_.below(size_of(blocks_.strata))];
      const auto plot_of = [&](Index run) {
        return stratum.plot_of_block[shortlist_.block_of(run)];
      };
      for (Index times = 1 + random_.below(3); times > 0; --times) {
        const Index plot = plot_of(random_.below(picks_));
        for (Index run = 0; run < picks_; ++run) {
          if (plot_of(run) == plot) runs[run] = kNone;
        }
      }
      return runs;
    }
    // Idle runs are vacancies already.
    const auto idle = std::remove(runs.begin(), runs.end(), guide_.idle);
    const Index made = idle - runs.begin();
    std::fill(idle, runs.end(), kNone);
    const double share = 0.1 + 0.4 * random_.uniform();
    const Index count = 2 + static_cast<Index>(share * std::min(made, 4 * d_));
    for (Index i = 0; i < count && made > 0; ++i) runs[random_.below(made)] = kNone;
    return runs;
  }

  // `previous` holds points that are known to complete the design.
  bool refill(Runs& runs, const Runs& previous, double noise) {
    const Indices all = all_indices(shortlist_.size());
    Indices pool = previous;
    const Index extra = among_leaders_ ? 0 : 100 + 4 * d_;
    for (Index i = 0; i < extra; ++i) pool.push_back(random_.below(shortlist_.size()));
    const bool whole = blocks_.split() || extra >= shortlist_.size();
    const Runs before = runs;
    if (!whole && fill(sorted_union(pool, guide_.leaders), noise, runs)) return true;
    return fill(all, noise, runs = before);
  }

  void improve(Runs& runs, double budget, double to_beat) {
    TabuPlan plan;
    plan.goal = guide_.goal;
    plan.work = budget;
    plan.window_runs = std::max<Index>(3 * d_, blocks_.count() > 0 ? 200 : 64);
    plan.window_points = tuning::kWindowPoints + 4 * d_;
    const bool roaming = plan.window_points < shortlist_.size() || plan.window_runs < picks_;
    plan.window_life = roaming ? tuning::kRoamingWindowLife : tuning::kWindowLife;
    plan.patience = std::min(3 + picks_ * shortlist_.size() / 8,
                             blocks_.split()       ? tuning::kSplitPlotPatience
                             : blocks_.count() > 1 ? tuning::kBlockedPatience
                                                   : tuning::kPatience);
    if (among_leaders_) plan.pool = guide_.leaders;
    if (!objective_.has_exact_gains()) {
      if (const ObjectivePtr smooth = objective_.stand_in(shortlist_.matrix(runs), random_)) {
        TabuPlan rough = plan;
        rough.goal = -kInfinity;
        rough.patience = random_.below(plan.patience / 2 + 1);
        search(*smooth, rough, runs);
      }
      plan.patience = std::min(plan.patience, tuning::kCostlyMovePatience);
    }
    search(objective_, plan, runs);
    // Nudges seldom gain more than a fraction of the gap, so only a close contender gets them.
    if (!among_leaders_ || loss(runs) > to_beat + 0.3 * (to_beat - guide_.goal)) return;
    plan.pool.clear();
    plan.patience = 0;
    search(objective_, plan, runs);
  }

  double loss(const Runs& runs) {
    work += objective_.work(picks_);
    return objective_.loss(shortlist_.matrix(runs));
  }

  double work = 0;

 private:
  Vector random_shares(Index count, double noise) {
    return Vector::NullaryExpr(count, [&] { return 1 - noise * random_.uniform(); });
  }

  // Exchanges, and then interchanges between blocks.
  void search(const Objective& objective, TabuPlan plan, Runs& runs) {
    const bool oscillating = guide_.prices.size() > 0 && blocks_.count() == 0 &&
                             plan.patience > 0 && objective.has_exact_gains();
    if (oscillating) plan.patience = 0;
    work += tabu_search(shortlist_, objective, plan, runs, random_, context_);
    if (oscillating)
      work += oscillate(shortlist_, objective, guide_.prices, plan.work, runs, random_, context_);
    // Where an exchange can reach any point, only a quick interchange is worth its time.
    const bool scarce = !blocks_.limits_per_block && shortlist_.feasible().limits.uses == 1;
    const bool quick = !blocks_.split() && objective.has_exact_gains();
    if (blocks_.count() < 2 || !(scarce || quick)) return;
    plan.interchanging = true;
    plan.window_runs = tuning::kMostWindowRuns;
    plan.window_life = tuning::kWindowLife;
    plan.patience *= quick ? 3 : 0;
    work += tabu_search(shortlist_, objective, plan, runs, random_, context_);
  }

  bool fill(Indices pool, double noise, Runs& runs) {
    const auto empty = static_cast<double>(std::count(runs.begin(), runs.end(), kNone));
    const Index size = size_of(pool);
    work += objective_.exchange_cost * (2 * objective_.work(size + picks_) +
                                        empty * (200 + size * 3 + d_ * (d_ + 0.15 * size)));
    GreedyPlan plan{std::move(pool)};
    plan.bias = random_shares(stride_for(size), noise).replicate(shortlist_.block_count(), 1);
    // Gain alone spends a budget on a few dear runs.
    if (guide_.idle != kNone && (noise < tuning::kRepairNoise || toss())) {
      plan.bias.head(size).array() /= gather(guide_.prices, plan.pool).array();
    }
    if (noise == tuning::kWildNoise) {
      plan.bias = random_shares(plan.bias.size(), 1).array().pow(tuning::kWildPower);
      plan.order = all_indices(picks_);
      random_.shuffle(plan.order);
    }
    return fill_greedily(shortlist_, objective_, plan, runs, context_);
  }

  const Shortlist& shortlist_;
  const Blocks& blocks_;
  const Objective& objective_;
  const Guide& guide_;
  Random& random_;
  Context& context_;
  const Index picks_, d_;
  const bool among_leaders_;
};

}  // namespace

Guide::Guide(const Shortlist& shortlist, const Relaxation& relaxation, Random& random)
    : weights(Vector::Zero(shortlist.size())),
      goal(relaxation.bound + tuning::kOptimalGap),
      prices(point_prices(shortlist, relaxation)),
      idle(idle_point(shortlist)) {
  const Runs support = shortlist.to_points(relaxation.support);
  for (Index i = 0; i < size_of(support); ++i) weights[support[i]] += relaxation.weights[i];
  const Index d = relaxation.objective->parameters - shortlist.blocks().count();
  const double tie = 1 - 1e-4 - 3 * (relaxation.loss - relaxation.bound);
  const double negligible = 0.01 * weights.maxCoeff();
  Vector rank(shortlist.size());
  for (Index point = 0; point < rank.size(); ++point) {
    const double gradient = relaxation.relative_gradient[shortlist.candidate(point)];
    rank[point] =
        (weights[point] > negligible ? 3 : std::min(gradient, tie)) + 1e-9 * random.uniform();
  }
  const Index needed = (weights.array() > negligible).count();
  const Index count =
      std::clamp<Index>((rank.array() >= tie).count(), needed + 2 * d, needed + 100 + 8 * d);
  leaders = sorted_union(top_indices(rank, count), {});
}

void IteratedSearch::run(const Shortlist& shortlist, const Objective& objective, const Guide& guide,
                         double budget, Index confirmations, Context& context) {
  const Blocks& blocks = shortlist.blocks();
  const Index picks = shortlist.feasible().picks();
  Runs runs = shortlist.to_points(current.candidates);
  if (!runs.empty()) current.loss = objective.loss(shortlist.matrix(runs));
  best = current;
  const Index stall =
      std::min(tuning::kFailuresBeforeRestart * (blocks.split() ? blocks.count() : 1),
               picks * shortlist.size() / 100);
  // With runs to spare, an exchange need not give up a direction.
  const bool may_be_trapped = shortlist.feasible().constrained() && blocks.count() == 0 &&
                              !objective.may_be_singular && picks <= 2 * objective.parameters;
  // In a few small blocks, greedy picks keep giving the best points to the same block.
  const bool cramped = blocks.count() > 1 && picks * shortlist.size() < tuning::kCrampedSize;
  confirmations *= cramped ? 8 : may_be_trapped ? 2 : 1;
  double spent = overdraft_;
  Index confirmed = 0;
  while (episodes_ == 0 ||
         (spent < budget && confirmed < confirmations && !context.out_of_time())) {
    if (best.loss <= guide.goal) break;
    Episode episode(shortlist, objective, guide, random_, context);
    const bool first = episodes_++ == 0;
    const bool restart = runs.empty() || (failures_++ >= stall);
    if (restart && !runs.empty() && current.loss <= best.loss + tuning::kTie) ++confirmed;
    Runs trial = !restart ? episode.torn(runs)
                 : !first && may_be_trapped && episode.toss()
                     ? episode.scattered()
                     : episode.rounded(first ? 0 : 2 * objective.parameters);
    const double noise = first                       ? 1e-3
                         : !restart                  ? tuning::kRepairNoise
                         : cramped && episode.toss() ? tuning::kWildNoise
                                                     : tuning::kRestartNoise;
    bool filled = episode.refill(trial, runs, noise);
    if (!filled && restart) {
      trial = may_be_trapped ? episode.scattered() : Runs(picks, kNone);
      filled = episode.refill(trial, runs, noise);
    }
    // Where greedy picks cannot span the model, a search from the last design still can move.
    if (!filled) trial = runs;
    if (!trial.empty()) {
      episode.improve(trial, std::max({budget - spent, 0.2 * budget, 1e6}), best.loss);
      const double loss = episode.loss(trial);
      if (restart || loss < current.loss - tuning::kTie) failures_ = 0;
      if (restart || loss <= current.loss + tuning::kTie) {
        runs = std::move(trial);
        current = {shortlist.to_candidates(runs), loss};
      }
      if (loss < best.loss - tuning::kTie) confirmed = 0;
      if (loss < best.loss) best = current;
    }
    spent += episode.work;
  }
  overdraft_ = std::max(spent - budget, 0.0);
}

}  // namespace detpick
