#include "core/variables/selection.h"

#include <algorithm>
#include <cmath>

#include "core/linalg/tall.h"
#include "core/variables/linearization.h"

namespace detpick::variables {
namespace {

constexpr Index kListedModels = 20;
constexpr int kMostRevisions = 12;  // of the allowance for mismatched LD
// Log likelihood ratios that reject the plain distribution. Chance gives the first in one normal
// data set of 500, and the second in one Poisson data set of 40: a little overdispersion already
// makes false discoveries, and slightly heavy tails do not.
constexpr double kHeavyTails = 4;
constexpr double kOverdispersed = 2;

// Enumeration is chosen where it takes up to about a tenth of a second.
bool enumerates(const CrossProducts& data, const Scoring& scoring, Averaging averaging) {
  if (averaging != Averaging::kAuto) return averaging == Averaging::kEnumerate;
  const Index terms = size_of(data.terms());
  if (scoring.laplace == nullptr) return terms <= (scoring.slabs.size() > 1 ? 16 : 20);
  return terms <= 4 || (terms <= 10 && (data.rows() * data.columns() << terms) <= 10000000);
}

// Goes on from a search that has reached a local optimum. `rows` are the unlinearized data.
Selection average_models(const CrossProducts& rows, const CrossProducts& data,
                         const Scoring& scoring, Search& search, const SelectionOptions& options,
                         Context& context) {
  search.restart(static_cast<Index>(std::min(std::ceil(10 * context.effort()), 1000.0)));
  Selection selection;
  for (const Slab& slab : scoring.slabs) selection.scales.push_back(slab.scale);
  selection.members = search.ensemble(options.members);
  const Index listed = std::max(kListedModels, options.members);
  std::optional<Posterior> exact;
  if (enumerates(data, scoring, options.averaging)) {
    exact = enumerate_models(search.working_set_with(data.terms()), scoring, search.best().score,
                             listed, context);
  }
  selection.enumerated = exact.has_value();
  const bool nearly_exact =
      options.averaging == Averaging::kChains && size_of(data.terms()) <= kMostEnumerated;
  Posterior& posterior = selection.posterior;
  posterior =
      exact ? std::move(*exact)
            : run_chains(data, scoring, search, selection.members, listed, nearly_exact, context);

  std::vector<Terms> seen = posterior.likely;
  for (const ScoredModel& member : selection.members) seen.push_back(member.terms);
  selection.models = search.rank(seen, listed);
  if (search.best().score > selection.members.front().score + kLeastGain) {
    selection.members = search.ensemble(options.members);
    for (const ScoredModel& member : selection.members) seen.push_back(member.terms);
    selection.models = search.rank(seen, listed);
  }
  selection.credible = find_credible_terms(rows, scoring, posterior, context);

  const CrossProducts& units = scoring.laplace != nullptr ? rows : data;
  selection.mean =
      units.in_user_units({posterior.mean.tail(data.fixed_spread().size()),
                           all_indices(data.columns()), posterior.mean.head(data.columns())});
  for (Draw& draw : posterior.draws) {
    draw.coefficients = units.in_user_units(std::move(draw.coefficients));
    draw.sigma *= units.response_length();
  }
  return selection;
}

Selection average_linearized(const Rows& rows, Linearization& at, const SelectionOptions& options,
                             Context& context) {
  Selection selection = average_models(rows, at.data, at.scoring, at.search, options, context);
  selection.distribution = at.family.distribution;
  selection.shape = at.family.has_many_ties() ? std::nan("") : at.family.shape;
  for (Draw& draw : selection.posterior.draws)
    draw.sigma = at.family.scale * rows.response_length();
  if (at.family.distribution != Distribution::kStudent && !options.prior.zellner) {
    for (double& scale : selection.scales)
      scale *= at.slab.unit / at.family.root_weights.square().mean();
  }
  return selection;
}

}  // namespace

Selection select_variables(Rows& data, const Outcome& outcome, const SelectionOptions& options,
                           Context& context) {
  const PairFinder pairs(data, context);
  const auto linearize = [&](Distribution distribution) {
    const bool student = distribution == Distribution::kStudent;
    Family family{distribution,
                  student ? VectorMap(data.response().data(), data.rows()) : outcome.y,
                  data.root_weights(), Eigen::ArrayXd::Zero(data.rows())};
    if (outcome.offset.size() > 0) family.offset = outcome.offset;
    if (student) {
      family.scale = 1 / std::sqrt(data.freedom());
      family.tied = outcome.tied;
      // If all but the outliers are fitted exactly, the effects must stay within the slabs' reach.
      family.least_scale =
          1e-4 * quantile_of((family.y.array() - quantile_of(family.y)).abs().matrix());
    }
    return linearize_at_best(data, family, options.prior, pairs, context);
  };

  if (outcome.distribution != Distribution::kNormal &&
      outcome.distribution != Distribution::kStudent) {
    data.use_link_scale();
    // Overdispersion is tried first, because a Poisson model would explain it with many terms.
    auto at = linearize(outcome.distribution);
    if (outcome.tested && at->evidence < kOverdispersed) at = linearize(Distribution::kPoisson);
    return average_linearized(data, *at, options, context);
  }
  if (outcome.distribution == Distribution::kStudent && !outcome.tested) {
    return average_linearized(data, *linearize(Distribution::kStudent), options, context);
  }
  const Scoring scoring(data, options.prior);
  Search search(data, scoring, pairs, context);
  search.improve();
  // Absorbed outliers and a real effect on a few rows both look heavy-tailed once they are left
  // out. The model that t errors choose tells them apart.
  if (outcome.tested &&
      tail_evidence(data, scoring, search.best().terms, true, context) > kHeavyTails - 1) {
    const auto at = linearize(Distribution::kStudent);
    if (tail_evidence(data, scoring, at->search.best().terms, false, context) > kHeavyTails) {
      return average_linearized(data, *at, options, context);
    }
  }
  return average_models(data, data, scoring, search, options, context);
}

Selection select_variables(Summaries& data, const Mismatch& mismatch,
                           const SelectionOptions& options, Context& context) {
  const PairFinder pairs(data);
  data.allow_for(mismatch);
  for (int round = 1;; ++round) {
    const Scoring scoring(data, options.prior);
    Search search(data, scoring, pairs, context);
    search.improve();
    const auto revised = [&] {
      return round < kMostRevisions && !context.out_of_time() &&
             data.revise(scoring, search, context);
    };
    if (revised()) continue;
    const double searched = search.best().score;
    Selection selection = average_models(data, data, scoring, search, options, context);
    if (search.best().score > searched + 1 && revised()) continue;
    for (Draw& draw : selection.posterior.draws) draw.sigma /= std::sqrt(data.inflation());
    return selection;
  }
}

}  // namespace detpick::variables
