#ifndef DETPICK_SOLVERS_ITERATED_SEARCH_H
#define DETPICK_SOLVERS_ITERATED_SEARCH_H

#include "core/solvers/relaxation.h"
#include "core/solvers/shortlist.h"

namespace detpick {

// What the relaxed optimum says about a shortlist's points.
struct Guide {
  Guide(const Shortlist& shortlist, const Relaxation& relaxation, Random& random);

  bool has_few_leaders() const { return 8 * size_of(leaders) < weights.size(); }

  Vector weights;
  Indices leaders;  // the points that an optimal relaxed design could use
  double goal;      // a loss that cannot be beaten
  Vector prices;    // of the points, under linear limits
  Index idle;       // the point that stands for a run not made, or kNone
};

// Iterated local search. Each episode empties part of the current design, or all of it once that
// stops paying, refills it greedily and runs a tabu search from there.
class IteratedSearch {
 public:
  explicit IteratedSearch(Random random) : random_(random) {}

  // Runs episodes until `budget` is spent, or until `confirmations` fresh starts in a row have all
  // ended at the best design.
  void run(const Shortlist& shortlist, const Objective& objective, const Guide& guide,
           double budget, Index confirmations, Context& context);

  Design current;
  Design best;

 private:
  Random random_;
  Index failures_ = 0;  // episodes since the current design improved
  Index episodes_ = 0;
  double overdraft_ = 0;
};

}  // namespace detpick

#endif
