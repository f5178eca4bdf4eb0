// The interior-point solver of WorkingSet.

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"
#include "core/solvers/working_set.h"

namespace detpick {
namespace {

// The constraints, sorted into those that hold with equality everywhere and the inequalities. An
// inequality bounds one "term", a weight or a sum of weights: sign * (term - limit) >= 0.
struct Barrier {
  using Array = Eigen::ArrayXd;

  Barrier(const FeasibleSet& feasible, const Vector& centre) : movable(centre.size()) {
    constexpr double kTight = 1e-10;
    std::vector<double> signs, limits;
    // False if the term is at a limit, and so is there everywhere.
    const auto bound_term = [&](Index term, double value, double lower, double upper) {
      const double margin = kTight * std::max(std::abs(value), 1.0);
      if (!(value > lower + margin && value < upper - margin)) return false;
      for (const double side : {1, -1}) {
        if (std::isinf(side > 0 ? lower : upper)) continue;
        terms.push_back(term);
        signs.push_back(side);
        limits.push_back(side > 0 ? lower : upper);
      }
      return true;
    };
    for (Index i = 0; i < centre.size(); ++i) {
      const Index most = feasible.limits.at_most(i);
      const double upper = most < feasible.picks() ? static_cast<double>(most) : kInfinity;
      movable[i] = bound_term(i, centre[i], feasible.limits.at_least(i), upper) ? 1 : 0;
    }
    const Sums all = feasible.sums(centre.size());
    Matrix dense = Matrix::Zero(all.sums(), centre.size());
    for (Index i = 0; i < centre.size(); ++i) all.add_to_sums(i, 1, dense.col(i));
    Indices kept;
    for (Index s = 0; s < all.lower.size(); ++s) {
      const Vector coefficients = dense.row(s);
      if (coefficients.cwiseAbs().dot(movable) == 0) continue;
      if (std::isinf(all.lower[s]) && std::isinf(all.upper[s])) continue;
      bound_term(centre.size() + size_of(kept), coefficients.dot(centre), all.lower[s],
                 all.upper[s]);
      kept.push_back(s);
    }
    sums = gather_rows(dense, kept).transpose();
    sign = VectorMap(signs.data(), size_of(signs));
    limit = VectorMap(limits.data(), size_of(limits));
  }

  Array change(const Vector& step) const {
    Vector all(sums.rows() + sums.cols());
    all.head(sums.rows()) = step;
    cross_times_vector(sums, step, all.tail(sums.cols()));
    return sign * gather(all, terms).array();
  }
  Array slack(const Vector& weights) const { return change(weights) - sign * limit; }
  double value(const Vector& weights) const { return -slack(weights).log().sum(); }
  // Adds up one number per inequality, term by term.
  Vector by_term(const Array& values) const {
    Vector totals = Vector::Zero(sums.rows() + sums.cols());
    for (Index i = 0; i < values.size(); ++i) totals[terms[i]] += values[i];
    return totals;
  }
  Vector push(const Vector& weights) const {
    const Vector totals = by_term(sign / slack(weights));
    return totals.head(sums.rows()) + product(sums, totals.tail(sums.cols()));
  }

  // Solves (hessian + root * root' + barrier curvature) step = force, keeping the equalities. One
  // of `hessian` and `root` is empty. The sums and the root enter through a Schur complement, which
  // stays accurate as sums become tight.
  bool newton_step(Matrix hessian, const Matrix& root, const Vector& weights, const Vector& force,
                   Vector& step) const {
    const Vector curvature = by_term(dual / slack(weights));
    const Array stiffness = curvature.tail(sums.cols());
    const Array diagonal = curvature.head(sums.rows()).array() + (1 - movable.array());
    Vector give = Vector::Ones(sums.cols() + root.cols());
    give.head(sums.cols()) = (stiffness > 0).select(1 / stiffness, 0);
    const bool dense = hessian.size() > 0;
    const Vector scale = dense ? movable : Vector(movable.array() * diagonal.rsqrt());
    Matrix sides(sums.rows(), give.size());
    sides.leftCols(sums.cols()) = scale.asDiagonal() * sums;
    step = force.cwiseProduct(scale);
    if (dense) {
      hessian = movable.asDiagonal() * hessian * movable.asDiagonal();
      hessian.diagonal() = (1 + 1e-14) * (hessian.diagonal().array() + diagonal);
      if (!cholesky(hessian)) return false;
      solve_lower(hessian, sides);
      solve_lower(hessian, step);
    } else {
      sides.rightCols(root.cols()) = scale.asDiagonal() * root;
    }
    Matrix schur = gram(sides);
    schur.diagonal() *= 1 + 1e-13;  // one equality may follow from others
    schur.diagonal() += give;
    if (!cholesky(schur)) return false;
    // Further passes remove what round-off left in the equalities.
    Vector multipliers = Vector::Zero(give.size());
    Vector correction(give.size()), image(step.size());
    for (int pass = 0; pass < (dense ? 2 : 3); ++pass) {
      cross_times_vector(sides, step, correction);
      correction -= give.cwiseProduct(multipliers);
      solve_cholesky(schur, correction);
      multipliers += correction;
      times_vector(sides, correction, image);
      step -= image;
    }
    if (dense) solve_lower_transposed(hessian, step);
    step.array() *= scale.array();
    return step.allFinite();
  }

  // The longest step, up to one, that stays clear of the bounds.
  double reach(const Vector& weights, const Vector& step) const {
    return 1 / std::max(1.0, (-change(step) / slack(weights)).maxCoeff() / 0.995);
  }

  void update_duals(const Vector& before, const Vector& step, const Vector& after, double level) {
    const Array central = level / slack(after);
    dual = ((level - dual * change(step)) / slack(before)).max(central / 30).min(central * 30);
  }

  Vector movable;
  Matrix sums;
  Indices terms;
  Array sign, limit, dual;
};

}  // namespace

void WorkingSet::follow_central_path(Weights& weights, double tolerance) {
  const bool maximum = objective_->has_kinks;
  const Vector centre = feasible_->centre(points_.rows());
  Barrier barrier(*feasible_, centre);
  const auto count = static_cast<double>(barrier.terms.size());
  if (count == 0) return;

  // The barrier's share of the gap is `spread`, and a maximum is softened by as much.
  double spread = 0.05;
  const double narrowest = tolerance / (maximum ? 6 : 3);
  Weights here = evaluate(0.8 * weights.values + 0.2 * centre, 1 / spread);
  if (!std::isfinite(here.at.loss)) return;
  barrier.dual = spread / count / barrier.slack(here.values);
  const auto merit = [&](const Weights& w) {
    return w.at.smooth_loss + spread / count * barrier.value(w.values);
  };
  Vector last_centre = here.values;
  double best_gap = kInfinity;
  for (int iteration = 0, idle = 0; iteration < 300 && idle < 12; ++iteration) {
    const Vector slope = gradient(here);
    const double current_gap = gap(here, slope);
    idle = spread > narrowest || current_gap < 0.9 * best_gap ? 0 : idle + 1;
    if (current_gap < best_gap) std::tie(best_gap, weights) = std::pair(current_gap, here);
    if (best_gap <= tolerance || context_.out_of_time()) return;

    const double level = spread / count;
    Vector force = slope + level * barrier.push(here.values);
    // The total is fixed, so a constant force does nothing but cost digits.
    force.array() -= force.dot(here.values) / here.values.sum();
    Vector step;
    const auto size = static_cast<double>(centre.size());
    const bool thin = has_thin_hessian();
    const double side = thin ? objective_->hessian_rank + feasible_->sum_count() : size;
    work_ += size * side * (3 + 0.02 * side + 0.1 * (points_.cols() + here.at.shares.size()));
    if (!barrier.newton_step(thin ? Matrix() : objective_->hessian(points_, here.at),
                             thin ? objective_->hessian_root(points_, here.at) : Matrix(),
                             here.values, force, step)) {
      return;
    }

    const double descent = force.dot(step);
    const double ceiling = merit(here) + 1e-3 * narrowest;
    double length = barrier.reach(here.values, step);
    Weights next = evaluate(here.values + length * step, 1 / spread);
    while (!(merit(next) <= ceiling - 1e-4 * length * descent)) {
      length /= 2;
      if (length < 1e-12) return;
      next = evaluate(here.values + length * step, 1 / spread);
    }
    barrier.update_duals(here.values, step, next.values, level);
    here = std::move(next);
    // Near a kink Newton's steps are short however far the centre is, so the gap must confirm it.
    const bool centred =
        !maximum ? descent < 2 * spread : descent < spread * (best_gap < 2 * spread ? 0.1 : 1e-6);
    if (!(spread > narrowest && centred)) continue;
    spread = maximum ? spread / 4 : std::max(narrowest, 0.12 * spread);
    if (!maximum) continue;
    // A sharper softening all but drops the lesser terms, and Newton's steps would then overshoot
    // them. The path is nearly straight, and going on along it keeps their shares.
    const Vector ahead = (here.values - std::exchange(last_centre, here.values)) / 4;
    next = evaluate(here.values + barrier.reach(here.values, ahead) * ahead, 1 / spread);
    here = evaluate(here.values, 1 / spread);
    if (merit(next) < merit(here)) here = std::move(next);
  }
}

}  // namespace detpick
