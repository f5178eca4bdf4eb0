#include "core/linalg/decompositions.h"

#include <algorithm>

#include "core/linalg/eigen_solvers.h"
#include "core/linalg/products.h"

namespace detpick {
namespace {

// Wider matrices are split, so that most of the work is in the vectorized products.
constexpr Index kLeafSize = 32;

bool cholesky_in_place(MatrixSpan a) {
  const Index size = a.rows();
  for (Index first = 0; first < size; first += kLeafSize) {
    const Index width = std::min(kLeafSize, size - first);
    auto panel = a.block(first, first, size - first, width);
    multiply(a.block(first, 0, size - first, first), a.block(first, 0, width, first), panel,
             kSubtractTransposed);
    Vector factors(width);
    Vector update(size - first);
    for (Index j = 0; j < width; ++j) {
      const Index below = panel.rows() - j;
      factors.head(j) = panel.row(j).head(j).transpose();
      times_vector(panel.block(j, 0, below, j), factors.head(j), update.head(below));
      auto column = panel.col(j).tail(below);
      column -= update.head(below);
      if (!(column[0] > 0)) return false;
      column /= std::sqrt(column[0]);
    }
  }
  return true;
}

}  // namespace

bool cholesky(Matrix& a) {
  if (!cholesky_in_place(a)) return false;
  for (Index j = 1; j < a.cols(); ++j) a.col(j).head(j).setZero();
  return true;
}

void solve_lower(const MatrixView& lower, MatrixSpan b) {
  b = lower.triangularView<Eigen::Lower>().solve(b);
}

void solve_lower_transposed(const MatrixView& lower, MatrixSpan b) {
  b = lower.transpose().triangularView<Eigen::Upper>().solve(b);
}

void solve_cholesky(const MatrixView& lower, const MatrixSpan& b) {
  solve_lower(lower, b);
  solve_lower_transposed(lower, b);
}

Matrix invert_upper(const MatrixView& upper) {
  const Index size = upper.rows();
  Matrix inverse = Matrix::Zero(size, size);
  if (size <= kLeafSize) {
    for (Index j = 0; j < size; ++j) {
      inverse(j, j) = 1;
      for (Index i = j; i >= 0; --i) {
        const double entry = inverse(i, j) /= upper(i, i);
        inverse.col(j).head(i) -= entry * upper.col(i).head(i);
      }
    }
    return inverse;
  }
  const Index top = size / 2;
  const Index bottom = size - top;
  inverse.topLeftCorner(top, top) = invert_upper(upper.topLeftCorner(top, top));
  inverse.bottomRightCorner(bottom, bottom) = invert_upper(upper.bottomRightCorner(bottom, bottom));
  multiply(product(inverse.topLeftCorner(top, top), upper.topRightCorner(top, bottom)),
           inverse.bottomRightCorner(bottom, bottom), inverse.topRightCorner(top, bottom),
           {-1, false, false, true});
  return inverse;
}

// Householder reflections, applied to the columns on the right a panel at a time:
// Q' = I - V T' V' for the panel's vectors V and an upper triangular T.
Matrix qr_factor(Matrix a) {
  constexpr Index kPanel = 16;
  const Index steps = std::min(a.rows(), a.cols());
  Vector overlaps(kPanel);
  for (Index first = 0; first < steps; first += kPanel) {
    const Index width = std::min(kPanel, steps - first);
    const Index height = a.rows() - first;
    Matrix vectors = Matrix::Zero(height, width);
    Matrix coupling = Matrix::Zero(width, width);
    for (Index j = 0; j < width; ++j) {
      auto column = a.col(first + j).tail(height - j);
      auto reflector = vectors.col(j).tail(height - j);
      auto essential = reflector.tail(height - j - 1);
      double diagonal = 0;
      column.makeHouseholder(essential, coupling(j, j), diagonal);
      reflector[0] = 1;
      column.setZero();
      column[0] = diagonal;
      auto rest = a.block(first + j, first + j + 1, height - j, width - j - 1);
      cross_times_vector(rest, reflector, overlaps.head(rest.cols()));
      for (Index c = 0; c < rest.cols(); ++c)
        rest.col(c) -= coupling(j, j) * overlaps[c] * reflector;
    }
    auto rest = a.bottomRightCorner(height, a.cols() - first - width);
    if (rest.cols() == 0) continue;
    const Matrix inner = gram(vectors);
    for (Index j = 1; j < width; ++j) {
      times_vector(coupling.topLeftCorner(j, j), inner.col(j).head(j), overlaps.head(j));
      coupling.col(j).head(j) = -coupling(j, j) * overlaps.head(j);
    }
    multiply(vectors, cross_product(coupling, cross_product(vectors, rest)), rest, kSubtract);
  }
  Matrix factor = Matrix::Zero(a.cols(), a.cols());
  factor.topRows(steps) = a.topRows(steps);
  return factor;
}

Spectrum symmetric_eigen(const MatrixView& a, bool with_vectors) {
  if (a.rows() == 0) return {};
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(
      Matrix(a), with_vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
  Spectrum spectrum{solver.eigenvalues().reverse(), {}};
  if (with_vectors) spectrum.vectors = solver.eigenvectors().rowwise().reverse();
  return spectrum;
}

Spectrum singular_spectrum(const MatrixView& a) {
  if (a.cols() == 0) return {};
  const Eigen::JacobiSVD<Matrix, Eigen::NoQRPreconditioner> solver(qr_factor(a),
                                                                   Eigen::ComputeFullV);
  return {solver.singularValues(), solver.matrixV()};
}

}  // namespace detpick
