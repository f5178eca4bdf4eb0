#include "core/region/coordinate_exchange.h"

#include <cmath>
#include <cstdlib>

namespace detpick {
namespace {

double knob(const char* name, double otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::atof(text) : otherwise;
}

// The work of a search at effort 1, in about nanoseconds: what nobody minds waiting for. A large
// problem gets one pass, whatever that costs. Blocks and aliasing make the landscape more rugged.
constexpr double kPlainWork = 2e7;
constexpr double kRuggedWork = 1.2e8;
// Losses this close are equal.
constexpr double kTiedLoss = 1e-9;
constexpr std::size_t kMostTies = 12;
// At effort 1, the search ends once this many passes have reached the best loss.
constexpr double kEnoughTies = 12;
// A design is given this many passes to become valid, whatever they cost.
constexpr Index kLeastAttempts = 8;
// Passes run in batches of about this much work, so that threads pay for starting.
constexpr double kBatchWork = 2e6;

bool is_rugged(const RegionProblem& problem) {
  return !problem.strata.empty() || problem.criterion.potential > 0;
}

// Pass number `pass` is the same at any effort, so more effort never gives a worse design.
AnnealingPlan plan_pass(const RegionProblem& problem, Index pass, Random& random) {
  const RegionCriterion& criterion = problem.criterion;
  const auto d = static_cast<double>(problem.model.columns());
  const auto runs = static_cast<double>(problem.runs());
  AnnealingPlan plan;
  plan.sweeps = static_cast<Index>(std::clamp(knob("SW", 3) * d, 10.0, knob("MAXSW", 100)));
  plan.descents = static_cast<Index>(knob("DESC", d > 40 ? 6 : 24));
  // One run's share of the loss is about d / runs.
  plan.temperature = (criterion.is_trace() ? knob("TI", 0.06) : knob("TD", 0.02)) / d *
                     std::pow(std::min(1.0, 1.3 * d / runs), knob("POW", 1));
  if (pass > 0) plan.temperature *= std::exp(knob("SPREAD", 1.5) * (random.uniform() - 0.3));
  plan.off_grid = pass % 2 == 1 && knob("OFF", 1) > 0;
  if (criterion.potential > 0) {
    plan.off_grid = false;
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

  const double budget =
      context.effort() * knob("WORK", is_rugged(problem) ? kRuggedWork : kPlainWork);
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
    batch = per_pass > kPlainWork / 4 ? 1 : 2 * std::clamp<Index>(kBatchWork / per_pass, 1, 4);
  }
  return best;
}

}  // namespace detpick
