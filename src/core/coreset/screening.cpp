#include "core/coreset/screening.h"

#include <algorithm>

#include "core/coreset/whitening.h"
#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

Matrix rows_at(const std::vector<VectorMap>& columns, const Indices& rows) {
  Matrix out(size_of(rows), size_of(columns));
  for (Index j = 0; j < out.cols(); ++j) out.col(j) = gather(columns[j], rows);
  return out;
}

// All the rows if they are few, and otherwise `count` draws in order.
Indices sample_of(Index rows, Index count) {
  if (rows <= count) return all_indices(rows);
  Indices sample(count);
  Random random(0, 0);
  for (Index& row : sample) row = random.below(rows);
  std::sort(sample.begin(), sample.end());
  return sample;
}

}  // namespace

Vector row_scores(const std::vector<VectorMap>& columns, const MatrixView& factor,
                  Context& context) {
  constexpr Index kPanel = 960;  // rows that are packed at once, and stay in the cache
  const Index d = size_of(columns);
  const bool upper = is_upper(factor);
  Vector scores(columns.front().size());
  for_row_blocks(scores.size(), d, context, [&](Index first, Index count, int /*worker*/) {
    Matrix panel(std::min(kPanel, count), d);
    for (Index at = first; at < first + count; at += kPanel) {
      const Index rows = std::min(kPanel, first + count - at);
      for (Index j = 0; j < d; ++j) panel.col(j).head(rows) = columns[j].segment(at, rows);
      product_row_norms(panel.topRows(rows), factor, upper, scores.segment(at, rows));
    }
  });
  return scores;
}

Matrix sample_whitening(const std::vector<VectorMap>& columns, Context& context) {
  constexpr Index kRowsPerColumn = 400;  // a quarter of them fix a leverage to a few percent
  const Indices rows = sample_of(columns.front().size(), kRowsPerColumn * size_of(columns));
  return rough_whitening(rows_at(columns, rows), context);
}

Vector outlyingness(const std::vector<VectorMap>& columns, const Matrix& whitening,
                    Context& context) {
  const Index count = 300 + 5 * whitening.cols();  // rows that outline the ellipsoid
  Vector leverages = row_scores(columns, whitening, context);
  if (leverages.size() <= 4 * count) return leverages;
  const Indices leaders = top_indices(leverages, count);
  const double unit = gather(leverages, leaders).minCoeff();
  if (!(unit > 0)) return leverages;
  const Indices rows = sorted_union(leaders, sample_of(leverages.size(), count));
  const Matrix enclosing = enclosing_whitening(product(rows_at(columns, rows), whitening), context);
  const Vector reaches = row_scores(columns, product(whitening, enclosing), context);
  const double reach = gather(reaches, top_indices(reaches, count)).minCoeff();
  return leverages.cwiseMax(reaches * (unit / reach));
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
