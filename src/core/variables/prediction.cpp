#include "core/variables/prediction.h"

#include <algorithm>

#include "core/linalg/tall.h"

namespace detpick::variables {

Vector linear_predictor(const Table& x, const VectorView& slopes, Context& context) {
  Vector out = Vector::Zero(x.rows);
  for_row_blocks(x.rows, x.cols(), context, [&](Index first, Index count, int) {
    for (Index j = 0; j < x.cols(); ++j) {
      if (slopes[j] != 0) out.segment(first, count) += slopes[j] * x.col(j).segment(first, count);
    }
  });
  return out;
}

Matrix draw_quantiles(const Table& x, const SparseDraws& draws, const VectorView& shares,
                      Context& context) {
  constexpr Index kHeight = 16;
  const Index count = draws.intercepts.size();
  const Index tasks = (x.rows + kHeight - 1) / kHeight;
  Matrix out(x.rows, shares.size());
  context.parallel_for(tasks, [&](Index task, int) {
    context.report("Predicting", static_cast<double>(task) / static_cast<double>(tasks));
    const Index first = task * kHeight;
    const Index height = std::min(kHeight, x.rows - first);
    Matrix sums = Matrix::Zero(height, count);
    for (Index i = 0; i < draws.values.size(); ++i) {
      sums.col(draws.draws[i]) += draws.values[i] * x.col(draws.columns[i]).segment(first, height);
    }
    for (Index r = 0; r < height; ++r) {
      Vector row =
          sums.row(r).transpose() + draws.intercepts + draws.spreads[first + r] * draws.errors;
      double* const values = row.data();
      for (Index q = 0, below = 0; q < shares.size(); ++q) {
        // Interpolated so that it is unbiased on the probability scale.
        const double rank = std::clamp<double>(shares[q] * (count + 1) - 1, 0, count - 1);
        const Index placed = std::exchange(below, static_cast<Index>(rank));
        std::nth_element(values + placed, values + below, values + count);
        const double above =
            *std::min_element(values + std::min(below + 1, count - 1), values + count);
        out(first + r, q) = values[below] + (rank - below) * (above - values[below]);
      }
    }
  });
  return out;
}

}  // namespace detpick::variables
