#ifndef DETPICK_CORESET_SCREENING_H
#define DETPICK_CORESET_SCREENING_H

#include <vector>

#include "core/constraints/feasible_set.h"
#include "core/linalg/types.h"
#include "core/runtime/context.h"

// Which rows of a shard could matter to a design, and what the others can add to its bound. A shard
// is given as columns of one length, so that a data frame need not be copied into a matrix.

namespace detpick {

// |row * factor|^2 for each row.
Vector row_scores(const std::vector<VectorMap>& columns, const MatrixView& factor,
                  Context& context);

// rough_whitening() of a sample of the rows. A direction that the sample lacks counts for nothing.
Matrix sample_whitening(const std::vector<VectorMap>& columns, Context& context);

// A score that ranks a row by the better of two ranks: that of its leverage, and that of its length
// against the smallest ellipsoid around the rows. A D-optimal design lies on that ellipsoid,
// whereas leverage alone favors long tails, and misses the central rows of a curved model.
Vector outlyingness(const std::vector<VectorMap>& columns, const Matrix& whitening,
                    Context& context);

// Below, `points` are a pool's rows times the factor of a dual solution, so that a row's gradient
// is its point's squared length.

// A gradient below which a row is neither among the `count` steepest nor changes the bound.
double gradient_floor(const FeasibleSet& feasible, const MatrixView& points, Index count);

// The largest gradient of a row outside the pool, if under an earlier dual with the points `before`
// it was at most `rest`. The pool must span that row. It is infinite unless the columns of `before`
// are independent and span those of `points`.
double largest_unseen(const MatrixView& before, double rest, const MatrixView& points);

// At least the sum of the gradients of any feasible selection, from the pool and from other rows
// whose gradients are at most `unseen`. The feasible set must be a matroid.
double steepest_total(const FeasibleSet& feasible, const MatrixView& points, double unseen);

}  // namespace detpick

#endif
