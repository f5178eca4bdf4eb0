#include "core/objective/criterion.h"

#include <cmath>

#include "core/linalg/column_basis.h"
#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"
#include "core/objective/exchange_formulas.h"

namespace detpick {
namespace {

// Replaces each inner product by its exchange's rise in the determinant, times `scale`.
struct DeterminantGains {
  template <int Lanes>
  static DETPICK_INLINE void run(double* inners, const double* leverages, Index count, double slack,
                                 double scale) {
    Index i = 0;
    for (; i + Lanes <= count; i += Lanes) {
      Pack<Lanes> inner, leverage, ratio;
      load(inner, inners + i);
      load(leverage, leverages + i);
      determinant_ratio(slack, leverage, inner, ratio);
      ratio = (ratio - 1) * scale;
      store(ratio, inners + i);
    }
    for (; i < count; ++i) inners[i] = (Pair(1 - slack, leverages[i], inners[i]).ratio - 1) * scale;
  }
};

}  // namespace

Matrix Targets::compressed(Context& context) const {
  if (all.rows() <= transform.cols()) return product(all, transform);
  const Spectrum spectrum =
      symmetric_eigen(sum_row_blocks(all.rows(), all.cols(), context, [&](Index first, Index n) {
        return gram(product(all.middleRows(first, n), transform));
      }));
  const Index kept = std::min(rank, transform.cols());
  return spectrum.values.head(kept).cwiseMax(0).cwiseSqrt().asDiagonal() *
         spectrum.vectors.leftCols(kept).transpose();
}

CriterionPtr make_total_variance(ModelPtr model, const Targets& targets, Context& context) {
  const bool singular = targets.rank < model->fixed.cols() - model->blocks;
  auto sum = std::make_shared<Criterion>(std::move(model), targets.compressed(context), singular);
  sum->offset = targets.offset;
  return sum;
}

Criterion::Criterion(ModelPtr model, Matrix targets, bool singular)
    : model_(std::move(model)), targets_(std::move(targets)) {
  parameters = model_->fixed.cols();
  exchange_cost = targets_.size() > 0 ? 2 : 1;
  may_be_singular = singular && !model_->exact_blocks;
  if (!may_be_singular) hessian_rank = static_cast<double>(parameters) * (parameters + 1) / 2;
}

Matrix Criterion::with_fixed(const MatrixView& runs, double ridge) const {
  if (!may_be_singular || ridge == 0) return stack_rows(model_->fixed, runs);
  const double size = std::sqrt(ridge * static_cast<double>(model_->picks));
  return stack_rows(stack_rows(model_->fixed, size * Matrix::Identity(parameters, parameters)),
                    runs);
}

bool Criterion::root_of(const MatrixView& runs, double ridge, Matrix& root) const {
  if (model_->fixed.rows() == 0 && !may_be_singular) return information_root(runs, root);
  return information_root(with_fixed(runs, ridge), root);
}

Matrix Criterion::span_with(const MatrixView& runs) const {
  return extend_span(model_->fixed_span, runs, model_->tolerance);
}

bool Criterion::spans(const MatrixView& runs) const { return span_with(runs).cols() == parameters; }

// Each point's part outside the fixed rows' span, or zero if that is round-off.
Matrix Criterion::directions(const MatrixView& points) const {
  const Index known = model_->fixed_span.cols();
  if (known == 0) return points;
  const Matrix basis = span_with(Matrix::Identity(parameters, parameters));
  Matrix outside = product(points, basis.rightCols(basis.cols() - known));
  for (Index i = 0; i < points.rows(); ++i) {
    if (outside.row(i).norm() <= model_->tolerance * points.row(i).norm()) outside.row(i).setZero();
  }
  return outside;
}

double Criterion::loss_at(const Matrix& root) const {
  return std::log(row_scores(targets_, root).sum());
}

double Criterion::loss(const MatrixView& runs) const {
  Matrix root;
  const Matrix span = may_be_singular ? span_with(runs) : Matrix();
  if (!may_be_singular || span.cols() == parameters) {
    return root_of(runs, 0, root) ? loss_at(root) : kInfinity;
  }
  const bool estimable =
      span.cols() > 0 && extend_span(span, targets_, 100 * model_->tolerance).cols() == span.cols();
  if (!estimable || !information_root(product(with_fixed(runs, 0), span), root)) return kInfinity;
  return loss_at(product(span, root));
}

void Criterion::differentiate(Sensitivity& at) const {
  const Matrix local = product(targets_, at.root);
  at.loss = at.smooth_loss = at.dual_loss = std::log(local.squaredNorm());
  at.factor = product_transposed(at.root, local) / local.norm();
}

Sensitivity Criterion::sensitivity(const MatrixView& runs, double ridge, double sharpness) const {
  Sensitivity at;
  at.sharpness = sharpness;
  if (root_of(runs, ridge, at.root)) differentiate(at);
  return at;
}

Vector Criterion::gradient(const MatrixView& points, const Sensitivity& at) const {
  if (points.cols() < parameters) return Placements(points, at.factor).squared_norms();
  return row_scores(points, at.factor);
}

double Criterion::fixed_gradient(const Sensitivity& at) const {
  return row_scores(model_->fixed, at.factor).sum();
}

// With G = Z M^-1 Z' and H = Z F F' Z', it is 2 G o H - g g'.
Matrix Criterion::hessian(const MatrixView& points, const Sensitivity& at) const {
  const Matrix local = product(points, at.root);
  const Matrix images = product(points, at.factor);
  const Vector slope = images.rowwise().squaredNorm();
  Matrix hessian = product_transposed(local, local);
  hessian.array() *= 2 * product_transposed(images, images).array();
  multiply(slope, slope, hessian, kSubtractTransposed);
  return hessian;
}

// Where M is the identity and the weight of the trace is diagonal, 2 G o H is a sum over pairs of
// coordinates. Without - g g' it is the curvature of the criterion, and not of its logarithm.
Matrix Criterion::hessian_root(const MatrixView& points, const Sensitivity& at) const {
  Matrix local = product(points, at.root);
  Vector importance = Vector::Constant(parameters, 0.5 / static_cast<double>(parameters));
  if (targets_.size() > 0) {
    const Spectrum spectrum = symmetric_eigen(gram(product(targets_, at.root)));
    local = product(local, spectrum.vectors);
    importance = spectrum.values.cwiseMax(0) / spectrum.values.sum();
  }
  Matrix root(points.rows(), static_cast<Index>(hessian_rank));
  for (Index a = 0, column = 0; a < parameters; ++a) {
    for (Index b = 0; b <= a; ++b) {
      const double size = std::sqrt((importance[a] + importance[b]) * (a == b ? 1 : 2));
      root.col(column++) = size * local.col(a).cwiseProduct(local.col(b));
    }
  }
  return root;
}

// For a maximum this is the fall of the trace criterion with the same gradient, which is larger.
Matrix Criterion::exchange_gains(const MatrixView& entering, const MatrixView& leaving,
                                 const Sensitivity& at) const {
  using Column = Eigen::ArrayXd;
  const bool traced = targets_.size() > 0;
  const Matrix in = product(entering, at.root);
  const Matrix out = product(leaving, at.root);
  const Column leverage = row_scores(entering, at.root);
  const Column benefit = traced ? gradient(entering, at) : Vector();
  const Vector own_benefit = gradient(leaving, at);
  const Matrix weighted =
      traced ? product_transposed(product(entering, at.factor), product(leaving, at.factor))
             : Matrix();
  Matrix gains = product_transposed(in, out);
  Column inner, ratio, fall;
  for (Index j = 0; j < gains.cols(); ++j) {
    const double slack = 1 - out.row(j).squaredNorm();
    if (!traced) {
      run_vectorized<DeterminantGains>(gains.col(j).data(), leverage.data(), gains.rows(), slack,
                                       1 / static_cast<double>(parameters));
      continue;
    }
    inner = gains.col(j);
    determinant_ratio(slack, leverage, inner, ratio);
    trace_fall<Column>(slack, own_benefit[j], leverage, benefit, inner, weighted.col(j), ratio,
                       fall);
    gains.col(j) = (ratio > kSingularRatio).select(fall, -kInfinity);
  }
  return gains;
}

double Criterion::exact_bound(const Candidates& candidates, const FeasibleSet& feasible,
                              Context& context) const {
  Matrix root;
  if (feasible.picks() >= parameters || model_->blocks > 0 || is_linear ||
      model_->fixed_span.cols() < parameters || !information_root(model_->fixed, root)) {
    return -kInfinity;
  }
  return few_runs_bound(root, candidates.scores(root, context), feasible);
}

// Where the prior is the identity, the runs add a matrix of rank k whose trace is the sum of their
// leverages. At best it shrinks the k largest prior variances, and leaves the others (interlacing).
double Criterion::few_runs_bound(const Matrix& root, const Vector& leverages,
                                 const FeasibleSet& feasible) const {
  const Index k = feasible.picks();
  const Vector spreads = singular_spectrum(product(targets_, root)).values;
  const double trace = static_cast<double>(k) + feasible.maximize(leverages).value;
  return std::log(std::pow(spreads.head(k).sum(), 2) / trace +
                  spreads.tail(parameters - k).squaredNorm());
}

}  // namespace detpick
