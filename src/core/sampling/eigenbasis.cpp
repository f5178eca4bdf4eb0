#include "core/sampling/eigenbasis.h"

#include "core/linalg/column_basis.h"
#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/simd.h"
#include "core/linalg/tall.h"
#include "core/runtime/failure.h"

namespace detpick {
namespace {

struct AddSquares {
  template <int Lanes>
  static DETPICK_INLINE void run(const double* x, Index count, double* sums) {
    Index i = 0;
    for (; i + Lanes <= count; i += Lanes) {
      Pack<Lanes> value;
      Pack<Lanes> sum;
      load(value, x + i);
      load(sum, sums + i);
      sum += value * value;
      store(sum, sums + i);
    }
    for (; i < count; ++i) sums[i] += x[i] * x[i];
  }
};

}  // namespace

Matrix ScaledRows::times(const MatrixView& transform, Index first, Index count) const {
  Matrix block = product(x.middleRows(first, count), transform);
  if (scale.size() > 0) block.array().colwise() *= scale.segment(first, count).array();
  return block;
}

Matrix gram_and_norms(const ScaledRows& features, Vector& norms, Context& context) {
  const MatrixMap& x = features.x;
  norms.setZero(x.rows());
  // The norms come first: they stream the block into cache for the Gram matrix.
  const auto finish = [&](const MatrixView& block, Index first) {
    for (Index j = 0; j < block.cols(); ++j) {
      run_vectorized<AddSquares>(block.col(j).data(), block.rows(), norms.data() + first);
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

Vector transformed_norms(const ScaledRows& features, const MatrixView& transform,
                         Context& context) {
  if (features.scale.size() == 0) return tall_row_norms(features.x, transform, false, context);
  Vector norms(features.x.rows());
  for_row_blocks(norms.size(), transform.rows(), context, [&](Index first, Index count, int) {
    norms.segment(first, count) = features.times(transform, first, count).rowwise().squaredNorm();
  });
  return norms;
}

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

}  // namespace detpick
