#include "core/sampling/low_rank.h"

#include <cmath>

#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"
#include "core/sampling/weighted_draw.h"

namespace detpick {
namespace {

constexpr Index kCandidates = 48;  // pivots tried per pass over the rows
// A pivot far below the largest residual would magnify round-off in the other rows.
constexpr double kPivotShare = 0.01;
constexpr double kRoundOff = 2e-14;  // of the largest diagonal entry
// A candidate that the others leave less than this share of is better left for a fresh one.
constexpr double kFreshShare = 0.25;

// Greedy Cholesky among the candidates, whose residual block is `residual`. Returns the positions
// taken, and overwrites `residual` with their lower triangular factor.
Indices eliminate(Matrix& residual, double floor, Index most) {
  const Vector before = residual.diagonal();
  Matrix factor(residual.rows(), residual.rows());
  Indices taken;
  for (Index j = 0; j < residual.rows() && size_of(taken) < most; ++j) {
    if (!(residual(j, j) > std::max(floor, kFreshShare * before[j]))) continue;
    auto column = factor.col(size_of(taken));
    column = residual.col(j) / std::sqrt(residual(j, j));
    for (Index c = j + 1; c < residual.cols(); ++c) residual.col(c) -= column * column[c];
    taken.push_back(j);
  }
  residual = gather_rows(factor.leftCols(size_of(taken)), taken).triangularView<Eigen::Lower>();
  return taken;
}

}  // namespace

LowRank partial_cholesky(const Subkernel& kernel, Index max_rank, Context& context) {
  const Index n = kernel.size();
  max_rank = std::min(max_rank, n);
  LowRank result;
  Matrix& factor = result.factor;
  factor.resize(n, max_rank);
  Vector residual = kernel.diagonal();
  const double noise = n > 0 ? kRoundOff * residual.maxCoeff() : 0;
  Random random(0, 0);
  Index rank = 0;
  while (n > 0 && rank < max_rank && residual.maxCoeff() > noise) {
    context.report("Sketching the kernel", std::pow(static_cast<double>(rank) / max_rank, 2));
    const double floor = std::max(noise, kPivotShare * residual.maxCoeff());
    const Vector sums = running_sum((residual.array() > floor).select(residual, 0));
    Indices candidates(std::min(kCandidates, 2 * (max_rank - rank)));
    for (Index& row : candidates) row = weighted_draw(sums, random);
    const Matrix known = gather_rows(factor.leftCols(rank), candidates);
    Matrix corner = kernel.block(candidates, kernel.columns(candidates));
    multiply(known, known, corner, {-1, true, true, false});
    for (Index j = 0; j < corner.rows(); ++j) residual[candidates[j]] = std::max(corner(j, j), 0.0);
    const Indices taken = eliminate(corner, floor, max_rank - rank);

    Indices pivots;
    for (const Index j : taken) pivots.push_back(candidates[j]);
    const Index width = size_of(pivots);
    const Subkernel::Columns columns = kernel.columns(pivots);
    const Matrix earlier = gather_rows(known, taken);
    const Matrix inverse = invert_upper(corner.transpose());
    for_row_blocks(n, rank + kCandidates, context, [&](Index first, Index count, int /*worker*/) {
      Matrix block = kernel.block(first, count, columns);
      multiply(factor.block(first, 0, count, rank), earlier, block, {-1, true, true, false});
      auto fresh = factor.block(first, rank, count, width);
      multiply(block, inverse, fresh, {1, false, false, true});
      for (Index j = 0; j < width; ++j) residual.segment(first, count) -= fresh.col(j).cwiseAbs2();
    });
    for (const Index row : pivots) residual[row] = 0;
    result.pivots.insert(result.pivots.end(), pivots.begin(), pivots.end());
    rank += width;
  }
  factor.conservativeResize(n, rank);
  result.remainder = residual.cwiseMax(0).sum();
  result.complete = n == 0 || residual.maxCoeff() <= noise;
  return result;
}

}  // namespace detpick
