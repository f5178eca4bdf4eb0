#include "core/design/criterion.h"

#include <cmath>

#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"

namespace detpick {
namespace {

using Kind = Criterion::Kind;

Matrix times_root(const MatrixView& rows, const Matrix& root) {
  Matrix local(rows.rows(), root.cols());
  multiply(rows, root, local, {1, false, false, true});
  return local;
}

// Fills in the p-norm of the variances, whose directions are the rows of `directions`.
void soften_maximum(const Vector& variances, const Matrix& directions, double sharpness,
                    bool keep_all, const Matrix& root, Sensitivity& at) {
  const double largest = variances.maxCoeff();
  const double negligible = keep_all ? 0 : largest * std::exp(-36 / sharpness);
  Indices active;
  for (Index a = 0; a < variances.size(); ++a) {
    if (variances[a] > negligible) active.push_back(a);
  }
  const Index count = size_of(active);
  at.variances.resize(count);
  at.shares.resize(count);
  at.directions.resize(count, root.cols());
  for (Index a = 0; a < count; ++a) {
    at.variances[a] = variances[active[a]];
    at.shares[a] = std::pow(at.variances[a] / largest, sharpness);
    at.directions.row(a) = directions.row(active[a]).normalized();
  }
  const double total = at.shares.sum();
  at.shares /= total;
  at.loss = std::log(largest);
  at.smooth_loss = at.loss + std::log(total) / sharpness;
  at.dual_loss = -std::log(at.shares.cwiseQuotient(at.variances).sum());
  Matrix weighted = at.shares.cwiseSqrt().asDiagonal() * at.directions;
  if (count > root.cols()) weighted = qr_factor(std::move(weighted));
  at.factor = product_transposed(root, weighted);
}

void add_outer_products(const Matrix& columns, Matrix& sum) {
  multiply(columns, columns, sum, {1, true, true, false});
}

// The curvature that comes from the maximum moving between variances, or between eigenvectors.
void add_switching_terms(const Matrix& local, const Vector& gradient, const Sensitivity& at,
                         double sharpness, bool eigenvectors, Matrix& hessian) {
  const Matrix along = product_transposed(local, at.directions);
  Matrix spread = along.cwiseAbs2().colwise() - gradient;
  spread = spread * ((sharpness - 1) * at.shares).cwiseSqrt().asDiagonal();
  add_outer_products(spread, hessian);
  for (Index a = 0; eigenvectors && a + 1 < along.cols() && at.shares[a] > 1e-14; ++a) {
    Matrix pairs(along.rows(), along.cols() - a - 1);
    for (Index b = a + 1; b < along.cols(); ++b) {
      // (share_a variance_b - share_b variance_a) / (variance_a - variance_b), without cancelling
      const double gap = std::log(at.variances[a] / at.variances[b]);
      const double slope =
          gap > 0 ? -std::expm1((1 - sharpness) * gap) / std::expm1(gap) : sharpness - 1;
      pairs.col(b - a - 1) =
          std::sqrt(2 * at.shares[a] * slope) * along.col(a).cwiseProduct(along.col(b));
    }
    add_outer_products(pairs, hessian);
  }
}

}  // namespace

bool information_root(const MatrixView& rows, Matrix& root) {
  // The Cholesky factor is cheaper, and loses twice as many digits.
  Matrix factor = gram(rows);
  const Vector lengths = factor.diagonal().cwiseSqrt();
  if (cholesky(factor) && (factor.diagonal().array() > 1e-2 * lengths.array()).all()) {
    root = invert_upper(factor.transpose());
    return true;
  }
  factor = qr_factor(rows);
  if (!(factor.diagonal().array().abs() > 4 * kEpsilon * lengths.array()).all()) return false;
  root = invert_upper(factor);
  return true;
}

double Criterion::loss(const Matrix& root) const {
  if (kind == Kind::determinant) return 2 * root.diagonal().array().abs().log().mean();
  if (kind == Kind::largest_eigenvalue) {
    return std::log(symmetric_eigen(gram(times_root(targets, root)), false).values[0]);
  }
  Vector variances(targets.rows());
  product_row_norms(targets, root, true, variances);
  return std::log(kind == Kind::trace ? variances.sum() : variances.maxCoeff());
}

Sensitivity Criterion::sensitivity(const MatrixView& rows, double sharpness, Matrix& root) const {
  Sensitivity at;
  if (kind == Kind::total_information) {
    const double total = product_transposed(rows, targets).squaredNorm();
    at.loss = -std::log(total);
    at.factor = targets.transpose() / std::sqrt(total);
  } else if (!information_root(rows, root)) {
    return at;
  } else if (kind == Kind::determinant) {
    at.loss = loss(root);
    at.factor = root / std::sqrt(static_cast<double>(root.cols()));
  } else {
    const Matrix local = times_root(targets, root);
    if (kind == Kind::largest_variance) {
      soften_maximum(local.rowwise().squaredNorm(), local, sharpness, false, root, at);
      return at;
    }
    if (kind == Kind::largest_eigenvalue) {
      const Spectrum spectrum = symmetric_eigen(gram(local));
      soften_maximum(spectrum.values, spectrum.vectors.transpose(), sharpness, true, root, at);
      return at;
    }
    at.loss = std::log(local.squaredNorm());
    at.factor = product_transposed(root, local) / local.norm();
  }
  at.smooth_loss = at.dual_loss = at.loss;
  return at;
}

// With G = Z M^-1 Z' and H = Z F F' Z', it is G o H for D and 2 G o H - g g' for a trace.
Matrix Criterion::hessian(const MatrixView& rows, const Matrix& root, const Sensitivity& at,
                          double sharpness) const {
  const Matrix local = times_root(rows, root);
  Matrix hessian = product_transposed(local, local);
  if (kind == Kind::determinant) return hessian.cwiseAbs2() / static_cast<double>(root.cols());
  const Matrix images = product(rows, at.factor);
  const Vector gradient = images.rowwise().squaredNorm();
  hessian.array() *= 2 * product_transposed(images, images).array();
  multiply(gradient, gradient, hessian, {-1, true, true, false});
  if (is_maximum()) {
    add_switching_terms(local, gradient, at, sharpness, kind == Kind::largest_eigenvalue, hessian);
  }
  return hessian;
}

Vector gradient_of(const MatrixView& rows, const Criterion& criterion, const Sensitivity& at) {
  Vector gradient(rows.rows());
  product_row_norms(rows, at.factor, criterion.kind == Kind::determinant, gradient);
  return gradient;
}

}  // namespace detpick
