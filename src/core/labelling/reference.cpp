#include "core/labelling/reference.h"

#include <algorithm>
#include <cmath>

#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

// Distances are measured along at most this many principal components, since each costs time in
// every exchange, and neighbourhoods mean little in more.
constexpr Index kMostDimensions = 48;
// With fewer picks than coefficients, a fit can learn one principal component from so many picks.
constexpr Index kPicksPerComponent = 3;
// Eigenvalues below this share of the largest are round-off.
constexpr double kNegligible = 1e-10;

Matrix tall_product(const MatrixView& x, const MatrixView& b, Context& context) {
  Matrix out(x.rows(), b.cols());
  for_row_blocks(x.rows(), x.cols(), context, [&](Index first, Index count, int /*worker*/) {
    multiply(x.middleRows(first, count), b, out.middleRows(first, count));
  });
  return out;
}

// Where a standardized column's upper tail ends, from its quantiles at 50%, 75% and 95%. The tail
// may lengthen at the pace that they show: to 4.7 standard deviations for a normal column, and to
// 60 medians for a lognormal one. A heap of equal values says nothing of the pace.
double tail_end(double median, double quartile, double twentieth) {
  constexpr double kReach = 1.5;
  constexpr double kNearest = 3;  // standard deviations, for the rare values of a count
  if (!(quartile > median)) return kInfinity;
  const double growth = (twentieth - quartile) / (quartile - median);
  return std::max(kNearest, twentieth + kReach * (twentieth - quartile) * growth * growth);
}

// Pulls in a standardized column's values beyond the ends of its tails, and marks their rows.
void clip_outliers(Eigen::ArrayXd& column, Index typical, std::vector<bool>& outlying) {
  constexpr Index kQuantileRows = 1000;
  std::vector<double> sorted(column.data(), column.data() + std::min(typical, kQuantileRows));
  std::sort(sorted.begin(), sorted.end());
  const auto quantile = [&](double p) {
    const double at = p * static_cast<double>(sorted.size() - 1);
    return (sorted[std::lround(std::floor(at))] + sorted[std::lround(std::ceil(at))]) / 2;
  };
  const double low = -tail_end(-quantile(0.5), -quantile(0.25), -quantile(0.05));
  const double high = tail_end(quantile(0.5), quantile(0.75), quantile(0.95));
  for (Index i = 0; i < column.size(); ++i) {
    if (column[i] < low || column[i] > high) outlying[i] = true;
  }
  column = column.max(low).min(high);
}

// Turns the model matrix in `reference.places` into standardized columns, without the constant
// ones.
void standardize(Reference& reference, const std::vector<bool>& indicator) {
  Matrix& x = reference.places;
  reference.measurements.resize(x.rows(), x.cols());
  Index varying = 0;
  Index measured = 0;
  for (Index j = 0; j < x.cols(); ++j) {
    const double size = x.col(j).cwiseAbs().maxCoeff();
    if (size == 0) continue;
    Eigen::ArrayXd column = x.col(j).array() / size - x(0, j) / size;
    const double low = column.minCoeff();
    const double high = column.maxCoeff();
    if (high - low <= 8 * kEpsilon) continue;
    const bool binary = !(column > low && column < high).any();
    const auto rescale = [&] {
      column -= reference.weights.dot(column.matrix());
      if (!indicator[j]) column /= std::sqrt(reference.weights.dot(column.square().matrix()));
    };
    rescale();
    if (!binary) {
      clip_outliers(column, reference.typical, reference.outlying);
      rescale();
      reference.measurements.col(measured++) = column;
    }
    x.col(varying++) = column;
  }
  x.conservativeResize(Eigen::NoChange, varying);
  reference.measurements.conservativeResize(Eigen::NoChange, measured);
}

// The scores on about the first `count` principal components, by subspace iteration on the first
// `typical` rows. It starts from rows, so the columns' order and signs do not matter.
Matrix principal_scores(const Matrix& x, Index typical, Index count, Context& context) {
  constexpr int kIterations = 2;
  constexpr Index kMostRows = 5000;  // enough to find the leading components
  typical = std::min(typical, kMostRows);
  const MatrixView head = x.topRows(typical);
  Matrix axes = head.topRows(std::min({count + count / 4 + 4, typical})).transpose();
  for (int step = 0; step < kIterations; ++step) {
    axes = sum_row_blocks(typical, x.cols(), context, [&](Index first, Index rows) {
      const MatrixView block = head.middleRows(first, rows);
      return cross_product(block, product(block, axes));
    });
    axes = product(axes, inverse_root(gram(axes)));
  }
  const Spectrum spectrum = symmetric_eigen(gram(tall_product(head, axes, context)));
  return tall_product(x, product(axes, spectrum.vectors.leftCols(std::min(count, axes.cols()))),
                      context);
}

}  // namespace

Matrix inverse_root(const Matrix& cross) {
  const Spectrum spectrum = symmetric_eigen(cross);
  const Index rank = (spectrum.values.array() > kNegligible * spectrum.values[0]).count();
  return spectrum.vectors.leftCols(rank) *
         spectrum.values.head(rank).array().rsqrt().matrix().asDiagonal();
}

Reference::Reference(const SampleTable& table, const Indices& others, const ColumnBasis* basis,
                     Index k, Context& context)
    : typical(size_of(table.typical)),
      weights(Vector::Constant(typical + size_of(others), 1 / table.population)),
      outlying(weights.size(), false) {
  weights.head(typical).setConstant(1 / static_cast<double>(typical));
  weights /= weights.sum();
  Indices rows = table.typical;
  rows.insert(rows.end(), others.begin(), others.end());
  places = gather_rows(table.x, rows);
  if (basis != nullptr) model = tall_product(places, whitening_transform(*basis), context);
  standardize(*this, table.indicator);
  const Index components =
      basis != nullptr ? 0 : std::min({k / kPicksPerComponent, 2 * kMostDimensions, places.cols()});
  if (places.cols() > kMostDimensions || components > 0) {
    places = principal_scores(places, typical, std::max(kMostDimensions, components), context);
  }
  if (basis == nullptr) {
    model.setOnes(places.rows(), 1 + std::min(components, places.cols()));
    model.rightCols(model.cols() - 1) = places.leftCols(model.cols() - 1);
  }
  places.conservativeResize(Eigen::NoChange, std::min(places.cols(), kMostDimensions));
  const Matrix cross = tall_gram(weights.cwiseSqrt().asDiagonal() * model, context);
  const Vector unit = cross.diagonal().cwiseSqrt().cwiseInverse();
  model = tall_product(
      model, unit.asDiagonal() * inverse_root(unit.asDiagonal() * cross * unit.asDiagonal()),
      context);
}

}  // namespace detpick
