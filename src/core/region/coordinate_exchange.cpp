#include "core/region/coordinate_exchange.h"

#include <cmath>

namespace detpick {
namespace {

// The work of a search at effort 1, in about nanoseconds. With few parameters it is what nobody
// minds waiting for. With more, one long pass does better than many short ones, and costs about
// this much.
constexpr double kSmallWork = 9e7;
constexpr double kLargeWork = 3e7;
constexpr Index kFewParameters = 36;
// Hot sweeps of one pass, per parameter and at most. They are cut short past this much work.
constexpr double kSweepsPerParameter = 3.6;
constexpr double kMostSweeps = 150;
constexpr double kLeastSweeps = 4;
constexpr double kPassWork = 5e8;
// The first temperature, in units of a parameter's share of the loss. Fitted to quadratic models.
constexpr double kDeterminantHeat = 0.025;
constexpr double kTraceHeat = 0.07;
// Losses this close are equal.
constexpr double kTiedLoss = 1e-9;
constexpr std::size_t kMostTies = 12;
// At effort 1, the search ends once this many passes have reached the best loss. An optimum that
// draws a tenth as many passes is then missed once in two thousand searches.
constexpr double kEnoughTies = 80;
// A design is given this many passes to become valid, whatever they cost.
constexpr Index kLeastAttempts = 8;
// Passes run in batches of about this much work, so that threads pay for starting.
constexpr double kBatchWork = 2e6;

// Whether the best runs may lie between the coarse levels.
bool bends(const Lattice& lattice) {
  return std::any_of(lattice.factors.begin(), lattice.factors.end(), [&](const auto& factor) {
    const Index coarse = size_of(factor.coarse);
    return factor.levels > coarse && (coarse > 2 || lattice.constrained());
  });
}

// Pass number `pass` is the same at any effort, so more effort never gives a worse design.
AnnealingPlan plan_pass(const RegionProblem& problem, Index pass, Random& random) {
  const RegionCriterion& criterion = problem.criterion;
  const auto d = static_cast<double>(problem.model.columns());
  const auto runs = static_cast<double>(problem.runs());
  // One run's share of the loss. Where it is small, rounding decides little, and so does annealing.
  const double share = std::min(1.0, 1.3 * d / runs);
  const double sweep_work = runs * (0.3 * d * d + 200.0 * problem.lattice.size());
  const double sweeps = std::min(
      {kSweepsPerParameter * d * std::min(1.0, 4 * share), kMostSweeps, kPassWork / sweep_work});
  AnnealingPlan plan;
  plan.sweeps = static_cast<Index>(std::max(sweeps, kLeastSweeps));
  plan.descents = problem.model.columns() > kFewParameters ? 6 : 24;
  plan.temperature = (criterion.is_trace() ? kTraceHeat : kDeterminantHeat) * share / d;
  // The best temperature varies among problems, so later passes try from 0.6 to 2.9 times this.
  if (pass > 0) plan.temperature *= std::exp(1.5 * (random.uniform() - 0.3));
  if (criterion.potential == 0) {
    // A long pass ends in the best design on the coarse levels, which need not be near the best one
    // between them. Short and cool passes end in many different ones.
    plan.off_grid = pass % 2 == 1 && bends(problem.lattice);
    if (plan.off_grid) {
      plan.sweeps /= 5;
      plan.temperature /= 2;
    }
  } else {
    plan.foldover = pass % 2 == 0 && !problem.mirrors.empty();
    plan.alias_share = 0.02 * std::exp(4 * random.uniform());
    plan.temperature *= 1 + 4 * plan.alias_share;
  }
  return plan;
}

// Negative if a is better, and zero if they tie. Aliasing comes first, where it counts.
int compare_passes(const AnnealingResult& a, const AnnealingResult& b, double ceiling) {
  const auto sign = [](double difference) {
    return difference < -kTiedLoss ? -1 : difference > kTiedLoss ? 1 : 0;
  };
  const int above = sign(std::max(a.loss - ceiling, 0.0) - std::max(b.loss - ceiling, 0.0));
  if (above != 0) return above;
  const int aliased = sign(a.aliasing - b.aliasing);
  return aliased != 0 ? aliased : sign(a.loss - b.loss);
}

}  // namespace

std::vector<AnnealingResult> coordinate_exchange(const RegionProblem& problem,
                                                 const std::vector<LatticePoints>& starts,
                                                 double goal, Context& context) {
  std::vector<AnnealingResult> best;
  double work = 0;
  double ties = 0;
  const auto record = [&](AnnealingResult found) {
    work += found.work;
    if (!std::isfinite(found.loss)) return;
    const int order = best.empty() ? -1 : compare_passes(found, best[0], problem.criterion.ceiling);
    if (order > 0) return;
    if (order < 0) best.clear();
    ties = order < 0 ? 1 : ties + 1;
    if (best.size() < kMostTies) best.push_back(std::move(found));
  };

  Random unused = context.random(0);
  for (const LatticePoints& start : starts) {
    AnnealingPlan plan = plan_pass(problem, 0, unused);
    plan.start = &start;
    plan.sweeps = 0;
    plan.foldover = false;
    plan.alias_share = 1;
    record(anneal_coordinates(problem, plan, context.random(0), context));
  }
  if (!best.empty() && best[0].loss <= goal) return best;

  const bool small = problem.model.columns() <= kFewParameters;
  const double budget = context.effort() * (small ? kSmallWork : kLargeWork);
  const double given_work = work;
  Index batch = 1;
  for (Index done = 0;;) {
    context.report("Exchanging coordinates", std::min(work / (budget + 1), 1.0));
    std::vector<AnnealingResult> found(batch);
    context.parallel_for(batch, [&](Index task, int /*worker*/) {
      Random random = context.random(1 + done + task);
      const AnnealingPlan plan = plan_pass(problem, done + task, random);
      found[task] = anneal_coordinates(problem, plan, random, context);
    });
    for (AnnealingResult& each : found) record(std::move(each));
    done += batch;
    const double per_pass = (work - given_work) / static_cast<double>(done);
    // A large problem's effort counts passes.
    const bool spent = work + per_pass / 2 >= std::max(budget, context.effort() * per_pass);
    const bool enough = spent || ties >= kEnoughTies * context.effort();
    if (best.empty() ? spent && done >= kLeastAttempts : enough) break;
    if (context.out_of_time() && (!best.empty() || done >= kLeastAttempts)) break;
    batch = per_pass > kSmallWork / 8 ? 1 : 2 * std::clamp<Index>(kBatchWork / per_pass, 1, 4);
  }
  return best;
}

}  // namespace detpick
