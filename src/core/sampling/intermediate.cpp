#include "core/sampling/intermediate.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "core/linalg/decompositions.h"
#include "core/linalg/lapack.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"
#include "core/runtime/failure.h"
#include "core/sampling/eigenvector_choice.h"
#include "core/sampling/linear_coin.h"
#include "core/sampling/low_rank.h"
#include "core/sampling/weighted_draw.h"

namespace detpick {
namespace {

// Every acceptance probability is lowered by this much in the log, which leaves the law unchanged.
// linear_coin() needs the room, and it also absorbs the round-off in l_i.
// Larger draws seldom take the coin's walk, so they waste fewer pools with less.
double slack(Index size) { return size < 50 ? 0.3 : 0.15; }

}  // namespace

IntermediateSampler::IntermediateSampler(const Subkernel& kernel, Index size, Index pool)
    : kernel_(&kernel), size_(size), pool_(pool), mass_(running_sum(kernel.diagonal())) {}

std::optional<IntermediateSampler> IntermediateSampler::prepare(const Subkernel& kernel, Index size,
                                                                Index draws, PoolShape shape,
                                                                const Limits& limits,
                                                                Random& random, Context& context) {
  constexpr int kMostRounds = 5;
  constexpr double kTrifle = 0.02;  // a share of the budget that is worth risking on one more round
  if (!(kernel.diagonal().sum() > 0)) return {};
  const Index n = kernel.size();
  IntermediateSampler sampler(kernel, size, shape.pool);
  // Landmarks can miss outliers and small clusters. Those rows then have a large l_i, so the next
  // round's landmarks find them.
  for (int round = 1;; ++round) {
    if (!sampler.fit(shape.landmarks, random, context)) return {};
    const DenseDpp pilot = sampler.factor(sampler.draw_pool(shape.pool, random), context);
    const double log_pools = sampler.log_total_ - pilot.log_total();
    const double entry = kernel.entry_cost();
    sampler.draw_cost_ = cost::pool(n, shape, entry) * std::exp(log_pools + slack(size));
    // What is lost beyond the ideal k^2 / 2q about halves with twice the landmarks.
    const double loss = log_pools - 0.5 * size * size / shape.pool;
    const double now = draws * sampler.draw_cost_;
    const double later = now * std::exp(-loss / 2);
    shape.landmarks = std::min(2 * shape.landmarks, n);
    const double refit = cost::landmarks(n, shape, entry);
    const bool affordable =
        refit + later < limits.nanoseconds || refit < kTrifle * limits.nanoseconds;
    if (round == kMostRounds || refit + later > now || !affordable || !shape.fits(n, limits)) {
      return sampler;
    }
  }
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
  Indices positions;
  const Subkernel sample = draw_pool(PoolShape{landmarks, pool_}.sample(), random, &positions);
  const LowRank low = partial_cholesky(sample, landmarks, context);
  const Index rank = size_of(low.pivots);
  if (rank == 0) return false;
  const Spectrum spectrum = large_symmetric_eigen(tall_gram(low.factor, context), true, context);
  const Vector values = spectrum.values.cwiseMax(kEpsilon * spectrum.values[0]);
  const EigenvectorChoice choice(values.array().log().matrix(), size_, low.remainder);
  scale_ = choice.slope_at_zero();
  if (!(scale_ * values[0] <= kLargestScaledEigenvalue)) return false;
  log_bound_ = choice.log_total() + size_ * std::log(scale_);
  log_total_ = (scale_ * values).array().log1p().sum() + scale_ * low.remainder;

  // The sample's weights scale its pivots. Undo that, to get the factor of the kernel itself.
  Matrix lower = gather_rows(low.factor, low.pivots);
  Indices rows = low.pivots;
  for (Index j = 0; j < rank; ++j) {
    rows[j] = positions[low.pivots[j]];
    lower.row(j) *= std::sqrt(kernel.diagonal()[rows[j]] / sample.diagonal()[low.pivots[j]]);
  }
  // G has the eigenvalue inclusion_j / value_j along each eigenvector, and a elsewhere. So
  // l_i = a L_ii - f_i' (a I - G) f_i, and a triangular root of a I - G halves the work.
  const Vector gradient = choice.inclusion().cwiseQuotient(values);
  const Vector shortfall = (scale_ - gradient.array()).cwiseMax(0).sqrt();
  const Matrix root =
      product(invert_upper(lower.transpose()), spectrum.vectors * shortfall.asDiagonal());
  context.check();
  const Matrix upper = qr_factor(root.transpose().rowwise().reverse()).transpose().reverse();
  const Subkernel::Columns columns = kernel.columns(rows);
  for_row_blocks(kernel.size(), rank, context, [&](Index first, Index count, int /*worker*/) {
    context.report("Scoring rows", static_cast<double>(first) / kernel.size());
    product_row_norms(kernel.block(first, count, columns), upper, true,
                      mass_.segment(first, count));
  });
  mass_ =
      running_sum((scale_ * kernel.diagonal() - mass_).cwiseMax(gradient[0] * kernel.diagonal()));
  return true;
}

DenseDpp IntermediateSampler::factor(const Subkernel& pool, Context& context) const {
  std::optional<DenseDpp> dpp = DenseDpp::factor(pool, scale_, context);
  if (!dpp) throw Failure("The kernel is too near singular for draws of that size.");
  return std::move(*dpp);
}

Indices IntermediateSampler::try_pool(Random& random, Context& context) const {
  const Subkernel pool = draw_pool(pool_, random);
  if (pool.size() < size_) return {};
  const DenseDpp dpp = factor(pool, context);
  // The coin sees only the sizes, so any draw of the right size serves as the result.
  Indices result;
  const auto has_size = [&] {
    Indices rows = dpp.thin(size_, random, context);
    if (size_of(rows) != size_) return false;
    result = std::move(rows);
    return true;
  };
  const double multiple = std::exp(dpp.log_total() - log_bound_ - slack(size_));
  return linear_coin(multiple, slack(size_), random, has_size) ? pool.origins(result) : Indices();
}

// Each pool has its own stream, and the first accepted one in their order wins, so the threads
// cannot change the result. A large pool keeps them all busy by itself.
Indices IntermediateSampler::draw(Random& random, Context& context) const {
  constexpr Index kLargePool = 2000;  // rows
  constexpr Index kBatch = 64;        // pools
  const Index batch = pool_ > kLargePool ? 1 : kBatch;
  for (;;) {
    const std::uint64_t seed = random.bits();
    std::vector<Indices> results(batch);
    std::atomic<Index> accepted{batch};
    context.parallel_for(batch, [&](Index task, int /*worker*/) {
      if (task > accepted) return;
      Random stream(seed, task);
      results[task] = try_pool(stream, context);
      if (!results[task].empty()) accepted = task;
    });
    for (const Indices& rows : results) {
      if (!rows.empty()) return rows;
    }
  }
}

}  // namespace detpick
