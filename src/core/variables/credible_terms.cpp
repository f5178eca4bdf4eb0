#include "core/variables/credible_terms.h"

#include <algorithm>
#include <cmath>

#include "core/linalg/tall.h"

namespace detpick::variables {
namespace {

constexpr double kLeadingProbability = 2e-4;
constexpr double kLeastProbability = 1e-6;
constexpr Index kSampledDraws = 40;

// Sorting by fingerprint brings identical columns together.
Indices share_among_copies(const CrossProducts& data, const Scoring& scoring, Posterior& posterior,
                           Context& context) {
  Vector prints = Vector::Constant(data.columns(), -1);
  for (const Index j : data.terms()) {
    if (data.width(j) == 1) prints[j] = std::abs(data.origin(j).fingerprint);
  }
  // Columns in or under an interaction are not interchangeable with others.
  for (Index j = 0; j < size_of(scoring.margins); ++j) {
    for (const Index margin : scoring.margins[j]) prints[j] = prints[margin] = -1;
  }
  Indices first_copy = all_indices(data.columns());
  const Indices order = top_indices(prints, prints.size());
  for (Index from = 0, end = 0; from < size_of(order) && prints[order[from]] >= 0; from = end) {
    while (end < size_of(order) && prints[order[end]] > prints[order[from]] - 1e-11) ++end;
    Indices left(order.begin() + from, order.begin() + end);
    std::sort(left.begin(), left.end());
    while (left.size() > 1) {
      const Matrix rho = data.correlations(left, {left[0]}, context);
      Indices copies, others;
      std::vector<double> signs;
      for (Index i = 0; i < size_of(left); ++i) {
        const bool same = i == 0 || (std::abs(rho(i, 0)) > 1 - 1e-11 &&
                                     scoring.log_odds[left[i]] == scoring.log_odds[left[0]]);
        (same ? copies : others).push_back(left[i]);
        if (same) signs.push_back(rho(i, 0) > 0 ? 1 : -1);
      }
      const double inclusion = gather(posterior.inclusion, copies).mean();
      const double error = gather(posterior.error, copies).mean();
      const double mean = gather(posterior.mean, copies)
                              .cwiseProduct(VectorMap(signs.data(), size_of(signs)))
                              .mean();
      for (Index i = 0; i < size_of(copies); ++i) {
        first_copy[copies[i]] = copies[0];
        posterior.inclusion[copies[i]] = inclusion;
        posterior.error[copies[i]] = error;
        posterior.mean[copies[i]] = signs[i] * mean;
      }
      left = others;
    }
  }
  return first_copy;
}

// For each pair of terms, the largest absolute correlation of their columns.
Matrix largest_correlations(const CrossProducts& data, const Terms& left, const Terms& right,
                            Context& context) {
  const Matrix all =
      data.correlations(data.columns_of(left), data.columns_of(right), context).cwiseAbs();
  Matrix out(size_of(left), size_of(right));
  for (Index b = 0, j = 0; b < out.cols(); j += data.width(right[b++])) {
    for (Index a = 0, i = 0; a < out.rows(); i += data.width(left[a++])) {
      out(a, b) =
          std::min(all.block(i, j, data.width(left[a]), data.width(right[b])).maxCoeff(), 1.0);
    }
  }
  return out;
}

}  // namespace

CredibleTerms find_credible_terms(const CrossProducts& data, const Scoring& scoring,
                                  Posterior& posterior, Context& context) {
  CredibleTerms out{share_among_copies(data, scoring, posterior, context), {}, {}};
  Vector totals = Vector::Zero(data.columns());
  for (const Index j : data.terms()) totals[out.first_copy[j]] += posterior.inclusion[j];
  const auto take = [&](Index j) {
    out.plausible.push_back(j);
    totals[j] = 0;
  };
  for (const Index j : top_indices(totals, 250 + static_cast<Index>(12 * totals.sum()))) {
    if (totals[j] > kLeadingProbability) take(j);
  }

  // Thousands of near copies share one effect, so that none is likely. Draws fall on them all the
  // same, and lead to the rest of their block.
  Terms sampled;
  const Index count = size_of(posterior.draws);
  for (Index d = 0; d < kSampledDraws && count > 0; ++d) {
    for (const Index head : posterior.draws[d * count / kSampledDraws].terms) {
      const Index j = out.first_copy[head];
      if (totals[j] == 0) continue;
      sampled.push_back(j);
      take(j);
    }
  }
  const Terms leading = out.plausible;
  if (size_of(sampled) > kSampledDraws / 4) {
    Terms rest;
    for (const Index j : top_indices(totals, totals.size())) {
      if (totals[j] > kLeastProbability) rest.push_back(j);
    }
    Terms probes;
    for (Index i = 0; i < 10; ++i) probes.push_back(sampled[i * size_of(sampled) / 10]);
    const Matrix near = largest_correlations(data, rest, probes, context);
    for (Index i = 0; i < size_of(rest); ++i) {
      if (near.row(i).maxCoeff() >= 0.5) take(rest[i]);
    }
  }
  out.correlations = largest_correlations(data, out.plausible, leading, context);
  return out;
}

}  // namespace detpick::variables
