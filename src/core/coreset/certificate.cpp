#include "core/coreset/certificate.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/design/relaxation.h"
#include "core/design/working_set.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

Slope slope_of(const Problem& problem, const Sensitivity& at, const Matrix& root) {
  if (!std::isfinite(at.loss)) return {};
  return {product(problem.transform, at.factor),
          root.size() > 0 ? product(problem.transform, root) : Matrix()};
}

}  // namespace

// Where the loss has kinks, the optimal weights do not determine the dual solution. So they are
// solved for again, together with the rows that hold the dual in place.
Dual relaxed_dual(const DesignRequest& request, double gap, Context& context) {
  constexpr Index kMostInterior = 1500;
  constexpr int kRounds = 12;
  Problem problem(request, context);
  Scanner scanner(problem);
  const Criterion& criterion = problem.criterion;
  const Relaxation relaxation = relax(problem, {gap / 2}, scanner, context);
  Dual dual;
  if (!std::isfinite(relaxation.loss)) return dual;
  const bool kinked = criterion.is_maximum() || problem.partial_targets;
  const Index batch = 10 * problem.columns() + 50;

  std::map<Index, double> weight_of;
  for (Index i = 0; i < size_of(relaxation.rows); ++i) {
    weight_of[relaxation.rows[i]] = relaxation.weights[i];
  }
  Vector scores = relaxation.promise;
  double best = -kInfinity;
  for (int round = 0; round < (kinked ? kRounds : 1); ++round) {
    for (const Index row : top_indices(scores, kinked ? batch : 0)) {
      if (scores[row] > -kInfinity) weight_of.emplace(row, 0);
    }
    Indices rows;
    for (const auto& entry : weight_of) rows.push_back(entry.first);
    sort_by_leaf(problem.quotas, rows);
    Vector weights(size_of(rows));
    for (Index i = 0; i < weights.size(); ++i) weights[i] = weight_of[rows[i]];
    WorkingSet set(problem, rows, context);
    WorkingSet::Point point = set.evaluate(weights, 1);
    if (kinked && !set.descend(point, gap / 2, 200) && size_of(rows) <= kMostInterior) {
      set.follow_central_path(point, gap / 2);
    }
    if (!std::isfinite(point.at.loss)) break;

    scores = problem.scan(point.at.factor, false, context);
    const Indices steepest = best_selection(problem.quotas, scores, problem.uses);
    const double bound = certified_bound(problem, point.at, gather(scores, steepest).sum());
    if (bound > best) {
      best = bound;
      dual = {slope_of(problem, point.at, point.root), criterion.log_value(point.at.dual_loss),
              criterion.power, gradient_of(problem.fixed, criterion, point.at).sum()};
    }
    if (best >= relaxation.bound - gap || context.out_of_time()) break;
    for (const Index row : steepest) weight_of.emplace(row, 0);
    for (Index i = 0; i < weights.size(); ++i) {
      weight_of[rows[i]] = point.weights[i];
      scores[rows[i]] = -kInfinity;
    }
  }
  return dual;
}

Slope design_slope(const DesignRequest& request, const MatrixView& runs, Context& context) {
  constexpr double kRidge = 1e-12;
  constexpr double kSharpness = 20;
  const Problem problem(request, context);
  Matrix root;
  const Sensitivity at = problem.criterion.sensitivity(
      stack_rows(problem.steadied(kRidge), product(runs, problem.transform)), kSharpness, root);
  return slope_of(problem, at, root);
}

Vector steepest_gradients(const DesignRequest& request, Vector scores) {
  for (const Index row : request.excluded) scores[row] = -kInfinity;
  const Index uses = request.replace ? std::max<Index>(request.quotas.picks(), 1) : 1;
  return gather(scores, best_selection(request.quotas, scores, uses));
}

}  // namespace detpick
