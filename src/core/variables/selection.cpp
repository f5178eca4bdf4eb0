#include "core/variables/selection.h"

#include <algorithm>
#include <cmath>

#include "core/linalg/tall.h"

namespace detpick::variables {
namespace {

constexpr Index kListedModels = 20;

void correlate_plausible_terms(const CrossProducts& data, Search& search, Selection& selection) {
  const Vector& inclusion = selection.posterior.inclusion;
  const double expected_size = inclusion.sum();
  // Many interchangeable terms share one effect, so none of them is likely.
  for (const Index j : top_indices(inclusion, 2000)) {
    const bool room = size_of(selection.plausible) < 250 + 12 * expected_size;
    if (data.width(j) > 0 && inclusion[j] > (room ? 2e-4 : 1e-3)) selection.plausible.push_back(j);
  }
  const WorkingSet& working = search.working_set_with(selection.plausible);
  Indices heads = selection.plausible;
  for (Index& head : heads) head = working.place_of(head);
  const Index count = size_of(heads);
  selection.correlations.setZero(count, count);
  for (Index b = 0; b < count; ++b) {
    for (Index j = heads[b]; j < heads[b] + working.width(heads[b]); ++j) {
      for (Index a = 0; a < count; ++a) {
        double& largest = selection.correlations(a, b);
        for (Index i = heads[a]; i < heads[a] + working.width(heads[a]); ++i) {
          largest = std::max(largest, std::min(std::abs(working.gram(j)[i]), 1.0));
        }
      }
    }
  }
}

// The order statistic at `share`, interpolated so that it is unbiased on the probability scale.
double quantile_of(double* values, Index count, double share) {
  const double rank = std::clamp<double>(share * (count + 1) - 1, 0, count - 1);
  const auto below = static_cast<Index>(rank);
  std::nth_element(values, values + below, values + count);
  if (below == count - 1) return values[below];
  const double above = *std::min_element(values + below + 1, values + count);
  return values[below] + (rank - below) * (above - values[below]);
}

}  // namespace

Selection select_variables(const Rows& data, const SelectionOptions& options, Context& context) {
  const Scoring scoring(data, options.prior);
  const PairFinder pairs(data, context);
  Search search(data, scoring, pairs, context);
  search.improve();
  search.restart(static_cast<Index>(std::min(std::ceil(10 * context.effort()), 1000.0)));

  Selection selection;
  for (const Slab& slab : scoring.slabs) selection.scales.push_back(slab.scale);
  selection.members = search.ensemble(options.members);
  selection.enumerated = size_of(data.terms()) <= options.most_enumerated;
  const Index listed = std::max(kListedModels, options.members);
  selection.posterior =
      selection.enumerated
          ? enumerate_models(search.working_set_with(data.terms()), scoring, search.best().score,
                             listed, context)
          : run_chains(data, scoring, search, selection.members, listed,
                       options.most_enumerated == 0 && data.terms().size() <= 22, context);

  std::vector<Terms> seen = selection.posterior.likely;
  for (const ScoredModel& member : selection.members) seen.push_back(member.terms);
  selection.models = search.rank(seen, listed);
  if (search.best().score > selection.members.front().score + 1e-6) {
    selection.members = search.ensemble(options.members);
    for (const ScoredModel& member : selection.members) seen.push_back(member.terms);
    selection.models = search.rank(seen, listed);
  }
  correlate_plausible_terms(data, search, selection);
  return selection;
}

Matrix draw_intervals(const MatrixView& x, const SparseDraws& draws, double tail,
                      Context& context) {
  constexpr Index kHeight = 16;
  const Index count = draws.offsets.size();
  Matrix ends(x.rows(), 2);
  context.parallel_for((x.rows() + kHeight - 1) / kHeight, [&](Index task, int) {
    const Index first = task * kHeight;
    const Index height = std::min(kHeight, x.rows() - first);
    Matrix sums = Matrix::Zero(height, count);
    for (Index i = 0; i < draws.values.size(); ++i) {
      sums.col(draws.draws[i]) += draws.values[i] * x.col(draws.columns[i]).segment(first, height);
    }
    Vector row(count);
    for (Index r = 0; r < height; ++r) {
      for (Index d = 0; d < count; ++d) row[d] = sums(r, d) + draws.offsets[d];
      ends(first + r, 0) = quantile_of(row.data(), count, tail);
      ends(first + r, 1) = quantile_of(row.data(), count, 1 - tail);
    }
  });
  return ends;
}

}  // namespace detpick::variables
