#include "core/solvers/exchange.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/constraints/selection.h"
#include "core/linalg/tall.h"
#include "core/solvers/iterated_search.h"
#include "core/solvers/polish.h"
#include "core/solvers/priced_greedy.h"
#include "core/solvers/tuning.h"

namespace detpick {
namespace {

// Under a budget for a fixed number of runs, greedy picks count on these to complete a design.
Indices cheapest_selection(const Problem& problem) {
  const FeasibleSet& feasible = *problem.feasible;
  if (feasible.is_matroid()) return {};
  const Index last = problem.size() - 1;
  if (feasible.is_idle(last) && feasible.allows(Indices(problem.picks(), last))) return {};
  Vector saving(problem.size());
  for (Index c = 0; c < saving.size(); ++c) saving[c] = -feasible.cost(feasible.cell_of(c));
  if (saving.maxCoeff() == 0 || saving.maxCoeff() == saving.minCoeff()) return {};
  return feasible.maximize(saving).candidates;
}

// Whole picks near the relaxed weights, for when linear limits lead greedy picks into dead ends.
Design nearest_selection(Problem& problem, const Shortlist& shortlist, const Guide& guide,
                         Context& context) {
  if (problem.feasible->is_matroid() || problem.blocks.count() > 0) return {};
  const WholePicks picks = find_selection(shortlist.feasible(), guide.weights, context);
  if (!picks.found || !problem.objective->spans(shortlist.matrix(picks.candidates))) return {};
  return problem.measure(shortlist.to_candidates(picks.candidates), context);
}

// The candidates of highest relaxed gradient, which every round's shortlist holds.
struct Ranking {
  // An exact design's gradients stray from the relaxed ones by about d / k, so candidates further
  // from their price than that are left to the final check.
  Ranking(const Problem& problem, const Relaxation& relaxation, Random& random) {
    const Index d = problem.parameters();
    Vector gradient = relaxation.relative_gradient;
    const double reach = 1.2 * static_cast<double>(d) / static_cast<double>(problem.picks());
    const Index near = (gradient.array() > 1 - reach).count() - size_of(relaxation.support);
    const Index points =
        std::max(400 + 10 * d, problem.blocks.split() ? tuning::kSplitPlotShortlist
                                                      : std::min(near, tuning::kLongShortlist));
    // Candidates tie in their thousands on a grid, and the first by position lie on one side of it.
    const double noise = 1e-4 + 2 * std::min(relaxation.loss - relaxation.bound, 0.01);
    for (Index c = 0; c < gradient.size(); ++c) gradient[c] += noise * random.uniform();
    const Index usable = (gradient.array() > -kInfinity).count();
    const Indices required = sorted_union(relaxation.support, cheapest_selection(problem));
    // Copies can make any number of candidates one point, so take more until there are enough.
    for (Index count = 2 * points + size_of(relaxation.support);; count *= 8) {
      const Shortlist taken(problem, required, top_indices(gradient, std::min(count, usable)),
                            points);
      if (taken.complete() && count < usable) continue;
      candidates = taken.members().first;
      complete = taken.complete();
      return;
    }
  }

  Indices candidates;
  bool complete;  // no usable candidate is left out
};

}  // namespace

// A small problem gets what nobody would mind waiting for, and a larger one a share of what trying
// every exchange once would cost.
double standard_work(const Problem& problem) {
  const auto d = static_cast<double>(problem.parameters());
  const auto runs = std::min(static_cast<double>(problem.picks()), 4 * d);
  const auto size = static_cast<double>(problem.size());
  double work =
      std::max(std::clamp(2e10 / size, tuning::kLeastWork, tuning::kSmallProblemWork),
               std::min(4 * size * runs * d, tuning::kSmallProblemWork + 150 * d * d * d));
  // In blocks, every pair of runs can trade places too.
  const double trading = std::min(problem.picks(), tuning::kMostWindowRuns);
  if (problem.blocks.count() > 1) work = std::max(work, 600 * trading * trading);
  const bool slow_moves = problem.objective->has_kinks || problem.blocks.split();
  return work * problem.objective->exchange_cost * (slow_moves ? 1.25 : 1);
}

// Rounding loses about (d / k)^2, so a bound need not be much sharper than that.
Accuracy accuracy_for_rounding(const Problem& problem, std::optional<double> early_gap) {
  const auto d = static_cast<double>(problem.parameters());
  const double standard = standard_work(problem);
  const bool kinked = problem.objective->has_kinks;
  return {tuning::kOptimalGap / 2, [=](double work, double runs) {
            const double share = d / runs;
            if (work < (kinked ? 0.05 : 0.03) * standard) return 0.0;
            const double early =
                early_gap.value_or(kinked ? std::clamp(0.03 * share, 1e-3, 1e-2)
                                          : std::clamp(0.01 * share * share, 2e-5, 2e-3));
            if (work < (kinked ? 10 * standard : std::max(standard, 2e8))) return early;
            return kinked ? kInfinity : std::max(early, std::min(0.04 * share * share, 0.02));
          }};
}

// Effort only decides after which round to stop, and each round ends with a checked design. So more
// effort never gives a worse one.
Design exchange_search(Problem problem, Relaxation& relaxation, const Indices& start,
                       Context& context) {
  problem.objective = relaxation.objective;
  const double work = standard_work(problem);
  Random random = context.random(0);
  const Ranking ranking(problem, relaxation, random);
  Polisher polisher(problem, work, context);
  const auto goal = [&] { return relaxation.bound + tuning::kOptimalGap; };
  // A fixed number, so that threads cannot change the result.
  std::array searches{IteratedSearch(context.random(1)), IteratedSearch(context.random(2))};
  Design best = start.empty() ? Design() : polisher.polish(start, goal(), nullptr);
  if (std::isfinite(best.loss)) searches[0].current = best;

  for (double done = 0, next = tuning::kFirstRound;; next = std::floor(done * 1.25) + 1) {
    context.report("Exchanging rows", done / std::max(context.effort(), next));
    Indices required = sorted_union(relaxation.support, polisher.contenders);
    for (const IteratedSearch& search : searches) {
      required = sorted_union(std::move(required), search.current.candidates);
    }
    const Shortlist shortlist(problem, required, ranking.candidates, size_of(ranking.candidates));
    const Guide guide(shortlist, relaxation, random);
    const double worth = std::clamp((best.loss - relaxation.bound) / tuning::kSmallGap, 0.1, 1.0);
    const auto confirmations =
        static_cast<Index>(std::ceil(tuning::kConfirmations * (next - done)));
    context.parallel_for(size_of(searches), [&](Index s, int /*worker*/) {
      searches[s].run(shortlist, *problem.objective, guide, worth * (next - done) * work / 2,
                      confirmations, context);
    });

    Design found = searches[searches[1].best.loss < searches[0].best.loss ? 1 : 0].best;
    const bool failed = found.candidates.empty() && !std::isfinite(best.loss);
    if (failed) found = nearest_selection(problem, shortlist, guide, context);
    if (failed && !std::isfinite(found.loss)) {
      found = priced_greedy_search(problem, relaxation, context);
    }
    if (!found.candidates.empty() && (found.loss < best.loss - 1e-11 || best.candidates.empty())) {
      const bool complete = ranking.complete && !failed;
      found = polisher.polish(found.candidates, goal(), complete ? &shortlist : nullptr);
      relaxation.bound = std::max(relaxation.bound, polisher.bound);
      for (IteratedSearch& search : searches) search.current = found;
      if (found.loss < best.loss || best.candidates.empty()) best = std::move(found);
    }
    done = next;
    if (done >= context.effort() || best.loss <= goal() || context.out_of_time()) return best;
  }
}

}  // namespace detpick
