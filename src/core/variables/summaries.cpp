#include "core/variables/summaries.h"

#include <algorithm>
#include <cmath>

#include "core/linalg/decompositions.h"
#include "core/variables/moves.h"

namespace detpick::variables {
namespace {

constexpr double kLargestLeastPivot = 0.05;  // so a correlation of 0.975 can always be told apart
// For LD that proves not to be the study's own: that of a panel of 500, a common size.
constexpr Mismatch kUnknownPanel{0.002, 0.01};
// Correlations shrink by this many people's share of the panel. 30 does as well, and 10 worse.
constexpr double kMissedPeople = 20, kMostShrinkage = 0.1;
// Of the variance that mismatch adds. All of it loses one true set in ten, and saves few false
// ones.
constexpr double kAllowedShare = 2.0 / 3;

// What a model leaves of the other variants' z scores.
struct Leftovers {
  double explained = 0;     // the share of the response that it takes
  double variance = 0;      // one if the matrix is right
  bool impossible = false;  // no rows could have given them
  bool external = false;    // and rounding is not the cause
};

Leftovers leftovers_of(const CrossProducts& data, const Scoring& scoring, const Search& search,
                       Context& context) {
  const ScoredModel& best = search.best();
  WorkingSet everything(data);
  everything.fetch(best.terms, context);
  const ModelMoves moves(Model(everything, scoring, best.level, best.terms));
  const Model& model = moves.model();
  const double ridge = model.slab().ridge;
  Leftovers out;
  out.explained = 1 - model.residual();
  out.impossible = model.residual() < 1e-12;
  double counted = 0;
  for (Index j = 0; j < data.columns(); ++j) {
    const double pivot = moves.pivot(j) - ridge;
    if (pivot < -data.least_pivot() / 2 - 1e-9) out.impossible = true;
    if (pivot < std::max(data.least_pivot(), 1e-3) + 2 * ridge) continue;
    out.variance += std::pow(moves.residual_cross()[j], 2) / pivot;
    ++counted;
  }
  // Few variants say little, so the mean starts from twenty that agree.
  out.variance = (out.variance * data.freedom() / model.residual() + 20) / (counted + 20);
  // Copies in the matrix must have the same z score.
  for (const Terms& pair : search.jumps()) {
    if (pair.size() != 2 || data.least_pivot() > 0) continue;
    const double rho = data.cross({pair[0]}, {pair[1]}, context)(0, 0);
    const double gap = data.response_cross()[pair[0]] - rho * data.response_cross()[pair[1]];
    if (gap * gap > std::max(1 - rho * rho, 0.0) + 0.01 / data.freedom()) out.external = true;
  }
  // Huge opposite effects on two near copies are how a model explains a contradiction.
  const Vector effects = model.mean().values;
  const double huge = 10 * data.response_cross().cwiseAbs().maxCoeff();
  for (Index i = 0; i < effects.size(); ++i) {
    const double pivot = std::pow(model.row(i)[i], 2);
    if (pivot < std::max(10 * data.least_pivot(), 1e-3) && std::abs(effects[i]) > huge)
      out.impossible = true;
  }
  return out;
}

}  // namespace

Summaries::Summaries(const MatrixMap& ld, const Vector& z, const VectorView& errors, double n,
                     const Indices& assign, const Indices& covariates)
    : ld_(ld), overlaps_(size_of(covariates), ld.cols()), scales_(ld.cols()) {
  const Index count = size_of(covariates);
  rows_ = std::llround(n);
  freedom_ = n - 1 - static_cast<double>(count);
  const Eigen::ArrayXd roots = (z.array().square() + (n - 2)).sqrt();
  const Vector correlations = z.array() / roots;
  // The response has variance one, and each variant the length that gives its standard error.
  Vector lengths = Vector::Constant(z.size(), std::sqrt(n - 1));
  if (errors.size() > 0) lengths.array() /= roots * errors.array();

  Vector explained(count);
  Matrix factor = Matrix::Identity(count + 1, count + 1);
  for (Index c = 0; c < count; ++c) {
    const Index source = covariates[c];
    const Vector earlier = overlaps_.col(source).head(c);
    const double left = 1 - earlier.squaredNorm();
    if (left < 1e-8) aliased_.push_back(source);
    if (left < 1e-8) break;
    overlaps_.row(c) =
        (ld.col(source).transpose() - earlier.transpose().lazyProduct(overlaps_.topRows(c))) /
        std::sqrt(left);
    explained[c] = (correlations[source] - earlier.dot(explained.head(c))) / std::sqrt(left);
    factor.col(c + 1).segment(1, c + 1) = overlaps_.col(source).head(c + 1) * lengths[source];
  }
  loadings_.setZero(count + 1, ld.cols() + 1);
  if (!aliased_.empty() || explained.squaredNorm() >= 1) return;
  loadings_.bottomLeftCorner(count, ld.cols()) = overlaps_ * lengths.asDiagonal();
  loadings_.bottomRightCorner(count, 1) = explained * std::sqrt(n - 1);
  to_fixed_ = invert_upper(factor);
  fixed_spread_.setOnes(count + 1);
  fixed_spread_[0] = 0;  // summaries say nothing of the intercept
  const double response_left = std::sqrt(1 - explained.squaredNorm());
  response_length_ = response_left * std::sqrt(n - 1);

  response_cross_.resize(ld.cols());
  for (Index j = 0; j < ld.cols(); ++j) {
    const double left = 1 - overlaps_.col(j).squaredNorm();
    if (assign[j] < 0 || left < 1e-8) continue;
    scales_[j] = 1 / std::sqrt(left);
    const double cross =
        (correlations[j] - overlaps_.col(j).dot(explained)) * scales_[j] / response_left;
    response_cross_[columns()] = cross;
    terms_.push_back(columns());
    origins_.push_back({j, assign[j], lengths[j] / scales_[j], 0, cross});
  }
  response_cross_.conservativeResize(columns());
  widths_.assign(columns(), 1);
}

// A panel that lacks the few people in whom some variants differ makes them look more collinear
// than they are. The study's z scores would then seem to need huge opposite effects.
Matrix Summaries::cross(const Indices& left, const Indices& right, Context& context) const {
  Matrix out = correlations(left, right, context);
  const double shrinkage = std::min(kMissedPeople * mismatch_.variance, kMostShrinkage);
  for (Index j = 0; j < out.cols() && shrinkage > 0; ++j) {
    for (Index i = 0; i < out.rows(); ++i) out(i, j) *= left[i] == right[j] ? 1 : 1 - shrinkage;
  }
  return out;
}

Matrix Summaries::correlations(const Indices& left, const Indices& right,
                               Context& /*context*/) const {
  Matrix out(size_of(left), size_of(right));
  for (Index j = 0; j < out.cols(); ++j) {
    const Index b = origins_[right[j]].source;
    for (Index i = 0; i < out.rows(); ++i) out(i, j) = ld_(origins_[left[i]].source, b);
    for (Index i = 0; i < out.rows() && overlaps_.rows() > 0; ++i) {
      const Index a = origins_[left[i]].source;
      out(i, j) = (out(i, j) - overlaps_.col(a).dot(overlaps_.col(b))) * scales_[a] * scales_[b];
    }
  }
  return out;
}

double Summaries::chi_squared(double explained) const {
  return freedom_ * explained / std::max(1 - explained, 1e-3);
}

// Noisier z scores are those of a longer response.
void Summaries::allow_for(const Mismatch& mismatch) {
  mismatch_ = mismatch;
  least_pivot_ = mismatch.least_pivot;
  signal_ = std::max(signal_, chi_squared(inflation_ * response_cross_.cwiseAbs2().maxCoeff()));
  const double inflation = unexplained_ * (1 + kAllowedShare * signal_ * mismatch.variance);
  const double by = std::sqrt(inflation / std::exchange(inflation_, inflation));
  response_cross_ /= by;
  response_length_ *= by;
}

bool Summaries::revise(const Scoring& scoring, const Search& search, Context& context) {
  const Leftovers left = leftovers_of(*this, scoring, search, context);
  // Chance and weak effects move the variance of correlated z scores well away from one.
  const bool noisy = left.variance > 3;
  Mismatch next = mismatch_;
  if ((left.external || noisy) && least_pivot_ == 0) {
    next = kUnknownPanel;
  } else if (left.impossible && least_pivot_ < kLargestLeastPivot) {
    next.least_pivot = std::clamp(10 * least_pivot_, 1e-3, kLargestLeastPivot);
    next.variance = std::max(next.variance, next.least_pivot / 50);
  } else if (noisy || left.impossible) {
    unexplained_ *= std::clamp(left.variance, 1.5, 4.0);
    next.least_pivot = std::max(least_pivot_, kUnknownPanel.least_pivot);
  } else {
    const double found = chi_squared(inflation_ * left.explained);
    if (1 + found * next.variance < 1.1 * (1 + signal_ * next.variance)) return false;
    signal_ = found;
  }
  allow_for(next);
  return true;
}

}  // namespace detpick::variables
