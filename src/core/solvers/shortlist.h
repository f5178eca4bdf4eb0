#ifndef DETPICK_SOLVERS_SHORTLIST_H
#define DETPICK_SOLVERS_SHORTLIST_H

#include "core/solvers/problem.h"

namespace detpick {

// For each run, a point of a shortlist or kNone. Runs are in the order of the blocks.
using Runs = Indices;

// The candidates that a search chooses among. Copies become one point that can be used more often,
// so that a search never spends moves on exchanging them.
class Shortlist {
 public:
  // Takes `required`, then as many of `ranked` as give `most` further points.
  Shortlist(const Problem& problem, const Indices& required, const Indices& ranked, Index most);

  const Blocks& blocks() const { return blocks_; }
  Index size() const { return points_.rows(); }
  // Whether every ranked candidate is here, or is a spare copy of one that is.
  bool complete() const { return complete_; }
  // Sorted by setting, then by cell.
  const Matrix& points() const { return points_; }
  const FeasibleSet& feasible() const { return *feasible_; }  // on the points
  Index candidate(Index point) const { return members_[point].first; }
  int setting(Index point) const { return blocks_.setting(candidate(point)); }
  Index block_of(Index run) const { return block_of_run_[run]; }
  Index block_count() const { return std::max<Index>(blocks_.count(), 1); }

  // Every point's candidates, and the point of each.
  std::pair<Indices, Indices> members() const;
  // The candidates must be in the shortlist.
  Runs to_points(const Indices& candidates) const;
  Indices to_candidates(const Runs& runs) const;
  // One row for each run that has a point, with its block's indicator.
  Matrix matrix(const Runs& runs) const;

 private:
  const Blocks& blocks_;
  std::vector<std::pair<Index, Indices>> members_;  // per point: a candidate, and its other copies
  Matrix points_;
  std::shared_ptr<FeasibleSet> feasible_;
  Indices block_of_run_;
  bool complete_ = true;
};

// What some runs have used up of a shortlist's points and constraints.
class Usage {
 public:
  explicit Usage(const Shortlist& shortlist)
      : tally(shortlist.feasible()),
        feasible_(shortlist.feasible()),
        stride_(shortlist.blocks().limits_per_block ? shortlist.size() : 0),
        used_(shortlist.size() + stride_ * shortlist.block_count(), 0) {}

  void add(Index block, Index point) {
    ++used_[block * stride_ + point];
    tally.add(feasible_.cell_of(point));
  }
  void remove(Index block, Index point) {
    --used_[block * stride_ + point];
    tally.remove(feasible_.cell_of(point));
  }
  Index left(Index block, Index point) const {
    return feasible_.limits.at_most(point) - used_[block * stride_ + point];
  }

  Tally tally;

 private:
  const FeasibleSet& feasible_;
  Index stride_;
  Indices used_;
};

}  // namespace detpick

#endif
