#ifndef DETPICK_VARIABLES_SEARCH_H
#define DETPICK_VARIABLES_SEARCH_H

#include "core/variables/model.h"
#include "core/variables/pairs.h"

namespace detpick::variables {

constexpr double kLeastGain = 1e-6;
constexpr Index kMostPasses = 50;  // a guard against cycles that rounding could cause

// Finds good models. It climbs within a working set, then screens every term against the result to
// choose the next working set, until neither single moves nor correlated pairs improve the best
// model.
class Search {
 public:
  Search(const CrossProducts& data, const Scoring& scoring, const PairFinder& pairs,
         Context& context);

  // Scores a model, and counts it among the optima.
  ScoredModel remember(const Terms& terms);
  // Goes on from the best model, if that is new. Without `groups`, it tries no pairs and no
  // interactions whose margins are out.
  void improve(bool groups = true);
  // Judges every term against the best model, and makes the most relevant the working set.
  void screen();
  // Climbs from the best model with each promising group, and goes on if that gains.
  void try_groups();
  // Climbs from `count` random changes to the best model.
  void restart(Index count);
  // The determinantal ensemble: `count` models that maximize their total score plus log det L, with
  // L_kl = exp(-hamming(k, l) / 4). It starts from the best optima. Repeats are removed.
  std::vector<ScoredModel> ensemble(Index count);
  // Scores `models` and the best model's nearest rivals, and returns the best `count` in order.
  std::vector<ScoredModel> rank(std::vector<Terms> models, Index count);

  const ScoredModel& best() const { return optima_.front(); }
  // For each column, the log of roughly its term's inclusion probability.
  const Vector& relevance() const { return relevance_; }
  // Sets of terms to switch together, to cross between optima that single moves do not join.
  std::vector<Terms> jumps() const;
  // The working set, with `terms` added.
  const WorkingSet& working_set_with(const Terms& terms);

 private:
  ScoredModel climb(const Terms& start, Index level, const Terms& avoided = {}) const;
  void climb_all(const std::vector<Terms>& starts, const std::vector<Terms>& avoided = {});
  std::vector<Terms> group_starts();
  double pass_work() const;

  const CrossProducts& data_;
  const Scoring& scoring_;
  Context& context_;
  const PairFinder& pair_finder_;
  WorkingSet everything_;
  WorkingSet working_;
  Terms working_terms_;
  std::vector<ScoredModel> optima_;  // distinct, best first
  std::vector<Terms> pairs_;
  Terms interactions_;  // the most relevant
  double screened_score_ = -kInfinity;
  Vector relevance_;
  Vector residual_cross_;
  std::uint64_t restarts_ = 0;
};

}  // namespace detpick::variables

#endif
