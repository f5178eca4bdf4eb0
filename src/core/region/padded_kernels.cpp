#include "core/region/padded_kernels.h"

#include "core/linalg/simd.h"

namespace detpick {
namespace {

struct AddColumns {
  template <int Lanes, int Count>
  static DETPICK_INLINE void add(const double* matrix, Index size, const Index* columns,
                                 const double* coefficients, double* out) {
    const double* from[Count];
    double by[Count];
    DETPICK_UNROLL
    for (int c = 0; c < Count; ++c) {
      from[c] = matrix + columns[c] * size;
      by[c] = coefficients[c];
    }
    for (Index i = 0; i < size; i += Lanes) {
      Pack<Lanes> sum;
      load(sum, out + i);
      DETPICK_UNROLL
      for (int c = 0; c < Count; ++c) {
        Pack<Lanes> x;
        load(x, from[c] + i);
        sum += x * by[c];
      }
      store(sum, out + i);
    }
  }

  template <int Lanes>
  static DETPICK_INLINE void run(const double* matrix, Index size, const Index* columns,
                                 const double* coefficients, Index count, double* out) {
    constexpr int kBatch = 6;
    Index at[kBatch];
    double by[kBatch];
    int held = 0;
    for (Index c = 0; c < count; ++c) {
      at[held] = columns != nullptr ? columns[c] : c;
      by[held] = coefficients[c];
      held += coefficients[c] != 0 ? 1 : 0;
      if (held < kBatch) continue;
      add<Lanes, kBatch>(matrix, size, at, by, out);
      held = 0;
    }
    for (; held >= 2; held -= 2) add<Lanes, 2>(matrix, size, at + held - 2, by + held - 2, out);
    if (held == 1) add<Lanes, 1>(matrix, size, at, by, out);
  }
};

// matrix -= left * right', where those have `Rank` columns.
template <int Rank>
struct SubtractOuter {
  template <int Lanes>
  static DETPICK_INLINE void run(double* matrix, Index size, const double* left,
                                 const double* right) {
    for (Index j = 0; j < size; j += 2) {
      double by[2][Rank];
      DETPICK_UNROLL
      for (int r = 0; r < Rank; ++r) {
        by[0][r] = right[r * size + j];
        by[1][r] = right[r * size + j + 1];
      }
      double* column = matrix + j * size;
      for (Index i = 0; i < size; i += Lanes) {
        Pack<Lanes> first, second;
        load(first, column + i);
        load(second, column + size + i);
        DETPICK_UNROLL
        for (int r = 0; r < Rank; ++r) {
          Pack<Lanes> x;
          load(x, left + r * size + i);
          first -= x * by[0][r];
          second -= x * by[1][r];
        }
        store(first, column + i);
        store(second, column + size + i);
      }
    }
  }
};

}  // namespace

void add_columns(const double* matrix, Index size, const Index* columns, const double* coefficients,
                 Index count, double* out) {
  run_vectorized<AddColumns>(matrix, size, columns, coefficients, count, out);
}

void subtract_outer(Matrix& matrix, const Matrix& left, const Matrix& right) {
  const Index size = matrix.rows();
  Index r = 0;
  for (; r + 4 <= left.cols(); r += 4) {
    run_vectorized<SubtractOuter<4>>(matrix.data(), size, &left(0, r), &right(0, r));
  }
  if (r < left.cols()) {
    run_vectorized<SubtractOuter<2>>(matrix.data(), size, &left(0, r), &right(0, r));
  }
}

void add_combinations(const Matrix& tall, const Matrix& small, double* out) {
  for (Index c = 0; c < small.cols(); ++c) {
    add_columns(tall.data(), tall.rows(), nullptr, &small(0, c), small.rows(),
                out + c * tall.rows());
  }
}

}  // namespace detpick
