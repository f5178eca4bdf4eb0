#include "core/linalg/distances.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/linalg/simd_wide.h"

namespace detpick {
namespace {

// x = exp(x) for x <= 0, to about one unit in the last place. Results below 1e-100 are zero, so
// that products of entries never reach the slow subnormal range.
template <int Lanes>
DETPICK_INLINE void exp_of_negative(Pack<Lanes>& x) {
  using Bits = Pack<Lanes, std::uint64_t>;
  constexpr double kRounder = 0x1.8p52;  // adding it leaves the nearest integer in the low bits
  constexpr double kLog2E = 1.4426950408889634;
  constexpr double kLn2High = 6.93147180369123816490e-01;
  constexpr double kLn2Low = 1.90821492927058770002e-10;
  constexpr double kTaylor[] = {
      1. / 479001600, 1. / 39916800, 1. / 3628800, 1. / 362880, 1. / 40320, 1. / 5040, 1. / 720,
      1. / 120,       1. / 24,       1. / 6,       1. / 2,      1.,         1.};
  const Bits large = (Bits)(x > -230.0);
  const Pack<Lanes> shifted = x * kLog2E + kRounder;
  const Pack<Lanes> power = shifted - kRounder;
  const Pack<Lanes> rest = x - power * kLn2High - power * kLn2Low;
  Pack<Lanes> sum = {};
  DETPICK_UNROLL
  for (const double term : kTaylor) sum = sum * rest + term;
  x = (Pack<Lanes>)(((Bits)sum + ((Bits)shifted << 52U)) & large);
}

struct DistanceJob {
  const MatrixView& left;
  const MatrixView& right;
  double unit;  // a power of two near 1 / length: exact, and squares cannot overflow
  double rate;  // multiplies the sums of squares
  bool exponentiate;
  double* panel;
  MatrixSpan& out;
};

// Sums squared differences. |x|^2 + |y|^2 - 2 x'y would cancel far from the origin.
struct DistanceBlock {
  static constexpr Index kPanelRows = 64;

  template <int Lanes, Index Packs, Index Cols>
  static DETPICK_INLINE void tiles(const DistanceJob& job, Index first, Index rows, Index j) {
    const Index depth = job.left.cols();
    const Index stride = job.right.outerStride();
    const double* right = job.right.data() + j;
    for (Index i = 0; i < rows; i += Packs * Lanes) {
      Pack<Lanes> sum[Cols][Packs] = {};
      for (Index l = 0; l < depth; ++l) {
        DETPICK_UNROLL
        for (Index c = 0; c < Cols; ++c) {
          const double y = right[l * stride + c] * job.unit;
          DETPICK_UNROLL
          for (Index p = 0; p < Packs; ++p) {
            Pack<Lanes> gap;
            load(gap, job.panel + l * kPanelRows + i + p * Lanes);
            gap -= y;
            sum[c][p] += gap * gap;
          }
        }
      }
      DETPICK_UNROLL
      for (Index c = 0; c < Cols; ++c) {
        double* to = job.out.data() + (j + c) * job.out.outerStride() + first + i;
        double edge[Packs * Lanes];
        const bool whole = i + Packs * Lanes <= rows;
        DETPICK_UNROLL
        for (Index p = 0; p < Packs; ++p) {
          sum[c][p] *= job.rate;
          if (job.exponentiate) exp_of_negative<Lanes>(sum[c][p]);
          store(sum[c][p], (whole ? to : edge) + p * Lanes);
        }
        if (!whole) std::copy_n(edge, rows - i, to);
      }
    }
  }

  template <int Lanes>
  static DETPICK_INLINE void run(const DistanceJob& job) {
    for (Index first = 0; first < job.left.rows(); first += kPanelRows) {
      const Index rows = std::min(kPanelRows, job.left.rows() - first);
      for (Index l = 0; l < job.left.cols(); ++l) {
        const double* from = job.left.data() + l * job.left.outerStride() + first;
        double* to = job.panel + l * kPanelRows;
        Index i = 0;
        for (; i + Lanes <= rows; i += Lanes) {
          Pack<Lanes> values;
          load(values, from + i);
          values *= job.unit;
          store(values, to + i);
        }
        for (; i < rows; ++i) to[i] = from[i] * job.unit;
      }
      Index j = 0;
      for (; j + 2 <= job.right.rows(); j += 2) tiles<Lanes, 4, 2>(job, first, rows, j);
      if (j < job.right.rows()) tiles<Lanes, 4, 1>(job, first, rows, j);
    }
  }
};

void fill_distances(const MatrixView& left, const MatrixView& right, double length, bool rbf,
                    MatrixSpan& out) {
  const double unit = std::ldexp(1.0, -std::ilogb(length));
  const double width = length * unit;
  Vector panel = Vector::Zero(DistanceBlock::kPanelRows * left.cols());
  run_wide<DistanceBlock>(
      left.rows(),
      DistanceJob{left, right, unit, (rbf ? -0.5 : 1) / (width * width), rbf, panel.data(), out});
}

}  // namespace

void squared_distances(const MatrixView& left, const MatrixView& right, double unit,
                       MatrixSpan out) {
  fill_distances(left, right, unit, false, out);
}

void rbf_similarities(const MatrixView& left, const MatrixView& right, double bandwidth,
                      MatrixSpan out) {
  fill_distances(left, right, bandwidth, true, out);
}

}  // namespace detpick
