#include "core/diversity/basis.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/diversity/row_sums.h"
#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/shared_indices.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

// A difference of squared lengths that is this small a share of them has lost too many digits.
constexpr double kCancelled = 1e-7;
// The relative size below which the part of a feature outside the span is round-off.
constexpr double kFeatureNoise = 1e-11;
constexpr double kKernelNoise = 16 * kEpsilon;
constexpr double kTiny = std::numeric_limits<double>::min();

// Below this share of its squared length, a residual is orthogonalized a second time.
constexpr double kMostlySpanned = 0.1;
constexpr Index kStrip = 64;  // columns

// out = upper * v, in strips that skip most of the zeros.
void upper_times_vector(const MatrixView& upper, const Vector& v, VectorSpan out) {
  out.setZero();
  Vector part(v.size());
  for (Index first = 0; first < v.size(); first += kStrip) {
    const Index end = std::min(first + kStrip, v.size());
    times_vector(upper.block(0, first, end, end - first), v.segment(first, end - first),
                 part.head(end));
    out.head(end) += part.head(end);
  }
}

// out = upper' * v, likewise.
void upper_cross_times_vector(const MatrixView& upper, const VectorView& v, Vector& out) {
  for (Index first = 0; first < v.size(); first += kStrip) {
    const Index end = std::min(first + kStrip, v.size());
    cross_times_vector(upper.block(0, first, end, end - first), v.head(end),
                       out.segment(first, end - first));
  }
}

}  // namespace

Matrix Points::times(Index first, Index count, const MatrixView& axes) const {
  Matrix along = product(kernel_.data().middleRows(first, count), axes);
  if (kernel_.row_scale().size() > 0) {
    along.array().colwise() *= kernel_.row_scale().segment(first, count).array();
  }
  return along;
}

Batch Points::batch(Indices rows) const {
  Vector diagonal(size_of(rows));
  for (Index i = 0; i < diagonal.size(); ++i) diagonal[i] = diagonal_[rows[i]];
  return {kernel_.columns(std::move(rows)), std::move(diagonal)};
}

void Points::for_batches(const Indices& rows, Index width, Context& context,
                         const std::function<void(Index, const Batch&)>& body) const {
  width += kernel_.width();
  const Index tallest =
      std::clamp<Index>(400 / std::max<Index>(width, 1), kernel_.width() > 2000 ? 2 : 8, 16);
  // Tall pieces repay the packing of the other factor, and many pieces keep the threads even.
  const Index height = 96 * std::clamp<Index>(size_of(rows) / 768, 2, tallest);
  context.parallel_for((size_of(rows) + height - 1) / height, [&](Index task, int /*worker*/) {
    const auto first = rows.begin() + task * height;
    body(task * height, batch({first, first + std::min<Index>(height, rows.end() - first)}));
  });
}

void drop_noise(const Batch& batch, Vector& residuals) {
  residuals = (residuals.array() > kKernelNoise * batch.diagonal.array()).select(residuals, 0);
}

Basis::Basis(const Points& points, Index capacity)
    : points_(&points),
      gains_(capacity),
      lengths_(capacity),
      transform_(Matrix::Zero(capacity, capacity)) {
  const KernelMatrix& kernel = points.kernel();
  gathered_.resize(capacity, kernel.width());
  if (kernel.has_features()) axes_.resize(kernel.data().cols(), capacity);
}

KernelMatrix::Columns Basis::columns(Index first) const {
  return {{rows_.begin() + first, rows_.end()}, gathered_.middleRows(first, size() - first)};
}

void Basis::reject(Matrix& features) const {
  const MatrixView axes = axes_.leftCols(size());
  const Matrix given = features;
  // The second projection removes the round-off of the first.
  for (int pass = 0; pass < 2; ++pass) {
    multiply(product(features, axes), axes, features, kSubtractTransposed);
  }
  // Each column is judged on its own scale, so one in small units is not taken for round-off.
  const Eigen::ArrayXd lengths = sum_of_squares(given).cwiseSqrt();
  Eigen::ArrayXd excess = Eigen::ArrayXd::Zero(given.rows());
  for (Index j = 0; j < given.cols(); ++j) {
    const double share =
        (gathered_.col(j).head(size()).array().abs() / lengths_.head(size()).array()).maxCoeff();
    excess = excess.max(features.col(j).array().abs() - kFeatureNoise * share * lengths);
  }
  features.array().colwise() *= (excess > 0).cast<double>();
}

double Basis::measure_features(const Batch& row, Vector& coordinates) {
  const MatrixView axes = axes_.leftCols(size());
  const Vector features = row.gathered.points.transpose();
  auto axis = axes_.col(size());
  cross_times_vector(axes, features, coordinates);
  times_vector(axes, coordinates, axis);
  axis = features - axis;
  if (axis.squaredNorm() < kCancelled * row.diagonal[0]) {
    Matrix rejected = row.gathered.points;
    reject(rejected);
    axis = rejected.transpose();
  }
  if (axis.squaredNorm() < kMostlySpanned * row.diagonal[0]) {
    Vector again(size());
    Vector inside(axis.size());
    cross_times_vector(axes, axis, again);
    times_vector(axes, again, inside);
    axis -= inside;
  }
  const double residual = axis.squaredNorm();
  axis.normalize();
  return residual;
}

double Basis::measure_kernel(const Batch& row, Vector& coordinates) const {
  const Matrix entries = points_->kernel().block(columns(0), row.gathered);
  upper_cross_times_vector(transform(), entries.col(0), coordinates);
  return row.diagonal[0] - coordinates.squaredNorm();
}

bool Basis::push(Index row, double floor) {
  const Index slot = size();
  if (slot == points_->dimension()) return false;
  const Batch batch = points_->batch({row});
  Vector coordinates(slot);
  const bool features = points_->has_features();
  const double residual =
      features ? measure_features(batch, coordinates) : measure_kernel(batch, coordinates);
  auto coefficients = transform_.col(slot).head(slot);
  upper_times_vector(transform(), coordinates, coefficients);
  lengths_[slot] = std::sqrt(batch.diagonal[0]);
  // A kernel's residual is a difference of terms this long, each with its own round-off.
  const double terms = lengths_[slot] + coefficients.cwiseAbs().dot(lengths_.head(slot));
  if (!(residual > std::max({floor, kTiny, features ? 0 : kKernelNoise * terms * terms}))) {
    return false;
  }
  transform_(slot, slot) = 1 / std::sqrt(residual);
  coefficients *= -transform_(slot, slot);
  if (gathered_.cols() > 0) gathered_.row(slot) = batch.gathered.points;
  if (!features && points_->kernel().has_features()) {
    cross_times_vector(gathered_.topRows(slot + 1), transform_.col(slot).head(slot + 1),
                       axes_.col(slot));
  }
  gains_[slot] = residual;
  newest_ = std::move(coordinates);
  rows_.push_back(row);
  return true;
}

Index Basis::push_together(const Indices& rows, const Matrix& coordinates, const Matrix& lower) {
  const Index first = size();
  const Index count = size_of(rows);
  const Batch batch = points_->batch(rows);
  const Matrix corner = invert_upper(Matrix(lower.transpose().triangularView<Eigen::Upper>()));
  transform_.block(first, first, count, count) = corner;
  multiply(coefficients(coordinates).transpose(), -corner, transform_.block(0, first, first, count),
           kUpperFactor);
  lengths_.segment(first, count) = batch.diagonal.cwiseSqrt();
  gains_.segment(first, count) = lower.diagonal().cwiseAbs2();
  gathered_.middleRows(first, count) = batch.gathered.points.leftCols(gathered_.cols());
  for (Index slot = first; slot < first + count; ++slot) {
    const auto column = transform_.col(slot).head(slot + 1);
    const double terms = column.cwiseAbs().dot(lengths_.head(slot + 1));
    if (!(kKernelNoise * terms * terms < 1)) break;
    if (points_->kernel().has_features())
      cross_times_vector(gathered_.topRows(slot + 1), column, axes_.col(slot));
    rows_.push_back(rows[slot - first]);
  }
  return size() - first;
}

bool Basis::assign(const Indices& rows, Context& context) {
  truncate(std::mismatch(rows_.begin(), rows_.end(), rows.begin(), rows.end()).first -
           rows_.begin());
  while (size() < size_of(rows)) {
    context.check();
    if (!push(rows[size()])) return false;
  }
  return true;
}

Matrix Basis::coordinates(const Batch& batch, Index slot) const {
  const KernelMatrix& kernel = points_->kernel();
  const Index count = size() - slot;
  if (!kernel.has_features()) {
    const Matrix entries = kernel.block(batch.gathered, columns(0));
    Matrix out(batch.size(), count);
    multiply(entries.rightCols(count), transform_.block(slot, slot, count, count), out,
             kUpperFactor);
    multiply(entries.leftCols(slot), transform_.block(0, slot, slot, count), out, kAdd);
    return out;
  }
  Matrix out = product(batch.gathered.points, axes(slot));
  if (kernel.spec().ridge == 0) return out;
  for (const auto& [i, own] : shared_indices(batch.rows(), rows_)) {
    out.row(i) += kernel.ridge_at(rows_[own]) * transform_.row(own).segment(slot, count);
  }
  return out;
}

Projection Basis::project(const Batch& batch) const {
  if (size() == 0) return {Matrix(batch.size(), 0), batch.diagonal};
  Projection out{coordinates(batch, 0), batch.diagonal};
  if (!points_->has_features()) {
    out.residuals -= sum_of_squares(out.coordinates);
    drop_noise(batch, out.residuals);
    return out;
  }
  if (size() == points_->dimension()) {
    out.residuals.setZero();
    return out;
  }
  out.residuals -= sum_of_squares(out.coordinates);
  Indices doubtful;
  for (Index i = 0; i < batch.size(); ++i) {
    if (out.residuals[i] < kCancelled * batch.diagonal[i]) doubtful.push_back(i);
  }
  if (doubtful.empty()) return out;
  Matrix outside = gather_rows(batch.gathered.points, doubtful);
  reject(outside);
  const Vector exact = sum_of_squares(outside);
  for (Index i = 0; i < exact.size(); ++i) out.residuals[doubtful[i]] = exact[i];
  return out;
}

void Basis::newest_coordinates(const Batch& batch, const MatrixView& others, VectorSpan out) const {
  const Index slot = size() - 1;
  if (points_->has_features()) {
    times_vector(batch.gathered.points, axes_.col(slot), out);
    return;
  }
  times_vector(others, newest_, out);
  out = (points_->kernel().block(batch.gathered, columns(slot)).col(0) - out) *
        transform_(slot, slot);
}

Matrix Basis::coefficients(const MatrixView& coordinates) const {
  // A slot's coefficient depends on no earlier axis, so strips skip most of the zeros.
  const Index strip = std::max<Index>(16, size() / 32 * 4);
  Matrix out(coordinates.rows(), size());
  for (Index first = 0; first < size(); first += strip) {
    const Index width = std::min(strip, size() - first);
    multiply(coordinates.rightCols(size() - first),
             transform_.block(first, first, width, size() - first), out.middleCols(first, width),
             kTransposed);
  }
  return out;
}

// In terms of their coefficients, that information is the identity.
Leverages Basis::leverages(const Indices& rows, Context& context) const {
  Matrix local(size_of(rows), size());
  points_->for_batches(rows, size(), context, [&](Index first, const Batch& batch) {
    local.middleRows(first, batch.size()) = coefficients(coordinates(batch, 0));
  });
  return Leverages(Placements(local, Matrix::Identity(size(), size())));
}

Matrix Basis::inverse() const { return coefficients(transform()); }

Batch BasisSpan::batch(Indices rows) const {
  if (!rows_.empty()) {
    for (Index& row : rows) row = rows_[row];
  }
  return basis_.points().batch(std::move(rows));
}

bool BasisSpan::add(Index row, double tolerance) {
  if (!rows_.empty()) row = rows_[row];
  return basis_.push(row, tolerance * tolerance * basis_.points().diagonal()[row]);
}

Vector BasisSpan::distances(const Indices& rows) const {
  const Batch gathered = batch(rows);
  return (basis_.project(gathered).residuals.array() / gathered.diagonal.array().max(kTiny)).sqrt();
}

Matrix BasisSpan::pivots(const Indices& rows, const Indices& slots) const {
  const Batch gathered = batch(rows);
  const Matrix coefficients = basis_.coefficients(basis_.project(gathered).coordinates);
  const Vector inverse = basis_.inverse_diagonal();
  const Eigen::ArrayXd scale = gathered.diagonal.array().max(kTiny).rsqrt();
  Matrix lengths(gathered.size(), size_of(slots));
  for (Index j = 0; j < lengths.cols(); ++j) {
    const Index slot = fixed_ + slots[j];
    lengths.col(j) = coefficients.col(slot).array().abs() * scale / std::sqrt(inverse[slot]);
  }
  return lengths;
}

}  // namespace detpick
