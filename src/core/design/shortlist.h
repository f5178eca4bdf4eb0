#ifndef DETPICK_DESIGN_SHORTLIST_H
#define DETPICK_DESIGN_SHORTLIST_H

#include <utility>
#include <vector>

#include "core/design/problem.h"

namespace detpick {

// An exact design: a row of x for each run, in the order of the blocks.
struct Design {
  Indices rows;
  double loss = kInfinity;
};

// For each run, a point of a shortlist or kEmpty. Runs are in the order of the blocks.
using Slots = Indices;
constexpr Index kEmpty = -1;

// The rows that a search chooses among. Identical rows become one point that can be used more
// often, so that a search never spends moves on exchanging copies.
class Shortlist {
 public:
  // Takes `required`, then as many of `ranked` as give `most` further points.
  Shortlist(const Problem& problem, const Indices& required, const Indices& ranked, Index most);

  const Problem& problem() const { return problem_; }
  Index size() const { return points_.rows(); }
  // Whether every ranked row is here, or is a spare copy of one that is.
  bool complete() const { return complete_; }
  // Sorted by setting, then by leaf.
  const Matrix& points() const { return points_; }
  const Quotas& quotas() const { return quotas_; }
  Index row(Index point) const { return copies_[first_copy_[point]]; }
  int setting(Index point) const { return problem_.setting(row(point)); }
  // How often one block can hold the point.
  Index capacity(Index point) const { return problem_.uses * copies(point); }
  Index block_of(Index slot) const { return block_of_slot_[slot]; }
  Index sections() const { return std::max<Index>(problem_.blocks.count(), 1); }

  // The rows must be in the shortlist.
  Slots to_slots(const Indices& rows) const;
  Indices to_rows(const Slots& slots) const;
  // One row for each filled slot, with its block's indicator.
  Matrix runs(const Slots& slots) const;

 private:
  Index copies(Index point) const { return first_copy_[point + 1] - first_copy_[point]; }

  const Problem& problem_;
  Indices copies_;  // rows, point after point
  Indices first_copy_;
  std::vector<std::pair<Index, Index>> point_of_row_;
  Matrix points_;
  Quotas quotas_;
  Indices block_of_slot_;
  bool complete_ = false;
};

// Some points in every block, after a linear map. Point j in block b is option b * stride + j. The
// stride is padded for the vector kernels, with options that no search may take.
class Options {
 public:
  Options() = default;
  // `map` has a row for each column of `points`, then one for each block.
  Options(const MatrixView& points, const Matrix& map, bool upper);

  static Index stride_for(Index points) { return (points + 7) / 8 * 8; }
  Index stride() const { return base_.rows(); }
  Index size() const { return stride() * std::max<Index>(shifts_.rows(), 1); }

  void get(Index option, VectorSpan out) const;
  // Every option's inner product with v.
  void dot(const VectorView& v, VectorSpan out) const;
  Vector squared_norms() const;
  // Column c holds the inner products of option `chosen[c]` with the options in its own block.
  Matrix inner_products(const Indices& chosen) const;

 private:
  Matrix base_;
  Matrix shifts_;
};

}  // namespace detpick

#endif
