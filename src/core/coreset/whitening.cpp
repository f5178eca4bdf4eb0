#include "core/coreset/whitening.h"

#include <algorithm>

#include "core/diversity/greedy.h"
#include "core/linalg/column_basis.h"
#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"

namespace detpick {

Matrix rough_whitening(const MatrixView& x, Context& context) {
  const ColumnBasis basis = column_basis(x, Matrix(), 0, context);
  if (basis.kept.empty()) return {x.cols(), 0};
  Matrix transform = whitening_transform(basis);
  if (size_of(basis.anchors) == x.rows()) return transform;
  // The basis rests on too few rows for lengths to rank the rows well.
  Random random(0, 0);
  Indices sample(std::min(x.rows() / 4, 500 * x.cols()));
  for (Index& row : sample) row = random.below(x.rows());
  Matrix lower = gram(product(gather_rows(x, sorted_union(sample, basis.anchors)), transform));
  return cholesky(lower) ? product(transform, invert_upper(lower.transpose())) : transform;
}

// A few steps of the multiplicative algorithm toward the smallest enclosing ellipsoid.
Matrix enclosing_whitening(const MatrixView& x, Context& context) {
  constexpr int kSteps = 3;
  Matrix transform = Matrix::Identity(x.cols(), x.cols());
  Vector weights = Vector::Ones(x.rows());
  for (int step = 0; step < kSteps; ++step) {
    if (step > 0) weights.array() *= tall_row_norms(x, transform, true, context).array();
    Matrix lower = gram((weights / weights.sum()).cwiseSqrt().asDiagonal() * x);
    if (!cholesky(lower)) break;
    transform = invert_upper(lower.transpose());
  }
  return transform;
}

GramSummary summarize_gram(const MatrixView& points, const MatrixView& x, Context& context) {
  const ColumnBasis columns = column_basis(points, Matrix(), 0, context);
  if (columns.kept.empty()) return {};
  const Matrix transform = whitening_transform(columns);
  const Matrix anchors = product(gather_rows(points, columns.anchors), transform);
  const KernelMatrix kernel(MatrixMap(anchors.data(), anchors.rows(), anchors.cols()), {}, context);
  const Points whitened(kernel, context);
  Basis basis(whitened, anchors.cols());
  extend_greedily_among(basis, all_indices(anchors.rows()), context);

  // With W the basis's rows, a row z is z W' (W W')^-1 times W.
  const Matrix dual = cross_product(gather_rows(anchors, basis.rows()), basis.inverse());
  const Matrix to_coefficients = product(transform, dual);
  const Spectrum spectrum =
      symmetric_eigen(sum_row_blocks(x.rows(), x.cols(), context, [&](Index first, Index count) {
        return gram(product(x.middleRows(first, count), to_coefficients));
      }));
  GramSummary summary{basis.rows(), spectrum.values.cwiseMax(0).cwiseSqrt().asDiagonal() *
                                        spectrum.vectors.transpose()};
  for (Index& row : summary.rows) row = columns.anchors[row];
  return summary;
}

}  // namespace detpick
