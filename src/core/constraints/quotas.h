#ifndef DETPICK_CONSTRAINTS_QUOTAS_H
#define DETPICK_CONSTRAINTS_QUOTAS_H

#include <memory>
#include <vector>

#include "core/linalg/types.h"

namespace detpick {

// Bounds on how many picks come from each of some nested groups. The selections that can be
// completed within the bounds form a matroid.
//
// Groups are numbered depth first from the root, 0, whose bounds are both the number of picks. So
// the groups inside g are g, ..., end(g) - 1. Every row belongs to a group with no children.
class Quotas {
 public:
  struct Group {
    int parent;  // -1 for the root
    Index lower;
    Index upper;
  };

  // No constraint but the number of picks.
  explicit Quotas(Index picks);
  // The bounds must be satisfiable, and no leaf's upper bound may exceed what its rows can supply.
  Quotas(std::vector<Group> groups, std::vector<int> leaf_of_row);

  // The same bounds, for a table made of these rows.
  Quotas on_rows(const Indices& rows) const;

  Index picks() const { return groups_[0].upper; }
  bool constrained() const { return groups_.size() > 1; }
  int size() const { return static_cast<int>(groups_.size()); }
  const Group& group(int g) const { return groups_[g]; }
  int end(int g) const { return end_[g]; }
  bool is_leaf(int g) const { return end_[g] == g + 1; }
  bool contains(int outer, int inner) const { return outer <= inner && inner < end_[outer]; }
  int leaf_of(Index row) const { return constrained() ? (*leaf_of_row_)[row] : 0; }

 private:
  std::vector<Group> groups_;
  std::vector<int> end_;
  std::shared_ptr<const std::vector<int>> leaf_of_row_;
};

// The counts of one selection. `quotas` must outlive it.
class Tally {
 public:
  explicit Tally(const Quotas& quotas);

  void add(int leaf) { change(leaf, 1); }
  void remove(int leaf) { change(leaf, -1); }
  Index count(int group) const { return count_[group]; }

  // Whether the selection could still be completed after one more pick from this leaf.
  bool can_add(int leaf) const;

  // For a complete selection: a pick that leaves `leaf` must be replaced from inside this group,
  int leaving_scope(int leaf) const;
  // and a pick that enters `leaf` must replace one from inside this group.
  int entering_scope(int leaf) const;
  bool can_swap(int leaving, int entering) const {
    return quotas_->contains(leaving_scope(leaving), entering) &&
           quotas_->contains(entering_scope(entering), leaving);
  }

 private:
  void change(int leaf, Index by);

  const Quotas* quotas_;
  Indices count_;
  // The fewest picks that any completion takes from the group, before its own lower bound.
  Indices committed_;
};

// The complete selection with the largest sum of scores, when a row may be used `uses` times. A row
// appears once per use, best first. Rows that score minus infinity are never taken.
Indices best_selection(const Quotas& quotas, const VectorView& scores, Index uses = 1);

// The best `counts[leaf]` rows of each leaf, best first over all leaves.
Indices top_of_each_leaf(const Quotas& quotas, const VectorView& scores, const Indices& counts);

}  // namespace detpick

#endif
