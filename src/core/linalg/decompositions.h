#ifndef DETPICK_LINALG_DECOMPOSITIONS_H
#define DETPICK_LINALG_DECOMPOSITIONS_H

#include "core/linalg/types.h"

// Decompositions behind plain functions, because each file that instantiates one of Eigen's adds
// seconds to the build.

namespace detpick {

// Overwrites a symmetric matrix with the lower triangular L of a = L L', zero above the diagonal.
// False if it is not positive definite.
bool cholesky(Matrix& a);

// b = L^-1 b, b = L'^-1 b and b = (L L')^-1 b.
void solve_lower(const MatrixView& lower, MatrixSpan b);
void solve_lower_transposed(const MatrixView& lower, MatrixSpan b);
void solve_cholesky(const MatrixView& lower, const MatrixSpan& b);

Matrix invert_upper(const MatrixView& upper);

// The square upper triangular R of a = Q R, so R'R = a'a. It is padded with zeros if a is wide.
Matrix qr_factor(Matrix a);

struct Spectrum {
  Vector values;   // decreasing
  Matrix vectors;  // one per column
};

Spectrum symmetric_eigen(const MatrixView& a, bool with_vectors = true);

// The singular values and right singular vectors of a, with a.cols() of each. Small values keep
// their relative accuracy, which they lose in a'a.
Spectrum singular_spectrum(const MatrixView& a);

}  // namespace detpick

#endif
