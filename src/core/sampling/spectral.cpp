#include "core/sampling/spectral.h"

#include <cmath>

#include "core/runtime/failure.h"
#include "core/sampling/eigenvector_choice.h"
#include "core/sampling/projection.h"
#include "core/sampling/weighted_draw.h"

namespace detpick {
namespace {

// With the expected size right, about one try in 2.5 standard deviations of the size succeeds.
constexpr Index kMostTries = 1000000;

// Independent picks in time proportional to their number. Row i owns a stretch of length
// -log(1 - p_i) on a line, and is picked if a Poisson process has a point there.
class BernoulliPicks {
 public:
  explicit BernoulliPicks(const VectorView& p) : ends_(p.size()) {
    double total = 0;
    for (Index i = 0; i < p.size(); ++i) {
      if (p[i] == 1) certain_.push_back(i);
      if (p[i] > 0 && p[i] < 1) total -= std::log1p(-p[i]);
      ends_[i] = total;
    }
  }

  Indices draw(Random& random) const {
    Indices picks;
    for (Index i = -1; true; picks.push_back(i)) {
      const double point = (i < 0 ? 0 : ends_[i]) - std::log(random.uniform());
      i = first_above(ends_, point, i + 1, ends_.size());
      if (i == ends_.size()) break;
    }
    Indices all(picks.size() + certain_.size());
    std::merge(picks.begin(), picks.end(), certain_.begin(), certain_.end(), all.begin());
    return all;
  }

 private:
  Vector ends_;
  Indices certain_;
};

}  // namespace

Draws sample_spectral(const Eigenbasis& basis, const VectorView& log_odds, const Indices& keep,
                      const SpectralRequest& request, Context& context) {
  const EigenvectorChoice choice(log_odds, request.size);
  const ProjectionSampler sampler(basis, request.count * choice.inclusion().sum(), request.count,
                                  request.max_bytes, context);
  return repeat_draws(request.count, keep, context, [&](Random& random) {
    return sampler.draw(choice.draw(random), keep, random, context);
  });
}

Draws sample_regularized(const Eigenbasis& basis, const VectorView& log_odds, const VectorView& p,
                         const SpectralRequest& request, Context& context) {
  const Index size = request.size;
  const EigenvectorChoice choice(log_odds, kAnySize);
  const BernoulliPicks bernoulli(p);
  const double projections = request.count * (size == kAnySize ? 1.0 : 4.0);
  const ProjectionSampler sampler(basis, projections * choice.inclusion().sum(), projections,
                                  request.max_bytes, context);
  return repeat_draws(request.count, {}, context, [&](Random& random) {
    for (Index tries = 0; tries < kMostTries; ++tries) {
      context.check();
      Indices rows = bernoulli.draw(random);
      const Indices eigenvectors = choice.draw(random);
      const Index picked = size_of(rows);
      const Index more = size_of(eigenvectors);
      if (size != kAnySize && (std::max(picked, more) > size || picked + more < size)) continue;
      for (const Index row : sampler.draw(eigenvectors, {}, random, context)) {
        if (!std::binary_search(rows.begin(), rows.begin() + picked, row)) rows.push_back(row);
      }
      if (size == kAnySize || size_of(rows) == size) return rows;
    }
    throw Failure("Draws of that size are too rare to sample.");
  });
}

}  // namespace detpick
