#include "core/objective/information.h"

#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"

namespace detpick {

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

Placements::Placements(const MatrixView& points, const Matrix& map)
    : base_(stride_for(points.rows()), map.cols()),
      shifts_(map.bottomRows(map.rows() - points.cols())) {
  ProductOptions options;
  options.upper = is_upper(map);
  multiply(points, map.topRows(points.cols()), base_.topRows(points.rows()), options);
  base_.bottomRows(stride() - points.rows()).setZero();
}

void Placements::get(Index placement, VectorSpan out) const {
  out = base_.row(placement % stride()).transpose();
  if (shifts_.rows() > 0) out += shifts_.row(placement / stride()).transpose();
}

void Placements::dot(const VectorView& v, VectorSpan out) const {
  times_vector(base_, v, out.head(stride()));
  for (Index b = shifts_.rows() - 1; b >= 0; --b) {
    out.segment(b * stride(), stride()) = out.head(stride()).array() + shifts_.row(b).dot(v);
  }
}

Vector Placements::squared_norms() const {
  Vector own = Vector::Zero(stride());
  for (Index j = 0; j < base_.cols(); ++j) own += base_.col(j).cwiseAbs2();
  if (shifts_.rows() == 0) return own;
  Matrix norms = 2 * product_transposed(base_, shifts_);
  for (Index b = 0; b < norms.cols(); ++b) {
    norms.col(b).array() += own.array() + shifts_.row(b).squaredNorm();
  }
  return VectorMap(norms.data(), norms.size());
}

Matrix Placements::inner_products(const Indices& chosen) const {
  Matrix vectors(base_.cols(), size_of(chosen));
  for (Index c = 0; c < vectors.cols(); ++c) get(chosen[c], vectors.col(c));
  Matrix products = product(base_, vectors);
  for (Index c = 0; shifts_.rows() > 0 && c < vectors.cols(); ++c) {
    products.col(c).array() += shifts_.row(chosen[c] / stride()).dot(vectors.col(c));
  }
  return products;
}

Leverages::Leverages(Placements local)
    : placements(std::move(local)),
      values(placements.squared_norms()),
      inverse(Matrix::Identity(placements.columns(), placements.columns())),
      image(placements.columns()),
      along(placements.size()) {}

void Leverages::add(Index placement) {
  Vector run(image.size());
  placements.get(placement, run);
  times_vector(inverse, run, image);
  shrink = 1 / (1 + run.dot(image));
  placements.dot(image, along);
  values -= shrink * along.cwiseAbs2();
  for (Index j = 0; j < image.size(); ++j) inverse.col(j) -= shrink * image[j] * image;
}

}  // namespace detpick
