#include "core/linalg/kernel_matrix.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/linalg/products.h"
#include "core/linalg/shared_indices.h"
#include "core/linalg/simd_wide.h"
#include "core/linalg/tall.h"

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

struct RbfJob {
  const MatrixView& left;
  const Matrix& right;
  double unit;  // a power of two near 1 / bandwidth: exact, and squares cannot overflow
  double rate;  // -1 / (2 (bandwidth * unit)^2)
  double* panel;
  MatrixSpan& out;
};

// Sums squared differences. |x|^2 + |y|^2 - 2 x'y would cancel far from the origin.
struct RbfBlock {
  static constexpr Index kPanelRows = 64;

  template <int Lanes, Index Packs, Index Cols>
  static DETPICK_INLINE void tiles(const RbfJob& job, Index first, Index rows, Index j) {
    const Index depth = job.left.cols();
    const Index stride = job.right.rows();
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
          exp_of_negative<Lanes>(sum[c][p]);
          store(sum[c][p], (whole ? to : edge) + p * Lanes);
        }
        if (!whole) std::copy_n(edge, rows - i, to);
      }
    }
  }

  template <int Lanes>
  static DETPICK_INLINE void run(const RbfJob& job) {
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

}  // namespace

Vector squared_row_norms(const MatrixView& x, Context& context) {
  Vector norms = Vector::Zero(x.rows());
  for_row_blocks(x.rows(), x.cols(), context, [&](Index first, Index count, int /*worker*/) {
    for (Index j = 0; j < x.cols(); ++j) {
      norms.segment(first, count) += x.col(j).segment(first, count).cwiseAbs2();
    }
  });
  return norms;
}

KernelMatrix::KernelMatrix(const MatrixMap& data, Spec spec, Context& context)
    : data_(data), spec_(std::move(spec)), row_scale_(spec_.quality) {
  if (spec_.type != KernelType::kCosine) return;
  const Vector squares = squared_row_norms(data_, context);
  if (row_scale_.size() == 0) row_scale_.setOnes(size());
  for (Index i = 0; i < size(); ++i) {
    const double length =
        std::isnormal(squares[i]) ? std::sqrt(squares[i]) : data_.row(i).blueNorm();
    row_scale_[i] = length > 0 ? row_scale_[i] / length : 0;
  }
}

Vector KernelMatrix::diagonal(Context& context) const {
  Vector entries = Vector::Ones(size());
  if (spec_.type == KernelType::kLinear) entries = squared_row_norms(data_, context);
  if (spec_.type == KernelType::kCosine) entries = (row_scale_.array() != 0).cast<double>();
  if (spec_.type == KernelType::kPrecomputed) entries = data_.diagonal().cwiseMax(0);
  entries.array() += spec_.ridge;
  if (spec_.quality.size() > 0) entries.array() *= spec_.quality.array().square();
  return entries;
}

KernelMatrix::Columns KernelMatrix::columns(Indices indices) const {
  Matrix points;
  if (spec_.type != KernelType::kPrecomputed) points = gather_rows(data_, indices);
  if (has_features() && row_scale_.size() > 0) {
    points.array().colwise() *= gather_rows(row_scale_, indices).col(0).array();
  }
  return {std::move(indices), std::move(points)};
}

// Everything but the scale of the rows and the ridge. A precomputed kernel's entries are already in
// `out`.
void KernelMatrix::similarities(const MatrixView& points, const Columns& columns,
                                MatrixSpan out) const {
  if (has_features()) {
    multiply(points, columns.points, out, {1, false, true, false});
    return;
  }
  if (spec_.type == KernelType::kRbf) {
    const double unit = std::ldexp(1.0, -std::ilogb(spec_.bandwidth));
    const double width = spec_.bandwidth * unit;
    Vector panel = Vector::Zero(RbfBlock::kPanelRows * points.cols());
    run_wide<RbfBlock>(points.rows(), RbfJob{points, columns.points, unit, -0.5 / (width * width),
                                             panel.data(), out});
  }
  if (row_scale_.size() == 0) return;
  for (Index j = 0; j < out.cols(); ++j) out.col(j) *= row_scale_[columns.indices[j]];
}

void KernelMatrix::block(Index first, const Columns& columns, MatrixSpan out) const {
  const Index count = out.rows();
  for (Index j = 0; spec_.type == KernelType::kPrecomputed && j < out.cols(); ++j) {
    out.col(j) = data_.col(columns.indices[j]).segment(first, count);
  }
  similarities(data_.middleRows(first, count), columns, out);
  for (Index j = 0; j < out.cols(); ++j) {
    if (row_scale_.size() > 0) out.col(j).array() *= row_scale_.segment(first, count).array();
    const Index i = columns.indices[j];
    if (i >= first && i < first + count) out(i - first, j) += ridge_at(i);
  }
}

Matrix KernelMatrix::block(const Columns& gathered, const Columns& columns) const {
  const Indices& rows = gathered.indices;
  Matrix out(size_of(rows), size_of(columns.indices));
  const bool stored = spec_.type == KernelType::kPrecomputed;
  for (Index j = 0; stored && j < out.cols(); ++j) {
    for (Index i = 0; i < out.rows(); ++i) out(i, j) = data_(rows[i], columns.indices[j]);
  }
  similarities(gathered.points, columns, out);
  if (row_scale_.size() > 0 && !has_features()) {
    out.array().colwise() *= gather_rows(row_scale_, rows).col(0).array();
  }
  if (spec_.ridge == 0) return out;
  for (const auto& [i, j] : shared_indices(rows, columns.indices)) out(i, j) += ridge_at(rows[i]);
  return out;
}

}  // namespace detpick
