#ifndef DETPICK_VARIABLES_LD_CHECKS_H
#define DETPICK_VARIABLES_LD_CHECKS_H

#include "core/variables/summaries.h"

// What is wrong with an LD matrix, or between it and the z scores, before any fit.

namespace detpick::variables {

// The first entry that no correlation matrix has, if any.
struct Flaw {
  enum Kind { kNone, kMissing, kDiagonal, kRange, kAsymmetric } kind = kNone;
  Index row = 0, column = 0;
};
Flaw find_flaw(const MatrixMap& ld, Context& context);

// A variant whose z score most of its close neighbours contradict.
struct Contradiction {
  Index variant;
  double expected;  // the median of what they predict
  bool flipped;     // whether the other sign would agree
};
std::vector<Contradiction> find_contradictions(const MatrixMap& ld, const VectorMap& z,
                                               const Mismatch& mismatch, bool external,
                                               Context& context);

}  // namespace detpick::variables

#endif
