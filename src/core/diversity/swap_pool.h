#ifndef DETPICK_DIVERSITY_SWAP_POOL_H
#define DETPICK_DIVERSITY_SWAP_POOL_H

#include "core/constraints/feasible_set.h"
#include "core/diversity/basis.h"

// Local search among a pool of rows. With B the rows' coefficients, r their residuals and H the
// inverse of the slots' kernel matrix, putting row i in slot j multiplies the determinant by
//
//   B_ij^2 + r_i H_jj.

namespace detpick {

// What the search may change, and what counts as progress.
struct SwapRules {
  const FeasibleSet& feasible;  // on the slots that are not fixed
  Index fixed;                  // the first slots never change
  double zeta;                  // a move must multiply the determinant by more than this
  bool timed;                   // whether the time limit applies

  bool out_of_time(Context& context) const {
    context.check();
    return timed && context.out_of_time();
  }
  // The counts of the slots that are not fixed.
  Tally tally(const Indices& rows) const {
    return Tally(feasible, {rows.begin() + fixed, rows.end()});
  }
};

class SwapPool {
 public:
  // `rows` must include those of the slots that are not fixed.
  SwapPool(Basis& basis, const SwapRules& rules, Indices rows, Context& context);

  // Improves the basis until no swap and no cycle of swaps within the pool does. True if it moved.
  // Rows in `barred` may enter only after the other swaps have run out.
  bool descend(Indices barred = {});
  // Replaces some of the basis's rows at random and descends. Keeps the result if it is better.
  void restart(Random& random);
  // About how many multiplications all this has cost.
  double work() const { return work_; }

 private:
  struct Swap {
    Index row = -1;  // within the pool
    Index slot = -1;
    double ratio = 0;
  };

  void load();
  bool move_to(const Indices& rows);
  bool swap_repeatedly(Indices& barred);
  Swap best_swap(const Indices& rows, const Indices& barred);
  void apply(const Swap& swap, Indices& rows);
  bool rotate();
  Matrix exchange_costs(std::vector<Indices>& entering);
  auto ratios(Index slot, Index first, Index count) const {
    return coefficients_.col(slot).segment(first, count).array().square() +
           residuals_.segment(first, count).array() * inverse_(slot, slot);
  }
  // The cost of projecting this many rows.
  double projection_work(Index rows) const;

  Basis& basis_;
  SwapRules rules_;
  Context& context_;
  Batch batch_;  // sorted by cell, so that each cell's rows are together
  std::shared_ptr<const FeasibleSet> feasible_;  // on the pool's rows
  Indices starts_;                               // where each cell's rows begin
  Matrix coefficients_;
  Vector residuals_;
  Matrix inverse_;
  double work_ = 0;
};

}  // namespace detpick

#endif
