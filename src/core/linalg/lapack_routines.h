#ifndef DETPICK_LINALG_LAPACK_ROUTINES_H
#define DETPICK_LINALG_LAPACK_ROUTINES_H

#include <complex>

// The LAPACK and BLAS routines that lapack.cpp needs. bind_lapack.cpp supplies them from R's.
// Symmetric matrices are lower triangles, and a matrix with no leading dimension is contiguous.

namespace detpick::lapack {

void dlatrd(int n, int width, double* a, int lda, double* below, double* tau, double* w, int ldw);
void dsyr2k(int n, int k, double alpha, const double* a, int lda, const double* b, int ldb,
            double beta, double* c, int ldc);
void dgeqp3(int m, int n, double* a, int* pivots, double* tau, double* work, int* size, int* info);
void dorgqr(int m, int n, int k, double* a, const double* tau, double* work, int* size, int* info);
void dgesdd(int m, int n, double* a, double* values, double* left, double* right, double* work,
            int* size, int* integers, int* info);
void dstedc(bool with_vectors, int n, double* values, double* below, double* vectors, double* work,
            int* size, int* integers, int integer_count, int* info);
void zgesv(int n, std::complex<double>* a, int* pivots, std::complex<double>* b, int* info);

}  // namespace detpick::lapack

#endif
