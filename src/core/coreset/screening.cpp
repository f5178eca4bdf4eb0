#include "core/coreset/screening.h"

#include <algorithm>

#include "core/coreset/whitening.h"
#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"

namespace detpick {

Vector row_scores(const std::vector<VectorMap>& columns, const MatrixView& factor,
                  Context& context) {
  constexpr Index kPanel = 960;  // rows that are packed at once, and stay in the cache
  const Index d = size_of(columns);
  Vector scores(columns.front().size());
  for_row_blocks(scores.size(), d, context, [&](Index first, Index count, int /*worker*/) {
    Matrix panel(std::min(kPanel, count), d);
    for (Index at = first; at < first + count; at += kPanel) {
      const Index rows = std::min(kPanel, first + count - at);
      for (Index j = 0; j < d; ++j) panel.col(j).head(rows) = columns[j].segment(at, rows);
      product_row_norms(panel.topRows(rows), factor, false, scores.segment(at, rows));
    }
  });
  return scores;
}

Vector sample_leverages(const std::vector<VectorMap>& columns, Context& context) {
  constexpr Index kRowsPerColumn = 400;  // a quarter of them fix a leverage to a few percent
  const Index n = columns.front().size();
  const Index d = size_of(columns);
  Indices rows = all_indices(std::min(n, kRowsPerColumn * d));
  Random random(0, 0);
  if (size_of(rows) < n) {
    for (Index& row : rows) row = random.below(n);
    std::sort(rows.begin(), rows.end());
  }
  Matrix sample(size_of(rows), d);
  for (Index j = 0; j < d; ++j) sample.col(j) = gather(columns[j], rows);
  return row_scores(columns, rough_whitening(sample, context), context);
}

double gradient_floor(const FeasibleSet& feasible, const MatrixView& points, Index count) {
  constexpr double kRoundOff = 1e-9;  // relative; a shard computes the same gradient anew
  const Vector gradients = points.rowwise().squaredNorm();
  const Indices needed =
      sorted_union(top_indices(gradients, count), feasible.maximize(gradients).candidates);
  return gather(gradients, needed).minCoeff() * (1 - kRoundOff);
}

double steepest_total(const FeasibleSet& feasible, const MatrixView& points, double unseen) {
  const Vector gradients = points.rowwise().squaredNorm();
  return gather(gradients, feasible.maximize(gradients).candidates).cwiseMax(unseen).sum();
}

double largest_unseen(const MatrixView& before, double rest, const MatrixView& points) {
  constexpr double kResidual = 1e-8;  // relative; more is not round-off
  constexpr double kMargin = 1e-6;    // relative; covers that residual
  Matrix lower = gram(before);
  if (before.rows() != points.rows() || !cholesky(lower)) return kInfinity;
  Matrix map = cross_product(before, points);
  solve_cholesky(lower, map);
  if (!((product(before, map) - points).norm() <= kResidual * points.norm())) return kInfinity;
  return rest * symmetric_eigen(gram(map), false).values[0] * (1 + kMargin);
}

}  // namespace detpick
