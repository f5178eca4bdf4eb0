#ifndef DETPICK_DESIGN_POLYTOPE_H
#define DETPICK_DESIGN_POLYTOPE_H

#include <vector>

#include "core/constraints/quotas.h"

namespace detpick {

// The weights that a relaxed design may give some rows: between zero and `cap` each, with every
// group's sum inside its quota. The rows must be sorted by leaf, so that a group is a range.
class Polytope {
 public:
  Polytope(const Quotas& all, const Indices& rows, Index cap);

  const Quotas& quotas() const { return quotas_; }
  double cap() const { return static_cast<double>(cap_); }
  Index first(int group) const { return first_[group]; }
  Index count(int group) const { return first_[quotas_.end(group)] - first_[group]; }

  // Whether these rows can meet the quotas at all.
  bool feasible() const;
  // A point at which a bound is tight only if it is tight everywhere.
  Vector centre() const;
  // The nearest point.
  Vector project(const Vector& point) const;
  // The corner with the largest sum of gradient times weight: a row appears once per unit.
  Indices best_corner(const Vector& gradient) const;

 private:
  struct Sum {
    double value;
    double slope;  // how fast it falls as the shift rises
  };
  Sum shifted_sum(int group, const Vector& point, double shift) const;
  void fit(int group, double total, const Vector& point, Vector& out) const;
  void assign(int group, double shift, const Vector& point, Vector& out) const;

  Quotas quotas_;
  Index cap_;
  Indices first_;
  std::vector<double> upper_;  // tightened to what these rows can supply
};

// Sorts rows by leaf, then by position.
void sort_by_leaf(const Quotas& quotas, Indices& rows);

// For each leaf, the lowest gradient among the picks that one of its rows could replace, or
// infinity if there is none. Only a row with a higher gradient can improve the selection.
Vector entry_prices(const Quotas& quotas, const Indices& selection,
                    const VectorView& gradient_of_pick);

}  // namespace detpick

#endif
