#include "core/design/working_set.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/linalg/products.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

constexpr double kRidge = 1e-11;

// A row's curvature is about its squared gradient, which an exact quota lets differ widely from
// group to group. Such a group trades weight with no other, so it can have a step length of its
// own.
Vector step_scales(const Polytope& polytope, const Vector& weights, const Vector& slope) {
  const Quotas& quotas = polytope.quotas();
  const double overall = weights.dot(slope) / weights.sum();
  Vector scales = Vector::Ones(slope.size());
  for (int g = 1; g < quotas.size(); ++g) {
    if (!quotas.is_leaf(g) || quotas.group(g).lower < quotas.group(g).upper) continue;
    const auto part = [&](auto& values) {
      return values.segment(polytope.first(g), polytope.count(g));
    };
    const double own = part(weights).dot(part(slope));
    if (own > 0)
      part(scales).setConstant(
          std::pow(std::clamp(overall * part(weights).sum() / own, 1e-2, 1e2), 2));
  }
  return scales;
}

}  // namespace

WorkingSet::WorkingSet(const Problem& problem, const Indices& rows, Context& context)
    : problem_(problem),
      context_(context),
      rows_(problem.rows(rows)),
      fixed_(problem.steadied(kRidge)),
      polytope_(problem.quotas, rows, problem.uses) {}

Matrix WorkingSet::runs(const Vector& weights, Index headroom) const {
  Indices support;
  for (Index i = 0; i < weights.size(); ++i) {
    if (weights[i] > 0) support.push_back(i);
  }
  const Vector scales = gather(weights, support).cwiseSqrt();
  Matrix runs(headroom + scales.size(), rows_.cols());
  for (Index j = 0; j < runs.cols(); ++j) {
    const double* from = rows_.col(j).data();
    double* to = runs.col(j).data() + headroom;
    for (Index i = 0; i < scales.size(); ++i) to[i] = scales[i] * from[support[i]];
  }
  return runs;
}

WorkingSet::Point WorkingSet::evaluate(Vector weights, double sharpness) {
  context_.check();
  Point point{std::move(weights), {}, {}};
  Matrix all = runs(point.weights, fixed_.rows());
  all.topRows(fixed_.rows()) = fixed_;
  point.at = problem_.criterion.sensitivity(all, sharpness, point.root);
  const auto d = static_cast<double>(rows_.cols());
  const auto height = static_cast<double>(all.rows() + 2 * problem_.criterion.targets.rows());
  work_ += 2000 + height * d * (1 + 0.03 * d) + 0.1 * d * d * d;
  if (problem_.criterion.kind == Criterion::Kind::largest_eigenvalue) work_ += d * d * (d + 50);
  return point;
}

Vector WorkingSet::gradient(const Point& point) {
  work_ += static_cast<double>(rows_.rows()) * (30 + 0.04 * point.at.factor.size());
  return gradient_of(rows_, problem_.criterion, point.at);
}

double WorkingSet::gap(const Point& point, const Vector& gradient) const {
  return point.at.loss - certified_bound(problem_, point.at,
                                         gather(gradient, polytope_.best_corner(gradient)).sum());
}

bool WorkingSet::descend(Point& point, double tolerance, Index steps) {
  const double sharpness = 2 / tolerance;
  point = evaluate(point.weights, sharpness);
  Vector slope = gradient(point);
  std::array<double, 10> recent{};
  recent.fill(point.at.smooth_loss);
  // The gradient is near 1 / picks, and a longer step than this only loses digits.
  const auto picks = static_cast<double>(problem_.picks());
  const double longest = 1e4 * polytope_.cap() * picks;
  double length = std::min(polytope_.cap(), picks / slope.size()) / slope.maxCoeff();
  const Vector scales = step_scales(polytope_, point.weights, slope);
  for (Index step = 0; step < steps; ++step) {
    if ((step % 2 == 0 && gap(point, slope) <= tolerance) || context_.out_of_time()) return true;
    const Vector direction =
        polytope_.project(point.weights + length * scales.cwiseProduct(slope)) - point.weights;
    const double descent = direction.dot(slope);
    const double ceiling = *std::max_element(recent.begin(), recent.end()) + 1e-14;
    double fraction = 1;
    Point next = evaluate(point.weights + direction, sharpness);
    while (!(next.at.smooth_loss <= ceiling - 1e-4 * fraction * descent)) {
      fraction *= 0.3;
      if (fraction < 1e-9) return false;
      next = evaluate(point.weights + fraction * direction, sharpness);
    }
    Vector next_slope = gradient(next);
    const double curvature = fraction * direction.dot(slope - next_slope);  // Barzilai-Borwein
    length = curvature > 0
                 ? fraction * fraction * direction.dot(direction.cwiseQuotient(scales)) / curvature
                 : longest;
    length = std::min(length, longest);
    point = std::move(next);
    slope = std::move(next_slope);
    recent[step % recent.size()] = point.at.smooth_loss;
  }
  return gap(point, slope) <= tolerance;
}

}  // namespace detpick
