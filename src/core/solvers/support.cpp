// reduce_support(): from optimal weights to optimal weights on few candidates.

#include <algorithm>
#include <cmath>

#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"
#include "core/solvers/relaxation.h"
#include "core/solvers/working_set.h"

namespace detpick {
namespace {

// Takes the weights above `floor` if they meet the constraints and lose little.
bool adopt(const Problem& problem, const Vector& weights, double floor, double worst_loss,
           Relaxation& relaxation) {
  const Indices at = positions_where(weights.size(), [&](Index i) { return weights[i] > floor; });
  Indices support = entries_at(relaxation.support, at);
  const auto feasible = problem.feasible->subset(support);
  if (feasible->centre(size_of(at)).size() == 0) return false;
  const Vector projected = feasible->project(gather(weights, at), Vector::Ones(size_of(at)));
  const double loss = problem.objective->loss(projected.cwiseSqrt().asDiagonal() *
                                              problem.candidates->points(support));
  if (!(loss <= worst_loss)) return false;
  relaxation.support = std::move(support);
  relaxation.weights = projected;
  relaxation.loss = loss;
  return true;
}

// A pivoted Cholesky factor of the inner products between the rows' contributions: z z' to the
// information, and one to their cell's total. `order` receives the pivots, heavy rows first.
Matrix contribution_factor(const Matrix& rows, const FeasibleSet& feasible, const Vector& weights,
                           Indices& order, Context& context) {
  constexpr double kMostWork = 2e10;
  const Index count = rows.rows();
  const Vector lengths = rows.rowwise().squaredNorm();
  const double unit = lengths.cwiseAbs2().mean();
  Vector residual = lengths.cwiseAbs2().array() + unit;
  Matrix factor(count, 0);
  Vector column(count);
  Vector known(count);
  for (Index rank = 0; residual.maxCoeff() > 1e-13 * unit; ++rank) {
    context.check();
    if (static_cast<double>(count) * rank * rank > kMostWork) return {};
    Index pivot = 0;
    residual.cwiseProduct(weights.cwiseSqrt()).maxCoeff(&pivot);
    if (residual[pivot] <= 1e-13 * unit) residual.maxCoeff(&pivot);
    if (rank == factor.cols()) factor.conservativeResize(count, std::min(count, 2 * rank + 32));
    times_vector(rows, rows.row(pivot).transpose().eval(), column);
    times_vector(factor.leftCols(rank), factor.row(pivot).head(rank).transpose().eval(), known);
    for (Index i = 0; i < count; ++i) {
      const double inner =
          column[i] * column[i] + (feasible.cell_of(i) == feasible.cell_of(pivot) ? unit : 0);
      factor(i, rank) = (inner - known[i]) / std::sqrt(residual[pivot]);
    }
    residual -= factor.col(rank).cwiseAbs2();
    residual[pivot] = -kInfinity;
    order.push_back(pivot);
  }
  return factor.leftCols(size_of(order));
}

// Caratheodory's construction: each row outside a basis hands its weight to the basis, until it or
// a basic row reaches a bound.
void eliminate(const Matrix& factor, Indices basis, const UseLimits& limits, Vector& weights,
               Context& context) {
  const Index rank = size_of(basis);
  Matrix inverse = invert_upper(gather_rows(factor, basis).transpose());
  std::vector<bool> was_basic(weights.size(), false);
  for (const Index row : basis) was_basic[row] = true;
  Vector shares(rank);
  for (const Index row : top_indices(-weights, weights.size())) {
    if (was_basic[row]) continue;
    context.check();
    times_vector(inverse, factor.row(row).transpose().eval(), shares);
    double moved = weights[row] - limits.at_least(row);
    Index leaving = -1;
    for (Index b = 0; b < rank; ++b) {
      if (std::abs(shares[b]) < 1e-7) continue;
      const Index limit = shares[b] < 0 ? limits.at_least(basis[b]) : limits.at_most(basis[b]);
      const double room = (limit - weights[basis[b]]) / shares[b];
      if (room >= moved) continue;
      moved = std::max(room, 0.0);
      leaving = b;
    }
    weights[row] -= moved;
    for (Index b = 0; b < rank; ++b) weights[basis[b]] += moved * shares[b];
    if (leaving < 0) continue;
    const Matrix pivot_row = inverse.row(leaving) / shares[leaving];
    shares[leaving] -= 1;
    for (Index j = 0; j < rank; ++j) inverse.col(j) -= pivot_row(0, j) * shares;
    basis[leaving] = row;
  }
}

void drop_negligible(const Problem& problem, double worst_loss, Relaxation& relaxation) {
  const double largest = relaxation.weights.maxCoeff();
  for (const double floor : {1e-3, 1e-4, 1e-5, 1e-7, 1e-10}) {
    if (relaxation.weights.minCoeff() > floor * largest) return;
    if (adopt(problem, relaxation.weights, floor * largest, worst_loss, relaxation)) return;
  }
}

// A loss within the gap leaves the weights uncertain by its square root, and people read weights.
// On few candidates the remaining digits are cheap.
void sharpen(const Problem& problem, Relaxation& relaxation, Context& context) {
  if (size_of(relaxation.support) > 100 || !problem.objective->has_exact_gains()) {
    return;
  }
  WorkingSet set(problem, relaxation.support, context);
  WorkingSet::Weights weights = set.evaluate(relaxation.weights, 1);
  if (!std::isfinite(weights.at.loss)) return;
  if (!set.descend(weights, 1e-10, 40)) set.follow_central_path(weights, 1e-11);
  adopt(problem, weights.values, 0, relaxation.loss, relaxation);
}

void merge_equivalent(const Problem& problem, double worst_loss, Relaxation& relaxation,
                      Context& context) {
  const Indices fractional = positions_where(relaxation.weights.size(), [&](Index i) {
    return relaxation.weights[i] < problem.feasible->limits.at_most(relaxation.support[i]);
  });
  if (fractional.size() < 2) return;
  const Indices members = entries_at(relaxation.support, fractional);
  const auto feasible = problem.feasible->subset(members);
  Vector weights = gather(relaxation.weights, fractional);
  Indices basis;
  const Matrix factor =
      contribution_factor(problem.candidates->points(members), *feasible, weights, basis, context);
  if (factor.size() == 0 || basis.size() == members.size()) return;
  eliminate(factor, basis, feasible->limits, weights, context);
  Vector reduced = relaxation.weights;
  for (Index i = 0; i < weights.size(); ++i) reduced[fractional[i]] = weights[i];
  adopt(problem, reduced, 1e-12 * reduced.maxCoeff(), worst_loss, relaxation);
}

}  // namespace

void reduce_support(Problem problem, double gap, Relaxation& relaxation, Context& context) {
  problem.objective = relaxation.objective;
  const double worst_loss = std::max(relaxation.bound + gap, relaxation.loss + 1e-12);
  drop_negligible(problem, worst_loss, relaxation);
  sharpen(problem, relaxation, context);
  merge_equivalent(problem, worst_loss, relaxation, context);
  drop_negligible(problem, worst_loss, relaxation);
}

}  // namespace detpick
