#ifndef DETPICK_CORESET_WHITENING_H
#define DETPICK_CORESET_WHITENING_H

#include "core/linalg/types.h"
#include "core/runtime/context.h"

namespace detpick {

// A matrix T, with as many columns as x has rank, for which the columns of x T are nearly
// orthogonal and of one length.
Matrix rough_whitening(const MatrixView& x, Context& context);

// An upper triangular T for which the rows of x T reach about equally far in every direction. The
// columns of x must be independent.
Matrix enclosing_whitening(const MatrixView& x, Context& context);

// A cross product written in terms of a few rows: it is that of mix * points[rows, ]. Unlike the
// cross product itself, this still holds after the rows are encoded with further factor levels.
struct GramSummary {
  Indices rows;
  Matrix mix;
};

// Summarizes x'x. The rows of `points` must span those of x.
GramSummary summarize_gram(const MatrixView& points, const MatrixView& x, Context& context);

}  // namespace detpick

#endif
