#include "core/solvers/priced_greedy.h"

#include <cmath>

#include "core/constraints/intersection.h"
#include "core/constraints/selection.h"
#include "core/linalg/column_basis.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"
#include "core/solvers/greedy.h"

namespace detpick {
namespace {

constexpr double kLowestPrice = 1e-3;  // of the mean: a cell that a quota forces can be free
constexpr int kSpanningAttempts = 20;

Design completed_span(Problem& problem, const Relaxation& relaxation, Context& context) {
  const FeasibleSet& feasible = *problem.feasible;
  const Indices all = all_indices(problem.size());
  const Matrix directions = problem.objective->directions(problem.candidates->points(all));
  Vector weights = Vector::Zero(problem.size());
  for (Index i = 0; i < relaxation.weights.size(); ++i) {
    weights[relaxation.support[i]] = relaxation.weights[i];
  }
  Random random(0, 0);
  for (int attempt = 0; attempt < kSpanningAttempts; ++attempt) {
    // The relaxed design comes first. Then the cheapest, and ever less strictly so.
    Vector preference(problem.size());
    for (const Index c : all) {
      const double cost = feasible.cost(feasible.cell_of(c));
      const double liking =
          attempt == 0 ? weights[c] : -cost * (1 + 0.1 * (attempt - 1) * random.uniform());
      preference[c] = problem.usable(c) ? liking : -kInfinity;
    }
    const std::shared_ptr<FeasibleSet> spanning = feasible.clone();
    spanning->limits.lower.assign(all.size(), 0);
    for (const Index c : independent_selection(directions, feasible, preference, context)) {
      spanning->limits.lower[c] = 1;
    }
    const WholePicks picks = find_selection(*spanning, preference, context);
    if (!picks.found && !picks.impossible && attempt > 0) break;
    if (!picks.found) continue;
    const Objective& objective = *problem.objective;
    const Matrix runs = problem.in_blocks(problem.candidates->points(picks.candidates));
    if (objective.may_be_singular || objective.spans(runs)) {
      Design design = problem.measure(picks.candidates, context);
      if (std::isfinite(design.loss)) return design;
    }
    if (context.out_of_time()) break;
  }
  return {};
}

}  // namespace

// It has the last cell.
Index idle_point(const Shortlist& shortlist) {
  const Index last = shortlist.size() - 1;
  return last >= 0 && shortlist.feasible().is_idle(last) ? last : kNone;
}

Vector point_prices(const Shortlist& shortlist, const Relaxation& relaxation) {
  const FeasibleSet& feasible = shortlist.feasible();
  if (feasible.is_matroid()) return {};
  Vector prices = Vector::Ones(shortlist.size());
  // The relaxation of a blocked design has other points.
  if (shortlist.blocks().count() > 0) return prices;
  const Vertex best =
      feasible.maximize(relaxation.objective->gradient(shortlist.points(), relaxation.dual));
  if (!(best.value > 0)) return prices;
  for (Index point = 0; point < prices.size(); ++point) {
    prices[point] = best.prices[feasible.cell_of(point)] / best.value * feasible.picks();
  }
  return prices.cwiseMax(kLowestPrice);
}

Design priced_greedy_search(Problem problem, const Relaxation& relaxation, Context& context) {
  if (problem.feasible->is_matroid()) return greedy_search(problem, context);
  const Indices usable =
      positions_where(problem.size(), [&](Index c) { return problem.usable(c); });
  const Shortlist shortlist(problem, {}, usable, size_of(usable));
  Vector bias = Vector::Zero(stride_for(shortlist.size()));
  bias.head(shortlist.size()) = point_prices(shortlist, relaxation).cwiseInverse();
  GreedyPlan plan{all_indices(shortlist.size()), bias.replicate(shortlist.block_count(), 1)};
  plan.alone = true;
  Design best;
  // Gain for the price can leave money unspent, and gain alone can spend it too soon.
  for (int turn = 0; turn < 2; ++turn, plan.bias.resize(0)) {
    Runs runs(problem.picks(), kNone);
    if (!fill_greedily(shortlist, *problem.objective, plan, runs, context)) continue;
    Design design = problem.measure(shortlist.to_candidates(runs), context);
    if (design.loss < best.loss) best = std::move(design);
  }
  if (std::isfinite(best.loss)) return best;
  // A selection knows nothing of whole plots.
  return problem.blocks.split() ? Design() : completed_span(problem, relaxation, context);
}

Indices beyond_span(const Problem& problem, const Matrix& runs, Context& context) {
  const Objective& objective = *problem.objective;
  const Matrix all = objective.directions(problem.candidates->points(all_indices(problem.size())));
  const Matrix span = extend_span(Matrix(all.cols(), 0), objective.directions(runs), 1e-7);
  const Matrix complement =
      Matrix::Identity(all.cols(), all.cols()) - product_transposed(span, span);
  const Vector outside = tall_row_norms(all, complement, false, context);
  const Vertex best = problem.feasible->maximize(
      (outside.array() > 1e-12 * all.rowwise().squaredNorm().array()).cast<double>().matrix());
  return best.value > 1e-6 ? best.candidates : Indices();
}

}  // namespace detpick
