#include "core/coreset/certificate.h"

#include <cmath>

#include "core/linalg/products.h"
#include "core/linalg/tall.h"
#include "core/solvers/relaxation.h"
#include "core/solvers/tuning.h"

namespace detpick {
namespace {

Slope slope_of(const Matrix& transform, const Sensitivity& at) {
  const auto unwhitened = [&](const Matrix& factor) {
    if (factor.size() == 0 || !std::isfinite(at.loss)) return Matrix();
    return stack_rows(product(transform, factor.topRows(transform.cols())),
                      factor.bottomRows(factor.rows() - transform.cols()));
  };
  return {unwhitened(at.factor), unwhitened(at.root)};
}

}  // namespace

Dual relaxed_dual(const PosedProblem& problem, double gap, Context& context) {
  const Problem& relaxed = problem.pooled ? *problem.pooled : problem;
  Relaxation start = warm_start(relaxed, {gap}, context);
  start.bound = -kInfinity;  // it comes with no dual solution
  const Relaxation best = relax(relaxed, {gap}, context, start);
  if (!std::isfinite(best.loss)) return {};
  const Objective& objective = *best.objective;
  return {slope_of(problem.transform, best.dual),
          objective.log_value(best.dual.dual_loss),
          objective.power,
          objective.fixed_gradient(best.dual),
          {best.support, best.weights, objective.log_value(best.loss),
           objective.log_value(best.bound), kInfinity, DesignResult::Stop::searched}};
}

Slope design_slope(const PosedProblem& problem, const MatrixView& points) {
  return slope_of(problem.transform,
                  problem.objective->sensitivity(points, tuning::kRelaxedRidge, kSharpness));
}

}  // namespace detpick
