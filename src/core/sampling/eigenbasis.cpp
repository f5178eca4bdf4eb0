#include "core/sampling/eigenbasis.h"

#include "core/linalg/column_basis.h"
#include "core/linalg/lapack.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"
#include "core/runtime/failure.h"
#include "core/sampling/weighted_draw.h"

namespace detpick {
namespace {

// F'F, and the squared row norms of F from the same pass.
Matrix gram_and_norms(const ScaledRows& features, Vector& norms, Context& context) {
  const auto& x = features.x;
  norms.setZero(x.rows());
  // The norms come first: they stream the block into cache for the Gram matrix.
  const auto finish = [&](const MatrixView& block, Index first) {
    for (Index j = 0; j < block.cols(); ++j) {
      norms.segment(first, block.rows()) += block.col(j).cwiseAbs2();
    }
    return gram(block);
  };
  return sum_row_blocks(x.rows(), x.cols(), context, [&](Index first, Index count) {
    if (features.scale.size() == 0) return finish(x.middleRows(first, count), first);
    const Matrix block =
        features.scale.segment(first, count).asDiagonal() * x.middleRows(first, count);
    return finish(block, first);
  });
}

// F = U * coordinates, with U = F * transform orthonormal.
struct Orthonormalized {
  Matrix transform;
  Matrix coordinates;
};

// This does not square the condition number, and its rank does not depend on the columns' units.
// A basis from a sample of the rows makes F well conditioned, and its Gram matrix does the rest.
Orthonormalized orthonormalize(const ScaledRows& features, Context& context) {
  const Index d = features.x.cols();
  Matrix scaled;
  if (features.scale.size() > 0) scaled = features.scale.asDiagonal() * features.x;
  const MatrixMap x(scaled.size() > 0 ? scaled.data() : features.x.data(), features.x.rows(), d);
  if (!all_finite(x, context)) throw Failure("The features times their quality overflow.");
  const ColumnBasis basis = column_basis(x, Matrix(0, d), 0, context);
  const Index rank = size_of(basis.kept);
  if (rank == 0) return {Matrix(d, 0), Matrix(0, d)};

  const Matrix rough = whitening_transform(basis);
  Matrix lower = sum_row_blocks(x.rows(), d, context, [&](Index first, Index count) {
    return gram(product(x.middleRows(first, count), rough));
  });
  if (!cholesky(lower)) throw Failure("The features are too nearly dependent to decompose.");
  const Matrix kept = cross_product(lower, basis.factor);
  const Matrix aliased = product(kept, basis.relations);
  Matrix coordinates(rank, d);
  for (Index j = 0; j < rank; ++j) coordinates.col(basis.kept[j]) = kept.col(j);
  for (Index j = 0; j < d - rank; ++j) coordinates.col(basis.aliased[j]) = aliased.col(j);
  return {product(rough, invert_upper(lower.transpose())), coordinates};
}

}  // namespace

Matrix ScaledRows::times(const MatrixView& transform, Index first, Index count) const {
  Matrix block = product(x.middleRows(first, count), transform);
  if (scale.size() > 0) block.array().colwise() *= scale.segment(first, count).array();
  return block;
}

Matrix ScaledRows::rows(const Indices& at) const {
  if (scale.size() == 0) return gather_rows(x, at);
  return gather(scale, at).asDiagonal() * gather_rows(x, at);
}

Matrix Eigenbasis::rows(const Indices& at) const {
  return is_formed() ? features.rows(at) : product(features.rows(at), transform);
}

Matrix Eigenbasis::times(const MatrixView& right, Context& context) const {
  const Matrix both = is_formed() ? Matrix(right) : product(transform, right);
  Matrix out(features.x.rows(), right.cols());
  for_row_blocks(out.rows(), both.rows(), context, [&](Index first, Index count, int /*worker*/) {
    out.middleRows(first, count) = features.times(both, first, count);
  });
  return out;
}

Vector Eigenbasis::leverage(const VectorView& weights, Context& context) const {
  Vector sums = Vector::Zero(features.x.rows());
  if (is_formed()) {
    for (Index j = 0; j < weights.size(); ++j) sums += weights[j] * features.x.col(j).cwiseAbs2();
    return sums;
  }
  const Matrix right = transform * weights.cwiseSqrt().asDiagonal();
  if (features.scale.size() == 0) return tall_row_norms(features.x, right, false, context);
  for_row_blocks(sums.size(), right.rows(), context, [&](Index first, Index count, int) {
    sums.segment(first, count) = features.times(right, first, count).rowwise().squaredNorm();
  });
  return sums;
}

Eigenbasis Eigenbasis::rotated(const MatrixView& rotation, Context& context) const {
  if (is_formed() || rotation.cols() == 0) return formed_basis(times(rotation, context));
  return {features, product(transform, rotation), mass,
          Vector(Vector::Constant(rotation.cols(), reach.maxCoeff()))};
}

void KernelSpectrum::truncate(double floor) {
  const Index rank = (sigma.array() > floor).count();
  if (rank == sigma.size()) return;
  sigma.conservativeResize(rank);
  if (basis.is_formed() || rank == 0) {
    basis = formed_basis(basis.features.x.leftCols(rank));
    return;
  }
  basis.transform = Matrix(basis.transform.leftCols(rank));
  basis.reach = Vector(basis.reach.head(rank));
}

KernelSpectrum row_spectrum(const ScaledRows& features, Context& context, Matrix* coordinates) {
  // The Gram matrix squares the condition number, so it serves only up to this ratio of
  // eigenvalues.
  constexpr double kGramCondition = 1e7;
  constexpr double kNearUnderflow = 1e-280;
  // With no more rows per eigenvector than this, U is about as small as its transform.
  constexpr Index kFewRows = 8;
  // Proposing by row length wastes mean / least eigenvalue proposals for each by leverage.
  constexpr double kLargestWaste = 30;
  Vector norms;
  const Matrix products = gram_and_norms(features, norms, context);
  Spectrum parts{Vector::Zero(1), {}};
  if (products.allFinite()) parts = large_symmetric_eigen(products, true, context);
  const Vector squares = parts.values;
  const double least = squares.size() > 0 ? squares.minCoeff() : 0;
  const bool by_gram = least > kNearUnderflow && least > squares[0] / kGramCondition;
  Eigenbasis basis{features, {}, {}, {}};
  if (by_gram) {
    parts.values = squares.cwiseSqrt();
    basis.transform = Matrix(parts.vectors * parts.values.cwiseInverse().asDiagonal());
    if (coordinates != nullptr)
      *coordinates = parts.values.asDiagonal() * parts.vectors.transpose();
  } else {
    const Orthonormalized rough = orthonormalize(features, context);
    parts = graded_svd(rough.coordinates);
    basis.transform = product(rough.transform, parts.vectors);
    if (coordinates != nullptr) *coordinates = cross_product(parts.vectors, rough.coordinates);
  }
  const Index rank = parts.values.size();
  if (rank == 0) {
    basis = formed_basis(Matrix(norms.size(), 0));
  } else if (norms.size() <= kFewRows * rank) {
    basis = formed_basis(basis.times(Matrix::Identity(rank, rank), context));
  } else {
    const bool by_length = by_gram && squares.mean() < kLargestWaste * least;
    basis.mass = running_sum(by_length ? norms : basis.leverage(Vector::Ones(rank), context));
    basis.reach = by_length ? Vector(squares.cwiseInverse()) : Vector(Vector::Ones(rank));
  }
  return {basis, parts.values};
}

Matrix reduced_rows(const MatrixMap& x, Context& context) {
  // A smaller share of a column's sum of squares, left by the columns before it, has lost digits.
  constexpr double kSmallestShare = 1e-6;
  if (x.rows() <= x.cols()) return x;
  Matrix lower = tall_gram(x, context);
  const Vector squares = lower.diagonal();
  const auto sound = [](double square) { return std::isnormal(square * kEpsilon); };
  const bool by_gram = std::all_of(squares.data(), squares.data() + x.cols(), sound) &&
                       cholesky(lower) &&
                       (lower.diagonal().array().square() > kSmallestShare * squares.array()).all();
  return by_gram ? Matrix(lower.transpose()) : orthonormalize({x, {}}, context).coordinates;
}

}  // namespace detpick
