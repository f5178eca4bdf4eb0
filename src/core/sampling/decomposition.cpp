#include "core/sampling/decomposition.h"

#include <cmath>

#include "core/linalg/lapack.h"
#include "core/linalg/large_symmetric.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"
#include "core/sampling/costs.h"
#include "core/sampling/dense.h"
#include "core/sampling/low_rank.h"
#include "core/sampling/spectral.h"

namespace detpick {
namespace {

// Below this share of the largest, a sigma of a kernel of n rows is round-off. Even on a few rows,
// an eigenvalue of zero can come out as ten or more units of it.
double round_off_share(Index n) { return std::sqrt(std::max<Index>(n, 100) * kEpsilon); }

// The similarities alone, with neither quality nor ridge.
KernelMatrix similarities(const KernelMatrix& kernel, KernelType type, Context& context) {
  KernelMatrix::Spec spec;
  spec.type = type;
  spec.bandwidth = kernel.spec().bandwidth;
  return {kernel.data(), spec, context};
}

// The rows of a linear or cosine kernel, in no more columns than there are rows.
ScaledRows narrow_features(const KernelMatrix& kernel, const Limits& limits, Context& context) {
  constexpr double kSmallestPivot = 1e-3;  // below it the rows' cosines have lost too many digits
  constexpr double kRoundOff = 1e-13;
  const MatrixMap& x = kernel.data();
  limits.require_fit("gram", std::min(x.rows(), x.cols()), std::min(x.rows(), x.cols()));
  const bool cosine = kernel.spec().type == KernelType::kCosine;
  if (!cosine && x.cols() <= x.rows()) return {x, {}};
  const KernelMatrix cosines = similarities(kernel, KernelType::kCosine, context);
  const Vector& unit = cosines.row_scale();
  if (x.cols() <= x.rows()) return {x, Vector(unit)};
  Matrix lower = cosines.block(all_indices(x.rows()), all_indices(x.rows()));
  if (!cholesky(lower) || lower.diagonal().minCoeff() < kSmallestPivot) {
    const Spectrum parts = graded_svd(qr_factor(x.transpose() * unit.asDiagonal()).transpose());
    const auto values = parts.values.array();
    lower =
        parts.vectors * (values > kRoundOff * values[0]).select(values, 0).matrix().asDiagonal();
  }
  return {std::move(lower), Vector(unit.unaryExpr([&](double inverse) {
            return inverse == 0 ? 0 : cosine ? 1 : 1 / inverse;
          }))};
}

// A factor that reproduces the kernel to round-off in few columns.
std::optional<Matrix> low_rank_factor(const Subkernel& kernel, const Limits& limits,
                                      Context& context) {
  constexpr double kHighestRank = 1000;
  constexpr Index kSample =
      2000;  // rows, whose rank is no higher and shows a hopeless case quickly
  const Index n = kernel.size();
  if (n <= kSmallKernel) return {};
  const auto most = static_cast<Index>(std::min({n / 4.0, kHighestRank, limits.bytes / (8 * n)}));
  if (n > 3 * kSample) {
    Indices rows = all_indices(kSample);
    for (Index& row : rows) row = row * n / kSample;
    const Subkernel sample = kernel.subset(rows, Vector::Ones(kSample));
    if (!partial_cholesky(sample, most, context).complete) return {};
  }
  LowRank low = partial_cholesky(kernel, most, context);
  if (!low.complete) return {};
  return std::move(low.factor);
}

}  // namespace

Decomposition decompose_kernel(const KernelMatrix& kernel, const Indices& drop, bool low_rank_only,
                               const Limits& limits, Context& context) {
  const Index n = kernel.size();
  const double ridge = kernel.spec().ridge;
  Vector quality = kernel.spec().quality;
  if (quality.size() == 0 && (!drop.empty() || ridge > 0)) quality.setOnes(n);
  for (const Index i : drop) quality[i] = 0;
  // Uneven quality is applied to a factor, since in the kernel its small values would be round-off.
  const bool even = (quality.array() == 0 || quality.array() == 1).all();

  ScaledRows rows;
  bool has_ridge = ridge == 0;
  if (kernel.has_features()) {
    rows = narrow_features(kernel, limits, context);
  } else {
    const KernelMatrix bare = similarities(kernel, kernel.spec().type, context);
    const Vector diagonal = kernel.diagonal(context);
    Indices zero = drop;
    for (Index i = 0; i < n; ++i) {
      if (diagonal[i] == 0) zero.push_back(i);
    }
    const Subkernel live = *Subkernel::condition(bare, {}, zero, context);
    std::optional<Matrix> factor = low_rank_factor(live, limits, context);
    if (!factor && low_rank_only) return {};
    if (factor) {
      rows.x = live.padded(std::move(*factor));
    } else {
      limits.require_fit("eigenvalues", live.size(), live.size());
      limits.require_time(cost::eigen(live.size()));
      Matrix whole = live.lower_triangle(1, context);
      whole.diagonal().array() += ridge;
      Spectrum parts = large_symmetric_eigen(std::move(whole), true, context);
      KernelSpectrum spectrum{formed_basis(live.padded(std::move(parts.vectors))),
                              parts.values.cwiseMax(0).cwiseSqrt(), true};
      if (live.size() > 0) spectrum.truncate(round_off_share(live.size()) * spectrum.sigma[0]);
      if (even || spectrum.sigma.size() == 0) return spectrum;
      rows.x = Matrix(spectrum.basis.features.x * spectrum.sigma.asDiagonal());
      has_ridge = true;
    }
    if (rows.x.cols() == 0) rows.x = Matrix(Matrix::Zero(n, 1));
  }
  if (!has_ridge) {
    // det(F F' + ridge I) = ridge^|S| det(F'F / ridge + I), which is a regularized DPP.
    const Matrix prior = std::sqrt(ridge) * Matrix::Identity(rows.x.cols(), rows.x.cols());
    const auto logit = [&](double score) { return std::log(ridge) + 2 * std::log(score); };
    return RegularizedDpp::decompose(rows, prior, quality.unaryExpr(logit), context);
  }
  KernelSpectrum spectrum = row_spectrum(rows.weighted(quality), context);
  spectrum.from_kernel = !kernel.has_features();
  if (spectrum.from_kernel && even && spectrum.sigma.size() > 0) {
    spectrum.truncate(round_off_share(n) * spectrum.sigma[0]);
  }
  return spectrum;
}

std::variant<KernelSpectrum, Matrix> decompose_marginal(const KernelMatrix& kernel,
                                                        const Limits& limits, Context& context) {
  constexpr Index kLargeKernel = 500;  // rows
  constexpr double kTolerance =
      1e-6;  // on the user's eigenvalues, and on sigma against the largest
  // A small L would lose its digits to the I, and a large one to eigenvalues of K near 1.
  constexpr double kLeastTrace = 20;
  constexpr double kLargestTrace = 1e6;
  const Index n = kernel.size();
  Decomposition found = decompose_kernel(kernel, {}, n > kLargeKernel, limits, context);
  if (std::holds_alternative<std::monostate>(found)) {
    Matrix ensemble = Matrix::Identity(n, n) - kernel.data();
    if (large_cholesky(ensemble, context)) {
      ensemble = cholesky_inverse(ensemble, context) - Matrix::Identity(n, n);
      if (ensemble.trace() >= kLeastTrace && ensemble.trace() <= kLargestTrace) return ensemble;
    }
    found = decompose_kernel(kernel, {}, false, limits, context);
  }
  KernelSpectrum& spectrum = *std::get_if<KernelSpectrum>(&found);
  const double largest = spectrum.sigma.size() > 0 ? spectrum.sigma[0] : 0;
  if (largest * largest > 1 + kTolerance) throw DppRefusal("not_marginal", largest * largest);
  spectrum.truncate(kTolerance * largest);
  spectrum.sigma = spectrum.sigma.cwiseMin(1);
  return spectrum;
}

std::unique_ptr<Law> decomposed_law(const Decomposition& decomposition, const Conditions& given,
                                    const Limits& limits, Context& context) {
  if (const auto* process = std::get_if<RegularizedDpp>(&decomposition)) {
    return regularized_law(*process, given, limits, context);
  }
  return spectral_law(*std::get_if<KernelSpectrum>(&decomposition), false, given, limits, context);
}

}  // namespace detpick
