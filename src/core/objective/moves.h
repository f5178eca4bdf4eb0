#ifndef DETPICK_OBJECTIVE_MOVES_H
#define DETPICK_OBJECTIVE_MOVES_H

#include <vector>

#include "core/constraints/feasible_set.h"

// How an objective scores changes to an exact design. A "placement" is a point in a block: point j
// in block b is number b * stride + j, where the stride is stride_for() the number of points.

namespace detpick {

constexpr Index kNone = -1;
// The ridge under an exact design that may be singular. It prices a target's inestimable part.
constexpr double kSearchRidge = 1e-9;

// Padded for the vector kernels, with placements that no search may take.
constexpr Index stride_for(Index points) { return (points + 7) / 8 * 8; }

// Scores the next run of a greedy design.
class Additions {
 public:
  virtual ~Additions() = default;

  // False if the placement turns out to add nothing. Its gain is then corrected.
  virtual bool add(Index placement) = 0;

  Vector gains;           // per placement: never negative, and higher is better
  bool stale = false;     // make another before going on
  bool estimable = true;  // whether the runs so far could be a design
};

// The part of a design that a search is looking at: some of its runs, and some points that include
// theirs.
struct Window {
  struct Run {
    Index index;       // in the design
    Index placement;   // the one it holds
    Index offset;      // its block's first placement
    Index begin, end;  // the points that it could ever take
    int setting;       // of the hard-to-change factors
  };

  // Whether the constraints let the run take this point.
  bool allows(const Run& run, Index point) const {
    return cell.empty() || tally->can_swap(cell[run.placement - run.offset], cell[point]);
  }
  Indices held() const {
    Indices placements;
    for (const Run& run : runs) placements.push_back(run.placement);
    return placements;
  }

  std::vector<Run> runs;
  Matrix points;
  Index stride = 0;
  Vector penalty;         // per placement: zero, or minus infinity if it may not enter now
  std::vector<int> cell;  // per point, or empty without constraints
  const Tally* tally = nullptr;
};

struct Move {
  Index run = kNone;  // in the window
  Index placement = kNone;
  double loss = kInfinity;  // after the move
  Index partner = kNone;    // a run in another block that takes the point which leaves
};

// Scores the single moves within a window.
class Moves {
 public:
  virtual ~Moves() = default;

  // `runs` are the whole design's. False if they are singular.
  virtual bool open(Window& window, const Matrix& runs) = 0;
  // The best allowed move, better or worse than the design, or none. It may ignore those that do
  // not go below `ceiling`.
  virtual Move best(double ceiling) = 0;
  // Called before the window itself changes.
  virtual void apply(const Move& move) {
    loss = move.loss;
    stale = true;
  }

  double loss = kInfinity;
  double least_gain = 1e-11;  // a smaller fall in the loss is round-off
  bool stale = true;          // open() it again before going on
  double work = 0;            // about nanoseconds
};

}  // namespace detpick

#endif
