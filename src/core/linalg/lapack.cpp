#include "core/linalg/lapack.h"

#define USE_FC_LEN_T
#define STRICT_R_HEADERS
#include <R_ext/Lapack.h>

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
    F77_CALL(dgeqp3)(&m, &n, a.data(), &m, pivots.data(), tau.data(), work, size, info);
  });
  Matrix r = a.topRows(steps).triangularView<Eigen::Upper>();
  a.conservativeResize(m, wanted);
  const int reflectors = std::min(steps, wanted);
  with_workspace([&](double* work, int* size, int* info) {
    F77_CALL(dorgqr)(&m, &wanted, &reflectors, a.data(), &m, tau.data(), work, size, info);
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
    F77_CALL(dgesdd)
    ("S", &m, &n, qr.r.data(), &m, values.data(), left.data(), &m, right.data(), &m, work, size,
     integers.data(), info FCONE);
  });
  return {values, product(qr.q, left)};
}

Spectrum tridiagonal_eigen(Vector diagonal, Vector below) {
  const int n = diagonal.size();
  const int integer_count = 3 + 5 * n;
  std::vector<int> integers(integer_count);
  Matrix vectors(n, n);
  with_workspace([&](double* work, int* size, int* info) {
    F77_CALL(dstedc)
    ("I", &n, diagonal.data(), below.data(), vectors.data(), &n, work, size, integers.data(),
     &integer_count, info FCONE);
  });
  vectors.rowwise().reverseInPlace();
  return {diagonal.reverse(), std::move(vectors)};
}

std::complex<double> invert_complex(Eigen::MatrixXcd& a) {
  const int n = a.rows();
  if (n == 0) return 0;
  Eigen::MatrixXcd factors = a;
  a.setIdentity();
  std::vector<int> pivots(n);
  int info = 0;
  F77_CALL(zgesv)
  (&n, &n, reinterpret_cast<Rcomplex*>(factors.data()), &n, pivots.data(),
   reinterpret_cast<Rcomplex*>(a.data()), &n, &info);
  std::complex<double> total = 0;
  for (int i = 0; i < n; ++i) total += std::log(factors(i, i) * (pivots[i] == i + 1 ? 1.0 : -1.0));
  return total;
}

}  // namespace detpick
