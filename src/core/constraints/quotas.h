#ifndef DETPICK_CONSTRAINTS_QUOTAS_H
#define DETPICK_CONSTRAINTS_QUOTAS_H

#include "core/constraints/feasible_set.h"

namespace detpick {

// Bounds on how many picks come from each of some nested groups. The selections that can be
// completed within the bounds form a matroid.
//
// Groups are numbered depth first from the root, 0, whose bounds are both the number of picks. So
// the groups inside g are g, ..., end(g) - 1. A candidate's cell is a leaf: a group with no
// children.
class Quotas final : public FeasibleSet {
 public:
  struct Group {
    int parent;  // -1 for the root
    Index lower;
    Index upper;
  };

  // No constraint but the number of picks.
  explicit Quotas(Index picks) : Quotas({{-1, picks, picks}}, {}) {}
  // The bounds must be satisfiable, and no leaf's upper bound may exceed what it can supply.
  Quotas(const std::vector<Group>& groups, std::vector<int> leaf_of_candidate);

  const Group& group(int g) const { return groups_[g]; }
  int end(int g) const { return end_[g]; }
  bool is_leaf(int g) const { return end_[g] == g + 1; }

  std::shared_ptr<FeasibleSet> clone() const override { return std::make_shared<Quotas>(*this); }
  bool is_matroid() const override { return true; }
  Cells reach(int cell) const override;
  Vertex maximize(const VectorView& scores) const override;
  Vector centre(Index candidates) const override;
  Vector project(const Vector& point, const Vector& scales) const override;
  Sums sums(Index candidates) const override;

 private:
  Counts no_picks() const override;
  void count(Counts& counts, int cell, int by) const override;
  bool can_add(const Counts& counts, int cell) const override;
  bool can_swap(const Counts& counts, int leaving, int entering) const override {
    return replacements(counts, leaving).contains(entering) &&
           replaceable(counts, entering).contains(leaving);
  }
  Cells replacements(const Counts& counts, int cell) const override;
  Cells replaceable(const Counts& counts, int cell) const override;
  Vector prices(const Counts& counts, const Indices& picks,
                const VectorView& scores) const override;

  std::vector<Group> groups_;
  std::vector<int> end_;
};

}  // namespace detpick

#endif
