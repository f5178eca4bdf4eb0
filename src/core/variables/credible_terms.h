#ifndef DETPICK_VARIABLES_CREDIBLE_TERMS_H
#define DETPICK_VARIABLES_CREDIBLE_TERMS_H

#include "core/variables/posterior.h"

namespace detpick::variables {

// What credible sets need to know of the data, so that a result does not have to keep them.
struct CredibleTerms {
  Indices first_copy;  // for each column, the first that is identical to it up to sign and scale
  Terms plausible;     // the first copies that a set might hold, likeliest first
  // Their largest absolute correlations with the first few hundred of them. The rest belong to
  // blocks too large for a square matrix, which those few hundred sample.
  Matrix correlations;
};

// Also gives identical columns equal probabilities and effects, which differ by Monte Carlo error.
CredibleTerms find_credible_terms(const CrossProducts& data, const Scoring& scoring,
                                  Posterior& posterior, Context& context);

}  // namespace detpick::variables

#endif
