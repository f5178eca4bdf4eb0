#ifndef DETPICK_LABELLING_POOL_H
#define DETPICK_LABELLING_POOL_H

#include "core/labelling/reference.h"

// The candidates for a sample, in the terms that its loss needs.

namespace detpick {

struct SamplePool {
  Indices rows;             // of the table
  Index typical = 0;        // the first so many are a random subset of it
  bool whole_model = true;  // or `model` has only principal components, as k is below its rank
  Matrix places;            // as in Reference
  Matrix model;
  Matrix
      departures;  // smooth functions that the model cannot fit, with standard normal coefficients
  Vector noise;    // the variance that is each row's own
  Indices outliers;  // candidates to pick only if the quotas or the model need them
};

// How many typical rows make the reference for a sample of k, and how many of those the pool.
Index reference_size(Index k);
Index sample_pool_size(Index k);

// The pool also has the rows `extra`, and any that the model needs, such as those of rare levels.
SamplePool sample_pool(const SampleTable& table, Index k, const Indices& extra, Context& context);

}  // namespace detpick

#endif
