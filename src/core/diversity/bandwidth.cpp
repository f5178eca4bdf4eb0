#include "core/diversity/bandwidth.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/linalg/tall.h"

namespace detpick {

Indices remote_rows(const KernelMatrix& kernel, const Indices& typical, Index count,
                    Context& context) {
  const KernelMatrix::Columns centre{{typical[0]}, kernel.columns(typical).points.colwise().mean()};
  Vector squares(kernel.size());
  for_row_blocks(kernel.size(), 4 * kernel.width(), context, [&](Index first, Index size, int) {
    Indices rows(size);
    std::iota(rows.begin(), rows.end(), first);
    squares.segment(first, size) = kernel.squared_distances(kernel.columns(rows), centre);
  });
  return top_indices(squares, count);
}

// Distances to the picks only fall. So picks can be made among the farthest few rows until one left
// out is farther, and all rows then catch up with them in one blocked pass.
double farthest_first_gap(const KernelMatrix& kernel, const Indices& rows, Index k,
                          Context& context) {
  constexpr Index kLeaders = 128;
  constexpr Index kPieceRows = 512;
  std::vector<KernelMatrix::Columns> pieces;
  for (auto first = rows.begin(); first < rows.end(); first += size_of(pieces.back().indices)) {
    pieces.push_back(
        kernel.columns({first, first + std::min<Index>(kPieceRows, rows.end() - first)}));
  }
  Vector squares = Vector::Constant(size_of(rows), kInfinity);
  double gap = 0;
  Indices added = {rows[0]};
  for (Index picks = 1; picks < k && !added.empty();) {
    context.report("Choosing a bandwidth", static_cast<double>(picks) / static_cast<double>(k));
    if (context.out_of_time() && gap > 0) break;
    const KernelMatrix::Columns centres = kernel.columns(added);
    context.parallel_for(size_of(pieces), [&](Index piece, int /*worker*/) {
      const Matrix block = kernel.squared_distances(pieces[piece], centres);
      auto own = squares.segment(piece * kPieceRows, block.rows());
      for (Index j = 0; j < block.cols(); ++j) own = own.cwiseMin(block.col(j));
    });
    const Indices top = top_indices(squares, kLeaders);
    const KernelMatrix::Columns leaders = kernel.columns(entries_at(rows, top));
    Vector own = gather(squares, top);
    const double outside = top.size() < rows.size() ? own.minCoeff() : 0;
    added.clear();
    for (Index best = 0; picks < k && own.maxCoeff(&best) >= outside && own[best] > 0; ++picks) {
      gap = std::sqrt(own[best]);
      added.push_back(leaders.indices[best]);
      own = own.cwiseMin(kernel.squared_distances(leaders, kernel.columns({added.back()})).col(0));
    }
  }
  return gap;
}

}  // namespace detpick
