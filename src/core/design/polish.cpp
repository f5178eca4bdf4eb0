#include "core/design/polish.h"

#include <algorithm>
#include <cmath>

#include "core/design/polytope.h"
#include "core/design/walk.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

// The rows whose gradient beats that of a run they could replace, best first. The loss is convex,
// so no other row can help. It also takes the certificate, for which the scan is all that is
// needed.
Indices challengers(const Problem& problem, const Design& design, Scanner& scanner,
                    Polished& result, Context& context) {
  if (problem.blocks.count() > 0) return all_indices(problem.size());
  const Matrix runs = problem.rows(design.rows);
  Matrix root;
  const Criterion& criterion = problem.criterion;
  const Sensitivity at = criterion.sensitivity(stack_rows(problem.steadied(1e-9), runs), 50, root);
  if (!std::isfinite(at.loss)) return {};
  const Vector own = gradient_of(runs, criterion, at);
  const Vector prices = entry_prices(problem.quotas, design.rows, own);
  Vector scores = scanner.gradients(at, prices, context);
  for (Index i = 0; i < own.size(); ++i) scores[design.rows[i]] = own[i];
  const double most = gather(scores, best_selection(problem.quotas, scores, problem.uses)).sum();
  result.bound = std::max(result.bound, certified_bound(problem, at, most));
  result.work += static_cast<double>(problem.size()) * (5 + 0.01 * at.factor.size());

  if (problem.uses == 1) {
    for (const Index row : design.rows) scores[row] = -kInfinity;
  }
  // A softened maximum is not the loss itself, so its gradient rules out less.
  const double least = criterion.is_smooth() ? 1 + 1e-10 : criterion.is_maximum() ? 0.7 : 1 - 1e-10;
  Index count = 0;
  for (Index row = 0; row < scores.size(); ++row) {
    if (scores[row] > 0) scores[row] /= prices[problem.quotas.leaf_of(row)] + 1e-300;
    count += scores[row] > least ? 1 : 0;
  }
  return top_indices(scores, criterion.is_smooth() ? count : std::min<Index>(count, 20000));
}

}  // namespace

Polished polish(Problem& problem, Design& design, double bound, double budget, Scanner& scanner,
                Context& context) {
  Polished result;
  const auto measure = [&] {
    const Matrix runs = problem.in_blocks(problem.rows(design.rows));
    problem.admit_targets(runs, context);
    design.loss = problem.loss(runs);
  };
  measure();
  WalkPlan plan;
  plan.seat_count = std::max<Index>(600, 4 * problem.columns());
  const Index batch = std::clamp<Index>(2 * problem.picks(), 512, 1024);
  Random random(0, 0);
  for (bool improving = true; improving && design.loss > bound && !context.out_of_time();) {
    const Design before = design;
    const double work_before = result.work;
    const Indices rows = challengers(problem, design, scanner, result, context);
    result.contenders.assign(rows.begin(), rows.begin() + std::min(size_of(rows), batch));
    // With very many runs each batch is costly, and the first few hold all that matters.
    const Index end =
        problem.picks() > 4 * plan.seat_count ? std::min(size_of(rows), 4 * batch) : size_of(rows);
    for (Index first = 0; first < end && !context.out_of_time(); first += batch) {
      context.report("Checking all rows", static_cast<double>(first) / static_cast<double>(end));
      const Indices some(rows.begin() + first, rows.begin() + std::min(first + batch, end));
      const Shortlist shortlist(problem, design.rows, some, batch);
      Slots slots = shortlist.to_slots(design.rows);
      plan.pool_size = problem.picks() > plan.seat_count ? batch : shortlist.size();
      result.work += walk(shortlist, problem.criterion, plan, slots, random, context) +
                     shortlist.size() * (200 + 0.05 * problem.transform.size());
      design.rows = shortlist.to_rows(slots);
    }
    measure();
    const double gain = before.loss - design.loss;
    if (gain < -1e-12) design = before;
    const double gap = design.loss - std::max(bound, result.bound);
    improving =
        gain > 1e-11 && (result.work - work_before < budget || gain > std::max(0.05 * gap, 1e-5));
  }
  return result;
}

}  // namespace detpick
