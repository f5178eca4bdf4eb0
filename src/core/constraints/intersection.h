#ifndef DETPICK_CONSTRAINTS_INTERSECTION_H
#define DETPICK_CONSTRAINTS_INTERSECTION_H

#include "core/constraints/feasible_set.h"
#include "core/linalg/types.h"
#include "core/runtime/context.h"

// Matroid intersection. Greedy picks can fill a group with rows that other groups could have
// supplied, and end singular although a nonsingular selection exists. Augmenting paths undo that.

namespace detpick {

// The span of some rows, in whatever space they live. Distances are those of rows scaled to unit
// length, and are zero for a zero row.
class Span {
 public:
  virtual ~Span() = default;

  // No more rows than this can be independent.
  virtual Index dimension() const = 0;
  // Smaller distances are round-off.
  virtual double resolution() const = 0;
  virtual void clear() = 0;
  // The row takes the next slot if its distance is above `tolerance`.
  virtual bool add(Index row, double tolerance) = 0;
  virtual Vector distances(const Indices& rows) const = 0;
  // Rows by slots: the length of each row along the direction that only that slot provides.
  virtual Matrix pivots(const Indices& rows, const Indices& slots) const = 0;
};

// A largest set of independent rows that a Tally can still complete. Rows of high preference are
// tried first, and rows whose preference is minus infinity are never taken.
Indices independent_selection(Span& span, const FeasibleSet& feasible, const VectorView& preference,
                              Context& context);

// The same for the rows of a matrix. The rows' lengths do not matter, but the columns should be on
// comparable scales: an angle below 1e-10 counts as zero.
Indices independent_selection(const MatrixView& rows, const FeasibleSet& feasible,
                              const VectorView& preference, Context& context);

}  // namespace detpick

#endif
