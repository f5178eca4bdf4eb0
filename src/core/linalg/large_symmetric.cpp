#include "core/linalg/large_symmetric.h"

#include <algorithm>
#include <cmath>

#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"

namespace detpick {
namespace {

constexpr Index kBlock = 192;
constexpr double kRoundOff = 1e-8;

Index blocks_in(Index size) { return (size + kBlock - 1) / kBlock; }

}  // namespace

bool large_cholesky(MatrixSpan a, Context& context) {
  const Index size = a.rows();
  Matrix panel(std::max<Index>(size - kBlock, 0), kBlock);
  for (Index first = 0; first < size; first += kBlock) {
    const Index width = std::min(kBlock, size - first);
    const Index next = first + width;
    const Index below = size - next;
    Matrix corner = a.block(first, first, width, width).selfadjointView<Eigen::Lower>();
    if (!cholesky(corner)) return false;
    a.block(first, first, width, width).triangularView<Eigen::Lower>() = corner;
    if (below == 0) break;
    context.report("Factoring the kernel", 1 - std::pow(static_cast<double>(below) / size, 3));
    const Matrix inverse = invert_upper(corner.transpose());
    context.parallel_for(blocks_in(below), [&](Index block, int /*worker*/) {
      const Index top = block * kBlock;
      const Index height = std::min(kBlock, below - top);
      auto strip = a.block(next + top, first, height, width);
      multiply(strip, inverse, panel.middleRows(top, height), {1, false, false, true});
      strip = panel.middleRows(top, height);
    });
    context.parallel_for(blocks_in(below), [&](Index block, int /*worker*/) {
      const Index top = block * kBlock;
      const Index height = std::min(kBlock, below - top);
      const Index rest = below - top - height;
      const auto strip = panel.middleRows(top, height);
      a.block(next + top, next + top, height, height).triangularView<Eigen::Lower>() -=
          product_transposed(strip, strip);
      multiply(panel.middleRows(top + height, rest), strip,
               a.block(size - rest, next + top, rest, height), {-1, true, true, false});
    });
  }
  return true;
}

Indices find_asymmetry(const MatrixView& a, Context& context) {
  const Index size = a.rows();
  const Vector scale = a.diagonal().cwiseAbs().cwiseSqrt();
  const double floor = kEpsilon * size * a.diagonal().cwiseAbs().maxCoeff();
  std::vector<Indices> found(blocks_in(size));
  context.parallel_for(size_of(found), [&](Index block, int /*worker*/) {
    const Index left = block * kBlock;
    for (Index top = left; top < size; top += 32) {
      for (Index j = left; j < std::min(left + kBlock, size); ++j) {
        for (Index i = top; i < std::min(top + 32, size); ++i) {
          const double gap = std::abs(a(i, j) - a(j, i));
          if (gap > floor && gap > kRoundOff * std::max(scale[i] * scale[j], std::abs(a(i, j)))) {
            found[block] = {i, j};
            return;
          }
        }
      }
    }
  });
  for (const Indices& entry : found) {
    if (!entry.empty()) return entry;
  }
  return {};
}

bool is_semidefinite(const MatrixView& a, const Indices& rows, Context& context) {
  const Index size = size_of(rows);
  const double largest = std::max(a.diagonal().maxCoeff(), std::numeric_limits<double>::min());
  const double slack = kRoundOff * std::min<Index>(size, 100);
  // A diagonal entry that is only round-off of the largest sets no scale of its own.
  Vector scale(size);
  for (Index i = 0; i < size; ++i) {
    scale[i] = 1 / std::sqrt(std::max(a(rows[i], rows[i]), 1e-6 * largest));
  }
  Matrix lower(size, size);
  context.parallel_for(blocks_in(size), [&](Index block, int /*worker*/) {
    for (Index j = block * kBlock; j < std::min((block + 1) * kBlock, size); ++j) {
      for (Index i = j; i < size; ++i) {
        const double entry = a(rows[i], rows[j]) * scale[i] * scale[j];
        // Products of tiny entries would be subnormal, and slow.
        lower(i, j) = std::abs(entry) < 1e-30 ? 0 : entry;
      }
      lower(j, j) += slack;
    }
  });
  return large_cholesky(lower, context);
}

}  // namespace detpick
