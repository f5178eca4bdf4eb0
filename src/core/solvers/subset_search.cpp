#include "core/solvers/subset_search.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/constraints/selection.h"
#include "core/runtime/failure.h"

namespace detpick {
namespace {

bool clearly_below(double loss, double other) {
  return loss + SubsetLoss::kTie * std::abs(loss) < other;
}

}  // namespace

SubsetSearch::SubsetSearch(SubsetLoss& loss, const FeasibleSet& feasible, Indices keep,
                           Indices avoided, Context& context)
    : loss_(loss),
      feasible_(feasible),
      picks_(std::move(keep)),
      fixed_(size_of(picks_)),
      avoided_(std::move(avoided)),
      context_(context),
      random_(context.random(1)),
      tally_(feasible) {}

void SubsetSearch::load() {
  loss_.assign(picks_);
  tally_ = Tally(feasible_, {picks_.begin() + fixed_, picks_.end()});
}

void SubsetSearch::start(const Indices& preferred) {
  Vector scores(loss_.candidates());
  for (Index i = 0; i < scores.size(); ++i) scores[i] = random_.uniform();
  for (const Index candidate : avoided_) scores[candidate] -= 1;
  for (const Index candidate : preferred) scores[candidate] += 2;
  for (Index at = 0; at < fixed_; ++at) scores[picks_[at]] = -kInfinity;
  const Indices found = best_selection(feasible_, scores, context_);
  if (size_of(found) == feasible_.picks()) {
    picks_.resize(fixed_);
    picks_.insert(picks_.end(), found.begin(), found.end());
  }
  if (size_of(picks_) < fixed_ + feasible_.picks())
    throw Failure("No selection was found that meets the quotas.");
  load();
}

void SubsetSearch::start_greedily() {
  load();
  const Index k = fixed_ + feasible_.picks();
  while (size_of(picks_) < k && !context_.out_of_time()) {
    context_.report("Picking", static_cast<double>(picks_.size()) / static_cast<double>(k));
    const Index best =
        loss_.best_addition(open_candidates([&](int cell) { return tally_.can_add(cell); }), -1);
    if (best < 0) break;
    picks_.push_back(best);
    put_in(size_of(picks_) - 1, best);
  }
  if (size_of(picks_) < k) start(Indices(picks_));
}

template <class Test>
std::vector<char> SubsetSearch::open_candidates(const Test& cell_is_open) const {
  std::vector<char> cells(feasible_.cells());
  for (int cell = 0; cell < feasible_.cells(); ++cell) cells[cell] = cell_is_open(cell) ? 1 : 0;
  std::vector<char> open(loss_.candidates(), cells[0]);
  for (Index i = 0; feasible_.constrained() && i < size_of(open); ++i)
    open[i] = cells[feasible_.cell_of(i)];
  for (const Index candidate : picks_) open[candidate] = 0;
  for (const Index candidate : avoided_) open[candidate] = 0;
  return open;
}

void SubsetSearch::take_out(Index at) {
  loss_.remove(picks_[at]);
  tally_.remove(feasible_.cell_of(picks_[at]));
}

void SubsetSearch::put_in(Index at, Index candidate) {
  picks_[at] = candidate;
  loss_.add(candidate);
  tally_.add(feasible_.cell_of(candidate));
}

bool SubsetSearch::exchange(Index at) {
  const Index leaving = picks_[at];
  const auto open =
      open_candidates([&](int cell) { return tally_.can_swap(feasible_.cell_of(leaving), cell); });
  take_out(at);
  put_in(at, loss_.best_addition(open, leaving));
  return picks_[at] != leaving;
}

// Quotas that cross can open a cell to two picks together that neither could move to alone. Nested
// ones never do, and then this costs next to nothing.
bool SubsetSearch::exchange_two(Index first, Index second) {
  const Index a = picks_[first];
  const Index b = picks_[second];
  Tally without = tally_;
  without.remove(feasible_.cell_of(a));
  without.remove(feasible_.cell_of(b));
  const auto open = open_candidates([&](int cell) {
    return without.can_add(cell) && !tally_.can_swap(feasible_.cell_of(a), cell) &&
           !tally_.can_swap(feasible_.cell_of(b), cell);
  });
  if (std::find(open.begin(), open.end(), 1) == open.end()) return false;
  const double before = loss_.value(picks_);
  take_out(first);
  take_out(second);
  put_in(first, loss_.best_addition(open, -1));
  const Index partner =
      loss_.best_addition(open_candidates([&](int cell) { return tally_.can_add(cell); }), -1);
  if (partner >= 0) {
    put_in(second, partner);
    if (clearly_below(loss_.value(picks_), before)) return true;
    take_out(second);
  }
  take_out(first);
  put_in(first, a);
  put_in(second, b);
  return false;
}

bool SubsetSearch::run(double steps) {
  const Index free = feasible_.picks();
  if (free == 0 || size_of(picks_) == loss_.candidates()) return true;
  Indices best;
  double best_value = kInfinity;
  Index unchanged = 0;
  for (Index step = 0; static_cast<double>(step) < steps && !context_.out_of_time(); ++step) {
    context_.report("Exchanging", static_cast<double>(step) / steps);
    const Index at = fixed_ + step % free;
    unchanged = exchange(at) ? 0 : unchanged + 1;
    if (feasible_.constrained() && free > 1 &&
        exchange_two(at, fixed_ + (step + 1 + random_.below(free - 1)) % free))
      unchanged = 0;
    if (unchanged < free || !loss_.is_exhaustive()) continue;
    if (clearly_below(loss_.value(picks_), best_value)) {
      best = picks_;
      best_value = loss_.value(picks_);
    }
    Indices staying(best.begin() + fixed_, best.end());
    random_.shuffle(staying);
    staying.resize(random_.below(free));
    start(staying);
    unchanged = 0;
  }
  const bool still_falling = best.empty() || clearly_below(loss_.value(picks_), best_value);
  if (!still_falling) picks_ = best;
  load();
  return !still_falling;
}

}  // namespace detpick
