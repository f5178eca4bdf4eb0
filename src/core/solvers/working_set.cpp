#include "core/solvers/working_set.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/linalg/tall.h"
#include "core/solvers/tuning.h"

namespace detpick {
namespace {

// A weight's curvature is about its squared gradient, which constraints let differ widely from cell
// to cell. So each cell has a step length of its own.
Vector step_scales(const FeasibleSet& feasible, const Vector& weights, const Vector& slope) {
  Vector total = Vector::Zero(feasible.cells());
  Vector steepness = total;
  for (Index i = 0; i < slope.size(); ++i) {
    total[feasible.cell_of(i)] += weights[i];
    steepness[feasible.cell_of(i)] += weights[i] * slope[i];
  }
  const double overall = steepness.sum() / total.sum();
  Vector scales = Vector::Ones(slope.size());
  for (Index i = 0; i < slope.size(); ++i) {
    const int cell = feasible.cell_of(i);
    if (!(steepness[cell] > 0)) continue;
    scales[i] = std::pow(std::clamp(overall * total[cell] / steepness[cell], 1e-2, 1e2), 2);
  }
  return scales;
}

}  // namespace

Matrix WorkingSet::runs(const Vector& weights) const {
  const Indices support = positions_where(weights.size(), [&](Index i) { return weights[i] > 0; });
  Matrix runs = gather_rows(points_, support);
  runs.array().colwise() *= gather(weights, support).array().sqrt().eval();
  return runs;
}

WorkingSet::Weights WorkingSet::evaluate(Vector values, double sharpness) {
  context_.check();
  const Matrix scaled = runs(values);
  work_ += objective_->work(scaled.rows());
  return {std::move(values), objective_->sensitivity(scaled, tuning::kRelaxedRidge, sharpness)};
}

Vector WorkingSet::gradient(const Weights& weights) {
  work_ += objective_->work(points_.rows());
  return objective_->gradient(points_, weights.at);
}

bool WorkingSet::descend(Weights& weights, double tolerance, Index steps) {
  const double sharpness = 2 / tolerance;
  if (objective_->has_kinks) weights = evaluate(weights.values, sharpness);
  Vector slope = gradient(weights);
  std::array<double, 10> recent{};
  recent.fill(weights.at.smooth_loss);
  // The gradient is near 1 / picks, and a longer step than this only loses digits.
  const auto picks = static_cast<double>(feasible_->picks());
  const auto uses = static_cast<double>(feasible_->limits.uses);
  const double longest = 1e4 * uses * picks;
  double length = std::min(uses, picks / slope.size()) / slope.maxCoeff();
  const Vector scales = step_scales(*feasible_, weights.values, slope);
  for (Index step = 0; step < steps; ++step) {
    if ((step % 2 == 0 && gap(weights, slope) <= tolerance) || context_.out_of_time()) return true;
    const Vector direction =
        feasible_->project(weights.values + length * scales.cwiseProduct(slope), scales) -
        weights.values;
    const double descent = direction.dot(slope);
    const double ceiling = *std::max_element(recent.begin(), recent.end()) + 1e-14;
    double fraction = 1;
    Weights next = evaluate(weights.values + direction, sharpness);
    while (!(next.at.smooth_loss <= ceiling - 1e-4 * fraction * descent)) {
      fraction *= 0.3;
      if (fraction < 1e-9) return false;
      next = evaluate(weights.values + fraction * direction, sharpness);
    }
    Vector next_slope = gradient(next);
    const double curvature = fraction * direction.dot(slope - next_slope);  // Barzilai-Borwein
    const double moved = fraction * fraction * direction.dot(direction.cwiseQuotient(scales));
    length = curvature > 0 ? std::min(moved / curvature, longest) : longest;
    weights = std::move(next);
    slope = std::move(next_slope);
    recent[step % recent.size()] = weights.at.smooth_loss;
  }
  return gap(weights, slope) <= tolerance;
}

}  // namespace detpick
