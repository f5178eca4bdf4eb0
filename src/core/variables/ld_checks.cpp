#include "core/variables/ld_checks.h"

#include <algorithm>
#include <cmath>

#include "core/variables/family.h"

namespace detpick::variables {
namespace {

constexpr double kLdTolerance = 0.011;  // what rounding to two places can do to an entry

// The z scores and their variances, given those of some variants.
class Conditioned {
 public:
  Conditioned(const MatrixMap& ld, const VectorMap& z)
      : residuals(z), variances(Vector::Ones(z.size())), ld_(ld), factor_(z.size(), 0) {}

  double covariance(Index i, Index j) const {
    return ld_(i, j) - factor_.row(i).dot(factor_.row(j));
  }
  void add(Index given) {
    Vector column(residuals.size());
    for (Index i = 0; i < column.size(); ++i) column[i] = covariance(i, given);
    column /= std::sqrt(variances[given]);
    residuals -= residuals[given] / std::sqrt(variances[given]) * column;
    variances -= column.cwiseAbs2();
    factor_.conservativeResize(Eigen::NoChange, factor_.cols() + 1);
    factor_.rightCols(1) = column;
  }

  Vector residuals, variances;

 private:
  const MatrixMap& ld_;
  Matrix factor_;
};

// A strong signal elsewhere can give two close variants opposite z scores. So a suspect must still
// stand out given the signals among the other variants, and given its closest neighbour there.
std::vector<Contradiction> confirmed(std::vector<Contradiction> suspects, const MatrixMap& ld,
                                     const VectorMap& z, double least_variance, double inflation) {
  constexpr Index kMostSignals = 10;
  constexpr double kSignal = 20, kStandsOut = 25;  // squared standard errors
  if (suspects.empty()) return suspects;
  Eigen::ArrayXd trusted = Eigen::ArrayXd::Ones(z.size());
  for (const Contradiction& suspect : suspects) trusted[suspect.variant] = 0;
  Conditioned given(ld, z);
  for (Index step = 0, best = 0; step < kMostSignals; ++step) {
    const Eigen::ArrayXd variances = given.variances;
    const Eigen::ArrayXd strength =
        (variances > 0.1).select(trusted * given.residuals.array().square() / variances, 0);
    if (strength.maxCoeff(&best) < kSignal * inflation) break;
    given.add(best);
  }
  const auto explained = [&](const Contradiction& suspect) {
    const Index j = suspect.variant;
    Index near = 0;
    (trusted * ld.col(j).array().abs()).maxCoeff(&near);
    const double slope =
        trusted[near] * given.covariance(near, j) / (given.variances[near] + least_variance);
    const double residual = given.residuals[j] - slope * given.residuals[near];
    const double variance = std::max(given.variances[j] - slope * given.covariance(near, j), 0.0);
    const double other_sign = residual - 2 * z[j];
    return residual * residual < kStandsOut * (variance + least_variance) * inflation ||
           (suspect.flipped && 2 * std::abs(other_sign) > std::abs(residual));
  };
  suspects.erase(std::remove_if(suspects.begin(), suspects.end(), explained), suspects.end());
  return suspects;
}

}  // namespace

Flaw find_flaw(const MatrixMap& ld, Context& context) {
  constexpr Index kTile = 64;
  for (Index left = 0; left < ld.cols(); left += kTile) {
    context.check();
    const Index width = std::min(kTile, ld.cols() - left);
    for (Index top = 0; top <= left; top += kTile) {
      const Index height = std::min(kTile, ld.rows() - top);
      // NaN fails every comparison, so one test clears a tile.
      bool sound = true;
      for (Index j = left; j < left + width; ++j) {
        for (Index i = top; i < top + height; ++i) {
          sound &= static_cast<int>(std::abs(ld(i, j)) <= 1 + kLdTolerance) &
                   static_cast<int>(std::abs(ld(i, j) - ld(j, i)) <= kLdTolerance);
        }
        sound &= std::abs(ld(j, j) - 1) <= kLdTolerance;
      }
      for (Index j = left; j < left + width && !sound; ++j) {
        if (std::abs(ld(j, j) - 1) > kLdTolerance) return {Flaw::kDiagonal, j, j};
        if (std::isnan(ld(j, j))) return {Flaw::kMissing, j, j};
        for (Index i = top; i < top + height; ++i) {
          if (std::isnan(ld(i, j) + ld(j, i))) return {Flaw::kMissing, i, j};
          if (std::abs(ld(i, j)) > 1 + kLdTolerance) return {Flaw::kRange, i, j};
          if (std::abs(ld(i, j) - ld(j, i)) > kLdTolerance) return {Flaw::kAsymmetric, i, j};
        }
      }
    }
  }
  return {};
}

// Whichever of two variants carries a signal, the smaller z score is about r times the larger. Each
// neighbour votes on that, with more weight the closer it is. A second signal also breaks the rule,
// so with the study's own LD only the mark of a flipped allele counts: the other sign fits.
std::vector<Contradiction> find_contradictions(const MatrixMap& ld, const VectorMap& z,
                                               const Mismatch& mismatch, bool external,
                                               Context& context) {
  constexpr double kLeastZ = 3;
  constexpr double kNeighbour = 0.7;        // the least correlation that votes on a sign
  constexpr double kCloseNeighbour = 0.95;  // and on a size
  constexpr double kContradicts = 36;       // squared standard errors
  constexpr double kAgrees = 9;
  const double least_variance = std::max(mismatch.least_pivot, 0.01);
  const double inflation = 1 + z.cwiseAbs2().maxCoeff() * mismatch.variance;
  std::vector<Contradiction> found;
  std::vector<double> predictions;
  for (Index j = 0; j < z.size(); ++j) {
    context.check();
    if (!external && std::abs(z[j]) < kLeastZ) continue;
    double for_flip = 0;
    Index larger = 0;  // close neighbours that contradict it, by the size of their z
    Index smaller = 0;
    bool supported = false;
    predictions.clear();
    for (Index i = 0; i < z.size(); ++i) {
      const double r = std::clamp(ld(i, j), -1.0, 1.0);
      if (std::abs(r) < kNeighbour || i == j) continue;
      const auto [small, large] =
          std::abs(z[i]) < std::abs(z[j]) ? std::pair(z[i], z[j]) : std::pair(z[j], z[i]);
      if (std::abs(large) < kLeastZ) continue;
      const double spread = 1 - r * r + least_variance;
      const double kept = std::pow(small - r * large, 2) / (spread * inflation);
      const double flipped = std::pow(small + r * large, 2) / (spread * inflation);
      const bool contradicts = kept > kContradicts;
      const double vote = kept < kAgrees ? -1 : contradicts ? 1 : 0;
      if (!contradicts || (flipped < kAgrees && std::abs(small) > kLeastZ))
        for_flip += vote / spread;
      if (external && std::abs(r) > kCloseNeighbour) {
        if (contradicts) ++(std::abs(z[i]) > std::abs(z[j]) ? larger : smaller);
        supported = supported || kept < kAgrees;
      }
      if (contradicts) predictions.push_back(r * z[i]);
    }
    // One neighbour cannot say which of the two is wrong. Fewer people and poor imputation shrink a
    // z score, so of two groups the smaller z scores go.
    const bool wrong_size = larger >= 2 || (!supported && (larger == 1 || smaller >= 2));
    if (predictions.size() < 2 || (for_flip <= 0 && !wrong_size)) continue;
    found.push_back(
        {j, quantile_of(VectorMap(predictions.data(), size_of(predictions))), for_flip > 0});
  }
  return confirmed(std::move(found), ld, z, least_variance, inflation);
}

}  // namespace detpick::variables
