#include "core/solvers/greedy.h"

#include <algorithm>
#include <cmath>

#include "core/constraints/intersection.h"
#include "core/constraints/quotas.h"
#include "core/linalg/tall.h"
#include "core/solvers/vacancies.h"

namespace detpick {
namespace {

// The directions of all candidates. Those that may not be used are zero.
Matrix usable_directions(const Problem& problem) {
  Matrix directions =
      problem.objective->directions(problem.candidates->points(all_indices(problem.size())));
  const Tally tally(*problem.feasible);
  for (Index c = 0; c < directions.rows(); ++c) {
    if (!problem.usable(c) || !tally.can_add(problem.feasible->cell_of(c)))
      directions.row(c).setZero();
  }
  return directions;
}

// Adds up to `count` picks from `pool` to `picked`. False if it adds fewer.
bool add_picks(const Problem& problem, const Indices& pool, Index count, double floor,
               Indices& picked, Context& context) {
  const Shortlist shortlist(problem, picked, pool, size_of(pool));
  Runs runs = shortlist.to_points(picked);
  runs.resize(size_of(picked) + count, kNone);
  const bool filled =
      fill_greedily(shortlist, *problem.objective,
                    {all_indices(shortlist.size()), {}, {}, floor, true}, runs, context);
  runs.erase(std::remove(runs.begin(), runs.end(), kNone), runs.end());
  picked = shortlist.to_candidates(runs);
  return filled;
}

// Where gains only fall, one scan's leaders can be picked among themselves, for as long as the
// winner beats what the best of the others had. Where ties make that too short a while, the pool
// grows, and at a quarter of the candidates this gives up.
void pick_lazily(const Problem& problem, Indices& picked, Context& context) {
  const FeasibleSet& feasible = *problem.feasible;
  const Index d = problem.parameters();
  for (Index size = 500 + 20 * d; 4 * size < problem.size() && size_of(picked) < problem.picks();) {
    const Matrix factor = problem.objective->diminishing_gains(problem.candidates->points(picked));
    if (factor.size() == 0) return;
    const Index before = size_of(picked);
    const Index count =
        std::min(problem.picks() - before,
                 factor.cols() == d && before > 0 ? problem.picks() : factor.cols());
    Vector gains = problem.candidates->scores(factor, context);
    const Tally tally(feasible, picked);
    const bool limited = feasible.constrained() || !feasible.limits.upper.empty();
    for (Index c = 0; limited && c < gains.size(); ++c) {
      if (!problem.usable(c) || !tally.can_add(feasible.cell_of(c))) gains[c] = -kInfinity;
    }
    Indices leaders = top_indices(gains, size + problem.picks());
    const bool late = context.out_of_time();
    const double floor = late ? -kInfinity : gains[leaders.back()];
    while (!leaders.empty() && gains[leaders.back()] == -kInfinity) leaders.pop_back();
    add_picks(problem, sorted_union(leaders, {}), count, floor, picked, context);
    if (size_of(picked) - before < std::min(count, 2 + d / 8)) size *= 4;
  }
}

Design complete_greedily(Problem& problem, Indices picked, Context& context) {
  if (problem.blocks.count() == 0) pick_lazily(problem, picked, context);
  const Index left = problem.picks() - size_of(picked);
  const Indices usable =
      positions_where(left > 0 ? problem.size() : 0, [&](Index c) { return problem.usable(c); });
  if (!add_picks(problem, usable, left, -kInfinity, picked, context)) return {};
  return problem.measure(picked, context);
}

}  // namespace

bool fill_greedily(const Shortlist& shortlist, const Objective& objective, const GreedyPlan& plan,
                   Runs& runs, Context& context) {
  const Matrix points = gather_rows(shortlist.points(), plan.pool);
  const Index stride = stride_for(points.rows());
  Vacancies vacancies(shortlist);
  Indices empty;
  for (const Index run : plan.order.empty() ? all_indices(size_of(runs)) : plan.order) {
    runs[run] == kNone ? empty.push_back(run) : vacancies.fill(shortlist.block_of(run), runs[run]);
  }
  std::unique_ptr<Additions> additions;
  bool hurried = false;
  for (Index next = 0;;) {
    context.check();
    if (!additions || (additions->stale && next < size_of(empty))) {
      additions = objective.additions(points, shortlist.matrix(runs), size_of(empty) - next);
    }
    if (!additions || next == size_of(empty)) return additions && additions->estimable;
    if (plan.alone) {
      const Index left = size_of(empty) - next;
      context.report("Adding rows", 1 - static_cast<double>(left) / shortlist.feasible().picks());
      if (!hurried && additions->estimable && context.out_of_time()) {
        hurried = true;
        const Indices best = top_indices(additions->gains.head(points.rows()),
                                         2 * size_of(runs) + 20 * objective.parameters);
        const Indices feasible_best = shortlist.feasible()
                                          .subset(plan.pool)
                                          ->maximize(additions->gains.head(points.rows()))
                                          .candidates;
        const Runs before = runs;
        if (fill_greedily(
                shortlist, objective,
                {sorted_union(entries_at(plan.pool, best), entries_at(plan.pool, feasible_best))},
                runs, context))
          return true;
        runs = before;
      }
    }
    const Index block = shortlist.block_of(empty[next]);
    const double* gains = additions->gains.data() + block * stride;
    const double* bias = plan.bias.size() > 0 ? plan.bias.data() + block * stride : nullptr;
    Index winner = kNone;
    double highest = plan.floor;
    for (Index j = 0; j < points.rows(); ++j) {
      const double gain = bias != nullptr ? gains[j] * bias[j] : gains[j];
      if (!(gain > highest) || !vacancies.allows(block, plan.pool[j])) continue;
      highest = gain;
      winner = j;
    }
    if (winner == kNone) return false;
    if (!additions->add(block * stride + winner)) continue;
    // An idle run wins only when no other can be afforded, and that does not change.
    const Index point = plan.pool[winner];
    const bool idle = shortlist.feasible().is_idle(point);
    do {
      vacancies.fill(block, runs[empty[next++]] = point);
    } while (idle && next < size_of(empty) && vacancies.allows(block, point));
  }
}

Design greedy_search(Problem problem, Context& context) {
  Design design = complete_greedily(problem, {}, context);
  if (std::isfinite(design.loss) || problem.blocks.count() > 0) return design;
  const Matrix directions = usable_directions(problem);
  const Vector lengths = directions.rowwise().squaredNorm();
  return complete_greedily(
      problem, independent_selection(directions, *problem.feasible, lengths, context), context);
}

Indices admissible_span(const Problem& problem, Context& context) {
  const Matrix directions = usable_directions(problem);
  return independent_selection(directions, Quotas(std::min(directions.cols(), directions.rows())),
                               directions.rowwise().squaredNorm(), context);
}

}  // namespace detpick
