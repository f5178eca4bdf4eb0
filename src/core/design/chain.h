#ifndef DETPICK_DESIGN_CHAIN_H
#define DETPICK_DESIGN_CHAIN_H

#include "core/design/relaxation.h"
#include "core/design/shortlist.h"

namespace detpick {

// A larger design trades blocks among a changing sample of its runs.
constexpr Index kMostTradingSeats = 600;

// What the relaxed optimum says about a shortlist's points.
struct Guide {
  Guide(const Shortlist& shortlist, const Relaxation& relaxation, Random& random);

  bool has_small_core() const { return 8 * size_of(core) < weights.size(); }

  Vector weights;
  Indices core;  // the points that an optimal relaxed design could use
  double goal;   // a loss that cannot be beaten
};

// An iterated search. Each episode tears out part of the current design, or all of it once that
// stops paying, refills it greedily and walks from there.
class Chain {
 public:
  explicit Chain(Random random) : random_(random) {}

  // Runs episodes until `budget` is spent, or until `confirmations` fresh starts in a row have all
  // ended at the best design.
  void run(const Shortlist& shortlist, const Guide& guide, double budget, Index confirmations,
           Context& context);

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
