#include "core/diversity/row_sums.h"

#include "core/linalg/simd_wide.h"

namespace detpick {
namespace {

// Calls step.take(entries, i, j) on the entries of column j from row i on, a pack at a time.
struct EachEntry {
  template <int Lanes, class Step>
  static DETPICK_INLINE void run(const MatrixView& x, Step step) {
    const Index rows = x.rows();
    for (Index j = 0; j < x.cols(); ++j) {
      const double* from = x.data() + j * x.outerStride();
      Index i = 0;
      for (; i + Lanes <= rows; i += Lanes) {
        Pack<Lanes> entries;
        load(entries, from + i);
        step.take(entries, i, j);
      }
      for (; i < rows; ++i) step.take(from[i], i, j);
    }
  }
};

struct AddSquare {
  double* sums;

  template <class Vec>
  DETPICK_INLINE void take(const Vec& entries, Index i, Index /*j*/) const {
    Vec sum;
    load(sum, sums + i);
    sum += entries * entries;
    store(sum, sums + i);
  }
};

struct KeepBestRatio {
  const double* residuals;
  const double* inverse;
  double* best;

  template <class Vec>
  DETPICK_INLINE void take(const Vec& entries, Index i, Index j) const {
    Vec ratio;
    Vec most;
    load(ratio, residuals + i);
    load(most, best + i);
    ratio = entries * entries + ratio * inverse[j];
    most = ratio > most ? ratio : most;
    store(most, best + i);
  }
};

}  // namespace

Vector sum_of_squares(const MatrixView& x) {
  Vector sums = Vector::Zero(x.rows());
  run_wide<EachEntry>(x.rows(), x, AddSquare{sums.data()});
  return sums;
}

Vector best_ratios(const MatrixView& coefficients, const VectorView& residuals,
                   const VectorView& inverse) {
  Vector best = Vector::Zero(coefficients.rows());
  run_wide<EachEntry>(best.size(), coefficients,
                      KeepBestRatio{residuals.data(), inverse.data(), best.data()});
  return best;
}

}  // namespace detpick
