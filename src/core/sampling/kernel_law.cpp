#include "core/sampling/kernel_law.h"

#include <map>

#include "core/linalg/lapack.h"
#include "core/linalg/tall.h"
#include "core/sampling/decomposition.h"
#include "core/sampling/eigenvector_choice.h"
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
    const auto cheapest = routes.empty() ? kInfinity : routes.begin()->first;
    if (const auto law = cheapest > cost::low_rank(n_) ? decomposed(true) : nullptr) {
      return law->draw(count);
    }
    for (auto route = routes.begin(); route != routes.end(); ++route) {
      limits_.require_time(route->first);
      const auto next = std::next(route);
      const auto draws =
          route->second == Route::kDense ? by_factor(count)
          : route->second == Route::kSpectral
              ? by_spectrum(count)
              : by_pools(count, shape, next == routes.end() ? kInfinity : next->first);
      if (draws) return *draws;
      if (route->second == Route::kSpectral) break;
    }
    if (k_ == kAnySize) limits_.require_fit("random_size", n_, n_);
    return decomposed()->draw(count);
  }

  Vector inclusion() override {
    if (const auto law = low_rank_first()) return law->inclusion();
    if (const auto dpp = unscaled()) return open_->padded(dpp->inclusion(context_));
    const auto law = open_law();
    return (law ? law : decomposed())->inclusion();
  }

  Vector log_probs(const Draws& sets) override {
    if (const auto law = low_rank_first()) return law->log_probs(sets);
    double log_total = 0;
    if (const auto dpp = unscaled()) {
      log_total = dpp->log_total();
    } else if (const auto spectrum = open_spectrum(false)) {
      log_total = EigenvectorChoice(Vector(spectrum->values.array().log()), k_).log_total();
    } else {
      return decomposed()->log_probs(sets);
    }
    return normalized_logs(sets, log_total + log_minor(given_.keep), context_,
                           [&](const Indices& rows) { return log_minor(rows); });
  }

 private:
  // The routes that fit in memory, by cost.
  std::multimap<double, Route> route_costs(Index count, PoolShape shape) const {
    if (choice_.route != Route::kCheapest) return {{0, choice_.route}};
    const double entry = open_->entry_cost();
    const bool fixed = k_ != kAnySize;
    const double k = fixed ? k_ : n_ / 20.0;  // a guess, where the size is random
    std::multimap<double, Route> routes;
    if (limits_.fits(n_, n_)) {
      const double draws = fixed ? cost::sketch(n_, std::min(n_, sketch_rank(n_, k_))) +
                                       count * cost::dense_draw(n_, k)
                                 : count * cost::thinning(n_, k);
      routes.emplace(cost::cholesky(n_, entry) + draws, Route::kDense);
      routes.emplace(cost::eigen(n_) + count * cost::spectral_draw(n_, k), Route::kSpectral);
    }
    if (fixed && shape.pool < n_ && shape.fits(n_, limits_)) {
      // The landmarks' misfit is put at its usual least, since a trial pool will correct it.
      const double pools = std::exp(k * k / (2 * shape.pool) + 0.5 + k / 200);
      const double draw =
          pools * cost::pool(n_, shape, entry) + 2 * cost::dense_draw(shape.pool, k);
      routes.emplace(cost::landmarks(n_, shape, entry) + count * draw, Route::kIntermediate);
    }
    return routes;
  }

  // Where the rank is low, as for points in a plane, a few columns hold the whole kernel.
  std::shared_ptr<Law> low_rank_first() const {
    const bool dear = k_ != kAnySize || cost::cholesky(n_, 0) > cost::low_rank(n_);
    return dear ? decomposed(true) : nullptr;
  }

  // The open rows' positive eigenvalues, if those that matter are far above round-off. This spares
  // decompose_kernel()'s care over quality and kept rows, which costs several times more.
  std::optional<Spectrum> open_spectrum(bool with_vectors) const {
    constexpr double kWidestRatio = 1e6;
    if (!open_ || k_ < 1 || !limits_.fits(n_, n_)) return {};
    limits_.require_time(cost::eigen(n_) / (with_vectors ? 1 : 2));
    Spectrum parts =
        large_symmetric_eigen(open_->lower_triangle(1, context_), with_vectors, context_);
    if (!(parts.values[k_ - 1] > parts.values[0] / kWidestRatio)) return {};
    parts.values.conservativeResize(
        (parts.values.array() > 100 * kEpsilon * parts.values[0]).count());
    if (with_vectors) parts.vectors.conservativeResize(n_, parts.values.size());
    return parts;
  }

  // The law of the open rows alone.
  std::shared_ptr<Law> open_law() const {
    std::optional<Spectrum> parts = open_spectrum(true);
    if (!parts) return nullptr;
    return spectral_law(
        {formed_basis(open_->padded(std::move(parts->vectors))), parts->values.cwiseSqrt(), true},
        false, {k_, {}, {}}, limits_, context_);
  }

  std::optional<Draws> by_spectrum(Index count) const {
    const auto law = open_law();
    if (!law) return {};
    Draws draws = law->draw(count);
    for (Indices& rows : draws) rows = sorted_union(rows, given_.keep);
    return draws;
  }

  std::shared_ptr<Law> decomposed(bool low_rank_only = false) const {
    const Decomposition parts =
        decompose_kernel(kernel_, given_.drop, low_rank_only, limits_, context_);
    if (std::holds_alternative<std::monostate>(parts)) return nullptr;
    return decomposed_law(parts, given_, limits_, context_);
  }

  // The DPP of random size, if a Cholesky factor is accurate enough for it.
  std::optional<DenseDpp> unscaled() const {
    if (k_ != kAnySize || !open_ || n_ == 0 || !limits_.fits(n_, n_)) return {};
    if (open_->diagonal().sum() > kLargestScaledEigenvalue) return {};
    limits_.require_time(cost::cholesky(n_, open_->entry_cost()));
    return DenseDpp::factor(*open_, 1, context_);
  }

  std::optional<Draws> by_factor(Index count) const {
    Random random = context_.random(0);
    const auto dpp =
        k_ == kAnySize ? unscaled() : DenseDpp::for_size(*open_, k_, count, random, context_);
    if (!dpp) return {};
    return repeat_draws(count, given_.keep, context_, [&](Random& stream) {
      return open_->origins(dpp->draw(k_, stream, context_));
    });
  }

  // Gives way if a trial pool shows that the next route costs less.
  std::optional<Draws> by_pools(Index count, PoolShape shape, double next_cost) const {
    Random random = context_.random(0);
    const Limits budget{limits_.bytes, std::min(limits_.nanoseconds, next_cost)};
    const auto sampler =
        IntermediateSampler::prepare(*open_, k_, count, shape, budget, random, context_);
    if (!sampler || count * sampler->draw_cost() > next_cost) return {};
    limits_.require_time(count * sampler->draw_cost());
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
