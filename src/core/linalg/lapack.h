#ifndef DETPICK_LINALG_LAPACK_H
#define DETPICK_LINALG_LAPACK_H

#include "core/linalg/decompositions.h"
#include "core/runtime/context.h"

// Factorizations from the LAPACK that comes with R. Call them on the main thread only.

namespace detpick {

// a[, pivots] = Q R, with R's diagonal decreasing in size. `q` has the first `q_columns` of Q.
struct PivotedQr {
  Matrix q, r;
};
PivotedQr pivoted_qr(Matrix a, Index q_columns);

// Singular values and left vectors that stay accurate when rows or columns differ in scale.
Spectrum graded_svd(const MatrixView& a);

// The spectrum of the semidefinite matrix whose lower triangle is in `a`. Unlike symmetric_eigen()
// it is fast on thousands of rows, shows progress and is open to interrupts.
Spectrum large_symmetric_eigen(Matrix a, bool with_vectors, Context& context);

// Overwrites `a` with its inverse, and returns the log of its determinant.
std::complex<double> invert_complex(Eigen::MatrixXcd& a);

}  // namespace detpick

#endif
