#ifndef DETPICK_VARIABLES_POSTERIOR_H
#define DETPICK_VARIABLES_POSTERIOR_H

#include <optional>

#include "core/variables/search.h"

// The two ways to average over models. Vectors have one entry per column of the regression, and a
// term's figures are at its head.

namespace detpick::variables {

struct Posterior {
  Vector inclusion;
  Vector error;  // the Monte Carlo standard error of `inclusion`
  Vector mean;   // of the columns' coefficients, and then of the fixed ones
  std::vector<double> by_level;
  std::vector<Draw> draws;
  std::vector<Terms> likely;                                    // models worth ranking
  double log_total = std::numeric_limits<double>::quiet_NaN();  // of exp(score), where known
  Index sweeps = 0;                                             // of each chain
  double tolerance = 0;  // the error that the chains aimed at
};

// Sums over every model. `working` holds all terms, and `reference` is the score of a good model.
// There is no result if time runs out.
std::optional<Posterior> enumerate_models(const WorkingSet& working, const Scoring& scoring,
                                          double reference, Index listed, Context& context);

// Runs chains from the ensemble's members until they agree, or until their budget is spent.
Posterior run_chains(const CrossProducts& data, const Scoring& scoring, Search& search,
                     const std::vector<ScoredModel>& members, Index listed, bool nearly_exact,
                     Context& context);

}  // namespace detpick::variables

#endif
