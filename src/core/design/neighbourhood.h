#ifndef DETPICK_DESIGN_NEIGHBOURHOOD_H
#define DETPICK_DESIGN_NEIGHBOURHOOD_H

#include <memory>
#include <vector>

#include "core/design/shortlist.h"

namespace detpick {

// The part of a design that a search is looking at: some of its slots, and a pool of points that
// includes theirs. Options are numbered as in Options.
struct Window {
  struct Seat {
    Index slot;
    Index option;      // the one it holds
    Index offset;      // its block's first option
    Index begin, end;  // the part of the pool that it could ever take
    bool locked;
  };

  // Whether the quotas allow the swap.
  bool allows(const Seat& seat, Index point) const {
    return leaf.empty() || tally->can_swap(leaf[seat.option - seat.offset], leaf[point]);
  }

  std::vector<Seat> seats;
  Indices pool;
  Matrix points;
  Index stride = 0;
  Vector penalty;         // per option: zero, or minus infinity if it may not enter now
  std::vector<int> leaf;  // per point, or empty without quotas
  const Tally* tally = nullptr;
};

struct Swap {
  Index seat = kEmpty;
  Index option = kEmpty;
  double loss = kInfinity;  // after the swap
  Index partner = kEmpty;   // a seat in another block that takes the point which leaves
};

// Scores the single swaps within a window.
class Neighbourhood {
 public:
  virtual ~Neighbourhood() = default;

  // `rows` are the design's runs under the fixed rows, and `root` is their information's.
  virtual void open(Window& window, const Matrix& rows, const Matrix& root) = 0;
  // The best allowed swap, better or worse than the design, or none. It may ignore those that do
  // not go below `ceiling`.
  virtual Swap best(double ceiling) = 0;
  // Call it before the window itself changes.
  virtual void apply(const Swap& swap) = 0;

  double loss = kInfinity;
  bool stale = true;  // open() it again before going on
  double work = 0;    // about nanoseconds
};

// For D and the trace criteria: tables of inner products, kept under rank-two updates.
std::unique_ptr<Neighbourhood> make_swap_table(const Criterion& criterion);
// For the same criteria in blocks: two runs trade blocks.
std::unique_ptr<Neighbourhood> make_interchanges(const Criterion& criterion);
// For E, G and T: bounds rule out most swaps, and the rest are computed.
std::unique_ptr<Neighbourhood> make_bounded_swaps(const Problem& problem);

}  // namespace detpick

#endif
