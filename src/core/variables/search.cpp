#include "core/variables/search.h"

#include <algorithm>
#include <cmath>

#include "core/linalg/tall.h"
#include "core/variables/moves.h"

namespace detpick::variables {
namespace {

constexpr Index kSeedPairs = 5;
constexpr Index kSeedInteractions = 12;
constexpr std::uint64_t kRestartStreams = 1000;

Index place_of_gain(const Vector& gains, double gain) {
  return std::find(gains.data(), gains.data() + gains.size(), gain) - gains.data();
}

// Adds the best term again and again. Each signal hides the others, so it goes a few steps past
// the peak before it returns there.
void step_forward(ModelMoves& moves, Context& context) {
  Vector gains;
  Indices past_peak;
  double since_peak = 0;
  while (size_of(past_peak) < 3 + moves.model().size() / 4 && !context.out_of_time()) {
    const double gain = moves.score_additions(gains);
    if (gain < kBarred / 2 || !moves.add(place_of_gain(gains, gain))) break;
    past_peak.push_back(place_of_gain(gains, gain));
    since_peak += gain;
    if (since_peak <= kLeastGain) continue;
    past_peak.clear();
    since_peak = 0;
  }
  for (; !past_peak.empty(); past_peak.pop_back()) moves.drop(past_peak.back());
}

// Gives each term's place to the best term, or to none.
void step_sideways(ModelMoves& moves, Context& context) {
  Vector gains;
  for (const Index head : moves.model().heads()) {
    if (context.out_of_time()) return;
    if (moves.model().is_margin(head)) continue;
    moves.drop(head);
    const double gain = moves.score_additions(gains);
    if (gain > 0) moves.add(gain > gains[head] + kLeastGain ? place_of_gain(gains, gain) : head);
  }
}

// Drops the terms that the cross products overrate and the outcome's own likelihood rejects.
void step_back(ModelMoves& moves, Context& context) {
  const Model& model = moves.model();
  const Indices heads = model.heads();
  for (auto head = heads.rbegin(); head != heads.rend() && !context.out_of_time(); ++head) {
    if (model.is_margin(*head)) continue;
    const Terms others = difference_of(model.terms(), {model.working().column(*head)});
    if (model.scoring().laplace_score(others, model.slab()) >= model.exact_score())
      moves.drop(*head);
  }
}

}  // namespace

Search::Search(const CrossProducts& data, const Scoring& scoring, const PairFinder& pairs,
               Context& context)
    : data_(data),
      scoring_(scoring),
      context_(context),
      pair_finder_(pairs),
      everything_(data),
      working_(data),
      optima_{score_model(everything_, scoring, {})} {}

const WorkingSet& Search::working_set_with(const Terms& terms) {
  const Index before = size_of(working_terms_);
  working_terms_ = sorted_union(working_terms_, scoring_.with_margins(terms));
  if (size_of(working_terms_) > before) working_.reset(working_terms_, context_);
  return working_;
}

ScoredModel Search::remember(const Terms& terms) {
  ScoredModel scored = score_model(working_set_with(terms), scoring_, terms);
  optima_.push_back(scored);
  sort_distinct(optima_);
  return scored;
}

double Search::pass_work() const {
  const auto size = static_cast<double>(best().terms.size());
  return 3 * (size + 1) * (size + 40) * static_cast<double>(working_.size());
}

// A term is relevant if it could join the best model, or by its share among those that could stand
// in for one of its terms. An interaction is judged with the margins that it would bring.
void Search::screen() {
  everything_.fetch(best().terms, context_);
  ModelMoves moves(Model(everything_, scoring_, best().level, best().terms));
  residual_cross_ = moves.residual_cross();
  relevance_.setConstant(data_.columns(), kBarred);
  Vector shares;
  const auto judge = [&](Index head, double, const Vector& gains, double) {
    Vector joint = gains;
    for (Index j = 0; j < size_of(scoring_.margins); ++j) {
      for (const Index margin : scoring_.margins[j]) {
        if (gains[margin] > kBarred / 2) joint[j] += gains[margin];
      }
    }
    const double top = joint.maxCoeff();
    const double rivals = head < 0 ? 0 : top + std::log(exponentiate(shares = joint, top));
    relevance_ = relevance_.array().max(joint.head(data_.columns()).array() - rivals);
  };
  for_each_submodel(moves, context_, judge, false);
  for (Index j = 0; j < size_of(scoring_.margins); ++j) {
    for (const Index margin : scoring_.margins[j])
      relevance_[margin] = std::max(relevance_[margin], relevance_[j]);
  }
  screened_score_ = best().score;

  working_terms_.clear();
  interactions_.clear();
  Terms wanted;
  for (const Index j : top_indices(relevance_, 128 + 10 * size_of(best().terms))) {
    if (data_.width(j) > 0) wanted.push_back(j);
    const bool interaction = !scoring_.margins.empty() && !scoring_.margins[j].empty();
    if (interaction && size_of(interactions_) < kSeedInteractions) interactions_.push_back(j);
  }
  for (const ScoredModel& optimum : optima_) wanted = sorted_union(wanted, optimum.terms);
  working_set_with(wanted);
}

ScoredModel Search::climb(const Terms& start, Index level, const Terms& avoided) const {
  ScoredModel reached;
  ModelMoves moves(Model(working_, scoring_, level, scoring_.with_margins(start)));
  for (const Index head : avoided) moves.set_offset(working_.place_of(head), kBarred);
  for (Index pass = 0; pass < kMostPasses; ++pass) {
    step_forward(moves, context_);
    for (const Index head : avoided) moves.set_offset(working_.place_of(head), 0);
    step_sideways(moves, context_);
    if (scoring_.laplace != nullptr) step_back(moves, context_);
    const Terms terms = moves.model().terms();
    if (pass > 0 && terms == reached.terms) break;
    const ScoredModel scored = score_model(working_, scoring_, terms, moves.model().level());
    if (pass > 0 && scored.score <= reached.score) break;
    reached = scored;
    if (reached.level != moves.model().level()) {
      moves.assign(Model(working_, scoring_, reached.level, terms));
    }
  }
  return reached;
}

void Search::climb_all(const std::vector<Terms>& starts, const std::vector<Terms>& avoided) {
  Terms used;
  for (const Terms& start : starts) used.insert(used.end(), start.begin(), start.end());
  working_set_with(used);
  std::vector<ScoredModel> reached(starts.size());
  run_tasks(context_, size_of(starts), 3 * pass_work() * size_of(starts), [&](Index i, int) {
    reached[i] = climb(starts[i], best().level, avoided.empty() ? Terms() : avoided[i]);
  });
  optima_.insert(optima_.end(), reached.begin(), reached.end());
  sort_distinct(optima_);
}

// The best model with each of the best pairs, and with more and more pairs together, since each
// pair's effect is noise to the others.
std::vector<Terms> Search::group_starts() {
  std::vector<Terms> pairs = pair_finder_.best(residual_cross_, best().terms, 24, context_);
  std::vector<Terms> starts;
  Terms used;
  for (const Terms& pair : pairs) {
    used = sorted_union(used, pair);
    if (size_of(starts) == kSeedPairs) continue;
    starts.push_back(sorted_union(best().terms, pair));
    pairs_.push_back(pair);
  }
  working_set_with(used);
  Terms together = best().terms;
  for (Index step = 0; step < kSeedPairs; ++step) {
    const Model base(working_, scoring_, best().level, together);
    Model chosen = base;
    double top = -kInfinity;
    for (const Terms& pair : pairs) {
      if (contains(together, pair[0]) || contains(together, pair[1])) continue;
      Model trial = base;
      const bool added =
          trial.add(working_.place_of(pair[0])) && trial.add(working_.place_of(pair[1]));
      if (!added || trial.score() <= top) continue;
      top = trial.score();
      chosen = trial;
    }
    if (top == -kInfinity) break;
    together = chosen.terms();
    starts.push_back(together);
  }
  for (const Index head : interactions_) {
    if (!contains(best().terms, head)) starts.push_back(sorted_union(best().terms, {head}));
  }
  return starts;
}

void Search::try_groups() {
  if (!context_.out_of_time()) climb_all(group_starts());
  improve();
}

void Search::improve(bool groups) {
  const auto moved = [&] { return best().score > screened_score_ + kLeastGain; };
  for (Index pass = 0; moved() && !(pass > 0 && context_.out_of_time()); ++pass) {
    context_.report("Searching", 1 - 1 / (1 + 0.2 * static_cast<double>(pass)));
    screen();
    climb_all({best().terms});
    if (groups && !moved() && !context_.out_of_time()) climb_all(group_starts());
  }
}

// Each start loses some of the best model's terms, which it may not take back at first, and gains a
// few at random.
void Search::restart(Index count) {
  std::vector<Terms> starts(count);
  std::vector<Terms> avoided(count);
  const double share = std::min(0.5, 8.0 / static_cast<double>(best().terms.size() + 1));
  for (Index i = 0; i < count; ++i) {
    Random random = context_.random(kRestartStreams + restarts_++);
    for (const Index head : best().terms) {
      (random.uniform() < share ? avoided : starts)[i].push_back(head);
    }
    // The first start is the whole working set where that is small: elimination from there finds
    // groups of any size whose members are useless alone.
    const bool backward = i == 0 && working_.size() <= std::min<Index>(data_.rows() / 2, 160);
    if (backward) starts[i] = working_terms_;
    for (Index added = 0; added < 3; ++added) {
      starts[i] = sorted_union(starts[i], {working_terms_[random.below(size_of(working_terms_))]});
    }
  }
  if (!context_.out_of_time()) climb_all(starts, avoided);
  improve();
}

std::vector<Terms> Search::jumps() const {
  std::vector<Terms> jumps = pairs_;
  for (const Index head : interactions_) {
    jumps.push_back(scoring_.with_margins({head}));
    for (const Index margin : scoring_.margins[head])
      jumps.push_back(sorted_union({head}, {margin}));
  }
  for (Index k = 1; k < size_of(optima_) && optima_[k].score > best().score - 12; ++k) {
    for (Index l = 0; l < std::min<Index>(k, 3); ++l) {
      jumps.push_back(difference_of(optima_[l].terms, optima_[k].terms));
    }
  }
  std::sort(jumps.begin(), jumps.end());
  jumps.erase(std::unique(jumps.begin(), jumps.end()), jumps.end());
  return jumps;
}

}  // namespace detpick::variables
