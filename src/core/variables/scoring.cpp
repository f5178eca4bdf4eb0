#include "core/variables/scoring.h"

#include "core/linalg/tall.h"
#include "core/variables/laplace.h"

namespace detpick::variables {
namespace {

constexpr double kSingularPivot = 1e-10;  // under Zellner's slab

Slab make_slab(double scale, double log_weight, const PriorOptions& options, double least_pivot) {
  const double g = scale * options.stretch;
  if (options.zellner)
    return {scale,       log_weight,    0,
            g / (1 + g), std::log1p(g), std::max(least_pivot, kSingularPivot)};
  return {scale, log_weight,  1 / g,
          1,     std::log(g), least_pivot > 0 ? least_pivot + 1 / g : -kInfinity};
}

}  // namespace

// g is about the squared t statistic of a typical effect. Its prior is flat in log(g) from the
// smallest effect that could be told from noise up to n, and then has a tail heavy enough to follow
// an exact fit. It ends where rounding in S, times n / 2, would reach the score.
Scoring::Scoring(const CrossProducts& data, const PriorOptions& options)
    : most_columns(std::max<Index>(data.rows(), 64)),
      freedom(data.freedom()),
      log_odds(Vector::Zero(data.columns())) {
  const auto rows = static_cast<double>(data.rows());
  if (options.scale > 0) {
    slabs.push_back(make_slab(options.scale, 0, options, data.least_pivot()));
  } else {
    double total = 0;
    for (double scale = 16; scale <= std::min({1.1e12, 1e15 / rows, options.largest_scale});) {
      const double step = scale < 1024 ? 2 : 4;
      const double weight = std::log(step) / std::sqrt(1 + scale / rows);
      slabs.push_back(make_slab(scale, std::log(weight), options, data.least_pivot()));
      total += weight;
      scale *= step;
    }
    for (Slab& slab : slabs) slab.log_weight -= std::log(total);
  }

  const Index count = size_of(data.terms());
  const double in = options.shape_in;
  const double out = options.shape_out > 0 ? options.shape_out : static_cast<double>(count);
  by_size.assign(count + 2, 0);
  for (Index i = 0; i < count; ++i) by_size[0] -= std::log1p(in / (out + i));
  for (Index k = 0; k < count; ++k) {
    by_size[k + 1] = by_size[k] + std::log((in + k) / (out + (count - k - 1)));
  }
  by_size[count + 1] = by_size[count];  // read, but never used, when nothing is left to add

  // Odds are relative to their mean, so that they leave the expected size about as it is.
  if (options.odds.size() > 0) {
    for (const Index head : data.terms()) log_odds[head] = options.odds[data.origin(head).term];
    const double mean = log_odds.sum() / static_cast<double>(count);
    for (const Index head : data.terms()) log_odds[head] = std::log(log_odds[head] / mean);
  }
  if (options.margins.empty()) return;
  // A margin that is no candidate is in every model, or has nothing to add to one.
  Indices heads(options.margins.size(), -1);
  for (const Index head : data.terms()) heads[data.origin(head).term] = head;
  margins.resize(data.columns());
  for (const Index head : data.terms()) {
    for (const Index term : options.margins[data.origin(head).term]) {
      if (heads[term] >= 0) margins[head].push_back(heads[term]);
    }
  }
}

double Scoring::log_prior(const Terms& terms, const Slab& slab) const {
  double total = by_size[terms.size()] + slab.log_weight;
  for (const Index head : terms) total += log_odds[head];
  return total;
}

double Scoring::laplace_score(const Terms& terms, const Slab& slab) const {
  return laplace->fit(terms, slab.scale).log_bayes_factor + log_prior(terms, slab);
}

Terms Scoring::with_margins(const Terms& terms) const {
  if (margins.empty()) return terms;
  Terms needed;
  for (const Index head : terms)
    needed.insert(needed.end(), margins[head].begin(), margins[head].end());
  return sorted_union(std::move(needed), terms);
}

}  // namespace detpick::variables
