#include "core/design/exact_design.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/design/few_runs_bound.h"
#include "core/design/greedy.h"
#include "core/design/polish.h"
#include "core/design/pooled_blocks.h"
#include "core/design/walk.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

using Stop = DesignResult::Stop;

// A design this close to its bound is called optimal.
constexpr double kOptimalGap = 1e-6;
constexpr Index kLongShortlist = 3000;
// At effort 1, a chain stops once this many fresh starts in a row end at its best design.
constexpr double kConfirmations = 8;

// The work of a search at effort 1. A small problem gets what nobody would mind waiting for, and a
// larger one a share of what trying every swap once would cost.
double standard_budget(const Problem& problem) {
  const auto d = static_cast<double>(problem.columns());
  const auto runs = std::min(static_cast<double>(problem.picks()), 4 * d);
  const auto rows = static_cast<double>(problem.size());
  const double unnoticed = std::clamp(2e10 / rows, 6e6, 2e7);
  double budget = std::max(unnoticed, std::min(4 * rows * runs * d, 2e7 + 150 * d * d * d));
  // In blocks, every pair of runs can trade places too.
  const double seats = std::min<Index>(problem.picks(), kMostTradingSeats);
  if (problem.blocks.count() > 1) budget = std::max(budget, 600 * seats * seats);
  if (problem.criterion.kind != Criterion::Kind::determinant) budget *= 2;
  if (problem.criterion.is_maximum() || problem.blocks.split()) budget *= 1.25;
  return budget;
}

// Rounding loses about (d / k)^2, so a bound need not be much sharper than that.
Accuracy accuracy_for_rounding(const Problem& problem) {
  const double share =
      static_cast<double>(problem.columns()) / static_cast<double>(problem.picks());
  const double budget = standard_budget(problem);
  if (problem.criterion.is_maximum()) {
    return {kOptimalGap / 2,
            {{0.05 * budget, std::clamp(0.03 * share, 1e-3, 1e-2)}, {10 * budget, kInfinity}}};
  }
  return {kOptimalGap / 2,
          {{0.03 * budget, std::clamp(0.01 * share * share, 2e-5, 2e-3)},
           {std::max(budget, 2e8), std::min(0.04 * share * share, 0.02)}}};
}

Relaxation relax_for_rounding(const DesignRequest& request, Problem& problem, Scanner& scanner,
                              Context& context) {
  const Accuracy accuracy = accuracy_for_rounding(problem);
  if (problem.blocks.count() > 0) return relax_pooled(request, problem, accuracy, context);
  return relax(problem, accuracy, scanner, context);
}

class Search {
 public:
  Search(Problem& problem, Relaxation relaxation, Scanner& scanner, Context& context)
      : problem_(problem),
        relaxation_(std::move(relaxation)),
        context_(context),
        random_(context.random(0)),
        chains_{Chain(context.random(1)), Chain(context.random(2))},
        budget_(standard_budget(problem)),
        polisher_(problem, scanner, budget_, context) {
    rank_rows();
  }

  // Effort only decides after which round to stop, and each round ends with a checked design. So
  // more effort never gives a worse one.
  void run() {
    double done = 0;
    for (double next = 0.2;; next = std::floor(done * 1.25) + 1) {
      context_.report("Exchanging rows", done / std::max(context_.effort(), next));
      round(next - done);
      done = next;
      if (done >= context_.effort() || best.loss <= goal() || context_.out_of_time()) return;
    }
  }

  double bound() const { return relaxation_.bound; }
  Design best;

 private:
  double goal() const { return bound() + kOptimalGap; }

  // An exact design's gradients stray from the relaxed ones by about d / k, so rows further from
  // the threshold than that are left to the final check.
  void rank_rows() {
    const Index d = problem_.columns();
    Vector& promise = relaxation_.promise;
    const double reach = 1.2 * static_cast<double>(d) / static_cast<double>(problem_.picks());
    const Index near = (promise.array() > 1 - reach).count();
    const Index least = 400 + 10 * d;
    shortlist_size_ = std::clamp<Index>(near - size_of(relaxation_.rows), least,
                                        std::max<Index>(least, kLongShortlist));
    if (problem_.blocks.split()) shortlist_size_ = std::max<Index>(shortlist_size_, 20000);
    const Index usable = (promise.array() > -kInfinity).count();
    // Duplicates can make any number of rows one point, so take more until there are enough.
    for (Index count = 2 * shortlist_size_ + size_of(relaxation_.rows);; count *= 8) {
      ranked_ = top_with_random_ties(std::min(count, usable));
      ranked_all_ = count >= usable;
      if (ranked_all_) return;
      const Vector scores = gather(promise, ranked_);
      const Index distinct =
          (scores.head(count - 1).array() != scores.tail(count - 1).array()).count();
      if (distinct >= shortlist_size_ ||
          Shortlist(problem_, {}, ranked_, shortlist_size_).size() >= shortlist_size_)
        return;
    }
  }

  // Rows tie in their thousands on a grid, and the first by position all lie on one side of it.
  Indices top_with_random_ties(Index count) {
    const double noise = 1e-4 + 2 * std::min(relaxation_.loss - relaxation_.bound, 0.01);
    Vector jittered = relaxation_.promise;
    for (Index row = 0; row < jittered.size(); ++row) jittered[row] += noise * random_.uniform();
    return top_indices(jittered, count);
  }

  void round(double share) {
    Indices required = sorted_union(relaxation_.rows, polisher_.contenders);
    required = sorted_union(std::move(required), best.rows);
    for (const Chain& chain : chains_)
      required = sorted_union(std::move(required), chain.current.rows);
    const Shortlist shortlist(problem_, required, ranked_, shortlist_size_);
    Guide guide(shortlist, relaxation_, random_);
    guide.goal = goal();
    // Once the gap is tiny there is little left to find.
    const double worth = std::clamp((best.loss - bound()) / 1e-2, 0.1, 1.0);
    const auto confirmations = static_cast<Index>(std::ceil(kConfirmations * share));
    const auto run_chain = [&](Index c, int /*worker*/) {
      chains_[c].run(shortlist, guide, worth * share * budget_ / 2, confirmations, context_);
    };
    if (problem_.picks() * shortlist.size() > 500) {
      context_.parallel_for(2, run_chain);
    } else {
      for (const Index c : {0, 1}) run_chain(c, 0);
    }

    const Chain& leader = chains_[chains_[1].best.loss < chains_[0].best.loss ? 1 : 0];
    Design found = leader.best;
    bool complete = ranked_all_ && shortlist.complete();
    if (found.rows.empty() && best.rows.empty()) {
      found = last_resort();
      complete = false;
    }
    if (found.rows.empty() || !(found.loss < best.loss - 1e-11 || best.rows.empty())) return;
    polisher_.polish(found, goal(), complete ? &shortlist : nullptr);
    relaxation_.bound = std::max(relaxation_.bound, polisher_.bound);
    for (Chain& chain : chains_) chain.current = found;
    if (found.loss < best.loss || best.rows.empty()) best = std::move(found);
  }

  Design last_resort() {
    Design design = greedy_rows(problem_, context_);
    for (Chain& chain : chains_) chain.current = design;
    return design;
  }

  Problem& problem_;
  Relaxation relaxation_;
  Context& context_;
  Random random_;
  std::array<Chain, 2> chains_;  // a fixed number, so that threads cannot change the result
  const double budget_;
  Polisher polisher_;
  Indices ranked_;
  Index shortlist_size_ = 0;
  bool ranked_all_ = false;
};

DesignResult conclude(const Problem& problem, const Design& design, double bound, Stop stop,
                      const Context& context) {
  DesignResult result;
  if (!std::isfinite(design.loss)) return result;
  result.rows = design.rows;
  result.log_value = problem.criterion.log_value(design.loss);
  result.log_bound = problem.criterion.log_value(std::min(bound, design.loss));
  result.stop = context.timed_out() ? Stop::time_limit : stop;
  if (design.loss - bound <= kOptimalGap) result.stop = Stop::optimal;
  return result;
}

DesignResult fixed_rows_alone(Problem& problem, Context& context) {
  const Matrix none(0, problem.columns());
  problem.admit_targets(none, context);
  const double loss = problem.loss(none);
  return conclude(problem, {{}, loss}, loss, Stop::optimal, context);
}

// A quick search with repeats among the rows that mattered without them.
double loss_with_repeats(const Problem& problem, const Design& design, Context& context) {
  if (problem.uses > 1 || problem.blocks.count() > 0 || context.timed_out()) return kInfinity;
  Problem repeating = problem;
  repeating.uses = problem.picks();
  const Shortlist shortlist(repeating, design.rows, {}, 0);
  Slots slots = shortlist.to_slots(design.rows);
  WalkPlan plan;
  plan.work = 0.05 * standard_budget(problem);
  if (problem.picks() > 4 * problem.columns()) {
    plan.seat_count = plan.pool_size = 2 * problem.columns() + 16;
    plan.window_life = plan.seat_count / 2;
  }
  Random random(0, 0);
  walk(shortlist, repeating.criterion, plan, slots, random, context);
  return repeating.loss(shortlist.runs(slots));
}

}  // namespace

DesignResult exchange_design(const DesignRequest& request, Context& context) {
  Problem problem(request, context);
  if (problem.picks() == 0) return fixed_rows_alone(problem, context);
  Scanner scanner(problem);
  Relaxation relaxation = relax_for_rounding(request, problem, scanner, context);
  if (!std::isfinite(relaxation.loss)) return {};
  Search search(problem, std::move(relaxation), scanner, context);
  search.run();
  const double bound = std::max(search.bound(), few_runs_bound(problem, context));
  DesignResult result = conclude(problem, search.best, bound, Stop::searched, context);
  if (result.stop != Stop::inestimable) {
    result.log_value_with_repeats =
        problem.criterion.log_value(loss_with_repeats(problem, search.best, context));
  }
  return result;
}

DesignResult greedy_design(const DesignRequest& request, Context& context) {
  Problem problem(request, context);
  if (problem.picks() == 0) return fixed_rows_alone(problem, context);
  Scanner scanner(problem);
  const Relaxation relaxation = relax_for_rounding(request, problem, scanner, context);
  if (!std::isfinite(relaxation.loss)) return {};
  const double bound = std::max(relaxation.bound, few_runs_bound(problem, context));
  return conclude(problem, greedy_rows(problem, context), bound, Stop::greedy, context);
}

DesignResult optimal_weights(const DesignRequest& request, double gap, Context& context) {
  Problem problem(request, context);
  Scanner scanner(problem);
  Relaxation relaxation = relax(problem, {gap}, scanner, context);
  if (!std::isfinite(relaxation.loss)) return {};
  reduce_support(problem, gap, relaxation, context);
  DesignResult result = conclude(problem, {relaxation.rows, relaxation.loss}, relaxation.bound,
                                 Stop::searched, context);
  result.weights = relaxation.weights;
  return result;
}

DesignResult score_runs(const DesignRequest& request, const MatrixView& runs, Context& context) {
  Problem problem(request, context);
  Scanner scanner(problem);
  Accuracy accuracy = accuracy_for_rounding(problem);
  accuracy.concessions.front().gap = problem.criterion.is_maximum() ? 1e-3 : 1e-5;
  const Relaxation relaxation = problem.blocks.count() > 0
                                    ? relax_pooled(request, problem, accuracy, context)
                                    : relax(problem, accuracy, scanner, context);
  const Matrix rows = problem.in_blocks(product(runs, problem.transform));
  problem.admit_targets(rows, context);
  const bool estimable =
      problem.may_be_singular() || problem.criterion.kind == Criterion::Kind::total_information ||
      extend_span(problem.fixed_span, rows, problem.tolerance).cols() == problem.columns();
  DesignResult result;
  result.log_value = estimable ? problem.criterion.log_value(problem.loss(rows)) : kInfinity;
  result.log_bound =
      problem.criterion.log_value(std::max(relaxation.bound, few_runs_bound(problem, context)));
  result.stop = Stop::searched;
  return result;
}

}  // namespace detpick
