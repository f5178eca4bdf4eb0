#ifndef DETPICK_SOLVERS_SUBSET_SEARCH_H
#define DETPICK_SOLVERS_SUBSET_SEARCH_H

#include "core/constraints/feasible_set.h"
#include "core/runtime/context.h"

// Exchange for a loss on sets of distinct candidates, of which nothing is known but how to choose
// the best addition.

namespace detpick {

class SubsetLoss {
 public:
  // Losses that differ by less than this share are ties, so that round-off decides nothing.
  static constexpr double kTie = 1e-5;

  virtual ~SubsetLoss() = default;
  virtual Index candidates() const = 0;
  virtual void assign(const Indices& picks) = 0;
  virtual void add(Index candidate) = 0;
  virtual void remove(Index candidate) = 0;
  // Of the present picks, which are these.
  virtual double value(const Indices& picks) = 0;
  // Among the `open` candidates and `incumbent`, which wins ties. Either may be missing, and the
  // answer is -1 if both are.
  virtual Index best_addition(const std::vector<char>& open, Index incumbent) = 0;
  // Whether that weighs every open candidate.
  virtual bool is_exhaustive() const = 0;
};

class SubsetSearch {
 public:
  // `keep` never changes, and `feasible` is for the other picks. Candidates in `avoided` are picked
  // only where the constraints need them or a start prefers them.
  SubsetSearch(SubsetLoss& loss, const FeasibleSet& feasible, Indices keep, Indices avoided,
               Context& context);

  // Completes `keep` with as many of `preferred` as are allowed, and then at random.
  void start(const Indices& preferred);
  void start_greedily();
  // Reconsiders one pick after another, `steps` in all, and from a local optimum starts again
  // nearby. It ends at the best picks that it saw. True if those are a local optimum.
  bool run(double steps);
  const Indices& picks() const { return picks_; }

 private:
  template <class Test>
  std::vector<char> open_candidates(const Test& cell_is_open) const;
  void load();
  void take_out(Index at);
  void put_in(Index at, Index candidate);
  bool exchange(Index at);
  bool exchange_two(Index first, Index second);

  SubsetLoss& loss_;
  const FeasibleSet& feasible_;
  Indices picks_;
  Index fixed_;
  Indices avoided_;
  Context& context_;
  Random random_;
  Tally tally_;
};

}  // namespace detpick

#endif
