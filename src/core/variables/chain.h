#ifndef DETPICK_VARIABLES_CHAIN_H
#define DETPICK_VARIABLES_CHAIN_H

#include "core/variables/moves.h"

// Markov chains over models. Three ideas make them quick, and each leaves the posterior exact.
//
// Slots. A sweep puts the model's terms and a Poisson number of blanks in a random order, and
// redraws each slot from its conditional: term j has weight exp(its gain), and a blank has the
// Poisson mean. So one step can add, drop or swap. The sum of a term's conditional probabilities
// over the slots estimates its inclusion probability, with far less noise than counting visits.
//
// Working sets. For an epoch, a chain may use its own terms and each other term j with probability
// q_j. Given that draw, the posterior is the same but for a factor 1 / q_j on each term in the
// model. Likely terms have q = 1, so that a working set of hundreds stands for any number of
// columns.
//
// Jumps. Metropolis steps change the slab's level, and switch whole sets of terms that the search
// found to separate its optima.
//
// Where the cross products only approximate the likelihood, a slot's draw is a proposal, and a
// Metropolis step keeps or rejects it. The chance of a rejection moves from the proposed term's
// estimate to the present one's, which keeps the estimates unbiased.

namespace detpick::variables {

constexpr Index kDrawsPerSweep = 4;

// What all chains share for some sweeps.
struct Epoch {
  WorkingSet working;
  std::vector<double> chance;  // q, by place
  std::vector<char> drawn;
  Indices settled;  // places of near-certain terms, which most sweeps leave alone
  std::vector<Indices> jumps;
  Index sweeps = 0;
  Index period = 1;  // sweeps between visits to the settled terms and the level
};

// A term's probability is in / (in + out), where `out` counts each sweep in the working set 1 / q
// times.
struct ChainSums {
  ChainSums(Index columns, Index fixed, Index levels)
      : in(Vector::Zero(columns)), out(in), mean(Vector::Zero(columns + fixed)), by_level(levels) {}

  Vector in, out, mean;
  std::vector<double> by_level;
  std::vector<Draw> draws;
  Index ticks = 0;
  Index stride = 1;
};

class Chain {
 public:
  Chain(const ScoredModel& start, const Random& random, ChainSums empty)
      : terms(start.terms), sums(std::move(empty)), level_(start.level), random_(random) {}

  void run(const Epoch& epoch, const Scoring& scoring, Context& context);

  Terms terms;
  ChainSums sums;

 private:
  void consider(ModelMoves& moves, const Model& proposed);
  void change_level(ModelMoves& moves);
  void jump(ModelMoves& moves, const Indices& heads);
  void sweep(ModelMoves& moves, const Indices& held, Context& context);
  Index correct(const ModelMoves& moves, Index present, Index proposed, double top);
  void record(const Model& model);

  Index level_;
  Index age_ = 0;
  Random random_;
  Indices slots_;
  Vector weights_;
  Vector found_;
};

}  // namespace detpick::variables

#endif
