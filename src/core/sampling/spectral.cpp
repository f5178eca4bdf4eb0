#include "core/sampling/spectral.h"

#include <cmath>

#include "core/linalg/lapack.h"
#include "core/linalg/products.h"
#include "core/sampling/eigenvector_choice.h"
#include "core/sampling/projection.h"

namespace detpick {
namespace {

// A marginal kernel's eigenvalue within this of one is one: that eigenvector is in every draw.
constexpr double kNearlyOne = 1e-10;
// The round-off in eigenvectors of features, and in a factor of a kernel, which has half the
// digits.
constexpr double kVectorNoise = 1e-11;
constexpr double kFactorNoise = 3e-8;

// A marginal kernel F F', given that the rows B are out, is F (I - F_B' F_B)^-1 F' on the others.
KernelSpectrum without_rows(const KernelSpectrum& spectrum, const Indices& drop, Context& context) {
  const Index rank = spectrum.sigma.size();
  if (drop.empty() || rank == 0) return spectrum;
  const auto sigma = spectrum.sigma.asDiagonal();
  const Spectrum absent = large_symmetric_eigen(
      Matrix::Identity(rank, rank) - gram(spectrum.basis.rows(drop) * sigma), true, context);
  if (absent.values[rank - 1] < kNearlyOne) throw DppRefusal("drop_unavoidable");
  const Matrix root = absent.vectors * absent.values.cwiseSqrt().cwiseInverse().asDiagonal();
  Vector open = Vector::Ones(spectrum.basis.features.x.rows());
  for (const Index i : drop) open[i] = 0;
  KernelSpectrum rest =
      row_spectrum({spectrum.basis.times(sigma * root, context), std::move(open)}, context);
  rest.truncate(3 * kFactorNoise * spectrum.sigma[0]);
  rest.from_kernel = true;
  return rest;
}

// Given that independent rows are in the draw, the others' features are projected off theirs.
KernelSpectrum with_rows(const KernelSpectrum& spectrum, const Indices& keep, Context& context) {
  if (keep.empty()) return spectrum;
  const Index rank = spectrum.sigma.size();
  const auto sigma = spectrum.sigma.asDiagonal();
  const Matrix q = pivoted_qr(sigma * spectrum.basis.rows(keep).transpose(), rank).q;
  const Spectrum parts = graded_svd(sigma * q.rightCols(rank - size_of(keep)));
  return {spectrum.basis.rotated(parts.vectors, context), parts.values};
}

class SpectralLaw : public Law {
 public:
  SpectralLaw(KernelSpectrum spectrum, bool marginal, const Conditions& given, const Limits& limits,
              Context& context)
      : whole_(std::move(spectrum)),
        marginal_(marginal),
        given_(given),
        limits_(limits),
        context_(context),
        log_kept_(log_minor(given.keep)) {
    if (log_kept_ == -kInfinity) throw DppRefusal("keep_singular");
    open_ = with_rows(whole_, given.keep, context);
    if (given.k == kAnySize) return;
    const Index fewest = (log_odds(open_).array() == kInfinity).count() + size_of(given.keep);
    if (given.k > whole_.sigma.size()) throw DppRefusal("above_rank", whole_.sigma.size());
    if (given.k < fewest) throw DppRefusal("below_least", fewest);
    limits.require_fit("polynomials", given.size() + 1, open_.sigma.size());
  }

  Draws draw(Index count) override {
    const EigenvectorChoice choice(log_odds(open_), given_.size());
    const ProjectionSampler sampler(open_.basis, count * choice.inclusion().sum(), count,
                                    limits_.bytes, context_);
    return repeat_draws(count, given_.keep, context_, [&](Random& random) {
      return sampler.draw(choice.draw(random), given_.keep, random, context_);
    });
  }

  Vector inclusion() override {
    const EigenvectorChoice choice(log_odds(open_), given_.size());
    return open_.basis.leverage(choice.inclusion(), context_);
  }

  Vector log_probs(const Draws& sets) override {
    const auto log_sum = [&](const KernelSpectrum& spectrum, Index size) {
      return EigenvectorChoice(log_odds(spectrum), size).log_total();
    };
    double log_total = log_kept_ + log_sum(open_, given_.size());
    if (marginal_) log_total += log_sum(whole_, kAnySize) - log_sum(open_, kAnySize);
    return normalized_logs(sets, log_total, context_, [&](const Indices& rows) {
      return marginal_ ? log_marginal_weight(rows) : log_minor(rows);
    });
  }

 private:
  // The logs of L's eigenvalues, where L = K / (1 - K).
  Vector log_odds(const KernelSpectrum& spectrum) const {
    return spectrum.sigma.unaryExpr([&](double sigma) {
      if (!marginal_) return 2 * std::log(sigma);
      if (sigma * sigma > 1 - kNearlyOne) return kInfinity;
      return 2 * std::log(sigma) - std::log1p(-sigma * sigma);
    });
  }

  // The log determinant of the kernel on some rows. The eigenvectors of features are free of units,
  // and so a better test of dependence than the features are.
  double log_minor(const Indices& rows) const {
    if (rows.empty()) return 0;
    const Matrix vectors = whole_.basis.rows(rows);
    if (!whole_.from_kernel && log_volume(vectors, kVectorNoise) == -kInfinity) return -kInfinity;
    return log_volume(vectors * whole_.sigma.asDiagonal(), whole_.from_kernel ? kFactorNoise : 0);
  }

  // The log determinant of L on some rows, less the odds that are infinite.
  double log_marginal_weight(const Indices& rows) const {
    constexpr double kLogCertain = 100;  // stands for infinite odds: finite ones vanish beside it
    const Vector odds = log_odds(whole_);
    const Index certain = (odds.array() == kInfinity).count();
    if (size_of(rows) < certain || log_minor(rows) == -kInfinity) return -kInfinity;
    const Matrix vectors = whole_.basis.rows(rows);
    const Matrix r = pivoted_qr(vectors.leftCols(certain), 0).r;
    if ((r.diagonal().array().abs() < kVectorNoise).any()) return -kInfinity;
    const Vector roots = (odds.array().min(kLogCertain) / 2).exp();
    return log_volume(vectors * roots.asDiagonal(), 0) - kLogCertain * certain;
  }

  KernelSpectrum whole_;
  KernelSpectrum open_;  // given the kept rows
  bool marginal_;
  Conditions given_;
  Limits limits_;
  Context& context_;
  double log_kept_;
};

}  // namespace

double log_volume(Matrix rows, double tolerance) {
  const Vector lengths = rows.rowwise().blueNorm();
  if (rows.rows() > rows.cols() || (lengths.array() == 0).any()) return -kInfinity;
  rows.array().colwise() /= lengths.array();
  const Vector pivots = pivoted_qr(rows.transpose(), 0).r.diagonal().cwiseAbs();
  double total = 0;
  for (Index i = 0; i < pivots.size(); ++i) {
    total += pivots[i] > tolerance ? std::log(pivots[i]) + std::log(lengths[i]) : -kInfinity;
  }
  return 2 * total;
}

std::unique_ptr<Law> spectral_law(KernelSpectrum spectrum, bool marginal, const Conditions& given,
                                  const Limits& limits, Context& context) {
  if (marginal) spectrum = without_rows(spectrum, given.drop, context);
  return std::make_unique<SpectralLaw>(std::move(spectrum), marginal, given, limits, context);
}

}  // namespace detpick
