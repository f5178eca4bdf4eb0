#ifndef DETPICK_LABELLING_SEARCH_H
#define DETPICK_LABELLING_SEARCH_H

#include "core/constraints/feasible_set.h"
#include "core/labelling/pool.h"

// The rows to label, so that a model fitted to them predicts the whole table. The loss has two
// parts: the error of a least squares fit under smooth departures from its model (FitError), and
// the discrepancy between the sample's density and the table's, which local methods need.

namespace detpick {

struct SampleResult {
  Indices rows;  // kept rows first
  double loss = 0;
  // Each part as a share of a random sample's. The first is against the median of those that can
  // fit the model, and is NaN if this sample or all of those cannot.
  double relative_error = 0;
  double relative_discrepancy = 0;
  double random_failures = 0;  // the share of random samples that cannot fit the model
  Index coefficients = 0;      // of the model, or of its principal components
  bool whole_model = true;
  bool estimable = true;
  bool local_optimum = false;  // no exchange with any row of the table improves it
};

SampleResult pick_sample(const SampleTable& table, const FeasibleSet& feasible, const Indices& keep,
                         Context& context);

}  // namespace detpick

#endif
