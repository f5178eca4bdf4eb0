#include "core/design/engine.h"

#include <algorithm>
#include <cmath>

#include "core/solvers/branch_and_bound.h"
#include "core/solvers/enumeration.h"
#include "core/solvers/exchange.h"
#include "core/solvers/priced_greedy.h"
#include "core/solvers/tabu.h"
#include "core/solvers/tuning.h"

namespace detpick {
namespace {

using Stop = DesignResult::Stop;

DesignResult conclude(const Problem& problem, const Design& design, double bound, Stop stop,
                      const Context& context) {
  DesignResult result;
  if (!std::isfinite(design.loss)) return result;
  result.rows = design.candidates;
  result.log_value = problem.objective->log_value(design.loss);
  result.log_bound = problem.objective->log_value(std::min(bound, design.loss));
  result.stop = context.timed_out() ? Stop::time_limit : stop;
  if (design.loss - bound <= tuning::kOptimalGap) result.stop = Stop::optimal;
  return result;
}

double exact_bound(const Problem& problem, const Relaxation& relaxation, Context& context) {
  return std::max(relaxation.bound, relaxation.objective->exact_bound(*problem.candidates,
                                                                      *problem.feasible, context));
}

DesignResult fixed_rows_alone(Problem problem, Context& context) {
  const Design none = problem.measure({}, context);
  return conclude(problem, none, none.loss, Stop::optimal, context);
}

// A quick search with repeats among the candidates that mattered without them.
double loss_with_repeats(Problem problem, const Design& design, Context& context) {
  if (problem.feasible->limits.uses > 1 || problem.blocks.count() > 0 || context.timed_out()) {
    return kInfinity;
  }
  const std::shared_ptr<FeasibleSet> repeating = problem.feasible->clone();
  repeating->limits = {problem.picks()};
  problem.feasible = repeating;
  problem.measure(design.candidates, context);
  const Shortlist shortlist(problem, design.candidates, {}, 0);
  Runs runs = shortlist.to_points(design.candidates);
  TabuPlan plan;
  plan.work = 0.05 * standard_work(problem);
  if (problem.picks() > 4 * problem.parameters()) {
    plan.window_runs = plan.window_points = 2 * problem.parameters() + 16;
    plan.window_life = plan.window_runs / 2;
  }
  Random random(0, 0);
  tabu_search(shortlist, *problem.objective, plan, runs, random, context);
  return problem.measure(shortlist.to_candidates(runs), context).loss;
}

DesignResult search(const Problem& problem, const Indices& start, bool prove, Context& context) {
  if (problem.picks() == 0) return fixed_rows_alone(problem, context);
  Relaxation relaxation = relax(problem, accuracy_for_rounding(problem), context);
  if (!std::isfinite(relaxation.loss)) return {};
  Design best = exchange_search(problem, relaxation, start, context);
  double bound = exact_bound(problem, relaxation, context);
  if (best.loss - bound > tuning::kOptimalGap) enumerate_small_blocks(problem, best, context);
  if (prove && best.loss - bound > tuning::kProofGap && !context.timed_out()) {
    bound = std::max(bound, branch_and_bound(problem, relaxation, best, context));
  }
  if (prove && !context.timed_out()) bound = best.loss;
  DesignResult result = conclude(problem, best, bound, Stop::searched, context);
  if (result.stop != Stop::inestimable) {
    result.log_value_with_repeats =
        problem.objective->log_value(loss_with_repeats(problem, best, context));
  }
  return result;
}

}  // namespace

DesignResult exchange_design(const Problem& problem, Context& context, const Indices& start) {
  return search(problem, start, false, context);
}

DesignResult proven_design(const Problem& problem, Context& context, const Indices& start) {
  return search(problem, start, true, context);
}

DesignResult greedy_design(const Problem& problem, Context& context) {
  if (problem.picks() == 0) return fixed_rows_alone(problem, context);
  const Relaxation relaxation = relax(problem, accuracy_for_rounding(problem), context);
  if (!std::isfinite(relaxation.loss)) return {};
  Problem refined = problem;
  refined.objective = relaxation.objective;
  const Design design = priced_greedy_search(refined, relaxation, context);
  return conclude(problem, design, exact_bound(problem, relaxation, context), Stop::greedy,
                  context);
}

DesignResult optimal_weights(const Problem& problem, double gap, Context& context) {
  Relaxation relaxation = relax(problem, {gap}, context);
  if (!std::isfinite(relaxation.loss)) return {};
  reduce_support(problem, gap, relaxation, context);
  DesignResult result = conclude(problem, {relaxation.support, relaxation.loss}, relaxation.bound,
                                 Stop::searched, context);
  result.weights = relaxation.weights;
  return result;
}

double value_of(const Problem& problem, const Matrix& points, Context& context) {
  const Matrix runs = problem.in_blocks(points);
  ObjectivePtr objective = problem.objective;
  refine(objective, runs, context);
  const bool estimable =
      objective->may_be_singular || objective->is_linear || objective->spans(runs);
  return estimable ? objective->log_value(objective->loss(runs)) : kInfinity;
}

DesignResult score_runs(const Problem& problem, const Matrix& points, Context& context) {
  const Accuracy accuracy =
      accuracy_for_rounding(problem, problem.objective->has_kinks ? 1e-3 : 1e-5);
  const double bound = exact_bound(problem, relax(problem, accuracy, context), context);
  return {{},
          {},
          value_of(problem, points, context),
          problem.objective->log_value(bound),
          kInfinity,
          Stop::searched};
}

}  // namespace detpick
