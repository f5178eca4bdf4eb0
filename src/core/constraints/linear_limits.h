#ifndef DETPICK_CONSTRAINTS_LINEAR_LIMITS_H
#define DETPICK_CONSTRAINTS_LINEAR_LIMITS_H

#include "core/constraints/feasible_set.h"
#include "core/constraints/polytope.h"

namespace detpick {

// Quotas whose groups may cross, and a budget. The selections are no matroid: the best weights
// solve a linear program and may be fractional, and can_add() is only a necessary condition. A
// selection that it let grow to full size is feasible.
//
// A "combination" is a choice of at most one group from each quota. A cell is the candidates of one
// combination that have one cost, and cells are sorted by combination and then by cost.
class LinearLimits final : public FeasibleSet {
 public:
  struct Group {
    int quota;
    double lower, upper;
  };
  struct Terms {
    std::vector<Group> groups;
    std::vector<std::vector<int>> groups_of;  // per combination
    std::vector<int> combination;             // per cell, as are the next two
    Vector cost;
    Vector supply;  // how many picks the cell's candidates could give
    double budget = kInfinity;
  };
  // The linear program on some candidates. Sums that cannot bind among them are left out.
  struct Program : SparsePolytope {
    Indices sum_of_group;  // -1 if it is left out, as for the budget
    Index sum_of_cost = -1;
  };
  struct Solution {
    Indices support;
    Vector weights;
    double value = -kInfinity;  // an upper bound on it
    Vector prices;
    Indices conflict;  // if nothing is feasible: groups that prove it
  };

  LinearLimits(Index picks, Terms terms, std::vector<int> cell_of_candidate);

  const Terms& terms() const { return *shared_; }
  bool has_budget() const { return shared_->budget < kInfinity; }
  // One weight for each of these cells, between the given bounds.
  Program program(const std::vector<int>& cells, Vector least, Vector most) const;
  Solution solve(const VectorView& scores) const;

  std::shared_ptr<FeasibleSet> clone() const override {
    return std::make_shared<LinearLimits>(*this);
  }
  bool is_matroid() const override { return false; }
  double cost(int cell) const override { return has_budget() ? shared_->cost[cell] : 1; }
  Index sum_count() const override { return 2 + size_of(shared_->groups); }
  Cells reach(int cell) const override { return shared_->reach[shared_->combination[cell]]; }
  Vertex maximize(const VectorView& scores) const override;
  Vector centre(Index candidates) const override;
  Vector project(const Vector& point, const Vector& scales) const override;
  Sums sums(Index candidates) const override;

 private:
  // What follows from the terms.
  struct Shared : Terms {
    int quotas = 0;
    Indices first_cell;        // per combination, and one more
    std::vector<Cells> reach;  // per combination
    Vector cheapest;           // per group
    Vector least_cost;         // of 0, 1, ... picks
    Indices bargains;          // the cheapest picks' cells, if taking one can make the rest dearer
    Indices first_bargain;     // per cell
    double cost_unit = 1;      // brings the budget's sum to the scale of the others
  };

  Program program_on(const Indices& candidates) const;
  Vector cell_prices(const Program& program, const Vector& multipliers) const;
  Indices first_columns(const VectorView& scores) const;
  Indices best_columns(const Vector& surplus) const;
  bool groups_allow(const Counts& counts, int leaving, int entering) const;
  double money_left(const Counts& counts) const;
  void count_bargains(Counts& counts, int cell, int by) const;

  Counts no_picks() const override;
  void count(Counts& counts, int cell, int by) const override;
  bool can_add(const Counts& counts, int cell) const override;
  bool can_swap(const Counts& counts, int leaving, int entering) const override;
  Vector prices(const Counts& counts, const Indices& picks,
                const VectorView& scores) const override;

  std::shared_ptr<const Shared> shared_;
};

}  // namespace detpick

#endif
