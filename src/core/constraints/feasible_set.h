#ifndef DETPICK_CONSTRAINTS_FEASIBLE_SET_H
#define DETPICK_CONSTRAINTS_FEASIBLE_SET_H

#include <memory>
#include <vector>

#include "core/linalg/types.h"

// Which selections of picks() candidates are allowed, in whole picks and in weights. Candidates
// that the constraints cannot tell apart share a "cell", and all questions are about cells.

namespace detpick {

// How often each candidate may be picked. Empty lists mean from zero to `uses`, and no upper limit
// exceeds `uses`. Only weights obey lower limits: exact designs keep candidates as fixed rows.
struct UseLimits {
  Index at_least(Index candidate) const { return lower.empty() ? 0 : lower[candidate]; }
  Index at_most(Index candidate) const { return upper.empty() ? uses : upper[candidate]; }

  Index uses = 1;
  Indices lower = {}, upper = {};
};

// The cells begin, ..., end - 1.
struct Cells {
  bool contains(int cell) const { return begin <= cell && cell < end; }

  int begin, end;
};

// The feasible weights with the largest sum of score times weight.
struct Vertex {
  Indices candidates;  // those with weight, once per pick
  double value;        // or any upper bound on it; minus infinity if nothing is feasible
  // For each cell. Only a candidate that scores above its price can raise the value, and each
  // further pick of one that scores below lowers it by at least the difference.
  Vector prices;
};

// lower <= sums of weights times coefficients <= upper. Sum 0 is the total, and a weight is a term
// of only a few sums.
struct Sums {
  struct Term {
    int sum;
    double coefficient;
  };

  Index sums() const { return lower.size(); }
  // The multipliers of a weight's sums, times its coefficients in them.
  double price(Index weight, const double* multipliers) const {
    double total = 0;
    for (Index t = starts[weight]; t < starts[weight + 1]; ++t) {
      total += terms[t].coefficient * multipliers[terms[t].sum];
    }
    return total;
  }
  void add_to_sums(Index weight, double amount, VectorSpan totals) const {
    for (Index t = starts[weight]; t < starts[weight + 1]; ++t) {
      totals[terms[t].sum] += amount * terms[t].coefficient;
    }
  }
  Vector sums_at(const Vector& weights) const {
    Vector totals = Vector::Zero(sums());
    for (Index j = 0; j < weights.size(); ++j) {
      if (weights[j] != 0) add_to_sums(j, weights[j], totals);
    }
    return totals;
  }

  std::vector<Term> terms;
  Indices starts = {0};  // of each weight's terms
  Vector lower, upper;
};

class FeasibleSet {
 public:
  virtual ~FeasibleSet() = default;

  Index picks() const { return picks_; }
  int cells() const { return cells_; }
  bool constrained() const { return cells_ > 1; }
  int cell_of(Index candidate) const { return constrained() ? (*cell_of_)[candidate] : 0; }

  virtual std::shared_ptr<FeasibleSet> clone() const = 0;
  // The same constraints and cells, for a table made of these candidates.
  std::shared_ptr<FeasibleSet> subset(const Indices& candidates) const;
  void sort_by_cell(Indices& candidates) const;
  // The best `counts[cell]` candidates of each cell, best first over all cells.
  Indices top_of_each_cell(const VectorView& scores, const Indices& counts) const;

  // Whether these picks are a whole selection. It does not watch the limits.
  bool allows(const Indices& picks) const;

  // If so, greedy picks can always be completed, and swaps lead from any selection to any other.
  virtual bool is_matroid() const = 0;
  // What a pick uses up of a budget. Only an idle run is free: see candidates/idle_run.h.
  virtual double cost(int /*cell*/) const { return 1; }
  bool is_idle(Index candidate) const { return cost(cell_of(candidate)) == 0; }
  // About how many sums() there are, without listing them.
  virtual Index sum_count() const { return cells_; }
  // No series of swaps takes a pick of this cell out of this range.
  virtual Cells reach(int /*cell*/) const { return {0, cells_}; }
  // Candidates that score minus infinity are never taken.
  virtual Vertex maximize(const VectorView& scores) const = 0;

  // The next three are for weights, which add up to picks(), on candidates sorted by cell.
  // Weights at which a bound is tight only if it is tight everywhere, or none if there are none.
  virtual Vector centre(Index candidates) const = 0;
  // The feasible weights with the least sum of (weight - point)^2 / scale.
  virtual Vector project(const Vector& point, const Vector& scales) const = 0;
  // Every constraint but the limits. A side that cannot bind may be infinite.
  virtual Sums sums(Index candidates) const = 0;

  UseLimits limits;

 protected:
  friend class Tally;
  // Whatever a constraint must remember of a selection. Tally documents the questions.
  using Counts = std::vector<double>;

  FeasibleSet(Index picks, int cells, std::vector<int> cell_of_candidate);

  virtual Counts no_picks() const = 0;
  virtual void count(Counts& counts, int cell, int by) const = 0;
  virtual bool can_add(const Counts& counts, int cell) const = 0;
  virtual bool can_swap(const Counts& counts, int leaving, int entering) const = 0;
  virtual Cells replacements(const Counts& /*counts*/, int cell) const { return reach(cell); }
  virtual Cells replaceable(const Counts& /*counts*/, int cell) const { return reach(cell); }
  virtual Vector prices(const Counts& /*counts*/, const Indices& /*picks*/,
                        const VectorView& scores) const {
    return Vector::Constant(cells_, scores.size() > 0 ? scores.minCoeff() : kInfinity);
  }

 private:
  Index picks_;
  int cells_;
  std::shared_ptr<const std::vector<int>> cell_of_;
};

// The counts of one selection. It does not watch the limits. `feasible` must outlive it.
class Tally {
 public:
  explicit Tally(const FeasibleSet& feasible, const Indices& picks = {})
      : set_(&feasible), counts_(feasible.no_picks()) {
    for (const Index candidate : picks) add(feasible.cell_of(candidate));
  }

  void add(int cell) { set_->count(counts_, cell, 1); }
  void remove(int cell) { set_->count(counts_, cell, -1); }
  // Whether the selection could still be completed after one more pick from this cell.
  bool can_add(int cell) const { return set_->can_add(counts_, cell); }

  // The rest is for a complete selection.
  bool can_swap(int leaving, int entering) const {
    return set_->can_swap(counts_, leaving, entering);
  }
  // Ranges that hold every cell that could replace a pick of this one, or be replaced by it.
  Cells replacements(int leaving) const { return set_->replacements(counts_, leaving); }
  Cells replaceable(int entering) const { return set_->replaceable(counts_, entering); }
  // For each cell, at most the lowest score among those `picks` that it could replace.
  Vector prices(const Indices& picks, const VectorView& score_of_pick) const {
    return set_->prices(counts_, picks, score_of_pick);
  }

 private:
  const FeasibleSet* set_;
  FeasibleSet::Counts counts_;
};

}  // namespace detpick

#endif
