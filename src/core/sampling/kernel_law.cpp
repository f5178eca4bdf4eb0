#include "core/sampling/kernel_law.h"

#include <map>

#include "core/linalg/tall.h"
#include "core/sampling/decomposition.h"
#include "core/sampling/intermediate.h"
#include "core/sampling/spectral.h"

namespace detpick {
namespace {

class KernelLaw : public Law {
 public:
  KernelLaw(KernelMatrix kernel, const Conditions& given, RouteChoice choice, const Limits& limits,
            Context& context)
      : kernel_(std::move(kernel)),
        given_(given),
        choice_(choice),
        limits_(limits),
        context_(context),
        open_(Subkernel::condition(kernel_, given.keep, given.drop, context)),
        n_(kernel_.size() - size_of(given.keep) - size_of(given.drop)),
        k_(given.size()) {}

  Draws draw(Index count) override {
    if (!open_) return decomposed()->draw(count);
    if (k_ == 0 || (n_ == 0 && k_ == kAnySize)) {
      return repeat_draws(count, given_.keep, context_, [](Random&) { return Indices(); });
    }
    const PoolShape shape = choice_.shape.value_or(PoolShape::for_size(k_));
    const std::multimap<double, Route> routes = route_costs(count, shape);
    // Where the rank is low, as for points in a plane, a few columns hold the whole kernel.
    if (routes.empty() || routes.begin()->first > cost::low_rank(n_)) {
      if (const auto law = decomposed(true)) return law->draw(count);
    }
    for (const auto& entry : routes) {
      if (entry.second == Route::kSpectral) break;
      const auto draws = entry.second == Route::kDense ? by_factor(count) : by_pools(count, shape);
      if (draws) return *draws;
    }
    if (k_ == kAnySize) limits_.require_fit("random_size", n_, n_);
    return decomposed()->draw(count);
  }

  Vector inclusion() override {
    const std::optional<DenseDpp> dpp = unscaled();
    if (!dpp) return decomposed()->inclusion();
    return open_->padded(dpp->inclusion(context_));
  }

  Vector log_probs(const Draws& sets) override {
    const std::optional<DenseDpp> dpp = unscaled();
    if (!dpp) return decomposed()->log_probs(sets);
    return normalized_logs(sets, dpp->log_total() + log_minor(given_.keep), context_,
                           [&](const Indices& rows) { return log_minor(rows); });
  }

 private:
  // The routes that fit in memory, by cost.
  std::multimap<double, Route> route_costs(Index count, PoolShape shape) const {
    if (choice_.route != Route::kCheapest) return {{0, choice_.route}};
    const bool stored = kernel_.spec().type == KernelType::kPrecomputed;
    const double entry = 2 + 0.15 * (stored ? 10 : kernel_.data().cols());
    const bool fixed = k_ != kAnySize;
    const double k = fixed ? k_ : n_ / 20.0;  // a guess, where the size is random
    std::multimap<double, Route> routes;
    if (limits_.fits(n_, n_)) {
      const double draws = fixed ? 0.7 * n_ * k * k + count * cost::dense_draw(n_, k)
                                 : count * cost::thinning(n_, k);
      routes.emplace(cost::cholesky(n_, entry) + draws, Route::kDense);
      routes.emplace(cost::eigen(n_) + count * cost::spectral_draw(n_, k), Route::kSpectral);
    }
    const double q = shape.pool;
    if (fixed && 2 * q < n_ && limits_.fits(q, q) &&
        limits_.fits(shape.sample(), shape.landmarks)) {
      const double pools = std::exp(k * k / (2 * q) + 0.5 + k / 80);
      const double draw = pools * (cost::cholesky(q, entry) + 1e5) + 2 * cost::dense_draw(q, k);
      routes.emplace(cost::landmarks(n_, shape, entry) + count * draw, Route::kIntermediate);
    }
    return routes;
  }

  std::unique_ptr<Law> decomposed(bool low_rank_only = false) const {
    const Decomposition parts =
        decompose_kernel(kernel_, given_.drop, low_rank_only, limits_, context_);
    if (std::holds_alternative<std::monostate>(parts)) return nullptr;
    return decomposed_law(parts, given_, limits_, context_);
  }

  // The DPP of random size, if a Cholesky factor is accurate enough for it.
  std::optional<DenseDpp> unscaled() const {
    if (k_ != kAnySize || !open_ || n_ == 0 || !limits_.fits(n_, n_)) return {};
    if (open_->diagonal().sum() > kLargestScaledEigenvalue) return {};
    return DenseDpp::factor(*open_, 1, context_);
  }

  std::optional<Draws> by_factor(Index count) const {
    Random random = context_.random(0);
    const auto dpp = k_ == kAnySize ? unscaled() : DenseDpp::for_size(*open_, k_, random, context_);
    if (!dpp) return {};
    return repeat_draws(count, given_.keep, context_, [&](Random& stream) {
      return open_->origins(dpp->draw(k_, stream, context_));
    });
  }

  std::optional<Draws> by_pools(Index count, PoolShape shape) const {
    Random random = context_.random(0);
    const auto sampler = IntermediateSampler::prepare(*open_, k_, count, shape, random, context_);
    if (!sampler) return {};
    return repeat_draws(count, given_.keep, context_,
                        [&](Random& stream) { return sampler->draw(stream, context_); });
  }

  // The log determinant of a block of the kernel, from its entries.
  double log_minor(const Indices& rows) const {
    const Matrix block = kernel_.block(rows, rows);
    if (!(block.diagonal().array() > 0).all()) return -kInfinity;
    const Vector unit = block.diagonal().cwiseSqrt().cwiseInverse();
    return log_volume(unit.asDiagonal() * block * unit.asDiagonal(), block.rows() * kEpsilon) / 2 -
           2 * unit.array().log().sum();
  }

  KernelMatrix kernel_;
  Conditions given_;
  RouteChoice choice_;
  Limits limits_;
  Context& context_;
  std::optional<Subkernel> open_;  // nothing if the kept rows are too nearly dependent
  Index n_;                        // the open rows
  Index k_;                        // how many of them to draw, or kAnySize
};

}  // namespace

std::unique_ptr<Law> kernel_law(KernelMatrix kernel, const Conditions& given, RouteChoice choice,
                                const Limits& limits, Context& context) {
  return std::make_unique<KernelLaw>(std::move(kernel), given, choice, limits, context);
}

}  // namespace detpick
