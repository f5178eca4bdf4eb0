#include "core/design/problem.h"

#include <algorithm>
#include <cmath>

#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

using Kind = Criterion::Kind;

// At most `rank` rows with the same cross product as targets * transform.
Matrix compress(const MatrixView& targets, const Matrix& transform, Index rank, Context& context) {
  if (targets.rows() <= transform.cols()) return product(targets, transform);
  const Spectrum spectrum = symmetric_eigen(
      sum_row_blocks(targets.rows(), targets.cols(), context, [&](Index first, Index count) {
        return gram(product(targets.middleRows(first, count), transform));
      }));
  rank = std::min(rank, transform.cols());
  return spectrum.values.head(rank).cwiseMax(0).cwiseSqrt().asDiagonal() *
         spectrum.vectors.leftCols(rank).transpose();
}

}  // namespace

Problem::Problem(const DesignRequest& request, Context& context)
    : x(request.x),
      transform(whitening_transform(request.basis)),
      quotas(request.quotas),
      uses(request.replace ? std::max<Index>(quotas.picks(), 1) : 1),
      excluded(request.excluded),
      blocks(request.blocks),
      anchors(request.basis.anchors),
      tolerance(std::clamp(100 * request.basis.noise, 1e-10, 1e-4)),
      all_targets_(request.targets.size() > 0 ? request.targets : request.x) {
  const Index d = model_columns();
  const Index given = request.fixed.rows();
  const Index priors = blocks.precision > 0 ? blocks.count() : 0;
  fixed = Matrix::Zero(given + priors, d + blocks.count());
  fixed.bottomRightCorner(priors, priors).diagonal().setConstant(std::sqrt(blocks.precision));
  Index rank = priors;
  if (given > 0) {
    multiply(request.fixed, transform, fixed.topLeftCorner(given, d));
    // The rank is judged in the user's columns, where a prior's rows are well separated.
    rank += size_of(column_basis(request.fixed, Matrix(), 0, context).kept);
  }
  if (fixed.rows() > fixed.cols()) fixed = qr_factor(fixed);
  fixed_span = extend_span(Matrix(columns(), 0), fixed, 0, rank);

  criterion.kind = request.kind;
  if (request.kind != Kind::determinant) {
    set_targets(request, context);
    return;
  }
  // det M = det(the blocks' own information) * det(the model's, with the blocks eliminated)
  const auto parameters = static_cast<double>(d - (blocks.constant.size() > 0 ? 1 : 0));
  criterion.power = static_cast<double>(columns()) / parameters;
  criterion.offset = -2 * request.basis.factor.diagonal().array().abs().log().sum() / parameters;
  for (const Index size : blocks.sizes) {
    criterion.offset += std::log(static_cast<double>(size) + blocks.precision) / parameters;
  }
}

void Problem::set_targets(const DesignRequest& request, Context& context) {
  const Index d = model_columns();
  const bool inverted = request.kind != Kind::total_information;
  target_transform_ = Matrix::Zero(x.cols(), columns());
  if (inverted) {
    target_transform_.leftCols(d) = transform;
    // With fixed blocks, a prediction is for the average run's block.
    for (Index b = 0; blocks.constant.size() > 0 && b < blocks.count(); ++b) {
      target_transform_.col(d + b) =
          blocks.constant * blocks.sizes[b] / static_cast<double>(picks());
    }
  } else {
    for (Index j = 0; j < d; ++j) {
      target_transform_.row(request.basis.kept[j]).head(d) =
          request.basis.factor.col(j).transpose();
    }
  }

  Index rank = columns();
  working_targets_ = anchors;
  if (request.targets.size() > 0) {
    const ColumnBasis basis = column_basis(request.targets, Matrix(), 20 * d, context);
    rank = size_of(basis.kept);
    working_targets_ = basis.anchors;
  }
  partial_targets = inverted && rank < d;
  predicts_candidates = request.targets.size() == 0 && blocks.count() == 0;
  constexpr Index kFewTargets = 1000;
  if (all_targets_.rows() <= kFewTargets) working_targets_ = all_indices(all_targets_.rows());

  // Scaled to about one, so that no choice of units overflows.
  const double size =
      product(gather_rows(all_targets_, working_targets_), target_transform_).cwiseAbs().maxCoeff();
  target_transform_ /= size;
  criterion.offset = (inverted ? 2 : -2) * std::log(size) + std::log(request.target_scale);
  criterion.targets = request.kind == Kind::largest_variance
                          ? product(gather_rows(all_targets_, working_targets_), target_transform_)
                          : compress(all_targets_, target_transform_, rank, context);
}

Matrix Problem::rows(const Indices& which) const {
  return product(gather_rows(x, which), transform);
}

Matrix Problem::in_blocks(const Matrix& runs) const {
  Matrix rows = Matrix::Zero(runs.rows(), columns());
  rows.leftCols(runs.cols()) = runs;
  for (Index b = 0, first = 0; b < blocks.count(); first += blocks.sizes[b++]) {
    rows.col(runs.cols() + b).segment(first, blocks.sizes[b]).setOnes();
  }
  return rows;
}

Vector Problem::scan(const Matrix& factor, bool upper, Context& context) const {
  Matrix combined = product(transform, factor.topRows(model_columns()));
  upper = upper && combined.rows() == combined.cols();
  if (!upper && combined.rows() <= combined.cols() + combined.cols() / 2 &&
      size() > 100 * combined.rows()) {
    // Any factor with the same outer product will do, and a triangular one halves the work.
    combined = qr_factor(combined.transpose().rowwise().reverse()).transpose().reverse().eval();
    upper = true;
  }
  Vector scores = tall_row_norms(x, combined, upper, context);
  for (const Index row : excluded) scores[row] = -kInfinity;
  return scores;
}

Matrix Problem::steadied(double ridge) const {
  if (!may_be_singular()) return fixed;
  const double size = std::sqrt(ridge * static_cast<double>(picks()));
  return stack_rows(fixed, size * Matrix::Identity(columns(), columns()));
}

double Problem::loss(const MatrixView& runs) const {
  const Matrix all = stack_rows(fixed, runs);
  Matrix root;
  if (criterion.kind == Kind::total_information) {
    // A block's mean carries the share size / (size + precision) of its information away.
    const Matrix images = product_transposed(all, criterion.targets);
    double total = images.squaredNorm();
    const Matrix sums = cross_product(images, all.rightCols(blocks.count()));
    for (Index b = 0; b < blocks.count(); ++b) {
      total -=
          sums.col(b).squaredNorm() / (static_cast<double>(blocks.sizes[b]) + blocks.precision);
    }
    return total > 0 ? -std::log(total) : kInfinity;
  }
  const Matrix span = may_be_singular() ? extend_span(fixed_span, runs, tolerance) : Matrix();
  if (!may_be_singular() || span.cols() == columns()) {
    return information_root(all, root) ? criterion.loss(root) : kInfinity;
  }
  if (span.cols() == 0 ||
      extend_span(span, criterion.targets, 100 * tolerance).cols() > span.cols()) {
    return kInfinity;
  }
  Criterion within = criterion;
  within.targets = product(criterion.targets, span);
  return information_root(product(all, span), root) ? within.loss(root) : kInfinity;
}

bool Problem::admit_targets(const MatrixView& runs, Context& context) {
  Matrix root;
  if (criterion.kind != Kind::largest_variance ||
      size_of(working_targets_) == all_targets_.rows() ||
      !information_root(stack_rows(steadied(1e-12), runs), root)) {
    return false;
  }
  const Vector variances =
      tall_row_norms(all_targets_, product(target_transform_, root), false, context);
  const double known = gather(variances, working_targets_).maxCoeff();
  if (variances.maxCoeff() <= known * (1 + 1e-12)) return false;
  // The very worst are often neighbours, so take a spread of those above the known maximum.
  const Indices worse = top_indices(variances, (variances.array() > known).count());
  Indices added;
  const double stride = std::pow(size_of(worse), 0.25 / static_cast<double>(columns()));
  for (double rank = 1; rank <= size_of(worse); rank = std::max(rank + 1, rank * stride)) {
    added.push_back(worse[static_cast<Index>(rank) - 1]);
  }
  add_working_targets(added);
  return true;
}

void Problem::add_working_targets(const Indices& targets) {
  working_targets_ = sorted_union(working_targets_, targets);
  criterion.targets = product(gather_rows(all_targets_, working_targets_), target_transform_);
}

double certified_bound(const Problem& problem, const Sensitivity& at, double best_gradient) {
  const double from_fixed = gradient_of(problem.fixed, problem.criterion, at).sum();
  return at.dual_loss - std::log(from_fixed + best_gradient);
}

}  // namespace detpick
