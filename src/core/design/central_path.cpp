// The interior-point solver of WorkingSet.

#include <algorithm>
#include <cmath>

#include "core/design/working_set.h"
#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

// A range of weights whose sum is bounded on one side: sign * (sum - limit) >= 0.
struct Inequality {
  Index first, count;
  double sign, limit;
  int row;  // its place among the group constraints, or -1 for a single weight
  double dual = 0;

  double change(const Vector& step) const { return sign * step.segment(first, count).sum(); }
  double slack(const Vector& weights) const { return change(weights) - sign * limit; }
};

// The polytope's constraints, sorted into those that hold with equality everywhere and the rest.
struct Constraints {
  Constraints(const Polytope& polytope, const Vector& centre) : movable(centre.size()) {
    constexpr double kTight = 1e-10;
    const Quotas& quotas = polytope.quotas();
    for (Index i = 0; i < centre.size(); ++i) {
      movable[i] = centre[i] > kTight && centre[i] < polytope.cap() - kTight ? 1 : 0;
      if (movable[i] == 0) continue;
      inequalities.push_back({i, 1, 1, 0, -1});
      if (polytope.cap() < quotas.picks()) inequalities.push_back({i, 1, -1, polytope.cap(), -1});
    }
    for (int g = 0; g < quotas.size(); ++g) {
      const Index first = polytope.first(g);
      const Index count = polytope.count(g);
      if (movable.segment(first, count).sum() == 0) continue;
      const double sum = centre.segment(first, count).sum();
      const auto lower = static_cast<double>(quotas.group(g).lower);
      const auto upper = static_cast<double>(quotas.group(g).upper);
      const auto row = static_cast<int>(groups.size());
      const std::size_t before = inequalities.size();
      if (sum > lower + kTight * sum && sum < upper - kTight * sum) {
        if (lower > 0) inequalities.push_back({first, count, 1, lower, row});
        if (upper < quotas.picks()) inequalities.push_back({first, count, -1, upper, row});
        if (inequalities.size() == before) continue;
      }
      groups.emplace_back(first, count);
    }
  }

  double barrier(const Vector& weights) const {
    double sum = 0;
    for (const Inequality& bound : inequalities) sum -= std::log(bound.slack(weights));
    return sum;
  }

  // Solves (hessian + barrier curvature) step = force, keeping the equalities. Group constraints
  // enter through a Schur complement, which stays accurate as they become tight.
  bool newton_step(Matrix hessian, const Vector& weights, const Vector& force, Vector& step) const {
    const Index count = size_of(groups);
    Vector stiffness = Vector::Zero(count);
    for (const Inequality& bound : inequalities) {
      const double curvature = bound.dual / bound.slack(weights);
      (bound.row < 0 ? hessian(bound.first, bound.first) : stiffness[bound.row]) += curvature;
    }
    for (Index i = 0; i < movable.size(); ++i) {
      if (movable[i] > 0) continue;
      hessian.row(i).setZero();
      hessian.col(i).setZero();
      hessian(i, i) = 1;
    }
    hessian.diagonal() *= 1 + 1e-14;
    if (!cholesky(hessian)) return false;
    Matrix sides = Matrix::Zero(movable.size(), count + 1);
    for (Index g = 0; g < count; ++g) {
      sides.col(g).segment(groups[g].first, groups[g].second) =
          movable.segment(groups[g].first, groups[g].second);
    }
    sides.col(count) = force.cwiseProduct(movable);
    solve_lower(hessian, sides);
    Matrix schur = gram(sides.leftCols(count));
    schur.diagonal() *= 1 + 1e-13;  // a parent's equality may follow from its children's
    for (Index g = 0; g < count; ++g) schur(g, g) += stiffness[g] > 0 ? 1 / stiffness[g] : 0;
    if (!cholesky(schur)) return false;
    // A second pass removes what round-off left in the equalities.
    step = sides.col(count);
    Vector multipliers = Vector::Zero(count);
    for (int pass = 0; pass < 2; ++pass) {
      Matrix correction = cross_product(sides.leftCols(count), step);
      for (Index g = 0; g < count; ++g) {
        if (stiffness[g] > 0) correction(g, 0) -= multipliers[g] / stiffness[g];
      }
      solve_cholesky(schur, correction);
      multipliers += correction;
      step -= product(sides.leftCols(count), correction);
    }
    for (Index i = step.size() - 1; i >= 0; --i) {
      const Index below = step.size() - i - 1;
      step[i] = (step[i] - hessian.col(i).tail(below).dot(step.tail(below))) / hessian(i, i);
    }
    return step.allFinite();
  }

  // The longest step, up to one, that stays clear of the bounds.
  double reach(const Vector& weights, const Vector& step) const {
    double length = 1;
    for (const Inequality& bound : inequalities) {
      const double change = bound.change(step);
      if (change < 0) length = std::min(length, -0.995 * bound.slack(weights) / change);
    }
    return length;
  }

  void update_duals(const Vector& before, const Vector& step, const Vector& after, double level) {
    for (Inequality& bound : inequalities) {
      const double newton = (level - bound.dual * bound.change(step)) / bound.slack(before);
      const double central = level / bound.slack(after);
      bound.dual = std::clamp(newton, central / 30, central * 30);
    }
  }

  Vector movable;
  std::vector<Inequality> inequalities;
  std::vector<std::pair<Index, Index>> groups;  // first row and count
};

}  // namespace

void WorkingSet::follow_central_path(Point& point, double tolerance) {
  const Criterion& criterion = problem_.criterion;
  const Vector centre = polytope_.centre();
  Constraints constraints(polytope_, centre);
  const auto count = static_cast<double>(constraints.inequalities.size());
  if (count == 0) return;

  // The barrier's share of the gap is `spread`, and a maximum is softened by as much.
  double spread = 0.05;
  const double narrowest = tolerance / (criterion.is_maximum() ? 6 : 3);
  Point here = evaluate(0.8 * point.weights + 0.2 * centre, 1 / spread);
  if (!std::isfinite(here.at.loss)) return;
  for (Inequality& bound : constraints.inequalities) {
    bound.dual = spread / count / bound.slack(here.weights);
  }
  double best_gap = gap(point, gradient(point));
  int idle = 0;
  for (int iteration = 0; iteration < 300 && idle < 12; ++iteration) {
    const Vector slope = gradient(here);
    const double current_gap = gap(here, slope);
    idle = spread > narrowest || current_gap < 0.9 * best_gap ? 0 : idle + 1;
    if (current_gap < best_gap || iteration == 0) {
      best_gap = current_gap;
      point = here;
    }
    if (best_gap <= tolerance || context_.out_of_time()) return;

    const double level = spread / count;
    Vector force = slope;
    for (const Inequality& bound : constraints.inequalities) {
      force.segment(bound.first, bound.count).array() +=
          bound.sign * level / bound.slack(here.weights);
    }
    // The total is fixed, so a constant force does nothing but cost digits.
    force.array() -= force.dot(here.weights) / here.weights.sum();
    Vector step;
    const auto size = static_cast<double>(centre.size());
    work_ += size * size * (3 + 0.02 * size + 0.1 * (rows_.cols() + here.at.shares.size()));
    if (!constraints.newton_step(criterion.hessian(rows_, here.root, here.at, 1 / spread),
                                 here.weights, force, step)) {
      return;
    }

    const double descent = force.dot(step);
    const double merit = here.at.smooth_loss + level * constraints.barrier(here.weights);
    double length = constraints.reach(here.weights, step);
    Point next = evaluate(here.weights + length * step, 1 / spread);
    while (!(next.at.smooth_loss + level * constraints.barrier(next.weights) <=
             merit - 1e-4 * length * descent + 1e-3 * narrowest)) {
      length /= 2;
      if (length < 1e-8) return;
      next = evaluate(here.weights + length * step, 1 / spread);
    }
    constraints.update_duals(here.weights, step, next.weights, level);
    here = std::move(next);
    if (spread > narrowest && descent < spread * (criterion.is_maximum() ? 0.1 : 2)) {
      spread = std::max(narrowest, spread * (criterion.is_maximum() ? 0.25 : 0.12));
      if (criterion.is_maximum()) here = evaluate(here.weights, 1 / spread);
    }
  }
}

}  // namespace detpick
