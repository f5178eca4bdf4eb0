// Gives the core the LAPACK and BLAS that come with R.

#include "bind.h"
#include "core/linalg/lapack_routines.h"

// After Rcpp, which must be the first to read R's headers.
#include <R_ext/Lapack.h>

namespace detpick::lapack {

void dlatrd(int n, int width, double* a, int lda, double* below, double* tau, double* w, int ldw) {
  F77_CALL(dlatrd)("L", &n, &width, a, &lda, below, tau, w, &ldw FCONE);
}

void dsyr2k(int n, int k, double alpha, const double* a, int lda, const double* b, int ldb,
            double beta, double* c, int ldc) {
  F77_CALL(dsyr2k)("L", "N", &n, &k, &alpha, a, &lda, b, &ldb, &beta, c, &ldc FCONE FCONE);
}

void dgeqp3(int m, int n, double* a, int* pivots, double* tau, double* work, int* size, int* info) {
  F77_CALL(dgeqp3)(&m, &n, a, &m, pivots, tau, work, size, info);
}

void dorgqr(int m, int n, int k, double* a, const double* tau, double* work, int* size, int* info) {
  F77_CALL(dorgqr)(&m, &n, &k, a, &m, tau, work, size, info);
}

void dgesdd(int m, int n, double* a, double* values, double* left, double* right, double* work,
            int* size, int* integers, int* info) {
  F77_CALL(dgesdd)
  ("S", &m, &n, a, &m, values, left, &m, right, &m, work, size, integers, info FCONE);
}

void dstedc(bool with_vectors, int n, double* values, double* below, double* vectors, double* work,
            int* size, int* integers, int integer_count, int* info) {
  F77_CALL(dstedc)
  (with_vectors ? "I" : "N", &n, values, below, vectors, &n, work, size, integers, &integer_count,
   info FCONE);
}

void zgesv(int n, std::complex<double>* a, int* pivots, std::complex<double>* b, int* info) {
  F77_CALL(zgesv)
  (&n, &n, reinterpret_cast<Rcomplex*>(a), &n, pivots, reinterpret_cast<Rcomplex*>(b), &n, info);
}

}  // namespace detpick::lapack
