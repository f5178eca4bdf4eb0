// The parts of the search that look around its optima: the ensemble, and the list of best models.

#include <algorithm>
#include <cmath>
#include <map>

#include "core/linalg/decompositions.h"
#include "core/linalg/tall.h"
#include "core/variables/moves.h"
#include "core/variables/search.h"

namespace detpick::variables {
namespace {

// What one member adds to log det(L + 1e-6 I), given the others.
class Repulsion {
 public:
  Repulsion(std::vector<Terms> others, const Terms& member) : others_(std::move(others)) {
    const Index count = size_of(others_);
    const auto similarity = [](const Terms& a, const Terms& b) {
      return std::exp(-static_cast<double>(difference_of(a, b).size()) / 4);
    };
    factor_.setZero(count, count);
    similarities_.resize(count);
    for (Index k = 0; k < count; ++k) {
      similarities_[k] = similarity(others_[k], member);
      for (Index l = 0; l < k; ++l) factor_(k, l) = similarity(others_[k], others_[l]);
      factor_(k, k) = 1 + kJitter;
    }
    cholesky(factor_);
  }

  // After the member drops one term and adds another. -1 stands for none.
  double after(Index dropped, Index added) const {
    const double step = std::exp(0.25);
    Vector moved = similarities_;
    for (Index k = 0; k < moved.size(); ++k) {
      if (dropped >= 0) moved[k] *= contains(others_[k], dropped) ? 1 / step : step;
      if (added >= 0) moved[k] *= contains(others_[k], added) ? step : 1 / step;
      for (Index l = 0; l < k; ++l) moved[k] -= factor_(k, l) * moved[l];
      moved[k] /= factor_(k, k);
    }
    return std::log(std::max(1 + kJitter - moved.squaredNorm(), kJitter));
  }

 private:
  static constexpr double kJitter = 1e-6;
  std::vector<Terms> others_;
  Matrix factor_;
  Vector similarities_;
};

// A neighbour of a model: its score, and the terms that it drops and adds, or -1.
struct Move {
  double score;
  Index dropped, added;

  Terms applied_to(Terms terms) const {
    if (dropped >= 0) terms = difference_of(terms, {dropped});
    return added >= 0 ? sorted_union(terms, {added}) : terms;
  }
};

// The `count` best of a model and its neighbours, best first.
std::vector<Move> best_moves(const Model& model, Index count, Context& context) {
  std::vector<Move> moves;
  double cutoff = kBarred / 2;
  const auto prune = [&] {
    std::stable_sort(moves.begin(), moves.end(),
                     [](const Move& a, const Move& b) { return a.score > b.score; });
    if (size_of(moves) < count) return;
    moves.resize(count);
    cutoff = moves.back().score;
  };
  const WorkingSet& working = model.working();
  ModelMoves around(model);
  for_each_submodel(around, context, [&](Index head, double score, const Vector& gains, double) {
    const Index dropped = head < 0 ? -1 : working.column(head);
    moves.push_back({score, dropped, -1});
    for (Index place = 0; place < working.size(); ++place) {
      if (score + gains[place] <= cutoff || place == head) continue;
      moves.push_back({score + gains[place], dropped, working.column(place)});
      if (size_of(moves) >= 3 * count) prune();
    }
  });
  prune();
  return moves;
}

}  // namespace

std::vector<ScoredModel> Search::ensemble(Index count) {
  // Members often sit on one model, or return to one, so moves and scores are remembered.
  std::map<Terms, std::vector<Move>> known_moves;
  const auto moves_from = [&](const ScoredModel& member) -> const std::vector<Move>& {
    const auto [entry, fresh] = known_moves.try_emplace(member.terms);
    if (fresh)
      entry->second = best_moves(Model(working_, scoring_, member.level, member.terms),
                                 2 * count + 20, context_);
    return entry->second;
  };
  std::map<Terms, ScoredModel> known_scores;
  const auto scored = [&](const Terms& terms) -> const ScoredModel& {
    const auto [entry, fresh] = known_scores.try_emplace(terms);
    if (fresh) entry->second = score_model(working_, scoring_, terms, best().level);
    return entry->second;
  };

  std::vector<ScoredModel> members;
  for (Index k = 0; k < count; ++k) members.push_back(optima_[k < size_of(optima_) ? k : 0]);
  bool moved = true;
  for (Index pass = 0; moved && pass < kMostPasses && !context_.out_of_time(); ++pass) {
    moved = false;
    // The first member stays on the best model.
    for (Index k = count - 1; k > 0 && !context_.out_of_time(); --k) {
      std::vector<Terms> others;
      for (Index l = 0; l < count; ++l) {
        if (l != k) others.push_back(members[l].terms);
      }
      ScoredModel chosen = members[k];
      double top = chosen.score + Repulsion(others, chosen.terms).after(-1, -1) + kLeastGain;
      // A member may move from where it is, or leave a poor optimum for the best model's side.
      for (const ScoredModel& from : {members[k], members[0]}) {
        const Repulsion repulsion(others, from.terms);
        // Moves are ranked at one level, and only the promising ones are averaged over levels.
        const double shift = from.score - Model(working_, scoring_, from.level, from.terms).score();
        for (const Move& move : moves_from(from)) {
          const double penalty = repulsion.after(move.dropped, move.added);
          if (move.score + shift + penalty < top - 1) continue;
          const ScoredModel& candidate = scored(move.applied_to(from.terms));
          if (candidate.score + penalty <= top) continue;
          top = candidate.score + penalty + kLeastGain;
          chosen = candidate;
          moved = true;
        }
      }
      members[k] = chosen;
      if (chosen.score > members[0].score + kLeastGain) std::swap(members[0], members[k]);
    }
  }
  sort_distinct(members);
  optima_.push_back(members.front());
  sort_distinct(optima_);
  return members;
}

std::vector<ScoredModel> Search::rank(std::vector<Terms> models, Index count) {
  const Model model(working_, scoring_, best().level, best().terms);
  for (const Move& move : best_moves(model, context_.timed_out() ? 1 : count, context_)) {
    models.push_back(move.applied_to(best().terms));
  }
  std::sort(models.begin(), models.end());
  models.erase(std::unique(models.begin(), models.end()), models.end());
  Terms used;
  for (const Terms& terms : models) used.insert(used.end(), terms.begin(), terms.end());
  working_set_with(used);
  std::vector<ScoredModel> ranked(models.size());
  run_tasks(context_, size_of(models), pass_work() * size_of(models), [&](Index i, int) {
    ranked[i] = score_model(working_, scoring_, models[i], best().level);
  });
  sort_distinct(ranked);
  ranked.resize(std::min(count, size_of(ranked)));
  optima_.push_back(ranked.front());
  sort_distinct(optima_);
  return ranked;
}

}  // namespace detpick::variables
