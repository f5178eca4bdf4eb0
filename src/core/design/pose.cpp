#include "core/design/pose.h"

#include <algorithm>
#include <cmath>

#include "core/candidates/idle_run.h"
#include "core/candidates/table.h"
#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"
#include "core/objective/sparse_criterion.h"

namespace detpick {
namespace {

// Rows count as sparse from this many parameters, if at most one entry in so many is not zero.
constexpr Index kFewestSparseColumns = 100, kSparsity = 10;
// Sparse rows are not whitened, so their normal equations must lose few digits.
constexpr double kMostSparseNoise = 1e-11;
// Up to this many sparse rows all start in the relaxation. In a factorial, that is its optimum.
constexpr Index kMostSparseAnchors = 50000;

Model model_of(const DesignRequest& request, const Matrix& transform, bool pooled,
               Context& context) {
  const Index d = transform.cols();
  const Index given = request.fixed.rows();
  const Index blocks = request.blocks.count();
  Index rank = request.block_prior.rows();
  Matrix fixed = Matrix::Zero(given + rank, d + blocks);
  if (rank > 0) fixed.bottomRightCorner(rank, blocks) = request.block_prior;
  if (given > 0) {
    multiply(request.fixed, transform, fixed.topLeftCorner(given, d));
    // The rank is judged in the user's columns, where a prior's rows are well separated.
    rank += size_of(column_basis(request.fixed, Matrix(), 0, context).kept);
  }
  if (fixed.rows() > fixed.cols()) fixed = qr_factor(fixed);
  return {fixed,
          extend_span(Matrix(d + blocks, 0), fixed, 0, rank),
          request.feasible->picks(),
          blocks,
          blocks > 0 && !pooled,
          std::clamp(100 * request.basis.noise, 1e-10, 1e-4)};
}

// det M = det(the blocks' own information) * det(the model's, with the blocks eliminated)
CriterionPtr determinant_of(const DesignRequest& request, const ModelPtr& model) {
  const Index blocks = model->blocks;
  Matrix own = Matrix::Zero(blocks, blocks);
  for (Index b = 0; b < blocks; ++b) own(b, b) = std::sqrt(request.blocks.sizes[b]);
  const auto log_det = [](const Matrix& root) {
    return 2 * root.diagonal().array().abs().log().sum();
  };
  const double removed = log_det(qr_factor(stack_rows(own, request.block_prior)));
  const auto d =
      static_cast<double>(request.basis.factor.cols() - (request.constant.size() > 0 ? 1 : 0));
  return make_determinant(model, static_cast<double>(model->fixed.cols()) / d,
                          (removed - log_det(request.basis.factor)) / d);
}

// `of_variance`: they multiply the inverse of the information, and not the information itself.
Targets targets_of(const DesignRequest& request, const Matrix& transform, bool of_variance,
                   Context& context) {
  const Index d = transform.cols();
  const Blocks& blocks = request.blocks;
  const bool given = request.targets.size() > 0;
  Targets targets{given ? request.targets : request.x,
                  Matrix::Zero(transform.rows(), d + blocks.count()),
                  d + blocks.count(),
                  request.basis.anchors,
                  !given && blocks.count() == 0,
                  0};
  if (of_variance) {
    targets.transform.leftCols(d) = transform;
    // With fixed blocks, a prediction is for the average run's block.
    for (Index b = 0; request.constant.size() > 0 && b < blocks.count(); ++b) {
      targets.transform.col(d + b) =
          request.constant * blocks.sizes[b] / static_cast<double>(request.feasible->picks());
    }
  }
  for (Index j = 0; !of_variance && j < d; ++j) {
    targets.transform.row(request.basis.kept[j]).head(d) = request.basis.factor.col(j).transpose();
  }
  if (given) {
    const ColumnBasis basis = column_basis(request.targets, Matrix(), 20 * d, context);
    targets.rank = size_of(basis.kept);
    targets.anchors = basis.anchors;
  }
  // Scaled to about one, so that no choice of units overflows.
  const double size =
      product(gather_rows(targets.all, targets.anchors), targets.transform).cwiseAbs().maxCoeff();
  targets.transform /= size;
  targets.offset = (of_variance ? 2 : -2) * std::log(size) + std::log(request.target_scale);
  return targets;
}

CriterionPtr criterion_of(const DesignRequest& request, const Matrix& transform, bool pooled,
                          Context& context) {
  const auto model = std::make_shared<const Model>(model_of(request, transform, pooled, context));
  const std::string& letter = request.criterion;
  if (letter == "D") return determinant_of(request, model);
  const Targets targets = targets_of(request, transform, letter != "T", context);
  if (letter == "G") return make_largest_variance(model, targets, context);
  if (letter == "E") return make_largest_eigenvalue(model, targets, context);
  if (letter == "T") return make_total_information(model, targets, context);
  return make_total_variance(model, targets, context);
}

// Knowing that all block effects are equal can only add information. So no blocked design beats the
// best weights for a single block, whose indicator is an ordinary column of ones.
Problem pool_blocks(DesignRequest request, const Matrix& transform, Context& context) {
  const std::shared_ptr<FeasibleSet> feasible = request.feasible->clone();
  if (request.blocks.limits_per_block) feasible->limits.uses = request.blocks.count();
  request.blocks = {{feasible->picks()}, false, {}};
  const double root_precision = request.block_prior.rowwise().sum().norm();
  request.block_prior = Matrix::Constant(root_precision > 1e-12 ? 1 : 0, 1, root_precision);
  Matrix points = Matrix::Ones(request.x.rows(), transform.cols() + 1);
  multiply(request.x, transform, points.leftCols(transform.cols()));
  const auto table = std::make_shared<Table>(std::move(points));
  table->anchors = request.basis.anchors;
  return {table, criterion_of(request, transform, true, context), feasible};
}

}  // namespace

PosedProblem pose(const DesignRequest& request, Context& context) {
  const Matrix transform = whitening_transform(request.basis);
  const auto table = std::make_shared<Table>(request.x, transform);
  table->anchors = request.basis.anchors;
  const CriterionPtr criterion = criterion_of(request, transform, false, context);
  PosedProblem problem{{table, criterion, request.feasible, request.blocks}, transform, criterion};
  problem.candidates = with_idle_run(table, *request.feasible);
  if (request.blocks.count() > 0) {
    problem.pooled = std::make_shared<Problem>(pool_blocks(request, transform, context));
  }
  return problem;
}

Problem sparse_if_cheaper(const DesignRequest& request, const PosedProblem& problem) {
  const Criterion& dense = *problem.criterion;
  const ColumnBasis& basis = request.basis;
  const Index d = dense.parameters;
  if (d < kFewestSparseColumns || problem.picks() < d || problem.blocks.count() > 0 ||
      problem.size() > request.x.rows() || !dense.has_exact_gains() || dense.may_be_singular ||
      basis.noise > kMostSparseNoise) {
    return problem;
  }
  const auto rows = SparseTable::from(request.x, basis.kept, basis.scale, d / kSparsity);
  if (!rows) return problem;
  rows->anchors = rows->size() <= kMostSparseAnchors ? all_indices(rows->size()) : basis.anchors;
  const Matrix unwhiten =
      basis.factor * gather(basis.scale, basis.kept).cwiseInverse().asDiagonal();
  const auto model = std::make_shared<Model>(dense.model());
  model->fixed = product(model->fixed, unwhiten);
  model->fixed_span = extend_span(Matrix(d, 0), model->fixed, 0, model->fixed_span.cols());
  if (dense.targets().size() == 0) {
    const double shift = 2 * unwhiten.diagonal().array().abs().log().mean();
    return {rows, make_sparse_criterion(rows, make_determinant(model, 1, dense.offset + shift)),
            problem.feasible};
  }
  const auto trace = std::make_shared<Criterion>(model, product(dense.targets(), unwhiten), false);
  trace->offset = dense.offset;
  return {rows, make_sparse_criterion(rows, trace), problem.feasible};
}

}  // namespace detpick
