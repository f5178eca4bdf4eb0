#include "core/linalg/products.h"

#include <algorithm>
#include <memory>

#include "core/linalg/simd_wide.h"

namespace detpick {
namespace {

// A tile of 3 packs by 4 columns fills 12 of the 16 vector registers with sums.
constexpr Index kTilePacks = 3;
constexpr Index kTileColumns = 4;
constexpr Index kPanelRows = 96;
constexpr Index kDepthBlock = 256;

struct Strided {
  const double* data;
  Index rows, cols, stride;
  const double* column(Index j) const { return data + j * stride; }
};

Strided strided(const MatrixView& m) { return {m.data(), m.rows(), m.cols(), m.outerStride()}; }

// Unlike a vector, it is not zeroed first.
std::unique_ptr<double[]> scratch(Index size) {
  return std::unique_ptr<double[]>(new double[size]);
}

// One pass of a * b over at most kDepthBlock columns of a, or over all of them for row norms.
struct PanelJob {
  Strided a;
  const double* tiles;  // b, in tiles of four columns laid out row after row
  Index cols;
  Index diagonal;  // column j of b is zero after row j + diagonal
  double* panel;
  double* out;
  Index out_stride;
  bool accumulate;
};

template <bool RowNorms>
struct PanelProduct {
  // Copies rows into strips that the tile loop reads in order. The last strip is padded with zeros.
  template <int Lanes>
  static DETPICK_INLINE void pack(const PanelJob& job, Index first, Index rows) {
    constexpr Index kStrip = kTilePacks * Lanes;
    const Index depth = job.a.cols;
    const Index whole = rows / kStrip * kStrip;
    const bool more = first + 2 * kPanelRows <= job.a.rows;
    for (Index l = 0; l < depth; ++l) {
      const double* from = job.a.column(l) + first;
      for (Index i = 0; more && i < kPanelRows; i += 8)
        __builtin_prefetch(from + kPanelRows + i, 0, 2);
      for (Index i = 0; i < whole; i += kStrip) {
        DETPICK_UNROLL
        for (Index p = 0; p < kStrip; p += Lanes) {
          Pack<Lanes> values;
          load(values, from + i + p);
          store(values, job.panel + i * depth + l * kStrip + p);
        }
      }
      if (whole == rows) continue;
      double* to = job.panel + whole * depth + l * kStrip;
      for (Index i = 0; i < kStrip; ++i) to[i] = whole + i < rows ? from[whole + i] : 0;
    }
  }

  template <int Lanes>
  static DETPICK_INLINE void tile(const double* strip, const double* right, Index depth,
                                  double* out, Index stride, bool accumulate) {
    Pack<Lanes> sum[kTileColumns][kTilePacks] = {};
    for (Index l = 0; l < depth; ++l) {
      Pack<Lanes> left[kTilePacks];
      DETPICK_UNROLL
      for (Index p = 0; p < kTilePacks; ++p) load(left[p], strip + (l * kTilePacks + p) * Lanes);
      DETPICK_UNROLL
      for (Index c = 0; c < kTileColumns; ++c) {
        DETPICK_UNROLL
        for (Index p = 0; p < kTilePacks; ++p) sum[c][p] += left[p] * right[l * kTileColumns + c];
      }
    }
    DETPICK_UNROLL
    for (Index c = 0; c < kTileColumns; ++c) {
      DETPICK_UNROLL
      for (Index p = 0; p < kTilePacks; ++p) {
        double* to = out + (RowNorms ? 0 : c * stride) + p * Lanes;
        Pack<Lanes> value = {};
        if (RowNorms || accumulate) load(value, to);
        value += RowNorms ? sum[c][p] * sum[c][p] : sum[c][p];
        store(value, to);
      }
    }
  }

  template <int Lanes>
  static DETPICK_INLINE void run(const PanelJob& job) {
    constexpr Index kStrip = kTilePacks * Lanes;
    const Index depth = job.a.cols;
    for (Index first = 0; first < job.a.rows; first += kPanelRows) {
      const Index rows = std::min(kPanelRows, job.a.rows - first);
      pack<Lanes>(job, first, rows);
      double norms[RowNorms ? kPanelRows : 1] = {};
      for (Index j = 0; j < job.cols; j += kTileColumns) {
        const Index reach = std::clamp<Index>(j + kTileColumns + job.diagonal, 0, depth);
        const double* right = job.tiles + j * depth;
        for (Index i = 0; i < rows; i += kStrip) {
          const double* strip = job.panel + i * depth;
          if constexpr (RowNorms) {
            tile<Lanes>(strip, right, reach, norms + i, 0, true);
          } else {
            double* out = job.out + j * job.out_stride + first + i;
            if (i + kStrip <= rows && j + kTileColumns <= job.cols) {
              tile<Lanes>(strip, right, reach, out, job.out_stride, job.accumulate);
              continue;
            }
            double edge[kTileColumns * kStrip];
            tile<Lanes>(strip, right, reach, edge, kStrip, false);
            for (Index c = 0; c < std::min(kTileColumns, job.cols - j); ++c) {
              for (Index r = 0; r < std::min(kStrip, rows - i); ++r) {
                double& to = out[c * job.out_stride + r];
                to = edge[c * kStrip + r] + (job.accumulate ? to : 0);
              }
            }
          }
        }
      }
      if constexpr (RowNorms) std::copy_n(norms, rows, job.out + first);
    }
  }
};

// Multiplies columns [first, first + depth) of a by the matching rows of b.
template <bool RowNorms>
void run_panels(const MatrixView& a, const MatrixView& b, Index first, Index depth,
                const ProductOptions& options, double* out, Index out_stride) {
  const Index cols = options.transposed ? b.rows() : b.cols();
  const Index padded = (cols + kTileColumns - 1) / kTileColumns * kTileColumns;
  const auto memory = scratch((padded + kPanelRows) * depth);
  double* to = memory.get();
  for (Index j = 0; j < padded; j += kTileColumns) {
    for (Index l = first; l < first + depth; ++l) {
      for (Index c = j; c < j + kTileColumns; ++c) {
        *to++ = c >= cols ? 0 : options.scale * (options.transposed ? b(c, l) : b(l, c));
      }
    }
  }
  const Strided left{a.data() + first * a.outerStride(), a.rows(), depth, a.outerStride()};
  run_wide<PanelProduct<RowNorms>>(
      a.rows(), PanelJob{left, memory.get(), cols, options.upper ? -first : depth, to, out,
                         out_stride, options.accumulate || first > 0});
}

// Adds the dot products of `Left` columns of a with `Right` columns of b to `out`. Columns past the
// edge repeat the last one, and their sums are discarded.
template <int Lanes, Index Left, Index Right>
DETPICK_INLINE void add_dots(const Strided& a, Index i, const Strided& b, Index j, double* out,
                             Index stride) {
  const double* left[Left];
  const double* right[Right];
  DETPICK_UNROLL
  for (Index p = 0; p < Left; ++p) left[p] = a.column(std::min(i + p, a.cols - 1));
  DETPICK_UNROLL
  for (Index c = 0; c < Right; ++c) right[c] = b.column(std::min(j + c, b.cols - 1));
  Pack<Lanes> sum[Left][Right] = {};
  const Index whole = a.rows / Lanes * Lanes;
  for (Index r = 0; r < whole; r += Lanes) {
    Pack<Lanes> y[Right];
    DETPICK_UNROLL
    for (Index c = 0; c < Right; ++c) load(y[c], right[c] + r);
    DETPICK_UNROLL
    for (Index p = 0; p < Left; ++p) {
      Pack<Lanes> x;
      load(x, left[p] + r);
      DETPICK_UNROLL
      for (Index c = 0; c < Right; ++c) sum[p][c] += x * y[c];
    }
  }
  DETPICK_UNROLL
  for (Index c = 0; c < Right; ++c) {
    DETPICK_UNROLL
    for (Index p = 0; p < Left; ++p) {
      double total = sum_lanes(sum[p][c]);
      for (Index r = whole; r < a.rows; ++r) total += left[p][r] * right[c][r];
      if (i + p < a.cols && j + c < b.cols) out[(j + c) * stride + i + p] += total;
    }
  }
}

struct CrossProduct {
  template <int Lanes>
  static DETPICK_INLINE void run(const Strided& a, const Strided& b, bool upper_only, double* out) {
    constexpr Index kRowBlock = 512;
    constexpr Index kColumnBlock = 64;  // 256 KB of a, reused from cache for every column of b
    for (Index first = 0; first < a.rows; first += kRowBlock) {
      const Index rows = std::min(kRowBlock, a.rows - first);
      const Strided left{a.data + first, rows, a.cols, a.stride};
      const Strided right{b.data + first, rows, b.cols, b.stride};
      for (Index block = 0; block < a.cols; block += kColumnBlock) {
        for (Index j = 0; j < b.cols; j += 3) {
          const Index end = std::min({block + kColumnBlock, a.cols, upper_only ? j + 3 : a.cols});
          for (Index i = block; i < end; i += 4)
            add_dots<Lanes, 4, 3>(left, i, right, j, out, a.cols);
        }
      }
    }
  }
};

struct CrossTimesVector {
  template <int Lanes>
  static DETPICK_INLINE void run(const Strided& a, const Strided& v, double* out) {
    for (Index i = 0; i < a.cols; i += 8) add_dots<Lanes, 8, 1>(a, i, v, 0, out, 0);
  }
};

struct TimesVector {
  template <int Lanes, Index Columns>
  static DETPICK_INLINE void add(const Strided& a, Index j, const double* v, double* out) {
    double weight[Columns];
    DETPICK_UNROLL
    for (Index c = 0; c < Columns; ++c) weight[c] = v[j + c];
    const double* from = a.column(j);
    const Index stride = a.stride;
    const Index rows = a.rows;
    Index r = 0;
    for (; r + Lanes <= rows; r += Lanes) {
      Pack<Lanes> sum;
      load(sum, out + r);
      DETPICK_UNROLL
      for (Index c = 0; c < Columns; ++c) {
        Pack<Lanes> x;
        load(x, from + c * stride + r);
        sum += x * weight[c];
      }
      store(sum, out + r);
    }
    for (; r < rows; ++r) {
      for (Index c = 0; c < Columns; ++c) out[r] += from[c * stride + r] * weight[c];
    }
  }

  template <int Lanes>
  static DETPICK_INLINE void run(const Strided& a, const double* v, double* out) {
    Index j = 0;
    for (; j + 6 <= a.cols; j += 6) add<Lanes, 6>(a, j, v, out);
    for (; j + 2 <= a.cols; j += 2) add<Lanes, 2>(a, j, v, out);
    if (j < a.cols) add<Lanes, 1>(a, j, v, out);
  }
};

}  // namespace

void multiply(const MatrixView& a, const MatrixView& b, MatrixSpan out,
              const ProductOptions& options) {
  if (a.cols() == 0 && !options.accumulate) out.setZero();
  for (Index first = 0; first < a.cols(); first += kDepthBlock) {
    run_panels<false>(a, b, first, std::min(kDepthBlock, a.cols() - first), options, out.data(),
                      out.outerStride());
  }
}

bool is_upper(const MatrixView& a) {
  bool upper = a.rows() == a.cols();
  for (Index j = 0; upper && j < a.cols(); ++j) upper = a.col(j).tail(a.rows() - j - 1).isZero(0);
  return upper;
}

Matrix product(const MatrixView& a, const MatrixView& b) {
  Matrix out(a.rows(), b.cols());
  ProductOptions options;
  options.upper = is_upper(b);
  multiply(a, b, out, options);
  return out;
}

Matrix product_transposed(const MatrixView& a, const MatrixView& b) {
  Matrix out(a.rows(), b.rows());
  ProductOptions options;
  options.transposed = true;
  multiply(a, b, out, options);
  return out;
}

Matrix cross_product(const MatrixView& a, const MatrixView& b) {
  Matrix out = Matrix::Zero(a.cols(), b.cols());
  run_vectorized<CrossProduct>(strided(a), strided(b), false, out.data());
  return out;
}

Matrix gram(const MatrixView& a) {
  Matrix out = Matrix::Zero(a.cols(), a.cols());
  // Wide registers pay only where the columns are long enough to outweigh adding up their lanes.
  run_wide<CrossProduct>(a.rows() / 4, strided(a), strided(a), true, out.data());
  for (Index j = 0; j < out.cols(); ++j) {
    for (Index i = 0; i < j; ++i) out(j, i) = out(i, j);
  }
  return out;
}

void product_row_norms(const MatrixView& a, const MatrixView& b, bool upper, VectorSpan out) {
  ProductOptions options;
  options.upper = upper;
  run_panels<true>(a, b, 0, a.cols(), options, out.data(), 0);
}

Vector row_scores(const MatrixView& a, const MatrixView& b) {
  Vector scores(a.rows());
  product_row_norms(a, b, is_upper(b), scores);
  return scores;
}

void times_vector(const MatrixView& a, const VectorView& v, VectorSpan out) {
  out.setZero();
  run_vectorized<TimesVector>(strided(a), v.data(), out.data());
}

void cross_times_vector(const MatrixView& a, const VectorView& v, VectorSpan out) {
  out.setZero();
  run_vectorized<CrossTimesVector>(strided(a), Strided{v.data(), v.size(), 1, v.size()},
                                   out.data());
}

}  // namespace detpick
