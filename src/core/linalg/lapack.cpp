#include "core/linalg/lapack.h"

#include "core/linalg/lapack_routines.h"
#include "core/linalg/products.h"
#include "core/runtime/failure.h"

namespace detpick {
namespace {

// Calls routine(work, size, info) twice: to ask for its workspace, and with it.
template <class Routine>
void with_workspace(const Routine& routine) {
  double wanted = 0;
  int size = -1;
  int info = 0;
  routine(&wanted, &size, &info);
  size = std::max(static_cast<int>(wanted), 1);
  Vector work(size);
  routine(work.data(), &size, &info);
  if (info != 0) throw Failure("A matrix factorization did not converge.");
}

// Reduces `a` to a tridiagonal matrix, a panel at a time so that it can be interrupted. That
// leaves the diagonal in place, and the reflections below it. Returns the subdiagonal.
Vector tridiagonalize(Matrix& a, Context& context) {
  constexpr int kPanel = 32;  // columns, as in LAPACK's own loop
  const int n = a.rows();
  Vector below(n);
  Vector tau = Vector::Zero(n);
  Matrix w(n, kPanel);
  for (int j = 0; j < n; j += kPanel) {
    const int size = n - j;
    const int width = std::min(kPanel, size);
    const int rest = size - width;
    context.report("Finding eigenvalues", 1 - std::pow(static_cast<double>(size) / n, 3));
    lapack::dlatrd(size, width, &a(j, j), n, &below[j], &tau[j], w.data(), n);
    if (rest == 0) break;
    lapack::dsyr2k(rest, width, -1, &a(j + width, j), n, &w(width, 0), n, 1,
                   &a(j + width, j + width), n);
  }
  for (int j = 0; j + 1 < n; ++j) a(j + 1, j) = tau[j] == 0 ? 0 : 1;
  return below;
}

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

PivotedQr pivoted_qr(Matrix a, Index q_columns) {
  const int m = a.rows();
  const int n = a.cols();
  const int wanted = q_columns;
  const int steps = std::min(m, n);
  if (steps == 0) return {Matrix::Identity(m, wanted), Matrix(0, n)};
  std::vector<int> pivots(n);
  Vector tau(steps);
  with_workspace([&](double* work, int* size, int* info) {
    lapack::dgeqp3(m, n, a.data(), pivots.data(), tau.data(), work, size, info);
  });
  Matrix r = a.topRows(steps).triangularView<Eigen::Upper>();
  a.conservativeResize(m, wanted);
  const int reflectors = std::min(steps, wanted);
  with_workspace([&](double* work, int* size, int* info) {
    lapack::dorgqr(m, wanted, reflectors, a.data(), tau.data(), work, size, info);
  });
  return {std::move(a), std::move(r)};
}

Spectrum graded_svd(const MatrixView& a) {
  const int m = std::min(a.rows(), a.cols());
  const int n = a.cols();
  PivotedQr qr = pivoted_qr(a, m);
  if (m == 0) return {Vector(), qr.q};
  Vector values(m);
  Matrix left(m, m);
  Matrix right(m, n);
  std::vector<int> integers(8 * values.size());
  with_workspace([&](double* work, int* size, int* info) {
    lapack::dgesdd(m, n, qr.r.data(), values.data(), left.data(), right.data(), work, size,
                   integers.data(), info);
  });
  return {values, product(qr.q, left)};
}

Spectrum large_symmetric_eigen(Matrix a, bool with_vectors, Context& context) {
  const int n = a.rows();
  const double unit = n > 0 ? a.diagonal().cwiseAbs().maxCoeff() : 0;
  if (n < 2 || unit == 0) return {a.diagonal(), Matrix::Identity(n, n)};
  a.triangularView<Eigen::Lower>() /= unit;
  Vector below = tridiagonalize(a, context);
  Vector values = a.diagonal();
  const int integer_count = 3 + 5 * n;
  std::vector<int> integers(integer_count);
  Matrix vectors(n, with_vectors ? n : 0);
  with_workspace([&](double* work, int* size, int* info) {
    lapack::dstedc(with_vectors, n, values.data(), below.data(), vectors.data(), work, size,
                   integers.data(), integer_count, info);
  });
  vectors.rowwise().reverseInPlace();
  if (with_vectors) reflect(a, vectors, context);
  return {unit * values.reverse(), std::move(vectors)};
}

std::complex<double> invert_complex(Eigen::MatrixXcd& a) {
  const int n = a.rows();
  if (n == 0) return 0;
  Eigen::MatrixXcd factors = a;
  a.setIdentity();
  std::vector<int> pivots(n);
  int info = 0;
  lapack::zgesv(n, factors.data(), pivots.data(), a.data(), &info);
  std::complex<double> total = 0;
  for (int i = 0; i < n; ++i) total += std::log(factors(i, i) * (pivots[i] == i + 1 ? 1.0 : -1.0));
  return total;
}

}  // namespace detpick
