#include "core/linalg/tridiagonal.h"

#include <cmath>

#include "core/linalg/eigen_solvers.h"
#include "core/linalg/lapack.h"
#include "core/linalg/products.h"
#include "core/linalg/simd.h"

namespace detpick {
namespace {

// One pass over a lower triangle does two steps' work: a -= v w' + w v', then image += a * next.
struct UpdateAndMultiply {
  template <int Lanes>
  static DETPICK_INLINE void run(double* a, Index size, Index stride, const double* v,
                                 const double* w, const double* next, double* image) {
    for (Index j = 0; j < size; ++j, a += stride) {
      const double v_j = v[j];
      const double w_j = w[j];
      const double next_j = next[j];
      double dot = (a[j] -= 2 * v_j * w_j) * next_j;
      Pack<Lanes> dots[2] = {};
      Index i = j + 1;
      for (; i + 2 * Index{Lanes} <= size; i += 2 * Index{Lanes}) {
        DETPICK_UNROLL
        for (Index p = 0; p < 2; ++p) {
          const Index at = i + p * Lanes;
          Pack<Lanes> entry;
          Pack<Lanes> other;
          load(entry, a + at);
          load(other, v + at);
          entry -= other * w_j;
          load(other, w + at);
          entry -= other * v_j;
          store(entry, a + at);
          load(other, next + at);
          dots[p] += entry * other;
          load(other, image + at);
          other += entry * next_j;
          store(other, image + at);
        }
      }
      for (; i < size; ++i) {
        a[i] -= v[i] * w_j + w[i] * v_j;
        dot += a[i] * next[i];
        image[i] += a[i] * next_j;
      }
      dots[0] += dots[1];
      image[j] += dot + sum_lanes(dots[0]);
    }
  }
};

// vectors = Q * vectors, for the reflections Q that lie below the diagonal. A panel of them is
// I - V T V', where T^-1 is the upper triangle of V'V with its diagonal halved.
void reflect(const Matrix& reflections, Matrix& vectors, Context& context) {
  constexpr Index kPanel = 96;   // reflections applied together
  constexpr Index kStrip = 384;  // vectors per task
  const Index n = vectors.rows();
  vectors.transposeInPlace();
  for (Index first = (n - 2) / kPanel * kPanel; first >= 0; first -= kPanel) {
    const Index height = n - first - 1;
    context.report("Finding eigenvectors", std::pow(static_cast<double>(height) / n, 2));
    const Matrix v = reflections.block(first + 1, first, height, std::min(kPanel, height))
                         .triangularView<Eigen::Lower>();
    Matrix overlaps = gram(v).triangularView<Eigen::Upper>();
    overlaps.diagonal() = overlaps.diagonal().cwiseMax(1) / 2;  // a column of zeros does nothing
    const Matrix weighted = product(v, invert_upper(overlaps));
    context.parallel_for((n + kStrip - 1) / kStrip, [&](Index task, int /*worker*/) {
      const Index top = task * kStrip;
      auto strip = vectors.block(top, first + 1, std::min(kStrip, n - top), height);
      multiply(product(strip, v), weighted, strip, {-1, true, true, false});
    });
  }
  vectors.transposeInPlace();
}

}  // namespace

Spectrum large_symmetric_eigen(Matrix a, bool with_vectors, Context& context) {
  const Index n = a.rows();
  const double unit = n > 0 ? a.diagonal().cwiseAbs().maxCoeff() : 0;
  if (n < 2 || unit == 0) return {a.diagonal(), Matrix::Identity(n, n)};
  a.triangularView<Eigen::Lower>() /= unit;
  Vector diagonal(n);
  Vector below(n - 1);
  Vector v = Vector::Zero(n);
  Vector w = Vector::Zero(n);
  Vector next(n);
  Vector image(n);
  for (Index j = 0; j < n; ++j) {
    context.report("Finding eigenvalues", 1 - std::pow(1 - static_cast<double>(j) / n, 3));
    const Index rest = n - j - 1;
    a.col(j).tail(rest + 1) -= v.tail(rest + 1) * w[j] + w.tail(rest + 1) * v[j];
    diagonal[j] = a(j, j);
    if (rest == 0) break;
    double tau = 0;
    auto essential = next.tail(rest - 1);
    a.col(j).tail(rest).makeHouseholder(essential, tau, below[j]);
    next[j + 1] = tau == 0 ? 0 : 1;
    a.col(j).tail(rest) = next.tail(rest);
    image.setZero();
    run_vectorized<UpdateAndMultiply>(&a(j + 1, j + 1), rest, n, &v[j + 1], &w[j + 1], &next[j + 1],
                                      &image[j + 1]);
    v.tail(rest) = next.tail(rest);
    w.tail(rest) =
        tau * (image.tail(rest) - 0.5 * tau * image.tail(rest).dot(v.tail(rest)) * v.tail(rest));
  }
  if (with_vectors) {
    Spectrum spectrum = tridiagonal_eigen(diagonal, below);
    spectrum.values *= unit;
    reflect(a, spectrum.vectors, context);
    return spectrum;
  }
  Eigen::SelfAdjointEigenSolver<Matrix> solver;
  solver.computeFromTridiagonal(diagonal, below, Eigen::EigenvaluesOnly);
  return {solver.eigenvalues().reverse() * unit, {}};
}

}  // namespace detpick
