#include "core/sampling/intermediate.h"

#include <algorithm>
#include <cmath>

#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"
#include "core/linalg/tridiagonal.h"
#include "core/runtime/failure.h"
#include "core/sampling/dense.h"
#include "core/sampling/eigenvector_choice.h"
#include "core/sampling/weighted_draw.h"

namespace detpick {
namespace {

constexpr Index kSketchPerPick = 3;

}  // namespace

IntermediateSampler::IntermediateSampler(const Subkernel& kernel, Index size, Index pool)
    : kernel_(&kernel), size_(size), pool_(pool), mass_(running_sum(kernel.diagonal())) {}

std::optional<IntermediateSampler> IntermediateSampler::prepare(const Subkernel& kernel, Index size,
                                                                Shape shape, Random& random,
                                                                Context& context) {
  constexpr int kRounds = 4;
  constexpr int kPilotPools = 3;
  if (!(kernel.diagonal().sum() > 0)) return {};
  IntermediateSampler sampler(kernel, size, shape.pool);
  const double ideal = -0.5 * size * size / shape.pool;
  // Landmarks can miss outliers and small clusters. Those rows then have a large l_i, so the next
  // round's landmarks find them.
  for (int round = 1; round <= kRounds; ++round) {
    if (!sampler.fit(shape.landmarks, random, context)) return {};
    double best = -kInfinity;
    for (int i = 0; i < kPilotPools && best < ideal - 1; ++i) {
      const SpectrumSketch sketch =
          sketch_spectrum(sampler.draw_pool(shape.pool, random), kSketchPerPick * size, context);
      best = std::max(best, sampler.log_acceptance(sketch.values, sketch.dust));
    }
    if (best > ideal - 1 - round) return sampler;
    shape.landmarks += shape.landmarks / 2;
  }
  return {};
}

// A row drawn several times appears once, with its weights added.
Subkernel IntermediateSampler::draw_pool(Index count, Random& random, Indices* positions) const {
  Indices drawn(count);
  for (Index& row : drawn) row = weighted_draw(mass_, random);
  std::sort(drawn.begin(), drawn.end());
  Indices rows;
  Vector weights = Vector::Zero(count);
  for (const Index i : drawn) {
    if (rows.empty() || rows.back() != i) rows.push_back(i);
    weights[size_of(rows) - 1] += size_ / (count * (mass_[i] - (i > 0 ? mass_[i - 1] : 0)));
  }
  if (positions != nullptr) *positions = rows;
  return kernel_->subset(rows, weights.head(size_of(rows)).cwiseSqrt());
}

bool IntermediateSampler::fit(Index landmarks, Random& random, Context& context) {
  const Subkernel& kernel = *kernel_;
  Indices candidates;
  const Subkernel sample = draw_pool(8 * landmarks, random, &candidates);
  const LowRank low = partial_cholesky(sample, landmarks, context);
  const Index rank = size_of(low.pivots);
  if (rank == 0) return false;
  // The sample's weights scale its pivots. Undo that, to get the factor of the kernel itself.
  Matrix lower = gather_rows(low.factor, low.pivots);
  Indices rows = low.pivots;
  for (Index j = 0; j < rank; ++j) {
    rows[j] = candidates[low.pivots[j]];
    lower.row(j) *= std::sqrt(kernel.diagonal()[rows[j]] / sample.diagonal()[low.pivots[j]]);
  }
  const Subkernel::Columns columns = kernel.columns(rows);
  const Matrix whiten = invert_upper(lower.transpose());
  const auto projected = [&](Index first, Index count) {
    Matrix features(count, rank);
    multiply(kernel.block(first, count, columns), whiten, features, {1, false, false, true});
    return features;
  };

  Vector rest = kernel.diagonal();
  const Spectrum spectrum =
      symmetric_eigen(sum_row_blocks(kernel.size(), rank, context, [&](Index first, Index count) {
        context.report("Scoring rows", 0.5 * first / kernel.size());
        const Matrix features = projected(first, count);
        for (Index j = 0; j < rank; ++j) rest.segment(first, count) -= features.col(j).cwiseAbs2();
        return gram(features);
      }));
  rest = rest.cwiseMax(0);
  const Vector values = spectrum.values.cwiseMax(kEpsilon * spectrum.values[0]);
  const EigenvectorChoice choice(values.array().log().matrix(), size_, rest.sum());
  const double slope = choice.slope_at_zero();
  if (!(slope * values[0] <= kLargestScaledEigenvalue)) return false;
  log_bound_ = choice.log_total();

  // G has the eigenvalue inclusion_j / value_j along each eigenvector, and `slope` elsewhere. A
  // triangular root of it halves the work of the second pass.
  const Vector gradient = choice.inclusion().cwiseQuotient(values).cwiseSqrt();
  const Matrix root = product(whiten, spectrum.vectors * gradient.asDiagonal());
  const Matrix upper = qr_factor(root.transpose().rowwise().reverse()).transpose().reverse();
  mass_ = slope * rest;
  for_row_blocks(kernel.size(), rank, context, [&](Index first, Index count, int /*worker*/) {
    context.report("Scoring rows", 0.5 + 0.5 * first / kernel.size());
    Vector norms(count);
    product_row_norms(kernel.block(first, count, columns), upper, true, norms);
    mass_.segment(first, count) += norms;
  });
  mass_ = running_sum(std::move(mass_));
  return true;
}

double IntermediateSampler::log_acceptance(const Vector& values, double dust) const {
  return EigenvectorChoice(values.cwiseMax(0).array().log().matrix(), size_, dust).log_total() -
         log_bound_;
}

// A sketch bounds e_k from above with its dust, and from below without. Only when the coin falls
// between the two are all the pool's eigenvalues needed.
bool IntermediateSampler::accept(const Subkernel& pool, SpectrumSketch& sketch, Random& random,
                                 Context& context) const {
  const double coin = std::log(random.uniform());
  for (Index rank = kSketchPerPick * size_; 3 * rank <= pool.size(); rank *= 2) {
    sketch = sketch_spectrum(pool, rank, context);
    if (coin >= log_acceptance(sketch.values, sketch.dust)) return false;
    if (coin < log_acceptance(sketch.values, 0)) return true;
  }
  sketch = {symmetric_eigenvalues(pool.lower_triangle(1, context), context).cwiseMax(0), 0};
  return coin < log_acceptance(sketch.values, 0);
}

Indices IntermediateSampler::draw(Random& random, Context& context) const {
  for (;;) {
    context.check();
    const Subkernel pool = draw_pool(pool_, random);
    SpectrumSketch sketch;
    if (pool.size() < size_ || !accept(pool, sketch, random, context)) continue;
    const auto dense = DenseDpp::for_size(pool, sketch, size_, kInfinity, random, context);
    if (!dense) throw Failure("The kernel is too near singular for draws of that size.");
    return pool.origins(dense->draw(size_, random, context));
  }
}

}  // namespace detpick
