#include "core/diversity/search.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/constraints/quotas.h"
#include "core/constraints/selection.h"
#include "core/diversity/greedy.h"
#include "core/diversity/survey.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

// Work is counted in multiplications, of which a millisecond holds about 1e7. At effort 1 the
// search gets this much besides two passes over the table, and its restarts this much besides half
// of one.
constexpr double kSwapWork = 3e8;
constexpr double kRestartWork = 3e7;
constexpr double kRestarts = 100;
// A descent makes about k swaps, each of k^2 steps that are bound by memory. For a kernel it is
// left out above these k^3: 500 picks at no effort, and 1,000 at effort 1.
constexpr double kAlwaysExchanged = 1.25e8;
constexpr double kLargestExchange = 8.75e8;
constexpr double kLeastGain = 1 + 1e-9;  // a smaller factor may be round-off

// Alternates between local search in a pool and a pass over all rows, which either proves a local
// optimum or finds a better pool. The steps do not depend on the budget, which only cuts them
// short, so more effort never gives a worse result.
class Exchange {
 public:
  // `bounds` is the diagonal, with minus infinity for rows that may not enter.
  Exchange(Basis& basis, const SwapRules& rules, const Vector& bounds, Context& context)
      : basis_(basis),
        rules_(rules),
        bounds_(bounds),
        context_(context),
        pool_size_(std::clamp<Index>(bounds.size() / 50, 128, 2048) + 2 * basis.size()) {
    if (whole()) new_pool(working_set(rules.feasible, bounds, bounds.size()));
  }

  double work() const { return work_ + (pool_ ? pool_->work() : 0); }
  // The work of a pass that can skip no row.
  double pass_work() const { return static_cast<double>(bounds_.size()) * row_work(); }

  // True at a local optimum, and false if the budget or the time ran out first.
  bool converge(double budget) {
    if (whole()) pool_->descend();
    for (bool moved = !whole(); moved;) {
      if (rules_.out_of_time(context_) || (pool_ && work() > budget)) return false;
      context_.report("Swapping", std::min(1.0, work() / (budget + 1)));
      new_pool(survey());
      moved = pool_->descend();
    }
    return !rules_.out_of_time(context_);
  }

  // Tries to leave a local optimum. True if it found a better selection.
  bool restart(Random& random) {
    const double before = basis_.log_det();
    pool_->restart(random);
    return basis_.log_det() > before;
  }

  bool whole() const { return bounds_.size() <= 3 * pool_size_; }

 private:
  double row_work() const {
    const auto slots = static_cast<double>(basis_.size());
    const double entry = basis_.points().entry_cost();
    return slots * (entry + slots + 20) + 10 * entry;
  }

  void new_pool(Indices rows) {
    work_ = work();
    const Indices movable(basis_.rows().begin() + rules_.fixed, basis_.rows().end());
    pool_.emplace(basis_, rules_, sorted_union(std::move(rows), movable), context_);
  }

  // The rows with the best swaps. Under quotas, also those with the best swaps that the quotas
  // forbid, of which cycles are made.
  Indices survey() {
    const Survey found = survey_swaps(basis_, rules_, bounds_, context_);
    work_ +=
        static_cast<double>(found.examined) * row_work() + 50 * static_cast<double>(bounds_.size());
    Indices pool = working_set(rules_.feasible, found.allowed, pool_size_);
    if (!rules_.feasible.constrained()) return pool;
    return sorted_union(std::move(pool), working_set(rules_.feasible, found.any, pool_size_ / 2));
  }

  Basis& basis_;
  SwapRules rules_;
  const Vector& bounds_;
  Context& context_;
  Index pool_size_;
  std::optional<SwapPool> pool_;
  double work_ = 0;
};

DiverseStop improve(Basis& basis, const SwapRules& rules, const Vector& bounds, Context& context) {
  const auto k = static_cast<double>(basis.size());
  if (!basis.points().has_features() &&
      k * k * k > kLargestExchange * context.effort() + kAlwaysExchanged)
    return DiverseStop::kEffort;
  Exchange exchange(basis, rules, bounds, context);
  const double budget = context.effort() * (kSwapWork + 2 * exchange.pass_work());
  Random random = context.random(0);
  bool converged = exchange.converge(budget);
  // Where a few long rows matter, the passes were cheap, and so should the restarts be.
  const double restart_budget =
      context.effort() * (kRestartWork + std::min(0.5 * exchange.pass_work(), 3 * exchange.work()));
  for (double restarts = 0; converged && restarts < kRestarts * context.effort(); ++restarts) {
    if (exchange.work() >= restart_budget || context.out_of_time()) break;
    context.report("Restarting", exchange.work() / restart_budget);
    if (exchange.restart(random) && !exchange.whole()) converged = exchange.converge(budget);
  }
  return converged ? DiverseStop::kLocalOptimum : DiverseStop::kEffort;
}

// Quotas that cross can leave independent picks that no rows complete. This tries whole selections
// that meet them: first near those picks, and then anywhere.
void leave_dead_end(Basis& basis, const FeasibleSet& feasible, Index fixed, const Vector& bounds,
                    Context& context) {
  constexpr int kAttemptsNear = 3;
  constexpr int kAttempts = 10;
  const Index k = fixed + feasible.picks();
  const Indices reached = basis.rows();
  Random random = context.random(1);
  for (int attempt = 0; attempt < kAttempts && basis.size() < k; ++attempt) {
    context.check();
    Vector scores(bounds.size());
    for (Index i = 0; i < scores.size(); ++i)
      scores[i] = bounds[i] > 0 ? random.uniform() : -kInfinity;
    for (Index slot = fixed; attempt < kAttemptsNear && slot < size_of(reached); ++slot)
      scores[reached[slot]] += 2;
    basis.truncate(fixed);
    for (const Index row : best_selection(feasible, scores, context)) {
      if (!basis.push(row)) break;
    }
  }
  if (basis.size() < k) basis.assign(reached, context);
}

}  // namespace

DiverseResult pick_diverse(const Points& points, const FeasibleSet& feasible,
                           const DiverseOptions& options, Context& context) {
  const Index fixed = size_of(options.keep);
  const Index k = fixed + feasible.picks();
  Basis basis(points, std::min(k, points.dimension()));
  if (!basis.assign(options.keep, context))
    return {ranking_of(basis), DiverseStop::kDependentKeep, 0};
  Vector bounds = points.diagonal();
  for (const Index row : options.keep) bounds[row] = -kInfinity;

  for (const Index row : options.start) basis.push(row);
  if (basis.size() < k) {
    basis.truncate(fixed);
    extend_greedily(basis, feasible, bounds, true, context);
  }
  const bool trapped = basis.size() < k && feasible.constrained();
  if (trapped) {
    // Greedy's picks come first, so that only those in the way are replaced.
    Vector preference = bounds;
    const double longest = points.diagonal().maxCoeff();
    for (Index slot = fixed; slot < basis.size(); ++slot) {
      preference[basis.rows()[slot]] = longest * static_cast<double>(1 + k - slot);
    }
    const Indices all;
    BasisSpan span(basis, fixed, all);
    independent_selection(span, feasible, preference, context);
    leave_dead_end(basis, feasible, fixed, bounds, context);
  }
  if (basis.size() < k) return {ranking_of(basis), DiverseStop::kSingular, 0};

  const double start = basis.log_det();
  const Indices first_picks = basis.rows();
  DiverseStop stop = options.exchange ? DiverseStop::kLocalOptimum : DiverseStop::kGreedy;
  if (options.exchange && fixed < k && k < points.size()) {
    stop = improve(basis, {feasible, fixed, kLeastGain, true}, bounds, context);
  }
  if (context.timed_out()) stop = DiverseStop::kTimeLimit;
  const bool in_order = !trapped && options.start.empty() && basis.rows() == first_picks;
  return {in_order ? ranking_of(basis) : rank_rows(points, basis.rows(), fixed, context), stop,
          start};
}

Indices local_optimum(const Points& points, const std::vector<bool>& available, Index size,
                      double zeta, Context& context, const Indices& start) {
  Vector bounds = points.diagonal();
  for (Index row = 0; row < bounds.size(); ++row) {
    if (!available[row]) bounds[row] = -kInfinity;
  }
  size = std::min(size, points.dimension());
  Basis basis(points, size);
  basis.assign(start, context);
  if (basis.size() < size)
    extend_greedily(basis, Quotas(size - basis.size()), bounds, false, context);
  if (basis.size() == 0) return {};
  const Quotas feasible(basis.size());
  Exchange(basis, {feasible, 0, zeta, false}, bounds, context).converge(kInfinity);
  return basis.rows();
}

}  // namespace detpick
