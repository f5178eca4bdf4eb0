#ifndef DETPICK_VARIABLES_LINEARIZATION_H
#define DETPICK_VARIABLES_LINEARIZATION_H

#include "core/variables/laplace.h"
#include "core/variables/search.h"

// Outcomes that are not normal. Near the best model any likelihood is about that of a weighted
// regression with a known variance: glm()'s working response. So the search and the chains move
// on that regression, and Laplace's approximation decides which of their moves to keep.
//
// No t distribution fits a response with many ties. The regression on clipped residuals is then the
// model itself.

namespace detpick::variables {

struct Linearization {
  // `fitted` are the fitted values of the model `terms`, where `tangent` was taken.
  Linearization(const Rows& rows, const Family& likelihood, const PriorOptions& options,
                const Laplace::Prior& prior, const Vector& fitted, const Tangent& tangent,
                const PairFinder& pairs, Context& context);

  Family family;
  Laplace::Prior slab;
  Laplace laplace;
  Rows data;
  Scoring scoring;  // has no `laplace` if `data` is exact enough, or has clipped residuals
  Search search;
  double evidence = 0;  // what Family::fit_shape() returned
};

// Searches, and linearizes again at the best model, until that stays the best.
std::unique_ptr<Linearization> linearize_at_best(const Rows& rows, Family family,
                                                 const PriorOptions& options,
                                                 const PairFinder& pairs, Context& context);

// The log likelihood ratio of t errors against normal ones, in a model's least-squares residuals.
// They are studentized, or else `left_out`: each predicted from the other rows, which shows an
// outlier that the model has absorbed.
double tail_evidence(const Rows& rows, const Scoring& scoring, const Terms& terms, bool left_out,
                     Context& context);

}  // namespace detpick::variables

#endif
