#ifndef DETPICK_VARIABLES_SELECTION_H
#define DETPICK_VARIABLES_SELECTION_H

#include "core/variables/posterior.h"

namespace detpick::variables {

struct SelectionOptions {
  PriorOptions prior;
  Index members = 10;
  Index most_enumerated = 16;  // terms; with more, chains are run. Zero asks for chains.
};

struct Selection {
  Posterior posterior;
  std::vector<double> scales;  // g at each level
  std::vector<ScoredModel> members;
  std::vector<ScoredModel> models;  // the best that were seen
  bool enumerated = false;
  // The terms that a credible set might hold, and their largest absolute correlations.
  Terms plausible;
  Matrix correlations;
};

// The search, the ensemble and the average over models. `data` must have a term.
Selection select_variables(const Rows& data, const SelectionOptions& options, Context& context);

// Draws of a linear predictor: draw d is offsets[d] plus the sum of values[i] * x[, columns[i]]
// over the entries i with draws[i] = d.
struct SparseDraws {
  Indices draws, columns;
  VectorMap values, offsets;
};

// The lower and upper quantiles that leave out `tail` each, for every row of x.
Matrix draw_intervals(const MatrixView& x, const SparseDraws& draws, double tail, Context& context);

}  // namespace detpick::variables

#endif
