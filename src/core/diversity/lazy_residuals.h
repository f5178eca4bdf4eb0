#ifndef DETPICK_DIVERSITY_LAZY_RESIDUALS_H
#define DETPICK_DIVERSITY_LAZY_RESIDUALS_H

#include <algorithm>
#include <numeric>

#include "core/diversity/basis.h"
#include "core/diversity/row_sums.h"
#include "core/linalg/tall.h"

namespace detpick {

// Each row's residual against a growing basis, as of the last look at that row. Without features,
// projecting a row afresh costs the square of the basis's size, so it is projected on only the axes
// that came since.
class LazyResiduals {
 public:
  explicit LazyResiduals(const Basis& basis)
      : basis_(basis), residuals_(basis.points().diagonal()), axes_(residuals_.size(), 0) {}

  bool is_current(Index row) const { return axes_[row] == basis_.size(); }

  // A stable counting sort, so that the rows of a batch need about the same axes.
  Indices sorted_by_last_look(const Indices& rows) const {
    Indices next(basis_.size() + 2, 0);
    for (const Index row : rows) ++next[axes_[row] + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());
    Indices sorted(rows.size());
    for (const Index row : rows) sorted[next[axes_[row]]++] = row;
    return sorted;
  }

  // For rows in that order: their residuals, and their coordinates along the newest axes.
  Projection catch_up(const Batch& batch) const {
    const Index from = axes_[batch.rows().front()];
    Projection out{basis_.coordinates(batch, from), gather(residuals_, batch.rows())};
    for (Index i = 0; i < batch.size(); ++i) {
      out.coordinates.row(i).head(axes_[batch.rows()[i]] - from).setZero();
    }
    out.residuals -= sum_of_squares(out.coordinates);
    drop_noise(batch, out.residuals);
    return out;
  }

  void record(Index row, double residual, Index axes) {
    residuals_[row] = residual;
    axes_[row] = static_cast<int>(axes);
  }

 private:
  const Basis& basis_;
  Vector residuals_;
  std::vector<int> axes_;
};

}  // namespace detpick

#endif
