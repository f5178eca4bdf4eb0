#include "core/variables/ridge_solver.h"

#include <algorithm>
#include <cmath>

#include "core/linalg/decompositions.h"
#include "core/linalg/large_symmetric.h"
#include "core/linalg/products.h"
#include "core/linalg/simd_wide.h"
#include "core/linalg/tall.h"
#include "core/runtime/failure.h"
#include "core/variables/factored.h"

namespace detpick::variables {
namespace {

constexpr Index kMostCorrections = 300;
constexpr const char* kSingular =
    "The columns are collinear, and the prior variances are too large to tell them apart. Lower "
    "`v0` and `v1`.";

Vector times(const Matrix& a, const Vector& v) {
  Vector out(a.rows());
  times_vector(a, v, out);
  return out;
}

// The lower triangle of ZZ', for the standardized columns Z.
Matrix row_gram(const Rows& data, Context& context) {
  constexpr Index kDepth = 256;
  constexpr Index kStrip = 192;
  const Index rows = data.rows();
  const Indices all = all_indices(data.columns());
  Matrix out = Matrix::Zero(rows, rows);
  Matrix block;
  for (Index first = 0; first < data.columns(); first += kDepth) {
    block.resize(rows, std::min(kDepth, data.columns() - first));
    data.standardize(&all[first], 0, block);
    const auto work = static_cast<double>(block.size() * rows);
    run_tasks(context, (rows + kStrip - 1) / kStrip, work, [&](Index strip, int) {
      const Index top = strip * kStrip;
      const Index width = std::min(kStrip, rows - top);
      multiply(block.bottomRows(rows - top), block.middleRows(top, width),
               out.block(top, top, rows - top, width), {1, true, true, false});
    });
  }
  return out;
}

// The sum of (x - mean) * v.
struct CentredDot {
  template <int Lanes>
  static DETPICK_INLINE double run(const double* x, double mean, const double* v, Index count) {
    Pack<Lanes> sums[2] = {};
    Index i = 0;
    while (i + Index{2} * Lanes <= count) {
      DETPICK_UNROLL
      for (Pack<Lanes>& sum : sums) {
        Pack<Lanes> left, right;
        load(left, x + i);
        load(right, v + i);
        sum += (left - mean) * right;
        i += Lanes;
      }
    }
    sums[0] += sums[1];
    double total = sum_lanes(sums[0]);
    for (; i < count; ++i) total += (x[i] - mean) * v[i];
    return total;
  }
};

// out += (x - mean) * by.
struct AddCentred {
  template <int Lanes>
  static DETPICK_INLINE void run(const double* x, double mean, double by, double* out,
                                 Index count) {
    Index i = 0;
    for (; i + Lanes <= count; i += Lanes) {
      Pack<Lanes> values, sum;
      load(values, x + i);
      load(sum, out + i);
      sum += (values - mean) * by;
      store(sum, out + i);
    }
    for (; i < count; ++i) out[i] += (x[i] - mean) * by;
  }
};

// Cuts the error by 1e5 in the system's own norm. advance(length) moves the caller's solution along
// the direction that `apply` saw last.
template <class Apply, class Precondition, class Advance>
void conjugate_gradients(Vector& residual, const Apply& apply, const Precondition& precondition,
                         const Advance& advance, Context& context) {
  Vector direction = precondition(residual);
  double energy = residual.dot(direction);
  const double enough = std::max(1e-10 * energy, 1e-18);
  for (Index step = 0; step < 500 && energy > enough; ++step) {
    context.check();
    const Vector applied = apply(direction);
    const double length = energy / direction.dot(applied);
    advance(length, direction);
    residual -= length * applied;
    const Vector preconditioned = precondition(residual);
    const double before = energy;
    energy = residual.dot(preconditioned);
    direction = preconditioned + energy / before * direction;
  }
}

}  // namespace

RidgeSolver::RidgeSolver(const Rows& data, Context& context)
    : data_(data),
      context_(context),
      wide_(data.columns() > std::max(data.rows(), kMostDirectColumns)),
      response_(std::sqrt(freedom()) * data.response()),
      response_cross_(freedom() * data.response_cross()) {
  const Indices all = all_indices(columns());
  gram_ = wide_ ? row_gram(data, context) : data.cross(all, all, context);
  gram_ *= freedom();
}

// Sets image = X (weights * cross), and first with `alpha` cross = X'alpha. Both read a column
// while it is in the cache.
void RidgeSolver::wide_pass(const Vector* alpha, Vector& cross, const Vector& weights,
                            Vector& image) const {
  constexpr Index kParts = 8;
  const Index rows = data_.rows();

  const double scale = std::sqrt(freedom());
  cross.resize(columns());
  Matrix partial = Matrix::Zero(rows, kParts);
  run_tasks(context_, kParts, 3.0 * rows * columns(), [&](Index part, int) {
    for (Index j = columns() * part / kParts; j < columns() * (part + 1) / kParts; ++j) {
      const double* x = data_.raw(j).data();
      const double unit = 1 / data_.origin(j).length;
      if (alpha != nullptr)
        cross[j] = scale * unit * run_wide<CentredDot>(rows, x, data_.mean(j), alpha->data(), rows);
      run_wide<AddCentred>(rows, x, data_.mean(j), unit * cross[j] * weights[j],
                           partial.col(part).data(), rows);
    }
  });
  image = times(partial, Vector::Constant(kParts, scale));
}

Estimate RidgeSolver::estimate_at(Vector eta) const {
  Estimate estimate{std::move(eta), {}};
  if (wide_) {
    wide_pass(nullptr, estimate.eta, Vector::Ones(columns()), estimate.image);
  } else {
    estimate.image = times(gram_, estimate.eta);
  }
  return estimate;
}

double RidgeSolver::residual_squares(const Estimate& at, double tau) const {
  if (wide_) return (tau * response_ - at.image).squaredNorm();
  return std::max(tau * tau * freedom() + at.eta.dot(at.image - 2 * tau * response_cross_), 0.0);
}

Vector RidgeSolver::residual_cross(const Estimate& at, double tau) const {
  return tau * response_cross_ - at.image;
}

double RidgeSolver::residual_along(const Estimate& at, double tau, const Estimate& step) const {
  return wide_ ? step.image.dot(tau * response_ - at.image) : step.eta.dot(residual_cross(at, tau));
}

void RidgeSolver::set_spike_precision(double precision) {
  spike_precision_ = precision;
  solved_.clear();
  if (columns() <= kMostDirectColumns) return;
  base_ = gram_ / (wide_ ? precision : 1);
  base_.diagonal().array() += wide_ ? 1 : precision;
  if (!large_cholesky(base_, context_)) throw Failure(kSingular);
}

RidgeSolver::Operator RidgeSolver::preconditioner(const Vector& precisions) {
  Indices active;
  for (const Index j : top_indices(-precisions, std::min(kMostCorrections, base_.rows()))) {
    if (1.05 * precisions[j] < spike_precision_) active.push_back(j);
  }
  const Index count = size_of(active);
  if (size_of(solved_) > 4 * kMostCorrections) solved_.clear();
  Matrix directions = Matrix::Zero(base_.rows(), count);
  if (wide_) data_.standardize(active.data(), 0, directions);
  directions *= std::sqrt(freedom());
  Matrix solved(base_.rows(), count);
  for (Index a = 0; a < count; ++a) {
    context_.check();
    if (!wide_) directions(active[a], a) = 1;
    Vector& known = solved_[active[a]];
    if (known.size() == 0) known = solve_factored(base_, directions.col(a));
    solved.col(a) = known;
  }
  // The changes are all of one sign, so this is positive definite but for rounding.
  const double sign = wide_ ? 1 : -1;
  Matrix capacitance = sign * cross_product(directions, solved);
  for (Index a = 0; a < count; ++a) {
    const double precision = precisions[active[a]];
    capacitance(a, a) +=
        (wide_ ? precision * spike_precision_ : 1) / (spike_precision_ - precision);
  }
  const bool corrected = cholesky(capacitance);
  return [this, solved, capacitance, sign, corrected](const Vector& residual) {
    Vector out = solve_factored(base_, residual);
    if (!corrected) return out;
    Vector overlaps(solved.cols());
    cross_times_vector(solved, residual, overlaps);
    out -= sign * times(solved, solve_factored(capacitance, overlaps));
    return out;
  };
}

Estimate RidgeSolver::solve(const Vector& precisions, double tau, const Vector& shift,
                            const Estimate& from, WarmStart& warm) {
  if (columns() <= kMostDirectColumns) {
    Matrix system = gram_;
    system.diagonal() += precisions;
    if (!cholesky(system)) throw Failure(kSingular);
    return estimate_at(solve_factored(system, tau * response_cross_ + shift));
  }
  if (!wide_) {
    Vector eta = from.eta;
    Vector residual = residual_cross(from, tau) + shift - precisions.cwiseProduct(eta);
    conjugate_gradients(
        residual,
        [&](const Vector& v) -> Vector { return times(gram_, v) + precisions.cwiseProduct(v); },
        preconditioner(precisions), [&](double length, const Vector& v) { eta += length * v; },
        context_);
    return estimate_at(eta);
  }

  if (warm.alpha.size() == 0) warm = {Vector::Zero(data_.rows()), Vector::Zero(columns())};
  const Vector weights = precisions.cwiseInverse();
  Estimate solution = estimate_at(weights.cwiseProduct(warm.cross + shift));
  Vector residual = tau * response_ - solution.image - warm.alpha;
  Vector cross, image;
  const auto apply = [&](const Vector& v) -> Vector {
    wide_pass(&v, cross, weights, image);
    return v + image;
  };
  const auto advance = [&](double length, const Vector& v) {
    warm.alpha += length * v;
    warm.cross += length * cross;
    solution.eta += length * weights.cwiseProduct(cross);
    solution.image += length * image;
  };
  conjugate_gradients(residual, apply, preconditioner(precisions), advance, context_);
  return solution;
}

}  // namespace detpick::variables
