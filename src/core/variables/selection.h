#ifndef DETPICK_VARIABLES_SELECTION_H
#define DETPICK_VARIABLES_SELECTION_H

#include "core/variables/credible_terms.h"
#include "core/variables/family.h"
#include "core/variables/rows.h"
#include "core/variables/summaries.h"

namespace detpick::variables {

enum class Averaging { kAuto, kEnumerate, kChains };

// Terms, for Averaging::kEnumerate.
constexpr Index kMostEnumerated = 22;

struct SelectionOptions {
  PriorOptions prior;
  Index members = 10;
  Averaging averaging = Averaging::kAuto;
};

struct Outcome {
  Distribution distribution = Distribution::kNormal;
  bool tested = false;  // normal or Poisson errors are used if the data do not contradict them
  VectorMap y, offset;  // for the binomial and the counts
  double tied = 0;      // as in Family
};

// Coefficients and draws are in the user's units.
struct Selection {
  Posterior posterior;
  Coefficients mean;
  std::vector<double> scales;  // at each level: g for Zellner's slab, and otherwise (n - 1) v1
  std::vector<ScoredModel> members;
  std::vector<ScoredModel> models;  // the best that were seen
  CredibleTerms credible;
  bool enumerated = false;
  Distribution distribution = Distribution::kNormal;
  double shape = 0;  // as in Family, or NaN if residuals were clipped
};

// The search, the ensemble and the average over models. `data` must have a term.
Selection select_variables(Rows& data, const Outcome& outcome, const SelectionOptions& options,
                           Context& context);
Selection select_variables(Summaries& data, const Mismatch& mismatch,
                           const SelectionOptions& options, Context& context);

}  // namespace detpick::variables

#endif
