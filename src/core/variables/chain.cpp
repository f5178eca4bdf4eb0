#include "core/variables/chain.h"

#include <algorithm>
#include <cmath>

namespace detpick::variables {
namespace {

constexpr double kBlanks = 3;
constexpr Index kMostDraws = 400;  // of one chain

Index poisson(double mean, Random& random) {
  const double least = std::exp(-mean);
  double product = random.uniform();
  Index count = 0;
  for (; product > least; ++count) product *= random.uniform();
  return count;
}

// The first place at which the padded weights add up to `target`, or -1.
Index place_reaching(const Vector& weights, double target) {
  for (Index first = 0; first < weights.size(); first += 8) {
    const double block = weights.segment<8>(first).sum();
    for (Index place = first; target < block && place < first + 8; ++place) {
      target -= weights[place];
      if (target < 0) return place;
    }
    target -= block;
  }
  return -1;
}

}  // namespace

void Chain::run(const Epoch& epoch, const Scoring& scoring, Context& context) {
  const WorkingSet& working = epoch.working;
  ModelMoves moves(Model(working, scoring, level_, terms));
  std::vector<char> usable = epoch.drawn;
  for (const Index head : moves.model().heads()) usable[head] = 1;
  for (Index place = 0; place < working.size(); ++place) {
    moves.set_offset(place, usable[place] != 0 ? -std::log(epoch.chance[place]) : kBarred);
  }
  found_.setZero(working.size());
  double done = 0;
  for (; done < epoch.sweeps && !(done > 0 && context.out_of_time()); ++done) {
    const bool thorough = age_++ % epoch.period == 0;
    if (thorough && !context.timed_out()) change_level(moves);
    for (Index i = 0; i < (size_of(epoch.jumps) + 15) / 8 && !epoch.jumps.empty(); ++i) {
      jump(moves, epoch.jumps[random_.below(size_of(epoch.jumps))]);
    }
    sweep(moves, thorough ? Indices() : epoch.settled, context);
    record(moves.model());
  }
  for (Index place = 0; place < working.size(); ++place) {
    if (usable[place] == 0) continue;
    sums.in[working.column(place)] += found_[place];
    sums.out[working.column(place)] += (done - found_[place]) / epoch.chance[place];
  }
  terms = moves.model().terms();
  level_ = moves.model().level();
}

void Chain::consider(ModelMoves& moves, const Model& proposed) {
  if (!proposed.scoring().is_hereditary(proposed.terms())) return;
  if (std::log(random_.uniform()) < proposed.exact_score() - moves.model().exact_score()) {
    moves.assign(proposed);
  }
}

void Chain::change_level(ModelMoves& moves) {
  const Model& model = moves.model();
  const Index step = random_.uniform() < 0.6 ? 1 : 2 + random_.below(3);
  const Index level = model.level() + (random_.uniform() < 0.5 ? step : -step);
  if (level < 0 || level >= size_of(model.scoring().slabs)) return;
  const Model proposed(model.working(), model.scoring(), level, model.terms());
  if (proposed.size() == model.size()) consider(moves, proposed);
}

void Chain::jump(ModelMoves& moves, const Indices& heads) {
  Model proposed = moves.model();
  for (const Index head : heads) {
    if (moves.model().position_of(head) >= 0) proposed.drop(head);
  }
  for (const Index head : heads) {
    if (moves.model().position_of(head) < 0 && !proposed.add(head)) return;
  }
  consider(moves, proposed);
}

// `moves` has dropped the slot's `present` term. A blank is -1,
// and `top` is the gain that has weight one. Returns what the slot should hold.
Index Chain::correct(const ModelMoves& moves, Index present, Index proposed, double top) {
  const Model& model = moves.model();
  // How far a choice's exact score is above the one that it is proposed by.
  const auto excess = [&](Index head) {
    if (head < 0) return model.exact_score();
    const Terms terms = difference_of(model.terms(), {model.working().column(head)});
    return model.scoring().laplace_score(terms, model.slab()) -
           (top + std::log(weights_[head]) - moves.offset(head));
  };
  const double rejection = 1 - std::exp(std::min(0.0, excess(proposed) - excess(present)));
  if (present >= 0) found_[present] += rejection;
  if (proposed >= 0) found_[proposed] -= rejection;
  return random_.uniform() < rejection ? present : proposed;
}

void Chain::sweep(ModelMoves& moves, const Indices& held, Context& context) {
  slots_.assign(poisson(kBlanks, random_), -1);
  for (const Index head : moves.model().heads()) {
    if (std::binary_search(held.begin(), held.end(), head)) {
      found_[head] += 1;
    } else {
      slots_.push_back(head);
    }
  }
  random_.shuffle(slots_);
  for (const Index head : held) moves.set_offset(head, kBarred);
  const bool approximate = moves.model().scoring().laplace != nullptr;
  double top = 0;
  double total = 0;
  double uses = 0;  // blanks in a row share one set of weights
  const auto count_weights = [&] {
    if (uses > 0) found_ += uses / total * weights_.head(found_.size());
    uses = 0;
  };
  for (const Index head : slots_) {
    // A large model's sweep is long enough to overrun the time limit.
    const bool late = (approximate || moves.model().places().size() > 100) && context.out_of_time();
    if (late || (head >= 0 && moves.model().is_margin(head))) {
      if (head >= 0) found_[head] += 1;
      continue;
    }
    if (head >= 0) {
      count_weights();
      moves.drop(head);
    }
    if (uses == 0) {
      top = std::max(moves.score_additions(weights_), 0.0);
      total = exponentiate(weights_, top) + kBlanks * std::exp(-top);
    }
    ++uses;
    Index chosen = place_reaching(weights_, random_.uniform() * total);
    if (approximate && chosen != head) chosen = correct(moves, head, chosen, top);
    if (chosen >= 0 && moves.add(chosen)) count_weights();
  }
  count_weights();
  for (const Index head : held) moves.set_offset(head, 0);
}

// Draws stay evenly spaced however long the chain runs: when they are too many, half of them go.
void Chain::record(const Model& model) {
  const Coefficients mean = model.mean();
  for (Index i = 0; i < mean.values.size(); ++i) sums.mean[mean.columns[i]] += mean.values[i];
  sums.mean.tail(mean.fixed.size()) += mean.fixed;
  ++sums.by_level[model.level()];
  for (Index i = 0; i < kDrawsPerSweep; ++i) {
    if (sums.ticks++ % sums.stride != 0) continue;
    if (size_of(sums.draws) == kMostDraws) {
      for (Index d = 1; d < kMostDraws / 2; ++d) sums.draws[d] = std::move(sums.draws[2 * d]);
      sums.draws.resize(kMostDraws / 2);
      sums.stride *= 2;
    }
    sums.draws.push_back(model.draw(random_));
  }
}

}  // namespace detpick::variables
